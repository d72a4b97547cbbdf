//! Where a thread's window goes, and what each part of it has cost: a fold over the same history that
//! builds the requests.

mod advice;
mod report;

use std::collections::HashMap;

pub use advice::Advice;
use advice::Jobs;
use gremio_catalog::tokens::estimate;
use gremio_llm::{Price, Reply, Request, Service, Usage};
pub use report::{Report, Subagent};
use serde::Serialize;

use crate::history::{Body, History, tool_tokens};
use crate::{Attachment, Event, EventKind, SegmentKind, ThreadId};

/// Shares out a cost that a gateway reports for a model whose prices are not known.
const USUAL_PRICE: Price = Price { input: 1.0, output: 5.0, cached: 0.1, cache_written: 1.25 };

#[derive(Default)]
pub struct Ledger {
    history: History,
    /// The owners of the tools and the system prompt, in the order in which providers cache them.
    prefix: Vec<(Owner, u64)>,
    charges: HashMap<Owner, Charge>,
    jobs: Jobs,
    pub requests: u64,
    /// As reported, for this thread alone.
    pub usage: Usage,
    pub compactions: u64,
    subagents: Vec<Delegated>,
}

type Owner = (SegmentKind, String);

#[derive(Clone, Copy, Default)]
struct Charge {
    spent: f64,
    cached: f64,
    cost: Option<f64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Row {
    pub kind: SegmentKind,
    pub name: String,
    /// In the next request.
    pub tokens: u64,
    /// Over all requests so far, and how many of those the provider had cached.
    pub spent: u64,
    pub cached: u64,
    /// US dollars.
    pub cost: Option<f64>,
}

#[derive(Clone, Debug)]
struct Delegated {
    agent: String,
    thread: ThreadId,
    usage: Usage,
    /// How many requests the parent had made when it finished.
    after_request: u64,
}

impl Ledger {
    pub fn of<'a>(events: impl IntoIterator<Item = &'a Event>) -> Self {
        let mut ledger = Self::default();
        events.into_iter().for_each(|event| ledger.apply(event));
        ledger
    }

    pub fn apply(&mut self, event: &Event) {
        match &event.kind {
            // A reply that names no model is a subagent's answer, passed on without a request.
            EventKind::Reply(reply) if !reply.model.is_empty() => {
                self.charge(reply, event.actor.name())
            }
            EventKind::Compacted(compaction) => {
                let Usage { input, cached, cost, .. } = compaction.usage;
                if input > 0 {
                    let charge = Charge { spent: input as f64, cached: cached as f64, cost };
                    self.add((SegmentKind::Summary, "summary".into()), charge);
                }
                self.usage += compaction.usage;
                self.compactions += 1;
            }
            EventKind::SubagentFinished { agent, child, usage } => self.subagents.push(Delegated {
                agent: agent.clone(),
                thread: child.clone(),
                usage: *usage,
                after_request: self.requests,
            }),
            _ => {}
        }
        self.history.apply(event);
        self.jobs.see(event, &self.history);
        if let EventKind::Configured { .. } = event.kind {
            let tools = self.history.tools.iter();
            self.prefix =
                tools.map(|it| ((SegmentKind::Tools, it.name.clone()), tool_tokens(it))).collect();
            for segment in &self.history.system {
                self.prefix.extend(owners(segment.kind, &segment.name, &segment.text));
            }
        }
    }

    /// Every part of the next request, in order, with its estimate.
    fn parts(&self) -> impl Iterator<Item = (Owner, u64)> {
        let items =
            self.history.items.iter().map(|item| ((item.kind, item.name.clone()), item.tokens));
        self.prefix.iter().cloned().chain(items)
    }

    /// Shares a request's tokens among its parts. What the provider had cached is the start of it.
    fn charge(&mut self, reply: &Reply, agent: &str) {
        let parts: Vec<_> = self.parts().collect();
        let usage = reply.usage;
        let estimated = parts.iter().map(|(_, tokens)| *tokens).sum::<u64>().max(1) as f64;
        let input = if usage.input > 0 { usage.input as f64 } else { estimated };
        let known = reply
            .model
            .split_once('/')
            .and_then(|(service, name)| Service::find(service)?.model_info(name)?.price);
        let price = known.unwrap_or(USUAL_PRICE);
        let written = usage.cache_written as f64;
        let fresh = (input - usage.cached as f64).max(1.0);
        let fresh_price = price.input + (price.cache_written - price.input) * written / fresh;
        let output = usage.output as f64 * price.output;
        let mut cached_left = usage.cached as f64;
        let whole = fresh * fresh_price + cached_left * price.cached + output;
        let cost =
            |weight: f64| usage.cost.map(|cost| cost * weight / whole.max(f64::MIN_POSITIVE));
        for (owner, tokens) in parts {
            let spent = tokens as f64 * input / estimated;
            let cached = spent.min(cached_left);
            cached_left -= cached;
            let cost = cost(cached * price.cached + (spent - cached) * fresh_price);
            self.add(owner, Charge { spent, cached, cost });
        }
        self.add(
            (SegmentKind::Message, agent.into()),
            Charge { cost: cost(output), ..Charge::default() },
        );
        self.usage += usage;
        self.requests += 1;
    }

