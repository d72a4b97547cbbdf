//! What Codex restricts: its `.rules` files, the org's `requirements.toml`, and `config.toml`.

use std::path::Path;

use serde_json::Value;

use super::starlark;
use crate::Dialect::Codex;
use crate::app_rules::{AppPattern, AppTest};
use crate::fields::{self, Fields};
use crate::loader::Loader;
use crate::permission::{Limit, Pattern, UNSANDBOXED, Verdict};
use crate::restrictions::HookSources;
use crate::source::Layer;
use crate::{Origin, Problem, Scope};

/// The requirements that are enforced, or that are about features which gremio lacks.
const KNOWN_REQUIREMENTS: &str = "rules permissions default_permissions mcp_servers hooks features \
    allowed_sandbox_modes allowed_approval_policies allowed_web_search_modes \
    allow_managed_hooks_only allowed_approvals_reviewers guardian_policy_config";

/// Reads the files of restrictions in one of Codex's folders, but for `config.toml`.
pub(super) fn find(loader: &mut Loader, layer: &Layer, folder: &Path) {
    for path in loader.restriction_files(layer, Codex, &folder.join("rules"), "rules") {
        if let Some((origin, text)) = loader.guarded_text(layer, Codex, &path) {
            read_rules_file(loader, &origin, &text);
        }
    }
    loader.report_foreign_hook_file(layer, Codex, &folder.join("hooks.json"));
    let requirements = folder.join("requirements.toml");
    if let Some((origin, requirements)) = loader.guarded_config(layer, Codex, &requirements) {
        read_requirements(loader, &origin, &requirements);
    }
    let managed = folder.join("managed_config.toml");
    if let Some((origin, settings)) = loader.guarded_config(layer, Codex, &managed) {
        read_config(loader, &origin, &settings);
    }
}

