//! A store that keeps nothing on disk.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use gremio_sys::lock;

use super::{Log, Store, StoreError};
use crate::{Event, ThreadId};

/// Keeps threads in memory, for tests and for programs that need no history. Its clones share the
/// same threads.
#[derive(Clone, Default)]
pub struct MemoryStore {
    threads: Arc<Mutex<HashMap<ThreadId, StoredThread>>>,
}

#[derive(Default)]
struct StoredThread {
    events: Vec<Event>,
    is_open: bool,
}

impl MemoryStore {
    /// A store that starts with these events, each under its own thread.
    pub fn with_events(events: impl IntoIterator<Item = Event>) -> Self {
        let mut threads: HashMap<ThreadId, StoredThread> = HashMap::new();
        for event in events {
            threads.entry(event.thread.clone()).or_default().events.push(event);
        }
        Self { threads: Arc::new(Mutex::new(threads)) }
    }

    /// A thread's events so far. A thread that was never opened has none.
    pub fn events(&self, thread: &ThreadId) -> Vec<Event> {
        lock(&self.threads).get(thread).map(|stored| stored.events.clone()).unwrap_or_default()
    }

    /// Opens a thread without a copy of its events, and without asking whether it is open already.
    pub(crate) fn log(&self, thread: &ThreadId) -> Box<dyn Log> {
        Box::new(MemoryLog { store: self.clone(), thread: thread.clone() })
    }
}

#[async_trait]
impl Store for MemoryStore {
    async fn open(&self, thread: &ThreadId) -> Result<(Box<dyn Log>, Vec<Event>), StoreError> {
        let mut threads = lock(&self.threads);
        let stored = threads.entry(thread.clone()).or_default();
        if stored.is_open {
            return Err(StoreError::Busy(thread.clone()));
        }
        stored.is_open = true;
        Ok((self.log(thread), stored.events.clone()))
    }
}

struct MemoryLog {
    store: MemoryStore,
    thread: ThreadId,
}

#[async_trait]
impl Log for MemoryLog {
    async fn append(&self, events: &[Event], _sync: bool) -> Result<(), StoreError> {
        let mut threads = lock(&self.store.threads);
        threads.entry(self.thread.clone()).or_default().events.extend_from_slice(events);
        Ok(())
    }
}

impl Drop for MemoryLog {
    fn drop(&mut self) {
        if let Some(stored) = lock(&self.store.threads).get_mut(&self.thread) {
            stored.is_open = false;
        }
    }
}
