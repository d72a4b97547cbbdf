//! The count that a loop keeps, and what it does after each check.

use std::path::PathBuf;

use gremio_agent::{Outcome, Status};
use gremio_catalog::contract::PassFail;
use gremio_llm::Usage;

use super::{Check, Step};
use crate::{Error, Result, Session};

/// The most rounds of a loop that names no limit.
pub const USUAL_ROUNDS: u64 = 5;

/// A loop's rounds so far.
pub struct Rounds {
    /// The task, as a checking agent is told it.
    task: String,
    max_rounds: u64,
    max_cost: Option<f64>,
    /// How many have begun.
    pub begun: u64,
    /// What the work and the checks have used.
    pub usage: Usage,
    /// The files that the work has changed.
    pub changed: Vec<PathBuf>,
}

/// What a loop does after a check.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Judgement {
    /// It ends, since the check passed.
    Passed,
    /// It ends, since the check was interrupted or broke.
    Unfinished,
    /// It ends, though the check failed.
    Stopped(Limit),
    /// It goes on with another round.
    Again,
}

/// Why a loop starts no more rounds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Limit {
    /// It has had them all.
    Rounds,
    /// It has spent this many US dollars.
    Cost(f64),
    /// It has a limit on cost, and the model's price is unknown.
    UnknownPrice,
}

impl Rounds {
    /// A loop on `task` in which no round has begun.
    pub fn new(task: &str, max_rounds: u64, max_cost: Option<f64>) -> Self {
        let task = task.trim().into();
        Self { task, max_rounds, max_cost, begun: 0, usage: Usage::default(), changed: Vec::new() }
    }

    /// Begins a round, and returns the words that announce it.
    pub fn begin(&mut self) -> String {
        self.begun += 1;
        format!("Round {} of at most {}", self.begun, self.max_rounds)
    }

    /// Takes in a turn of work.
    pub fn add_work(&mut self, work: &Outcome) {
        self.usage += work.usage;
        self.changed.extend_from_slice(&work.changed);
        self.changed.sort();
        self.changed.dedup();
    }

    /// How to check the work so far.
    pub fn step<'a>(&self, check: &'a Check, session: &Session) -> Step<'a> {
        check.step(session.agent(), session.places(), &self.task, &self.changed)
    }

    /// Takes in the outcome of a check.
    pub fn judge(&mut self, checked: &Outcome) -> Result<Judgement> {
        self.usage += checked.usage;
        Ok(match (checked.status, checked.verdict) {
            (_, Some(PassFail::Fail)) => self.limit().map_or(Judgement::Again, Judgement::Stopped),
            (Status::Done, Some(PassFail::Pass)) => Judgement::Passed,
            (Status::Done, None) => return Err(Error::NoVerdict),
            (Status::Failed | Status::Interrupted, _) => Judgement::Unfinished,
        })
    }

    fn limit(&self) -> Option<Limit> {
        match (self.max_cost, self.usage.cost) {
            _ if self.begun >= self.max_rounds => Some(Limit::Rounds),
            (Some(limit), Some(cost)) if cost >= limit => Some(Limit::Cost(cost)),
            (Some(_), None) => Some(Limit::UnknownPrice),
            _ => None,
        }
    }
}
