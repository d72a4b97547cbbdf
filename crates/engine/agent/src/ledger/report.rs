//! The ledger as `context --json` prints it, and as the front ends draw it.

use gremio_llm::Usage;
use serde::Serialize;

use super::{Advice, Ledger, Row};
use crate::{Event, SegmentKind, ThreadId};

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub agent: String,
    pub model: String,
    pub window: u64,
    /// Of the next request: the sum of `segments`.
    pub total: u64,
    /// Always true, as a provider counts only whole requests.
    pub estimated: bool,
    /// What the estimates were multiplied by, to agree with the provider's last count.
    pub correction: Option<f64>,
    pub segments: Vec<Row>,
    /// What earlier requests paid for and the next will not hold.
    pub past: Vec<Row>,
    pub requests: u64,
    pub compactions: u64,
    /// As reported, without subagents.
    pub usage: Usage,
    pub subagents: Vec<Subagent>,
    pub advice: Vec<Advice>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Subagent {
    pub agent: String,
    pub thread: ThreadId,
    pub usage: Usage,
    /// The tokens of its work, which never entered its caller's window.
    pub kept_out: u64,
    /// Those, times the requests that its caller has made since.
    pub saved: u64,
}

impl Ledger {
    /// `events_of` gives a subagent's events.
    pub fn report(&self, events_of: impl Fn(&ThreadId) -> Vec<Event>) -> Report {
        let (segments, past): (Vec<Row>, _) =
            self.rows().into_iter().partition(|row| row.tokens > 0);
        let subagent = |it: &super::Delegated| {
            let kept_out = Self::of(&events_of(&it.thread)).kept_out();
            let saved = kept_out * (self.requests - it.after_request);
            Subagent {
                agent: it.agent.clone(),
                thread: it.thread.clone(),
                usage: it.usage,
                kept_out,
                saved,
            }
        };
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
            subagents: self.subagents.iter().map(subagent).collect(),
            advice: self.jobs.advice(),
        }
    }
}

impl Report {
    /// The rows of each kind added up, under the kind's label.
    pub fn by_kind(&self) -> Vec<Row> {
        let mut sums = std::collections::BTreeMap::<SegmentKind, Row>::new();
        for row in self.segments.iter().chain(&self.past) {
            let name = row.kind.label().into();
            let sum = sums.entry(row.kind).or_insert(Row {
                name,
                tokens: 0,
                spent: 0,
                cached: 0,
                cost: None,
                ..*row
            });
            sum.tokens += row.tokens;
            sum.spent += row.spent;
            sum.cached += row.cached;
            sum.cost = [sum.cost, row.cost].into_iter().flatten().reduce(|a, b| a + b);
        }
        sums.into_values().collect()
    }

    /// How far to trust the figures.
    pub fn caveat(&self) -> String {
        match self.correction {
            Some(ratio) => {
                format!("Estimates, corrected by the provider's last count (×{ratio:.2}).")
            }
            None => "Estimates, which no count from the provider has corrected.".into(),
        }
    }
}

impl std::fmt::Display for Advice {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { skill, steps, left, saving } = self;
        write!(
            formatter,
            "`{skill}` took {steps} steps and left {left} tokens in the thread. As a subagent it would have saved \
             about {saving} input tokens; add `context: fork` to its frontmatter."
        )
    }
}
