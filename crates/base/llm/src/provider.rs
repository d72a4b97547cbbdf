//! The interface that every model implements.

use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Message, Preparation, Reply, SearchMode, Served};

/// A model that can be asked. Only [`Self::complete`] has to be written.
///
/// ```
/// use gremio_llm::{Delta, Message, Provider, ProviderError, Reply, Request, Sink, async_trait};
///
/// /// Repeats the last message in capitals.
/// struct Shouter;
///
/// #[async_trait]
/// impl Provider for Shouter {
///     async fn complete(
///         &self,
///         request: &Request,
///         sink: Sink<'_>,
///     ) -> Result<Reply, ProviderError> {
///         let heard = request.messages.last().map(Message::text).unwrap_or_default();
///         let answer = heard.to_uppercase();
///         sink(Delta::Text(answer.clone()));
///         Ok(Reply::from_text(answer))
///     }
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), ProviderError> {
/// let request = Request::new(vec![Message::user("hola")]);
/// let reply = Shouter.complete(&request, &|_delta| {}).await?;
/// assert_eq!(reply.text(), "HOLA");
/// # Ok(())
/// # }
/// ```
#[async_trait]
pub trait Provider: Send + Sync {
    /// Streams one reply into `sink` and returns it whole. Dropping the future cancels the request.
    ///
    /// A provider makes its own retries, and announces each with [`Delta::Retry`].
    async fn complete(&self, request: &Request, sink: Sink<'_>) -> Result<Reply, ProviderError>;

    /// Asks the model's server about the model, before the first request. The default learns
    /// nothing.
    async fn prepare(&self, _preparation: Preparation, _sink: Sink<'_>) -> Served {
        Served::default()
    }

    /// Whether it heeds [`Request::search`] in this mode. The default cannot search.
    fn can_search(&self, _mode: SearchMode) -> bool {
        false
    }

    /// Returns exactly what `complete` would send: an HTTP body, or the text that a local model
    /// reads. The default prints the request itself.
    fn show(&self, request: &Request) -> Result<String, ProviderError> {
        Ok(format!("{request:#?}"))
    }
}

/// Receives a reply piece by piece, for display.
pub type Sink<'a> = &'a (dyn Fn(Delta) + Send + Sync);

/// All that a model is given to write one reply.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The system prompt, which may be empty.
    pub system: String,
    /// The conversation so far. Messages of one role may follow each other, so a provider merges
    /// them if its server needs that.
    pub messages: Vec<Message>,
    /// The tools that the model may call.
    pub tools: Vec<ToolSpec>,
    /// Whether the model must call no tool. The tools stay in the prompt, so that the cache stays
    /// warm.
    pub text_only: bool,
    /// The sampling temperature, or `None` for the model's own.
    pub temperature: Option<f64>,
    /// A key that is the same for all of a thread's requests, and steers the provider's prompt
    /// cache.
    pub cache_key: String,
    /// The form that a final answer must have. Only providers that decode under a grammar heed it.
    pub answer_format: Option<AnswerFormat>,
    /// Calls that cannot help now. Providers that decode under a grammar never make them.
    pub ruled_out: Vec<RuledOut>,
    /// Gives the model its provider's own web search, in place of `tools`.
    pub search: Option<SearchMode>,
}

impl Request {
    /// A request with no system prompt and no tools.
    pub fn new(messages: Vec<Message>) -> Self {
        Self { messages, ..Self::default() }
    }
}

/// A call that the model must not make in this reply.
#[derive(Clone, Debug, PartialEq)]
pub struct RuledOut {
    /// The name of the tool.
    pub tool: String,
    /// The call's first arguments, in the order of the tool's schema.
    pub arguments: Value,
    /// Whether a call with further arguments is ruled out too.
    pub with_any_others: bool,
    /// Whether the model has made this call already. One that wants to make it again has run out of
    /// ideas, so it must answer: given another tool, it would do harm with that.
    pub is_repeat: bool,
}

/// What a model is told about a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    /// The name by which the model calls it.
    pub name: String,
    /// What the tool does, and when to use it.
    pub description: String,
    /// Its arguments, as a JSON Schema of type `object`.
    pub parameters: Value,
}

/// A form that an answer must have.
#[derive(Clone, Debug, PartialEq)]
pub enum AnswerFormat {
    /// The whole answer matches this regular expression.
    Pattern(String),
    /// The answer is JSON that fits this schema.
    JsonSchema(Value),
    /// The answer is a line with a path, and then that file's text in a fenced block. Unlike other
    /// answers, one that is cut short is left unfinished.
    File {
        /// The path that the answer must name, or `None` for any.
        path: Option<String>,
    },
}

/// How far a model that runs in this process has got.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(tag = "stage", rename_all = "snake_case")]
pub enum Progress {
    /// The weights are being loaded.
    Loading {
        /// The layers that are in memory.
        done: usize,
        /// All the model's layers.
        total: usize,
    },
    /// The model is reading the part of the prompt that was not in its cache.
    Reading {
        /// The tokens that it has read.
        done: usize,
        /// The tokens that it has to read.
        total: usize,
    },
    /// The model is writing its reply.
    Writing {
        /// The tokens that it has written.
        done: usize,
    },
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

/// A piece of a reply or news of its progress, for display only.
#[derive(Clone, Debug, PartialEq)]
pub enum Delta {
    /// More of the reply's text.
    Text(String),
    /// More of the model's reasoning.
    Reasoning(String),
    /// How far a model in this process has got.
    Progress(Progress),
    /// The attempt failed and will be made again: what was streamed so far is void.
    Retry {
        /// The attempt that failed, counted from 1.
        attempt: u32,
        /// How many attempts will be made at most.
        attempts: u32,
        /// The pause before the next attempt.
        wait: Duration,
        /// Why it failed, in words for a person.
        reason: String,
    },
    /// The reply is taking long.
    Waiting {
        /// The words that complete "waiting for…".
        what: String,
        /// How long the wait has lasted.
        waited: Duration,
        /// Whether none of the reply has arrived since this was last said.
        is_silent: bool,
    },
}

/// Why there is no reply, grouped by what the caller can do.
///
/// Each variant holds a finished message and no cause, since a server's own error may quote the
/// key. Messages never hold a key.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ProviderError {
    /// The key is missing, wrong or lacks access.
    #[error("{0}")]
    Auth(String),
    /// Another try may succeed, as after a rate limit, a server's fault or a broken stream.
    #[error("{message}")]
    Transient {
        /// What went wrong.
        message: String,
        /// How long the server asked to be left alone.
        retry_after: Option<Duration>,
    },
    /// The request does not fit the model's window.
    #[error("{0}")]
    ContextOverflow(String),
    /// The same request would fail again.
    #[error("{0}")]
    Rejected(String),
}
