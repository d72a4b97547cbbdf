//! Puts together what a thread needs: the catalog, an agent, a model and the machine.

use std::sync::Arc;

use gremio_agent::{Event, EventKind, Model, Options, ThreadId, composer};
use gremio_catalog::{Agent, Catalog, Mode};
use gremio_host::{Choice, Keys, Machine, Models, Sqlite, ThreadSummary};

use crate::failure::{Failure, Result};
use crate::{embedded, screen, setup};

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

/// All that is known before a model is reached or downloaded.
pub struct Session {
    pub catalog: Catalog,
    pub agent: Agent,
    pub store: Sqlite,
    pub earlier: Option<ThreadSummary>,
    pub events: Vec<Event>,
    flags: Flags,
}

impl Session {
    /// `prompt` may name definitions in folders that are not yet in the catalog.
    pub fn open(flags: &Flags, prompt: &str) -> Result<Self> {
        let places = setup::places()?;
        let store = Sqlite::new(&places);
        store.warm_up();
        let mut catalog = setup::catalog(places, flags.trust);
        catalog.settings_error.clone().map_or(Ok(()), Err)?;
        report_problems(&catalog);
        catalog.settings.model = flags.model.clone().or(catalog.settings.model.take());
        let find = || store.find(flags.thread.as_deref(), &catalog.places.root);
        let earlier = (flags.continues || flags.thread.is_some()).then(find).transpose()?;
        let events =
            earlier.as_ref().map(|it| store.events(&it.id)).transpose()?.unwrap_or_default();
        let touched = events.iter().flat_map(|event| match &event.kind {
            EventKind::ToolFinished { touched, .. } => touched.clone(),
            EventKind::FileOpened { path, .. } => vec![path.clone()],
            _ => Vec::new(),
        });
        let catalog = composer::widened(catalog, prompt, touched.collect());
        let agent = choose_agent(flags, &catalog, earlier.as_ref())?.clone();
        Ok(Self { catalog, agent, store, earlier, events, flags: flags.clone() })
    }

    pub fn thread(&self) -> ThreadId {
        self.earlier.as_ref().map_or_else(ThreadId::random, |thread| thread.id.clone())
    }

    pub fn models(&self) -> Result<Models> {
        let (keys, earlier) = (Keys::load(&self.catalog.places), self.earlier.as_ref());
        Ok(Models::new(keys, &self.catalog.settings, earlier.map(|it| &*it.model))?)
    }

    pub fn start(self) -> Result<(Arc<Machine>, Options)> {
        let models = self.models()?;
        let model = match &models.main {
            Choice::Remote { service, name } => {
                models.connect(service, name).map_err(Failure::usage)?
            }
            Choice::Embedded(choice) => embedded::open(choice, &self.catalog)?,
        };
        Ok(self.start_with(models, model))
    }

    pub fn start_with(self, models: Models, model: Model) -> (Arc<Machine>, Options) {
        let finder = embedded::finder(&self.catalog.places);
        let machine = Arc::new(Machine::new(&self.catalog, self.store, models).with_finder(finder));
        let options = Options {
            catalog: Arc::new(self.catalog),
            agent: self.agent,
            model,
            agent_is_chosen: self.flags.agent.is_some(),
            model_is_chosen: self.flags.model.is_some(),
            parent: None,
        };
        (machine, options)
    }
}

/// One definition overriding another is the cascade at work, so only `list` says so.
fn report_problems(catalog: &Catalog) {
    let problems: Vec<_> = catalog.problems.iter().filter(|it| it.code != "shadowed").collect();
    for problem in problems.iter().take(MAX_PROBLEMS_SHOWN) {
        screen::note(&screen::problem(problem, &catalog.places));
    }
    if let Some(more @ 1..) = problems.len().checked_sub(MAX_PROBLEMS_SHOWN) {
        screen::note(&format!("and {more} more, which `gremio list` shows"));
    }
}

fn choose_agent<'a>(
    flags: &Flags,
    catalog: &'a Catalog,
    earlier: Option<&ThreadSummary>,
) -> Result<&'a Agent> {
    let earlier = earlier.map(|thread| &thread.agent).filter(|name| !name.is_empty());
    let named = flags.agent.as_ref().or(earlier).or(catalog.settings.default_agent.as_ref());
    // When `build` is switched off, the project means its own primary to work; when it is broken, not.
    let other = catalog
        .agents
        .iter()
        .filter(|it| it.mode != Mode::Subagent && !it.hidden)
        .min_by_key(|it| (it.mode != Mode::Primary, it.origin.layer));
    match (named, other) {
        (None, Some(other))
            if catalog.agent("build").is_none() && catalog.failure_of("build").is_none() =>
        {
            Ok(other)
        }
        _ => setup::agent(catalog, named.map_or("build", String::as_str)),
    }
}
