//! A whole definition as the text of its file.

use std::path::Path;

use gremio_catalog::harness::FileFormat;
use gremio_catalog::writing::Item;
use gremio_catalog::writing::markup::{self, Keys};
use gremio_sys::yaml;
use serde_json::Value;
use toml_edit::{Array, DocumentMut, InlineTable};

/// Adds a definition's file to `item`, in TOML if its path ends so, and otherwise in Markdown.
pub(crate) fn write(item: &mut Item, path: &Path, format: &FileFormat, keys: &Keys, body: &str) {
    let text = if path.extension().is_some_and(|ending| ending == "toml") {
        let mut document = DocumentMut::new();
        for (key, value) in keys {
            document.insert(key, to_toml(value).into());
        }
        document.insert(format.body_key, toml_edit::value(body));
        format!("# {}\n{document}", markup::mark(&item.source))
    } else {
        markup::markdown(&item.source, &yaml::mapping(keys), body)
    };
    item.write_file(path, text);
}

pub(crate) fn to_toml(value: &Value) -> toml_edit::Value {
    match value {
        Value::Null => "".into(),
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => match number.as_i64() {
            Some(whole) => whole.into(),
            None => number.as_f64().unwrap_or_default().into(),
        },
        Value::String(text) => text.into(),
        Value::Array(items) => items.iter().map(to_toml).collect::<Array>().into(),
        Value::Object(map) => {
            map.iter().map(|(key, value)| (key, to_toml(value))).collect::<InlineTable>().into()
        }
    }
}
