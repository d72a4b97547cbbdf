//! One part of the conversation, with its owner and its size.

use gremio_catalog::tokens::estimate;
use gremio_llm::{Content, Part, Reply, ToolResult};

use crate::SegmentKind;

/// Providers charge 750 to 1,600 tokens for a screenshot.
const IMAGE_TOKENS: u64 = 1200;
/// What a chat template puts around a message.
const MESSAGE_TOKENS: u64 = 4;
/// What a chat template puts around a call, or around its result.
const CALL_TOKENS: u64 = 12;

#[derive(Clone)]
pub(crate) struct Item {
    /// The number of the event that brought it.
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
        /// Whether it invoked a skill or a command.
        is_invocation: bool,
    },
    /// Content that joins the user's message before it.
    Attached(Vec<Content>),
    Reply(Reply),
    Result(ToolResult),
}

impl Item {
    pub fn new(seq: u64, kind: SegmentKind, name: &str, body: Body) -> Self {
        Self { seq, kind, name: name.into(), tokens: body.tokens(), body, is_dropped: false }
    }

    pub fn is(&self, kind: SegmentKind, name: &str) -> bool {
        self.kind == kind && self.name == name
    }

    pub fn is_input(&self) -> bool {
        matches!(self.body, Body::Input { .. })
    }

    pub fn is_reply(&self) -> bool {
        matches!(self.body, Body::Reply(_))
    }

    /// Its text, which is empty for a reply.
    pub fn text(&self) -> &str {
        match &self.body {
            Body::Input { text, .. } => text,
            body => body.content().iter().find_map(Content::as_text).unwrap_or_default(),
        }
    }

    /// The name of the file that keeps a result once compaction has dropped or cut it.
    pub fn saved_name(&self) -> String {
        format!("{}.txt", self.seq)
    }

    pub(super) fn image_bytes(&self) -> usize {
        let size = |content: &Content| match content {
            Content::Image { data, .. } => data.len(),
            Content::Text { .. } => 0,
        };
        self.body.content().iter().map(size).sum()
    }

    /// Puts `text` in its place. A result stays a result, as its call needs one.
    pub(super) fn replace(&mut self, text: String) {
        match &mut self.body {
            Body::Result(result) => result.content = vec![Content::text(text)],
            body => *body = Body::Attached(vec![Content::text(text)]),
        }
        self.tokens = self.body.tokens();
    }
}

impl Body {
    fn content(&self) -> &[Content] {
        match self {
            Self::Attached(content) | Self::Result(ToolResult { content, .. }) => content,
            Self::Input { .. } | Self::Reply(_) => &[],
        }
    }

    fn tokens(&self) -> u64 {
        match self {
            Self::Input { text, .. } => MESSAGE_TOKENS + estimate(text),
            Self::Attached(content) => 1 + content_tokens(content),
            Self::Reply(reply) => MESSAGE_TOKENS + reply.parts.iter().map(part_tokens).sum::<u64>(),
            Self::Result(result) => CALL_TOKENS + content_tokens(&result.content),
        }
    }
}

fn content_tokens(content: &[Content]) -> u64 {
    content.iter().map(|piece| piece.as_text().map_or(IMAGE_TOKENS, estimate)).sum()
}

fn part_tokens(part: &Part) -> u64 {
    match part {
        Part::Text { text, .. } | Part::Reasoning { text, replay: Some(_) } => estimate(text),
        // Reasoning that cannot be replayed is not sent again.
        Part::Reasoning { replay: None, .. } => 0,
        Part::ToolCall(call) => CALL_TOKENS + estimate(&call.arguments),
    }
}
