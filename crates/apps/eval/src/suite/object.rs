//! Typed access to one JSON object of a suite.

use gremio_catalog::fields::{self, Fields, same_key};
use gremio_catalog::near_misses;
use gremio_sys::text::one_line;
use serde_json::Value;

use super::SuiteError;

/// Keys are matched as in definitions, whatever their case and separators. Where a method takes
/// several `keys`, they are spellings of one, and an error names the first.
#[derive(Default)]
pub(super) struct JsonObject {
    pub fields: Fields,
}

impl JsonObject {
    /// `example` shows what to write, if `value` is no object.
    pub fn of(value: &Value, example: &'static str) -> Result<Self, SuiteError> {
        if !value.is_object() {
            return Err(SuiteError::NotAnObject { found: value.into(), example });
        }
        Ok(Self { fields: Fields::of(value) })
    }

    pub fn has(&self, key: &str) -> bool {
        self.fields.get(key).is_some()
    }

    /// The id that a case gives itself, by any tool's key for that.
    pub fn stated_id(&self) -> Option<String> {
        let id =
            ["id", "eval_id", "name", "eval_name"].iter().find_map(|key| self.fields.text(key))?;
        Some(one_line(&id, 80))
    }

    /// A text, unless it is missing or blank.
    pub fn text(&self, keys: &[&'static str]) -> Result<Option<String>, SuiteError> {
        match self.fields.any(keys) {
            None => Ok(None),
            Some(Value::String(text)) if text.trim().is_empty() => Ok(None),
            Some(Value::String(text)) => Ok(Some(text.clone())),
            Some(other) => Err(SuiteError::NotText { key: keys[0], found: other.into() }),
        }
    }

    pub fn required_text(&self, keys: &[&'static str]) -> Result<String, SuiteError> {
        self.text(keys)?.ok_or(SuiteError::MissingText { key: keys[0] })
    }

    pub fn flag(&self, key: &'static str) -> Result<Option<bool>, SuiteError> {
        let Some(value) = self.fields.get(key) else { return Ok(None) };
        match fields::flag(value) {
            Some(flag) => Ok(Some(flag)),
            None => Err(SuiteError::NotAFlag { key, found: value.into() }),
        }
    }

    pub fn whole_number(
        &self,
        keys: &[&'static str],
        least: u64,
    ) -> Result<Option<u64>, SuiteError> {
        let Some(value) = self.fields.any(keys) else { return Ok(None) };
        match fields::text(value).trim_end_matches(".0").parse() {
            Ok(number) if number >= least => Ok(Some(number)),
            _ => Err(SuiteError::NotAWholeNumber { key: keys[0], found: value.into(), least }),
        }
    }

    /// A number from 0 to 1.
    pub fn share(&self, key: &'static str) -> Result<Option<f64>, SuiteError> {
        let Some(value) = self.fields.get(key) else { return Ok(None) };
        match self.fields.number(key) {
            Some(share) if (0.0..=1.0).contains(&share) => Ok(Some(share)),
            _ => Err(SuiteError::NotAShare { key, found: value.into() }),
        }
    }

    /// The items of a list. One value stands for a list of it.
    pub fn list(&self, key: &str) -> &[Value] {
        match self.fields.get(key) {
            None => &[],
            Some(Value::Array(items)) => items,
            Some(one) => std::slice::from_ref(one),
        }
    }

    /// Reads each item of a list. An error says which item it is about.
    pub fn read_items<T>(
        &self,
        key: &'static str,
        read: impl Fn(&Value) -> Result<T, SuiteError>,
    ) -> Result<Vec<T>, SuiteError> {
        let mut items = Vec::new();
        for (number, value) in (1..).zip(self.list(key)) {
            items.push(read(value).map_err(|error| SuiteError::InItem {
                key,
                number,
                source: error.into(),
            })?);
        }
        Ok(items)
    }

    pub fn texts(&self, key: &'static str) -> Result<Vec<String>, SuiteError> {
        let text = |value: &Value| match value {
            Value::String(text) if !text.is_empty() => Ok(text.clone()),
            other => Err(SuiteError::HoldsNoText { key, found: other.into() }),
        };
        self.list(key).iter().map(text).collect()
    }

    /// Other tools add keys of their own, so this refuses only one that looks like a known key.
    pub fn refuse_misspelt_keys(&self, known: &[&str]) -> Result<(), SuiteError> {
        for key in self.unknown_keys(known) {
            if let Some(meant) = near_misses(known.iter().copied(), key).first()
                && key.len() > 4
                && key.len().abs_diff(meant.len()) <= 2
                && !self.has(meant)
            {
                return Err(SuiteError::MisspeltKey { key: key.into(), meant: meant.to_string() });
            }
        }
        Ok(())
    }

    pub fn refuse_unknown_keys(&self, known: &[&str]) -> Result<(), SuiteError> {
        let Some(key) = self.unknown_keys(known).next() else { return Ok(()) };
        let fix = match near_misses(known.iter().copied(), key).first() {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => format!("use {}", known.join(", ")),
        };
        Err(SuiteError::UnknownKey { key: key.into(), fix })
    }

    fn unknown_keys<'a>(&'a self, known: &'a [&str]) -> impl Iterator<Item = &'a str> {
        let keys = self.fields.0.keys().map(String::as_str);
        keys.filter(|key| !known.iter().any(|known| same_key(known, key)))
    }

    /// The object as JSON, which a case's digest is made from.
    pub fn to_json(&self) -> String {
        Value::Object(self.fields.0.clone()).to_string()
    }
}
