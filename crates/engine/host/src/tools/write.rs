//! `write`: creates or replaces a whole file.

use std::sync::Arc;

use gremio_agent::{Arguments, Familiarity, Plan, Seen, Tool, ToolContext, ToolError, spec};
use gremio_catalog::permission::{Action, Verdict};
use gremio_llm::ToolSpec;
use gremio_shape::Notebook;
use gremio_sys::text;

use super::change::{self, Rewrite, Rewritten, TextFile};
use crate::files;
use crate::runner::Runner;
use crate::undo::Recorder;

pub(super) struct Write {
    pub runner: Arc<Runner>,
    pub recorder: Arc<Recorder>,
}

impl Tool for Write {
    fn name(&self) -> &str {
        "write"
    }

    fn key(&self) -> &str {
        "edit"
    }

    fn spec(&self) -> ToolSpec {
        spec(
            "write",
            "Create or replace a file, and its folders.",
            &[("path", "string"), ("content", "string")],
        )
    }

    fn plan<'a>(
        &'a self,
        arguments: &Arguments,
        context: &'a ToolContext,
    ) -> Result<Plan<'a>, ToolError> {
        let written = arguments.text(super::PATH)?;
        let (path, actions) = super::locate(&self.runner, &written, &["edit"], context);
        self.runner.keep(&path);
        let content = Content(arguments.text(&["content", "contents", "text", "file_text"])?);
        Ok(change::plan("write", &path, actions, content, &self.runner, &self.recorder, context))
    }
}

/// The whole text that a file is to have.
struct Content(String);

impl Rewrite for Content {
    fn check(&self, file: &TextFile, context: &ToolContext) -> Result<(), ToolError> {
        let old = text::with_line_feeds(&file.text);
        // Accepting the same text would let a model guess at a file that it may not read.
        let may_read =
            || context.policy().judge(&Action::path("read", &file.real)).verdict == Verdict::Allow;
        if old.trim().is_empty() || (old == self.0 && may_read()) {
            return Ok(());
        }
        let cause = match context.familiarity(&Seen::whole(&file.real, &old)) {
            Familiarity::Read => return Ok(()),
            Familiarity::Unread => {
                "it exists, and you have not read it. Read it first, with `read`".into()
            }
            Familiarity::Changed => "it has changed since you read it. Read it again".into(),
            Familiarity::UnreadFrom(line) => {
                format!("you have read only part of it. Read it from line {line}, or use `edit`")
            }
        };
        Err(format!("{} was not replaced: {cause}.", file.shown).into())
    }

    fn apply(&self, file: &TextFile) -> Result<Rewritten, ToolError> {
        // `read` shows a notebook's cells, and that text would not open as one.
        if Notebook::is_named(&file.real)
            && Notebook::parse(&file.text).is_ok()
            && let Err(cause) = Notebook::parse(&self.0)
        {
            return Err(format!(
                "{} was not replaced: `content` is not a notebook's JSON ({cause}). Change its \
                 cells with `edit`.",
                file.shown
            )
            .into());
        }
        // `read` does not show CRLF, so the model cannot be asked to keep it.
        let text = if files::uses_crlf(&file.text) && !self.0.contains('\r') {
            self.0.replace('\n', "\r\n")
        } else {
            self.0.clone()
        };
        let verb = if file.bytes.is_none() { "Created" } else { "Replaced" };
        let report =
            format!("{verb} {} ({}).", file.shown, text::count(text.lines().count(), "line"));
        Ok(Rewritten { text, report, is_typed_whole: true })
    }
}
