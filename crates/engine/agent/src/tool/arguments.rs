//! A tool call's arguments, under the names and types that models trained on other harnesses use.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use gremio_sys::lock;
use serde_json::{Map, Value};

use super::{ToolError, conversion};

/// Other harnesses have a model say what a call is for. That asks nothing of the tool.
const DESCRIPTIVE: [&str; 7] =
    ["description", "explanation", "instruction", "justification", "reason", "summary", "title"];

/// The arguments of one call.
///
/// Each getter takes a list of `names`: the tool's own name for the argument, and then any that
/// other harnesses use. Letter case and underscores do not matter.
#[derive(Debug, Default)]
pub struct Arguments {
    values: Map<String, Value>,
    /// What hooks and rules are to see of each argument that was asked for, under gremio's name.
    taken: Mutex<BTreeMap<String, Value>>,
    /// The model's names for the arguments that were asked for.
    used: Mutex<BTreeSet<String>>,
    /// The variables of a skill's shell substitution, if the call is one. No model can set them.
    pub substitution: Option<Vec<(String, String)>>,
}

impl Arguments {
    /// Reads the arguments as a model wrote them.
    pub fn parse(written: &str) -> Result<Self, ToolError> {
        if written.trim().is_empty() {
            return Ok(Self::default());
        }
        let invalid =
            |error| format!("the arguments are not valid JSON ({error}); send one JSON object");
        let value = match serde_json::from_str(written).map_err(invalid)? {
            // Some servers encode the object twice.
            Value::String(inner) => serde_json::from_str(&inner).unwrap_or(Value::String(inner)),
            value => value,
        };
        Self::try_from(value)
    }

    /// Gives the values that were written as strings the types that `schema` declares.
    pub fn convert(&mut self, schema: &Value) {
        conversion::convert(&mut self.values, schema);
    }

    /// An argument's value, unless it is missing or null.
    pub fn get(&self, names: &[&str]) -> Option<&Value> {
        let named = |name: &&str| {
            self.values.iter().find(|(key, value)| !value.is_null() && plain(key) == plain(name))
        };
        let (_, value) = names.iter().find_map(named)?;
        self.show_as(names[0], value.clone());
        // The same value under a second name is used just as much.
        let is_named = |key: &str| names.iter().any(|name| plain(key) == plain(name));
        let used = self.values.iter().filter(|(key, other)| *other == value && is_named(key));
        lock(&self.used).extend(used.map(|(key, _)| key.clone()));
        Some(value)
    }

    /// Has hooks and rules see `value` as the argument `name`. It is for what the model gave in
    /// another form, which their guards would miss.
    pub fn show_as(&self, name: &str, value: Value) {
        lock(&self.taken).insert(name.into(), value);
    }

    /// The names of the arguments that nothing has asked for, unless they are empty or only
    /// describe the call.
    pub fn ignored(&self) -> Vec<String> {
        let used = lock(&self.used);
        let is_empty = |value: &Value| {
            value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty)
        };
        let ignored = self.values.iter().filter(|(key, value)| {
            !used.contains(*key) && !is_empty(value) && !DESCRIPTIVE.contains(&plain(key).as_str())
        });
        ignored.map(|(key, _)| key.clone()).collect()
    }

    /// The values that a tool has asked for so far, under gremio's names.
    pub(crate) fn taken(&self) -> BTreeMap<String, Value> {
        lock(&self.taken).clone()
    }

    /// All of the arguments, under the names that the model wrote.
    pub fn to_json(&self) -> Value {
        Value::Object(self.values.clone())
    }

    /// A string that must be there.
    pub fn text(&self, names: &[&str]) -> Result<String, ToolError> {
        let text = self.optional_text(names)?;
        text.ok_or_else(|| format!("the argument `{}` is missing", names[0]).into())
    }

    pub fn optional_text(&self, names: &[&str]) -> Result<Option<String>, ToolError> {
        self.typed(names, "a string", |value| value.as_str().map(String::from))
    }

    /// A name or a position, which a model may write as a string or as a number. It is not empty.
    pub fn written(&self, names: &[&str]) -> Option<String> {
        let value = self.get(names)?;
        let text = value.as_str().map_or_else(|| value.to_string(), Into::into);
        Some(text).filter(|text| !text.is_empty())
    }

    /// A number of 0 or more, rounded up.
    pub fn number(&self, names: &[&str]) -> Result<Option<u64>, ToolError> {
        self.typed(names, "a number, 0 or more", |value| {
            let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
            number.filter(|number| *number >= 0.0).map(|number| number.ceil() as u64)
        })
    }

    /// A boolean, which is false when it is missing.
    pub fn flag(&self, names: &[&str]) -> Result<bool, ToolError> {
        Ok(self.optional_flag(names)?.unwrap_or(false))
    }

    pub fn optional_flag(&self, names: &[&str]) -> Result<Option<bool>, ToolError> {
        let read =
            |value: &Value| value.as_bool().or_else(|| value.as_str()?.to_lowercase().parse().ok());
        self.typed(names, "true or false", read)
    }

    /// A list. It may be written as a string, as no schema converts another harness's name for it.
    pub fn list(&self, names: &[&str]) -> Result<Option<Vec<Value>>, ToolError> {
        self.typed(names, "a list", |value| match value {
            Value::String(text) => gremio_llm::parse_literal(text)?.as_array().cloned(),
            _ => value.as_array().cloned(),
        })
    }

    fn typed<T>(
        &self,
        names: &[&str],
        wanted: &str,
        read: impl Fn(&Value) -> Option<T>,
    ) -> Result<Option<T>, ToolError> {
        let Some(value) = self.get(names) else { return Ok(None) };
        match read(value) {
            Some(value) => Ok(Some(value)),
            None => Err(format!("the argument `{}` must be {wanted}", names[0]).into()),
        }
    }
}

fn plain(name: &str) -> String {
    name.replace(['_', '-'], "").to_lowercase()
}

impl TryFrom<Value> for Arguments {
    type Error = ToolError;

    fn try_from(value: Value) -> Result<Self, ToolError> {
        match value {
            Value::Object(values) => Ok(Self { values, ..Self::default() }),
            _ => Err("the arguments must be a JSON object".into()),
        }
    }
}
