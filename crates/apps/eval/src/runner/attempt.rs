//! The steps that trials of every kind share: the set-up, and a conversation with the agent.

use std::path::Path;

use gremio_agent::Model;
use gremio_catalog::builtin_tools;
use gremio_catalog::contract::Output;
use gremio_host::Checked;
use gremio_llm::Usage;
use gremio_session::{Builder, agent_named, default_agent};

use super::Runner;
use crate::Variant;
use crate::conversation::{AgentWork, Script, TrialContext};
use crate::error::TrialError;
use crate::grade::review;
use crate::suite::{Case, Goal, KnownFault, Suite};
use crate::trial::{CheckOutcome, GradedCheck, Trial, cut_middle};
use crate::variant::Edits;
use crate::workspace::WorkerCopy;

/// A trial under way. A step that fails makes the trial an error, which is not a failed check.
pub(super) struct Attempt<'a> {
    pub runner: &'a Runner<'a>,
    pub suite: &'a Suite,
    pub variant: &'a Variant,
    pub edits: &'a Edits,
    pub case: &'a Case,
    pub context: &'a TrialContext,
    /// The trial's folder among the results.
    pub folder: &'a Path,
    pub work: AgentWork,
    pub trial: Trial,
}

impl<'a> Attempt<'a> {
    pub async fn run(&mut self, copy: &mut WorkerCopy<'_>) -> Result<(), TrialError> {
        // A suite may come from a stranger, and its checks run what the agent wrote.
        if self.case.has_commands(&self.suite.catalog) && !self.runner.settings.trusts_all {
            self.require_sandbox("the case has commands, which only --trust runs unconfined")?;
        }
        if let Some(line) = &self.case.setup {
            let Checked { code, output } = self.context.shell(line).await?;
            if code != Some(0) {
                let output = cut_middle(output.trim(), 1000);
                return Err(TrialError::SetupFailed { line: line.clone(), output });
            }
        }
        match &self.case.goal {
            Goal::Trigger { should } => self.run_trigger(*should).await,
            Goal::Task(task) => {
                if self.starts_from_a_changed_copy() {
                    copy.record_start()?;
                }
                self.run_task(task, copy).await
            }
            Goal::Review(faults) => self.run_review(faults).await,
        }
    }

    fn starts_from_a_changed_copy(&self) -> bool {
        !self.edits.is_empty()
            || !self.case.files.is_empty()
            || !self.case.remove.is_empty()
            || self.case.setup.is_some()
    }

    async fn run_review(&mut self, faults: &[KnownFault]) -> Result<(), TrialError> {
        self.converse(String::new()).await?;
        let (checks, score) = review::score(faults, &self.work, &self.context.catalog.places);
        self.trial.checks.extend(checks);
        self.trial.review = Some(score);
        Ok(())
    }

    fn require_sandbox(&self, need: &'static str) -> Result<(), TrialError> {
        match self.runner.lack_of_a_sandbox.get_or_init(|| self.context.lack_of_a_sandbox()) {
            Some(lack) => Err(TrialError::NoSandbox { need, lack: lack.clone() }),
            None => Ok(()),
        }
    }

    /// The model that was opened by this name, with its requests counted as the trial's.
    pub fn model(&self, name: &Option<String>) -> Result<Model, TrialError> {
        let model = self.runner.open_models.get(name).ok_or(TrialError::ModelNotOpen)?;
        Ok(self.context.meter.wrap(model.clone()))
    }

    /// A builder for one of the trial's sessions, on the model that was opened by this name.
    pub fn builder(&self, name: &Option<String>) -> Result<Builder, TrialError> {
        let is_chosen = name.is_some() || self.runner.settings.model.is_some();
        Ok(self.context.builder.clone().with_model(self.model(name)?, is_chosen))
    }

    /// Sends the case's messages in a fresh thread, with `appended` after the first. What that
    /// takes counts as the trial's own.
    pub async fn converse(&mut self, appended: String) -> Result<(), TrialError> {
        let context = self.context;
        let started = context.meter.seconds();
        let script = self.script(appended)?;
        let result = match &self.variant.harness {
            Some(harness) => {
                let model = self.variant.model.as_deref();
                harness.converse(context, model, &script, &mut self.work).await
            }
            None => {
                let builder = self.builder(&self.runner.model_name(self.variant))?;
                context.converse(builder, &script, &mut self.work).await
            }
        };
        self.count_time_and_usage(started);
        result?;
        if context.cancel.is_cancelled()
            || context.meter.is_cut_short()
            || context.meter.provider_failure().is_some()
        {
            return Err(TrialError::Stopped);
        }
        if self.case.is_trigger() {
            return Ok(());
        }
        // Without a sandbox the agent's commands were refused, which would count against the skill.
        if self.work.calls.iter().any(|call| builtin_tools(&call.tool) == ["bash"]) {
            self.require_sandbox("the agent's commands cannot run")?;
        }
        if let Some(failure) = &self.work.failure {
            let outcome = CheckOutcome::fail(failure);
            self.trial.checks.push(GradedCheck::exact("The agent finishes", outcome));
        }
        Ok(())
    }

    /// Adds the time since `started`, and all that was spent, to the trial's own.
    pub fn count_time_and_usage(&mut self, started: f64) {
        self.trial.seconds += self.context.meter.seconds() - started;
        let metered = self.context.meter.take_usage();
        // Another harness's requests do not pass the meter, so nothing there does not mean free.
        if self.variant.harness.is_none() || metered.input > 0 {
            *self.trial.usage.get_or_insert_default() += metered;
        }
        if let Some(reported) = self.work.usage.take() {
            *self.trial.usage.get_or_insert_default() += reported;
        }
        if self.work.is_usage_partial
            && let Some(usage) = &mut self.trial.usage
        {
            *usage = Usage { cost: usage.cost, ..Usage::default() };
        }
    }

    fn script(&self, appended: String) -> Result<Script<'a>, TrialError> {
        let catalog = &self.context.catalog;
        let agent_name = self.agent_name();
        let mut agent = match agent_name {
            Some(name) => agent_named(catalog, name)?.clone(),
            None => default_agent(catalog)?.clone(),
        };
        if matches!(self.case.goal, Goal::Review(_)) {
            agent.contract.output = Output::PassFail;
        }
        Ok(Script {
            agent,
            agent_is_chosen: agent_name.is_some(),
            messages: &self.case.messages,
            appended,
            reference: self.edits.reference.as_ref().map(|file| catalog.places.root.join(file)),
        })
    }

    /// The agent that the case names, or else the agent under test. `None` is the default agent.
    fn agent_name(&self) -> Option<&'a str> {
        let subject = self.suite.subject.as_ref().filter(|subject| subject.is_agent);
        if let Some(name) = &self.case.agent
            && subject.is_none_or(|subject| subject.name != *name)
        {
            return Some(name);
        }
        // A trigger asks whether the default agent calls the subject.
        if self.case.is_trigger() || !self.variant.form.is_as_written() {
            return None;
        }
        let name = &subject?.name;
        // An older revision may lack the agent.
        let was_taken_away =
            self.context.catalog.agent(name).is_none() && !self.edits.remove.is_empty();
        if was_taken_away { None } else { Some(name) }
    }
}
