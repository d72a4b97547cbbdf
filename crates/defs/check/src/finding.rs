//! What a rule says about a span of text, and the same once it is placed in its file.

use std::ops::Range;
use std::path::{Path, PathBuf};

use gremio_catalog::{Problem, Severity, markdown};
use gremio_sys::text;
use serde::Serialize;

use crate::render::Excerpt;
use crate::secrets;

/// What a rule says about a span of one file.
///
/// Offsets count bytes of the text as the loader reads it: no byte order mark, and `\n` line ends.
pub(crate) struct Flag {
    pub code: &'static str,
    pub span: Range<usize>,
    pub message: String,
    /// Its own severity, which counts only for a code whose level varies.
    pub severity: Severity,
    /// The change by which `--fix` repairs it.
    pub edit: Option<Edit>,
}

/// A text to put in the place of a span.
#[derive(Clone, Debug)]
pub(crate) struct Edit {
    pub span: Range<usize>,
    pub text: String,
}

impl Flag {
    pub fn new(code: &'static str, span: Range<usize>, message: impl Into<String>) -> Self {
        Self { code, span, message: message.into(), severity: Severity::Warning, edit: None }
    }

    /// A flag over the whole of a problem's line in `text`.
    pub fn of(problem: Problem, text: &str) -> Self {
        let line = markdown::lines(text).nth(problem.line - 1);
        let span = line.map_or(0..0, |(at, line)| at..at + line.trim_end().len());
        Self { severity: problem.severity, ..Self::new(problem.code, span, problem.message) }
    }

    pub fn repaired_by(self, edit: Option<Edit>) -> Self {
        Self { edit, ..self }
    }
}

/// A place in a file. Lines and columns count from 1, and columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl Position {
    fn of(text: &str, offset: usize) -> Self {
        let before = &text[..offset];
        let start = before.rfind('\n').map_or(0, |at| at + 1);
        Self { line: before.matches('\n').count() + 1, column: before[start..].chars().count() + 1 }
    }
}

/// One problem in the report.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    pub line: usize,
    pub column: usize,
    /// The position just past its span.
    pub end: Position,
    pub severity: Severity,
    pub code: &'static str,
    pub message: String,
    /// Whether `--fix` repairs it.
    pub fixable: bool,
    #[serde(skip)]
    pub(crate) excerpt: Option<Excerpt>,
}

fn lossy<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}

impl Finding {
    /// A finding with no excerpt, since it may be about settings, where any value could be a key.
    pub(crate) fn of(problem: &Problem) -> Self {
        Self {
            path: problem.path.clone(),
            line: problem.line,
            column: 1,
            end: Position { line: problem.line, column: 1 },
            severity: problem.severity,
            code: problem.code,
            message: text::one_line(&secrets::masked(&problem.message), 600),
            fixable: false,
            excerpt: None,
        }
    }

    /// The finding for a flag on `text`, which is the content of the file at `path`.
    pub(crate) fn placed(path: &Path, text: &str, flag: &Flag) -> Self {
        let start = Position::of(text, flag.span.start);
        let end = Position::of(text, flag.span.end);
        Self {
            column: start.column,
            end,
            severity: flag.severity,
            fixable: flag.edit.is_some(),
            excerpt: Excerpt::of(text, &flag.span),
            ..Self::of(&Problem::warning(path, flag.code, &flag.message).at(start.line))
        }
    }
}
