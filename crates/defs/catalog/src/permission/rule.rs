//! Rules, and how one file's rules decide.

use std::path::Path;

use super::pattern::Pattern;
use super::slips::StrayKey;
use super::{Action, CREDENTIAL, DEVICE_WRITE, NETWORK, OUTSIDE, Subject, UNSANDBOXED, Verdict};
use crate::tools::{self, ByDefault};
use crate::{Origin, resolve};

/// The keys that widen the sandbox.
const SANDBOX_KEYS: [&str; 4] = [NETWORK, UNSANDBOXED, DEVICE_WRITE, CREDENTIAL];

/// The rules of one file, in one grammar.
#[derive(Clone, Debug)]
pub struct RuleSet {
    pub origin: Origin,
    /// Rules that wait for trust can restrict, but never widen what the others decide.
    pub trusted: bool,
    pub(super) order: Order,
    pub(super) rules: Vec<Rule>,
    /// The keys at the top of the file that were taken as restrictions.
    pub(super) stray_keys: Vec<StrayKey>,
}

/// Which rule of a set decides, when several match.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Order {
    /// The last one decides, as in OpenCode.
    LastMatch,
    /// `deny` comes before `ask`, and `ask` before `allow`, as in Claude Code.
    Strictest,
    /// The last one decides, in a set that only restricts. See [`super::Limit`].
    Limit,
}

#[derive(Clone, Debug)]
pub(crate) struct Rule {
    /// The permission key that the rule is about. It may hold wildcards.
    pub key: String,
    pub pattern: Pattern,
    pub verdict: Verdict,
    /// The rule as its author would recognise it. It is empty when the whole file is the rule.
    pub written: String,
}

impl RuleSet {
    /// Whether both are of one file, and say the same.
    pub(crate) fn reads_like(&self, other: &Self) -> bool {
        let same = |(one, other): (&Rule, &Rule)| {
            (&one.written, one.verdict) == (&other.written, other.verdict)
        };
        (&self.origin.path, self.rules.len()) == (&other.origin.path, other.rules.len())
            && self.rules.iter().zip(&other.rules).all(same)
    }

    /// The text of the ignore file that it was made from, if it was.
    pub(super) fn ignored(&self) -> Option<&str> {
        match &self.rules.first()?.pattern {
            Pattern::Ignored(list) => Some(list.text()),
            _ => None,
        }
    }

    pub(super) fn new(origin: &Origin, order: Order, rules: Vec<Rule>) -> Self {
        Self { origin: origin.clone(), trusted: true, order, rules, stray_keys: Vec::new() }
    }

    /// A set in which `deny` comes before `ask`, and `ask` before `allow`.
    pub(crate) fn strictest_of(origin: &Origin, rules: Vec<Rule>) -> Self {
        Self::new(origin, Order::Strictest, rules)
    }

    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    /// Whether any of its rules matches any of `actions`, or might.
    pub fn is_about_any(&self, actions: &[Action], root: &Path) -> bool {
        actions.iter().any(|action| self.is_about_action(action, root))
    }

    fn is_about_action(&self, action: &Action, root: &Path) -> bool {
        let matches = |subject: &Subject| self.decide(&action.key, subject, root).is_some();
        if matches(&action.subject) {
            return true;
        }
        match &action.subject {
            Subject::Unknown(_) => self.about(&action.key).next().is_some(),
            Subject::Command { spellings, .. } => {
                spellings.iter().any(|line| matches(&Subject::Text(line.clone())))
            }
            Subject::Path(path) => matches(&Subject::Path(resolve(path))),
            Subject::Whole | Subject::Tool | Subject::Input(_) | Subject::Text(_) => false,
        }
    }

    /// Whether the set lets through some of what it denies of `key`.
    pub(super) fn has_exceptions(&self, key: &str) -> bool {
        let is_exception = |rule: &Rule| match &rule.pattern {
            Pattern::Ignored(list) => list.has_exceptions(),
            _ => rule.is_specific() && rule.verdict < Verdict::Deny,
        };
        match self.order {
            Order::Strictest => false,
            Order::LastMatch => self.about(key).any(is_exception),
            Order::Limit => {
                self.about(key).skip_while(|rule| rule.verdict < Verdict::Deny).any(is_exception)
            }
        }
    }

