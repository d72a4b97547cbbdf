//! The agent loop: ask the model, run its calls, and go on until it answers.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use gremio_catalog::permission::Policy;
use gremio_catalog::{Agent, Catalog, HookEvent, Places};
use gremio_llm::{AnswerFormat, Delta, ProviderError, Reply, Request, Stop, Usage};
use tokio_util::sync::CancellationToken;

use crate::answer::Checker;
use crate::calls::Step;
use crate::journal::{Journal, lock};
use crate::repeats::{Repeats, Repetition};
use crate::small::{Assignment, Guide};
use crate::subagent::Family;
use crate::thread::Shared;
use crate::{
    Actor, EventKind, Model, Outcome, Segment, Status, StoreError, ThreadId, Tool, Trigger, TurnId,
    Update,
};

/// How often a `Stop` hook may send the agent back to work in one turn.
const MAX_OBJECTIONS: u32 = 8;

/// How often one request may be made smaller after the provider has refused it.
const MAX_OVERFLOWS: u32 = 3;

/// After this many steps, a tiny model can only answer.
const TINY_STEPS: u64 = 4;

/// One agent's work on one message. Tools see the project through it.
pub struct Turn {
    pub(crate) shared: Arc<Shared>,
    pub(crate) journal: Arc<Journal>,
    pub(crate) agent: Agent,
    pub(crate) model: Model,
    pub(crate) cancel: CancellationToken,
    pub(crate) family: Family,
    pub(crate) places: Places,
    /// Both grow while it works: with the folders that it touches, and the skills that it loads.
    pub(crate) catalog: Mutex<Arc<Catalog>>,
    pub(crate) policy: Mutex<Arc<Policy>>,
    pub(crate) equipped: Mutex<Vec<Segment>>,
    pub(crate) tools: Mutex<Vec<Arc<dyn Tool>>>,
    /// Skills and apps that the opening message brings, before it is stored.
    pub(crate) foreseen: Mutex<Vec<EventKind>>,
    pub(crate) usage: Mutex<Usage>,
    pub(crate) step: AtomicU64,
    /// Set by a hook that answers `continue: false`.
    pub(crate) stopped_by_hook: Mutex<Option<String>>,
    /// The files that the current step wrote.
    pub(crate) written: Mutex<Vec<PathBuf>>,
    /// The open files whose shapes were attached again, once for each time.
    pub(crate) reshaped: Mutex<Vec<PathBuf>>,
    /// The catalog as it is listed, while nothing that it depends on changes.
    pub(crate) listed: Mutex<Option<Vec<Segment>>>,
}

/// Why a turn ends without an answer.
#[derive(Debug)]
pub(crate) enum Halt {
    Interrupted,
    Failed(String),
    /// At `max_steps`, at the agent's `steps`, or after too many continuations of one answer.
    OutOfSteps(String),
}

impl From<StoreError> for Halt {
    fn from(error: StoreError) -> Self {
        Self::Failed(error.to_string())
    }
}

impl Turn {
    pub(crate) fn new(
        shared: Arc<Shared>,
        journal: Arc<Journal>,
        catalog: Arc<Catalog>,
        agent: Agent,
        model: Model,
        mut policy: Policy,
        family: Family,
    ) -> Self {
        let history = journal.history();
        let threads =
            [&history.ancestors[..], &[family.id.thread.clone(), journal.thread.clone()]].concat();
        shared.host.adjust(&mut policy, &threads);
        history
            .skills
            .values()
            .flat_map(|skill| &skill.folder)
            .for_each(|it| policy.add_readable(it));
        let catalog = catalog.widened(&history.touched).map_or(catalog, Arc::new);
        drop(history);
        let tools = shared.tools.clone();
        Self {
            shared,
            journal,
            agent,
            model,
            cancel: family.cancel.clone(),
            family,
            places: catalog.places.clone(),
            catalog: catalog.into(),
            policy: Arc::new(policy).into(),
            equipped: Mutex::default(),
            tools: tools.into(),
            foreseen: Mutex::default(),
            usage: Mutex::default(),
            step: AtomicU64::new(0),
            stopped_by_hook: Mutex::default(),
            written: Mutex::default(),
            reshaped: Mutex::default(),
            listed: Mutex::default(),
        }
    }

