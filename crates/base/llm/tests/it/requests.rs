//! What is sent. `tests/sdk` checks the same golden bodies against the vendors' request types.

use gremio_llm::{Content, Message, Request};
use serde_json::{Value, json};

use crate::rig::*;

/// Run with `UPDATE_GOLDEN=1` to accept a change.
#[track_caller]
fn assert_golden(wire: Wire, name: &str, body: &Value) {
    let path = wire.folder().join(format!("{name}.request.json"));
    if std::env::var_os("UPDATE_GOLDEN").is_some() {
        std::fs::write(&path, format!("{body:#}\n")).unwrap();
    }
    assert_eq!(format!("{body:#}\n"), std::fs::read_to_string(&path).unwrap(), "{path:?}");
}

/// Replies decoded from `writer`'s fixtures, with images and a call that was never answered.
async fn thread(writer: Wire) -> Vec<Message> {
    let read = async |name| writer.read(writer.play(name)).await.unwrap();
    let first = read("tool_call").await;
    let second = read("parallel").await;
    let id = second.calls().next().unwrap().id.clone();
    let mut thread = vec![Message::User(vec![Content::text("What do my notes say?"), image()])];
    thread.extend(step(first));
    thread.extend([
        Message::Assistant(second),
        result(&id, vec![Content::text("A scan."), image()]),
        user("Never mind the rest."),
        Message::Assistant(read("answer").await),
        user("Thanks."),
        user("Sum it up."),
    ]);
    thread
}

#[tokio::test]
async fn a_model_gets_its_own_reasoning_back() {
    for (wire, name) in
        WIRES.map(|wire| (wire, "replay")).into_iter().chain([(OPENROUTER, "openrouter")])
    {
        assert_golden(wire, name, &wire.answering().encode(&request(thread(wire).await)).await);
    }
}

#[tokio::test]
async fn a_model_gets_no_reasoning_of_another() {
    for reader in WIRES {
        for writer in WIRES.map(|wire| Wire { model: "another", ..wire }) {
            let request = Request { text_only: true, ..request(thread(writer).await) };
            let body = reader.answering().encode(&request).await;
            for private in ["c2lnbmF0dXJl", "so I should read", "rs_01", "fc_01", "msg_01"] {
                assert!(!body.to_string().contains(private), "{writer:?} to {reader:?}: {private}");
            }
            if writer.name == "anthropic" {
                assert_golden(reader, "handover", &body);
            }
        }
    }
}

#[tokio::test]
async fn nothing_empty_is_sent() {
    let request = Request { messages: vec![user("Hi")], text_only: true, ..Request::default() };
    for wire in WIRES {
        let body = wire.answering().encode(&request).await;
        for key in [
            "tools",
            "tool_choice",
            "toolConfig",
            "system",
            "instructions",
            "systemInstruction",
            "prompt_cache_key",
        ] {
            assert_eq!(body.get(key), None, "{}", wire.name);
        }
    }
}

#[tokio::test]
async fn temperature_goes_only_to_models_that_take_it() {
    for (wire, model, sent) in [
        (ANTHROPIC, "claude-opus-4-7", false),
        (ANTHROPIC, "claude-sonnet-4-6", true),
        (OPENROUTER, "anthropic/claude-fable-5", false),
        (RESPONSES, "gpt-5.5-2026-04-23", false),
        (RESPONSES, "gpt-4.1", true),
        (GEMINI, "gemini-3.1-pro-preview", true),
        (CHAT, "anything", true),
    ] {
        let request = Request { temperature: Some(0.2), ..request(vec![user("Hi")]) };
        let body = Wire { model, ..wire }.answering().encode(&request).await;
        assert_eq!(body.to_string().contains("\"temperature\":0.2"), sent, "{model}");
        assert!(!(sent && body.get("thinking").is_some()), "{model}");
    }
}

#[tokio::test]
async fn schemas_are_loosened_to_what_every_wire_takes() {
    let mut request = request(vec![user("Hi")]);
    request.tools[0].parameters = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "oneOf": [
            {"properties": {"kind": {"const": "a"}, "tags": {"type": "array"}}},
            {"properties": {"kind": {"const": "b"}}, "required": ["kind"]},
        ],
    });
    let expected = json!({"type": "object", "properties": {
        "kind": {"anyOf": [{"const": "a"}, {"const": "b"}]},
        "tags": {"type": "array", "items": {}},
    }});
    for (wire, place) in [
        (ANTHROPIC, "/tools/0/input_schema"),
        (RESPONSES, "/tools/0/parameters"),
        (GEMINI, "/tools/0/functionDeclarations/0/parametersJsonSchema"),
        (CHAT, "/tools/0/function/parameters"),
    ] {
        assert_eq!(wire.answering().encode(&request).await.pointer(place), Some(&expected));
    }
}

#[tokio::test]
async fn gemini_2_gets_no_stand_in_signature_and_images_in_a_turn_of_their_own() {
    let history = vec![
        user("Hi"),
        reply("other/model", vec![call("a", "read", "{}")]),
        result("a", vec![image()]),
    ];
    let body =
        Wire { model: "gemini-2.5-flash", ..GEMINI }.answering().encode(&request(history)).await;
    assert!(!body.to_string().contains("thoughtSignature"));
    assert_eq!(body["contents"][3]["parts"][0]["inlineData"]["mimeType"], "image/png");
}
