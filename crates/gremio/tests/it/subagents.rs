//! Child threads.

use std::sync::{Arc, Barrier};

use crate::world::*;

#[test]
fn only_the_prompt_goes_in_and_only_the_answer_comes_out() {
    let world = World::with(&[
        (".claude/agents/a.md", &definition("a", "")),
        ("file", "File text"),
        (".agents/skills/s/SKILL.md", &definition("s", "")),
    ]);
    let run = world
        .run(
            &["--json", "Parent talk @s"],
            [task("a", "Child task @s"), read("file"), say("Child answer")],
        )
        .succeeded();
    has(&run.shown(0), &["- a: About a", "- explore:", "- general:"]);
    has(&run.shown(2), &["Body of a.", "Child task", "File text"]);
    lacks(&run.shown(2), &["Parent talk", "Body of s."]);
    assert_eq!(answers(run.results()), ["Child answer"]);
    lacks(&run.last(), &["File text", "Body of a."]);
    assert_eq!(run.done()["usage"]["input"], 400);

    let child = world.gremio(&["thread", "show", "--json"]).json()["subagents"][0].clone();
    assert_eq!([&child["agent"], &child["usage"]["input"]], [&json!("a"), &json!(200)]);
    has(
        &world.gremio(&["thread", "show", child["id"].as_str().unwrap()]).out,
        &["a subagent of", "File text", "200 tokens in"],
    );
    has(&world.run(&["--continue", "more"], []).last(), &["Parent talk"]);
}

#[test]
fn several_run_at_once_each_on_its_own_model() {
    let barrier = Arc::new(Barrier::new(3));
    let server = Server::with(move |request| {
        let request = request.json();
        let delegate = |model: &str| {
            (
                "task",
                json!({
                    "subagent_type": "explore",
                    "prompt": "look",
                    "model": format!("openai-compatible/{model}"),
                }),
            )
        };
        match (request["model"].as_str().unwrap(), texts(&request, Some("tool")).len()) {
            ("mock", 0) => Response::calls(&["x", "y", "z"].map(delegate)),
            ("mock", _) => say("done"),
            (model, _) => {
                barrier.wait();
                say(model)
            }
        }
    });
    let run = World::new().run_with(&server, &["go"]).succeeded();
    assert_eq!(answers(run.results()), ["x", "y", "z"]);
}

#[test]
fn depth_and_number_are_limited() {
    let world = World::with(&[("gremio.toml", "subagent_depth = 2\nsubagents_per_turn = 3")]);
    let script = [
        task("general", "1"),
        task("general", "2"),
        task("general", "3"),
        say("b"),
        say("a"),
        task("general", "4"),
        say("c"),
        task("general", "5"),
    ];
    let run = world.run(&["go"], script).succeeded();
    assert!(run.tools(1).contains(&"task") && !run.tools(2).contains(&"task"));
    has(&run.shown(3), &["may nest 2 deep"]);
    assert_eq!(answers(run.results())[..2], ["a", "c"]);
    has(&run.results()[2], &["may start 3 subagents"]);
}

#[test]
fn primaries_and_manual_agents_are_not_the_models_to_start() {
    let world = World::with(&[
        (".github/agents/manual.md", &definition("manual", "disable-model-invocation: true")),
        (".opencode/agents/quiet.md", &definition("quiet", "hidden: true")),
    ]);
    let run = world
        .run(
            &["go"],
            [
                task("build", "x"),
                task("manual", "x"),
                task("nobody", "x"),
                task("quiet", "x"),
                say("ran"),
            ],
        )
        .succeeded();
    lacks(&run.shown(0), &["- build", "- plan", "manual"]);
    for (result, part) in
        run.results().iter().zip(["primary agent", "only the user", "explore, general", "ran"])
    {
        has(result, &[part]);
    }
}

#[test]
fn a_mention_gives_the_message_to_the_agent_and_its_answer_joins_the_thread() {
    let world = World::with(&[(".claude/agents/a.md", &definition("a", ""))]);
    world.run(&["Earlier talk"], []).succeeded();
    let run = world.run(&["--continue", "@a mira esto"], [say("Visto")]).succeeded();
    assert_eq!(run.out, "Visto\n");
    assert_eq!(run.requests.len(), 1);
    has(&run.last(), &["Body of a.", "mira esto"]);
    lacks(&run.last(), &["Earlier talk"]);
    has(&world.run(&["--continue", "more"], []).last(), &["Earlier talk", "Visto"]);
    lacks(&world.run(&["the @default and @worker tags"], []).last(), &["You are a subagent"]);
    world.run(&["--agent", "plan", "@a mira"], []).succeeded();
    has(&world.run(&["--continue", "more"], []).last(), &["plan mode"]);
}

