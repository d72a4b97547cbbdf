//! Writes a request for Anthropic's Messages API.

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::repair::{AssistantPart, Block, CallResult, Turn, is_blank};
use crate::schema;
use crate::unsupported::Feature;
use crate::wire::{Prompt, has_image};

/// `max_tokens` is required. Every Claude model still in service allows at least this.
const UNKNOWN_MODEL_OUTPUT: u64 = 32_000;

#[derive(Serialize)]
pub(crate) struct Body<'a> {
    model: &'a str,
    max_tokens: u64,
    stream: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking: Option<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_choice: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    system: Option<[Cacheable<'a>; 1]>,
    messages: Vec<Message<'a>>,
}

#[derive(Serialize)]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: Value,
}

#[derive(Serialize)]
struct Message<'a> {
    role: &'static str,
    content: Vec<Cacheable<'a>>,
}

/// A content block that may carry a cache breakpoint.
#[derive(Serialize)]
struct Cacheable<'a> {
    #[serde(flatten)]
    block: WireBlock<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<Value>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum WireBlock<'a> {
    Text { text: &'a str },
    Image { source: Source<'a> },
    Thinking { thinking: &'a str, signature: &'a str },
    RedactedThinking { data: &'a str },
    ToolUse { id: &'a str, name: &'a str, input: &'a Map<String, Value> },
    ToolResult { tool_use_id: &'a str, content: Vec<WireBlock<'a>>, is_error: bool },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
struct Source<'a> {
    media_type: &'a str,
    data: &'a str,
}

pub(crate) fn encode<'a>(prompt: &'a Prompt) -> Body<'a> {
    // Models that still take a temperature refuse it together with thinking.
    let thinks = prompt.info.is_some_and(|info| info.reasons)
        && prompt.temperature.is_none()
        && prompt.unsupported.allows(Feature::ReasoningSummary);
    let tools = prompt.request.tools.iter().map(|tool| Tool {
        name: &tool.name,
        description: &tool.description,
        input_schema: schema::portable(&tool.parameters),
    });
    let system =
        |text| [Cacheable { block: WireBlock::Text { text }, cache_control: breakpoint() }];
    Body {
        model: prompt.model,
        max_tokens: prompt.info.map_or(UNKNOWN_MODEL_OUTPUT, |info| info.max_output),
        stream: true,
        temperature: prompt.temperature.map(|value| value.clamp(0.0, 1.0)),
        thinking: thinks.then(|| json!({"type": "adaptive", "display": "summarized"})),
        tools: tools.collect(),
        tool_choice: prompt.forbids_calls().then(|| json!({"type": "none"})),
        system: prompt.system().map(system),
        messages: messages(&prompt.turns),
    }
}

/// The mark up to which a prompt is cached.
fn breakpoint() -> Option<Value> {
    Some(json!({"type": "ephemeral"}))
}

fn messages<'a>(turns: &'a [Turn]) -> Vec<Message<'a>> {
    let mut messages: Vec<Message> = Vec::new();
    for turn in turns {
        let (role, blocks): (_, Vec<_>) = match turn {
            Turn::User(blocks) => ("user", blocks.iter().map(content).collect()),
            Turn::Assistant(parts) => {
                ("assistant", parts.iter().filter_map(assistant_block).collect())
            }
            Turn::Results(results) => ("user", results.iter().map(result).collect()),
        };
        let blocks = blocks.into_iter().map(|block| Cacheable { block, cache_control: None });
        match messages.last_mut() {
            Some(last) if last.role == role => last.content.extend(blocks),
            _ => messages.push(Message { role, content: blocks.collect() }),
        }
    }
    // The last breakpoint writes the cache. It looks back only 20 blocks, which one step with
    // many calls can exceed, so another stands where the previous request put its last.
    let from_user = messages.iter_mut().rev().filter(|message| message.role == "user");
    for block in from_user.take(2).filter_map(|message| message.content.last_mut()) {
        block.cache_control = breakpoint();
    }
    messages
}

fn content<'a>(block: &Block<'a>) -> WireBlock<'a> {
    match *block {
        Block::Text(text) => WireBlock::Text { text },
        Block::Image { media_type, data } => {
            WireBlock::Image { source: Source { media_type, data } }
        }
    }
}

fn assistant_block<'a>(part: &'a AssistantPart) -> Option<WireBlock<'a>> {
    match part {
        AssistantPart::Text { text, .. } => (!is_blank(text)).then_some(WireBlock::Text { text }),
        AssistantPart::Reasoning { text, replay } => match replay["redacted"].as_str() {
            Some(data) => Some(WireBlock::RedactedThinking { data }),
            None => Some(WireBlock::Thinking {
                thinking: text,
                signature: replay["signature"].as_str()?,
            }),
        },
        AssistantPart::Call(call) => {
            Some(WireBlock::ToolUse { id: &call.id, name: &call.name, input: &call.arguments })
        }
    }
}

fn result<'a>(result: &'a CallResult) -> WireBlock<'a> {
    WireBlock::ToolResult {
        tool_use_id: &result.id,
        content: result.content.iter().map(content).collect(),
        // An error result may hold text only.
        is_error: result.is_error && !has_image(&result.content),
    }
}
