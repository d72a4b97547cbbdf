//! The YAML block at the top of a Markdown file: parsed strictly first, then as its author meant it.

mod repair;

use std::path::Path;

pub(crate) use repair::mentions_guard;
use serde_json::Value;

use crate::fields::Fields;
use crate::{Problem, markdown};

const MAX_FRONTMATTER_BYTES: usize = 64 * 1024;

#[derive(Debug)]
pub struct Document<'a> {
    /// `None` when the file has no frontmatter.
    pub fields: Option<Fields>,
    pub body: &'a str,
    /// Set when the YAML was invalid but its meaning was plain.
    pub repaired: Option<Problem>,
}

/// Fails when a key that limits access might have been misread.
pub fn parse<'a>(path: &Path, text: &'a str) -> Result<Document<'a>, Problem> {
    let Some(Block { yaml, first_line, body }) = split(path, text)? else {
        return Ok(Document {
            fields: None,
            body: text.trim_start_matches('\n').trim_end(),
            repaired: None,
        });
    };
    let (mut fields, repaired) = match strict(yaml)
        .and_then(|fields| repair::check_guards(yaml, fields))
    {
        Ok(fields) => (fields, None),
        Err((line, cause)) => {
            let fields = repair::read(yaml).map_err(|(at, key)| {
                let message = format!(
                    "the frontmatter is not valid YAML ({cause}) and `{key}` cannot be read \
                     safely; fix its indentation, quotes or brackets"
                );
                Problem::error(path, "invalid-yaml", message).at(first_line + at)
            })?;
            let message = format!(
                "the frontmatter is not valid YAML ({cause}); it was read line by line, but other \
                 harnesses may skip it: put the value in quotes"
            );
            let problem = Problem::warning(path, "repaired-yaml", message);
            (fields, Some(problem.at(first_line + line.saturating_sub(1))))
        }
    };
    repair::keep_as_written(yaml, &mut fields);
    Ok(Document { fields: Some(fields), body, repaired })
}

/// Fails with the line, counted from 1, and the cause.
pub fn strict(yaml: &str) -> Result<Fields, (usize, String)> {
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    match serde_saphyr::from_str_with_options(yaml, options) {
        Ok(Value::Object(map)) => Ok(Fields(map)),
        Ok(Value::Null) => Ok(Fields::default()),
        Ok(_) => Err((1, "expected `key: value` lines".into())),
        Err(error) => {
            let line = error.location().map_or(1, |location| location.line() as usize);
            let cause = error.to_string();
            let cause = cause.split(" at line ").next().unwrap_or_default();
            Err((line, gremio_sys::text::one_line(cause, 120)))
        }
    }
}

struct Block<'a> {
    yaml: &'a str,
    first_line: usize,
    body: &'a str,
}

fn split<'a>(path: &Path, text: &'a str) -> Result<Option<Block<'a>>, Problem> {
    let is_rule = |line: &str| line.trim_end() == "---";
    let mut lines = markdown::lines(text).enumerate().peekable();
    // People put a title, a comment or empty rows above the block.
    let mut titled = false;
    let mut in_comment = false;
    while let Some((_, (_, line))) =
        lines.next_if(|(_, (_, line))| in_comment || !is_rule(line.trim()))
    {
        in_comment = (in_comment || line.starts_with("<!--")) && !line.contains("-->");
        let is_text = !line.trim().is_empty() && !in_comment && !line.contains("-->");
        if is_text && titled {
            return Ok(None);
        }
        titled |= is_text;
    }
    let Some((index, (start, opening))) = lines.next() else { return Ok(None) };
    let start = start + opening.len();
    let first_line = index + 2;
    // A rule in a plain document is no frontmatter.
    let block = text[start..].lines().take_while(|line| !is_rule(line));
    let mut keys = block
        .filter(|it| !it.trim().is_empty() && !it.starts_with('#'))
        .map(|it| repair::key_of(it.trim_start()))
        .peekable();
    let has_keys = keys.peek().is_some_and(Option::is_some)
        && (!titled || keys.take(20).flatten().any(|(key, _)| repair::is_known(key)));
    let close = lines.find(|(_, (_, line))| is_rule(line) || *line == opening);
    let (end, closing) = match close {
        Some((_, close)) if has_keys || !titled => close,
        None if has_keys => {
            let message = "the frontmatter never ends; close it with a line that is just `---`";
            return Err(Problem::error(path, "unclosed-frontmatter", message).at(index + 1));
        }
        _ => return Ok(None),
    };
    if end - start > MAX_FRONTMATTER_BYTES {
        let message = "the frontmatter is over the limit of 64 KiB; move the text to the body";
        return Err(Problem::error(path, "too-large", message).at(index + 1));
    }
    let body = text[end + closing.len()..].trim_start_matches('\n').trim_end();
    Ok(Some(Block { yaml: &text[start..end], first_line, body }))
}
