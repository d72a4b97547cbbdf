//! The keys of one `gremio.toml` that add to what wider scopes say, and do not replace it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::schema::{self, Texts};
use super::values::{self, keys_of, read_table};
use crate::device::DeviceEntry;
use crate::fields::{self, Fields, same_key};

/// The keys of [`Tables`].
pub(super) static TABLE_KEYS: LazyLock<Vec<String>> = LazyLock::new(keys_of::<Tables>);

/// The tables of one file. Those that stay a [`Value`] have a reader of their own, which other
/// harnesses' files share or which reports each entry by itself.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Tables {
    /// MCP servers, by name.
    #[schemars(with = "BTreeMap<String, schema::App>")]
    pub apps: Value,
    /// Live streams, by name.
    #[schemars(with = "BTreeMap<String, DeviceEntry>")]
    pub devices: Value,
    /// Language servers by name, or false for none.
    #[schemars(with = "schema::Checkers")]
    pub lsp: Value,
    /// Formatters by name, or false for none.
    #[schemars(with = "schema::Checkers")]
    pub formatter: Value,
    /// What `gremio check` reports.
    #[schemars(with = "schema::Check")]
    pub check: Value,
    /// Which sources may be installed from. No narrower scope lifts these.
    #[schemars(with = "schema::Market")]
    pub market: Value,
    /// The marketplaces to search: a name, and its address.
    #[schemars(with = "BTreeMap<String, String>")]
    pub marketplaces: Value,
    /// Switches for skills, by name.
    #[serde(deserialize_with = "skill_switches")]
    pub skills: SkillSwitches,
    /// Rules for each tool, and for external_directory, network, credential and unsandboxed. The
    /// last that matches wins.
    #[schemars(schema_with = "schema::permission")]
    pub permission: Value,
    /// What the model names in agents' files stand for.
    #[serde(deserialize_with = "model_names")]
    pub models: BTreeMap<String, String>,
    /// More folders that commands may write.
    #[serde(deserialize_with = "values::list")]
    #[schemars(with = "Texts")]
    pub sandbox_writable: Vec<String>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(deny_unknown_fields)]
pub(super) struct SkillSwitches {
    /// The skills to switch off.
    #[serde(deserialize_with = "values::list")]
    #[schemars(with = "Texts")]
    pub disabled: Vec<String>,
    /// The skills to switch on again, where a wider scope has them off.
    #[serde(deserialize_with = "values::list")]
    #[schemars(with = "Texts")]
    pub enabled: Vec<String>,
    /// The skills and docs that always keep their place in the catalog.
    #[serde(deserialize_with = "values::list")]
    #[schemars(with = "Texts")]
    pub pinned: Vec<String>,
    /// Whether `skills` is no table, or has a key that means nothing.
    #[serde(skip)]
    pub is_malformed: bool,
}

fn skill_switches<'de, D: Deserializer<'de>>(from: D) -> Result<SkillSwitches, D::Error> {
    let value = Value::deserialize(from)?;
    let table = Fields::of(&value);
    let known = keys_of::<SkillSwitches>();
    let is_known = |key: &String| known.iter().any(|known| same_key(known, key));
    let is_malformed = !value.is_object() || !table.0.keys().all(is_known);
    Ok(SkillSwitches { is_malformed, ..read_table(&table).map_err(Error::custom)? })
}

/// The names are compared in lower case.
fn model_names<'de, D: Deserializer<'de>>(from: D) -> Result<BTreeMap<String, String>, D::Error> {
    let table = Fields::of(&Value::deserialize(from)?);
    Ok(table.0.iter().map(|(name, model)| (name.to_lowercase(), fields::text(model))).collect())
}
