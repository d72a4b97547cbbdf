//! Exit statuses, and the errors that lead to them.

use gremio_agent::StoreError;
use gremio_catalog::SettingsError;
use gremio_host::{ModelError, UndoError};
use gremio_session::voice::VoiceError;
use gremio_session::{AgentError, EmbeddedError};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    /// The work was done, or the verdict is PASS.
    Done = 0,
    /// The verdict is FAIL, or the work was done only in part.
    Fail = 1,
    /// The command line or the settings are wrong.
    Usage = 2,
    /// The work could not finish.
    Unfinished = 3,
    Interrupted = 130,
}

#[derive(Debug)]
pub struct Failure {
    pub exit: Exit,
    pub message: String,
}

pub type Result<T = Exit> = std::result::Result<T, Failure>;

impl Failure {
    pub fn usage(message: impl ToString) -> Self {
        Self { exit: Exit::Usage, message: message.to_string() }
    }

    pub fn unfinished(message: impl ToString) -> Self {
        Self { exit: Exit::Unfinished, message: message.to_string() }
    }

    /// The failure for an error that knows whether the person can put it right.
    pub fn of(is_usage: bool, error: impl ToString) -> Self {
        if is_usage { Self::usage(error) } else { Self::unfinished(error) }
    }

    /// Describes a failed attempt to write the file at `path`, for `map_err`.
    pub fn writing(path: &std::path::Path) -> impl FnOnce(std::io::Error) -> Self {
        move |error| Self::unfinished(format!("cannot write {}: {error}", path.display()))
    }
}

impl From<gremio_session::Error> for Failure {
    fn from(error: gremio_session::Error) -> Self {
        Self::of(error.is_usage(), error)
    }
}

impl From<EmbeddedError> for Failure {
    fn from(error: EmbeddedError) -> Self {
        Self::of(error.is_usage(), error)
    }
}

impl From<VoiceError> for Failure {
    fn from(error: VoiceError) -> Self {
        Self::of(error.is_usage(), error)
    }
}

impl From<AgentError> for Failure {
    fn from(error: AgentError) -> Self {
        Self::usage(error)
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        gremio_session::Error::from(error).into()
    }
}

impl From<UndoError> for Failure {
    fn from(error: UndoError) -> Self {
        gremio_session::Error::from(error).into()
    }
}

impl From<SettingsError> for Failure {
    fn from(error: SettingsError) -> Self {
        Self::usage(error)
    }
}

impl From<ModelError> for Failure {
    fn from(error: ModelError) -> Self {
        Self::usage(error)
    }
}
