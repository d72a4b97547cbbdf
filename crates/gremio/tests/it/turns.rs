//! The loop, and what `run` prints.

use std::io::Write;
use std::process::Stdio;
use std::sync::{Arc, Barrier};

use rustix::process::Signal;

use crate::world::*;

#[test]
fn standard_output_holds_the_answer_alone() {
    let aside = Response::chat(
        &json!({
            "content": "Let me look.",
            "tool_calls": [
                {
                    "index": 0,
                    "id": "a",
                    "function": {"name": "glob", "arguments": "{\"pattern\":\"*\"}"},
                },
            ],
        }),
        "stop",
    );
    let run = World::new().run(&["go"], [aside, say("Listo \u{1b}[2J ñ")]).succeeded();
    assert_eq!(run.out, "Listo \\u{1b}[2J ñ\n");
    has(&run.err, &["Let me look.", "· glob *", "200 tokens in, 20 out"]);
    assert_eq!(run.requests.len(), 2, "no side calls");
}

#[test]
fn json_prints_typed_events_and_ends_with_done() {
    let run = World::with(&[("a", "a")]).run(&["--json", "go"], [read("a")]).succeeded();
    let types: Vec<Value> = run.events().iter().map(|event| event["type"].clone()).collect();
    let expected = [
        "started",
        "turn_started",
        "configured",
        "input",
        "reply",
        "tool_started",
        "tool_finished",
        "delta",
        "reply",
        "turn_ended",
        "done",
    ];
    assert_eq!(types, expected);
    let done = run.done();
    assert_eq!(
        [&done["answer"], &done["verdict"], &done["findings"], &done["thread"]],
        [&json!("done"), &Value::Null, &json!([]), &run.events()[0]["thread"]]
    );
    assert_eq!(
        ["input", "output", "cached"].map(|key| done["usage"][key].as_u64()),
        [200, 20, 0].map(Some)
    );
}

#[test]
fn piped_input_is_appended_and_never_searched_for_mentions() {
    let world = World::with(&[(".agents/skills/a/SKILL.md", &definition("a", ""))]);
    let pipe = |bytes: &[u8]| {
        let server = Server::script([say("done")]);
        let mut child = world.command(&server, &["review"]).stdin(Stdio::piped()).spawn().unwrap();
        let _ = child.stdin.take().unwrap().write_all(bytes);
        Run::of(child.wait_with_output().unwrap()).seen_by(&server)
    };
    assert_eq!(texts(&pipe(b"+ @a\r\n").succeeded().requests[0], Some("user")), ["review\n\n+ @a"]);
    has(&pipe(&vec![b'x'; 3 << 20]).exited(2).err, &["over the limit of 2.0 MiB"]);
    has(&world.run(&[], []).exited(2).err, &["there is no task"]);
}

#[test]
fn read_only_calls_run_together_and_results_keep_the_calls_order() {
    let barrier = Arc::new(Barrier::new(3));
    let site = Server::with(move |request| {
        barrier.wait();
        Response::new(200, "text/plain", request.target.clone())
    });
    let fetch = |path: &str| ("webfetch", json!({"url": site.url() + path}));
    let calls = [
        fetch("/a"),
        fetch("/b"),
        fetch("/c"),
        ("write", json!({"path": "f", "content": "new"})),
        ("read", json!({"path": "f"})),
    ];
    let results = World::new().results(&["--yes"], [Response::calls(&calls)]);
    assert_eq!(results, ["/a", "/b", "/c", "Created f (1 line).", "1\tnew\n"]);
}

#[test]
fn the_step_limit_ends_the_run() {
    let world = World::new();
    let run = world
        .run(&["--json", "--max-steps", "3", "go"], (0..9).map(|step| read(&step.to_string())))
        .exited(3);
    assert_eq!(run.requests.len(), 3);
    assert_eq!(run.done()["status"], json!("failed"));
    has(&run.err, &["step limit of 3"]);
    assert_eq!(world.run(&["--continue"], []).succeeded().results().len(), 3);
}

#[test]
fn a_call_that_keeps_repeating_is_warned_and_then_stopped() {
    let world = World::with(&[("a", "a"), ("b", "b")]);
    let run = world.run_with(&Server::with(|_| read("a")), &["go"]).exited(3);
    assert_eq!(run.requests.len(), 5);
    has(&run.shown(3), &["keep repeating"]);
    has(&run.err, &["kept repeating the same `read` call"]);
    assert_eq!(
        world.run(&["go"], ["a", "b"].repeat(9).into_iter().map(read)).exited(3).requests.len(),
        10
    );
    assert_eq!(
        world.run_with(&Server::with(|_| bash("seq 20000")), &["go"]).exited(3).requests.len(),
        5
    );
    world.run(&["go"], (0..7).map(|_| bash("echo x >> n; wc -l n"))).succeeded();
}

#[test]
fn an_interrupt_kills_child_processes_and_leaves_a_thread_that_goes_on() {
    for sent in [Signal::INT, Signal::TERM] {
        let world = World::new();
        let sleep = unique_sleep();
        let calls = [
            ("bash", json!({"command": format!("({sleep}) & wait")})),
            ("write", json!({"path": "late", "content": ""})),
        ];
        let child = world.start(&Server::script([Response::calls(&calls)]), &["go"]);
        wait_for(|| is_running(&sleep));
        signal(&child, sent);
        Run::of(child.wait_with_output().unwrap()).exited(130);
        wait_for(|| !is_running(&sleep));
        let results = world.run(&["--continue", "more"], []).succeeded().results();
        has(&results[0], &["may have partly run"]);
        has(&results[1], &["was not run"]);
        assert!(!world.has("late"));
    }
}

#[test]
fn an_interrupt_ends_a_stalled_stream() {
    let world = World::new();
    let server = Server::script([Response::events("").then_stall()]);
    let child = world.start(&server, &["go"]);
    wait_for(|| !server.received().is_empty());
    signal(&child, Signal::INT);
    assert_eq!(Run::of(child.wait_with_output().unwrap()).exited(130).out, "");
}

#[test]
fn a_run_writes_nothing_into_the_project() {
    let world = World::with(&[("a", "a")]);
    world.commit();
    world.results(&[], [read("a"), bash("ls; sort a")]);
    assert_eq!(world.git(&["status", "--porcelain", "--ignored"]), "");
}
