//! Changes single entries of a person's settings file, and keeps its comments, order and layout.

use std::path::Path;

use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;
use toml_edit::{DocumentMut, Table, TableLike};

use crate::item::Content;
use crate::markup;

pub(crate) struct Settings {
    tree: Tree,
    /// As it was read.
    pub value: Value,
    has_bom: bool,
    has_crlf: bool,
    pub is_changed: bool,
}

enum Tree {
    Json(CstRootNode),
    Toml(DocumentMut),
}

impl Settings {
    /// Fails with what is wrong with it.
    pub fn parse(path: &Path, bytes: Vec<u8>) -> Result<Self, String> {
        let invalid = |cause: &str| {
            format!("it cannot be parsed ({}); fix it", gremio_sys::text::one_line(cause, 160))
        };
        let whole = String::from_utf8(bytes).map_err(|_| invalid("not UTF-8"))?;
        let text = whole.trim_start_matches('\u{feff}');
        let (tree, value) = if path.extension().is_some_and(|ending| ending == "toml") {
            let fields = gremio_catalog::parse(path, text)
                .map_err(|error| format!("it {}", error.message))?
                .fields;
            let tree =
                text.parse().map_err(|error: toml_edit::TomlError| invalid(error.message()))?;
            (Tree::Toml(tree), fields.unwrap_or_default().0.into())
        } else {
            let text = if text.trim().is_empty() { "{}\n" } else { text };
            let tree = CstRootNode::parse(text, &Default::default());
            let tree = tree.map_err(|error| invalid(&error.to_string()))?;
            let value = tree.to_serde_value().unwrap_or_default();
            (Tree::Json(tree), value)
        };
        let has_bom = text.len() < whole.len();
        let has_crlf = text.contains("\r\n");
        Ok(Self { tree, value, has_bom, has_crlf, is_changed: false })
    }

    /// `None` removes the entry, and the tables that it leaves empty. Returns whether the file has a
    /// place for it.
    pub fn change(&mut self, key: &[String], content: Option<&Content>) -> bool {
        let is_server = |it: &Value| it.get("command").or(it.get("url")).is_some();
        // Copilot takes servers with no key around them, and would lose those if one were added.
        let is_bare = key.first().is_some_and(|it| it == "mcpServers")
            && self.value.get("mcpServers").is_none()
            && self.value.as_object().is_some_and(|all| all.values().any(is_server));
        let done = match &mut self.tree {
            _ if is_bare => None,
            Tree::Json(root) => {
                root.object_value_or_create().and_then(|it| in_json(&it, key, content))
            }
            Tree::Toml(document) => in_toml(document.as_table_mut(), key, content),
        };
        self.is_changed |= done.is_some();
        done.is_some()
    }

    /// `None` when nothing is left in it.
    pub fn text(&self) -> Option<String> {
        let text = match &self.tree {
            Tree::Json(root) => root.to_string(),
            // toml_edit ends every line with a line feed alone.
            Tree::Toml(it) if self.has_crlf => {
                it.to_string().replace("\r\n", "\n").replace('\n', "\r\n")
            }
            Tree::Toml(it) => it.to_string(),
        };
        let bom = if self.has_bom { "\u{feff}" } else { "" };
        (!is_blank(&text)).then(|| format!("{bom}{text}"))
    }
}

/// A table that holds only a comment is not blank.
fn is_blank(text: &str) -> bool {
    text.chars().all(|c| c.is_whitespace() || "{}[]".contains(c))
}

fn in_json(object: &CstObject, key: &[String], content: Option<&Content>) -> Option<()> {
    let (name, rest) = key.split_first()?;
    let known = object.get(name);
    let is_list = match content {
        Some(content) => matches!(content, Content::Listed(_)),
        None => object.array_value(name).is_some(),
    };
    let left = match (rest, content) {
        ([], Some(Content::Entry(value))) => {
            match known {
                Some(known) => known.set_value(json(value)),
                None => drop(object.append(name, json(value))),
            }
            return Some(());
        }
        ([], _) => String::new(),
        ([item], _) if is_list => {
            let list = object.array_value_or_create(name)?;
            let mut items = list.elements().into_iter();
            match items.find(|it| it.to_serde_value().is_some_and(|it| it == **item)) {
                Some(found) if content.is_none() => found.remove(),
                None if content.is_some() => drop(list.append(CstInputValue::String(item.clone()))),
                _ => {}
            }
            list.to_string()
        }
        _ => {
            let inner = object.object_value_or_create(name)?;
            in_json(&inner, rest, content)?;
            inner.to_string()
        }
    };
    if is_blank(&left) {
        object.get(name)?.remove();
    }
    Some(())
}

fn json(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(json).collect()),
        Value::Object(map) => {
            CstInputValue::Object(map.iter().map(|(key, it)| (key.clone(), json(it))).collect())
        }
    }
}

fn in_toml(table: &mut dyn TableLike, key: &[String], content: Option<&Content>) -> Option<()> {
    let (name, rest) = key.split_first()?;
    match (rest, content) {
        ([], Some(Content::Entry(value))) => {
            let mut item = match markup::toml(value) {
                toml_edit::Value::InlineTable(inline) => {
                    toml_edit::Item::Table(inline.into_table())
                }
                value => value.into(),
            };
            // The comment above a table is the person's.
            if let (Some(new), Some(old)) =
                (item.as_table_mut(), table.get(name).and_then(|it| it.as_table()))
            {
                *new.decor_mut() = old.decor().clone();
                new.set_position(old.position());
            }
            table.insert(name, item);
        }
        ([], _) => drop(table.remove(name)),
        _ => {
            let mut implicit = Table::new();
            implicit.set_implicit(true);
            let inner = table.entry(name).or_insert(toml_edit::Item::Table(implicit));
            in_toml(inner.as_table_like_mut()?, rest, content)?;
        }
    }
    Some(())
}
