//! Reads rules as Claude Code writes them: lists of `Tool` or `Tool(specifier)`.

use std::path::Path;

use serde_json::Value;

use super::pattern::Pattern;
use super::rule::{Order, Rule, RuleSet};
use super::{OUTSIDE, Verdict, permission_key};
use crate::fields::{self, Fields};
use crate::tools::{self, Target};
use crate::{Origin, Places, builtin, builtin_tools, resolve};

const LISTS: [(&str, Verdict); 3] =
    [("allow", Verdict::Allow), ("ask", Verdict::Ask), ("deny", Verdict::Deny)];

impl RuleSet {
    /// Reads the `allow`, `ask` and `deny` lists. `base` is what `/path` starts from.
    pub fn from_lists(origin: &Origin, lists: &Fields, base: &Path, places: &Places) -> Self {
        let mut rules = Vec::new();
        for (list, verdict) in LISTS {
            let entries = match lists.get(list) {
                Some(Value::Array(entries)) => entries.iter().map(fields::text).collect(),
                _ => lists.words(list),
            };
            for entry in entries {
                let written = format!("{list} {entry}");
                for (key, pattern) in read_entry(&entry, verdict, base, places) {
                    rules.push(Rule::new(&key, pattern, verdict, &written));
                }
            }
        }
        for folder in lists.list("additionalDirectories") {
            let text = format!("{}/*", resolve(&places.absolute(&folder, base)).display());
            let pattern = Pattern::Wildcard { text, marks: false };
            let written = format!("additionalDirectories {folder}");
            rules.push(Rule::new(OUTSIDE, pattern, Verdict::Allow, &written));
        }
        Self::new(origin, Order::Strictest, rules)
    }

    /// What a tool list with specifiers, or Copilot's `agents` list, leaves out.
    pub(crate) fn for_profile(
        origin: &Origin,
        tools: &[String],
        fields: &Fields,
        places: &Places,
    ) -> Option<Self> {
        let mut entries = tools.to_vec();
        if fields.get("agents").is_some_and(Value::is_array) {
            entries.retain(|tool| builtin_tools(tool) != ["task"]);
            entries.push(format!("Agent({})", fields.list("agents").join(",")));
        }
        let written = format!("tools: {}", entries.join(", "));
        // A tool that is listed with a specifier is denied as a whole, and then allowed in part.
        let mut rules = Vec::new();
        let mut exceptions = Vec::new();
        for entry in &entries {
            for (key, pattern) in read_entry(entry, Verdict::Allow, &places.root, places) {
                let allowed = Rule::new(&key, pattern, Verdict::Allow, &written);
                if allowed.is_specific() {
                    rules.push(Rule::new(&key, Pattern::Any, Verdict::Deny, &written));
                }
                exceptions.push(allowed);
            }
        }
        if rules.is_empty() {
            return None;
        }
        rules.extend(exceptions);
        Some(Self::new(origin, Order::LastMatch, rules))
    }
}

/// The two halves of `Tool(specifier)`. A bare tool has the specifier `*`.
pub(crate) fn split_entry(entry: &str) -> (&str, &str) {
    match entry.split_once('(') {
        Some((tool, rest)) => (tool.trim(), rest.strip_suffix(')').unwrap_or(rest).trim()),
        None => (entry, "*"),
    }
}

