//! `edit`: replaces exact text in a file, in one place or in several at once.

use std::io::ErrorKind;
use std::sync::Arc;

use gremio_agent::{Arguments, Plan, Tool, ToolContext, ToolError, spec};
use gremio_llm::ToolSpec;
use gremio_shape::Notebook;
use serde_json::{Value, json};

use super::change::{self, Rewrite, Rewritten, TextFile};
use super::notebook::{self, CellEdit};
use super::replace::{Replaced, Replacement};
use crate::files;
use crate::runner::Runner;
use crate::undo::Recorder;

const DESCRIPTION: &str =
    "Replace exact text in a file, without read's line numbers. old must match once, unless all.";
const OLD: &[&str] = &["old", "old_string", "old_text", "old_str"];
const NEW: &[&str] = &["new", "new_string", "new_text", "new_str"];
const ALL: &[&str] = &["all", "replace_all", "allow_multiple"];
/// Each edit goes over the whole file.
const MAX_EDITS: usize = 200;

pub(super) struct Edit {
    pub runner: Arc<Runner>,
    pub recorder: Arc<Recorder>,
}

impl Tool for Edit {
    fn name(&self) -> &str {
        "edit"
    }

    fn spec(&self) -> ToolSpec {
        let description = format!("{DESCRIPTION} Or give edits: made in order, all or none.");
        let parameters =
            [("path", "string"), ("old?", "string"), ("new?", "string"), ("all?", "boolean")];
        let mut whole = spec("edit", &description, &parameters);
        let one = spec("", "", &[("old", "string"), ("new", "string"), ("all?", "boolean")]);
        whole.parameters["properties"]["edits"] = json!({"type": "array", "items": one.parameters});
        whole
    }

    fn simple_spec(&self) -> ToolSpec {
        let parameters =
            [("path", "string"), ("old", "string"), ("new", "string"), ("all?", "boolean")];
        spec("edit", DESCRIPTION, &parameters)
    }

    fn plan<'a>(
        &'a self,
        arguments: &Arguments,
        context: &'a ToolContext,
    ) -> Result<Plan<'a>, ToolError> {
        let Self { runner, recorder } = self;
        let written = arguments.text(super::PATH)?;
        // A failed match quotes the file, so editing is reading too.
        let (path, actions) = super::locate(runner, &written, &["edit", "read"], context);
        Ok(match CellEdit::read(arguments)? {
            Some(cell) => change::plan("edit", &path, actions, cell, runner, recorder, context),
            None => {
                let edits = Edits::read(arguments)?;
                change::plan("edit", &path, actions, edits, runner, recorder, context)
            }
        })
    }
}

/// Each replacement is made in the text that those before it left.
struct Edits(Vec<Replacement>);

impl Edits {
    fn read(arguments: &Arguments) -> Result<Self, ToolError> {
        let items = arguments.list(&["edits"])?.unwrap_or_default();
        if items.is_empty() {
            return Ok(Self(vec![replacement(arguments)?]));
        }
        if items.len() > MAX_EDITS {
            return Err(format!("`edits` may have at most {MAX_EDITS} items").into());
        }
        let mut edits = Vec::new();
        for (number, item) in (1..).zip(items) {
            edits.push(listed(item).map_err(|cause| format!("in edit {number}, {cause}"))?);
        }

        // A hook or a rule that guards one edit's texts must see those of every edit.
        let olds: Vec<&str> = edits.iter().map(|edit| edit.old.as_str()).collect();
        let news: Vec<&str> = edits.iter().map(|edit| edit.new.as_str()).collect();
        for (names, joined) in [(OLD, olds.join("\n")), (NEW, news.join("\n"))] {
            let beside = arguments.optional_text(names)?.unwrap_or_default();
            if !beside.is_empty() && beside != joined {
                return Err("give either `old` and `new`, or `edits`".into());
            }
            arguments.show_as(names[0], joined.into());
        }
        if arguments.flag(ALL)? && edits.iter().all(|edit| !edit.all) {
            return Err("with `edits`, set `all` in each edit that needs it".into());
        }
        arguments.show_as(ALL[0], edits.iter().any(|edit| edit.all).into());
        arguments.show_as("edits", edits.iter().map(in_claudes_words).collect());
        Ok(Self(edits))
    }
}

