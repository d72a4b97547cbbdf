//! `gremio eval init`, `add` and `tune`

use std::sync::Arc;

use clap::value_parser;
use gremio_catalog::Catalog;
use gremio_eval::author::{self, ScoredDescription, Search, Tuning};
use gremio_eval::report::Conclusion;
use gremio_eval::suite::{Kind, Subject};
use serde_json::json;

use super::flags::Running;
use super::progress::Bar;
use super::{find, with_runner};
use crate::failure::{Exit, Failure, Result};
use crate::{screen, setup};

#[derive(clap::Args)]
pub struct Init {
    /// A skill or agent, by name or by folder
    name: String,
    /// See `gremio models`
    #[arg(long, short, value_name = "PROVIDER/MODEL")]
    model: Option<String>,
    /// Print the files as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct Add {
    /// The skill or agent that the case is for [default: the first that the thread loaded]
    name: Option<String>,
    /// See `gremio thread list` [default: this project's latest]
    #[arg(long, value_name = "ID")]
    thread: Option<String>,
    /// Print the file and the case's id as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct Tune {
    /// A skill or agent that has evals/triggers.json, by name or by folder
    name: String,
    /// Score by the matcher. A model still proposes
    #[arg(long)]
    offline: bool,
    /// The most rounds of proposals
    #[arg(long, value_name = "N", default_value = "2")]
    #[arg(value_parser = value_parser!(u16).range(1..=20))]
    rounds: u16,
    /// Descriptions proposed in each round
    #[arg(long, value_name = "N", default_value = "3")]
    #[arg(value_parser = value_parser!(u16).range(1..=10))]
    candidates: u16,
    /// The times that each query runs
    #[arg(long, value_name = "N", default_value = "3")]
    #[arg(value_parser = value_parser!(u16).range(1..=100))]
    runs: u16,
    #[command(flatten)]
    running: Running,
    /// Print the scores and the diff as JSON
    #[arg(long)]
    json: bool,
}

fn catalog() -> Result<Arc<Catalog>> {
    let catalog = setup::catalog(setup::places()?, false);
    setup::check_settings(&catalog)?;
    Ok(catalog.into())
}

pub fn init(arguments: &Init) -> Result {
    let catalog = catalog()?;
    let subject = Subject::written(&catalog, &arguments.name).map_err(Failure::usage)?;
    let settings = gremio_eval::Settings { model: arguments.model.clone(), ..Default::default() };
    with_runner(catalog.clone(), settings, |runner| {
        let written = author::init(runner, &catalog, &subject)?;
        if arguments.json {
            let files: Vec<_> =
                written.iter().map(|(path, cases)| json!({"path": path, "cases": cases})).collect();
            screen::json(&json!({"files": files}));
            return Ok(Exit::Done);
        }
        for (file, cases) in &written {
            screen::line(&format!(
                "Wrote {} ({})",
                catalog.places.show(file),
                screen::count(*cases, "model-written case")
            ));
        }
        screen::line(&format!(
            "Read them, drop `origin` from those that you vouch for, and run `gremio eval {}`.",
            arguments.name
        ));
        Ok(Exit::Done)
    })
}

pub fn add(arguments: &Add) -> Result {
    let catalog = catalog()?;
    let subject = arguments
        .name
        .as_ref()
        .map(|name| Subject::written(&catalog, name))
        .transpose()
        .map_err(Failure::usage)?;
    let (file, id) = author::add(&catalog, arguments.thread.as_deref(), subject)?;
    if arguments.json {
        screen::json(&json!({"path": file, "id": id}))
    } else {
        screen::line(&format!(
            "Added `{id}` to {}.\nIt takes the thread's result for the right one, so read \
             it and sharpen its checks.",
            catalog.places.show(&file)
        ))
    }
    Ok(Exit::Done)
}

pub fn tune(arguments: &Tune) -> Result {
    let mut found = find(Some(&arguments.name), arguments.running.trust)?;
    found.suites.retain(|suite| suite.kind == Kind::Triggers);
    let [suite] = &found.suites[..] else {
        return Err(Failure::usage(match found.suites.len() {
            0 => format!(
                "`{0}` has no evals/triggers.json; `gremio eval init {0}` drafts one",
                arguments.name
            ),
            count => format!(
                "`{}` has {count} suites of triggers; name one skill, agent or file",
                arguments.name
            ),
        }));
    };
    let [rounds, candidates, runs] =
        [arguments.rounds, arguments.candidates, arguments.runs].map(usize::from);
    let search = Search { rounds, candidates, runs, offline: arguments.offline };
    with_runner(found.catalog.clone(), arguments.running.settings(true), |runner| {
        let bar = Bar::new(arguments.json);
        let tuning = author::tune(runner, suite, &search, &|progress| bar.show(progress))?;
        drop(bar);
        if arguments.json {
            screen::json(&tuning)
        } else {
            print(&tuning)
        }
        Ok(Exit::Done)
    })
}

fn print(tuning: &Tuning) {
    let percent =
        |rate: Option<f64>| rate.map_or(String::new(), |rate| format!("{:.0}%", rate * 100.0));
    let row = |name: &str, tuned: &ScoredDescription| {
        vec![
            name.into(),
            percent(Some(tuned.search)),
            percent(tuned.held_out),
            tuned.description.clone(),
        ]
    };
    let others = tuning.candidates.iter().filter(|candidate| {
        tuning.proposed.as_ref().is_none_or(|best| best.description != candidate.description)
    });
    let mut rows = vec![row("current", &tuning.current)];
    rows.extend(
        tuning
            .proposed
            .iter()
            .map(|tuned| row("proposed", tuned))
            .chain(others.map(|tuned| row("tried", tuned))),
    );
    let [known, held] =
        [("search", &tuning.search_queries), ("held out", &tuning.held_out_queries)]
            .map(|(name, queries)| format!("{name} ({})", queries.len()));
    screen::table(&["", &known, &held, "description"], rows);
    let (Some(diff), Some(comparison)) = (&tuning.diff, &tuning.comparison) else {
        return screen::line(if tuning.current.search < 1.0 {
            "No proposal did better on the search's queries."
        } else {
            "It passes all the search's queries, so there is nothing to learn from; add \
             harder ones."
        });
    };
    screen::line(match comparison.finding {
        Conclusion::Better => "The proposal does better on the held-out queries.",
        _ if comparison.wins <= comparison.losses => {
            "The proposal does no better on the held-out queries, so it may only fit the search's."
        }
        _ => "The proposal leads on the held-out queries, but there are too few runs to tell.",
    });
    screen::print(&format!("\n{diff}"));
    screen::note("Nothing was changed.");
}
