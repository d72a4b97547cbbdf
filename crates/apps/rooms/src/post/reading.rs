//! What a message means in a room. Those who are there come first; the rest is the terminal's composer.

use std::sync::Arc;

use gremio_agent::LONG_DOC_TOKENS;
use gremio_agent::composer::{Message, Part};
use gremio_catalog::{Catalog, Kind, Skill, doc, markdown, near_misses, tokens};

use crate::db::values;
use crate::state::State;
use crate::workspace::Workspace;
use crate::{Attachment, AttachmentKind, Error, Person, Result, Rooms, blocking};

const MAX_MENTIONS: usize = 100;

pub(crate) struct Reading {
    /// Left with what is for this turn alone: a command, a range of lines, an app's resource.
    pub message: Message,
    /// Those whom it names, in the room or not.
    pub people: Vec<String>,
    pub agents: Vec<String>,
    pub attachments: Vec<Attachment>,
    /// The sender's.
    pub catalog: Arc<Catalog>,
}

/// Without the `kind:` that may come before it.
fn bare<'a>(word: &'a str, kind: &str) -> &'a str {
    word.strip_prefix(kind).and_then(|it| it.strip_prefix(':')).unwrap_or(word)
}

/// Nor what may follow a name with no space.
fn named<'a>(word: &'a str, kind: &str) -> &'a str {
    bare(word, kind).split(['…', '—', '–', '\'']).next().unwrap_or_default()
}

/// The name that a mention would be, if it is a person's.
pub(crate) fn person_meant(word: &str) -> String {
    Some(named(word, "person"))
        .filter(|it| !it.contains(['/', '.', ':', '!', '#']))
        .map(Person::name_from)
        .unwrap_or_default()
}

fn push_new(all: &mut Vec<String>, name: &str) {
    if all.iter().all(|it| it != name) {
        all.push(name.into());
    }
}

/// The people, then the agents, that a text names among those in the room.
pub(crate) fn names_in(state: &State, text: &str) -> (Vec<String>, Vec<String>) {
    let mut people = Vec::new();
    let mut agents = Vec::new();
    for (_, word) in markdown::mentions(text) {
        let person = person_meant(word);
        if state.people.contains_key(&person) {
            push_new(&mut people, &person);
        } else if let Some(agent) = state.agent_called(named(word, "agent")) {
            push_new(&mut agents, agent);
        }
    }
    (people, agents)
}

impl Rooms {
    pub(crate) async fn read(&self, person: &Person, state: &State, text: &str) -> Result<Reading> {
        let mentions = markdown::mentions(text);
        if mentions.len() > MAX_MENTIONS {
            return Err(Error::TooLarge(format!(
                "a message may have {MAX_MENTIONS} mentions; put code between backticks"
            )));
        }
        let (mut people, agents) = names_in(state, text);
        for (_, word) in &mentions {
            let name = person_meant(word);
            let is_new = !people.contains(&name) && state.agent_called(word).is_none();
            if is_new
                && !self
                    .db
                    .query("SELECT 1 FROM people WHERE name = $1", values![&name])
                    .await?
                    .is_empty()
            {
                people.push(name);
            }
        }
        let catalog = self.catalog_of(&person.name).await?;
        let message = Message::plain(text);
        let mut reading = Reading { message, people, agents, attachments: Vec::new(), catalog };
        if mentions.is_empty() && !text.starts_with('/') {
            return Ok(reading);
        }
        let workspace = self.workspace.clone();
        let person = person.clone();
        let state = state.clone();
        blocking(move || reading.compose(&workspace, &person, &state).map(|()| reading)).await
    }
}

