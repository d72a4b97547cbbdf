//! What a server refuses is left out, openly, and stays out.

use gremio_llm::{Content, Message, Request};
use gremio_testkit::Server;

use crate::rig::*;

/// Refuses every request that holds `needle`.
fn refusing(wire: Wire, needle: &'static str, status: u16, message: &'static str) -> Rig {
    let answer = wire.play("answer");
    let server = Server::with(move |request| {
        if request.body.contains(needle) { error(status, message) } else { answer.clone() }
    });
    wire.rig(once(), server)
}

#[tokio::test]
async fn a_refused_feature_is_dropped_once_and_for_all() {
    let unknown = Wire { model: "unknown", ..RESPONSES };
    for (wire, needle, status, message) in [
        (unknown, "temperature", 400, "Unsupported parameter: 'temperature'"),
        (
            unknown,
            "summary",
            400,
            "Your organization must be verified to generate reasoning summaries",
        ),
        (unknown, "encrypted", 400, "Encrypted content is not supported with this model."),
        (CHAT, "stream_options", 422, "Extra inputs are not permitted: stream_options"),
        (CHAT, "image_url", 500, "image input is not supported - hint: provide the mmproj"),
        (OPENROUTER, "image_url", 404, "No endpoints found that support image input"),
    ] {
        let history = vec![Message::User(vec![Content::text("Hi"), image()])];
        let request = Request { temperature: Some(0.2), ..request(history) };
        let rig = refusing(wire, needle, status, message);
        rig.send(&request).await.unwrap();
        rig.send(&request).await.unwrap();
        assert_eq!(rig.server.received().len(), 3, "{message}");
        assert!(rig.retries()[0].1.contains("going on without"), "{message}");
    }
}

#[tokio::test]
async fn stale_reasoning_is_dropped_but_later_reasoning_is_replayed() {
    let message =
        "Invalid `signature` in `thinking` block. The block is bound to a different conversation.";
    let rig = refusing(ANTHROPIC, "c2lnbmF0dXJl", 400, message);
    let old = ANTHROPIC.read(ANTHROPIC.play("tool_call")).await.unwrap();
    let new = serde_json::to_string(&old).unwrap().replace("c2lnbmF0dXJl", "bmV3");
    let mut history = [vec![user("Hi")], step(old)].concat();
    rig.send(&request(history.clone())).await.unwrap();
    history.extend(step(serde_json::from_str(&new).unwrap()));
    assert!(rig.encode(&request(history)).await.to_string().contains("bmV3"));
    assert_eq!(rig.retries().len(), 1);
}

#[tokio::test]
async fn a_message_keeps_its_phase_when_its_reasoning_is_dropped() {
    let rig = refusing(RESPONSES, "msg_", 400, "invalid_encrypted_content");
    let old = RESPONSES.read(RESPONSES.play("parallel")).await.unwrap();
    let body = rig.encode(&request([vec![user("Hi")], step(old)].concat())).await;
    assert_eq!(rig.retries().len(), 1);
    assert_eq!(body["input"][1]["phase"], "commentary");
}

#[tokio::test]
async fn a_feature_that_was_dropped_in_vain_is_sent_again() {
    let refusal = || error(400, "Invalid schema for function 'make_image'");
    let rig = CHAT.script([refusal(), refusal(), CHAT.play("answer")]);
    let request = request(vec![Message::User(vec![image()])]);
    assert_error(&rig.send(&request).await.unwrap_err(), "rejected", "Invalid schema");
    assert!(rig.encode(&request).await.to_string().contains("image_url"));
}
