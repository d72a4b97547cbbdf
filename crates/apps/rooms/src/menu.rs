//! What can follow `@` and `/` in a room: the terminal's menu, with the room's own before it.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use gremio_agent::{composer, lock};
use gremio_catalog::{Catalog, Mode};
use gremio_session::menu::{Cost, Files, Item, Menu, Names};
use serde::Serialize;
use utoipa::ToSchema;

use crate::post::VERBS;
use crate::state::State;
use crate::workspace::Workspace;
use crate::{AttachmentKind, Error, Person, Result, Role, Rooms, blocking};

const ROWS: usize = 40;
const FILES_LAST: Duration = Duration::from_secs(10);

#[derive(Serialize, ToSchema)]
pub struct MenuEntry {
    name: String,
    /// What replaces the word that is being typed.
    completion: String,
    /// `person`, `agent`, `skill`, `doc`, `file`, `folder`, `upload`, `app`, `device`, `share`, `verb` or `command`.
    kind: &'static str,
    scope: Option<&'static str>,
    /// Of its arguments.
    hint: Option<String>,
    about: String,
    tokens: Option<u64>,
    /// Whether it is in the room already.
    is_here: bool,
}

/// The last menu, with when the project's files were listed for it.
#[derive(Default)]
pub(crate) struct Menus(Mutex<Option<(Instant, Menu)>>);

impl Rooms {
    /// `typed` starts with `@` or `/`.
    pub async fn menu(
        &self,
        person: &Person,
        room: Option<&str>,
        typed: &str,
    ) -> Result<Vec<MenuEntry>> {
        let state = match room {
            Some(room) => self.state_for(person, room, Role::Viewer).await?,
            None => State::default(),
        };
        if !typed.starts_with(['@', '/']) || typed.len() > 1000 {
            return Err(Error::invalid("`q` is a word that starts with @ or /"));
        }
        let catalog = self.catalog_of(&person.name).await?;
        let workspace = self.workspace.clone();
        let typed = typed.to_string();
        let people = self.people().await?;
        let is_viewer = person.role == Role::Viewer;
        blocking(move || {
            let is_verb = typed.starts_with('/');
            let word = typed[1..].trim_start_matches('"');
            let own = if is_verb { verbs() } else { room_context(&state, &catalog, people) };
            let mut names = Names::default();
            own.iter().for_each(|entry| names.push(&entry.name));
            let mut own: Vec<_> = own.into_iter().map(Some).collect();
            let mut best: Vec<_> = names
                .best(word, usize::MAX)
                .into_iter()
                .filter_map(|(_, at)| own[at].take())
                .collect();
            best.extend(
                (!is_viewer)
                    .then(|| definitions(&workspace, &catalog, &state, is_verb, word))
                    .into_iter()
                    .flatten(),
            );
            // The two lists are merged by how each name matches, and keep their order within that.
            let mut names = Names::default();
            best.iter().for_each(|entry| names.push(&entry.name));
            let mut ways = vec![u8::MAX; best.len()];
            names.best(word, usize::MAX).into_iter().for_each(|((way, _), at)| ways[at] = way);
            let mut ranked: Vec<_> = ways.into_iter().zip(best).collect();
            ranked.sort_by_key(|it| it.0);
            Ok(ranked.into_iter().map(|it| it.1).take(2 * ROWS).collect())
        })
        .await
    }
}

fn entry(name: &str, kind: &'static str, about: &str, is_here: bool) -> MenuEntry {
    MenuEntry {
        name: name.into(),
        completion: composer::written(name),
        kind,
        scope: None,
        hint: None,
        about: about.into(),
        tokens: None,
        is_here,
    }
}

fn verbs() -> Vec<MenuEntry> {
    let verb = |it: &composer::VerbInfo| MenuEntry {
        completion: format!("/{}", it.name),
        hint: Some(it.hint.to_string()).filter(|it| !it.is_empty()),
        ..entry(it.name, "verb", it.about, false)
    };
    VERBS.iter().map(verb).collect()
}

/// Agents, people and uploads; those that are in the room first.
fn room_context(state: &State, catalog: &Catalog, people: Vec<Person>) -> Vec<MenuEntry> {
    let mut all: Vec<_> = state
        .agents
        .iter()
        .map(|(name, seat)| entry(name, "agent", &seat.description, true))
        .collect();
    let absent = catalog
        .agents
        .iter()
        .filter(|agent| !agent.hidden && state.agent_called(&agent.name).is_none());
    all.extend(absent.map(|it| {
        let completion = if it.mode == Mode::Primary {
            composer::written(&it.name)
        } else {
            composer::unambiguous(catalog, "agent", &it.name)
        };
        MenuEntry {
            completion,
            scope: Some(it.origin.scope.as_str()),
            ..entry(&it.name, "agent", &it.description, false)
        }
    }));
    all.extend(
        people.iter().map(|person| {
            entry(&person.name, "person", "", state.people.contains_key(&person.name))
        }),
    );
    let uploads = state.attachments.iter().filter(|attachment| {
        matches!(attachment.kind, AttachmentKind::Upload | AttachmentKind::Share)
    });
    all.extend(uploads.map(|it| MenuEntry {
        tokens: Some(it.tokens),
        ..entry(
            &it.name,
            if it.kind == AttachmentKind::Share { "share" } else { "upload" },
            "",
            true,
        )
    }));
    all.sort_by_key(|it| !it.is_here);
    all
}

fn definitions(
    workspace: &Workspace,
    catalog: &Arc<Catalog>,
    state: &State,
    is_verb: bool,
    word: &str,
) -> Vec<MenuEntry> {
    let mut slot = lock(&workspace.menus.0);
    let places = &catalog.places;
    let may_share = workspace.sharing();
    let kept = slot.take().filter(|slot| slot.0.elapsed() < FILES_LAST);
    let (_, menu) = slot.insert(
        kept.unwrap_or_else(|| (Instant::now(), Menu::new(catalog.clone(), Files::find(places)))),
    );
    menu.follow(catalog);
    let items = if is_verb {
        menu.verbs(word, ROWS + composer::VERBS.len())
    } else {
        menu.mentions(word, ROWS)
    };
    let is_wanted = |item: &&Item| match item {
        Item::Verb(_) => false,
        Item::File(name) => may_share(&places.absolute(name, &places.cwd)),
        _ => true,
    };
    let described = items
        .iter()
        .filter(is_wanted)
        .filter_map(|item| menu.describe(item))
        .filter(|it| it.kind != "agent");
    let converted = described.map(|it| MenuEntry {
        is_here: !is_verb && state.attachments.iter().any(|attached| attached.name == it.name),
        // A name that someone in the room has would mean them.
        completion: if !is_verb
            && (state.people.contains_key(&it.name) || state.agent_called(&it.name).is_some())
        {
            composer::written(&format!("{}:{}", it.kind, it.name))
        } else {
            it.completion
        },
        name: it.name,
        kind: it.kind,
        scope: Some(it.scope),
        hint: Some(it.hint).filter(|it| !it.is_empty()),
        about: it.about,
        tokens: if let Cost::About(tokens) = it.cost { Some(tokens) } else { None },
    });
    converted.collect()
}
