//! Runs an agent in a child thread, which starts with nothing of its parent's talk.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;
use gremio_catalog::permission::{Action, Verdict};
use gremio_catalog::{Agent, Catalog, HookEvent, Mode};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::composer::Message;
use crate::journal::{Journal, lock};
use crate::{Actor, EventKind, ModelRequest, Outcome, Status, ThreadId, ToolOutput, Turn, TurnId};

/// A turn's place among the agents that one person's message set to work.
pub(crate) struct Family {
    pub id: TurnId,
    pub cancel: CancellationToken,
    pub depth: u64,
    pub isolated: bool,
    started: Arc<AtomicU64>,
    /// Each agent has its own, since a parent that waits must not starve its children.
    slots: Semaphore,
    /// The step at which a call to each agent was sent back for a missing input.
    pub sent_back: Mutex<HashMap<String, u64>>,
}

impl Family {
    pub fn new(id: TurnId, cancel: CancellationToken, catalog: &Catalog) -> Self {
        let slots = Semaphore::new(catalog.settings.limits.subagents_at_once.min(1024) as usize);
        Self {
            id,
            cancel,
            depth: 0,
            isolated: false,
            started: Arc::default(),
            slots,
            sent_back: Mutex::default(),
        }
    }

    fn child(&self, catalog: &Catalog, isolated: bool) -> Self {
        let depth = self.depth + 1;
        let isolated = isolated || self.isolated;
        let started = self.started.clone();
        Self {
            depth,
            isolated,
            started,
            ..Self::new(self.id.clone(), self.cancel.clone(), catalog)
        }
    }
}

pub(crate) struct SubagentRequest<'a> {
    pub agent: &'a Agent,
    pub message: Message,
    pub by: Actor,
    /// The name that the caller gave.
    pub model: Option<String>,
    pub worktree: bool,
}

impl Turn {
    /// The agents that the model is told of.
    pub(crate) fn subagents<'a>(&self, catalog: &'a Catalog) -> Vec<&'a Agent> {
        let policy = self.policy();
        let allowed = |agent: &Agent| {
            policy.judge(&Action::text("task", &agent.name)).verdict != Verdict::Deny
        };
        let deep = self.family.depth >= catalog.settings.limits.subagent_depth;
        catalog
            .agents
            .iter()
            .filter(|agent| {
                !deep && agent.mode != Mode::Primary && agent.model_invocable && allowed(agent)
            })
            .collect()
    }

    /// Fails when the subagent cannot start. Boxed, since subagents start subagents.
    pub(crate) fn delegate<'a>(
        &'a self,
        errand: SubagentRequest<'a>,
    ) -> BoxFuture<'a, Result<Outcome, String>> {
        Box::pin(async move {
            let limits = self.catalog().settings.limits;
            if self.family.depth >= limits.subagent_depth {
                return Err(format!(
                    "subagents may nest {} deep (`subagent_depth`); do the work yourself",
                    limits.subagent_depth
                ));
            }
            if self.family.started.fetch_add(1, Ordering::Relaxed) >= limits.subagents_per_turn {
                return Err(format!(
                    "one turn may start {} subagents (`subagents_per_turn`); do the rest yourself",
                    limits.subagents_per_turn
                ));
            }
            let _slot = self.family.slots.acquire().await;
            let child = ThreadId::random();
            // A worktree writes to `.git`, and an agent that cannot edit has no use for one.
            let edits = !self.policy().for_subagent(&self.catalog(), errand.agent).hides("edit");
            if !((errand.worktree || errand.agent.worktree) && edits) {
                return self.run_child(child, errand, self.catalog()).await;
            }
            let worktree = self.shared.host.isolate(&self.places, &child).await?;
            let inside = worktree
                .root()
                .join(self.places.cwd.strip_prefix(&self.places.root).unwrap_or("".as_ref()));
            let places = self.places.at(if inside.is_dir() { &inside } else { worktree.root() });
            let outcome =
                self.run_child(child, errand, Arc::new(self.catalog().moved_to(places))).await;
            let kept = worktree.close().await;
            if let Some(kept) = &kept {
                self.notice(kept).await;
            }
            outcome.map(|mut outcome| {
                outcome.answer.extend(
                    kept.filter(|_| outcome.verdict.is_none()).map(|kept| format!("\n\n[{kept}]")),
                );
                outcome
            })
        })
    }

    async fn run_child(
        &self,
        child: ThreadId,
        errand: SubagentRequest<'_>,
        catalog: Arc<Catalog>,
    ) -> Result<Outcome, String> {
        let SubagentRequest { agent, mut message, by, model, .. } = errand;
        let skill = message.invocation.as_ref().map(|(skill, _)| skill);
        let wish = ModelRequest { agent, skill, asked: model.as_deref() };
        let lent = self.shared.guests_model.as_ref().filter(|_| self.family.depth == 0);
        let (mut model, warning) =
            wish.choose(&*self.shared.host, &catalog, lent.unwrap_or(&self.model))?;
        message.notices.extend(warning);
        message.notices.extend(self.shared.prepare(&mut model, &child, &self.cancel).await);
        let failed = |error: crate::StoreError| error.to_string();
        let journal = Journal::open(self.shared.clone(), child.clone()).await.map_err(failed)?;
        let started =
            EventKind::SubagentStarted { agent: agent.name.clone(), child: child.clone() };
        self.journal.record(by.clone(), started).await.map_err(failed)?;
        let policy = self.policy().for_subagent(&catalog, agent);
        let family = self.family.child(&catalog, catalog.places.root != self.places.root);
        let turn = Turn::new(
            self.shared.clone(),
            Arc::new(journal),
            catalog,
            agent.clone(),
            model,
            policy,
            family,
        );
        let result = async {
            turn.begin(Some(self.thread().clone()), &message.notices).await?;
            let said =
                turn.fire(HookEvent::SubagentStart, Some(&agent.name), &[], Default::default).await;
            turn.answer(message, by, said.segment().into_iter().collect()).await
        };
        let outcome = turn.end(result.await).await;
        *lock(&self.usage) += outcome.usage;
        let finished =
            EventKind::SubagentFinished { agent: agent.name.clone(), child, usage: outcome.usage };
        self.journal.record(Actor::Gremio, finished).await.map_err(failed)?;
        Ok(outcome)
    }

    /// Delegates on the model's behalf: only the answer comes back, as a tool result.
    pub(crate) async fn delegate_for_model(
        &self,
        errand: SubagentRequest<'_>,
    ) -> Result<ToolOutput, String> {
        let name = &errand.agent.name;
        let Outcome { status, mut answer, error, .. } = self.delegate(errand).await?;
        let limit = 2 * self.output_limit();
        if answer.len() > limit {
            answer.truncate(answer.floor_char_boundary(limit));
            answer += "\n[cut here: the answer was too long; ask for a shorter one, or for a file]";
        }
        match status {
            Status::Done => {
                Ok(ToolOutput::text(if answer.is_empty() { "(no answer)".into() } else { answer }))
            }
            Status::Failed => {
                Err(format!("The agent `{name}` failed: {}", error.unwrap_or_default()))
            }
            Status::Interrupted => Err("Interrupted by the user; it may have partly run.".into()),
        }
    }
}
