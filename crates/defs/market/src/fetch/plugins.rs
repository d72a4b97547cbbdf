//! Claude Code's `marketplace.json` and `plugin.json`, as far as they say where things are.

use gremio_catalog::Places;
use gremio_catalog::fields::Fields;
use serde_json::Value;

use super::BrokenOffer;
use super::tree::Tree;
use crate::artifact::About;
use crate::error::RefusedError;
use crate::files::name_of;
use crate::files::{self, below, checked_path, join};
use crate::{Error, Kind, Result, Source, Via};

pub(crate) const MARKETPLACE: &str = ".claude-plugin/marketplace.json";
const MANIFEST: &str = ".claude-plugin/plugin.json";

pub(crate) struct Plugin {
    pub name: String,
    pub about: About,
    pub root: String,
    /// The files and folders that hold each kind of thing.
    pub holders: Vec<(Kind, String)>,
    /// What it has besides, which has no place in `.agents`.
    pub extras: Vec<&'static str>,
}

/// A plugin that a marketplace lists and does not hold.
#[derive(Clone)]
pub(crate) struct ExternalPlugin {
    pub name: String,
    pub about: About,
    pub source: Source,
}

#[derive(Default)]
pub(crate) struct Plugins {
    pub here: Vec<Plugin>,
    pub elsewhere: Vec<ExternalPlugin>,
    pub broken: Vec<BrokenOffer>,
    /// The marketplace's own name and description.
    pub title: Option<String>,
    pub description: Option<String>,
}

impl Plugins {
    /// `is_local` says whether the tree is on this machine, and so may point at other things on it.
    pub fn read(tree: &Tree, is_local: bool, places: &Places) -> Self {
        let mut plugins = Self::default();
        let roots = |file: &'static str| {
            let folders = tree.under("").filter_map(move |(path, _)| path.strip_suffix(file));
            folders
                .filter(|folder| folder.is_empty() || folder.ends_with('/'))
                .map(|folder| folder.trim_end_matches('/'))
        };
        for root in roots(MARKETPLACE) {
            let Some(listing) = plugins.fields(tree, &join(root, MARKETPLACE)) else { continue };
            if root.is_empty() {
                plugins.title = listing.text("name");
                plugins.description =
                    listing.text("description").or(listing.table("metadata").text("description"));
            }
            let base = listing.table("metadata").text("pluginRoot").unwrap_or_default();
            let entries = listing.get("plugins").and_then(Value::as_array);
            for entry in entries.into_iter().flatten().map(Fields::of) {
                let name = entry.text("name").unwrap_or_default();
                // A source is a table for another repository, and a text for a folder of this one.
                if let Some(source) = entry.get("source").filter(|source| source.is_object()) {
                    match elsewhere(&Fields::of(source), is_local, places) {
                        Ok(source) => {
                            let about = About::of(&entry, "");
                            plugins.elsewhere.push(ExternalPlugin { name, about, source });
                        }
                        Err(error) => plugins.broken.push(BrokenOffer::new(&name, error)),
                    }
                } else {
                    match folder(tree, root, &base, &entry) {
                        Ok(folder) => plugins.add(tree, folder, entry),
                        Err(error) => plugins.broken.push(BrokenOffer::new(&name, error)),
                    }
                }
            }
        }
        let listed: std::collections::HashSet<String> =
            plugins.here.iter().map(|plugin| plugin.root.clone()).collect();
        for root in roots(MANIFEST).filter(|root| !listed.contains(*root)) {
            plugins.add(tree, root.into(), Fields::default());
        }
        plugins
    }

    /// Reads a JSON file, if it exists. One that does not parse is noted as broken.
    fn fields(&mut self, tree: &Tree, path: &str) -> Option<Fields> {
        if !tree.is_file(path) {
            return None;
        }
        match tree.file(path).and_then(|file| files::json::<Value>(path, &file.bytes)) {
            Ok(value) => Some(Fields::of(&value)),
            Err(error) => {
                self.broken.push(BrokenOffer::new(path, error));
                None
            }
        }
    }

    /// Adds the plugin in the folder `root`. The marketplace's `entry` overrides its own manifest.
    fn add(&mut self, tree: &Tree, root: String, entry: Fields) {
        let is_whole = entry.flag("strict") == Some(false);
        let mut manifest = self.fields(tree, &join(&root, MANIFEST)).unwrap_or_default();
        manifest.0.extend(entry.0);
        let name = manifest.text("name").unwrap_or(name_of(&root).into());
        let mut holders = Vec::new();
        for (kind, key) in
            [(Kind::Skill, "skills"), (Kind::Agent, "agents"), (Kind::Command, "commands")]
        {
            let is_paths = manifest.get(key).is_some_and(|value| !value.is_object());
            let mut paths = if is_paths { manifest.list(key) } else { Vec::new() };
            // Plugins that share one folder each list what is theirs.
            let is_listed =
                is_whole && ["skills", "agents"].iter().any(|key| manifest.get(key).is_some());
            if !is_listed && (paths.is_empty() || kind == Kind::Skill) {
                paths.push(key.into());
                if kind == Kind::Skill {
                    paths.push("SKILL.md".into());
                }
            }
            for written in paths {
                let resolved = tree.resolve(&join(&root, &written));
                if let Some(path) = resolved
                    && below(&path, &root).is_some()
                    && !written.starts_with('/')
                {
                    holders.push((kind, path));
                } else {
                    self.broken
                        .push(BrokenOffer::new(&name, RefusedError::PathLeavesPlugin { written }));
                }
            }
        }
        let mut extras = Vec::new();
        for (key, file, description) in [
            ("hooks", "hooks/hooks.json", "hooks"),
            ("mcpServers", ".mcp.json", "apps"),
            ("lspServers", ".lsp.json", "language servers"),
        ] {
            if manifest.get(key).is_some() || tree.has(&join(&root, file)) {
                extras.push(description);
            }
        }
        self.here.push(Plugin { name, about: About::of(&manifest, ""), root, holders, extras });
    }
}

fn folder(tree: &Tree, root: &str, base: &str, entry: &Fields) -> Result<String> {
    let written = checked_path(&entry.text("source").unwrap_or_default())?;
    let paths = [join(&checked_path(base)?, &written), written.clone()];
    let found =
        paths.iter().filter_map(|path| tree.resolve(&join(root, path))).find(|path| tree.has(path));
    found.ok_or_else(|| {
        Error::Refused(RefusedError::PluginFolderMissing { written: written.to_string() })
    })
}

fn elsewhere(fields: &Fields, is_local: bool, places: &Places) -> Result<Source> {
    let kind = fields.text("source").unwrap_or_default();
    if !["github", "url", "git", "git-subdir", "archive"].contains(&&*kind) {
        return Err(Error::Refused(RefusedError::UnsupportedPluginSource {
            kind: kind.to_string(),
        }));
    }
    let written = fields.text("repo").or(fields.text("url")).unwrap_or_default();
    let mut source = super::parse_publishers_source(&written, is_local, places)?;
    if kind == "archive" {
        return Ok(Source { via: Via::Archive, digest: fields.text("sha256"), ..source });
    }
    source.via = Via::Git;
    source.narrowed(
        fields.text("sha").or(fields.text("ref")).as_deref(),
        &fields.text("path").unwrap_or_default(),
    )
}
