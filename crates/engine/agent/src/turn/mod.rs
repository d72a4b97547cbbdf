//! One agent's work on one message.
//!
//! This file holds a turn's life from its first event to its last, and `steps` holds the loop in
//! the middle. `wiring` builds the parts, and `opening` decides who answers a person's message.

mod opening;
mod steps;
mod wiring;

use std::path::PathBuf;
use std::sync::Arc;

use gremio_catalog::Instruction;
pub(crate) use opening::PersonsTurn;
use tracing::Instrument;
pub(crate) use wiring::{Delegation, TurnSetup};

use crate::active::{ActiveSet, Pending};
use crate::asking::Asker;
use crate::calls::CallRunner;
use crate::compaction::Compactor;
use crate::composer::Message;
use crate::error::Halt;
use crate::files::OpenFiles;
use crate::hooks::Hooks;
use crate::intake::{Intake, ReadMessage};
use crate::journal::{Batch, Journal};
use crate::prompt::PromptBuilder;
use crate::requests::{Requester, UsageMeter};
use crate::scope::TurnScope;
use crate::skills::{Hints, SkillLoader};
use crate::small::Assignment;
use crate::steering::Steering;
use crate::subagents::Subagents;
use crate::tool_set::ToolSet;
use crate::{
    Actor, EventKind, FORMAT, Host, Outcome, Segment, Status, StoreError, ThreadId, ToolContext,
};

/// The parts of a turn. None of them knows of the turn: it calls them, in the right order.
pub(crate) struct Turn {
    host: Arc<dyn Host>,
    pub scope: Arc<TurnScope>,
    pub journal: Arc<Journal>,
    context: Arc<ToolContext>,
    pub active: Arc<ActiveSet>,
    pub hooks: Arc<Hooks>,
    pub skills: Arc<SkillLoader>,
    pub subagents: Arc<Subagents>,
    compactor: Arc<Compactor>,
    usage: Arc<UsageMeter>,
    asker: Arc<Asker>,
    /// Whether its agent took the turn over from the one that planned.
    pub builds_plan: bool,
    /// Whether the prompt has yet to say what a slow look at the checkout found.
    pub has_checkout_news: bool,
    /// A subagent has none: a person steers its caller, once it has returned.
    steering: Option<Arc<Steering>>,
    pub tools: ToolSet,
    pub calls: CallRunner,
    pub requester: Requester,
    pub open_files: OpenFiles,
    intake: Intake,
    pub prompt: PromptBuilder,
    hints: Hints,
}

impl Turn {
    /// Starts the turn in the log, after closing whatever a crash left open there.
    pub async fn begin(&self, parent: Option<ThreadId>, notices: &[String]) -> Result<(), Halt> {
        let mut batch = Batch::default();
        if self.journal.history().last_seq == 0 {
            let root = self.scope.places.root.clone();
            let cwd = self.scope.places.cwd.clone();
            batch.push(&Actor::Gremio, EventKind::Started { format: FORMAT, root, cwd, parent });
        }
        batch.push(&Actor::Gremio, EventKind::TurnStarted);
        self.journal.record_all(batch).await?;
        self.calls.close_open_calls().await?;
        for notice in notices {
            self.journal.notice(notice).await;
        }
        Ok(())
    }

    /// Has this turn's agent answer a message. `hook_context` is what hooks have added to it.
    pub async fn answer(
        &mut self,
        message: Message,
        by: Actor,
        hook_context: Vec<Segment>,
    ) -> Result<Outcome, Halt> {
        self.subagents.recover_answers().await?;
        self.skills.equip().await;
        let assignment = self.log_message(&message, by, hook_context).await?;
        if self.scope.is_dry_run {
            return Ok(Outcome::default());
        }
        self.work(assignment).await
    }

    /// Has this turn's agent carry out the plan that a person has just approved.
    async fn build_plan(&mut self) -> Result<Outcome, Halt> {
        self.skills.equip().await;
        self.tools.refresh().await;
        let note = self.mode_note();
        let prompt = self.prompt.changes(&self.tools);
        let mut batch = Batch::by(&Actor::Gremio, prompt.configured);
        batch.extend(&Actor::Gremio, prompt.appended);
        batch.attach(note);
        self.journal.record_all(batch).await?;
        self.work(Assignment::default()).await
    }

    /// Tells the model that it is no longer the agent that the talk so far shows. A new system
    /// prompt alone does not: models go on from what they last said that they could do.
    fn mode_note(&self) -> Option<Segment> {
        let earlier = self.journal.history().agent.clone();
        let now = &self.scope.agent.name;
        if earlier.is_empty() || earlier == *now {
            return None;
        }
        let can_edit = self.tools.offers("edit") || self.tools.offers("write");
        let editing = if can_edit { "You can now edit files." } else { "You cannot edit files." };
        let text = format!("Your mode has changed from `{earlier}` to `{now}`. {editing}");
        Some(Segment::message("mode", &text))
    }

    async fn work(&mut self, assignment: Assignment) -> Result<Outcome, Halt> {
        let span = tracing::debug_span!(
            "turn",
            thread = %self.journal.thread,
            agent = self.scope.agent.name,
            model = self.scope.model.id,
        );
        self.run_steps(assignment).instrument(span).await
    }

