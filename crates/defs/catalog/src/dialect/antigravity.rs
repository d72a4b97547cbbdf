//! Antigravity. Its skills and agents in `.agents` are found with the standard ones.

use std::path::Path;

use crate::Dialect::Antigravity;
use crate::loader::Loader;
use crate::permission::{ArgumentsRegex, Limit, Pattern, UNSANDBOXED, Verdict, split_entry};
use crate::portability::{Profile, Reading, Sort};
use crate::source::{Holds, Layer};
use crate::{Places, Scope};

const FOLDERS: &[(&str, Holds)] = &[
    ("skills", Holds::Skills),
    ("agents", Holds::Agents),
    ("workflows", Holds::Commands),
    ("global_workflows", Holds::Commands),
    ("rules", Holds::Rules),
];

pub(super) const PROFILE: Profile = Profile {
    walks_up: false,
    instructions: "AGENTS.md GEMINI.md",
    sorts: &[
        Reading {
            // Its documentation omits the last, which its command line honours.
            keys: "name description disable-model-invocation",
            ..Reading::of(
                Sort::Skill,
                ".agents/skills .agent/skills",
                ".gemini/config/skills .gemini/antigravity-cli/skills .gemini/antigravity/skills",
            )
        },
        Reading {
            depth: 1,
            endings: ".md",
            keys: "name description tools mainAgent subagent model commandExecutionPolicy \
                mcpServers skills plugins",
            ..Reading::of(Sort::Agent, ".agents/agents", ".gemini/config/agents")
        },
        // It has retired workflows for skills, so only gremio reads their folders.
        Reading { keys: "description", ..Reading::of(Sort::Command, "", "") },
        Reading {
            keys: "trigger globs description",
            ..Reading::of(Sort::Rule, ".agents/rules .agent/rules", "")
        },
    ],
};

pub(super) fn find(loader: &mut Loader, layer: &Layer) {
    let folders: &[&str] = match layer.scope {
        Scope::Builtin | Scope::Org => &[],
        Scope::User => &[".gemini/config", ".gemini/antigravity-cli", ".gemini/antigravity"],
        Scope::Project => &[".agents", ".agent"],
    };
    for folder in folders.iter().map(|folder| layer.folder.join(folder)) {
        loader.add_all(layer, Antigravity, &folder, FOLDERS);
        loader.add_app_file(layer, Antigravity, &folder.join("mcp_config.json"), None);
        loader.report_foreign_hook_file(layer, Antigravity, &folder.join("hooks.json"));
    }
    let settings = match layer.scope {
        Scope::Builtin | Scope::Org => return,
        Scope::User => ".gemini/antigravity-cli/settings.json",
        Scope::Project => ".antigravity/settings.json",
    };
    add_restrictions(loader, layer, &layer.folder.join(settings));
}

fn add_restrictions(loader: &mut Loader, layer: &Layer, path: &Path) {
    let Some((origin, settings)) = loader.guarded_config(layer, Antigravity, path) else { return };
    let mut limit = Limit::new(&origin);
    for (list, verdict) in [("ask", Verdict::Ask), ("deny", Verdict::Deny)] {
        for entry in settings.texts(&format!("permissions.{list}")) {
            let Some(targets) = targets_of(&entry, loader.places) else {
                loader.report_unenforced_rule(&origin, &entry);
                continue;
            };
            for (key, pattern) in targets {
                limit.add(&key, pattern, verdict, &format!("{list} {entry}"));
            }
        }
    }
    if settings.text("toolPermission").as_deref() == Some("strict") {
        limit.add("edit", Pattern::Any, Verdict::Ask, "toolPermission: strict");
    }
    loader.add_limit(limit);
}

/// The keys and patterns of `action(target)`.
fn targets_of(entry: &str, places: &Places) -> Option<Vec<(String, Pattern)>> {
    let (action, target) = split_entry(entry);
    let (key, patterns): (String, _) = match action {
        "command" => {
            let mut patterns = vec![Pattern::command_starting(target)];
            // The words of a command may be regular expressions.
            if target != "*" && target.contains(['*', '+', '|', '[', '(', '\\']) {
                let source = format!("\"command\":\"(?:{target})[ \"]");
                patterns.extend(ArgumentsRegex::new(&source, true).ok().map(Pattern::Arguments));
            }
            ("bash".into(), patterns)
        }
        "read_file" => ("read".into(), vec![Pattern::files(target, places)]),
        "write_file" => ("edit".into(), vec![Pattern::files(target, places)]),
        "read_url" => {
            let subdomains = Pattern::site(&format!("*.{target}"));
            ("webfetch".into(), vec![Pattern::site(target), subdomains])
        }
        "mcp" => {
            let (app, tool) = target.split_once('/').unwrap_or((target, "*"));
            (format!("mcp__{app}__{tool}"), vec![Pattern::Any])
        }
        // Leaving the sandbox is one permission here, whatever the command.
        "unsandboxed" => (UNSANDBOXED.into(), vec![Pattern::Any]),
        // It drives a browser, which gremio lacks.
        "execute_url" => return Some(Vec::new()),
        _ => return None,
    };
    Some(patterns.into_iter().map(|pattern| (key.clone(), pattern)).collect())
}
