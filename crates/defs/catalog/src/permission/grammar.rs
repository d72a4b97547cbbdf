//! Reads rules as OpenCode and Claude Code write them.

use std::path::Path;

use serde_json::Value;

use super::rule::{Order, Pattern, Rule, RuleSet};
use super::{KEYS, OUTSIDE, Verdict, slips};
use crate::fields::{self, Fields};
use crate::globs::Globs;
use crate::tools::{self, Target};
use crate::{Origin, Places, Problem, builtin_tools, config, resolve};

impl RuleSet {
    pub(super) fn new(origin: &Origin, order: Order, rules: Vec<Rule>) -> Self {
        Self { origin: origin.clone(), trusted: true, order, rules }
    }

    /// OpenCode's `tools` map, `permission` map and `permissions` list, in that order.
    pub fn from_map(
        origin: &Origin,
        fields: &Fields,
        places: &Places,
        problems: &mut Vec<Problem>,
    ) -> Self {
        let mut reader = MapReader { origin, places, problems, rules: Vec::new() };
        for (tool, value) in &fields.table("tools").0 {
            let written = format!("tools.{tool}: {}", fields::text(value));
            reader.add(tool, permission_key(tool), "*", value, written);
        }
        for table in ["permission", "permissions"].iter().filter_map(|key| fields.get(key)) {
            reader.add_table(table);
        }
        let mut rules = Self::new(origin, Order::LastMatch, reader.rules);
        rules.tighten(slips::misplaced(origin, fields, places, problems));
        rules
    }

    /// The rules in the value of a `permission` key.
    pub(super) fn of_permission(
        origin: &Origin,
        table: &Value,
        places: &Places,
        problems: &mut Vec<Problem>,
    ) -> Vec<Rule> {
        let mut reader = MapReader { origin, places, problems, rules: Vec::new() };
        reader.add_table(table);
        reader.rules
    }

    /// Claude Code's `allow`, `ask` and `deny` lists. `base` is what `/path` starts from.
    pub fn from_lists(origin: &Origin, lists: &Fields, base: &Path, places: &Places) -> Self {
        let mut rules = Vec::new();
        for (list, verdict) in
            [("allow", Verdict::Allow), ("ask", Verdict::Ask), ("deny", Verdict::Deny)]
        {
            let entries = match lists.get(list) {
                Some(Value::Array(entries)) => entries.iter().map(fields::text).collect(),
                _ => lists.words(list),
            };
            for entry in entries {
                let written = format!("{list} {entry}");
                for (key, pattern) in claude_rule(&entry, verdict, base, places) {
                    rules.push(Rule { key, pattern, verdict, written: written.clone() });
                }
            }
        }
        for folder in lists.list("additionalDirectories") {
            let text = format!("{}/*", resolve(&places.absolute(&folder, base)).display());
            let pattern = Pattern::Wildcard { text, marks: false };
            let written = format!("additionalDirectories {folder}");
            rules.push(Rule { key: OUTSIDE.into(), pattern, verdict: Verdict::Allow, written });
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
        let agents =
            fields.get("agents").is_some_and(Value::is_array).then(|| fields.list("agents"));
        let agents = agents.map(|names| format!("Agent({})", names.join(",")));
        let tools = tools.iter().filter(|tool| agents.is_none() || builtin_tools(tool) != ["task"]);
        let entries: Vec<&String> = tools.chain(&agents).collect();
        let listed = entries
            .iter()
            .flat_map(|entry| claude_rule(entry, Verdict::Allow, &places.root, places));
        let written = format!(
            "tools: {}",
            entries.iter().map(|entry| entry.as_str()).collect::<Vec<_>>().join(", ")
        );
        let rule = |key, pattern, verdict| Rule { key, pattern, verdict, written: written.clone() };
        let allowed: Vec<Rule> =
            listed.map(|(key, pattern)| rule(key, pattern, Verdict::Allow)).collect();
        let limited = allowed.iter().filter(|it| it.is_specific());
        let mut rules: Vec<Rule> =
            limited.map(|it| rule(it.key.clone(), Pattern::Any, Verdict::Deny)).collect();
        (!rules.is_empty()).then(|| {
            rules.extend(allowed);
            Self::new(origin, Order::LastMatch, rules)
        })
    }
}

/// Reads rules in OpenCode's grammar.
struct MapReader<'a> {
    origin: &'a Origin,
    places: &'a Places,
    problems: &'a mut Vec<Problem>,
    rules: Vec<Rule>,
}

