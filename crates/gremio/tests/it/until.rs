//! `run --until`.

use crate::world::*;

fn world() -> World {
    World::with(&[
        (".agents/agents/judge.md", &definition("judge", "output: pass-fail")),
        ("a", "old\n"),
    ])
}

#[test]
fn each_round_is_fresh_and_gets_the_last_findings() {
    let script = [
        edit("a", "old", "one"),
        say("First try"),
        say("FAIL\na:1-1:not two"),
        say("Second try"),
        say("FAIL\na:1-1:still not"),
        say("Third try"),
        say("PASS"),
    ];
    let run = world().run(&["--json", "--until", "judge", "The task"], script).succeeded();
    has(&run.shown(2), &["Body of judge.", "The task", "Files changed: a"]);
    has(&run.shown(3), &["The task", "a:1-1:not two"]);
    has(&run.shown(5), &["still not"]);
    lacks(&run.shown(5), &["not two", "First try", "Second try"]);
    let done = run.done();
    assert_eq!(
        [&done["answer"], &done["verdict"], &done["usage"]["input"]],
        [&json!("Third try"), &json!("PASS"), &json!(700)]
    );
}

#[test]
fn a_shell_command_or_a_stored_one_is_a_check_too() {
    let world = world();
    let run = world
        .run(&["--until", "cat a; grep -q new a", "go"], [say("no"), edit("a", "old", "new")])
        .succeeded();
    has(&run.shown(1), &["old\n[exit code 1]"]);
    world.write(".opencode/commands/verify.md", "Verify it.");
    has(
        &world.run(&["--until", "/verify", "go"], [say("done"), say("PASS")]).succeeded().last(),
        &["Verify it."],
    );
    assert!(
        world.gremio(&["thread", "show"]).out.starts_with("# go"),
        "the latest thread is the work"
    );
    let slip = world.run(&["--until", "jugde", "go"], []).exited(2);
    assert!(slip.err.contains("did you mean `judge`") && slip.requests.is_empty());
}

#[test]
fn it_stops_at_the_limit_of_rounds_or_cost() {
    let world = world();
    let run = world
        .run_with(&Server::with(|_| say("tried")), &["--until", "false", "--max-rounds", "2", "go"])
        .exited(1);
    assert_eq!(run.requests.len(), 2);
    let usage = json!({
        "choices": [{"delta": {"content": "tried"}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 1, "completion_tokens": 1, "cost": 0.4},
    });
    let priced =
        Server::with(move |_| Response::events(format!("data: {usage}\n\ndata: [DONE]\n\n")));
    let run = world.run_with(&priced, &["--until", "false", "--max-cost", "1", "go"]).exited(1);
    assert!(run.requests.len() == 3 && run.err.contains("$1.2000 is spent"), "{}", run.err);
}
