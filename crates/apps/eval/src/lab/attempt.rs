//! One worker: it sets the scene for a trial, plays it, and says what came of it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use gremio_agent::{Model, ThreadId};
use gremio_catalog::contract::Output;
use gremio_catalog::trust::Trust;
use gremio_catalog::{Catalog, HardLimits, Places, builtin_tools};
use gremio_host::{Checked, Finder};
use gremio_llm::Usage;
use gremio_session::{Builder, Session, agent_named, default_agent};

use super::Runner;
use crate::choice::Choice;
use crate::copy::Slot;
use crate::experiment::{Arm, Experiment, Spot};
use crate::grade::review;
use crate::meter::Tap;
use crate::play::{Script, TrialContext, Work};
use crate::replay::Replay;
use crate::suite::{Case, Goal, Suite};
use crate::trial::{Graded, Status, Trial, cut};
use crate::{Error, Result, Results};

pub(super) struct Worker<'a> {
    lab: &'a Runner<'a>,
    experiment: &'a Experiment,
    results: &'a Results,
    slot: Option<Slot<'a>>,
    hidden: Vec<PathBuf>,
    finder: Arc<Finder>,
}

/// A trial under way. Its steps fail with what makes it an error.
pub(super) struct Attempt<'a> {
    pub lab: &'a Runner<'a>,
    pub suite: &'a Suite,
    pub arm: &'a Arm,
    pub case: &'a Case,
    pub scene: &'a TrialContext,
    pub folder: &'a Path,
    pub work: Work,
    pub trial: Trial,
}

pub(super) type Step<T = ()> = std::result::Result<T, String>;

impl<'a> Worker<'a> {
    pub fn new(
        lab: &'a Runner,
        experiment: &'a Experiment,
        results: &'a Results,
        worker: usize,
        workers: usize,
    ) -> Result<Self> {
        let mut hidden = gremio_host::sealed(lab.places()).to_vec();
        if let Some(stage) = &lab.stage {
            hidden.extend(
                stage.others(worker, workers)?.into_iter().chain(stage.hidden.iter().cloned()),
            );
        }
        let slot = lab.stage.as_ref().map(|stage| Slot::new(stage, worker));
        let finder = lab.embedded.finder(lab.places()).into();
        Ok(Self { lab, experiment, results, slot, hidden, finder })
    }

    /// `None` when the run stopped before the trial could end.
    pub async fn attempt(&mut self, spot: Spot) -> Result<Option<Trial>> {
        let lab = self.lab;
        let study = &self.experiment.studies[spot.suite];
        let suite = &study.suite;
        let arm = &study.arms[spot.variant];
        let case = &study.suite.cases[spot.case];
        let folder = self.results.begin(spot)?;
        if self.experiment.offline {
            let catalog = if arm.edits.is_empty() {
                suite.catalog.clone()
            } else {
                self.stage(suite, arm, case)?
            };
            return Ok(Some(super::trigger::offline(&lab.matcher, &catalog, suite, case)));
        }
        let catalog = self.stage(suite, arm, case)?;
        // Hints are then the same in every trial. A fault leaves matching by words.
        let _ = self.finder.warm_up(&catalog);
        let choice =
            matches!(case.goal, Goal::Trigger { .. }).then(|| Choice::new(catalog.clone()));
        let replay = Replay::open(&folder, self.results.plan.key(spot), &catalog.places.root);
        let tap = Tap::new(lab.meter.clone(), replay, choice);
        let mut models = lab.models.clone();
        let wrapping = tap.clone();
        models.wrapper = Some(Arc::new(move |model| wrapping.wrap(model)));
        let mut builder =
            Session::builder().short_lived().with_models(models).with_finder(self.finder.clone());
        let machine = builder.share_machine(catalog.clone())?;
        let scene =
            TrialContext { catalog, machine, builder, tap, cancel: lab.cancel.child_token() };

        let (work, trial) = Default::default();
        let mut attempt =
            Attempt { lab, suite, arm, case, scene: &scene, folder: &folder, work, trial };
        let mut was_waiting = None;
        let clock = async {
            while let Ok(left) = Duration::try_from_secs_f64(
                lab.settings.timeout.as_secs_f64() - scene.tap.seconds(),
            ) {
                tokio::time::sleep(left + Duration::from_millis(1)).await;
            }
            // Another harness does not say what it waits for.
            was_waiting = Some(scene.tap.is_waiting_for_a_model() || arm.variant.harness.is_some());
            scene.cancel.cancel();
            std::future::pending().await
        };
        let played = tokio::select! {
            played = attempt.play(self.slot.as_mut().ok_or_else(unstaged)?) => played,
            never = clock => never,
        };
        if lab.cancel.is_cancelled() || scene.tap.is_cut_short() {
            return Ok(None);
        }
        let Attempt { work, mut trial, .. } = attempt;
        let late = format!("it took over {} s (--timeout)", lab.settings.timeout.as_secs());
        let mut error = scene.tap.failure().or(played.err());
        match was_waiting {
            Some(true) => {
                error = Some(format!("{late}, and may have been waiting for the provider"))
            }
            Some(false) => {
                (error, trial.checks) =
                    (None, vec![Graded::exact("It ends in time", (false, late))])
            }
            None => {}
        }
        trial.status = match (&error, trial.checks.iter().all(|check| check.passed)) {
            (Some(_), _) => Status::Error,
            (None, true) => Status::Passed,
            (None, false) => Status::Failed,
        };
        Ok(Some(Trial {
            error,
            transcript: work.transcript,
            tokens_left: work.tokens_left,
            ..trial
        }))
    }

