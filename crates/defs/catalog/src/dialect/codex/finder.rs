//! Where Codex keeps its files, and what its `config.toml` defines.

use std::path::Path;

use serde_json::Value;

use super::{HARNESS, restrictions};
use crate::Dialect::Codex;
use crate::agent::Draft;
use crate::dialect::plugin::{self, Plugin};
use crate::dialect::standard::StandardFinder;
use crate::fields::Fields;
use crate::harness::finder::{Finder, instructions_in, org_folders};
use crate::loader::{Loader, Switch};
use crate::source::{Holds, Layer};
use crate::{Origin, Scope, config, resolve};

const FOLDERS: &[(&str, Holds)] =
    &[("skills", Holds::Skills), ("agents", Holds::Agents), ("prompts", Holds::Commands)];

pub(super) struct CodexFinder;

impl Finder for CodexFinder {
    fn find(&mut self, loader: &mut Loader, layer: &Layer) {
        let folders = match layer.scope {
            Scope::Builtin | Scope::Org => org_folders(loader.places, "codex", "Codex"),
            Scope::User => vec![loader.places.folder("CODEX_HOME", HARNESS.folder)],
            Scope::Project => vec![layer.folder.join(HARNESS.folder)],
        };
        for folder in folders.iter().filter(|folder| folder.exists()) {
            find_in(loader, layer, folder);
        }
    }
}

fn find_in(loader: &mut Loader, layer: &Layer, folder: &Path) {
    loader.add_all(layer, Codex, folder, FOLDERS);
    // Codex reads one instruction file in a folder, and prefers the override.
    let mut names = HARNESS.instruction_files.iter().rev();
    if let Some(path) = names.find_map(|name| instructions_in(folder, name)) {
        loader.add(layer, Codex, Holds::Instructions, path);
    }
    restrictions::find(loader, layer, folder);
    let path = folder.join("config.toml");
    let Some((origin, settings)) = loader.guarded_config(layer, Codex, &path) else { return };
    restrictions::read_config(loader, &origin, &settings);
    loader.fallback_instruction_names.extend(settings.list("project_doc_fallback_filenames"));
    if layer.scope == Scope::Project {
        // These names apply to the folder that sets them too.
        StandardFinder.find(loader, layer);
    }
    loader.add_apps(&origin, &settings.table("mcp_servers"));
    add_skill_switches(loader, &origin, folder, &settings.table("skills"));
    for (name, entry) in settings.table("agents").0.iter().filter(|(_, entry)| entry.is_object()) {
        add_agent(loader, origin.clone(), folder, name, Fields::of(entry));
    }
    add_plugins(loader, layer, folder, settings.table("plugins"));
}

/// Each `[[skills.config]]` names a skill by its path or its name.
fn add_skill_switches(loader: &mut Loader, origin: &Origin, folder: &Path, skills: &Fields) {
    let entries = skills.get("config").and_then(Value::as_array).into_iter().flatten();
    for entry in entries.map(Fields::of) {
        let path = entry.text("path").map(|path| resolve(&loader.places.absolute(&path, folder)));
        let switch = if entry.closes("enabled", false) { Switch::Off } else { Switch::On };
        if let Some(skill) = path.map(|path| path.display().to_string()).or(entry.text("name")) {
            loader.switches.push((skill, switch, origin.path.clone()));
        }
    }
}

/// Adds one `[agents.NAME]`, with the keys of the file that it may name.
fn add_agent(
    loader: &mut Loader,
    mut origin: Origin,
    folder: &Path,
    name: &str,
    mut entry: Fields,
) {
    if let Some(written) = entry.text("config_file") {
        let file = loader.places.absolute(&written, folder);
        if !loader.admits(&origin, &resolve(&file)) {
            return;
        }
        origin.path = file;
        loader.claim_agent_file(&origin.path);
        match config::read(&origin.path) {
            Ok(role) => entry.0.extend(role.0),
            Err(problem) => {
                loader.agents.push(Draft::broken(name.into(), origin));
                loader.problems.push(problem);
                return;
            }
        }
    }
    loader.agents.insert(0, Draft::from_config(name, origin, entry));
}

fn add_plugins(loader: &mut Loader, layer: &Layer, folder: &Path, plugins: Fields) {
    for (id, entry) in plugins.0 {
        if Fields::of(&entry).closes("enabled", false) {
            continue;
        }
        let (name, marketplace) = id.split_once('@').unwrap_or((&id, ""));
        let cache = folder.join("plugins/cache").join(marketplace).join(name);
        if let Some(root) = plugin::newest_version(&cache) {
            Plugin::new(Codex, name, &root).add(loader, layer);
        }
    }
}
