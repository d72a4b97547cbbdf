//! The language servers and formatters that settings and plugins name.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::app::Filler;
use crate::fields::{self, Fields};
use crate::loader::Loader;
use crate::trust::{TrustItem, TrustKind, scripts_named};
use crate::{FillError, Origin, Places, Problem, config};

/// What a [`Checker`] does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CheckerKind {
    Server,
    Formatter,
}

impl CheckerKind {
    /// The key of its table, in `gremio.toml` and in OpenCode's settings.
    pub fn key(self) -> &'static str {
        match self {
            Self::Server => "lsp",
            Self::Formatter => "formatter",
        }
    }

    /// What messages call the one of this name.
    pub fn title(self, name: &str) -> String {
        match self {
            Self::Server => format!("the language server `{name}`"),
            Self::Formatter => format!("the formatter `{name}`"),
        }
    }
}

/// All the entries of one kind that are trusted.
#[derive(Clone, Debug, Default)]
pub struct Checkers {
    /// Whether none runs, named or usual.
    pub is_off: bool,
    /// The widest scope's come first, and no two have one name.
    pub named: Vec<Checker>,
}

/// One entry. What it leaves empty comes from the usual program of its name.
#[derive(Clone, Debug)]
pub struct Checker {
    pub kind: CheckerKind,
    pub name: String,
    pub origin: Origin,
    pub is_disabled: bool,
    /// The program and its arguments, with no variable [filled in](Checker::fill).
    pub command: Vec<String>,
    pub variables: BTreeMap<String, String>,
    /// The endings of the files that it takes, in lower case and without the dot. Each has the
    /// protocol's name for its language, if the entry gives that.
    pub extensions: BTreeMap<String, Option<String>>,
    /// Whether a formatter reads its input and prints the result, and so changes no file.
    pub uses_stdin: bool,
    /// The options that a server is started with.
    pub initialization: Value,
    /// What a server is told when it asks for its settings.
    pub settings: Value,
    plugin_root: Option<PathBuf>,
}

impl Checker {
    fn read(kind: CheckerKind, name: &str, origin: &Origin, entry: &Fields) -> Self {
        let ending = |written: &str| written.trim_start_matches(['*', '.']).to_lowercase();
        let mut extensions = BTreeMap::new();
        for written in entry.words("extensions") {
            extensions.insert(ending(&written), None);
        }
        for (written, language) in &entry.table("extensionToLanguage").0 {
            extensions.insert(ending(written), Some(fields::text(language)));
        }
        let variables = entry.any(&["env", "environment"]).map(Fields::of).unwrap_or_default();
        let value = |keys: &[&str]| entry.any(keys).cloned().unwrap_or_default();
        Self {
            kind,
            name: name.into(),
            origin: origin.clone(),
            is_disabled: entry.closes("disabled", true) || entry.closes("enabled", false),
            command: [entry.texts("command"), entry.texts("args")].concat(),
            variables: variables
                .0
                .into_iter()
                .map(|(name, value)| (name, fields::text(&value)))
                .collect(),
            extensions,
            uses_stdin: entry.flag("stdin") == Some(true),
            initialization: value(&["initialization", "initializationOptions"]),
            settings: value(&["settings"]),
            plugin_root: None,
        }
    }

    /// A word of its command, or a value of its variables, with the references filled in.
    pub fn fill(
        &self,
        written: &str,
        places: &Places,
        variable: &dyn Fn(&str) -> Option<String>,
    ) -> Result<String, FillError> {
        let owner = self.kind.title(&self.name);
        let plugin_root = self.plugin_root.as_deref();
        Filler { owner, origin: &self.origin, plugin_root, places, variable }.fill(written)
    }
}

impl Loader<'_> {
    /// Reads `lsp` and `formatter` in a file of settings. Each is a flag, or entries by name.
    pub fn add_checker_settings(&mut self, origin: &Origin, settings: &Fields) {
        for kind in [CheckerKind::Server, CheckerKind::Formatter] {
            let Some(value) = settings.get(kind.key()) else { continue };
            if fields::flag(value) == Some(false) {
                self.checkers(kind).is_off = true;
            } else if fields::flag(value).is_some() || value.is_object() {
                self.switch_on(kind, origin);
                self.add_checkers(kind, origin, &Fields::of(value), None);
            } else {
                self.report_checker(origin, kind.key(), "true, false or a table of entries");
            }
        }
    }

    /// Reads a table of entries by name. A project's entries wait for trust, unless they only
    /// switch something off.
    pub fn add_checkers(
        &mut self,
        kind: CheckerKind,
        origin: &Origin,
        entries: &Fields,
        plugin_root: Option<&Path>,
    ) {
        for (name, entry) in entries.0.iter().filter(|(name, _)| !name.starts_with('$')) {
            if !entry.is_object() {
                self.report_checker(origin, name, "a table with `command` and `extensions`");
                continue;
            }
            let mut checker = Checker::read(kind, name, origin, &Fields::of(entry));
            checker.plugin_root = plugin_root.map(Path::to_path_buf);
            if checker.is_disabled || self.trusts_checker(&checker, entry) {
                let named = &mut self.checkers(kind).named;
                named.retain(|wider| wider.name != *name);
                named.push(checker);
            }
        }
    }

    fn checkers(&mut self, kind: CheckerKind) -> &mut Checkers {
        match kind {
            CheckerKind::Server => &mut self.settings.language_servers,
            CheckerKind::Formatter => &mut self.settings.formatters,
        }
    }

    /// A project needs trust to switch on what a wider scope has off.
    fn switch_on(&mut self, kind: CheckerKind, origin: &Origin) {
        if self.checkers(kind).is_off {
            let item = TrustItem::to_set(origin, format!("{} = true", kind.key()), self.places);
            if item.is_none_or(|item| self.gate.allows(item)) {
                self.checkers(kind).is_off = false;
            }
        }
    }

    fn trusts_checker(&mut self, checker: &Checker, entry: &Value) -> bool {
        let line = checker.command.join(" ");
        let title = checker.kind.title(&checker.name);
        let what = if line.is_empty() {
            format!("sets up {title}: {entry}")
        } else {
            format!("has {title}: {line}")
        };
        let content = format!("{entry}{}", scripts_named(&line, self.places));
        TrustItem::to_run_file(TrustKind::App, &checker.origin, &what, &content, self.places)
            .is_none_or(|item| self.gate.allows(item))
    }

    fn report_checker(&mut self, origin: &Origin, key: &str, expected: &str) {
        let message = format!("`{key}` is ignored; set it to {expected}");
        let problem = Problem::warning(&origin.path, "unknown-setting", message);
        self.problems.push(problem.at(config::line_of(&origin.path, key)));
    }
}
