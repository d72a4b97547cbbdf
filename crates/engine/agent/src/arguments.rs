//! A tool call's arguments, under the names and types that models trained on other harnesses use.

use std::collections::BTreeMap;
use std::sync::Mutex;

use crate::journal::lock;
use serde_json::{Map, Value};

#[derive(Debug, Default)]
pub struct Arguments {
    values: Map<String, Value>,
    /// Each argument that was asked for, under gremio's name and the model's.
    taken: Mutex<BTreeMap<String, String>>,
    /// Set when the call is a body's shell substitution, to its variables. No model can set it.
    pub substitution: Option<Vec<(String, String)>>,
}

impl Arguments {
    pub fn parse(written: &str) -> Result<Self, String> {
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
        crate::conversion::convert(&mut self.values, schema);
    }

    /// `names` start with gremio's own. Letter case and underscores do not matter.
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

    /// Under the names that the model wrote.
    pub fn to_json(&self) -> Value {
        Value::Object(self.values.clone())
    }

    pub fn text(&self, names: &[&str]) -> Result<String, String> {
        self.optional_text(names)?.ok_or_else(|| format!("the argument `{}` is missing", names[0]))
    }

    pub fn optional_text(&self, names: &[&str]) -> Result<Option<String>, String> {
        self.typed(names, "a string", |value| value.as_str().map(String::from))
    }

    pub fn number(&self, names: &[&str]) -> Result<Option<u64>, String> {
        self.typed(names, "a number, 0 or more", |value| {
            let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
            number.filter(|number| *number >= 0.0).map(|number| number.ceil() as u64)
        })
    }

    pub fn flag(&self, names: &[&str]) -> Result<bool, String> {
        let read =
            |value: &Value| value.as_bool().or_else(|| value.as_str()?.to_lowercase().parse().ok());
        Ok(self.typed(names, "true or false", read)?.unwrap_or(false))
    }

    /// A list may be written as a string under another harness's name, which no schema converts.
    pub fn list(&self, names: &[&str]) -> Result<Option<Vec<Value>>, String> {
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
    ) -> Result<Option<T>, String> {
        let wrong = || format!("the argument `{}` must be {wanted}", names[0]);
        self.get(names).map(|value| read(value).ok_or_else(wrong)).transpose()
    }
}

impl TryFrom<Value> for Arguments {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match value {
            Value::Object(values) => Ok(Self { values, ..Self::default() }),
            _ => Err("the arguments must be a JSON object".into()),
        }
    }
}