    fn add(&mut self, owner: Owner, more: Charge) {
        let charge = self.charges.entry(owner).or_default();
        charge.spent += more.spent;
        charge.cached += more.cached;
        charge.cost = [charge.cost, more.cost].into_iter().flatten().reduce(|a, b| a + b);
    }

    /// The provider's count of the last request over gremio's estimate of it.
    fn correction(&self) -> Option<f64> {
        let measured = self.history.measured?;
        Some(measured.reported as f64 / measured.estimated as f64)
    }

    fn corrected(&self, tokens: u64) -> u64 {
        (tokens as f64 * self.correction().unwrap_or(1.0)).round() as u64
    }

    /// The parts of the next request in its order, then with no tokens those that have left it.
    fn rows(&self) -> Vec<Row> {
        let mut gone: Vec<&Owner> = self.charges.keys().collect();
        gone.sort();
        let mut rows = Vec::<Row>::new();
        let mut places = HashMap::new();
        for (owner, tokens) in self.parts().chain(gone.into_iter().map(|it| (it.clone(), 0))) {
            let at = *places.entry(owner.clone()).or_insert(rows.len());
            if at == rows.len() {
                let Charge { spent, cached, cost } =
                    self.charges.get(&owner).copied().unwrap_or_default();
                let spent = spent.round() as u64;
                let cached = cached.round() as u64;
                rows.push(Row { kind: owner.0, name: owner.1, tokens: 0, spent, cached, cost });
            }
            rows[at].tokens += tokens;
        }
        rows.iter_mut().for_each(|row| row.tokens = self.corrected(row.tokens));
        rows
    }

    /// The tokens of the next request by kind, without those that have none.
    pub fn kinds(&self) -> Vec<(SegmentKind, u64)> {
        let prefix = self.prefix.iter().map(|((kind, _), tokens)| (*kind, *tokens));
        let mut sums = std::collections::BTreeMap::<SegmentKind, u64>::new();
        for (kind, tokens) in
            prefix.chain(self.history.items.iter().map(|item| (item.kind, item.tokens)))
        {
            *sums.entry(kind).or_default() += tokens;
        }
        sums.into_iter().map(|(kind, tokens)| (kind, self.corrected(tokens))).collect()
    }

    /// What this thread's work would have left in a caller's: all but its task and its answer.
    fn kept_out(&self) -> u64 {
        let answer = self.history.last_reply().map(|index| self.history.items[index].seq);
        let is_work = |item: &&crate::history::Item| {
            !matches!(item.body, Body::Input { .. }) && Some(item.seq) != answer
        };
        let work: u64 = self.history.items.iter().filter(is_work).map(|item| item.tokens).sum();
        let skills = self.prefix.iter().filter(|((kind, _), _)| *kind == SegmentKind::Skill);
        self.corrected(work + skills.map(|(_, tokens)| tokens).sum::<u64>())
    }

    /// What a person can take out of the thread.
    pub fn attachments(&self) -> Vec<(Attachment, String)> {
        self.history.attachments()
    }

    /// Each with how far the thread has got in it.
    pub fn devices(&self) -> &std::collections::BTreeMap<String, crate::Bookmark> {
        &self.history.devices
    }

    /// The model of the latest turn.
    pub fn model(&self) -> &str {
        &self.history.model
    }

    pub fn window(&self) -> u64 {
        self.history.window
    }

    pub fn request(&self) -> Request {
        self.history.request()
    }
}

/// Each entry of a catalog owns its line, and the catalog the rest.
fn owners(kind: SegmentKind, name: &str, text: &str) -> Vec<(Owner, u64)> {
    let mut all = vec![((kind, name.to_string()), estimate(text))];
    let entries = text.lines().filter(|_| kind == SegmentKind::Catalog);
    for (line, entry) in entries.filter_map(|line| Some((line, line.strip_prefix("- ")?))) {
        let entry = entry.split(": ").next().unwrap_or(entry);
        let tokens = estimate(line).min(all[0].1);
        all[0].1 -= tokens;
        let name = if name == "agents" { format!("agent {entry}") } else { entry.into() };
        all.push(((kind, name), tokens));
    }
    all
}
