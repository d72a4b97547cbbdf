//! Gemini CLI.

mod policies;
mod restrictions;

use std::path::{Path, PathBuf};

use super::standard::instructions_in;
use super::{org_folders, plugin};
use crate::Dialect::Gemini;
use crate::Scope;
use crate::loader::{Loader, Switch};
use crate::portability::{Profile, Reading, Sort, Unknown};
use crate::source::{Holds, Layer};

const FOLDERS: &[(&str, Holds)] =
    &[("skills", Holds::Skills), ("agents", Holds::Agents), ("commands", Holds::Commands)];

pub(super) const PROFILE: Profile = Profile {
    walks_up: false,
    instructions: "GEMINI.md",
    sorts: &[
        Reading {
            keys: "name description",
            required: "name description",
            ..Reading::of(
                Sort::Skill,
                ".gemini/skills .agents/skills",
                ".gemini/skills .agents/skills",
            )
        },
        Reading {
            keys: "name description kind display_name tools model temperature max_turns \
                timeout_mins mcp_servers",
            required: "name description",
            unknown: Unknown::RejectsFile,
            ..Reading::of(Sort::Agent, ".gemini/agents", ".gemini/agents")
        },
        Reading {
            depth: 6,
            endings: ".toml",
            keys: "prompt description",
            ..Reading::of(Sort::Command, ".gemini/commands", ".gemini/commands")
        },
    ],
};

pub(super) fn find(loader: &mut Loader, layer: &Layer) {
    if layer.scope <= Scope::Org {
        return find_the_orgs(loader, layer);
    }
    let folder = if layer.scope == Scope::User {
        loader.places.folder("GEMINI_CLI_HOME", "").join(".gemini")
    } else {
        layer.folder.join(".gemini")
    };
    loader.add_all(layer, Gemini, &folder, FOLDERS);
    if folder.exists() {
        let mut paths = add_settings(loader, layer, &folder.join("settings.json"));
        paths.push(folder.join("policies"));
        policies::read(loader, layer, &paths);
        restrictions::read_disabled_apps(loader, layer, &folder);
    }
    let holder = if layer.scope == Scope::User { &folder } else { &layer.folder };
    let names = [vec!["GEMINI.md".to_string()], loader.context_names.clone()].concat();
    for path in names.iter().filter_map(|name| instructions_in(holder, name)) {
        loader.add(layer, Gemini, Holds::Instructions, path);
    }
    add_extensions(loader, layer, &folder.join("extensions"));
}

fn find_the_orgs(loader: &mut Loader, layer: &Layer) {
    let places = loader.places;
    let mut files = Vec::new();
    let mut paths = Vec::new();
    for folder in org_folders(places, "gemini-cli", "GeminiCli") {
        files.extend(["system-defaults.json", "settings.json"].map(|name| folder.join(name)));
        paths.push(folder.join("policies"));
    }
    for variable in ["GEMINI_CLI_SYSTEM_DEFAULTS_PATH", "GEMINI_CLI_SYSTEM_SETTINGS_PATH"] {
        files.extend(places.variable(variable).map(|path| places.cwd.join(path)));
    }
    for file in files {
        paths.extend(add_settings(loader, layer, &file));
    }
    policies::read(loader, layer, &paths);
}

/// Returns the policy files and folders that it names.
fn add_settings(loader: &mut Loader, layer: &Layer, path: &Path) -> Vec<PathBuf> {
    let Some((origin, settings)) = loader.guarded_config(layer, Gemini, path) else {
        return Vec::new();
    };
    loader.context_names.extend(settings.table("context").list("fileName"));
    loader.context_names.extend(settings.list("contextFileName"));
    loader.add_apps(&origin, &settings.table("mcpServers"));
    for name in settings.table("skills").list("disabled") {
        loader.switches.push((name, Switch::Off, origin.path.clone()));
    }
    restrictions::read(loader, layer, &origin, &settings)
}

fn add_extensions(loader: &mut Loader, layer: &Layer, folder: &Path) {
    let enablement = loader.config(layer, Gemini, &folder.join("extension-enablement.json"));
    let enablement = enablement.map(|(_, fields)| fields).unwrap_or_default();
    for (name, root) in plugin::folders(folder) {
        let Some((origin, manifest)) =
            loader.guarded_config(layer, Gemini, &root.join("gemini-extension.json"))
        else {
            continue;
        };
        let name = manifest.text("name").unwrap_or(name);
        if restrictions::is_disabled(loader, &enablement, &name) {
            continue;
        }
        restrictions::limit_tools(loader, &origin, &manifest);
        policies::read(loader, layer, &[root.join("policies")]);
        plugin::add(loader, layer, Gemini, &name, &root, None);
        let apps = loader.read_apps(&origin, &manifest.table("mcpServers"), Some(&root));
        loader.apps.extend(apps);
        let context = manifest.list("contextFileName");
        for name in if context.is_empty() { vec!["GEMINI.md".into()] } else { context } {
            loader.add(layer, Gemini, Holds::Instructions, root.join(name));
        }
    }
}
