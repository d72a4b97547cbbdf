//! Runs an agent in a child thread, which starts with nothing of its parent's talk.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use futures_util::future::{BoxFuture, join_all};
use gremio_catalog::contract::PassFail;
use gremio_catalog::permission::{Action, Policy, Verdict};
use gremio_catalog::{Agent, Catalog, Mode};
use gremio_llm::{Part, Reply};
use gremio_sys::lock;
use tokio::sync::Semaphore;

use crate::calls::INTERRUPTED_WHILE_RUNNING;
use crate::composer::Message;
use crate::error::Halt;
use crate::files::FileStamps;
use crate::journal::Journal;
use crate::requests::UsageMeter;
use crate::scope::TurnScope;
use crate::shared::ThreadShared;
use crate::turn::{Delegation, Turn, TurnSetup};
use crate::{
    Actor, EventKind, Model, ModelRequest, Outcome, Status, ThreadId, ToolError, ToolOutput,
    TurnError,
};

const MAX_SLOTS: u64 = 1024;
const ANSWER_CUT: &str =
    "\n[cut here: the answer was too long; ask for a shorter one, or for a file]";

/// The agents that a model may start, under its `policy` and at its `depth`.
pub(crate) fn callable<'a>(catalog: &'a Catalog, policy: &Policy, depth: u64) -> Vec<&'a Agent> {
    if depth >= catalog.settings.limits.subagent_depth {
        return Vec::new();
    }
    let is_callable = |agent: &&Agent| {
        agent.mode != Mode::Primary
            && agent.model_invocable
            && policy.judge(&Action::text("task", &agent.name)).verdict != Verdict::Deny
    };
    catalog.agents.iter().filter(is_callable).collect()
}

/// Work for a subagent.
pub(crate) struct SubagentRequest<'a> {
    pub agent: &'a Agent,
    pub message: Message,
    /// The name of the model that the caller asked for.
    pub model: Option<String>,
    /// Whether the caller asked for a separate checkout.
    pub worktree: bool,
}

impl<'a> SubagentRequest<'a> {
    pub fn new(agent: &'a Agent, message: Message) -> Self {
        Self { agent, message, model: None, worktree: false }
    }
}

/// Starts the subagents of one turn.
pub(crate) struct Subagents {
    shared: Arc<ThreadShared>,
    scope: Arc<TurnScope>,
    journal: Arc<Journal>,
    usage: Arc<UsageMeter>,
    /// The model that a subagent runs on, unless it names another.
    model: Model,
    /// Each agent has slots of its own, since a parent that waits must not starve its children.
    slots: Semaphore,
    sent_back: Mutex<SentBack>,
}

/// The agents to which a call was sent back for a missing input.
#[derive(Default)]
struct SentBack {
    in_earlier_steps: BTreeSet<String>,
    in_this_step: BTreeSet<String>,
}

impl Subagents {
    pub fn new(
        shared: Arc<ThreadShared>,
        scope: Arc<TurnScope>,
        journal: Arc<Journal>,
        usage: Arc<UsageMeter>,
        model: Model,
    ) -> Self {
        let at_once = scope.catalog().settings.limits.subagents_at_once.min(MAX_SLOTS);
        let slots = Semaphore::new(at_once as usize);
        Self { shared, scope, journal, usage, model, slots, sent_back: Mutex::default() }
    }

