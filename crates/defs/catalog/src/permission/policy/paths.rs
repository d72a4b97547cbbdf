//! Rules on reading or changing a file, which takes more than its own key's rules.

use std::path::{Path, PathBuf};

use super::{HARD_LIMITS, Policy, Ruling};
use crate::permission::{OUTSIDE, Rule, Subject, Verdict};
use crate::{is_env_file, resolve};

impl Policy {
    /// A link must be allowed both as it is named and where it leads.
    pub(super) fn judge_path(&self, key: &str, path: &Path) -> Ruling {
        let real = resolve(path);
        let mut ruling = self.judge_real_path(key, &real);
        // No tool changes a file that a limit hides. Programs still write to ignored folders.
        if key == "edit"
            && let Some(reading) = self.judge_by_limits("read", &Subject::Path(real.clone()))
            && reading.verdict == Verdict::Deny
            && real.is_file()
        {
            ruling.tighten(reading);
        }
        if real != path {
            self.tighten_by_spelling(&mut ruling, key, &Subject::Path(path.into()));
        }
        ruling
    }

    /// Rules on a path whose links have been resolved.
    pub fn judge_real_path(&self, key: &str, real: &Path) -> Ruling {
        if is_in_any(real, &self.sealed) {
            let reason = "the seal on gremio's own keys, trust and threads";
            return Ruling::without_rule(Verdict::Deny, reason);
        }
        if self.is_denied_by_hard_limits(key, real) {
            return Ruling::without_rule(Verdict::Deny, HARD_LIMITS);
        }
        let subject = Subject::Path(real.into());
        let mut ruling = self.judge_subject(key, &subject);
        if let Some(original) = self.in_original_root(real) {
            self.tighten_by_spelling(&mut ruling, key, &Subject::Path(original));
        }

        // Each default below yields only to a rule that names what it protects.
        let rule = self.trusted_rule(key, &subject).map(|found| found.rule);
        let named_place = rule.and_then(Rule::anchor);
        if is_env_file(real) && !rule.is_some_and(Rule::names_env_files) {
            let secret = Ruling::without_rule(Verdict::Ask, "the default for `.env` files");
            ruling.tighten(secret.explained("Such a file usually holds secrets."));
        }
        if let Some(protected) = self.judge_protected(key, real, named_place) {
            ruling.tighten(protected);
        }
        if !self.counts_as_project(key, real) {
            let slash = if real.is_dir() { "/" } else { "" };
            let place = Subject::Text(format!("{}{slash}", real.display()));
            let mut outside = self.judge_subject(OUTSIDE, &place);
            outside.explanation =
                format!("That is outside the project. {}", outside.explanation).trim().into();
            if outside.verdict == Verdict::Deny || named_place.is_none() {
                ruling.tighten(outside);
            }
        }
        ruling
    }

    /// Where a path of a subagent's worktree is in the checkout that the rules were written for.
    pub(super) fn in_original_root(&self, path: &Path) -> Option<PathBuf> {
        let original_root = self.original_root.as_ref()?;
        Some(original_root.join(path.strip_prefix(&self.places.root).ok()?))
    }

    fn is_denied_by_hard_limits(&self, key: &str, real: &Path) -> bool {
        let Some(hard_limits) = &self.places.hard_limits else { return false };
        if key != "edit" {
            return hard_limits.hides(real) && !is_in_any(real, &hard_limits.shown);
        }
        let is_own = real.starts_with(&self.places.root) || is_in_any(real, &self.writable);
        hard_limits.hides(real) || (is_in_any(real, &hard_limits.read_only) && !is_own)
    }

    /// Whether using the path under `key` needs no leave to go outside the project.
    fn counts_as_project(&self, key: &str, real: &Path) -> bool {
        if is_in_any(real, &self.writable) {
            return true;
        }
        let is_in_project = real.starts_with(&self.places.root);
        if key == "edit" {
            is_in_project && !self.places.is_in_closed_home(real)
        } else {
            is_in_project || is_in_any(real, &self.readable)
        }
    }
}

fn is_in_any(path: &Path, folders: &[PathBuf]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}
