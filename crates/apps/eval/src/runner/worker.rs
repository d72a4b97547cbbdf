//! One worker: it prepares its copy of the project for a trial, runs the trial within its time, and
//! says what came of it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use gremio_catalog::trust::Trust;
use gremio_catalog::{Catalog, HardLimits, Places};
use gremio_host::Finder;
use gremio_session::Session;

use super::attempt::Attempt;
use super::{Runner, trigger};
use crate::conversation::{AgentWork, TrialContext};
use crate::experiment::{Experiment, PreparedVariant};
use crate::files::create_folder;
use crate::plan::TrialIndex;
use crate::replay::Replay;
use crate::suite::{Case, Suite};
use crate::trial::{CheckOutcome, GradedCheck, Status, Trial};
use crate::trial_meter::TrialMeter;
use crate::trigger_watch::TriggerWatch;
use crate::workspace::WorkerCopy;
use crate::{Error, Result, Results};

pub(super) struct Worker<'a> {
    runner: &'a Runner<'a>,
    experiment: &'a Experiment,
    results: &'a Results,
    /// An offline run that changes nothing has no copy.
    copy: Option<WorkerCopy<'a>>,
    /// The paths that this worker's trials may not read.
    hidden: Vec<PathBuf>,
    finder: Arc<Finder>,
}

/// What a trial was doing when its time ran out.
enum Timeout {
    /// The trial fails, since the agent was too slow.
    WhileWorking,
    /// The trial is an error, since the provider may be to blame.
    WhileWaiting,
}

impl<'a> Worker<'a> {
    /// `number` counts from 0, and tells this worker from the others of `workers`.
    pub fn new(
        runner: &'a Runner,
        experiment: &'a Experiment,
        results: &'a Results,
        number: usize,
        workers: usize,
    ) -> Result<Self> {
        let mut hidden = gremio_host::sealed(runner.places()).to_vec();
        if let Some(workspace) = &runner.workspace {
            hidden.extend(workspace.hidden_from(number, workers)?);
        }
        let copy = runner.workspace.as_ref().map(|workspace| WorkerCopy::new(workspace, number));
        let finder = runner.embedded.finder(runner.places()).into();
        Ok(Self { runner, experiment, results, copy, hidden, finder })
    }

    /// Returns `None` when the run stopped before the trial could end.
    pub async fn run_trial(&mut self, index: TrialIndex) -> Result<Option<Trial>> {
        let runner = self.runner;
        let prepared_suite = &self.experiment.suites[index.suite];
        let suite = &prepared_suite.suite;
        let prepared = &prepared_suite.variants[index.variant];
        let case = &suite.cases[index.case];
        let folder = self.results.begin_trial(index)?;
        let catalog = if self.experiment.offline && prepared.edits.is_empty() {
            suite.catalog.clone()
        } else {
            self.prepare_copy(suite, prepared, case)?
        };
        if self.experiment.offline {
            return Ok(Some(trigger::offline_trial(&runner.matcher, &catalog, suite, case)));
        }

        let context = self.new_context(catalog, case, index, &folder)?;
        let mut attempt = Attempt {
            runner,
            suite,
            variant: &prepared.variant,
            edits: &prepared.edits,
            case,
            context: &context,
            folder: &folder,
            work: AgentWork::default(),
            trial: Trial::default(),
        };
        let copy = self.copy.as_mut().ok_or(Error::NoProjectCopy)?;
        let mut timeout = None;
        // The clock only cancels the attempt, which then ends by itself and keeps its transcript.
        let clock = async {
            wait_for_time_limit(&context.meter, runner.settings.timeout).await;
            // Another harness does not say what it waits for.
            let may_be_waiting =
                context.meter.is_waiting_for_a_model() || prepared.variant.harness.is_some();
            timeout =
                Some(if may_be_waiting { Timeout::WhileWaiting } else { Timeout::WhileWorking });
            context.cancel.cancel();
            std::future::pending().await
        };
        let result = tokio::select! {
            result = attempt.run(copy) => result,
            never = clock => never,
        };
        if runner.cancel.is_cancelled() || context.meter.is_cut_short() {
            return Ok(None);
        }

        let Attempt { work, mut trial, .. } = attempt;
        trial.transcript = work.transcript;
        trial.tokens_left = work.tokens_left;
        trial.error = match context.meter.provider_failure() {
            Some(failure) => Some(failure.to_string()),
            None => result.err().map(|error| error.to_string()),
        };
        if let Some(timeout) = timeout {
            timeout.record(runner.settings.timeout, &mut trial);
        }
        trial.status = if trial.error.is_some() {
            Status::Error
        } else if trial.checks.iter().all(|check| check.passed) {
            Status::Passed
        } else {
            Status::Failed
        };
        Ok(Some(trial))
    }

