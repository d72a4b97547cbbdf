//! Why a turn ends without an answer.

use std::sync::Arc;

use gremio_llm::ProviderError;
use gremio_sys::json_schema::InvalidSchema;

use crate::{HostError, SkillError, StoreError, ThreadId, UnreachableModel};

const BE_MORE_EXACT: &str = "name the file and the change more exactly, or use a larger model";

/// Why a turn failed.
///
/// The messages name no command and no flag, since the person who reads one may have no command
/// line. A front end adds the advice that suits it in [`Host::explain`](crate::Host::explain).
#[derive(Debug, thiserror::Error)]
pub enum TurnError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Provider(#[from] ProviderError),
    #[error(transparent)]
    Host(HostError),
    #[error(transparent)]
    Skill(#[from] SkillError),
    #[error(transparent)]
    Model(#[from] UnreachableModel),

    /// The turn used all of `max_steps`.
    #[error("stopped at the step limit of {limit}")]
    StepLimit { limit: u64 },
    /// The agent went on calling tools after its own `steps`.
    #[error(
        "`{agent}` reached its limit of {steps} steps without answering; raise `steps` in its file"
    )]
    AgentStepLimit { agent: String, steps: u64 },
    #[error("subagents may nest {limit} deep (`subagent_depth`); do the work yourself")]
    SubagentDepth { limit: u64 },
    #[error("one turn may start {limit} subagents (`subagents_per_turn`); do the rest yourself")]
    SubagentCount { limit: u64 },
    #[error("the agent with the id {child} is still working; wait for its answer")]
    SubagentBusy { child: ThreadId },
    #[error("the thread {child} is no longer stored; start a new agent")]
    SubagentGone { child: ThreadId },

    /// A hook answered `continue: false`.
    #[error("stopped, as {reason}")]
    StoppedByHook { reason: String },
    #[error("the message was not sent, as {reason}")]
    MessageBlocked { reason: String },

    /// The provider refused the request's size, and `auto_compact` is off.
    #[error("the thread no longer fits the context window of {model}: {source}")]
    NeedsCompaction { model: String, source: ProviderError },
    /// The provider refused the request's size, even after compaction.
    #[error(
        "the thread no longer fits the context window of {model}: {source}; compaction cannot \
         make it smaller, so shorten the message or use a larger model"
    )]
    WindowFull { model: String, source: ProviderError },
    #[error("the thread could not be summarised: {0}")]
    Summary(#[source] ProviderError),

    #[error("{model} declined to answer")]
    Declined { model: String },
    #[error(
        "stopped: the model kept repeating the same `{tool}` call with the same result; reword \
         the task or try another model"
    )]
    Repeating { tool: String },
    /// The model's replies held neither text nor a call. `gave` says what the last one held.
    #[error("{model} gave {gave} and no answer, though it was asked {attempts} times")]
    NoAnswer { model: String, gave: &'static str, attempts: u32 },
    #[error(
        "the answer of {model} was still cut short after {continuations} continuations; ask for \
         less at once, or raise the server's output limit"
    )]
    AnswerTooLong { model: String, continuations: u32 },
    #[error("the output schema in {file} is not valid: {source}")]
    InvalidSchema { file: String, source: InvalidSchema },
    #[error("`{agent}` broke its output contract after {corrections} corrections: {reason}")]
    BrokenContract { agent: String, corrections: u32, reason: String },

    #[error("{model} made no headway with its tools; reword the task or use a larger model")]
    NoHeadway { model: String },
    #[error(
        "{model} is too small to change files; use a larger model, or set `all_tools` to let it try"
    )]
    TooSmallToWrite { model: String },
    #[error(
        "{file} was not written, since {model} gave no usable reply ({fault}); {BE_MORE_EXACT}"
    )]
    FileNotWritten { file: String, model: String, fault: &'static str },
    #[error("{model} answered, but changed no file; {BE_MORE_EXACT}")]
    NothingChanged { model: String },

    /// A person asked to detach `name`, and the thread holds only what is `attached`.
    #[error("`{name}` is not attached to this thread; {}", list_attached(attached))]
    NotAttached { name: String, attached: Vec<String> },
    /// A person asked to detach `name`, which means a `skill` that the `agent` always has.
    #[error("`{name}` is not attached to this thread; it is equipped")]
    Equipped { name: String, skill: String, agent: String },
    /// An external client called a tool that it is not offered.
    #[error("there is no tool `{name}` here; list the tools again")]
    UnknownTool { name: String },
}

impl TurnError {
    /// Whether the turn reached a limit on requests to the model, so that it could be continued.
    pub fn is_out_of_steps(&self) -> bool {
        matches!(
            self,
            Self::StepLimit { .. } | Self::AgentStepLimit { .. } | Self::AnswerTooLong { .. }
        )
    }
}

fn list_attached(names: &[String]) -> String {
    if names.is_empty() { "nothing is".into() } else { format!("these are: {}", names.join(", ")) }
}

/// What ends a turn early.
#[derive(Debug)]
pub(crate) enum Halt {
    Interrupted,
    /// The error is shared, since a subagent's failure may also be its caller's.
    Failed(Arc<TurnError>),
}

impl<Error: Into<TurnError>> From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(Arc::new(error.into()))
    }
}
