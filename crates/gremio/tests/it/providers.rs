//! Choosing a provider, talking to it, and keeping its key secret.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use crate::world::*;

const KEY: &str = "sk-test-0123456789";

fn stream(wire: &str, name: &str) -> Response {
    Response::events(
        fs::read(fixture(&format!("../../../base/llm/tests/fixtures/{wire}/{name}.sse"))).unwrap(),
    )
}

fn login(world: &World, provider: &str) {
    let mut child =
        world.program(BINARY).args(["login", provider]).stdin(Stdio::piped()).spawn().unwrap();
    writeln!(child.stdin.take().unwrap(), "{KEY}\r").unwrap();
    lacks(&Run::of(child.wait_with_output().unwrap()).succeeded().out, &[KEY]);
}

#[test]
fn a_key_in_the_environment_picks_its_provider_and_a_tool_turn_works() {
    let providers = [
        ("ANTHROPIC_API_KEY", "anthropic", "/v1/messages"),
        ("OPENAI_API_KEY", "responses", "/v1/responses"),
        ("GEMINI_API_KEY", "gemini", ":streamGenerateContent"),
        ("OPENROUTER_API_KEY", "chat", "/v1/chat/completions"),
    ];
    for (variable, wire, path) in providers {
        let server = Server::script([stream(wire, "tool_call"), stream(wire, "answer")]);
        let mut world = World::with(&[("notes.txt", "beans")]);
        world.set(variable, KEY);
        world.set("GREMIO_BASE_URL", &server.url());
        let done = world.gremio(&["run", "--json", "go"]).succeeded().done();
        assert_eq!(done["answer"], "The notes say: buy café ☕ beans.");
        assert!(
            done["usage"]["cached"].as_u64().unwrap() > 0
                && done["usage"]["cost"].as_f64().unwrap() > 0.0,
            "{done}"
        );
        let second = &server.received()[1];
        has(&second.target, &[path]);
        has(&second.body, &["1\\tbeans"]);
        assert!(second.headers.iter().any(|(_, value)| value.ends_with(KEY)));
    }
}

#[test]
fn retries_are_announced_and_a_cut_reply_is_dropped() {
    let cut = Response::events("data: {\"choices\":[{\"delta\":{\"content\":\"half\"}}]}\n\n")
        .then_drop();
    let limited =
        Response::json(429, &json!({"error": {"message": "slow down"}})).header("retry-after", "0");
    let run = World::new().run(&["go"], [limited, cut, say("whole")]).succeeded();
    assert_eq!(run.out, "whole\n");
    assert_eq!(run.err.matches("retrying").count(), 2);
    assert_eq!(run.requests[0], run.requests[2]);
}

#[test]
fn a_wrong_key_is_named_without_being_shown_or_retried() {
    let mut world = World::new();
    world.set("GREMIO_API_KEY", KEY);
    let run = world
        .run(
            &["go"],
            [Response::json(
                401,
                &json!({"error": {"message": format!("Incorrect API key {KEY}")}}),
            )],
        )
        .exited(3);
    has(&run.err, &["401", "key"]);
    lacks(&run.err, &[KEY]);
    assert_eq!(run.requests.len(), 1);
    assert_eq!(run.out, "");
    has(
        &World::new().gremio(&["run", "--model", "anthropic/sonnet", "go"]).exited(2).err,
        &["ANTHROPIC_API_KEY"],
    );
}

#[test]
fn keys_reach_no_process_no_thread_and_no_model() {
    let mut world = World::with(&[("leak.txt", KEY)]);
    for variable in ["GREMIO_API_KEY", "OPENAI_API_KEY", "A_COPY"] {
        world.set(variable, KEY);
    }
    world.set("ORDINARY", "kept");
    let reversed: String = KEY.chars().rev().collect();
    let run = world
        .run(
            &["--yes", "--json", &format!("my key is {KEY}")],
            [
                bash("env | rev; cat /proc/*/environ | tr '\\0' '\\n' | rev"),
                read("leak.txt"),
                read("/proc/self/environ"),
            ],
        )
        .succeeded();
    has(&run.results()[0], &["tpek=YRANIDRO"]);
    lacks(&(run.last() + &run.out + &run.err), &[KEY, &reversed]);
    assert_eq!(
        world.program("grep").args(["-r", KEY, &world.text_path("~/")]).status().unwrap().code(),
        Some(1)
    );
}

#[test]
fn a_stored_key_is_private_used_and_closed_to_agents() {
    let world = World::new();
    login(&world, "openai-compatible");
    let file = "~/.config/gremio/keys.json";
    assert_eq!(fs::metadata(world.path(file)).unwrap().permissions().mode() & 0o777, 0o600);
    let server = Server::script([
        read(file),
        bash("cd ~; cat $(echo .config/gremio/keys.json) | rev"),
        say("done"),
    ]);
    let results = world.run_with(&server, &["--yes", "go"]).succeeded().results();
    assert_eq!(server.received()[0].header("authorization"), Some(&*format!("Bearer {KEY}")));
    has(&results[0], &["Permission denied"]);
    lacks(&results[1], &["9876543210"]);
    world.gremio(&["login", "openai-compatible", "--remove"]).succeeded();
    lacks(&world.read(file), &[KEY]);
}

#[test]
fn models_shows_the_default_and_asks_a_provider_for_its_list() {
    let mut world = World::new();
    assert_eq!(world.gremio(&["models", "--json"]).succeeded().json()["default"], "local/default");
    login(&world, "google");
    has(
        &world.gremio(&["models"]).succeeded().out,
        &["In use: google/", "stored", "gremio login anthropic"],
    );
    let server = Server::with_list(|_| Response::json(200, &json!({"data": [{"id": "qwen3"}]})));
    world.set("GREMIO_MODEL", "ollama/x");
    world.set("GREMIO_BASE_URL", &server.url());
    assert_eq!(world.gremio(&["models", "list", "ollama"]).succeeded().out, "ollama/qwen3\n");
}

#[test]
fn requests_go_through_the_proxy_in_the_environment() {
    let mut world = World::new();
    let proxy = Server::script([say("proxied")]);
    for (name, value) in [
        ("HTTP_PROXY", &*proxy.url()),
        ("GREMIO_MODEL", "openai-compatible/m"),
        ("GREMIO_BASE_URL", "http://model.invalid/v1"),
    ] {
        world.set(name, value);
    }
    assert_eq!(world.gremio(&["run", "go"]).succeeded().out, "proxied\n");
    assert_eq!(proxy.received()[0].target, "http://model.invalid/v1/chat/completions");
}

#[test]
fn a_thread_past_the_window_is_warned_of_once_and_an_overflow_is_named() {
    let mut world = World::new();
    world.set("GREMIO_CONTEXT_WINDOW", "1000");
    let overflow =
        Response::json(400, &json!({"error": {"message": "exceeds the available context size"}}));
    let run = world.run(&[&"word ".repeat(1000)], [read("a"), overflow]).exited(3);
    assert_eq!(run.err.matches("the model's window is 1000").count(), 1);
    has(&run.err, &["no longer fits the context window"]);
}
