//! Reads a reply from Chat Completions.

use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::draft::{PartKind, ReplyDraft, Slot};
use crate::failure::{Failure, ServerError};
use crate::wire::{Completeness, Decoder, count, list, text};
use crate::{Stop, Usage};

/// A reply has at most one text and one reasoning part, as a message on this wire does.
#[derive(Default)]
pub(crate) struct EventDecoder {
    text: Option<Slot>,
    reasoning: Option<Slot>,
    calls: Vec<OpenCall>,
    /// Whether a finish reason has come.
    finished: bool,
    /// Whether the usage has come with or after the finish reason.
    has_final_usage: bool,
}

struct OpenCall {
    /// The index that the server gave the call, if it gave one.
    index: Option<u64>,
    slot: Slot,
}

/// One streamed piece of a call. Any of its fields may be empty.
struct CallFragment<'a> {
    index: Option<u64>,
    id: &'a str,
    name: &'a str,
    arguments: String,
}

impl<'a> CallFragment<'a> {
    fn read(fragment: &'a Value) -> Self {
        let arguments = match &fragment["function"]["arguments"] {
            Value::String(text) => text.clone(),
            Value::Null => String::new(),
            parsed => parsed.to_string(),
        };
        Self {
            index: fragment["index"].as_u64(),
            id: text(&fragment["id"]),
            name: text(&fragment["function"]["name"]),
            arguments,
        }
    }

    /// Whether it goes on with the call in `slot`, rather than starting another.
    ///
    /// Servers that imitate OpenAI omit the index or the id, number every call 0, give every call
    /// one id, repeat the name in each fragment, or send the arguments before the name.
    fn continues(&self, slot: Slot, draft: &ReplyDraft) -> bool {
        let known_id = draft.id(slot);
        let has_new_id = !self.id.is_empty() && !known_id.is_empty() && known_id != self.id;
        let opens_object = self.arguments.trim_start().starts_with('{');
        let is_complete = || is_json(draft.body(slot));
        // Arguments with no name start another call only after a complete one.
        if self.name.is_empty() {
            return !(opens_object && is_complete());
        }
        // A name joins the call that lacks one.
        if draft.name(slot).is_empty() {
            return !(has_new_id && self.index.is_none());
        }
        let looks_like_start = opens_object || (self.index.is_none() && self.arguments.is_empty());
        !(has_new_id || (looks_like_start && is_complete()))
    }
}

impl Decoder for EventDecoder {
    fn event(&mut self, event: &Value, draft: &mut ReplyDraft) -> Result<Completeness, Failure> {
        let choice = &event["choices"][0];
        if let Some(report) = ServerError::found_in(choice) {
            return Err(report.into());
        }
        // A server that does not stream sends `message`.
        let unstreamed = choice["message"].is_object() && !choice["delta"].is_object();
        self.delta(&choice[if unstreamed { "message" } else { "delta" }], draft);
        let reason = text(&choice["finish_reason"]);
        match reason {
            "length" | "model_length" => draft.stop = Stop::Length,
            "content_filter" => draft.stop = Stop::Refusal,
            "error" | "abort" | "network_error" | "insufficient_system_resource" => {
                return Err(Failure::Broken(format!("the reply ended with \"{reason}\"")));
            }
            _ => {}
        }
        self.finished |= !reason.is_empty();
        // Moonshot puts usage inside the choice.
        if let Some(reported) =
            [&event["usage"], &choice["usage"]].into_iter().find(|usage| usage.is_object())
        {
            draft.usage = usage(reported);
            self.has_final_usage = self.finished;
        }
        // `[DONE]` adds nothing to a finish reason and final usage, and a few servers omit it.
        Ok(if self.has_final_usage || unstreamed {
            Completeness::Whole
        } else {
            Completeness::Partial
        })
    }

    /// Some servers never give a finish reason; but some gateways also close a stream that broke
    /// upstream with `[DONE]`, which shows when nothing was said or a call stops half-way.
    fn accepts_done(&self, draft: &ReplyDraft) -> bool {
        let is_whole = |call: &OpenCall| {
            let arguments = draft.body(call.slot);
            arguments.is_empty() || is_json(arguments)
        };
        let has_content = self.text.is_some() || !self.calls.is_empty();
        self.finished || (has_content && self.calls.iter().all(is_whole))
    }
}

