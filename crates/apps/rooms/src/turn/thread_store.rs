//! Where the loop of a room's agent reads and logs its thread. What it logs goes to the task that
//! runs the turn, which stores it together with the room's own events.

use std::sync::Arc;

use async_trait::async_trait;
use gremio_agent::{Event, HistorySnapshot, Log, StoreError, ThreadId};
use tokio::sync::{mpsc, oneshot};

use super::snapshots::SnapshotCache;
use crate::blocking;
use crate::report::Reporter;
use crate::store::{self, Store};

/// Events that the loop wants stored before it goes on.
pub(super) struct Append {
    pub events: Vec<Event>,
    /// This is answered once they are stored, and dropped if they are not.
    pub done: oneshot::Sender<()>,
}

#[derive(Clone)]
pub(super) struct ThreadStore {
    pub store: Store,
    pub snapshots: Arc<SnapshotCache>,
    pub reporter: Reporter,
    pub room: String,
    pub appends: mpsc::UnboundedSender<Append>,
}

/// The room is told only this, since the cause is for the operator to read.
fn not_stored() -> StoreError {
    StoreError::failed("the server could not store this turn")
}

impl ThreadStore {
    async fn events(&self, thread: &ThreadId, from: u64) -> Result<Vec<Event>, StoreError> {
        let events = store::threads::read(&self.store, &self.room, &thread.0, from).await;
        self.reporter.ok_or_warn(events).ok_or_else(not_stored)
    }
}

#[async_trait]
impl gremio_agent::Store for ThreadStore {
    async fn open(&self, thread: &ThreadId) -> Result<(Box<dyn Log>, Vec<Event>), StoreError> {
        Ok((Box::new(self.clone()), self.events(thread, 0).await?))
    }

    async fn resume(
        &self,
        thread: &ThreadId,
    ) -> Result<(Box<dyn Log>, HistorySnapshot), StoreError> {
        if let Some(cached) = self.snapshots.take(&self.room, thread) {
            // Another node may have run the thread since.
            let since = self.events(thread, cached.last_seq()).await?;
            if let Some(snapshot) = cached.caught_up(&since) {
                tracing::debug!(events = since.len(), "resumed a thread from its snapshot");
                return Ok((Box::new(self.clone()), snapshot));
            }
        }
        let events = self.events(thread, 0).await?;
        tracing::debug!(events = events.len(), "resumed a thread from its whole log");
        let snapshot = blocking(move || Ok(HistorySnapshot::of(&events))).await;
        let snapshot = self.reporter.ok_or_warn(snapshot).ok_or_else(not_stored)?;
        Ok((Box::new(self.clone()), snapshot))
    }
}

#[async_trait]
impl Log for ThreadStore {
    async fn append(&self, events: &[Event], _: bool) -> Result<(), StoreError> {
        let (done, stored) = oneshot::channel();
        self.appends.send(Append { events: events.into(), done }).map_err(|_| not_stored())?;
        stored.await.map_err(|_| not_stored())
    }

    fn keep(&self, thread: &ThreadId, snapshot: HistorySnapshot) {
        self.snapshots.put(&self.room, thread, snapshot);
    }
}
