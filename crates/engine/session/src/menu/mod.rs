//! What can follow `@` and `/`, with what each would cost.

mod files;
mod names;

use std::sync::Arc;

pub use files::Files;
use gremio_agent::composer;
use gremio_catalog::{Catalog, Findable, Kind, Mode, Skill, tokens};
pub use names::Names;

use crate::verbs::{FrontEnd, OWN, VerbInfo, aliases};

/// The most that a file's shape, or a device, takes.
const SHAPE_TOKENS: u64 = 400;

/// The completions for `@` and `/` in one catalog.
pub struct Menu {
    catalog: Arc<Catalog>,
    mentions: List,
    verbs: List,
    /// The project's files, which a front end lists on another thread.
    pub files: Files,
}

#[derive(Default)]
struct List {
    items: Vec<Item>,
    names: Names,
}

/// A place in one of the catalog's lists. [`Menu::describe`] says what it is.
#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    /// A skill, doc or agent, by its index among the catalog's findable entries.
    Mention(usize),
    /// An app, by its index.
    App(usize),
    /// A device, by its index.
    Device(usize),
    /// A file or a folder, by its path.
    File(String),
    /// A verb, by its index.
    Verb(usize),
    /// A command or skill to run, by its index among the catalog's findable entries.
    Invocation(usize),
}

/// What a row of the menu shows.
pub struct Description {
    /// The item's name.
    pub name: String,
    /// What takes the place of the word that was being typed.
    pub completion: String,
    /// What it is, such as `skill`, `file` or `verb`.
    pub kind: &'static str,
    /// Where it comes from, such as `project`.
    pub scope: &'static str,
    /// Its arguments, of which `<this>` is required and `[this]` is not.
    pub hint: String,
    /// What it is for.
    pub about: String,
    /// What it would cost.
    pub cost: Cost,
}

/// The tokens that an item would take in the thread's window.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cost {
    /// It takes about this many.
    About(u64),
    /// It takes no more than this many.
    AtMost(u64),
    /// It has a window of its own, which starts with this much.
    Apart(u64),
    /// It is an app that has never run, so nothing says.
    Unknown,
    /// It takes none.
    Nothing,
}

impl List {
    fn push(&mut self, name: &str, item: Item) {
        self.names.push(name);
        self.items.push(item);
    }
}

impl Menu {
    /// Indexes the catalog's names.
    pub fn new(catalog: Arc<Catalog>, files: Files) -> Self {
        let mut mentions = List::default();
        let mut verbs = List::default();
        for (at, verb) in FrontEnd::Terminal.verbs().iter().enumerate() {
            verbs.push(&reachable(&catalog, verb), Item::Verb(at));
        }
        let shared = catalog.skills.len()
            + catalog.commands.len()
            + catalog.docs.len()
            + catalog.agents.len();
        let mut entries: Vec<_> = catalog.findable().take(shared).enumerate().collect();
        // Before anything is typed, the project's own come first.
        entries.sort_by_key(|(_, entry)| match entry {
            Findable::Skill(skill) => {
                (skill.kind == Kind::Doc, !skill.is_pinned, skill.origin.layer)
            }
            Findable::Agent(agent) => (false, true, agent.origin.layer),
        });
        for (at, entry) in entries {
            let (is_mentioned, is_invoked) = match entry {
                Findable::Skill(skill) => {
                    let is_meant = || {
                        catalog
                            .invocable_exactly(&skill.name)
                            .is_some_and(|meant| std::ptr::eq(meant, skill))
                    };
                    (skill.kind != Kind::Command, skill.user_invocable && is_meant())
                }
                Findable::Agent(agent) => (!agent.hidden && agent.mode != Mode::Primary, false),
            };
            if is_mentioned {
                mentions.push(entry.name(), Item::Mention(at));
            }
            if is_invoked {
                verbs.push(entry.name(), Item::Invocation(at));
            }
        }
        let first_alias = FrontEnd::Terminal.verbs().len();
        for (at, (_, alias)) in (first_alias..).zip(aliases()) {
            if catalog.invocable_exactly(alias.name).is_none() {
                verbs.push(alias.name, Item::Verb(at));
            }
        }
        for (at, app) in catalog.apps.iter().enumerate() {
            mentions.push(&app.name, Item::App(at));
        }
        for (at, device) in catalog.settings.devices.iter().enumerate() {
            mentions.push(&device.name, Item::Device(at));
        }
        Self { catalog, mentions, verbs, files }
    }

    /// Follows a catalog that has been read again.
    pub fn follow(&mut self, catalog: &Arc<Catalog>) {
        if !Arc::ptr_eq(&self.catalog, catalog) {
            *self = Self::new(catalog.clone(), std::mem::take(&mut self.files));
        }
    }

    /// The best matches for what follows a leading `/`. A verb's other name is among them only if
    /// its own is not.
    pub fn verbs(&self, typed: &str, limit: usize) -> Vec<Item> {
        let aliases = aliases();
        let first_alias = FrontEnd::Terminal.verbs().len();
        let best = self.verbs.names.best(typed, limit.saturating_add(aliases.len()));
        let best: Vec<&Item> = best.into_iter().map(|(_, at)| &self.verbs.items[at]).collect();
        let is_repeat = |item: &Item| match item {
            Item::Verb(at) if *at >= first_alias => {
                let (verb, _) = aliases[at - first_alias];
                best.contains(&&Item::Verb(verb))
            }
            _ => false,
        };
        best.iter().copied().filter(|item| !is_repeat(item)).take(limit).cloned().collect()
    }

