//! Restrictions that are misplaced or misspelt. They hold as they were plainly meant, and are
//! reported.

use serde_json::{Value, json};

use super::keys::KEYS;
use super::rule::{Rule, RuleSet};
use super::{Verdict, map, permission_key};
use crate::fields::{self, Fields, same_key};
use crate::{Origin, Places, Problem, builtin_tools, config, is_foreign_tool};

/// A key at the top of a file that was taken as a restriction, although it does not belong there.
#[derive(Clone, Debug)]
pub(super) struct StrayKey {
    key: String,
    /// The warning that was given about it.
    warning: Problem,
}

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

/// The table that a stray key with this value belongs in.
fn proper_table(value: &Value) -> &'static str {
    if fields::flag(value).is_some() { "tools" } else { "permission" }
}

/// The rules under one key at the top of a file, if OpenCode's grammar does not look for them
/// there, and how to put that right.
fn misplaced_rules(
    key: &str,
    value: &Value,
    fields: &Fields,
    origin: &Origin,
    places: &Places,
) -> Option<(Vec<Rule>, String)> {
    if same_key(key, "permission") || same_key(key, "permissions") {
        // An agent may have Claude Code's lists under `permissions`.
        let is_markdown = origin.path.extension().is_some_and(|end| end.eq_ignore_ascii_case("md"));
        if is_markdown && same_key(key, "permissions") {
            return None;
        }
        let lists = RuleSet::from_lists(origin, &Fields::of(value), &places.root, places);
        Some((lists.rules, format!("write them under `{key}` as a tool with its verdict")))
    } else if value.is_object() && is_slip_of(key, "permission") {
        Some((map::rules_in(value, origin, places), format!("spell `{key}` as `permission`")))
    } else if is_stray(key, value, fields) {
        let rules = map::rules_in(&json!({key: value}), origin, places);
        Some((rules, format!("move `{key}` under `{}`", proper_table(value))))
    } else {
        None
    }
}

impl RuleSet {
    /// Adds and reports the restrictions that are not where OpenCode's grammar looks for them.
    pub(super) fn add_misplaced(
        &mut self,
        fields: &Fields,
        places: &Places,
        problems: &mut Vec<Problem>,
    ) {
        for (key, value) in &fields.0 {
            let Some((mut rules, fix)) = misplaced_rules(key, value, fields, &self.origin, places)
            else {
                continue;
            };
            rules.retain(Rule::restricts);
            let Some(first) = rules.first() else { continue };
            let message = format!(
                "`{}` is misplaced, so other harnesses ignore it; gremio enforces it, but {fix}",
                first.written
            );
            let warning = self.warning("misplaced-permission", key, message);
            problems.push(warning.clone());
            self.stray_keys.push(StrayKey { key: key.clone(), warning });
            self.tighten(rules);
        }
    }

    /// Whether a key at the top of the file was taken as a restriction, and reported as misplaced.
    pub(crate) fn has_stray_key(&self, key: &str) -> bool {
        self.stray_keys.iter().any(|stray| stray.key == key)
    }

    /// Reports each restriction whose key names no tool. One that is a slip of a built-in key also
    /// restricts that key. `is_custom` says whether a name may be a custom tool's.
    pub(crate) fn correct_keys(
        &mut self,
        is_custom: &dyn Fn(&str) -> bool,
        problems: &mut Vec<Problem>,
    ) {
        // Most harnesses' files also name tools of their own, of which there are ever more.
        let names_only_ours = self.origin.dialect.harness().conventions.rules_name_known_tools;
        let mut corrected = Vec::new();
        for rule in self.rules.iter().filter(|rule| rule.restricts()) {
            let key = rule.key.as_str();
            let is_known = key.contains(['*', '?'])
                || is_builtin_key(key)
                || is_foreign_tool(key)
                || is_custom(key);
            if is_known {
                continue;
            }
            let stray = self.stray_keys.iter().find(|stray| stray.key == key);
            let warning = match meant_key(key) {
                Some(meant) => {
                    let warning = self.misspelling_warning(key, &meant, stray.is_some());
                    corrected.push(Rule { key: meant, ..rule.clone() });
                    warning
                }
                // An app's tools are known only once it runs, but in every harness their names
                // have one of these marks.
                None if !names_only_ours || key.contains(['_', '/']) => continue,
                None => {
                    let message = format!(
                        "`{key}` is no tool or permission here, so `{}` restricts nothing; name a \
                         custom tool or one of {}",
                        rule.written,
                        KEYS.join(", ")
                    );
                    self.warning("unknown-permission", key, message)
                }
            };
            // The earlier warning said that moving the key is enough, which turns out to be wrong.
            if let Some(stray) = stray {
                problems.retain(|problem| *problem != stray.warning);
            }
            problems.push(warning);
        }
        self.tighten(corrected);
    }

    fn misspelling_warning(&self, key: &str, meant: &str, is_stray: bool) -> Problem {
        if is_stray {
            let message = format!(
                "`{key}` is misplaced and misspelt; gremio enforces it as `{meant}`, but write \
                 `{meant}` under `permission`"
            );
            self.warning("misplaced-permission", key, message)
        } else {
            let message =
                format!("`{key}` is no permission, so it counts as `{meant}`; write that");
            self.warning("unknown-permission", key, message)
        }
    }

    /// A warning about the restriction at `key` in this set's file.
    fn warning(&self, code: &'static str, key: &str, message: String) -> Problem {
        let path = &self.origin.path;
        Problem::warning(path, code, message).at(config::line_of(path, key)).of_restriction()
    }

    /// Adds restrictions where no `ask` among them overrides a `deny`.
    fn tighten(&mut self, restrictions: Vec<Rule>) {
        for rule in restrictions {
            match self.rules.iter().position(|rule| rule.verdict == Verdict::Deny) {
                Some(first_denial) if rule.verdict == Verdict::Ask => {
                    self.rules.insert(first_denial, rule);
                }
                _ => self.rules.push(rule),
            }
        }
    }
}
