//! Builds the rule sets that only take access away.
//!
//! Most harnesses' restrictions are read as limits. A limit is judged by itself, after all other
//! rules, and can only make their verdict stricter. Its `allow` rules are exceptions to its own
//! restrictions and grant nothing, so a limit needs no trust and nothing lifts it.

use super::pattern::Pattern;
use super::rule::{Order, Rule, RuleSet};
use super::{CREDENTIAL, NETWORK, Verdict};
use crate::Origin;

pub(crate) struct Limit {
    origin: Origin,
    /// Each rule with its rank.
    rules: Vec<(i64, Rule)>,
}

impl Limit {
    pub fn new(origin: &Origin) -> Self {
        Self { origin: origin.clone(), rules: Vec::new() }
    }

    /// Of the rules that match, the highest `rank` decides, and among equals the strictest.
    pub fn add_ranked(&mut self, rank: i64, rule: Rule) {
        self.rules.push((rank, rule));
    }

    pub fn add(&mut self, key: &str, pattern: Pattern, verdict: Verdict, written: &str) {
        self.add_ranked(0, Rule::new(key, pattern, verdict, written));
    }

    /// Ranks a [`Pattern::place`] by its depth, so that the deepest place decides. A denial with a
    /// glob has no exceptions.
    pub fn add_by_depth(&mut self, key: &str, pattern: Pattern, verdict: Verdict, written: &str) {
        let rule = Rule::new(key, pattern, verdict, written);
        let rank = match (&rule.pattern, rule.anchor()) {
            (Pattern::Paths { anchor: Some(whole), .. }, Some(start))
                if whole == start || verdict != Verdict::Deny =>
            {
                start.components().count() as i64
            }
            _ => i64::MAX,
        };
        self.add_ranked(rank, rule);
    }

    /// Adds a denial that has no exceptions.
    pub fn add_final(&mut self, key: &str, pattern: Pattern, written: &str) {
        self.add_ranked(i64::MAX, Rule::new(key, pattern, Verdict::Deny, written));
    }

    pub fn deny_all(&mut self, key: &str, written: &str) {
        self.add(key, Pattern::Any, Verdict::Deny, written);
    }

    /// Keeps both commands and `webfetch` from these hosts. `setting` is what lists them.
    pub fn deny_sites(&mut self, setting: &str, sites: &[String]) {
        for site in sites {
            let written = format!("{setting} {site}");
            self.add_final("webfetch", Pattern::site(site), &written);
            self.add_final(NETWORK, Pattern::host(site), &written);
        }
    }

    /// Keeps the variables that `pattern` names from commands, whatever case it is written in.
    pub fn withhold_variable(&mut self, pattern: &str, setting: &str) {
        for text in [pattern.to_string(), pattern.to_uppercase()] {
            let written = format!("{setting} {pattern}");
            self.add(CREDENTIAL, Pattern::Wildcard { text, marks: true }, Verdict::Deny, &written);
        }
    }

    /// Adds the `ask` and `deny` rules of a set in which the strictest rule decides.
    pub fn add_restrictions(&mut self, set: RuleSet) {
        for rule in set.rules {
            if rule.restricts() {
                self.add_ranked(0, rule);
            }
        }
    }

    /// Exceptions that outrank no restriction are dropped, so the set may be empty.
    pub fn finish(mut self) -> RuleSet {
        self.rules.sort_by_key(|(rank, rule)| (*rank, rule.verdict));
        let ranked = self.rules.into_iter().map(|(_rank, rule)| rule);
        let rules = ranked.skip_while(|rule| !rule.restricts()).collect();
        RuleSet::new(&self.origin, Order::Limit, rules)
    }
}
