//! Runs an experiment's trials side by side, and keeps each as it ends.

mod attempt;
mod task;
mod trigger;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use attempt::Worker;
use gremio_agent::Model;
use gremio_catalog::{Catalog, Places, resolve};
use gremio_host::{Choice, Finder, Keys, Models};
use gremio_llm::Usage;
use gremio_session::Embedded;
use gremio_sys::lock;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use crate::copy::Stage;
use crate::experiment::{Experiment, Spot, Study};
use crate::meter::{Meter, Tap};
use crate::replay::{self, Replay};
use crate::suite::{Goal, Suite};
use crate::trial::Status;
use crate::{Error, Limits, Result, Results, Shard, Stop, Variant};

/// After this many trials in a row end in an error, the rest would too.
const MAX_ERRORS_IN_A_ROW: usize = 5;
const USUAL_JOBS: usize = 4;

#[derive(Clone, Default)]
pub struct Settings {
    /// The model that gremio's own trials and the judge run on, unless they name another.
    pub model: Option<String>,
    pub judge_model: Option<String>,
    pub jobs: Option<usize>,
    /// Of one trial.
    pub timeout: Duration,
    pub limits: Limits,
    pub network: bool,
    pub trusts_all: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Progress {
    pub total: usize,
    pub passed: usize,
    pub failed: usize,
    pub errors: usize,
    /// Those of the above that an earlier run made.
    pub resumed: usize,
    pub spent: Usage,
}

pub struct Runner<'a> {
    catalog: Arc<Catalog>,
    settings: Settings,
    embedded: &'a dyn Embedded,
    runtime: Handle,
    cancel: CancellationToken,
    meter: Arc<Meter>,
    models: Models,
    /// For offline trials.
    matcher: Finder,
    /// By the name that a person gave, where `None` is the usual one.
    opened: HashMap<Option<String>, Model>,
    /// Known once a trial has needed one.
    lack_of_a_sandbox: OnceLock<Option<String>>,
    /// Made when the first trial needs it.
    stage: Option<Stage>,
}

impl<'a> Runner<'a> {
    /// Its methods block, and need a runtime that has threads of its own.
    pub fn new(
        catalog: Arc<Catalog>,
        settings: Settings,
        embedded: &'a dyn Embedded,
    ) -> Result<Self> {
        let mut own = catalog.settings.clone();
        own.model = settings.model.clone().or(own.model);
        let models = Models::new(Keys::load(&catalog.places), &own, None)
            .map_err(|error| Error::Usage(error.to_string()))?;
        let runtime = Handle::current();
        let meter = Arc::new(Meter::new(settings.limits));
        let (cancel, opened, lack_of_a_sandbox, stage) = Default::default();
        let matcher = embedded.finder(&catalog.places);
        Ok(Self {
            catalog,
            settings,
            embedded,
            runtime,
            cancel,
            meter,
            models,
            matcher,
            opened,
            lack_of_a_sandbox,
            stage,
        })
    }

    /// Ends the running trials at once. What they have paid for is kept.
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

    /// It may download.
    fn open(&mut self, name: &Option<String>) -> Result<&Model> {
        if !self.opened.contains_key(name) {
            let named = name
                .as_ref()
                .map(|name| self.models.choose(name))
                .transpose()
                .map_err(|error| Error::Usage(error.to_string()))?;
            let choice: &Choice = named.as_ref().unwrap_or(&self.models.main);
            let known = self.opened.values().find(|it| it.id == choice.id()).cloned();
            let mut model = known.map_or_else(
                || gremio_session::reach_model(&self.models, choice, &self.catalog, self.embedded),
                Ok,
            )?;
            let prepared = model.prepare(gremio_llm::Preparation::Look, &|_| {});
            self.runtime.block_on(self.cancel.run_until_cancelled(prepared));
            self.opened.insert(name.clone(), model);
        }
        Ok(&self.opened[name])
    }

    /// Runs `work` with the usual model, within the run's limits.
    pub(crate) fn with_model<T>(
        &mut self,
        work: impl AsyncFnOnce(&Model) -> std::result::Result<T, String>,
    ) -> Result<T> {
        let model =
            Tap::new(self.meter.clone(), Replay::default(), None).wrap(self.open(&None)?.clone());
        let done = self.runtime.block_on(self.cancel.run_until_cancelled(work(&model)));
        done.unwrap_or(Err("interrupted".into())).map_err(Error::Failed)
    }

    pub fn stop(&self) -> Option<Stop> {
        self.meter.stop()
    }

    /// The name that a variant's own model is opened by.
    fn model_name(&self, variant: &Variant) -> Option<String> {
        variant.model.clone().filter(|it| Some(it) != self.settings.model.as_ref())
    }

