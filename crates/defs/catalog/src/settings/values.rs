//! Reads the values of settings as leniently as people write them, in a file or in a variable.
//!
//! Each reader is for serde's `deserialize_with`. Its error completes the words "set it to".

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use crate::fields::{self, Fields};

pub(super) const SANDBOXES: [&str; 5] = ["auto", "bubblewrap", "landlock", "seatbelt", "none"];
pub(super) const THEMES: [&str; 3] = ["auto", "dark", "light"];

/// The keys of a struct, in the order of its fields.
pub(crate) fn keys_of<T: Default + Serialize>() -> Vec<String> {
    match serde_json::to_value(T::default()) {
        Ok(Value::Object(table)) => table.into_iter().map(|(key, _)| key).collect(),
        _ => Vec::new(),
    }
}

/// Reads a struct from a table that may spell its keys in any way. Other keys are ignored.
pub(crate) fn read_table<T>(table: &Fields) -> Result<T, serde_json::Error>
where
    T: Default + Serialize + DeserializeOwned,
{
    let mut respelled = Map::new();
    for key in keys_of::<T>() {
        if let Some(value) = table.get(&key) {
            respelled.insert(key, value.clone());
        }
    }
    T::deserialize(respelled)
}

/// The default of a flag that is on.
pub(super) fn on() -> bool {
    true
}

/// Any value, as its author would read it.
pub(super) fn any_as_text<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    Ok(fields::text(&Value::deserialize(from)?))
}

pub(super) fn flag<'de, D: Deserializer<'de>, T: From<bool>>(from: D) -> Result<T, D::Error> {
    match fields::flag(&Value::deserialize(from)?) {
        Some(flag) => Ok(flag.into()),
        None => Err(Error::custom("true or false")),
    }
}

/// A whole number that is `LEAST` or more.
pub(super) fn at_least<'de, const LEAST: u64, D, T>(from: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: From<u64>,
{
    match any_as_text(from)?.replace('_', "").parse::<u64>() {
        Ok(number) if number >= LEAST => Ok(number.into()),
        _ => Err(Error::custom(format!("a whole number, {LEAST} or more"))),
    }
}

pub(super) fn text<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    match Value::deserialize(from)? {
        Value::String(text) => Ok(Some(text.trim().into())),
        _ => Err(Error::custom("a text in quotes")),
    }
}

/// A text, where an empty one undoes what a wider scope has set.
pub(super) fn text_or_unset<'de, D: Deserializer<'de>>(
    from: D,
) -> Result<Option<String>, D::Error> {
    Ok(text(from)?.filter(|text| !text.is_empty()))
}

/// The items of a list, or of a text in which commas separate them.
pub(super) fn list<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    Ok(fields::list(&Value::deserialize(from)?))
}

pub(super) fn folders<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Vec<String>>, D::Error> {
    let value = Value::deserialize(from)?;
    if !value.is_array() && !value.is_string() {
        return Err(Error::custom("a list of folders, as in [\"docs\"], or [] for none"));
    }
    Ok(Some(fields::list(&value)))
}

pub(super) fn catalog_percent<'de, D: Deserializer<'de>>(from: D) -> Result<Option<f64>, D::Error> {
    match any_as_text(from)?.trim_end_matches(['%', ' ']).replace(',', ".").parse() {
        Ok(percent @ 0.0..=25.0) => Ok(Some(percent)),
        _ => Err(Error::custom("a number from 0 to 25")),
    }
}

pub(super) fn sandbox<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    choice(from, &SANDBOXES, &format!("one of {}", SANDBOXES.join(", ")))
}

pub(super) fn theme<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    choice(from, &THEMES, "auto, dark or light")
}

/// One of `choices`, in any letter case. The choice `auto` is read as none.
fn choice<'de, D: Deserializer<'de>>(
    from: D,
    choices: &[&str],
    expected: &str,
) -> Result<Option<String>, D::Error> {
    let written = any_as_text(from)?.to_lowercase();
    if !choices.contains(&written.as_str()) {
        return Err(Error::custom(expected));
    }
    Ok((written != "auto").then_some(written))
}
