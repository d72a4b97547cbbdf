//! The fixtures, whole, in pieces and cut short. `tests/sdk` holds the vendors' SDKs to the same
//! expectations.

use std::sync::{Arc, Mutex};

use gremio_llm::{Delta, Part, ProviderError, Reply};
use gremio_testkit::{Response, Server};
use serde_json::{Value, json};

use crate::rig::*;

fn fixtures() -> Vec<(Wire, String, Value)> {
    let mut found = Vec::new();
    for wire in WIRES {
        for entry in wire.folder().read_dir().unwrap() {
            let path = entry.unwrap().path();
            if path.extension().unwrap() == "sse" {
                let expected = std::fs::read(path.with_extension("json")).unwrap();
                let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
                found.push((wire, name, serde_json::from_slice(&expected).unwrap()));
            }
        }
    }
    found.sort_by_key(|(wire, name, _): &(Wire, String, _)| (wire.name, name.clone()));
    found
}

fn summary(reply: &Reply) -> Value {
    let reasoning = reply.parts.iter().filter_map(|part| match part {
        Part::Reasoning { text, .. } => Some(text.as_str()),
        _ => None,
    });
    let calls = reply.calls().map(|call| {
        json!({
            "name": call.name,
            "arguments": serde_json::from_str::<Value>(&call.arguments).unwrap(),
        })
    });
    let mut usage = json!(reply.usage);
    usage.as_object_mut().unwrap().remove("cost");
    json!({
        "text": reply.text(),
        "reasoning": reasoning.collect::<String>(),
        "calls": calls.collect::<Vec<_>>(),
        "stop": reply.stop,
        "usage": usage,
    })
}

/// One provider and one server, playing whatever it is handed.
struct Player {
    rig: Rig,
    next: Arc<Mutex<Option<Response>>>,
}

impl Player {
    fn new(wire: Wire) -> Self {
        let next = Arc::new(Mutex::new(None));
        let shared = next.clone();
        let server = Server::with(move |_| shared.lock().unwrap().take().unwrap());
        Self { rig: wire.rig(once(), server), next }
    }

    async fn play(&self, response: Response) -> Result<Reply, ProviderError> {
        *self.next.lock().unwrap() = Some(response);
        self.rig.ask().await
    }
}

#[tokio::test]
async fn each_fixture_gives_its_expected_reply_and_streams_all_of_it() {
    for (wire, name, expected) in fixtures() {
        let rig = wire.rig(once(), Server::script([wire.play(&name)]));
        let outcome = rig.ask().await;
        if let Some(message) = expected["error"].as_str() {
            assert_error(&outcome.unwrap_err(), "transient", message);
            continue;
        }
        let reply = outcome.unwrap();
        assert_eq!(summary(&reply), expected, "{}/{name}", wire.name);
        assert_eq!(reply.model, wire.label());
        let mut text = String::new();
        let mut reasoning = String::new();
        for delta in rig.deltas() {
            match delta {
                Delta::Progress(_) => panic!("only an embedded model reports progress"),
                Delta::Text(fragment) => text += &fragment,
                Delta::Reasoning(fragment) => reasoning += &fragment,
                Delta::Retry { .. } => panic!("nothing failed"),
                Delta::Waiting { .. } => {}
            }
        }
        assert_eq!(json!([text, reasoning]), json!([expected["text"], expected["reasoning"]]));
    }
}

#[tokio::test]
async fn chunking_and_line_endings_do_not_matter() {
    let mut random = fastrand::Rng::with_seed(1);
    for (wire, name, _) in fixtures() {
        let player = Player::new(wire);
        let whole = player.play(wire.play(&name)).await;
        for size in [1, random.usize(2..9), random.usize(9..300), random.usize(9..300)] {
            let ending = random.choice(["\n", "\r\n"]).unwrap();
            let stream = wire.stream(&name).replace('\r', "").replace('\n', ending);
            let pieces = player.play(Response::events(stream).in_chunks_of(size)).await;
            assert_eq!(pieces, whole, "{}/{name} in chunks of {size}", wire.name);
        }
    }
}

#[tokio::test]
async fn a_truncated_stream_is_transient_even_when_http_ends_cleanly() {
    let mut random = fastrand::Rng::with_seed(2);
    for (wire, name, _) in fixtures() {
        let player = Player::new(wire);
        let stream = wire.stream(&name);
        let needed = stream.trim_end().trim_end_matches("data: [DONE]").trim_end().len();
        let line_ends = stream[..needed].match_indices('\n').map(|(at, _)| at + 1);
        let anywhere: Vec<_> = (0..15).map(|_| random.usize(..needed)).collect();
        for cut in line_ends.chain(anywhere).chain([0, 3, needed - 1]) {
            let response = Response::events(&stream.as_bytes()[..cut]);
            let response = if random.u8(..8) == 0 { response.then_drop() } else { response };
            let outcome = player.play(response).await.map_err(|error| kind(&error));
            assert_eq!(outcome, Err("transient"), "{}/{name} cut at {cut}", wire.name);
        }
    }
}

