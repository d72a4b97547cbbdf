//! Where threads' logs are kept.

mod memory;

use std::error::Error;
use std::sync::Arc;

use async_trait::async_trait;
pub use memory::MemoryStore;

use crate::{Event, HistorySnapshot, ThreadId};

/// A place that keeps the events of threads.
#[async_trait]
pub trait Store: Send + Sync {
    /// Takes the one right to append to a thread, new or stored, and returns its events.
    async fn open(&self, thread: &ThreadId) -> Result<(Box<dyn Log>, Vec<Event>), StoreError>;

    /// Opens a thread with its events already folded. A store that [kept](Log::keep) the last fold
    /// need only read the events that are new.
    async fn resume(
        &self,
        thread: &ThreadId,
    ) -> Result<(Box<dyn Log>, HistorySnapshot), StoreError> {
        let (log, events) = self.open(thread).await?;
        Ok((log, HistorySnapshot::of(&events)))
    }
}

/// The right to append to one thread. Dropping it gives the thread up.
#[async_trait]
pub trait Log: Send + Sync {
    /// Stores all of `events` or none. They survive a crash of the process, and with `sync` one of
    /// the machine.
    async fn append(&self, events: &[Event], sync: bool) -> Result<(), StoreError>;

    /// Receives the fold of what the log has stored, just before the log is dropped.
    fn keep(&self, _thread: &ThreadId, _snapshot: HistorySnapshot) {}
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    /// Someone else has the thread open.
    #[error("thread {0} is in use by another gremio")]
    Busy(ThreadId),
    #[error(transparent)]
    NotFound(#[from] MissingThread),
    /// The store itself failed. [`StoreError::failed`] makes one.
    #[error(transparent)]
    Failed(Arc<dyn Error + Send + Sync>),
}

impl StoreError {
    /// Wraps an error of the store's own.
    pub fn failed(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::Failed(cause.into().into())
    }
}

/// Why a search for one thread gave none.
#[derive(Clone, Debug, thiserror::Error)]
pub enum MissingThread {
    #[error("this project has no thread yet")]
    NoneInProject,
    #[error("there is no thread `{id}`")]
    Unknown { id: String },
    #[error("several threads start with `{id}`; give more of the id")]
    Ambiguous { id: String },
}
