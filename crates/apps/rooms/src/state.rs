//! A room as it is now. It is stored with each change, so that no one has to read the log for it.

use std::collections::BTreeMap;

use gremio_catalog::search::fold;
use serde::{Deserialize, Serialize};

use crate::event::{Author, EventBody, Usage, Watch};
use crate::store::{self, Store};
use crate::{Attachment, AttachmentKind, Error, Event, Person, Result, Role};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct RoomState {
    /// The number of the room's latest event.
    pub seq: u64,
    pub title: String,
    pub people: BTreeMap<String, Role>,
    pub agents: BTreeMap<String, AgentState>,
    pub attachments: Vec<Attachment>,
    /// The `approval_asked` events that wait for an answer.
    pub approvals: Vec<Event>,
    pub watches: Vec<Watch>,
    /// What has been spent, by the person whose messages led to it.
    pub usage: BTreeMap<String, Usage>,
}

/// What a room knows of one of its agents.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct AgentState {
    pub description: String,
    /// The person whose library is the agent's user scope.
    pub brought_by: String,
    /// Whether the agent is defined in that library, and so leaves with that person.
    pub is_personal: bool,
    /// The id of its thread, which is empty until its first turn.
    pub thread: String,
    pub model: Option<String>,
    pub window: Option<u64>,
    pub tokens: u64,
    pub is_working: bool,
    /// Its thread holds the room's messages up to this event.
    pub heard: u64,
    /// Its thread has dropped what was detached up to this event.
    pub synced: u64,
}

impl RoomState {
    pub async fn load(store: &Store, room: &str) -> Result<Self> {
        store::rooms::state(store, room).await?.ok_or_else(Error::no_room)
    }

    /// Loads a room for a person, if they have at least the role `needed` in it.
    pub async fn load_for(
        store: &Store,
        person: &Person,
        room: &str,
        needed: Role,
    ) -> Result<Self> {
        let state = Self::load(store, room).await?;
        state.require_role(person, needed)?;
        Ok(state)
    }

    /// Folds the room's next event into the state.
    pub fn apply(&mut self, event: &Event) {
        self.seq = event.seq;
        let by = &event.by.name;
        match &event.body {
            EventBody::Created { title } | EventBody::Renamed { title } => {
                self.title.clone_from(title);
            }
            EventBody::Forked { .. } => self.drop_what_a_fork_leaves_behind(),
            EventBody::Joined { name, role } => {
                self.people.insert(name.clone(), *role);
            }
            EventBody::Left { name } => self.remove_person(name),
            EventBody::AgentJoined { name, description } => {
                let agent = AgentState {
                    description: description.clone(),
                    brought_by: by.clone(),
                    synced: event.seq,
                    ..AgentState::default()
                };
                self.agents.insert(name.clone(), agent);
            }
            EventBody::AgentLeft { name } => {
                self.agents.remove(name);
                self.watches.retain(|watch| watch.agent != *name);
                self.approvals.retain(|approval| approval.by.name != *name);
            }
            EventBody::Attached(new) => {
                self.attachments.retain(|old| !old.is(new.kind, &new.name));
                self.attachments.push(new.clone());
            }
            EventBody::Detached { kind, name } => {
                self.attachments.retain(|attachment| !attachment.is(*kind, name));
                if *kind == AttachmentKind::Device {
                    self.watches.retain(|watch| watch.device != *name);
                }
            }
            EventBody::Watched { device, pattern, agent, ask } => self.watches.push(Watch {
                seq: event.seq,
                device: device.clone(),
                pattern: pattern.clone(),
                agent: agent.clone(),
                ask: ask.clone(),
                by: by.clone(),
                wakes: 0,
                cost: 0.0,
                is_awake: false,
            }),
            EventBody::Unwatched { watch: seq, .. } => {
                self.watches.retain(|watch| watch.seq != *seq);
            }
            // The turn that a watch queued may be among those that were dropped.
            EventBody::Stopped { agent } => {
                for watch in self.watches.iter_mut().filter(|watch| watch.agent == *agent) {
                    watch.is_awake = false;
                }
            }
            EventBody::TurnStarted { .. } | EventBody::TurnEnded { .. } => {
                self.approvals.retain(|approval| approval.by.name != *by);
                if let Some(agent) = self.agents.get_mut(by) {
                    agent.is_working = matches!(event.body, EventBody::TurnStarted { .. });
                }
            }
            EventBody::ApprovalAsked { .. } => self.approvals.push(event.clone()),
            EventBody::ApprovalAnswered { approval, .. } => {
                self.approvals.retain(|asked| !asked.asks_for_approval(approval));
            }
            EventBody::Message(_)
            | EventBody::ToolStarted { .. }
            | EventBody::ToolFinished { .. }
            | EventBody::SkillLoaded { .. }
            | EventBody::Notice { .. } => {}
        }
    }