    /// The rules that could lift a restriction, as they are written.
    pub(crate) fn lifted(&self) -> Vec<&str> {
        let could_lift = |rule: &&Rule| match rule.verdict {
            Verdict::Allow => self.order != Order::Limit,
            Verdict::Ask => self.order == Order::LastMatch,
            Verdict::Deny => false,
        };
        let mut lifted: Vec<&str> =
            self.rules.iter().filter(could_lift).map(|rule| rule.written.as_str()).collect();
        lifted.dedup();
        lifted
    }

    /// Whether the set would change anything if there were no other rule around.
    pub(crate) fn lifts_defaults(&self) -> bool {
        self.rules.iter().any(Rule::lifts_a_default)
    }

    /// All the rules as they are written, one to a line.
    pub(crate) fn written(&self) -> String {
        self.rules.iter().map(|rule| format!("{}\n", rule.written)).collect()
    }

    /// The rule that decides on a subject, if any matches it. `root` is the project's.
    pub(super) fn decide(&self, key: &str, subject: &Subject, root: &Path) -> Option<&Rule> {
        let mut matching = self.about(key).filter(|rule| rule.pattern.matches(key, subject, root));
        match self.order {
            Order::LastMatch | Order::Limit => matching.next_back(),
            Order::Strictest => matching.max_by_key(|rule| (rule.verdict, rule.is_specific())),
        }
    }

    /// The rules about `key`, in order.
    pub(super) fn about(&self, key: &str) -> impl DoubleEndedIterator<Item = &Rule> {
        self.rules.iter().filter(move |rule| rule.is_about(key))
    }
}

impl Rule {
    pub fn new(key: &str, pattern: Pattern, verdict: Verdict, written: &str) -> Self {
        Self { key: key.into(), pattern, verdict, written: written.into() }
    }

    fn is_about(&self, key: &str) -> bool {
        if self.key == key {
            return true;
        }
        // OpenCode's `"*"` was written without the sandbox in mind: it may tighten it, not lift it.
        if self.verdict == Verdict::Allow && SANDBOX_KEYS.contains(&key) {
            return false;
        }
        key.split('|').any(|spelling| super::wildcard(&self.key, spelling, true))
    }

    /// Whether it asks or denies.
    pub fn restricts(&self) -> bool {
        self.verdict > Verdict::Allow
    }

    /// Whether it is about some subjects only, and not its whole key.
    pub fn is_specific(&self) -> bool {
        !matches!(self.pattern, Pattern::Any)
    }

    /// Whether it judges only a whole call's arguments, and so no command or path by itself.
    pub(super) fn is_about_a_parameter(&self) -> bool {
        matches!(self.pattern, Pattern::Parameter { .. })
    }

    /// Whether its author had `.env` files in mind.
    pub(super) fn names_env_files(&self) -> bool {
        self.written.contains(".env")
    }

    /// The folder or file that it is about, if that is given from the filesystem's root or the
    /// home.
    pub fn anchor(&self) -> Option<&Path> {
        let pattern = match &self.pattern {
            Pattern::Wildcard { text, .. } if text.starts_with('/') => Path::new(text),
            Pattern::Paths { anchor, .. } => anchor.as_deref()?,
            _ => return None,
        };
        Some(crate::globs::literal_prefix(pattern))
    }

    /// Whether it allows what would be asked by default, or frees a subagent of its parent's
    /// denials.
    fn lifts_a_default(&self) -> bool {
        if self.verdict != Verdict::Allow {
            return false;
        }
        let tools = tools::with_own_key().filter(|tool| tool.by_default != ByDefault::Allow);
        let mut keys_that_ask = tools.map(|tool| tool.name).chain(SANDBOX_KEYS).chain([OUTSIDE]);
        keys_that_ask.any(|key| self.is_about(key))
            || self.anchor().is_some()
            || self.names_env_files()
            || (self.key == "task" && self.is_specific())
    }
}