    /// The best matches for what follows an `@`. A definition comes before a file that matches as
    /// well.
    pub fn mentions(&self, typed: &str, limit: usize) -> Vec<Item> {
        let defined = self.mentions.names.best(typed, limit).into_iter();
        let mut best: Vec<_> =
            defined.map(|((way, _), at)| (way, self.mentions.items[at].clone())).collect();
        let beside = Files::beside(typed, &self.catalog.places);
        for files in [&beside, &self.files] {
            for ((way, _), at) in files.names.best(typed, limit) {
                let file = Item::File(files.paths[at].clone());
                if best.iter().all(|(_, known)| *known != file) {
                    best.push((way, file));
                }
            }
        }
        // A folder is on the way to a file, unless it is what was typed.
        let is_folder = |item: &Item| matches!(item, Item::File(path) if path.ends_with('/'));
        best.sort_by_key(|(way, item)| (*way, !typed.is_empty() && is_folder(item)));
        best.into_iter().take(limit).map(|(_, item)| item).collect()
    }

    /// Describes an item. That reads a skill's file, so call it only for the rows that are shown.
    pub fn describe(&self, item: &Item) -> Option<Description> {
        let catalog = &*self.catalog;
        let entry = |name: &str, kind, scope, about: &str, cost| Description {
            name: name.into(),
            completion: composer::unambiguous(catalog, kind, name),
            kind,
            scope,
            hint: String::new(),
            about: about.into(),
            cost,
        };
        Some(match item {
            Item::Mention(at) => match catalog.entry(*at)? {
                Findable::Skill(skill) => {
                    let kind = if skill.kind == Kind::Doc { "doc" } else { "skill" };
                    entry(
                        &skill.name,
                        kind,
                        skill.origin.scope.as_str(),
                        &skill.description,
                        cost(skill),
                    )
                }
                Findable::Agent(agent) => {
                    let cost = Cost::Apart(tokens::estimate(&agent.prompt));
                    entry(
                        &agent.name,
                        "agent",
                        agent.origin.scope.as_str(),
                        &agent.description,
                        cost,
                    )
                }
            },
            Item::App(at) => {
                let app = catalog.apps.get(*at)?;
                let cost = gremio_host::apps::last_cost(&catalog.places, &app.name)
                    .map_or(Cost::Unknown, Cost::About);
                entry(
                    &app.name,
                    "app",
                    app.origin.scope.as_str(),
                    if app.trusted { "" } else { "waits for /trust" },
                    cost,
                )
            }
            Item::Device(at) => {
                let device = catalog.settings.devices.get(*at)?;
                let about = if device.trusted { device.kind() } else { "waits for /trust" };
                entry(
                    &device.name,
                    "device",
                    device.origin.scope.as_str(),
                    about,
                    Cost::AtMost(SHAPE_TOKENS),
                )
            }
            Item::File(name) => {
                let path = catalog.places.absolute(name, &catalog.places.cwd);
                let scope = if gremio_catalog::resolve(&path).starts_with(&catalog.places.root) {
                    "project"
                } else {
                    "outside"
                };
                let size = path
                    .metadata()
                    .ok()
                    .filter(|file| file.is_file())
                    .map(|file| gremio_sys::text::size(file.len()));
                let file = entry(
                    name,
                    "file",
                    scope,
                    &size.unwrap_or_default(),
                    Cost::AtMost(SHAPE_TOKENS),
                );
                Description { kind: if name.ends_with('/') { "folder" } else { "file" }, ..file }
            }
            Item::Verb(at) => {
                let aliases = aliases().into_iter().map(|(_, alias)| alias);
                let verb = FrontEnd::Terminal.verbs().into_iter().chain(aliases).nth(*at)?;
                let name = reachable(catalog, &verb);
                let hint = verb.hint.into();
                let about = verb.about.into();
                Description {
                    completion: format!("/{name}"),
                    name,
                    kind: "verb",
                    scope: "builtin",
                    hint,
                    about,
                    cost: Cost::Nothing,
                }
            }
            Item::Invocation(at) => {
                let Findable::Skill(skill) = catalog.entry(*at)? else { return None };
                Description {
                    name: skill.name.clone(),
                    // A name with a space in it answers to hyphens too.
                    completion: format!("/{}", skill.name.replace(' ', "-")),
                    kind: if skill.kind == Kind::Command { "command" } else { "skill" },
                    scope: skill.origin.scope.as_str(),
                    hint: skill.argument_hint.clone().unwrap_or_default(),
                    about: skill.description.clone(),
                    cost: cost(skill),
                }
            }
        })
    }
}

/// A verb's name, qualified if a skill or command has taken that.
fn reachable(catalog: &Catalog, verb: &VerbInfo) -> String {
    let own = if catalog.invocable_exactly(verb.name).is_some() { OWN } else { "" };
    format!("{own}{}", verb.name)
}

fn cost(skill: &Skill) -> Cost {
    let tokens = tokens::estimate(&skill.body().unwrap_or_default());
    match skill.kind {
        Kind::Doc if tokens > gremio_agent::LONG_DOC_TOKENS => {
            Cost::AtMost(gremio_agent::LONG_DOC_TOKENS)
        }
        _ => Cost::About(tokens),
    }
}
