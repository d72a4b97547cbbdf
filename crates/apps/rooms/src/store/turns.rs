//! The turns that wait or run.
//!
//! A turn's `epoch` counts its claims, so it is 0 until a node first takes it. Its `until` is when
//! the node's lease ends, or 0 if no node holds it. Its `cuts` counts the leases that ran out.

use std::time::Duration;

use super::rows::{FromRow, Row};
use super::value::values;
use super::{Dialect, Result, Store, Transaction, Value};
use crate::turn::{Claim, Job};

/// Matches a turn for as long as a claim on it is the latest. [`claim_key`] gives its values.
const IS_CLAIMED: &str = "room = $1 AND agent = $2 AND seq = $3 AND epoch = $4";

fn claim_key(claim: &Claim) -> Vec<Value> {
    values![&claim.room, &claim.agent, claim.seq, claim.epoch]
}

impl FromRow for Claim {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self {
            room: row.take("room")?,
            agent: row.take("agent")?,
            seq: row.take("seq")?,
            epoch: row.take("epoch")?,
            lost_leases: row.take("cuts")?,
            job: row.take_json("job")?,
        })
    }
}

/// One of a room's turns.
pub(crate) struct QueuedTurn {
    pub agent: String,
    pub seq: u64,
    pub has_started: bool,
    pub job: Job,
}

impl FromRow for QueuedTurn {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self {
            agent: row.take("agent")?,
            seq: row.take("seq")?,
            has_started: row.take::<u64>("epoch")? > 0,
            job: row.take_json("job")?,
        })
    }
}

/// What is stored about a turn that a claim still holds.
pub(crate) struct HeldTurn {
    /// Whether a person has stopped it.
    pub is_stopped: bool,
}

impl FromRow for HeldTurn {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self { is_stopped: row.take("is_stopped")? })
    }
}

/// Which turns a node wants.
pub(crate) struct ClaimRequest<'a> {
    pub node: &'a str,
    pub limit: u64,
    pub lease: Duration,
    /// Whether the settings name any device. If they do, a room with a device attached runs its
    /// turns only on the node that captures for it.
    pub has_devices: bool,
}

/// Queues a turn that answers the event `seq`.
pub(crate) async fn add(
    transaction: &mut Transaction,
    room: &str,
    agent: &str,
    seq: u64,
    job: &Job,
) -> Result<()> {
    let now = transaction.dialect.now;
    let sql = format!(
        "INSERT INTO turns (room, agent, seq, job, created, epoch, until, is_stopped, cuts)
        VALUES ($1, $2, $3, $4, {now}, 0, 0, 0, 0)"
    );
    transaction.execute(&sql, values![room, agent, seq, Value::json(job)?]).await
}

pub(crate) async fn count(transaction: &mut Transaction, room: &str, agent: &str) -> Result<u64> {
    let sql = "SELECT count(*) AS count FROM turns WHERE room = $1 AND agent = $2";
    transaction.run(sql, values![room, agent]).await?.count()
}

/// Claims the oldest turns that no node holds and that are first in their agent's line.
pub(crate) async fn claim(store: &Store, request: ClaimRequest<'_>) -> Result<Vec<Claim>> {
    let Dialect { now, for_update_skip_locked, .. } = store.dialect();
    let ready = format!(
        "SELECT room, agent, seq FROM turns t WHERE until < {now}
        AND NOT EXISTS (
            SELECT 1 FROM turns e WHERE e.room = t.room AND e.agent = t.agent AND e.seq < t.seq)
        AND NOT EXISTS (
            SELECT 1 FROM captures c WHERE c.room = t.room AND c.node <> $2 AND $3 = 1)
        ORDER BY created LIMIT $1"
    );
    let mut values = values![request.limit, request.node, request.has_devices];
    // Usually no turn is ready, and reading costs much less than writing.
    if store.query(&ready, values.clone()).await?.is_empty() {
        return Ok(Vec::new());
    }
    let sql = format!(
        "UPDATE turns SET epoch = epoch + 1, until = {now} + $4,
            cuts = cuts + CASE WHEN until > 0 THEN 1 ELSE 0 END
        WHERE (room, agent, seq) IN ({ready} {for_update_skip_locked})
        RETURNING room, agent, seq, epoch, job, cuts"
    );
    values.push(request.lease.into());
    store.write(&sql, values).await?.all()
}

