//! The people of a server, and their roles on it.

use std::sync::Arc;

use gremio_catalog::search::fold;
use serde::Serialize;
use utoipa::ToSchema;

use crate::edit::Editor;
use crate::event::Author;
use crate::feed::Relay;
use crate::store::{self, Mode, Store, Transaction};
use crate::{Error, Result, Role, Rooms, members};

/// Someone who has joined the server.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Person {
    /// The name is unique on the server, and is what follows `@`.
    pub name: String,
    pub role: Role,
}

impl Person {
    /// What a person may do in a room where they have `role_in_room`. A viewer of the server is a
    /// viewer in every room.
    pub(crate) fn effective_role(&self, role_in_room: Role) -> Role {
        if self.role == Role::Viewer { Role::Viewer } else { role_in_room }
    }

    pub(crate) fn require_owner(&self) -> Result<()> {
        if self.role < Role::Owner {
            return Err(Error::forbidden("only an owner of this server can do that"));
        }
        Ok(())
    }

    pub(crate) fn require_member(&self) -> Result<()> {
        if self.role < Role::Member {
            return Err(Error::forbidden("you are a viewer of this server, so you can only read"));
        }
        Ok(())
    }

    pub(crate) fn author(&self) -> Author {
        Author::person(&self.name)
    }

    /// The name for what someone typed: `José García` becomes `jose-garcia`.
    pub fn name_from(typed: &str) -> String {
        gremio_sys::text::slug(&fold(typed), "_", usize::MAX)
    }
}

/// Lists the server's people, changes their roles, and removes them.
pub struct People {
    pub(crate) store: Store,
    pub(crate) editor: Arc<Editor>,
    pub(crate) relay: Arc<Relay>,
    pub(crate) rooms: Arc<Rooms>,
}

impl People {
    /// Everyone on the server, by name.
    pub async fn list(&self) -> Result<Vec<Person>> {
        Ok(store::people::all(&self.store).await?)
    }

    pub async fn set_role(&self, by: &Person, name: &str, role: Role) -> Result<()> {
        let mut transaction = self.begin_role_change(by, name, role).await?;
        store::people::set_role(&mut transaction, name, role).await?;
        Ok(transaction.commit().await?)
    }

    /// Removes a person, with their tokens and their library. Their messages stay.
    pub async fn remove(&self, by: &Person, name: &str) -> Result<()> {
        // They lose access first. If the rest is cut short, it can be asked for again.
        let mut transaction = self.begin_role_change(by, name, Role::Viewer).await?;
        store::people::shut_out(&mut transaction, name).await?;
        let rooms = store::members::rooms_of(&mut transaction, name).await?;
        transaction.commit().await?;
        self.relay.recheck_access_of(name).await;
        for room in &rooms {
            self.remove_from_room(by, name, room).await?;
        }
        store::people::delete(&self.store, name).await?;
        tracing::debug!(person = name, rooms = rooms.len(), "removed a person");
        Ok(())
    }

    /// Makes sure that the room's highest member is an owner. A room with no other member goes.
    async fn remove_from_room(&self, by: &Person, name: &str, room: &str) -> Result<()> {
        let mut edit = self.editor.edit(room, Mode::Durable).await?;
        let others = store::members::others(&mut edit.transaction, room, name).await?;
        let highest =
            others.iter().max_by_key(|other| other.person.effective_role(other.role_in_room));
        let Some(highest) = highest else { return self.rooms.delete_locked(edit).await };
        members::set_person(&mut edit, by, &highest.person.name, Role::Owner)?;
        members::remove_person(&mut edit, by, name).await?;
        edit.commit().await?;
        Ok(())
    }

    /// Starts a change that leaves someone with `role`, unless the server would then have no owner.
    async fn begin_role_change(&self, by: &Person, name: &str, role: Role) -> Result<Transaction> {
        by.require_owner()?;
        let mut transaction = self.store.begin(Mode::Durable).await?;
        let locked = store::people::lock_with_owners(&mut transaction, name).await?;
        if locked.iter().all(|person| person.name != name) {
            return Err(Error::no_person(name));
        }
        if role < Role::Owner {
            let has_other_owner = locked.len() > 1;
            if !has_other_owner {
                return Err(Error::conflict(
                    "a server needs an owner; make someone else one first",
                ));
            }
            store::invitations::delete_made_by(&mut transaction, name).await?;
        }
        Ok(transaction)
    }
}
