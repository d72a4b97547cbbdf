//! What the scripted server answers.

use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

/// One HTTP response, and the way in which it is sent.
#[derive(Clone, Debug)]
pub struct Response {
    pub(crate) status: u16,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) body: Vec<u8>,
    pub(crate) chunk_bytes: usize,
    pub(crate) ending: Ending,
}

/// What happens to the connection after the body.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Ending {
    /// The HTTP message ends properly.
    Complete,
    /// The connection closes in the middle of the message.
    Dropped,
    /// The connection stays open and silent.
    Stalled,
}

impl Response {
    pub fn new(status: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        let body = body.into();
        let ending = Ending::Complete;
        Self { status, headers: Vec::new(), body, chunk_bytes: 1 << 16, ending }
            .header("content-type", content_type)
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self::new(status, "application/json", body.to_string())
    }

    /// A ready-made server-sent event stream.
    pub fn events(stream: impl Into<Vec<u8>>) -> Self {
        Self::new(200, "text/event-stream", stream)
    }

    /// A Chat Completions stream that answers in text.
    pub fn say(text: &str) -> Self {
        Self::chat(&json!({"role": "assistant", "content": text}), "stop")
    }

    /// A Chat Completions stream that calls one tool.
    pub fn call(tool: &str, arguments: Value) -> Self {
        Self::calls(&[(tool, arguments)])
    }

    /// A Chat Completions stream that calls several tools. A JSON string is sent verbatim as the
    /// arguments, so they may be malformed.
    pub fn calls(calls: &[(&str, Value)]) -> Self {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let calls = calls.iter().enumerate().map(|(index, (name, arguments))| {
            let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), String::from);
            let id = format!("call_{}", SERIAL.fetch_add(1, Ordering::Relaxed));
            let function = json!({"name": name, "arguments": arguments});
            json!({"index": index, "id": id, "type": "function", "function": function})
        });
        let calls: Vec<Value> = calls.collect();
        Self::chat(&json!({"role": "assistant", "tool_calls": calls}), "tool_calls")
    }

    /// A Chat Completions stream of one delta, which reports 100 tokens in and 10 out.
    pub fn chat(delta: &Value, finish_reason: &str) -> Self {
        let chunks = [
            json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}]}),
            json!({"choices": [{"index": 0, "delta": {}, "finish_reason": finish_reason}]}),
            json!({"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}),
        ];
        let stream: String = chunks.iter().map(|chunk| format!("data: {chunk}\n\n")).collect();
        Self::events(stream + "data: [DONE]\n\n")
    }

    /// Reports these prompt tokens in place of a Chat Completions stream's 100.
    pub fn counting(mut self, input: usize, cached: usize) -> Self {
        let usage = format!(
            r#""prompt_tokens":{input},"prompt_tokens_details":{{"cached_tokens":{cached}}}"#
        );
        self.body =
            String::from_utf8_lossy(&self.body).replace(r#""prompt_tokens":100"#, &usage).into();
        self
    }

    /// Reports this cost in US dollars, as a gateway does.
    pub fn costing(mut self, dollars: f64) -> Self {
        let usage = format!(r#""cost":{dollars},"completion_tokens""#);
        self.body =
            String::from_utf8_lossy(&self.body).replace(r#""completion_tokens""#, &usage).into();
        self
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sends the body in HTTP chunks of this size, which may split a line or a character.
    pub fn in_chunks_of(self, chunk_bytes: usize) -> Self {
        Self { chunk_bytes, ..self }
    }

    /// Closes the connection after the body, without ending the HTTP message.
    pub fn then_drop(self) -> Self {
        Self { ending: Ending::Dropped, ..self }
    }

    /// Keeps the connection open and silent after the body, until the client leaves.
    pub fn then_stall(self) -> Self {
        Self { ending: Ending::Stalled, ..self }
    }
}
