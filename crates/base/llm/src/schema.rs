//! Tool schemas in the subset of JSON Schema that every wire takes.

use serde_json::{Map, Value, json};

const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];

/// Rewrites a tool's schema so that every server takes it. This only ever loosens the schema, since
/// tools check their own arguments.
pub(crate) fn portable(schema: &Value) -> Value {
    let mut root = schema.as_object().cloned().unwrap_or_default();
    // Anthropic and OpenAI want a plain object at the top, with `properties` even when empty.
    for key in ["$schema", "not", "enum"] {
        root.shift_remove(key);
    }
    root.insert("type".into(), json!("object"));
    if !root.get("properties").is_some_and(Value::is_object) {
        root.insert("properties".into(), json!({}));
    }
    for key in COMBINATORS {
        if let Some(Value::Array(branches)) = root.shift_remove(key) {
            for branch in &branches {
                merge_properties(&mut root, branch);
            }
        }
    }
    let mut root = Value::Object(root);
    give_arrays_items(&mut root);
    root
}

fn merge_properties(root: &mut Map<String, Value>, branch: &Value) {
    let Some(Value::Object(properties)) = root.get_mut("properties") else { return };
    for (name, schema) in branch["properties"].as_object().into_iter().flatten() {
        let known = properties.entry(name).or_insert_with(|| schema.clone());
        if known != schema {
            *known = json!({"anyOf": [known, schema]});
        }
    }
}

/// Adds `items` to each array that has none, since OpenAI and Gemini refuse those.
fn give_arrays_items(schema: &mut Value) {
    let Value::Object(schema) = schema else { return };
    let is_array = schema.get("type").is_some_and(|kind| match kind {
        Value::Array(kinds) => kinds.iter().any(|kind| kind == "array"),
        _ => kind == "array",
    });
    if is_array {
        schema.entry("items").or_insert_with(|| json!({}));
    }
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            ("properties" | "$defs" | "definitions", Value::Object(named)) => {
                named.values_mut().for_each(give_arrays_items);
            }
            ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(listed)) => {
                listed.iter_mut().for_each(give_arrays_items);
            }
            ("items" | "additionalProperties", inner) => give_arrays_items(inner),
            _ => {}
        }
    }
}
