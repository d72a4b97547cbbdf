//! Rules as plain data, for writing them in another grammar.

use super::Verdict;
use super::pattern::Pattern;
use super::rule::{Order, Rule, RuleSet};

/// One rule.
#[derive(Clone, Debug, PartialEq)]
pub struct Clause {
    /// The permission key that the rule is about. It may hold wildcards.
    pub key: String,
    pub reach: Reach,
    pub verdict: Verdict,
    pub written: String,
}

/// The subjects that a rule is about.
#[derive(Clone, Debug, PartialEq)]
pub enum Reach {
    Any,
    /// A text in which `*` is any text, slashes included.
    Wildcard(String),
    /// Paths, in Claude Code's variant of gitignore's syntax.
    Paths(String),
    Domain(String),
    /// A pattern that only the grammar which it was written in can express.
    Other,
}

impl RuleSet {
    /// The rules, ordered so that the last one that matches decides.
    pub fn clauses(&self) -> Vec<Clause> {
        let clause = |rule: &Rule| Clause {
            key: rule.key.clone(),
            reach: match &rule.pattern {
                Pattern::Any => Reach::Any,
                Pattern::Wildcard { text, .. } => Reach::Wildcard(text.clone()),
                Pattern::Paths { written, .. } => Reach::Paths(written.clone()),
                Pattern::Domain(domain) => Reach::Domain(domain.clone()),
                Pattern::Words(_)
                | Pattern::Parameter { .. }
                | Pattern::Arguments(_)
                | Pattern::Ignored(_) => Reach::Other,
            },
            verdict: rule.verdict,
            written: rule.written.clone(),
        };
        let mut clauses: Vec<Clause> = self.rules.iter().map(clause).collect();
        if self.order == Order::Strictest {
            clauses.sort_by_key(|clause| clause.verdict);
        }
        clauses
    }
}
