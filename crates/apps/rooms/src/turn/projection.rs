//! What people see of an agent's thread. It is stored in the same transaction as the thread's events.

use gremio_agent::{Actor, Event, EventKind, Outcome};
use gremio_llm::Content;
use gremio_sys::text::one_line;

use super::queue::{Claim, Job};
use crate::db::values;
use crate::edit::Edit;
use crate::event::{Author, Body, Change, Said, Status, Usage};
use crate::post::{names_in, person_meant};
use crate::{Error, Result};

/// The thread holds the rest.
const MAX_OUTPUT_BYTES: usize = 4_000;
const MAX_PATCH_BYTES: usize = 100_000;

impl Edit<'_> {
    /// `started` is the room's event at which the turn began.
    pub(super) async fn project(
        &mut self,
        claim: &Claim,
        started: u64,
        event: &Event,
    ) -> Result<()> {
        let Some(seat) = self.state.agents.get_mut(&claim.agent) else { return Ok(()) };
        let is_own = seat.thread == event.thread.0;
        let places = &self.rooms.workspace.base.places;
        let change = |change: &Option<gremio_agent::Change>| {
            change.as_ref().map(|change| Change {
                path: places.show(&change.path),
                is_new: change.is_new,
                patch: change.patch.clone().filter(|it| it.len() <= MAX_PATCH_BYTES),
            })
        };
        let mut spent = None;
        let mut body = None;
        match &event.kind {
            EventKind::Configured { model, window, .. } if is_own => {
                (seat.model, seat.window) = (Some(model.clone()), Some(*window))
            }
            EventKind::Input { .. } if is_own => seat.heard = claim.seq,
            EventKind::Reply(reply) => {
                spent = Some(reply.usage);
                // One with no model is a subagent's answer, passed on without a request.
                if is_own && !reply.model.is_empty() {
                    (seat.tokens, seat.synced) = (reply.usage.input + reply.usage.output, started);
                }
                let text = reply.text().trim().to_string();
                if is_own && reply.calls().next().is_some() && !text.is_empty() {
                    body = Some(Body::Message(Said { text, is_aside: true, ..Said::default() }));
                }
            }
            EventKind::Compacted(compaction) => {
                spent = Some(compaction.usage);
                seat.tokens = if is_own { compaction.after } else { seat.tokens };
            }
            EventKind::ToolStarted { call_id, tool, summary } => {
                let subagent = (!is_own).then(|| event.actor.name().into());
                body = Some(Body::ToolStarted {
                    call: call_id.clone(),
                    tool: tool.clone(),
                    summary: cut(summary),
                    subagent,
                });
            }
            EventKind::ToolFinished { call_id, tool, content, is_error, change: made, .. } => {
                let output = cut(&content
                    .iter()
                    .filter_map(Content::as_text)
                    .collect::<Vec<_>>()
                    .join("\n"));
                body = Some(Body::ToolFinished {
                    call: call_id.clone(),
                    tool: tool.clone(),
                    output,
                    is_error: *is_error,
                    change: change(made),
                });
            }
            EventKind::SkillLoaded { name, .. } if event.actor != Actor::Person => {
                body = Some(Body::SkillLoaded { name: name.clone() })
            }
            EventKind::ApprovalAsked {
                approval,
                tool,
                summary,
                reason,
                change: wanted,
                grants,
                ..
            } => {
                body = Some(Body::ApprovalAsked {
                    approval: approval.clone(),
                    tool: tool.clone(),
                    summary: summary.clone(),
                    reason: reason.clone(),
                    change: change(wanted),
                    grants: grants.iter().map(|grant| grant.what.clone()).collect(),
                    r#for: claim.job.person.clone(),
                })
            }
            EventKind::Notice { message } => body = Some(Body::Notice { text: cut(message) }),
            EventKind::TurnEnded(outcome) if is_own => return self.end_turn(claim, outcome).await,
            _ => {}
        }
        if let Some(spent) = spent {
            let usage = self.state.usage.entry(claim.job.person.clone()).or_default();
            *usage = usage.plus(spent);
        }
        body.map(|body| self.log(Author::agent(&claim.agent), body));
        Ok(())
    }

    pub(super) async fn end_turn(&mut self, claim: &Claim, outcome: &Outcome) -> Result<()> {
        let by = Author::agent(&claim.agent);
        let text = outcome.answer.trim().to_string();
        let mut woken = (0, Vec::new());
        if claim.job.compact.is_some() && !text.is_empty() {
            self.log(by.clone(), Body::Notice { text });
        } else if !text.is_empty() {
            let (people, mut agents) = names_in(&self.state, &text);
            agents.retain(|name| *name != claim.agent);
            let absent = self.absent_in(&text).await?;
            let said =
                Said { text, mentions: [people, agents.clone()].concat(), ..Said::default() };
            woken = (
                self.log(
                    by.clone(),
                    Body::Message(said.judged(outcome.verdict, &outcome.findings)),
                ),
                agents,
            );
            if !absent.is_empty() {
                self.notice(format!(
                    "Not in this room, and so not told: {}. A person can /invite them.",
                    absent.join(", ")
                ));
            }
        }
        let status = match outcome.status {
            gremio_agent::Status::Done => Status::Done,
            gremio_agent::Status::Failed => Status::Failed,
            gremio_agent::Status::Interrupted => Status::Interrupted,
        };
        let error = outcome.error.as_deref().map(|error| one_line(error, 1000));
        self.log(
            by,
            Body::TurnEnded { status, error, usage: Usage::default().plus(outcome.usage) },
        );
        let ended = self
            .run(
                &format!("DELETE FROM turns WHERE {} RETURNING is_stopped", Claim::IS_HELD),
                claim.key(),
            )
            .await?;
        self.has_work = true;
        let woke_it = |it: &&mut crate::event::Watch| {
            claim.job.fired.as_ref().is_some_and(|fired| fired.watch == it.seq)
        };
        if let Some(watch) = self.state.watches.iter_mut().find(woke_it) {
            (watch.cost, watch.is_awake) =
                (watch.cost + outcome.usage.cost.unwrap_or_default(), false);
        }
        if ended.iter().all(|row| row.int(0) == 0) {
            self.wake(claim, woken.0, &woken.1, outcome.usage.cost.unwrap_or_default()).await?;
        }
        Ok(())
    }

    /// The server's people and agents that an answer names in vain.
    async fn absent_in(&mut self, text: &str) -> Result<Vec<String>> {
        let mut absent = Vec::new();
        for (_, word) in gremio_catalog::markdown::mentions(text).into_iter().take(20) {
            let name = person_meant(word);
            let sql = "SELECT 1 FROM people WHERE name = $2 AND name NOT IN (SELECT person FROM members WHERE room = $1)";
            let is_agent = self.rooms.workspace.base.agent(word).is_some()
                && self.state.agent_called(word).is_none();
            if !absent.contains(&name)
                && (is_agent || !self.run(sql, values![&name]).await?.is_empty())
            {
                absent.push(name);
            }
        }
        Ok(absent)
    }

    /// Those that it wakes share what is left of its allowance, so a chain is bounded however it branches.
    async fn wake(&mut self, claim: &Claim, seq: u64, agents: &[String], spent: f64) -> Result<()> {
        let job = &claim.job;
        let count = agents.len() as u64;
        let limits = self.rooms.limits;
        if count == 0 || job.fired.is_some() {
            return Ok(());
        }
        let hops = job.hops.checked_sub(count);
        let cost = job.cost - spent;
        let Some(hops) = hops.filter(|_| cost > 0.0) else {
            let limit = if cost > 0.0 {
                format!("{} hops", limits.hops)
            } else {
                format!("${:.2}", limits.chain_cost)
            };
            self.notice(format!("{} was not woken, as agents may wake each other only within {limit}. A person can mention it to go on.", agents.join(", ")));
            return Ok(());
        };
        let next = Job {
            person: job.person.clone(),
            hops: hops / count,
            cost: cost / count as f64,
            compact: None,
            fired: None,
        };
        for agent in agents {
            match self.enqueue(agent, seq, &next).await {
                Err(Error::TooMany(reason)) => drop(self.notice(reason)),
                other => other?,
            }
        }
        Ok(())
    }
}

fn cut(text: &str) -> String {
    let end = text.floor_char_boundary(MAX_OUTPUT_BYTES);
    format!("{}{}", &text[..end], if end < text.len() { "\n[cut here]" } else { "" })
}
