//! Rules, and how one file's rules decide.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{ArgumentsRegex, IgnoreList, Subject, Verdict, input};
use crate::Origin;
use crate::globs::Globs;
use crate::tools::{self, ByDefault};

/// The keys that widen the sandbox.
const SANDBOX_KEYS: [&str; 4] =
    [super::NETWORK, super::UNSANDBOXED, super::DEVICE_WRITE, super::CREDENTIAL];

#[derive(Clone, Debug)]
pub struct RuleSet {
    pub origin: Origin,
    /// Rules that wait for trust can restrict, but never widen what the others decide.
    pub trusted: bool,
    pub(super) order: Order,
    pub(super) rules: Vec<Rule>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Order {
    /// OpenCode: the last rule that matches.
    LastMatch,
    /// Claude Code: deny, then ask, then allow.
    Strictest,
    /// The last rule that matches, in a set that only restricts. See [`super::Limit`].
    Limit,
}

#[derive(Clone, Debug)]
pub(crate) struct Rule {
    /// May hold wildcards.
    pub key: String,
    pub pattern: Pattern,
    pub verdict: Verdict,
    /// As its author would recognise it. Empty when the whole file is the rule.
    pub written: String,
}

#[derive(Clone, Debug)]
pub(crate) enum Pattern {
    Any,
    /// `*` is any text, slashes included; `?` is one character if `marks`.
    Wildcard {
        text: String,
        marks: bool,
    },
    /// Gitignore's syntax. `anchor` is the whole pattern, when it names a place outside the project.
    Paths {
        globs: Globs,
        anchor: Option<PathBuf>,
        written: String,
    },
    Domain(String),
    /// A command that starts with one of the choices for each word.
    Words(Vec<Vec<String>>),
    /// A call that has this argument. The value may hold `*`.
    Parameter {
        name: String,
        value: String,
    },
    Arguments(ArgumentsRegex),
    Ignored(Arc<IgnoreList>),
}

impl RuleSet {
    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    /// Whether any of its rules matches any of `actions`, or might.
    pub fn is_about_any(&self, actions: &[super::Action], root: &Path) -> bool {
        let is_about = |key: &str, subject: &Subject| self.decide(key, subject, root).is_some();
        actions.iter().any(|super::Action { key, subject }| match subject {
            Subject::Unknown(_) => self.about(key).next().is_some(),
            Subject::Command { spellings, .. } => {
                is_about(key, subject)
                    || spellings.iter().any(|line| is_about(key, &Subject::Text(line.clone())))
            }
            Subject::Path(path) => {
                is_about(key, subject) || is_about(key, &Subject::Path(crate::resolve(path)))
            }
            subject => is_about(key, subject),
        })
    }

    /// Whether it lets through some of what it denies of `key`.
    pub(super) fn has_exceptions(&self, key: &str) -> bool {
        let excepts = |rule: &Rule| match &rule.pattern {
            Pattern::Ignored(list) => list.has_exceptions(),
            _ => rule.is_specific() && rule.verdict < Verdict::Deny,
        };
        match self.order {
            Order::Strictest => false,
            Order::LastMatch => self.about(key).any(excepts),
            Order::Limit => {
                self.about(key).skip_while(|rule| rule.verdict < Verdict::Deny).any(excepts)
            }
        }
    }

    /// The rules that could lift a restriction, as written.
    pub(crate) fn lifted(&self) -> Vec<&str> {
        let lifts = |rule: &&Rule| match rule.verdict {
            Verdict::Allow => self.order != Order::Limit,
            Verdict::Ask => self.order == Order::LastMatch,
            Verdict::Deny => false,
        };
        let mut lifted: Vec<&str> =
            self.rules.iter().filter(lifts).map(|rule| &*rule.written).collect();
        lifted.dedup();
        lifted
    }

    /// Whether it allows something that would ask, or pass down a denial, with no other rule around.
    pub(crate) fn lifts_defaults(&self) -> bool {
        let asks = |rule: &Rule| {
            let asking = tools::with_own_key().filter(|tool| tool.by_default != ByDefault::Allow);
            let mut keys = asking.map(|tool| tool.name).chain(SANDBOX_KEYS).chain([super::OUTSIDE]);
            keys.any(|key| rule.is_about(key))
        };
        let lifts = |rule: &Rule| {
            asks(rule)
                || rule.anchor().is_some()
                || rule.written.contains(".env")
                || (rule.key == "task" && rule.is_specific())
        };
        self.rules.iter().any(|rule| rule.verdict == Verdict::Allow && lifts(rule))
    }

    pub(crate) fn written(&self) -> String {
        self.rules.iter().map(|rule| format!("{}\n", rule.written)).collect()
    }

