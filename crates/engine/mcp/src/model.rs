//! The parts of the protocol's messages that gremio uses, in their wire form.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A tool that a server offers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub input_schema: Value,
    pub annotations: Value,
}

impl Tool {
    /// Whether the server claims that the tool changes nothing.
    pub fn is_read_only(&self) -> bool {
        self.annotations["readOnlyHint"] == true
    }
}

/// A prompt that a server offers.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Prompt {
    pub name: String,
    pub description: String,
    pub arguments: Vec<PromptArgument>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PromptArgument {
    pub name: String,
    pub description: String,
    pub required: bool,
}

/// A resource that a server offers, or a template for many.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Resource {
    /// Its address, which in a template has `{placeholders}`.
    #[serde(alias = "uriTemplate")]
    pub uri: String,
    pub name: String,
    pub description: String,
}

/// The content of a resource, as `text` or as a `blob` in base64.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ResourceBody {
    pub uri: String,
    pub mime_type: Option<String>,
    pub text: Option<String>,
    pub blob: Option<String>,
}

/// A piece of a tool's result or of a prompt.
#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Block {
    Text {
        text: String,
    },
    /// An image or a sound, whose `data` is base64.
    #[serde(alias = "image", alias = "audio")]
    Media {
        data: String,
        mime_type: String,
    },
    Resource {
        resource: ResourceBody,
    },
    ResourceLink(Resource),
    #[serde(other)]
    Unknown,
}

/// The result of a tool call.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Outcome {
    pub content: Vec<Block>,
    pub structured_content: Option<Value>,
    pub is_error: bool,
}