impl Reading {
    fn compose(&mut self, workspace: &Workspace, by: &Person, state: &State) -> Result<()> {
        let catalog = self.catalog.clone();
        let text = self.message.text.clone();
        let is_upload = |word: &str| {
            state.attachments.iter().any(|attachment| {
                attachment.is(AttachmentKind::Upload, bare(word, "upload"))
                    || attachment.is(AttachmentKind::Share, word)
            })
        };
        let is_taken = |word: &str| {
            self.people.contains(&person_meant(word))
                || state.agent_called(named(word, "agent")).is_some()
                || is_upload(word)
        };
        let mut message =
            Message::compose_among(&catalog, &text, &is_taken).map_err(Error::for_member)?;
        if message.verb.is_some() || message.control.is_some() {
            let verbs: Vec<String> =
                super::VERBS.iter().map(|verb| format!("/{}", verb.name)).collect();
            return Err(Error::Invalid(format!(
                "that verb is the terminal's; a room has {}",
                verbs.join(" ")
            )));
        }
        // In the terminal a primary agent is named only at the start, as it takes the whole message.
        let is_other = |word: &str| {
            message.skills.iter().any(|skill| skill.0.name == word)
                || message.apps.iter().chain(&message.devices).any(|it| it == word)
        };
        let words = markdown::mentions(&text)
            .into_iter()
            .map(|it| it.1)
            .filter(|it| !is_taken(it) && !is_other(it));
        let mut absent: Vec<String> =
            message.agents.iter().map(|agent| agent.name.clone()).collect();
        let mut notices = Vec::new();
        for word in words.filter(|it| message.files.iter().all(|file| !file.path.ends_with(it))) {
            let here = state.people.keys().chain(state.agents.keys()).map(String::as_str);
            let typed = person_meant(word);
            let starts = here
                .clone()
                .find(|name| !typed.is_empty() && name.starts_with(&format!("{typed}-")));
            match (
                catalog.agent(named(word, "agent")),
                starts.or(near_misses(here, &typed).first().copied()),
            ) {
                (Some(agent), _) => absent.push(agent.name.clone()),
                (None, Some(near)) if !typed.is_empty() => {
                    notices.push(format!("`@{word}` is no one here; did you mean `@{near}`?"))
                }
                _ => {}
            }
        }
        message.notices.extend(notices);
        absent.iter().for_each(|name| push_new(&mut self.agents, name));
        message.agents.clear();

        let plain = |kind, name: String, tokens| Attachment {
            kind,
            name,
            by: by.name.clone(),
            shape: None,
            tokens,
        };
        let invoked = message
            .invocation
            .iter()
            .filter(|it| it.0.kind == Kind::Skill && it.0.fork != Some(true));
        let invoked: Vec<_> = invoked.map(|it| (it.0.clone(), String::new())).collect();
        for (skill, section) in message.skills.drain(..).chain(invoked) {
            let kind =
                if skill.kind == Kind::Doc { AttachmentKind::Doc } else { AttachmentKind::Skill };
            let (name, tokens) = sized(&skill, &section)?;
            self.attachments.push(plain(kind, name, tokens));
        }
        let places = &catalog.places;
        for app in message.apps.drain(..) {
            let tokens = gremio_host::apps::last_cost(places, &app).unwrap_or_default();
            self.attachments.push(plain(AttachmentKind::App, app, tokens));
        }
        for device in message.devices.drain(..) {
            self.attachments.push(Attachment::of_device(workspace, &device, by)?);
        }
        let may_share = workspace.sharing();
        for file in std::mem::take(&mut message.files) {
            let name = places.show(&file.path);
            if !may_share(&file.path) {
                message.notices.push(format!("`@{name}` was left out: a room takes only files of the project that agents may read"));
                continue;
            }
            self.attachments.push(Attachment::of_file(
                AttachmentKind::File,
                name,
                by,
                &file.path,
                &may_share,
            ));
            message.files.extend((file.part != Part::Shape).then_some(file));
        }
        self.message = message;
        Ok(())
    }
}

/// Its name in a thread, and its tokens there.
fn sized(skill: &Skill, section: &str) -> Result<(String, u64)> {
    let body = skill
        .body()
        .map_err(|error| Error::Invalid(format!("`{}` {}", skill.name, error.message)))?;
    let most = if skill.kind == Kind::Doc { LONG_DOC_TOKENS } else { u64::MAX };
    let Some(heading) = section.strip_prefix('#') else {
        return Ok((skill.name.clone(), tokens::estimate(&body).min(most)));
    };
    let sections = doc::sections(&body);
    let found = doc::section_named(&sections, heading)
        .ok_or_else(|| Error::Invalid(format!("`{}` has no section `{heading}`", skill.name)))?;
    Ok((
        format!("{}#{}", skill.name, found.anchor),
        tokens::estimate(&body[found.range.clone()]).min(most),
    ))
}
