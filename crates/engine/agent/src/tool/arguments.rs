//! A tool call's arguments, under the names and types that models trained on other harnesses use.

use std::collections::BTreeMap;
use std::sync::Mutex;

use gremio_sys::lock;
use serde_json::{Map, Value};

use super::{ToolError, conversion};

/// The arguments of one call.
///
/// Each getter takes a list of `names`: the tool's own name for the argument, and then any that
/// other harnesses use. Letter case and underscores do not matter.
#[derive(Debug, Default)]
pub struct Arguments {
    values: Map<String, Value>,
    /// Each argument that was asked for, under gremio's name and the model's.
    taken: Mutex<BTreeMap<String, String>>,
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
        let plain = |name: &str| name.replace(['_', '-'], "").to_lowercase();
        let named = |name: &&str| {
            self.values.iter().find(|(key, value)| !value.is_null() && plain(key) == plain(name))
        };
        let (key, value) = names.iter().find_map(named)?;
        lock(&self.taken).insert(names[0].into(), key.clone());
        Some(value)
    }

    /// The values that a tool has asked for so far, under gremio's names.
    pub(crate) fn taken(&self) -> Vec<(String, Value)> {
        lock(&self.taken)
            .iter()
            .map(|(name, key)| (name.clone(), self.values[key].clone()))
            .collect()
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

    /// A number of 0 or more, rounded up.
    pub fn number(&self, names: &[&str]) -> Result<Option<u64>, ToolError> {
        self.typed(names, "a number, 0 or more", |value| {
            let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
            number.filter(|number| *number >= 0.0).map(|number| number.ceil() as u64)
        })
    }

    /// A boolean, which is false when it is missing.
    pub fn flag(&self, names: &[&str]) -> Result<bool, ToolError> {
        let read =
            |value: &Value| value.as_bool().or_else(|| value.as_str()?.to_lowercase().parse().ok());
        Ok(self.typed(names, "true or false", read)?.unwrap_or(false))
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

impl TryFrom<Value> for Arguments {
    type Error = ToolError;

    fn try_from(value: Value) -> Result<Self, ToolError> {
        match value {
            Value::Object(values) => Ok(Self { values, ..Self::default() }),
            _ => Err("the arguments must be a JSON object".into()),
        }
    }
}
