//! Typed access to one object of a suite. A fault is a clause that says what to write.

use gremio_catalog::fields::{self, Fields, same_key};
use gremio_catalog::near_misses;
use gremio_sys::text::one_line;
use serde_json::Value;

pub(super) type Read<T> = Result<T, String>;

pub(super) struct Entry(pub Fields);

impl Entry {
    pub fn of(value: &Value, example: &str) -> Read<Self> {
        match value {
            Value::Object(map) => Ok(Self(Fields(map.clone()))),
            other => Err(format!("{} is not an object; write {example}", shown(other))),
        }
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.get(key).is_some()
    }

    /// The first of several spellings that is present and not blank.
    pub fn text(&self, keys: &[&str]) -> Read<Option<String>> {
        match self.0.any(keys) {
            None => Ok(None),
            Some(Value::String(text)) => Ok(Some(text.clone()).filter(|it| !it.trim().is_empty())),
            Some(other) => Err(format!("`{}` is {}; write it as text", keys[0], shown(other))),
        }
    }

    pub fn needed(&self, keys: &[&str]) -> Read<String> {
        self.text(keys)?.ok_or_else(|| format!("`{}` is missing or empty; add it", keys[0]))
    }

    pub fn flag(&self, key: &str) -> Read<Option<bool>> {
        let flag = |value: &Value| {
            fields::flag(value)
                .ok_or_else(|| format!("`{key}` is {}; write true or false", shown(value)))
        };
        self.0.get(key).map(flag).transpose()
    }

    pub fn whole(&self, keys: &[&str], least: u64) -> Read<Option<u64>> {
        let number = |value: &Value| {
            fields::text(value)
                .trim_end_matches(".0")
                .parse()
                .ok()
                .filter(|it| *it >= least)
                .ok_or_else(|| {
                    format!("`{}` is {}; write a whole number from {least}", keys[0], shown(value))
                })
        };
        self.0.any(keys).map(number).transpose()
    }

    /// One value stands for a list of it.
    pub fn list(&self, key: &str) -> &[Value] {
        match self.0.get(key) {
            None => &[],
            Some(Value::Array(items)) => items,
            Some(one) => std::slice::from_ref(one),
        }
    }

    pub fn texts(&self, key: &str) -> Read<Vec<String>> {
        let text = |value: &Value| match value {
            Value::String(text) if !text.is_empty() => Ok(text.clone()),
            other => Err(format!("`{key}` holds {}; write text there", shown(other))),
        };
        self.list(key).iter().map(text).collect()
    }

    /// Other tools add keys of their own, so only one that looks like a slip is refused.
    pub fn refuse_slips(&self, known: &[&str]) -> Read<()> {
        let is_slip =
            |key: &str, meant: &str| key.len().abs_diff(meant.len()) <= 2 && key.len() > 4;
        for key in self.unknown(known) {
            let near = near_misses(known.iter().copied(), key);
            if let Some(meant) = near.first().filter(|it| is_slip(key, it) && !self.has(it)) {
                return Err(format!("`{key}` is no key; did you mean `{meant}`?"));
            }
        }
        Ok(())
    }

    pub fn refuse_others(&self, known: &[&str]) -> Read<()> {
        let Some(key) = self.unknown(known).next() else { return Ok(()) };
        Err(match near_misses(known.iter().copied(), key).first() {
            Some(meant) => format!("`{key}` is no key here; did you mean `{meant}`?"),
            None => format!("`{key}` is no key here; use {}", known.join(", ")),
        })
    }

    fn unknown<'a>(&'a self, known: &'a [&str]) -> impl Iterator<Item = &'a str> {
        let keys = self.0.0.keys().map(String::as_str);
        keys.filter(|key| !known.iter().any(|it| same_key(it, key)))
    }
}

pub(super) fn shown(value: &Value) -> String {
    one_line(&value.to_string(), 60)
}
