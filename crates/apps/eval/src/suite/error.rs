//! What can be wrong in a suite's file. Each message is a clause that says what to write.

use std::fmt;
use std::io;
use std::path::PathBuf;

use gremio_session::AgentError;
use gremio_sys::text::{one_line, size};
use serde_json::Value;

use super::{ListFilesError, SubjectError};
use crate::error::Cause;

/// A mistake in a suite, and where it is.
#[derive(Debug)]
pub(crate) enum SuiteFault {
    /// The skill or agent that the suite lies beside does not load.
    Subject(SubjectError),
    /// `path` is the suite's, as the person is shown it.
    InFile { path: String, line: usize, error: SuiteError },
}

impl fmt::Display for SuiteFault {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Subject(error) => error.fmt(formatter),
            Self::InFile { path, line, error } => write!(formatter, "{path}:{line}: {error}"),
        }
    }
}

/// Why a suite or a baseline cannot be read as text.
#[derive(Debug, thiserror::Error)]
pub enum ReadTextError {
    #[error("it cannot be read: {0}")]
    Io(#[from] io::Error),
    #[error("it has {}, and the limit is {}; move inputs to files", size(*.bytes), size(*.limit))]
    TooLarge { bytes: u64, limit: u64 },
    #[error("it is not text; save it as UTF-8")]
    Binary,
}

/// A JSON value, cut short for a message.
#[derive(Debug)]
pub(crate) struct Excerpt {
    text: String,
}

impl From<&Value> for Excerpt {
    fn from(value: &Value) -> Self {
        Self { text: one_line(&value.to_string(), 60) }
    }
}

impl fmt::Display for Excerpt {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum SuiteError {
    #[error("entry {number}{}: {source}", id_remark(.id))]
    InCase { number: usize, id: Option<String>, source: Box<SuiteError> },
    #[error("item {number} of `{key}`: {source}")]
    InItem { key: &'static str, number: usize, source: Box<SuiteError> },

    #[error(transparent)]
    Text(#[from] ReadTextError),
    #[error("it is not valid JSON ({}); fix this line", .0.kind())]
    Syntax(#[source] jsonc_parser::errors::ParseError),
    #[error("it has no list of cases; write [ … ] or {{\"{key}\": [ … ]}}")]
    NoList { key: &'static str },
    #[error("it has no cases; add one, or remove the file")]
    NoCases,
    #[error("it has {count} cases, and the limit is {limit}; split it")]
    TooManyCases { count: usize, limit: usize },
    #[error(
        "it is about no skill or agent; add `\"skill\": \"NAME\"` or `\"agent\": \"NAME\"` \
         to the file"
    )]
    NoSubject,
    #[error(transparent)]
    Subject(#[from] SubjectError),
    #[error(transparent)]
    Agent(#[from] AgentError),
    #[error("an earlier entry has the id `{id}`; change one")]
    DuplicateId { id: String },

    #[error("{found} is not an object; write {example}")]
    NotAnObject { found: Excerpt, example: &'static str },
    #[error("`{key}` is {found}; write it as text")]
    NotText { key: &'static str, found: Excerpt },
    #[error("`{key}` holds {found}; write text there")]
    HoldsNoText { key: &'static str, found: Excerpt },
    #[error("`{key}` is {found}; write true or false")]
    NotAFlag { key: &'static str, found: Excerpt },
    #[error("`{key}` is {found}; write a whole number from {least}")]
    NotAWholeNumber { key: &'static str, found: Excerpt, least: u64 },
    #[error("`{key}` is {found}; write a share from 0 to 1")]
    NotAShare { key: &'static str, found: Excerpt },
    #[error("`{key}` is missing or empty; add it")]
    MissingText { key: &'static str },
    #[error("`{key}` is missing; {fix}")]
    Missing { key: &'static str, fix: &'static str },
    #[error("`{key}` is no key; did you mean `{meant}`?")]
    MisspeltKey { key: String, meant: String },
    #[error("`{key}` is no key here; {fix}")]
    UnknownKey { key: String, fix: String },

    /// A message or a loop names something that does not exist.
    #[error("{0}")]
    Reference(#[source] Cause),
    #[error("`{}` is for the terminal interface; remove it", one_line(.message, 40))]
    TerminalCommand { message: String },
    #[error("nothing could fail it; add `checks`, `assertions` or `expected_output`")]
    NothingChecked,
    #[error("it names no check; use one of {}", .kinds.join(", "))]
    NoCheck { kinds: &'static [&'static str] },
    #[error("it has {}; write one check each", .kinds.join(" and "))]
    SeveralChecks { kinds: Vec<&'static str> },
    #[error("a file that does not exist has no content; drop one of them")]
    ContentOfAbsentFile,
    #[error("`answer` expects nothing; add `contains` or `matches` to it")]
    AnswerExpectsNothing,
    #[error("`verdict` is `{}`; write PASS or FAIL", one_line(.written, 40))]
    InvalidVerdict { written: String },
    #[error(
        "`{}` is no regular expression ({}); fix or escape it",
        one_line(.pattern, 60),
        regex_reason(.source)
    )]
    InvalidRegex { pattern: String, source: regex::Error },
    #[error("{0}; fix the pattern")]
    InvalidGlob(#[from] globset::Error),
    #[error("`verdict` and `faults` disagree; FAIL needs a fault, and PASS none")]
    VerdictDisagrees,
    #[error("{} is not among the case's files; add it", .file.display())]
    FaultInUnknownFile { file: PathBuf },
    #[error("{} has {lines} lines, so line {end} does not exist", .file.display())]
    FaultPastEnd { file: PathBuf, lines: u64, end: u64 },

    #[error("`{written}` is no path inside the project; write it without `..` or a leading `/`")]
    PathLeavesProject { written: String },
    #[error("the file `{written}` is not in {}; fix its path", .folder.display())]
    InputMissing { written: String, folder: PathBuf },
    #[error("`{written}` is a secret, or a link out of its folder; use a copy")]
    InputForbidden { written: String },
    #[error("`{written}` holds the expected answers; rename it if it does not")]
    InputHoldsAnswers { written: String },
    #[error(transparent)]
    InputFiles(#[from] ListFilesError),
}

fn id_remark(id: &Option<String>) -> String {
    id.as_ref().map(|id| format!(" (id {id})")).unwrap_or_default()
}

/// The library's message draws the pattern over several lines, and ends with the reason.
fn regex_reason(error: &regex::Error) -> String {
    error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ").into()
}
