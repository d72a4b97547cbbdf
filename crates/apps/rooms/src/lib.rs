//! Rooms: people and agents in one log. No HTTP, and nothing printed.
//!
//! Every change to a room is an `Edit`: one transaction that appends [`Event`]s, folds them into the
//! room's state and queues turns. Each agent in a room has a thread of its own, which the ordinary
//! loop runs on whichever node claims the turn. The database is all that nodes share.

mod access;
mod attachments;
mod context;
mod db;
mod devices;
mod edit;
mod error;
mod event;
mod export;
mod feed;
mod history;
mod hub;
mod library;
mod members;
mod menu;
mod metrics;
mod outbox;
mod post;
mod presence;
mod room;
mod speech;
mod state;
mod turn;
mod watch;
mod webhook;
mod workspace;

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

pub use access::{Invitation, Invite, Joined, Link, NewToken, Person, Session, Token, TokenKind};
pub use attachments::MAX_UPLOAD_BYTES;
pub use context::Context;
pub use db::{backup, restore};
pub use devices::Shared;
pub use error::{Error, Offer, Result};
pub use event::{Answer, Attachment, AttachmentKind, Event, Role, Signal};
pub use export::Export;
use gremio_catalog::Catalog;
use gremio_session::Embedded;
pub use history::{Found, Page};
pub use hub::Item;
pub use library::{Definition, LibraryView, Listing, Order, Preview, Sort, Stock};
pub use menu::MenuEntry;
pub use post::{Post, Receipt};
pub use room::{Room, RoomLine};
pub use speech::MAX_SPEECH_BYTES;
use tokio_util::sync::CancellationToken;
pub use watch::Watch;

pub struct Config {
    /// The server's own. Its settings, rules and trust hold for everyone.
    pub catalog: Catalog,
    pub embedded: Arc<dyn Embedded>,
    pub limits: Limits,
    /// Takes what the operator should know.
    pub report: Report,
}

pub type Report = Arc<dyn Fn(&str) + Send + Sync>;

#[derive(Clone, Copy)]
pub struct Limits {
    /// How many turns an agent that a person woke may lead to, and at what cost in US dollars.
    pub hops: u64,
    pub chain_cost: f64,
    /// On one node.
    pub turns_at_once: usize,
    /// How long a silent node keeps its turns.
    pub lease: Duration,
}

/// One node's way in. Cloneable.
#[derive(Clone)]
pub struct Rooms(Arc<Node>);

pub struct Node {
    db: Box<dyn db::Db>,
    hub: hub::Hub,
    workspace: Arc<workspace::Workspace>,
    queue: turn::Queue,
    webhook: Option<webhook::Webhook>,
    counts: metrics::Counts,
    uploading: tokio::sync::Semaphore,
    transcribing: tokio::sync::Semaphore,
    limits: Limits,
    report: Report,
    outbox: tokio::sync::mpsc::UnboundedSender<outbox::Letter>,
    /// Ends the streams and the background work.
    closing: CancellationToken,
}

impl Deref for Rooms {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.0
    }
}

impl Rooms {
    /// Opens the store, and starts to take turns from its queue.
    pub async fn open(config: Config) -> Result<Self> {
        let Config { catalog, embedded, limits, report } = config;
        let webhook = webhook::Webhook::new(&catalog.places, &report)?;
        let db = db::open(&catalog.places, db::Use::Serve).await?;
        db.caveat().into_iter().for_each(&*report);
        let (outbox, letters) = tokio::sync::mpsc::unbounded_channel();
        let rooms = Self(Arc::new(Node {
            workspace: Arc::new(workspace::Workspace::new(catalog, embedded)?),
            hub: hub::Hub::new(),
            queue: turn::Queue::default(),
            counts: metrics::Counts::default(),
            closing: CancellationToken::new(),
            transcribing: tokio::sync::Semaphore::new(speech::AT_ONCE),
            uploading: tokio::sync::Semaphore::new(attachments::UPLOADS_AT_ONCE),
            db,
            outbox,
            webhook,
            limits,
            report,
        }));
        if !rooms.db.is_shared() {
            // No other node can hold these, so there is no lease to wait out.
            rooms.db.write("UPDATE turns SET until = 1 WHERE until > 0", Vec::new()).await?;
            rooms.db.write("DELETE FROM invitations WHERE author = ''", Vec::new()).await?;
            rooms.db.write("UPDATE captures SET until = 0", Vec::new()).await?;
            rooms.db.write("DELETE FROM presence", Vec::new()).await?;
        }
        tokio::spawn(rooms.clone().hear_other_nodes());
        tokio::spawn(rooms.clone().empty_outbox(letters));
        tokio::spawn(rooms.clone().take_turns());
        tokio::spawn(rooms.clone().keep_house());
        tokio::spawn(rooms.clone().hold_devices());
        Ok(rooms)
    }

    /// Lets running turns finish for up to `grace`, and hands the rest back to the queue. Then every
    /// stream ends.
    pub async fn stop(&self, grace: impl Future<Output = ()>) {
        self.queue.stop(grace).await;
        self.closing.cancel();
        self.reported(self.withdraw_presence().await);
        self.reported(self.release_devices().await);
    }

    /// Fails if the store does not answer, or the node is stopping.
    pub async fn health(&self) -> Result<()> {
        if self.queue.is_stopping() {
            return Err(Error::Unavailable("this server is stopping".into()));
        }
        self.db.query("SELECT 1", Vec::new()).await.map(drop)
    }

    pub fn store_name(&self) -> &'static str {
        if self.db.is_shared() { "PostgreSQL" } else { "SQLite" }
    }

    async fn keep_house(self) {
        while self
            .closing
            .run_until_cancelled(tokio::time::sleep(self.limits.lease))
            .await
            .is_some()
        {
            self.hub.sweep();
            self.reported(self.renew_presence().await);
            self.reported(self.end_abandoned_shares().await);
        }
    }

    /// For work whose failure no caller could act on.
    fn reported<T>(&self, result: Result<T>) -> Option<T> {
        result.map_err(|error| (self.report)(&error.to_string())).ok()
    }
}

/// Hexadecimal, from the system's secure source.
fn random<const BYTES: usize>() -> Result<String> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).map_err(Error::failed)?;
    Ok(gremio_sys::text::hex(&bytes))
}

/// Runs work that reads files or runs git off the threads that serve.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Error::failed)?
}
