//! Turns any history into one that every wire format accepts.
//!
//! Each message is repaired from what came before it and never from what came after its own
//! turn, so a longer history gives a request that starts as the shorter one did.

use std::borrow::Cow;
use std::collections::HashSet;

use serde_json::{Map, Value, json};

use crate::unsupported::UnsupportedFeatures;
use crate::wire::Wire;
use crate::{Content, Message, Part, Reply, ToolCall, ToolResult};

/// The longest id of a call that every wire format takes. OpenAI's Chat Completions sets this
/// limit.
const MAX_ID_BYTES: usize = 40;
const MAX_NAME_BYTES: usize = 64;
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

const GO_ON: &str = "Continue.";
const NO_RESULT: &str = "This call was interrupted before it gave a result.";
const NO_OUTPUT: &str = "(no output)";
const NO_IMAGE: &str = "[an image that this model cannot take]";

/// One turn of a repaired history.
///
/// A history starts with `User`, ends with `User` or `Results`, and has no empty turn. `Results`
/// comes straight after each `Assistant` that has calls, and answers them in order. No turn follows
/// one of its own kind.
pub(crate) enum Turn<'a> {
    User(Vec<Block<'a>>),
    Assistant(Vec<AssistantPart<'a>>),
    Results(Vec<CallResult<'a>>),
}

/// A piece of a user's turn or of a result.
#[derive(Clone, Copy)]
pub(crate) enum Block<'a> {
    /// Text, which is never blank.
    Text(&'a str),
    Image {
        media_type: &'a str,
        data: &'a str,
    },
}

/// A piece of the model's turn.
pub(crate) enum AssistantPart<'a> {
    /// Text, which is blank only if it carries replay data.
    Text {
        text: &'a str,
        replay: Option<&'a Value>,
        /// OpenAI's label for commentary or an answer. Unlike a signature, it never goes stale.
        phase: Option<&'a str>,
    },
    Reasoning {
        text: &'a str,
        replay: &'a Value,
    },
    Call(Call<'a>),
}

pub(crate) struct Call<'a> {
    /// The id is unique in the whole history.
    pub id: String,
    pub name: Cow<'a, str>,
    pub arguments: Map<String, Value>,
    /// `arguments` as JSON: the model's own bytes where they are valid.
    pub arguments_text: Cow<'a, str>,
    pub replay: Option<&'a Value>,
}

/// The result of one [`Call`].
pub(crate) struct CallResult<'a> {
    pub id: String,
    pub name: Cow<'a, str>,
    /// The content is never empty.
    pub content: Vec<Block<'a>>,
    pub is_error: bool,
}

/// Repairs `messages` for the `service/model` that will read them.
pub(crate) fn repair<'a>(
    messages: &'a [Message],
    model: &str,
    wire: &dyn Wire,
    unsupported: &UnsupportedFeatures,
) -> Vec<Turn<'a>> {
    let mut repair = Repair { turns: Vec::new(), ids: HashSet::new(), model, wire, unsupported };
    for (position, message) in messages.iter().enumerate() {
        match message {
            Message::User(content) => repair.user(content),
            Message::Assistant(reply) => repair.assistant(reply, &messages[position + 1..]),
            // Results are collected by the reply that asked for them. An orphan is left out:
            // as user text, it would be data speaking with a person's authority.
            Message::Tool(_) => {}
        }
    }
    repair.ensure_prompt();
    repair.turns
}

/// An id that is not `taken`. It has nine letters and digits, which is the only form that Mistral
/// takes.
pub(crate) fn fresh_id(taken: &HashSet<String>) -> String {
    let mut candidates = (taken.len() + 1..).map(|number| format!("call{number:05}"));
    candidates.find(|id| !taken.contains(id)).unwrap_or_default()
}

/// A repair in progress.
struct Repair<'a, 'b> {
    turns: Vec<Turn<'a>>,
    ids: HashSet<String>,
    model: &'b str,
    wire: &'b dyn Wire,
    unsupported: &'b UnsupportedFeatures,
}

