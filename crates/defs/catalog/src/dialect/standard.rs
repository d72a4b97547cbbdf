//! The folders that no one harness owns: `.agents`, `AGENTS.md`, a root `skills/`, and the org's.

use std::path::{Path, PathBuf};

use crate::Dialect::Standard;
use crate::Scope;
use crate::loader::Loader;
use crate::source::{Holds, Layer};

const FOLDERS: &[(&str, Holds)] = &[
    ("skills", Holds::Skills),
    ("agents", Holds::Agents),
    ("commands", Holds::Commands),
    ("tools", Holds::Tools),
    ("AGENTS.md", Holds::Instructions),
];

pub(super) fn find(loader: &mut Loader, layer: &Layer) {
    let places = loader.places;
    loader.add_settings(layer);
    match layer.scope {
        Scope::Builtin | Scope::Org => loader.add_all(layer, Standard, &layer.folder, FOLDERS),
        Scope::User => {
            loader.add_all(layer, Standard, &layer.folder.join(".agents"), FOLDERS);
            loader.add_all(layer, Standard, &places.config, FOLDERS);
        }
        Scope::Project => {
            loader.add_all(layer, Standard, &layer.folder.join(".agents"), FOLDERS);
            if layer.folder == places.root || layer.folder == places.project() {
                let folders = [("skills", Holds::Skills), ("agents", Holds::AgentFolders)];
                loader.add_all(layer, Standard, &layer.folder, &folders);
            }
            let names = ["AGENTS.override.md", "AGENTS.md"].map(String::from);
            let names = [&names[..], &loader.fallback_names].concat();
            if let Some(path) = names.iter().find_map(|name| instructions_in(&layer.folder, name)) {
                loader.add(layer, Standard, Holds::Instructions, path);
            }
        }
    }
}

/// A file of that name that is not empty, in the letter cases that people give it.
pub(super) fn instructions_in(folder: &Path, name: &str) -> Option<PathBuf> {
    let lower = name.to_lowercase();
    let capitalised = name.chars().take(1).chain(lower.chars().skip(1)).collect();
    let paths =
        [name.to_string(), lower, capitalised, name.to_uppercase()].map(|it| folder.join(it));
    paths
        .into_iter()
        .find(|path| path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0))
}
