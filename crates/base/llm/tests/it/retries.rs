//! When a request is made again, and what is said meanwhile.

use std::time::Duration;

use gremio_llm::{Delta, ProviderError, RetryPolicy};
use gremio_testkit::{Response, Server};
use serde_json::json;

use crate::rig::*;

#[tokio::test]
async fn a_retry_is_announced_and_sends_the_same_bytes() {
    for wire in WIRES {
        let stream = wire.stream("answer");
        let half = || Response::events(&stream.as_bytes()[..stream.len() / 2]);
        let rig = wire.script([
            error(529, "Busy"),
            half(),
            half().then_drop(),
            wire.play("error"),
            wire.play("answer"),
        ]);
        let reply = rig.ask().await.unwrap();
        assert_eq!(Ok(reply), wire.read(wire.play("answer")).await);
        let announced = rig.deltas().into_iter().filter_map(|delta| match delta {
            Delta::Retry { attempt, attempts, .. } => Some((attempt, attempts)),
            _ => None,
        });
        assert_eq!(announced.collect::<Vec<_>>(), [(1, 6), (2, 6), (3, 6), (4, 6)]);
        assert!(rig.retries()[0].1.contains("(HTTP 529): Busy"));
        assert!(rig.server.received().windows(2).all(|pair| pair[0].body == pair[1].body));
    }
}

#[tokio::test]
async fn waits_grow_and_attempts_run_out() {
    let rig = CHAT.rig(quick(), Server::with(|_| error(503, "Down")));
    assert_error(&rig.ask().await.unwrap_err(), "transient", "Down (tried 6 times)");
    assert_eq!(rig.server.received().len(), 6);
    assert!(rig.retries().windows(2).all(|pair| pair[0].0 < pair[1].0));
}

#[tokio::test]
async fn the_server_chooses_the_wait() {
    let limited = || error(429, "Slow down");
    let info = json!({"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "0.004s"});
    let rig = CHAT.script([
        limited().header("retry-after", "0.02"),
        limited().header("retry-after", "9").header("retry-after-ms", "3"),
        limited().header("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT"),
        Response::json(429, &json!({"error": {"message": "Quota", "details": [info]}})),
        limited().header("retry-after", "-1"),
        Response::say("Hi"),
    ]);
    rig.ask().await.unwrap();
    let waits: Vec<_> = rig.retries().into_iter().map(|(wait, _)| wait).collect();
    assert_eq!(waits[..4], [20, 3, 0, 4].map(Duration::from_millis));
}

#[tokio::test]
async fn the_server_may_forbid_a_retry() {
    let rig = ANTHROPIC.script([error(500, "Broken").header("x-should-retry", "false")]);
    assert_error(&rig.ask().await.unwrap_err(), "rejected", "Broken");
    assert_eq!(rig.server.received().len(), 1);
}

#[tokio::test]
async fn credit_held_by_other_requests_is_waited_for() {
    let held = error(402, "Too much is in flight").header("retry-after", "0");
    let rig = OPENROUTER.script([held, Response::say("Hi")]);
    assert_eq!(rig.ask().await.unwrap().text(), "Hi");
}

#[tokio::test]
async fn a_long_wait_is_reported_and_not_slept() {
    let rig = CHAT.script([error(429, "Slow down").header("retry-after", "3600")]);
    let Err(ProviderError::Transient { message, retry_after }) = rig.ask().await else { panic!() };
    assert!(message.contains("a wait of 3600 s"), "{message}");
    assert_eq!((retry_after, rig.retries()), (Some(Duration::from_secs(3600)), vec![]));
}

#[tokio::test]
async fn a_stalled_stream_is_given_up() {
    let retry_policy = RetryPolicy { idle: Duration::from_millis(30), ..quick() };
    let rig = CHAT.rig(retry_policy, Server::with(|_| Response::events(": wait\n\n").then_stall()));
    let error = rig.ask().await.unwrap_err();
    assert_error(&error, "transient", "nothing arrived for 30ms (tried 3 times)");
}

#[tokio::test]
async fn a_refused_connection_says_what_to_check() {
    // Bound but not listening, so nothing else can take the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    let endpoint = Wire { service: "ollama", ..CHAT }.endpoint(&url);
    let provider = endpoint.connect_with("qwen", quick()).unwrap();
    let error = provider.complete(&request(vec![user("Hi")]), &|_| {}).await.unwrap_err();
    for fragment in [&url, "`ollama serve`", "tried 3 times"] {
        assert_error(&error, "transient", fragment);
    }
}
