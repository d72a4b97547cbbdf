//! Reads a reply from Ollama's own API.

use serde_json::{Value, json};

use crate::draft::ReplyDraft;
use crate::failure::Failure;
use crate::wire::{Completeness, Decoder, chat, list, text};

/// Turns each line into the chunk that Chat Completions would have sent.
#[derive(Default)]
pub(crate) struct EventDecoder {
    chat: chat::EventDecoder,
    calls: usize,
}

impl Decoder for EventDecoder {
    fn event(&mut self, event: &Value, draft: &mut ReplyDraft) -> Result<Completeness, Failure> {
        let message = &event["message"];
        let mut calls = Vec::new();
        // Each call arrives whole.
        for call in list(&message["tool_calls"]) {
            calls
                .push(json!({"index": self.calls, "id": call["id"], "function": call["function"]}));
            self.calls += 1;
        }
        let delta = json!({
            "content": message["content"],
            "reasoning": message["thinking"],
            "tool_calls": calls,
        });
        let chunk = json!({
            "choices": [{"delta": delta, "finish_reason": text(&event["done_reason"])}],
            "usage": {
                "prompt_tokens": event["prompt_eval_count"],
                "completion_tokens": event["eval_count"],
            },
        });
        self.chat.event(&chunk, draft)?;
        Ok(if event["done"] == true { Completeness::Ended } else { Completeness::Partial })
    }

    fn reads_lines(&self) -> bool {
        true
    }
}
