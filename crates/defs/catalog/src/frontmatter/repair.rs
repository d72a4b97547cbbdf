//! Reads invalid YAML one top-level key at a time, so that a bad value costs only itself.

use serde_json::Value;

use super::strict;
use crate::fields::{Fields, same_key};

/// Keys whose value is prose, where `#` starts no comment.
const PROSE: &[&str] = &["description", "when_to_use", "argument-hint"];

/// Keys that limit access: a guess at one of them could widen it.
const GUARDS: &[&str] = &[
    "permission",
    "permissions",
    "permissionMode",
    "tools",
    "disallowed-tools",
    "readonly",
    "sandbox_mode",
    "disable",
    "disabled",
    "disable-model-invocation",
    "allow_implicit_invocation",
    "user-invocable",
    "policy",
];

const OTHERS: &[&str] = &["name", "mode", "model", "globs", "applyTo", "alwaysApply", "trigger"];

fn is_one_of(keys: &[&str], key: &str) -> bool {
    keys.iter().any(|known| same_key(known, key))
}

pub(super) fn is_known(key: &str) -> bool {
    [PROSE, GUARDS, OTHERS].iter().any(|keys| is_one_of(keys, key))
}

/// The key that starts `line`, and the rest. Only a known key may lack the space after its colon.
pub(super) fn key_of(line: &str) -> Option<(&str, &str)> {
    let (key, rest) = line.split_once(':')?;
    let key = key.trim_end().trim_matches(['"', '\'']);
    let is_word = key.starts_with(|c: char| c.is_alphabetic())
        && key.chars().all(|c| c.is_alphanumeric() || "-_/.".contains(c));
    let spaced = rest.is_empty() || rest.starts_with(char::is_whitespace);
    (is_word && (spaced || is_known(key))).then_some((key, rest.trim()))
}

struct Entry<'a> {
    line: usize,
    key: &'a str,
    inline: &'a str,
    below: Vec<&'a str>,
    /// The first of those that is not blank.
    first: Option<&'a str>,
}

fn entries(yaml: &str) -> Vec<Entry<'_>> {
    let mut entries: Vec<Entry> = Vec::new();
    for (line, text) in yaml.lines().enumerate().filter(|(_, text)| !text.starts_with('#')) {
        let indent = |line: &str| line.len() - line.trim_start().len();
        // An indented known key is a slip of the space bar, unless it lines up with a block above it.
        let in_block = entries.last().is_some_and(|last| {
            let opens = last.inline.is_empty() || last.inline.starts_with(['|', '>', '{']);
            opens && last.first.is_none_or(|first| indent(first) <= indent(text))
        });
        let slipped = key_of(text.trim_start()).filter(|(key, _)| !in_block && is_known(key));
        // Claude Code's agents quote dialogues in their descriptions, with lines such as `user: …`.
        let in_example = entries.last().is_some_and(|last| {
            let count =
                |tag| last.below.iter().chain([&last.inline]).filter(|it| it.contains(tag)).count();
            last.below.len() < 200 && count("<example>") > count("</example>")
        });
        let key = key_of(text).filter(|(key, _)| !in_example || is_known(key));
        match (key.or(slipped), entries.last_mut()) {
            (Some((key, inline)), _) => {
                entries.push(Entry { line, key, inline, below: Vec::new(), first: None })
            }
            (None, Some(last)) => {
                last.first = last.first.or(Some(text).filter(|text| !text.trim().is_empty()));
                last.below.push(text);
            }
            (None, None) => {}
        }
    }
    entries
}

/// Fails with the line, counted from 0, and the name of a guard key whose meaning is not plain.
pub(super) fn read(yaml: &str) -> Result<Fields, (usize, String)> {
    let mut fields = Fields::default();
    let entries = entries(yaml);
    for (index, entry) in entries.iter().enumerate() {
        let unsafe_guess = || Err((entry.line, entry.key.to_string()));
        let guard = is_one_of(GUARDS, entry.key)
            || entry.below.iter().any(|line| line.contains("autoinvoke"));
        let value = match structured(entry) {
            Some(value) => value,
            None if guard && entry.below.iter().any(|line| !line.trim().is_empty()) => {
                return unsafe_guess();
            }
            None => Value::String(literal(entry)),
        };
        // An empty guard with keys after it has lost the indentation of its own.
        let orphaned = value.is_null() && index + 1 < entries.len();
        match fields.get(entry.key) {
            Some(earlier) if guard && *earlier != value => return unsafe_guess(),
            None if guard && orphaned && entry.key.starts_with("perm") => return unsafe_guess(),
            Some(_) => {}
            None => drop(fields.0.insert(entry.key.to_string(), value)),
        }
    }
    if fields.0.is_empty() { Err((0, "any key".into())) } else { Ok(fields) }
}

