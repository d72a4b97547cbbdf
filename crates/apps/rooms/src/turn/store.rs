//! The store of a room's agent. Its appends go to the task that runs the turn.

use async_trait::async_trait;
use gremio_agent::{Event, HistorySnapshot, Log, Store, StoreError, ThreadId};
use tokio::sync::{mpsc, oneshot};

use crate::db::values;
use crate::{Result, Rooms, blocking};

pub(super) struct Append {
    pub events: Vec<Event>,
    /// Dropped if they were not stored.
    pub done: oneshot::Sender<()>,
}

#[derive(Clone)]
pub(super) struct Threads {
    pub rooms: Rooms,
    pub room: String,
    pub appends: mpsc::UnboundedSender<Append>,
}

/// The cause is the operator's to read, and not the room's.
fn unstored() -> StoreError {
    StoreError::Failed("the server could not store this turn".into())
}

impl Threads {
    async fn events(
        &self,
        thread: &ThreadId,
        from: u64,
    ) -> std::result::Result<Vec<Event>, StoreError> {
        let events = self.rooms.thread_events(&self.room, &thread.0, from).await;
        self.rooms.reported(events).ok_or_else(unstored)
    }
}

#[async_trait]
impl Store for Threads {
    async fn open(
        &self,
        thread: &ThreadId,
    ) -> std::result::Result<(Box<dyn Log>, Vec<Event>), StoreError> {
        Ok((Box::new(self.clone()), self.events(thread, 0).await?))
    }

    async fn resume(
        &self,
        thread: &ThreadId,
    ) -> std::result::Result<(Box<dyn Log>, HistorySnapshot), StoreError> {
        // Another node may have run the thread since.
        if let Some(kept) = self.rooms.queue.warm.take(&self.room, thread) {
            let since = self.events(thread, kept.last_seq()).await?;
            if let Some(fold) = kept.caught_up(&since) {
                return Ok((Box::new(self.clone()), fold));
            }
        }
        let (log, events) = self.open(thread).await?;
        let fold = blocking(move || Ok(HistorySnapshot::of(&events))).await;
        Ok((log, self.rooms.reported(fold).ok_or_else(unstored)?))
    }
}

#[async_trait]
impl Log for Threads {
    async fn append(&self, events: &[Event], _: bool) -> std::result::Result<(), StoreError> {
        let (done, outcome) = oneshot::channel();
        self.appends.send(Append { events: events.into(), done }).map_err(|_| unstored())?;
        outcome.await.map_err(|_| unstored())
    }

    fn keep(&self, thread: &ThreadId, fold: HistorySnapshot) {
        self.rooms.queue.warm.put(&self.room, thread, fold);
    }
}

impl Rooms {
    pub(crate) async fn thread_events(
        &self,
        room: &str,
        thread: &str,
        from: u64,
    ) -> Result<Vec<Event>> {
        let sql =
            "SELECT body FROM threads WHERE room = $1 AND thread = $2 AND seq >= $3 ORDER BY seq";
        let rows = self.db.long_query(sql, values![room, thread, from]).await?;
        blocking(move || rows.iter().map(|row| row.json(0)).collect()).await
    }
}
