//! The agent loop: ask the model, run its calls, and go on until it answers.

use gremio_llm::{Reply, Stop};

use super::Turn;
use crate::active::Pending;
use crate::answer::{AnswerChecker, Judgement};
use crate::asking::Ending;
use crate::calls::CallsReport;
use crate::composer::Message;
use crate::error::Halt;
use crate::journal::Batch;
use crate::repeats::{Repeats, Repetition};
use crate::small::{Assignment, Guide};
use crate::{Actor, Outcome, TurnError};

/// After this many steps, a tiny model can only answer.
const TINY_STEPS: u64 = 4;

const OUT_OF_STEPS: &str = "You have used all your steps. Answer now, without tools.";
const STOP_REPEATING: &str =
    "You keep repeating a call and getting the same result. Do something else, or answer.";
const NOT_FINAL: &str = "That reply was not final, as you had yet to hear from an agent. Give your \
    whole answer once all have answered.";

/// What the loop remembers from one step to the next.
struct Progress {
    /// The number of the current step, from 1.
    step: u64,
    /// The last step in which the model may call tools, if there is such a limit.
    last_tool_step: Option<u64>,
    checker: AnswerChecker,
    repeats: Repeats,
    /// How often a `Stop` hook has sent the agent back to work.
    objections: u32,
    has_warned_of_window: bool,
    /// The guide steers a small model, and does nothing for a large one.
    guide: Guide,
}

impl Progress {
    fn must_answer(&self) -> bool {
        self.last_tool_step.is_some_and(|last| self.step > last)
    }
}

impl Turn {
    pub(super) async fn run_steps(&mut self, assignment: Assignment) -> Result<Outcome, Halt> {
        let tiny_limit = self.scope.model.is_tiny().then_some(TINY_STEPS);
        let mut progress = Progress {
            step: 0,
            last_tool_step: self.scope.agent.steps.or(tiny_limit),
            checker: AnswerChecker::new(self.scope.clone(), self.journal.clone())?,
            repeats: Repeats::default(),
            objections: 0,
            has_warned_of_window: false,
            guide: self.guide(assignment)?,
        };
        if self.builds_plan {
            // What the person said while the plan waited may bear on its very first step.
            self.take_steering(&mut progress).await?;
        }
        let limit = self.scope.catalog().settings.limits.max_steps;
        for step in 1..=limit {
            progress.step = step;
            if let Some(outcome) = self.step(&mut progress).await? {
                return Ok(outcome);
            }
        }
        Err(TurnError::StepLimit { limit }.into())
    }

    /// Makes one request and acts on its reply. Returns the outcome if that reply is the answer.
    async fn step(&mut self, progress: &mut Progress) -> Result<Option<Outcome>, Halt> {
        self.prepare_request(progress).await?;
        let must_answer = progress.must_answer();
        let guide = &mut progress.guide;
        if !must_answer && guide.has_file_to_write() {
            let written = guide.write_next_file(&self.requester, &self.calls, &self.tools).await?;
            self.refresh(&written).await?;
            self.take_steering(progress).await?;
            return Ok(None);
        }
        let reply = guide.next_reply(&self.requester, must_answer).await?;
        self.requester.record(&reply).await?;
        if reply.calls().next().is_none() {
            return self.consider_answer(&reply, progress).await;
        }
        if must_answer {
            self.calls.close_open_calls().await?;
            return Err(self.called_too_late(progress).into());
        }
        self.has_checkout_news = self.prompt.checkout.finish_late_look().await;
        self.scope.follow_rules();
        let report = self.calls.run(&self.tools, &reply).await?;
        if self.hooks.stop_reason().is_none()
            && let Some(ending) = self.asker.take_ending()
        {
            return self.conclude(ending, progress).await;
        }
        self.follow_calls(&reply, report, progress).await?;
        Ok(None)
    }

    /// Ends the agent's work as one of its calls asked. What is posted stands in the thread as the
    /// agent's own reply, which no model wrote.
    async fn conclude(
        &mut self,
        ending: Ending,
        progress: &mut Progress,
    ) -> Result<Option<Outcome>, Halt> {
        // The end of this agent's work would stop its subagents, and lose theirs.
        while self.subagents.has_answers_to_come().await {
            let answer = self.scope.unless_interrupted(self.subagents.next_answer()).await;
            answer.ok_or(Halt::Interrupted)?;
            self.subagents.deliver_answers().await?;
        }
        match ending {
            Ending::Build => Ok(Some(Outcome::default())),
            Ending::Question(answer) => {
                self.requester.record(&Reply::from_text(&answer)).await?;
                Ok(Some(Outcome { answer, ..Outcome::default() }))
            }
            Ending::Plan(plan) => {
                let reply = Reply::from_text(&plan);
                self.requester.record(&reply).await?;
                self.consider_answer(&reply, progress).await
            }
        }
    }

