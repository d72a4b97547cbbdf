//! Edits to a Jupyter notebook: to its text as `read` shows it, and to whole cells.

use std::collections::BTreeMap;
use std::ops::Range;

use gremio_agent::{Arguments, Familiarity, Seen, ToolContext, ToolError};
use gremio_shape::{ContentError, Notebook, NotebookView};
use gremio_sys::text;

use super::change::{Rewrite, Rewritten, TextFile};
use super::replace::{Replaced, Replacement};
use super::white_space::Match;

const NOT_IN_ONE_CELL: &str = "an edit stays within one cell's source. To add or remove a cell, \
    give cell_id and edit_mode.";
const STALE_OUTPUTS: &str = " The outputs were kept, and are from before this change.";

/// Makes a replacement in the sources of cells. Its lines are those that `read` shows.
pub(super) fn replace(
    notebook: &Notebook,
    replacement: &Replacement,
) -> Result<Replaced, ToolError> {
    let view = notebook.view();
    let cell_of = |found: &Range<usize>| {
        let index = view.sources.partition_point(|source| source.end < found.start);
        view.sources.get(index).filter(|source| source.start <= found.end).map(|_| index)
    };
    let found = replacement.find(&view.text, &|range| cell_of(range).is_some())?;
    let mut sources = BTreeMap::new();
    for place in found.matches.iter().rev() {
        let index = cell_of(&place.range).ok_or(NOT_IN_ONE_CELL)?;
        let source = view.sources[index].clone();
        let (range, new) = within(&view.text, &source, place).ok_or(NOT_IN_ONE_CELL)?;
        let edited = sources.entry(index).or_insert_with(|| view.text[source].to_string());
        edited.replace_range(range, new);
    }
    let sources: Vec<(usize, String)> = sources.into_iter().collect();
    let has_outputs = sources.iter().any(|(index, _)| notebook.has_outputs(*index));
    let text = notebook.with_sources(&sources).map_err(|error| error.to_string())?;
    let mut replaced = found.into_replaced(text);
    replaced.notes.extend(has_outputs.then_some(STALE_OUTPUTS));
    Ok(replaced)
}

/// The part of a match that is in a `source`, counted from that source's start, and its new text.
/// The rest only says which cell is meant, so it must stay as it is.
fn within<'a>(
    view: &str,
    source: &Range<usize>,
    place: &'a Match,
) -> Option<(Range<usize>, &'a str)> {
    let start = place.range.start.max(source.start);
    let end = place.range.end.min(source.end);
    let new = place.new.strip_prefix(&view[place.range.start..start])?;
    let new = match &view[end..place.range.end] {
        "\n" => new.strip_suffix('\n').unwrap_or(new),
        after => new.strip_suffix(after)?,
    };
    let headings = |text: &str| text.lines().filter(|line| NotebookView::is_heading(line)).count();
    if headings(new) > headings(&view[start..end]) {
        return None;
    }
    Some((start - source.start..end - source.start, new))
}

/// A change to a whole cell, in the arguments of Claude Code's `NotebookEdit`.
pub(super) struct CellEdit {
    operation: Operation,
    kind: Option<String>,
    source: String,
}

enum Operation {
    Replace { id: String },
    Delete { id: String },
    InsertAfter { id: String },
    InsertAt { index: usize },
}

impl CellEdit {
    /// Returns `None` for a call that is not about a whole cell.
    pub fn read(arguments: &Arguments) -> Result<Option<Self>, ToolError> {
        let given = |name| -> Result<_, ToolError> {
            Ok(arguments.optional_text(&[name])?.filter(|text| !text.is_empty()))
        };
        let source = arguments.optional_text(&["new_source"])?;
        let mode = given("edit_mode")?;
        if source.is_none() && mode.is_none() {
            return Ok(None);
        }
        let kind = given("cell_type")?;
        if kind.as_deref().is_some_and(|kind| !["code", "markdown", "raw"].contains(&kind)) {
            return Err("`cell_type` must be code, markdown or raw".into());
        }
        let id = arguments.written(&["cell_id"]);
        let position = if id.is_none() { arguments.number(&["cell_number"])? } else { None };
        let named = id.clone().or(position.map(|position| format!("cell-{position}")));
        let named = named.ok_or("the argument `cell_id` is missing");
        let operation = match (mode.as_deref(), id) {
            (None | Some("replace"), _) => Operation::Replace { id: named? },
            (Some("delete"), _) => Operation::Delete { id: named? },
            (Some("insert"), Some(id)) => Operation::InsertAfter { id },
            (Some("insert"), None) => Operation::InsertAt { index: position.unwrap_or(0) as usize },
            _ => return Err("`edit_mode` must be replace, insert or delete".into()),
        };
        if source.is_none() && !matches!(operation, Operation::Delete { .. }) {
            return Err("the argument `new_source` is missing".into());
        }
        let source = source.unwrap_or_default();
        arguments.show_as("new", source.clone().into());
        Ok(Some(Self { operation, kind, source }))
    }

