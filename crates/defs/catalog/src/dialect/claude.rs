//! Claude Code.

mod restrictions;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::standard::instructions_in;
use super::{org_folders, plugin};
use crate::Dialect::Claude;
use crate::app_rules::AppTest;
use crate::fields::{self, Fields};
use crate::loader::{Loader, Switch};
use crate::permission::{Limit, RuleSet};
use crate::portability::{Profile, Reading, Sort};
use crate::source::{Holds, Layer};
use crate::trust::TrustItem;
use crate::{Origin, Places, Problem, Scope, resolve};

const FOLDERS: &[(&str, Holds)] = &[
    ("skills", Holds::Skills),
    ("agents", Holds::Agents),
    ("commands", Holds::Commands),
    ("CLAUDE.md", Holds::Instructions),
    ("rules", Holds::Rules),
];

const MEMORY: [&str; 2] = ["CLAUDE.md", "CLAUDE.local.md"];

fn user_folder(places: &Places) -> PathBuf {
    places.folder("CLAUDE_CONFIG_DIR", ".claude")
}

/// The file that keeps it from falling back on `AGENTS.md`. The user's own does not count.
pub(super) fn memory_in_reach(places: &Places) -> Option<PathBuf> {
    let names = [MEMORY[0], MEMORY[1], ".claude/CLAUDE.md"];
    let users = user_folder(places).join(MEMORY[0]);
    let mut paths = places.cwd.ancestors().flat_map(|folder| names.map(|name| folder.join(name)));
    paths.find(|path| *path != users && path.is_file())
}

pub(super) const PROFILE: Profile = Profile {
    walks_up: true,
    instructions: "CLAUDE.md CLAUDE.local.md",
    sorts: &[
        Reading {
            keys: "name description paths when_to_use disable-model-invocation user-invocable \
                allowed-tools disallowed-tools context agent background model effort \
                argument-hint arguments hooks shell",
            first_argument: Some(0),
            runs_shell: true,
            ..Reading::of(Sort::Skill, ".claude/skills", ".claude/skills")
        },
        Reading {
            depth: 6,
            keys: "name description tools disallowedTools model permissionMode skills \
                maxTurns mcpServers hooks memory background effort isolation color \
                initialPrompt",
            required: "name description",
            ..Reading::of(Sort::Agent, ".claude/agents", ".claude/agents")
        },
        Reading {
            depth: 6,
            keys: "description when_to_use disable-model-invocation user-invocable \
                allowed-tools disallowed-tools context agent background model effort \
                argument-hint arguments hooks shell",
            first_argument: Some(0),
            runs_shell: true,
            ..Reading::of(Sort::Command, ".claude/commands", ".claude/commands")
        },
        Reading {
            depth: 6,
            keys: "paths",
            ..Reading::of(Sort::Rule, ".claude/rules", ".claude/rules")
        },
    ],
};

pub(super) fn find(loader: &mut Loader, layer: &Layer) {
    let places = loader.places;
    match layer.scope {
        Scope::Builtin | Scope::Org => {
            for base in org_folders(places, "claude-code", "ClaudeCode") {
                add_definitions(loader, layer, &base, &base.join(".claude"));
                add_managed_apps(loader, layer, &base.join("managed-mcp.json"));
                let parts = base.join("managed-settings.d");
                add_settings(loader, layer, &base.join("managed-settings.json"));
                for path in loader.restriction_files(layer, Claude, &parts, "json") {
                    add_settings(loader, layer, &path);
                }
            }
            add_remote_settings(loader, layer);
        }
        Scope::User => {
            let folder = user_folder(places);
            add_definitions(loader, layer, &folder, &folder);
            add_state(loader, layer);
            add_own_settings(loader, layer, &folder);
        }
        Scope::Project => {
            let folder = layer.folder.join(".claude");
            add_definitions(loader, layer, &layer.folder, &folder);
            loader.add_app_file(layer, Claude, &layer.folder.join(".mcp.json"), None);
            add_own_settings(loader, layer, &folder);
        }
    }
}

/// Applies what the settings of all scopes restrict, once every place is known.
pub(super) fn restrict(loader: &mut Loader) {
    let all = std::mem::take(&mut loader.claude_settings);
    restrictions::read(loader, &all);
}

