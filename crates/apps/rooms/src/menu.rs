//! What can follow `@` and `/` in a room: the terminal's menu, with the room's own entries first.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use gremio_agent::composer;
use gremio_catalog::{Catalog, Mode};
use gremio_session::menu::{Cost, Files, Item, Menu, Names};
use gremio_session::verbs::FrontEnd;
use gremio_sys::lock;
use serde::Serialize;
use utoipa::ToSchema;

use crate::library::Catalogs;

use crate::state::RoomState;
use crate::store::{self, Store};
use crate::workspace::Workspace;
use crate::{AttachmentKind, Error, Person, Result, Role, blocking};

/// This many entries come from the terminal's menu, and a menu has at most twice as many in all.
const ROWS: usize = 40;
/// The project's files are listed again after this long.
const FILE_LIST_LIFETIME: Duration = Duration::from_secs(10);

#[derive(Serialize, ToSchema)]
pub struct MenuEntry {
    name: String,
    /// What replaces the word that is being typed.
    completion: String,
    /// One of `person`, `agent`, `skill`, `doc`, `file`, `folder`, `upload`, `app`, `device`,
    /// `share`, `verb` and `command`.
    kind: &'static str,
    #[schema(required)]
    scope: Option<&'static str>,
    /// A hint of the arguments that it takes.
    #[schema(required)]
    hint: Option<String>,
    about: String,
    #[schema(required)]
    tokens: Option<u64>,
    /// Whether it is in the room already.
    is_here: bool,
}

/// Completes the word that a member is typing.
pub struct Menus {
    store: Store,
    catalogs: Arc<Catalogs>,
    definitions: Arc<DefinitionMenu>,
}

/// The part of a menu that the terminal has too: definitions, and the project's files.
struct DefinitionMenu {
    workspace: Arc<Workspace>,
    cached: Mutex<Option<CachedMenu>>,
}

struct CachedMenu {
    files_listed_at: Instant,
    menu: Menu,
}

/// The word that is being typed.
struct Typed {
    /// Whether it follows a `/`, and not an `@`.
    is_verb: bool,
    word: String,
}

impl Menus {
    pub(crate) fn new(store: Store, catalogs: Arc<Catalogs>, workspace: Arc<Workspace>) -> Self {
        let definitions = Arc::new(DefinitionMenu { workspace, cached: Mutex::default() });
        Self { store, catalogs, definitions }
    }

    /// What `typed`, which starts with `@` or `/`, could become in `room`, or else in a new room.
    pub async fn complete(
        &self,
        person: &Person,
        room: Option<&str>,
        typed: &str,
    ) -> Result<Vec<MenuEntry>> {
        let state = match room {
            Some(room) => RoomState::load_for(&self.store, person, room, Role::Viewer).await?,
            None => RoomState::default(),
        };
        if !typed.starts_with(['@', '/']) || typed.len() > 1000 {
            return Err(Error::invalid("`q` is a word that starts with @ or /"));
        }
        let typed = Typed {
            is_verb: typed.starts_with('/'),
            word: typed[1..].trim_start_matches('"').into(),
        };
        let catalog = self.catalogs.of(&person.name).await?;
        let people = store::people::all(&self.store).await?;
        let definitions = self.definitions.clone();
        let is_viewer = person.role == Role::Viewer;
        blocking(move || {
            let own = if typed.is_verb { verbs() } else { mentionable(&state, &catalog, &people) };
            let mut entries = best_matches(own, &typed.word);
            if !is_viewer {
                entries.extend(definitions.matches(&catalog, &state, &typed));
            }
            let mut entries = sorted_by_kind_of_match(entries, &typed.word);
            entries.truncate(2 * ROWS);
            Ok(entries)
        })
        .await
    }
}

fn names_of(entries: &[MenuEntry]) -> Names {
    let mut names = Names::default();
    for entry in entries {
        names.push(&entry.name);
    }
    names
}

/// The entries whose names match `word`, the best first.
fn best_matches(entries: Vec<MenuEntry>, word: &str) -> Vec<MenuEntry> {
    let best = names_of(&entries).best(word, usize::MAX);
    let mut entries: Vec<_> = entries.into_iter().map(Some).collect();
    best.into_iter().filter_map(|(_, index)| entries[index].take()).collect()
}

/// Sorts by how each name matches `word`. Entries that match alike keep their order.
fn sorted_by_kind_of_match(entries: Vec<MenuEntry>, word: &str) -> Vec<MenuEntry> {
    let mut kinds_of_match = vec![u8::MAX; entries.len()];
    for ((kind_of_match, _), index) in names_of(&entries).best(word, usize::MAX) {
        kinds_of_match[index] = kind_of_match;
    }
    let mut ranked: Vec<_> = kinds_of_match.into_iter().zip(entries).collect();
    ranked.sort_by_key(|(kind_of_match, _)| *kind_of_match);
    ranked.into_iter().map(|(_, entry)| entry).collect()
}

