//! Where a thread's window goes, and what each part of it has cost. This is a fold over the same
//! history that builds the requests.

mod advice;
mod report;

use std::collections::{BTreeMap, HashMap};

pub use advice::Advice;
use advice::Jobs;
use gremio_catalog::tokens::estimate;
use gremio_llm::{Content, Price, Reply, Request, Service, Usage};
pub use report::{Report, Subagent};
use serde::Serialize;

use crate::history::{Checkpoints, History, tool_tokens};
use crate::{Attachment, Bookmark, Event, EventKind, Segment, SegmentKind, ThreadId};

/// When a gateway reports a cost for a model whose prices are not known, these proportions share
/// it out.
const USUAL_PRICE: Price = Price { input: 1.0, output: 5.0, cached: 0.1, cache_written: 1.25 };

/// The account of one thread's tokens.
#[derive(Default)]
pub struct Ledger {
    history: History,
    /// The owners of the tools and the system prompt, each with its tokens, in the order in which
    /// providers cache them.
    prefix: Vec<(Owner, u64)>,
    charges: HashMap<Owner, Charge>,
    jobs: Jobs,
    pub requests: u64,
    /// What the provider reported for this thread, without its subagents.
    pub usage: Usage,
    pub compactions: u64,
    subagents: Vec<SubagentRun>,
}

/// What a part of a request is charged to.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Owner {
    kind: SegmentKind,
    name: String,
}

impl Owner {
    fn new(kind: SegmentKind, name: &str) -> Self {
        Self { kind, name: name.into() }
    }
}

/// One owner's share of the requests so far.
#[derive(Clone, Copy, Default)]
struct Charge {
    spent: f64,
    cached: f64,
    cost: Option<f64>,
}

/// One owner's line in a report.
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    pub kind: SegmentKind,
    pub name: String,
    /// Its tokens in the next request.
    pub tokens: u64,
    /// Its tokens over all requests so far.
    pub spent: u64,
    /// How many of those the provider had cached.
    pub cached: u64,
    /// What it has cost, in US dollars.
    pub cost: Option<f64>,
}

struct SubagentRun {
    agent: String,
    thread: ThreadId,
    usage: Usage,
    /// How many requests the parent had made when it finished.
    after_request: u64,
}

