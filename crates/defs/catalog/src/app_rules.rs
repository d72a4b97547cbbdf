//! Which apps may run: the lists in which people switch MCP servers off, and in which orgs allow
//! or deny them.

use serde::Serialize;
use serde_json::Value;

use crate::fields::Fields;
use crate::loader::Loader;
use crate::permission::wildcard;
use crate::restrictions::Restrictions;
use crate::{App, Dialect, Origin, Places, Scope, Transport};

/// An app that a setting keeps from running.
#[derive(Clone, Debug, Serialize)]
pub struct DisabledApp {
    #[serde(flatten)]
    pub app: App,
    /// The setting and its file.
    pub by: String,
}

impl DisabledApp {
    pub fn message(&self) -> String {
        format!("the app `{}` is switched off by {}", self.app.name, self.by)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct AppRule {
    origin: Origin,
    /// The setting and its file.
    by: String,
    test: AppTest,
}

/// Which apps a rule refuses.
#[derive(Clone, Debug)]
pub(crate) enum AppTest {
    DeniesAll,
    Denies(Vec<AppPattern>),
    AllowsOnly(Vec<AppPattern>),
    /// Names, each with whether it is allowed. The last that matches decides.
    InOrder(Vec<(String, bool)>),
    /// It allows only the apps that the org defines in a file of the same name as the rule's.
    OnlyItsOwn,
    OnlyOrgAndPlugins,
}

/// Describes some apps. Every part that is given must match.
#[derive(Clone, Debug, Default)]
pub(crate) struct AppPattern {
    /// The app's name, which may hold `*`.
    pub name: Option<String>,
    /// The first word of the command.
    pub program: Option<String>,
    /// The whole command.
    pub command: Option<Vec<String>>,
    /// The app's address, which may hold `*`. With no path, it covers every path.
    pub url: Option<String>,
}

impl AppPattern {
    pub fn named(name: &str) -> Self {
        Self { name: Some(name.into()), ..Self::default() }
    }

    /// The entries of an `allowedMcpServers` or `deniedMcpServers` list. A bare text is a name.
    pub fn from_entries(entries: &Value) -> Vec<Self> {
        let read = |entry: &Value| {
            if let Some(name) = entry.as_str() {
                return Some(Self::named(name));
            }
            let entry = Fields::of(entry);
            let command = entry.get("serverCommand").map(|_| entry.texts("serverCommand"));
            let name = entry.text("serverName");
            let url = entry.text("serverUrl");
            let is_empty = name.is_none() && url.is_none() && command.is_none();
            (!is_empty).then_some(Self { name, program: None, command, url })
        };
        match entries {
            Value::Array(entries) => entries.iter().filter_map(read).collect(),
            entry => read(entry).into_iter().collect(),
        }
    }

    /// Whether it says what an app of this transport must run or reach.
    fn identifies(&self, transport: &Transport) -> bool {
        match transport {
            Transport::Stdio { .. } => self.program.is_some() || self.command.is_some(),
            Transport::Http { .. } => self.url.is_some(),
        }
    }

    fn is_only_a_name(&self) -> bool {
        self.program.is_none() && self.command.is_none() && self.url.is_none()
    }

    /// `denies` says whether the pattern is in a list of denials, where a doubt counts as a match.
    fn matches(&self, app: &App, places: &Places, denies: bool) -> bool {
        if self.name.as_ref().is_some_and(|name| !is_named(app, name)) {
            return false;
        }
        if !self.identifies(&app.transport) {
            return self.is_only_a_name();
        }
        let variable = |name: &str| places.variable(name).map(String::from);
        let fill = |text: &String| app.fill(text, places, &variable).unwrap_or(text.clone());
        match &app.transport {
            Transport::Stdio { command, .. } => {
                let command: Vec<String> = command.iter().map(fill).collect();
                self.program.as_ref().is_none_or(|program| command.first() == Some(&fill(program)))
                    && self.command.as_ref().is_none_or(|all| all.iter().map(fill).eq(command))
            }
            Transport::Http { url, .. } => {
                self.url.as_ref().is_some_and(|pattern| covers(&fill(pattern), &fill(url), denies))
            }
        }
    }
}

fn is_named(app: &App, pattern: &str) -> bool {
    wildcard(&pattern.trim().to_lowercase(), &app.name.to_lowercase(), false)
}

/// Whether a pattern covers a URL. The scheme, the host and the path are matched apart, so that a
/// `*` in the host cannot reach into the path. A denial with no port covers every port, and any
/// address that does not parse.
fn covers(pattern: &str, url: &str, denies: bool) -> bool {
    let Ok(url) = url::Url::parse(url) else { return denies };
    let (scheme, rest) = pattern.split_once("://").unwrap_or(("*", pattern));
    let (authority, path) = rest.find('/').map_or((rest, "*"), |slash| rest.split_at(slash));
    let authority = authority.to_lowercase();
    let (host, port) = match authority.rsplit_once(':').filter(|(_, port)| !port.contains(']')) {
        Some((host, port)) => (host, Some(port)),
        None => (authority.as_str(), None),
    };
    let port_fits = match (port, url.port_or_known_default()) {
        (Some(wanted), Some(port)) => wildcard(wanted, &port.to_string(), false),
        _ => denies || host == "*" || url.port().is_none(),
    };
    let real_host = url.host_str().unwrap_or_default().trim_end_matches('.');
    let path_fits = wildcard(path, &url[url::Position::BeforePath..], false)
        || wildcard(path.trim_end_matches('/'), url.path().trim_end_matches('/'), false);
    wildcard(&scheme.to_lowercase(), url.scheme(), false)
        && wildcard(host.trim_end_matches('.'), real_host, false)
        && port_fits
        && path_fits
}

impl AppRule {
    /// The org's rules bind every app. Other people's lists of what is allowed bind the apps of the
    /// harness that they were written for, and their denials bind all but those that they, or a
    /// wider scope, gave to gremio itself.
    fn binds(&self, app: &App) -> bool {
        if self.origin.scope == Scope::Org {
            return true;
        }
        match self.test {
            AppTest::AllowsOnly(_) => app.origin.dialect == self.origin.dialect,
            _ => app.origin.dialect != Dialect::Standard || app.origin.scope > self.origin.scope,
        }
    }

    fn refuses(&self, app: &App, places: &Places) -> bool {
        match &self.test {
            AppTest::DeniesAll => true,
            AppTest::Denies(patterns) => {
                patterns.iter().any(|pattern| pattern.matches(app, places, true))
            }
            AppTest::AllowsOnly(patterns) => {
                // Anyone can give an app an allowed name, so a name counts only where the list has
                // nothing better.
                let needs_identity =
                    patterns.iter().any(|pattern| pattern.identifies(&app.transport));
                let mut usable =
                    patterns.iter().filter(|pattern| !(needs_identity && pattern.is_only_a_name()));
                !usable.any(|pattern| pattern.matches(app, places, false))
            }
            AppTest::InOrder(names) => {
                let last = names.iter().rfind(|(name, _)| is_named(app, name));
                last.is_some_and(|(_, is_allowed)| !is_allowed)
            }
            AppTest::OnlyItsOwn => {
                app.origin.scope != Scope::Org
                    || app.origin.path.file_name() != self.origin.path.file_name()
            }
            AppTest::OnlyOrgAndPlugins => {
                app.origin.scope != Scope::Org && app.plugin_root.is_none()
            }
        }
    }
}

impl Restrictions {
    /// Splits `apps` into those that may run and those that may not.
    pub(crate) fn partition_apps(
        &self,
        apps: Vec<App>,
        places: &Places,
    ) -> (Vec<App>, Vec<DisabledApp>) {
        let mut allowed = Vec::new();
        let mut disabled = Vec::new();
        for app in apps {
            // An entry that is off stays, so that it still switches off those of wider scopes.
            let refuses = |rule: &&AppRule| rule.binds(&app) && rule.refuses(&app, places);
            match self.apps.iter().filter(|_| app.enabled).find(refuses) {
                Some(rule) => disabled.push(DisabledApp { by: rule.by.clone(), app }),
                None => allowed.push(app),
            }
        }
        (allowed, disabled)
    }
}

impl Loader<'_> {
    pub fn add_app_rule(&mut self, origin: &Origin, key: &str, test: AppTest) {
        let by = self.cite(origin, key);
        self.restrictions.apps.push(AppRule { origin: origin.clone(), by, test });
    }

    /// Switches off the apps that the list at `key` names.
    pub fn deny_apps_at(&mut self, origin: &Origin, settings: &Fields, key: &str) {
        let Some(entries) = settings.at(key) else { return };
        let mut patterns = AppPattern::from_entries(entries);
        // Claude Code and Gemini CLI put a plugin's name in front, which gremio's apps lack.
        for name in patterns.iter_mut().filter_map(|pattern| pattern.name.as_mut()) {
            if name.starts_with("plugin:") || name.starts_with("ext:") {
                *name = name.rsplit(':').next().unwrap_or_default().to_string();
            }
        }
        if entries.as_array().is_some_and(|entries| entries.len() > patterns.len()) {
            let message = format!(
                "an entry of `{key}` denies nothing; give it a `serverName`, a `serverUrl` or \
                 a `serverCommand`"
            );
            self.report_unenforced(&origin.path, key, message);
        }
        self.add_app_rule(origin, key, AppTest::Denies(patterns));
    }

    /// Switches off the apps that the list at `key` leaves out, if there is such a list.
    pub fn allow_only_apps_at(&mut self, origin: &Origin, settings: &Fields, key: &str) {
        if let Some(entries) = settings.at(key) {
            self.add_app_rule(origin, key, AppTest::AllowsOnly(AppPattern::from_entries(entries)));
        }
    }
}
