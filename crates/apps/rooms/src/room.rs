//! Making, listing, renaming, forking and deleting rooms.

use std::collections::BTreeMap;
use std::sync::Arc;

use gremio_sys::text::one_line;
use jiff::Timestamp;
use serde::Serialize;
use utoipa::ToSchema;

use crate::edit::{Edit, Editor};
use crate::event::{EventBody, Usage, Watch};
use crate::feed::{Relay, people_present};
use crate::library::Catalogs;
use crate::state::RoomState;
use crate::store::{self, Store};
use crate::workspace::Workspace;
use crate::{Attachment, Error, Event, Person, Result, Role, blocking, members};

const MAX_UNREAD_COUNTED: u64 = 100;

/// A room as it is now, for one of its people.
#[derive(Serialize, ToSchema)]
pub struct Room {
    pub id: String,
    pub title: String,
    /// The number of its latest event.
    pub seq: u64,
    /// Your role in it.
    pub role: Role,
    /// The last event that you have read.
    pub read: u64,
    pub people: Vec<Member>,
    pub agents: Vec<Agent>,
    pub attachments: Vec<Attachment>,
    pub watches: Vec<Watch>,
    /// The `approval_asked` events that wait for an answer.
    pub approvals: Vec<Event>,
    /// What has been spent, by the person whose messages led to it, including those who have left.
    pub usage: BTreeMap<String, Usage>,
}

#[derive(Serialize, ToSchema)]
pub struct Member {
    name: String,
    role: Role,
    is_present: bool,
    usage: Usage,
}

/// An agent in a room. Its model, tokens and window are as they were at its last reply.
#[derive(Serialize, ToSchema)]
pub struct Agent {
    name: String,
    description: String,
    brought_by: String,
    is_working: bool,
    #[schema(required)]
    model: Option<String>,
    tokens: u64,
    #[schema(required)]
    window: Option<u64>,
}

/// A room in a person's list of rooms.
#[derive(Serialize, ToSchema)]
pub struct RoomLine {
    pub id: String,
    pub title: String,
    pub role: Role,
    #[schema(value_type = String, format = DateTime)]
    pub updated: Timestamp,
    /// How many messages you have not read, counted up to 100.
    pub unread: u64,
    /// How many of its events in your inbox you have not read.
    pub mentions: u64,
}

/// Makes, lists, renames, forks and deletes rooms.
pub struct Rooms {
    pub(crate) store: Store,
    pub(crate) editor: Arc<Editor>,
    pub(crate) relay: Arc<Relay>,
    pub(crate) catalogs: Arc<Catalogs>,
    pub(crate) workspace: Arc<Workspace>,
}

impl Rooms {
    /// Makes a room that `person` owns. If `agents` is `None`, it has the project's default agent.
    pub async fn create(
        &self,
        person: &Person,
        title: &str,
        agents: Option<Vec<String>>,
    ) -> Result<Room> {
        person.require_member()?;
        let title = clean_title(title)?;
        let catalog = self.catalogs.of(&person.name).await?;
        let agents = match &agents {
            Some(names) => {
                let agents = names.iter().map(|name| members::find_agent(&catalog, name));
                agents.collect::<Result<_>>()?
            }
            None => {
                let default = gremio_session::default_agent(&catalog);
                vec![default.map_err(Error::for_member)?]
            }
        };
        let mut edit = self.editor.edit_new().await?;
        edit.log(person.author(), EventBody::Created { title });
        members::set_person(&mut edit, person, &person.name, Role::Owner)?;
        for agent in agents {
            members::add_agent(&mut edit, person, agent)?;
        }
        let id = edit.room.clone();
        edit.commit().await?;
        self.get(person, &id).await
    }

    /// A person's rooms, the one that changed last first.
    pub async fn list(&self, person: &Person) -> Result<Vec<RoomLine>> {
        let mut lines =
            store::rooms::of_person(&self.store, &person.name, MAX_UNREAD_COUNTED).await?;
        for line in &mut lines {
            line.role = person.effective_role(line.role);
        }
        Ok(lines)
    }

    pub async fn get(&self, person: &Person, id: &str) -> Result<Room> {
        let state = RoomState::load(&self.store, id).await?;
        let role = state.require_role(person, Role::Viewer)?;
        let present = people_present(&self.store, id).await?;
        let read = store::members::seen(&self.store, id, &person.name).await?.unwrap_or(0);
        let people = state.people.into_iter().map(|(name, role)| Member {
            is_present: present.contains(&name),
            usage: state.usage.get(&name).copied().unwrap_or_default(),
            name,
            role,
        });
        let agents = state.agents.into_iter().map(|(name, agent)| Agent {
            name,
            description: agent.description,
            brought_by: agent.brought_by,
            is_working: agent.is_working,
            model: agent.model,
            tokens: agent.tokens,
            window: agent.window,
        });
        Ok(Room {
            id: id.into(),
            title: state.title,
            seq: state.seq,
            role,
            read,
            people: people.collect(),
            agents: agents.collect(),
            attachments: state.attachments,
            watches: state.watches,
            approvals: state.approvals,
            usage: state.usage,
        })
    }

    pub async fn rename(&self, person: &Person, id: &str, title: &str) -> Result<()> {
        let mut edit = self.editor.edit_as(person, id, Role::Member).await?;
        rename(&mut edit, person, title)?;
        edit.commit().await?;
        Ok(())
    }

    /// Copies a room, with its people, agents and history. Returns the copy.
    pub async fn fork(&self, person: &Person, id: &str) -> Result<Room> {
        let mut edit = self.editor.edit_as(person, id, Role::Member).await?;
        let copy = new_id()?;
        fork(&mut edit, person, &copy).await?;
        edit.commit().await?;
        self.get(person, &copy).await
    }

    /// Deletes a room with all that it holds. Only its owners may.
    pub async fn delete(&self, person: &Person, id: &str) -> Result<()> {
        self.delete_locked(self.editor.edit_as(person, id, Role::Owner).await?).await
    }

    /// Deletes the room that an edit has locked, and ends the streams that follow it.
    pub(crate) async fn delete_locked(&self, edit: Edit<'_>) -> Result<()> {
        let room = edit.room.clone();
        let last_state = edit.delete_room().await?;
        tracing::debug!(room, "deleted a room");
        for person in last_state.people.keys() {
            self.relay.announce_activity(person, &room).await;
        }
        let workspace = self.workspace.clone();
        blocking(move || workspace.delete_room_folder(&room)).await
    }
}

pub(crate) fn new_id() -> Result<String> {
    crate::random_hex::<8>()
}

pub(crate) fn rename(edit: &mut Edit, by: &Person, title: &str) -> Result<()> {
    edit.log(by.author(), EventBody::Renamed { title: clean_title(title)? });
    Ok(())
}

/// Makes the edit go on in a copy of its room, which has the same people, and `by` as an owner.
pub(crate) async fn fork(edit: &mut Edit<'_>, by: &Person, copy: &str) -> Result<()> {
    let from = edit.room.clone();
    edit.continue_in(copy.into()).await?;
    store::rooms::copy_contents(&mut edit.transaction, &from, copy, edit.state.seq).await?;
    edit.log(by.author(), EventBody::Forked { from });
    let title = format!("{} (fork)", one_line(&edit.state.title, 90));
    rename(edit, by, &title)?;
    members::set_person(edit, by, &by.name, Role::Owner)
}

fn clean_title(title: &str) -> Result<String> {
    let title = one_line(title, 100);
    if title.is_empty() {
        return Err(Error::invalid("a room needs a title"));
    }
    Ok(title)
}
