//! What a message means in a room. A word that names someone there means them, and every other
//! word means what it would in the terminal's composer.

use std::sync::Arc;

use gremio_agent::LONG_DOC_TOKENS;
use gremio_agent::composer::{Message, Part};
use gremio_catalog::{Catalog, Kind, Skill, doc, markdown, near_misses, tokens};
use gremio_session::verbs::{self, FrontEnd};

use super::mentions::{Named, agent_meant, person_meant, without_kind};
use crate::library::Catalogs;
use crate::state::RoomState;
use crate::store::{self, Store};
use crate::workspace::Workspace;
use crate::{Attachment, AttachmentKind, Error, Person, Result, attachments, blocking, devices};

const MAX_MENTIONS: usize = 100;

/// Reads a message, when it is sent and again when an agent's turn takes it up.
pub(crate) struct MessageReader {
    pub store: Store,
    pub catalogs: Arc<Catalogs>,
    pub workspace: Arc<Workspace>,
}

/// What a message means.
pub(crate) struct Reading {
    /// The message keeps only what is for one turn: a command, a range of lines, an app's resource.
    pub message: Message,
    /// Those whom it names, whether or not they are in the room.
    pub named: Named,
    /// What it attaches to the room.
    pub attachments: Vec<Attachment>,
    /// The sender's catalog.
    pub catalog: Arc<Catalog>,
}

impl MessageReader {
    pub async fn read(&self, sender: &Person, state: &RoomState, text: &str) -> Result<Reading> {
        let mentions = markdown::mentions(text);
        if mentions.len() > MAX_MENTIONS {
            return Err(Error::too_large(format!(
                "a message may have {MAX_MENTIONS} mentions; put code between backticks"
            )));
        }
        let mut named = Named::in_room(state, text);
        for (_, word) in &mentions {
            let name = person_meant(word);
            let is_known = named.people.contains(&name) || state.agent_called(word).is_some();
            if !is_known && store::people::find(&self.store, &name).await?.is_some() {
                named.add_person(name);
            }
        }
        let mut reading = Reading {
            message: Message::plain(text),
            named,
            attachments: Vec::new(),
            catalog: self.catalogs.of(&sender.name).await?,
        };
        if mentions.is_empty() && !text.starts_with('/') {
            return Ok(reading);
        }
        let workspace = self.workspace.clone();
        let sender = sender.clone();
        let state = state.clone();
        blocking(move || {
            reading.compose(&state)?;
            reading.take_skills(&sender)?;
            reading.take_apps_and_devices(&workspace, &sender)?;
            reading.take_files(&workspace, &sender);
            Ok(reading)
        })
        .await
    }
}

impl Reading {
    /// Reads the words that mean nothing in the room as the terminal's composer would.
    fn compose(&mut self, state: &RoomState) -> Result<()> {
        let text = self.message.text.clone();
        let people = self.named.people.clone();
        let is_the_rooms = |word: &str| {
            people.contains(&person_meant(word))
                || state.agent_called(agent_meant(word)).is_some()
                || state.is_attached(AttachmentKind::Upload, without_kind(word, "upload"))
                || state.is_attached(AttachmentKind::Share, word)
        };
        let composed =
            verbs::compose_among(&self.catalog, &text, &is_the_rooms).map_err(Error::for_member)?;
        self.message = composed.message;
        let is_verb = self.message.operation.is_some() || self.message.expansion.is_some();
        if is_verb || composed.control.is_some() {
            let verbs: Vec<String> =
                FrontEnd::Room.verbs().iter().map(|verb| format!("/{}", verb.name)).collect();
            return Err(Error::invalid(format!(
                "that verb is the terminal's; a room has {}",
                verbs.join(" ")
            )));
        }
        for agent in std::mem::take(&mut self.message.agents) {
            self.named.add_agent(agent.name.clone());
        }
        for (_, word) in markdown::mentions(&text) {
            if is_the_rooms(word) || is_resolved(&self.message, word) {
                continue;
            }
            // The composer finds a primary agent only at the start, as in the terminal it takes the
            // whole message. A room finds one anywhere.
            if let Some(agent) = self.catalog.agent(agent_meant(word)) {
                self.named.add_agent(agent.name.clone());
            } else if let Some(near) = similar_name_in(state, word) {
                let notice = format!("`@{word}` is no one here; did you mean `@{near}`?");
                self.message.notices.push(notice);
            }
        }
        Ok(())
    }

