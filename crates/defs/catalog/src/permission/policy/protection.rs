//! What a policy says about paths that need no rule to be protected, and what the sandbox must
//! know to enforce it.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::{Match, Policy, Ruling};
use crate::Catalog;
use crate::credentials::{self, Credential};
use crate::guarded::Guarded;
use crate::permission::pattern::Pattern;
use crate::permission::rule::{Order, Rule, RuleSet};
use crate::permission::{Action, CREDENTIAL, OUTSIDE, Subject, Verdict};

#[derive(Debug)]
pub(super) struct Protection {
    guarded: Guarded,
    /// The credentials are looked for when a path outside the project is first judged.
    credentials: OnceLock<Vec<Credential>>,
}

impl Protection {
    pub fn new(catalog: &Catalog) -> Self {
        Self { guarded: Guarded::new(catalog), credentials: OnceLock::new() }
    }
}

impl Policy {
    /// The ruling on a credential or a guarded file. `anchor` is the place that the deciding rule
    /// names.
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
            ruling.explanation =
                format!("That is a part of the credential `{}`.", credential.store);
            if ruling.verdict > Verdict::Allow {
                return Some(ruling);
            }
        }
        let reason = "the default for settings files and `.git`";
        let is_guarded =
            key == "edit" && (real.iter().any(|name| name == ".git") || self.guards(real));
        let explanation = "That can change the agent's limits, or what runs on your machine.";
        is_guarded.then(|| Ruling::without_rule(Verdict::Ask, reason).explained(explanation))
    }

    /// Whether `real` holds restrictions or makes a harness run code.
    pub fn guards(&self, real: &Path) -> bool {
        self.protection.guarded.covers(real, &self.places)
            || self.also_guarded.iter().any(|place| real.starts_with(place))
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
        let denials: Vec<&Rule> = self.denials_of(key).collect();
        let root = &self.places.root;
        let is_matched = move |path: PathBuf| {
            let subject = Subject::Path(path);
            denials.iter().any(|rule| rule.pattern.matches(key, &subject, root))
        };
        move |path| {
            !path.starts_with(root)
                || is_matched(path.to_owned())
                || self.in_original_root(path).is_some_and(&is_matched)
        }
    }

    /// The paths in the project that the denials of reading spell out, up to their first wildcard.
    pub fn spelled_denials(&self) -> Vec<PathBuf> {
        let texts = self.denials_of("read").filter_map(|rule| match &rule.pattern {
            Pattern::Paths { written: text, .. } | Pattern::Wildcard { text, .. } => Some(&**text),
            Pattern::Ignored(list) => Some(list.text()),
            _ => None,
        });
        let patterns = texts.flat_map(str::lines).map(|line| line.trim().trim_start_matches('/'));
        let paths = patterns.map(|pattern| crate::globs::literal_prefix(Path::new(pattern)));
        paths.map(|path| self.places.root.join(path).components().collect()).collect()
    }

    /// Whether a rule could let some file be read in a folder where `any_entry` may not be.
    pub fn may_except_beside(&self, any_entry: &Path) -> bool {
        self.excepts_some("read") && !self.sets().any(|set| self.closes_folder(set, any_entry))
    }

    /// Whether a set denies reading `any_entry`, with no exception anywhere in its folder.
    fn closes_folder(&self, set: &RuleSet, any_entry: &Path) -> bool {
        let denial_of = |path: &Path| {
            let rule = set.decide("read", &Subject::Path(path.into()), &self.places.root);
            rule.filter(|rule| rule.verdict == Verdict::Deny)
        };
        let Some(denial) = denial_of(any_entry) else { return false };
        let folder = any_entry.parent().unwrap_or(any_entry);
        match set.order {
            Order::LastMatch => false,
            // A denial in Claude Code's grammar has no exceptions.
            Order::Strictest => true,
            // Neither has a folder that an ignore file lists.
            Order::Limit if matches!(denial.pattern, Pattern::Ignored(_)) => {
                !set.has_exceptions("read") || denial_of(folder).is_some()
            }
            Order::Limit => {
                let overlaps =
                    |place: &Path| place.starts_with(folder) || folder.starts_with(place);
                let mut later = set.about("read").skip_while(|rule| !std::ptr::eq(*rule, denial));
                !later
                    .any(|rule| rule.verdict < Verdict::Deny && rule.anchor().is_none_or(overlaps))
            }
        }
    }

    /// Whether another harness's restrictions single out the action's subject with a denial. No
    /// rule or answer lifts those.
    pub fn is_denied_by_a_limit(&self, action: &Action) -> bool {
        self.matches(self.limits(), &action.key, &action.subject)
            .any(|found| found.verdict() == Verdict::Deny && found.rule.is_specific())
            || self.judge_by_ignore_files(&action.key, &action.subject).is_some()
    }

    /// A text that is the same for two policies only if their rules on paths are.
    pub fn path_rules(&self) -> String {
        let mut text =
            format!("{:?} {:?} {}", self.places.cwd, self.original_root, self.is_subagent);
        for key in ["read", "edit", OUTSIDE] {
            for Match { set, rule } in self.rules_about(key) {
                let file = set.origin.path.display();
                text += &format!("\n{key} {file} {} {}", set.trusted, rule.written);
                if let Pattern::Ignored(list) = &rule.pattern {
                    text += list.text();
                }
            }
        }
        text
    }
}