    fn drop_what_a_fork_leaves_behind(&mut self) {
        self.approvals.clear();
        self.usage.clear();
        self.watches.clear();
        self.attachments.retain(|attachment| attachment.kind != AttachmentKind::Share);
        for agent in self.agents.values_mut() {
            agent.is_working = false;
        }
    }

    fn remove_person(&mut self, name: &str) {
        self.people.remove(name);
        self.watches.retain(|watch| watch.by != name);
        // Someone who is gone must not go on shaping the room through their library. No one
        // else's library is opened in its place, as they have not agreed to that.
        let agents = self.agents.values_mut().map(|agent| &mut agent.brought_by);
        let attachments = self.attachments.iter_mut().map(|attachment| &mut attachment.by);
        for owner in agents.chain(attachments) {
            if owner == name {
                *owner = Author::gremio().name;
            }
        }
    }

    /// Returns the person's role here, if it is at least `needed`.
    pub fn require_role(&self, person: &Person, needed: Role) -> Result<Role> {
        let role_in_room = *self.people.get(&person.name).ok_or_else(Error::no_room)?;
        let role = person.effective_role(role_in_room);
        if role < needed {
            let who = if needed == Role::Owner { "an owner" } else { "a member" };
            return Err(Error::forbidden(format!(
                "only {who} of this room can do that, and you are a {}",
                role.word()
            )));
        }
        Ok(role)
    }

    /// The name of the agent that `word` names, whatever its case and accents.
    pub fn agent_called(&self, word: &str) -> Option<&String> {
        let word = fold(word);
        self.agents.keys().find(|name| fold(name) == word)
    }

    /// Like [`Self::agent_called`], for an agent that must be here.
    pub fn require_agent(&self, word: &str) -> Result<String> {
        match self.agent_called(word) {
            Some(name) => Ok(name.clone()),
            None => Err(Error::not_found(format!("`{word}` is not an agent in this room"))),
        }
    }

    /// The name of the room's agent, if it has exactly one.
    pub fn only_agent(&self) -> Option<&String> {
        if self.agents.len() == 1 { self.agents.keys().next() } else { None }
    }

    pub fn attachment(&self, kind: AttachmentKind, name: &str) -> Option<&Attachment> {
        self.attachments.iter().find(|attachment| attachment.is(kind, name))
    }

    pub fn is_attached(&self, kind: AttachmentKind, name: &str) -> bool {
        self.attachment(kind, name).is_some()
    }

    pub fn attachments_of(&self, kind: AttachmentKind) -> impl Iterator<Item = &Attachment> {
        self.attachments.iter().filter(move |attachment| attachment.kind == kind)
    }

    /// The watch that the event `seq` set, unless it has ended.
    pub fn watch_mut(&mut self, seq: u64) -> Option<&mut Watch> {
        self.watches.iter_mut().find(|watch| watch.seq == seq)
    }

    /// The people here whom an event addresses, apart from its author.
    pub fn people_to_notify(&self, event: &Event) -> Vec<String> {
        let mut people = event.addressees().to_vec();
        people.retain(|name| self.people.contains_key(name) && event.by != Author::person(name));
        people
    }
}
