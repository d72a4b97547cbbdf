//! The checks that need no model.

use std::path::{Path, PathBuf};

use globset::GlobMatcher;
use gremio_agent::ThreadId;
use gremio_catalog::{builtin_tools, fields};
use gremio_host::Checked;
use gremio_sys::text::{self, one_line};

use crate::copy::{Slot, Survey};
use crate::play::{TrialContext, Work};
use crate::suite::{Expect, Test};
use crate::trial::cut;

/// Whether it passed, and the evidence.
pub(crate) type Ruling = (bool, String);

pub(crate) struct Facts<'a> {
    pub scene: &'a TrialContext,
    pub slot: &'a Slot<'a>,
    pub survey: &'a Survey,
    pub work: &'a Work,
    pub tokens: Option<u64>,
}

impl Facts<'_> {
    /// `None` for a check that a judge decides. Fails when it cannot be made.
    pub async fn decide(&self, test: &Test) -> Result<Option<Ruling>, String> {
        let work = self.work;
        Ok(Some(match test {
            Test::Prose | Test::Agent { .. } => return Ok(None),
            Test::Command { line, status, output: expects } => {
                let Checked { code, output } = self
                    .scene
                    .machine
                    .check(line, &ThreadId::random())
                    .await
                    .map_err(|error| error.to_string())?;
                match code.map(i64::from) == i64::try_from(*status).ok() {
                    true if expects.is_empty() => (true, format!("it exited with {status}")),
                    true => holds(expects, "the output", &output),
                    false if code == Some(0) => {
                        (false, format!("it exited with 0\n{}", cut(&output, 2000)))
                    }
                    false => (false, cut(output.trim(), 2000)),
                }
            }
            Test::File { pattern, exists, content } => self.file(pattern, *exists, content),
            Test::Unchanged(pattern) => match self.matching(pattern, self.survey.changed()).first()
            {
                Some(path) => (false, format!("{} changed", path.display())),
                None => (true, "no such file changed".into()),
            },
            Test::Answer(expects) => holds(expects, "the answer", &work.answer),
            Test::Skill { name, loaded } => {
                let taken =
                    if work.taken.is_empty() { "nothing".into() } else { work.taken.join(", ") };
                (work.taken.contains(name) == *loaded, format!("it loaded {taken}"))
            }
            Test::Tool { name, with, used } => {
                let is_meant = |(tool, input): &&(String, serde_json::Value)| {
                    let is_same = tool.eq_ignore_ascii_case(name)
                        || builtin_tools(tool).iter().any(|it| builtin_tools(name).contains(it));
                    let mut values =
                        input.as_object().into_iter().flatten().map(|(_, it)| fields::text(it));
                    is_same
                        && with.as_ref().is_none_or(|with| values.any(|text| with.is_match(&text)))
                };
                match work.calls.iter().find(is_meant) {
                    Some((tool, input)) => {
                        (*used, one_line(&format!("it called {tool} {input}"), 200))
                    }
                    None => (
                        !used,
                        format!(
                            "there is no such call among {}",
                            text::count(work.calls.len(), "call")
                        ),
                    ),
                }
            }
            Test::MaxTokens(most) => {
                let tokens = self.tokens.ok_or(
                    "the harness does not report all its tokens, so `max_tokens` cannot be checked",
                )?;
                (tokens <= *most, format!("it took {} tokens", text::thousands(tokens)))
            }
            Test::Verdict(verdict) => (
                work.verdict == Some(*verdict),
                format!("it answered: {}", one_line(&work.answer, 200)),
            ),
        }))
    }

    /// Sorted, and relative to the folder that the trial starts in.
    fn matching(
        &self,
        pattern: &GlobMatcher,
        files: impl Iterator<Item = PathBuf>,
    ) -> Vec<PathBuf> {
        let start = &self.scene.catalog.places.cwd;
        let written = Path::new(pattern.glob().glob());
        let inside = files.filter_map(|file| Some(file.strip_prefix(start).ok()?.to_path_buf()));
        // Some names have brackets, and a folder stands for what it holds.
        let mut found: Vec<PathBuf> =
            inside.filter(|it| it.starts_with(written) || pattern.is_match(it)).collect();
        found.sort();
        found
    }

    fn file(&self, pattern: &GlobMatcher, exists: bool, content: &[Expect]) -> Ruling {
        let found = self.matching(pattern, self.survey.files());
        let Some(first) = found.first() else {
            return (!exists, format!("no file matches {}", pattern.glob()));
        };
        if content.is_empty() {
            return (exists, format!("{} exists", first.display()));
        }
        let rulings = found.iter().map(|path| {
            let bytes = self.slot.read(&self.scene.catalog.places.cwd.join(path));
            match bytes.as_deref().and_then(text::decode) {
                Some(text) => holds(content, &path.to_string_lossy(), &text),
                None => (
                    false,
                    format!(
                        "{} is binary, too large, or a link out of the project",
                        path.display()
                    ),
                ),
            }
        });
        rulings.min_by_key(|(passed, _)| *passed).unwrap_or_default()
    }
}

/// The first expectation that fails, or else what shows the first to hold.
fn holds(expects: &[Expect], name: &str, text: &str) -> Ruling {
    let ruling = |expect: &Expect| {
        let (found, is_wanted) = match expect {
            Expect::Contains(part) => (text.find(part), true),
            Expect::Lacks(part) => (text.find(part), false),
            Expect::Matches(pattern) => (pattern.find(text).map(|it| it.start()), true),
            Expect::NotMatches(pattern) => (pattern.find(text).map(|it| it.start()), false),
            Expect::Equals(whole) => {
                return (
                    text.trim() == whole.trim(),
                    format!("{name} is: {}", one_line(text, 200)),
                );
            }
        };
        let evidence = match found {
            Some(at) => {
                let number = text[..at].matches('\n').count();
                format!(
                    "{name}, line {}: {}",
                    number + 1,
                    one_line(text.lines().nth(number).unwrap_or_default(), 200)
                )
            }
            None => format!("{name} has no `{}`", one_line(expect.text(), 80)),
        };
        (found.is_some() == is_wanted, evidence)
    };
    expects.iter().map(ruling).min_by_key(|(passed, _)| *passed).unwrap_or_default()
}
