use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::bare_name;
use crate::concession::Feature;
use crate::repair::{Block, Outcome, Said, Turn};
use crate::schema;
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
    if prompt.concessions.allows(Feature::ReasoningSummary) {
        generation_config.insert("thinkingConfig".into(), json!({"includeThoughts": true}));
    }
    let tools = &prompt.request.tools;
    let functions = tools.iter().map(|tool| Function {
        name: &tool.name,
        description: &tool.description,
        parameters_json_schema: schema::portable(&tool.parameters),
    });
    let before_3 =
        ["gemini-1", "gemini-2"].iter().any(|it| bare_name(prompt.model).starts_with(it));
    Body {
        generation_config,
        tools: (!tools.is_empty()).then(|| [Tools { function_declarations: functions.collect() }]),
        tool_config: prompt
            .forbids_calls()
            .then(|| json!({"functionCallingConfig": {"mode": "NONE"}})),
        system_instruction: prompt.system().map(|text| user([Payload::Text(text)])),
        contents: contents(&prompt.turns, before_3),
    }
}

fn contents<'a>(turns: &'a [Turn], before_3: bool) -> Vec<Content<'a>> {
    let mut contents = Vec::new();
    for turn in turns {
        match turn {
            Turn::User(blocks) => contents.push(user(blocks.iter().map(data))),
            Turn::Assistant(said) => contents.push(model(said, before_3)),
            // Older models take no media inside a response, nor beside one.
            Turn::Results(outcomes) if before_3 => {
                contents.push(user(outcomes.iter().map(|outcome| response(outcome, Vec::new()))));
                let shown = user(outcomes.iter().flat_map(images));
                contents.extend(Some(shown).filter(|content| !content.parts.is_empty()));
            }
            Turn::Results(outcomes) => {
                contents.push(user(
                    outcomes.iter().map(|outcome| response(outcome, images(outcome).collect())),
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

fn model<'a>(said: &'a [Said], before_3: bool) -> Content<'a> {
    let mut stand_in = Some(UNSIGNED).filter(|_| !before_3);
    let signature = |replay: Option<&'a Value>| replay?["signature"].as_str();
    let parts = said.iter().map(|part| match part {
        Said::Text { text, replay, .. } => Part {
            data: Payload::Text(text),
            thought: false,
            thought_signature: signature(*replay),
        },
        Said::Reasoning { text, replay } => Part {
            data: Payload::Text(text),
            thought: true,
            thought_signature: signature(Some(replay)),
        },
        Said::Call(call) => Part {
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

fn images<'a>(outcome: &'a Outcome) -> impl Iterator<Item = Payload<'a>> {
    outcome.content.iter().filter(|block| matches!(block, Block::Image { .. })).map(data)
}

fn response<'a>(outcome: &'a Outcome, parts: Vec<Payload<'a>>) -> Payload<'a> {
    let text = paragraphs(&outcome.content);
    let response = if outcome.is_error { Response::Error(text) } else { Response::Output(text) };
    Payload::FunctionResponse { id: &outcome.id, name: &outcome.name, response, parts }
}
