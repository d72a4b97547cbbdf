//! `gremio.toml` in each scope, then the `GREMIO_*` variables.

mod address;
mod waiting;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

pub use self::address::Address;
use crate::fields::{self, Fields};
use crate::loader::{Loader, Switch};
use crate::permission::RuleSet;
use crate::source::Layer;
use crate::{Dialect, Origin, Places, Problem, Scope, Severity, near_misses};

const SANDBOXES: [&str; 5] = ["auto", "bubblewrap", "landlock", "seatbelt", "none"];

/// Settings of one value, which a variable named `GREMIO_` and the key in capitals overrides.
const KEYS: [&str; 27] = [
    "model",
    "base_url",
    "context_window",
    "default_agent",
    "all_tools",
    "sandbox",
    "max_steps",
    "subagent_depth",
    "subagents_at_once",
    "subagents_per_turn",
    "undo",
    "bun",
    "tool_timeout",
    "app_tool_tokens",
    "catalog_percent",
    "hints",
    "auto_load",
    "embedding_model",
    "auto_compact",
    "docs",
    "theme",
    "voice_model",
    "voice_url",
    "voice_language",
    "voice_pause",
    "voice_recorder",
    "voice_speaker",
];
const TABLES: [&str; 9] = [
    "apps",
    "devices",
    "check",
    "market",
    "marketplaces",
    "skills",
    "permission",
    "models",
    "sandbox_writable",
];

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub model: Option<String>,
    /// The model of the files and variables, where `model` may have been replaced by a flag.
    pub usual_model: Option<String>,
    /// The last that was set. `addresses` says whose it is.
    pub base_url: Option<String>,
    /// Every `base_url`, the widest first.
    pub addresses: Vec<Address>,
    pub context_window: Option<u64>,
    pub default_agent: Option<String>,
    /// Gives a very small model the tools that change things.
    pub all_tools: bool,
    /// One of the backends' names; `None` picks the best that works.
    pub sandbox: Option<String>,
    pub sandbox_writable: Vec<PathBuf>,
    pub no_undo: bool,
    /// The Bun program to use, in place of the one on PATH.
    pub bun: Option<String>,
    /// The share of the window that the catalog may take, when it is not 2%.
    pub catalog_percent: Option<f64>,
    /// Whether strong matches go unmentioned.
    pub no_hints: bool,
    /// Whether confident matches are loaded unasked; by default, only for the embedded model.
    pub auto_load: Option<bool>,
    pub embedding_model: Option<String>,
    pub no_auto_compact: bool,
    /// `dark` or `light`; `None` suits any background.
    pub theme: Option<String>,
    /// The folders of docs, when they are not `docs`.
    pub docs: Option<Vec<String>>,
    /// Whether that list came from outside the project, so that it may name folders outside it.
    pub(crate) docs_are_users: bool,
    /// What the model names in agent files stand for.
    pub models: BTreeMap<String, String>,
    pub devices: Vec<crate::Device>,
    pub limits: Limits,
    pub check: CheckSettings,
    pub voice: VoiceSettings,
    /// The `[market]` and `[marketplaces]` of each file, the widest first. None overrides another.
    pub market: Vec<(Origin, Fields)>,
}

/// The `voice_*` keys.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct VoiceSettings {
    /// A size of Whisper or a folder; with `url`, that endpoint's name for a model.
    pub model: Option<String>,
    /// What comes before `/audio/transcriptions`.
    pub url: Option<String>,
    /// `None` detects it.
    pub language: Option<String>,
    /// The seconds of silence that end a recording; 0 for never.
    pub pause: Option<f64>,
    pub recorder: Option<String>,
    pub speaker: Option<String>,
}

impl VoiceSettings {
    /// `es` for `es-MX` or `Spanish`, and `None` for `auto`. Fails with what it should have been.
    pub fn language_code(written: &str) -> Result<Option<String>, &'static str> {
        let folded = crate::search::fold(written.trim());
        match folded.split(['-', '_']).next().unwrap_or_default() {
            "" | "auto" => Ok(None),
            "english" | "ingles" => Ok(Some("en".into())),
            "spanish" | "espanol" => Ok(Some("es".into())),
            code if code.len() == 2 && code.bytes().all(|byte| byte.is_ascii_lowercase()) => {
                Ok(Some(code.into()))
            }
            _ => Err("auto, or a code of two letters such as en or es"),
        }
    }
}

