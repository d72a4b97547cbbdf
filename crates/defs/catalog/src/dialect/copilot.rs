//! GitHub Copilot: the CLI, VS Code and the cloud agent.

use std::path::Path;

use serde_json::json;

use super::{org_folders, plugin};
use crate::Dialect::Copilot;
use crate::fields::{Fields, flag};
use crate::loader::{Loader, Switch};
use crate::permission::{Limit, Pattern, RuleSet, UNSANDBOXED, Verdict};
use crate::portability::{Profile, Reading, Sort};
use crate::restrictions::HookSources;
use crate::source::{Holds, Layer};
use crate::{Origin, Scope, config};

const FOLDERS: &[(&str, Holds)] = &[
    ("skills", Holds::Skills),
    ("agents", Holds::Agents),
    ("chatmodes", Holds::Modes),
    ("prompts", Holds::Commands),
    ("copilot-instructions.md", Holds::Instructions),
    ("instructions", Holds::Rules),
];

pub(super) const PROFILE: Profile = Profile {
    walks_up: true,
    instructions: "AGENTS.md CLAUDE.md GEMINI.md copilot-instructions.md",
    sorts: &[
        Reading {
            depth: 6,
            keys: "name description disable-model-invocation user-invocable allowed-tools \
                argument-hint context",
            required: "name description",
            differs: &[("context", "forks only in VS Code, as an experiment")],
            ..Reading::of(
                Sort::Skill,
                ".github/skills .claude/skills .agents/skills",
                ".copilot/skills .agents/skills .claude/skills",
            )
        },
        Reading {
            keys: "name description target tools model disable-model-invocation infer \
                user-invocable mcp-servers skills reasoning-effort model-policy hooks \
                agents argument-hint handoffs",
            required: "description",
            ..Reading::of(Sort::Agent, ".github/agents .claude/agents", ".copilot/agents")
        },
        Reading {
            keys: "name description argument-hint agent mode model tools",
            ..Reading::of(Sort::Command, ".github/prompts .claude/commands", "")
        },
        Reading {
            depth: 6,
            endings: ".instructions.md",
            keys: "name description applyTo",
            ..Reading::of(Sort::Rule, ".github/instructions", ".copilot/instructions")
        },
    ],
};

pub(super) fn find(loader: &mut Loader, layer: &Layer) {
    let places = loader.places;
    let mut more_skills = Vec::new();
    match layer.scope {
        Scope::Builtin | Scope::Org => {
            for folder in org_folders(places, "github-copilot", "GitHubCopilot") {
                add_settings(loader, layer, &folder.join("managed-settings.json"));
                report_hooks(loader, layer, &folder.join("policy.d"));
            }
        }
        Scope::User => {
            let folder = places.folder("COPILOT_HOME", ".copilot");
            loader.add_all(layer, Copilot, &folder, FOLDERS);
            loader.add_app_file(layer, Copilot, &folder.join("mcp-config.json"), None);
            for file in ["config.json", "settings.json"] {
                let settings = add_settings(loader, layer, &folder.join(file));
                more_skills.extend(settings.list("skillDirectories"));
            }
            report_hooks(loader, layer, &folder.join("hooks"));
            for (_, marketplace) in plugin::folders(&folder.join("installed-plugins")) {
                for (name, root) in plugin::folders(&marketplace) {
                    plugin::add(loader, layer, Copilot, &name, &root, None);
                }
            }
        }
        Scope::Project => {
            loader.add_all(layer, Copilot, &layer.folder.join(".github"), FOLDERS);
            for file in [".github/mcp.json", ".vscode/mcp.json"] {
                loader.add_app_file(layer, Copilot, &layer.folder.join(file), None);
            }
            for file in [".github/copilot/settings.json", ".github/copilot/settings.local.json"] {
                add_settings(loader, layer, &layer.folder.join(file));
            }
            report_hooks(loader, layer, &layer.folder.join(".github/hooks"));
            // The editor's settings are no concern of gremio's, so a fault in them is not reported.
            let editor =
                config::read(&layer.folder.join(".vscode/settings.json")).unwrap_or_default();
            let locations = editor.table("chat.agentSkillsLocations").0.into_iter();
            more_skills
                .extend(locations.filter(|(_, on)| flag(on) == Some(true)).map(|(path, _)| path));
        }
    }
    for path in more_skills {
        loader.add(layer, Copilot, Holds::Skills, places.absolute(&path, &layer.folder));
    }
}

fn report_hooks(loader: &mut Loader, layer: &Layer, folder: &Path) {
    for path in loader.restriction_files(layer, Copilot, folder, "json") {
        loader.report_foreign_hook_file(layer, Copilot, &path);
    }
}

/// Applies what a settings file restricts, and returns its keys.
fn add_settings(loader: &mut Loader, layer: &Layer, path: &Path) -> Fields {
    let Some((origin, settings)) = loader.guarded_config(layer, Copilot, path) else {
        return Fields::default();
    };
    add_limit(loader, &origin, &settings);
    loader.deny_apps_at(&origin, &settings, "disabledMcpServers");
    loader.deny_apps_at(&origin, &settings, "deniedMcpServers");
    loader.allow_only_apps_at(&origin, &settings, "allowedMcpServers");
    if settings.table("permissions").closes("disableBypassPermissionsMode", true) {
        loader.restrictions.no_blanket_approval =
            Some(loader.cite(&origin, "disableBypassPermissionsMode"));
    }
    if origin.scope == Scope::Org && settings.closes("allowManagedHooksOnly", true) {
        loader.restrictions.narrow_hooks(HookSources::Org);
    }
    for name in settings.texts("disabledSkills") {
        loader.switches.push((name, Switch::Off, origin.path.clone()));
    }
    loader.report_foreign_guards(&origin, &settings.table("hooks"));
    let unenforced = ["strictKnownMarketplaces", "sandbox.userPolicy"];
    loader.report_unenforced_keys(&origin, &settings, unenforced);
    settings
}

fn add_limit(loader: &mut Loader, origin: &Origin, settings: &Fields) {
    let places = loader.places;
    let mut limit = Limit::new(origin);
    // Its lists are in Claude Code's grammar, but for `Domain(…)`.
    let list = |key: &str| -> Vec<String> {
        let entries = settings.texts(key);
        entries.iter().map(|entry| entry.replacen("Domain(", "WebFetch(domain:", 1)).collect()
    };
    let lists = json!({"ask": list("permissions.ask"), "deny": list("permissions.deny")});
    limit.add_restrictions(RuleSet::from_lists(origin, &Fields::of(&lists), &places.root, places));
    for url in settings.texts("deniedUrls") {
        limit.add("webfetch", Pattern::site(&url), Verdict::Deny, &format!("deniedUrls {url}"));
    }
    if settings.flag_at("sandbox.allowBypass") == Some(false) {
        limit.deny_all(UNSANDBOXED, "allowBypass: false");
    }
    loader.add_limit(limit);
}
