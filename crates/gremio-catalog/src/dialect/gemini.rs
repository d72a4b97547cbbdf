//! Gemini CLI.

use super::plugin;
use super::standard::instructions_in;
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
        return;
    }
    let folder = layer.folder.join(".gemini");
    loader.add_all(layer, Gemini, &folder, FOLDERS);
    if let Some((origin, settings)) = loader.config(layer, Gemini, &folder.join("settings.json")) {
        loader.context_names.extend(settings.table("context").list("fileName"));
        loader.context_names.extend(settings.list("contextFileName"));
        loader.add_apps(&origin, &settings.table("mcpServers"));
        for name in settings.table("skills").list("disabled") {
            loader.switches.push((name, Switch::Off, origin.path.clone()));
        }
    }
    let holder = if layer.scope == Scope::User { &folder } else { &layer.folder };
    let names = [vec!["GEMINI.md".to_string()], loader.context_names.clone()].concat();
    for path in names.iter().filter_map(|name| instructions_in(holder, name)) {
        loader.add(layer, Gemini, Holds::Instructions, path);
    }
    for (name, root) in plugin::folders(&folder.join("extensions")) {
        let Some((origin, manifest)) =
            loader.config(layer, Gemini, &root.join("gemini-extension.json"))
        else {
            continue;
        };
        plugin::add(loader, layer, Gemini, &manifest.text("name").unwrap_or(name), &root, None);
        let apps = loader.read_apps(&origin, &manifest.table("mcpServers"), Some(&root));
        loader.apps.extend(apps);
        let context = manifest.list("contextFileName");
        for name in if context.is_empty() { vec!["GEMINI.md".into()] } else { context } {
            loader.add(layer, Gemini, Holds::Instructions, root.join(name));
        }
    }
}
