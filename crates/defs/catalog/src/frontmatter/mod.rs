//! The YAML block at the top of a Markdown file. It is parsed strictly first, and then as its
//! author meant it.

mod repair;

use std::path::Path;

use gremio_sys::text::one_line;
pub(crate) use repair::mentions_guard;
use serde_json::Value;

use crate::fields::Fields;
use crate::{Problem, markdown};

const MAX_FRONTMATTER_BYTES: usize = 64 * 1024;

/// A file, split into its frontmatter and its body.
#[derive(Debug)]
pub struct Document<'a> {
    /// The frontmatter's keys, if the file has frontmatter.
    pub fields: Option<Fields>,
    pub body: &'a str,
    /// The warning to give if the YAML was invalid but its meaning was plain.
    pub repaired: Option<Problem>,
}

/// Why a text is not a valid YAML mapping.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{cause}")]
pub struct YamlError {
    /// The line, counted from 1.
    pub line: usize,
    pub cause: String,
}

/// Splits and reads a Markdown file. It fails when a key that limits access might have been
/// misread.
pub fn parse<'a>(path: &Path, text: &'a str) -> Result<Document<'a>, Problem> {
    let Some(block) = split(path, text)? else {
        let body = text.trim_start_matches('\n').trim_end();
        return Ok(Document { fields: None, body, repaired: None });
    };
    let parsed = strict(block.yaml).and_then(|fields| repair::check_guards(block.yaml, fields));
    let (mut fields, repaired) = match parsed {
        Ok(fields) => (fields, None),
        Err(error) => {
            let (fields, warning) = read_invalid(path, &block, &error)?;
            (fields, Some(warning))
        }
    };
    repair::keep_as_written(block.yaml, &mut fields);
    Ok(Document { fields: Some(fields), body: block.body, repaired })
}

/// Reads invalid YAML line by line, and returns the warning to give with its keys.
fn read_invalid(
    path: &Path,
    block: &Block,
    error: &YamlError,
) -> Result<(Fields, Problem), Problem> {
    let YamlError { line, cause } = error;
    let fields = repair::read(block.yaml).map_err(|unclear| {
        let message = format!(
            "the frontmatter is not valid YAML ({cause}) and `{}` cannot be read safely; fix its \
             indentation, quotes or brackets",
            unclear.key
        );
        Problem::error(path, "invalid-yaml", message).at(block.first_line + unclear.line)
    })?;
    let message = format!(
        "the frontmatter is not valid YAML ({cause}); it was read line by line, but other \
         harnesses may skip it: put the value in quotes"
    );
    let warning = Problem::warning(path, "repaired-yaml", message);
    Ok((fields, warning.at(block.first_line + line.saturating_sub(1))))
}

/// Reads a YAML mapping, with no repairs.
pub fn strict(yaml: &str) -> Result<Fields, YamlError> {
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    match serde_saphyr::from_str_with_options(yaml, options) {
        Ok(Value::Object(map)) => Ok(Fields(map)),
        Ok(Value::Null) => Ok(Fields::default()),
        Ok(_) => Err(YamlError { line: 1, cause: "expected `key: value` lines".into() }),
        Err(error) => {
            let line = error.location().map_or(1, |location| location.line() as usize);
            let message = error.to_string();
            let without_place = message.split(" at line ").next().unwrap_or_default();
            Err(YamlError { line, cause: one_line(without_place, 120) })
        }
    }
}

struct Block<'a> {
    yaml: &'a str,
    /// The line of the file that the YAML starts on, counted from 1.
    first_line: usize,
    body: &'a str,
}

/// The `---` that may open the frontmatter.
struct Opening<'a> {
    line: &'a str,
    /// The number of that line, counted from 1.
    number: usize,
    /// The offset of the text after that line.
    end: usize,
    /// Whether a line of text stands above it.
    follows_title: bool,
}

fn is_rule(line: &str) -> bool {
    line.trim_end() == "---"
}

fn split<'a>(path: &Path, text: &'a str) -> Result<Option<Block<'a>>, Problem> {
    let Some(opening) = find_opening(text) else { return Ok(None) };
    let rest = &text[opening.end..];
    let has_keys = starts_with_keys(rest, opening.follows_title);
    let closing = markdown::lines(rest).find(|(_, line)| is_rule(line) || *line == opening.line);
    // A rule in a plain document is no frontmatter.
    if !has_keys && (opening.follows_title || closing.is_none()) {
        return Ok(None);
    }
    let Some((length, closing)) = closing else {
        let message = "the frontmatter never ends; close it with a line that is just `---`";
        return Err(Problem::error(path, "unclosed-frontmatter", message).at(opening.number));
    };
    if length > MAX_FRONTMATTER_BYTES {
        let message = "the frontmatter is over the limit of 64 KiB; move the text to the body";
        return Err(Problem::error(path, "too-large", message).at(opening.number));
    }
    let body = rest[length + closing.len()..].trim_start_matches('\n').trim_end();
    Ok(Some(Block { yaml: &rest[..length], first_line: opening.number + 1, body }))
}

/// People put a title, a comment or empty lines above the block, so those are skipped.
fn find_opening(text: &str) -> Option<Opening<'_>> {
    let mut follows_title = false;
    let mut in_comment = false;
    for (index, (offset, line)) in markdown::lines(text).enumerate() {
        if !in_comment && is_rule(line.trim()) {
            let end = offset + line.len();
            return Some(Opening { line, number: index + 1, end, follows_title });
        }
        let ends_comment = line.contains("-->");
        in_comment = (in_comment || line.starts_with("<!--")) && !ends_comment;
        if line.trim().is_empty() || in_comment || ends_comment {
            continue;
        }
        if follows_title {
            return None;
        }
        follows_title = true;
    }
    None
}

/// Whether the text after a `---` reads as keys. Below a title, one must be a key that gremio
/// knows.
fn starts_with_keys(text: &str, follows_title: bool) -> bool {
    let block = text.lines().take_while(|line| !is_rule(line));
    let lines = block.filter(|line| !line.trim().is_empty() && !line.starts_with('#'));
    let mut keys = lines.map(|line| repair::key_of(line.trim_start())).peekable();
    if !keys.peek().is_some_and(Option::is_some) {
        return false;
    }
    !follows_title || keys.take(20).flatten().any(|(key, _)| repair::is_known(key))
}
