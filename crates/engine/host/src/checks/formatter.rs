//! Formats a text before it is written, so that the file changes once and undo has all of it.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use gremio_agent::ToolContext;
use gremio_catalog::CheckerKind;
use gremio_sandbox::Piped;
use gremio_sys::encoding::Charset;
use gremio_sys::{diff, lock, text};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe;

use super::launch::Launcher;
use super::mirror::Mirror;
use super::programs::{self, Program};
use super::{Edited, MAX_BYTES};
use crate::files;
use crate::runner::{Runner, ending};

const TIME_LIMIT: Duration = Duration::from_secs(15);
const MAX_OUTPUT_BYTES: usize = 4 * MAX_BYTES;
const MAX_DIFF_BYTES: usize = 8000;
const MAX_COMPLAINT_LINES: usize = 6;

/// What a formatter made of a change. Each `note` is for the model.
pub(crate) enum Formatting {
    Unchanged,
    Changed {
        text: String,
        encoded: Vec<u8>,
        note: String,
    },
    /// The change has left something that the formatter cannot parse.
    Refused {
        note: String,
    },
}

/// The files that were formatted until a syntax error, each with a digest of the text that has the
/// error. They are formatted again when it is mended.
#[derive(Default)]
pub(super) struct Unfinished(Mutex<HashMap<PathBuf, String>>);

#[derive(Debug, thiserror::Error)]
enum FormatError {
    #[error("{0}")]
    Complaint(String),
    #[error("it gave no result in {} s", TIME_LIMIT.as_secs())]
    TimedOut,
    #[error("its result is not in UTF-8")]
    NotUtf8,
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Only a file that is new, or was formatted already, is formatted.
pub(crate) async fn format(
    runner: &Runner,
    context: &ToolContext,
    edited: &Edited,
    charset: Charset,
) -> Formatting {
    // The narrowest scope's comes last.
    let chosen = programs::choose(CheckerKind::Formatter, runner, context, edited).await.pop();
    let Some(program) = chosen else { return Formatting::Unchanged };
    let typed = text::with_line_feeds(&edited.new);
    let uses_crlf = files::uses_crlf(&edited.new);
    let with_own_ends =
        |text: &str| if uses_crlf { text.replace('\n', "\r\n") } else { text.to_owned() };
    let has_mixed_ends = with_own_ends(&typed) != edited.new;
    // A protected file holds exactly what a person approved.
    if has_mixed_ends || typed.trim().is_empty() || context.policy().guards(&edited.real) {
        return Formatting::Unchanged;
    }
    let given_up = format!("gave up {} in {}", program.title(), program.folder.display());
    if runner.has_done(&given_up) {
        return Formatting::Unchanged;
    }
    let Some(launcher) = Launcher::new(runner, context).await else { return Formatting::Unchanged };
    let root = &context.places().root;
    let formatter = Formatter { runner, launcher, program: &program, root, file: &edited.real };
    let name = &program.name;
    match formatter.format_change(edited.old.as_deref(), &typed).await {
        Ok(Outcome::Kept) => Formatting::Unchanged,
        Ok(Outcome::Unparsed(complaint)) => {
            Formatting::Refused { note: format!("{name} cannot format it now:\n{complaint}") }
        }
        Ok(Outcome::Formatted(formatted)) => {
            let text = with_own_ends(&formatted);
            let Ok(encoded) = charset.encode(&text) else { return Formatting::Unchanged };
            let patch = diff::unified(&typed, &formatted);
            let note = if patch.len() <= MAX_DIFF_BYTES.min(context.output_limit() / 2) {
                format!("{name} then formatted it:\n{}", patch.trim_end())
            } else {
                format!("{name} then changed many of its lines. Read it before you `edit` it.")
            };
            Formatting::Changed { text, encoded, note }
        }
        Err(error) => {
            if runner.is_new(&given_up) {
                let message =
                    format!("{} failed, and is off for this run: {error}", program.title());
                context.notice(&message).await;
            }
            Formatting::Unchanged
        }
    }
}

enum Outcome {
    Kept,
    Formatted(String),
    Unparsed(String),
}

/// One program, for one file. Its texts all have line feeds.
struct Formatter<'a> {
    runner: &'a Runner,
    launcher: Launcher,
    program: &'a Program,
    root: &'a Path,
    file: &'a Path,
}

