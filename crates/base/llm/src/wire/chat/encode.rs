//! Writes a request for Chat Completions.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Value, json};

use crate::repair::{AssistantPart, Block, Turn};
use crate::schema;
use crate::unsupported::Feature;
use crate::wire::{Prompt, data_url, has_image, paragraphs};

const IMAGE_FOLLOWS: &str = "The image is in the next message.";
const IMAGES_OF_RESULTS: &str = "Images from the tool results above:";

/// A request. It holds nothing that only some servers know, such as `store`, `strict` or a token
/// limit.
#[derive(Serialize)]
pub(crate) struct Body<'a> {
    model: &'a str,
    stream: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    stream_options: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_choice: Option<&'static str>,
    messages: Vec<Message<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    function: Function<'a>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    description: &'a str,
    parameters: Value,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum Message<'a> {
    System { content: Content<'a> },
    User { content: Content<'a> },
    Assistant(Assistant<'a>),
    Tool { tool_call_id: &'a str, content: Content<'a> },
}

/// A model's message. Its reasoning goes back in the field that it came in.
#[derive(Default, Serialize)]
struct Assistant<'a> {
    content: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_content: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_details: Option<&'a Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<Call<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Call<'a> {
    id: &'a str,
    function: Invocation<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<&'a Value>,
}

#[derive(Serialize)]
struct Invocation<'a> {
    name: &'a str,
    arguments: &'a str,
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
    Text {
        text: Cow<'a, str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        cache_control: Option<Value>,
    },
    ImageUrl {
        image_url: Value,
    },
}

pub(crate) fn encode<'a>(prompt: &'a Prompt) -> Body<'a> {
    let tools = prompt.request.tools.iter().map(|tool| Tool {
        function: Function {
            name: &tool.name,
            description: &tool.description,
            parameters: schema::portable(&tool.parameters),
        },
    });
    let mut messages = messages(prompt);
    if prompt.service.is_reseller()
        && prompt.model.trim_start_matches('~').starts_with("anthropic/")
    {
        mark_breakpoints(&mut messages);
    }
    let wants_usage = prompt.unsupported.allows(Feature::StreamUsage);
    Body {
        model: prompt.model,
        stream: true,
        stream_options: wants_usage.then(|| json!({"include_usage": true})),
        temperature: prompt.temperature,
        tools: tools.collect(),
        tool_choice: prompt.forbids_calls().then_some("none"),
        messages,
    }
}

fn messages<'a>(prompt: &'a Prompt) -> Vec<Message<'a>> {
    let system =
        prompt.system().map(|text| Message::System { content: Content::Text(text.into()) });
    let mut messages = Vec::from_iter(system);
    // A tool message holds only text, so its images join the user message that follows.
    let mut from_user = Vec::new();
    for turn in &prompt.turns {
        match turn {
            Turn::User(blocks) => from_user.extend_from_slice(blocks),
            Turn::Assistant(parts) => {
                messages.extend(user(&std::mem::take(&mut from_user)));
                messages.push(Message::Assistant(assistant(parts)));
            }
            Turn::Results(results) => {
                messages.extend(results.iter().map(|result| {
                    let text = Some(paragraphs(&result.content)).filter(|text| !text.is_empty());
                    let content = Content::Text(text.unwrap_or(IMAGE_FOLLOWS.into()));
                    Message::Tool { tool_call_id: &result.id, content }
                }));
                let blocks = results.iter().flat_map(|result| &result.content);
                from_user.extend(blocks.filter(|block| matches!(block, Block::Image { .. })));
                if !from_user.is_empty() {
                    from_user.insert(0, Block::Text(IMAGES_OF_RESULTS));
                }
            }
        }
    }
    messages.extend(user(&from_user));
    messages
}

fn user<'a>(blocks: &[Block<'a>]) -> Option<Message<'a>> {
    let pieces = blocks.iter().map(|block| match *block {
        Block::Text(text) => Piece::Text { text: text.into(), cache_control: None },
        Block::Image { media_type, data } => {
            Piece::ImageUrl { image_url: json!({"url": data_url(media_type, data)}) }
        }
    });
    let content = if has_image(blocks) {
        Content::Pieces(pieces.collect())
    } else {
        Content::Text(paragraphs(blocks))
    };
    (!blocks.is_empty()).then_some(Message::User { content })
}

fn assistant<'a>(parts: &'a [AssistantPart]) -> Assistant<'a> {
    let mut message = Assistant::default();
    for part in parts {
        match part {
            AssistantPart::Text { text, .. } => message.content += *text,
            AssistantPart::Reasoning { text, replay } => match replay.get("details") {
                Some(details) => message.reasoning_details = Some(details),
                None if replay["field"] == "reasoning" => message.reasoning = Some(text),
                None => message.reasoning_content = Some(text),
            },
            AssistantPart::Call(call) => message.tool_calls.push(Call {
                id: &call.id,
                function: Invocation { name: &call.name, arguments: &call.arguments_text },
                extra_content: call.replay.and_then(|replay| replay.get("extra_content")),
            }),
        }
    }
    message
}

/// Marks where Claude may cache. The breakpoints go where Anthropic's own format has them: after
/// the system prompt, at the end, and where the previous request ended.
fn mark_breakpoints(messages: &mut [Message]) {
    let mut left = 2;
    let mut ends_request = true;
    for message in messages.iter_mut().rev() {
        match message {
            Message::System { content } => mark(content),
            Message::Assistant(_) => ends_request = true,
            Message::User { content } | Message::Tool { content, .. } => {
                if std::mem::take(&mut ends_request) && left > 0 {
                    mark(content);
                    left -= 1;
                }
            }
        }
    }
}

fn mark(content: &mut Content) {
    if let Content::Text(text) = content {
        let text = std::mem::take(text);
        *content = Content::Pieces(vec![Piece::Text { text, cache_control: None }]);
    }
    let Content::Pieces(pieces) = content else { return };
    let last_text = pieces.iter_mut().rfind(|piece| matches!(piece, Piece::Text { .. }));
    if let Some(Piece::Text { cache_control, .. }) = last_text {
        *cache_control = Some(json!({"type": "ephemeral"}));
    }
}
