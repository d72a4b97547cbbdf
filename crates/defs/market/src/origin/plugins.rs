//! Claude Code's `marketplace.json` and `plugin.json`, as far as they say where things are.

use gremio_catalog::Places;
use gremio_catalog::fields::Fields;
use serde_json::Value;

use super::tree::Tree;
use crate::artifact::About;
use crate::files::{self, below, checked, join};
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
pub(crate) struct Elsewhere {
    pub name: String,
    pub about: About,
    pub source: Source,
}

#[derive(Default)]
pub(crate) struct Plugins {
    pub here: Vec<Plugin>,
    pub elsewhere: Vec<Elsewhere>,
    /// Each name with what is wrong.
    pub broken: Vec<(String, String)>,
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
                .filter(|it| it.is_empty() || it.ends_with('/'))
                .map(|it| it.trim_end_matches('/'))
        };
        for root in roots(MARKETPLACE) {
            let Some(listing) = plugins.fields(tree, &join(root, MARKETPLACE)) else { continue };
            if root.is_empty() {
                plugins.title = listing.text("name");
                plugins.description =
                    listing.text("description").or(listing.table("metadata").text("description"));
            }
            let base = listing.table("metadata").text("pluginRoot").unwrap_or_default();
            for entry in listing
                .get("plugins")
                .and_then(Value::as_array)
                .into_iter()
                .flatten()
                .map(Fields::of)
            {
                let name = entry.text("name").unwrap_or_default();
                let added = match entry.get("source").filter(|it| it.is_object()) {
                    Some(source) => {
                        elsewhere(&Fields::of(source), is_local, places).map(|source| {
                            plugins.elsewhere.push(Elsewhere {
                                name: name.clone(),
                                about: About::of(&entry, ""),
                                source,
                            });
                        })
                    }
                    None => {
                        folder(tree, root, &base, &entry).map(|it| plugins.add(tree, it, entry))
                    }
                };
                plugins.broken.extend(added.err().map(|error| (name, error.to_string())));
            }
        }
        let listed: std::collections::HashSet<String> =
            plugins.here.iter().map(|it| it.root.clone()).collect();
        for root in roots(MANIFEST).filter(|root| !listed.contains(*root)) {
            plugins.add(tree, root.into(), Fields::default());
        }
        plugins
    }

    fn fields(&mut self, tree: &Tree, path: &str) -> Option<Fields> {
        let read =
            tree.is_file(path).then(|| files::json::<Value>(path, &tree.file(path)?.bytes))?;
        read.map_err(|error| self.broken.push((path.into(), error.to_string())))
            .ok()
            .map(|it| Fields::of(&it))
    }

    fn add(&mut self, tree: &Tree, root: String, entry: Fields) {
        let is_whole = entry.flag("strict") == Some(false);
        let mut manifest = self.fields(tree, &join(&root, MANIFEST)).unwrap_or_default();
        manifest.0.extend(entry.0);
        let name = manifest.text("name").unwrap_or(files::split(&root).1.into());
        let mut holders = Vec::new();
        for (kind, key) in
            [(Kind::Skill, "skills"), (Kind::Agent, "agents"), (Kind::Command, "commands")]
        {
            let is_paths = manifest.get(key).is_some_and(|it| !it.is_object());
            let mut paths = if is_paths { manifest.list(key) } else { Vec::new() };
            // Plugins that share one folder each list what is theirs.
            let is_listed =
                is_whole && ["skills", "agents"].iter().any(|it| manifest.get(it).is_some());
            if !is_listed && (paths.is_empty() || kind == Kind::Skill) {
                paths.push(key.into());
                paths.extend((kind == Kind::Skill).then(|| "SKILL.md".into()));
            }
            for written in paths {
                match tree
                    .resolve(&join(&root, &written))
                    .filter(|it| below(it, &root).is_some() && !written.starts_with('/'))
                {
                    Some(path) => holders.push((kind, path)),
                    None => self.broken.push((
                        name.clone(),
                        format!("`{written}` leaves the plugin's folder, so it is refused"),
                    )),
                }
            }
        }
        let has =
            |key: &str, file: &str| manifest.get(key).is_some() || tree.has(&join(&root, file));
        let extras = [
            ("hooks", "hooks/hooks.json", "hooks"),
            ("mcpServers", ".mcp.json", "apps"),
            ("lspServers", ".lsp.json", "language servers"),
        ];
        let extras =
            extras.iter().filter(|extra| has(extra.0, extra.1)).map(|extra| extra.2).collect();
        self.here.push(Plugin { name, about: About::of(&manifest, ""), root, holders, extras });
    }
}

fn folder(tree: &Tree, root: &str, base: &str, entry: &Fields) -> Result<String> {
    let written = checked(&entry.text("source").unwrap_or_default())?;
    let paths = [join(&checked(base)?, &written), written.clone()];
    let found =
        paths.iter().filter_map(|path| tree.resolve(&join(root, path))).find(|it| tree.has(it));
    found.ok_or_else(|| {
        Error::Refused(format!(
            "its folder `{written}` is not there; add the repository that holds the marketplace"
        ))
    })
}

fn elsewhere(fields: &Fields, is_local: bool, places: &Places) -> Result<Source> {
    let kind = fields.text("source").unwrap_or_default();
    if !["github", "url", "git", "git-subdir", "archive"].contains(&&*kind) {
        return Err(Error::Refused(format!(
            "it comes from `{kind}`, and gremio runs nothing to install; add its repository"
        )));
    }
    let written = fields.text("repo").or(fields.text("url")).unwrap_or_default();
    let mut source = super::named_by_another(&written, is_local, places)?;
    if kind == "archive" {
        return Ok(Source { via: Via::Archive, digest: fields.text("sha256"), ..source });
    }
    source.via = Via::Git;
    source.narrowed(
        fields.text("sha").or(fields.text("ref")).as_deref(),
        &fields.text("path").unwrap_or_default(),
    )
}
