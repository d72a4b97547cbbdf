//! Reads a JSON, JSONC or TOML file into [`Fields`].

use std::path::Path;

use gremio_sys::text;
use serde_json::Value;

use crate::fields::Fields;
use crate::{Problem, text_file};

/// Reads a file in the format that its extension names.
pub(crate) fn read(path: &Path) -> Result<Fields, Problem> {
    parse(path, &text_file::read(path)?)
}

pub(crate) fn parse(path: &Path, text: &str) -> Result<Fields, Problem> {
    let is_toml = path.extension().is_some_and(|end| end.eq_ignore_ascii_case("toml"));
    let (code, format) = if is_toml { ("invalid-toml", "TOML") } else { ("invalid-json", "JSON") };
    let invalid = |line, cause: &str| {
        let message =
            format!("is not valid {format} ({}); fix this line", text::one_line(cause, 160));
        Problem::error(path, code, message).at(line)
    };
    let value: Value = if is_toml {
        toml::from_str(text).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            let line = text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
            invalid(line, error.message())
        })?
    } else {
        jsonc_parser::parse_to_serde_value(text, &Default::default())
            .map_err(|error| invalid(error.line_display(), &error.kind().to_string()))?
    };
    match value {
        Value::Object(map) => Ok(Fields(map)),
        Value::Null => Ok(Fields::default()),
        _ => Err(invalid(1, "expected an object")),
    }
}

/// The first line of a file that mentions `key`. Parsed values do not remember their lines, so this
/// is where a message about one points.
pub fn line_of(path: &Path, key: &str) -> usize {
    let text = text_file::read(path).unwrap_or_default();
    let starts =
        |line: &str| line.trim_start_matches([' ', '\t', '"', '\'', '[', '-']).starts_with(key);
    let line =
        text.lines().position(starts).or_else(|| text.lines().position(|line| line.contains(key)));
    line.map_or(1, |index| index + 1)
}
