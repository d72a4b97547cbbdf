//! Reads invalid YAML one top-level key at a time, so that a bad value costs only itself.

use serde_json::Value;

use super::{YamlError, strict};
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

/// The other keys that gremio knows well enough to find them where they are mistyped.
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

/// The lines of one top-level key.
struct KeyBlock<'a> {
    /// The key's line, counted from 0.
    line: usize,
    key: &'a str,
    /// What follows the colon on that line.
    inline: &'a str,
    below: Vec<&'a str>,
    /// The first line of `below` that is not blank.
    first_below: Option<&'a str>,
}

impl KeyBlock<'_> {
    /// Whether `line` lines up with a nested block that this key opened.
    fn would_nest(&self, line: &str) -> bool {
        let indent = |line: &str| line.len() - line.trim_start().len();
        let opens_block = self.inline.is_empty() || self.inline.starts_with(['|', '>', '{']);
        opens_block && self.first_below.is_none_or(|first| indent(first) <= indent(line))
    }

    /// Whether its text so far ends inside an `<example>`.
    fn is_in_example(&self) -> bool {
        let lines_with =
            |tag| self.below.iter().chain([&self.inline]).filter(|line| line.contains(tag)).count();
        self.below.len() < 200 && lines_with("<example>") > lines_with("</example>")
    }

    fn is_guard(&self) -> bool {
        is_one_of(GUARDS, self.key) || self.below.iter().any(|line| line.contains("autoinvoke"))
    }
}

fn key_blocks(yaml: &str) -> Vec<KeyBlock<'_>> {
    let mut blocks: Vec<KeyBlock> = Vec::new();
    for (line, text) in yaml.lines().enumerate().filter(|(_, text)| !text.starts_with('#')) {
        if let Some((key, inline)) = top_level_key(text, blocks.last()) {
            blocks.push(KeyBlock { line, key, inline, below: Vec::new(), first_below: None });
        } else if let Some(last) = blocks.last_mut() {
            if last.first_below.is_none() && !text.trim().is_empty() {
                last.first_below = Some(text);
            }
            last.below.push(text);
        }
    }
    blocks
}

/// The key that `line` starts and the rest of it, unless the line belongs to the block `above`.
fn top_level_key<'a>(line: &'a str, above: Option<&KeyBlock>) -> Option<(&'a str, &'a str)> {
    if let Some((key, rest)) = key_of(line) {
        // Claude Code's agents quote dialogues in their descriptions, with lines such as `user: …`.
        let is_dialogue = !is_known(key) && above.is_some_and(KeyBlock::is_in_example);
        if !is_dialogue {
            return Some((key, rest));
        }
    }
    // An indented known key is a slip of the space bar, unless it lines up with a block above it.
    if above.is_some_and(|above| above.would_nest(line)) {
        return None;
    }
    key_of(line.trim_start()).filter(|(key, _)| is_known(key))
}

/// A key that limits access, and whose meaning is not plain.
pub(super) struct UnclearKey {
    /// Its line, counted from 0.
    pub line: usize,
    pub key: String,
}

pub(super) fn read(yaml: &str) -> Result<Fields, UnclearKey> {
    let mut fields = Fields::default();
    let blocks = key_blocks(yaml);
    for (index, block) in blocks.iter().enumerate() {
        let unclear = || Err(UnclearKey { line: block.line, key: block.key.into() });
        let is_guard = block.is_guard();
        let value = match structured(block) {
            Some(value) => value,
            None if is_guard && block.first_below.is_some() => return unclear(),
            None => Value::String(literal(block)),
        };
        // Empty permissions with keys after them have lost the indentation of their own.
        let lost_its_keys =
            block.key.starts_with("perm") && value.is_null() && index + 1 < blocks.len();
        match fields.get(block.key) {
            Some(earlier) if is_guard && *earlier != value => return unclear(),
            Some(_) => {}
            None if is_guard && lost_its_keys => return unclear(),
            None => {
                fields.0.insert(block.key.into(), value);
            }
        }
    }
    if fields.0.is_empty() {
        return Err(UnclearKey { line: 0, key: "any key".into() });
    }
    Ok(fields)
}

/// A key's value as YAML, if its own lines are valid or can be made so by adding quotes.
fn structured(block: &KeyBlock) -> Option<Value> {
    let parse = |below: Vec<String>| {
        let yaml = format!("value: {}\n{}\n", block.inline, below.join("\n"));
        let mut fields = strict(&yaml).ok().filter(|fields| fields.0.len() == 1)?;
        fields.0.remove("value")
    };
    let untabbed = block.below.iter().map(|line| line.replace('\t', "  "));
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

/// A key's value as one line of text, without the quotes around it.
fn literal(block: &KeyBlock) -> String {
    let inline = Some(block.inline).filter(|text| !matches!(*text, "|" | ">" | "|-" | ">-"));
    let lines = inline.into_iter().chain(block.below.iter().map(|line| line.trim()));
    let text = lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ");
    for quote in ['"', '\''] {
        let Some(rest) = text.strip_prefix(quote) else { continue };
        match rest.strip_suffix(quote) {
            // `"Foo" does "bar"` only starts and ends with quotes.
            Some(inner) if inner.split(quote).nth(1).is_some_and(|next| next.starts_with(' ')) => {}
            Some(inner) => return inner.to_string(),
            None if !rest.contains(quote) => return rest.to_string(),
            None => {}
        }
    }
    text
}

/// YAML cuts `Post to the #garden channel` at the hash, and reads the name `007` as a number.
/// Their authors meant what they wrote.
pub(super) fn keep_as_written(yaml: &str, fields: &mut Fields) {
    if fields.0.get("name").is_some_and(Value::is_number)
        && let Some(block) = key_blocks(yaml).iter().find(|block| block.key == "name")
    {
        fields.0.insert("name".into(), block.inline.split(' ').next().into());
    }
    if !yaml.contains(" #") {
        return;
    }
    for block in key_blocks(yaml).iter().filter(|block| is_one_of(PROSE, block.key)) {
        let plain = !block.inline.starts_with(['"', '\'', '|', '>', '[']);
        let is_comment = block.inline.starts_with("# ");
        let text = literal(block);
        if plain && !is_comment && (text.contains(" #") || text.starts_with('#')) {
            fields.0.insert(block.key.to_string(), text.into());
        }
    }
}

/// Two stray quotes can make valid YAML of the lines between them, and hide a switch in a text.
/// Another spelling of its key can hide one too.
pub(super) fn check_guards(yaml: &str, fields: Fields) -> Result<Fields, YamlError> {
    for (index, line) in yaml.lines().enumerate() {
        if let Some((key, _)) = key_of(line)
            && !fields.0.contains_key(key)
            && is_one_of(GUARDS, key)
        {
            let cause = format!("an open quote or bracket hides `{key}`");
            return Err(YamlError { line: index + 1, cause });
        }
    }
    for key in GUARDS {
        let mut values = fields.all(key);
        if values.next().is_some_and(|first| values.any(|other| other != first)) {
            return Err(YamlError { line: 1, cause: format!("two spellings of `{key}` disagree") });
        }
    }
    Ok(fields)
}

/// Whether a text whose frontmatter was not recognised seems to have meant to limit access.
pub(crate) fn mentions_guard(text: &str) -> bool {
    text.lines().take(20).filter_map(key_of).any(|(key, _)| is_one_of(GUARDS, key))
}
