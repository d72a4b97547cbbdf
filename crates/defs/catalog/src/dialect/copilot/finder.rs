//! Where Copilot keeps its files, and what its settings restrict.

use std::path::Path;

use serde_json::json;

use super::{COMMAND_LINE_APPS, EDITOR_APPS};
use crate::Dialect::Copilot;
use crate::dialect::plugin::{self, Plugin};
use crate::fields::{Fields, flag};
use crate::harness::finder::{Finder, org_folders};
use crate::loader::{Loader, Switch};
use crate::permission::{Limit, Pattern, RuleSet, UNSANDBOXED, Verdict};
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

pub(super) struct CopilotFinder;

impl Finder for CopilotFinder {
    fn find(&mut self, loader: &mut Loader, layer: &Layer) {
        match layer.scope {
            Scope::Builtin | Scope::Org => {
                for folder in org_folders(loader.places, "github-copilot", "GitHubCopilot") {
                    add_settings(loader, layer, &folder.join("managed-settings.json"));
                    report_hooks(loader, layer, &folder.join("policy.d"));
                }
            }
            Scope::User => find_for_user(loader, layer),
            Scope::Project => find_in_project(loader, layer),
        }
    }
}

fn find_for_user(loader: &mut Loader, layer: &Layer) {
    let folder = loader.places.folder("COPILOT_HOME", ".copilot");
    loader.add_all(layer, Copilot, &folder, FOLDERS);
    loader.add_app_file(layer, Copilot, &folder.join("mcp-config.json"), None);
    let mut skill_folders = Vec::new();
    for file in ["config.json", "settings.json"] {
        let settings = add_settings(loader, layer, &folder.join(file));
        skill_folders.extend(settings.list("skillDirectories"));
    }
    report_hooks(loader, layer, &folder.join("hooks"));
    for (_, marketplace) in plugin::folders(&folder.join("installed-plugins")) {
        for (name, root) in plugin::folders(&marketplace) {
            Plugin::new(Copilot, &name, &root).add(loader, layer);
        }
    }
    for written in skill_folders {
        add_skill_folder(loader, layer, &written);
    }
}

fn find_in_project(loader: &mut Loader, layer: &Layer) {
    let folder = layer.folder.join(".github");
    loader.add_all(layer, Copilot, &folder, FOLDERS);
    for file in [COMMAND_LINE_APPS, EDITOR_APPS] {
        loader.add_app_file(layer, Copilot, &layer.folder.join(file), None);
    }
    for file in ["copilot/settings.json", "copilot/settings.local.json"] {
        add_settings(loader, layer, &folder.join(file));
    }
    report_hooks(loader, layer, &folder.join("hooks"));
    // The editor's settings are no concern of gremio's, so a fault in them is not reported.
    let editor = config::read(&layer.folder.join(".vscode/settings.json")).unwrap_or_default();
    for (written, is_on) in editor.table("chat.agentSkillsLocations").0 {
        if flag(&is_on) == Some(true) {
            add_skill_folder(loader, layer, &written);
        }
    }
}

fn add_skill_folder(loader: &mut Loader, layer: &Layer, written: &str) {
    let path = loader.places.absolute(written, &layer.folder);
    loader.add(layer, Copilot, Holds::Skills, path);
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
