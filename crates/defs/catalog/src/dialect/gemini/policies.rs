//! Gemini CLI's policy files.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::Dialect::Gemini;
use crate::fields::{self, Fields};
use crate::loader::Loader;
use crate::permission::{
    ArgumentsRegex, CREDENTIAL, Limit, NETWORK, OUTSIDE, Pattern, Rule, UNSANDBOXED, Verdict,
    permission_key,
};
use crate::source::Layer;
use crate::{Origin, Problem, builtin_tools, config};

/// One policy file.
struct Policy {
    origin: Origin,
    rules: Vec<RankedRule>,
}

struct RankedRule {
    priority: i64,
    rule: Rule,
}

/// Reads the files of one tier, or the folders that hold them. A rule of a higher priority in any
/// of the files is an exception to those below it.
pub(super) fn read(loader: &mut Loader, layer: &Layer, paths: &[PathBuf]) {
    let mut policies = Vec::new();
    for path in paths {
        let listed = loader.restriction_files(layer, Gemini, path, "toml");
        for path in listed.iter().chain([path]) {
            policies.extend(read_file(loader, layer, path));
        }
    }
    for policy in &policies {
        if policy.rules.iter().all(|ranked| ranked.rule.verdict == Verdict::Allow) {
            continue;
        }
        let mut limit = Limit::new(&policy.origin);
        for Policy { origin, rules } in &policies {
            for RankedRule { priority, rule } in rules {
                // Another file's restriction holds through that file's own limit.
                let verdict = if *origin == policy.origin { rule.verdict } else { Verdict::Allow };
                limit.add_ranked(*priority, Rule { verdict, ..rule.clone() });
            }
        }
        loader.add_limit(limit);
    }
}

fn read_file(loader: &mut Loader, layer: &Layer, path: &Path) -> Option<Policy> {
    let (origin, fields) = loader.guarded_config(layer, Gemini, path)?;
    let entries = match fields.get("rule") {
        Some(Value::Array(entries)) => entries.iter().map(Fields::of).collect(),
        entry => Vec::from_iter(entry.map(Fields::of)),
    };
    let rules = entries.iter().flat_map(|entry| rules_of(loader, &origin, entry)).collect();
    loader.report_unenforced_keys(&origin, &fields, ["safety_checker"]);
    Some(Policy { origin, rules })
}

/// The permission keys for one of Gemini's names for a tool.
pub(super) fn keys_of(name: &str) -> Vec<String> {
    // Older settings name a tool's class, as in `ShellTool`.
    let class = name.strip_suffix("Tool").filter(|class| !builtin_tools(class).is_empty());
    match class.unwrap_or(name) {
        // Each of these does only a small part of what one of gremio's tools does.
        "read_many_files" | "ReadManyFiles" | "list_directory" | "LS" => Vec::new(),
        name if name == "*" || name.starts_with("mcp_") || !builtin_tools(name).is_empty() => {
            vec![permission_key(name)]
        }
        name if name.contains("__") => vec![format!("mcp__{name}")],
        name => vec![name.into(), format!("mcp__*__{name}")],
    }
}

/// A command that starts with `prefix`, word for word.
pub(super) fn command_prefix(prefix: &str) -> Pattern {
    Pattern::Words(prefix.split_whitespace().map(|word| vec![word.into()]).collect())
}

