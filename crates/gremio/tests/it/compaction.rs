//! Threads that outgrow their window.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::world::*;

const WINDOW: usize = 16_000;

fn world() -> World {
    let mut world = World::new();
    world.set("GREMIO_CONTEXT_WINDOW", &WINDOW.to_string());
    world
}

fn is_summary(request: &Value) -> bool {
    request["tools"].is_null() || request["tool_choice"] == "none"
}

fn overflow() -> Response {
    Response::json(
        400,
        &json!({"error": {"code": "context_length_exceeded", "message": "too long"}}),
    )
}

/// A model that counts four bytes of the body as a token, refuses more than `window` tokens, and
/// otherwise plays `step` until that gives nothing. It comes with a count of its refusals.
fn model(
    window: usize,
    reports: bool,
    step: impl Fn(usize) -> Option<Response> + Send + Sync + 'static,
) -> (Server, Arc<AtomicUsize>) {
    let steps = AtomicUsize::new(0);
    let refusals = Arc::new(AtomicUsize::new(0));
    let refused = refusals.clone();
    let server = Server::with(move |request| {
        let tokens = request.body.len() / 4;
        let reply = if tokens > window {
            refused.fetch_add(1, Ordering::Relaxed);
            return overflow();
        } else if is_summary(&request.json()) {
            say("So far, files were read.")
        } else {
            step(steps.fetch_add(1, Ordering::Relaxed)).unwrap_or_else(|| say("done"))
        };
        if reports { reply.counting(tokens, 0) } else { reply }
    });
    (server, refusals)
}

fn write_files(world: &World, count: usize, tokens: usize) {
    for at in 0..count {
        world.write(&format!("f{at}"), prose(&format!("file{at}"), tokens));
    }
}

fn summaries(run: &Run) -> usize {
    run.requests.iter().filter(|request| is_summary(request)).count()
}

#[test]
fn a_thousand_steps_in_a_small_window_never_overflow_or_lose_what_must_survive() {
    let world = world();
    world.write("AGENTS.md", "Use tabs.");
    world.write(
        ".agents/skills/ship/SKILL.md",
        "---\ndescription: Ships\n---\nRule one. Ship $ARGUMENTS at !`echo ran >> ran.log; \
         echo noon`.",
    );
    for at in 0..50 {
        world.write(&format!("f{at}"), prose(&format!("file{at}"), [30, 300, 3000][at % 3]))
    }
    let (server, refusals) = model(WINDOW, true, |step| match step {
        0 => Some(call("skill", json!({"name": "ship", "arguments": "version-7"}))),
        1..1000 if step % 97 == 0 => Some(Response::calls(
            &[2, 5, 8, 11, 14, 17].map(|at| ("read", json!({"path": format!("f{at}")}))),
        )),
        1..1000 => Some(read(&format!("f{}", step % 50))),
        _ => None,
    });
    let run = world
        .run_with(&server, &["--trust", "--max-steps", "1001", "Audita el código, ¿vale?"])
        .succeeded();
    assert_eq!(refusals.load(Ordering::Relaxed), 0);
    assert!((1..100).contains(&summaries(&run)), "{}", summaries(&run));
    let steps = (1..run.requests.len()).filter(|at| !is_summary(&run.requests[*at]));
    for at in steps {
        assert_eq!(run.requests[at]["messages"][0], run.requests[0]["messages"][0]);
        has(&run.shown(at), &["Audita el código, ¿vale?", "<skill name=\"ship\">", "Rule one."]);
    }
    has(&run.last(), &["Ship $ARGUMENTS at", "So far, files were read."]);
    lacks(&run.last(), &["version-7"]);
    assert_eq!(world.read("ran.log"), "ran\n");
    let log = world.gremio(&["thread", "export", "--json"]).json();
    let replies = log["events"].as_array().unwrap().iter().filter(|event| event["type"] == "reply");
    assert_eq!(replies.count(), 1001);
}

