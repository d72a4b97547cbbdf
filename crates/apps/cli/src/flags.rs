//! The flags of every command that opens a thread.

use std::sync::Arc;

use gremio_catalog::trust::Trust;
use gremio_catalog::{Catalog, Places};
use gremio_session::{Builder, Loaded, Session};

use crate::failure::Result;
use crate::{embedded, screen};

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
    /// A builder for the session that the flags describe.
    pub fn builder(&self, places: Places) -> Builder {
        let mut builder = Session::builder().places(places).embedded(Arc::new(embedded::models()));
        if let Some(agent) = &self.agent {
            builder = builder.agent(agent);
        }
        if let Some(model) = &self.model {
            builder = builder.model(model);
        }
        if self.continues {
            builder = builder.latest_thread();
        }
        if let Some(thread) = &self.thread {
            builder = builder.thread(thread);
        }
        if self.trust {
            builder = builder.trust(Trust::everything());
        }
        builder
    }
}

/// Reads the project for a command that does one job, and names its problems on standard error.
pub fn load(builder: Builder, prompt: &str) -> Result<Loaded> {
    let loaded = builder.short_lived().load(prompt)?;
    report_problems(loaded.catalog());
    Ok(loaded)
}

/// Names the catalog's problems. One definition overriding another is the cascade at work, so only
/// `list` says so.
pub fn report_problems(catalog: &Catalog) {
    let (problems, more) = catalog.problems_at_start(MAX_PROBLEMS_SHOWN, &["shadowed"]);
    for problem in problems {
        screen::note(&screen::problem(problem, &catalog.places));
    }
    if more > 0 {
        screen::note(&format!("and {more} more, which `gremio list` shows"));
    }
}
