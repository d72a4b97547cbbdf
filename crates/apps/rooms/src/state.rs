//! A room as it is now. It is stored with each event, so that no one has to read the log to know it.

use std::collections::BTreeMap;

use gremio_catalog::search::fold;
use serde::{Deserialize, Serialize};

use crate::db::{Row, values};
use crate::event::{Author, Body, Usage, Watch};
use crate::{Attachment, AttachmentKind, Error, Event, Person, Result, Role, Rooms};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct State {
    pub seq: u64,
    pub title: String,
    pub people: BTreeMap<String, Role>,
    pub agents: BTreeMap<String, Seat>,
    pub attachments: Vec<Attachment>,
    /// Those that wait for an answer.
    pub approvals: Vec<Event>,
    pub watches: Vec<Watch>,
    /// By the person who paid.
    pub usage: BTreeMap<String, Usage>,
}

/// An agent's place in a room.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Seat {
    pub description: String,
    /// Whose library is its user scope.
    pub brought_by: String,
    /// Whether it is defined there, and so leaves with them.
    pub is_personal: bool,
    /// Empty until its first turn.
    pub thread: String,
    pub model: Option<String>,
    pub window: Option<u64>,
    pub tokens: u64,
    pub is_working: bool,
    /// Its thread holds the room's messages up to this event, and has dropped what was detached up to that.
    pub heard: u64,
    pub synced: u64,
}

impl State {
    pub fn of(rows: &[Row]) -> Result<Self> {
        rows.first().ok_or_else(Error::no_room)?.json(0)
    }

    pub fn apply(&mut self, event: &Event) {
        self.seq = event.seq;
        let by = &event.by.name;
        match &event.body {
            Body::Created { title } | Body::Renamed { title } => self.title.clone_from(title),
            Body::Forked { .. } => {
                (self.approvals, self.usage, self.watches) = Default::default();
                self.attachments.retain(|attachment| attachment.kind != AttachmentKind::Share);
                self.agents.values_mut().for_each(|seat| seat.is_working = false);
            }
            Body::Joined { name, role } => drop(self.people.insert(name.clone(), *role)),
            Body::Left { name } => {
                self.people.remove(name);
                self.watches.retain(|watch| watch.by != *name);
                // Someone who is gone must not go on shaping the room through their library.
                // No one else's is opened in its place, as they have not agreed to that.
                let heir = Author::gremio().name;
                let seats = self.agents.values_mut().map(|seat| &mut seat.brought_by);
                let held =
                    seats.chain(self.attachments.iter_mut().map(|attachment| &mut attachment.by));
                held.filter(|it| *it == name).for_each(|it| it.clone_from(&heir));
            }
            Body::AgentJoined { name, description } => {
                let description = description.clone();
                let brought_by = by.clone();
                self.agents.insert(
                    name.clone(),
                    Seat { description, brought_by, synced: event.seq, ..Seat::default() },
                );
            }
            Body::AgentLeft { name } => {
                self.agents.remove(name);
                self.watches.retain(|watch| watch.agent != *name);
                self.approvals.retain(|approval| approval.by.name != *name);
            }
            Body::Attached(attachment) => {
                self.attachments.retain(|it| !it.is(attachment.kind, &attachment.name));
                self.attachments.push(attachment.clone());
            }
            Body::Detached { kind, name } => {
                self.attachments.retain(|attachment| !attachment.is(*kind, name));
                self.watches
                    .retain(|watch| *kind != AttachmentKind::Device || watch.device != *name);
            }
            Body::Watched { device, pattern, agent, ask } => {
                let [device, pattern, agent, ask, by] =
                    [device, pattern, agent, ask, by].map(String::clone);
                self.watches.push(Watch {
                    seq: event.seq,
                    device,
                    pattern,
                    agent,
                    ask,
                    by,
                    wakes: 0,
                    cost: 0.0,
                    is_awake: false,
                });
            }
            Body::Unwatched { watch, .. } => self.watches.retain(|it| it.seq != *watch),
            // The turn that a watch queued may be among those that were dropped.
            Body::Stopped { agent } => self
                .watches
                .iter_mut()
                .filter(|watch| watch.agent == *agent)
                .for_each(|watch| watch.is_awake = false),
            Body::TurnStarted { .. } | Body::TurnEnded { .. } => {
                self.approvals.retain(|approval| approval.by.name != *by);
                if let Some(seat) = self.agents.get_mut(by) {
                    seat.is_working = matches!(event.body, Body::TurnStarted { .. });
                }
            }
            Body::ApprovalAsked { .. } => self.approvals.push(event.clone()),
            Body::ApprovalAnswered { approval: id, .. } => self.approvals.retain(
                |it| !matches!(&it.body, Body::ApprovalAsked { approval, .. } if approval == id),
            ),
            Body::Message(_)
            | Body::ToolStarted { .. }
            | Body::ToolFinished { .. }
            | Body::SkillLoaded { .. }
            | Body::Notice { .. } => {}
        }
    }

    pub fn owners(&self) -> impl Iterator<Item = &String> {
        self.people.iter().filter(|person| *person.1 == Role::Owner).map(|person| person.0)
    }

    /// The person's role here, if it is at least `least`.
    pub fn admit(&self, person: &Person, least: Role) -> Result<Role> {
        let role = person.role_in(*self.people.get(&person.name).ok_or_else(Error::no_room)?);
        if role < least {
            let needed = if least == Role::Owner { "an owner" } else { "a member" };
            return Err(Error::Forbidden(format!(
                "only {needed} of this room can do that, and you are a {}",
                role.word()
            )));
        }
        Ok(role)
    }

    /// Whatever its case and accents.
    pub fn agent_called(&self, word: &str) -> Option<&String> {
        let word = fold(word);
        self.agents.keys().find(|name| fold(name) == word)
    }
}

impl Attachment {
    pub(crate) fn is(&self, kind: AttachmentKind, name: &str) -> bool {
        self.kind == kind && self.name == name
    }
}

impl Rooms {
    pub(crate) async fn state(&self, room: &str) -> Result<State> {
        State::of(&self.db.query("SELECT state FROM rooms WHERE id = $1", values![room]).await?)
    }

    pub(crate) async fn state_for(
        &self,
        person: &Person,
        room: &str,
        least: Role,
    ) -> Result<State> {
        let state = self.state(room).await?;
        state.admit(person, least).map(|_| state)
    }
}