impl MapReader<'_> {
    fn add_table(&mut self, table: &Value) {
        let all = flatten(table);
        for (key, pattern, value) in &all {
            // `write` is no permission of OpenCode's. Alone it plainly means `edit`; beside one it must not undo it.
            let is_beside_edit = key != "edit"
                && permission_key(key) == "edit"
                && all.iter().any(|(other, ..)| other == "edit");
            let read_as = if is_beside_edit { key.clone() } else { permission_key(key) };
            let subject = if pattern == "*" { String::new() } else { format!(" \"{pattern}\"") };
            let written = format!("{key}{subject}: {}", fields::text(value));
            self.add(key, read_as, pattern, value, written);
        }
    }

    fn add(&mut self, key: &str, read_as: String, pattern: &str, value: &Value, written: String) {
        let verdict = verdict(value).unwrap_or_else(|| {
            let path = &self.origin.path;
            let message = format!("`{written}` counts as deny; use allow, ask or deny");
            let problem = Problem::error(path, "invalid-permission", message);
            self.problems.push(problem.at(config::line_of(path, key)).of_restriction());
            Verdict::Deny
        });
        let pattern = Pattern::from_opencode(pattern, verdict, self.places);
        self.rules.push(Rule { key: read_as, pattern, verdict, written });
    }
}

/// Keys, patterns and verdicts in written order.
fn flatten(permission: &Value) -> Vec<(String, String, Value)> {
    let any = || "*".to_string();
    match permission {
        Value::Array(entries) => {
            let entry = |value: &Value| {
                let entry = Fields::of(value);
                let Some(key) = entry.text("action") else {
                    return if value.is_object() {
                        flatten(value)
                    } else {
                        vec![(any(), any(), Value::Null)]
                    };
                };
                let effect = entry.get("effect").cloned().unwrap_or_default();
                vec![(key, entry.get("resource").map_or_else(any, fields::text), effect)]
            };
            entries.iter().flat_map(entry).collect()
        }
        Value::Object(keys) => {
            // Claude Code's lists may share the key `permissions`.
            let keys = keys.iter().filter(|(key, _)| {
                !["allow", "ask", "deny", "defaultMode", "additionalDirectories"]
                    .contains(&key.as_str())
            });
            let rules = |(key, value): (&String, &Value)| match value {
                Value::Object(patterns) => patterns
                    .iter()
                    .map(|(pattern, value)| (key.clone(), pattern.clone(), value.clone()))
                    .collect(),
                value => vec![(key.clone(), any(), value.clone())],
            };
            keys.flat_map(rules).collect()
        }
        value => vec![(any(), any(), value.clone())],
    }
}

fn verdict(value: &Value) -> Option<Verdict> {
    match fields::text(value).to_lowercase().as_str() {
        "allow" => Some(Verdict::Allow),
        "ask" => Some(Verdict::Ask),
        "deny" => Some(Verdict::Deny),
        _ => fields::flag(value).map(|on| if on { Verdict::Allow } else { Verdict::Deny }),
    }
}

pub(crate) fn permission_key(written: &str) -> String {
    match builtin_tools(written) {
        // These are tools of their own in OpenCode, and denying one must not take another away.
        _ if ["list", "todoread"].contains(&written) => written.into(),
        ["edit", ..] => "edit".into(),
        [name] => tools::named(name).map_or(*name, |tool| tool.key()).into(),
        _ => KEYS
            .iter()
            .copied()
            .find(|key| fields::same_key(written, key))
            .unwrap_or(written)
            .into(),
    }
}

/// What a rule that is malformed may allow.
fn nothing() -> Pattern {
    Pattern::Wildcard { text: String::new(), marks: false }
}