/// Replaces one value somewhere inside `value` with one of another shape.
fn mangle(value: &mut Value, random: &mut fastrand::Rng) {
    let children: Vec<&mut Value> = match value {
        Value::Object(fields) => fields.values_mut().collect(),
        Value::Array(items) => items.iter_mut().collect(),
        _ => Vec::new(),
    };
    if let Some(child) = random.choice(children).filter(|_| random.u8(..6) > 0) {
        return mangle(child, random);
    }
    let shapes =
        [json!(null), json!(u64::MAX), json!(-1), json!("é"), json!([[]]), json!({"a": 1})];
    *value = random.choice(shapes).unwrap();
}

#[tokio::test]
async fn events_of_the_wrong_shape_never_panic_nor_spoil_the_next_request() {
    let mut random = fastrand::Rng::with_seed(3);
    for (wire, name, _) in fixtures() {
        let player = Player::new(wire);
        let next = wire.answering();
        for _ in 0..15 {
            let stream = wire.stream(&name);
            let data = stream.lines().filter_map(|line| line.strip_prefix("data: "));
            let mut parsed: Vec<Value> = data.flat_map(serde_json::from_str).collect();
            for _ in 0..3 {
                let at = random.usize(..parsed.len());
                mangle(&mut parsed[at], &mut random);
            }
            if let Ok(reply) = player.play(Response::events(events(&parsed))).await {
                next.send(&request(step(reply))).await.unwrap();
            }
        }
    }
}

#[tokio::test]
async fn a_reply_does_not_wait_for_the_connection_to_close() {
    for wire in [ANTHROPIC, RESPONSES, CHAT] {
        wire.read(wire.play("answer").then_stall()).await.unwrap();
    }
}

#[tokio::test]
async fn steps_share_one_connection() {
    for wire in WIRES {
        let threads = Arc::new(Mutex::new(Vec::new()));
        let answer = wire.play("answer");
        let seen = threads.clone();
        let server = Server::with(move |_| {
            seen.lock().unwrap().push(std::thread::current().id());
            answer.clone()
        });
        let rig = wire.rig(once(), server);
        for _ in 0..20 {
            rig.ask().await.unwrap();
        }
        // A server that is slow to end one body may cost a connection, but not one at each step.
        let connections: std::collections::HashSet<_> = threads.lock().unwrap().drain(..).collect();
        assert!(connections.len() < 10, "{}: {connections:?}", wire.name);
    }
}

#[tokio::test]
async fn a_server_that_ignores_stream_is_understood() {
    let text = json!({"type": "output_text", "text": "Hi"});
    for (wire, body) in [
        (CHAT, json!({"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]})),
        (ANTHROPIC, json!({"type": "message", "content": [{"type": "text", "text": "Hi"}]})),
        (
            RESPONSES,
            json!({"object": "response", "output": [{"type": "message", "content": [text]}]}),
        ),
        (
            GEMINI,
            json!([
                {"candidates": [{"content": {"parts": [{"text": "Hi"}]}, "finishReason": "STOP"}]},
            ]),
        ),
    ] {
        assert_eq!(wire.read(Response::json(200, &body)).await.unwrap().text(), "Hi");
    }
}

#[tokio::test]
async fn memory_is_bounded() {
    let megabyte = "x".repeat(1 << 20);
    let long_reply = events(&[json!({"choices": [{"delta": {"content": megabyte}}]})]).repeat(17);
    let calls = (0..5000).map(|index| json!({"index": index, "function": {"name": "read"}}));
    let many_calls = json!({"choices": [{"delta": {"tool_calls": calls.collect::<Vec<_>>()}}]});
    for (body, limit) in [
        (format!("data: {}", megabyte.repeat(9)), "8 MiB"),
        (megabyte.repeat(9), "8 MiB"),
        (long_reply, "16 MiB"),
        (events(&[many_calls]), "4096 parts"),
    ] {
        let error = CHAT.read(Response::events(body).then_stall()).await.unwrap_err();
        assert_error(&error, "rejected", limit);
    }
    let endless_error = Response::new(400, "text/plain", megabyte).then_stall();
    assert!(CHAT.read(endless_error).await.unwrap_err().to_string().len() < 1000);
}

#[tokio::test]
async fn a_byte_order_mark_may_start_a_reply_that_is_not_streamed() {
    let body = json!({"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]});
    let response = Response::new(200, "application/json", format!("\u{feff}{body}"));
    assert_eq!(CHAT.read(response).await.unwrap().text(), "Hi");
}

#[tokio::test]
async fn what_follows_the_end_is_ignored_even_in_the_same_chunk() {
    let stream = events(&[json!({"choices": [{"delta": {"content": "Hi"}}]})])
        + "data: [DONE]\n\nerror: {\"message\": \"no\"}\n\n";
    for size in [1, stream.len()] {
        let response = Response::events(stream.clone()).in_chunks_of(size);
        assert_eq!(CHAT.read(response).await.unwrap().text(), "Hi");
    }
}