#[test]
fn a_server_that_counts_nothing_is_never_overflowed_either() {
    let world = world();
    write_files(&world, 7, 200);
    let (server, refusals) =
        model(WINDOW, false, |step| (step < 190).then(|| read(&format!("f{}", step % 7))));
    world.run_with(&server, &["go"]).succeeded();
    assert_eq!(refusals.load(Ordering::Relaxed), 0);
}

#[test]
fn old_results_go_first_and_stay_on_disk() {
    let world = world();
    write_files(&world, 6, 2500);
    let (server, _) = model(WINDOW, true, |step| (step < 6).then(|| read(&format!("f{step}"))));
    let run = world.run_with(&server, &["go"]).succeeded();
    assert_eq!(summaries(&run), 0);
    has(&run.err, &["· compacted from about", "moved to disk"]);
    let results = run.results();
    let shown = run.last();
    has(&results[5], &["file5 has"]);
    let file = results[0].strip_prefix("[dropped; saved as ").unwrap().trim_end_matches(']');
    let folder = shown.split("to make room are in ").nth(1).unwrap().split('<').next().unwrap();
    let again = world.run(&["--continue", "again"], [read(&format!("{folder}/{file}"))]);
    has(again.results().last().unwrap(), &["file0 has"]);
    // A thread that is resumed is sent as it was left.
    let before = run.requests.last().unwrap()["messages"].as_array().unwrap();
    assert_eq!(before[..], again.requests[0]["messages"].as_array().unwrap()[..before.len()]);
    assert!(world.ledger()["compactions"].as_u64().unwrap() > 0);
}

#[test]
fn a_refusal_compacts_and_teaches_the_real_window() {
    let world = World::new();
    write_files(&world, 9, 1000);
    let (server, refusals) =
        model(9000, true, |step| (step < 60).then(|| read(&format!("f{}", step % 9))));
    let run = world.run_with(&server, &["the task"]).succeeded();
    assert_eq!(refusals.load(Ordering::Relaxed), 1);
    has(&run.last(), &["the task"]);
}

#[test]
fn a_message_that_cannot_fit_fails_with_the_cause() {
    let world = world();
    let (server, refusals) = model(2000, true, |_| None);
    let run = world.run_with(&server, &[&prose("task", 3000)]).exited(3);
    has(&run.err, &["no longer fits the context window", "shorten the message"]);
    assert_eq!(refusals.load(Ordering::Relaxed), 1);
}

#[test]
fn piped_input_that_cannot_fit_goes_to_a_file() {
    let world = world();
    let (server, refusals) = model(WINDOW, true, |_| None);
    world.write("input", prose("piped", 50_000));
    let mut command = world.command(&server, &["sum it up"]);
    let output = command.stdin(std::fs::File::open(world.path("input")).unwrap()).output().unwrap();
    let run = Run::of(output).seen_by(&server).succeeded();
    has(&run.err, &["its start and a file"]);
    let shown = run.last();
    let file = shown.rsplit("of it are in ").next().unwrap().trim_end_matches(']');
    assert_eq!(std::fs::read_to_string(file).unwrap().trim(), world.read("input").trim());
    assert_eq!(refusals.load(Ordering::Relaxed), 0);
}

#[test]
fn a_person_compacts_and_a_finished_command_is_not_asked_again() {
    let world = World::with(&[
        (".agents/commands/deploy.md", "Deploy to $ARGUMENTS."),
        ("a.txt", "Secret plans."),
        (
            "~/.claude/settings.json",
            concat!(
                r#"{"hooks": {"PreCompact": [{"matcher": "manual", "#,
                r#""hooks": [{"type": "command", "command": "cat > hook.json"}]}]}}"#
            ),
        ),
    ]);
    world.skill("soup", "Cooks soup", "Stir.");
    has(&world.run(&["/compact"], []).exited(2).err, &["--continue"]);
    world.run(&["First task, with @soup and @!a.txt"], []).succeeded();
    world.run(&["--continue", "/deploy production"], []).succeeded();
    let compacted =
        world.run(&["--continue", "/compact the plans"], [say("All is well.")]).succeeded();
    has(&compacted.out, &["Compacted from about"]);
    assert!(compacted.requests.len() == 1 && is_summary(&compacted.requests[0]));
    has(&compacted.last(), &["Secret plans.", "keep: the plans"]);
    has(&world.read("hook.json"), &["\"trigger\":\"manual\""]);
    let shown = world.run(&["--continue", "next"], []).last();
    has(&shown, &["First task", "Stir.", "All is well.", "next"]);
    lacks(&shown, &["production", "Secret plans."]);
    assert!(tokens_of(&world.ledger(), "summary") > 0);
    has(&world.gremio(&["thread", "export"]).out, &["Secret plans.", "talk summarised"]);
}