/// The `[check]` tables. Each entry ends with the file that holds it, and later ones override.
#[derive(Clone, Debug, Default)]
pub struct CheckSettings {
    /// A code, and its severity or `None` for off.
    pub rules: Vec<(String, Option<Severity>, PathBuf)>,
    /// Patterns as in `.gitignore`.
    pub ignore: Vec<(String, PathBuf)>,
}

impl CheckSettings {
    /// Codes may stand under `[check.rules]` or right under `[check]`.
    fn add(&mut self, path: &Path, table: &Value, problems: &mut Vec<Problem>) {
        let mut refuse = |key: &str, message: String| {
            let line = crate::config::line_of(path, key);
            problems.push(Problem::error(path, "invalid-setting", message).at(line));
        };
        let Some(entries) = table.as_object() else {
            return refuse("check", "`check` is not a table; write `[check]`".into());
        };
        let own = Fields::of(table);
        let rules = Fields::of(table).table("rules");
        self.ignore.extend(own.list("ignore").into_iter().map(|pattern| (pattern, path.into())));
        let is_code = |(key, value): &(&String, &Value)| {
            !(fields::same_key(key, "ignore")
                || fields::same_key(key, "rules") && value.is_object())
        };
        for (code, value) in entries.iter().filter(is_code).chain(&rules.0) {
            let severity = match fields::text(value).to_lowercase().as_str() {
                "off" | "false" => None,
                "warning" | "warn" => Some(Severity::Warning),
                "error" => Some(Severity::Error),
                _ => {
                    refuse(code, format!("`{code}` is {value}; set it to off, warning or error"));
                    continue;
                }
            };
            self.rules.push((code.clone(), severity, path.into()));
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub max_steps: u64,
    pub subagent_depth: u64,
    pub subagents_at_once: u64,
    pub subagents_per_turn: u64,
    /// Seconds for one call of a custom tool or an app's.
    pub tool_timeout: u64,
    /// Past this many tokens of schemas, apps' tools are searched for and not listed.
    pub app_tool_tokens: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_steps: 200,
            subagent_depth: 3,
            subagents_at_once: 6,
            subagents_per_turn: 64,
            tool_timeout: 60,
            app_tool_tokens: 6000,
        }
    }
}

/// A setting that cannot be used. Nothing runs until it is fixed, as it may have been a restriction.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct SettingsError(pub String);

impl Settings {
    /// The JSON Schema of `gremio.toml`. It has one spelling of each key, where the loader takes several.
    pub const SCHEMA: &str = include_str!("gremio.schema.json");