    pub(crate) async fn converse(&self, assignment: Assignment) -> Result<Outcome, Halt> {
        let limit = self.catalog().settings.limits.max_steps;
        let mut checker = Checker::new(self)?;
        let mut repeats = Repeats::default();
        let mut objections = 0;
        let mut warned = false;
        let mut guide = Guide::new(self, assignment)?;
        let mut steps = self.agent.steps.or(self.is_tiny().then_some(TINY_STEPS));
        for step in 1..=limit {
            self.step.store(step, Ordering::Relaxed);
            if let Some(reason) = lock(&self.stopped_by_hook).take() {
                return Err(Halt::Failed(format!("stopped, as {reason}")));
            }
            self.take_news().await?;
            let must_answer = steps.is_some_and(|steps| step > steps);
            if steps == Some(step - 1) && !self.is_tiny() {
                self.tell("steps", "You have used all your steps. Answer now, without tools.")
                    .await?;
            }
            // Some servers, Ollama among them, cut a long prompt short without a word.
            if let Some(tokens) = self.make_room().await?
                && !std::mem::replace(&mut warned, true)
            {
                self.notice(&format!("the thread has about {tokens} tokens and the model's window is {}, so it may not see all of it", self.model.window)).await;
            }
            if !must_answer && guide.write_next_file().await? {
                self.refresh().await?;
                guide.take_steering().await?;
                continue;
            }
            let reply = guide.next_reply(must_answer).await?;
            self.record_reply(&reply).await?;
            if reply.calls().next().is_none() {
                // A job may still run, and set a file aside when no one is left to tell.
                self.shared.host.review_protected(self, &[]).await;
                if guide.take_steering().await? || !guide.accepts_answer().await? {
                    continue;
                }
                match checker.check(&reply).await? {
                    Ok(outcome) => match self.objection(&outcome, objections).await {
                        Some(reason) => {
                            objections += 1;
                            self.tell("hook", &format!("You are not done: {reason}")).await?;
                        }
                        None => return Ok(outcome),
                    },
                    Err(again) => self.tell(again.name, &again.text).await?,
                }
                continue;
            }
            if must_answer {
                self.close_open_calls().await?;
                if steps != self.agent.steps {
                    return Err(Halt::Failed(format!(
                        "{} made no headway with its tools; reword the task or use a larger model",
                        self.model.id
                    )));
                }
                return Err(Halt::OutOfSteps(format!(
                    "`{}` reached its limit of {} steps without answering; raise `steps` in its file",
                    self.agent.name,
                    step - 1
                )));
            }
            let Step { fingerprint, all_failed } = self.run_calls(&reply).await?;
            guide.observe(&reply, all_failed);
            if guide.is_stuck() || (self.is_tiny() && reply.stop == Stop::Length) {
                steps = Some(step);
            }
            self.refresh().await?;
            guide.take_steering().await?;
            match repeats.see(fingerprint) {
                Repetition::None => {}
                Repetition::Suspect => self.tell("repeat", "You keep repeating a call and getting the same result. Do something else, or answer.").await?,
                Repetition::Stuck => {
                    let tool = reply.calls().next().map_or("", |call| &call.name);
                    return Err(Halt::Failed(format!("stopped: the model kept repeating the same `{tool}` call with the same result; reword the task or try another model")));
                }
            }
        }
        Err(Halt::OutOfSteps(format!(
            "stopped at the step limit of {limit}; go on with `gremio run --continue`, or raise it with --max-steps"
        )))
    }

    /// Why the hooks will not let the agent stop yet.
    async fn objection(&self, outcome: &Outcome, earlier: u32) -> Option<String> {
        let fields = || serde_json::json!({"stop_hook_active": earlier > 0, "last_assistant_message": outcome.answer});
        let said = match self.family.depth {
            0 => self.fire(HookEvent::Stop, None, &[], fields).await,
            _ => self.fire(HookEvent::SubagentStop, Some(&self.agent.name), &[], fields).await,
        };
        let reason = said.block()?;
        if earlier < MAX_OBJECTIONS {
            return Some(reason);
        }
        self.notice(&format!("the turn ended after {MAX_OBJECTIONS} objections, though {reason}"))
            .await;
        None
    }

    pub(crate) fn request(&self, text_only: bool) -> Request {
        Request {
            text_only,
            temperature: self.agent.temperature,
            cache_key: self.thread().to_string(),
            answer_format: Checker::format(&self.agent),
            ..self.journal.history().request()
        }
    }

