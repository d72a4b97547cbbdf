//! Writes a request for Ollama's own API.

use serde_json::{Value, json};

use crate::wire::{Prompt, chat, list, text};

/// Writes the same messages and tools as Chat Completions has, under Ollama's names.
pub(crate) fn encode(prompt: &Prompt) -> Value {
    let chat = json!(chat::encode(prompt));
    let mut body = json!({
        "model": prompt.model,
        "stream": true,
        "truncate": false,
        "shift": false,
        "options": {"num_ctx": prompt.window},
    });
    if let Some(temperature) = prompt.temperature {
        body["options"]["temperature"] = temperature.into();
    }
    // There is no tool choice, so the only way to forbid calls is to offer no tools.
    if chat["tools"].is_array() && !prompt.forbids_calls() {
        body["tools"] = chat["tools"].clone();
    }
    let mut messages = Vec::new();
    let mut calls: &[Value] = &[];
    for written in list(&chat["messages"]) {
        let mut message = message(written);
        if written["role"] == "assistant" {
            calls = list(&written["tool_calls"]);
        }
        if let Some(call) = calls.iter().find(|call| call["id"] == written["tool_call_id"]) {
            message["tool_call_id"] = call["id"].clone();
            message["tool_name"] = call["function"]["name"].clone();
        }
        messages.push(message);
    }
    body["messages"] = messages.into();
    body
}

fn message(written: &Value) -> Value {
    let mut message = json!({"role": written["role"], "content": written["content"]});
    if let Value::Array(pieces) = &written["content"] {
        let texts: Vec<&str> = pieces.iter().filter_map(|piece| piece["text"].as_str()).collect();
        let images =
            pieces.iter().filter_map(|piece| text(&piece["image_url"]["url"]).split_once(','));
        message["content"] = texts.join("\n\n").into();
        message["images"] = images.map(|(_header, data)| data).collect();
    }
    if written["reasoning"].is_string() {
        message["thinking"] = written["reasoning"].clone();
    }
    if let Value::Array(calls) = &written["tool_calls"] {
        message["tool_calls"] = calls.iter().map(call).collect();
    }
    message
}

fn call(written: &Value) -> Value {
    let function = &written["function"];
    let arguments: Value = serde_json::from_str(text(&function["arguments"])).unwrap_or_default();
    json!({"id": written["id"], "function": {"name": function["name"], "arguments": arguments}})
}
