//! Gives the values that a model wrote as strings the types that a tool's schema declares.

use gremio_llm::parse_literal;
use serde_json::{Map, Number, Value};

/// How many references and alternatives of one value's schema are followed. They may form a cycle.
const MAX_BRANCHES: usize = 256;

/// A string stays as it is wherever the schema allows a string, or when it fits no declared type.
pub(super) fn convert(arguments: &mut Map<String, Value>, schema: &Value) {
    convert_fields(arguments, &branches(vec![schema], schema), schema);
}

fn convert_value(value: &mut Value, schemas: Vec<&Value>, root: &Value) {
    let branches = branches(schemas, root);
    if let Some(converted) = value.as_str().and_then(|text| converted(text, &branches)) {
        *value = converted;
    }
    match value {
        Value::Object(fields) => convert_fields(fields, &branches, root),
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                let schemas = branches.iter().filter_map(|branch| item_schema(branch, index));
                convert_value(item, schemas.collect(), root);
            }
        }
        _ => {}
    }
}

fn convert_fields(fields: &mut Map<String, Value>, branches: &[&Value], root: &Value) {
    for (name, value) in fields {
        let schemas = branches.iter().filter_map(|branch| {
            branch["properties"].get(name).or(branch.get("additionalProperties"))
        });
        convert_value(value, schemas.collect(), root);
    }
}

/// Draft 7 writes a tuple as a list under `items`.
fn item_schema(schema: &Value, index: usize) -> Option<&Value> {
    match &schema["items"] {
        Value::Array(tuple) => tuple.get(index),
        _ => schema["prefixItems"].get(index).or(schema.get("items")),
    }
}

/// The schemas, with all that they refer to or offer as alternatives.
fn branches<'a>(mut schemas: Vec<&'a Value>, root: &'a Value) -> Vec<&'a Value> {
    let mut next = 0;
    while next < schemas.len().min(MAX_BRANCHES) {
        let schema = schemas[next];
        next += 1;
        let pointer = schema["$ref"].as_str().and_then(|reference| reference.strip_prefix('#'));
        schemas.extend(pointer.and_then(|pointer| root.pointer(pointer)));
        for keyword in ["anyOf", "oneOf", "allOf"] {
            schemas.extend(schema[keyword].as_array().into_iter().flatten());
        }
    }
    schemas
}

/// The value that a text stands for, if the schemas allow no string and do allow that value.
fn converted(text: &str, branches: &[&Value]) -> Option<Value> {
    let types: Vec<&str> = branches.iter().flat_map(|branch| declared_types(branch)).collect();
    if types.is_empty() || types.contains(&"string") {
        return None;
    }
    let value = parse_literal(text)
        .or_else(|| parse_literal(&text.to_lowercase()).filter(Value::is_boolean))?;
    match value {
        Value::Number(number) if !types.contains(&"number") => {
            as_integer(&number).filter(|_| types.contains(&"integer"))
        }
        value => types.contains(&type_of(&value)).then_some(value),
    }
}

fn declared_types(schema: &Value) -> Vec<&str> {
    match &schema["type"] {
        Value::String(name) => vec![name],
        Value::Array(names) => names.iter().filter_map(Value::as_str).collect(),
        _ if schema.get("properties").is_some() => vec!["object"],
        _ => {
            let values = schema["enum"].as_array().into_iter().flatten();
            values.chain(schema.get("const")).map(type_of).collect()
        }
    }
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

/// `7.0` is 7. A number too large to hold exactly is not converted.
fn as_integer(number: &Number) -> Option<Value> {
    const LARGEST_EXACT: f64 = (1_u64 << 53) as f64;
    if !number.is_f64() {
        return Some(number.clone().into());
    }
    let float =
        number.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < LARGEST_EXACT)?;
    Some((float as i64).into())
}
