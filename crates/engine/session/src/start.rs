//! Puts together what a thread needs: the catalog, an agent, a model and the machine.

use std::path::PathBuf;
use std::sync::Arc;

use gremio_agent::{Event, EventKind, Model, Options, ThreadId, composer};
use gremio_catalog::trust::{Trust, TrustItem};
use gremio_catalog::{Agent, App, Catalog, Mode, Places, near_misses};
use gremio_host::{Choice, Finder, Keys, Machine, Models, Sqlite, ThreadSummary};

use crate::voice::{Downloaded, Recogniser};
use crate::{Error, Result};

/// What a person asked for, over the settings.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub agent: Option<String>,
    pub model: Option<String>,
    /// The project's latest thread, unless `thread` names one.
    pub continues: bool,
    pub thread: Option<String>,
    /// For this process only.
    pub trust: Option<Trust>,
    /// A front end's own, which replace the catalog's of the same names.
    pub apps: Vec<App>,
}

/// The models that run inside the process, which only the binary links.
pub trait Embedded: Send + Sync {
    /// `choice` is what follows `local/`. It may download, saying so on standard error.
    fn open(&self, choice: &str, catalog: &Catalog) -> Result<Model>;

    fn listed(&self, places: &Places) -> Vec<EmbeddedModel>;

    fn finder(&self, places: &Places) -> Finder;

    /// A size of Whisper, or a folder. It may download, telling `report` or else standard error.
    fn recogniser(
        &self,
        model: &str,
        places: &Places,
        report: Option<Downloaded>,
    ) -> Result<Recogniser>;
}

pub struct EmbeddedModel {
    pub id: String,
    pub download_bytes: u64,
    pub downloaded: bool,
    /// Whether `local/default` can stand for it.
    pub may_be_default: bool,
}

/// All that is known before a model is reached or downloaded.
pub struct Start {
    pub catalog: Catalog,
    pub agent: Agent,
    pub store: Sqlite,
    pub earlier: Option<ThreadSummary>,
    pub events: Vec<Event>,
    pub overrides: Overrides,
}

impl Overrides {
    pub(crate) fn trust(&self, places: &Places) -> Trust {
        self.trust.clone().unwrap_or_else(|| Trust::stored(places))
    }
}

/// The files that bring their folders' definitions into a thread.
pub(crate) fn touched(event: &Event) -> &[PathBuf] {
    match &event.kind {
        EventKind::ToolFinished { touched, .. } => touched,
        EventKind::FileOpened { path, .. } => std::slice::from_ref(path),
        _ => &[],
    }
}

impl Start {
    /// `prompt` may name definitions in folders that are not yet in the catalog.
    pub fn new(places: Places, overrides: Overrides, prompt: &str) -> Result<Self> {
        let store = Sqlite::new(&places);
        store.warm_up();
        let trust = overrides.trust(&places);
        let mut catalog = Catalog::load(places, trust);
        catalog.settings_error.clone().map_or(Ok(()), |error| Err(Error::usage(error)))?;
        catalog.settings.model = overrides.model.clone().or(catalog.settings.model.take());
        catalog.add_given_apps(&overrides.apps);
        let find = || store.find(overrides.thread.as_deref(), &catalog.places.root);
        let earlier = (overrides.continues || overrides.thread.is_some()).then(find).transpose()?;
        let events = earlier
            .as_ref()
            .map(|earlier| store.events(&earlier.id))
            .transpose()?
            .unwrap_or_default();
        let touched = events.iter().flat_map(touched).cloned().collect();
        let catalog = composer::widened(&catalog, prompt, touched).unwrap_or(catalog);
        let agent = choose_agent(&overrides, &catalog, earlier.as_ref())?.clone();
        Ok(Self { catalog, agent, store, earlier, events, overrides })
    }

    pub fn thread(&self) -> ThreadId {
        self.earlier.as_ref().map_or_else(ThreadId::random, |thread| thread.id.clone())
    }

