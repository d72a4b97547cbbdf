//! Runs an experiment's trials side by side, and stores each as it ends.

mod attempt;
mod task;
mod trigger;
mod worker;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use gremio_agent::Model;
use gremio_catalog::{Catalog, Places, resolve};
use gremio_host::{Finder, Keys, Models};
use gremio_llm::Usage;
use gremio_session::Embedded;
use gremio_sys::lock;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use worker::Worker;

use crate::experiment::Experiment;
use crate::meter::Meter;
use crate::plan::{Plan, TrialIndex};
use crate::replay::{self, Replay};
use crate::suite::Suite;
use crate::trial::{Status, Trial};
use crate::trial_meter::TrialMeter;
use crate::workspace::Workspace;
use crate::{AskError, Error, Limits, Result, Results, ResultsError, Shard, Stop, Variant};

/// After this many trials in a row end in an error, the rest would too.
const MAX_ERRORS_IN_A_ROW: usize = 5;
const DEFAULT_JOBS: usize = 4;
const WORKER_STACK_BYTES: usize = 8 << 20;

/// How a [`Runner`] runs trials.
#[derive(Clone, Default)]
pub struct Settings {
    /// The model that gremio's own trials and the judge run on, unless they name another.
    pub model: Option<String>,
    pub judge_model: Option<String>,
    /// How many trials run at once.
    pub jobs: Option<usize>,
    /// The longest that one trial may take.
    pub timeout: Duration,
    pub limits: Limits,
    /// Whether the agent's commands and fetches may use the network.
    pub network: bool,
    pub trusts_all: bool,
}

/// The counts of a run's trials so far.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    pub total: usize,
    pub passed: usize,
    pub failed: usize,
    pub errors: usize,
    /// How many of the trials that passed or failed were made by an earlier run.
    pub resumed: usize,
    pub spent: Usage,
}

impl Progress {
    fn count(&mut self, status: Status) {
        match status {
            Status::Passed => self.passed += 1,
            Status::Failed => self.failed += 1,
            Status::Error => self.errors += 1,
        }
    }
}

/// Runs experiments. Its methods block, and need a runtime that has threads of its own.
pub struct Runner<'a> {
    catalog: Arc<Catalog>,
    settings: Settings,
    embedded: &'a dyn Embedded,
    runtime: Handle,
    cancel: CancellationToken,
    meter: Arc<Meter>,
    models: Models,
    /// The matcher scores offline trials.
    matcher: Finder,
    /// The key is the name that a person gave, and `None` stands for the default model.
    open_models: HashMap<Option<String>, Model>,
    /// Why there is no sandbox, if there is none. It is probed when a trial first needs one.
    lack_of_a_sandbox: OnceLock<Option<String>>,
    /// The workspace is made when the first trial needs it.
    workspace: Option<Workspace>,
}

/// What the workers of one run share.
struct SharedRun<'a> {
    experiment: &'a Experiment,
    results: &'a Results,
    workers: usize,
    queue: Mutex<Box<dyn Iterator<Item = TrialIndex> + Send + 'a>>,
    progress: Mutex<Progress>,
    errors_in_a_row: AtomicUsize,
    show: &'a (dyn Fn(Progress) + Sync),
}

impl<'a> Runner<'a> {
    pub fn new(
        catalog: Arc<Catalog>,
        settings: Settings,
        embedded: &'a dyn Embedded,
    ) -> Result<Self> {
        let mut model_settings = catalog.settings.clone();
        model_settings.model = settings.model.clone().or(model_settings.model);
        let models = Models::new(Keys::load(&catalog.places), &model_settings, None)?;
        Ok(Self {
            embedded,
            runtime: Handle::current(),
            cancel: CancellationToken::new(),
            meter: Arc::new(Meter::new(settings.limits)),
            models,
            matcher: embedded.finder(&catalog.places),
            open_models: HashMap::new(),
            lack_of_a_sandbox: OnceLock::new(),
            workspace: None,
            catalog,
            settings,
        })
    }

