//! Collects what a session is made of. Nothing is read or started until it is built.

use std::path::PathBuf;
use std::sync::Arc;

use gremio_agent::{Model, Questions, RoomContext, Store, ThreadId, Tool};
use gremio_catalog::trust::Trust;
use gremio_catalog::{Agent, App, Catalog, Places, Variables};
use gremio_host::{Devices, Finder, Keys, Machine, Models, Providers, Sqlite};
use gremio_llm::Provider;

use crate::embedded::BuiltIn;
use crate::{Embedded, Error, Loaded, Result, Session};

/// What happens when the permission rules say that a call needs a person's approval.
#[derive(Clone, Debug, PartialEq)]
pub enum Approvals {
    /// The call is refused. This is the default.
    Refuse {
        /// What the model is told.
        reason: String,
    },
    /// The call waits until [`Turn::answer`](crate::Turn::answer) decides it.
    Ask,
    /// The call is allowed, as with `--yes`. What a rule denies stays denied.
    Allow,
}

impl Default for Approvals {
    fn default() -> Self {
        Self::Refuse { reason: "no one can be asked in this run".into() }
    }
}

/// Makes a [`Session`].
///
/// With nothing set, the session is what `gremio run` would use in this process's folder: the
/// user's settings, keys and skills apply, commands run in the sandbox, the project is trusted only
/// as far as the user has trusted it, and a call that needs approval is refused.
///
/// A builder is cheap to clone, and its clones share their tools, providers and store.
#[derive(Clone, Default)]
#[must_use]
pub struct Builder {
    folder: Option<PathBuf>,
    home: Option<PathBuf>,
    variables: Option<Variables>,
    places: Option<Places>,
    pub(crate) agent: Option<String>,
    pub(crate) model: Option<String>,
    pub(crate) thread: Start,
    trust: Option<Trust>,
    pub(crate) approvals: Approvals,
    pub(crate) questions: Questions,
    pub(crate) max_steps: Option<u64>,
    tools: Vec<Arc<dyn Tool>>,
    providers: Providers,
    pub(crate) store: Option<Arc<dyn Store>>,
    pub(crate) apps: Vec<App>,
    pub(crate) embedded: Option<Arc<dyn Embedded>>,
    pub(crate) parent: Option<ThreadId>,
    pub(crate) is_short_lived: bool,
    room: Option<Room>,
    pub(crate) prepared: Prepared,
}

/// The thread that a session starts in.
#[derive(Clone, Default)]
pub(crate) enum Start {
    #[default]
    New,
    Latest,
    Thread(String),
}

#[derive(Clone)]
struct Room {
    context: Arc<dyn RoomContext>,
    devices: Arc<dyn Devices>,
}

/// The parts that the caller has made already, and that are therefore not made again.
#[derive(Clone, Default)]
pub(crate) struct Prepared {
    pub catalog: Option<Arc<Catalog>>,
    pub agent: Option<Selected<Agent>>,
    pub models: Option<Arc<Models>>,
    pub model: Option<Selected<Model>>,
    pub finder: Option<Arc<Finder>>,
    pub machine: Option<Arc<Machine>>,
}

/// An agent or a model, with how it came to be used.
#[derive(Clone)]
pub(crate) struct Selected<T> {
    pub value: T,
    /// Whether the person chose it, so that no file's preference replaces it.
    pub is_chosen: bool,
}

/// The folder, home and variables of this process.
pub fn places_of_process() -> Result<Places> {
    Builder::default().resolve_places()
}

