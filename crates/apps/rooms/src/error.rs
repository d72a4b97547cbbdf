//! What can go wrong, grouped by what the caller can do about it.

use serde::Serialize;
use utoipa::ToSchema;

use crate::DatabaseError;

pub type Result<T> = std::result::Result<T, Error>;

/// Why a request was refused, worded for whoever made it. It is a sentence of this crate's, or the
/// error of the crate that refused, which keeps its type and its causes.
pub type Reason = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request itself is wrong.
    #[error(transparent)]
    Invalid(Reason),
    /// The token or the link is not good.
    #[error(transparent)]
    Unauthenticated(Reason),
    /// The person's role does not allow it.
    #[error(transparent)]
    Forbidden(Reason),
    #[error(transparent)]
    NotFound(Reason),
    /// The request does not fit how things are now.
    #[error(transparent)]
    Conflict(Reason),
    #[error("choose a name: send it as `name`")]
    NameNeeded,
    #[error("the name `{0}` is taken; choose another")]
    NameTaken(String),
    #[error(
        "not in this room: {}; nothing was sent, so send it again with `invite: true` to bring \
         them in",
        .0.names()
    )]
    Offer(Offer),
    #[error(transparent)]
    TooLarge(Reason),
    #[error(transparent)]
    TooMany(Reason),
    /// The same request may work later.
    #[error(transparent)]
    Unavailable(Reason),
    /// The server itself failed. Only the operator may be shown how.
    #[error(transparent)]
    Failed(#[from] Fault),
}

/// A failure of the store, the disk or the server's own work.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Database(DatabaseError),
    #[error("the rooms' folder failed: {0}")]
    Folder(#[source] std::io::Error),
    #[error("cannot write {path}: {source}")]
    Unwritable { path: String, source: std::io::Error },
    #[error("a value cannot be turned into JSON, or back: {0}")]
    Json(#[source] serde_json::Error),
    #[error(transparent)]
    Market(gremio_market::Error),
    #[error(transparent)]
    HttpClient(reqwest::Error),
    #[error("{0}")]
    Random(getrandom::Error),
    #[error(transparent)]
    Task(tokio::task::JoinError),
    #[error("a turn's agent is missing")]
    MissingAgent,
    #[error("a turn's message is missing")]
    MissingMessage,
}

/// Those whom a message names, and who are not in the room. The sender is offered to invite them.
#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub struct Offer {
    pub people: Vec<String>,
    pub agents: Vec<String>,
}

impl Offer {
    pub(crate) fn is_empty(&self) -> bool {
        self.people.is_empty() && self.agents.is_empty()
    }

    fn names(&self) -> String {
        [self.people.as_slice(), self.agents.as_slice()].concat().join(", ")
    }
}

impl Error {
    pub fn invalid(reason: impl Into<Reason>) -> Self {
        Self::Invalid(reason.into())
    }

    pub fn unauthenticated(reason: impl Into<Reason>) -> Self {
        Self::Unauthenticated(reason.into())
    }

    pub fn forbidden(reason: impl Into<Reason>) -> Self {
        Self::Forbidden(reason.into())
    }

    pub fn not_found(reason: impl Into<Reason>) -> Self {
        Self::NotFound(reason.into())
    }

    pub fn conflict(reason: impl Into<Reason>) -> Self {
        Self::Conflict(reason.into())
    }

    pub fn too_large(reason: impl Into<Reason>) -> Self {
        Self::TooLarge(reason.into())
    }

    pub fn too_many(reason: impl Into<Reason>) -> Self {
        Self::TooMany(reason.into())
    }

    pub fn unavailable(reason: impl Into<Reason>) -> Self {
        Self::Unavailable(reason.into())
    }

    /// Rewords a refusal that was written for someone at a terminal.
    pub(crate) fn for_member(cause: impl ToString) -> Self {
        Self::invalid(cause.to_string().replace("`gremio list`", "the library"))
    }

    /// A room that is someone else's gets the same answer as one that does not exist.
    pub(crate) fn no_room() -> Self {
        Self::not_found("there is no such room, or you are not in it")
    }

    pub(crate) fn no_person(name: &str) -> Self {
        Self::not_found(format!("no one here is called `{name}`"))
    }
}

impl From<DatabaseError> for Error {
    fn from(error: DatabaseError) -> Self {
        match error {
            DatabaseError::InvalidUrl | DatabaseError::NewerFormat { .. } => Self::invalid(error),
            DatabaseError::AlreadyServed => Self::conflict(error),
            _ => Fault::Database(error).into(),
        }
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Fault::Folder(error).into()
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Fault::Json(error).into()
    }
}

impl From<gremio_market::Error> for Error {
    fn from(error: gremio_market::Error) -> Self {
        use gremio_market::Error::{Disk, Refused, Unreachable, Usage};
        match error {
            Usage(_) => Self::invalid(error),
            Refused(_) => Self::conflict(error),
            Unreachable(_) => Self::unavailable(error),
            Disk { .. } => Fault::Market(error).into(),
        }
    }
}
