//! Reads a reply from Anthropic's Messages API.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::draft::{PartKind, ReplyDraft, Slot};
use crate::failure::Failure;
use crate::wire::{Completeness, Decoder, count, list, text};
use crate::{Source, Stop};

#[derive(Default)]
pub(crate) struct EventDecoder {
    blocks: HashMap<u64, Slot>,
    /// Anthropic's `input_tokens`, which leaves out what the cache read or wrote.
    uncached: u64,
}

impl Decoder for EventDecoder {
    fn event(&mut self, event: &Value, draft: &mut ReplyDraft) -> Result<Completeness, Failure> {
        let index = count(&event["index"]);
        match text(&event["type"]) {
            "message_start" => self.usage(&event["message"]["usage"], draft),
            "content_block_start" => {
                if let Some(slot) = open(&event["content_block"], draft) {
                    self.blocks.insert(index, slot);
                }
            }
            "content_block_delta" => {
                if let Some(&slot) = self.blocks.get(&index) {
                    delta(&event["delta"], slot, draft);
                }
            }
            "message_delta" => {
                stop(&event["delta"], draft);
                self.usage(&event["usage"], draft);
            }
            "message_stop" => return Ok(Completeness::Ended),
            // A gateway that does not stream sends the whole message at once.
            "message" => {
                for block in list(&event["content"]) {
                    open(block, draft);
                }
                stop(event, draft);
                self.usage(&event["usage"], draft);
                return Ok(Completeness::Ended);
            }
            _ => {}
        }
        Ok(Completeness::Partial)
    }
}

impl EventDecoder {
    /// Takes in reported token counts. They are running totals, and a later event may leave some
    /// out.
    fn usage(&mut self, reported: &Value, draft: &mut ReplyDraft) {
        let usage = &mut draft.usage;
        for (total, key) in [
            (&mut self.uncached, "input_tokens"),
            (&mut usage.output, "output_tokens"),
            (&mut usage.cached, "cache_read_input_tokens"),
            (&mut usage.cache_written, "cache_creation_input_tokens"),
        ] {
            if count(&reported[key]) > 0 {
                *total = count(&reported[key]);
            }
        }
        usage.input = self.uncached + usage.cached + usage.cache_written;
        let searches = count(&reported["server_tool_use"]["web_search_requests"]);
        if searches > 0 {
            draft.searched().searches = searches;
        }
    }
}

/// Starts the part for a content block, unless the block is of an unknown type.
fn open(block: &Value, draft: &mut ReplyDraft) -> Option<Slot> {
    let kind = text(&block["type"]);
    if kind == "web_search_tool_result" {
        add_sources(list(&block["content"]), draft);
        if let Some(code) = block["content"]["error_code"].as_str() {
            draft.searched().error = Some(code.into());
        }
    }
    add_sources(list(&block["citations"]), draft);
    let slot = draft.open(match kind {
        "text" => PartKind::Text,
        "thinking" | "redacted_thinking" => PartKind::Reasoning,
        "tool_use" => PartKind::Call,
        _ => return None,
    });
    match kind {
        "redacted_thinking" => draft.set_replay(slot, json!({"redacted": block["data"]})),
        "tool_use" => {
            draft.identify(slot, text(&block["id"]), text(&block["name"]));
            // In a stream this is `{}`, and the real input follows in deltas.
            if block["input"].as_object().is_some_and(|input| !input.is_empty()) {
                draft.append(slot, &block["input"].to_string());
            }
        }
        _ => delta(block, slot, draft),
    }
    Some(slot)
}

/// Takes in search results, or citations of them.
fn add_sources(pages: &[Value], draft: &mut ReplyDraft) {
    for page in pages {
        if let Some(url) = page["url"].as_str() {
            draft.add_source(Source::new(url, text(&page["title"]), text(&page["cited_text"])));
        }
    }
}

fn delta(delta: &Value, slot: Slot, draft: &mut ReplyDraft) {
    add_sources(std::slice::from_ref(&delta["citation"]), draft);
    for key in ["text", "thinking", "partial_json"] {
        draft.append(slot, text(&delta[key]));
    }
    if !text(&delta["signature"]).is_empty() {
        draft.set_replay(slot, json!({"signature": delta["signature"]}));
    }
}

fn stop(message: &Value, draft: &mut ReplyDraft) {
    match text(&message["stop_reason"]) {
        "max_tokens" | "model_context_window_exceeded" => draft.stop = Stop::Length,
        "refusal" => draft.stop = Stop::Refusal,
        _ => {}
    }
}