impl EventDecoder {
    fn delta(&mut self, delta: &Value, draft: &mut ReplyDraft) {
        // Some servers send the same reasoning under both names.
        let fields = ["reasoning_content", "reasoning"];
        if let Some(field) = fields.into_iter().find(|field| !text(&delta[field]).is_empty()) {
            let slot = self.add_reasoning(text(&delta[field]), draft);
            draft.replay(slot, &Value::Null)["field"] = field.into();
        }
        for detail in list(&delta["reasoning_details"]).iter().filter(|detail| detail.is_object()) {
            let slot = self.add_reasoning("", draft);
            add_detail(&mut draft.replay(slot, detail)["details"], detail);
        }
        self.add_text(text(&delta["content"]), draft);
        // Mistral's reasoning models send typed pieces instead of a string.
        for piece in list(&delta["content"]) {
            for thought in list(&piece["thinking"]) {
                self.add_reasoning(text(&thought["text"]), draft);
            }
            self.add_text(text(&piece["text"]), draft);
        }
        if !text(&delta["refusal"]).is_empty() {
            self.add_text(text(&delta["refusal"]), draft);
            draft.stop = Stop::Refusal;
        }
        for fragment in list(&delta["tool_calls"]) {
            if draft.check_size().is_ok() {
                self.call(fragment, draft);
            }
        }
    }

    fn add_text(&mut self, fragment: &str, draft: &mut ReplyDraft) {
        if !fragment.is_empty() {
            let slot = *self.text.get_or_insert_with(|| draft.open(PartKind::Text));
            draft.append(slot, fragment);
        }
    }

    fn add_reasoning(&mut self, fragment: &str, draft: &mut ReplyDraft) -> Slot {
        let slot = *self.reasoning.get_or_insert_with(|| draft.open(PartKind::Reasoning));
        draft.append(slot, fragment);
        slot
    }

    fn call(&mut self, written: &Value, draft: &mut ReplyDraft) {
        let fragment = CallFragment::read(written);
        let slot = match self.likeliest_call(&fragment, draft) {
            Some(slot) if fragment.continues(slot, draft) => slot,
            _ => {
                let slot = draft.open(PartKind::Call);
                self.calls.push(OpenCall { index: fragment.index, slot });
                slot
            }
        };
        draft.identify(slot, fragment.id, fragment.name);
        draft.append(slot, &fragment.arguments);
        // Gemini puts its thought signature here.
        if written["extra_content"].is_object() {
            draft.set_replay(slot, json!({"extra_content": written["extra_content"]}));
        }
    }

    /// The call that `fragment` may belong to: the one with its index, or else with its id, or
    /// else the last.
    fn likeliest_call(&self, fragment: &CallFragment, draft: &ReplyDraft) -> Option<Slot> {
        let has_its_id =
            |call: &&OpenCall| !fragment.id.is_empty() && draft.id(call.slot) == fragment.id;
        let call = if fragment.index.is_some() {
            self.calls.iter().rfind(|call| call.index == fragment.index)
        } else {
            self.calls.iter().rfind(has_its_id).or(self.calls.last())
        };
        call.map(|call| call.slot)
    }
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// Adds a piece to its block of reasoning. OpenRouter streams each block in pieces, with its
/// signature last, and wants the blocks back whole.
fn add_detail(details: &mut Value, piece: &Value) {
    let Value::Array(blocks) = details else {
        *details = json!([piece]);
        return;
    };
    let open = blocks.last_mut().filter(|last| {
        let same = last["type"] == piece["type"] && last["index"] == piece["index"];
        same && last["type"] != "reasoning.encrypted" && text(&last["signature"]).is_empty()
    });
    let Some(block) = open else { return blocks.push(piece.clone()) };
    for (key, value) in piece.as_object().into_iter().flatten() {
        match (key.as_str(), &mut block[key]) {
            ("text" | "summary", Value::String(so_far)) => so_far.push_str(text(value)),
            (_, field) if !value.is_null() => *field = value.clone(),
            _ => {}
        }
    }
}

fn usage(reported: &Value) -> Usage {
    let input = count(&reported["prompt_tokens"]);
    let details = &reported["prompt_tokens_details"];
    // These are the fields of OpenAI, DeepSeek and Moonshot.
    let cached = [
        &details["cached_tokens"],
        &reported["prompt_cache_hit_tokens"],
        &reported["cached_tokens"],
    ];
    // Gemini and xAI count reasoning in the total only.
    let generated = count(&reported["total_tokens"]).saturating_sub(input);
    let dollars = |value: &Value| value.as_f64().filter(|amount| *amount >= 0.0);
    // With the account's own key for the vendor, OpenRouter's `cost` is only its fee.
    let upstream = dollars(&reported["cost_details"]["upstream_inference_cost"])
        .filter(|_| reported["is_byok"] == true);
    Usage {
        input,
        output: count(&reported["completion_tokens"]).max(if input > 0 { generated } else { 0 }),
        cached: cached.into_iter().map(count).max().unwrap_or_default(),
        cache_written: count(&details["cache_write_tokens"]),
        cost: dollars(&reported["cost"]).map(|fee| fee + upstream.unwrap_or_default()),
    }
}
