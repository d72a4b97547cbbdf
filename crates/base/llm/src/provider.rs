//! The interface that every model implements.

use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Message, Preparation, Reply, Served};

#[async_trait]
pub trait Provider: Send + Sync {
    /// Streams one reply into `sink` and returns it whole. Dropping the future cancels the request.
    async fn complete(&self, request: &Request, sink: Sink<'_>) -> Result<Reply, ProviderError>;

    /// Asks the model's server about it, before the first request. What is learnt is remembered.
    async fn prepare(&self, _preparation: Preparation, _sink: Sink<'_>) -> Served {
        Served::default()
    }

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
    /// Calls that cannot help now. Providers that decode under a grammar never make them.
    pub ruled_out: Vec<RuledOut>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RuledOut {
    pub tool: String,
    /// The call's first arguments, in the order of the tool's schema.
    pub arguments: Value,
    /// Whether a call with further arguments is ruled out too.
    pub with_any_others: bool,
    /// Whether the model has made this call already. One that wants to make it again has run out of
    /// ideas, so it must answer: given another tool, it would do harm with that.
    pub is_repeat: bool,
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
    /// A line with this path, or with any path if there is none, and then that file's
    /// text in a fenced block. Unlike other answers, one that is cut short is left unfinished.
    File {
        path: Option<String>,
    },
}

/// How far a model that runs in this process has got.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(tag = "stage", rename_all = "snake_case")]
pub enum Progress {
    /// In layers.
    Loading { done: usize, total: usize },
    /// In tokens of the prompt that were not in the cache.
    Reading { done: usize, total: usize },
    /// In tokens.
    Writing { done: usize },
}

impl std::fmt::Display for Progress {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Loading { done, total } => {
                write!(formatter, "loading the model, {}%", 100 * done / total.max(&1))
            }
            Self::Reading { done, total } => write!(formatter, "reading, {done} of {total} tokens"),
            Self::Writing { done } => write!(formatter, "writing, {done} tokens"),
        }
    }
}

/// Progress of a reply, for display only.
#[derive(Clone, Debug, PartialEq)]
pub enum Delta {
    Text(String),
    Reasoning(String),
    Progress(Progress),
    /// The attempt failed and will be made again: what was streamed so far is void.
    Retry {
        attempt: u32,
        attempts: u32,
        wait: Duration,
        reason: String,
    },
    /// The reply is taking long.
    Waiting {
        /// Completes "waiting for…".
        what: String,
        waited: Duration,
        /// Whether none of the reply has arrived since this was last said.
        is_silent: bool,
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
