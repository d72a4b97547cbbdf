//! `gremio eval`

mod author;
mod flags;
mod outcome;
mod progress;

use std::path::PathBuf;
use std::sync::Arc;

use flags::{Comparing, Reporting, Running};
use gremio_catalog::Catalog;
use gremio_eval::suite::{self, Found};
use gremio_eval::{Experiment, Results, Runner, Settings, Shard};
use progress::Bar;

use crate::failure::{Exit, Failure, Result};
use crate::signals::Signals;
use crate::{embedded, screen, setup};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// A folder, a suite, or the name of a skill or agent [default: this project]
    path: Option<String>,
    #[command(flatten, next_help_heading = "What to run and compare")]
    comparing: Comparing,
    #[command(flatten, next_help_heading = "Running")]
    running: Running,
    /// Run only this part of the trials; `gremio eval merge` joins the parts
    #[arg(long, value_name = "I/N", conflicts_with = "save_baseline")]
    shard: Option<Shard>,
    /// Discard the trials of an unfinished run, in place of resuming it
    #[arg(long)]
    fresh: bool,
    #[command(flatten, next_help_heading = "Reports")]
    reporting: Reporting,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Have a model draft the first cases of a skill or agent
    Init(author::Init),
    /// Turn a stored thread into a case
    Add(author::Add),
    /// Propose a description that fires better, and show it as a diff
    Tune(author::Tune),
    /// Join the results of shards into one report
    Merge {
        /// The folder that each shard's --out wrote
        #[arg(required = true)]
        folders: Vec<PathBuf>,
        #[command(flatten)]
        reporting: Reporting,
    },
}

impl From<gremio_eval::Error> for Failure {
    fn from(error: gremio_eval::Error) -> Self {
        Self::of(error.is_usage(), error)
    }
}

pub fn run(arguments: &Arguments) -> Result {
    match &arguments.command {
        Some(Command::Init(arguments)) => author::init(arguments),
        Some(Command::Add(arguments)) => author::add(arguments),
        Some(Command::Tune(arguments)) => author::tune(arguments),
        Some(Command::Merge { folders, reporting }) => {
            let places = setup::places()?;
            let results = Results::merge(folders, reporting.out.clone(), &places)?;
            outcome::conclude(&results, None, reporting, &places)
        }
        None => evaluate(arguments),
    }
}

fn evaluate(arguments: &Arguments) -> Result {
    let Arguments { path, comparing, running, shard, fresh, reporting, .. } = arguments;
    let Found { catalog, suites, .. } = find(path.as_deref(), running.trust)?;
    let places = catalog.places.clone();
    let is_empty = suites.is_empty();
    let design = comparing.design(running, &places)?;
    let experiment = Experiment::new(suites, &design)?;
    experiment.notes.iter().for_each(|note| screen::note(&format!("note: {note}")));
    if experiment.is_empty() {
        return Err(Failure::usage(if is_empty {
            format!(
                "there is no evals/triggers.json, evals.json or reviews.json for {}; \
                 `gremio eval init NAME` drafts them",
                path.as_deref().unwrap_or("this project")
            )
        } else {
            "no case is left by --offline, --only and --case; drop one of them".into()
        }));
    }
    // With another harness, a model's name is that harness's.
    let is_own = design.harnesses.first().is_none_or(Option::is_none);
    let settings =
        Settings { judge_model: comparing.judge_model.clone(), ..running.settings(is_own) };
    with_runner(catalog, settings, |runner| {
        let results = runner.prepare(&experiment, reporting.out.clone(), *shard, *fresh)?;
        reporting.criteria().check(&results, &places)?;
        let bar = Bar::new(reporting.quiet);
        let stop = runner.run(&experiment, &results, &|progress| bar.show(progress));
        drop(bar);
        outcome::conclude(&results, stop?, reporting, &places)
    })
}

/// Finds the suites. If one is malformed, all are refused, so that nothing is paid for twice.
fn find(path: Option<&str>, trust_all: bool) -> Result<Found> {
    let found = suite::find(&setup::places()?, path, trust_all)?;
    crate::flags::report_problems(&found.catalog);
    for file in &found.foreign {
        let path = found.catalog.places.show(file);
        screen::note(&format!("note: {path} does not look like a suite, and is left alone"));
    }
    found.shown_faults().iter().for_each(|fault| screen::note(&format!("error: {fault}")));
    match found.fault_count() {
        0 => Ok(found),
        count => Err(Failure::usage(format!(
            "nothing was run; fix the {} above",
            screen::count(count, "fault")
        ))),
    }
}

/// Does `work` with a runner. The first signal stops the trials and keeps what they paid for, and
/// the second does not wait.
fn with_runner(
    catalog: Arc<Catalog>,
    settings: Settings,
    work: impl FnOnce(&mut Runner) -> Result,
) -> Result {
    setup::block_on_with_workers(async {
        let models = embedded::models();
        let mut runner = Runner::new(catalog, settings, &models)?;
        let mut signals = Signals::listen()?;
        let interrupt = runner.interrupter();
        tokio::spawn(async move {
            signals.next().await;
            interrupt();
            signals.next().await;
            std::process::exit(Exit::Interrupted as i32);
        });
        let result = tokio::task::block_in_place(|| work(&mut runner));
        match (result, runner.stop()) {
            (Err(failure), Some(gremio_eval::Stop::Interrupted)) => {
                Err(Failure { exit: Exit::Interrupted, ..failure })
            }
            (result, _) => result,
        }
    })
}
