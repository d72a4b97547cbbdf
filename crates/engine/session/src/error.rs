//! Why a session could not be opened, or could not do what it was asked.

use std::io;
use std::path::{Path, PathBuf};

use gremio_agent::StoreError;
use gremio_catalog::SettingsError;
use gremio_host::{ModelError, UndoError};

use crate::verbs::InputError;
use crate::{AgentError, EmbeddedError, VerbError};

/// The result of anything that a builder or a session does.
pub type Result<T> = std::result::Result<T, Error>;

/// An error of another crate, which can be shown or downcast.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Why a session could not be opened, or could not do what it was asked.
///
/// A turn that fails is not an error: its outcome says why it failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// What has been allowed in the project cannot be changed.
    #[error(transparent)]
    Grants(Cause),
    /// The folder to work in cannot be used.
    #[error("cannot use the working directory: {0}")]
    Folder(#[source] io::Error),
    /// No home folder was given, and the process has none.
    #[error("there is no home directory; set HOME")]
    NoHome,
    /// Threads store paths as text, so the folder and the home must have names that are UTF-8.
    #[error("the name of {} is not UTF-8; rename the folder", .0.display())]
    NotUtf8(PathBuf),
    /// A settings file is broken.
    #[error(transparent)]
    Settings(#[from] SettingsError),
    /// The settings forbid [`Approvals::Allow`](crate::Approvals::Allow).
    #[error(transparent)]
    Forbidden(Cause),
    /// The agent does not exist, or did not load.
    #[error(transparent)]
    Agent(#[from] AgentError),
    /// Neither the builder, the settings nor a key names a model.
    #[error("no model is set; set GREMIO_MODEL or a provider's key, or run `gremio login`")]
    NoModel,
    /// The model's name is wrong, or its provider lacks a key or an address.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// An embedded model could not be fetched or loaded.
    #[error(transparent)]
    Embedded(#[from] EmbeddedError),
    /// The thread is missing or in use, or the store failed.
    #[error("{}", gremio_host::advice::for_store(.0))]
    Store(#[from] StoreError),
    /// Only the default store can list, search, fork, export or undo threads.
    #[error("that needs gremio's own thread store, and this session was given another")]
    NeedsDefaultStore,
    /// A message names a skill, a command or an agent that cannot be used, or misuses a verb.
    #[error("{}", .0.with_advice())]
    Compose(#[from] InputError),
    /// A verb, such as `/undo`, cannot be carried out now or as it was written.
    #[error(transparent)]
    Verb(#[from] VerbError),
    /// Files could not be put back.
    #[error(transparent)]
    Undo(#[from] UndoError),
    /// The check of a loop names nothing that can be run.
    #[error("`{command}` is no agent, no command of the catalog and no program: {output}")]
    UnknownCheck {
        /// The check, as it was written.
        command: String,
        /// What the shell said of it.
        output: String,
    },
    /// The command of a check could not be run to its end.
    #[error(transparent)]
    Check(Cause),
    /// The agent of a check answered neither PASS nor FAIL.
    #[error("the check gave no verdict; give its agent `output: pass-fail`")]
    NoVerdict,
    /// A file could not be written.
    #[error("cannot write {}: {source}", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// The thread's task panicked. The next message opens the thread again.
    #[error("the turn ended without a word; please report this")]
    BrokeDown,
}

impl Error {
    /// Whether the request or the settings are at fault, so that trying again would not help.
    pub fn is_usage(&self) -> bool {
        match self {
            Self::Store(error) => matches!(error, StoreError::NotFound { .. }),
            Self::Embedded(error) => error.is_usage(),
            Self::Undo(error) => matches!(error, UndoError::NoSuchTurn { .. }),
            Self::Write { .. } | Self::NoVerdict | Self::BrokeDown => false,
            _ => true,
        }
    }

    /// Describes a failed attempt to write the file at `path`, for `map_err`.
    pub fn writing(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Write { path: path.into(), source }
    }
}
