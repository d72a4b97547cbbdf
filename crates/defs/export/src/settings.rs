//! Changes single entries of a person's settings file, and keeps its comments, order and layout.

use std::path::Path;

use gremio_catalog::Problem;
use gremio_catalog::writing::Content;
use gremio_sys::text::one_line;
use jsonc_parser::cst::{CstArray, CstInputValue, CstObject, CstRootNode};
use serde_json::Value;
use toml_edit::{DocumentMut, Table, TableLike};

use crate::document::to_toml;

/// How many characters of a parser's complaint are shown.
const MAX_CAUSE: usize = 160;

/// A JSON or TOML file that is being changed.
pub(crate) struct SettingsFile {
    tree: Tree,
    /// What it held when it was read.
    pub value: Value,
    has_bom: bool,
    has_crlf: bool,
    pub is_changed: bool,
}

enum Tree {
    Json(CstRootNode),
    Toml(DocumentMut),
}

/// Why a settings file cannot be read.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ParseError {
    #[error("it cannot be parsed (not UTF-8); fix it")]
    NotUtf8(#[from] std::string::FromUtf8Error),
    #[error("it cannot be parsed ({}); fix it", one_line(&.0.to_string(), MAX_CAUSE))]
    Json(#[from] jsonc_parser::errors::ParseError),
    #[error("it cannot be parsed ({}); fix it", one_line(.0.message(), MAX_CAUSE))]
    Toml(#[from] toml_edit::TomlError),
    /// The loader does not take it.
    #[error("it {}", .0.message)]
    Unloadable(Problem),
}

/// The file has something other than a table or a list where an entry should go.
pub(crate) struct NoPlace;

impl SettingsFile {
    /// Parses a file's content. A file that does not exist yet has none.
    pub fn parse(path: &Path, bytes: Vec<u8>) -> Result<Self, ParseError> {
        let whole = String::from_utf8(bytes)?;
        let text = whole.trim_start_matches('\u{feff}');
        let (tree, value) = if path.extension().is_some_and(|ending| ending == "toml") {
            let document = gremio_catalog::parse(path, text).map_err(ParseError::Unloadable)?;
            (Tree::Toml(text.parse()?), document.fields.unwrap_or_default().0.into())
        } else {
            let text = if text.trim().is_empty() { "{}\n" } else { text };
            let tree = CstRootNode::parse(text, &Default::default())?;
            let value = tree.to_serde_value().unwrap_or_default();
            (Tree::Json(tree), value)
        };
        let has_bom = text.len() < whole.len();
        let has_crlf = text.contains("\r\n");
        Ok(Self { tree, value, has_bom, has_crlf, is_changed: false })
    }

    /// Sets the entry that `key` leads to. With no `content`, it removes the entry and the tables
    /// that this leaves empty.
    pub fn change(&mut self, key: &[String], content: Option<&Content>) -> Result<(), NoPlace> {
        // Servers with no key around them would be lost if such a key were added.
        if key.first().is_some_and(|first| first == "mcpServers") && self.has_bare_servers() {
            return Err(NoPlace);
        }
        match &mut self.tree {
            Tree::Json(root) => {
                change_json(&root.object_value_or_create().ok_or(NoPlace)?, key, content)?;
            }
            Tree::Toml(document) => change_toml(document.as_table_mut(), key, content)?,
        }
        self.is_changed = true;
        Ok(())
    }

    fn has_bare_servers(&self) -> bool {
        let Value::Object(entries) = &self.value else { return false };
        let is_server = |entry: &Value| entry.get("command").or(entry.get("url")).is_some();
        !entries.contains_key("mcpServers") && entries.values().any(is_server)
    }

    /// The file's new content, or `None` when nothing is left in it.
    pub fn text(&self) -> Option<String> {
        let text = match &self.tree {
            Tree::Json(root) => root.to_string(),
            // toml_edit ends every line with a line feed alone.
            Tree::Toml(document) if self.has_crlf => {
                document.to_string().replace("\r\n", "\n").replace('\n', "\r\n")
            }
            Tree::Toml(document) => document.to_string(),
        };
        let bom = if self.has_bom { "\u{feff}" } else { "" };
        (!is_blank(&text)).then(|| format!("{bom}{text}"))
    }
}

/// Whether a text holds only empty tables and lists. One that holds a comment is not blank.
fn is_blank(text: &str) -> bool {
    text.chars().all(|c| c.is_whitespace() || "{}[]".contains(c))
}

fn change_json(
    object: &CstObject,
    key: &[String],
    content: Option<&Content>,
) -> Result<(), NoPlace> {
    let (name, rest) = key.split_first().ok_or(NoPlace)?;
    let is_list = match content {
        Some(content) => matches!(content, Content::Listed(_)),
        None => object.array_value(name).is_some(),
    };
    let is_left_empty = match (rest, content) {
        ([], Some(Content::Entry(value))) => {
            if let Some(property) = object.get(name) {
                property.set_value(to_json(value));
            } else {
                object.append(name, to_json(value));
            }
            false
        }
        ([], _) => true,
        ([text], _) if is_list => {
            let list = object.array_value_or_create(name).ok_or(NoPlace)?;
            change_list(&list, text, content.is_some());
            is_blank(&list.to_string())
        }
        _ => {
            let inner = object.object_value_or_create(name).ok_or(NoPlace)?;
            change_json(&inner, rest, content)?;
            is_blank(&inner.to_string())
        }
    };
    if is_left_empty {
        object.get(name).ok_or(NoPlace)?.remove();
    }
    Ok(())
}

/// Adds `text` to a list or removes it, unless the list is as wanted already.
fn change_list(list: &CstArray, text: &str, is_wanted: bool) {
    let mut elements = list.elements().into_iter();
    match elements.find(|element| element.to_serde_value().is_some_and(|value| value == text)) {
        Some(element) if !is_wanted => element.remove(),
        None if is_wanted => {
            list.append(CstInputValue::String(text.into()));
        }
        _ => {}
    }
}

fn to_json(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(to_json).collect()),
        Value::Object(map) => {
            let entries = map.iter().map(|(key, value)| (key.clone(), to_json(value)));
            CstInputValue::Object(entries.collect())
        }
    }
}

fn change_toml(
    table: &mut dyn TableLike,
    key: &[String],
    content: Option<&Content>,
) -> Result<(), NoPlace> {
    let (name, rest) = key.split_first().ok_or(NoPlace)?;
    if !rest.is_empty() {
        let mut implicit = Table::new();
        implicit.set_implicit(true);
        let inner = table.entry(name).or_insert(toml_edit::Item::Table(implicit));
        return change_toml(inner.as_table_like_mut().ok_or(NoPlace)?, rest, content);
    }
    let Some(Content::Entry(value)) = content else {
        table.remove(name);
        return Ok(());
    };
    let mut item = match to_toml(value) {
        toml_edit::Value::InlineTable(inline) => toml_edit::Item::Table(inline.into_table()),
        value => value.into(),
    };
    // The comment above a table is the person's.
    if let Some(new) = item.as_table_mut()
        && let Some(old) = table.get(name).and_then(toml_edit::Item::as_table)
    {
        *new.decor_mut() = old.decor().clone();
        new.set_position(old.position());
    }
    table.insert(name, item);
    Ok(())
}
