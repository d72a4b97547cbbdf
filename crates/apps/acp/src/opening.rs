//! Opens the conversation that an editor asks for.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use agent_client_protocol::v1::schema::{McpServer, SessionId};
use gremio_agent::{Event, Model};
use gremio_catalog::{App, Catalog, Places, Severity, Transport};
use gremio_host::{Choice, Finder, Sqlite};
use gremio_session::voice::{Downloaded, Recogniser};
use gremio_session::{Conversation, Embedded, EmbeddedModel, Overrides, Start};
use gremio_sys::text::count;

use crate::Setup;
use crate::failure::{self, Result};

const NO_MODEL: &str = "no model is set up; run `gremio login` in a terminal to store a provider's \
    key, or start `gremio acp` with --model, as in `ollama/NAME`, or `local` to download the embedded one";

pub struct Opening {
    pub cwd: PathBuf,
    pub servers: Vec<McpServer>,
    /// `None` for a new one.
    pub thread: Option<SessionId>,
    pub replays: bool,
}

pub struct Opened {
    pub conversation: Conversation,
    /// What the editor is to be shown of it.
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
    /// On a thread of its own, so that a large catalog or a download holds up no other session.
    pub async fn open(self, setup: Arc<Setup>) -> Result<Opened> {
        let runtime = tokio::runtime::Handle::current();
        let open = move || runtime.block_on(self.open_here(&setup));
        tokio::task::spawn_blocking(open).await.map_err(failure::failed)?
    }

    async fn open_here(self, setup: &Setup) -> Result<Opened> {
        let places = places_at(setup, &self.cwd)?;
        self.thread.iter().try_for_each(|id| check_thread(id, &places))?;
        let mut apps = Vec::new();
        let mut notices = Vec::new();
        for server in self.servers {
            match app(server, &places) {
                Ok(app) => apps.push(app),
                Err(notice) => notices.push(notice),
            }
        }
        let names = apps.iter().map(|app| app.name.clone()).collect();
        let thread = self.thread.map(|id| id.to_string());
        let start = Start::new(places, Overrides { thread, apps, ..setup.overrides.clone() }, "");
        let start = start.map_err(failure::of)?;
        notices.extend(warnings(&start));
        let models = start.models().map_err(failure::of)?;
        let chosen = match &models.main {
            _ if !models.is_chosen() => return Err(failure::needs_key(NO_MODEL)),
            Choice::Remote { service, name } => {
                models.connect(service, name).map_err(failure::needs_key)?;
                None
            }
            Choice::Embedded(name) => start.catalog.settings.model.as_ref().map(|_| name.clone()),
        };
        let embedded = Arc::new(AtHand { all: setup.embedded.clone(), chosen });
        let (conversation, mut events) =
            Conversation::open(start, embedded).await.map_err(failure::of)?;
        events.retain(|_| self.replays);
        Ok(Opened { conversation, events, apps: names, notices })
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

fn app(server: McpServer, places: &Places) -> std::result::Result<App, String> {
    let (name, transport) = match server {
        McpServer::Stdio(it) => {
            let command = [it.command.display().to_string()].into_iter().chain(it.args).collect();
            let variables = it.env.into_iter().map(|it| (it.name, it.value)).collect();
            (it.name, Transport::Stdio { command, variables, directory: None })
        }
        McpServer::Http(it) => {
            let headers =
                it.headers.into_iter().map(|header| (header.name, header.value)).collect();
            (it.name, Transport::Http { url: it.url, headers, oauth: Default::default() })
        }
        other => {
            let name = &serde_json::json!(other)["name"];
            return Err(format!(
                "the editor's app {name} was left out; give it a command, or the URL of its streamable HTTP endpoint"
            ));
        }
    };
    Ok(App::given(&name, transport, places))
}

fn warnings(start: &Start) -> impl Iterator<Item = String> {
    let catalog = &start.catalog;
    let (restrictions, others): (Vec<_>, Vec<_>) =
        catalog.problems.iter().partition(|problem| problem.is_restriction);
    let restrictions = restrictions.into_iter().map(|problem| {
        format!("{}:{}: {}", catalog.places.show(&problem.path), problem.line, problem.message)
    });
    let is_given = |name: &String| start.overrides.apps.iter().any(|given| given.name == *name);
    let refused = catalog.disabled_apps.iter().filter(move |disabled| is_given(&disabled.app.name));
    let broken = others.iter().filter(|problem| problem.severity == Severity::Error).count();
    let broken = (broken > 0)
        .then(|| format!("{} did not load; `gremio list` says why", count(broken, "definition")));
    let waiting = Some(start.waiting_for_trust().len()).filter(|count| *count > 0);
    let waiting = waiting.map(|waiting| {
        format!("this project is not trusted with {}; see `/trust`", count(waiting, "thing"))
    });
    restrictions.chain(refused.map(|disabled| disabled.message())).chain(broken).chain(waiting)
}

/// The embedded models that need no download, and the one that a setting or a flag chose. An editor
/// has nowhere to show a download's size or progress.
struct AtHand {
    all: Arc<dyn Embedded>,
    chosen: Option<String>,
}

impl Embedded for AtHand {
    fn recogniser(
        &self,
        model: &str,
        places: &Places,
        report: Option<Downloaded>,
    ) -> gremio_session::Result<Recogniser> {
        self.all.recogniser(model, places, report)
    }

    fn open(&self, choice: &str, catalog: &Catalog) -> gremio_session::Result<Model> {
        let id = format!("local/{choice}");
        let is_downloaded = || self.listed(&catalog.places).iter().any(|it| it.id == id);
        if self.chosen.as_deref() == Some(choice) || is_downloaded() {
            self.all.open(choice, catalog)
        } else {
            Err(gremio_session::Error::Usage(format!(
                "`{id}` may need a download; run `gremio models download {choice}` in a terminal, or start `gremio acp` with `--model {id}`"
            )))
        }
    }

    fn listed(&self, places: &Places) -> Vec<EmbeddedModel> {
        self.all.listed(places).into_iter().filter(|model| model.downloaded).collect()
    }

    fn finder(&self, places: &Places) -> Finder {
        self.all.finder(places)
    }
}
