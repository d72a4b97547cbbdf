//! A Jupyter notebook: its shape, its cells as text, and changes to them.

mod change;
mod outputs;
mod view;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use gremio_sys::encoding::Charset;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::ContentError;
use crate::budget::{self, clip, counted};
pub use view::NotebookView;

const MAX_FILE_BYTES: u64 = 128 << 20;

/// A notebook in format 4. Its parts point into the file's text, so that a change to one cell
/// leaves every other byte alone.
pub struct Notebook<'a> {
    json: &'a str,
    list: &'a RawValue,
    cells: Vec<Cell<'a>>,
    language: Option<String>,
    /// Whether its cells must have ids, as they must from format 4.5. Before that they may not.
    has_ids: bool,
}

struct Cell<'a> {
    raw: &'a RawValue,
    fields: BTreeMap<String, &'a RawValue>,
    /// A cell without one is called `cell-0` and so on, as in Claude Code.
    id: String,
    kind: String,
    source: String,
}

#[derive(Deserialize)]
struct Stored<'a> {
    #[serde(borrow)]
    cells: &'a RawValue,
    #[serde(default)]
    metadata: Value,
    #[serde(default)]
    nbformat_minor: u64,
}

impl<'a> Notebook<'a> {
    /// Whether a file's name says that it is a notebook.
    pub fn is_named(path: &Path) -> bool {
        crate::kind::extension(path) == "ipynb"
    }

    /// The whole text of a notebook's file, for [`Notebook::parse`].
    pub fn load(path: &Path) -> Result<String, ContentError> {
        if std::fs::metadata(path)?.len() > MAX_FILE_BYTES {
            return Err(ContentError::LargeNotebook);
        }
        let bytes = std::fs::read(path)?;
        Ok(Charset::of(&bytes).decode(&bytes).into_owned())
    }

    pub fn parse(json: &'a str) -> Result<Self, ContentError> {
        let stored: Stored = serde_json::from_str(json)?;
        let mut cells = Vec::new();
        for raw in serde_json::from_str::<Vec<&RawValue>>(stored.cells.get())? {
            let fields: BTreeMap<String, &RawValue> = serde_json::from_str(raw.get())?;
            let text = |name: &str| match fields.get(name) {
                Some(field) => serde_json::from_str(field.get()).map(|value| joined(&value)),
                None => Err(serde::de::Error::custom(format!("a cell has no `{name}`"))),
            };
            let id = text("id").unwrap_or_else(|_| format!("cell-{}", cells.len()));
            cells.push(Cell { raw, id, kind: text("cell_type")?, source: text("source")?, fields });
        }
        let names = ["/language_info/name", "/kernelspec/language"];
        let language = names.iter().find_map(|name| stored.metadata.pointer(name)?.as_str());
        Ok(Self {
            json,
            list: stored.cells,
            cells,
            language: language.map(|name| clip(name, 10)),
            has_ids: stored.nbformat_minor >= 5,
        })
    }

    /// The position, from 0, of the cell with this id. `cell-3` and `3` name a position too.
    pub fn find(&self, id: &str) -> Result<usize, ContentError> {
        let by_id = self.cells.iter().position(|cell| cell.id == id);
        let by_position = || id.trim_start_matches("cell-").parse().ok();
        let found = by_id.or_else(by_position).filter(|index| *index < self.cells.len());
        found.ok_or_else(|| {
            let ids: Vec<String> = self.cells.iter().map(|cell| clip(&cell.id, 64)).collect();
            let cells = budget::list(&ids, 30, ids.len(), "cell", ", ");
            ContentError::NoSuchCell { id: clip(id, 64), cells }
        })
    }

    pub fn cell_count(&self) -> usize {
        self.cells.len()
    }

    pub fn id(&self, index: usize) -> &str {
        &self.cells[index].id
    }

    pub fn has_outputs(&self, index: usize) -> bool {
        !self.cells[index].outputs().is_empty()
    }

    /// Such as `12 cells in python`.
    fn summary(&self) -> String {
        let language = self.language.as_ref().map(|name| format!(" in {name}"));
        counted(self.cells.len(), "cell") + &language.unwrap_or_default()
    }

    /// Where a part is in the file's text.
    fn range(&self, part: &RawValue) -> Range<usize> {
        let start = part.get().as_ptr().addr() - self.json.as_ptr().addr();
        start..start + part.get().len()
    }
}

impl Cell<'_> {
    fn outputs(&self) -> Vec<&RawValue> {
        let outputs = self.fields.get("outputs");
        outputs.and_then(|list| serde_json::from_str(list.get()).ok()).unwrap_or_default()
    }
}

/// A notebook stores a text as one string or as a list of its lines.
fn joined(text: &Value) -> String {
    match text {
        Value::String(text) => text.clone(),
        Value::Array(lines) => lines.iter().filter_map(Value::as_str).collect(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

pub(crate) fn describe(path: &Path) -> Result<String, ContentError> {
    let json = Notebook::load(path)?;
    let notebook = Notebook::parse(&json)?;
    let view = notebook.view();
    let cells = notebook.cells.iter().zip(&view.sources).take(budget::BODY / 3);
    let outline = cells.map(|(cell, source)| {
        let line = view.text[..source.start].lines().count();
        let start = view.text[source.clone()].trim().lines().next().unwrap_or_default();
        format!("{line} {}: {}", clip(&cell.kind, 8), clip(start, 16))
    });
    let outline: Vec<String> = outline.collect();
    let total = notebook.cells.len();
    let with_outputs = (0..total).filter(|index| notebook.has_outputs(*index)).count();
    Ok(budget::fit(budget::BODY, outline.len(), |shown| {
        let listed = budget::list(&outline, shown, total, "cell", "\n");
        format!("{}, {with_outputs} with outputs. By line:\n{listed}", notebook.summary())
    }))
}
