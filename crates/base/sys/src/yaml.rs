//! Writes YAML that every harness's parser reads the same way.

use serde_json::{Map, Value};

/// Words that some version of YAML reads as something other than text.
const TYPED_WORDS: [&str; 12] =
    ["true", "false", "null", "yes", "no", "on", "off", "y", "n", "inf", "infinity", "nan"];

/// A mapping, in the order of its keys.
pub fn mapping(keys: &Map<String, Value>) -> String {
    keys.iter().map(|(key, value)| entry(key, value)).collect()
}

/// One key with its value, ending in a line feed.
pub fn entry(key: &str, value: &Value) -> String {
    let key = scalar(key);
    match value {
        Value::Object(inner) if !inner.is_empty() => {
            let lines: String = mapping(inner).lines().map(|line| format!("  {line}\n")).collect();
            format!("{key}:\n{lines}")
        }
        Value::String(text) => format!("{key}: {}\n", scalar(text)),
        other => format!("{key}: {}\n", flow(other)),
    }
}

/// One key with its value on one line, in bytes that never change. This is for files whose hash is
/// stored: written in any other way, a published skill would count as a new version. Only a simple
/// word is left unquoted, and all else is JSON.
pub fn stable_entry(key: &str, value: &Value) -> String {
    let write = |value: &Value| match value {
        Value::String(text) if is_simple_word(text) => text.clone(),
        other => other.to_string(),
    };
    format!("{}: {}\n", write(&key.into()), write(value))
}

fn is_simple_word(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_lowercase())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        && !["true", "false", "null", "yes", "no", "on", "off"].contains(&text)
}

/// One key with its value on one line, for a file that a person goes on to edit. Fewer texts are
/// quoted than by [`entry`], and the key never is.
pub fn line(key: &str, value: &Value) -> String {
    match value.as_str() {
        Some(text) if is_plain(text, "*'") => format!("{key}: {text}\n"),
        _ => format!("{key}: {}\n", flow(value)),
    }
}

fn scalar(text: &str) -> String {
    if is_plain(text, "") { text.into() } else { flow(&text.into()) }
}

/// Whether every version of YAML reads `text` as that text when it is not quoted. `marks` holds
/// further characters to accept after the first.
fn is_plain(text: &str, marks: &str) -> bool {
    text.starts_with(char::is_alphabetic)
        && !text.ends_with(' ')
        && text.chars().all(|c| c.is_alphanumeric() || " -_.,/()".contains(c) || marks.contains(c))
        && !TYPED_WORDS.contains(&text.to_lowercase().as_str())
}

/// A value on one line. JSON is YAML, but for the characters that YAML forbids or takes as line
/// ends.
pub fn flow(value: &Value) -> String {
    let escape = |c: char| match c {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", u32::from(c))
        }
        c => c.to_string(),
    };
    value.to_string().chars().map(escape).collect()
}
