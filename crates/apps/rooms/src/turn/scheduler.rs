//! Claims turns from the store, and starts a task for each.

use std::sync::Arc;
use std::time::Duration;

use tracing::Instrument;

use super::{Claim, TurnQueue, TurnRunner};
use crate::Limits;
use crate::report::Reporter;
use crate::store::turns::ClaimRequest;
use crate::store::{self, Store};

/// No one is told when a lease runs out, so the store is asked at least this often.
const POLL_PERIOD: Duration = Duration::from_secs(1);

pub(crate) struct Scheduler {
    pub store: Store,
    pub queue: Arc<TurnQueue>,
    pub runner: Arc<TurnRunner>,
    pub reporter: Reporter,
    pub node_id: String,
    pub limits: Limits,
    pub has_devices: bool,
}

impl Scheduler {
    /// Works until the queue is stopped.
    pub async fn run(self) {
        let queue = &self.queue;
        let mut was_failing = false;
        while !queue.is_stopping() {
            // Leases ran out while the store was down, so their holders get to renew them first.
            if was_failing && store::node::ping(&self.store).await.is_ok() {
                queue.stopping.run_until_cancelled(tokio::time::sleep(self.limits.lease / 2)).await;
            }
            let request = ClaimRequest {
                node: &self.node_id,
                limit: queue.free_places(self.limits.turns_at_once) as u64,
                lease: self.limits.lease,
                has_devices: self.has_devices,
            };
            match store::turns::claim(&self.store, request).await {
                Ok(claims) => {
                    was_failing = false;
                    for claim in claims {
                        self.start(claim);
                    }
                }
                // A store that is down is reported once, and not each second.
                Err(_) if was_failing => {}
                Err(error) => {
                    was_failing = true;
                    self.reporter.warn(&error.to_string());
                }
            }
            let woken = tokio::time::timeout(POLL_PERIOD, queue.woken.notified());
            queue.stopping.run_until_cancelled(woken).await;
        }
    }

    fn start(&self, claim: Claim) {
        let span = tracing::debug_span!(
            "room_turn",
            room = claim.room,
            agent = claim.agent,
            seq = claim.seq,
            epoch = claim.epoch
        );
        let runner = self.runner.clone();
        let queue = self.queue.clone();
        let reporter = self.reporter.clone();
        let place = queue.running_turns.token();
        let run = async move {
            reporter.ok_or_warn(runner.run(claim).await);
            // The place is freed first, so that the scheduler can give it to another turn.
            drop(place);
            queue.wake();
        };
        tokio::spawn(run.instrument(span));
    }
}
