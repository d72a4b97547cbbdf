//! What people see of an agent's thread. It is stored in the same transaction as the thread's
//! events.

use gremio_agent::{Actor, Event, EventKind, Outcome};
use gremio_catalog::{Catalog, markdown};
use gremio_llm::Content;
use gremio_sys::text::one_line;

use super::{Claim, Job, enqueue};
use crate::edit::Edit;
use crate::event::{Author, Change, ChatMessage, EventBody, Finding, Status, Usage};
use crate::post::{Named, person_meant};
use crate::state::AgentState;
use crate::{Error, Limits, Result, store};

/// A room is shown this much of a tool's output. The thread holds the rest.
const MAX_OUTPUT_BYTES: usize = 4_000;
const MAX_PATCH_BYTES: usize = 100_000;
/// Only this many of an answer's mentions are looked up among those who are not in the room.
const MAX_MENTIONS_CHECKED: usize = 20;

/// Turns the events of one turn's thread into the room's.
#[derive(Clone, Copy)]
pub(super) struct Projection<'a> {
    pub claim: &'a Claim,
    /// The server's own catalog.
    pub catalog: &'a Catalog,
    pub limits: Limits,
}

/// An answer that was logged, and the other agents that it names.
struct LoggedAnswer {
    seq: u64,
    agents: Vec<String>,
}

