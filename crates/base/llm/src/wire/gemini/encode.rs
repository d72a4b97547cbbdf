//! Writes a request for Gemini.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::bare_name;
use crate::repair::{AssistantPart, Block, CallResult, Turn};
use crate::schema;
use crate::unsupported::Feature;
use crate::wire::{Prompt, paragraphs};

/// From Gemini 3 on, the first call of a reply must be signed. Google documents this value for
/// calls that the model did not make itself.
const UNSIGNED: &str = "skip_thought_signature_validator";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Body<'a> {
    generation_config: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tools: Option<[Tools<'a>; 1]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_config: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    system_instruction: Option<Content<'a>>,
    contents: Vec<Content<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Tools<'a> {
    function_declarations: Vec<Function<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Function<'a> {
    name: &'a str,
    description: &'a str,
    /// Unlike `parameters`, this takes JSON Schema rather than a subset of OpenAPI.
    parameters_json_schema: Value,
}

#[derive(Serialize)]
struct Content<'a> {
    role: &'static str,
    parts: Vec<Part<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Part<'a> {
    #[serde(flatten)]
    data: Payload<'a>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    thought: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    thought_signature: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Payload<'a> {
    Text(&'a str),
    InlineData {
        mime_type: &'a str,
        data: &'a str,
    },
    FunctionCall {
        id: &'a str,
        name: &'a str,
        args: &'a Map<String, Value>,
    },
    FunctionResponse {
        id: &'a str,
        name: &'a str,
        response: Response<'a>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        parts: Vec<Payload<'a>>,
    },
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Response<'a> {
    Output(Cow<'a, str>),
    Error(Cow<'a, str>),
}

pub(crate) fn encode<'a>(prompt: &'a Prompt) -> Body<'a> {
    let mut generation_config = Map::new();
    generation_config.extend(prompt.temperature.map(|value| ("temperature".into(), json!(value))));
    if prompt.unsupported.allows(Feature::ReasoningSummary) {
        generation_config.insert("thinkingConfig".into(), json!({"includeThoughts": true}));
    }
    let tools = &prompt.request.tools;
    let functions = tools.iter().map(|tool| Function {
        name: &tool.name,
        description: &tool.description,
        parameters_json_schema: schema::portable(&tool.parameters),
    });
    let is_before_gemini_3 =
        ["gemini-1", "gemini-2"].iter().any(|family| bare_name(prompt.model).starts_with(family));
    Body {
        generation_config,
        tools: (!tools.is_empty()).then(|| [Tools { function_declarations: functions.collect() }]),
        tool_config: prompt
            .forbids_calls()
            .then(|| json!({"functionCallingConfig": {"mode": "NONE"}})),
        system_instruction: prompt.system().map(|text| user([Payload::Text(text)])),
        contents: contents(&prompt.turns, is_before_gemini_3),
    }
}

fn contents<'a>(turns: &'a [Turn], is_before_gemini_3: bool) -> Vec<Content<'a>> {
    let mut contents = Vec::new();
    for turn in turns {
        match turn {
            Turn::User(blocks) => contents.push(user(blocks.iter().map(data))),
            Turn::Assistant(parts) => contents.push(model(parts, is_before_gemini_3)),
            // Older models take no media inside a response, nor beside one.
            Turn::Results(results) if is_before_gemini_3 => {
                contents.push(user(results.iter().map(|result| response(result, Vec::new()))));
                let shown = user(results.iter().flat_map(images));
                if !shown.parts.is_empty() {
                    contents.push(shown);
                }
            }
            Turn::Results(results) => {
                contents.push(user(
                    results.iter().map(|result| response(result, images(result).collect())),
                ));
            }
        }
    }
    contents
}

fn user<'a>(data: impl IntoIterator<Item = Payload<'a>>) -> Content<'a> {
    let parts = data.into_iter().map(|data| Part { data, thought: false, thought_signature: None });
    Content { role: "user", parts: parts.collect() }
}

fn model<'a>(parts: &'a [AssistantPart], is_before_gemini_3: bool) -> Content<'a> {
    let mut stand_in = Some(UNSIGNED).filter(|_| !is_before_gemini_3);
    let signature = |replay: Option<&'a Value>| replay?["signature"].as_str();
    let parts = parts.iter().map(|part| match part {
        AssistantPart::Text { text, replay, .. } => Part {
            data: Payload::Text(text),
            thought: false,
            thought_signature: signature(*replay),
        },
        AssistantPart::Reasoning { text, replay } => Part {
            data: Payload::Text(text),
            thought: true,
            thought_signature: signature(Some(replay)),
        },
        AssistantPart::Call(call) => Part {
            data: Payload::FunctionCall { id: &call.id, name: &call.name, args: &call.arguments },
            thought: false,
            thought_signature: signature(call.replay).or(stand_in.take()),
        },
    });
    Content { role: "model", parts: parts.collect() }
}

fn data<'a>(block: &Block<'a>) -> Payload<'a> {
    match *block {
        Block::Text(text) => Payload::Text(text),
        Block::Image { media_type, data } => Payload::InlineData { mime_type: media_type, data },
    }
}

fn images<'a>(result: &'a CallResult) -> impl Iterator<Item = Payload<'a>> {
    result.content.iter().filter(|block| matches!(block, Block::Image { .. })).map(data)
}

fn response<'a>(result: &'a CallResult, parts: Vec<Payload<'a>>) -> Payload<'a> {
    let text = paragraphs(&result.content);
    let response = if result.is_error { Response::Error(text) } else { Response::Output(text) };
    Payload::FunctionResponse { id: &result.id, name: &result.name, response, parts }
}