fn in_claudes_words(edit: &Replacement) -> Value {
    json!({"old_string": edit.old, "new_string": edit.new, "replace_all": edit.all})
}

fn replacement(fields: &Arguments) -> Result<Replacement, ToolError> {
    Replacement::new(&fields.text(OLD)?, &fields.text(NEW)?, fields.flag(ALL)?)
}

fn listed(item: Value) -> Result<Replacement, ToolError> {
    let fields = Arguments::try_from(item)?;
    let edit = replacement(&fields)?;
    // To go on without an edit's own `path` would change another file than was meant.
    match fields.ignored().first() {
        Some(name) => Err(format!("`{name}` is not known; it takes old, new and all").into()),
        None => Ok(edit),
    }
}

impl Rewrite for Edits {
    fn apply(&self, file: &TextFile) -> Result<Rewritten, ToolError> {
        require_editable(file)?;
        let shown = &file.shown;
        let count = self.0.len();
        let mut whole = Replaced { text: file.text.clone(), lines: Vec::new(), notes: Vec::new() };
        for (number, edit) in (1..).zip(&self.0) {
            let replaced = make(edit, &whole.text, file).map_err(|cause| match count {
                1 => format!("{shown} was not changed: {cause}"),
                _ => format!(
                    "{shown} was not changed: edit {number} of {count} failed, so none was made. \
                     {cause}"
                ),
            })?;
            whole.text = replaced.text;
            whole.lines.extend(replaced.lines);
            whole.notes.extend(replaced.notes);
        }
        let report = match whole.lines[..] {
            [line] => format!("Edited {shown} at line {line}."),
            _ => format!("Edited {shown} in {} places.", whole.lines.len()),
        };
        whole.notes.sort_unstable();
        whole.notes.dedup();
        let report = report + &whole.notes.concat();
        Ok(Rewritten { text: whole.text, report, is_typed_whole: false })
    }
}

/// Makes one replacement in `text`, which is what the edits so far made of `file`.
fn make(edit: &Replacement, text: &str, file: &TextFile) -> Result<Replaced, ToolError> {
    let parsed = Notebook::is_named(&file.real).then(|| Notebook::parse(text));
    let Some(Ok(notebook)) = parsed else { return edit.make(text) };
    // What is not in a cell, such as the kernel's name, can only be changed in the JSON itself.
    let is_json = edit.old.contains('"') && edit.is_in(text) && !edit.is_in(&notebook.view().text);
    if !is_json {
        return notebook::replace(&notebook, edit);
    }
    let mut replaced = edit.make(text)?;
    Notebook::parse(&replaced.text)
        .map_err(|cause| format!("it would no longer be a valid notebook ({cause})."))?;
    replaced.notes.push(" The change is to its JSON, and not to the text that `read` shows.");
    Ok(replaced)
}

/// Fails unless the file exists, and all of its bytes would survive an edit.
pub(super) fn require_editable(file: &TextFile) -> Result<(), ToolError> {
    let shown = &file.shown;
    if file.bytes.is_none() {
        return Err(files::explain(&file.real, shown, &ErrorKind::NotFound.into()).into());
    }
    if file.text.starts_with("%PDF-") {
        return Err(format!("{shown} was not changed: a PDF's text cannot be edited.").into());
    }
    if file.charset.encode(&file.text).ok() != file.bytes {
        return Err(format!(
            "{shown} was not changed: some of it is not valid {}, and would be lost. Change it \
             with a command.",
            file.charset.name()
        )
        .into());
    }
    Ok(())
}
