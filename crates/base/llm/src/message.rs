//! What is said to a model and what it says back, in no provider's format.
//!
//! These types are stored in threads: add fields with defaults, and rename none.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Searched;

/// One entry of a conversation.
#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    /// What a person said, or what the harness said for them.
    User(Vec<Content>),
    /// What the model answered.
    Assistant(Reply),
    /// The result of one of the calls in the reply before it.
    Tool(ToolResult),
}

impl Message {
    /// A user's message that holds only `text`.
    pub fn user(text: impl Into<String>) -> Self {
        Self::User(vec![Content::text(text)])
    }

    /// The content of a user's message or a tool's result. A reply has parts instead.
    pub fn content(&self) -> &[Content] {
        match self {
            Self::User(content) | Self::Tool(ToolResult { content, .. }) => content,
            Self::Assistant(_) => &[],
        }
    }

    /// The message's text, without its images, reasoning and calls.
    pub fn text(&self) -> String {
        if let Self::Assistant(reply) = self {
            return reply.text();
        }
        let texts: Vec<&str> = self.content().iter().filter_map(Content::as_text).collect();
        texts.join("\n\n")
    }
}

/// A piece of a user's message or of a tool's result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Content {
    /// Plain text.
    Text {
        /// The text itself.
        text: String,
    },
    /// An image, held in the message.
    Image {
        /// Its format, such as `image/png`.
        media_type: String,
        /// Its bytes, in base64.
        data: String,
    },
}

impl Content {
    /// A piece of plain text.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into() }
    }

    /// The text, or `None` for an image.
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text { text } => Some(text),
            Self::Image { .. } => None,
        }
    }
}

/// One whole answer of a model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    /// The `provider/name` of the model that wrote it. Replay data is only sent back to the same
    /// model.
    pub model: String,
    /// Its text, reasoning and calls, in the order in which they were written.
    pub parts: Vec<Part>,
    /// Why the model stopped.
    pub stop: Stop,
    /// What the request and the reply used.
    pub usage: Usage,
    /// What the provider's own search found, if the request [asked](crate::Request::search) for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub searched: Option<Box<Searched>>,
}

impl Reply {
    /// A finished reply that says `text`.
    pub fn from_text(text: impl Into<String>) -> Self {
        Self { parts: vec![Part::Text { text: text.into(), replay: None }], ..Self::default() }
    }

    /// A reply that calls these tools, and says nothing.
    pub fn from_calls(calls: impl IntoIterator<Item = ToolCall>) -> Self {
        Self { parts: calls.into_iter().map(Part::ToolCall).collect(), ..Self::default() }
    }

    /// The reply's text, without its reasoning.
    pub fn text(&self) -> String {
        let texts = self.parts.iter().filter_map(|part| match part {
            Part::Text { text, .. } => Some(text.as_str()),
            Part::Reasoning { .. } | Part::ToolCall(_) => None,
        });
        texts.collect()
    }

    /// The tools that the model asks to run.
    pub fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.parts.iter().filter_map(|part| match part {
            Part::ToolCall(call) => Some(call),
            Part::Text { .. } | Part::Reasoning { .. } => None,
        })
    }
}

/// A piece of a reply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Part {
    /// Text that is meant for the user.
    Text {
        /// The text itself.
        text: String,
        /// What the provider wants back unchanged with this part, such as a signature.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        replay: Option<Value>,
    },
    /// What the model thought before it answered.
    Reasoning {
        /// The reasoning or a summary of it, which may be empty.
        text: String,
        /// What the provider wants back unchanged. Reasoning without it is never sent back.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        replay: Option<Value>,
    },
    /// A request to run a tool.
    ToolCall(ToolCall),
}

/// A model's request to run a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// The id that its result will name. It is never empty, and is unique within its reply.
    pub id: String,
    /// The name of the tool.
    pub name: String,
    /// The arguments as the model wrote them, which may not be valid JSON.
    pub arguments: String,
    /// What the provider wants back unchanged with this call, such as a signature.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replay: Option<Value>,
}

impl ToolCall {
    /// A call of the tool `name`, whose `arguments` are a JSON object.
    pub fn new(id: impl Into<String>, name: impl Into<String>, arguments: Value) -> Self {
        Self { id: id.into(), name: name.into(), arguments: arguments.to_string(), replay: None }
    }
}

/// What a tool gave for one call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    /// The [`ToolCall::id`] that it answers.
    pub call_id: String,
    /// The name of the tool.
    pub name: String,
    /// What the model reads.
    pub content: Vec<Content>,
    /// Whether the call failed or was refused.
    pub is_error: bool,
}

/// Why the model stopped. Tool calls are run whenever they exist, as some servers misreport this.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// The model finished its reply.
    #[default]
    Done,
    /// The output limit cut the reply short.
    Length,
    /// The model or a filter declined to answer.
    Refusal,
}

/// The tokens and money that one request used, or the sum for several.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// All prompt tokens, including `cached` and `cache_written`.
    pub input: u64,
    /// All generated tokens, including reasoning.
    pub output: u64,
    /// The prompt tokens that were read from the provider's cache.
    pub cached: u64,
    /// The prompt tokens that were written to the provider's cache.
    pub cache_written: u64,
    /// The cost in US dollars, when the provider reports it or the model's price is known.
    pub cost: Option<f64>,
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input += other.input;
        self.output += other.output;
        self.cached += other.cached;
        self.cache_written += other.cache_written;
        self.cost = [self.cost, other.cost].into_iter().flatten().reduce(|a, b| a + b);
    }
}

impl std::fmt::Display for Usage {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let cached =
            if self.cached > 0 { format!(" ({} cached)", self.cached) } else { String::new() };
        let cost = self.cost.map(|cost| format!(", ${cost:.4}")).unwrap_or_default();
        write!(formatter, "{} tokens in{cached}, {} out{cost}", self.input, self.output)
    }
}