    pub(super) fn decide(&self, key: &str, subject: &Subject, root: &Path) -> Option<&Rule> {
        let mut matching = self.about(key).filter(|rule| rule.pattern.matches(key, subject, root));
        match self.order {
            Order::LastMatch | Order::Limit => matching.next_back(),
            Order::Strictest => matching.max_by_key(|rule| (rule.verdict, rule.is_specific())),
        }
    }

    pub(super) fn about(&self, key: &str) -> impl DoubleEndedIterator<Item = &Rule> {
        self.rules.iter().filter(move |rule| rule.is_about(key))
    }
}

impl Rule {
    pub fn new(key: &str, pattern: Pattern, verdict: Verdict, written: &str) -> Self {
        Self { key: key.into(), pattern, verdict, written: written.into() }
    }

    fn is_about(&self, key: &str) -> bool {
        // OpenCode's `"*"` was written without the sandbox in mind: it may tighten it, not lift it.
        let is_sandbox = SANDBOX_KEYS.contains(&key);
        let matches = key.split('|').any(|spelling| wildcard(&self.key, spelling, true));
        self.key == key || (matches && !(is_sandbox && self.verdict == Verdict::Allow))
    }

    pub fn is_specific(&self) -> bool {
        !matches!(self.pattern, Pattern::Any)
    }

    /// Whether it judges only a whole call's arguments, and so no command or path by itself.
    pub(super) fn is_about_a_parameter(&self) -> bool {
        matches!(self.pattern, Pattern::Parameter { .. })
    }

    /// The folder or file that it is about, if given from the filesystem's root or the home.
    pub fn anchor(&self) -> Option<&Path> {
        let pattern = match &self.pattern {
            Pattern::Wildcard { text, .. } if text.starts_with('/') => Path::new(text),
            Pattern::Paths { anchor, .. } => anchor.as_deref()?,
            _ => return None,
        };
        Some(crate::globs::literal_prefix(pattern))
    }
}

impl Pattern {
    pub(super) fn matches(&self, key: &str, subject: &Subject, root: &Path) -> bool {
        match (self, subject) {
            (Self::Any, _) => true,
            (Self::Wildcard { text, .. }, _) if text.is_empty() => false,
            (
                Self::Wildcard { text, marks },
                Subject::Text(line) | Subject::Command { line, .. },
            ) => {
                // `git push *` covers a bare `git push`.
                wildcard(text, line, *marks)
                    || text.strip_suffix(" *").is_some_and(|it| wildcard(it, line, *marks))
            }
            (Self::Wildcard { text, marks }, Subject::Path(path)) => {
                let matches = |form: &str| wildcard(text.trim_start_matches("./"), form, *marks);
                match path.strip_prefix(root) {
                    // The folders above the project must not make `*test*` match every file in it,
                    // yet `**/secrets/*` should match at its top.
                    Ok(inside) if !text.starts_with('/') => {
                        matches(&inside.to_string_lossy())
                            || matches(&format!("/{}", inside.display()))
                    }
                    _ => matches(&path.to_string_lossy()),
                }
            }
            (Self::Paths { globs, .. }, Subject::Path(path)) => globs.matches(path),
            (Self::Domain(domain), Subject::Text(url)) => wildcard(domain, host(url), false),
            (Self::Words(words), Subject::Text(line) | Subject::Command { line, .. }) => {
                input::starts_with_words(line, words)
            }
            // An exception by command must outrank a restriction by arguments in the whole call too.
            (Self::Words(words), Subject::Input(input)) => {
                input["command"].as_str().is_some_and(|line| input::starts_with_words(line, words))
            }
            (Self::Parameter { name, value }, Subject::Input(input)) => {
                input::has_parameter(input, name, value)
            }
            (Self::Arguments(regex), subject) => regex.matches(key, subject, root),
            (Self::Ignored(list), Subject::Path(path)) => list.lists(path),
            _ => false,
        }
    }
}

/// The host of a URL in the normal form that a URL parser prints.
pub(super) fn host(url: &str) -> &str {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let host = authority.rsplit('@').next().unwrap_or_default();
    let without_port = host.rsplit_once(':').filter(|(_, port)| !port.contains(']'));
    without_port.map_or(host, |(host, _)| host).trim_end_matches('.')
}

/// Whole-text match where `*` is any run of characters, and `?` any one if `marks`.
pub fn wildcard(pattern: &str, text: &str, marks: bool) -> bool {
    let mut pattern = pattern.chars();
    let mut text = text.chars();
    let mut retry = None;
    loop {
        match (pattern.next(), text.clone().next()) {
            (None, None) => return true,
            (Some('*'), _) => retry = Some((pattern.clone(), text.clone())),
            (Some(wanted), Some(got)) if wanted == got || (marks && wanted == '?') => {
                _ = text.next()
            }
            _ => {
                let Some((after_star, from)) = &mut retry else { return false };
                if from.next().is_none() {
                    return false;
                }
                (pattern, text) = (after_star.clone(), from.clone());
            }
        }
    }
}