    /// Reaches every model that the experiment needs, and opens its folder.
    pub fn prepare(
        &mut self,
        experiment: &Experiment,
        out: Option<PathBuf>,
        shard: Option<Shard>,
        afresh: bool,
    ) -> Result<Results> {
        let online = experiment.studies.iter().filter(|_| !experiment.offline);
        for arm in online.clone().flat_map(|it| &it.arms).filter(|it| it.variant.harness.is_none())
        {
            self.open(&self.model_name(&arm.variant))?;
        }
        let judge = if online.clone().any(needs_a_judge) {
            self.open(&self.settings.judge_model.clone())?.id.clone()
        } else {
            String::new()
        };
        let first = experiment.studies.first().filter(|_| experiment.offline);
        let matcher = first.map(|it| trigger::matcher_name(&self.matcher, &it.suite));
        let model = |variant: &Variant| match (&variant.harness, &variant.model) {
            _ if experiment.offline => matcher.clone().unwrap_or_default(),
            (Some(harness), Some(model)) => format!("{model} in {}", harness.name),
            (Some(harness), None) => harness.name.clone(),
            (None, _) => self.opened[&self.model_name(variant)].id.clone(),
        };
        let plan =
            crate::experiment::Plan { shard, ..experiment.plan(self.places(), &judge, model) };
        let out = out.map(|folder| resolve(&self.places().cwd.join(folder)));
        if out.as_ref().is_some_and(|out| self.places().cwd.starts_with(out)) {
            return Err(Error::Usage(
                "--out holds the project; name a folder for the results alone".into(),
            ));
        }
        Results::open(
            out.unwrap_or_else(|| Results::usual_folder(self.places(), &plan)),
            plan,
            afresh,
        )
    }

    /// Makes the trials that have no result yet. Returns why it left some, if it did.
    pub fn run(
        &mut self,
        experiment: &Experiment,
        results: &Results,
        show: &(dyn Fn(Progress) + Sync),
    ) -> Result<Option<Stop>> {
        let is_done = |spot: &Spot| results.trial(*spot).filter(|it| it.status != Status::Error);
        let mut progress = Progress::default();
        for spot in results.plan.spots() {
            progress.total += 1;
            match is_done(&spot) {
                Some(trial) => {
                    progress.count(trial.status);
                    progress.resumed += 1;
                    trial
                        .usage
                        .into_iter()
                        .chain([trial.judge_usage])
                        .for_each(|it| self.meter.add(it));
                }
                None => self.meter.add(replay::paid(&results.folder_of(spot))),
            }
        }
        show(Progress { spent: self.meter.spent(), ..progress });
        let left = progress.total - progress.resumed;
        let needs_copies = !experiment.offline
            || experiment
                .studies
                .iter()
                .flat_map(|study| &study.arms)
                .any(|it| !it.edits.is_empty());
        if self.stage.is_none() && needs_copies && left > 0 {
            let suites: Vec<&Suite> = experiment.studies.iter().map(|study| &study.suite).collect();
            self.stage = Some(Stage::new(self.places(), &suites, &results.folder)?);
        }
        // The embedded model answers one request at a time, on every core.
        let is_serial =
            experiment.offline || self.opened.values().any(|it| it.id.starts_with("local/"));
        let workers =
            self.settings.jobs.unwrap_or(if is_serial { 1 } else { USUAL_JOBS }).min(left);
        let queue = Mutex::new(results.plan.spots().filter(|it| is_done(it).is_none()));
        let progress = Mutex::new(progress);
        let errors = AtomicUsize::new(0);
        let work = |worker: usize| {
            let mut bench = Worker::new(self, experiment, results, worker, workers)?;
            let next = || lock(&queue).next().filter(|_| self.meter.stop().is_none());
            while let Some(spot) = next() {
                let Some(trial) = self.runtime.block_on(bench.attempt(spot))? else { continue };
                match trial.error.as_ref().filter(|_| trial.status == Status::Error) {
                    Some(cause)
                        if errors.fetch_add(1, Ordering::Relaxed) + 1 >= MAX_ERRORS_IN_A_ROW =>
                    {
                        self.meter.halt(Stop::Failing(cause.clone()))
                    }
                    Some(_) => {}
                    None => errors.store(0, Ordering::Relaxed),
                }
                let status = trial.status;
                results.keep(spot, trial)?;
                let mut progress = lock(&progress);
                progress.count(status);
                show(Progress { spent: self.meter.spent(), ..*progress });
            }
            Ok(())
        };
        let guarded = |worker| {
            work(worker)
                .inspect_err(|error: &Error| self.meter.halt(Stop::Failing(error.to_string())))
        };
        std::thread::scope(|scope| {
            let start = |worker| {
                std::thread::Builder::new()
                    .stack_size(8 << 20)
                    .spawn_scoped(scope, move || guarded(worker))
            };
            let threads =
                (0..workers).map(start).collect::<std::io::Result<Vec<_>>>().map_err(|error| {
                    Error::Failed(format!("cannot start a worker: {error}; lower --jobs"))
                })?;
            threads.into_iter().try_for_each(|thread| {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        })?;
        let Progress { total, passed, failed, .. } = *lock(&progress);
        Ok(self.meter.stop().filter(|_| passed + failed < total))
    }
}

impl Progress {
    fn count(&mut self, status: Status) {
        *match status {
            Status::Passed => &mut self.passed,
            Status::Failed => &mut self.failed,
            Status::Error => &mut self.errors,
        } += 1;
    }
}

fn needs_a_judge(Study { suite, .. }: &Study) -> bool {
    suite.cases.iter().any(|case| {
        let Goal::Task(task) = &case.goal else { return false };
        let check = task
            .until
            .iter()
            .filter_map(|(it, _)| gremio_session::until::Check::new(it, &suite.catalog).ok());
        task.checks.iter().any(|check| check.is_judged())
            || check.into_iter().any(|it| !matches!(it, gremio_session::until::Check::Shell(_)))
    })
}
