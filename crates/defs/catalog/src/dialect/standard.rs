//! The folders that no one harness owns: `.agents`, `AGENTS.md`, a root `skills/`, and the org's.

use crate::Dialect::Standard;
use crate::Scope;
use crate::harness::finder::{Finder, instructions_in};
use crate::harness::{Conventions, Harness, advice_for_permission_table};
use crate::loader::Loader;
use crate::source::{Holds, Layer};

pub(super) static HARNESS: Harness = Harness {
    finder: |_| Box::new(StandardFinder),
    conventions: Conventions { rules_name_known_tools: true, ..Conventions::USUAL },
    read_only_advice: advice_for_permission_table,
    ..Harness::new("the shared .agents folder", ".agents")
};

const FOLDERS: &[(&str, Holds)] = &[
    ("skills", Holds::Skills),
    ("agents", Holds::Agents),
    ("commands", Holds::Commands),
    ("tools", Holds::Tools),
    ("AGENTS.md", Holds::Instructions),
];

pub(super) struct StandardFinder;

impl Finder for StandardFinder {
    fn find(&mut self, loader: &mut Loader, layer: &Layer) {
        let places = loader.places;
        loader.add_settings(layer);
        match layer.scope {
            Scope::Builtin | Scope::Org => loader.add_all(layer, Standard, &layer.folder, FOLDERS),
            Scope::User => {
                loader.add_all(layer, Standard, &layer.folder.join(HARNESS.folder), FOLDERS);
                loader.add_all(layer, Standard, &places.config, FOLDERS);
            }
            Scope::Project => {
                loader.add_all(layer, Standard, &layer.folder.join(HARNESS.folder), FOLDERS);
                if layer.folder == places.root || layer.folder == places.project() {
                    let folders = [("skills", Holds::Skills), ("agents", Holds::AgentFolders)];
                    loader.add_all(layer, Standard, &layer.folder, &folders);
                }
                add_instructions(loader, layer);
            }
        }
    }
}

/// Adds the first instruction file that the layer's folder has.
fn add_instructions(loader: &mut Loader, layer: &Layer) {
    let mut names = vec!["AGENTS.override.md", "AGENTS.md"];
    names.extend(loader.fallback_instruction_names.iter().map(String::as_str));
    if let Some(path) = names.iter().find_map(|name| instructions_in(&layer.folder, name)) {
        loader.add(layer, Standard, Holds::Instructions, path);
    }
}
