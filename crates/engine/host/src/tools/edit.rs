//! `edit`: replaces exact text in a file.

use std::io::ErrorKind;
use std::sync::Arc;

use gremio_agent::{Arguments, Plan, Tool, ToolContext, ToolError, spec};
use gremio_llm::ToolSpec;

use super::change::{self, Rewrite, Rewritten, TextFile};
use super::replace::{Replaced, Replacement};
use crate::files;
use crate::runner::Runner;
use crate::undo::Recorder;

pub(super) struct Edit {
    pub runner: Arc<Runner>,
    pub recorder: Arc<Recorder>,
}

impl Tool for Edit {
    fn name(&self) -> &str {
        "edit"
    }

    fn spec(&self) -> ToolSpec {
        let description = "Replace exact text in a file, without read's line numbers. old must \
            match once, unless all.";
        spec(
            "edit",
            description,
            &[("path", "string"), ("old", "string"), ("new", "string"), ("all?", "boolean")],
        )
    }

    fn plan<'a>(
        &'a self,
        arguments: &Arguments,
        context: &'a ToolContext,
    ) -> Result<Plan<'a>, ToolError> {
        let written = arguments.text(super::PATH)?;
        let replacement = Replacement::new(
            &arguments.text(&["old", "old_string", "old_text", "old_str"])?,
            &arguments.text(&["new", "new_string", "new_text", "new_str"])?,
            arguments.flag(&["all", "replace_all"])?,
        )?;
        // A failed match quotes the file, so editing is reading too.
        let (path, actions) = super::locate(&self.runner, &written, &["edit", "read"], context);
        Ok(change::plan("edit", &path, actions, replacement, &self.runner, &self.recorder, context))
    }
}

impl Rewrite for Replacement {
    fn apply(&self, file: &TextFile) -> Result<Rewritten, ToolError> {
        let shown = &file.shown;
        if file.bytes.is_none() {
            return Err(files::explain(&file.real, shown, &ErrorKind::NotFound.into()).into());
        }
        if file.charset.encode(&file.text).ok() != file.bytes {
            return Err(format!(
                "{shown} was not changed: some of it is not valid {}, and would be lost. Change it \
                 with a command.",
                file.charset.name()
            )
            .into());
        }
        let Replaced { text, lines, is_exact } =
            self.make(&file.text).map_err(|cause| format!("{shown} was not changed: {cause}"))?;
        let mut report = match lines[..] {
            [line] => format!("Edited {shown} at line {line}."),
            _ => format!("Edited {shown} in {} places.", lines.len()),
        };
        if !is_exact {
            report +=
                " `old` differed from it in invisible white space, and the file's own was kept.";
        }
        Ok(Rewritten { text, report, is_typed_whole: false })
    }
}
