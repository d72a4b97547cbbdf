//! Why a command was not started.

use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum SandboxError {
    /// A policy was given and nothing on this machine can enforce it.
    #[error("{0}")]
    Unavailable(String),
    #[error("cannot prepare {} for the sandbox: {source}", path.display())]
    Prepare { path: PathBuf, source: io::Error },
    #[error("cannot build the sandbox's rules: {0}")]
    Rules(#[source] Box<dyn std::error::Error + Send + Sync>),
    #[error("cannot start the sandbox's proxy: {0}")]
    Proxy(#[source] io::Error),
    #[error("cannot start {}: {source}", program.display())]
    Start { program: PathBuf, source: io::Error },
}

impl SandboxError {
    pub(crate) fn prepare(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Prepare { path: path.into(), source }
    }
}
