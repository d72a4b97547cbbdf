//! Apps: MCP servers, as each harness's settings describe them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;

use crate::app_rules::{AppPattern, AppTest};
use crate::cascade::{Named, tidy_name};
use crate::fields::{self, Fields};
use crate::loader::Loader;
use crate::text_file;
use crate::trust::TrustItem;
use crate::{Dialect, Origin, Places, Problem, Scope, resolve};

#[derive(Clone, Debug, Serialize)]
pub struct App {
    pub name: String,
    #[serde(flatten)]
    pub origin: Origin,
    /// Until then it may be neither started nor reached.
    pub trusted: bool,
    /// As written: see [`App::fill`]. It may hold secrets.
    #[serde(skip)]
    pub transport: Transport,
    /// Names of its tools. An empty `only` means all.
    #[serde(skip)]
    pub only: Vec<String>,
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
    /// `oauth` is `false`, a table such as `{clientId, clientSecret, scope}`, or null.
    Http {
        url: String,
        headers: BTreeMap<String, String>,
        oauth: Value,
    },
}

impl App {
    /// One that the person's editor hands over, which is their own and so needs no trust.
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

    /// Fails with what is wrong with the entry.
    pub(crate) fn read(
        name: &str,
        origin: &Origin,
        entry: &Fields,
        plugin_root: Option<&Path>,
    ) -> Result<Self, String> {
        let texts = |keys: &[&str]| -> Vec<String> {
            match entry.any(keys) {
                Some(Value::Array(items)) => items
                    .iter()
                    .map(|item| item.as_str().map_or_else(|| fields::text(item), String::from))
                    .collect(),
                value => value.map(fields::text).into_iter().collect(),
            }
        };
        let table = |keys: &[&str]| -> BTreeMap<String, String> {
            keys.iter()
                .flat_map(|key| entry.table(key).0)
                .map(|(name, value)| (name, fields::text(&value)))
                .collect()
        };
        let reference = |variable: &str| format!("${{{variable}}}");
        let kind =
            entry.text("type").or(entry.text("transport")).unwrap_or_default().to_lowercase();
        let transport = match (texts(&["command"]), texts(&["httpUrl", "url", "serverUrl"]).pop()) {
            (command, _) if !command.is_empty() => {
                let mut variables = table(&["env", "environment"]);
                variables.extend(
                    texts(&["env_vars"]).into_iter().map(|name| (name.clone(), reference(&name))),
                );
                Transport::Stdio {
                    command: [command, texts(&["args"])].concat(),
                    variables,
                    directory: entry.text("cwd"),
                }
            }
            (_, Some(_)) if ["sse", "ws"].contains(&kind.as_str()) => {
                return Err(format!(
                    "uses the `{kind}` transport; give the URL of its streamable HTTP endpoint, with type `http`"
                ));
            }
            (_, Some(url)) => {
                let mut headers = table(&["headers", "http_headers"]);
                headers.extend(
                    table(&["env_http_headers"])
                        .into_iter()
                        .map(|(name, variable)| (name, reference(&variable))),
                );
                headers.extend(
                    entry
                        .text("bearer_token_env_var")
                        .map(|it| ("Authorization".into(), format!("Bearer {}", reference(&it)))),
                );
                Transport::Http {
                    url,
                    headers,
                    oauth: entry.get("oauth").cloned().unwrap_or_default(),
                }
            }
            // An entry that only switches off one of a wider scope.
            _ if !is_enabled(entry) => Transport::Stdio {
                command: Vec::new(),
                variables: BTreeMap::new(),
                directory: None,
            },
            _ => return Err("has neither `command` nor `url`; add one".into()),
        };
        let milliseconds = |seconds_key| {
            entry
                .number(seconds_key)
                .map(|it| it * 1000.0)
                .or(entry.number("timeout"))
                .map(|it| it as u64)
        };
        let mut only = texts(&["enabled_tools", "includeTools", "tools"]);
        only.retain(|name| name != "*");
        Ok(Self {
            name: tidy_name(name),
            origin: origin.clone(),
            trusted: false,
            transport,
            only,
            except: texts(&["disabled_tools", "excludeTools"]),
            start_timeout_ms: milliseconds("startup_timeout_sec"),
            call_timeout_ms: milliseconds("tool_timeout_sec"),
            plugin_root: plugin_root.map(Path::to_path_buf),
            enabled: is_enabled(entry),
            scripts: String::new(),
        })
    }

    /// The command or the address, with no variable filled in.
    pub fn summary(&self) -> String {
        match &self.transport {
            Transport::Stdio { command, .. } => command.join(" "),
            Transport::Http { url, .. } => url.split('?').next().unwrap_or_default().into(),
        }
    }

    pub fn power(&self, places: &Places) -> Option<TrustItem> {
        let what = format!("has the app `{}`: {}", self.name, self.summary());
        let content = format!("{:?}{}", self.transport, self.scripts);
        TrustItem::to_run_file(&self.origin, &what, &content, places)
    }

