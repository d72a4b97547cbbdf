//! The checks that need no model.

use std::path::{Path, PathBuf};

use globset::GlobMatcher;
use gremio_catalog::{builtin_tools, fields};
use gremio_host::Checked;
use gremio_sys::text::{self, one_line};
use regex::Regex;

use crate::conversation::{AgentWork, ToolUse, TrialContext};
use crate::error::TrialError;
use crate::suite::{Expect, Test};
use crate::trial::{CheckOutcome, cut_middle};
use crate::workspace::{TreeChanges, WorkerCopy};

/// The most of a failed command's output that is kept as evidence.
const MAX_OUTPUT_BYTES: usize = 2000;

/// All that the exact checks of one trial look at.
pub(crate) struct ExactGrader<'a> {
    pub context: &'a TrialContext,
    pub copy: &'a WorkerCopy<'a>,
    pub tree: &'a TreeChanges,
    pub work: &'a AgentWork,
    pub tokens: Option<u64>,
}

impl ExactGrader<'_> {
    /// Returns `None` for a check that a judge decides. Fails when the check cannot be made.
    pub async fn grade(&self, test: &Test) -> Result<Option<CheckOutcome>, TrialError> {
        let outcome = match test {
            Test::Prose | Test::Agent { .. } => return Ok(None),
            Test::Command { line, status, output } => self.command(line, *status, output).await?,
            Test::File { pattern, exists, content } => self.file(pattern, *exists, content),
            Test::Unchanged(pattern) => self.unchanged(pattern),
            Test::Answer(expects) => check_text(expects, "the answer", &self.work.answer),
            Test::Skill { name, loaded } => self.skill(name, *loaded),
            Test::Tool { name, with, used } => self.tool(name, with.as_ref(), *used),
            Test::MaxTokens(max_tokens) => {
                let tokens = self.tokens.ok_or(TrialError::TokensUnknown)?;
                let evidence = format!("it took {} tokens", text::thousands(tokens));
                CheckOutcome::new(tokens <= *max_tokens, evidence)
            }
            Test::Verdict(verdict) => {
                let evidence = format!("it answered: {}", one_line(&self.work.answer, 200));
                CheckOutcome::new(self.work.verdict == Some(*verdict), evidence)
            }
        };
        Ok(Some(outcome))
    }

    async fn command(
        &self,
        line: &str,
        status: u64,
        expects: &[Expect],
    ) -> Result<CheckOutcome, TrialError> {
        let Checked { code, output } = self.context.shell(line).await?;
        let has_status = code.map(i64::from) == i64::try_from(status).ok();
        Ok(if has_status && expects.is_empty() {
            CheckOutcome::pass(format!("it exited with {status}"))
        } else if has_status {
            check_text(expects, "the output", &output)
        } else if code == Some(0) {
            let output = cut_middle(&output, MAX_OUTPUT_BYTES);
            CheckOutcome::fail(format!("it exited with 0\n{output}"))
        } else {
            CheckOutcome::fail(cut_middle(output.trim(), MAX_OUTPUT_BYTES))
        })
    }

    fn file(&self, pattern: &GlobMatcher, exists: bool, expects: &[Expect]) -> CheckOutcome {
        let paths = self.matching(pattern, self.tree.files());
        let Some(first) = paths.first() else {
            return CheckOutcome::new(!exists, format!("no file matches {}", pattern.glob()));
        };
        if expects.is_empty() {
            return CheckOutcome::new(exists, format!("{} exists", first.display()));
        }
        first_failure_or_first(paths.iter().map(|path| self.file_content(path, expects)))
    }

    fn file_content(&self, path: &Path, expects: &[Expect]) -> CheckOutcome {
        let bytes = self.copy.read(&self.context.catalog.places.cwd.join(path));
        match bytes.as_deref().and_then(text::decode) {
            Some(text) => check_text(expects, &path.to_string_lossy(), &text),
            None => CheckOutcome::fail(format!(
                "{} is binary, too large, or a link out of the project",
                path.display()
            )),
        }
    }

    fn unchanged(&self, pattern: &GlobMatcher) -> CheckOutcome {
        match self.matching(pattern, self.tree.changed()).first() {
            Some(path) => CheckOutcome::fail(format!("{} changed", path.display())),
            None => CheckOutcome::pass("no such file changed"),
        }
    }

    fn skill(&self, name: &String, should_load: bool) -> CheckOutcome {
        let taken = &self.work.taken;
        let names = if taken.is_empty() { "nothing".into() } else { taken.join(", ") };
        CheckOutcome::new(taken.contains(name) == should_load, format!("it loaded {names}"))
    }

    fn tool(&self, name: &str, with: Option<&Regex>, should_use: bool) -> CheckOutcome {
        let calls = &self.work.calls;
        match calls.iter().find(|call| is_call_of(call, name, with)) {
            Some(ToolUse { tool, input }) => {
                CheckOutcome::new(should_use, one_line(&format!("it called {tool} {input}"), 200))
            }
            None => {
                let calls = text::count(calls.len(), "call");
                CheckOutcome::new(!should_use, format!("there is no such call among {calls}"))
            }
        }
    }

    /// Those of `files` that match, sorted, and relative to the folder that the trial starts in.
    fn matching(
        &self,
        pattern: &GlobMatcher,
        files: impl Iterator<Item = PathBuf>,
    ) -> Vec<PathBuf> {
        let start = &self.context.catalog.places.cwd;
        let literal = Path::new(pattern.glob().glob());
        let mut matching = Vec::new();
        for file in files {
            let Ok(path) = file.strip_prefix(start) else { continue };
            // Some names have brackets, and a folder stands for what it holds.
            if path.starts_with(literal) || pattern.is_match(path) {
                matching.push(path.to_path_buf());
            }
        }
        matching.sort();
        matching
    }
}

