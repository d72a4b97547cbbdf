//! Writes a request for OpenAI's Responses API.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Value, json};

use crate::repair::{AssistantPart, Block, Turn};
use crate::schema;
use crate::unsupported::Feature;
use crate::wire::{Prompt, data_url, has_image, paragraphs};

const MAX_CACHE_KEY_BYTES: usize = 64;

#[derive(Serialize)]
pub(crate) struct Body<'a> {
    model: &'a str,
    stream: bool,
    store: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    include: Option<[&'static str; 1]>,
    #[serde(skip_serializing_if = "str::is_empty")]
    prompt_cache_key: &'a str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_choice: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    instructions: Option<&'a str>,
    input: Vec<Item<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    parameters: Value,
    /// Strict mode is on by default, and would make every optional argument required.
    strict: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item<'a> {
    Message {
        role: &'static str,
        content: Content<'a>,
        #[serde(skip_serializing_if = "Option::is_none")]
        phase: Option<&'a str>,
    },
    /// A message of the model's, under the id that ties it to its reasoning.
    #[serde(rename = "message")]
    Output {
        id: &'a str,
        role: &'static str,
        status: &'static str,
        content: [Piece<'a>; 1],
        #[serde(skip_serializing_if = "Option::is_none")]
        phase: Option<&'a str>,
    },
    Reasoning {
        id: &'a str,
        summary: &'a Value,
        encrypted_content: &'a str,
    },
    FunctionCall {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
        call_id: &'a str,
        name: &'a str,
        arguments: &'a str,
    },
    FunctionCallOutput {
        call_id: &'a str,
        output: Content<'a>,
    },
}

#[derive(Serialize)]
#[serde(untagged)]
enum Content<'a> {
    Text(Cow<'a, str>),
    Pieces(Vec<Piece<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Piece<'a> {
    InputText { text: &'a str },
    InputImage { image_url: String, detail: &'static str },
    OutputText { text: &'a str, annotations: [(); 0] },
}

pub(crate) fn encode<'a>(prompt: &'a Prompt) -> Body<'a> {
    let wants =
        |feature| prompt.info.is_none_or(|info| info.reasons) && prompt.unsupported.allows(feature);
    let tools = prompt.request.tools.iter().map(|tool| Tool {
        name: &tool.name,
        description: &tool.description,
        parameters: schema::portable(&tool.parameters),
        strict: false,
    });
    let cache_key = &prompt.request.cache_key;
    Body {
        model: prompt.model,
        stream: true,
        store: false,
        temperature: prompt.temperature,
        reasoning: wants(Feature::ReasoningSummary).then(|| json!({"summary": "auto"})),
        include: wants(Feature::EncryptedReasoning).then_some(["reasoning.encrypted_content"]),
        prompt_cache_key: &cache_key[..cache_key.floor_char_boundary(MAX_CACHE_KEY_BYTES)],
        tools: tools.collect(),
        tool_choice: prompt.forbids_calls().then_some("none"),
        instructions: prompt.system(),
        input: input(&prompt.turns),
    }
}

fn input<'a>(turns: &'a [Turn]) -> Vec<Item<'a>> {
    let mut items = Vec::new();
    for turn in turns {
        match turn {
            Turn::User(blocks) => {
                let content = Content::Pieces(pieces(blocks));
                items.push(Item::Message { role: "user", content, phase: None });
            }
            Turn::Assistant(parts) => {
                // An item's id is refused unless the reasoning before it comes too, and nothing
                // is stored, so reasoning can come only with its encrypted content.
                let linked = parts.iter().all(|part| match part {
                    AssistantPart::Reasoning { replay, .. } => {
                        replay["encrypted_content"].is_string()
                    }
                    AssistantPart::Text { .. } | AssistantPart::Call(_) => true,
                });
                items.extend(parts.iter().filter_map(|part| assistant_item(part, linked)));
            }
            Turn::Results(results) => items.extend(results.iter().map(|result| {
                let output = if has_image(&result.content) {
                    Content::Pieces(pieces(&result.content))
                } else {
                    Content::Text(paragraphs(&result.content))
                };
                Item::FunctionCallOutput { call_id: &result.id, output }
            })),
        }
    }
    items
}

fn assistant_item<'a>(part: &'a AssistantPart, linked: bool) -> Option<Item<'a>> {
    let field = |replay: Option<&'a Value>, key| replay.filter(|_| linked)?[key].as_str();
    Some(match part {
        AssistantPart::Reasoning { replay, .. } => Item::Reasoning {
            id: field(Some(replay), "id")?,
            summary: &replay["summary"],
            encrypted_content: field(Some(replay), "encrypted_content")?,
        },
        AssistantPart::Text { text, replay, phase } => match field(*replay, "id") {
            Some(id) => Item::Output {
                id,
                role: "assistant",
                status: "completed",
                content: [Piece::OutputText { text, annotations: [] }],
                phase: *phase,
            },
            None => Item::Message {
                role: "assistant",
                content: Content::Text(Cow::Borrowed(text)),
                phase: *phase,
            },
        },
        AssistantPart::Call(call) => Item::FunctionCall {
            id: field(call.replay, "id"),
            call_id: &call.id,
            name: &call.name,
            arguments: &call.arguments_text,
        },
    })
}

fn pieces<'a>(blocks: &[Block<'a>]) -> Vec<Piece<'a>> {
    let pieces = blocks.iter().map(|block| match *block {
        Block::Text(text) => Piece::InputText { text },
        Block::Image { media_type, data } => {
            Piece::InputImage { image_url: data_url(media_type, data), detail: "auto" }
        }
    });
    pieces.collect()
}
