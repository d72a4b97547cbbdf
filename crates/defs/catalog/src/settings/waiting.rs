//! Which of a project's settings wait for trust: all but those that are marked harmless here.

use serde_json::Value;

use super::Settings;
use super::file::{has_one_value, invalid_value, known_key};
use crate::fields::{self, Fields};
use crate::loader::Loader;
use crate::trust::TrustItem;
use crate::{Origin, Problem, Severity};

/// These settings only shape what is shown or said. They start no download, send nothing elsewhere,
/// and lift no limit.
const HARMLESS: [&str; 13] = [
    "app_tool_tokens",
    "auto_compact",
    "auto_load",
    "catalog_percent",
    "check",
    "hints",
    "market",
    "marketplaces",
    "notifications",
    "skills",
    "theme",
    "voice_language",
    "voice_pause",
];
/// What these settings hold waits for trust item by item, so that their denials hold at once.
const GUARDED_BY_ITEM: [&str; 6] = ["apps", "devices", "docs", "formatter", "lsp", "permission"];

impl Settings {
    /// The value of a setting that only bounds how much an agent may do, so that it is harmless to
    /// lower it.
    fn limit(&self, key: &str) -> Option<u64> {
        match key {
            "lsp_wait" => Some(self.limits.lsp_wait),
            "max_steps" => Some(self.limits.max_steps),
            "subagent_depth" => Some(self.limits.subagent_depth),
            "subagents_at_once" => Some(self.limits.subagents_at_once),
            "subagents_per_turn" => Some(self.limits.subagents_per_turn),
            "tool_timeout" => Some(self.limits.tool_timeout),
            _ => None,
        }
    }
}

impl Loader<'_> {
    /// The fields of a settings file, without those that wait for trust.
    pub(super) fn trusted_settings(&mut self, origin: &Origin, fields: &Fields) -> Fields {
        let mut trusted = fields.clone();
        trusted.0.retain(|written, value| {
            let Some(key) = known_key(written) else { return true };
            if self.may_set(origin, key, value) {
                return true;
            }
            // A wrong value stops nothing while it waits, but `check` should tell its author.
            if has_one_value(key)
                && let Err(expected) = Settings::default().set(key, value)
            {
                let error = invalid_value(&origin.path, written, value, &expected);
                self.problems.push(Problem { severity: Severity::Warning, ..error });
            }
            false
        });
        // These two keys say whose address `base_url` is, so it cannot be used without them.
        if ["model", "models"].iter().any(|key| fields.get(key) != trusted.get(key)) {
            trusted.0.retain(|written, _| known_key(written) != Some("base_url"));
        }
        trusted
    }

    /// Whether a file may give a setting this value now. If that needs trust, it is remembered.
    pub fn may_set(&mut self, origin: &Origin, key: &str, value: &Value) -> bool {
        if self.is_harmless(key, value) {
            return true;
        }
        let item = TrustItem::to_set(origin, format!("{key} = {value}"), self.places);
        item.is_none_or(|item| self.gate.allows(item))
    }

    fn is_harmless(&self, key: &str, value: &Value) -> bool {
        if let Some(limit) = self.settings.limit(key) {
            let mut changed = Settings::default();
            // A value that is wrong is let through to be reported: it may have been a lower one.
            return changed.set(key, value).is_err() || changed.limit(key) <= Some(limit);
        }
        if key == "edit_checks" {
            return self.settings.edit_checks || fields::flag(value) == Some(false);
        }
        // The user's own default may be a read-only agent.
        if key == "default_agent" {
            let chosen = self.settings.default_agent.as_ref().or(self.default_agent.as_ref());
            return chosen.is_none_or(|chosen| value == chosen);
        }
        HARMLESS.contains(&key) || GUARDED_BY_ITEM.contains(&key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_settings_that_exist_are_exempt_from_trust() {
        for key in HARMLESS.into_iter().chain(GUARDED_BY_ITEM) {
            assert_eq!(known_key(key), Some(key));
        }
    }
}