fn structured(entry: &Entry) -> Option<Value> {
    let parse = |below: Vec<String>| {
        let yaml = format!("value: {}\n{}\n", entry.inline, below.join("\n"));
        let mut fields = strict(&yaml).ok().filter(|fields| fields.0.len() == 1)?;
        fields.0.remove("value")
    };
    let untabbed = entry.below.iter().map(|line| line.replace('\t', "  "));
    parse(untabbed.clone().collect()).or_else(|| parse(untabbed.map(quote_nested).collect()))
}

/// Quotes what YAML mistakes for syntax in a nested line, as in `*: deny` or `- *.ts`.
fn quote_nested(line: String) -> String {
    let text = line.trim_start();
    let indent = &line[..line.len() - text.len()];
    let quote = |text: &str| match strict(&format!("value: {text}")) {
        Ok(_) => text.to_string(),
        Err(_) => Value::from(text).to_string(),
    };
    match (text.strip_prefix("- "), text.split_once(": ")) {
        _ if strict(&format!("value:\n {text}")).is_ok() => line,
        (Some(item), None) => format!("{indent}- {}", quote(item)),
        (Some(_), Some((key, value))) => format!("{indent}{key}: {}", quote(value)),
        (None, Some((key, value))) => format!("{indent}{}: {}", quote(key), quote(value)),
        (None, None) => line,
    }
}

fn literal(entry: &Entry) -> String {
    let inline = Some(entry.inline).filter(|text| !matches!(*text, "|" | ">" | "|-" | ">-"));
    let lines = inline.into_iter().chain(entry.below.iter().map(|line| line.trim()));
    let text = lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ");
    for quote in ['"', '\''] {
        match text.strip_prefix(quote).map(|rest| (rest, rest.strip_suffix(quote))) {
            // `"Foo" does "bar"` only starts and ends with quotes.
            Some((_, Some(inner)))
                if inner.split(quote).nth(1).is_none_or(|it| !it.starts_with(' ')) =>
            {
                return inner.to_string();
            }
            Some((unclosed, None)) if !unclosed.contains(quote) => return unclosed.to_string(),
            _ => {}
        }
    }
    text
}

/// YAML cuts `Post to the #garden channel` at the hash, and reads the name `007` as a number. Their
/// authors meant what they wrote.
pub(super) fn keep_as_written(yaml: &str, fields: &mut Fields) {
    if fields.0.get("name").is_some_and(Value::is_number) {
        let written = entries(yaml).into_iter().find(|entry| entry.key == "name");
        fields
            .0
            .extend(written.map(|entry| ("name".into(), entry.inline.split(' ').next().into())));
    }
    if !yaml.contains(" #") {
        return;
    }
    for entry in entries(yaml).iter().filter(|entry| is_one_of(PROSE, entry.key)) {
        let plain = !entry.inline.starts_with(['"', '\'', '|', '>', '[']);
        let is_comment = entry.inline.starts_with("# ");
        let text = literal(entry);
        if plain && !is_comment && (text.contains(" #") || text.starts_with('#')) {
            fields.0.insert(entry.key.to_string(), text.into());
        }
    }
}

/// Two stray quotes can make valid YAML of the lines between them, and hide a switch in a text.
/// Another spelling of its key can hide one too.
pub(super) fn check_guards(yaml: &str, fields: Fields) -> Result<Fields, (usize, String)> {
    let hidden = |key: &str| !fields.0.contains_key(key) && is_one_of(GUARDS, key);
    let found = yaml.lines().enumerate().find_map(|(at, line)| {
        key_of(line).filter(|(key, _)| hidden(key)).map(|(key, _)| (at, key))
    });
    if let Some((at, key)) = found {
        return Err((at + 1, format!("an open quote or bracket hides `{key}`")));
    }
    let disagrees = |key: &&&str| {
        let mut values = fields.all(key);
        values.next().is_some_and(|first| values.any(|other| other != first))
    };
    match GUARDS.iter().find(disagrees) {
        Some(key) => Err((1, format!("two spellings of `{key}` disagree"))),
        None => Ok(fields),
    }
}

/// Whether a text whose frontmatter was not recognised seems to have meant to limit access.
pub(crate) fn mentions_guard(text: &str) -> bool {
    text.lines().take(20).filter_map(key_of).any(|(key, _)| is_one_of(GUARDS, key))
}
