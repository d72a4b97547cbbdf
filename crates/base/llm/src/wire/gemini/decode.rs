//! Reads a reply from Gemini.

use serde_json::{Value, json};

use crate::draft::{PartKind, ReplyDraft};
use crate::failure::Failure;
use crate::wire::{Completeness, Decoder, count, list, text};
use crate::{Source, Stop, Usage};

/// This wire has no closing event: a reply is whole once it has a finish reason.
#[derive(Default)]
pub(crate) struct EventDecoder {
    finished: bool,
}

impl Decoder for EventDecoder {
    fn event(&mut self, event: &Value, draft: &mut ReplyDraft) -> Result<Completeness, Failure> {
        // A gateway that drops `alt=sse` gets the chunks as one JSON array.
        for chunk in event.as_array().map_or(std::slice::from_ref(event), Vec::as_slice) {
            self.chunk(chunk, draft)?;
        }
        Ok(if self.finished { Completeness::Whole } else { Completeness::Partial })
    }
}

impl EventDecoder {
    fn chunk(&mut self, chunk: &Value, draft: &mut ReplyDraft) -> Result<(), Failure> {
        let candidate = &chunk["candidates"][0];
        for part in list(&candidate["content"]["parts"]) {
            add_part(part, draft);
        }
        add_sources(&candidate["groundingMetadata"], draft);
        let usage = &chunk["usageMetadata"];
        if count(&usage["promptTokenCount"]) > 0 {
            draft.usage = Usage {
                input: count(&usage["promptTokenCount"]),
                output: count(&usage["candidatesTokenCount"]) + count(&usage["thoughtsTokenCount"]),
                cached: count(&usage["cachedContentTokenCount"]),
                ..Usage::default()
            };
        }
        draft.stop = match text(&candidate["finishReason"]) {
            _ if chunk["promptFeedback"]["blockReason"].is_string() => Stop::Refusal,
            "" | "FINISH_REASON_UNSPECIFIED" => return Ok(()),
            "STOP" => Stop::Done,
            "MAX_TOKENS" | "CONTINUATION" => Stop::Length,
            // The model fumbled, and sampling again usually helps.
            reason @ ("MALFORMED_FUNCTION_CALL"
            | "MALFORMED_RESPONSE"
            | "UNEXPECTED_TOOL_CALL"
            | "TOO_MANY_TOOL_CALLS"
            | "MISSING_THOUGHT_SIGNATURE"
            | "OTHER") => return Err(Failure::Broken(format!("the model stopped with {reason}"))),
            _ => Stop::Refusal,
        };
        self.finished = true;
        Ok(())
    }
}

/// Each address is a redirect of Google's, and the title is the host that it leads to.
fn add_sources(grounding: &Value, draft: &mut ReplyDraft) {
    let queries = list(&grounding["webSearchQueries"]);
    let searches = queries.iter().filter(|query| !text(query).is_empty()).count();
    if searches > 0 {
        draft.searched().searches = searches as u64;
    }
    for page in list(&grounding["groundingChunks"]).iter().map(|chunk| &chunk["web"]) {
        if let Some(url) = page["uri"].as_str() {
            let title = text(&page["title"]);
            let site = page["domain"].as_str().unwrap_or(title);
            draft.add_source(Source { site: Some(site.into()), ..Source::new(url, title, "") });
        }
    }
}

fn add_part(part: &Value, draft: &mut ReplyDraft) {
    let call = &part["functionCall"];
    let slot = if call.is_object() {
        let slot = draft.open(PartKind::Call);
        draft.identify(slot, text(&call["id"]), text(&call["name"]));
        if !call["args"].is_null() {
            draft.append(slot, &call["args"].to_string());
        }
        slot
    } else {
        let slot = draft.last_or_open(if part["thought"] == true {
            PartKind::Reasoning
        } else {
            PartKind::Text
        });
        draft.append(slot, text(&part["text"]));
        slot
    };
    // A text's signature comes on its last chunk, which may be empty.
    if let Some(signature) = part["thoughtSignature"].as_str() {
        draft.set_replay(slot, json!({"signature": signature}));
    }
}
