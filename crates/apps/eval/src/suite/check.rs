//! What a task's result is held to: exact checks, and assertions in prose.

use globset::{GlobBuilder, GlobMatcher};
use gremio_catalog::contract::PassFail;
use gremio_sys::text::one_line;
use regex::{Regex, RegexBuilder};
use serde_json::Value;

use super::SuiteError;
use super::input::relative_path;
use super::object::JsonObject;

/// A check is an object with exactly one of these keys.
const KINDS: [&str; 11] = [
    "command",
    "file",
    "unchanged",
    "answer",
    "skill_loaded",
    "skill_not_loaded",
    "tool_used",
    "tool_not_used",
    "max_tokens",
    "verdict",
    "agent",
];
const EXPECTS: [&str; 5] = ["contains", "lacks", "matches", "not_matches", "equals"];
/// These keys give a check a sentence of its own, for reports.
const LABELS: [&str; 3] = ["text", "description", "name"];

#[derive(Clone)]
pub(crate) struct Check {
    pub text: String,
    pub test: Test,
}

#[derive(Clone)]
pub(crate) enum Test {
    Prose,
    Agent { name: String, prompt: Option<String> },
    Command { line: String, status: u64, output: Vec<Expect> },
    File { pattern: GlobMatcher, exists: bool, content: Vec<Expect> },
    Unchanged(GlobMatcher),
    Answer(Vec<Expect>),
    Skill { name: String, loaded: bool },
    Tool { name: String, with: Option<Regex>, used: bool },
    MaxTokens(u64),
    Verdict(PassFail),
}

/// What a text is expected to be like.
#[derive(Clone)]
pub(crate) enum Expect {
    Contains(String),
    Lacks(String),
    Matches(Regex),
    NotMatches(Regex),
    Equals(String),
}

impl Expect {
    pub fn text(&self) -> &str {
        match self {
            Self::Contains(text) | Self::Lacks(text) | Self::Equals(text) => text,
            Self::Matches(pattern) | Self::NotMatches(pattern) => pattern.as_str(),
        }
    }

    fn clause(&self) -> String {
        let verb = match self {
            Self::Contains(_) => "contains",
            Self::Lacks(_) => "lacks",
            Self::Matches(_) => "matches",
            Self::NotMatches(_) => "does not match",
            Self::Equals(_) => "equals",
        };
        format!("{verb} `{}`", one_line(self.text(), 80))
    }
}

impl Check {
    pub(super) fn prose(text: &str) -> Self {
        Self { text: text.trim().into(), test: Test::Prose }
    }

    /// With `may_be_prose`, an object that names no exact check is another tool's assertion.
    pub(super) fn read(value: &Value, may_be_prose: bool) -> Result<Self, SuiteError> {
        if may_be_prose
            && let Some(text) = value.as_str()
            && !text.trim().is_empty()
        {
            return Ok(Self::prose(text));
        }
        let object =
            JsonObject::of(value, r#"a check such as {"file": "a.txt", "contains": "b"}"#)?;
        let kinds: Vec<&str> = KINDS.into_iter().filter(|kind| object.has(kind)).collect();
        let sentence = object.text(&["text", "assertion", "check", "description"])?;
        let kind = match kinds[..] {
            [kind] => kind,
            [] => {
                object.refuse_misspelt_keys(&KINDS)?;
                return match sentence {
                    Some(text) if may_be_prose => Ok(Self::prose(&text)),
                    _ => Err(SuiteError::NoCheck { kinds: &KINDS }),
                };
            }
            _ => return Err(SuiteError::SeveralChecks { kinds }),
        };
        let more: &[&str] = match kind {
            "command" => &["status"],
            "file" => &["exists"],
            "tool_used" | "tool_not_used" => &["with"],
            "agent" => &["prompt"],
            _ => &[],
        };
        let expects: &[&str] = if matches!(kind, "command" | "file") { &EXPECTS } else { &[] };
        object.refuse_unknown_keys(&[&[kind], more, expects, &LABELS].concat())?;
        let test = Test::read(kind, &object)?;
        Ok(Self { text: object.text(&LABELS)?.unwrap_or_else(|| test.sentence()), test })
    }

    pub fn is_command(&self) -> bool {
        matches!(self.test, Test::Command { .. })
    }

    pub fn is_judged(&self) -> bool {
        matches!(self.test, Test::Prose | Test::Agent { .. })
    }
}

impl Test {
    fn read(kind: &'static str, object: &JsonObject) -> Result<Self, SuiteError> {
        let named = || object.required_text(&[kind]);
        Ok(match kind {
            "command" => Self::Command {
                line: named()?,
                status: object.whole_number(&["status"], 0)?.unwrap_or(0),
                output: expects(object)?,
            },
            "file" => {
                let exists = object.flag("exists")?.unwrap_or(true);
                let content = expects(object)?;
                if !exists && !content.is_empty() {
                    return Err(SuiteError::ContentOfAbsentFile);
                }
                Self::File { pattern: glob(&named()?)?, exists, content }
            }
            "unchanged" => Self::Unchanged(glob(&named()?)?),
            "answer" => match object.fields.get(kind) {
                Some(value @ Value::Object(_)) => {
                    let inner = JsonObject::of(value, "")?;
                    inner.refuse_unknown_keys(&EXPECTS)?;
                    let expects = expects(&inner)?;
                    if expects.is_empty() {
                        return Err(SuiteError::AnswerExpectsNothing);
                    }
                    Self::Answer(expects)
                }
                _ => Self::Answer(vec![Expect::Contains(named()?)]),
            },
            "skill_loaded" | "skill_not_loaded" => {
                Self::Skill { name: named()?, loaded: kind == "skill_loaded" }
            }
            "tool_used" | "tool_not_used" => Self::Tool {
                name: named()?,
                with: object.text(&["with"])?.as_deref().map(regex).transpose()?,
                used: kind == "tool_used",
            },
            "max_tokens" => Self::MaxTokens(object.whole_number(&[kind], 1)?.unwrap_or(0)),
            "verdict" => Self::Verdict(verdict(&named()?)?),
            _ => Self::Agent { name: named()?, prompt: object.text(&["prompt"])? },
        })
    }

