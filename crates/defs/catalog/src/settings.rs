//! `gremio.toml` in each scope, then the `GREMIO_*` variables.
//!
//! To add a setting of one value, add a field to [`Settings`] and name its reader from `values`.
//! The field is then a key of `gremio.toml` and a `GREMIO_*` variable, its doc comment describes it
//! in the schema, and in a project it waits for trust unless `waiting` lists it as harmless.

mod address;
mod check;
mod file;
mod schema;
mod tables;
mod values;
mod voice;
mod waiting;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::LazyLock;

pub use address::Address;
pub use check::CheckSettings;
pub(crate) use schema::Texts;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use values::{SANDBOXES, THEMES};
pub(crate) use values::{keys_of, read_table};
pub use voice::{UnknownLanguage, VoiceSettings};

use crate::fields::Fields;
use crate::{Checkers, Device, Origin, Places};

/// The keys of the settings that have one value.
static KEYS: LazyLock<Vec<String>> = LazyLock::new(keys_of::<Settings>);

/// The settings of every scope, merged.
///
/// Each field that serde sees has one value, which a narrower scope replaces. The skipped fields
/// are gathered from the tables of all the files, each by its own rule.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Settings {
    /// The main model, as PROVIDER/MODEL or a name under `[models]`.
    #[serde(default, deserialize_with = "values::text")]
    pub model: Option<String>,
    /// Where the provider of the `model` in the same file is.
    #[serde(default, deserialize_with = "values::text")]
    pub base_url: Option<String>,
    /// The model's window, in tokens.
    #[serde(default, deserialize_with = "values::at_least::<256, _, _>")]
    #[schemars(range(min = 256))]
    pub context_window: Option<u64>,
    /// The agent that a thread starts with.
    #[serde(default, deserialize_with = "values::text")]
    #[schemars(extend("default" = "build"))]
    pub default_agent: Option<String>,
    /// Whether a small model gets the tools that it is otherwise spared.
    #[serde(default, deserialize_with = "values::flag")]
    pub all_tools: bool,
    /// The backend that confines commands. If none is named, the best that works is used.
    #[serde(default, deserialize_with = "values::sandbox")]
    #[schemars(extend("enum" = SANDBOXES, "default" = "auto"))]
    pub sandbox: Option<String>,
    #[serde(flatten)]
    pub limits: Limits,
    /// Whether turns take a snapshot that can be gone back to.
    #[serde(default = "values::on", deserialize_with = "values::flag")]
    pub undo: bool,
    /// Whether a file that `write` or `edit` changes is parsed, formatted and shown to a language
    /// server.
    #[serde(default = "values::on", deserialize_with = "values::flag")]
    pub edit_checks: bool,
    /// The address of a SearXNG server, which `websearch` uses in place of the model's provider.
    #[serde(default, deserialize_with = "values::text_or_unset")]
    pub search_url: Option<String>,
    /// The Bun program, in place of the one on PATH.
    #[serde(default, deserialize_with = "values::text")]
    pub bun: Option<String>,
    /// The share of the window that the catalog may take.
    #[serde(default, deserialize_with = "values::catalog_percent")]
    #[schemars(range(min = 0, max = 25), extend("default" = 2))]
    pub catalog_percent: Option<f64>,
    /// Whether a strong match is pointed out at the end of a message.
    #[serde(default = "values::on", deserialize_with = "values::flag")]
    pub hints: bool,
    /// Whether a confident match is loaded unasked. By default, only embedded and small models get
    /// that help.
    #[serde(default, deserialize_with = "values::flag")]
    pub auto_load: Option<bool>,
    /// The model that `gremio index` uses.
    #[serde(default, deserialize_with = "values::text")]
    #[schemars(extend("default" = "auto"))]
    pub embedding_model: Option<String>,
    /// Whether a thread is compacted when its window fills.
    #[serde(default = "values::on", deserialize_with = "values::flag")]
    pub auto_compact: bool,
    /// The folders whose Markdown files work as skills. By default, that is `docs`.
    #[serde(default, deserialize_with = "values::folders")]
    #[schemars(with = "Texts")]
    pub docs: Option<Vec<String>>,
    /// The terminal's colours. If none are named, they suit any background.
    #[serde(default, deserialize_with = "values::theme")]
    #[schemars(extend("enum" = THEMES, "default" = "auto"))]
    pub theme: Option<String>,
    /// Whether the terminal rings and notifies when a turn ends or a question waits.
    #[serde(default = "values::on", deserialize_with = "values::flag")]
    pub notifications: bool,
    #[serde(flatten)]
    pub voice: VoiceSettings,

    /// The model of the files and variables, where `model` may have been replaced by a flag.
    #[serde(skip)]
    pub usual_model: Option<String>,
    /// Every `base_url` with what says whose it is, the widest first.
    #[serde(skip)]
    pub addresses: Vec<Address>,
    /// More folders that commands may write.
    #[serde(skip)]
    pub sandbox_writable: Vec<PathBuf>,
    /// Whether `docs` came from outside the project, so that it may name folders outside it.
    #[serde(skip)]
    pub(crate) docs_are_users: bool,
    /// What the model names in agents' files stand for. The names are in lower case.
    #[serde(skip)]
    pub models: BTreeMap<String, String>,
    #[serde(skip)]
    pub devices: Vec<Device>,
    #[serde(skip)]
    pub language_servers: Checkers,
    #[serde(skip)]
    pub formatters: Checkers,
    #[serde(skip)]
    pub check: CheckSettings,
    /// The files that have `[market]` or `[marketplaces]`, the widest first. None overrides
    /// another.
    #[serde(skip)]
    pub market: Vec<(Origin, Fields)>,
    /// The latest value of each key as it was written, from which serde fills in the fields.
    #[serde(skip)]
    written: Map<String, Value>,
}

