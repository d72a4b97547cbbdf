//! Reads a reply from OpenAI's Responses API.

use std::collections::HashMap;

use serde_json::{Map, Value};

use crate::draft::{PartKind, ReplyDraft, Slot};
use crate::failure::{Failure, ServerError};
use crate::wire::{Completeness, Decoder, count, list, text};
use crate::{Source, Stop, Usage};

/// Deltas are shown as they come, but the finished item replaces them if it differs.
#[derive(Default)]
pub(crate) struct EventDecoder {
    items: HashMap<(u64, PartKind), Slot>,
    finished_items: bool,
}

impl Decoder for EventDecoder {
    fn event(&mut self, event: &Value, draft: &mut ReplyDraft) -> Result<Completeness, Failure> {
        let index = count(&event["output_index"]);
        let mut append = |kind, fragment: &str| {
            let slot = self.slot(index, kind, draft);
            draft.append(slot, fragment);
        };
        let delta = text(&event["delta"]);
        match text(&event["type"]) {
            "response.output_text.delta" | "response.refusal.delta" => {
                append(PartKind::Text, delta)
            }
            "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" => {
                append(PartKind::Reasoning, delta);
            }
            "response.reasoning_summary_part.added" if count(&event["summary_index"]) > 0 => {
                append(PartKind::Reasoning, "\n\n");
            }
            "response.function_call_arguments.delta" => append(PartKind::Call, delta),
            "response.output_item.added" => {
                self.open(index, &event["item"], draft);
            }
            "response.output_item.done" => {
                self.finished_items = true;
                self.item(index, &event["item"], draft);
            }
            "response.completed" | "response.incomplete" => {
                return self.end(&event["response"], draft);
            }
            "response.failed" => return Err(failure(&event["response"])),
            // A gateway that does not stream sends the whole response at once.
            "" if event["object"] == "response" => return self.end(event, draft),
            _ => {}
        }
        Ok(Completeness::Partial)
    }
}

impl EventDecoder {
    fn slot(&mut self, index: u64, kind: PartKind, draft: &mut ReplyDraft) -> Slot {
        *self.items.entry((index, kind)).or_insert_with(|| draft.open(kind))
    }

    fn open(
        &mut self,
        index: u64,
        item: &Value,
        draft: &mut ReplyDraft,
    ) -> Option<(Slot, PartKind)> {
        let kind = match text(&item["type"]) {
            "message" => PartKind::Text,
            "reasoning" => PartKind::Reasoning,
            "function_call" => PartKind::Call,
            _ => return None,
        };
        let slot = self.slot(index, kind, draft);
        draft.identify(slot, text(&item["call_id"]), text(&item["name"]));
        Some((slot, kind))
    }

    fn item(&mut self, index: u64, item: &Value, draft: &mut ReplyDraft) {
        add_sources(item, draft);
        let Some((slot, kind)) = self.open(index, item, draft) else { return };
        let texts = |key| {
            let pieces = list(&item[key]).iter();
            let texts =
                pieces.filter_map(|piece| piece["text"].as_str().or(piece["refusal"].as_str()));
            texts.collect::<Vec<_>>()
        };
        let whole = match kind {
            PartKind::Text => texts("content").concat(),
            PartKind::Reasoning => [texts("summary"), texts("content")].concat().join("\n\n"),
            PartKind::Call => text(&item["arguments"]).to_owned(),
        };
        if !whole.is_empty() {
            draft.set_body(slot, &whole);
        }
        if list(&item["content"]).iter().any(|piece| piece["type"] == "refusal") {
            draft.stop = Stop::Refusal;
        }
        let kept =
            ["id", "phase", "encrypted_content"].into_iter().filter(|key| item[key].is_string());
        let mut replay: Map<_, _> = kept.map(|key| (key.to_owned(), item[key].clone())).collect();
        if kind == PartKind::Reasoning {
            replay.insert("summary".into(), list(&item["summary"]).into());
        }
        draft.set_replay(slot, replay.into());
    }

    fn end(&mut self, response: &Value, draft: &mut ReplyDraft) -> Result<Completeness, Failure> {
        if response["status"] == "failed" {
            return Err(failure(response));
        }
        if !self.finished_items {
            for (index, item) in (0..).zip(list(&response["output"])) {
                self.item(index, item, draft);
            }
        }
        match text(&response["incomplete_details"]["reason"]) {
            "content_filter" => draft.stop = Stop::Refusal,
            "" if response["status"] != "incomplete" => {}
            _ => draft.stop = Stop::Length,
        }
        let usage = &response["usage"];
        draft.usage = Usage {
            input: count(&usage["input_tokens"]),
            output: count(&usage["output_tokens"]),
            cached: count(&usage["input_tokens_details"]["cached_tokens"]),
            cache_written: count(&usage["input_tokens_details"]["cache_write_tokens"]),
            cost: None,
        };
        Ok(Completeness::Ended)
    }
}

/// Takes in the pages that a search found or opened, or that a message cites.
fn add_sources(item: &Value, draft: &mut ReplyDraft) {
    let action = &item["action"];
    if item["type"] == "web_search_call" && item["status"] == "failed" {
        draft.searched().error = Some("failed".into());
    } else if item["type"] == "web_search_call" && action["type"] == "search" {
        draft.searched().searches += 1;
    }
    let cited = list(&item["content"]).iter().flat_map(|piece| list(&piece["annotations"]));
    for page in list(&action["sources"]).iter().chain([action]).chain(cited) {
        if let Some(url) = page["url"].as_str() {
            draft.add_source(Source::new(url, text(&page["title"]), ""));
        }
    }
}

fn failure(response: &Value) -> Failure {
    let unexplained = || Failure::Broken("the response failed, and no reason was given".into());
    ServerError::found_in(response).map_or_else(unexplained, Into::into)
}
