//! The parts of the protocol's messages that gremio uses, in their wire form.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub input_schema: Value,
    pub annotations: Value,
}

impl Tool {
    /// The server's own claim.
    pub fn is_read_only(&self) -> bool {
        self.annotations["readOnlyHint"] == true
    }
}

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

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Resource {
    /// A template has `{placeholders}` in it.
    #[serde(alias = "uriTemplate")]
    pub uri: String,
    pub name: String,
    pub description: String,
}

/// It has `text`, or a `blob` in base64.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ResourceBody {
    pub uri: String,
    pub mime_type: Option<String>,
    pub text: Option<String>,
    pub blob: Option<String>,
}

/// `data` is base64.
#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Block {
    Text {
        text: String,
    },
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