    /// Fails with what the value should have been.
    fn set(&mut self, key: &str, value: &Value) -> Result<(), String> {
        let text = fields::text(value);
        let count = |least: u64| {
            let number = text.replace('_', "").parse().ok().filter(|number| *number >= least);
            number.ok_or(format!("a whole number, {least} or more"))
        };
        let flag = || fields::flag(value).ok_or("true or false");
        let name =
            || value.as_str().map(|it| Some(it.trim().to_string())).ok_or("a text in quotes");
        match key {
            "model" => self.model = name()?,
            "base_url" => self.base_url = name()?,
            "context_window" => self.context_window = Some(count(256)?),
            "default_agent" => self.default_agent = name()?,
            "all_tools" => self.all_tools = flag()?,
            "bun" => self.bun = name()?,
            "tool_timeout" => self.limits.tool_timeout = count(1)?,
            "app_tool_tokens" => self.limits.app_tool_tokens = count(0)?,
            "catalog_percent" => {
                let number = text.trim_end_matches(['%', ' ']).replace(',', ".").parse().ok();
                let number = number.filter(|number| (0.0..=25.0).contains(number));
                self.catalog_percent = Some(number.ok_or("a number from 0 to 25")?);
            }
            "theme" => match text.to_lowercase().as_str() {
                "auto" => self.theme = None,
                theme @ ("dark" | "light") => self.theme = Some(theme.into()),
                _ => return Err("auto, dark or light".into()),
            },
            "voice_model" => self.voice.model = name()?.filter(|it| !it.is_empty()),
            "voice_url" => self.voice.url = name()?.filter(|it| !it.is_empty()),
            "voice_recorder" => self.voice.recorder = name()?.filter(|it| !it.is_empty()),
            "voice_speaker" => self.voice.speaker = name()?.filter(|it| !it.is_empty()),
            "voice_language" => self.voice.language = VoiceSettings::language_code(&text)?,
            "voice_pause" => {
                let seconds = text.replace(',', ".").parse().ok();
                let seconds = seconds.filter(|it| *it == 0.0 || (0.5..=30.0).contains(it));
                self.voice.pause = Some(seconds.ok_or("seconds from 0.5 to 30, or 0 for never")?);
            }
            "hints" => self.no_hints = !flag()?,
            "auto_load" => self.auto_load = Some(flag()?),
            "embedding_model" => self.embedding_model = name()?,
            "auto_compact" => self.no_auto_compact = !flag()?,
            "docs" if value.is_array() || value.is_string() => {
                self.docs = Some(Fields::of(&serde_json::json!({key: value})).list(key));
                self.docs_are_users = true;
            }
            "docs" => return Err("a list of folders, as in [\"docs\"], or [] for none".into()),
            "undo" => self.no_undo = !flag()?,
            "max_steps" => self.limits.max_steps = count(1)?,
            "subagent_depth" => self.limits.subagent_depth = count(0)?,
            "subagents_at_once" => self.limits.subagents_at_once = count(1)?,
            "subagents_per_turn" => self.limits.subagents_per_turn = count(0)?,
            _ => match SANDBOXES.iter().find(|known| known.eq_ignore_ascii_case(&text)) {
                Some(known) => self.sandbox = Some(known.to_string()).filter(|it| it != "auto"),
                None => return Err(format!("one of {}", SANDBOXES.join(", "))),
            },
        }
        Ok(())
    }

    pub(crate) fn read_variables(&mut self, places: &Places) -> Result<(), SettingsError> {
        for key in KEYS {
            let variable = format!("GREMIO_{}", key.to_uppercase());
            let Some(text) = places.variable(&variable) else { continue };
            let invalid =
                |wanted| SettingsError(format!("{variable} is `{text}`; set it to {wanted}"));
            self.set(key, &text.into()).map_err(invalid)?;
        }
        self.usual_model = self.model.clone();
        if places.variable("GREMIO_BASE_URL").is_some() {
            let address = self.address(None, places.variable("GREMIO_MODEL"), &self.models);
            self.addresses.extend(address);
        }
        Ok(())
    }
}

