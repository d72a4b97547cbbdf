//! Where OpenCode keeps its definitions and settings.

use std::path::{Path, PathBuf};

use super::{HARNESS, SETTINGS_FILES, settings};
use crate::Dialect::OpenCode;
use crate::harness::finder::{Finder, instructions_in, org_folders};
use crate::loader::Loader;
use crate::permission::RuleSet;
use crate::source::{Holds, Layer};
use crate::{Places, Scope, config};

const FOLDERS: &[(&str, Holds)] = &[
    ("skills", Holds::FlatSkills),
    ("skill", Holds::FlatSkills),
    ("agents", Holds::Agents),
    ("agent", Holds::Agents),
    ("modes", Holds::Modes),
    ("mode", Holds::Modes),
    ("commands", Holds::Commands),
    ("command", Holds::Commands),
    ("tools", Holds::Tools),
    ("tool", Holds::Tools),
    ("plugins", Holds::Plugins),
    ("plugin", Holds::Plugins),
    ("AGENTS.md", Holds::Instructions),
];

pub(super) struct OpenCodeFinder;

impl Finder for OpenCodeFinder {
    fn find(&mut self, loader: &mut Loader, layer: &Layer) {
        let places = loader.places;
        let mut files: Vec<PathBuf> = Vec::new();
        if layer.scope == Scope::Project {
            files.extend(settings_in(&layer.folder));
            add_old_instructions(loader, layer);
        }
        for folder in folders_of(layer, places).iter().filter(|folder| folder.exists()) {
            loader.add_all(layer, OpenCode, folder, FOLDERS);
            files.extend(settings_in(folder));
        }
        if layer.scope == Scope::User {
            files.extend(path_in_variable("OPENCODE_CONFIG", places));
        }
        for path in files {
            if let Some((origin, fields)) = loader.guarded_config(layer, OpenCode, &path) {
                settings::apply(loader, layer, &origin, &fields);
            }
        }
        if layer.scope == Scope::User
            && let Some(json) = places.variable("OPENCODE_CONFIG_CONTENT")
        {
            let origin = layer.origin(OpenCode, Path::new("$OPENCODE_CONFIG_CONTENT"));
            match config::parse(&origin.path, json) {
                Ok(fields) => settings::apply(loader, layer, &origin, &fields),
                Err(problem) => loader.fail_closed(&origin, Some(json), problem),
            }
        }
    }

    /// `OPENCODE_PERMISSION` is the user's word, and overrides every file but the org's.
    fn find_again(&mut self, loader: &mut Loader, layer: &Layer) {
        if layer.scope != Scope::User {
            return;
        }
        let places = loader.places;
        let Some(json) = places.variable("OPENCODE_PERMISSION") else { return };
        let origin = layer.origin(OpenCode, Path::new("$OPENCODE_PERMISSION"));
        match config::parse(&origin.path, &format!("{{\"permission\": {json}\n}}")) {
            Ok(fields) => {
                let rules = RuleSet::from_map(&origin, &fields, places, &mut loader.problems);
                loader.add_rules(rules);
            }
            Err(problem) => loader.fail_closed(&origin, Some(json), problem),
        }
    }
}

fn folders_of(layer: &Layer, places: &Places) -> Vec<PathBuf> {
    let own = layer.folder.join(HARNESS.folder);
    match layer.scope {
        Scope::Builtin | Scope::Org => org_folders(places, "opencode", "opencode"),
        Scope::User => {
            let mut folders = vec![places.config_home.join("opencode"), own];
            folders.extend(path_in_variable("OPENCODE_CONFIG_DIR", places));
            folders
        }
        Scope::Project => vec![own],
    }
}

fn path_in_variable(name: &str, places: &Places) -> Option<PathBuf> {
    places.variable(name).map(|path| places.cwd.join(path))
}

fn settings_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    SETTINGS_FILES.iter().map(|name| folder.join(name))
}

/// OpenCode reads a `CONTEXT.md` only in a folder that has no other instruction file.
fn add_old_instructions(loader: &mut Loader, layer: &Layer) {
    let Some(path) = instructions_in(&layer.folder, "CONTEXT.md") else { return };
    if HARNESS.instruction_files.iter().all(|name| instructions_in(&layer.folder, name).is_none()) {
        loader.add(layer, OpenCode, Holds::Instructions, path);
    }
}
