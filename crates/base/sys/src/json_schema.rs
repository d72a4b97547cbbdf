//! Checks values against a JSON Schema.

use boon::{Compiler, ErrorKind, SchemaIndex, Schemas, SchemeUrlLoader, ValidationError};
use fancy_regex::Regex;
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

/// A schema that is known to be valid.
pub struct Schema {
    source: Value,
    /// Its patterns that look around or refer back, which the validator's own engine lacks.
    fancy_patterns: Vec<Regex>,
}

impl Schema {
    /// A reference to a file or a URL is an error: a schema may come from anyone.
    pub fn new(schema: &Value) -> Result<Self, InvalidSchema> {
        let mut patterns = Vec::new();
        replace_patterns(&mut schema.clone(), &mut |pattern| {
            patterns.push(pattern.to_string());
            None
        });
        let mut fancy_patterns = Vec::new();
        for pattern in patterns.iter().filter(|pattern| is_fancy(pattern)) {
            let invalid = |error| InvalidSchema(format!("the pattern `{pattern}`: {error}"));
            fancy_patterns.push(Regex::new(pattern).map_err(invalid)?);
        }
        let schema = Self { source: schema.clone(), fancy_patterns };
        schema.compile_for(&Value::Null)?;
        Ok(schema)
    }

    /// What is wrong with `value`, which is nothing if it is valid.
    pub fn violations(&self, value: &Value) -> Vec<Violation> {
        let mut violations = Vec::new();
        match self.compile_for(value) {
            Ok((compiled, root)) => {
                if let Err(error) = compiled.validate(value, root) {
                    self.collect(&error, &mut violations);
                }
            }
            Err(InvalidSchema(message)) => {
                violations.push(Violation { pointer: String::new(), message });
            }
        }
        violations
    }

    /// Each fancy pattern becomes a plain one that lists those strings of `value` which it matches.
    fn compile_for(&self, value: &Value) -> Result<(Schemas, SchemaIndex), InvalidSchema> {
        let mut schema = self.source.clone();
        replace_patterns(&mut schema, &mut |pattern| {
            let index = self.fancy_patterns.iter().position(|fancy| fancy.as_str() == pattern)?;
            let mut strings = Vec::new();
            strings_in(value, &mut strings);
            strings.retain(|text| self.fancy_patterns[index].is_match(text).unwrap_or(false));
            let choices = strings.iter().map(|text| format!("|^{}$", fancy_regex::escape(text)));
            Some(format!("{}{}", stand_in(index), choices.collect::<String>()))
        });
        let invalid = |error: boon::CompileError| {
            let message = format!("{error:#}").replace(ADDRESS, "");
            InvalidSchema(crate::text::one_line(&message, 400))
        };
        let mut compiler = Compiler::new();
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        compiler.add_resource(ADDRESS, schema).map_err(invalid)?;
        let mut compiled = Schemas::new();
        let root = compiler.compile(ADDRESS, &mut compiled).map_err(invalid)?;
        Ok((compiled, root))
    }

    /// The errors form a tree. A choice among schemas is reported whole, since no one branch is
    /// owed.
    fn collect(&self, error: &ValidationError, violations: &mut Vec<Violation>) {
        let is_choice = matches!(error.kind, ErrorKind::AnyOf | ErrorKind::OneOf(None));
        let mut causes = Vec::new();
        for cause in &error.causes {
            self.collect(cause, &mut causes);
        }
        let pointer = error.instance_location.to_string();
        if causes.is_empty() {
            violations.push(Violation { pointer, message: self.describe(&error.kind) });
        } else if is_choice {
            let reasons: Vec<String> = causes.into_iter().map(|cause| cause.message).collect();
            let message = format!("it fits none of the choices ({})", reasons.join("; "));
            violations.push(Violation { pointer, message });
        } else {
            violations.append(&mut causes);
        }
    }

    fn describe(&self, kind: &ErrorKind) -> String {
        if let ErrorKind::Pattern { got, want } = kind {
            for (index, fancy) in self.fancy_patterns.iter().enumerate() {
                if want.starts_with(&stand_in(index)) {
                    return format!("'{got}' does not match pattern '{fancy}'");
                }
            }
        }
        kind.to_string()
    }
}

/// The start of the plain pattern that replaces a fancy one. By itself it matches nothing.
fn stand_in(index: usize) -> String {
    format!("fancy{index}^")
}

fn is_fancy(pattern: &str) -> bool {
    let refers_back = |pair: &[u8]| matches!(pair, [b'\\', b'1'..=b'9' | b'k']);
    ["(?=", "(?!", "(?<=", "(?<!"].iter().any(|mark| pattern.contains(mark))
        || pattern.as_bytes().windows(2).any(refers_back)
}

/// Replaces each pattern of a schema for which `replace` returns another.
fn replace_patterns(schema: &mut Value, replace: &mut impl FnMut(&str) -> Option<String>) {
    if let Some(Value::String(pattern)) = schema.get_mut("pattern")
        && let Some(new) = replace(pattern)
    {
        *pattern = new;
    }
    if let Some(Value::Object(by_pattern)) = schema.get_mut("patternProperties") {
        for (pattern, inner) in std::mem::take(by_pattern) {
            by_pattern.insert(replace(&pattern).unwrap_or(pattern), inner);
        }
    }
    let inner: Vec<&mut Value> = match schema {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(fields) => fields.values_mut().collect(),
        _ => Vec::new(),
    };
    for schema in inner {
        replace_patterns(schema, replace);
    }
}

/// Gathers every string and every key.
fn strings_in<'a>(value: &'a Value, strings: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => strings.push(text),
        Value::Array(items) => {
            for item in items {
                strings_in(item, strings);
            }
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                strings.push(key);
                strings_in(field, strings);
            }
        }
        _ => {}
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
    fn a_pattern_may_look_ahead_and_refer_back() {
        let schema = json!({
            "properties": {"names": {"items": {"pattern": "^(?!tmp)"}}},
            "patternProperties": {r"^(.)\1$": {"type": "integer"}},
        });
        let schema = Schema::new(&schema).unwrap();
        assert_eq!(schema.violations(&json!({"names": ["a.*\n(", ""], "aa": 1, "ab": "x"})), []);
        let wrong = schema.violations(&json!({"names": ["src", "tmp"]}));
        let message = "'tmp' does not match pattern '^(?!tmp)'".into();
        assert_eq!(wrong, [Violation { pointer: "/names/1".into(), message }]);
        assert_eq!(schema.violations(&json!({"aa": "x"}))[0].pointer, "/aa");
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
