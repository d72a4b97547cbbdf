//! What a file offers: its tools, or what is wrong with it.

use std::path::PathBuf;

use gremio_sys::json_schema::Schema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The shortest of the providers' limits.
const MAX_NAME: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Contents {
    pub tools: Vec<Definition>,
    pub faults: Vec<Fault>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    pub name: String,
    pub description: String,
    /// A JSON Schema of type `object`.
    pub parameters: Value,
    pub entry: Entry,
}

/// How a tool is run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Entry {
    /// `key` is its name in the module. With `zod`, the host checks the arguments.
    Export {
        key: String,
        zod: bool,
    },
    Script {
        network: bool,
        writes: bool,
    },
}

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

impl Definition {
    /// Checks arguments against the schema, less the optional ones that a model set to null.
    pub fn admit(&self, mut arguments: Value) -> Result<Value, String> {
        if matches!(self.entry, Entry::Export { zod: true, .. }) {
            return Ok(arguments);
        }
        let required = self.parameters["required"].as_array();
        if let Some(values) = arguments.as_object_mut() {
            let is_required = |name: &String| required.into_iter().flatten().any(|it| it == name);
            values.retain(|name, value| !value.is_null() || is_required(name));
        }
        let schema = Schema::new(&self.parameters)
            .map_err(|error| format!("the tool's own schema is not valid: {error}"))?;
        let wrong = schema.violations(&arguments).into_iter().take(5).map(|error| {
            match error.pointer.trim_start_matches('/') {
                "" => error.message,
                name => format!("`{name}`: {}", error.message),
            }
        });
        let wrong: Vec<String> = wrong.collect();
        if wrong.is_empty() { Ok(arguments) } else { Err(wrong.join("; ")) }
    }
}

/// `name` as every provider takes it: ASCII letters, digits, `_` and `-`, from a letter or `_` on.
pub fn provider_name(name: &str) -> Result<String, String> {
    let kept = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    let mut valid: String = name.chars().map(kept).collect();
    if !valid.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
        valid.insert(0, '_');
    }
    if valid.len() <= MAX_NAME {
        Ok(valid)
    } else {
        Err(format!("the name `{name}` is over {MAX_NAME} characters; shorten it"))
    }
}
