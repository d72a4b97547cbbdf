//! One part of the conversation, with its owner and its size.

use gremio_catalog::tokens::estimate;
use gremio_llm::{Content, Part, Reply, ToolResult};

use crate::SegmentKind;

/// Providers charge 750 to 1,600 for a screenshot.
const IMAGE_TOKENS: u64 = 1200;
/// What a chat template puts around a message, and around a call or its result.
const MESSAGE_TOKENS: u64 = 4;
const CALL_TOKENS: u64 = 12;

#[derive(Clone)]
pub(crate) struct Item {
    /// Of the event that brought it.
    pub seq: u64,
    pub kind: SegmentKind,
    pub name: String,
    pub tokens: u64,
    pub body: Body,
    /// Whether compaction has left only a note of where it went.
    pub is_dropped: bool,
}

#[derive(Clone)]
pub(crate) enum Body {
    Input {
        text: String,
        has_arguments: bool,
    },
    /// Joins the user's message before it.
    Attached(Vec<Content>),
    Reply(Reply),
    Result(ToolResult),
}

impl Item {
    pub fn new(seq: u64, kind: SegmentKind, name: &str, body: Body) -> Self {
        Self { seq, kind, name: name.into(), tokens: body.tokens(), body, is_dropped: false }
    }

    /// Empty for a reply.
    pub fn text(&self) -> &str {
        match &self.body {
            Body::Input { text, .. } => text,
            Body::Attached(content) | Body::Result(ToolResult { content, .. }) => {
                content.iter().find_map(Content::as_text).unwrap_or_default()
            }
            Body::Reply(_) => "",
        }
    }

    /// A result stays a result, as its call needs one.
    pub fn replace(&mut self, text: String) {
        match &mut self.body {
            Body::Result(result) => result.content = vec![Content::text(text)],
            body => *body = Body::Attached(vec![Content::text(text)]),
        }
        self.tokens = self.body.tokens();
    }
}

impl Body {
    fn tokens(&self) -> u64 {
        let of = |content: &[Content]| -> u64 {
            content.iter().map(|it| it.as_text().map_or(IMAGE_TOKENS, estimate)).sum()
        };
        let of_part = |part: &Part| match part {
            Part::Text { text, .. } | Part::Reasoning { text, replay: Some(_) } => estimate(text),
            Part::Reasoning { replay: None, .. } => 0,
            Part::ToolCall(call) => CALL_TOKENS + estimate(&call.arguments),
        };
        match self {
            Self::Input { text, .. } => MESSAGE_TOKENS + estimate(text),
            Self::Attached(content) => 1 + of(content),
            Self::Reply(reply) => MESSAGE_TOKENS + reply.parts.iter().map(of_part).sum::<u64>(),
            Self::Result(result) => CALL_TOKENS + of(&result.content),
        }
    }
}