/// The folder that a settings file's own paths start from.
fn base_of(origin: &Origin, places: &Places) -> PathBuf {
    let folder = origin.path.parent().unwrap_or(&places.root);
    let is_nested = origin.scope == Scope::Project || folder.ends_with("managed-settings.d");
    folder.parent().filter(|_| is_nested).unwrap_or(folder).into()
}

fn add_definitions(loader: &mut Loader, layer: &Layer, base: &Path, folder: &Path) {
    for path in MEMORY.iter().filter_map(|name| instructions_in(base, name)) {
        loader.add(layer, Claude, Holds::Instructions, path);
    }
    loader.add_all(layer, Claude, folder, FOLDERS);
}

fn add_own_settings(loader: &mut Loader, layer: &Layer, folder: &Path) {
    for name in ["settings.json", "settings.local.json"] {
        add_settings(loader, layer, &folder.join(name));
    }
}

fn add_settings(loader: &mut Loader, layer: &Layer, path: &Path) {
    let Some((origin, settings)) = loader.guarded_config(layer, Claude, path) else { return };
    loader.add_rules(rules_of(&origin, &settings, loader.places));
    loader.add_hooks(&origin, &settings.table("hooks"), None);
    for (name, value) in settings.table("skillOverrides").0 {
        let switch = match fields::text(&value).to_lowercase().as_str() {
            "on" | "true" => Switch::On,
            "name-only" => Switch::NameOnly,
            "user-invocable-only" => Switch::UserOnly,
            _ => Switch::Off,
        };
        loader.switches.push((name, switch, path.into()));
    }
    loader.claude_settings.push((origin, settings));
}

fn rules_of(origin: &Origin, settings: &Fields, places: &Places) -> RuleSet {
    RuleSet::from_lists(origin, &settings.table("permissions"), &base_of(origin, places), places)
}

/// Claude Code's copy of the policy that the org's server delivers. A person must approve its hooks
/// there, so only what it restricts is taken.
fn add_remote_settings(loader: &mut Loader, layer: &Layer) {
    let path = user_folder(loader.places).join("remote-settings.json");
    let Some((origin, mut settings)) = loader.guarded_config(layer, Claude, &path) else { return };
    let mut limit = Limit::new(&origin);
    limit.add_restrictions(rules_of(&origin, &settings, loader.places));
    loader.add_limit(limit);
    loader.report_unenforced_keys(&origin, &settings, ["hooks"]);
    settings.0.remove("enabledPlugins");
    loader.claude_settings.push((origin, settings));
}

/// Where this file exists, no other app runs, even if it lists none or cannot be read.
fn add_managed_apps(loader: &mut Loader, layer: &Layer, path: &Path) {
    if path.exists() {
        loader.add_app_file(layer, Claude, path, None);
        loader.add_app_rule(&layer.origin(Claude, path), "mcpServers", AppTest::OnlyItsOwn);
    }
}

/// The apps in `.claude.json`, and those that the user has switched off in this project.
fn add_state(loader: &mut Loader, layer: &Layer) {
    // This file also holds Claude Code's history and can be megabytes long, so few keys are built.
    #[derive(Default, serde::Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct State {
        mcp_servers: Value,
        disabled_mcp_servers: Value,
        disabled_mcpjson_servers: Value,
        projects: HashMap<PathBuf, State>,
    }
    let places = loader.places;
    let path = places.folder("CLAUDE_CONFIG_DIR", "").join(".claude.json");
    let origin = layer.origin(Claude, &path);
    let Ok(bytes) = std::fs::read(&path) else { return };
    let state: State = match serde_json::from_slice(&bytes) {
        Ok(state) => state,
        Err(error) if String::from_utf8_lossy(&bytes).contains("\"disabledMcp") => {
            let message =
                format!("is not valid JSON ({error}); until it is fixed, apps are switched off");
            let problem = Problem::error(&path, "invalid-json", message).at(error.line());
            loader.problems.push(problem.of_restriction());
            return loader.add_app_rule(&origin, "disabledMcpServers", AppTest::DeniesAll);
        }
        Err(_) => return,
    };
    let folders = [places.cwd.as_path(), &places.root, places.project()];
    let own = folders.into_iter().filter_map(|folder| state.projects.get(folder));
    for (state, index) in own.map(|own| (own, 0)).chain([(&state, layer.index)]) {
        let servers = Fields::of(&state.mcp_servers);
        loader.add_apps(&Origin { layer: index, ..origin.clone() }, &servers);
        let lists = Fields::of(&serde_json::json!({
            "disabledMcpServers": state.disabled_mcp_servers,
            "disabledMcpjsonServers": state.disabled_mcpjson_servers,
        }));
        for key in lists.0.keys() {
            loader.deny_apps_at(&origin, &lists, key);
        }
    }
}

