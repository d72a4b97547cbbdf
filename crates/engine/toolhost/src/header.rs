//! The comment that makes a script a tool.
//!
//! ```text
//! # description: Count the words of a file
//! # argument: path (string) The file to read
//! # argument: top (integer, optional) How many words to list
//! ```

use serde_json::{Map, Value, json};

use crate::{Definition, EntryPoint, Fault};

const LEADERS: [&str; 4] = ["#", "//", "--", ";"];
const KEYS: [&str; 5] = ["description", "argument", "arguments", "network", "writes"];
const TYPES: [&str; 6] = ["string", "integer", "number", "boolean", "array", "object"];
const ARGUMENT_FORM: &str = "write `argument: NAME (TYPE) what it is`";

struct Field {
    line: usize,
    key: String,
    value: String,
}

/// The tool that the comments at the top of `text` declare; `None` if they declare none.
pub fn parse(name: &str, text: &str) -> Result<Option<Definition>, Fault> {
    let fields = fields(text);
    let Some(first) = fields.first() else { return Ok(None) };
    let mut properties = Map::new();
    let mut required = Vec::new();
    let mut description = "";
    let mut network = false;
    let mut writes = true;
    for Field { line, key, value } in &fields {
        let wrong = |message: String| Fault::at(*line, message);
        let flag = || value.parse().map_err(|_| wrong(format!("`{key}` must be true or false")));
        match key.as_str() {
            "description" => description = value,
            "network" => network = flag()?,
            "writes" => writes = flag()?,
            "arguments" => return Err(wrong(format!("for each argument, {ARGUMENT_FORM}"))),
            _ => {
                let Argument { name, schema, is_optional } = argument(value, *line)?;
                if properties.insert(name.into(), schema).is_some() {
                    return Err(wrong(format!("the argument `{name}` is there twice; remove one")));
                }
                if !is_optional {
                    required.push(name);
                }
            }
        }
    }
    if description.is_empty() {
        let message = "the header has no description; add `description: what the tool does`";
        return Err(Fault::at(first.line, message));
    }
    Ok(Some(Definition {
        name: name.into(),
        description: description.into(),
        parameters: json!({"type": "object", "properties": properties, "required": required}),
        entry: EntryPoint::Script { network, writes },
    }))
}

/// Reads the `key: value` comments at the top of `text`. A line that is indented further than its
/// key goes on with that key's value.
fn fields(text: &str) -> Vec<Field> {
    let mut fields = Vec::<Field>::new();
    // This is the indentation of the key whose value may go on.
    let mut open = None;
    let mut in_metadata = false;
    for (index, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
        let line = line.trim();
        let Some(comment) = LEADERS.iter().find_map(|leader| line.strip_prefix(leader)) else {
            if line.is_empty() || line == "<?php" {
                open = None;
                continue;
            }
            break;
        };
        let content = comment.trim_start();
        let indent = comment.len() - content.len();
        // Python's inline script metadata (PEP 723) lies between `# /// script` and `# ///`.
        if content.starts_with("///") {
            in_metadata = content != "///";
            open = None;
        }
        let pair = content.split_once(':').map(|(key, value)| (key.to_lowercase(), value.trim()));
        match (fields.last_mut(), pair) {
            _ if in_metadata => {}
            (Some(last), _) if open.is_some_and(|open| indent > open) => {
                last.value = format!("{} {content}", last.value).trim().into();
            }
            (_, Some((key, value))) if KEYS.contains(&key.as_str()) => {
                fields.push(Field { line: index + 1, key, value: value.into() });
                open = Some(indent);
            }
            _ => open = None,
        }
    }
    fields
}

struct Argument<'a> {
    name: &'a str,
    schema: Value,
    is_optional: bool,
}

