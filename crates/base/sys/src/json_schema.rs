//! Checks values against a JSON Schema.

use boon::{Compiler, ErrorKind, SchemaIndex, Schemas, SchemeUrlLoader, ValidationError};
use serde_json::Value;

/// The compiler needs an address for the schema, though nothing is loaded from it.
const ADDRESS: &str = "schema:///given";

/// Why a schema cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidSchema(String);

/// One way in which a value breaks a schema.
#[derive(Debug, PartialEq, Eq)]
pub struct Violation {
    /// A JSON Pointer to the part of the value, which is empty for the whole.
    pub pointer: String,
    pub message: String,
}

pub struct Schema {
    compiled: Schemas,
    root: SchemaIndex,
}

impl Schema {
    /// A reference to a file or a URL is an error: a schema may come from anyone.
    pub fn new(schema: &Value) -> Result<Self, InvalidSchema> {
        let invalid = |error: boon::CompileError| {
            let message = format!("{error:#}").replace(ADDRESS, "");
            InvalidSchema(crate::text::one_line(&message, 400))
        };
        let mut compiler = Compiler::new();
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        compiler.add_resource(ADDRESS, schema.clone()).map_err(invalid)?;
        let mut compiled = Schemas::new();
        let root = compiler.compile(ADDRESS, &mut compiled).map_err(invalid)?;
        Ok(Self { compiled, root })
    }

    /// What is wrong with `value`, which is nothing if it is valid.
    pub fn violations(&self, value: &Value) -> Vec<Violation> {
        let mut violations = Vec::new();
        if let Err(error) = self.compiled.validate(value, self.root) {
            collect(&error, &mut violations);
        }
        violations
    }
}

/// The errors form a tree. A choice among schemas is reported whole, since no one branch is owed.
fn collect(error: &ValidationError, violations: &mut Vec<Violation>) {
    let is_choice = matches!(error.kind, ErrorKind::AnyOf | ErrorKind::OneOf(None));
    let mut causes = Vec::new();
    for cause in &error.causes {
        collect(cause, &mut causes);
    }
    let pointer = error.instance_location.to_string();
    if causes.is_empty() {
        violations.push(Violation { pointer, message: error.kind.to_string() });
    } else if is_choice {
        let reasons: Vec<String> = causes.into_iter().map(|cause| cause.message).collect();
        let message = format!("it fits none of the choices ({})", reasons.join("; "));
        violations.push(Violation { pointer, message });
    } else {
        violations.append(&mut causes);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_violation_names_its_place() {
        let schema = json!({
            "required": ["name"],
            "properties": {"sizes": {"items": {"$ref": "#/$defs/size"}}},
            "$defs": {"size": {"type": "integer"}},
        });
        let schema = Schema::new(&schema).unwrap();
        let violations = schema.violations(&json!({"sizes": [1, "two"]}));
        let mut pointers: Vec<&str> = violations.iter().map(|found| &*found.pointer).collect();
        pointers.sort();
        assert_eq!(pointers, ["", "/sizes/1"]);
        assert_eq!(schema.violations(&json!({"name": "a", "sizes": [1]})), []);
    }

    #[test]
    fn a_schema_cannot_read_a_file() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "{}").unwrap();
        let address = format!("file://{}", file.path().display());
        assert!(Schema::new(&json!({"$ref": address})).is_err());
        assert!(Schema::new(&json!({"type": "nonsense"})).is_err());
    }
}