impl Formatter<'_> {
    /// It fails if the fault is the formatter's, and not the text's.
    async fn format_change(&self, old: Option<&str>, new: &str) -> Result<Outcome, FormatError> {
        let unfinished = &self.runner.checks.unfinished.0;
        let result = self.attempt(new).await?;
        if result.as_deref() == Ok(new) {
            return Ok(Outcome::Kept);
        }
        let old = text::with_line_feeds(old.unwrap_or_default());
        let is_new = old.trim().is_empty();
        let was_unfinished = lock(unfinished).get(self.file) == Some(&text::sha256(&*old));
        let before = if is_new { None } else { Some(self.attempt(&old).await?) };
        let was_formatted = is_new
            || was_unfinished
            || before.as_ref().is_some_and(|was| was.as_deref() == Ok(&old));
        let complaint = match result {
            Ok(formatted) if was_formatted => return Ok(Outcome::Formatted(formatted)),
            Ok(_) => return Ok(Outcome::Kept),
            Err(complaint) => complaint,
        };
        let was_parsed = matches!(before, Some(Ok(_)));
        // One that refuses an empty text in the same words is wrongly set up.
        if !was_parsed && self.attempt("").await?.err().as_ref() == Some(&complaint) {
            return Err(FormatError::Complaint(complaint));
        }
        if was_formatted {
            lock(unfinished).insert(self.file.into(), text::sha256(new));
        }
        let is_news = is_new || was_parsed || was_unfinished;
        Ok(if is_news { Outcome::Unparsed(complaint) } else { Outcome::Kept })
    }

    /// The formatted text, or what the formatter has against it.
    async fn attempt(&self, text: &str) -> Result<Result<String, String>, FormatError> {
        match tokio::time::timeout(TIME_LIMIT, self.run(text)).await {
            Ok(Ok(formatted)) => Ok(Ok(formatted)),
            Ok(Err(FormatError::Complaint(complaint))) => Ok(Err(complaint)),
            Ok(Err(error)) => Err(error),
            Err(_) => Err(FormatError::TimedOut),
        }
    }

    async fn run(&self, text: &str) -> Result<String, FormatError> {
        let mut program = self.program.clone();
        let mut launcher = self.launcher.clone();
        let mut mirror = None;
        if !program.uses_stdin {
            let made = Mirror::new(self.runner.scratch(), self.root, self.file, text)?;
            program.folder = made.root().into();
            launcher = launcher.writing_in(made.root());
            mirror = Some(made);
        }
        let file = mirror.as_ref().map_or(self.file, |mirror| &mirror.file).to_string_lossy();
        for argument in &mut program.arguments {
            *argument = argument.replace("$FILE", &file);
        }
        let Piped { mut process, mut input, output, errors } =
            launcher.start(self.runner, &program)?;
        let given = if program.uses_stdin { text } else { "" };
        // One that fails may not read its input, and its status then tells.
        let give = async move { drop(input.write_all(given.as_bytes()).await) };
        let ((), output, errors) = tokio::join!(give, read_all(output), read_all(errors));
        let status = process.wait().await;
        let output = output?;
        if !status.as_ref().is_ok_and(|status| status.success()) {
            let said = [errors?, output].concat();
            let top = mirror.as_ref().map_or(self.root, Mirror::root);
            let said = String::from_utf8_lossy(&said).replace(&format!("{}/", top.display()), "");
            return Err(FormatError::Complaint(complaint(&said).unwrap_or(ending(&status))));
        }
        let bytes = mirror.as_ref().map_or(Ok(output), |mirror| mirror.read(MAX_OUTPUT_BYTES))?;
        let formatted = String::from_utf8(bytes).map_err(|_| FormatError::NotUtf8)?;
        // Some print nothing for a file that they are set to ignore.
        if formatted.trim().is_empty() {
            return Ok(text.into());
        }
        Ok(text::with_line_feeds(&formatted).into_owned())
    }
}

async fn read_all(pipe: pipe::Receiver) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    pipe.take(MAX_OUTPUT_BYTES as u64).read_to_end(&mut bytes).await?;
    if bytes.len() == MAX_OUTPUT_BYTES {
        return Err(io::Error::other("it printed far more than the file holds"));
    }
    Ok(bytes)
}

/// The start of what a formatter said, if it said anything.
fn complaint(said: &str) -> Option<String> {
    let lines = said.lines().filter(|line| !line.trim().is_empty()).take(MAX_COMPLAINT_LINES);
    let lines: Vec<String> = lines.map(|line| line.chars().take(200).collect()).collect();
    (!lines.is_empty()).then(|| lines.join("\n"))
}
