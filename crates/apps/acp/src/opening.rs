//! Opens the session that an editor asks for.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use agent_client_protocol::v1::schema::{McpServer, SessionId};
use gremio_agent::{Event, Model, Questions};
use gremio_catalog::{App, Places, Settings, Severity, Transport};
use gremio_host::{Choice, Finder, Sqlite};
use gremio_session::voice::{Downloaded, Recogniser};
use gremio_session::{Approvals, Embedded, EmbeddedError, EmbeddedModel, Loaded, Session};
use gremio_sys::text::count;

use crate::Setup;
use crate::failure::{self, Result};

const NO_MODEL: &str = "no model is set up; run `gremio login` in a terminal to store a provider's \
    key, or start `gremio acp` with --model, as in `ollama/NAME`, or `local` to \
    download the embedded one";

pub struct Opening {
    pub cwd: PathBuf,
    pub servers: Vec<McpServer>,
    /// The thread to go on with, or `None` for a new one.
    pub thread: Option<SessionId>,
    /// Whether the editor wants the thread's earlier events sent again.
    pub replays: bool,
    /// Whether the editor can show a form, in which to answer the model's questions.
    pub takes_forms: bool,
}

pub struct Opened {
    pub session: Session,
    /// The earlier events that the editor is to be shown.
    pub events: Vec<Event>,
    /// The names of the editor's apps.
    pub apps: Vec<String>,
    pub notices: Vec<String>,
}

pub fn places_at(setup: &Setup, cwd: &Path) -> Result<Places> {
    if cwd.is_absolute() && cwd.is_dir() {
        Ok(setup.places.at(cwd))
    } else {
        Err(failure::usage(format!(
            "`{}` is not the absolute path of a folder; open a project in the editor",
            cwd.display()
        )))
    }
}

impl Opening {
    /// Opens the session on an OS thread of its own, so that a large catalog or a download holds up
    /// no other session.
    pub async fn open(self, setup: Arc<Setup>) -> Result<Opened> {
        let runtime = tokio::runtime::Handle::current();
        let open = move || runtime.block_on(self.open_here(&setup));
        tokio::task::spawn_blocking(open).await.map_err(failure::failed)?
    }

    async fn open_here(self, setup: &Setup) -> Result<Opened> {
        let places = places_at(setup, &self.cwd)?;
        if let Some(id) = &self.thread {
            check_thread(id, &places)?;
        }
        let mut apps = Vec::new();
        let mut notices = Vec::new();
        for server in self.servers {
            match app(server, &places) {
                Ok(app) => apps.push(app),
                Err(error) => notices.push(error.to_string()),
            }
        }
        let names: Vec<String> = apps.iter().map(|app| app.name.clone()).collect();
        let questions =
            if self.takes_forms { Questions::Awaited } else { Questions::PostedExceptPlans };
        let mut builder = setup
            .builder
            .clone()
            .places(places)
            .apps(apps)
            .approvals(Approvals::Ask)
            .questions(questions);
        if let Some(id) = &self.thread {
            builder = builder.thread(id.to_string());
        }
        let mut loaded = builder.load("").map_err(failure::of)?;
        notices.extend(warnings(&loaded, &names));
        let models = loaded.models().map_err(failure::of)?;
        if !models.is_chosen() {
            return Err(failure::needs_key(NO_MODEL));
        }
        let chosen = match &models.main {
            Choice::Embedded(name) => {
                loaded.catalog().settings.model.as_ref().map(|_| name.clone())
            }
            remote => {
                loaded.set_model(models.connect_to(remote).map_err(failure::needs_key)?);
                None
            }
        };
        loaded.set_embedded(Arc::new(WithoutDownloads { all: setup.embedded.clone(), chosen }));
        let mut session = loaded.open().await.map_err(failure::of)?;
        let mut events = session.take_history();
        if !self.replays {
            events.clear();
        }
        tracing::debug!(thread = %session.id(), apps = names.len(), "an editor opened a session");
        Ok(Opened { session, events, apps: names, notices })
    }
}