    /// Makes the worker's copy of the project as this trial has it, and reads its definitions.
    fn prepare_copy(
        &mut self,
        suite: &Suite,
        prepared: &PreparedVariant,
        case: &Case,
    ) -> Result<Arc<Catalog>> {
        let copy = self.copy.as_mut().ok_or(Error::NoProjectCopy)?;
        let real_places = self.runner.places();
        copy.reset()?;
        copy.apply_variant(suite, &prepared.variant.name, &prepared.edits)?;
        let relative_start = suite.catalog.places.cwd.strip_prefix(&real_places.root);
        let start = copy.root.join(relative_start.unwrap_or(Path::new("")));
        copy.edit(&start, &case.remove, &case.files)?;
        create_folder(&start)?;

        let hard_limits = HardLimits {
            hidden: [&self.hidden[..], &prepared.edits.hidden].concat(),
            read_only: vec![real_places.root.clone(), real_places.project().into()],
            network: self.runner.settings.network,
            ..HardLimits::default()
        };
        let places = Places {
            data: copy.data.clone(),
            hard_limits: Some(hard_limits.into()),
            ..real_places.at(&start)
        };
        // Trust goes by paths from the root, so what is trusted in the project is trusted here.
        let trust = if self.runner.settings.trusts_all {
            Trust::everything()
        } else {
            suite.catalog.trust.borrowed()
        };
        let mut catalog = Catalog::load(places, trust);
        catalog.settings.undo = false;
        Ok(catalog.into())
    }

    /// Builds what the trial's sessions run on, with every model behind the trial's meter.
    fn new_context(
        &self,
        catalog: Arc<Catalog>,
        case: &Case,
        index: TrialIndex,
        folder: &Path,
    ) -> Result<TrialContext> {
        // Hints are then the same in every trial. If this fails, skills are matched by words.
        let _ = self.finder.warm_up(&catalog);
        let trigger_watch = case.is_trigger().then(|| TriggerWatch::new(catalog.clone()));
        let replay = Replay::open(folder, self.results.plan.key(index), &catalog.places.root);
        let meter = TrialMeter::new(self.runner.meter.clone(), replay, trigger_watch);
        let mut models = self.runner.models.clone();
        let wrapping_meter = meter.clone();
        models.wrapper = Some(Arc::new(move |model| wrapping_meter.wrap(model)));
        let mut builder =
            Session::builder().short_lived().with_models(models).with_finder(self.finder.clone());
        let machine = builder.share_machine(catalog.clone())?;
        let cancel = self.runner.cancel.child_token();
        Ok(TrialContext { catalog, machine, builder, meter, cancel })
    }
}

/// The meter's clock stands still during some waits, so it is read again after each sleep.
async fn wait_for_time_limit(meter: &TrialMeter, limit: Duration) {
    while let Ok(left) = Duration::try_from_secs_f64(limit.as_secs_f64() - meter.seconds()) {
        tokio::time::sleep(left + Duration::from_millis(1)).await;
    }
}

impl Timeout {
    fn record(self, limit: Duration, trial: &mut Trial) {
        let late = format!("it took over {} s (--timeout)", limit.as_secs());
        match self {
            Self::WhileWaiting => {
                trial.error = Some(format!("{late}, and may have been waiting for the provider"));
            }
            Self::WhileWorking => {
                trial.error = None;
                trial.checks =
                    vec![GradedCheck::exact("It ends in time", CheckOutcome::fail(late))];
            }
        }
    }
}