    /// Brings the thread up to date, and within the window.
    async fn prepare_request(&mut self, progress: &mut Progress) -> Result<(), Halt> {
        tracing::debug!(step = progress.step, "step started");
        self.subagents.start_step();
        if let Some(reason) = self.hooks.stop_reason() {
            return Err(TurnError::StoppedByHook { reason }.into());
        }
        if self.intake.take_room_news(&mut self.open_files).await? {
            self.active.set_pending(Pending::default());
            self.refresh(&[]).await?;
        }
        self.subagents.deliver_answers().await?;
        let mut news = Batch::default();
        news.attach(self.host.job_news(&self.context).await);
        self.journal.record_all(news).await?;
        if progress.last_tool_step == Some(progress.step - 1) && !self.scope.model.is_tiny() {
            self.journal.tell_model("steps", OUT_OF_STEPS).await?;
        }
        // Some servers, Ollama among them, cut a long prompt short without a word.
        let tokens = self.compactor.make_room().await?;
        let window = self.scope.model.window;
        if tokens > window && !progress.has_warned_of_window {
            progress.has_warned_of_window = true;
            let warning = format!(
                "the thread has about {tokens} tokens and the model's window is {window}, so it \
                 may not see all of it"
            );
            self.journal.notice(&warning).await;
        }
        Ok(())
    }

    /// A reply with no calls ends the turn, unless a person, the guide, a subagent, the agent's
    /// contract or a hook has more to say.
    async fn consider_answer(
        &mut self,
        reply: &Reply,
        progress: &mut Progress,
    ) -> Result<Option<Outcome>, Halt> {
        // A job may still run, and set a file aside when no one is left to tell.
        self.host.review_protected(&self.context, &[]).await;
        if self.take_steering(progress).await? || !progress.guide.accepts_answer().await? {
            return Ok(None);
        }
        if self.subagents.has_answers_to_come().await {
            self.wait_for_subagent(progress).await?;
            return Ok(None);
        }
        let outcome = match progress.checker.check(reply, progress.step).await? {
            Judgement::Answer(outcome) => outcome,
            Judgement::FollowUp { name, text } => {
                tracing::debug!(why = name, "the reply is not yet the answer");
                self.journal.tell_model(name, &text).await?;
                return Ok(None);
            }
        };
        if let Some(reason) = self.hooks.before_stop(&outcome.answer, progress.objections).await {
            progress.objections += 1;
            self.journal.tell_model("hook", &format!("You are not done: {reason}")).await?;
            return Ok(None);
        }
        Ok(Some(outcome))
    }

    /// Waits until a subagent in the background has answered, or a person has spoken.
    async fn wait_for_subagent(&mut self, progress: &mut Progress) -> Result<(), Halt> {
        let steered = async {
            match &self.steering {
                Some(steering) => steering.arrival().await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            () = self.subagents.next_answer() => {}
            () = steered => {}
            () = self.scope.lineage.cancel.cancelled() => {}
        }
        if self.scope.is_interrupted() {
            return Err(Halt::Interrupted);
        }
        self.journal.tell_model("waiting", NOT_FINAL).await?;
        self.take_steering(progress).await?;
        Ok(())
    }

    async fn follow_calls(
        &mut self,
        reply: &Reply,
        report: CallsReport,
        progress: &mut Progress,
    ) -> Result<(), Halt> {
        progress.guide.observe(reply, report.all_failed, &self.tools);
        let is_rambling = self.scope.model.is_tiny() && reply.stop == Stop::Length;
        if progress.guide.is_stuck() || is_rambling {
            progress.last_tool_step = Some(progress.step);
        }
        self.refresh(&report.written).await?;
        self.take_steering(progress).await?;
        match progress.repeats.see(report.fingerprint) {
            Repetition::None => Ok(()),
            Repetition::Suspect => Ok(self.journal.tell_model("repeat", STOP_REPEATING).await?),
            Repetition::Stuck => {
                let tool = reply.calls().next().map(|call| call.name.clone()).unwrap_or_default();
                Err(TurnError::Repeating { tool }.into())
            }
        }
    }

    /// The failure of a model that called a tool when it could only answer.
    fn called_too_late(&self, progress: &Progress) -> TurnError {
        let agent = &self.scope.agent;
        if progress.last_tool_step == agent.steps {
            TurnError::AgentStepLimit { agent: agent.name.clone(), steps: progress.step - 1 }
        } else {
            TurnError::NoHeadway { model: self.scope.model.id.clone() }
        }
    }

    /// Logs what the person has said meanwhile, and returns whether any of it joined the turn.
    async fn take_steering(&mut self, progress: &mut Progress) -> Result<bool, Halt> {
        let Some(steering) = self.steering.clone() else { return Ok(false) };
        let mut has_joined = false;
        while let Some(message) = steering.take_next() {
            match self.log_steering(&message).await {
                Ok(()) => has_joined = true,
                Err(Halt::Failed(error)) => self.journal.notice(&self.host.explain(&error)).await,
                Err(Halt::Interrupted) => return Err(Halt::Interrupted),
            }
        }
        if has_joined {
            tracing::debug!("a person steered the turn");
            // Their word replaces whatever was read into the first message.
            progress.guide = self.guide(Assignment::default())?;
        }
        Ok(has_joined)
    }

    async fn log_steering(&mut self, message: &Message) -> Result<(), Halt> {
        for notice in &message.notices {
            self.journal.notice(notice).await;
        }
        let hook_context = Vec::from_iter(self.hooks.before_message(message).await?);
        self.log_message(message, Actor::Person, hook_context).await?;
        Ok(())
    }

    fn guide(&self, assignment: Assignment) -> Result<Guide, TurnError> {
        let scope = self.scope.clone();
        Guide::new(scope, self.journal.clone(), self.active.clone(), &self.tools, assignment)
    }
}
