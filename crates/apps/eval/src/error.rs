//! What stops an eval, and what only spoils one trial.

use std::io;
use std::path::{Path, PathBuf};

use gremio_agent::StoreError;
use gremio_catalog::{Problem, SettingsError};
use gremio_checkout::CheckoutError;
use gremio_host::ModelError;
use gremio_session::AgentError;
use gremio_sys::text::{size, thousands};

use crate::author::AuthorError;
use crate::report::BaselineError;
use crate::suite::{ListFilesError, SubjectError};
use crate::{AskError, HarnessLineError, ResultsError, Stop, VariantError};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A cause from another crate that is only ever shown.
pub(crate) type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Why an eval could not go on. A `path` that is a `String` is written as the person is shown it.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Session(#[from] gremio_session::Error),
    #[error(transparent)]
    Subject(#[from] SubjectError),
    #[error(transparent)]
    Variant(#[from] VariantError),
    #[error(transparent)]
    Results(#[from] ResultsError),
    #[error(transparent)]
    Author(#[from] AuthorError),
    #[error(transparent)]
    Ask(#[from] AskError),
    #[error("there is no file or folder `{name}`, and {source}")]
    UnknownTarget { name: String, source: SubjectError },
    #[error(
        "{path} is no suite, skill or agent; name a folder, or an evals.json, triggers.json \
         or reviews.json"
    )]
    NotASuite { path: String },
    #[error("--harness `{line}` {source}")]
    HarnessLine { line: String, source: HarnessLineError },
    #[error("the baseline {path}: {source}")]
    Baseline { path: String, source: BaselineError },
    #[error(
        "{} is too large to copy for a trial: the limits are {} files and {}; list what is \
         built or downloaded in .gitignore",
        .root.display(),
        thousands(*.max_files as u64),
        size(*.max_bytes)
    )]
    ProjectTooLarge { root: PathBuf, max_files: usize, max_bytes: u64 },
    #[error("cannot {action} {}: {source}", .path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    #[error("cannot set up a copy of the project: {0}")]
    CopyGit(#[source] CheckoutError),
    #[error("a link leads {} out of the project; replace the link with a folder", .path.display())]
    LinkLeavesProject { path: PathBuf },
    #[error("a trial has no copy of the project; please report this")]
    NoProjectCopy,
    #[error("cannot start a worker: {0}; lower --jobs")]
    StartWorker(#[source] io::Error),
    /// The files of a shard's trial could not be listed for a merge.
    #[error(transparent)]
    ShardFiles(ListFilesError),
    /// The files as they were before a thread could not be read back.
    #[error(transparent)]
    ThreadOriginals(CheckoutError),
    #[error("{}", .0.message)]
    UnreadableDefinition(Problem),
    #[error("{model} drafted no case; use a stronger model")]
    NoCaseDrafted { model: String },
    /// A trial that `tune` needs ended in an error. `reason` is what its `trial.json` stores.
    #[error("{reason}")]
    TrialFailed { reason: String },
    #[error(transparent)]
    Stopped(Stop),
}

impl Error {
    /// Whether the request or the settings are at fault, so that trying again would not help.
    pub fn is_usage(&self) -> bool {
        match self {
            Self::Session(error) => error.is_usage(),
            Self::Settings(_)
            | Self::Model(_)
            | Self::Subject(_)
            | Self::Variant(_)
            | Self::Results(_)
            | Self::Author(_)
            | Self::UnknownTarget { .. }
            | Self::NotASuite { .. }
            | Self::HarnessLine { .. }
            | Self::Baseline { .. }
            | Self::ProjectTooLarge { .. } => true,
            Self::Ask(_)
            | Self::Io { .. }
            | Self::CopyGit(_)
            | Self::LinkLeavesProject { .. }
            | Self::NoProjectCopy
            | Self::StartWorker(_)
            | Self::ShardFiles(_)
            | Self::ThreadOriginals(_)
            | Self::UnreadableDefinition(_)
            | Self::NoCaseDrafted { .. }
            | Self::TrialFailed { .. }
            | Self::Stopped(_) => false,
        }
    }

    /// A function for `map_err`. `action` is a verb that completes "cannot … PATH".
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action, path: path.into(), source }
    }
}

impl From<AgentError> for Error {
    fn from(error: AgentError) -> Self {
        Self::Session(error.into())
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        Self::Session(error.into())
    }
}

/// Why one trial neither passed nor failed. The run goes on, and the message is stored.
#[derive(Debug, thiserror::Error)]
pub(crate) enum TrialError {
    /// The run was interrupted or reached a limit, or the trial's time is up.
    #[error("stopped")]
    Stopped,
    /// `lack` is the sandbox's own account of what this machine lacks.
    #[error("{need}. {lack}")]
    NoSandbox { need: &'static str, lack: String },
    #[error("the setup command `{line}` failed: {output}")]
    SetupFailed { line: String, output: String },
    #[error("{0}")]
    Shell(#[source] Cause),
    /// The check of the case's loop cannot be made.
    #[error("{0}")]
    LoopCheck(#[source] Cause),
    #[error("no model is open; please report this")]
    ModelNotOpen,
    /// A trigger's turn failed before the model chose anything. `failure` is the turn's outcome.
    #[error("{failure}")]
    NoChoice { failure: String },
    #[error("`{agent}` gave no verdict: {failure}")]
    NoVerdict { agent: String, failure: String },
    #[error("the judge: {0}")]
    Judge(#[source] AskError),
    #[error("the harness does not report all its tokens, so `max_tokens` cannot be checked")]
    TokensUnknown,
    #[error("{harness} could not start: {source}")]
    HarnessStart { harness: String, source: io::Error },
    #[error(transparent)]
    Harness(Box<crate::conversation::HarnessFailure>),
    #[error(transparent)]
    Agent(#[from] AgentError),
    #[error(transparent)]
    Session(#[from] gremio_session::Error),
    #[error(transparent)]
    Workspace(#[from] Error),
}