    /// Asks the model. `request` is called again if the thread has to be compacted first.
    pub(crate) async fn complete(
        &self,
        request: &(dyn Fn() -> Request + Sync),
    ) -> Result<Reply, Halt> {
        let mut overflows = 0;
        let reply = loop {
            let request = request();
            let is_file = matches!(request.answer_format, Some(AnswerFormat::File { .. }));
            let sink = |delta| {
                // A file's text is no answer, so it is shown only in passing, as reasoning is.
                let delta = match delta {
                    Delta::Text(text) if is_file => Delta::Reasoning(text),
                    other => other,
                };
                self.shared.publish(Update::Delta { thread: self.thread().clone(), delta })
            };
            let reply =
                self.cancel.run_until_cancelled(self.model.provider.complete(&request, &sink));
            let message = match reply.await.ok_or(Halt::Interrupted)? {
                Ok(reply) => break reply,
                Err(ProviderError::ContextOverflow(message)) => message,
                Err(error) => return Err(Halt::Failed(error.to_string())),
            };
            overflows += 1;
            let fix = match !self.catalog().settings.auto_compact {
                true => "send `/compact`, or switch `auto_compact` back on",
                false
                    if overflows <= MAX_OVERFLOWS
                        && self.compact(Trigger::Overflow, "").await?.is_some() =>
                {
                    continue;
                }
                false => {
                    "compaction cannot make it smaller, so shorten the message or use a larger model; `gremio context` shows what fills it"
                }
            };
            return Err(Halt::Failed(format!(
                "the thread no longer fits the context window of {}: {message}; {fix}",
                self.model.id
            )));
        };
        Ok(reply)
    }

    pub(crate) async fn record_reply(&self, reply: &Reply) -> Result<(), Halt> {
        *lock(&self.usage) += reply.usage;
        self.journal.record(self.actor(), EventKind::Reply(reply.clone())).await?;
        match reply.stop {
            Stop::Done => {}
            Stop::Length => {
                self.notice("the reply was cut short by the model's output limit").await
            }
            Stop::Refusal => {
                return Err(Halt::Failed(format!("{} declined to answer", self.model.id)));
            }
        }
        Ok(())
    }

    /// Closes the turn in the log, however it went.
    pub(crate) async fn end(&self, result: Result<Outcome, Halt>) -> Outcome {
        let mut outcome = match result {
            Ok(outcome) => outcome,
            Err(Halt::Interrupted) => Outcome { status: Status::Interrupted, ..Outcome::default() },
            Err(Halt::Failed(error)) => Outcome::failed(error),
            Err(Halt::OutOfSteps(error)) => {
                Outcome { is_out_of_steps: true, ..Outcome::failed(error) }
            }
        };
        outcome.usage = *lock(&self.usage);
        if self.family.depth == 0 {
            match self.shared.host.end_turn(self).await {
                Ok(changed) => outcome.changed = changed,
                Err(error) => self.notice(&error).await,
            }
        }
        let stored = match self.close_open_calls().await {
            Ok(()) => {
                self.journal.record(Actor::Gremio, EventKind::TurnEnded(outcome.clone())).await
            }
            failure => failure,
        };
        if let Err(error) = stored {
            (outcome.status, outcome.error) = (Status::Failed, Some(error.to_string()));
            outcome.is_out_of_steps = false;
            self.journal.announce(Actor::Gremio, EventKind::TurnEnded(outcome.clone()));
        }
        outcome
    }

    async fn tell(&self, name: &str, text: &str) -> Result<(), StoreError> {
        self.journal.record(Actor::Gremio, EventKind::Attached(Segment::message(name, text))).await
    }

    /// Tells people something. A log that cannot take it will stop the turn at its next event.
    pub async fn notice(&self, message: &str) {
        let notice = EventKind::Notice { message: message.into() };
        if self.journal.record(Actor::Gremio, notice.clone()).await.is_err() {
            self.journal.announce(Actor::Gremio, notice);
        }
    }

    /// Shows people the last lines of a command that is still running.
    pub fn show_output(&self, text: &str) {
        let mut text = text.to_string();
        self.shared.host.redact(&mut text);
        self.shared.publish(Update::Output { thread: self.thread().clone(), text });
    }

    pub(crate) fn actor(&self) -> Actor {
        Actor::Agent(self.agent.name.clone())
    }

    pub fn thread(&self) -> &ThreadId {
        &self.journal.thread
    }

    /// The person's turn that undo files this one's changes under; `None` in a private worktree.
    pub fn undo_id(&self) -> Option<&TurnId> {
        (!self.family.isolated).then_some(&self.family.id)
    }

    pub fn agent(&self) -> &Agent {
        &self.agent
    }

    pub fn places(&self) -> &Places {
        &self.places
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        lock(&self.catalog).clone()
    }

    pub fn policy(&self) -> Arc<Policy> {
        lock(&self.policy).clone()
    }

    pub(crate) fn change_policy(&self, change: impl FnOnce(&mut Policy)) {
        change(Arc::make_mut(&mut lock(&self.policy)));
    }

    /// The most bytes that one tool result may hold: about a quarter of a small window.
    pub fn output_limit(&self) -> usize {
        self.model.window.clamp(2_000, 30_000) as usize
    }
}
