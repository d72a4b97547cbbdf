//! The errors of git or of a server, which may not happen the next time.

use super::Error;
use crate::{DownloadError, GitError};

/// An `address` holds no password.
#[derive(Debug, thiserror::Error)]
pub enum UnreachableError {
    #[error(transparent)]
    Git(GitError),
    #[error("git cannot read the object {id}; delete `market/git` in gremio's cache folder")]
    DamagedObject { id: String },
    #[error("cannot download {address}: {source}")]
    Download { address: String, source: DownloadError },
    #[error("there is nothing at {address}; check the address")]
    NothingAt { address: String },
    /// `gremio check` could not look at the artifacts.
    #[error(transparent)]
    Check(Box<dyn std::error::Error + Send + Sync>),
    #[error("{address} is not in the cache, and gremio is offline")]
    NotCached { address: String },
    #[error("cannot fetch {address}: {source}")]
    Fetch { source: GitError, address: String },
    #[error("there is no index of skills at {address}; check the address")]
    NoIndex { address: String },
    #[error("{address} gave no /.well-known/agent-skills index, nor a repository: {source}")]
    NeitherIndexNorRepository { address: String, source: Box<Error> },
    #[error("cannot publish to {address}: gremio is offline")]
    PublishOffline { address: String },
    #[error("cannot push to {address}: {source}{fix}")]
    Push { address: String, source: GitError, fix: String },
    #[error(
        "cannot clone {address}: {source}; a marketplace is a git repository, which may be \
         empty"
    )]
    Clone { source: GitError, address: String },
    #[error("cannot make the site's pages: {source}")]
    SitePages { source: minijinja::Error },
}
