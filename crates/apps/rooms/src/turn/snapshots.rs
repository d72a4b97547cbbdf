//! The threads that this node ran last, folded, so that a turn does not read all those before it.

use std::collections::VecDeque;
use std::sync::Mutex;

use gremio_agent::{HistorySnapshot, ThreadId};
use gremio_sys::lock;

const MAX_BYTES: usize = 64 << 20;
const MAX_THREADS: usize = 256;

#[derive(Default)]
pub(crate) struct SnapshotCache {
    /// The latest snapshot comes first.
    snapshots: Mutex<VecDeque<CachedSnapshot>>,
}

struct CachedSnapshot {
    room: String,
    thread: ThreadId,
    bytes: usize,
    snapshot: HistorySnapshot,
}

impl SnapshotCache {
    pub(super) fn take(&self, room: &str, thread: &ThreadId) -> Option<HistorySnapshot> {
        let mut snapshots = lock(&self.snapshots);
        let index =
            snapshots.iter().position(|cached| cached.room == room && cached.thread == *thread)?;
        snapshots.remove(index).map(|cached| cached.snapshot)
    }

    /// Keeps a thread's snapshot, and drops the oldest ones that no longer fit.
    pub(super) fn put(&self, room: &str, thread: &ThreadId, snapshot: HistorySnapshot) {
        self.take(room, thread);
        let bytes = snapshot.bytes();
        let cached = CachedSnapshot { room: room.into(), thread: thread.clone(), bytes, snapshot };
        let mut snapshots = lock(&self.snapshots);
        snapshots.push_front(cached);
        snapshots.truncate(MAX_THREADS);
        let mut total_bytes = 0;
        snapshots.retain(|cached| {
            total_bytes += cached.bytes;
            total_bytes <= MAX_BYTES
        });
    }
}
