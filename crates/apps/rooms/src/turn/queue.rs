//! The queue of turns. An agent takes its turns in a room one at a time, in order.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::db::{Row, Value, values};
use crate::edit::Edit;
use crate::{Error, Limits, Person, Result, Rooms};

const MAX_WAITING: u64 = 50;
/// For leases that have run out, of which no one is told.
const POLL: Duration = Duration::from_secs(1);

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Job {
    /// Whose message led to it. They pay, and answer its approvals.
    pub person: String,
    /// What the agents that this turn wakes, and those that they wake, may take between them.
    pub hops: u64,
    pub cost: f64,
    /// In place of an answer: what a summary should keep.
    pub compact: Option<String>,
    pub fired: Option<Fired>,
}

/// The watch that queued a turn.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Fired {
    pub watch: u64,
    pub device: String,
    /// Those that matched, marked as data.
    pub lines: String,
}

impl Job {
    pub fn for_person(person: &Person, limits: Limits) -> Self {
        Self {
            person: person.name.clone(),
            hops: limits.hops,
            cost: limits.chain_cost,
            compact: None,
            fired: None,
        }
    }
}

/// A turn that this node holds.
#[derive(Clone)]
pub(super) struct Claim {
    pub room: String,
    pub agent: String,
    /// Of the event that it answers.
    pub seq: u64,
    pub epoch: u64,
    /// How often a node has died with it.
    pub cuts: u64,
    pub job: Job,
}

impl Claim {
    pub const IS_HELD: &str = "room = $1 AND agent = $2 AND seq = $3 AND epoch = $4";

    fn of(row: &Row) -> Result<Self> {
        Ok(Self {
            room: row.text(0).into(),
            agent: row.text(1).into(),
            seq: row.int(2),
            epoch: row.int(3),
            job: row.json(4)?,
            cuts: row.int(5),
        })
    }

    /// For [`Self::IS_HELD`], after the room.
    pub fn key(&self) -> Vec<Value> {
        values![&self.agent, self.seq, self.epoch]
    }
}

#[derive(Default)]
pub(crate) struct Queue {
    woken: Notify,
    tasks: TaskTracker,
    waiting: AtomicUsize,
    pub(super) warm: super::warm::Warm,
    /// No more turns are claimed; then those still running are handed back.
    pub(super) stopping: CancellationToken,
    pub(super) leaving: CancellationToken,
}

/// An approval that a turn waits for. Meanwhile, the turn holds up no other.
pub(super) struct Waiting<'a>(&'a Queue);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.waiting.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Lets a turn outlast a restart of the store.
#[derive(Default)]
pub(super) struct Patience(u32);

impl Patience {
    pub const PAUSE: Duration = Duration::from_millis(250);
    const TRIES: u32 = 240;

    pub fn has_waited(&self) -> bool {
        self.0 > 0
    }

    /// Gives `error` back unless it is worth trying again.
    pub async fn wait(&mut self, error: Error) -> Result<()> {
        self.0 += 1;
        if !matches!(error, Error::Failed(_)) || self.0 > Self::TRIES {
            return Err(error);
        }
        tokio::time::sleep(Self::PAUSE).await;
        Ok(())
    }
}

impl Queue {
    pub(super) fn wait(&self) -> Waiting<'_> {
        self.waiting.fetch_add(1, Ordering::Relaxed);
        self.wake();
        Waiting(self)
    }

    pub fn wake(&self) {
        self.woken.notify_one();
    }

    pub fn running(&self) -> usize {
        self.tasks.len()
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.is_cancelled()
    }

    pub async fn stop(&self, grace: impl Future<Output = ()>) {
        self.stopping.cancel();
        self.tasks.close();
        tokio::select! {
            () = self.tasks.wait() => {}
            () = grace => {}
        }
        self.leaving.cancel();
        // A turn that cannot be handed back is taken over when its lease runs out.
        let _ = tokio::time::timeout(Duration::from_secs(5), self.tasks.wait()).await;
    }
}

impl Edit<'_> {
    pub async fn enqueue(&mut self, agent: &str, seq: u64, job: &Job) -> Result<()> {
        if self
            .run("SELECT count(*) FROM turns WHERE room = $1 AND agent = $2", values![agent])
            .await?[0]
            .int(0)
            >= MAX_WAITING
        {
            return Err(Error::TooMany(format!(
                "`{agent}` has {MAX_WAITING} messages to answer; wait, or send /stop"
            )));
        }
        self.has_work = true;
        let row = values![agent, seq, serde_json::to_string(job)?];
        self.run("INSERT INTO turns VALUES ($1, $2, $3, $4, now_ms(), 0, 0, 0, 0)", row)
            .await
            .map(drop)
    }
}

impl Rooms {
    pub(crate) async fn take_turns(self) {
        let queue = &self.queue;
        let mut has_failed = false;
        while !queue.is_stopping() {
            // Leases ran out while the store was down, so their holders get to renew them first.
            if has_failed && self.health().await.is_ok() {
                queue.stopping.run_until_cancelled(tokio::time::sleep(self.limits.lease / 2)).await;
            }
            let claimed = self.claim().await;
            // A store that is down is reported once, and not each second.
            let is_news = claimed.is_err() && !has_failed;
            has_failed = claimed.is_err();
            for claim in
                if is_news { self.reported(claimed) } else { claimed.ok() }.unwrap_or_default()
            {
                self.counts.turns.fetch_add(1, Ordering::Relaxed);
                let rooms = self.clone();
                let task = queue.tasks.token();
                tokio::spawn(async move {
                    rooms.reported(rooms.run_turn(claim).await);
                    drop(task);
                    rooms.queue.wake();
                });
            }
            queue
                .stopping
                .run_until_cancelled(tokio::time::timeout(POLL, queue.woken.notified()))
                .await;
        }
    }

    async fn claim(&self) -> Result<Vec<Claim>> {
        const READY: &str = "SELECT room, agent, seq FROM turns t WHERE until < now_ms() AND NOT EXISTS \
            (SELECT 1 FROM turns e WHERE e.room = t.room AND e.agent = t.agent AND e.seq < t.seq) \
            AND NOT EXISTS (SELECT 1 FROM captures c WHERE c.room = t.room AND c.node <> $2 AND $3 = 1) ORDER BY created LIMIT $1";
        let room_for = (self.limits.turns_at_once + self.queue.waiting.load(Ordering::Relaxed))
            .saturating_sub(self.queue.running()) as u64;
        // A room with a device is its holder's alone. With no devices in the settings, none has one.
        let ready = values![
            room_for,
            &self.hub.node,
            u64::from(!self.workspace.base.settings.devices.is_empty())
        ];
        if self.db.query(READY, ready.clone()).await?.is_empty() {
            return Ok(Vec::new());
        }
        let sql = format!(
            "UPDATE turns SET epoch = epoch + 1, cuts = cuts + CASE WHEN until > 0 THEN 1 ELSE 0 END, until = now_ms() + $4 WHERE (room, agent, seq) IN ({READY} FOR UPDATE SKIP LOCKED) \
            RETURNING room, agent, seq, epoch, job, cuts"
        );
        self.db
            .write(&sql, [ready, values![self.lease()]].concat())
            .await?
            .iter()
            .map(Claim::of)
            .collect()
    }

    pub(crate) fn lease(&self) -> u64 {
        self.limits.lease.as_millis() as u64
    }
}
