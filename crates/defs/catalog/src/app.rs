//! Apps: MCP servers, as each harness's settings describe them.

mod entry;
mod variables;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;
pub use variables::FillError;
pub(crate) use variables::Filler;

use crate::app_rules::{AppPattern, AppTest};
use crate::cascade::{Named, tidy_name};
use crate::fields::Fields;
use crate::loader::Loader;
use crate::trust::TrustKind;
use crate::trust::{TrustItem, scripts_named};
use crate::{Dialect, Origin, Places, Problem, Scope, config};

/// An MCP server.
#[derive(Clone, Debug, Serialize)]
pub struct App {
    pub name: String,
    #[serde(flatten)]
    pub origin: Origin,
    /// Until it is trusted, it may be neither started nor reached.
    pub trusted: bool,
    /// How it is reached, with no variable [filled in](App::fill). This may hold secrets.
    #[serde(skip)]
    pub transport: Transport,
    /// The names of the only tools to offer. If it is empty, all are.
    #[serde(skip)]
    pub only: Vec<String>,
    /// The names of the tools to leave out.
    #[serde(skip)]
    pub except: Vec<String>,
    #[serde(skip)]
    pub start_timeout_ms: Option<u64>,
    #[serde(skip)]
    pub call_timeout_ms: Option<u64>,
    #[serde(skip)]
    pub plugin_root: Option<PathBuf>,
    #[serde(skip)]
    pub(crate) enabled: bool,
    /// A digest of the project's scripts that it runs, as they were when it was read.
    #[serde(skip)]
    scripts: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Transport {
    Stdio {
        command: Vec<String>,
        variables: BTreeMap<String, String>,
        directory: Option<String>,
    },
    Http {
        url: String,
        headers: BTreeMap<String, String>,
        /// This is `false`, a table such as `{clientId, clientSecret, scope}`, or null.
        oauth: Value,
    },
}

impl App {
    /// An app that the person's editor hands over, which is their own and so needs no trust.
    pub fn given(name: &str, transport: Transport, places: &Places) -> Self {
        let path = places.config.clone();
        let dialect = Dialect::Standard;
        let mut app = Self {
            name: tidy_name(name),
            origin: Origin { path, scope: Scope::User, dialect, layer: 0 },
            trusted: true,
            transport,
            only: Vec::new(),
            except: Vec::new(),
            start_timeout_ms: None,
            call_timeout_ms: None,
            plugin_root: None,
            enabled: true,
            scripts: String::new(),
        };
        app.scripts = app.scripts_now(places);
        app
    }

    /// The command or the address, with no variable filled in.
    pub fn summary(&self) -> String {
        match &self.transport {
            Transport::Stdio { command, .. } => command.join(" "),
            Transport::Http { url, .. } => url.split('?').next().unwrap_or_default().into(),
        }
    }

    /// What the user must trust before it starts, if anything.
    pub fn trust_item(&self, places: &Places) -> Option<TrustItem> {
        let what = format!("has the app `{}`: {}", self.name, self.summary());
        let content = format!("{:?}{}", self.transport, self.scripts);
        TrustItem::to_run_file(TrustKind::App, &self.origin, &what, &content, places)
    }

    /// Whether a script that it runs has changed since it was read. An app starts long after trust
    /// was checked, and an agent may have edited the script meanwhile.
    pub fn scripts_changed(&self, places: &Places) -> bool {
        self.scripts != self.scripts_now(places)
    }

    fn scripts_now(&self, places: &Places) -> String {
        let Transport::Stdio { command, directory, .. } = &self.transport else {
            return String::new();
        };
        let fill =
            |written: &String| self.fill(written, places, &|_| None).unwrap_or(written.clone());
        let base = self.folder(places);
        let cwd = match directory {
            Some(directory) => places.absolute(&fill(directory), base),
            None => base.into(),
        };
        let line = command.iter().map(fill).collect::<Vec<_>>().join(" ");
        scripts_named(&line, &Places { cwd, ..places.clone() })
    }

    /// The project's folder that holds its settings. It runs there, and a relative `cwd` starts
    /// there.
    pub fn folder<'a>(&self, places: &'a Places) -> &'a Path {
        let mut folders = places.folders_up_to_root();
        folders.find(|folder| self.origin.path.starts_with(folder)).unwrap_or(&places.root)
    }
}

impl Loader<'_> {
    /// Reads a table of servers by name.
    pub fn read_apps(
        &mut self,
        origin: &Origin,
        servers: &Fields,
        plugin_root: Option<&Path>,
    ) -> Vec<App> {
        let mut apps = Vec::new();
        for (name, entry) in servers.0.iter().filter(|(_, entry)| entry.is_object()) {
            let mut app = match entry::read(name, origin, &Fields::of(entry), plugin_root) {
                Ok(app) => app,
                Err(fault) => {
                    let message = format!("the app `{name}` {fault}");
                    let problem = Problem::error(&origin.path, "invalid-app", message);
                    self.problems.push(problem.at(config::line_of(&origin.path, name)));
                    continue;
                }
            };
            // An exported entry that was edited still yields to its source.
            if self.copies.has_entry(&origin.path, name) {
                app.origin.layer = origin.layer.saturating_add(1);
            }
            if !app.enabled && origin.scope == Scope::Org {
                self.add_app_rule(origin, name, AppTest::Denies(vec![AppPattern::named(name)]));
            }
            app.scripts = app.scripts_now(self.places);
            app.trusted = !app.enabled
                || app.trust_item(self.places).is_none_or(|item| self.gate.allows(item));
            apps.push(app);
        }
        apps
    }

    pub fn add_apps(&mut self, origin: &Origin, servers: &Fields) {
        let apps = self.read_apps(origin, servers, None);
        self.apps.extend(apps);
    }

    /// Reads a file that holds nothing but servers, under one of the usual keys or none.
    pub fn add_app_file(
        &mut self,
        layer: &crate::source::Layer,
        dialect: Dialect,
        path: &Path,
        plugin_root: Option<&Path>,
    ) {
        if let Some((origin, fields)) = self.config(layer, dialect, path) {
            let servers = fields.any(&["mcpServers", "servers"]).map_or(fields.clone(), Fields::of);
            let apps = self.read_apps(&origin, &servers, plugin_root);
            self.apps.extend(apps);
        }
    }
}

impl Named for App {
    fn name(&self) -> &str {
        &self.name
    }

    fn origin(&self) -> &Origin {
        &self.origin
    }
}
