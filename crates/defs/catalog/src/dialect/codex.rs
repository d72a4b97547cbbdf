//! Codex.

mod restrictions;
mod starlark;

use std::path::Path;

use serde_json::Value;

use super::standard::instructions_in;
use super::{org_folders, plugin};
use crate::Dialect::Codex;
use crate::Scope;
use crate::agent::Draft;
use crate::fields::Fields;
use crate::loader::{Loader, Switch};
use crate::portability::{Profile, Reading, Sort};
use crate::source::{Holds, Layer};
use crate::{config, resolve};

const FOLDERS: &[(&str, Holds)] =
    &[("skills", Holds::Skills), ("agents", Holds::Agents), ("prompts", Holds::Commands)];

pub(super) const PROFILE: Profile = Profile {
    walks_up: true,
    instructions: "AGENTS.md AGENTS.override.md",
    sorts: &[
        Reading {
            depth: 6,
            keys: "name description",
            required: "description",
            ..Reading::of(
                Sort::Skill,
                ".agents/skills .codex/skills",
                ".agents/skills .codex/skills",
            )
        },
        Reading {
            depth: 6,
            endings: ".toml",
            keys: "name description developer_instructions nickname_candidates model \
                model_reasoning_effort sandbox_mode mcp_servers",
            required: "name description",
            ..Reading::of(Sort::Agent, ".codex/agents", ".codex/agents")
        },
        // It has had no prompts since 0.117, so only gremio reads their folder.
        Reading {
            keys: "description argument-hint",
            first_argument: Some(1),
            ..Reading::of(Sort::Command, "", "")
        },
    ],
};

pub(super) fn find(loader: &mut Loader, layer: &Layer) {
    let folders = match layer.scope {
        Scope::Builtin | Scope::Org => org_folders(loader.places, "codex", "Codex"),
        Scope::User => vec![loader.places.folder("CODEX_HOME", ".codex")],
        Scope::Project => vec![layer.folder.join(".codex")],
    };
    for folder in folders.iter().filter(|folder| folder.exists()) {
        find_in(loader, layer, folder);
    }
}

fn find_in(loader: &mut Loader, layer: &Layer, folder: &Path) {
    let places = loader.places;
    loader.add_all(layer, Codex, folder, FOLDERS);
    if let Some(path) =
        ["AGENTS.override.md", "AGENTS.md"].iter().find_map(|name| instructions_in(folder, name))
    {
        loader.add(layer, Codex, Holds::Instructions, path);
    }
    restrictions::find(loader, layer, folder);
    let path = folder.join("config.toml");
    let Some((origin, settings)) = loader.guarded_config(layer, Codex, &path) else { return };
    restrictions::read_config(loader, &origin, &settings);
    loader.fallback_names.extend(settings.list("project_doc_fallback_filenames"));
    if layer.scope == Scope::Project {
        // These names apply to the folder that sets them too.
        super::standard::find(loader, layer);
    }
    loader.add_apps(&origin, &settings.table("mcp_servers"));
    let skills = settings.table("skills");
    for entry in
        skills.get("config").and_then(Value::as_array).into_iter().flatten().map(Fields::of)
    {
        let path = entry.text("path").map(|path| resolve(&places.absolute(&path, folder)));
        let switch = if entry.closes("enabled", false) { Switch::Off } else { Switch::On };
        if let Some(skill) = path.map(|path| path.display().to_string()).or(entry.text("name")) {
            loader.switches.push((skill, switch, origin.path.clone()));
        }
    }
    for (name, entry) in settings.table("agents").0.iter().filter(|(_, entry)| entry.is_object()) {
        let mut entry = Fields::of(entry);
        let mut origin = origin.clone();
        if let Some(file) = entry.text("config_file").map(|file| places.absolute(&file, folder)) {
            if !loader.admits(&origin, &resolve(&file)) {
                continue;
            }
            origin.path = file;
            loader.claim_agent_file(&origin.path);
            match config::read(&origin.path) {
                Ok(role) => entry.0.extend(role.0),
                Err(problem) => {
                    loader.agents.push(Draft::broken(name.clone(), origin));
                    loader.problems.push(problem);
                    continue;
                }
            }
        }
        loader.agents.insert(0, Draft::from_config(name, origin, entry));
    }
    for (id, entry) in settings.table("plugins").0 {
        let (name, marketplace) = id.split_once('@').unwrap_or((&id, ""));
        let cache = folder.join(Path::new("plugins/cache")).join(marketplace).join(name);
        if let Some(root) =
            plugin::newest_version(&cache).filter(|_| !Fields::of(&entry).closes("enabled", false))
        {
            plugin::add(loader, layer, Codex, name, &root, None);
        }
    }
}
