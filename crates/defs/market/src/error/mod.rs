//! What can go wrong, grouped by what a person can do about it.

mod refused;
mod unreachable;
mod usage;

use std::io;
use std::path::{Path, PathBuf};

pub use refused::{MergeObstacle, RefusedError};
pub use unreachable::UnreachableError;
pub use usage::UsageError;

use crate::GitError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request or the settings must change.
    #[error(transparent)]
    Usage(#[from] UsageError),
    /// The content is unsafe, or would cost someone their work.
    #[error(transparent)]
    Refused(#[from] RefusedError),
    /// Git or a server failed, and may not the next time.
    #[error(transparent)]
    Unreachable(#[from] UnreachableError),
    #[error("cannot {action} {}: {source}", path.display())]
    Disk { action: &'static str, path: PathBuf, source: io::Error },
}

impl From<GitError> for Error {
    fn from(error: GitError) -> Self {
        Self::Unreachable(UnreachableError::Git(error))
    }
}

impl Error {
    /// The path of the definition or the JSON file that does not load, if that is the error.
    pub(crate) fn invalid_file(&self) -> Option<&str> {
        match self {
            Self::Usage(UsageError::InvalidJson { file, .. }) => Some(file),
            Self::Refused(
                RefusedError::DefinitionTooLarge { path, .. }
                | RefusedError::BinaryDefinition { path }
                | RefusedError::InvalidDefinition { path, .. },
            ) => Some(path),
            _ => None,
        }
    }

    /// A function for `map_err`.
    pub(crate) fn reading(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Disk { action: "read", path: path.into(), source }
    }

    pub(crate) fn writing(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Disk { action: "write", path: path.into(), source }
    }
}

/// The end of a message about a name that is not among `names`: the nearest name, or `otherwise`.
pub(crate) fn hint<'a>(
    names: impl IntoIterator<Item = &'a str>,
    typed: &str,
    otherwise: &str,
) -> String {
    match gremio_catalog::near_misses(names, typed).first() {
        Some(near) => format!("did you mean `{near}`?"),
        None => otherwise.into(),
    }
}