    /// Gives a person's message to the agents that it names. Their answers are the turn's.
    async fn hand_over(&self, mut message: Message) -> Result<Outcome, Halt> {
        let mut batch = Batch::default();
        // The thread's own agent is recorded all the same, for whoever continues the thread.
        if self.journal.history().agent.is_empty() {
            batch.extend(&Actor::Gremio, self.prompt.changes(&self.tools).configured);
        }
        batch.attach(message.overheard.take());
        batch.push(&Actor::Person, message.input(message.joined(&message.text), None));
        self.journal.record_all(batch).await?;
        self.subagents.answer_for_person(message).await
    }

    /// Closes the turn in the log, however it went.
    pub async fn end(&self, result: Result<Outcome, Halt>) -> Outcome {
        let mut outcome = match result {
            Ok(outcome) => outcome,
            Err(Halt::Interrupted) => Outcome { status: Status::Interrupted, ..Outcome::default() },
            Err(Halt::Failed(error)) => Outcome::default().failing(error, &*self.host),
        };
        // Their changes and their cost are this turn's.
        self.subagents.stop_background().await;
        outcome.usage = self.usage.total();
        if !self.scope.is_subagent() {
            match self.host.end_turn(&self.context).await {
                Ok(changed) => outcome.changed = changed,
                Err(error) => self.journal.notice(&error.to_string()).await,
            }
        }
        if let Err(error) = self.record_end(&outcome).await {
            outcome = outcome.failing(Arc::new(error.into()), &*self.host);
            self.journal.announce(EventKind::TurnEnded(outcome.clone()));
        }
        tracing::debug!(
            thread = %self.journal.thread,
            status = ?outcome.status,
            input_tokens = outcome.usage.input,
            output_tokens = outcome.usage.output,
            changed_files = outcome.changed.len(),
            "turn ended"
        );
        outcome
    }

    async fn record_end(&self, outcome: &Outcome) -> Result<(), StoreError> {
        self.calls.close_open_calls().await?;
        self.subagents.deliver_answers().await?;
        self.journal.record(Actor::Gremio, EventKind::TurnEnded(outcome.clone())).await
    }

    /// Logs a message with all that it brings, and returns what a small model is to do about it.
    async fn log_message(
        &mut self,
        message: &Message,
        by: Actor,
        hook_context: Vec<Segment>,
    ) -> Result<Assignment, Halt> {
        let ReadMessage { input, brought, assignment } =
            self.intake.read(message, &by, &self.tools, &self.hints, &mut self.open_files).await?;
        self.active.set_pending(Pending::brought_by(brought.kinds()));
        self.tools.refresh().await;
        let shapes = self.open_files.changed_shapes().await;
        self.prompt.checkout.finish_look().await;
        let prompt = self.prompt.changes(&self.tools);
        if prompt.configured.is_some() {
            for warning in self.tools.listed_in_vain() {
                self.journal.notice(&warning).await;
            }
        }

        let mut additions = Batch::by(&Actor::Gremio, prompt.appended);
        additions.attach(self.mode_note());
        additions.attach(hook_context);
        additions.attach(shapes);
        additions.append(brought);
        let mut batch = Batch::by(&Actor::Gremio, prompt.configured);
        batch.attach(message.overheard.clone());
        let is_small = self.scope.model.is_small();
        if is_small {
            // A small model goes on from whatever it read last, so that has to be the request.
            batch.append(additions);
            batch.push(&by, input);
        } else {
            batch.push(&by, input);
            batch.append(additions);
        }
        self.journal.record_all(batch).await?;
        if !message.files.is_empty() || is_small {
            self.refresh(&[]).await?;
        }
        Ok(assignment)
    }

    /// Brings in what the last step made relevant: the instructions, rules and skills of the files
    /// that it touched, the definitions that changed on disk, the tools of the skills and apps that
    /// it loaded, and the shapes of the open files that changed.
    async fn refresh(&mut self, written: &[PathBuf]) -> Result<(), StoreError> {
        let touched = self.journal.history().just_touched.clone();
        let is_due = |file: &Instruction| self.prompt.is_newly_due(file, &touched);
        let mut is_prompt_stale = self.scope.catalog().instructions.iter().any(is_due);
        if let Some(problems) = self.scope.reload_catalog(written, &touched) {
            tracing::debug!(new_problems = problems.len(), "catalog reloaded");
            is_prompt_stale = true;
            for problem in problems {
                let file = self.scope.places.show(&problem.path);
                self.journal.notice(&format!("{file}:{}: {}", problem.line, problem.message)).await;
            }
        }
        is_prompt_stale |= std::mem::take(&mut self.has_checkout_news);
        is_prompt_stale |= self.tools.has_one_come_or_gone();
        is_prompt_stale |= self.tools.refresh().await;

        let mut batch = Batch::default();
        if is_prompt_stale {
            let prompt = self.prompt.changes_with_fresh_listing(&self.tools);
            batch.extend(&Actor::Gremio, prompt.configured);
            batch.extend(&Actor::Gremio, prompt.appended);
        }
        batch.attach(self.open_files.changed_shapes().await);
        batch.attach(self.hints.for_files(&touched, &self.tools));
        self.journal.record_all(batch).await
    }
}
