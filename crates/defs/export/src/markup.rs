//! Generated files as text, in which a person's words can never become syntax.

use std::path::Path;

use gremio_catalog::exported::MARK;
use serde_json::{Map, Value};
use toml_edit::{Array, DocumentMut, InlineTable};

pub(crate) type Keys = Map<String, Value>;

/// The entries of a JSON object, less those that are null or an empty table.
pub(crate) fn keys(object: Value) -> Keys {
    let Value::Object(mut keys) = object else { return Keys::new() };
    keys.retain(|_, value| !value.is_null() && value.as_object().is_none_or(|it| !it.is_empty()));
    keys
}

/// The path is as it is on disk, but for what could end the comment or the frontmatter, or import a file.
pub(crate) fn mark(source: &Path) -> String {
    let mut shown = String::new();
    for c in source.to_string_lossy().chars() {
        let is_syntax = match c {
            '-' => shown.ends_with("--"),
            '@' => shown.is_empty() || shown.ends_with(' '),
            '<' | '>' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => true,
            c => c.is_control() || c.is_whitespace() && c != ' ',
        };
        if is_syntax { shown.extend(c.escape_unicode()) } else { shown.push(c) }
    }
    format!("{MARK} from {shown}. Edit that file.")
}

/// A definition, in the format that the path's ending names. In TOML the body is under `body_key`.
pub(crate) fn definition(
    (path, source): (&Path, &Path),
    keys: &Keys,
    body_key: &str,
    body: &str,
) -> String {
    if path.extension().is_none_or(|ending| ending != "toml") {
        return markdown(source, &yaml(keys), body);
    }
    let mut document = DocumentMut::new();
    for (key, value) in keys {
        document.insert(key, toml(value).into());
    }
    document.insert(body_key, toml_edit::value(body));
    format!("# {}\n{document}", mark(source))
}

pub(crate) fn markdown(source: &Path, yaml: &str, body: &str) -> String {
    format!("---\n# {}\n{yaml}---\n\n{body}\n", mark(source))
}

/// For a file that can have no frontmatter.
pub(crate) fn plain(source: &Path, body: &str) -> String {
    format!("<!-- {} -->\n\n{body}\n", mark(source))
}

pub(crate) fn yaml(keys: &Keys) -> String {
    let entry = |(key, value): (&String, &Value)| match value {
        Value::Object(inner) if !inner.is_empty() => {
            let lines: String = yaml(inner).lines().map(|line| format!("  {line}\n")).collect();
            format!("{}:\n{lines}", scalar(key))
        }
        Value::String(text) => format!("{}: {}\n", scalar(key), scalar(text)),
        other => format!("{}: {}\n", scalar(key), flow(other)),
    };
    keys.iter().map(entry).collect()
}

/// Unquoted only where every version of YAML reads it as that text.
fn scalar(text: &str) -> String {
    const TYPED: [&str; 12] =
        ["true", "false", "null", "yes", "no", "on", "off", "y", "n", "inf", "infinity", "nan"];
    let is_plain = text.starts_with(char::is_alphabetic)
        && !text.ends_with(' ')
        && text.chars().all(|c| c.is_alphanumeric() || " -_.,/()".contains(c))
        && !TYPED.contains(&text.to_lowercase().as_str());
    if is_plain { text.into() } else { flow(&text.into()) }
}

/// JSON is YAML, but for the characters that YAML forbids or takes as line ends.
fn flow(value: &Value) -> String {
    let escape = |c: char| match c {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", u32::from(c))
        }
        c => c.to_string(),
    };
    value.to_string().chars().map(escape).collect()
}

pub(crate) fn toml(value: &Value) -> toml_edit::Value {
    match value {
        Value::Null => "".into(),
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => {
            number.as_i64().map_or(number.as_f64().unwrap_or_default().into(), Into::into)
        }
        Value::String(text) => text.into(),
        Value::Array(items) => items.iter().map(toml).collect::<Array>().into(),
        Value::Object(map) => {
            map.iter().map(|(key, value)| (key, toml(value))).collect::<InlineTable>().into()
        }
    }
}
