//! What can go wrong, grouped by what a person can do about it.

use std::io;
use std::path::{Path, PathBuf};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request or the settings must change.
    #[error("{0}")]
    Usage(String),
    /// The content is unsafe, or would cost someone their work.
    #[error("{0}")]
    Refused(String),
    /// Git or a server failed, and may not the next time.
    #[error("{0}")]
    Unreachable(String),
    #[error("cannot {action} {}: {cause}", path.display())]
    Disk { action: &'static str, path: PathBuf, cause: io::Error },
}

impl Error {
    pub(crate) fn reading(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Disk { action: "read", path: path.into(), cause }
    }

    pub(crate) fn writing(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Disk { action: "write", path: path.into(), cause }
    }
}

/// The end of a message about a name that is not among `names`.
pub(crate) fn hint<'a>(names: impl IntoIterator<Item = &'a str>, typed: &str, or: &str) -> String {
    let near = gremio_catalog::near_misses(names, typed);
    near.first().map_or(or.into(), |near| format!("did you mean `{near}`?"))
}