impl Projection<'_> {
    /// Logs what the room should see of an event of the agent's thread, or of a subagent's.
    /// `started` is the room's event at which the turn began.
    pub async fn apply(&self, edit: &mut Edit<'_>, started: u64, event: &Event) -> Result<()> {
        let claim = self.claim;
        let Some(agent) = edit.state.agents.get_mut(&claim.agent) else { return Ok(()) };
        let is_own_thread = agent.thread == event.thread.0;
        if is_own_thread {
            if let EventKind::TurnEnded(outcome) = &event.kind {
                return self.end_turn(edit, outcome).await;
            }
            self.update_agent(agent, started, &event.kind);
        }
        if let Some(spent) = event.kind.usage() {
            let usage = edit.state.usage.entry(claim.job.person.clone()).or_default();
            *usage = usage.plus(spent);
        }
        if let Some(body) = self.room_event(event, is_own_thread) {
            edit.log(Author::agent(&claim.agent), body);
        }
        Ok(())
    }

    fn update_agent(&self, agent: &mut AgentState, started: u64, event: &EventKind) {
        match event {
            EventKind::Configured { model, window, .. } => {
                agent.model = Some(model.clone());
                agent.window = Some(*window);
            }
            EventKind::Input { .. } => agent.heard = self.claim.seq,
            // A reply with no model is a subagent's answer, passed on without a request.
            EventKind::Reply(reply) if !reply.model.is_empty() => {
                agent.tokens = reply.usage.input + reply.usage.output;
                agent.synced = started;
            }
            EventKind::Compacted(compaction) => agent.tokens = compaction.after,
            _ => {}
        }
    }

    fn room_event(&self, event: &Event, is_own_thread: bool) -> Option<EventBody> {
        let body = match &event.kind {
            // A reply with no calls is the answer, which is logged when the turn ends.
            EventKind::Reply(reply) if is_own_thread && reply.calls().next().is_some() => {
                let text = reply.text().trim().to_string();
                if text.is_empty() {
                    return None;
                }
                EventBody::Message(ChatMessage { text, is_aside: true, ..ChatMessage::default() })
            }
            EventKind::ToolStarted { call_id, tool, summary } => EventBody::ToolStarted {
                call: call_id.clone(),
                tool: tool.clone(),
                summary: cut(summary),
                subagent: if is_own_thread { None } else { Some(event.actor.name().into()) },
            },
            EventKind::ToolFinished { call_id, tool, content, is_error, change, .. } => {
                let texts: Vec<&str> = content.iter().filter_map(Content::as_text).collect();
                EventBody::ToolFinished {
                    call: call_id.clone(),
                    tool: tool.clone(),
                    output: cut(&texts.join("\n")),
                    is_error: *is_error,
                    change: change.as_ref().map(|change| self.shown_change(change)),
                }
            }
            EventKind::SkillLoaded { name, .. } if event.actor != Actor::Person => {
                EventBody::SkillLoaded { name: name.clone() }
            }
            EventKind::ApprovalAsked {
                approval, tool, summary, reason, change, grants, ..
            } => EventBody::ApprovalAsked {
                approval: approval.clone(),
                tool: tool.clone(),
                summary: summary.clone(),
                reason: reason.clone(),
                change: change.as_ref().map(|change| self.shown_change(change)),
                grants: grants.iter().map(|grant| grant.what.clone()).collect(),
                r#for: self.claim.job.person.clone(),
            },
            EventKind::Notice { message } | EventKind::Job { message, .. } => {
                EventBody::Notice { text: cut(message) }
            }
            _ => return None,
        };
        Some(body)
    }

    fn shown_change(&self, change: &gremio_agent::Change) -> Change {
        Change {
            path: self.catalog.places.show(&change.path),
            is_new: change.is_new,
            patch: change.patch.clone().filter(|patch| patch.len() <= MAX_PATCH_BYTES),
        }
    }

    /// Logs the turn's answer and its end, takes it off the queue, and wakes the agents it names.
    pub async fn end_turn(&self, edit: &mut Edit<'_>, outcome: &Outcome) -> Result<()> {
        let claim = self.claim;
        let answer = self.log_answer(edit, outcome).await?;
        let status = match outcome.status {
            gremio_agent::Status::Done => Status::Done,
            gremio_agent::Status::Failed => Status::Failed,
            gremio_agent::Status::Interrupted => Status::Interrupted,
        };
        let error = outcome.error.as_deref().map(|error| one_line(error, 1000));
        let usage = Usage::default().plus(outcome.usage);
        edit.log(Author::agent(&claim.agent), EventBody::TurnEnded { status, error, usage });
        let finished = store::turns::finish(&mut edit.transaction, claim).await?;
        // The agent's next turn is now first in its line.
        edit.has_work = true;
        let cost = outcome.usage.cost.unwrap_or_default();
        if let Some(fired) = &claim.job.fired
            && let Some(watch) = edit.state.watch_mut(fired.watch)
        {
            watch.cost += cost;
            watch.is_awake = false;
        }
        let was_stopped = finished.is_some_and(|turn| turn.is_stopped);
        if let Some(answer) = answer
            && !was_stopped
        {
            self.wake_named_agents(edit, &answer, cost).await?;
        }
        Ok(())
    }

    /// Returns `None` if the turn said nothing, or only reported a compaction.
    async fn log_answer(
        &self,
        edit: &mut Edit<'_>,
        outcome: &Outcome,
    ) -> Result<Option<LoggedAnswer>> {
        let by = Author::agent(&self.claim.agent);
        let text = outcome.answer.trim().to_string();
        if text.is_empty() {
            return Ok(None);
        }
        if self.claim.job.compact.is_some() {
            edit.log(by, EventBody::Notice { text });
            return Ok(None);
        }
        let mut named = Named::in_room(&edit.state, &text);
        named.agents.retain(|name| *name != self.claim.agent);
        let outsiders = self.outsiders_named(edit, &text).await?;
        let message = ChatMessage {
            text,
            mentions: named.all(),
            verdict: outcome.verdict.map(Into::into),
            findings: outcome.findings.iter().cloned().map(Finding::from).collect(),
            ..ChatMessage::default()
        };
        let seq = edit.log(by, EventBody::Message(message));
        if !outsiders.is_empty() {
            edit.notice(format!(
                "Not in this room, and so not told: {}. A person can /invite them.",
                outsiders.join(", ")
            ));
        }
        Ok(Some(LoggedAnswer { seq, agents: named.agents }))
    }

    /// The server's people and agents that a text names, and that are not in the room.
    async fn outsiders_named(&self, edit: &mut Edit<'_>, text: &str) -> Result<Vec<String>> {
        let Edit { transaction, room, state, .. } = edit;
        let mut outsiders = Vec::new();
        for (_, word) in markdown::mentions(text).into_iter().take(MAX_MENTIONS_CHECKED) {
            let name = person_meant(word);
            if outsiders.contains(&name) {
                continue;
            }
            let is_outside_agent =
                self.catalog.agent(word).is_some() && state.agent_called(word).is_none();
            if is_outside_agent || store::members::is_outsider(transaction, room, &name).await? {
                outsiders.push(name);
            }
        }
        Ok(outsiders)
    }

    /// The agents that are woken share what is left of this turn's hops and cost, so a chain is
    /// bounded however it branches.
    async fn wake_named_agents(
        &self,
        edit: &mut Edit<'_>,
        answer: &LoggedAnswer,
        spent: f64,
    ) -> Result<()> {
        let job = &self.claim.job;
        let count = answer.agents.len() as u64;
        if count == 0 || job.fired.is_some() {
            return Ok(());
        }
        let cost_left = job.cost - spent;
        let has_money = cost_left > 0.0;
        if !has_money || job.hops < count {
            let limit = if has_money {
                format!("{} hops", self.limits.hops)
            } else {
                format!("${:.2}", self.limits.chain_cost)
            };
            edit.notice(format!(
                "{} was not woken, as agents may wake each other only within {limit}. A person can \
                 mention it to go on.",
                answer.agents.join(", ")
            ));
            return Ok(());
        }
        let next = Job {
            person: job.person.clone(),
            hops: (job.hops - count) / count,
            cost: cost_left / count as f64,
            compact: None,
            fired: None,
        };
        for agent in &answer.agents {
            match enqueue(edit, agent, answer.seq, &next).await {
                Ok(()) => {}
                Err(Error::TooMany(reason)) => {
                    edit.notice(reason.to_string());
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

fn cut(text: &str) -> String {
    if text.len() <= MAX_OUTPUT_BYTES {
        return text.into();
    }
    format!("{}\n[cut here]", &text[..text.floor_char_boundary(MAX_OUTPUT_BYTES)])
}
