//! Installed plugins and extensions: folders of definitions whose names take the plugin's as a
//! prefix. Several harnesses share this layout.

use std::fs;
use std::path::{Path, PathBuf};

use crate::fields::Fields;
use crate::harness::Harness;
use crate::loader::Loader;
use crate::source::{Holds, Layer};
use crate::{CheckerKind, Dialect, Origin, Problem, config, resolve};

const HOOKS_FILE: &str = "hooks/hooks.json";

/// A plugin that a harness has installed.
pub(super) struct Plugin<'a> {
    pub dialect: Dialect,
    pub name: &'a str,
    pub root: &'a Path,
    /// Its entry in the marketplace that lists it, which stands in for a missing manifest.
    pub listing: Option<&'a dyn Fn() -> Option<Fields>>,
}

/// What a plugin says about itself.
struct Manifest {
    origin: Origin,
    fields: Fields,
    /// The plugin's folder, with no links.
    root: PathBuf,
    /// Whether only the skills that it lists are its own. Several plugins may share a repository.
    lists_all_skills: bool,
}

impl<'a> Plugin<'a> {
    pub fn new(dialect: Dialect, name: &'a str, root: &'a Path) -> Self {
        Self { dialect, name, root, listing: None }
    }

    /// Adds its apps, language servers, hooks, skills, commands and agents.
    pub fn add(&self, loader: &mut Loader, layer: &Layer) {
        let manifest = self.manifest(loader, layer);
        let root = Some(manifest.root.as_path());
        let apps = loader.read_apps(&manifest.origin, &manifest.fields.table("mcpServers"), root);
        loader.apps.extend(apps);
        for path in manifest.files("mcpServers", &[".mcp.json", "mcp.json"]) {
            loader.add_app_file(layer, self.dialect, &path, root);
        }
        self.add_language_servers(loader, layer, &manifest);
        self.add_hooks(loader, layer, &manifest);
        let folders =
            [("skills", Holds::Skills), ("commands", Holds::Commands), ("agents", Holds::Agents)];
        for (key, holds) in folders {
            let mut paths = manifest.fields.list(key);
            if holds == Holds::Skills && !manifest.lists_all_skills {
                paths.extend([key.into(), "SKILL.md".into()]);
            } else if paths.is_empty() {
                paths.push(key.into());
            }
            for written in paths {
                self.add_definitions(loader, layer, &manifest.root, holds, &written);
            }
        }
    }

    fn manifest(&self, loader: &mut Loader, layer: &Layer) -> Manifest {
        let root = resolve(self.root);
        let own = manifest_paths(&root).find_map(|path| loader.config(layer, self.dialect, &path));
        if let Some((origin, fields)) = own {
            return Manifest { origin, fields, root, lists_all_skills: false };
        }
        let fields = self.listing.and_then(|read| read()).unwrap_or_default();
        let lists_all_skills = fields.flag("strict") == Some(false);
        Manifest { origin: layer.origin(self.dialect, &root), fields, root, lists_all_skills }
    }

    fn add_language_servers(&self, loader: &mut Loader, layer: &Layer, manifest: &Manifest) {
        let root = Some(manifest.root.as_path());
        let inline = manifest.fields.table("lspServers");
        loader.add_checkers(CheckerKind::Server, &manifest.origin, &inline, root);
        for path in manifest.files("lspServers", &[".lsp.json"]) {
            if let Some((origin, file)) = loader.config(layer, self.dialect, &path) {
                let servers = file.get("lspServers").map_or(file.clone(), Fields::of);
                loader.add_checkers(CheckerKind::Server, &origin, &servers, root);
            }
        }
    }

    fn add_hooks(&self, loader: &mut Loader, layer: &Layer, manifest: &Manifest) {
        let files = manifest.files("hooks", &[HOOKS_FILE]);
        if !self.dialect.harness().conventions.has_runnable_hooks {
            for path in files {
                loader.report_foreign_hook_file(layer, self.dialect, &path);
            }
            return;
        }
        let root = Some(manifest.root.as_path());
        let inline = manifest.fields.table("hooks");
        let inline = inline.get("hooks").map_or(inline.clone(), Fields::of);
        loader.add_hooks(&manifest.origin, &inline, root);
        for path in files {
            if let Some((origin, file)) = loader.guarded_config(layer, self.dialect, &path) {
                loader.add_hooks(&origin, &file.table("hooks"), root);
            }
        }
    }

    fn add_definitions(
        &self,
        loader: &mut Loader,
        layer: &Layer,
        root: &Path,
        holds: Holds,
        written: &str,
    ) {
        let path = loader.places.absolute(written, root);
        if !resolve(&path).starts_with(root) {
            let message =
                format!("`{written}` leaves the plugin's folder and was not read; move it inside");
            loader.problems.push(Problem::warning(root, "outside-plugin", message));
        } else if let Some(source) = loader.add(layer, self.dialect, holds, path) {
            source.prefix = Some(self.name.into());
            source.plugin_root = Some(root.into());
        }
    }
}

impl Manifest {
    /// The files that `key` names and then the `usual` ones, less any that lie outside the plugin.
    fn files(&self, key: &str, usual: &[&str]) -> Vec<PathBuf> {
        let is_inline = self.fields.get(key).is_some_and(serde_json::Value::is_object);
        let stated = if is_inline { Vec::new() } else { self.fields.list(key) };
        let names = stated.iter().map(String::as_str).chain(usual.iter().copied());
        let paths = names.map(|name| resolve(&self.root.join(name)));
        paths.filter(|path| path.starts_with(&self.root)).collect()
    }
}

/// Where a plugin's manifest may be. A plugin may have been made for any harness.
fn manifest_paths(root: &Path) -> impl Iterator<Item = PathBuf> {
    let of_harnesses = Harness::all().filter_map(|harness| harness.plugin_manifest);
    of_harnesses.chain([".plugin/plugin.json", "plugin.json"]).map(|file| root.join(file))
}

pub(super) fn has_hooks(root: &Path) -> bool {
    let mut manifests = manifest_paths(root).filter_map(|path| config::read(&path).ok());
    root.join(HOOKS_FILE).exists() || manifests.any(|fields| fields.get("hooks").is_some())
}

/// Each folder in `parent` with its name, in order.
pub(super) fn folders(parent: &Path) -> Vec<(String, PathBuf)> {
    let mut found = Vec::new();
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if !name.starts_with('.') && entry.path().is_dir() {
            found.push((name, entry.path()));
        }
    }
    found.sort();
    found
}

/// The folder of the highest version in a plugin's cache.
pub(super) fn newest_version(cache: &Path) -> Option<PathBuf> {
    let numbers =
        |name: &str| name.split('.').map(|part| part.parse::<u64>().ok()).collect::<Vec<_>>();
    folders(cache).into_iter().max_by_key(|(name, _)| numbers(name)).map(|(_, path)| path)
}
