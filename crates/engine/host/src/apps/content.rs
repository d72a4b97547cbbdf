//! Turns what an app returns into what a model can take: capped text and at most one image.

use base64::Engine;
use gremio_agent::{ToolContext, ToolOutput};
use gremio_llm::Content;
use gremio_mcp::{Block, Outcome, Resource, ResourceBody};
use gremio_sys::text;
use serde_json::Value;

use crate::capture::Capture;
use crate::files::image_of;

#[derive(Default)]
pub(super) struct Rendered {
    parts: Vec<String>,
    image: Option<Content>,
}

impl Rendered {
    pub fn of(blocks: Vec<Block>) -> Self {
        let mut rendered = Self::default();
        for block in blocks {
            let part = match block {
                Block::Text { text } => text,
                Block::Media { data, mime_type } => rendered.binary(&data, &mime_type),
                Block::Resource { resource: ResourceBody { text: Some(text), .. } } => text,
                Block::Resource { resource: ResourceBody { blob, mime_type, uri, .. } } => {
                    rendered.binary(&blob.unwrap_or_default(), &mime_type.unwrap_or(uri))
                }
                Block::ResourceLink(link) => format!("[resource] {}", resource_line(&link)),
                Block::Unknown => "[content of an unknown kind was left out]".into(),
            };
            rendered.parts.push(part);
        }
        rendered
    }

    pub fn of_outcome(outcome: Outcome) -> Self {
        let mut rendered = Self::of(outcome.content);
        let parts = &mut rendered.parts;
        // The protocol asks servers to repeat it as text, and some wrap their text in it.
        let repeats = |data: &Value, part: &String| {
            let only = data
                .as_object()
                .filter(|fields| fields.len() == 1)
                .and_then(|fields| fields.values().next());
            only.is_some_and(|only| only == part)
                || serde_json::from_str(part)
                    .is_ok_and(|parsed: Value| parsed == *data || Some(&parsed) == only)
        };
        // Some also repeat their blocks, images and all.
        let is_new = |data: &Value| {
            !parts.iter().any(|part| repeats(data, part)) && data["content"][0]["type"].is_null()
        };
        let data = outcome.structured_content.filter(|data| parts.is_empty() || is_new(data));
        parts.extend(data.map(|data| data.to_string()));
        rendered
    }

    /// A type is told from the bytes, since a provider refuses an image that is mislabelled.
    fn binary(&mut self, data: &str, label: &str) -> String {
        let Ok(bytes) = base64::engine::general_purpose::STANDARD.decode(data.trim()) else {
            return format!("[{label} was left out: it is not valid base64]");
        };
        let what = format!("{label}, {}", text::size(bytes.len() as u64));
        match image_of(&bytes) {
            Ok(Some(image)) if self.image.is_none() => {
                self.image = Some(image);
                format!("[image: {what}]")
            }
            Ok(Some(_)) => format!("[{what}, was left out: only a result's first image is shown]"),
            Ok(None) => match String::from_utf8(bytes) {
                Ok(text) if !text.contains('\0') => text,
                _ => format!("[{what}, was left out: it is neither text nor an image]"),
            },
            Err(reason) => format!("[{what}, was left out: {reason}]"),
        }
    }

    fn text(&self, context: &ToolContext) -> String {
        match self.parts.join("\n") {
            text if text.trim().is_empty() => "[no output]".into(),
            text => Capture::for_turn(context).of(&text),
        }
    }

    pub fn into_output(self, context: &ToolContext) -> ToolOutput {
        let mut output = ToolOutput::text(self.text(context));
        output.image = self.image;
        output
    }

    pub fn into_content(self, context: &ToolContext) -> Vec<Content> {
        [Content::text(self.text(context))].into_iter().chain(self.image).collect()
    }
}

pub(super) fn resource_line(Resource { uri, name, description }: &Resource) -> String {
    format!("{uri} ({name}) {}", text::one_line(description, 200)).trim_end().into()
}
