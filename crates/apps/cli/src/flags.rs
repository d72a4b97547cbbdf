//! The flags of every command that opens a thread.

use gremio_catalog::Catalog;
use gremio_catalog::trust::Trust;
use gremio_session::{Overrides, Start};

use crate::failure::Result;
use crate::{screen, setup};

const MAX_PROBLEMS_SHOWN: usize = 20;

#[derive(Clone, Default, clap::Args)]
pub struct Flags {
    /// The agent that does the work [default: build]
    #[arg(long, value_name = "NAME")]
    pub agent: Option<String>,
    /// See `gremio models`
    #[arg(long, short, value_name = "PROVIDER/MODEL")]
    pub model: Option<String>,
    /// Take up this project's latest thread
    #[arg(long = "continue", short, conflicts_with = "thread")]
    pub continues: bool,
    /// Take up this thread
    #[arg(long, value_name = "ID")]
    pub thread: Option<String>,
    /// Trust the project, for this once
    #[arg(long)]
    pub trust: bool,
}

impl Flags {
    pub fn overrides(&self) -> Overrides {
        let Self { agent, model, continues, thread, trust } = self.clone();
        Overrides {
            agent,
            model,
            continues,
            thread,
            trust: trust.then(Trust::everything),
            apps: Vec::new(),
        }
    }

    /// Names the catalog's problems on standard error.
    pub fn start(&self, prompt: &str) -> Result<Start> {
        let start = Start::new(setup::places()?, self.overrides(), prompt)?;
        report_problems(&start.catalog);
        Ok(start)
    }
}

/// One definition overriding another is the cascade at work, so only `list` says so.
pub fn report_problems(catalog: &Catalog) {
    let (problems, more) = catalog.problems_at_start(MAX_PROBLEMS_SHOWN, &["shadowed"]);
    for problem in problems {
        screen::note(&screen::problem(problem, &catalog.places));
    }
    if more > 0 {
        screen::note(&format!("and {more} more, which `gremio list` shows"));
    }
}
