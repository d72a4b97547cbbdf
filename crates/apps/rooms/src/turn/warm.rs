//! The threads that this node ran last, folded, so that a turn does not read all those before it.

use std::collections::VecDeque;
use std::sync::Mutex;

use gremio_agent::{HistorySnapshot, ThreadId, lock};

const MOST_BYTES: usize = 64 << 20;
const MOST_THREADS: usize = 256;

struct Kept {
    room: String,
    thread: ThreadId,
    bytes: usize,
    fold: HistorySnapshot,
}

/// The latest first.
#[derive(Default)]
pub(super) struct Warm(Mutex<VecDeque<Kept>>);

impl Warm {
    pub fn take(&self, room: &str, thread: &ThreadId) -> Option<HistorySnapshot> {
        let mut all = lock(&self.0);
        let at = all.iter().position(|it| it.room == room && it.thread == *thread)?;
        all.remove(at).map(|it| it.fold)
    }

    pub fn put(&self, room: &str, thread: &ThreadId, fold: HistorySnapshot) {
        self.take(room, thread);
        let kept = Kept { room: room.into(), thread: thread.clone(), bytes: fold.bytes(), fold };
        let mut all = lock(&self.0);
        let mut bytes = 0;
        all.push_front(kept);
        all.truncate(MOST_THREADS);
        all.retain(|it| {
            bytes += it.bytes;
            bytes <= MOST_BYTES
        });
    }
}
