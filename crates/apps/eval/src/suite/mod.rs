//! Suites of cases, as people write them.

mod case;
mod check;
mod error;
mod find;
mod input;
mod object;
mod read;
mod subject;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use check::{Check, Expect, Test};
pub use error::ReadTextError;
pub(crate) use error::{SuiteError, SuiteFault};
pub use find::{Found, find};
pub(crate) use find::{evals_folder_around, is_foreign, start_folder};
use gremio_catalog::{Catalog, resolve};
use gremio_session::until;
pub(crate) use input::InputFile;
pub use input::ListFilesError;
pub(crate) use read::read_text;
use serde::{Deserialize, Serialize};
pub use subject::{Subject, SubjectError};

pub(crate) const EVALS_FOLDER: &str = "evals";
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
        match self {
            Self::Triggers => "triggers",
            Self::Tasks => "tasks",
            Self::Reviews => "reviews",
        }
    }

    pub(crate) fn file(self) -> &'static str {
        match self {
            Self::Triggers => "triggers.json",
            Self::Tasks => "evals.json",
            Self::Reviews => "reviews.json",
        }
    }

    /// The kind of suite that a file of this name holds.
    pub(crate) fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?;
        Self::ALL.into_iter().find(|kind| name.eq_ignore_ascii_case(kind.file()))
    }
}

#[derive(Clone)]
pub struct Suite {
    pub kind: Kind,
    pub file: PathBuf,
    /// The definitions as they are seen from the folder that its trials start in.
    pub(crate) catalog: Arc<Catalog>,
    /// The skill or agent that it is about. A project's own tasks may have none.
    pub subject: Option<Subject>,
    pub(crate) cases: Vec<Case>,
    pub(crate) threshold: Option<f64>,
    /// The threshold for the matcher, which misses requests that a model understands.
    pub(crate) offline_threshold: Option<f64>,
    /// The PASS/FAIL agent that judges prose in place of a model.
    pub(crate) judge: Option<String>,
    /// Files and folders that git ignores and trials need.
    pub(crate) include: Vec<PathBuf>,
}

/// The path with the links in its folders resolved, even if it is a link itself.
pub(crate) fn resolve_parent(path: &Path) -> Option<PathBuf> {
    Some(resolve(path.parent()?).join(path.file_name()?))
}

impl Suite {
    /// Whether a model or an agent must judge any of its cases.
    pub(crate) fn needs_a_judge(&self) -> bool {
        self.cases.iter().any(|case| {
            let Goal::Task(task) = &case.goal else { return false };
            let loop_check = task.loop_check(&self.catalog);
            task.checks.iter().any(Check::is_judged)
                || loop_check.is_some_and(|check| !matches!(check, until::Check::Shell(_)))
        })
    }

    /// The name of its subject.
    pub fn name(&self) -> &str {
        self.subject.as_ref().map_or("project", |subject| &subject.name)
    }
}

#[derive(Clone, Default)]
pub(crate) struct Case {
    pub id: String,
    /// The digest changes with anything that would change a trial of it.
    pub digest: String,
    pub is_model_written: bool,
    /// The messages are sent one after another, in one thread.
    pub messages: Vec<String>,
    /// The paths of these files, and of those to remove, count from the folder that the trial
    /// starts in.
    pub files: Vec<InputFile>,
    pub remove: Vec<PathBuf>,
    pub setup: Option<String>,
    pub agent: Option<String>,
    pub goal: Goal,
}

impl Case {
    /// Whether its set-up, its loop or a check is a shell command.
    pub fn has_commands(&self, catalog: &Catalog) -> bool {
        let Goal::Task(task) = &self.goal else { return self.setup.is_some() };
        self.setup.is_some()
            || matches!(task.loop_check(catalog), Some(until::Check::Shell(_)))
            || task.checks.iter().any(Check::is_command)
    }

    pub fn is_trigger(&self) -> bool {
        self.should_trigger().is_some()
    }

    /// Whether the query should lead to the subject, if the case is a trigger.
    pub fn should_trigger(&self) -> Option<bool> {
        match self.goal {
            Goal::Trigger { should } => Some(should),
            Goal::Task(_) | Goal::Review(_) => None,
        }
    }
}
#[derive(Clone)]
pub(crate) enum Goal {
    Trigger {
        should: bool,
    },
    Task(Task),
    /// With no faults, the files are clean.
    Review(Vec<KnownFault>),
}

impl Default for Goal {
    fn default() -> Self {
        Self::Task(Task::default())
    }
}

#[derive(Clone, Default)]
pub(crate) struct Task {
    /// What success looks like, which a judge is told.
    pub expected: String,
    pub checks: Vec<Check>,
    /// These files are put in place once the agent has finished.
    pub check_files: Vec<InputFile>,
    pub until: Option<Loop>,
}

impl Task {
    fn loop_check(&self, catalog: &Catalog) -> Option<until::Check> {
        until::Check::new(&self.until.as_ref()?.check, catalog).ok()
    }
}

/// A task that is done again until a check passes, as with `run --until`.
#[derive(Clone)]
pub(crate) struct Loop {
    pub check: String,
    pub max_rounds: u64,
}

/// The lines of a file that a reviewer should find fault with.
#[derive(Clone)]
pub(crate) struct KnownFault {
    pub file: PathBuf,
    pub start: u64,
    pub end: u64,
    pub description: String,
}
