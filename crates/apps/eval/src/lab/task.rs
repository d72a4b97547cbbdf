//! A task's trial: the work, its loop if it has one, and then the checks.

use gremio_agent::composer::Message;
use gremio_catalog::Agent;
use gremio_catalog::contract::{Output, PassFail};
use gremio_session::until::{self, feedback, shell_verdict};
use gremio_session::{agent_named, default_agent};

use super::attempt::{Attempt, Step};
use crate::copy::Slot;
use crate::grade::exact::{Facts, Ruling};
use crate::grade::judge::JudgeInput;
use crate::play::Work;
use crate::suite::{Check, Task, Test};
use crate::trial::{Graded, Role};

/// A judge is shown about half its window, and no more than this.
const MAX_DOSSIER_BYTES: u64 = 120_000;

impl Attempt<'_> {
    pub(super) async fn task(&mut self, task: &Task, slot: &Slot<'_>) -> Step {
        let scene = self.scene;
        let failed = |error: crate::Error| error.to_string();
        self.converse(String::new()).await?;
        if let Some((written, rounds)) = &task.until {
            self.repeat(written, *rounds, slot).await?;
        }
        let survey = slot.survey().map_err(failed)?;
        let start = &scene.catalog.places.cwd;
        self.trial.changes =
            slot.changes(&survey, start, &self.folder.join("outputs")).map_err(failed)?;
        let is_placed = slot.change(start, &[], &task.check_files);
        self.trial.checks.extend(is_placed.err().map(|it| {
            Graded::exact("The checks' files can be put in place", (false, it.to_string()))
        }));

        let is_moot = |check: &&Check| {
            let is_subject = |name: &str| {
                self.suite.subject.as_ref().is_some_and(|subject| subject.name == name)
            };
            matches!(&check.test, Test::Skill { name, .. } if is_subject(name))
                && !self.arm.variant.delivery.keeps_its_form()
        };
        // A case with no other check would pass without its skill.
        let mut checks: Vec<&Check> = task.checks.iter().filter(|check| !is_moot(check)).collect();
        if checks.is_empty() && task.until.is_none() {
            checks = task.checks.iter().collect();
        }
        // Commands and judges go last, as they may change what the others look at.
        let mut order: Vec<usize> = (0..checks.len()).collect();
        order.sort_by_key(|at| {
            (checks[*at].is_judged(), matches!(checks[*at].test, Test::Command { .. }))
        });
        let mut graded = vec![Graded::default(); checks.len()];
        for at in order {
            let facts = Facts {
                scene,
                slot,
                survey: &survey,
                work: &self.work,
                tokens: self.trial.tokens(),
            };
            let decided = scene.cancel.run_until_cancelled(facts.decide(&checks[at].test)).await;
            graded[at] = match decided.unwrap_or(Err("stopped".into()))? {
                Some(ruling) => Graded::exact(&checks[at].text, ruling),
                None => {
                    let judged = self.judge(task, checks[at]).await;
                    self.trial.judge_usage += scene.tap.take_usage();
                    judged?
                }
            };
        }
        self.trial.checks.extend(graded);
        Ok(())
    }

    /// Each round has a fresh thread, as in `run --until`. Its checks count as part of the work.
    async fn repeat(&mut self, written: &str, rounds: u64, slot: &Slot<'_>) -> Step {
        let check =
            until::Check::new(written, &self.scene.catalog).map_err(|error| error.to_string())?;
        for round in 1..=rounds {
            let started = self.scene.tap.seconds();
            let (passed, said) = match &check {
                until::Check::Shell(line) => shell_verdict(line, self.shell(line).await?)
                    .map_err(|error| error.to_string())?,
                check => {
                    let changed: Vec<_> =
                        slot.survey().map_err(|error| error.to_string())?.changed().collect();
                    let catalog = &self.scene.catalog;
                    let usual = default_agent(catalog).map_err(|error| error.to_string())?;
                    let task = self.case.messages.join("\n\n");
                    match check.step(usual, &catalog.places, &task, &changed) {
                        until::Step::Turn { agent, message } => {
                            self.verdict(*agent, *message).await?
                        }
                        until::Step::Shell(_) => unreachable!("matched above"),
                    }
                }
            };
            self.count(started);
            let ending = if passed { "passed" } else { "failed" };
            self.work.note(Role::Note, &format!("The check of round {round} {ending}\n{said}"));
            if passed || round == rounds || self.work.failure.is_some() {
                let evidence = if passed { format!("it passed in round {round}") } else { said };
                self.trial.checks.push(Graded::exact(
                    &format!("`{written}` passes within {rounds} rounds"),
                    (passed, evidence),
                ));
                break;
            }
            self.converse(feedback(&said)).await?;
        }
        Ok(())
    }

    /// Fails when the agent gives none.
    async fn verdict(&self, agent: Agent, message: Message) -> Step<Ruling> {
        let name = agent.name.clone();
        let builder = self.builder(&self.lab.settings.judge_model)?.with_agent(agent, true);
        let mut work = Work::default();
        self.scene.thread(builder, [message].into_iter(), &mut work).await?;
        let verdict = work.verdict.ok_or_else(|| {
            format!("`{name}` gave no verdict: {}", work.failure.unwrap_or_default())
        })?;
        Ok((verdict == PassFail::Pass, work.answer))
    }

    async fn judge(&self, task: &Task, check: &Check) -> Step<Graded> {
        let model = self.model(&self.lab.settings.judge_model)?;
        let room = (model.window * 2).min(MAX_DOSSIER_BYTES) as usize;
        let dossier = JudgeInput::new(
            &self.case.messages,
            &task.expected,
            &self.work,
            &self.trial.changes,
            room,
        );
        let (name, text) = match (&check.test, &self.suite.judge) {
            (Test::Agent { name, prompt: Some(prompt) }, _) => (name, prompt.clone()),
            (Test::Agent { name, prompt: None }, _) => {
                (name, dossier.question("The work does the task, and meets your rules."))
            }
            (_, Some(name)) => (
                name,
                dossier.question(&check.text) + "\n\nAnswer PASS only if the assertion holds.",
            ),
            (_, None) => {
                let judged =
                    self.scene.cancel.run_until_cancelled(dossier.judge(&model, &check.text));
                return judged.await.unwrap_or(Err("stopped".into()));
            }
        };
        let mut agent =
            agent_named(&self.scene.catalog, name).map_err(|error| error.to_string())?.clone();
        agent.contract.output = Output::PassFail;
        let ruling = self.verdict(agent, Message::plain(&text)).await?;
        Ok(Graded {
            model_judged: true,
            judge: Some(name.clone()),
            ..Graded::exact(&check.text, ruling)
        })
    }
}