impl MenuEntry {
    fn new(name: &str, kind: &'static str, about: &str) -> Self {
        Self {
            name: name.into(),
            completion: composer::written(name),
            kind,
            scope: None,
            hint: None,
            about: about.into(),
            tokens: None,
            is_here: false,
        }
    }
}

fn unless_empty(text: &str) -> Option<String> {
    if text.is_empty() { None } else { Some(text.into()) }
}

fn verbs() -> Vec<MenuEntry> {
    let entries = FrontEnd::Room.verbs().into_iter().map(|verb| MenuEntry {
        completion: format!("/{}", verb.name),
        hint: unless_empty(verb.hint),
        ..MenuEntry::new(verb.name, "verb", verb.about)
    });
    entries.collect()
}

/// The agents, people, uploads and shares, with those that are in the room first.
fn mentionable(state: &RoomState, catalog: &Catalog, people: &[Person]) -> Vec<MenuEntry> {
    let mut entries = Vec::new();
    for (name, agent) in &state.agents {
        entries
            .push(MenuEntry { is_here: true, ..MenuEntry::new(name, "agent", &agent.description) });
    }
    for agent in &catalog.agents {
        if agent.hidden || state.agent_called(&agent.name).is_some() {
            continue;
        }
        let mut entry = MenuEntry::new(&agent.name, "agent", &agent.description);
        entry.scope = Some(agent.origin.scope.as_str());
        if agent.mode != Mode::Primary {
            entry.completion = composer::unambiguous(catalog, "agent", &agent.name);
        }
        entries.push(entry);
    }
    for person in people {
        let is_here = state.people.contains_key(&person.name);
        entries.push(MenuEntry { is_here, ..MenuEntry::new(&person.name, "person", "") });
    }
    for attachment in &state.attachments {
        let kind = match attachment.kind {
            AttachmentKind::Upload => "upload",
            AttachmentKind::Share => "share",
            _ => continue,
        };
        entries.push(MenuEntry {
            tokens: Some(attachment.tokens),
            is_here: true,
            ..MenuEntry::new(&attachment.name, kind, "")
        });
    }
    entries.sort_by_key(|entry| !entry.is_here);
    entries
}

impl DefinitionMenu {
    /// The terminal's matches, without its verbs and agents, and without files that a room may not
    /// be shown. This may list the project's files, and so blocks.
    fn matches(&self, catalog: &Arc<Catalog>, state: &RoomState, typed: &Typed) -> Vec<MenuEntry> {
        let places = &catalog.places;
        let mut cached = lock(&self.cached);
        cached.take_if(|cached| cached.files_listed_at.elapsed() >= FILE_LIST_LIFETIME);
        let CachedMenu { menu, .. } = cached.get_or_insert_with(|| CachedMenu {
            files_listed_at: Instant::now(),
            menu: Menu::new(catalog.clone(), Files::find(places)),
        });
        menu.follow(catalog);
        let items = if typed.is_verb {
            menu.verbs(&typed.word, ROWS + FrontEnd::Terminal.verbs().len())
        } else {
            menu.mentions(&typed.word, ROWS)
        };
        let is_shareable = self.workspace.shareable_files();
        let mut entries = Vec::new();
        for item in &items {
            let is_wanted = match item {
                Item::Verb(_) => false,
                Item::File(name) => is_shareable(&places.absolute(name, &places.cwd)),
                _ => true,
            };
            if !is_wanted {
                continue;
            }
            let Some(described) = menu.describe(item) else { continue };
            if described.kind == "agent" {
                continue;
            }
            let mut entry = MenuEntry {
                name: described.name,
                completion: described.completion,
                kind: described.kind,
                scope: Some(described.scope),
                hint: unless_empty(&described.hint),
                about: described.about,
                tokens: if let Cost::About(tokens) = described.cost { Some(tokens) } else { None },
                is_here: false,
            };
            if !typed.is_verb {
                adapt_mention(&mut entry, state);
            }
            entries.push(entry);
        }
        entries
    }
}

/// Fits what the terminal would complete after an `@` to the room.
fn adapt_mention(entry: &mut MenuEntry, state: &RoomState) {
    entry.is_here = state.attachments.iter().any(|attachment| attachment.name == entry.name);
    // The bare name would mean the person or the agent in the room who has it too.
    if state.people.contains_key(&entry.name) || state.agent_called(&entry.name).is_some() {
        entry.completion = composer::written(&format!("{}:{}", entry.kind, entry.name));
    }
}