    /// What a report calls a check that has no sentence of its own.
    fn sentence(&self) -> String {
        let all = |expects: &[Expect]| {
            expects.iter().map(Expect::clause).collect::<Vec<_>>().join(" and ")
        };
        let not = |yes: &bool| if *yes { "" } else { "not " };
        match self {
            Self::Prose => String::new(),
            Self::Agent { name, .. } => format!("The agent `{name}` answers PASS"),
            Self::Command { line, status, output } if output.is_empty() => {
                format!("`{line}` exits with {status}")
            }
            Self::Command { line, status, output } => {
                format!("`{line}` exits with {status}, and its output {}", all(output))
            }
            Self::File { pattern, exists: false, .. } => {
                format!("{} does not exist", pattern.glob())
            }
            Self::File { pattern, content, .. } if content.is_empty() => {
                format!("{} exists", pattern.glob())
            }
            Self::File { pattern, content, .. } => format!("{} {}", pattern.glob(), all(content)),
            Self::Unchanged(pattern) => format!("{} is unchanged", pattern.glob()),
            Self::Answer(expects) => format!("The answer {}", all(expects)),
            Self::Skill { name, loaded } => format!("The skill `{name}` is {}loaded", not(loaded)),
            Self::Tool { name, with, used } => {
                let with = with.as_ref().map(|with| format!(" with `{with}`")).unwrap_or_default();
                format!("The tool `{name}` is {}used{with}", not(used))
            }
            Self::MaxTokens(most) => format!("It takes at most {most} tokens"),
            Self::Verdict(PassFail::Pass) => "The verdict is PASS".into(),
            Self::Verdict(PassFail::Fail) => "The verdict is FAIL".into(),
        }
    }
}

pub(super) fn verdict(written: &str) -> Result<PassFail, SuiteError> {
    match written.trim().to_uppercase().as_str() {
        "PASS" => Ok(PassFail::Pass),
        "FAIL" => Ok(PassFail::Fail),
        _ => Err(SuiteError::InvalidVerdict { written: written.into() }),
    }
}

fn expects(object: &JsonObject) -> Result<Vec<Expect>, SuiteError> {
    let mut all = Vec::new();
    for key in EXPECTS {
        for text in object.texts(key)? {
            let text = text.replace("\r\n", "\n");
            all.push(match key {
                "contains" => Expect::Contains(text),
                "lacks" => Expect::Lacks(text),
                "matches" => Expect::Matches(regex(&text)?),
                "not_matches" => Expect::NotMatches(regex(&text)?),
                _ => Expect::Equals(text),
            });
        }
    }
    Ok(all)
}

fn regex(pattern: &str) -> Result<Regex, SuiteError> {
    RegexBuilder::new(pattern)
        .multi_line(true)
        .build()
        .map_err(|source| SuiteError::InvalidRegex { pattern: pattern.into(), source })
}

fn glob(pattern: &str) -> Result<GlobMatcher, SuiteError> {
    let path = relative_path(pattern)?;
    let glob = GlobBuilder::new(&path.to_string_lossy()).literal_separator(true).build();
    Ok(glob?.compile_matcher())
}
