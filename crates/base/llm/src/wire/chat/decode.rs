use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::draft::{Draft, Kind, Slot};
use crate::failure::{Failure, Report};
use crate::wire::{Decoder, Progress, count, list, text};
use crate::{Stop, Usage};

/// A reply has at most one text and one reasoning part, as a message on this wire does.
#[derive(Default)]
pub(crate) struct Events {
    text: Option<Slot>,
    reasoning: Option<Slot>,
    /// Each call, with the index that the server gave it.
    calls: Vec<(Option<u64>, Slot)>,
    finished: bool,
    counted: bool,
}

impl Decoder for Events {
    fn event(&mut self, event: &Value, draft: &mut Draft) -> Result<Progress, Failure> {
        let choice = &event["choices"][0];
        if let Some(report) = Report::inside(choice) {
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
            [&event["usage"], &choice["usage"]].into_iter().find(|it| it.is_object())
        {
            draft.usage = usage(reported);
            self.counted = self.finished;
        }
        // `[DONE]` adds nothing to a finish reason and final usage, and a few servers omit it.
        Ok(if self.counted || unstreamed { Progress::Whole } else { Progress::Partial })
    }

    /// Some servers never give a finish reason; but some gateways also close a stream that broke
    /// upstream with `[DONE]`, which shows when nothing was said or a call stops half-way.
    fn accepts_done(&self, draft: &Draft) -> bool {
        let whole =
            |&(_, slot): &(_, Slot)| draft.body(slot).is_empty() || is_json(draft.body(slot));
        let spoke = self.text.is_some() || !self.calls.is_empty();
        self.finished || spoke && self.calls.iter().all(whole)
    }
}

impl Events {
    fn delta(&mut self, delta: &Value, draft: &mut Draft) {
        // Some servers send the same reasoning under both names.
        let fields = ["reasoning_content", "reasoning"];
        if let Some(field) = fields.into_iter().find(|field| !text(&delta[field]).is_empty()) {
            let slot = self.think(text(&delta[field]), draft);
            draft.replay(slot, &Value::Null)["field"] = field.into();
        }
        for detail in list(&delta["reasoning_details"]).iter().filter(|it| it.is_object()) {
            let slot = self.think("", draft);
            add_detail(&mut draft.replay(slot, detail)["details"], detail);
        }
        self.say(text(&delta["content"]), draft);
        // Mistral's reasoning models send typed pieces instead of a string.
        for piece in list(&delta["content"]) {
            for thought in list(&piece["thinking"]) {
                self.think(text(&thought["text"]), draft);
            }
            self.say(text(&piece["text"]), draft);
        }
        if !text(&delta["refusal"]).is_empty() {
            self.say(text(&delta["refusal"]), draft);
            draft.stop = Stop::Refusal;
        }
        for fragment in list(&delta["tool_calls"]) {
            if draft.check_size().is_ok() {
                self.call(fragment, draft);
            }
        }
    }

    fn say(&mut self, fragment: &str, draft: &mut Draft) {
        if !fragment.is_empty() {
            let slot = *self.text.get_or_insert_with(|| draft.open(Kind::Text));
            draft.append(slot, fragment);
        }
    }

    fn think(&mut self, fragment: &str, draft: &mut Draft) -> Slot {
        let slot = *self.reasoning.get_or_insert_with(|| draft.open(Kind::Reasoning));
        draft.append(slot, fragment);
        slot
    }

    fn call(&mut self, fragment: &Value, draft: &mut Draft) {
        let index = fragment["index"].as_u64();
        let id = text(&fragment["id"]);
        let name = text(&fragment["function"]["name"]);
        let arguments = match &fragment["function"]["arguments"] {
            Value::String(text) => text.clone(),
            Value::Null => String::new(),
            parsed => parsed.to_string(),
        };
        // Look-alikes omit the index or the id, number every call 0, give every call one id, or
        // repeat the name in each fragment. So a named fragment starts another call if its id is
        // new, or if it opens an object when the call so far is already complete. Some send the
        // arguments first: a name then joins the call that lacks one, and an object with no name
        // starts another call only after a complete one.
        let continues = |slot: &Slot| {
            let new_id = !id.is_empty() && !draft.id(*slot).is_empty() && draft.id(*slot) != id;
            let opens_object = arguments.trim_start().starts_with('{');
            let is_complete = || is_json(draft.body(*slot));
            if name.is_empty() {
                return !(opens_object && is_complete());
            }
            if draft.name(*slot).is_empty() {
                return !(new_id && index.is_none());
            }
            let opens = opens_object || index.is_none() && arguments.is_empty();
            !(new_id || opens && is_complete())
        };
        let earlier = || self.calls.iter().rev();
        let known = match index {
            Some(_) => earlier().find(|(at, _)| *at == index),
            None => earlier()
                .find(|(_, slot)| !id.is_empty() && draft.id(*slot) == id)
                .or(earlier().next()),
        };
        let slot = known.map(|(_, slot)| *slot).filter(continues).unwrap_or_else(|| {
            let slot = draft.open(Kind::Call);
            self.calls.push((index, slot));
            slot
        });
        draft.identify(slot, id, name);
        draft.append(slot, &arguments);
        // Gemini's thought signature.
        if fragment["extra_content"].is_object() {
            draft.set_replay(slot, json!({"extra_content": fragment["extra_content"]}));
        }
    }
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// OpenRouter streams each block of reasoning in pieces, with its signature last, and wants the
/// blocks back whole.
fn add_detail(details: &mut Value, piece: &Value) {
    let Value::Array(blocks) = details else { return *details = json!([piece]) };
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
    // OpenAI's field, then DeepSeek's and Moonshot's.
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
