use std::collections::HashMap;

use serde_json::{Map, Value};

use crate::draft::{Draft, Kind, Slot};
use crate::failure::{Failure, Report};
use crate::wire::{Decoder, Progress, count, list, text};
use crate::{Stop, Usage};

/// Deltas are shown as they come; the finished item has the last word.
#[derive(Default)]
pub(crate) struct Events {
    items: HashMap<(u64, Kind), Slot>,
    finished_items: bool,
}

impl Decoder for Events {
    fn event(&mut self, event: &Value, draft: &mut Draft) -> Result<Progress, Failure> {
        let index = count(&event["output_index"]);
        let mut append = |kind, fragment: &str| {
            let slot = self.slot(index, kind, draft);
            draft.append(slot, fragment);
        };
        let delta = text(&event["delta"]);
        match text(&event["type"]) {
            "response.output_text.delta" | "response.refusal.delta" => append(Kind::Text, delta),
            "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" => {
                append(Kind::Reasoning, delta);
            }
            "response.reasoning_summary_part.added" if count(&event["summary_index"]) > 0 => {
                append(Kind::Reasoning, "\n\n");
            }
            "response.function_call_arguments.delta" => append(Kind::Call, delta),
            "response.output_item.added" => drop(self.open(index, &event["item"], draft)),
            "response.output_item.done" => {
                self.finished_items = true;
                self.item(index, &event["item"], draft);
            }
            "response.completed" | "response.incomplete" => {
                return self.end(&event["response"], draft);
            }
            "response.failed" => return Err(failure(&event["response"])),
            // A gateway that does not stream.
            "" if event["object"] == "response" => return self.end(event, draft),
            _ => {}
        }
        Ok(Progress::Partial)
    }
}

impl Events {
    fn slot(&mut self, index: u64, kind: Kind, draft: &mut Draft) -> Slot {
        *self.items.entry((index, kind)).or_insert_with(|| draft.open(kind))
    }

    fn open(&mut self, index: u64, item: &Value, draft: &mut Draft) -> Option<(Slot, Kind)> {
        let kind = match text(&item["type"]) {
            "message" => Kind::Text,
            "reasoning" => Kind::Reasoning,
            "function_call" => Kind::Call,
            _ => return None,
        };
        let slot = self.slot(index, kind, draft);
        draft.identify(slot, text(&item["call_id"]), text(&item["name"]));
        Some((slot, kind))
    }

    fn item(&mut self, index: u64, item: &Value, draft: &mut Draft) {
        let Some((slot, kind)) = self.open(index, item, draft) else { return };
        let texts = |key| {
            let pieces = list(&item[key]).iter();
            let texts =
                pieces.filter_map(|piece| piece["text"].as_str().or(piece["refusal"].as_str()));
            texts.collect::<Vec<_>>()
        };
        let whole = match kind {
            Kind::Text => texts("content").concat(),
            Kind::Reasoning => [texts("summary"), texts("content")].concat().join("\n\n"),
            Kind::Call => text(&item["arguments"]).to_owned(),
        };
        if !whole.is_empty() {
            draft.settle(slot, &whole);
        }
        if list(&item["content"]).iter().any(|piece| piece["type"] == "refusal") {
            draft.stop = Stop::Refusal;
        }
        let kept =
            ["id", "phase", "encrypted_content"].into_iter().filter(|key| item[key].is_string());
        let mut replay: Map<_, _> = kept.map(|key| (key.to_owned(), item[key].clone())).collect();
        if kind == Kind::Reasoning {
            replay.insert("summary".into(), list(&item["summary"]).into());
        }
        draft.set_replay(slot, replay.into());
    }

    fn end(&mut self, response: &Value, draft: &mut Draft) -> Result<Progress, Failure> {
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
        Ok(Progress::Ended)
    }
}

fn failure(response: &Value) -> Failure {
    let unexplained = || Failure::Broken("the response failed, and no reason was given".into());
    Report::inside(response).map_or_else(unexplained, Into::into)
}