#[test]
fn a_forked_skill_runs_in_a_child_whoever_invokes_it() {
    let skill = "---\ndescription: d\ncontext: fork\nagent: Explore\n---\nAudit $ARGUMENTS.";
    let world = World::with(&[
        (".claude/skills/audit/SKILL.md", skill),
        (".opencode/commands/look.md", "---\nsubtask: true\n---\nLook."),
    ]);
    let run = world
        .run(
            &["Parent talk"],
            [call("skill", json!({"name": "audit", "arguments": "src"})), say("Audited")],
        )
        .succeeded();
    has(&run.shown(1), &["Audit src.", "changing nothing"]);
    lacks(&run.shown(1), &["Parent talk"]);
    assert_eq!(run.results(), ["Audited"]);
    has(&world.run(&["/audit lib"], []).succeeded().last(), &["Audit lib.", "You are a subagent"]);
    has(&world.run(&["/look"], []).succeeded().last(), &["Look.", "You are a subagent"]);
}

#[test]
fn a_failing_subagent_is_a_result_and_an_interrupt_reaches_its_processes() {
    let world = World::new();
    let sleep = unique_sleep();
    has(
        &world.results(
            &[],
            [task("general", "x"), Response::json(400, &json!({"error": {"message": "nope"}}))],
        )[0],
        &["`general` failed", "nope"],
    );
    let child = world.start(&Server::script([task("general", "x"), bash(&sleep)]), &["go"]);
    wait_for(|| is_running(&sleep));
    signal(&child, rustix::process::Signal::INT);
    Run::of(child.wait_with_output().unwrap()).exited(130);
    wait_for(|| !is_running(&sleep));
}

#[test]
fn a_worktree_keeps_changes_apart_and_is_removed_when_it_has_none() {
    let world = World::with(&[
        ("a", "old"),
        (".claude/agents/w.md", &definition("w", "isolation: worktree")),
    ]);
    world.commit();
    world.results(
        &[],
        [
            call("task", json!({"agent": "general", "prompt": "x", "worktree": true})),
            say("nothing"),
        ],
    );
    assert_eq!(world.git(&["worktree", "list"]).lines().count(), 1);
    let run = world
        .run(
            &["go"],
            [
                task("w", "x"),
                edit("a", "old", "new"),
                bash("echo b > b; git add b"),
                write(&world.text_path("a"), "new"),
                say("changed"),
            ],
        )
        .succeeded();
    has(&run.shown(4), &["Permission refused"]);
    assert_eq!(world.read("a"), "old");
    assert_eq!(world.git(&["status", "--porcelain"]), "");
    let result = run.results().remove(0);
    let (_, rest) = result.split_once("the worktree ").unwrap();
    let kept = rest.split(' ').next().unwrap();
    assert_eq!(world.git(&["-C", kept, "status", "--porcelain"]), " M a\nA  b\n");
}

#[test]
fn a_resumed_subagent_finds_its_worktree_as_it_left_it() {
    let world = World::with(&[("a.txt", "one")]);
    world.commit();
    let start = call("task", json!({"agent": "general", "prompt": "Write.", "worktree": true}));
    let run = world.run(&["--json", "go"], [start, write("b.txt", "kept"), say("Wrote.")]);
    let events = run.succeeded().events();
    let id = &events.iter().find(|event| event["type"] == "subagent_started").unwrap()["child"];
    let resume = call("task", json!({"subagent_type": "general", "resume": id, "prompt": "Read."}));
    let run = world.run(&["--continue", "more"], [resume, read("b.txt"), say("Read.")]).succeeded();
    has(&run.shown(2), &["Wrote.", "kept"]);
    has(run.results().last().unwrap(), &["Read.", "changes are in the worktree"]);
    assert!(!world.has("b.txt"));
}

#[test]
fn undo_takes_back_what_a_subagent_did_in_the_background() {
    let world = World::with(&[("a.txt", "one")]);
    world.commit();
    let start = call("task", json!({"agent": "general", "prompt": "Write.", "background": true}));
    let caller = gremio_testkit::playing([start, say("Waiting."), say("All done.")]);
    let child = gremio_testkit::playing([bash("sleep 1; echo two > a.txt"), say("Wrote.")]);
    let server = Server::with(move |request| {
        if request.body.contains("You are a subagent") { child(request) } else { caller(request) }
    });
    let run = world.run_with(&server, &["go"]).succeeded();
    assert!(run.out.ends_with("All done.\n"), "{}", run.out);
    assert_eq!(world.read("a.txt"), "two\n");
    world.gremio(&["thread", "undo"]).succeeded();
    assert_eq!(world.read("a.txt"), "one");
}