/// Whether `call` is of the tool `name`, by any harness's name for it, with a matching argument.
fn is_call_of(call: &ToolUse, name: &str, with: Option<&Regex>) -> bool {
    let is_same_tool = call.tool.eq_ignore_ascii_case(name)
        || builtin_tools(&call.tool).iter().any(|builtin| builtin_tools(name).contains(builtin));
    let mut arguments = call.input.as_object().into_iter().flat_map(|object| object.values());
    is_same_tool
        && with.is_none_or(|with| arguments.any(|value| with.is_match(&fields::text(value))))
}

fn first_failure_or_first(outcomes: impl Iterator<Item = CheckOutcome>) -> CheckOutcome {
    outcomes.min_by_key(|outcome| outcome.passed).unwrap_or_default()
}

/// `name` is what the evidence calls the text.
fn check_text(expects: &[Expect], name: &str, text: &str) -> CheckOutcome {
    first_failure_or_first(expects.iter().map(|expect| check_expectation(expect, name, text)))
}

fn check_expectation(expect: &Expect, name: &str, text: &str) -> CheckOutcome {
    let offset = match expect {
        Expect::Contains(part) | Expect::Lacks(part) => text.find(part),
        Expect::Matches(pattern) | Expect::NotMatches(pattern) => {
            pattern.find(text).map(|found| found.start())
        }
        Expect::Equals(whole) => {
            let evidence = format!("{name} is: {}", one_line(text, 200));
            return CheckOutcome::new(text.trim() == whole.trim(), evidence);
        }
    };
    let evidence = match offset {
        Some(offset) => {
            let index = text[..offset].matches('\n').count();
            let line = text.lines().nth(index).unwrap_or_default();
            format!("{name}, line {}: {}", index + 1, one_line(line, 200))
        }
        None => format!("{name} has no `{}`", one_line(expect.text(), 80)),
    };
    let should_be_found = matches!(expect, Expect::Contains(_) | Expect::Matches(_));
    CheckOutcome::new(offset.is_some() == should_be_found, evidence)
}
