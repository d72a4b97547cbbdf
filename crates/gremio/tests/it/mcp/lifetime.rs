//! Calls that overlap or are cut short, bad input, and the server's end.

use std::io::Write;
use std::process::{Child, Stdio};

use rustix::process::Signal;

use super::*;

fn slow_world() -> (World, String) {
    let sleep = unique_sleep();
    let world = World::with(&[
        (".agents/tools/slow.sh", &script(&sleep)),
        (".agents/tools/ping.sh", &script("echo pong")),
    ]);
    (world, sleep)
}

/// Starts the server and sends it these lines directly, since the official client would never send
/// some of them.
fn start(world: &World, lines: &[&[u8]]) -> Child {
    let mut command = world.program(BINARY);
    let server = command.args(["mcp", "--trust"]).stdin(Stdio::piped()).spawn().unwrap();
    let client = json!({"name": "test", "version": "1"});
    let params = json!({"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": client});
    let hello = request(0, "initialize", params);
    let all = [&[b"not yet JSON", &hello[..]], lines, &[b""]].concat().join(&b'\n');
    server.stdin.as_ref().unwrap().write_all(&all).unwrap();
    server
}

fn request(id: u64, method: &str, params: Value) -> Vec<u8> {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string().into()
}

#[test]
fn calls_overlap_and_one_can_be_cancelled() {
    let (world, sleep) = slow_world();
    let mut client = Client::open(&world, TRUST);
    let slow = client.begin("slow", json!({}));
    wait_for(|| is_running(&sleep));
    let many: Vec<u64> = (0..20).map(|_| client.begin("ping", json!({}))).collect();
    for id in many {
        assert_eq!(text(&client.response(id)), "pong");
    }
    assert!(is_running(&sleep));
    client.order(json!({"cancel": slow}));
    wait_for(|| !is_running(&sleep));
    assert_eq!(client.call("ping", json!({})), "pong");
}

#[test]
fn no_process_outlives_the_input_or_a_signal() {
    for ending in [None, Some(Signal::TERM), Some(Signal::INT), Some(Signal::KILL)] {
        let (world, sleep) = slow_world();
        let mut server = start(&world, &[&request(1, "tools/call", json!({"name": "slow"}))]);
        wait_for(|| is_running(&sleep));
        let input = server.stdin.take().filter(|_| ending.is_some());
        if let Some(ending) = ending {
            signal(&server, ending);
        }
        assert_eq!(server.wait().unwrap().success(), ending != Some(Signal::KILL));
        wait_for(|| !is_running(&sleep));
        drop(input);
    }
    assert_eq!(World::new().gremio(&["mcp"]).succeeded().out, "");
}

#[test]
fn bad_input_is_refused_or_passed_over() {
    let (world, _) = slow_world();
    let lines: [&[u8]; 9] = [
        b"{\"jsonrpc\":",
        b"\xff\xfe\0",
        b"[1, 2]",
        &[b'['; 100_000],
        br#"{"jsonrpc": "2.0", "id": 99, "result": {}}"#,
        &request(1, "no/such/method", json!({})),
        &request(2, "tools/call", json!({"name": "ping", "arguments": 7})),
        &request(3, "prompts/get", json!({"name": "../x"})),
        &request(4, "ping", json!({})),
    ];
    let run = Run::of(start(&world, &lines).wait_with_output().unwrap()).succeeded();
    let messages = run.events();
    assert!(messages.iter().all(|message| message["jsonrpc"] == "2.0"));
    let response = |id: u64| messages.iter().find(|message| message["id"] == id).unwrap();
    assert_eq!(response(0)["result"]["protocolVersion"], "2024-11-05");
    for id in 1..=3 {
        assert!(response(id)["error"].is_object(), "{}", response(id));
    }
    assert_eq!(response(4)["result"], json!({}));
}
