//! Which rule decides, when the rules of several files are about one action.

use super::{Match, Policy, Ruling, defaults};
use crate::Scope;
use crate::permission::rule::{Order, RuleSet};
use crate::permission::{Subject, Verdict};

/// Which sets of rules are consulted.
#[derive(Clone, Copy, PartialEq)]
enum Consult {
    Trusted,
    /// Those that wait for trust are consulted too.
    All,
}

impl Consult {
    fn includes(self, set: &RuleSet) -> bool {
        self == Self::All || set.trusted
    }
}

impl Policy {
    /// The verdict of everything but the limits and the hard limits.
    pub(super) fn judge_by_rules(&self, key: &str, subject: &Subject) -> Ruling {
        let mut ruling = match self.trusted_rule(key, subject) {
            Some(found) => self.ruling(found),
            None => defaults::ruling(key, subject),
        };
        // A rule that waits for trust can restrict. If it would widen, the reason only mentions it.
        if let Some(found) = self.deciding_rule(key, subject, Consult::All) {
            if found.verdict() < ruling.verdict {
                let rule = self.describe(found);
                let remark = match &self.only_org_allows {
                    Some(setting) => format!("{rule} does not count under {setting}"),
                    None => format!("{rule} waits for `gremio trust`"),
                };
                ruling.reason += &format!(" ({remark})");
                ruling.explanation =
                    format!("{} Note that {remark}.", ruling.explanation).trim().into();
            }
            ruling.tighten(self.ruling(found));
        }
        // A parent's `ask` holds too, unless the subagent's file has a rule of its own about this.
        let has_own_rule = self.last_trusted_match(&self.own, key, subject).is_some();
        let mildest_that_binds = if has_own_rule { Verdict::Deny } else { Verdict::Ask };
        for found in self.imposed_rules(key, subject) {
            if found.verdict() >= mildest_that_binds {
                ruling.tighten(self.ruling(found));
            }
        }
        ruling
    }

    /// The trusted rule that decides. A skill's grant answers what would be asked by default, and
    /// does not outrank a rule.
    pub(super) fn trusted_rule(&self, key: &str, subject: &Subject) -> Option<Match<'_>> {
        self.deciding_rule(key, subject, Consult::Trusted)
            .or_else(|| self.last_trusted_match(&self.grants, key, subject))
    }

    /// The rules of the agent's list of tools, of its skills and of its parents.
    fn imposed_rules(&self, key: &str, subject: &Subject) -> Vec<Match<'_>> {
        let sets = self.profile.iter().chain(&self.grants);
        let mut imposed: Vec<Match> = self.matches(sets, key, subject).collect();
        for parent in &self.inherited {
            // A parent's rule that waits for trust cannot lift that parent's other denials.
            imposed.extend(self.last_match(parent, key, subject, Consult::Trusted));
            imposed.extend(self.last_match(parent, key, subject, Consult::All));
        }
        imposed
    }

    /// The rule that decides, among those of the settings and the agent's own.
    fn deciding_rule(&self, key: &str, subject: &Subject, consult: Consult) -> Option<Match<'_>> {
        let ordinary = self.settings.iter().filter(|set| set.order != Order::Limit);
        let consulted = ordinary.filter(|set| consult.includes(set));
        let matches: Vec<Match> = self.matches(consulted, key, subject).collect();
        let own = self.last_match(&self.own, key, subject, consult);
        let Some(of_settings) = among_settings(&matches, Scope::Project) else { return own };
        let Some(own) = own else { return Some(of_settings) };
        if is_final(of_settings) {
            return Some(of_settings);
        }
        // A subagent's file cannot lift what the org or the user set, unless the project has.
        if self.is_subagent
            && let Some(wider) = among_settings(&matches, Scope::User)
            && (wider.verdict() == Verdict::Deny || wider.scope() < own.scope())
        {
            let project_lifted_it = of_settings.verdict() < wider.verdict();
            let binding = if project_lifted_it { of_settings } else { wider };
            if binding.verdict() > own.verdict() {
                return Some(binding);
            }
        }
        Some(own)
    }

    pub(super) fn last_trusted_match<'a>(
        &self,
        sets: &'a [RuleSet],
        key: &str,
        subject: &Subject,
    ) -> Option<Match<'a>> {
        self.last_match(sets, key, subject, Consult::Trusted)
    }

    /// The deciding rule of the last set that has one.
    fn last_match<'a>(
        &self,
        sets: &'a [RuleSet],
        key: &str,
        subject: &Subject,
        consult: Consult,
    ) -> Option<Match<'a>> {
        let consulted = sets.iter().rev().filter(|set| consult.includes(set));
        self.matches(consulted, key, subject).next()
    }
}

/// Nothing lifts the org's denial, and a denial in Claude Code's grammar has no exceptions.
fn is_final(found: Match) -> bool {
    found.verdict() == Verdict::Deny
        && (found.set.order == Order::Strictest || found.scope() == Scope::Org)
}

/// What the settings files from the org's down to `narrowest` decide, given each one's own match.
fn among_settings<'a>(matches: &[Match<'a>], narrowest: Scope) -> Option<Match<'a>> {
    let written_in = |order: Order, narrowest: Scope| {
        let all = matches.iter().copied();
        all.filter(move |found| found.set.order == order && found.scope() <= narrowest)
    };
    let of_org = written_in(Order::LastMatch, Scope::Org).next_back();
    if of_org.is_some_and(is_final) {
        return of_org;
    }
    let claude = written_in(Order::Strictest, narrowest).max_by_key(|found| found.verdict());
    if claude.is_some_and(is_final) {
        return claude;
    }
    let opencode = written_in(Order::LastMatch, narrowest).next_back();
    match (opencode, claude) {
        (Some(opencode), Some(claude)) => Some(between_grammars(opencode, claude)),
        _ => opencode.or(claude),
    }
}

/// The stricter of the two rules stands, unless the other is an `allow` from a narrower scope,
/// which was written to lift it. An `ask` never is. On a tie, OpenCode's counts as the stricter.
fn between_grammars<'a>(opencode: Match<'a>, claude: Match<'a>) -> Match<'a> {
    let stricter_unless_lifted = |stricter: Match<'a>, milder: Match<'a>| {
        let is_lifted = milder.verdict() == Verdict::Allow && milder.scope() > stricter.scope();
        if is_lifted { milder } else { stricter }
    };
    if claude.verdict() > opencode.verdict() {
        stricter_unless_lifted(claude, opencode)
    } else {
        stricter_unless_lifted(opencode, claude)
    }
}