/// The key and the pattern of each rule that one entry of a list stands for.
fn read_entry(
    entry: &str,
    verdict: Verdict,
    base: &Path,
    places: &Places,
) -> Vec<(String, Pattern)> {
    let (tool, mut specifier) = split_entry(entry);
    let key = key_of(tool, specifier, verdict);
    // Only `deny` and `ask` rules can name a parameter.
    if verdict > Verdict::Allow
        && let Some((name, value)) = split_parameter(specifier)
    {
        // `Bash(command:*)` is about the shell's built-in `command`.
        let is_shell_builtin = key == "bash" && value == "*";
        if Some(name) == main_parameter(&key) && !is_shell_builtin {
            specifier = value;
        } else if may_have_parameter(&key, name) {
            let mut rules = Vec::new();
            // `Bash(timeout:*)` is also the prefix of a command.
            if key == "bash" && specifier.ends_with(":*") {
                rules.push((key.clone(), wildcard_pattern(specifier)));
            }
            rules.push((key, Pattern::Parameter { name: name.into(), value: value.into() }));
            return rules;
        }
    }
    // What was cut off an entry that lacks its closing bracket may have narrowed it.
    if verdict == Verdict::Allow && entry.contains('(') && !entry.ends_with(')') {
        return vec![(key, Pattern::nothing())];
    }
    let patterns = read_specifier(&key, specifier, verdict, base, places);
    let mut rules: Vec<_> = patterns.iter().map(|pattern| (key.clone(), pattern.clone())).collect();
    // A path that may not be read may not be changed either.
    if key == "read" && verdict == Verdict::Deny && specifier != "*" {
        rules.extend(patterns.into_iter().map(|pattern| ("edit".to_string(), pattern)));
    }
    rules
}

fn key_of(tool: &str, specifier: &str, verdict: Verdict) -> String {
    // Notebooks are only a corner of reading and editing.
    if tool.starts_with("Notebook") {
        return tool.into();
    }
    // A restriction on a bare `Write` leaves `Edit` alone.
    if builtin_tools(tool) == ["write"] && specifier == "*" && verdict != Verdict::Allow {
        return "write".into();
    }
    permission_key(tool)
}

fn read_specifier(
    key: &str,
    specifier: &str,
    verdict: Verdict,
    base: &Path,
    places: &Places,
) -> Vec<Pattern> {
    if specifier == "*" {
        return vec![Pattern::Any];
    }
    let restricts = verdict > Verdict::Allow;
    match tools::target_of(key) {
        Target::File => vec![Pattern::claude_paths(specifier, verdict, base, places)],
        Target::Agent => {
            let names = specifier.split(',').map(|name| builtin::agent_name(name.trim()));
            names.map(wildcard_pattern).collect()
        }
        Target::Url => match specifier.strip_prefix("domain:") {
            Some(domain) => vec![Pattern::Domain(domain.trim().to_lowercase())],
            None if restricts && !specifier.contains('/') => vec![Pattern::site(specifier)],
            None => vec![wildcard_pattern(specifier)],
        },
        // An app's call has nothing else that a specifier could match.
        _ if restricts && key.starts_with("mcp__") => vec![Pattern::Any],
        _ => vec![wildcard_pattern(specifier)],
    }
}

/// A final `:*` is Claude Code's older way to write ` *`.
fn wildcard_pattern(text: &str) -> Pattern {
    if text == "*" {
        return Pattern::Any;
    }
    let text = match text.strip_suffix(":*") {
        Some(prefix) => format!("{prefix} *"),
        None => text.into(),
    };
    Pattern::Wildcard { text, marks: false }
}

/// The two halves of `param:value`.
fn split_parameter(specifier: &str) -> Option<(&str, &str)> {
    let (name, value) = specifier.split_once(':')?;
    let name = name.trim();
    let is_name = name.chars().all(|letter| letter.is_alphanumeric() || "_-".contains(letter));
    (is_name && !name.is_empty()).then_some((name, value.trim()))
}

/// The parameter that a tool's ordinary specifier is about.
fn main_parameter(key: &str) -> Option<&'static str> {
    match tools::target_of(key) {
        Target::Command => Some("command"),
        Target::File => Some("file_path"),
        Target::Url => Some("url"),
        Target::Agent => Some("subagent_type"),
        Target::Skill => Some("skill"),
        Target::SearchPattern | Target::Other => None,
    }
}

/// The parameters of apps' tools and custom tools are not known here, so those may have any.
fn may_have_parameter(key: &str, name: &str) -> bool {
    match tools::of_key(key).and_then(|tool| tool.rule_parameters) {
        Some(known) => known.iter().any(|known| fields::same_key(known, name)),
        None => true,
    }
}