    /// What the project would run or open, and has not been trusted to.
    pub fn waiting_for_trust(&self) -> Vec<TrustItem> {
        waiting_for_trust(&self.catalog)
    }

    pub fn models(&self) -> Result<Models> {
        let keys = Keys::load(&self.catalog.places);
        let earlier = self.earlier.as_ref();
        Models::new(keys, &self.catalog.settings, earlier.map(|it| &*it.model))
            .map_err(Error::usage)
    }

    pub fn machine(self, embedded: &dyn Embedded) -> Result<(Arc<Machine>, Options)> {
        let models = self.models()?;
        let model = reach(&models, &models.main, &self.catalog, embedded)?;
        Ok(self.machine_with(models, model, embedded))
    }

    pub fn machine_with(
        self,
        models: Models,
        model: Model,
        embedded: &dyn Embedded,
    ) -> (Arc<Machine>, Options) {
        let finder = embedded.finder(&self.catalog.places);
        let machine = Arc::new(Machine::new(&self.catalog, self.store, models).with_finder(finder));
        let options = Options {
            catalog: Arc::new(self.catalog),
            agent: self.agent,
            model,
            agent_is_chosen: self.overrides.agent.is_some(),
            model_is_chosen: self.overrides.model.is_some(),
            parent: None,
        };
        (machine, options)
    }
}

pub fn reach(
    models: &Models,
    choice: &Choice,
    catalog: &Catalog,
    embedded: &dyn Embedded,
) -> Result<Model> {
    match choice {
        Choice::Remote { service, name } => models.connect(service, name).map_err(Error::usage),
        Choice::Embedded(choice) => embedded.open(choice, catalog),
    }
}

pub(crate) fn waiting_for_trust(catalog: &Catalog) -> Vec<TrustItem> {
    let waits = |power: &TrustItem| !catalog.trust.covers(power);
    if !catalog.trust_items().iter().any(|power| waits(power) && !power.is_idle()) {
        return Vec::new();
    }
    // As if trusted, so that what one power leads to, such as an import's imports, shows too.
    catalog.reloaded(Trust::everything()).trust_items().into_iter().filter(waits).collect()
}

/// Never another agent in its place.
pub fn agent_named<'a>(catalog: &'a Catalog, name: &str) -> Result<&'a Agent> {
    catalog.agent(name).ok_or_else(|| {
        let near = near_misses(catalog.agents.iter().map(|agent| agent.name.as_str()), name);
        Error::Usage(match (catalog.failure_of(name), near.first()) {
            (Some(problem), _) => {
                let path = catalog.places.show(&problem.path);
                format!(
                    "the agent `{name}` did not load: {path}:{}: {}",
                    problem.line, problem.message
                )
            }
            (None, Some(near)) => format!("there is no agent `{name}`; did you mean `{near}`?"),
            (None, None) => {
                format!("there is no agent `{name}`; `gremio list` shows those that there are")
            }
        })
    })
}

pub fn choose_agent<'a>(
    overrides: &Overrides,
    catalog: &'a Catalog,
    earlier: Option<&ThreadSummary>,
) -> Result<&'a Agent> {
    let earlier = earlier.map(|thread| &thread.agent).filter(|name| !name.is_empty());
    let named = overrides.agent.as_ref().or(earlier).or(catalog.settings.default_agent.as_ref());
    // When `build` is switched off, the project means its own primary to work; when it is broken, not.
    let others =
        catalog.agents.iter().filter(|agent| agent.mode != Mode::Subagent && !agent.hidden);
    match (named, others.min_by_key(|it| (it.mode != Mode::Primary, it.origin.layer))) {
        (None, Some(other))
            if catalog.agent("build").is_none() && catalog.failure_of("build").is_none() =>
        {
            Ok(other)
        }
        _ => agent_named(catalog, named.map_or("build", String::as_str)),
    }
}
