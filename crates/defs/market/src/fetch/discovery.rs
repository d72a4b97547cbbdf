//! Finds the skills, agents and commands in a tree, however it is laid out.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::plugins::{Plugin, Plugins};
use super::{BrokenOffer, Offer, OpenedSource, Place, Rank};
use crate::artifact::{self, About, slug};
use crate::files::{name_of, parent_of};

use crate::{Kind, Result};

const NOT_AGENTS: [&str; 4] = ["readme.md", "agents.md", "claude.md", "changelog.md"];
const SAMPLES: [&str; 8] =
    [".well-known", "test", "tests", "fixtures", "testdata", "examples", "template", "templates"];

/// A file that defines an artifact.
#[derive(Clone, Copy)]
struct Definition {
    kind: Kind,
    /// Whether the artifact is the file's whole folder, and not the file alone.
    owns_folder: bool,
}

/// Tells which plugins hold a path.
struct PluginIndex<'a> {
    by_path: HashMap<(Kind, &'a str), Vec<&'a Plugin>>,
}

impl<'a> PluginIndex<'a> {
    fn new(plugins: &'a Plugins) -> Self {
        let mut by_path: HashMap<_, Vec<_>> = HashMap::new();
        for plugin in &plugins.here {
            for (kind, path) in &plugin.holders {
                by_path.entry((*kind, path.as_str())).or_default().push(plugin);
            }
        }
        Self { by_path }
    }

    /// The plugins that list `path`, or a folder around it, for this kind of artifact.
    fn holding(&self, kind: Kind, path: &'a str) -> Vec<&'a Plugin> {
        let places = std::iter::once(path).chain(ancestors(path));
        places.filter_map(|place| self.by_path.get(&(kind, place))).flatten().copied().collect()
    }
}

/// Fills in a source's offers. `title` names a definition at the root that has no name of its own.
pub(super) fn discover(opened: &mut OpenedSource, plugins: &Plugins, title: &str) {
    let index = PluginIndex::new(plugins);
    let mut definitions = folder_definitions(opened);
    let artifact_folders: HashSet<&str> = definitions.keys().map(|path| parent_of(path)).collect();
    let is_inside_artifact =
        |path: &str| ancestors(path).any(|folder| artifact_folders.contains(folder));
    for (path, _) in opened.tree.under("") {
        if path.to_lowercase().ends_with(".md")
            && !is_inside_artifact(path)
            && let Some(kind) = single_file_kind(opened, &index, path, title)
        {
            definitions.insert(path, Definition { kind, owns_folder: false });
        }
    }

    let mut offers = Vec::new();
    let mut broken = Vec::new();
    for (path, Definition { kind, owns_folder }) in definitions {
        let place = if owns_folder { parent_of(path) } else { path };
        let stem = name_of(place).trim_end_matches(".md").trim_end_matches(".agent");
        let stem = if stem.is_empty() { title } else { stem };
        let mut offer = match offer(opened, kind, path, place, stem) {
            Ok(offer) => offer,
            Err(error) => {
                broken.push(BrokenOffer::new(stem, error));
                continue;
            }
        };
        let folders: Vec<&str> = parent_of(place).split('/').collect();
        let is_sample = folders.iter().any(|folder| SAMPLES.contains(folder));
        offer.is_only_by_name = is_sample || (owns_folder && is_inside_artifact(place));
        offer.rank = Rank {
            is_likely_a_copy: folders.iter().any(|name| name.starts_with('.') || *name == "docs"),
            depth: folders.len(),
        };
        for plugin in index.holding(kind, path) {
            add_plugin(&mut offer, plugin);
        }
        offers.push(offer);
    }
    offers.sort_by_cached_key(|offer| {
        (offer.kind, offer.name.clone(), offer.is_only_by_name, offer.rank)
    });
    broken.extend(plugins.broken.iter().cloned());
    opened.offers = offers;
    opened.broken = broken;
}

/// Each `SKILL.md` and `AGENT.md` that makes an artifact of its folder, by its path.
fn folder_definitions(opened: &OpenedSource) -> BTreeMap<&str, Definition> {
    let mut definitions = BTreeMap::new();
    for (path, _) in opened.tree.under("") {
        let is_main_file = |kind: Kind| name_of(path).eq_ignore_ascii_case(kind.main_file());
        // In `agents/`, an `agent.md` is a file like any other. Elsewhere, that is also a name for
        // a project's instructions.
        let kind = if is_main_file(Kind::Skill) {
            Kind::Skill
        } else if is_main_file(Kind::Agent)
            && !is_from_agent(parent_of(path))
            && is_agent(opened, path)
        {
            Kind::Agent
        } else {
            continue;
        };
        definitions.insert(path, Definition { kind, owns_folder: true });
    }
    definitions
}

/// What a Markdown file outside any artifact's folder defines, if anything.
fn single_file_kind<'a>(
    opened: &OpenedSource,
    index: &PluginIndex<'a>,
    path: &'a str,
    title: &str,
) -> Option<Kind> {
    let folder = parent_of(path);
    let name = name_of(path).to_lowercase();
    if NOT_AGENTS.contains(&name.as_str()) {
        return None;
    }
    if !index.holding(Kind::Command, path).is_empty() {
        return Some(Kind::Command);
    }
    let is_among_agents = is_from_agent(folder)
        || is_from_agent(parent_of(folder))
        || (folder.is_empty() && is_from_agent(title));
    let is_called_an_agent =
        name.ends_with(".agent.md") || !index.holding(Kind::Agent, path).is_empty();
    ((is_among_agents || is_called_an_agent) && is_agent(opened, path)).then_some(Kind::Agent)
}

fn add_plugin(offer: &mut Offer, plugin: &Plugin) {
    // A marketplace's version is the one that is published, whatever the file says.
    if plugin.name == offer.name && plugin.about.version.is_some() {
        offer.about.version = None;
    }
    offer.about.fill_from(&plugin.about);
    offer.plugins.push(plugin.name.clone());
    offer.left_out.extend(plugin.extras.iter().map(|extra| (plugin.name.clone(), *extra)));
}

fn offer(opened: &OpenedSource, kind: Kind, path: &str, place: &str, stem: &str) -> Result<Offer> {
    let (fields, body) = artifact::definition(path, &opened.tree.file(path)?)?;
    // Copilot's `name` is a label such as "API Architect", and a command goes by its file.
    let stated = fields
        .text("name")
        .filter(|name| kind == Kind::Skill || kind == Kind::Agent && !name.contains(' '));
    let name = slug(stated.as_deref().unwrap_or(stem))?;
    let mut offer = Offer::new(kind, name, About::of(&fields, &body), Place::Tree(place.into()));
    offer.alias = slug(stem).ok();
    offer.definition = Some(path.into());
    Ok(offer)
}

fn is_from_agent(folder: &str) -> bool {
    ["agents", "agent", "agentes", "subagents"]
        .iter()
        .any(|name| name_of(folder).eq_ignore_ascii_case(name))
}

/// Whether a file has an agent's keys. One that does not parse counts, so that it is reported.
fn is_agent(opened: &OpenedSource, path: &str) -> bool {
    let read = opened.tree.file(path).and_then(|file| artifact::definition(path, &file));
    read.map_or(true, |(fields, _)| {
        fields.any(&["description", "mode", "tools", "skills", "permission"]).is_some()
    })
}

/// The folders around `path`, from its own up to the root, which is empty.
fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |inner| (!inner.is_empty()).then(|| parent_of(inner))).skip(1)
}
