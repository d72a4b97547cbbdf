//! JSON, JSON Lines and YAML.

use serde::de::DeserializeSeed;
use serde_json::Value;

use crate::budget::{BODY, counted};
use crate::head::Head;
use crate::schema::Schema;
use crate::{ContentError, InvalidLine};

/// The tokens of a schema. They leave room for a line about what was not read.
const SCHEMA: usize = BODY - 45;
/// The parsers that hold every value in memory get at most this much.
const MAX_PARSED_BYTES: usize = 256 << 10;

fn gather(schema: &mut Schema, json: &str) -> serde_json::Result<()> {
    let mut parser = serde_json::Deserializer::from_str(json);
    schema.deserialize(&mut parser)?;
    parser.end()
}

fn of_values(values: &[Value]) -> Result<String, ContentError> {
    let mut schema = Schema::default();
    for value in values {
        (&mut schema).deserialize(value)?;
    }
    Ok(schema.render(SCHEMA))
}

pub(crate) fn json(head: &Head) -> Result<String, ContentError> {
    let mut schema = Schema::default();
    let error = match gather(&mut schema, &head.text) {
        Err(error) if head.is_whole() || !error.is_eof() => error,
        _ => return Ok(schema.render(SCHEMA) + &head.partial_note()),
    };
    let mut lines = head.text.lines().filter(|line| !line.trim().is_empty());
    let is_record =
        |line: &str| line.starts_with(['{', '[']) && gather(&mut Schema::default(), line).is_ok();
    if lines.next().is_some_and(is_record) && lines.next().is_some_and(is_record) {
        return json_lines(head);
    }
    // Settings files, such as tsconfig.json, have comments and trailing commas.
    if head.text.len() <= MAX_PARSED_BYTES
        && let Ok(value @ (Value::Object(_) | Value::Array(_))) =
            jsonc_parser::parse_to_serde_value::<Value>(&head.text, &Default::default())
    {
        return Ok(format!("{}\nNot strict JSON: {error}", of_values(&[value])?));
    }
    Err(error.into())
}

pub(crate) fn json_lines(head: &Head) -> Result<String, ContentError> {
    let mut whole = Schema::default();
    if head.text.trim().contains('\n') && gather(&mut whole, &head.text).is_ok() {
        return Ok(format!(
            "{}\nIt is one JSON value, not one on each line.",
            whole.render(SCHEMA)
        ));
    }
    let mut schema = Schema::default();
    let mut records = 0;
    let mut bad = 0;
    let mut first_bad = None;
    for (line, number) in head.text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
        // The line is checked first, so that half a record adds nothing to the schema.
        let checked = serde_json::from_str::<serde::de::IgnoredAny>(line);
        match checked.and_then(|_| gather(&mut schema, line)) {
            Ok(()) => records += 1,
            Err(source) => {
                bad += 1;
                first_bad.get_or_insert(InvalidLine { number, source });
            }
        }
    }
    let flaw = match first_bad {
        Some(cause) if records == 0 => return Err(ContentError::NoValidLine(cause)),
        Some(cause) => format!("\nSkipped {}, first {cause}", counted(bad, "invalid line")),
        None => String::new(),
    };
    let count = head.count(records, "record");
    let partial = head.partial_note();
    Ok(format!("{count}: {}{flaw}{partial}", schema.render(SCHEMA - 20)))
}

pub(crate) fn yaml(head: &Head) -> Result<String, ContentError> {
    let (text, partial) = head.up_to(MAX_PARSED_BYTES);
    let documents = yaml_documents(text).or_else(|cause| {
        // The cut may have fallen inside a value; the last key or item is a safe place for it.
        let is_start = |line: &&str| line.trim_start().starts_with("- ") || line.contains(": ");
        let tail = text.split_inclusive('\n').rev().take_while(|line| !is_start(line));
        let kept = &text[..text.len() - tail.map(str::len).sum::<usize>()];
        match kept.trim_end().rfind('\n').filter(|_| !partial.is_empty()) {
            Some(end) => yaml_documents(&kept[..end]),
            None => Err(cause),
        }
    })?;
    let schema = match documents.len() {
        0 => "No values.".into(),
        1 => of_values(&documents)?,
        count => format!("{count} documents: {}", of_values(&documents)?),
    };
    Ok(schema + &partial)
}

/// Parses YAML. The parser's own limits stop alias bombs and deep nesting.
pub(crate) fn yaml_documents(text: &str) -> Result<Vec<Value>, ContentError> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::AsString,
    };
    Ok(serde_saphyr::from_str_multiple_with_options(text, options).map_err(Box::new)?)
}
