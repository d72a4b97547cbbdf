//! Where Claude Code keeps its definitions, apps and settings.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{APPS_FILE, HARNESS, SettingsFile, base_of, plugins, restrictions, user_folder};
use crate::Dialect::Claude;
use crate::app_rules::AppTest;
use crate::fields::{self, Fields};
use crate::harness::finder::{Finder, instructions_in, org_folders};
use crate::loader::{Loader, Switch};
use crate::permission::{Limit, RuleSet};
use crate::source::{Holds, Layer};
use crate::{Origin, Places, Problem, Scope};

const FOLDERS: &[(&str, Holds)] = &[
    ("skills", Holds::Skills),
    ("agents", Holds::Agents),
    ("commands", Holds::Commands),
    ("CLAUDE.md", Holds::Instructions),
    ("rules", Holds::Rules),
];

#[derive(Default)]
pub(super) struct ClaudeFinder {
    /// The settings files that have been read, the widest first.
    files: Vec<SettingsFile>,
}

impl Finder for ClaudeFinder {
    fn find(&mut self, loader: &mut Loader, layer: &Layer) {
        match layer.scope {
            Scope::Builtin | Scope::Org => self.find_for_org(loader, layer),
            Scope::User => {
                let folder = user_folder(loader.places);
                add_definitions(loader, layer, &folder, &folder);
                add_state(loader, layer);
                self.add_shared_and_local_settings(loader, layer, &folder);
            }
            Scope::Project => {
                let folder = layer.folder.join(HARNESS.folder);
                add_definitions(loader, layer, &layer.folder, &folder);
                loader.add_app_file(layer, Claude, &layer.folder.join(APPS_FILE), None);
                self.add_shared_and_local_settings(loader, layer, &folder);
            }
        }
    }

    fn find_again(&mut self, loader: &mut Loader, layer: &Layer) {
        if layer.scope == Scope::User {
            plugins::add_enabled(loader, layer, &self.files);
        }
        if layer.scope == Scope::Project && layer.folder == loader.places.root {
            add_instructions_above(loader, layer);
        }
    }

    fn finish(&mut self, loader: &mut Loader) {
        restrictions::read(loader, &self.files);
    }
}

impl ClaudeFinder {
    fn find_for_org(&mut self, loader: &mut Loader, layer: &Layer) {
        for base in org_folders(loader.places, "claude-code", "ClaudeCode") {
            add_definitions(loader, layer, &base, &base.join(HARNESS.folder));
            add_managed_apps(loader, layer, &base.join("managed-mcp.json"));
            self.add_settings(loader, layer, &base.join("managed-settings.json"));
            let parts = base.join("managed-settings.d");
            for path in loader.restriction_files(layer, Claude, &parts, "json") {
                self.add_settings(loader, layer, &path);
            }
        }
        self.add_remote_settings(loader, layer);
    }

    fn add_shared_and_local_settings(&mut self, loader: &mut Loader, layer: &Layer, folder: &Path) {
        for name in ["settings.json", "settings.local.json"] {
            self.add_settings(loader, layer, &folder.join(name));
        }
    }

    fn add_settings(&mut self, loader: &mut Loader, layer: &Layer, path: &Path) {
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
        self.files.push(SettingsFile { origin, settings });
    }

    /// Reads Claude Code's copy of the policy that the org's server delivers. A person must approve
    /// its hooks there, so only what it restricts is taken.
    fn add_remote_settings(&mut self, loader: &mut Loader, layer: &Layer) {
        let path = user_folder(loader.places).join("remote-settings.json");
        let Some((origin, mut settings)) = loader.guarded_config(layer, Claude, &path) else {
            return;
        };
        let mut limit = Limit::new(&origin);
        limit.add_restrictions(rules_of(&origin, &settings, loader.places));
        loader.add_limit(limit);
        loader.report_unenforced_keys(&origin, &settings, ["hooks"]);
        settings.0.remove("enabledPlugins");
        self.files.push(SettingsFile { origin, settings });
    }
}

/// Adds the instruction files in `base`, and all that `folder` holds.
fn add_definitions(loader: &mut Loader, layer: &Layer, base: &Path, folder: &Path) {
    for path in HARNESS.instruction_files.iter().filter_map(|name| instructions_in(base, name)) {
        loader.add(layer, Claude, Holds::Instructions, path);
    }
    loader.add_all(layer, Claude, folder, FOLDERS);
}

/// Claude Code reads its files above the repository too, and OpenCode 2 reads `AGENTS.md` up to the
/// home directory.
fn add_instructions_above(loader: &mut Loader, root_layer: &Layer) {
    let places = loader.places;
    let layer = Layer { index: root_layer.index + 1, ..root_layer.clone() };
    let folders: Vec<&Path> = places.project().ancestors().skip(1).collect();
    for folder in folders.into_iter().rev() {
        let shared = folder.starts_with(&places.home).then_some("AGENTS.md");
        let names = HARNESS.instruction_files.iter().copied().chain(shared);
        for path in names.filter_map(|name| instructions_in(folder, name)) {
            if let Some(source) = loader.add(&layer, Claude, Holds::Instructions, path) {
                source.is_above = true;
            }
        }
    }
}

fn rules_of(origin: &Origin, settings: &Fields, places: &Places) -> RuleSet {
    RuleSet::from_lists(origin, &settings.table("permissions"), &base_of(origin, places), places)
}

/// Where this file exists, no other app runs, even if it lists none or cannot be read.
fn add_managed_apps(loader: &mut Loader, layer: &Layer, path: &Path) {
    if path.exists() {
        loader.add_app_file(layer, Claude, path, None);
        loader.add_app_rule(&layer.origin(Claude, path), "mcpServers", AppTest::OnlyItsOwn);
    }
}

/// What gremio reads of `.claude.json`, or of one project's entry in it. The file also holds Claude
/// Code's history and can be megabytes long, so few keys are built.
#[derive(Default, serde::Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct State {
    mcp_servers: Value,
    disabled_mcp_servers: Value,
    disabled_mcpjson_servers: Value,
    projects: HashMap<PathBuf, State>,
}

/// Adds the apps in `.claude.json`, and denies those that the user has switched off in this
/// project.
fn add_state(loader: &mut Loader, layer: &Layer) {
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
            loader.add_app_rule(&origin, "disabledMcpServers", AppTest::DeniesAll);
            return;
        }
        Err(_) => return,
    };
    for folder in [places.cwd.as_path(), &places.root, places.project()] {
        if let Some(project) = state.projects.get(folder) {
            // The user's apps for this one project win over those of the project's own files.
            project.apply(loader, &origin, 0);
        }
    }
    state.apply(loader, &origin, layer.index);
}

impl State {
    /// `layer` is the place of its apps in the cascade.
    fn apply(&self, loader: &mut Loader, origin: &Origin, layer: usize) {
        loader.add_apps(&Origin { layer, ..origin.clone() }, &Fields::of(&self.mcp_servers));
        let lists = Fields::of(&json!({
            "disabledMcpServers": self.disabled_mcp_servers,
            "disabledMcpjsonServers": self.disabled_mcpjson_servers,
        }));
        for key in lists.0.keys() {
            loader.deny_apps_at(origin, &lists, key);
        }
    }
}
