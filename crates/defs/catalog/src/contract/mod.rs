//! What an agent takes and what it must answer, read from its body or stated in its frontmatter.

mod sections;
mod verdict;

use std::path::Path;

pub use sections::section_named;
use serde::Serialize;
use serde_json::Value;
pub use verdict::{Finding, PATTERN, Report, Verdict, check_verdict};

use crate::fields::{self, Fields};
use crate::search;
use crate::{Problem, config};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Contract {
    pub inputs: Vec<Input>,
    /// The steps of its process, for people to read.
    pub steps: Vec<String>,
    pub output: Output,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Input {
    pub name: String,
    pub description: String,
    pub required: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(tag = "format", content = "schema", rename_all = "kebab-case")]
pub enum Output {
    #[default]
    Text,
    PassFail,
    Json(Value),
}

impl Contract {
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
        let words = |text: &str| {
            let singular = search::words(text)
                .into_iter()
                .map(|word| format!(" {}", word.trim_end_matches('s')));
            singular.collect::<String>() + " "
        };
        let prompt = words(prompt);
        self.inputs
            .iter()
            .filter(|input| input.required && !prompt.contains(&words(&input.name)))
            .collect()
    }
}

fn stated_inputs(stated: &Value, fields: &Fields) -> Vec<Input> {
    let input = |name: &str, details: &Value| {
        let table = Fields::of(details);
        let description = if details.is_object() {
            table.text("description").unwrap_or_default()
        } else {
            fields::text(details)
        };
        let optional = name.ends_with('?')
            || table.flag("required") == Some(false)
            || table.flag("optional") == Some(true);
        Input {
            name: name.trim_end_matches('?').into(),
            required: !optional && !sections::is_optional(&description),
            description,
        }
    };
    match stated {
        _ if fields::flag(stated).is_some() || fields::text(stated) == "none" => Vec::new(),
        Value::Object(inputs) => {
            inputs.iter().map(|(name, details)| input(name, details)).collect()
        }
        Value::Array(inputs) if inputs.iter().any(Value::is_object) => {
            let each = |entry: &Value| match Fields::of(entry).text("name") {
                Some(name) => vec![input(&name, entry)],
                None if entry.is_object() => stated_inputs(entry, fields),
                None => vec![input(&fields::text(entry), &Value::Null)],
            };
            inputs.iter().flat_map(each).collect()
        }
        _ => fields.list("inputs").iter().map(|name| input(name, &Value::Null)).collect(),
    }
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
                "`output: {text}` is not checked; use pass-fail, text, a JSON Schema or a .json file beside this one"
            );
            Err(Problem::warning(path, "invalid-value", message)
                .at(config::line_of(path, "output")))
        }
    }
}