/// Locks a claimed turn. Returns `None` if it has been deleted, or claimed again.
pub(crate) async fn lock_claimed(
    transaction: &mut Transaction,
    claim: &Claim,
) -> Result<Option<HeldTurn>> {
    let for_update = transaction.dialect.for_update;
    let sql = format!("SELECT is_stopped FROM turns WHERE {IS_CLAIMED} {for_update}");
    transaction.run(&sql, claim_key(claim)).await?.optional()
}

/// Extends a claim's lease. Returns whether the claim still held the turn.
pub(crate) async fn renew(store: &Store, claim: &Claim, lease: Duration) -> Result<bool> {
    let now = store.dialect().now;
    let sql = format!("UPDATE turns SET until = {now} + $5 WHERE {IS_CLAIMED} RETURNING seq");
    let mut values = claim_key(claim);
    values.push(lease.into());
    Ok(!store.write(&sql, values).await?.is_empty())
}

/// Lets any node claim the turn at once.
pub(crate) async fn hand_back(store: &Store, claim: &Claim) -> Result<()> {
    let sql = format!("UPDATE turns SET until = 0 WHERE {IS_CLAIMED}");
    store.write(&sql, claim_key(claim)).await?;
    Ok(())
}

/// Deletes a claimed turn, and returns it.
pub(crate) async fn finish(
    transaction: &mut Transaction,
    claim: &Claim,
) -> Result<Option<HeldTurn>> {
    let sql = format!("DELETE FROM turns WHERE {IS_CLAIMED} RETURNING is_stopped");
    transaction.run(&sql, claim_key(claim)).await?.optional()
}

/// Locks and returns all of a room's turns.
pub(crate) async fn lock_all(transaction: &mut Transaction, room: &str) -> Result<Vec<QueuedTurn>> {
    let for_update = transaction.dialect.for_update;
    let sql = format!("SELECT agent, seq, epoch, job FROM turns WHERE room = $1 {for_update}");
    transaction.run(&sql, values![room]).await?.all()
}

/// Marks a turn that has started as stopped, and deletes one that has not.
pub(crate) async fn stop(
    transaction: &mut Transaction,
    room: &str,
    turn: &QueuedTurn,
) -> Result<()> {
    let sql = if turn.has_started {
        "UPDATE turns SET is_stopped = 1 WHERE room = $1 AND agent = $2 AND seq = $3"
    } else {
        "DELETE FROM turns WHERE room = $1 AND agent = $2 AND seq = $3"
    };
    transaction.execute(sql, values![room, &turn.agent, turn.seq]).await
}

/// Stops all of an agent's turns, as [`stop`] does. Returns whether it had any.
pub(crate) async fn stop_all(
    transaction: &mut Transaction,
    room: &str,
    agent: &str,
) -> Result<bool> {
    let sql = "UPDATE turns SET is_stopped = 1 WHERE room = $1 AND agent = $2 RETURNING seq";
    let marked = transaction.run(sql, values![room, agent]).await?;
    let sql = "DELETE FROM turns WHERE room = $1 AND agent = $2 AND epoch = 0";
    transaction.execute(sql, values![room, agent]).await?;
    Ok(!marked.is_empty())
}

/// Deletes all of an agent's turns, the running one too.
pub(crate) async fn delete_all(
    transaction: &mut Transaction,
    room: &str,
    agent: &str,
) -> Result<()> {
    let sql = "DELETE FROM turns WHERE room = $1 AND agent = $2";
    transaction.execute(sql, values![room, agent]).await
}
