//! What a task's result is held to: exact checks, and assertions in prose.

use globset::{GlobBuilder, GlobMatcher};
use gremio_catalog::contract::PassFail;
use gremio_sys::text::one_line;
use regex::{Regex, RegexBuilder};
use serde_json::Value;

use super::entry::{Entry, Read};
use super::input::inside;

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
    pub(super) fn read(value: &Value, may_be_prose: bool) -> Read<Self> {
        if let Some(text) = value.as_str().filter(|it| may_be_prose && !it.trim().is_empty()) {
            return Ok(Self::prose(text));
        }
        let entry = Entry::of(value, r#"a check such as {"file": "a.txt", "contains": "b"}"#)?;
        let kinds: Vec<&str> = KINDS.into_iter().filter(|kind| entry.has(kind)).collect();
        let sentence = entry.text(&["text", "assertion", "check", "description"])?;
        let kind = match (&kinds[..], &sentence) {
            ([kind], _) => *kind,
            ([], Some(text)) if may_be_prose => {
                return entry.refuse_slips(&KINDS).map(|()| Self::prose(text));
            }
            ([], _) => {
                entry.refuse_slips(&KINDS)?;
                return Err(format!("it names no check; use one of {}", KINDS.join(", ")));
            }
            (several, _) => {
                return Err(format!("it has {}; write one check each", several.join(" and ")));
            }
        };
        let more: &[&str] = match kind {
            "command" => &["status"],
            "file" => &["exists"],
            "tool_used" | "tool_not_used" => &["with"],
            "agent" => &["prompt"],
            _ => &[],
        };
        let expects: &[&str] = if matches!(kind, "command" | "file") { &EXPECTS } else { &[] };
        entry.refuse_others(&[&[kind], more, expects, &LABELS].concat())?;
        let test = Test::read(kind, &entry)?;
        Ok(Self { text: entry.text(&LABELS)?.unwrap_or_else(|| test.sentence()), test })
    }

    pub fn is_judged(&self) -> bool {
        matches!(self.test, Test::Prose | Test::Agent { .. })
    }
}

impl Test {
    fn read(kind: &str, entry: &Entry) -> Read<Self> {
        let named = || entry.needed(&[kind]);
        Ok(match kind {
            "command" => Self::Command {
                line: named()?,
                status: entry.whole(&["status"], 0)?.unwrap_or(0),
                output: expects(entry)?,
            },
            "file" => {
                let exists = entry.flag("exists")?.unwrap_or(true);
                let content = expects(entry)?;
                if !exists && !content.is_empty() {
                    return Err(
                        "a file that does not exist has no content; drop one of them".into()
                    );
                }
                Self::File { pattern: glob(&named()?)?, exists, content }
            }
            "unchanged" => Self::Unchanged(glob(&named()?)?),
            "answer" => Self::Answer(match entry.0.get(kind) {
                Some(value @ Value::Object(_)) => {
                    let inner = Entry::of(value, "")?;
                    inner.refuse_others(&EXPECTS)?;
                    Some(expects(&inner)?).filter(|it| !it.is_empty()).ok_or(
                        "`answer` expects nothing; add `contains` or `matches` to it".to_string(),
                    )?
                }
                _ => vec![Expect::Contains(named()?)],
            }),
            "skill_loaded" | "skill_not_loaded" => {
                Self::Skill { name: named()?, loaded: kind == "skill_loaded" }
            }
            "tool_used" | "tool_not_used" => Self::Tool {
                name: named()?,
                with: entry.text(&["with"])?.as_deref().map(regex).transpose()?,
                used: kind == "tool_used",
            },
            "max_tokens" => Self::MaxTokens(entry.whole(&[kind], 1)?.unwrap_or(0)),
            "verdict" => Self::Verdict(verdict(&named()?)?),
            _ => Self::Agent { name: named()?, prompt: entry.text(&["prompt"])? },
        })
    }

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
            Self::File { pattern, exists, content } => match (exists, content.is_empty()) {
                (false, _) => format!("{} does not exist", pattern.glob()),
                (true, true) => format!("{} exists", pattern.glob()),
                (true, false) => format!("{} {}", pattern.glob(), all(content)),
            },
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

pub(super) fn verdict(written: &str) -> Read<PassFail> {
    match written.trim().to_uppercase().as_str() {
        "PASS" => Ok(PassFail::Pass),
        "FAIL" => Ok(PassFail::Fail),
        _ => Err(format!("`verdict` is `{}`; write PASS or FAIL", one_line(written, 40))),
    }
}

fn expects(entry: &Entry) -> Read<Vec<Expect>> {
    let mut all = Vec::new();
    for key in EXPECTS {
        for text in entry.texts(key)? {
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

fn regex(pattern: &str) -> Read<Regex> {
    RegexBuilder::new(pattern).multi_line(true).build().map_err(|error| {
        let cause = error.to_string();
        let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
        format!("`{}` is no regular expression ({cause}); fix or escape it", one_line(pattern, 60))
    })
}

fn glob(pattern: &str) -> Read<GlobMatcher> {
    let path = inside(pattern)?;
    let glob = GlobBuilder::new(&path.to_string_lossy()).literal_separator(true).build();
    glob.map(|it| it.compile_matcher()).map_err(|error| format!("{error}; fix the pattern"))
}