/// What depends on every layer's settings, or lies between two layers.
pub(super) fn find_across_layers(loader: &mut Loader, layer: &Layer) {
    let places = loader.places;
    if layer.scope == Scope::User {
        add_plugins(loader, layer);
    }
    if layer.scope == Scope::Project && layer.folder == places.root {
        // Claude Code reads its files above the repository too; OpenCode 2 does so up to the home.
        let above = Layer { index: layer.index + 1, ..layer.clone() };
        for folder in places.project().ancestors().skip(1).collect::<Vec<_>>().iter().rev() {
            let shared = folder.starts_with(&places.home).then_some("AGENTS.md");
            for path in
                MEMORY.into_iter().chain(shared).filter_map(|name| instructions_in(folder, name))
            {
                if let Some(source) = loader.add(&above, Claude, Holds::Instructions, path) {
                    source.is_above = true;
                }
            }
        }
    }
}

/// A plugin that some settings switch on.
struct Enabled {
    by: Scope,
    /// The project's settings file that switches it off again.
    unless: Option<Origin>,
}

/// The narrowest scope decides, except that nothing overrides the org.
fn enabled_plugins(loader: &Loader) -> BTreeMap<String, Enabled> {
    let mut enabled: BTreeMap<String, Enabled> = BTreeMap::new();
    let mut set_by_org = Vec::new();
    for (origin, settings) in &loader.claude_settings {
        for (id, value) in settings.table("enabledPlugins").0 {
            if origin.scope == Scope::Org {
                set_by_org.push(id.clone());
            } else if set_by_org.contains(&id) {
                continue;
            }
            if fields::flag(&value).unwrap_or(value.is_array()) {
                let by = enabled.get(&id).map_or(origin.scope, |earlier| earlier.by);
                enabled.insert(id, Enabled { by, unless: None });
            } else if let Some(earlier) = enabled.get_mut(&id).filter(|on| on.by < origin.scope) {
                earlier.unless = Some(origin.clone());
            } else {
                enabled.remove(&id);
            }
        }
    }
    enabled
}

fn add_plugins(loader: &mut Loader, layer: &Layer) {
    let enabled = enabled_plugins(loader);
    if enabled.is_empty() {
        return;
    }
    let places = loader.places;
    let folder = user_folder(places).join("plugins");
    let registry = loader.config(layer, Claude, &folder.join("installed_plugins.json"));
    let installed = registry.map(|(_, fields)| fields.table("plugins")).unwrap_or_default();
    for (id, Enabled { by, unless }) in enabled {
        let (name, marketplace) = id.split_once('@').unwrap_or((&id, ""));
        // Version 1 of the registry has one entry for a plugin; version 2 has one for each scope.
        let mut entries: Vec<Fields> = match installed.0.get(&id) {
            Some(Value::Array(entries)) => entries.iter().map(Fields::of).collect(),
            entry => entry.map(Fields::of).into_iter().collect(),
        };
        let project =
            |entry: &Fields| entry.text("projectPath").map(|path| resolve(Path::new(&path)));
        entries.retain(|entry| {
            project(entry)
                .is_none_or(|path| places.cwd.starts_with(&path) || path == places.project())
        });
        entries.sort_by_key(|entry| project(entry).is_none());
        let recorded = entries.iter().filter_map(|entry| entry.text("installPath"));
        let root = recorded.map(|path| places.absolute(&path, &folder)).find(|path| path.is_dir());
        if let Some(root) = root
            .or_else(|| plugin::newest_version(&folder.join("cache").join(marketplace).join(name)))
        {
            // A project needs trust to switch off the user's hooks, which may be guards.
            if let Some(origin) = unless {
                let power =
                    TrustItem::to_set(&origin, format!("enabledPlugins.{id} = false"), places);
                if !plugin::has_hooks(&root) || power.is_none_or(|power| loader.gate.allows(power))
                {
                    continue;
                }
            }
            if by == Scope::Org {
                loader.restrictions.org_plugins.push(resolve(&root));
            }
            let listing = folder.join("marketplaces").join(marketplace);
            plugin::add(loader, layer, Claude, name, &root, Some(&listing));
        }
    }
}