    /// Moves the skills and docs of the message to the room's attachments. A skill that is invoked
    /// with `/` is attached too, unless it runs in a thread of its own.
    fn take_skills(&mut self, sender: &Person) -> Result<()> {
        for (skill, section) in std::mem::take(&mut self.message.skills) {
            self.attachments.push(skill_attachment(&skill, &section, sender)?);
        }
        if let Some((skill, _)) = &self.message.invocation
            && skill.kind == Kind::Skill
            && skill.fork != Some(true)
        {
            self.attachments.push(skill_attachment(skill, "", sender)?);
        }
        Ok(())
    }

    fn take_apps_and_devices(&mut self, workspace: &Workspace, sender: &Person) -> Result<()> {
        for app in std::mem::take(&mut self.message.apps) {
            self.attachments.push(Attachment {
                kind: AttachmentKind::App,
                tokens: gremio_host::apps::last_cost(&self.catalog.places, &app)
                    .unwrap_or_default(),
                name: app,
                by: sender.name.clone(),
                shape: None,
            });
        }
        for device in std::mem::take(&mut self.message.devices) {
            self.attachments.push(devices::attachment(workspace, &device, sender)?);
        }
        Ok(())
    }

    /// Attaches the shape of each file. The message keeps a file of which it asks for more.
    fn take_files(&mut self, workspace: &Workspace, sender: &Person) {
        let is_shareable = workspace.shareable_files();
        for file in std::mem::take(&mut self.message.files) {
            let name = self.catalog.places.show(&file.path);
            if !is_shareable(&file.path) {
                self.message.notices.push(format!(
                    "`@{name}` was left out: a room takes only files of the project that agents \
                     may read"
                ));
                continue;
            }
            let kind = AttachmentKind::File;
            let attachment = attachments::of_file(kind, name, sender, &file.path, &is_shareable);
            self.attachments.push(attachment);
            if file.part != Part::Shape {
                self.message.files.push(file);
            }
        }
    }
}

/// Whether the composer took `word` for a skill, an app, a device or a file.
fn is_resolved(message: &Message, word: &str) -> bool {
    message.skills.iter().any(|(skill, _)| skill.name == word)
        || message.apps.iter().chain(&message.devices).any(|name| name == word)
        || message.files.iter().any(|file| file.path.ends_with(word))
}

/// The person or agent in the room whose name starts with `word`, or is spelt nearly like it.
fn similar_name_in<'a>(state: &'a RoomState, word: &str) -> Option<&'a str> {
    let typed = person_meant(word);
    if typed.is_empty() {
        return None;
    }
    let names = state.people.keys().chain(state.agents.keys()).map(String::as_str);
    let prefix = format!("{typed}-");
    let longer = names.clone().find(|name| name.starts_with(&prefix));
    longer.or_else(|| near_misses(names, &typed).first().copied())
}

/// A skill or a doc as an attachment. `section` is empty, or a `#` and one of the doc's headings.
fn skill_attachment(skill: &Skill, section: &str, by: &Person) -> Result<Attachment> {
    let body = skill
        .body()
        .map_err(|error| Error::invalid(format!("`{}` {}", skill.name, error.message)))?;
    let mut attachment = Attachment {
        kind: AttachmentKind::Skill,
        name: skill.name.clone(),
        by: by.name.clone(),
        shape: None,
        tokens: 0,
    };
    let mut text = body.as_str();
    if let Some(heading) = section.strip_prefix('#') {
        let sections = doc::sections(&body);
        let Some(found) = doc::section_named(&sections, heading) else {
            return Err(Error::invalid(format!("`{}` has no section `{heading}`", skill.name)));
        };
        attachment.name = format!("{}#{}", skill.name, found.anchor);
        text = &body[found.range.clone()];
    }
    attachment.tokens = tokens::estimate(text);
    if skill.kind == Kind::Doc {
        attachment.kind = AttachmentKind::Doc;
        // A thread never takes more than this of a doc.
        attachment.tokens = attachment.tokens.min(LONG_DOC_TOKENS);
    }
    Ok(attachment)
}