impl<'a> Repair<'a, '_> {
    fn user(&mut self, content: &'a [Content]) {
        let blocks = self.blocks(content);
        match self.turns.last_mut() {
            Some(Turn::User(earlier)) => earlier.extend(blocks),
            _ if blocks.is_empty() => {}
            _ => self.turns.push(Turn::User(blocks)),
        }
    }

    /// Adds a user's turn if the model's would otherwise come first, twice or last. Strict chat
    /// templates need roles to alternate, and recent Claude models refuse a history that ends with
    /// their own words.
    fn ensure_prompt(&mut self) {
        if matches!(self.turns.last(), None | Some(Turn::Assistant(_))) {
            self.turns.push(Turn::User(vec![Block::Text(GO_ON)]));
        }
    }

    fn assistant(&mut self, reply: &'a Reply, later: &'a [Message]) {
        self.ensure_prompt();
        let is_own = reply.model == self.model;
        let replays = is_own && self.unsupported.allows_replay(reply);
        let kept = |replay: &'a Option<Value>| replay.as_ref().filter(|_| replays);
        let mut results = results_before_next_reply(later);
        let mut parts = Vec::new();
        let mut answers = Vec::new();
        for part in &reply.parts {
            match part {
                Part::Text { text, replay } if !is_blank(text) || kept(replay).is_some() => {
                    let phase = replay
                        .as_ref()
                        .filter(|_| is_own)
                        .and_then(|replay| replay["phase"].as_str());
                    parts.push(AssistantPart::Text { text, replay: kept(replay), phase });
                }
                Part::Text { .. } => {}
                Part::Reasoning { text, replay } => {
                    parts.extend(
                        kept(replay).map(|replay| AssistantPart::Reasoning { text, replay }),
                    );
                }
                Part::ToolCall(written) => {
                    let call = self.call(written, is_own, kept(&written.replay));
                    let answer = results.iter().position(|result| result.call_id == written.id);
                    answers.push(self.result_of(&call, answer.map(|at| results.remove(at))));
                    parts.push(AssistantPart::Call(call));
                }
            }
        }
        // Anthropic and OpenAI refuse reasoning that led to nothing.
        while let Some(AssistantPart::Reasoning { .. }) = parts.last() {
            parts.pop();
        }
        if !answers.is_empty() {
            self.turns.extend([Turn::Assistant(parts), Turn::Results(answers)]);
        } else if parts
            .iter()
            .any(|part| matches!(part, AssistantPart::Text { text, .. } if !is_blank(text)))
        {
            self.turns.push(Turn::Assistant(parts));
        }
    }

    fn call(&mut self, call: &'a ToolCall, is_own: bool, replay: Option<&'a Value>) -> Call<'a> {
        let well_formed =
            call.id.chars().all(is_portable) || (is_own && self.wire.keeps_own_call_ids());
        let usable = well_formed && (1..=MAX_ID_BYTES).contains(&call.id.len());
        let id = if usable && !self.ids.contains(&call.id) {
            call.id.clone()
        } else {
            fresh_id(&self.ids)
        };
        self.ids.insert(id.clone());
        let (arguments, arguments_text) = arguments(&call.arguments);
        Call { id, name: portable_name(&call.name), arguments, arguments_text, replay }
    }

    fn result_of(&self, call: &Call<'a>, result: Option<&'a ToolResult>) -> CallResult<'a> {
        let mut content = result.map(|result| self.blocks(&result.content)).unwrap_or_default();
        if content.is_empty() {
            content.push(Block::Text(if result.is_some() { NO_OUTPUT } else { NO_RESULT }));
        }
        let is_error = result.is_none_or(|result| result.is_error);
        CallResult { id: call.id.clone(), name: call.name.clone(), content, is_error }
    }

    fn blocks(&self, content: &'a [Content]) -> Vec<Block<'a>> {
        let blocks = content.iter().filter_map(|content| match content {
            Content::Text { text } => (!is_blank(text)).then_some(Block::Text(text)),
            Content::Image { media_type, data } => {
                let readable = IMAGE_TYPES.contains(&media_type.as_str())
                    && !data.is_empty()
                    && self.unsupported.allows_image(data);
                Some(if readable {
                    Block::Image { media_type, data }
                } else {
                    Block::Text(NO_IMAGE)
                })
            }
        });
        blocks.collect()
    }
}

fn results_before_next_reply(later: &[Message]) -> Vec<&ToolResult> {
    let turn = later.iter().take_while(|message| !matches!(message, Message::Assistant(_)));
    let results = turn.filter_map(|message| match message {
        Message::Tool(result) => Some(result),
        Message::User(_) | Message::Assistant(_) => None,
    });
    results.collect()
}

/// A call's arguments as an object and as JSON. Servers refuse a history in which they are not an
/// object, so invalid ones are wrapped in one. The model then sees the mistake that the call's
/// result complains of.
fn arguments(written: &str) -> (Map<String, Value>, Cow<'_, str>) {
    match serde_json::from_str(written) {
        Ok(object) => (object, written.into()),
        Err(_) if is_blank(written) => (Map::new(), "{}".into()),
        Err(_) => {
            let object = Map::from_iter([("invalid_json".into(), json!(written))]);
            let text = json!(object).to_string();
            (object, text.into())
        }
    }
}

/// A name that every server takes. A model may call a tool by any name at all, but servers check
/// the names in a history.
fn portable_name(name: &str) -> Cow<'_, str> {
    match name {
        "" => "unnamed".into(),
        _ if name.len() <= MAX_NAME_BYTES && name.chars().all(is_portable) => name.into(),
        _ => name
            .chars()
            .map(|c| if is_portable(c) { c } else { '_' })
            .take(MAX_NAME_BYTES)
            .collect(),
    }
}

fn is_portable(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

pub(crate) fn is_blank(text: &str) -> bool {
    text.trim_start().is_empty()
}
