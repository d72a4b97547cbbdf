//! Runs an agent in a child thread, which starts with nothing of its parent's talk.

mod background;

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use background::Background;
use futures_util::future::{BoxFuture, join_all};
use gremio_catalog::contract::PassFail;
use gremio_catalog::permission::{Action, Policy, Verdict};
use gremio_catalog::{Agent, Catalog, Mode};
use gremio_llm::{Part, Reply};
use gremio_sys::lock;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::calls::INTERRUPTED_WHILE_RUNNING;
use crate::composer::Message;
use crate::error::Halt;
use crate::files::FileStamps;
use crate::history::Child;
use crate::journal::Journal;
use crate::requests::UsageMeter;
use crate::scope::{Lineage, TurnScope};
use crate::shared::ThreadShared;
use crate::turn::{Delegation, Turn, TurnSetup};
use crate::{
    Actor, EventKind, Model, ModelRequest, Outcome, Status, ThreadId, ToolError, ToolOutput,
    TurnError,
};

/// This starts the line of a result that gives a subagent's id.
pub(crate) const ID_NOTE: &str = "[agent id: ";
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
    /// The earlier subagent that is to go on, with all that it has seen.
    pub resumed: Option<Child>,
}

impl<'a> SubagentRequest<'a> {
    pub fn new(agent: &'a Agent, message: Message) -> Self {
        Self { agent, message, model: None, worktree: false, resumed: None }
    }
}

/// A request that the caller's log has taken in, and that has yet to run.
struct Accepted {
    child: ThreadId,
    agent: Agent,
    message: Message,
    model: Model,
    by: Actor,
    wants_worktree: bool,
    is_resumed: bool,
}

/// How a subagent's work ended. The result is an error if it could not start.
struct Ended {
    child: ThreadId,
    agent: String,
    result: Result<Outcome, TurnError>,
}

impl Ended {
    fn event(&self) -> EventKind {
        let usage = self.result.as_ref().map(|outcome| outcome.usage).unwrap_or_default();
        EventKind::SubagentFinished { agent: self.agent.clone(), child: self.child.clone(), usage }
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
    /// The children whose end is not in the log yet.
    working: Mutex<HashSet<ThreadId>>,
    background: Background,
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
        Self {
            background: Background::new(&scope.lineage.cancel),
            sent_back: Mutex::default(),
            working: Mutex::default(),
            shared,
            scope,
            journal,
            usage,
            model,
            slots,
        }
    }

