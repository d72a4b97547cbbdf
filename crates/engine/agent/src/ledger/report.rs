//! The ledger as `context --json` prints it, and as the front ends draw it.

use std::collections::BTreeMap;

use gremio_llm::Usage;
use serde::Serialize;

use super::{Advice, Ledger, Row, add_costs};
use crate::{Event, SegmentKind, ThreadId};

/// Where a thread's window goes, and what the thread has cost.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub agent: String,
    pub model: String,
    pub window: u64,
    /// The tokens of the next request, which is the sum of `segments`.
    pub total: u64,
    /// This is always true, as a provider counts only whole requests.
    pub estimated: bool,
    /// What the estimates were multiplied by, to agree with the provider's last count.
    pub correction: Option<f64>,
    /// The parts of the next request, in its order.
    pub segments: Vec<Row>,
    /// What earlier requests paid for and the next will not hold.
    pub past: Vec<Row>,
    pub requests: u64,
    pub compactions: u64,
    /// What the provider reported for this thread, without its subagents.
    pub usage: Usage,
    pub subagents: Vec<Subagent>,
    pub advice: Vec<Advice>,
}

/// What one subagent cost, and what it spared its caller.
#[derive(Clone, Debug, Serialize)]
pub struct Subagent {
    pub agent: String,
    pub thread: ThreadId,
    pub usage: Usage,
    /// The tokens of its work, which never entered its caller's window.
    pub kept_out: u64,
    /// Those tokens, times the requests that its caller has made since.
    pub saved: u64,
}

impl Ledger {
    /// Reports on the thread as it is now. `events_of` gives a subagent's events.
    pub fn report(&self, events_of: impl Fn(&ThreadId) -> Vec<Event>) -> Report {
        let (segments, past): (Vec<Row>, _) =
            self.rows().into_iter().partition(|row| row.tokens > 0);
        let mut subagents = Vec::new();
        for run in &self.subagents {
            let kept_out = Self::of(&events_of(&run.thread)).kept_out();
            subagents.push(Subagent {
                agent: run.agent.clone(),
                thread: run.thread.clone(),
                usage: run.usage,
                kept_out,
                saved: kept_out * (self.requests - run.after_request),
            });
        }
        Report {
            agent: self.history.agent.clone(),
            model: self.history.model.clone(),
            window: self.history.window,
            total: segments.iter().map(|row| row.tokens).sum(),
            estimated: true,
            correction: self.correction(),
            segments,
            past,
            requests: self.requests,
            compactions: self.compactions,
            usage: self.usage,
            subagents,
            advice: self.jobs.advice(),
        }
    }
}

impl Report {
    /// The rows of each kind added up, under the kind's label.
    pub fn by_kind(&self) -> Vec<Row> {
        let mut sums: BTreeMap<SegmentKind, Row> = BTreeMap::new();
        for row in self.segments.iter().chain(&self.past) {
            let sum = sums.entry(row.kind).or_insert_with(|| Row {
                kind: row.kind,
                name: row.kind.label().into(),
                tokens: 0,
                spent: 0,
                cached: 0,
                cost: None,
            });
            sum.tokens += row.tokens;
            sum.spent += row.spent;
            sum.cached += row.cached;
            sum.cost = add_costs(sum.cost, row.cost);
        }
        sums.into_values().collect()
    }

    /// A sentence that says how far to trust the figures.
    pub fn caveat(&self) -> String {
        match self.correction {
            Some(ratio) => {
                format!("Estimates, corrected by the provider's last count (×{ratio:.2}).")
            }
            None => "Estimates, which no count from the provider has corrected.".into(),
        }
    }
}