impl Builder {
    /// Works in this folder, in place of the process's. The project is the git repository that
    /// holds it, or the folder itself.
    pub fn folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folder = Some(folder.into());
        self
    }

    /// Looks for the user's settings, keys, skills and threads under this home folder. The default
    /// is `HOME` among the variables, and then the process's home.
    pub fn home(mut self, home: impl Into<PathBuf>) -> Self {
        self.home = Some(home.into());
        self
    }

    /// Uses only these environment variables, in place of the process's. They hold keys and
    /// settings, and commands get those that are not secret, so they should include `PATH`.
    pub fn variables<K: Into<String>, V: Into<String>>(
        mut self,
        variables: impl IntoIterator<Item = (K, V)>,
    ) -> Self {
        let pairs = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
        self.variables = Some(pairs.collect());
        self
    }

    /// Runs the agent of this name, such as `plan`, in place of the usual one.
    pub fn agent(mut self, name: impl Into<String>) -> Self {
        self.agent = Some(name.into());
        self
    }

    /// Runs on this model, written as `provider/name`, in place of the one in the settings.
    pub fn model(mut self, id: impl Into<String>) -> Self {
        self.model = Some(id.into());
        self
    }

    /// Goes on with a stored thread. The default store also takes the start of an id, and fails if
    /// it has no such thread. Any other store is asked for exactly this id, and may start it anew.
    pub fn thread(mut self, id: impl Into<String>) -> Self {
        self.thread = Start::Thread(id.into());
        self
    }

    /// Goes on with the project's latest thread in the default store.
    pub fn latest_thread(mut self) -> Self {
        self.thread = Start::Latest;
        self
    }

    /// Uses this trust for the session, in place of what the user has stored with `gremio trust`.
    /// With [`Trust::everything`], the project's hooks, tools and apps run.
    pub fn trust(mut self, trust: Trust) -> Self {
        self.trust = Some(trust);
        self
    }

    /// Says what happens to a call that needs a person's approval.
    pub fn approvals(mut self, approvals: Approvals) -> Self {
        self.approvals = approvals;
        self
    }

    /// Lets the model ask questions and present plans, and says how they are answered. By default
    /// it is told that nobody can answer, whatever [`approvals`](Self::approvals) says.
    pub fn questions(mut self, questions: Questions) -> Self {
        self.questions = questions;
        self
    }

    /// Ends a turn after this many requests to the model, in place of the limit in the settings.
    pub fn max_steps(mut self, steps: u64) -> Self {
        self.max_steps = Some(steps);
        self
    }

    /// Gives agents a tool, which replaces any other of its name. Its calls pass through the same
    /// rules, hooks and approvals as any other's, but its code runs in this process, unconfined.
    pub fn tool(mut self, tool: impl Tool + 'static) -> Self {
        self.tools.retain(|earlier| earlier.name() != tool.name());
        self.tools.push(Arc::new(gremio_agent::JudgedByName { tool: Arc::new(tool) }));
        self
    }

    /// Adds a provider that answers for every model written as `name/…`, whether
    /// [`model`](Self::model), the settings or an agent's file names it.
    ///
    /// The name must not be that of a built-in provider. Its window is taken to be 128,000 tokens,
    /// unless [`Provider::prepare`] says otherwise.
    pub fn provider(self, name: &str, provider: impl Provider + 'static) -> Self {
        let provider: Arc<dyn Provider> = Arc::new(provider);
        self.provider_per_model(name, move |_| provider.clone())
    }

    /// Adds a provider that has several models. `connect` gets what follows `name/`, and should do
    /// no I/O, since it is called whenever that model is looked up.
    pub fn provider_per_model(
        mut self,
        name: &str,
        connect: impl Fn(&str) -> Arc<dyn Provider> + Send + Sync + 'static,
    ) -> Self {
        self.providers.insert(name.to_lowercase(), Arc::new(connect));
        self
    }

    /// Keeps threads in this store, in place of the user's SQLite database. The verbs that list,
    /// fork, export or undo threads then fail with [`Error::NeedsDefaultStore`].
    pub fn store(mut self, store: impl Store + 'static) -> Self {
        self.store = Some(Arc::new(store));
        self
    }

    /// Reads the project, reaches the model, and opens the session. It must be called within a
    /// Tokio runtime. It blocks while it reads definitions, and while an embedded model downloads.
    pub async fn build(self) -> Result<Session> {
        self.load_thread().await?.open().await
    }
}

/// What gremio's own front ends need beyond an embedder. It may change in any release.
impl Builder {
    /// Sets the folder, the home and the variables at once.
    #[doc(hidden)]
    pub fn places(mut self, places: Places) -> Self {
        self.places = Some(places);
        self
    }

    /// Adds a front end's own apps, which replace the catalog's of the same names.
    #[doc(hidden)]
    pub fn apps(mut self, apps: Vec<App>) -> Self {
        self.apps = apps;
        self
    }

    /// Fetches embedded models with this, which can show a download to the person. The default
    /// embedded model then stands in when no model is set.
    #[doc(hidden)]
    pub fn embedded(mut self, embedded: Arc<dyn Embedded>) -> Self {
        self.embedded = Some(embedded);
        self
    }

    /// Files a new thread under another, as a check is filed under the work that it checks.
    #[doc(hidden)]
    pub fn parent(mut self, parent: ThreadId) -> Self {
        self.parent = Some(parent);
        self
    }

    /// Leaves out the work that only pays when a person stays: keeping the ledger, loading the
    /// embedding model, and opening the thread and its devices ahead of the first message.
    #[doc(hidden)]
    pub fn short_lived(mut self) -> Self {
        self.is_short_lived = true;
        self
    }

    /// Puts the thread in a room, whose devices take the place of this machine's.
    #[doc(hidden)]
    pub fn room(mut self, context: Arc<dyn RoomContext>, devices: Arc<dyn Devices>) -> Self {
        self.room = Some(Room { context, devices });
        self
    }

    /// Uses a catalog as it is. Its places and its trust replace the builder's.
    #[doc(hidden)]
    pub fn with_catalog(mut self, catalog: Arc<Catalog>) -> Self {
        self.prepared.catalog = Some(catalog);
        self
    }

    /// Uses an agent that need not be in the catalog. Unless it `is_chosen`, a command may name
    /// another.
    #[doc(hidden)]
    pub fn with_agent(mut self, agent: Agent, is_chosen: bool) -> Self {
        self.prepared.agent = Some(Selected { value: agent, is_chosen });
        self
    }

