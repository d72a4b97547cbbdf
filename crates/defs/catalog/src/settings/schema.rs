//! Generates the JSON Schema of `gremio.toml` from the types that read it.
//!
//! The structs here describe the tables whose readers take more forms than the schema should
//! suggest. They are never built.

use std::borrow::Cow;
use std::collections::BTreeMap;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Value, json};

use super::Settings;
use super::tables::Tables;

impl Settings {
    /// The JSON Schema of `gremio.toml`. It has one spelling of each key, where the loader takes
    /// several.
    pub fn schema() -> Value {
        let mut options = SchemaSettings::draft07().with_transform(RecursiveTransform(fit_to_toml));
        options.inline_subschemas = true;
        options.into_generator().into_root_schema_for::<File>().into()
    }
}

/// The settings of gremio, in an org, for a user or in a project.
#[derive(JsonSchema)]
#[schemars(title = "gremio.toml", extend("additionalProperties" = false))]
#[expect(dead_code, reason = "it only describes the file")]
struct File {
    #[serde(flatten)]
    values: Settings,
    #[serde(flatten)]
    tables: Tables,
}

/// Removes what only Rust and JSON have: TOML has no null, and its numbers have no width.
fn fit_to_toml(schema: &mut Schema) {
    schema.remove("format");
    if let Some(Value::Null | Value::Array(_) | Value::Object(_)) = schema.get("default") {
        schema.remove("default");
    }
    if let Some(Value::Array(types)) = schema.get_mut("type") {
        types.retain(|name| name != "null");
        if let [only] = types.as_slice() {
            let only = only.clone();
            schema.insert("type".into(), only);
        }
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
}

/// Stands for a list of texts, or one text.
pub(crate) struct Texts;

impl JsonSchema for Texts {
    fn schema_name() -> Cow<'static, str> {
        "texts".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["array", "string"], "items": {"type": "string"}})
    }
}

/// Stands for the level of one of `gremio check`'s codes.
struct Level;

impl JsonSchema for Level {
    fn schema_name() -> Cow<'static, str> {
        "level".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"enum": ["off", "warning", "warn", "error", false]})
    }
}

/// `permission` is one verdict, a table by key, or a list.
pub(super) fn permission(_: &mut SchemaGenerator) -> Schema {
    let verdict = json!({"enum": ["allow", "ask", "deny", true, false]});
    let by_pattern = json!({"type": "object", "additionalProperties": verdict});
    let by_key =
        json!({"type": "object", "additionalProperties": {"anyOf": [verdict, by_pattern]}});
    json_schema!({"anyOf": [verdict, by_key, {"type": "array", "items": {"type": "object"}}]})
}

/// A program or an address. Other harnesses' keys work too.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "it only describes the file")]
pub(super) struct App {
    /// The program, with its arguments if it is a list.
    command: Option<Texts>,
    /// More arguments.
    args: Option<Texts>,
    /// The program's own variables.
    env: Option<BTreeMap<String, String>>,
    /// The folder that the program runs in.
    cwd: Option<String>,
    /// A streamable HTTP address.
    url: Option<String>,
    /// The headers that are sent with each request.
    headers: Option<BTreeMap<String, String>>,
    /// The variable that holds the app's token.
    bearer_token_env_var: Option<String>,
    /// Either false, or a table of clientId, clientSecret, scope, callbackPort and redirectUri.
    #[schemars(extend("type" = ["boolean", "object"]))]
    oauth: Option<Value>,
    /// The only tools to offer.
    enabled_tools: Option<Texts>,
    /// The tools to leave out.
    disabled_tools: Option<Texts>,
    /// The seconds that the app may take to start.
    #[schemars(extend("default" = 30))]
    startup_timeout_sec: Option<f64>,
    /// The seconds that each call may take.
    tool_timeout_sec: Option<f64>,
    /// With false, the app is off even if a wider scope describes it.
    enabled: Option<bool>,
}

#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it only describes the file")]
pub(super) enum Checkers {
    Switch(bool),
    ByName(BTreeMap<String, Checker>),
}

/// A language server or a formatter. Other harnesses' keys work too.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "it only describes the file")]
pub(super) struct Checker {
    /// The program with its arguments. For a formatter, $FILE stands for the file.
    command: Option<Texts>,
    /// The endings of the files that it takes, such as ".py".
    extensions: Option<Texts>,
    /// The program's own variables.
    env: Option<BTreeMap<String, String>>,
    /// Whether a formatter reads its input and prints the result.
    stdin: Option<bool>,
    /// The options that a server is started with.
    initialization: Option<BTreeMap<String, Value>>,
    /// What a server is told when it asks for its settings.
    settings: Option<BTreeMap<String, Value>>,
    /// With true, the one of this name does not run.
    disabled: Option<bool>,
}

#[derive(JsonSchema)]
#[expect(dead_code, reason = "it only describes the file")]
pub(super) struct Check {
    /// Patterns as in .gitignore, from this file's folder.
    ignore: Option<Texts>,
    /// The level of each code.
    rules: Option<BTreeMap<String, Level>>,
    #[serde(flatten)]
    codes: BTreeMap<String, Level>,
}

#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
#[expect(dead_code, reason = "it only describes the file")]
pub(super) struct Market {
    /// Whether to allow only this file's marketplaces, and what `allow` adds.
    only_listed: Option<bool>,
    /// Patterns of the only other sources.
    allow: Option<Texts>,
    /// Patterns of forbidden sources.
    deny: Option<Texts>,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::{KEYS, Limits, file};

    #[test]
    fn the_schema_has_every_setting_and_no_other() {
        let schema = Settings::schema();
        let described: Vec<&String> = schema["properties"].as_object().unwrap().keys().collect();
        assert_eq!(described, file::all_keys().collect::<Vec<_>>());
        for key in described {
            assert!(schema["properties"][key]["description"].is_string(), "{key}");
        }
    }

    #[test]
    fn the_schemas_bounds_and_defaults_are_the_loaders() {
        let mut defaults = Settings::default();
        let described = Settings::schema();
        for key in KEYS.iter() {
            let takes = |value: Value| Settings::default().set(key, &value).is_ok();
            let schema = &described["properties"][key];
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
