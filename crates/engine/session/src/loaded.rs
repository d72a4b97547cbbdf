//! The first half of opening a session: the catalog, the agent and the thread, but no model.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use gremio_agent::{Event, EventKind, Model, Options, ThreadId, composer, unrewound};
use gremio_catalog::trust::{Trust, TrustItem};
use gremio_catalog::{Agent, Catalog};
use gremio_host::{Choice, Models, Sqlite};
use gremio_llm::{Provider, ProviderError, Reply, Request, Sink, Usage};

use crate::builder::{Selected, Start};
use crate::session::Parts;
use crate::{Approvals, Builder, Embedded, Error, Result, Session, agent_named, default_agent};

/// All that is known of a session before a model is reached or downloaded.
pub struct Loaded {
    builder: Builder,
    catalog: Arc<Catalog>,
    agent: Selected<Agent>,
    sqlite: Sqlite,
    earlier: Option<Earlier>,
    history: Vec<Event>,
    models: Option<Arc<Models>>,
    model: Option<Selected<Model>>,
}

/// What a continued thread ran with. A name is empty if the thread does not say.
struct Earlier {
    id: ThreadId,
    agent: String,
    model: String,
    usage: Usage,
}

impl Earlier {
    fn of_events(id: &str, events: &[Event]) -> Self {
        let mut earlier = Self {
            id: ThreadId(id.into()),
            agent: String::new(),
            model: String::new(),
            usage: Usage::default(),
        };
        for event in events {
            match &event.kind {
                EventKind::Configured { agent, model, .. } => {
                    earlier.agent.clone_from(agent);
                    earlier.model.clone_from(model);
                }
                EventKind::TurnEnded(outcome) => earlier.usage += outcome.usage,
                EventKind::SideQuestion { usage } => earlier.usage += *usage,
                _ => {}
            }
        }
        earlier
    }
}

impl Loaded {
    /// `history` holds the thread's events, if they came from a store that is not the default.
    pub(crate) fn new(builder: Builder, prompt: &str, mut history: Vec<Event>) -> Result<Self> {
        let started = Instant::now();
        let (mut catalog, sqlite) = match &builder.prepared.catalog {
            Some(catalog) => (catalog.clone(), Sqlite::new(&catalog.places)),
            None => read_project(&builder)?,
        };
        let earlier = match (&builder.thread, &builder.store) {
            (Start::New, _) => None,
            (Start::Latest, Some(_)) => return Err(Error::NeedsDefaultStore),
            (Start::Thread(id), Some(_)) => Some(Earlier::of_events(id, &history)),
            (start, None) => {
                let id = if let Start::Thread(id) = start { Some(id.as_str()) } else { None };
                let found = sqlite.find(id, &catalog.places.root)?;
                history = sqlite.events(&found.id)?;
                Some(Earlier {
                    id: found.id,
                    agent: found.agent,
                    model: found.model,
                    usage: found.usage,
                })
            }
        };
        if builder.prepared.catalog.is_none() {
            let touched =
                unrewound(&history).into_iter().flat_map(touched_files).cloned().collect();
            if let Some(wider) = composer::widened(&catalog, prompt, touched) {
                catalog = Arc::new(wider);
            }
        }
        let agent = choose_agent(&builder, &catalog, earlier.as_ref())?;
        tracing::debug!(
            agent = agent.value.name,
            skills = catalog.skills.len(),
            problems = catalog.problems.len(),
            events = history.len(),
            elapsed = ?started.elapsed(),
            "loaded a project"
        );
        let model = builder.prepared.model.clone();
        Ok(Self { builder, catalog, agent, sqlite, earlier, history, models: None, model })
    }

    /// Reads the project again, after the person has changed its trust or their settings.
    pub fn reload(self) -> Result<Self> {
        self.builder.load("")
    }

    /// The definitions and settings that apply.
    pub fn catalog(&self) -> &Arc<Catalog> {
        &self.catalog
    }