/// Reads `NAME (TYPE) what it is`, which stands on `line`.
fn argument(text: &str, line: usize) -> Result<Argument<'_>, Fault> {
    let no_type = || Fault::at(line, format!("the argument has no type; {ARGUMENT_FORM}"));
    let (name, rest) = text.split_once('(').ok_or_else(no_type)?;
    let (kind, description) = rest.split_once(')').ok_or_else(no_type)?;
    let name = name.trim();
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        let message = format!("`{name}` cannot name an argument; use letters, digits and `_`");
        return Err(Fault::at(line, message));
    }
    let (kind, is_optional) = match kind.split_once(',') {
        Some((kind, word)) if word.trim() == "optional" => (kind, true),
        _ => (kind, false),
    };
    let mut schema = match kind.trim().strip_suffix("[]") {
        Some(item) => json!({"type": "array", "items": schema_of(item, line)?}),
        None => schema_of(kind.trim(), line)?,
    };
    let description = description.trim_start_matches(':').trim();
    if !description.is_empty() {
        schema["description"] = description.into();
    }
    Ok(Argument { name, schema, is_optional })
}

fn schema_of(kind: &str, line: usize) -> Result<Value, Fault> {
    let choices: Vec<&str> = kind.split('|').map(str::trim).collect();
    match kind {
        // Some providers refuse an array without `items`.
        "array" => Ok(json!({"type": "array", "items": {}})),
        _ if TYPES.contains(&kind) => Ok(json!({"type": kind})),
        _ if choices.len() > 1
            && choices.iter().all(|choice| !choice.is_empty() && !choice.contains(',')) =>
        {
            Ok(json!({"type": "string", "enum": choices}))
        }
        _ => {
            let types = TYPES.join(", ");
            let message =
                format!("`{kind}` is not a type; use {types}, `string[]` or choices such as `a|b`");
            Err(Fault::at(line, message))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_written_header_reads_back() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..300 {
            let leader = LEADERS[random.usize(..4)];
            let end = ["\n", "\r\n"][random.usize(..2)];
            let mut lines = ["/// script", "description: no", "///", "description: a: b", "  (c)"]
                .map(String::from)
                .to_vec();
            let arguments: Vec<_> =
                (0..random.usize(..5)).map(|_| (TYPES[random.usize(..6)], random.bool())).collect();
            for (index, (kind, optional)) in arguments.iter().enumerate() {
                let optional = if *optional { ", optional" } else { "" };
                lines.push(format!("argument: a{index} ({kind}{optional}) año (x)"));
            }
            let text: String = lines.iter().map(|line| format!("{leader} {line}{end}")).collect();
            let text = format!("#!/bin/sh{end}{text}code{end}# network: true");
            let tool = parse("t", &text).expect("valid").expect("a tool");
            assert_eq!(tool.description, "a: b (c)");
            assert_eq!(tool.entry, EntryPoint::Script { network: false, writes: true });
            let required = tool.parameters["required"].as_array().expect("a list");
            for (index, (kind, optional)) in arguments.iter().enumerate() {
                let name = format!("a{index}");
                assert_eq!(tool.parameters["properties"][&name]["type"], *kind);
                assert_eq!(tool.parameters["properties"][&name]["description"], "año (x)");
                assert_eq!(required.contains(&json!(name)), !optional);
            }
        }
    }

    #[test]
    fn any_text_gives_a_valid_schema_or_a_line() {
        let pieces: Vec<&str> = "\n# argument: ~\n# description: ~\n# writes:~\n#   ~\n~a~é~ (~)~\
             x (string)~|~[]~, optional~///~\u{a0}~true~:"
            .split('~')
            .collect();
        let mut random = fastrand::Rng::with_seed(11);
        for _ in 0..3000 {
            let text: String =
                (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            match parse("t", &text) {
                Ok(Some(tool)) => {
                    assert!(gremio_sys::json_schema::Schema::new(&tool.parameters).is_ok())
                }
                Ok(None) => {}
                Err(fault) => assert!(fault.line.is_some_and(|line| line <= text.lines().count())),
            }
        }
    }
}
