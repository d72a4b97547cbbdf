//! Applies one scope's `gremio.toml` to what the wider scopes have set.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use super::tables::{SkillSwitches, TABLE_KEYS, Tables};
use super::{KEYS, SettingsError, read_table};
use crate::cascade::advice_on_unknown_key;
use crate::fields::{Fields, same_key};
use crate::loader::{Loader, Switch};
use crate::permission::RuleSet;
use crate::source::Layer;
use crate::{Dialect, Origin, Problem, Scope, Severity, config};

/// Every key of `gremio.toml`, in its usual spelling.
pub(super) fn all_keys() -> impl Iterator<Item = &'static str> {
    KEYS.iter().chain(TABLE_KEYS.iter()).map(String::as_str)
}

/// The setting that a key stands for, in any of its spellings.
pub(super) fn known_key(written: &str) -> Option<&'static str> {
    all_keys().find(|key| same_key(key, written))
}

/// Whether a setting has one value, and so is no table.
pub(super) fn has_one_value(key: &str) -> bool {
    KEYS.iter().any(|known| known == key)
}

/// The error for a value that is not what was `expected`.
pub(super) fn invalid_value(
    path: &Path,
    written: &str,
    value: &Value,
    expected: &serde_json::Error,
) -> Problem {
    let message = format!("`{written}` is {value}; set it to {expected}");
    Problem::error(path, "invalid-setting", message).at(config::line_of(path, written))
}

impl Loader<'_> {
    /// Reads a layer's `gremio.toml`, if it has one.
    pub fn add_settings(&mut self, layer: &Layer) {
        let folder = if layer.scope == Scope::User { &self.places.config } else { &layer.folder };
        let earlier_problems = self.problems.len();
        let path = folder.join("gremio.toml");
        if let Some((origin, fields)) = self.guarded_config(layer, Dialect::Standard, &path) {
            let trusted = self.trusted_settings(&origin, &fields);
            tracing::debug!(
                scope = ?origin.scope,
                keys = fields.0.len(),
                waiting_for_trust = fields.0.len() - trusted.0.len(),
                "read gremio.toml"
            );
            self.apply_settings(&origin, &trusted);
        }
        let mut problems = self.problems[earlier_problems..].iter();
        if let Some(error) = problems.find(|problem| problem.severity == Severity::Error) {
            self.settings_error.get_or_insert(SettingsError::InFile {
                file: self.places.show(&error.path),
                line: error.line,
                message: error.message.clone(),
            });
        }
    }

    fn apply_settings(&mut self, origin: &Origin, fields: &Fields) {
        let mut problems_of_rules = Vec::new();
        let rules = RuleSet::from_map(origin, fields, self.places, &mut problems_of_rules);
        // Each key is applied by itself, so that a wrong one does not spoil the others.
        for (written, value) in &fields.0 {
            match known_key(written) {
                Some("check") => self.settings.check.add(&origin.path, value, &mut self.problems),
                Some(key) if has_one_value(key) => self.apply_value(origin, key, written, value),
                Some(_) => {}
                // The rules enforce this key, and have said where it belongs.
                None if rules.has_stray_key(written) => {}
                None => self.report_unknown_key(origin, written),
            }
        }
        match read_table(fields) {
            Ok(tables) => self.apply_tables(origin, fields, tables),
            Err(error) => {
                let message = format!("has a table that cannot be read: {error}");
                self.problems.push(Problem::error(&origin.path, "invalid-setting", message));
            }
        }
        self.problems.extend(problems_of_rules);
        self.add_rules(rules);
    }

    fn apply_value(&mut self, origin: &Origin, key: &str, written: &str, value: &Value) {
        if let Err(expected) = self.settings.set(key, value) {
            self.problems.push(invalid_value(&origin.path, written, value, &expected));
        } else if key == "docs" {
            self.settings.docs_are_users = origin.scope != Scope::Project;
        }
    }

    fn apply_tables(&mut self, origin: &Origin, fields: &Fields, tables: Tables) {
        let places = self.places;
        let folder = origin.path.parent().unwrap_or(&places.root);
        for path in &tables.sandbox_writable {
            self.settings.sandbox_writable.push(places.absolute(path, folder));
        }
        self.apply_skill_switches(origin, tables.skills);
        if !tables.market.is_null() || !tables.marketplaces.is_null() {
            self.settings.market.push((origin.clone(), fields.clone()));
        }
        self.add_apps(origin, &Fields::of(&tables.apps));
        self.add_checker_settings(origin, fields);
        self.add_devices(origin, &Fields::of(&tables.devices));
        self.settings.models.extend(tables.models.clone());
        if fields.get("base_url").is_some() {
            self.note_address(origin, fields, &tables.models);
        }
    }

    fn apply_skill_switches(&mut self, origin: &Origin, skills: SkillSwitches) {
        let path = &origin.path;
        if skills.is_malformed {
            let message = "`skills` switches nothing off like this; write `disabled = [\"name\"]` \
                           under `[skills]`";
            let problem = Problem::warning(path, "unknown-setting", message);
            self.problems.push(problem.at(config::line_of(path, "skills")));
        }
        for (names, switch) in [(skills.enabled, Switch::On), (skills.disabled, Switch::Off)] {
            self.switches.extend(names.into_iter().map(|name| (name, switch, path.clone())));
        }
        self.pinned.extend(skills.pinned.into_iter().map(|name| (name, path.clone())));
    }

    /// Remembers a file's `base_url`, together with the model that the same file sets.
    fn note_address(
        &mut self,
        origin: &Origin,
        fields: &Fields,
        own_names: &BTreeMap<String, String>,
    ) {
        // A project's address is never tied to a provider by one of the user's names.
        let names = if origin.scope == Scope::Project { own_names } else { &self.settings.models };
        let file = Some(self.places.show(&origin.path));
        let address = self.settings.address(file, fields.text("model").as_deref(), names);
        self.settings.addresses.extend(address);
    }

    fn report_unknown_key(&mut self, origin: &Origin, written: &str) {
        let advice = advice_on_unknown_key(all_keys(), written);
        let message = format!("`{written}` is not a setting; {advice}");
        let problem = Problem::warning(&origin.path, "unknown-setting", message);
        self.problems.push(problem.at(config::line_of(&origin.path, written)));
    }
}
