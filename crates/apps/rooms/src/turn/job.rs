//! A turn as it is queued and claimed. An agent takes its turns in a room one at a time, in order.

use serde::{Deserialize, Serialize};

use crate::edit::Edit;
use crate::{Error, Limits, Person, Result, store};

const MAX_QUEUED_PER_AGENT: u64 = 50;

/// What a turn is for, and what it may lead to. It is stored as JSON.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Job {
    /// The person whose message led to the turn. They pay for it, and answer its approvals.
    pub person: String,
    /// How many turns the agents that it wakes, and those that they wake, may take between them.
    pub hops: u64,
    /// What this turn and those may cost, in US dollars, before no more agents are woken.
    pub cost: f64,
    /// If this is set, the turn compacts the thread and does not answer. It says what to keep.
    pub compact: Option<String>,
    pub fired: Option<FiredWatch>,
}

/// The watch that queued a turn.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct FiredWatch {
    pub watch: u64,
    pub device: String,
    /// The lines that matched, marked as data.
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
pub(crate) struct Claim {
    pub room: String,
    pub agent: String,
    /// The number of the room's event that the turn answers.
    pub seq: u64,
    /// How many times the turn has been claimed, this time included.
    pub epoch: u64,
    /// How many times a node has died while it held the turn.
    pub lost_leases: u64,
    pub job: Job,
}

/// Queues a turn of `agent` that answers the event `seq`. Fails with [`Error::TooMany`] if the
/// agent is too far behind, and the edit can then go on.
pub(crate) async fn enqueue(edit: &mut Edit<'_>, agent: &str, seq: u64, job: &Job) -> Result<()> {
    let Edit { transaction, room, .. } = edit;
    if store::turns::count(transaction, room, agent).await? >= MAX_QUEUED_PER_AGENT {
        return Err(Error::too_many(format!(
            "`{agent}` has {MAX_QUEUED_PER_AGENT} messages to answer; wait, or send /stop"
        )));
    }
    store::turns::add(transaction, room, agent, seq, job).await?;
    edit.has_work = true;
    Ok(())
}
