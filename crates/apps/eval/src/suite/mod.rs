//! Suites of cases, as people write them.

mod case;
mod check;
mod entry;
mod find;
mod input;
mod read;
mod subject;

use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use check::{Check, Expect, Test};
pub use find::{Found, find};
pub(crate) use find::{is_foreign, start};
use gremio_catalog::Catalog;
use gremio_session::until;
pub(crate) use input::File;
pub(crate) use read::text_of;
use serde::{Deserialize, Serialize};
pub use subject::Subject;

pub(crate) const FOLDER: &str = "evals";
/// The value of a case's `origin` when a model wrote it.
pub(crate) const MODEL_WRITTEN: &str = "model-written";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Triggers,
    Tasks,
    Reviews,
}

impl Kind {
    pub(crate) const ALL: [Self; 3] = [Self::Triggers, Self::Tasks, Self::Reviews];

    pub fn name(self) -> &'static str {
        ["triggers", "tasks", "reviews"][self as usize]
    }

    pub(crate) fn file(self) -> &'static str {
        ["triggers.json", "evals.json", "reviews.json"][self as usize]
    }

    /// The kind of suite that a file of this name holds.
    pub(crate) fn of(path: &std::path::Path) -> Option<Self> {
        let name = path.file_name()?;
        Self::ALL.into_iter().find(|kind| name.eq_ignore_ascii_case(kind.file()))
    }
}

#[derive(Clone)]
pub struct Suite {
    pub kind: Kind,
    pub file: PathBuf,
    /// Of the folder that its trials start in.
    pub(crate) catalog: Arc<Catalog>,
    /// The skill or agent that it is about. A project's own tasks may have none.
    pub subject: Option<Subject>,
    pub(crate) cases: Vec<Case>,
    pub(crate) threshold: Option<f64>,
    /// In its place for the matcher, which misses requests that a model understands.
    pub(crate) offline_threshold: Option<f64>,
    /// The PASS/FAIL agent that judges prose in place of a model.
    pub(crate) judge: Option<String>,
    /// Files and folders that git ignores and trials need.
    pub(crate) include: Vec<PathBuf>,
}

impl Suite {
    pub fn name(&self) -> &str {
        self.subject.as_ref().map_or("project", |subject| &subject.name)
    }
}

#[derive(Clone, Default)]
pub(crate) struct Case {
    pub id: String,
    /// Changes with anything that would change a trial of it.
    pub digest: String,
    pub is_model_written: bool,
    /// Sent one after another, in one thread.
    pub messages: Vec<String>,
    /// Paths here count from the folder that the trial starts in.
    pub files: Vec<File>,
    pub remove: Vec<PathBuf>,
    pub setup: Option<String>,
    pub agent: Option<String>,
    pub goal: Goal,
}

impl Case {
    /// Whether its set-up, its loop or a check is a shell command.
    pub fn has_commands(&self, catalog: &Catalog) -> bool {
        let Goal::Task(task) = &self.goal else { return self.setup.is_some() };
        let is_shell = |(it, _): &(String, u64)| {
            matches!(until::Check::new(it, catalog), Ok(until::Check::Shell(_)))
        };
        self.setup.is_some()
            || task.until.as_ref().is_some_and(is_shell)
            || task.checks.iter().any(|check| matches!(check.test, Test::Command { .. }))
    }
}

#[derive(Clone)]
pub(crate) enum Goal {
    Trigger {
        should: bool,
    },
    Task(Task),
    /// With no faults, the files are clean.
    Review(Vec<Fault>),
}

impl Default for Goal {
    fn default() -> Self {
        Self::Task(Task::default())
    }
}

#[derive(Clone, Default)]
pub(crate) struct Task {
    pub expected: String,
    pub checks: Vec<Check>,
    /// Put in place once the agent has finished.
    pub check_files: Vec<File>,
    /// The check of a loop, and its most rounds.
    pub until: Option<(String, u64)>,
}

#[derive(Clone)]
pub(crate) struct Fault {
    pub file: PathBuf,
    pub start: u64,
    pub end: u64,
    pub description: String,
}