    /// Gives the slot the project as this trial has it, and reads that.
    fn stage(&mut self, suite: &Suite, arm: &Arm, case: &Case) -> Result<Arc<Catalog>> {
        let slot = self.slot.as_mut().ok_or_else(unstaged)?;
        let real = self.lab.places();
        slot.reset()?;
        slot.deliver(suite, &arm.variant.name, &arm.edits)?;
        let start = slot
            .root
            .join(suite.catalog.places.cwd.strip_prefix(&real.root).unwrap_or("".as_ref()));
        slot.change(&start, &case.remove, &case.files)?;
        std::fs::create_dir_all(&start).map_err(crate::cannot("create", &start))?;

        let hard_limits = HardLimits {
            hidden: [&self.hidden[..], &arm.edits.hidden].concat(),
            read_only: vec![real.root.clone(), real.project().into()],
            network: self.lab.settings.network,
            ..HardLimits::default()
        };
        let places = Places {
            data: slot.data.clone(),
            hard_limits: Some(hard_limits.into()),
            ..real.at(&start)
        };
        // A power's digest has its path from the root, so what is trusted there is trusted here.
        let trust = if self.lab.settings.trusts_all {
            Trust::everything()
        } else {
            suite.catalog.trust.borrowed()
        };
        let mut catalog = Catalog::load(places, trust);
        catalog.settings.undo = false;
        Ok(catalog.into())
    }
}

fn unstaged() -> Error {
    Error::Failed("a trial has no copy of the project; please report this".into())
}

