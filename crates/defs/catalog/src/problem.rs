//! What is wrong with a file, said so that its author can fix it.

use std::path::{Path, PathBuf};

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The file, or a part of it, is not in use.
    Error,
    Warning,
}

/// One thing that is wrong with a file.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Problem {
    pub path: PathBuf,
    /// The line, counted from 1. It is 1 when the problem is with the whole file.
    pub line: usize,
    pub severity: Severity,
    /// The name that `gremio check` and its settings know this kind of problem by.
    pub code: &'static str,
    pub message: String,
    /// Whether a restriction does not hold as it was written. Every interface names such problems
    /// at start.
    #[serde(skip)]
    pub is_restriction: bool,
}

impl Problem {
    pub fn error(path: &Path, code: &'static str, message: impl Into<String>) -> Self {
        Self { severity: Severity::Error, ..Self::warning(path, code, message) }
    }

    pub fn warning(path: &Path, code: &'static str, message: impl Into<String>) -> Self {
        let path = path.to_path_buf();
        let message = message.into();
        Self { path, line: 1, severity: Severity::Warning, code, message, is_restriction: false }
    }

    /// Marks the problem as one that is [about a restriction](Self::is_restriction).
    pub(crate) fn of_restriction(self) -> Self {
        Self { is_restriction: true, ..self }
    }

    /// Places the problem on a line.
    pub fn at(self, line: usize) -> Self {
        Self { line: line.max(1), ..self }
    }
}