impl Pattern {
    pub(crate) fn from_opencode(written: &str, verdict: Verdict, places: &Places) -> Self {
        if written.is_empty() && verdict == Verdict::Allow {
            return nothing();
        }
        if written.bytes().all(|byte| byte == b'*') || written == "**/*" {
            return Self::Any;
        }
        let from_home = ["~/", "$HOME/"].iter().find_map(|home| written.strip_prefix(home));
        let text = from_home
            .map_or(written.to_string(), |rest| format!("{}/{rest}", places.home.display()));
        Self::Wildcard { text, marks: true }
    }

    /// A command that starts with these words, which may hold `*`.
    pub(crate) fn command_starting(words: &str) -> Self {
        match words.trim().trim_end_matches(" *") {
            "*" => Self::Any,
            words => Self::Wildcard { text: format!("{words} *"), marks: false },
        }
    }

    /// Every address on the host that a domain or a URL names. It may hold `*`.
    pub(crate) fn site(written: &str) -> Self {
        match super::rule::host(written) {
            "*" => Self::Any,
            host => Self::Domain(host.to_lowercase()),
        }
    }

    /// A file or a folder with all that it holds, written as a shell would take it: from the
    /// filesystem's root, from `~` or from `base`. It may hold globs.
    pub(crate) fn place(written: &str, base: &Path, places: &Places) -> Self {
        let written = written.strip_suffix("/**").unwrap_or(written);
        let literal = crate::globs::literal_prefix(Path::new(written));
        let rest = Path::new(written).strip_prefix(literal).unwrap_or(Path::new(""));
        let start = places.absolute(&literal.to_string_lossy(), base);
        let real = resolve(&start);
        let mut globs = Globs::default();
        globs.add_below(&start, &rest.to_string_lossy());
        if real != start {
            globs.add_below(&real, &rest.to_string_lossy());
        }
        Self::Paths { globs, anchor: Some(real.join(rest)), written: written.into() }
    }

    /// The same, except that a relative pattern is in gitignore's style and starts from the project.
    pub(crate) fn files(written: &str, places: &Places) -> Self {
        if written == "*" {
            Self::Any
        } else if written.starts_with(['/', '~']) {
            Self::place(written, &places.root, places)
        } else {
            claude_paths(written, Verdict::Deny, &places.root, places)
        }
    }
}

/// The parameter that a tool's ordinary specifier is about.
fn main_parameter(target: Target) -> Option<&'static str> {
    match target {
        Target::Command => Some("command"),
        Target::File => Some("file_path"),
        Target::Url => Some("url"),
        Target::Agent => Some("subagent_type"),
        Target::Skill => Some("skill"),
        Target::SearchPattern | Target::Other => None,
    }
}

/// The two halves of `Tool(specifier)`. A bare tool has the specifier `*`.
pub(crate) fn split_entry(entry: &str) -> (&str, &str) {
    match entry.split_once('(') {
        Some((tool, rest)) => (tool.trim(), rest.strip_suffix(')').unwrap_or(rest).trim()),
        None => (entry, "*"),
    }
}

/// The two halves of `param:value`.
fn split_parameter(specifier: &str) -> Option<(&str, &str)> {
    let (name, value) = specifier.split_once(':')?;
    let name = name.trim();
    let is_name = name.chars().all(|letter| letter.is_alphanumeric() || "_-".contains(letter));
    (is_name && !name.is_empty()).then_some((name, value.trim()))
}