    /// Changes the catalog before anything is made from it. The agent is taken from the result.
    pub fn edit_catalog(mut self, edit: impl FnOnce(&mut Catalog)) -> Result<Self> {
        let mut catalog = Arc::try_unwrap(self.catalog)
            .unwrap_or_else(|shared| shared.reloaded(shared.trust.clone()));
        edit(&mut catalog);
        self.agent.value = agent_named(&catalog, &self.agent.value.name)?.clone();
        self.catalog = Arc::new(catalog);
        Ok(self)
    }

    /// The agent that will work.
    pub fn agent(&self) -> &Agent {
        &self.agent.value
    }

    /// The stored thread that the session will go on with, if there is one.
    pub fn continued_thread(&self) -> Option<&ThreadId> {
        self.earlier.as_ref().map(|earlier| &earlier.id)
    }

    /// The user's SQLite store.
    pub fn sqlite(&self) -> &Sqlite {
        &self.sqlite
    }

    /// Takes the events of the continued thread, for a caller that only looks at them.
    pub fn take_history(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.history)
    }

    /// The trust that the builder was given, in place of the user's stored trust.
    pub fn given_trust(&self) -> Option<&Trust> {
        self.builder.given_trust()
    }

    /// Whether the builder named the model.
    pub fn names_model(&self) -> bool {
        self.builder.model.is_some()
    }

    /// What the project would run or open, and has not been trusted to.
    pub fn waiting_for_trust(&self) -> Vec<TrustItem> {
        waiting_for_trust(&self.catalog)
    }

    /// The user's keys and providers, and which model is the main one.
    pub fn models(&mut self) -> Result<Arc<Models>> {
        if let Some(models) = &self.models {
            return Ok(models.clone());
        }
        let earlier = self.earlier.as_ref().map(|earlier| earlier.model.as_str());
        let models = self.builder.resolve_models(&self.catalog, earlier)?;
        Ok(self.models.insert(models).clone())
    }

    /// Looks models up in `models`, in place of what the settings give.
    pub fn set_models(&mut self, models: Models) {
        self.models = Some(Arc::new(models));
    }

    /// Uses `model`, in place of reaching the main one.
    pub fn set_model(&mut self, model: Model) {
        self.model = Some(Selected { value: model, is_chosen: self.names_model() });
    }

    /// Fetches embedded models with this from now on.
    pub fn set_embedded(&mut self, embedded: Arc<dyn Embedded>) {
        self.builder.embedded = Some(embedded);
    }

    /// Fails if the settings forbid the way in which the builder answers approvals.
    pub fn check_approvals(&self) -> Result<()> {
        let allows_all = self.builder.approvals == Approvals::Allow;
        let checked = self.catalog.restrictions.check_yes(allows_all);
        checked.map_err(|error| Error::Forbidden(error.into()))
    }

    /// Reaches the main model, unless a model is set. It blocks while an embedded one downloads.
    pub fn reach_model(&mut self) -> Result<Model> {
        if let Some(model) = &self.model {
            return Ok(model.value.clone());
        }
        let models = self.models()?;
        // A download that nobody asked for must not start where nobody would see it.
        if !models.is_chosen() && self.builder.embedded.is_none() {
            return Err(Error::NoModel);
        }
        let embedded = self.builder.resolve_embedded();
        let model = reach_model(&models, &models.main, &self.catalog, &*embedded)?;
        self.set_model(model.clone());
        Ok(model)
    }

    /// Does the second half: it reaches the model and sets up the machine.
    pub async fn open(mut self) -> Result<Session> {
        self.check_approvals()?;
        let model = self.reach_model()?;
        let models = self.models()?;
        let machine = self.builder.resolve_machine(&self.catalog, &self.sqlite, &models);
        let options = Options {
            catalog: self.catalog,
            agent: self.agent.value,
            agent_is_chosen: self.agent.is_chosen,
            model,
            model_is_chosen: self.model.is_some_and(|model| model.is_chosen),
            parent: self.builder.parent.clone(),
            questions: self.builder.questions,
        };
        let (id, usage) = match self.earlier {
            Some(earlier) => (earlier.id, earlier.usage),
            None => (ThreadId::random(), Usage::default()),
        };
        let sqlite = self.builder.store.is_none().then_some(self.sqlite);
        let history = self.history;
        let builder = self.builder;
        Session::new(Parts { builder, id, options, machine, models, sqlite, history, usage }).await
    }
}

