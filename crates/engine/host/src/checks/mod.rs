//! Tells the model when its change breaks a file, and formats what it writes.

mod formatter;
mod launch;
mod lsp;
mod mirror;
mod programs;
mod syntax;
mod usual;

use std::fmt;
use std::path::PathBuf;

pub(crate) use formatter::{Formatting, format};
use gremio_agent::{Segment, ToolContext};
use gremio_catalog::permission::{Action, Verdict};
use gremio_sys::text;

use crate::runner::Runner;

/// A larger file is generated or is data, and checking it would be felt.
const MAX_BYTES: usize = 2 << 20;
/// One mistake often brings many errors, and the first few say enough.
const MAX_SHOWN: usize = 5;
const MAX_MESSAGE_CHARS: usize = 300;

/// What the checks keep between edits. Dropping it ends the language servers.
#[derive(Default)]
pub(crate) struct Checks {
    servers: lsp::Servers,
    unfinished: formatter::Unfinished,
}

impl Checks {
    /// The errors that came too late for the result of their edit.
    pub async fn news(&self, context: &ToolContext) -> Vec<Segment> {
        self.servers.news(context).await
    }
}

/// One change to a file.
#[derive(Clone)]
pub(crate) struct Edited {
    pub real: PathBuf,
    pub shown: String,
    /// It is `None` for a new file.
    pub old: Option<String>,
    pub new: String,
}

impl Edited {
    fn is_checked(&self, context: &ToolContext) -> bool {
        let size = self.new.len().max(self.old.as_ref().map_or(0, String::len));
        context.catalog().settings.edit_checks
            && size <= MAX_BYTES
            && !syntax::is_template(&self.real, &self.new)
    }

    /// Whether a formatter or a server may be shown the file. Under hard limits none is, so that
    /// an eval's results do not depend on the machine, and a room starts nothing on its server.
    fn is_for_programs(&self, context: &ToolContext) -> bool {
        let places = context.places();
        places.hard_limits.is_none()
            && self.real.starts_with(&places.root)
            && !places.home.starts_with(&places.root)
            && self.is_checked(context)
            && context.policy().judge(&Action::path("read", &self.real)).verdict == Verdict::Allow
    }
}

/// An error in a file. Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq)]
struct Fault {
    line: usize,
    column: usize,
    message: String,
}

impl Fault {
    /// The text of its line, by which it is known again after other lines have moved it.
    fn source<'a>(&self, text: &'a str) -> &'a str {
        text.lines().nth(self.line.saturating_sub(1)).unwrap_or_default().trim()
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let message = text::one_line(&self.message, MAX_MESSAGE_CHARS);
        write!(out, "line {}, column {}: {message}", self.line, self.column)
    }
}

/// The first few of `faults`, each on a line.
fn listed(faults: &[Fault]) -> String {
    let mut lines: Vec<String> = faults.iter().take(MAX_SHOWN).map(Fault::to_string).collect();
    if faults.len() > MAX_SHOWN {
        lines.push(format!("and {} more", faults.len() - MAX_SHOWN));
    }
    lines.join("\n")
}

/// Tells people why a program does not run, unless they have been told.
async fn notify_once(runner: &Runner, context: &ToolContext, message: &str) {
    if runner.is_new(message) {
        context.notice(message).await;
    }
}

/// What follows the result of a change that has been written. It is empty if all is well.
pub(crate) async fn report(
    runner: &Runner,
    context: &ToolContext,
    mut edited: Edited,
    formatting: Formatting,
) -> String {
    if !edited.is_checked(context) {
        return String::new();
    }
    edited.new = text::with_line_feeds(&edited.new).into_owned();
    edited.old = edited.old.map(|old| text::with_line_feeds(&old).into_owned());
    let mut notes = match syntax::new_error(&edited.real, edited.old.as_deref(), &edited.new) {
        Some((format, fault)) => {
            runner.checks.servers.forget(context, &edited.real);
            vec![format!("{} is not valid {format}: {fault}", edited.shown)]
        }
        None => runner.checks.servers.check(runner, context, &edited).await,
    };
    match formatting {
        Formatting::Changed { note, .. } => notes.insert(0, note),
        // Whatever else has spoken has named the same error.
        Formatting::Refused { note } if notes.is_empty() => notes.push(note),
        _ => {}
    }
    notes.iter().map(|note| format!("\n{note}")).collect()
}