    /// Looks models up in `models`, and so reads no keys.
    #[doc(hidden)]
    pub fn with_models(mut self, models: Models) -> Self {
        self.prepared.models = Some(Arc::new(models));
        self
    }

    /// Uses a model that has been reached. Unless it `is_chosen`, an agent's file may name another.
    #[doc(hidden)]
    pub fn with_model(mut self, model: Model, is_chosen: bool) -> Self {
        self.prepared.model = Some(Selected { value: model, is_chosen });
        self
    }

    /// Matches skills with a finder that other sessions share.
    #[doc(hidden)]
    pub fn with_finder(mut self, finder: Arc<Finder>) -> Self {
        self.prepared.finder = Some(finder);
        self
    }

    /// Sets up the machine for `catalog` now, and returns it. Every session that is then built from
    /// this builder or its clones shares that catalog, scratch folder, apps and background jobs.
    #[doc(hidden)]
    pub fn share_machine(&mut self, catalog: Arc<Catalog>) -> Result<Arc<Machine>> {
        let models = self.resolve_models(&catalog, None)?;
        let machine = self.resolve_machine(&catalog, &Sqlite::new(&catalog.places), &models);
        self.prepared.catalog = Some(catalog);
        self.prepared.models = Some(models);
        self.prepared.machine = Some(machine.clone());
        Ok(machine)
    }

    /// Does the first half of [`Self::build`] for the default store: it reads the project and the
    /// thread, and reaches no model. `prompt` may name definitions in folders below the project.
    #[doc(hidden)]
    pub fn load(self, prompt: &str) -> Result<Loaded> {
        Loaded::new(self, prompt, Vec::new())
    }
}

impl Builder {
    /// Does the first half of [`Self::build`], with any store.
    pub(crate) async fn load_thread(self) -> Result<Loaded> {
        let history = match (&self.store, &self.thread) {
            (Some(store), Start::Thread(id)) if !self.is_short_lived => {
                let (_, events) = store.open(&ThreadId(id.clone())).await?;
                events
            }
            _ => Vec::new(),
        };
        Loaded::new(self, "", history)
    }

    pub(crate) fn resolve_places(&self) -> Result<Places> {
        if let Some(places) = &self.places {
            return Ok(places.clone());
        }
        let folder = match &self.folder {
            Some(folder) => std::fs::read_dir(folder).and_then(|_| std::path::absolute(folder)),
            None => std::env::current_dir(),
        };
        let folder = folder.map_err(Error::Folder)?;
        let variable = self.variables.as_ref().and_then(|variables| variables.get("HOME"));
        let home = self.home.clone().or(variable.map(PathBuf::from)).or_else(std::env::home_dir);
        let home = folder.join(home.ok_or(Error::NoHome)?);
        for path in [&folder, &home] {
            if path.to_str().is_none() {
                return Err(Error::NotUtf8(path.clone()));
            }
        }
        let variables = self.variables.clone().unwrap_or_else(variables_of_process);
        Ok(Places::new(variables, &home, &folder))
    }

    pub(crate) fn resolve_trust(&self, places: &Places) -> Trust {
        self.trust.clone().unwrap_or_else(|| Trust::stored(places))
    }

    pub(crate) fn given_trust(&self) -> Option<&Trust> {
        self.trust.as_ref()
    }

    pub(crate) fn resolve_embedded(&self) -> Arc<dyn Embedded> {
        self.embedded.clone().unwrap_or_else(|| Arc::new(BuiltIn::silent()))
    }

    /// `earlier` is the model that a continued thread ran on.
    pub(crate) fn resolve_models(
        &self,
        catalog: &Catalog,
        earlier: Option<&str>,
    ) -> Result<Arc<Models>> {
        if let Some(models) = &self.prepared.models {
            return Ok(models.clone());
        }
        let keys = Keys::load(&catalog.places);
        let providers = self.providers.clone();
        Ok(Arc::new(Models::with_providers(keys, &catalog.settings, earlier, providers)?))
    }

    pub(crate) fn resolve_machine(
        &self,
        catalog: &Catalog,
        sqlite: &Sqlite,
        models: &Models,
    ) -> Arc<Machine> {
        if let Some(machine) = &self.prepared.machine {
            return machine.clone();
        }
        let store = self.store.clone().unwrap_or_else(|| Arc::new(sqlite.clone()));
        let finder = match &self.prepared.finder {
            Some(finder) => finder.clone(),
            None => Arc::new(self.resolve_embedded().finder(&catalog.places)),
        };
        let mut machine = Machine::new(catalog, store, models.clone())
            .with_finder(finder)
            .with_tools(self.tools.clone());
        if let Some(room) = &self.room {
            machine = machine.with_room(room.context.clone(), room.devices.clone());
        }
        Arc::new(machine)
    }
}

/// A variable that is not UTF-8 is left out.
fn variables_of_process() -> Variables {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect()
}
