//! Finds the skills, agents and commands in a tree, however it is laid out.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::plugins::Plugins;
use super::{Offer, Opened, Place};
use crate::artifact::{self, About, slug};
use crate::files::split;
use crate::{Kind, Result};

const NOT_AGENTS: [&str; 4] = ["readme.md", "agents.md", "claude.md", "changelog.md"];
const SAMPLES: [&str; 8] =
    [".well-known", "test", "tests", "fixtures", "testdata", "examples", "template", "templates"];

/// `title` names a definition at the root that has no name of its own.
pub(super) fn discover(opened: &mut Opened, plugins: &Plugins, title: &str) {
    let tree = &opened.tree;
    let is_marker = |path: &str, kind: Kind| {
        let (folder, name) = split(path);
        // In `agents/`, an `agent.md` is a file like any other.
        name.eq_ignore_ascii_case(kind.main()) && (kind == Kind::Skill || !is_agents(folder))
    };
    let mut found: BTreeMap<&str, (Kind, bool)> = BTreeMap::new();
    for kind in [Kind::Agent, Kind::Skill] {
        found.extend(
            tree.under("").filter(|it| is_marker(it.0, kind)).map(|it| (it.0, (kind, true))),
        );
    }
    // An `AGENT.md` is also a name for a project's instructions.
    found.retain(|path, (kind, _)| *kind == Kind::Skill || is_agent(opened, path));
    let owned: HashSet<&str> = found.keys().map(|path| split(path).0).collect();
    let is_inner = |path: &str| ancestors(path).any(|it| owned.contains(it));
    let mut holders: HashMap<(Kind, &str), Vec<usize>> = HashMap::new();
    for (index, plugin) in plugins.here.iter().enumerate() {
        for (kind, path) in &plugin.holders {
            holders.entry((*kind, path)).or_default().push(index);
        }
    }
    let holders_of = |kind: Kind, path: &str| -> Vec<usize> {
        let places = std::iter::once(path).chain(ancestors(path));
        places.filter_map(|it| holders.get(&(kind, it))).flatten().copied().collect()
    };
    for (path, _) in tree.under("") {
        let folder = split(path).0;
        let name = split(path).1.to_lowercase();
        if !name.ends_with(".md") || NOT_AGENTS.contains(&&*name) || is_inner(path) {
            continue;
        }
        let is_placed = [folder, split(folder).0].into_iter().any(is_agents)
            || folder.is_empty() && is_agents(title);
        let is_named = name.ends_with(".agent.md") || !holders_of(Kind::Agent, path).is_empty();
        if !holders_of(Kind::Command, path).is_empty() {
            found.insert(path, (Kind::Command, false));
        } else if (is_placed || is_named) && is_agent(opened, path) {
            found.insert(path, (Kind::Agent, false));
        }
    }
    let mut offers = Vec::new();
    let mut broken = Vec::new();
    for (path, (kind, is_folder)) in found {
        let place = if is_folder { split(path).0 } else { path };
        let stem = split(place).1.trim_end_matches(".md").trim_end_matches(".agent");
        let stem = if stem.is_empty() { title } else { stem };
        match offer(opened, kind, path, place, stem) {
            Ok(mut offer) => {
                let folders = || split(place).0.split('/');
                offer.is_aside =
                    is_folder && is_inner(place) || folders().any(|it| SAMPLES.contains(&it));
                offer.rank =
                    (folders().any(|it| it.starts_with('.') || it == "docs"), folders().count());
                let holding = holders_of(kind, path).into_iter().map(|at| &plugins.here[at]);
                for plugin in holding {
                    let is_own = plugin.name == offer.name;
                    // A marketplace's version is the one that is published, whatever the file says.
                    offer.about.version.take_if(|_| is_own && plugin.about.version.is_some());
                    offer.about.fill_from(&plugin.about);
                    offer.plugins.push(plugin.name.clone());
                    offer
                        .left_out
                        .extend(plugin.extras.iter().map(|extra| (plugin.name.clone(), *extra)));
                }
                offers.push(offer);
            }
            Err(error) => broken.push((stem.to_string(), error.to_string())),
        }
    }
    offers.sort_by(|a, b| {
        (a.kind, &a.name, a.is_aside, a.rank).cmp(&(b.kind, &b.name, b.is_aside, b.rank))
    });
    (opened.offers, opened.broken) = (offers, [broken, plugins.broken.clone()].concat());
}

fn offer(opened: &Opened, kind: Kind, path: &str, place: &str, stem: &str) -> Result<Offer> {
    let (fields, body) = artifact::definition(path, &opened.tree.file(path)?)?;
    // Copilot's `name` is a label such as "API Architect", and a command goes by its file.
    let stated = fields
        .text("name")
        .filter(|it| kind == Kind::Skill || kind == Kind::Agent && !it.contains(' '));
    let name = slug(stated.as_deref().unwrap_or(stem))?;
    let mut offer = Offer::new(kind, name, About::of(&fields, &body), Place::Tree(place.into()));
    offer.alias = slug(stem).ok();
    offer.definition = Some(path.into());
    Ok(offer)
}

fn is_agents(folder: &str) -> bool {
    ["agents", "agent", "agentes", "subagents"]
        .iter()
        .any(|it| split(folder).1.eq_ignore_ascii_case(it))
}

/// One that does not parse counts, so that it is reported.
fn is_agent(opened: &Opened, path: &str) -> bool {
    let read = opened.tree.file(path).and_then(|file| artifact::definition(path, &file));
    read.map_or(true, |(fields, _)| {
        fields.any(&["description", "mode", "tools", "skills", "permission"]).is_some()
    })
}

/// From its folder up to the root, which is empty.
fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |it| (!it.is_empty()).then(|| split(it).0)).skip(1)
}