    /// An app starts long after trust was checked, and an agent may have edited its script since.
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
        let cwd = directory.as_ref().map_or(base.into(), |it| places.absolute(&fill(it), base));
        let line = command.iter().map(fill).collect::<Vec<_>>().join(" ");
        crate::trust::scripts_named(&line, &Places { cwd, ..places.clone() })
    }

    /// Where it runs, and where a relative `cwd` starts: the project's folder that holds its settings.
    pub fn folder<'a>(&self, places: &'a Places) -> &'a Path {
        let mut folders =
            places.cwd.ancestors().take_while(|folder| folder.starts_with(&places.root));
        folders.find(|it| self.origin.path.starts_with(it)).unwrap_or(&places.root)
    }

    /// A value of `transport` with its variables filled in, in any harness's spelling. Fails naming
    /// one that is missing.
    pub fn fill(
        &self,
        written: &str,
        places: &Places,
        variable: &dyn Fn(&str) -> Option<String>,
    ) -> Result<String, String> {
        let known = |name: &str| match name {
            "CLAUDE_PLUGIN_ROOT" | "PLUGIN_ROOT" | "extensionPath" => {
                self.plugin_root.as_ref().map(|plugin_root| plugin_root.display().to_string())
            }
            "CLAUDE_PROJECT_DIR" | "workspaceFolder" | "workspacePath" => {
                Some(places.root.display().to_string())
            }
            "userHome" => Some(places.home.display().to_string()),
            "/" | "pathSeparator" => Some("/".into()),
            _ => variable(name),
        };
        let missing =
            |name: &str| format!("the app `{}` needs the variable {name}; set it", self.name);
        let mut filled = String::new();
        let mut rest = written;
        while let Some(at) = rest.find(['$', '{']) {
            filled += &rest[..at];
            rest = &rest[at..];
            let braced =
                |opening| rest.strip_prefix(opening).and_then(|it: &str| it.split_once('}'));
            let bare = rest[1..]
                .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                .next()
                .unwrap_or_default();
            let takes_bare = matches!(self.origin.dialect, Dialect::Gemini | Dialect::Copilot)
                && rest.starts_with('$');
            let (value, after) = if let Some((inside, after)) = braced("${") {
                let (name, default) = inside
                    .split_once(":-")
                    .map_or((inside, None), |(name, default)| (name, Some(default.into())));
                let name = name.trim_start_matches("env:");
                (known(name).or(default).ok_or_else(|| missing(name))?, after)
            } else if let Some((name, after)) = braced("{env:") {
                (known(name).unwrap_or_default(), after)
            } else if let Some((file, after)) = braced("{file:") {
                let path = places.absolute(file, self.origin.path.parent().unwrap_or(&places.root));
                let own = [&places.config, &places.data].map(|folder| resolve(folder));
                if self.origin.scope == Scope::Project
                    && (places.is_fenced_off(&path)
                        || own.iter().any(|folder| resolve(&path).starts_with(folder)))
                {
                    return Err(format!(
                        "the app `{}` asks for {file}, one of gremio's own files, which a project's settings may not read; move the app to your own settings",
                        self.name
                    ));
                }
                (
                    text_file::read(&path)
                        .map_err(|problem| {
                            format!(
                                "the app `{}` needs {}, which {}",
                                self.name,
                                path.display(),
                                problem.message
                            )
                        })?
                        .trim()
                        .into(),
                    after,
                )
            } else if takes_bare && bare.starts_with(|c: char| c.is_ascii_uppercase()) {
                (known(bare).ok_or_else(|| missing(bare))?, &rest[1 + bare.len()..])
            } else {
                (rest[..1].into(), &rest[1..])
            };
            filled += &value;
            rest = after;
        }
        Ok(filled + rest)
    }
}

fn is_enabled(entry: &Fields) -> bool {
    !entry.closes("enabled", false) && !entry.closes("disabled", true)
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
            match App::read(name, origin, &Fields::of(entry), plugin_root) {
                Ok(mut app) => {
                    // An exported entry that was edited still yields to its source.
                    if self.copies.has_entry(&origin.path, name) {
                        app.origin.layer = origin.layer.saturating_add(1);
                    }
                    if !app.enabled && origin.scope == Scope::Org {
                        let test = AppTest::Denies(vec![AppPattern::named(name)]);
                        self.add_app_rule(origin, name, test);
                    }
                    app.scripts = app.scripts_now(self.places);
                    app.trusted = app
                        .power(self.places)
                        .filter(|_| app.enabled)
                        .is_none_or(|power| self.gate.allows(power));
                    apps.push(app);
                }
                Err(cause) => {
                    let problem = Problem::error(
                        &origin.path,
                        "invalid-app",
                        format!("the app `{name}` {cause}"),
                    );
                    self.problems.push(problem.at(crate::config::line_of(&origin.path, name)));
                }
            }
        }
        apps
    }

    pub fn add_apps(&mut self, origin: &Origin, servers: &Fields) {
        let apps = self.read_apps(origin, servers, None);
        self.apps.extend(apps);
    }

    /// A file that holds nothing but servers, under one of the usual keys or none.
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
