//! What a file offers: its tools, or what is wrong with it.

use std::path::PathBuf;

use gremio_sys::json_schema::{InvalidSchema, Schema, Violation};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The longest name of a tool that every provider takes.
const MAX_NAME: usize = 64;

/// What one file turned out to hold.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Contents {
    pub tools: Vec<Definition>,
    pub faults: Vec<Fault>,
}

/// A custom tool, as its file describes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    pub name: String,
    pub description: String,
    /// Its arguments, as a JSON Schema of type `object`.
    pub parameters: Value,
    pub entry: EntryPoint,
}

/// How a tool is run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EntryPoint {
    /// It is the export `key` of a module. With `zod`, the host checks the arguments.
    Export { key: String, zod: bool },
    /// It is a script, whose header says whether it needs the network and whether it writes.
    Script { network: bool, writes: bool },
}

/// Something that is wrong with a tool's file or with a call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    pub kind: FaultKind,
    pub message: String,
    /// Where it is, when that may be a file that the tool imports.
    pub file: Option<PathBuf>,
    pub line: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FaultKind {
    Error,
    /// An imported package is not installed.
    Package,
    /// The call's arguments do not fit the schema.
    Arguments,
    /// A part of the file is not in use, and the rest is.
    Unused,
}

impl Fault {
    pub fn new(message: impl Into<String>) -> Self {
        Self { kind: FaultKind::Error, message: message.into(), file: None, line: None }
    }

    pub fn at(line: usize, message: impl Into<String>) -> Self {
        Self { line: Some(line), ..Self::new(message) }
    }
}

impl From<Fault> for Contents {
    fn from(fault: Fault) -> Self {
        Self { tools: Vec::new(), faults: vec![fault] }
    }
}

/// Why a call's arguments cannot be passed to its tool.
#[derive(Debug, thiserror::Error)]
pub enum ArgumentError {
    #[error("the tool's own schema is not valid: {0}")]
    Schema(#[from] InvalidSchema),
    #[error("{}", listed(.0))]
    Violations(Vec<Violation>),
}

/// The first few violations, each with the argument that it is about.
fn listed(violations: &[Violation]) -> String {
    let mut lines = Vec::new();
    for Violation { pointer, message } in violations.iter().take(5) {
        lines.push(match pointer.trim_start_matches('/') {
            "" => message.clone(),
            name => format!("`{name}`: {message}"),
        });
    }
    lines.join("; ")
}

impl Definition {
    /// Drops the optional arguments that a model set to null, and checks the rest against the
    /// schema.
    pub fn check_arguments(&self, mut arguments: Value) -> Result<Value, ArgumentError> {
        if matches!(self.entry, EntryPoint::Export { zod: true, .. }) {
            return Ok(arguments);
        }
        let required = self.parameters["required"].as_array().map_or(&[][..], Vec::as_slice);
        if let Some(values) = arguments.as_object_mut() {
            let is_required = |name: &String| required.iter().any(|needed| needed == name);
            values.retain(|name, value| !value.is_null() || is_required(name));
        }
        let violations = Schema::new(&self.parameters)?.violations(&arguments);
        if violations.is_empty() {
            Ok(arguments)
        } else {
            Err(ArgumentError::Violations(violations))
        }
    }
}

/// A tool's name that no provider would take.
#[derive(Debug, thiserror::Error)]
#[error("the name `{name}` is over {MAX_NAME} characters; shorten it")]
pub struct NameTooLong {
    name: String,
}

/// `name` as every provider takes it: ASCII letters, digits, `_` and `-`, from a letter or `_` on.
pub fn provider_name(name: &str) -> Result<String, NameTooLong> {
    let kept = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    let mut valid: String = name.chars().map(kept).collect();
    if !valid.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
        valid.insert(0, '_');
    }
    if valid.len() <= MAX_NAME { Ok(valid) } else { Err(NameTooLong { name: name.into() }) }
}