impl Default for Settings {
    fn default() -> Self {
        Self::deserialize(&Map::new()).expect("every setting has a default")
    }
}

/// The settings that bound how much an agent may do.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Limits {
    /// The most requests to the model in a turn, for each agent.
    #[serde(deserialize_with = "values::at_least::<1, _, _>")]
    #[schemars(range(min = 1))]
    pub max_steps: u64,
    /// How deep subagents nest.
    #[serde(deserialize_with = "values::at_least::<0, _, _>")]
    pub subagent_depth: u64,
    /// How many subagents run at once under one parent.
    #[serde(deserialize_with = "values::at_least::<1, _, _>")]
    #[schemars(range(min = 1))]
    pub subagents_at_once: u64,
    /// How many subagents a turn may start.
    #[serde(deserialize_with = "values::at_least::<0, _, _>")]
    pub subagents_per_turn: u64,
    /// The seconds for one call of a custom tool or an app's.
    #[serde(deserialize_with = "values::at_least::<1, _, _>")]
    #[schemars(range(min = 1))]
    pub tool_timeout: u64,
    /// The seconds that an edit waits for a language server. Later errors come at a later step.
    #[serde(deserialize_with = "values::at_least::<0, _, _>")]
    pub lsp_wait: u64,
    /// Past this many tokens of schemas, apps' tools are searched for and not listed.
    #[serde(deserialize_with = "values::at_least::<0, _, _>")]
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
            lsp_wait: 4,
            app_tool_tokens: 6000,
        }
    }
}

/// A setting that cannot be used. Nothing runs until it is fixed, as it may have been a
/// restriction.
#[derive(Clone, Debug, thiserror::Error)]
pub enum SettingsError {
    #[error("{file}:{line}: {message}")]
    InFile { file: String, line: usize, message: String },
    #[error("{variable} is `{value}`; set it to {expected}")]
    InVariable { variable: String, value: String, expected: String },
}

impl Settings {
    /// Replaces the value of one of the [`KEYS`]. A wrong value changes nothing, and the error says
    /// what it should have been.
    fn set(&mut self, key: &str, value: &Value) -> Result<(), serde_json::Error> {
        let mut written = self.written.clone();
        written.insert(key.into(), value.clone());
        let values = Self::deserialize(&written)?;
        let old = std::mem::take(self);
        *self = Self {
            usual_model: old.usual_model,
            addresses: old.addresses,
            sandbox_writable: old.sandbox_writable,
            docs_are_users: old.docs_are_users,
            models: old.models,
            devices: old.devices,
            language_servers: old.language_servers,
            formatters: old.formatters,
            check: old.check,
            market: old.market,
            written,
            ..values
        };
        Ok(())
    }

    /// Applies the variables that are named `GREMIO_` and a key in capitals.
    pub(crate) fn read_variables(&mut self, places: &Places) -> Result<(), SettingsError> {
        for key in KEYS.iter() {
            let variable = format!("GREMIO_{}", key.to_uppercase());
            let Some(value) = places.variable(&variable) else { continue };
            if let Err(expected) = self.set(key, &value.into()) {
                let expected = expected.to_string();
                return Err(SettingsError::InVariable { variable, value: value.into(), expected });
            }
            self.docs_are_users |= key == "docs";
        }
        self.usual_model = self.model.clone();
        if places.variable("GREMIO_BASE_URL").is_some() {
            let address = self.address(None, places.variable("GREMIO_MODEL"), &self.models);
            self.addresses.extend(address);
        }
        Ok(())
    }
}
