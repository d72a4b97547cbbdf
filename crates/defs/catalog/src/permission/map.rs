//! Reads rules as OpenCode and `gremio.toml` write them: a map from a key to a verdict, or to a
//! map from patterns to verdicts.

use serde_json::Value;

use super::pattern::Pattern;
use super::rule::{Order, Rule, RuleSet};
use super::{Verdict, permission_key};
use crate::fields::{self, Fields};
use crate::{Origin, Places, Problem, config};

/// Claude Code's keys, which may share the table `permissions` with OpenCode's.
const CLAUDE_KEYS: [&str; 5] = ["allow", "ask", "deny", "defaultMode", "additionalDirectories"];

impl RuleSet {
    /// Reads a file's `tools` map, `permission` map and `permissions` list, in that order.
    pub fn from_map(
        origin: &Origin,
        fields: &Fields,
        places: &Places,
        problems: &mut Vec<Problem>,
    ) -> Self {
        let mut reader = MapReader { origin, places, problems, rules: Vec::new() };
        for (tool, value) in &fields.table("tools").0 {
            let written = format!("tools.{tool}: {}", fields::text(value));
            reader.add(&WrittenRule::new(tool, "*", value), permission_key(tool), written);
        }
        for table in ["permission", "permissions"].iter().filter_map(|key| fields.get(key)) {
            reader.add_table(table);
        }
        let mut set = Self::new(origin, Order::LastMatch, reader.rules);
        set.add_misplaced(fields, places, problems);
        set
    }
}

/// The rules in the value of a `permission` key. Nothing that is wrong with them is reported.
pub(super) fn rules_in(table: &Value, origin: &Origin, places: &Places) -> Vec<Rule> {
    let mut reader = MapReader { origin, places, problems: &mut Vec::new(), rules: Vec::new() };
    reader.add_table(table);
    reader.rules
}

/// One rule as it stands in the file.
struct WrittenRule {
    key: String,
    pattern: String,
    verdict: Value,
}

impl WrittenRule {
    fn new(key: &str, pattern: &str, verdict: &Value) -> Self {
        Self { key: key.into(), pattern: pattern.into(), verdict: verdict.clone() }
    }
}

struct MapReader<'a> {
    origin: &'a Origin,
    places: &'a Places,
    problems: &'a mut Vec<Problem>,
    rules: Vec<Rule>,
}

impl MapReader<'_> {
    fn add_table(&mut self, table: &Value) {
        let rules = flatten(table);
        let has_edit = rules.iter().any(|rule| rule.key == "edit");
        for rule in &rules {
            let mut key = permission_key(&rule.key);
            // `write` is no permission of OpenCode's. Alone it plainly means `edit`, but beside a
            // rule for `edit` it must not undo that rule.
            if key == "edit" && has_edit {
                key = rule.key.clone();
            }
            let verdict = fields::text(&rule.verdict);
            let written = match rule.pattern.as_str() {
                "*" => format!("{}: {verdict}", rule.key),
                pattern => format!("{} \"{pattern}\": {verdict}", rule.key),
            };
            self.add(rule, key, written);
        }
    }

    /// Adds a rule under the permission `key`. A verdict that cannot be read counts as `deny`.
    fn add(&mut self, rule: &WrittenRule, key: String, written: String) {
        let verdict = read_verdict(&rule.verdict).unwrap_or_else(|| {
            let path = &self.origin.path;
            let message = format!("`{written}` counts as deny; use allow, ask or deny");
            let problem = Problem::error(path, "invalid-permission", message);
            self.problems.push(problem.at(config::line_of(path, &rule.key)).of_restriction());
            Verdict::Deny
        });
        let pattern = Pattern::from_opencode(&rule.pattern, verdict, self.places);
        self.rules.push(Rule { key, pattern, verdict, written });
    }
}

/// The rules of a table, a list or a bare verdict, in the order in which they are written.
fn flatten(permission: &Value) -> Vec<WrittenRule> {
    match permission {
        Value::Array(entries) => entries.iter().flat_map(flatten_list_entry).collect(),
        Value::Object(table) => {
            let mut rules = Vec::new();
            for (key, value) in table {
                if CLAUDE_KEYS.contains(&key.as_str()) {
                    continue;
                }
                let Value::Object(patterns) = value else {
                    rules.push(WrittenRule::new(key, "*", value));
                    continue;
                };
                for (pattern, verdict) in patterns {
                    rules.push(WrittenRule::new(key, pattern, verdict));
                }
            }
            rules
        }
        verdict => vec![WrittenRule::new("*", "*", verdict)],
    }
}

/// An entry is `{action, resource, effect}`, or a table of its own. Anything else denies all.
fn flatten_list_entry(entry: &Value) -> Vec<WrittenRule> {
    let parts = Fields::of(entry);
    match parts.text("action") {
        Some(key) => {
            let pattern = parts.get("resource").map_or("*".into(), fields::text);
            vec![WrittenRule::new(&key, &pattern, parts.get("effect").unwrap_or(&Value::Null))]
        }
        None if entry.is_object() => flatten(entry),
        None => vec![WrittenRule::new("*", "*", &Value::Null)],
    }
}

fn read_verdict(value: &Value) -> Option<Verdict> {
    match fields::text(value).to_lowercase().as_str() {
        "allow" => Some(Verdict::Allow),
        "ask" => Some(Verdict::Ask),
        "deny" => Some(Verdict::Deny),
        _ => fields::flag(value).map(|is_on| if is_on { Verdict::Allow } else { Verdict::Deny }),
    }
}
