//! A task's trial: the work, its loop if it has one, and then the checks.

use gremio_agent::composer::Message;
use gremio_catalog::Agent;
use gremio_catalog::contract::{Output, PassFail};
use gremio_session::until::{self, feedback, shell_verdict};
use gremio_session::{agent_named, default_agent};

use super::attempt::Attempt;
use crate::conversation::AgentWork;
use crate::error::TrialError;
use crate::grade::exact::ExactGrader;
use crate::grade::judge::JudgeInput;
use crate::results::OUTPUTS_FOLDER;
use crate::suite::{Check, Loop, Task, Test};
use crate::trial::{CheckOutcome, GradedCheck, Role};
use crate::workspace::{TreeChanges, WorkerCopy};

/// A judge is shown about half its window, and no more than this.
const MAX_JUDGE_INPUT_BYTES: u64 = 120_000;

impl Attempt<'_> {
    pub(super) async fn run_task(
        &mut self,
        task: &Task,
        copy: &WorkerCopy<'_>,
    ) -> Result<(), TrialError> {
        self.converse(String::new()).await?;
        if let Some(until) = &task.until {
            self.repeat_until(until, copy).await?;
        }
        let tree = copy.find_changes()?;
        let start = &self.context.catalog.places.cwd;
        let outputs = self.folder.join(OUTPUTS_FOLDER);
        self.trial.changes = copy.export_changes(&tree, start, &outputs)?;
        if let Err(error) = copy.edit(start, &[], &task.check_files) {
            let outcome = CheckOutcome::fail(error.to_string());
            let text = "The checks' files can be put in place";
            self.trial.checks.push(GradedCheck::exact(text, outcome));
        }

        let checks = self.applicable_checks(task);
        // Commands and judges go last, as they may change what the others look at.
        let mut order: Vec<(usize, &Check)> = checks.iter().copied().enumerate().collect();
        order.sort_by_key(|(_, check)| (check.is_judged(), check.is_command()));
        let mut graded = vec![GradedCheck::default(); checks.len()];
        for (position, check) in order {
            graded[position] = self.grade(check, task, copy, &tree).await?;
        }
        self.trial.checks.extend(graded);
        Ok(())
    }

    /// A check that the subject is loaded does not apply to a variant that took it away.
    fn applicable_checks<'t>(&self, task: &'t Task) -> Vec<&'t Check> {
        let is_about_subject = |check: &Check| match (&check.test, &self.suite.subject) {
            (Test::Skill { name, .. }, Some(subject)) => *name == subject.name,
            _ => false,
        };
        let mut checks: Vec<&Check> = task.checks.iter().collect();
        // A case with no other check keeps those, or it would pass without its skill.
        let has_other_checks = task.until.is_some() || !task.checks.iter().all(is_about_subject);
        if has_other_checks && !self.variant.form.is_as_written() {
            checks.retain(|check| !is_about_subject(check));
        }
        checks
    }

    async fn grade(
        &mut self,
        check: &Check,
        task: &Task,
        copy: &WorkerCopy<'_>,
        tree: &TreeChanges,
    ) -> Result<GradedCheck, TrialError> {
        let context = self.context;
        let grader =
            ExactGrader { context, copy, tree, work: &self.work, tokens: self.trial.tokens() };
        if let Some(outcome) = context.unless_cancelled(grader.grade(&check.test)).await? {
            return Ok(GradedCheck::exact(&check.text, outcome));
        }
        let judged = self.judge(task, check).await;
        self.trial.judge_usage += context.meter.take_usage();
        judged
    }

    /// Each round has a fresh thread, as in `run --until`. Its checks count as part of the work.
    async fn repeat_until(
        &mut self,
        until: &Loop,
        copy: &WorkerCopy<'_>,
    ) -> Result<(), TrialError> {
        let Loop { check: written, max_rounds } = until;
        let check = until::Check::new(written, &self.context.catalog)
            .map_err(|cause| TrialError::LoopCheck(cause.into()))?;
        for round in 1..=*max_rounds {
            let started = self.context.meter.seconds();
            let mut outcome = self.check_round(&check, copy).await?;
            self.count_time_and_usage(started);
            let ending = if outcome.passed { "passed" } else { "failed" };
            let note = format!("The check of round {round} {ending}\n{}", outcome.evidence);
            self.work.transcript.add(Role::Note, &note);
            if outcome.passed || round == *max_rounds || self.work.failure.is_some() {
                if outcome.passed {
                    outcome.evidence = format!("it passed in round {round}");
                }
                let text = format!("`{written}` passes within {max_rounds} rounds");
                self.trial.checks.push(GradedCheck::exact(&text, outcome));
                break;
            }
            self.converse(feedback(&outcome.evidence)).await?;
        }
        Ok(())
    }

    async fn check_round(
        &self,
        check: &until::Check,
        copy: &WorkerCopy<'_>,
    ) -> Result<CheckOutcome, TrialError> {
        if let until::Check::Shell(line) = check {
            let (passed, evidence) = shell_verdict(line, self.context.shell(line).await?)
                .map_err(|cause| TrialError::LoopCheck(cause.into()))?;
            return Ok(CheckOutcome { passed, evidence });
        }
        let changed: Vec<_> = copy.find_changes()?.changed().collect();
        let catalog = &self.context.catalog;
        let task = self.case.messages.join("\n\n");
        match check.step(default_agent(catalog)?, &catalog.places, &task, &changed) {
            until::Step::Turn { agent, message } => self.ask_for_verdict(*agent, *message).await,
            until::Step::Shell(_) => unreachable!("a shell check has returned above"),
        }
    }

    /// Has a PASS/FAIL agent answer one message. Fails when the agent gives no verdict.
    async fn ask_for_verdict(
        &self,
        agent: Agent,
        message: Message,
    ) -> Result<CheckOutcome, TrialError> {
        let name = agent.name.clone();
        let builder = self.builder(&self.runner.settings.judge_model)?.with_agent(agent, true);
        let mut work = AgentWork::default();
        self.context.run_thread(builder, [message].into_iter(), &mut work).await?;
        match work.verdict {
            Some(verdict) => Ok(CheckOutcome::new(verdict == PassFail::Pass, work.answer)),
            None => Err(TrialError::NoVerdict {
                agent: name,
                failure: work.failure.unwrap_or_default(),
            }),
        }
    }

    /// Has an agent judge a check, if the check or the suite names one, and otherwise a model.
    async fn judge(&self, task: &Task, check: &Check) -> Result<GradedCheck, TrialError> {
        let model = self.model(&self.runner.settings.judge_model)?;
        let room = (model.window * 2).min(MAX_JUDGE_INPUT_BYTES) as usize;
        let changes = &self.trial.changes;
        let input = JudgeInput::new(&self.case.messages, &task.expected, &self.work, changes, room);
        let (agent_name, prompt) = match (&check.test, &self.suite.judge) {
            (Test::Agent { name, prompt: Some(prompt) }, _) => (name, prompt.clone()),
            (Test::Agent { name, prompt: None }, _) => {
                (name, input.question("The work does the task, and meets your rules."))
            }
            (_, Some(name)) => {
                (name, input.question(&check.text) + "\n\nAnswer PASS only if the assertion holds.")
            }
            (_, None) => {
                let judging =
                    async { input.judge(&model, &check.text).await.map_err(TrialError::Judge) };
                return self.context.unless_cancelled(judging).await;
            }
        };
        let mut agent = agent_named(&self.context.catalog, agent_name)?.clone();
        agent.contract.output = Output::PassFail;
        let outcome = self.ask_for_verdict(agent, Message::plain(&prompt)).await?;
        Ok(GradedCheck {
            model_judged: true,
            judge: Some(agent_name.clone()),
            ..GradedCheck::exact(&check.text, outcome)
        })
    }
}
