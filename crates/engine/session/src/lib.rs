//! What every front end needs to hold a thread open. It prints nothing and draws nothing.
//!
//! A [`Start`] finds the catalog, the agent and the thread. `run` takes it from there; the terminal
//! and editors go on to a [`Conversation`], which passes commands and updates and carries out verbs.

mod controls;
mod conversation;
pub mod menu;
mod servers;
mod skills;
mod start;
pub mod transcript;
pub mod until;
pub mod voice;
mod watching;

pub use controls::{Choice, Done};
pub use conversation::{Conversation, Fresh};
use gremio_agent::StoreError;
pub use servers::{LocalModel, local_models, models_at};
pub use start::{Embedded, EmbeddedModel, Overrides, Start, agent_named, choose_agent, reach};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The person can put it right.
    #[error("{0}")]
    Usage(String),
    #[error("{0}")]
    Failed(String),
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    fn usage(cause: impl ToString) -> Self {
        Self::Usage(cause.to_string())
    }

    fn writing(path: &std::path::Path) -> impl FnOnce(std::io::Error) -> Self {
        move |error| Self::Failed(format!("cannot write {}: {error}", path.display()))
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::NotFound(_) => Self::usage(error),
            StoreError::Busy(_) | StoreError::Failed(_) => Self::Failed(error.to_string()),
        }
    }
}
