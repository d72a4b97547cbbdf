//! The plugins that Claude Code has installed, and that its settings switch on.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{SettingsFile, user_folder};
use crate::Dialect::Claude;
use crate::dialect::plugin::{self, Plugin};
use crate::fields::{self, Fields};
use crate::loader::Loader;
use crate::source::Layer;
use crate::trust::TrustItem;
use crate::{Origin, Places, Scope, config, resolve};

/// A plugin that some settings switch on.
struct Enabled {
    /// The widest scope that switches it on.
    by: Scope,
    /// The narrower settings file that switches it off again.
    unless: Option<Origin>,
}

/// `files` are the settings of all scopes, the widest first.
pub(super) fn add_enabled(loader: &mut Loader, layer: &Layer, files: &[SettingsFile]) {
    let enabled = enabled_plugins(files);
    if enabled.is_empty() {
        return;
    }
    let places = loader.places;
    let folder = user_folder(places).join("plugins");
    let registry = loader.config(layer, Claude, &folder.join("installed_plugins.json"));
    let installed = registry.map(|(_, fields)| fields.table("plugins")).unwrap_or_default();
    for (id, Enabled { by, unless }) in enabled {
        let (name, marketplace) = id.split_once('@').unwrap_or((&id, ""));
        let cache = folder.join("cache").join(marketplace).join(name);
        let recorded = recorded_root(installed.0.get(&id), &folder, places);
        let Some(root) = recorded.or_else(|| plugin::newest_version(&cache)) else {
            tracing::debug!(plugin = id, "skipped a plugin that is enabled but not installed");
            continue;
        };
        if unless.is_some_and(|origin| may_switch_off(loader, &origin, &id, &root)) {
            continue;
        }
        if by == Scope::Org {
            loader.restrictions.org_plugins.push(resolve(&root));
        }
        let listing = || listing_in(&folder.join("marketplaces").join(marketplace), name);
        let plugin = Plugin { listing: Some(&listing), ..Plugin::new(Claude, name, &root) };
        plugin.add(loader, layer);
    }
}

/// The plugins by id. The narrowest scope decides, except that nothing overrides the org.
fn enabled_plugins(files: &[SettingsFile]) -> BTreeMap<String, Enabled> {
    let mut enabled: BTreeMap<String, Enabled> = BTreeMap::new();
    let mut set_by_org = Vec::new();
    for SettingsFile { origin, settings } in files {
        for (id, value) in settings.table("enabledPlugins").0 {
            if origin.scope == Scope::Org {
                set_by_org.push(id.clone());
            } else if set_by_org.contains(&id) {
                continue;
            }
            if fields::flag(&value).unwrap_or(value.is_array()) {
                let by = enabled.get(&id).map_or(origin.scope, |earlier| earlier.by);
                enabled.insert(id, Enabled { by, unless: None });
            } else if let Some(earlier) = enabled.get_mut(&id)
                && earlier.by < origin.scope
            {
                earlier.unless = Some(origin.clone());
            } else {
                enabled.remove(&id);
            }
        }
    }
    enabled
}

/// A project needs trust to switch off the user's hooks, which may be guards.
fn may_switch_off(loader: &mut Loader, origin: &Origin, id: &str, root: &Path) -> bool {
    if !plugin::has_hooks(root) {
        return true;
    }
    let needed = TrustItem::to_set(origin, format!("enabledPlugins.{id} = false"), loader.places);
    needed.is_none_or(|item| loader.gate.allows(item))
}

/// The folder that a plugin's record in the registry names. An installation for this project comes
/// before one for all projects.
fn recorded_root(record: Option<&Value>, folder: &Path, places: &Places) -> Option<PathBuf> {
    // Version 1 of the registry has one entry for a plugin, and version 2 has one for each scope.
    let mut entries: Vec<Fields> = match record? {
        Value::Array(entries) => entries.iter().map(Fields::of).collect(),
        entry => vec![Fields::of(entry)],
    };
    let project = |entry: &Fields| entry.text("projectPath").map(|path| resolve(Path::new(&path)));
    entries.retain(|entry| {
        project(entry).is_none_or(|path| places.cwd.starts_with(&path) || path == places.project())
    });
    entries.sort_by_key(|entry| project(entry).is_none());
    let paths = entries.iter().filter_map(|entry| entry.text("installPath"));
    paths.map(|path| places.absolute(&path, folder)).find(|path| path.is_dir())
}

/// A plugin's entry in the checkout of a marketplace.
fn listing_in(marketplace: &Path, name: &str) -> Option<Fields> {
    let index = config::read(&marketplace.join(".claude-plugin/marketplace.json")).ok()?;
    let mut entries = index.get("plugins")?.as_array()?.iter().map(Fields::of);
    entries.find(|entry| entry.text("name").as_deref() == Some(name))
}
