//! What a policy says about paths that need no rule to be protected, and what the sandbox must
//! know to enforce it.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::{Policy, Ruling};
use crate::Catalog;
use crate::credentials::{self, Credential};
use crate::guarded::Guarded;
use crate::permission::rule::{Order, Pattern, Rule, RuleSet};
use crate::permission::{Action, CREDENTIAL, OUTSIDE, Subject, Verdict};

#[derive(Debug)]
pub(super) struct Protection {
    guarded: Guarded,
    /// Looked for when a path outside the project is first judged.
    credentials: OnceLock<Vec<Credential>>,
}

impl Protection {
    pub fn new(catalog: &Catalog) -> Self {
        Self { guarded: Guarded::new(catalog), credentials: OnceLock::new() }
    }
}

impl Policy {
    /// The ruling on a credential or a guarded file. `anchor` is the place that a rule allows by name.
    pub(super) fn judge_protected(
        &self,
        key: &str,
        real: &Path,
        anchor: Option<&Path>,
    ) -> Option<Ruling> {
        if let Some(credential) = self.credential_at(real)
            && !anchor.is_some_and(|anchor| anchor.starts_with(&credential.path))
        {
            let mut ruling = self.judge(&Action::text(CREDENTIAL, credential.store));
            ruling.reason += &format!(", as a part of the credential `{}`", credential.store);
            if ruling.verdict > Verdict::Allow {
                return Some(ruling);
            }
        }
        let reason = "the default for settings files and `.git`";
        let is_guarded =
            key == "edit" && (real.iter().any(|name| name == ".git") || self.guards(real));
        is_guarded.then(|| Ruling::by_default(Verdict::Ask, reason))
    }

    /// Whether `real` holds restrictions or makes a harness run code.
    pub fn guards(&self, real: &Path) -> bool {
        self.protection.guarded.covers(real, &self.places)
    }

    /// The project's files that restrictions were read from, whatever their names.
    pub fn guarded_sources(&self) -> &[PathBuf] {
        &self.protection.guarded.sources
    }

    /// The credential that `real` is, or lies in.
    pub fn credential_at(&self, real: &Path) -> Option<&Credential> {
        if real.starts_with(&self.places.root) && !self.places.is_in_closed_home(real) {
            return None;
        }
        let all = self.protection.credentials.get_or_init(|| credentials::find(&self.places));
        all.iter().find(|credential| real.starts_with(&credential.path))
    }

    /// A test that is much quicker than a ruling, and passes every path that a rule could deny
    /// `key` on.
    pub fn may_deny<'a>(&'a self, key: &'a str) -> impl Fn(&Path) -> bool + Sync + 'a {
        let rules = self.rules_about(key).map(|(_, rule)| rule);
        let denials: Vec<&Rule> = rules.filter(|rule| rule.verdict == Verdict::Deny).collect();
        let root = &self.places.root;
        move |path| {
            let Ok(inside) = path.strip_prefix(root) else { return true };
            let original = self.original_root.as_ref().map(|original| original.join(inside));
            let mut subjects =
                [Some(path.to_owned()), original].into_iter().flatten().map(Subject::Path);
            subjects
                .any(|subject| denials.iter().any(|rule| rule.pattern.matches(key, &subject, root)))
        }
    }

    /// Whether a rule could let some file be read in a folder where `any_entry` may not be.
    pub fn may_except_beside<'a>(&'a self, any_entry: &Path) -> bool {
        let folder = any_entry.parent().unwrap_or(any_entry);
        let denial = |rules: &'a RuleSet, path: &Path| {
            let rule = rules.decide("read", &Subject::Path(path.into()), &self.places.root);
            rule.filter(|rule| rule.verdict == Verdict::Deny)
        };
        let may_reach_in = |rule: &Rule| {
            rule.anchor().is_none_or(|place| place.starts_with(folder) || folder.starts_with(place))
        };
        let is_final = |rules: &'a RuleSet| match (rules.order, denial(rules, any_entry)) {
            (Order::LastMatch, _) | (_, None) => false,
            // A denial in Claude Code's grammar has no exceptions, nor has a folder in an ignore file.
            (Order::Strictest, Some(_)) => true,
            (Order::Limit, Some(rule)) if matches!(rule.pattern, Pattern::Ignored(_)) => {
                !rules.has_exceptions("read") || denial(rules, folder).is_some()
            }
            (Order::Limit, Some(rule)) => {
                let mut later = rules.about("read").skip_while(|other| !std::ptr::eq(*other, rule));
                !later.any(|other| other.verdict < Verdict::Deny && may_reach_in(other))
            }
        };
        self.excepts_some("read") && !self.sets().any(is_final)
    }

    /// Whether another harness's restrictions single out the action's subject with a denial. No
    /// rule or answer lifts those.
    pub fn is_denied_by_a_limit(&self, action: &Action) -> bool {
        self.limits().any(|limit| {
            let rule = limit.decide(&action.key, &action.subject, &self.places.root);
            rule.is_some_and(|rule| rule.verdict == Verdict::Deny && rule.is_specific())
        })
    }

    /// A text that is the same for two policies only if their rules on paths are.
    pub fn path_rules(&self) -> String {
        let mut text =
            format!("{:?} {:?} {}", self.places.cwd, self.original_root, self.is_subagent);
        for key in ["read", "edit", OUTSIDE] {
            for (rules, rule) in self.rules_about(key) {
                let file = rules.origin.path.display();
                text += &format!("\n{key} {file} {} {}", rules.trusted, rule.written);
                if let Pattern::Ignored(list) = &rule.pattern {
                    text += list.text();
                }
            }
        }
        text
    }
}
