//! Changes to cells. Each gives the file's new text, laid out as the old one was.

use std::collections::HashMap;
use std::ops::Range;

use gremio_sys::text;
use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::{Cell, Notebook};
use crate::ContentError;

impl Notebook<'_> {
    /// Gives cells new sources, written as the view shows them. `sources` has each cell's position,
    /// in rising order.
    pub fn with_sources(&self, sources: &[(usize, String)]) -> Result<String, ContentError> {
        let mut json = self.json.to_string();
        for (index, shown) in sources.iter().rev() {
            let cell = &self.cells[*index];
            let range = self.range(cell.fields["source"]);
            let source = cell.restored(shown);
            json.replace_range(range.clone(), &self.written_source(cell, &source, range.start)?);
        }
        Ok(json)
    }

    /// Gives a cell a new source, and makes it one of this `kind` if it is not.
    pub fn with_cell_replaced(
        &self,
        index: usize,
        kind: Option<&str>,
        shown: &str,
    ) -> Result<String, ContentError> {
        let cell = &self.cells[index];
        let Some(kind) = kind.filter(|kind| *kind != cell.kind) else {
            return self.with_sources(&[(index, shown.into())]);
        };
        let fields = filled(serde_json::from_str(cell.raw.get())?, kind, &cell.restored(shown));
        let range = self.range(cell.raw);
        let written = self.written(&fields, self.indent_at(range.start))?;
        Ok(self.spliced(range, &written))
    }

    /// Adds a cell, which then has the position `index`.
    pub fn with_cell_inserted(
        &self,
        index: usize,
        kind: &str,
        source: &str,
    ) -> Result<String, ContentError> {
        let mut fields = Map::new();
        if self.has_ids {
            // A change is worked out again after its approval, so the id cannot be random.
            fields.insert("id".into(), text::fingerprint([self.json, source], 8).into());
        }
        let fields = filled(fields, kind, source);
        let Some(last) = self.cells.last() else {
            let range = self.range(self.list);
            let written = self.written(&[fields], self.indent_at(range.start))?;
            return Ok(self.spliced(range, &written));
        };
        let last = self.range(last.raw);
        let written = self.written(&fields, self.indent_at(last.start))?;
        let before = &self.json[..last.start];
        let gap = &before[before.trim_end().len()..];
        Ok(match self.cells.get(index).map(|next| self.range(next.raw).start) {
            Some(next) => self.spliced(next..next, &format!("{written},{gap}")),
            None => self.spliced(last.end..last.end, &format!(",{gap}{written}")),
        })
    }

    pub fn with_cell_deleted(&self, index: usize) -> String {
        let range_of = |index: usize| self.cells.get(index).map(|cell| self.range(cell.raw));
        let own = self.range(self.cells[index].raw);
        match (index.checked_sub(1).and_then(range_of), range_of(index + 1)) {
            (_, Some(next)) => self.spliced(own.start..next.start, ""),
            (Some(previous), None) => self.spliced(previous.end..own.end, ""),
            (None, None) => self.spliced(self.range(self.list), "[]"),
        }
    }

    /// A source as JSON. Writers differ in what they escape, so a line that stays keeps its bytes.
    fn written_source(&self, cell: &Cell, source: &str, at: usize) -> Result<String, ContentError> {
        let Ok(old) = serde_json::from_str::<Vec<&RawValue>>(cell.fields["source"].get()) else {
            return Ok(json!(source).to_string());
        };
        let mut spellings = HashMap::new();
        for line in old {
            spellings.insert(serde_json::from_str::<String>(line.get())?, line);
        }
        let spelled = |line: &str| match spellings.get(line) {
            Some(old) => Ok(RawValue::to_owned(old)),
            None => serde_json::value::to_raw_value(line),
        };
        let lines: Result<Vec<_>, _> = source.split_inclusive('\n').map(spelled).collect();
        self.written(&lines?, self.indent_at(at))
    }

    /// A value as JSON, for a line that is indented by `indent`.
    fn written(&self, value: &impl Serialize, indent: &str) -> Result<String, ContentError> {
        if !self.json.trim().contains('\n') {
            return Ok(serde_json::to_string(value)?);
        }
        let step = self.indent_at(self.range(self.list).start);
        let mut bytes = Vec::new();
        let formatter = PrettyFormatter::with_indent(step.as_bytes());
        value.serialize(&mut Serializer::with_formatter(&mut bytes, formatter))?;
        let line_end = if self.json.contains("\r\n") { "\r\n" } else { "\n" };
        Ok(String::from_utf8_lossy(&bytes).replace('\n', &format!("{line_end}{indent}")))
    }

    /// The white space that starts the line which `at` is in.
    fn indent_at(&self, at: usize) -> &str {
        let line = self.json[..at].rsplit('\n').next().unwrap_or_default();
        &line[..line.len() - line.trim_start().len()]
    }

    fn spliced(&self, range: Range<usize>, new: &str) -> String {
        [&self.json[..range.start], new, &self.json[range.end..]].concat()
    }
}

/// A cell of this `kind`, with the fields that the format requires of one and none that it forbids.
fn filled(mut fields: Map<String, Value>, kind: &str, source: &str) -> Map<String, Value> {
    fields.insert("cell_type".into(), kind.into());
    fields.insert("source".into(), source.split_inclusive('\n').collect());
    fields.entry("metadata").or_insert(json!({}));
    if kind == "code" {
        fields.insert("execution_count".into(), Value::Null);
        fields.insert("outputs".into(), json!([]));
        fields.remove("attachments");
    } else {
        fields.remove("execution_count");
        fields.remove("outputs");
    }
    // Jupyter writes the keys in order.
    fields.sort_keys();
    fields
}
