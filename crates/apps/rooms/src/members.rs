//! Who is in a room: its people and its agents.

use std::sync::Arc;

use gremio_catalog::search::fold;
use gremio_catalog::{Agent, Catalog, Scope};
use gremio_sys::text::one_line;

use crate::edit::{Edit, Editor};
use crate::event::EventBody;
use crate::library::Catalogs;
use crate::state::RoomState;
use crate::store::{self, Store};
use crate::{AttachmentKind, Error, Person, Result, Role, attachments, turn};

const MAX_PEOPLE: usize = 200;
const MAX_AGENTS: usize = 20;

/// Adds people and agents to rooms, and removes them.
pub struct Members {
    pub(crate) store: Store,
    pub(crate) editor: Arc<Editor>,
    pub(crate) catalogs: Arc<Catalogs>,
}

impl Members {
    /// Adds one of the server's people to a room, or changes their role in it.
    pub async fn set_person(&self, by: &Person, room: &str, name: &str, role: Role) -> Result<()> {
        let is_known = store::people::find(&self.store, name).await?.is_some();
        let mut edit = self.editor.edit_as(by, room, Role::Member).await?;
        if !is_known {
            return Err(Error::no_person(name));
        }
        let changes_role = edit.state.people.get(name).is_some_and(|current| *current != role);
        if role == Role::Owner || changes_role {
            edit.state.require_role(by, Role::Owner)?;
        }
        set_person(&mut edit, by, name, role)?;
        edit.commit().await?;
        Ok(())
    }

    /// Anyone may leave a room, and its owners may remove anyone.
    pub async fn remove_person(&self, by: &Person, room: &str, name: &str) -> Result<()> {
        let needed = if name == by.name { Role::Viewer } else { Role::Owner };
        let mut edit = self.editor.edit_as(by, room, needed).await?;
        remove_person(&mut edit, by, name).await?;
        edit.commit().await?;
        Ok(())
    }

    /// Adds one of the agents that `by` can use. It runs with their library.
    pub async fn add_agent(&self, by: &Person, room: &str, name: &str) -> Result<()> {
        let catalog = self.catalogs.of(&by.name).await?;
        let mut edit = self.editor.edit_as(by, room, Role::Member).await?;
        add_agent(&mut edit, by, find_agent(&catalog, name)?)?;
        edit.commit().await?;
        Ok(())
    }

    /// The agent's running turn ends, and its thread is deleted. What it said stays.
    pub async fn remove_agent(&self, by: &Person, room: &str, name: &str) -> Result<()> {
        let mut edit = self.editor.edit_as(by, room, Role::Member).await?;
        let name = edit.state.require_agent(name)?;
        remove_agent(&mut edit, by, name).await?;
        edit.commit().await?;
        Ok(())
    }
}

/// The definition of the agent called `name`, or a refusal that a member can act on.
pub(crate) fn find_agent<'a>(catalog: &'a Catalog, name: &str) -> Result<&'a Agent> {
    gremio_session::agent_named(catalog, name).map_err(Error::for_member)
}

/// Adds a person, or changes their role.
pub(crate) fn set_person(edit: &mut Edit, by: &Person, name: &str, role: Role) -> Result<()> {
    match edit.state.people.get(name) {
        Some(current) if *current == role => return Ok(()),
        Some(_) => require_another_owner(&edit.state, name)?,
        None => {
            require_space("people", edit.state.people.len(), MAX_PEOPLE)?;
            require_free_name(&edit.state, name)?;
        }
    }
    edit.log(by.author(), EventBody::Joined { name: name.into(), role });
    Ok(())
}

/// Removes a person, with their turns, what they share, and the agents of their own library.
pub(crate) async fn remove_person(edit: &mut Edit<'_>, by: &Person, name: &str) -> Result<()> {
    if !edit.state.people.contains_key(name) {
        return Err(Error::no_person(name));
    }
    require_another_owner(&edit.state, name)?;
    turn::stop_turns_of_person(edit, by, name).await?;
    let their_shares: Vec<String> = edit
        .state
        .attachments_of(AttachmentKind::Share)
        .filter(|share| share.by == name)
        .map(|share| share.name.clone())
        .collect();
    for share in their_shares {
        attachments::detach(edit, by.author(), AttachmentKind::Share, &share).await?;
    }
    let mut their_agents = Vec::new();
    for (agent_name, agent) in &edit.state.agents {
        if agent.is_personal && agent.brought_by == name {
            their_agents.push(agent_name.clone());
        }
    }
    for agent in their_agents {
        remove_agent(edit, by, agent).await?;
    }
    edit.log(by.author(), EventBody::Left { name: name.into() });
    Ok(())
}

/// Adds an agent, unless one of its name is here already.
pub(crate) fn add_agent(edit: &mut Edit, by: &Person, agent: &Agent) -> Result<()> {
    if edit.state.agent_called(&agent.name).is_some() {
        return Ok(());
    }
    require_space("agents", edit.state.agents.len(), MAX_AGENTS)?;
    require_free_name(&edit.state, &agent.name)?;
    let description = one_line(&agent.description, 300);
    edit.log(by.author(), EventBody::AgentJoined { name: agent.name.clone(), description });
    if let Some(added) = edit.state.agents.get_mut(&agent.name) {
        added.is_personal = agent.origin.scope == Scope::User;
    }
    Ok(())
}

async fn remove_agent(edit: &mut Edit<'_>, by: &Person, name: String) -> Result<()> {
    let Edit { transaction, room, state, .. } = edit;
    store::turns::delete_all(transaction, room, &name).await?;
    store::threads::delete(transaction, room, &state.agents[&name].thread).await?;
    edit.log(by.author(), EventBody::AgentLeft { name });
    Ok(())
}

fn require_space(what: &str, count: usize, max: usize) -> Result<()> {
    if count >= max {
        return Err(Error::conflict(format!("a room may have {max} {what}; remove one first")));
    }
    Ok(())
}

fn require_free_name(state: &RoomState, name: &str) -> Result<()> {
    if state.people.contains_key(&fold(name)) || state.agent_called(name).is_some() {
        return Err(Error::conflict(format!(
            "a person and an agent cannot both be `{name}` in one room; fork the agent under \
             another name"
        )));
    }
    Ok(())
}

fn require_another_owner(state: &RoomState, besides: &str) -> Result<()> {
    if state.people.iter().any(|(name, role)| *role == Role::Owner && name != besides) {
        return Ok(());
    }
    Err(Error::conflict("a room needs an owner; make someone else one first, or delete the room"))
}