impl Attempt<'_> {
    async fn play(&mut self, slot: &mut Slot<'_>) -> Step {
        // A suite may come from a stranger, and its checks run what the agent wrote.
        if self.case.has_commands(&self.suite.catalog) && !self.lab.settings.trusts_all {
            self.needs_a_sandbox("the case has commands, which only --trust runs unconfined")?;
        }
        if let Some(line) = &self.case.setup {
            let Checked { code, output } = self.shell(line).await?;
            if code != Some(0) {
                return Err(format!(
                    "the setup command `{line}` failed: {}",
                    cut(output.trim(), 1000)
                ));
            }
        }
        let is_prepared = !self.arm.edits.is_empty()
            || !self.case.files.is_empty()
            || !self.case.remove.is_empty()
            || self.case.setup.is_some();
        match &self.case.goal {
            Goal::Trigger { should } => self.trigger(*should).await,
            Goal::Task(task) => {
                is_prepared
                    .then(|| slot.mark_start())
                    .transpose()
                    .map_err(|error| error.to_string())?;
                self.task(task, slot).await
            }
            Goal::Review(faults) => {
                self.converse(String::new()).await?;
                let (checks, score) = review::score(faults, &self.work, &self.scene.catalog.places);
                self.trial.checks.extend(checks);
                self.trial.review = Some(score);
                Ok(())
            }
        }
    }

    fn needs_a_sandbox(&self, why: &str) -> Step {
        let lack = self.lab.lack_of_a_sandbox.get_or_init(|| self.scene.lack_of_a_sandbox());
        lack.as_ref().map_or(Ok(()), |cause| Err(format!("{why}. {cause}")))
    }

    pub async fn shell(&self, line: &str) -> Step<Checked> {
        let thread = ThreadId::random();
        let ran = self.scene.cancel.run_until_cancelled(self.scene.machine.check(line, &thread));
        ran.await.ok_or("stopped")?.map_err(|error| error.to_string())
    }

    /// The model that was opened by this name, with its requests counted as the trial's.
    pub fn model(&self, name: &Option<String>) -> Step<Model> {
        let model = self.lab.opened.get(name).ok_or("no model is open; please report this")?;
        Ok(self.scene.tap.wrap(model.clone()))
    }

    /// A builder for one of the trial's sessions, on the model that was opened by this name.
    pub fn builder(&self, name: &Option<String>) -> Step<Builder> {
        let is_chosen = name.is_some() || self.lab.settings.model.is_some();
        Ok(self.scene.builder.clone().with_model(self.model(name)?, is_chosen))
    }

    /// The case's messages in a fresh thread. What it takes counts as the trial's own.
    pub async fn converse(&mut self, appended: String) -> Step {
        let scene = self.scene;
        let variant = &self.arm.variant;
        let started = self.scene.tap.seconds();
        let is_task = !matches!(self.case.goal, Goal::Trigger { .. });
        let subject = self.suite.subject.as_ref().filter(|subject| subject.is_agent);
        let own =
            subject.map(|it| &it.name).filter(|_| is_task && variant.delivery.keeps_its_form());
        let stated = self
            .case
            .agent
            .as_ref()
            .filter(|name| subject.is_none_or(|subject| subject.name != **name));
        // An older revision may lack the agent.
        let named =
            stated.or(own.filter(|it| {
                scene.catalog.agent(it).is_some() || self.arm.edits.remove.is_empty()
            }));
        let agent = named
            .map_or_else(|| default_agent(&scene.catalog), |it| agent_named(&scene.catalog, it));
        let mut agent = agent.map_err(|error| error.to_string())?.clone();
        if matches!(self.case.goal, Goal::Review(_)) {
            agent.contract.output = Output::PassFail;
        }
        let reference = self
            .arm
            .edits
            .reference
            .as_ref()
            .map(|reference| scene.catalog.places.root.join(reference));
        let script = Script {
            agent,
            agent_is_chosen: named.is_some(),
            messages: &self.case.messages,
            appended,
            reference,
        };
        let talked = match &variant.harness {
            Some(harness) => {
                harness.converse(scene, variant.model.as_deref(), &script, &mut self.work).await
            }
            None => {
                scene
                    .converse(self.builder(&self.lab.model_name(variant))?, &script, &mut self.work)
                    .await
            }
        };
        self.count(started);
        talked?;
        if scene.cancel.is_cancelled() || scene.tap.is_cut_short() || scene.tap.failure().is_some()
        {
            return Err("stopped".into());
        }
        // Its refused commands would otherwise count against the skill.
        if is_task && self.work.calls.iter().any(|(tool, _)| builtin_tools(tool) == ["bash"]) {
            self.needs_a_sandbox("the agent's commands cannot run")?;
        }
        let failure = self.work.failure.clone().filter(|_| is_task);
        self.trial
            .checks
            .extend(failure.map(|cause| Graded::exact("The agent finishes", (false, cause))));
        Ok(())
    }

    /// Adds the time since `started`, and all that was spent, to the trial's own.
    pub fn count(&mut self, started: f64) {
        self.trial.seconds += self.scene.tap.seconds() - started;
        let own = Some(self.scene.tap.take_usage())
            .filter(|it| self.arm.variant.harness.is_none() || it.input > 0);
        for usage in own.into_iter().chain(self.work.usage.take()) {
            *self.trial.usage.get_or_insert_default() += usage;
        }
        if let Some(usage) = self.trial.usage.as_mut().filter(|_| self.work.is_usage_partial) {
            *usage = Usage { cost: usage.cost, ..Usage::default() };
        }
    }
}
