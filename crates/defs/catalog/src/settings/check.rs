//! The `[check]` table, which tunes `gremio check`.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::fields::{self, Fields, same_key};
use crate::{Problem, Severity, config};

/// The `[check]` tables. Each entry ends with the file that holds it, and later ones override.
#[derive(Clone, Debug, Default)]
pub struct CheckSettings {
    /// A code, and its severity or `None` for off.
    pub rules: Vec<(String, Option<Severity>, PathBuf)>,
    /// The paths to leave out, as patterns in `.gitignore`'s syntax.
    pub ignore: Vec<(String, PathBuf)>,
}

impl CheckSettings {
    /// Adds one file's table. Codes may stand under `[check.rules]` or right under `[check]`.
    pub(super) fn add(&mut self, path: &Path, table: &Value, problems: &mut Vec<Problem>) {
        let invalid = |key: &str, message: String| {
            Problem::error(path, "invalid-setting", message).at(config::line_of(path, key))
        };
        if !table.is_object() {
            problems.push(invalid("check", "`check` is not a table; write `[check]`".into()));
            return;
        }
        let table = Fields::of(table);
        self.ignore.extend(table.list("ignore").into_iter().map(|pattern| (pattern, path.into())));
        let is_code = |(key, value): &(&String, &Value)| {
            let is_table_of_rules = same_key(key, "rules") && value.is_object();
            !is_table_of_rules && !same_key(key, "ignore")
        };
        for (code, value) in table.0.iter().filter(is_code).chain(&table.table("rules").0) {
            let severity = match fields::text(value).to_lowercase().as_str() {
                "off" | "false" => None,
                "warning" | "warn" => Some(Severity::Warning),
                "error" => Some(Severity::Error),
                _ => {
                    let message = format!("`{code}` is {value}; set it to off, warning or error");
                    problems.push(invalid(code, message));
                    continue;
                }
            };
            self.rules.push((code.clone(), severity, path.into()));
        }
    }
}