fn check_thread(id: &SessionId, places: &Places) -> Result<()> {
    let thread = match Sqlite::new(places).find(Some(&id.0), &places.root) {
        Ok(thread) if thread.id.0 == *id.0 => thread,
        Ok(_) | Err(gremio_agent::StoreError::NotFound(_)) => {
            return Err(failure::no_session(
                id,
                format!("there is no thread `{id}`; start a new one"),
            ));
        }
        Err(error) => return Err(failure::of(error)),
    };
    if places.at(&thread.root).project() == places.project() {
        Ok(())
    } else {
        Err(failure::usage(format!(
            "thread {id} belongs to {}; open that folder to go on with it",
            thread.root.display()
        )))
    }
}

/// The editor named an app whose transport gremio does not speak.
#[derive(Debug, thiserror::Error)]
#[error(
    "the editor's app {name} was left out; give it a command, or the URL of its streamable HTTP \
     endpoint"
)]
struct UnsupportedApp {
    name: serde_json::Value,
}

fn app(server: McpServer, places: &Places) -> std::result::Result<App, UnsupportedApp> {
    let (name, transport) = match server {
        McpServer::Stdio(stdio) => {
            let command =
                [stdio.command.display().to_string()].into_iter().chain(stdio.args).collect();
            let variables =
                stdio.env.into_iter().map(|variable| (variable.name, variable.value)).collect();
            (stdio.name, Transport::Stdio { command, variables, directory: None })
        }
        McpServer::Http(http) => {
            let headers =
                http.headers.into_iter().map(|header| (header.name, header.value)).collect();
            (http.name, Transport::Http { url: http.url, headers, oauth: Default::default() })
        }
        other => {
            return Err(UnsupportedApp { name: serde_json::json!(other)["name"].take() });
        }
    };
    Ok(App::given(&name, transport, places))
}

/// What the person should know as a session opens. `given_apps` names the editor's own apps.
fn warnings(loaded: &Loaded, given_apps: &[String]) -> Vec<String> {
    let catalog = loaded.catalog();
    let mut warnings = Vec::new();
    let mut broken = 0;
    for problem in &catalog.problems {
        if problem.is_restriction {
            let file = catalog.places.show(&problem.path);
            warnings.push(format!("{file}:{}: {}", problem.line, problem.message));
        } else if problem.severity == Severity::Error {
            broken += 1;
        }
    }
    for disabled in &catalog.disabled_apps {
        if given_apps.contains(&disabled.app.name) {
            warnings.push(disabled.message());
        }
    }
    if broken > 0 {
        let definitions = count(broken, "definition");
        warnings.push(format!("{definitions} did not load; `gremio list` says why"));
    }
    let waiting = loaded.waiting_for_trust().len();
    if waiting > 0 {
        let things = count(waiting, "thing");
        warnings.push(format!("this project is not trusted with {things}; see `/trust`"));
    }
    warnings
}

#[derive(Debug, thiserror::Error)]
#[error(
    "`local/{0}` may need a download; run `gremio models download {0}` in a terminal, or start \
     `gremio acp` with `--model local/{0}`"
)]
struct NeedsDownload(String);

/// The embedded models that need no download, and the one that a setting or a flag chose. An editor
/// has nowhere to show a download's size or progress.
struct WithoutDownloads {
    all: Arc<dyn Embedded>,
    chosen: Option<String>,
}

impl Embedded for WithoutDownloads {
    fn recogniser(
        &self,
        model: &str,
        places: &Places,
        report: Option<Downloaded>,
    ) -> std::result::Result<Recogniser, EmbeddedError> {
        self.all.recogniser(model, places, report)
    }

    fn open(
        &self,
        name: &str,
        places: &Places,
        settings: &Settings,
    ) -> std::result::Result<Model, EmbeddedError> {
        let id = format!("local/{name}");
        let is_downloaded = || self.listed(places).iter().any(|model| model.id == id);
        if self.chosen.as_deref() == Some(name) || is_downloaded() {
            self.all.open(name, places, settings)
        } else {
            Err(EmbeddedError::Refused(NeedsDownload(name.into()).into()))
        }
    }

    fn listed(&self, places: &Places) -> Vec<EmbeddedModel> {
        self.all.listed(places).into_iter().filter(|model| model.downloaded).collect()
    }

    fn finder(&self, places: &Places) -> Finder {
        self.all.finder(places)
    }
}