    /// The agents that the model is told of.
    pub fn callable<'a>(&self, catalog: &'a Catalog) -> Vec<&'a Agent> {
        callable(catalog, &self.scope.policy(), self.scope.lineage.depth)
    }

    /// Whether a call that lacks one of the agent's inputs should be sent back. That happens in one
    /// step only: a call in a later step is the model's considered word.
    pub fn should_send_back(&self, agent: &Agent) -> bool {
        let mut sent_back = lock(&self.sent_back);
        sent_back.in_this_step.insert(agent.name.clone());
        !sent_back.in_earlier_steps.contains(&agent.name)
    }

    pub fn start_step(&self) {
        let SentBack { in_earlier_steps, in_this_step } = &mut *lock(&self.sent_back);
        in_earlier_steps.append(in_this_step);
    }

    /// The names of the agents to which calls were sent back, in any step.
    pub fn sent_back(&self) -> BTreeSet<String> {
        let sent_back = lock(&self.sent_back);
        &sent_back.in_earlier_steps | &sent_back.in_this_step
    }

    /// Takes up what [`Self::sent_back`] gave in an earlier turn.
    pub fn remember_sent_back(&self, agents: BTreeSet<String>) {
        lock(&self.sent_back).in_earlier_steps = agents;
    }

    /// Runs a subagent on the model's behalf. Only its answer comes back, as a tool result.
    pub async fn answer_for_model(
        &self,
        request: SubagentRequest<'_>,
    ) -> Result<ToolOutput, ToolError> {
        let name = &request.agent.name;
        let started = self.start(request, self.scope.actor()).await;
        let Outcome { status, mut answer, error, .. } =
            started.map_err(|error| self.shared.host.explain(&error))?;
        match status {
            Status::Done if answer.is_empty() => Ok(ToolOutput::text("(no answer)")),
            Status::Done => {
                let limit = 2 * self.scope.model.output_limit();
                if answer.len() > limit {
                    answer.truncate(answer.floor_char_boundary(limit));
                    answer += ANSWER_CUT;
                }
                Ok(ToolOutput::text(answer))
            }
            Status::Failed => {
                Err(format!("The agent `{name}` failed: {}", error.unwrap_or_default()).into())
            }
            Status::Interrupted => Err(INTERRUPTED_WHILE_RUNNING.into()),
        }
    }

    /// Runs every agent that a person's message names, and logs their answers as one reply.
    pub async fn answer_for_person(&self, mut message: Message) -> Result<Outcome, Halt> {
        let agents = std::mem::take(&mut message.agents);
        let mut running = Vec::new();
        for agent in &agents {
            running.push(self.start(SubagentRequest::new(agent, message.clone()), Actor::Person));
        }
        let mut whole = Outcome::default();
        let mut answers = Vec::new();
        for (agent, outcome) in agents.iter().zip(join_all(running).await) {
            let outcome = outcome?;
            if let Some(error) = outcome.cause {
                return Err(Halt::Failed(error));
            }
            if outcome.status == Status::Interrupted {
                return Err(Halt::Interrupted);
            }
            if agents.len() > 1 {
                answers.push(format!("{}: {}", agent.name, outcome.answer));
            } else {
                answers.push(outcome.answer);
            }
            // One agent's FAIL is the verdict of all.
            if whole.verdict != Some(PassFail::Fail) {
                whole.verdict = outcome.verdict.or(whole.verdict);
            }
            whole.findings.extend(outcome.findings);
        }
        whole.answer = answers.join("\n\n");
        let text = Part::Text { text: whole.answer.clone(), replay: None };
        let reply = Reply { parts: vec![text], ..Reply::default() };
        self.journal.record(Actor::Agent(agents[0].name.clone()), EventKind::Reply(reply)).await?;
        Ok(whole)
    }

    /// Fails when the subagent cannot start. The future is boxed, since subagents start subagents.
    fn start<'a>(
        &'a self,
        request: SubagentRequest<'a>,
        by: Actor,
    ) -> BoxFuture<'a, Result<Outcome, TurnError>> {
        Box::pin(async move {
            self.count_against_limits()?;
            let _slot = self.slots.acquire().await;
            let child = ThreadId::random();
            let catalog = self.scope.catalog();
            let wants_worktree = request.worktree || request.agent.worktree;
            // A worktree writes to `.git`, and an agent that cannot edit has no use for one.
            if wants_worktree
                && !self.scope.policy().for_subagent(&catalog, request.agent).hides("edit")
            {
                self.run_in_worktree(child, request, by).await
            } else {
                self.run(child, request, by, catalog).await
            }
        })
    }

    fn count_against_limits(&self) -> Result<(), TurnError> {
        let limits = self.scope.catalog().settings.limits;
        let lineage = &self.scope.lineage;
        if lineage.depth >= limits.subagent_depth {
            return Err(TurnError::SubagentDepth { limit: limits.subagent_depth });
        }
        if lineage.subagents_started.fetch_add(1, Ordering::Relaxed) >= limits.subagents_per_turn {
            return Err(TurnError::SubagentCount { limit: limits.subagents_per_turn });
        }
        Ok(())
    }

    async fn run_in_worktree(
        &self,
        child: ThreadId,
        request: SubagentRequest<'_>,
        by: Actor,
    ) -> Result<Outcome, TurnError> {
        let places = &self.scope.places;
        let worktree = self.shared.host.isolate(places, &child).await.map_err(TurnError::Host)?;
        let below_root = places.cwd.strip_prefix(&places.root).unwrap_or(Path::new(""));
        let same_folder = worktree.root().join(below_root);
        let cwd = if same_folder.is_dir() { &same_folder } else { worktree.root() };
        let catalog = Arc::new(self.scope.catalog().moved_to(places.at(cwd)));
        let mut result = self.run(child, request, by, catalog).await;
        if let Some(where_work_is) = worktree.close().await {
            self.journal.notice(&where_work_is).await;
            // A verdict is read by a program, so nothing is added to it.
            if let Ok(outcome) = &mut result
                && outcome.verdict.is_none()
            {
                outcome.answer += &format!("\n\n[{where_work_is}]");
            }
        }
        result
    }

    async fn run(
        &self,
        child: ThreadId,
        request: SubagentRequest<'_>,
        by: Actor,
        catalog: Arc<Catalog>,
    ) -> Result<Outcome, TurnError> {
        let SubagentRequest { agent, mut message, model: asked, .. } = request;
        let skill = message.invocation.as_ref().map(|(skill, _)| skill);
        let wanted = ModelRequest { agent, skill, asked: asked.as_deref() };
        let (mut model, warning) = wanted.choose(&*self.shared.host, &catalog, &self.model)?;
        message.notices.extend(warning);
        let cancel = &self.scope.lineage.cancel;
        message.notices.extend(self.shared.prepare_model(&mut model, &child, cancel).await);

        let journal = self.shared.open_journal(child.clone()).await?;
        tracing::debug!(agent = agent.name, %child, model = model.id, "subagent started");
        let started =
            EventKind::SubagentStarted { agent: agent.name.clone(), child: child.clone() };
        self.journal.record(by.clone(), started).await?;
        let has_own_worktree = catalog.places.root != self.scope.places.root;
        let setup = TurnSetup {
            shared: self.shared.clone(),
            journal,
            agent: agent.clone(),
            policy: self.scope.policy().for_subagent(&catalog, agent),
            lineage: self.scope.lineage.of_subagent(has_own_worktree),
            stamps: FileStamps::default(),
            delegation: Delegation::on(&model),
            catalog,
            model,
        };
        let mut turn = setup.build();
        let result = self.have_answer(&mut turn, message, by).await;
        let outcome = turn.end(result).await;

        self.usage.add(outcome.usage);
        let finished =
            EventKind::SubagentFinished { agent: agent.name.clone(), child, usage: outcome.usage };
        self.journal.record(Actor::Gremio, finished).await?;
        Ok(outcome)
    }

    async fn have_answer(
        &self,
        child: &mut Turn,
        message: Message,
        by: Actor,
    ) -> Result<Outcome, Halt> {
        child.begin(Some(self.journal.thread.clone()), &message.notices).await?;
        let hook_context = Vec::from_iter(child.hooks.subagent_start().await);
        child.answer(message, by, hook_context).await
    }
}