impl Loader<'_> {
    pub fn add_settings(&mut self, layer: &Layer) {
        let folder = if layer.scope == Scope::User { &self.places.config } else { &layer.folder };
        let known = self.problems.len();
        if let Some((origin, fields)) =
            self.guarded_config(layer, Dialect::Standard, &folder.join("gremio.toml"))
        {
            self.apply_settings(&origin, &fields);
        }
        let mut errors = self.problems[known..].iter().filter(|it| it.severity == Severity::Error);
        if let Some(Problem { path, line, message, .. }) = errors.next() {
            let error = SettingsError(format!("{}:{line}: {message}", self.places.show(path)));
            self.settings_error.get_or_insert(error);
        }
    }

    fn apply_settings(&mut self, origin: &Origin, fields: &Fields) {
        let places = self.places;
        let fields = &self.trusted_settings(origin, fields);
        for (written, value) in &fields.0 {
            let line = || crate::config::line_of(&origin.path, written);
            let Some(key) = waiting::known_key(written) else {
                let near = near_misses(KEYS.into_iter().chain(TABLES), written);
                let fix = near
                    .first()
                    .map_or("remove it".into(), |near| format!("did you mean `{near}`?"));
                let message = format!("`{written}` is not a setting; {fix}");
                self.problems
                    .push(Problem::warning(&origin.path, "unknown-setting", message).at(line()));
                continue;
            };
            let wrong = |wanted| format!("`{written}` is {value}; set it to {wanted}");
            if KEYS.contains(&key)
                && let Err(wanted) = self.settings.set(key, value)
            {
                let problem = Problem::error(&origin.path, "invalid-setting", wrong(wanted));
                self.problems.push(problem.at(line()));
            } else if key == "check" {
                self.settings.check.add(&origin.path, value, &mut self.problems);
            } else if key == "docs" {
                self.settings.docs_are_users = origin.scope != Scope::Project;
            } else if key == "sandbox_writable" {
                let base = origin.path.parent().unwrap_or(&places.root);
                let paths = fields.list(key).into_iter().map(|path| places.absolute(&path, base));
                self.settings.sandbox_writable.extend(paths);
            }
        }
        let is_switch = |key: &String| {
            ["enabled", "disabled", "pinned"].iter().any(|it| fields::same_key(it, key))
        };
        if fields
            .get("skills")
            .is_some_and(|it| it.as_object().is_none_or(|table| !table.keys().all(is_switch)))
        {
            let message = "`skills` switches nothing off like this; write `disabled = [\"name\"]` under `[skills]`";
            self.problems.push(
                Problem::warning(&origin.path, "unknown-setting", message)
                    .at(crate::config::line_of(&origin.path, "skills")),
            );
        }
        for (key, switch) in [("enabled", Switch::On), ("disabled", Switch::Off)] {
            let names = fields.table("skills").list(key).into_iter();
            self.switches.extend(names.map(|name| (name, switch, origin.path.clone())));
        }
        let pinned = fields.table("skills").list("pinned").into_iter();
        self.pinned.extend(pinned.map(|name| (name, origin.path.clone())));
        if fields.any(&["market", "marketplaces"]).is_some() {
            self.settings.market.push((origin.clone(), fields.clone()));
        }
        self.add_apps(origin, &fields.table("apps"));
        self.add_devices(origin, &fields.table("devices"));
        let models = fields.table("models").0.into_iter();
        let own: BTreeMap<String, String> =
            models.map(|(name, model)| (name.to_lowercase(), fields::text(&model))).collect();
        self.settings.models.extend(own.clone());
        if fields.get("base_url").is_some() {
            // A project's address is never tied to a provider by one of the user's names.
            let names = if origin.scope == Scope::Project { &own } else { &self.settings.models };
            let file = Some(places.show(&origin.path));
            let address = self.settings.address(file, fields.text("model").as_deref(), names);
            self.settings.addresses.extend(address);
        }
        let rules = RuleSet::from_map(origin, fields, places, &mut self.problems);
        self.add_rules(rules);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn described() -> serde_json::Map<String, Value> {
        Fields::of(&serde_json::from_str(Settings::SCHEMA).unwrap()).table("properties").0
    }

    #[test]
    fn the_schema_has_every_setting_and_no_other() {
        let known: BTreeSet<String> = KEYS.into_iter().chain(TABLES).map(String::from).collect();
        assert_eq!(described().keys().cloned().collect::<BTreeSet<_>>(), known);
    }

    #[test]
    fn the_schemas_bounds_and_defaults_are_the_loaders() {
        let mut defaults = Settings::default();
        let described = described();
        for key in KEYS {
            let takes = |value: Value| Settings::default().set(key, &value).is_ok();
            let schema = &described[key];
            for (bound, beyond) in [("minimum", -1), ("maximum", 1)] {
                if let Some(number) = schema[bound].as_i64() {
                    assert!(takes(number.into()) && !takes((number + beyond).into()), "{key}");
                }
            }
            assert!(schema["enum"].as_array().into_iter().flatten().cloned().all(takes), "{key}");
            if schema["type"] == "integer" && !schema["default"].is_null() {
                defaults.set(key, &schema["default"]).unwrap();
            }
        }
        assert_eq!(format!("{:?}", defaults.limits), format!("{:?}", Limits::default()));
    }
}