    /// A function that ends the running trials at once. What they have paid for is kept.
    pub fn interrupter(&self) -> impl Fn() + Send + 'static {
        let meter = self.meter.clone();
        let cancel = self.cancel.clone();
        move || {
            meter.halt(Stop::Interrupted);
            cancel.cancel();
        }
    }

    pub fn places(&self) -> &Places {
        &self.catalog.places
    }

    /// Why the runner sends no more requests, if it sends none.
    pub fn stop(&self) -> Option<Stop> {
        self.meter.stop()
    }

    /// Opens a model, unless it is open already. That may download it.
    fn open_model(&mut self, name: &Option<String>) -> Result<&Model> {
        if !self.open_models.contains_key(name) {
            let named = name.as_ref().map(|name| self.models.choose(name)).transpose()?;
            let choice = named.as_ref().unwrap_or(&self.models.main);
            let mut model = match self.open_models.values().find(|open| open.id == choice.id()) {
                Some(open_by_another_name) => open_by_another_name.clone(),
                None => {
                    gremio_session::reach_model(&self.models, choice, &self.catalog, self.embedded)?
                }
            };
            let preparing = model.prepare(gremio_llm::Preparation::Look, &|_| {});
            self.runtime.block_on(self.cancel.run_until_cancelled(preparing));
            self.open_models.insert(name.clone(), model);
        }
        Ok(&self.open_models[name])
    }

    /// The name that a variant's model is opened by.
    fn model_name(&self, variant: &Variant) -> Option<String> {
        if variant.model == self.settings.model { None } else { variant.model.clone() }
    }

    /// Runs `work` with the default model, within the run's limits.
    pub(crate) fn with_model<T>(
        &mut self,
        work: impl AsyncFnOnce(&Model) -> Result<T, AskError>,
    ) -> Result<T> {
        let meter = TrialMeter::new(self.meter.clone(), Replay::default(), None);
        let model = meter.wrap(self.open_model(&None)?.clone());
        match self.runtime.block_on(self.cancel.run_until_cancelled(work(&model))) {
            Some(result) => Ok(result?),
            None => Err(Error::Stopped(Stop::Interrupted)),
        }
    }

    /// Opens every model that the experiment needs, and its folder of results: `out`, or else one
    /// of gremio's own. With `afresh`, the trials of an unfinished run there are discarded.
    pub fn prepare(
        &mut self,
        experiment: &Experiment,
        out: Option<PathBuf>,
        shard: Option<Shard>,
        afresh: bool,
    ) -> Result<Results> {
        let plan = if experiment.offline {
            self.plan_offline(experiment)
        } else {
            self.open_models_and_plan(experiment)?
        };
        let plan = Plan { shard, ..plan };
        let places = self.places();
        let folder = match out {
            Some(out) => {
                let folder = resolve(&places.cwd.join(out));
                if places.cwd.starts_with(&folder) {
                    return Err(ResultsError::OutHoldsProject.into());
                }
                folder
            }
            None => Results::default_folder(places, &plan),
        };
        Results::open(folder, plan, afresh)
    }

    fn plan_offline(&self, experiment: &Experiment) -> Plan {
        let matcher = match experiment.suites.first() {
            Some(prepared) => trigger::matcher_name(&self.matcher, &prepared.suite),
            None => String::new(),
        };
        experiment.plan(self.places(), "", |_| matcher.clone())
    }

    fn open_models_and_plan(&mut self, experiment: &Experiment) -> Result<Plan> {
        for prepared in experiment.variants() {
            if prepared.variant.harness.is_none() {
                self.open_model(&self.model_name(&prepared.variant))?;
            }
        }
        let judge = if experiment.suites.iter().any(|prepared| prepared.suite.needs_a_judge()) {
            self.open_model(&self.settings.judge_model.clone())?.id.clone()
        } else {
            String::new()
        };
        let model_of = |variant: &Variant| match (&variant.harness, &variant.model) {
            (Some(harness), Some(model)) => format!("{model} in {}", harness.name),
            (Some(harness), None) => harness.name.clone(),
            (None, _) => self.open_models[&self.model_name(variant)].id.clone(),
        };
        Ok(experiment.plan(self.places(), &judge, model_of))
    }

    /// Makes the trials that have no result yet. Returns why it left some, if it did.
    pub fn run(
        &mut self,
        experiment: &Experiment,
        results: &Results,
        show: &(dyn Fn(Progress) + Sync),
    ) -> Result<Option<Stop>> {
        let started = Instant::now();
        let progress = self.count_earlier_trials(results);
        show(Progress { spent: self.meter.spent(), ..progress });
        let left = progress.total - progress.resumed;
        let needs_copies =
            !experiment.offline || experiment.variants().any(|variant| !variant.edits.is_empty());
        if self.workspace.is_none() && needs_copies && left > 0 {
            let suites: Vec<&Suite> =
                experiment.suites.iter().map(|prepared| &prepared.suite).collect();
            self.workspace = Some(Workspace::new(self.places(), &suites, &results.folder)?);
        }

        let queue = results.plan.trials().filter(|index| decided_trial(results, *index).is_none());
        let run = SharedRun {
            experiment,
            results,
            workers: self.jobs(experiment).min(left),
            queue: Mutex::new(Box::new(queue)),
            progress: Mutex::new(progress),
            errors_in_a_row: AtomicUsize::new(0),
            show,
        };
        tracing::debug!(total = progress.total, left, workers = run.workers, "starting trials");
        self.run_workers(&run)?;
        let Progress { total, passed, failed, errors, .. } = *lock(&run.progress);
        tracing::debug!(passed, failed, errors, took = ?started.elapsed(), "the trials ended");
        Ok(if passed + failed < total { self.meter.stop() } else { None })
    }

    /// Counts the trials that an earlier run decided, and adds all that it spent to the meter.
    fn count_earlier_trials(&self, results: &Results) -> Progress {
        let mut progress = Progress::default();
        for index in results.plan.trials() {
            progress.total += 1;
            let Some(trial) = decided_trial(results, index) else {
                self.meter.add(replay::paid_usage(&results.folder_of(index)));
                continue;
            };
            progress.count(trial.status);
            progress.resumed += 1;
            for usage in trial.usages() {
                self.meter.add(usage);
            }
        }
        progress
    }

    fn jobs(&self, experiment: &Experiment) -> usize {
        // The embedded model answers one request at a time, on every core.
        let uses_embedded_model =
            self.open_models.values().any(|model| model.id.starts_with("local/"));
        let is_serial = experiment.offline || uses_embedded_model;
        self.settings.jobs.unwrap_or(if is_serial { 1 } else { DEFAULT_JOBS })
    }

    /// Runs each worker on a thread of its own. One that fails stops the others.
    fn run_workers(&self, run: &SharedRun) -> Result<()> {
        std::thread::scope(|scope| {
            let mut threads = Vec::new();
            for number in 0..run.workers {
                let work = move || {
                    self.work_through_queue(run, number)
                        .inspect_err(|error| self.meter.halt(Stop::Failing(error.to_string())))
                };
                let builder = std::thread::Builder::new().stack_size(WORKER_STACK_BYTES);
                threads.push(builder.spawn_scoped(scope, work).map_err(Error::StartWorker)?);
            }
            for thread in threads {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            }
            Ok(())
        })
    }

    fn work_through_queue(&self, run: &SharedRun, number: usize) -> Result<()> {
        let mut worker = Worker::new(self, run.experiment, run.results, number, run.workers)?;
        loop {
            let Some(index) = lock(&run.queue).next() else { return Ok(()) };
            if self.meter.stop().is_some() {
                return Ok(());
            }
            let _span = tracing::debug_span!("trial", worker = number, ?index).entered();
            let Some(trial) = self.runtime.block_on(worker.run_trial(index))? else {
                tracing::debug!("the run stopped before the trial ended");
                continue;
            };
            tracing::debug!(status = ?trial.status, seconds = trial.seconds, "the trial ended");
            self.halt_if_errors_persist(&trial, &run.errors_in_a_row);
            let status = trial.status;
            run.results.store_trial(index, trial)?;
            let mut progress = lock(&run.progress);
            progress.count(status);
            (run.show)(Progress { spent: self.meter.spent(), ..*progress });
        }
    }

    fn halt_if_errors_persist(&self, trial: &Trial, errors_in_a_row: &AtomicUsize) {
        let Some(error) = &trial.error else {
            errors_in_a_row.store(0, Ordering::Relaxed);
            return;
        };
        if errors_in_a_row.fetch_add(1, Ordering::Relaxed) + 1 >= MAX_ERRORS_IN_A_ROW {
            self.meter.halt(Stop::Failing(error.clone()));
        }
    }
}

/// The stored trial, if it passed or failed.
fn decided_trial(results: &Results, index: TrialIndex) -> Option<Trial> {
    results.trial(index).filter(|trial| trial.status != Status::Error)
}
