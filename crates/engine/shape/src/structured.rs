//! JSON, JSON Lines and YAML.

use serde::de::DeserializeSeed;
use serde_json::Value;

use crate::budget::{BODY, clip, counted};
use crate::head::Head;
use crate::schema::Schema;

/// Leaves room for a line about what was not read.
const SCHEMA: usize = BODY - 45;
/// For the parsers that hold every value in memory.
const MAX_PARSED_BYTES: usize = 256 << 10;

fn gather(schema: &mut Schema, json: &str) -> serde_json::Result<()> {
    let mut parser = serde_json::Deserializer::from_str(json);
    schema.deserialize(&mut parser)?;
    parser.end()
}

fn of_values(values: &[Value]) -> Result<String, String> {
    let mut schema = Schema::default();
    values
        .iter()
        .try_for_each(|value| (&mut schema).deserialize(value))
        .map_err(|error| error.to_string())?;
    Ok(schema.render(SCHEMA))
}

pub(crate) fn json(head: &Head) -> Result<String, String> {
    let mut schema = Schema::default();
    let error = match gather(&mut schema, &head.text) {
        Err(error) if head.is_whole() || !error.is_eof() => error,
        _ => return Ok(schema.render(SCHEMA) + &head.up_to(usize::MAX).1),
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
    Err(error.to_string())
}

pub(crate) fn json_lines(head: &Head) -> Result<String, String> {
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
        // Checked first, so that half a record adds nothing to the schema.
        let checked = serde_json::from_str::<serde::de::IgnoredAny>(line);
        match checked.and_then(|_| gather(&mut schema, line)) {
            Ok(()) => records += 1,
            Err(error) => {
                bad += 1;
                first_bad.get_or_insert_with(|| {
                    let cause = error.to_string();
                    format!(
                        "line {number}: {}",
                        clip(cause.split(" at line").next().unwrap_or(""), 14)
                    )
                });
            }
        }
    }
    let flaw = match first_bad {
        Some(cause) if records == 0 => return Err(cause),
        Some(cause) => format!("\nSkipped {}, first {cause}", counted(bad, "invalid line")),
        None => String::new(),
    };
    let count = head.count(records, "record");
    let partial = head.up_to(usize::MAX).1;
    Ok(format!("{count}: {}{flaw}{partial}", schema.render(SCHEMA - 20)))
}

pub(crate) fn yaml(head: &Head) -> Result<String, String> {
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
    Ok(match documents.len() {
        0 => "No values.".into(),
        1 => of_values(&documents)?,
        count => format!("{count} documents: {}", of_values(&documents)?),
    } + &partial)
}

/// The parser's own limits stop alias bombs and deep nesting.
pub(crate) fn yaml_documents(text: &str) -> Result<Vec<Value>, String> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::AsString,
    };
    serde_saphyr::from_str_multiple_with_options(text, options).map_err(|error| error.to_string())
}
