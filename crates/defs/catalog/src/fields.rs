//! Lenient access to the keys of frontmatter and settings, whatever format they came in.

use serde_json::{Map, Value};

/// A table whose keys match whatever their letter case, and with `-`, `_` or nothing between their
/// words.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fields(pub Map<String, Value>);

impl Fields {
    /// The entries of an object. Any other value has none.
    pub fn of(value: &Value) -> Self {
        Self(value.as_object().cloned().unwrap_or_default())
    }

    /// The value under `key`. An empty value counts as absent.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.all(key).next()
    }

    /// The value under each spelling of `key`.
    pub(crate) fn all<'a>(&'a self, key: &str) -> impl Iterator<Item = &'a Value> {
        let found = self.0.iter().filter(move |(name, _)| same_key(name, key));
        found.map(|(_, value)| value).filter(|value| !value.is_null())
    }

    /// The first of several spellings that is present.
    pub fn any(&self, keys: &[&str]) -> Option<&Value> {
        keys.iter().find_map(|key| self.get(key))
    }

    /// The value at a path of keys joined by dots, as in `sandbox.network`.
    pub(crate) fn at(&self, path: &str) -> Option<&Value> {
        let mut keys = path.split('.');
        let mut value = self.get(keys.next()?)?;
        for key in keys {
            value = value.as_object()?.iter().find(|(name, _)| same_key(name, key))?.1;
        }
        Some(value).filter(|value| !value.is_null())
    }

    /// The flag at a path of keys joined by dots.
    pub(crate) fn flag_at(&self, path: &str) -> Option<bool> {
        self.at(path).and_then(flag)
    }

    /// The items of the list at a path of keys, each whole, or the one text that is there.
    pub(crate) fn texts(&self, path: &str) -> Vec<String> {
        match self.at(path) {
            Some(Value::Array(items)) => items.iter().map(text).collect(),
            value => value.map(text).into_iter().collect(),
        }
    }

    pub fn table(&self, key: &str) -> Self {
        self.get(key).map(Self::of).unwrap_or_default()
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.get(key).map(text).filter(|text| !text.is_empty())
    }

    /// Whether the value under `key` is this word, in any letter case.
    pub fn says(&self, key: &str, word: &str) -> bool {
        self.text(key).is_some_and(|text| text.eq_ignore_ascii_case(word))
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        self.get(key).and_then(flag)
    }

    /// Whether a flag takes access away, which it does when it equals `closed`. To be safe, so does
    /// a value that is no flag.
    pub fn closes(&self, key: &str, closed: bool) -> bool {
        self.get(key).is_some_and(|value| flag(value) != Some(!closed))
    }

    /// A finite number, which may be written with a decimal comma.
    pub fn number(&self, key: &str) -> Option<f64> {
        self.text(key)?.replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite())
    }

    /// A list, or a text whose items are separated by commas.
    pub fn list(&self, key: &str) -> Vec<String> {
        self.get(key).map(list).unwrap_or_default()
    }

    /// A list, or a text whose items are separated by commas or spaces.
    pub fn words(&self, key: &str) -> Vec<String> {
        let separates = |c: char| c == ',' || c == ';' || c.is_whitespace();
        self.get(key).map(|value| items(value, separates)).unwrap_or_default()
    }
}

/// Whether two keys differ only in letter case, `-` and `_`.
pub fn same_key(one: &str, other: &str) -> bool {
    fn letters(key: &str) -> impl Iterator<Item = u8> {
        key.bytes().filter(|byte| !b"-_".contains(byte)).map(|byte| byte.to_ascii_lowercase())
    }
    letters(one).eq(letters(other))
}

/// A value as its author would read it. `[title]` is a list to YAML, but a hint to them.
pub fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.trim().to_string(),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(text).collect::<Vec<_>>().join(", "))
        }
        Value::Object(map) => {
            let entries = map.iter().map(|(key, value)| format!("{key}: {}", text(value)));
            entries.collect::<Vec<_>>().join(" ")
        }
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

/// A yes or a no, in any of the ways that people write them.
pub fn flag(value: &Value) -> Option<bool> {
    match text(value).to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" | "sí" | "si" => Some(true),
        "false" | "no" | "off" | "0" => Some(false),
        _ => None,
    }
}

/// The items of a list, or of a text in which commas or line ends separate them.
pub(crate) fn list(value: &Value) -> Vec<String> {
    items(value, |c| c == ',' || c == '\n')
}

/// Separators inside brackets do not count: `Bash(git add, git rm)` and `*.{ts,tsx}` stay whole.
fn items(value: &Value, separates: fn(char) -> bool) -> Vec<String> {
    if let Value::Array(list) = value {
        return list.iter().flat_map(|item| items(item, |c| c == ',')).collect();
    }
    let text = text(value);
    let mut depth = 0usize;
    let list = text.strip_prefix('[').map_or(&*text, |list| list.strip_suffix(']').unwrap_or(list));
    let pieces = list.split(|c| {
        match c {
            '(' | '{' => depth += 1,
            ')' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && separates(c)
    });
    let pieces = pieces.map(|piece| piece.trim().trim_matches(['"', '\'']).to_string());
    pieces.filter(|piece| !piece.is_empty()).collect()
}
