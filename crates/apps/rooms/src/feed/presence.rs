//! Who has a room open. The store has a row for each stream, which the stream's node keeps alive.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::{NodeMessage, Relay};
use crate::report::Reporter;
use crate::store::presence::{Ended, OpenStream};
use crate::store::{self, Store};
use crate::{Result, Signal};

/// This many names fit in one of PostgreSQL's notifications.
const MAX_NAMES: u64 = 50;

pub(crate) struct Presence {
    pub store: Store,
    pub relay: Arc<Relay>,
    pub reporter: Reporter,
    pub closing: CancellationToken,
    /// How long a row lasts unless it is renewed.
    pub lease: Duration,
}

/// A person is shown as present in a room until this is dropped.
pub(super) struct PresenceGuard {
    presence: Arc<Presence>,
    id: String,
}

impl Drop for PresenceGuard {
    fn drop(&mut self) {
        // A node that is closing withdraws all of its rows at once.
        if self.presence.closing.is_cancelled() {
            return;
        }
        let presence = self.presence.clone();
        let id = std::mem::take(&mut self.id);
        tokio::spawn(async move {
            presence.reporter.ok_or_warn(presence.remove(Ended::Stream { id: &id }).await);
        });
    }
}

/// The names of the people who have a room open, on any node.
pub(crate) async fn people_present(store: &Store, room: &str) -> Result<Vec<String>> {
    Ok(store::presence::people(store, room, MAX_NAMES).await?)
}

impl Presence {
    pub(super) async fn enter(self: &Arc<Self>, room: &str, person: &str) -> Result<PresenceGuard> {
        let guard = PresenceGuard { presence: self.clone(), id: crate::random_hex::<8>()? };
        let stream = OpenStream { id: &guard.id, room, person, node: self.relay.node_id() };
        store::presence::add(&self.store, stream, self.lease).await?;
        self.announce(room).await?;
        Ok(guard)
    }

    /// Keeps this node's rows alive, and removes those of nodes that have died.
    pub async fn renew(&self) -> Result<()> {
        store::presence::renew(&self.store, self.relay.node_id(), self.lease).await?;
        self.remove(Ended::AllExpired).await
    }

    /// Removes all of this node's rows.
    pub async fn withdraw(&self) -> Result<()> {
        self.remove(Ended::AllOfNode { node: self.relay.node_id() }).await
    }

    async fn remove(&self, ended: Ended<'_>) -> Result<()> {
        let rooms = store::presence::remove(&self.store, ended).await?;
        for room in BTreeSet::from_iter(rooms) {
            self.announce(&room).await?;
        }
        Ok(())
    }

    async fn announce(&self, room: &str) -> Result<()> {
        let signal = Signal::Presence { people: people_present(&self.store, room).await? };
        self.relay.announce(NodeMessage::Signal { room: room.into(), signal }).await;
        Ok(())
    }
}