    /// Returns the file's new text, and what to tell the model.
    fn make(&self, json: &str, shown: &str) -> Result<(String, String), ContentError> {
        let notebook = Notebook::parse(json)?;
        let kind = self.kind.as_deref();
        let index = match &self.operation {
            Operation::Replace { id } => {
                let index = notebook.find(id)?;
                let text = notebook.with_cell_replaced(index, kind, &self.source)?;
                let mut report = format!("Replaced cell {} of {shown}.", notebook.id(index));
                if Notebook::parse(&text)?.has_outputs(index) {
                    report += STALE_OUTPUTS;
                }
                return Ok((text, report));
            }
            Operation::Delete { id } => {
                let index = notebook.find(id)?;
                let report = format!("Deleted cell {} of {shown}.", notebook.id(index));
                let note = renumbered(&notebook, index + 1);
                return Ok((notebook.with_cell_deleted(index), report + note));
            }
            Operation::InsertAfter { id } => notebook.find(id)? + 1,
            Operation::InsertAt { index } => notebook.cell_count().min(*index),
        };
        let text = notebook.with_cell_inserted(index, kind.unwrap_or("code"), &self.source)?;
        let report = format!("Inserted cell {} in {shown}.", Notebook::parse(&text)?.id(index));
        Ok((text, report + renumbered(&notebook, index)))
    }
}

/// Cells without ids are named by their positions, and those from `first` on have moved.
fn renumbered(notebook: &Notebook, first: usize) -> &'static str {
    if first < notebook.cell_count() && notebook.id(first) == format!("cell-{first}") {
        " The cells after it have new numbers, so read it again before you name one."
    } else {
        ""
    }
}

/// Whether some of its cells have no ids.
fn is_numbered(file: &TextFile) -> bool {
    Notebook::parse(&file.text).is_ok_and(|notebook| {
        (0..notebook.cell_count()).any(|index| !renumbered(&notebook, index).is_empty())
    })
}

impl Rewrite for CellEdit {
    /// No old text is quoted, so only a reading shows that the model knows what it removes.
    fn check(&self, file: &TextFile, context: &ToolContext) -> Result<(), ToolError> {
        let removes =
            matches!(self.operation, Operation::Replace { .. } | Operation::Delete { .. });
        if !(removes || is_numbered(file)) || file.bytes.is_none() {
            return Ok(());
        }
        let now = Seen::whole(&file.real, &text::with_line_feeds(&file.text));
        let cause = match context.familiarity(&now) {
            Familiarity::Read | Familiarity::UnreadFrom(_) => return Ok(()),
            Familiarity::Unread if !removes => return Ok(()),
            Familiarity::Unread => "you have not read it. Read the cell first",
            Familiarity::Changed => "it has changed since you read it. Read the cell again",
        };
        Err(format!("{} was not changed: {cause}.", file.shown).into())
    }

    /// The next call may have been written with the old numbers.
    fn needs_rereading(&self, file: &TextFile) -> bool {
        !matches!(self.operation, Operation::Replace { .. }) && is_numbered(file)
    }

    fn apply(&self, file: &TextFile) -> Result<Rewritten, ToolError> {
        super::edit::require_editable(file)?;
        let shown = &file.shown;
        let (text, report) = self.make(&file.text, shown).map_err(|cause| match cause {
            ContentError::Json(_) => {
                format!("{shown} was not changed: it is not a valid notebook ({cause}).")
            }
            _ => format!("{shown} was not changed: {cause}."),
        })?;
        Ok(Rewritten { text, report, is_typed_whole: false })
    }
}