#[test]
fn a_summary_that_fails_loses_nothing() {
    let world = World::new();
    world.run(&["first"], [say("an answer")]).succeeded();
    let refusal = Response::json(401, &json!({"error": {"message": "no"}}));
    has(
        &world.run(&["--continue", "/compact"], [refusal]).exited(3).err,
        &["could not be summarised"],
    );
    has(&world.run(&["--continue", "next"], []).last(), &["an answer"]);
}

#[test]
fn the_least_recently_used_skills_become_pointers_and_load_again() {
    let world = world();
    for name in ["a", "b", "c"] {
        world.skill(name, "Rules", &prose(&format!("rule-{name}"), 1500));
    }
    world.run(&["go"], ["a", "b", "c", "a"].map(load)).succeeded();
    world.run(&["--continue", "/compact"], [say("Loaded.")]).succeeded();
    let run = world.run(&["--continue", "on"], [load("b")]).succeeded();
    has(&run.shown(0), &["rule-a", "rule-c", "to load again if needed: b"]);
    lacks(&run.shown(0), &["rule-b"]);
    has(&run.results()[0], &["rule-b"]);
}

#[test]
fn a_person_unloads_a_skill_whoever_loaded_it() {
    let world = World::with(&[("a.csv", "price\n1\n")]);
    world.skill("soup", "Cooks soup", "Stir.");
    world.skill("bread", "Bakes", "Knead.");
    world.run(&["@soup and @a.csv"], [load("bread")]).succeeded();
    has(
        &world.run(&["--continue", "/detach cake"], []).exited(3).err,
        &["these are: bread, soup, a.csv"],
    );
    for name in ["@Soup", "bread", "./a.csv"] {
        assert!(
            world
                .run(&["--continue", &format!("/detach {name}")], [])
                .succeeded()
                .requests
                .is_empty()
        );
    }
    world.write("a.csv", "cost\n2\n");
    let run = world.run(&["--continue", "on"], [load("soup")]).succeeded();
    lacks(&run.shown(0), &["Stir.", "Knead.", "<file"]);
    has(&run.last(), &["unloaded this skill", "Stir."]);
}

#[test]
fn a_running_job_is_named_after_every_summary() {
    let world = World::new();
    let sleep = unique_sleep();
    let full = |mark: &str| {
        let arguments = json!({"command": format!("echo {mark}")}).to_string();
        let function = json!({"name": "bash", "arguments": arguments});
        let call = json!({"index": 0, "id": mark, "function": function});
        let delta = json!({"content": prose(mark, 3000), "tool_calls": [call]});
        Response::chat(&delta, "tool_calls")
    };
    let start = call("bash", json!({"command": sleep, "background": true}));
    let steps = gremio_testkit::playing(
        [start].into_iter().chain(["a", "b", "c", "d", "e", "f"].map(full)).chain([say("done")]),
    );
    let server = Server::with(move |request| {
        if request.body.contains("summar") && request.body.contains("Call no tool") {
            say("It worked.")
        } else {
            steps(request)
        }
    });
    let mut command = world.command(&server, &["--json", "go"]);
    let output = command.env("GREMIO_CONTEXT_WINDOW", "10000").output().unwrap();
    let run = Run::of(output).seen_by(&server).succeeded();
    assert!(run.events().iter().filter(|event| event["summary"].is_object()).count() >= 2);
    let last = server.received().pop().unwrap().body;
    assert_eq!(last.matches(&format!("job %1 ({sleep})")).count(), 1, "{last}");
}
