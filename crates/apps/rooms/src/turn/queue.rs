//! This node's side of the queue of turns: how many it runs, and when to look for more or to stop.
//! The turns themselves are in the store.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// A turn that is not handed back within this time is taken over when its lease runs out.
const HAND_BACK_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(crate) struct TurnQueue {
    /// This is notified when a turn may have become ready to run.
    pub(super) woken: Notify,
    pub(super) running_turns: TaskTracker,
    /// Once this is cancelled, no more turns are claimed.
    pub(super) stopping: CancellationToken,
    /// Once this is cancelled, the turns that still run are handed back.
    pub(super) handing_back: CancellationToken,
    pending_approvals: AtomicUsize,
}

/// While this lasts, a turn waits for a person, and so leaves its place to another turn.
pub(super) struct ApprovalWait<'a> {
    queue: &'a TurnQueue,
}

impl Drop for ApprovalWait<'_> {
    fn drop(&mut self) {
        self.queue.pending_approvals.fetch_sub(1, Ordering::Relaxed);
    }
}

impl TurnQueue {
    /// Has the scheduler look for turns now.
    pub fn wake(&self) {
        self.woken.notify_one();
    }

    pub fn running(&self) -> usize {
        self.running_turns.len()
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.is_cancelled()
    }

    /// Lets running turns finish until `grace` ends, and then has the rest handed back.
    pub async fn stop(&self, grace: impl Future<Output = ()>) {
        tracing::debug!(running = self.running(), "claiming no more turns");
        self.stopping.cancel();
        self.running_turns.close();
        tokio::select! {
            () = self.running_turns.wait() => {}
            () = grace => {}
        }
        self.handing_back.cancel();
        let _ = tokio::time::timeout(HAND_BACK_TIMEOUT, self.running_turns.wait()).await;
    }

    /// How many more turns this node can start, if `turns_at_once` may be at work.
    pub(super) fn free_places(&self, turns_at_once: usize) -> usize {
        let places = turns_at_once + self.pending_approvals.load(Ordering::Relaxed);
        places.saturating_sub(self.running())
    }

    pub(super) fn wait_for_approval(&self) -> ApprovalWait<'_> {
        self.pending_approvals.fetch_add(1, Ordering::Relaxed);
        self.wake();
        ApprovalWait { queue: self }
    }
}
