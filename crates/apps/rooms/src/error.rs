//! What can go wrong, grouped by what the caller can do about it.

use serde::Serialize;
use utoipa::ToSchema;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Unauthenticated(String),
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Conflict(String),
    #[error("choose a name: send it as `name`")]
    NameNeeded,
    #[error("the name `{0}` is taken; choose another")]
    NameTaken(String),
    #[error("not in this room: {}; nothing was sent, so send it again with `invite: true` to bring them in", [&*.0.people, &*.0.agents].concat().join(", "))]
    Offer(Offer),
    #[error("{0}")]
    TooLarge(String),
    #[error("{0}")]
    TooMany(String),
    /// It may work later.
    #[error("{0}")]
    Unavailable(String),
    /// The store or the disk failed. The text is for the operator alone.
    #[error("{0}")]
    Failed(String),
}

/// Those whom a message names, and who are not in the room.
#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub struct Offer {
    pub people: Vec<String>,
    pub agents: Vec<String>,
}

impl Error {
    pub(crate) fn invalid(cause: impl ToString) -> Self {
        Self::Invalid(cause.to_string())
    }

    /// For what was worded for someone at a terminal.
    pub(crate) fn for_member(cause: impl ToString) -> Self {
        Self::Invalid(cause.to_string().replace("`gremio list`", "the library"))
    }

    pub(crate) fn failed(cause: impl ToString) -> Self {
        Self::Failed(cause.to_string())
    }

    /// The same for a room that exists and is someone else's.
    pub(crate) fn no_room() -> Self {
        Self::NotFound("there is no such room, or you are not in it".into())
    }

    pub(crate) fn no_person(name: &str) -> Self {
        Self::NotFound(format!("no one here is called `{name}`"))
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Failed(format!("the rooms' folder failed: {error}"))
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Failed(format!("the rooms' store holds something unreadable: {error}"))
    }
}

impl From<gremio_market::Error> for Error {
    fn from(error: gremio_market::Error) -> Self {
        use gremio_market::Error::{Disk, Refused, Unreachable, Usage};
        match error {
            Usage(message) => Self::Invalid(message),
            Refused(message) => Self::Conflict(message),
            Unreachable(message) => Self::Unavailable(message),
            Disk { .. } => Self::failed(error),
        }
    }
}