/// Reads the catalog, while the default store opens on another thread.
fn read_project(builder: &Builder) -> Result<(Arc<Catalog>, Sqlite)> {
    let places = builder.resolve_places()?;
    let sqlite = Sqlite::new(&places);
    if builder.store.is_none() {
        sqlite.warm_up();
    }
    let trust = builder.resolve_trust(&places);
    let mut catalog = Catalog::load(places, trust);
    if let Some(error) = &catalog.settings_error {
        return Err(error.clone().into());
    }
    if let Some(model) = &builder.model {
        catalog.settings.model = Some(model.clone());
    }
    if let Some(steps) = builder.max_steps {
        catalog.settings.limits.max_steps = steps;
    }
    catalog.add_given_apps(&builder.apps);
    Ok((Arc::new(catalog), sqlite))
}

/// The builder's agent comes first, then the one that the thread ran with, then the default.
fn choose_agent(
    builder: &Builder,
    catalog: &Catalog,
    earlier: Option<&Earlier>,
) -> Result<Selected<Agent>> {
    if let Some(agent) = &builder.prepared.agent {
        return Ok(agent.clone());
    }
    let earlier = earlier.map(|earlier| &earlier.agent).filter(|name| !name.is_empty());
    let agent = match builder.agent.as_ref().or(earlier) {
        Some(name) => agent_named(catalog, name)?,
        None => default_agent(catalog)?,
    };
    Ok(Selected { value: agent.clone(), is_chosen: builder.agent.is_some() })
}

/// The files that bring their folders' definitions into a thread.
pub(crate) fn touched_files(event: &Event) -> &[PathBuf] {
    match &event.kind {
        EventKind::ToolFinished { touched, .. } => touched,
        EventKind::FileOpened { path, .. } => std::slice::from_ref(path),
        _ => &[],
    }
}

pub(crate) fn waiting_for_trust(catalog: &Catalog) -> Vec<TrustItem> {
    let waits = |item: &TrustItem| !catalog.trust.covers(item);
    if !catalog.trust_items().iter().any(|item| waits(item) && !item.is_idle()) {
        return Vec::new();
    }
    // The catalog is read as if trusted, so that what one item leads to, such as an import's
    // imports, shows too.
    catalog.reloaded(Trust::everything()).trust_items().into_iter().filter(waits).collect()
}

/// The model that `choice` names. It blocks while an embedded one downloads.
pub fn reach_model(
    models: &Models,
    choice: &Choice,
    catalog: &Catalog,
    embedded: &dyn Embedded,
) -> Result<Model> {
    match choice {
        Choice::Embedded(name) => Ok(embedded.open(name, &catalog.places, &catalog.settings)?),
        _ => Ok(models.connect_to(choice)?),
    }
}

/// A model that refuses every request, for a session that can work without one.
pub fn absent_model() -> Model {
    Model { id: "none".into(), window: 0, parameters: None, provider: Arc::new(AbsentProvider) }
}

struct AbsentProvider;

#[async_trait]
impl Provider for AbsentProvider {
    async fn complete(
        &self,
        _: &Request,
        _: Sink<'_>,
    ) -> std::result::Result<Reply, ProviderError> {
        Err(ProviderError::Rejected(Error::NoModel.to_string()))
    }

    fn show(&self, _: &Request) -> std::result::Result<String, ProviderError> {
        Err(ProviderError::Rejected(Error::NoModel.to_string()))
    }
}
