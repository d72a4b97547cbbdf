//! Installed plugins and extensions: folders of definitions whose names take the plugin's as a prefix.

use std::fs;
use std::path::{Path, PathBuf};

use crate::fields::Fields;
use crate::loader::Loader;
use crate::source::{Holds, Layer};
use crate::{Dialect, Problem, config, resolve};

const MANIFESTS: [&str; 5] = [
    ".claude-plugin/plugin.json",
    ".codex-plugin/plugin.json",
    ".cursor-plugin/plugin.json",
    ".plugin/plugin.json",
    "plugin.json",
];

/// `marketplace` is the checkout of the marketplace that lists it, whose entry may be its manifest.
pub(super) fn add(
    loader: &mut Loader,
    layer: &Layer,
    dialect: Dialect,
    name: &str,
    root: &Path,
    marketplace: Option<&Path>,
) {
    let root = resolve(root);
    let own = MANIFESTS.iter().find_map(|file| loader.config(layer, dialect, &root.join(file)));
    let listed = marketplace.filter(|_| own.is_none()).and_then(|folder| entry(folder, name));
    // Several plugins may share one repository, each listing the skills that are its own.
    let lists_all = listed.as_ref().is_some_and(|entry| entry.flag("strict") == Some(false));
    let origin = own.as_ref().map_or(layer.origin(dialect, &root), |(origin, _)| origin.clone());
    let manifest = own.map(|(_, fields)| fields).or(listed).unwrap_or_default();
    let inside = |key: &str, defaults: &[&str]| -> Vec<PathBuf> {
        let stated = manifest
            .get(key)
            .filter(|it| !it.is_object())
            .map(|_| manifest.list(key))
            .unwrap_or_default();
        let paths = stated
            .iter()
            .map(String::as_str)
            .chain(defaults.iter().copied())
            .map(|it| resolve(&root.join(it)));
        paths.filter(|path| path.starts_with(&root)).collect()
    };
    let apps = loader.read_apps(&origin, &manifest.table("mcpServers"), Some(&root));
    loader.apps.extend(apps);
    for path in inside("mcpServers", &[".mcp.json", "mcp.json"]) {
        loader.add_app_file(layer, dialect, &path, Some(&root));
    }
    if dialect == Dialect::Claude {
        let inline = manifest.table("hooks");
        loader.add_hooks(
            &origin,
            &inline.get("hooks").map_or(inline.clone(), Fields::of),
            Some(&root),
        );
        for path in inside("hooks", &["hooks/hooks.json"]) {
            if let Some((origin, file)) = loader.guarded_config(layer, dialect, &path) {
                loader.add_hooks(&origin, &file.table("hooks"), Some(&root));
            }
        }
    } else {
        for path in inside("hooks", &["hooks/hooks.json"]) {
            loader.report_foreign_hook_file(layer, dialect, &path);
        }
    }
    for (key, holds) in
        [("skills", Holds::Skills), ("commands", Holds::Commands), ("agents", Holds::Agents)]
    {
        let mut paths = manifest.list(key);
        if paths.is_empty() || (holds == Holds::Skills && !lists_all) {
            paths.push(key.into());
        }
        if holds == Holds::Skills && !lists_all {
            paths.push("SKILL.md".into());
        }
        for written in paths {
            let path = loader.places.absolute(&written, &root);
            if !resolve(&path).starts_with(&root) {
                let message = format!(
                    "`{written}` leaves the plugin's folder and was not read; move it inside"
                );
                loader.problems.push(Problem::warning(&root, "outside-plugin", message));
            } else if let Some(source) = loader.add(layer, dialect, holds, path) {
                (source.prefix, source.plugin_root) = (Some(name.into()), Some(root.clone()));
            }
        }
    }
}

pub(super) fn has_hooks(root: &Path) -> bool {
    let mut manifests = MANIFESTS.iter().filter_map(|file| config::read(&root.join(file)).ok());
    root.join("hooks/hooks.json").exists() || manifests.any(|fields| fields.get("hooks").is_some())
}

fn entry(marketplace: &Path, name: &str) -> Option<Fields> {
    let listing = config::read(&marketplace.join(".claude-plugin/marketplace.json")).ok()?;
    let mut entries = listing.get("plugins")?.as_array()?.iter().map(Fields::of);
    entries.find(|entry| entry.text("name").as_deref() == Some(name))
}

/// Each folder in `parent` with its name, in order.
pub(super) fn folders(parent: &Path) -> Vec<(String, PathBuf)> {
    let entries = fs::read_dir(parent).into_iter().flatten().flatten();
    let named =
        entries.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()));
    let mut found: Vec<_> =
        named.filter(|(name, path)| !name.starts_with('.') && path.is_dir()).collect();
    found.sort();
    found
}

/// The folder of the highest version in a plugin's cache.
pub(super) fn newest_version(cache: &Path) -> Option<PathBuf> {
    let numbers =
        |name: &str| name.split('.').map(|part| part.parse::<u64>().ok()).collect::<Vec<_>>();
    folders(cache).into_iter().max_by_key(|(name, _)| numbers(name)).map(|(_, path)| path)
}
