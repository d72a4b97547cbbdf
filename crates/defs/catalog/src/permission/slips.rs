//! Restrictions that are misplaced or misspelt. They hold as they were plainly meant, and are reported.

use serde_json::Value;

use super::grammar::permission_key;
use super::rule::{Rule, RuleSet};
use super::{KEYS, Verdict};
use crate::fields::{self, Fields, same_key};
use crate::{Dialect, Origin, Places, Problem, builtin_tools, config, is_foreign_tool};

/// Whether `written` is `known` with a slip of the fingers, or with an ending as in `edits`.
fn is_slip_of(written: &str, known: &str) -> bool {
    let letters = |text: &str| text.replace(['-', '_'], "").to_lowercase();
    let written = letters(written);
    let known = letters(known);
    let stem = known.trim_end_matches('e');
    if written.strip_prefix(stem).is_some_and(|ending| ["s", "es", "ing"].contains(&ending)) {
        return true;
    }
    // Short words are a letter apart by chance, as `hash` and `bash` are.
    let most_slips = if known.len() >= 8 { 2 } else { 1 };
    written.chars().next() == known.chars().next()
        && strsim::damerau_levenshtein(&written, &known) <= most_slips
}

/// The permission key that `written` is a slip of.
fn meant_key(written: &str) -> Option<String> {
    let mut spellings = KEYS.iter().chain(&["write", "shell"]);
    spellings.find(|known| is_slip_of(written, known)).map(|known| permission_key(known))
}

fn is_builtin_key(written: &str) -> bool {
    KEYS.iter().any(|key| same_key(key, written)) || !builtin_tools(written).is_empty()
}

fn is_word(value: &Value, words: &[&str]) -> bool {
    value.as_str().is_some_and(|text| words.iter().any(|word| word.eq_ignore_ascii_case(text)))
}

/// Whether a key at the top of a file is a permission that has lost its indentation.
fn is_stray(key: &str, value: &Value, fields: &Fields) -> bool {
    let lost_parent = |parent: &str| fields.0.get(parent).is_some_and(Value::is_null);
    // Here `agent` and `subagent` are keys of their own, as in Copilot's `agent: ask`.
    let is_key = is_builtin_key(key) && !["agent", "subagent"].contains(&key);
    let may_be_key = is_key || lost_parent("permission") || lost_parent("permissions");
    match value {
        Value::Object(patterns) => {
            may_be_key && patterns.values().all(|value| is_word(value, &["allow", "ask", "deny"]))
        }
        Value::Bool(false) => (is_key || key == "*") && lost_parent("tools"),
        value if is_word(value, &["deny"]) => !["name", "description"].contains(&key),
        value => is_key && is_word(value, &["ask"]),
    }
}

/// The restrictions that are not under the key where OpenCode's grammar looks for them.
pub(super) fn misplaced(
    origin: &Origin,
    fields: &Fields,
    places: &Places,
    problems: &mut Vec<Problem>,
) -> Vec<Rule> {
    let mut rules = Vec::new();
    for (key, value) in &fields.0 {
        let is_table = same_key(key, "permission") || same_key(key, "permissions");
        // An agent may have Claude Code's lists under `permissions`.
        let takes_lists = same_key(key, "permissions")
            && origin.path.extension().is_some_and(|end| end.eq_ignore_ascii_case("md"));
        let read = |table: Value| RuleSet::of_permission(origin, &table, places, &mut Vec::new());
        let (found, fix) = if is_table && !takes_lists {
            let lists = RuleSet::from_lists(origin, &Fields::of(value), &places.root, places);
            (lists.rules, format!("write them under `{key}` as a tool with its verdict"))
        } else if is_table {
            continue;
        } else if value.is_object() && is_slip_of(key, "permission") {
            (read(value.clone()), format!("spell `{key}` as `permission`"))
        } else if is_stray(key, value, fields) {
            let parent = if fields::flag(value).is_some() { "tools" } else { "permission" };
            (read(serde_json::json!({key: value})), format!("move `{key}` under `{parent}`"))
        } else {
            continue;
        };
        let found: Vec<Rule> =
            found.into_iter().filter(|rule| rule.verdict > Verdict::Allow).collect();
        if let Some(first) = found.first() {
            let message = format!(
                "`{}` is misplaced, so other harnesses ignore it; gremio enforces it, but {fix}",
                first.written
            );
            let problem = Problem::warning(&origin.path, "misplaced-permission", message);
            problems.push(problem.at(config::line_of(&origin.path, key)).of_restriction());
        }
        rules.extend(found);
    }
    rules
}

impl RuleSet {
    /// Reports each restriction whose key names no tool. One that is a slip of a built-in key also
    /// restricts that key. `is_custom` says whether a name may be a custom tool's.
    pub(crate) fn correct_keys(
        &mut self,
        is_custom: &dyn Fn(&str) -> bool,
        problems: &mut Vec<Problem>,
    ) {
        // Other harnesses' files also name tools of their own, of which there are ever more.
        let names_only_ours = matches!(self.origin.dialect, Dialect::Standard | Dialect::OpenCode);
        let path = &self.origin.path;
        let mut corrected = Vec::new();
        for rule in &self.rules {
            let key = rule.key.as_str();
            let is_known = rule.verdict == Verdict::Allow
                || key.contains(['*', '?'])
                || is_builtin_key(key)
                || is_foreign_tool(key)
                || is_custom(key);
            if is_known {
                continue;
            }
            let message = match meant_key(key) {
                Some(meant) => {
                    let message =
                        format!("`{key}` is no permission, so it counts as `{meant}`; write that");
                    corrected.push(Rule { key: meant, ..rule.clone() });
                    message
                }
                // An app's tools have one of these in every harness, and are known only once it runs.
                None if !names_only_ours || key.contains(['_', '/']) => continue,
                None => format!(
                    "`{key}` is no tool or permission here, so `{}` restricts nothing; name a custom tool or one of {}",
                    rule.written,
                    KEYS.join(", ")
                ),
            };
            let problem = Problem::warning(path, "unknown-permission", message);
            problems.push(problem.at(config::line_of(path, key)).of_restriction());
        }
        self.tighten(corrected);
    }

    /// Adds restrictions where no `ask` among them overrides a `deny`.
    pub(super) fn tighten(&mut self, restrictions: Vec<Rule>) {
        for rule in restrictions {
            let first_denial = self.rules.iter().position(|rule| rule.verdict == Verdict::Deny);
            let before = first_denial.filter(|_| rule.verdict == Verdict::Ask);
            self.rules.insert(before.unwrap_or(self.rules.len()), rule);
        }
    }
}