    /// The subagent with this id, if it is this thread's own.
    pub fn child(&self, id: &str) -> Option<Child> {
        self.journal.history().children.get(id).cloned()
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

    /// Runs a subagent on the model's behalf. Only its answer comes back, as a tool result, which
    /// `gives_id` for a caller that can resume it.
    pub async fn answer_for_model(
        &self,
        request: SubagentRequest<'_>,
        gives_id: bool,
    ) -> Result<ToolOutput, ToolError> {
        let ended = self.run_to_end(request, self.scope.actor()).await;
        let Ended { child, agent, result } = ended.map_err(|error| self.explain(&error))?;
        let outcome = result.map_err(|error| self.explain(&error))?;
        let mut output = self.report(&agent, &outcome);
        if gives_id {
            output.text += &format!("\n\n{ID_NOTE}{child}]");
        }
        Ok(output)
    }

    fn explain(&self, error: &TurnError) -> String {
        self.shared.host.explain(error)
    }

    /// What the model is told of a subagent's outcome.
    fn report(&self, agent: &str, outcome: &Outcome) -> ToolOutput {
        let Outcome { status, answer, error, .. } = outcome;
        let limit = 2 * self.scope.model.output_limit();
        match status {
            Status::Done if answer.is_empty() => ToolOutput::text("(no answer)"),
            Status::Done if answer.len() > limit => {
                let start = &answer[..answer.floor_char_boundary(limit)];
                ToolOutput::text(format!("{start}{ANSWER_CUT}"))
            }
            Status::Done => ToolOutput::text(answer),
            Status::Failed => {
                let error = error.as_deref().unwrap_or_default();
                ToolOutput::error(format!("The agent `{agent}` failed: {error}"))
            }
            Status::Interrupted => ToolOutput::error(INTERRUPTED_WHILE_RUNNING),
        }
    }

    /// Runs every agent that a person's message names, and logs their answers as one reply.
    pub async fn answer_for_person(&self, mut message: Message) -> Result<Outcome, Halt> {
        let agents = std::mem::take(&mut message.agents);
        let mut running = Vec::new();
        for agent in &agents {
            let request = SubagentRequest::new(agent, message.clone());
            running.push(self.run_to_end(request, Actor::Person));
        }
        let mut whole = Outcome::default();
        let mut answers = Vec::new();
        for (agent, ended) in agents.iter().zip(join_all(running).await) {
            let outcome = ended?.result?;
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

    async fn run_to_end(
        &self,
        request: SubagentRequest<'_>,
        by: Actor,
    ) -> Result<Ended, TurnError> {
        let accepted = self.accept(request, by).await?;
        let ended = self.work(accepted, self.scope.lineage.cancel.clone()).await;
        self.journal.record(Actor::Gremio, ended.event()).await?;
        lock(&self.working).remove(&ended.child);
        Ok(ended)
    }

    /// Chooses the subagent's thread and model, and logs its start.
    async fn accept(&self, request: SubagentRequest<'_>, by: Actor) -> Result<Accepted, TurnError> {
        let SubagentRequest { agent, mut message, model: mut asked, worktree, resumed } = request;
        self.count_against_limits()?;
        let is_resumed = resumed.is_some();
        let mut wants_worktree = worktree || agent.worktree;
        let mut child = ThreadId::random();
        if let Some(earlier) = resumed {
            child = earlier.thread;
            asked = asked.or(earlier.model);
            // What it remembers is true only of the checkout that it worked in.
            wants_worktree = earlier.wants_worktree;
        }
        let skill = message.invocation.as_ref().map(|(skill, _)| skill);
        let wanted = ModelRequest { agent, skill, asked: asked.as_deref() };
        let (model, warning) =
            wanted.choose(&*self.shared.host, &self.scope.catalog(), &self.model)?;
        message.notices.extend(warning);
        if !lock(&self.working).insert(child.clone()) {
            return Err(TurnError::SubagentBusy { child });
        }
        tracing::debug!(agent = agent.name, %child, model = model.id, "subagent started");
        let started = EventKind::SubagentStarted {
            agent: agent.name.clone(),
            child: child.clone(),
            resumed: is_resumed,
            model: asked,
            worktree: wants_worktree,
        };
        self.journal.record(by.clone(), started).await?;
        Ok(Accepted { child, agent: agent.clone(), message, model, by, wants_worktree, is_resumed })
    }

    /// The future is boxed, since subagents start subagents.
    fn work(&self, accepted: Accepted, cancel: CancellationToken) -> BoxFuture<'_, Ended> {
        Box::pin(async move {
            let _slot = self.slots.acquire().await;
            let child = accepted.child.clone();
            let agent = accepted.agent.name.clone();
            let catalog = self.scope.catalog();
            // A worktree writes to `.git`, and an agent that cannot edit has no use for one.
            let result = if accepted.wants_worktree
                && !self.scope.policy().for_subagent(&catalog, &accepted.agent).hides("edit")
            {
                self.run_in_worktree(accepted, cancel).await
            } else {
                self.run(accepted, cancel, catalog).await
            };
            Ended { child, agent, result }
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
        accepted: Accepted,
        cancel: CancellationToken,
    ) -> Result<Outcome, TurnError> {
        let places = &self.scope.places;
        let isolating = self.shared.host.isolate(places, &accepted.child);
        let worktree = isolating.await.map_err(TurnError::Host)?;
        let below_root = places.cwd.strip_prefix(&places.root).unwrap_or(Path::new(""));
        let same_folder = worktree.root().join(below_root);
        let cwd = if same_folder.is_dir() { &same_folder } else { worktree.root() };
        let catalog = Arc::new(self.scope.catalog().moved_to(places.at(cwd)));
        let mut result = self.run(accepted, cancel, catalog).await;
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
        accepted: Accepted,
        cancel: CancellationToken,
        catalog: Arc<Catalog>,
    ) -> Result<Outcome, TurnError> {
        let Accepted { child, agent, mut message, mut model, by, is_resumed, .. } = accepted;
        message.notices.extend(self.shared.prepare_model(&mut model, &child, &cancel).await);
        let journal = self.shared.open_journal(child.clone()).await?;
        if is_resumed && journal.history().last_seq == 0 {
            return Err(TurnError::SubagentGone { child });
        }
        let has_own_worktree = catalog.places.root != self.scope.places.root;
        let setup = TurnSetup {
            shared: self.shared.clone(),
            journal,
            policy: self.scope.policy().for_subagent(&catalog, &agent),
            lineage: Lineage { cancel, ..self.scope.lineage.of_subagent(has_own_worktree) },
            stamps: FileStamps::default(),
            delegation: Delegation::on(&model),
            agent,
            catalog,
            model,
        };
        let mut turn = setup.build();
        let result = self.have_answer(&mut turn, message, by).await;
        let outcome = turn.end(result).await;
        self.usage.add(outcome.usage);
        Ok(outcome)
    }

    async fn have_answer(
        &self,
        child: &mut Turn,
        message: Message,
        by: Actor,
    ) -> Result<Outcome, Halt> {
        child.prompt.checkout.start_look();
        child.begin(Some(self.journal.thread.clone()), &message.notices).await?;
        let hook_context = Vec::from_iter(child.hooks.subagent_start().await);
        child.answer(message, by, hook_context).await
    }
}
