//! What an agent takes and what it must answer, read from its body or stated in its frontmatter.

mod inputs;
mod output;
mod pass_fail;
mod sections;

use std::path::Path;

pub use pass_fail::{Correction, Finding, PATTERN, PassFail, Report, check_verdict};
pub use sections::section_named;
use serde::Serialize;
use serde_json::Value;

use crate::fields::{self, Fields};
use crate::{Problem, config, search};

/// What an agent takes, what it does, and what it must answer.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Contract {
    pub inputs: Vec<Input>,
    /// The steps of its process, for people to read.
    pub steps: Vec<String>,
    pub output: Output,
}

/// One thing that an agent's caller should tell it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Input {
    pub name: String,
    pub description: String,
    pub required: bool,
}

/// The form that an agent's answer must have.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(tag = "format", content = "schema", rename_all = "kebab-case")]
pub enum Output {
    #[default]
    Text,
    PassFail,
    /// JSON that fits this schema.
    Json(Value),
}

impl Contract {
    /// Reads the contract in an agent's body. What its frontmatter states comes first.
    pub fn read(path: &Path, fields: &Fields, body: &str, problems: &mut Vec<Problem>) -> Self {
        let mut contract = if fields.flag("contract") == Some(false) {
            Self::default()
        } else {
            sections::read(body)
        };
        if let Some(stated) = fields.get("inputs") {
            contract.inputs = stated_inputs(stated, fields);
        }
        if let Some(stated) = fields.any(&["output", "output-schema"]) {
            match stated_output(path, stated) {
                Ok(output) => contract.output = output,
                Err(problem) => problems.push(problem),
            }
        }
        contract
    }

    /// The required inputs that `prompt` does not name, whatever its letter case and accents.
    pub fn missing(&self, prompt: &str) -> Vec<&Input> {
        let prompt = singular_words(prompt);
        let required = self.inputs.iter().filter(|input| input.required);
        required.filter(|input| !prompt.contains(&singular_words(&input.name))).collect()
    }
}

/// The words of a text without a final `s`, each with a space on both sides.
fn singular_words(text: &str) -> String {
    let mut spaced = String::from(" ");
    for word in search::words(text) {
        spaced += word.trim_end_matches('s');
        spaced.push(' ');
    }
    spaced
}

/// The inputs that the `inputs` key states: as a table by name, a list of tables, or names.
fn stated_inputs(stated: &Value, fields: &Fields) -> Vec<Input> {
    if fields::flag(stated).is_some() || fields::text(stated) == "none" {
        return Vec::new();
    }
    match stated {
        Value::Object(inputs) => {
            inputs.iter().map(|(name, details)| stated_input(name, details)).collect()
        }
        Value::Array(entries) if entries.iter().any(Value::is_object) => {
            let read = |entry: &Value| match Fields::of(entry).text("name") {
                Some(name) => vec![stated_input(&name, entry)],
                None if entry.is_object() => stated_inputs(entry, fields),
                None => vec![stated_input(&fields::text(entry), &Value::Null)],
            };
            entries.iter().flat_map(read).collect()
        }
        _ => fields.list("inputs").iter().map(|name| stated_input(name, &Value::Null)).collect(),
    }
}

/// `details` is a description, or a table that may hold one.
fn stated_input(name: &str, details: &Value) -> Input {
    let table = Fields::of(details);
    let description = if details.is_object() {
        table.text("description").unwrap_or_default()
    } else {
        fields::text(details)
    };
    let is_optional = name.ends_with('?')
        || table.flag("required") == Some(false)
        || table.flag("optional") == Some(true)
        || inputs::says_optional(&description);
    Input { name: name.trim_end_matches('?').into(), required: !is_optional, description }
}

fn stated_output(path: &Path, stated: &Value) -> Result<Output, Problem> {
    if stated.is_object() {
        return Ok(Output::Json(stated.get("schema").unwrap_or(stated).clone()));
    }
    let text = fields::text(stated);
    match text.to_lowercase().replace(['-', '_', '/', ' ', '|'], "").as_str() {
        "passfail" => Ok(Output::PassFail),
        "text" | "none" | "false" | "off" | "no" => Ok(Output::Text),
        "json" => Ok(Output::Json(serde_json::json!({}))),
        _ if text.ends_with(".json") && !text.contains("..") && !text.starts_with('/') => {
            config::read(&path.with_file_name(&text))
                .map(|schema| Output::Json(Value::Object(schema.0)))
        }
        _ => {
            let message = format!(
                "`output: {text}` is not checked; use pass-fail, text, a JSON Schema or a .json \
                 file beside this one"
            );
            Err(Problem::warning(path, "invalid-value", message)
                .at(config::line_of(path, "output")))
        }
    }
}