impl Ledger {
    pub fn of<'a>(events: impl IntoIterator<Item = &'a Event>) -> Self {
        let mut ledger = Self::default();
        let events: Vec<&Event> = events.into_iter().collect();
        let mut checkpoints = Checkpoints::for_log(events.iter().copied());
        for event in events {
            checkpoints.prepare(&mut ledger.history, event);
            ledger.apply(event);
        }
        ledger
    }

    /// Takes in the thread's next event. After a rewind, use [`Self::of`] instead.
    pub fn apply(&mut self, event: &Event) {
        match &event.kind {
            // A reply that names no model is a subagent's answer, passed on without a request.
            EventKind::Reply(reply) if !reply.model.is_empty() => {
                self.charge_request(reply, event.actor.name());
            }
            EventKind::Compacted(compaction) => {
                self.charge_whole(Owner::new(SegmentKind::Summary, "summary"), compaction.usage);
                self.compactions += 1;
            }
            EventKind::SideQuestion { usage } => {
                self.charge_whole(Owner::new(SegmentKind::Message, "/btw"), *usage);
            }
            EventKind::Spent { tool, usage } => {
                self.charge_whole(Owner::new(SegmentKind::Tools, tool), *usage);
            }
            EventKind::SubagentFinished { agent, child, usage } => {
                // A subagent that was resumed has one line, for all its work.
                let mut usage = *usage;
                if let Some(index) = self.subagents.iter().position(|run| run.thread == *child) {
                    usage += self.subagents.remove(index).usage;
                }
                self.subagents.push(SubagentRun {
                    agent: agent.clone(),
                    thread: child.clone(),
                    usage,
                    after_request: self.requests,
                });
            }
            _ => {}
        }
        self.history.apply(event);
        if matches!(event.kind, EventKind::Configured { .. } | EventKind::Rewound { .. }) {
            self.prefix.clear();
            for tool in &self.history.tools {
                let owner = Owner::new(SegmentKind::Tools, &tool.name);
                self.prefix.push((owner, tool_tokens(tool)));
            }
            self.prefix.extend(self.history.system.iter().flat_map(owners));
        }
        self.jobs.see(event, &self.history);
    }

    /// The tokens of the next request by kind, without the kinds that have none.
    pub fn kinds(&self) -> Vec<(SegmentKind, u64)> {
        let mut sums: BTreeMap<SegmentKind, u64> = BTreeMap::new();
        for (owner, tokens) in &self.prefix {
            *sums.entry(owner.kind).or_default() += tokens;
        }
        for item in &self.history.items {
            *sums.entry(item.kind).or_default() += item.tokens;
        }
        sums.into_iter().map(|(kind, tokens)| (kind, self.corrected(tokens))).collect()
    }

    /// What a person can take out of the thread.
    pub fn attachments(&self) -> Vec<(Attachment, String)> {
        self.history.attachments()
    }

    /// The attached devices, each with how far the thread has got in it.
    pub fn devices(&self) -> &BTreeMap<String, Bookmark> {
        &self.history.devices
    }

    /// The model of the latest turn.
    pub fn model(&self) -> &str {
        &self.history.model
    }

    /// That model's window, in tokens.
    pub fn window(&self) -> u64 {
        self.history.window
    }

    /// The request that the thread's events stand for.
    pub fn request(&self) -> Request {
        self.history.request()
    }

    /// The request that asks a side question about the thread as it is now.
    pub fn side_request(&self, question: Vec<Content>) -> Request {
        self.history.side_request(question)
    }

    /// Every part of the next request, in order, with its estimated tokens.
    fn parts(&self) -> Vec<(Owner, u64)> {
        let mut parts = self.prefix.clone();
        for item in &self.history.items {
            parts.push((Owner::new(item.kind, &item.name), item.tokens));
        }
        parts
    }

    /// Shares a request's tokens and its cost among its parts. What the provider had cached is the
    /// start of the request, and the reply's own cost is the agent's.
    fn charge_request(&mut self, reply: &Reply, agent: &str) {
        let parts = self.parts();
        let usage = reply.usage;
        let estimated = parts.iter().map(|(_, tokens)| *tokens).sum::<u64>().max(1) as f64;
        let input = if usage.input > 0 { usage.input as f64 } else { estimated };

        // A weight is what some tokens would cost at list prices. The reported cost is shared out
        // by weight.
        let price = list_price(&reply.model).unwrap_or(USUAL_PRICE);
        let fresh = (input - usage.cached as f64).max(1.0);
        let written = usage.cache_written as f64;
        let fresh_price = price.input + (price.cache_written - price.input) * written / fresh;
        let output_weight = usage.output as f64 * price.output;
        let whole_weight = fresh * fresh_price + usage.cached as f64 * price.cached + output_weight;
        let cost_of = |weight: f64| {
            usage.cost.map(|cost| cost * weight / whole_weight.max(f64::MIN_POSITIVE))
        };

        let mut cached_left = usage.cached as f64;
        for (owner, tokens) in parts {
            let spent = tokens as f64 * input / estimated;
            let cached = spent.min(cached_left);
            cached_left -= cached;
            let cost = cost_of(cached * price.cached + (spent - cached) * fresh_price);
            self.charge(owner, Charge { spent, cached, cost });
        }
        let for_output = Charge { cost: cost_of(output_weight), ..Charge::default() };
        self.charge(Owner::new(SegmentKind::Message, agent), for_output);
        self.usage += usage;
        self.requests += 1;
    }

    /// Charges a request that is no step of a turn to one owner.
    fn charge_whole(&mut self, owner: Owner, usage: Usage) {
        let Usage { input, cached, cost, .. } = usage;
        if input > 0 {
            self.charge(owner, Charge { spent: input as f64, cached: cached as f64, cost });
        }
        self.usage += usage;
    }

    fn charge(&mut self, owner: Owner, more: Charge) {
        let charge = self.charges.entry(owner).or_default();
        charge.spent += more.spent;
        charge.cached += more.cached;
        charge.cost = add_costs(charge.cost, more.cost);
    }

    /// The provider's count of the last request, divided by gremio's estimate of it.
    fn correction(&self) -> Option<f64> {
        let measured = self.history.measured?;
        Some(measured.reported as f64 / measured.estimated as f64)
    }

    fn corrected(&self, tokens: u64) -> u64 {
        (tokens as f64 * self.correction().unwrap_or(1.0)).round() as u64
    }

    /// A row for each owner in the next request, in its order. The owners that have left the
    /// request follow, with no tokens.
    fn rows(&self) -> Vec<Row> {
        let mut charged: Vec<Owner> = self.charges.keys().cloned().collect();
        charged.sort();
        let mut parts = self.parts();
        parts.extend(charged.into_iter().map(|owner| (owner, 0)));
        let mut rows: Vec<Row> = Vec::new();
        let mut row_of: HashMap<Owner, usize> = HashMap::new();
        for (owner, tokens) in parts {
            let index = *row_of.entry(owner).or_insert_with_key(|owner| {
                rows.push(self.row_without_tokens(owner));
                rows.len() - 1
            });
            rows[index].tokens += tokens;
        }
        for row in &mut rows {
            row.tokens = self.corrected(row.tokens);
        }
        rows
    }

    fn row_without_tokens(&self, owner: &Owner) -> Row {
        let charge = self.charges.get(owner).copied().unwrap_or_default();
        Row {
            kind: owner.kind,
            name: owner.name.clone(),
            tokens: 0,
            spent: charge.spent.round() as u64,
            cached: charge.cached.round() as u64,
            cost: charge.cost,
        }
    }

    /// What this thread's work would have left in a caller's: all but its task and its answer.
    fn kept_out(&self) -> u64 {
        let items = &self.history.items;
        let answer = self.history.last_reply().map(|index| items[index].seq);
        let work = items.iter().filter(|item| !item.is_input() && Some(item.seq) != answer);
        let work: u64 = work.map(|item| item.tokens).sum();
        let equipped = self.prefix.iter().filter(|(owner, _)| owner.kind == SegmentKind::Skill);
        let equipped: u64 = equipped.map(|(_, tokens)| tokens).sum();
        self.corrected(work + equipped)
    }
}

/// The price of a `provider/name`, if it is known.
fn list_price(model: &str) -> Option<Price> {
    let (service, name) = model.split_once('/')?;
    Service::find(service)?.model_info(name)?.price
}

/// A sum is unknown only while every part of it is.
fn add_costs(one: Option<f64>, other: Option<f64>) -> Option<f64> {
    match (one, other) {
        (Some(one), Some(other)) => Some(one + other),
        _ => one.or(other),
    }
}

/// Shares a segment's tokens among their owners. Each item of a catalog owns its line, and the
/// catalog owns the rest.
fn owners(segment: &Segment) -> Vec<(Owner, u64)> {
    let mut rest = estimate(&segment.text);
    let mut owners = Vec::new();
    if segment.kind == SegmentKind::Catalog {
        for line in segment.text.lines() {
            let Some(item) = line.strip_prefix("- ") else { continue };
            let name = item.split(": ").next().unwrap_or(item);
            let name = if segment.name == "agents" { format!("agent {name}") } else { name.into() };
            let tokens = estimate(line).min(rest);
            rest -= tokens;
            owners.push((Owner { kind: segment.kind, name }, tokens));
        }
    }
    owners.insert(0, (Owner::new(segment.kind, &segment.name), rest));
    owners
}