/// Why a file of rules cannot be followed.
#[derive(Debug, thiserror::Error)]
enum RulesError {
    #[error(transparent)]
    Syntax(#[from] starlark::SyntaxError),
    #[error("`{function}` is no kind of rule")]
    UnknownRule { function: String },
    #[error("a `pattern` is not a list of words")]
    InvalidPattern,
}

fn read_rules_file(loader: &mut Loader, origin: &Origin, text: &str) {
    let mut limit = Limit::new(origin);
    let outcome = add_rules(&mut limit, text);
    loader.add_limit(limit);
    let Err(cause) = outcome else { return };
    let line = match &cause {
        RulesError::Syntax(error) => error.line,
        RulesError::UnknownRule { .. } | RulesError::InvalidPattern => 1,
    };
    let verdict = if text.contains("forbid") {
        Verdict::Deny
    } else if text.contains("prompt") {
        Verdict::Ask
    } else {
        // Codex's `allow` lets a command out of its sandbox, and grants nothing here.
        return;
    };
    let message = format!("cannot be read as plain calls of `prefix_rule` ({cause}); fix it");
    let problem = Problem::error(&origin.path, "invalid-rules", message).at(line);
    loader.restrict_until_fixed(origin, &["bash"], verdict, problem);
}

/// Adds the rules in `text` to `limit`, up to the first that cannot be followed.
fn add_rules(limit: &mut Limit, text: &str) -> Result<(), RulesError> {
    for starlark::Call { function, arguments } in starlark::calls(text)? {
        let argument = |name, position| arguments.any(&[name, position]).unwrap_or(&Value::Null);
        match function.as_str() {
            "prefix_rule" => {
                let decision = argument("decision", "1").as_str().unwrap_or("allow");
                add_prefix_rule(limit, argument("pattern", "0"), decision)?;
            }
            "network_rule" if argument("decision", "2") != "allow" => {
                let host = fields::text(argument("host", "0"));
                limit.deny_sites("network_rule", &[host]);
            }
            "network_rule" | "host_executable" => {}
            _ => return Err(RulesError::UnknownRule { function }),
        }
    }
    Ok(())
}

/// Each word of `pattern` is a text or a list of choices, which `requirements.toml` puts under
/// `token` or `any_of`.
fn add_prefix_rule(limit: &mut Limit, pattern: &Value, decision: &str) -> Result<(), RulesError> {
    let verdict = match decision {
        "allow" => return Ok(()),
        "prompt" => Verdict::Ask,
        _ => Verdict::Deny,
    };
    let choices = |word: &Value| -> Option<Vec<String>> {
        match word.get("token").or(word.get("any_of")).unwrap_or(word) {
            Value::String(text) => Some(vec![text.clone()]),
            Value::Array(all) => all.iter().map(|text| text.as_str().map(String::from)).collect(),
            _ => None,
        }
    };
    let words: Option<Vec<Vec<String>>> =
        pattern.as_array().and_then(|words| words.iter().map(choices).collect());
    let words = words.ok_or(RulesError::InvalidPattern)?;
    let shown: Vec<String> = words.iter().map(|choices| choices.join("|")).collect();
    let written = format!("{decision} {}", shown.join(" "));
    limit.add("bash", Pattern::Words(words), verdict, &written);
    Ok(())
}

fn read_requirements(loader: &mut Loader, origin: &Origin, requirements: &Fields) {
    let places = loader.places;
    let mut limit = Limit::new(origin);
    let rules = requirements.at("rules.prefix_rules").and_then(Value::as_array);
    for rule in rules.into_iter().flatten() {
        let decision = rule["decision"].as_str().unwrap_or("forbidden");
        if let Err(cause) = add_prefix_rule(&mut limit, &rule["pattern"], decision) {
            let message = format!("has a rule that cannot be read ({cause}); fix it");
            let problem = Problem::error(&origin.path, "invalid-rules", message);
            loader.restrict_until_fixed(origin, &["bash"], Verdict::Deny, problem);
        }
    }
    for path in requirements.texts("permissions.filesystem.deny_read") {
        let base = origin.path.parent().unwrap_or(&places.root);
        let written = format!("deny_read {path}");
        limit.add_final("read", Pattern::place(&path, base, places), &written);
        // A relative pattern may be meant for the project as well as for the file's own folder.
        if !path.starts_with(['/', '~']) {
            limit.add_final("read", Pattern::files(&path, places), &written);
        }
    }
    let rules_out = |key: &str, value: &str| {
        requirements.get(key).is_some() && !requirements.texts(key).iter().any(|one| one == value)
    };
    if rules_out("allowed_sandbox_modes", "danger-full-access") {
        limit.deny_all(UNSANDBOXED, "allowed_sandbox_modes");
        if rules_out("allowed_sandbox_modes", "workspace-write") {
            limit.deny_all("edit", "allowed_sandbox_modes");
        }
    }
    if rules_out("allowed_web_search_modes", "live") {
        limit.deny_all("webfetch", "allowed_web_search_modes");
        if rules_out("allowed_web_search_modes", "cached") {
            limit.deny_all("websearch", "allowed_web_search_modes");
        }
        loader.restrictions.no_live_search = Some(loader.cite(origin, "allowed_web_search_modes"));
    }
    for (feature, tool) in [("shell_tool", "bash"), ("multi_agent", "task")] {
        if requirements.table("features").closes(feature, false) {
            limit.deny_all(tool, &format!("features.{feature} = false"));
        }
    }
    if rules_out("allowed_approval_policies", "never") {
        loader.restrictions.no_blanket_approval =
            Some(loader.cite(origin, "allowed_approval_policies"));
    }
    loader.add_limit(limit);
    // A project must not be able to switch off the user's guards.
    if requirements.closes("allow_managed_hooks_only", true) && origin.scope != Scope::Project {
        loader.restrictions.narrow_hooks(HookSources::Org);
    }
    if requirements.get("mcp_servers").is_some() {
        let allowed = requirements.table("mcp_servers").0.into_iter().filter_map(allowed_app);
        loader.add_app_rule(origin, "mcp_servers", AppTest::AllowsOnly(allowed.collect()));
    }
    read_config(loader, origin, requirements);
    let is_unknown = |key: &&str| !KNOWN_REQUIREMENTS.split(' ').any(|known| known == *key);
    let keys = requirements.0.keys().map(String::as_str);
    loader.report_unenforced_keys(origin, requirements, keys.filter(is_unknown));
}

/// The app that an entry of `mcp_servers` allows. An entry whose identity is not a plain command or
/// address allows nothing.
fn allowed_app((name, entry): (String, Value)) -> Option<AppPattern> {
    let program = entry["identity"]["command"].as_str().map(String::from);
    let url = entry["identity"]["url"].as_str().map(String::from);
    let is_identified = program.is_some() || url.is_some();
    is_identified.then(|| AppPattern { program, url, ..AppPattern::named(&name) })
}

/// Applies what a `config.toml`, or a file with the same keys, restricts.
pub(super) fn read_config(loader: &mut Loader, origin: &Origin, settings: &Fields) {
    let mut limit = Limit::new(origin);
    // In these modes Codex asks before anything changes, which is what `edit: ask` does.
    let asking = [
        ("sandbox_mode", "read-only"),
        ("approval_policy", "untrusted"),
        ("default_permissions", ":read-only"),
    ];
    for (key, value) in asking {
        if settings.text(key).as_deref() == Some(value) {
            limit.add("edit", Pattern::Any, Verdict::Ask, &format!("{key} = {value}"));
        }
    }
    if let Some(name) = settings.text("default_permissions") {
        read_profile(loader, &mut limit, origin, &settings.table("permissions"), &name);
    }
    for pattern in settings.texts("shell_environment_policy.exclude") {
        limit.withhold_variable(&pattern, "shell_environment_policy.exclude");
    }
    loader.add_limit(limit);
    loader.report_foreign_guards(origin, &settings.table("hooks"));
    loader.report_unenforced_keys(origin, settings, ["shell_environment_policy.include_only"]);
    let inherit = "shell_environment_policy.inherit";
    if settings.at(inherit).is_some_and(|inherited| inherited != "all") {
        loader.report_unenforced_keys(origin, settings, [inherit]);
    }
}

/// Applies a permission profile's denied paths. A deeper path that it may read or write is an
/// exception. What cannot be enforced is reported.
fn read_profile(
    loader: &mut Loader,
    limit: &mut Limit,
    origin: &Origin,
    profiles: &Fields,
    name: &str,
) {
    if name.starts_with(':') {
        return;
    }
    let places = loader.places;
    let profile = profiles.table(name);
    let mut is_all_enforced =
        profiles.get(name).is_some() && profile.at("network.domains").is_none();
    match profile.text("extends").as_deref() {
        Some(":read-only") => limit.add("edit", Pattern::Any, Verdict::Ask, "extends = :read-only"),
        Some(parent) => is_all_enforced &= parent.starts_with(':'),
        None => {}
    }
    let mut entries: Vec<(String, Value)> = Vec::new();
    for (path, access) in profile.table("filesystem").0 {
        let is_project = [":workspace_roots", ":project_roots"].contains(&path.as_str());
        let start = if is_project { "." } else { &path };
        match access {
            Value::Object(below) => entries.extend(
                below.into_iter().map(|(inside, access)| (format!("{start}/{inside}"), access)),
            ),
            access => entries.push((start.into(), access)),
        }
    }
    for (path, access) in entries {
        let denies = access == "deny" || access == "none";
        // Such names stand for parts of the system.
        if path.starts_with(':') || !access.is_string() {
            is_all_enforced &= !denies;
            continue;
        }
        let written = format!("{path} = {}", fields::text(&access));
        let pattern = Pattern::place(&path, &places.root, places);
        let reading = if denies { Verdict::Deny } else { Verdict::Allow };
        limit.add_by_depth("read", pattern.clone(), reading, &written);
        let writing = match access.as_str() {
            Some("write") => Verdict::Allow,
            Some("read") => Verdict::Ask,
            _ => Verdict::Deny,
        };
        limit.add_by_depth("edit", pattern, writing, &written);
        is_all_enforced &= writing != Verdict::Ask || !path.starts_with('.');
    }
    if !is_all_enforced {
        let message = format!(
            "of the profile `{name}`, gremio holds commands only to the paths that it denies by \
             name in this file"
        );
        loader.report_unenforced(&origin.path, "default_permissions", message);
    }
}