/// The rules of one `[[rule]]`, each with its priority.
fn rules_of(loader: &mut Loader, origin: &Origin, entry: &Fields) -> Vec<RankedRule> {
    let decision = entry.text("decision").unwrap_or_default();
    let verdict = match decision.as_str() {
        "allow" => Verdict::Allow,
        "ask_user" => Verdict::Ask,
        _ => Verdict::Deny,
    };
    let described = ["mcpName", "toolName", "commandPrefix", "commandRegex", "argsPattern"]
        .iter()
        .filter_map(|key| entry.get(key).map(fields::text));
    let written = [decision].into_iter().chain(described).collect::<Vec<_>>().join(" ");
    if !applies(loader, origin, entry, verdict, &written) {
        return Vec::new();
    }
    let priority = entry.number("priority").unwrap_or(0.0) as i64;
    let patterns = patterns_of(entry, verdict).unwrap_or_else(|cause| {
        if verdict == Verdict::Allow {
            return Vec::new();
        }
        let message = format!(
            "the regex of `{written}` is not valid ({cause}), so the rule covers every call of \
             its tool; fix it"
        );
        let problem = Problem::error(&origin.path, "invalid-rules", message);
        let line = config::line_of(&origin.path, &entry.text("argsPattern").unwrap_or_default());
        loader.problems.push(problem.at(line).of_restriction());
        vec![Pattern::Any]
    });
    let mut names = entry.texts("toolName");
    if names.is_empty() {
        let is_for_shell = entry.any(&["commandPrefix", "commandRegex"]).is_some();
        names.push(if is_for_shell { "bash" } else { "*" }.into());
    }
    let mut rules = Vec::new();
    let mut add = |priority, key: &str, pattern, verdict| {
        rules.push(RankedRule { priority, rule: Rule::new(key, pattern, verdict, &written) });
    };
    for name in &names {
        let keys = match entry.text("mcpName") {
            Some(app) => vec![format!("mcp__{app}__{name}")],
            None => keys_of(name),
        };
        for key in &keys {
            for pattern in &patterns {
                add(priority, key, pattern.clone(), verdict);
            }
        }
        // A subagent's name stands for a tool.
        if keys.len() > 1 && matches!(patterns[..], [Pattern::Any]) {
            let agent = Pattern::Wildcard { text: name.clone(), marks: false };
            add(priority, "task", agent, verdict);
        }
        // `*` is every tool, and not the other permissions that an excepted tool may need.
        if keys == ["*"] {
            for key in [OUTSIDE, NETWORK, UNSANDBOXED, CREDENTIAL] {
                add(i64::MAX, key, Pattern::Any, Verdict::Allow);
            }
        }
    }
    rules
}

/// Whether gremio can follow a rule. One with a condition that gremio cannot test is left out, and
/// is reported if it restricts.
fn applies(
    loader: &mut Loader,
    origin: &Origin,
    entry: &Fields,
    verdict: Verdict,
    written: &str,
) -> bool {
    let modes = entry.texts("modes");
    let is_in = |wanted: &[&str]| {
        modes.is_empty() || modes.iter().any(|mode| wanted.contains(&mode.as_str()))
    };
    let condition =
        ["subagent", "toolAnnotations"].into_iter().find(|key| entry.get(key).is_some());
    if verdict == Verdict::Allow {
        return condition.is_none() && entry.get("interactive").is_none() && is_in(&["default"]);
    }
    let condition = condition.or((!is_in(&["default", "autoEdit", "yolo"])).then_some("modes"));
    if let Some(key) = condition {
        let message = format!("gremio cannot test the `{key}` of `{written}`, so it does not hold");
        loader.report_unenforced(&origin.path, key, message);
    }
    condition.is_none()
}

/// The calls that a rule is about. It fails if the rule has a regex that is not valid.
fn patterns_of(entry: &Fields, verdict: Verdict) -> Result<Vec<Pattern>, fancy_regex::Error> {
    let prefixes = entry.texts("commandPrefix");
    if !prefixes.is_empty() {
        return Ok(prefixes.iter().map(|prefix| command_prefix(prefix)).collect());
    }
    let as_written = |key| entry.get(key).and_then(Value::as_str);
    let source = match (as_written("commandRegex"), as_written("argsPattern")) {
        (Some(command), _) => format!("\"command\":\"{}", command.trim_start_matches('^')),
        // Gemini marks the top-level arguments with NUL, which gremio's JSON lacks.
        (None, Some(arguments)) => arguments.replace("\\\\0", "").replace("\\0", ""),
        (None, None) => return Ok(vec![Pattern::Any]),
    };
    Ok(vec![Pattern::Arguments(ArgumentsRegex::new(&source, verdict > Verdict::Allow)?)])
}