/// The keys and patterns of `Tool` or `Tool(specifier)`.
fn claude_rule(
    entry: &str,
    verdict: Verdict,
    base: &Path,
    places: &Places,
) -> Vec<(String, Pattern)> {
    let (tool, mut specifier) = split_entry(entry);
    let key = match builtin_tools(tool) {
        // Notebooks are a corner of editing, and a bare `Write` leaves `Edit` alone.
        _ if tool.starts_with("Notebook") => tool.into(),
        ["write"] if specifier == "*" && verdict != Verdict::Allow => "write".into(),
        _ => permission_key(tool),
    };
    let wildcard = |text: &str| match text.strip_suffix(":*") {
        _ if text == "*" => Pattern::Any,
        Some(prefix) => Pattern::Wildcard { text: format!("{prefix} *"), marks: false },
        None => Pattern::Wildcard { text: text.into(), marks: false },
    };
    let restricts = verdict > Verdict::Allow;
    let target = tools::target_of(&key);
    let mut by_parameter = None;
    // Only `deny` and `ask` rules can name a parameter.
    if let Some((name, value)) = split_parameter(specifier).filter(|_| restricts) {
        let has = |names: &[&str]| names.iter().any(|known| fields::same_key(known, name));
        // `Bash(command:*)` is about the shell's `command`.
        if Some(name) == main_parameter(target) && (key != "bash" || value != "*") {
            specifier = value;
        } else if tools::of_key(&key).and_then(|tool| tool.rule_parameters).is_none_or(has) {
            by_parameter = Some(Pattern::Parameter { name: name.into(), value: value.into() });
        }
    }
    if let Some(pattern) = by_parameter {
        // `Bash(timeout:*)` is also the prefix of a command.
        let as_prefix = (key == "bash" && specifier.ends_with(":*")).then(|| wildcard(specifier));
        return as_prefix.into_iter().chain([pattern]).map(|one| (key.clone(), one)).collect();
    }
    let is_unclosed = entry.contains('(') && !entry.ends_with(')');
    let patterns = match target {
        // What was cut off may have narrowed it.
        _ if is_unclosed && verdict == Verdict::Allow => vec![nothing()],
        _ if specifier == "*" => vec![Pattern::Any],
        Target::File => vec![claude_paths(specifier, verdict, base, places)],
        Target::Agent => {
            specifier.split(',').map(|name| wildcard(crate::builtin::meant(name.trim()))).collect()
        }
        Target::Url if specifier.starts_with("domain:") => {
            vec![Pattern::Domain(specifier["domain:".len()..].trim().to_lowercase())]
        }
        Target::Url if restricts && !specifier.contains('/') => {
            vec![Pattern::site(specifier)]
        }
        // An app's call has nothing else that a specifier could match.
        _ if restricts && key.starts_with("mcp__") => vec![Pattern::Any],
        _ => vec![wildcard(specifier)],
    };
    let also_edits = key == "read" && verdict == Verdict::Deny && specifier != "*";
    let keys = [Some(key), also_edits.then(|| "edit".to_string())].into_iter().flatten();
    keys.flat_map(|key| patterns.iter().map(move |pattern| (key.clone(), pattern.clone())))
        .collect()
}

/// Whether a pattern is one folder's name and then `/**`, as `secrets/**` is.
fn is_one_folder(pattern: &str) -> bool {
    let folder = pattern.trim_start_matches("./").strip_suffix("/**");
    folder.is_some_and(|name| !name.contains('/') && !["", ".", "..", "**"].contains(&name))
}

fn claude_paths(written: &str, verdict: Verdict, base: &Path, places: &Places) -> Pattern {
    let mut globs = Globs::default();
    let anchored =
        written.starts_with("//") || written.starts_with('~') || written.starts_with("../");
    if let Some(rest) = written.strip_prefix("//") {
        globs.add(Path::new("/"), &format!("./{rest}"));
    } else if let Some(rest) = written.strip_prefix("~/") {
        globs.add(&places.home, &format!("./{rest}"));
    } else if written.starts_with('/') {
        globs.add(base, written);
    } else if verdict > Verdict::Allow && is_one_folder(written) {
        // A restriction on one folder's name holds at any depth, though a grant does not.
        globs.add(&places.root, &format!("**/{}", written.trim_start_matches("./")));
    } else {
        // Claude Code starts from the working directory; the rule must hold from a subfolder too.
        let rest = written.trim_start_matches("../");
        let levels = (written.len() - rest.len()) / "../".len();
        for start in [&places.cwd, &places.root] {
            let pattern = if levels > 0 { format!("./{rest}") } else { rest.into() };
            globs.add(start.ancestors().nth(levels).unwrap_or(Path::new("/")), &pattern);
        }
    }
    let whole = written.strip_prefix('/').unwrap_or(written);
    Pattern::Paths {
        globs,
        written: written.into(),
        anchor: anchored.then(|| resolve(&places.absolute(whole, &places.cwd))),
    }
}
