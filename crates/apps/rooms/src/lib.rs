//! Rooms: people and agents in one log. This crate speaks no HTTP, and prints nothing.
//!
//! A [`Node`] is one server process. It is made of parts, such as [`People`], [`Rooms`] and
//! [`Posting`], each of which holds its own state and the few other parts that it needs.
//!
//! Every change to a room is an `Edit`: one transaction that appends [`Event`]s, folds them into
//! the room's state and queues turns. Each agent in a room has a thread of its own, which the
//! ordinary loop runs on whichever node claims the turn. The database is all that nodes share, and
//! only the `store` module speaks to it.

mod access;
mod attachments;
mod context;
mod devices;
mod dictation;
mod edit;
mod error;
mod event;
mod export;
mod feed;
mod history;
mod library;
mod members;
mod menu;
mod metrics;
mod node;
mod post;
mod report;
mod room;
mod signal;
mod state;
mod store;
mod turn;
mod uploads;
mod workspace;

pub use access::{
    Identity, Invitation, Invitations, Invite, Joined, Link, NewToken, People, Person, Session,
    Token, TokenKind, Tokens,
};
pub use attachments::{Attachments, MAX_UPLOAD_BYTES};
pub use context::{Context, ContextWindows};
pub use devices::{ShareKind, Shares};
pub use dictation::{Dictation, MAX_SPEECH_BYTES};
pub use error::{Error, Fault, Offer, Reason, Result};
pub use event::{Answer, Attachment, AttachmentKind, Event, Role};
pub use export::ExportFormat;
pub use feed::{ClientStream, StreamItem, Streams};
pub use history::{FoundEvent, History, Page};
pub use library::{
    Definition, DefinitionKind, Libraries, LibraryView, Listing, MarketRequest, MarketResults,
    Marketplaces, Preview,
};
pub use members::Members;
pub use menu::{MenuEntry, Menus};
pub use metrics::Metrics;
pub use node::{Config, Limits, Node};
pub use post::{Post, Posting, Receipt};
pub use report::Report;
pub use room::{Room, RoomLine, Rooms};
pub use signal::Signal;
pub use store::{DatabaseError, backup, restore};
pub use turn::TurnControls;

/// Random bytes from the system's secure source, in hexadecimal.
fn random_hex<const BYTES: usize>() -> Result<String> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).map_err(Fault::Random)?;
    Ok(gremio_sys::text::hex(&bytes))
}

/// Runs work that reads files or runs git, off the threads that serve requests.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Fault::Task)?
}
