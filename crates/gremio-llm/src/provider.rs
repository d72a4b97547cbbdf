//! The interface that every model implements.

use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Message, Reply};

#[async_trait]
pub trait Provider: Send + Sync {
    /// Streams one reply into `sink` and returns it whole. Dropping the future cancels the request.
    async fn complete(&self, request: &Request, sink: Sink<'_>) -> Result<Reply, ProviderError>;

    /// Exactly what `complete` would send: an HTTP body, or the text that a local model reads.
    fn show(&self, request: &Request) -> Result<String, ProviderError>;
}

pub type Sink<'a> = &'a (dyn Fn(Delta) + Send + Sync);

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub system: String,
    /// Messages of one role may follow each other; adapters merge them where the wire needs it.
    pub messages: Vec<Message>,
    pub tools: Vec<ToolSpec>,
    /// Keeps the tools in the prompt, so the cache stays warm, but lets the model call none.
    pub text_only: bool,
    pub temperature: Option<f64>,
    /// Stable for a thread; steers the provider's prompt cache.
    pub cache_key: String,
    /// Binds the text of a final answer, for providers that decode under a grammar. Others ignore it.
    pub answer_format: Option<AnswerFormat>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema of type `object`.
    pub parameters: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub enum AnswerFormat {
    /// The whole answer matches this regular expression.
    Pattern(String),
    JsonSchema(Value),
}

/// Progress of a reply, for display only.
#[derive(Clone, Debug, PartialEq)]
pub enum Delta {
    Text(String),
    Reasoning(String),
    /// The attempt failed and will be made again: what was streamed so far is void.
    Retry {
        attempt: u32,
        attempts: u32,
        wait: Duration,
        reason: String,
    },
}

/// Failures, grouped by what the caller can do. Messages never hold a key.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ProviderError {
    /// The key is missing, wrong or lacks access.
    #[error("{0}")]
    Auth(String),
    /// Worth another try: a rate limit, a server fault, a cut or stalled stream.
    #[error("{message}")]
    Transient { message: String, retry_after: Option<Duration> },
    /// The request does not fit the model's window.
    #[error("{0}")]
    ContextOverflow(String),
    /// The same request would fail again.
    #[error("{0}")]
    Rejected(String),
}
