//! Who is in a room: its people and its agents.

use gremio_catalog::search::fold;
use gremio_catalog::{Agent, Scope};
use gremio_sys::text::one_line;

use crate::db::values;
use crate::edit::Edit;
use crate::event::Body;
use crate::{AttachmentKind, Error, Person, Result, Role, Rooms};

const MAX_PEOPLE: usize = 200;
const MAX_AGENTS: usize = 20;

impl Rooms {
    /// Invites someone, or changes their role.
    pub async fn set_member(&self, by: &Person, room: &str, name: &str, role: Role) -> Result<()> {
        let is_known = self.person(name).await?.is_some();
        let mut edit = self.edit_as(by, room, Role::Member).await?;
        if !is_known {
            return Err(Error::no_person(name));
        }
        if role == Role::Owner || edit.state.people.get(name).is_some_and(|it| *it != role) {
            edit.state.admit(by, Role::Owner)?;
        }
        edit.enrol(by, name, role)?;
        edit.commit().await.map(drop)
    }

    pub async fn remove_member(&self, by: &Person, room: &str, name: &str) -> Result<()> {
        let mut edit = self
            .edit_as(by, room, if name == by.name { Role::Viewer } else { Role::Owner })
            .await?;
        edit.dismiss(by, name).await?;
        edit.commit().await.map(drop)
    }

    pub async fn add_agent(&self, by: &Person, room: &str, name: &str) -> Result<()> {
        let catalog = self.catalog_of(&by.name).await?;
        let mut edit = self.edit_as(by, room, Role::Member).await?;
        edit.seat(by, gremio_session::agent_named(&catalog, name).map_err(Error::for_member)?)?;
        edit.commit().await.map(drop)
    }

    /// Its running turn ends, and its thread goes. What it said stays.
    pub async fn remove_agent(&self, by: &Person, room: &str, name: &str) -> Result<()> {
        let mut edit = self.edit_as(by, room, Role::Member).await?;
        edit.unseat(by, edit.agent(name)?).await?;
        edit.commit().await.map(drop)
    }
}

impl Edit<'_> {
    /// The name that an agent has here.
    pub fn agent(&self, typed: &str) -> Result<String> {
        self.state
            .agent_called(typed)
            .cloned()
            .ok_or_else(|| Error::NotFound(format!("`{typed}` is not an agent in this room")))
    }

    pub fn enrol(&mut self, by: &Person, name: &str, role: Role) -> Result<()> {
        match self.state.people.get(name) {
            Some(now) if *now == role => return Ok(()),
            Some(_) => self.keep_an_owner(name)?,
            None => self.make_room_for(name, "people", self.state.people.len(), MAX_PEOPLE)?,
        }
        self.log(by.author(), Body::Joined { name: name.into(), role });
        Ok(())
    }

    pub async fn dismiss(&mut self, by: &Person, name: &str) -> Result<()> {
        if !self.state.people.contains_key(name) {
            return Err(Error::no_person(name));
        }
        self.keep_an_owner(name)?;
        self.stop_work_of(by, name).await?;
        for share in self
            .state
            .attachments
            .clone()
            .iter()
            .filter(|it| it.kind == AttachmentKind::Share && it.by == name)
        {
            self.detach(by.author(), share.kind, &share.name).await?;
        }
        let theirs = self
            .state
            .agents
            .iter()
            .filter(|agent| agent.1.is_personal && agent.1.brought_by == name);
        for agent in theirs.map(|it| it.0.clone()).collect::<Vec<_>>() {
            self.unseat(by, agent).await?;
        }
        self.log(by.author(), Body::Left { name: name.into() });
        Ok(())
    }

    async fn unseat(&mut self, by: &Person, name: String) -> Result<()> {
        self.run("DELETE FROM turns WHERE room = $1 AND agent = $2", values![&name]).await?;
        self.run(
            "DELETE FROM threads WHERE room = $1 AND thread = $2",
            values![&self.state.agents[&name].thread],
        )
        .await?;
        self.log(by.author(), Body::AgentLeft { name });
        Ok(())
    }

    pub fn seat(&mut self, by: &Person, agent: &Agent) -> Result<()> {
        if self.state.agent_called(&agent.name).is_none() {
            self.make_room_for(&agent.name, "agents", self.state.agents.len(), MAX_AGENTS)?;
            self.log(
                by.author(),
                Body::AgentJoined {
                    name: agent.name.clone(),
                    description: one_line(&agent.description, 300),
                },
            );
            let is_personal = agent.origin.scope == Scope::User;
            self.state
                .agents
                .entry(agent.name.clone())
                .and_modify(|seat| seat.is_personal = is_personal);
        }
        Ok(())
    }

    fn make_room_for(&self, name: &str, kind: &str, count: usize, most: usize) -> Result<()> {
        if count >= most {
            return Err(Error::Conflict(format!(
                "a room may have {most} {kind}; remove one first"
            )));
        }
        if self.state.people.contains_key(&fold(name)) || self.state.agent_called(name).is_some() {
            return Err(Error::Conflict(format!(
                "a person and an agent cannot both be `{name}` in one room; fork the agent under another name"
            )));
        }
        Ok(())
    }

    fn keep_an_owner(&self, without: &str) -> Result<()> {
        if self.state.owners().any(|it| it != without) {
            Ok(())
        } else {
            Err(Error::Conflict(
                "a room needs an owner; make someone else one first, or delete the room".into(),
            ))
        }
    }
}
