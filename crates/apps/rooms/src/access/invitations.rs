//! Links that let one person in, once, and signing in with them or through an identity provider.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Secret, tokens};
use crate::edit::Editor;
use crate::report::Reporter;
use crate::state::RoomState;
use crate::store::invitations::InvitationDraft;
use crate::store::{self, Mode, Store, Transaction};
use crate::workspace::Workspace;
use crate::{Error, Person, Result, Role, Session, TokenKind, members};

const DEFAULT_HOURS: f64 = 72.0;
const MAX_HOURS: f64 = 30.0 * 24.0;
const MAX_NAME_CHARS: usize = 32;
/// A name from an identity provider is cut to this, which leaves space for a number after it.
const MAX_SUGGESTED_NAME_CHARS: usize = 28;

/// The link that is wanted.
#[derive(Default, Deserialize, ToSchema)]
pub struct Invite {
    /// The role that they get on the server, which by default is `member`.
    pub role: Option<Role>,
    /// A room of yours that they join.
    pub room: Option<String>,
    /// Someone who is already here, whom the link signs in. Anyone may make their own.
    pub person: Option<String>,
    /// How long the link lasts: by default 72 hours, and at most 720.
    pub hours: Option<f64>,
}

/// A link that has not been used, without its secret.
#[derive(Serialize, ToSchema)]
pub struct Invitation {
    pub id: String,
    pub role: Role,
    #[schema(required)]
    pub room: Option<String>,
    #[schema(required)]
    pub person: Option<String>,
    #[schema(value_type = String, format = DateTime)]
    pub expires: Timestamp,
}

#[derive(Serialize, ToSchema)]
pub struct Link {
    #[serde(flatten)]
    pub invitation: Invitation,
    /// The link's secret, which is shown only this once.
    pub token: String,
}

/// Someone who has just signed in.
#[derive(Serialize, ToSchema)]
pub struct Joined {
    pub person: Person,
    /// The session's token, which a browser gets as a cookie too.
    pub token: String,
    /// The room that their link brought them into.
    #[schema(required)]
    pub room: Option<String>,
}

/// Someone whom an identity provider vouches for.
pub struct Identity {
    /// What tells them from everyone else, at any provider.
    pub subject: String,
    /// The name that they would like, if they are new.
    pub name: String,
    /// Whether they may join with no invitation.
    pub is_welcome: bool,
}

/// Makes links, and signs people in.
pub struct Invitations {
    pub(crate) store: Store,
    pub(crate) editor: Arc<Editor>,
    pub(crate) workspace: Arc<Workspace>,
    pub(crate) reporter: Reporter,
}

impl Invitations {
    /// Makes the link for whoever runs the server. It signs in the earliest owner, or makes the
    /// first one.
    pub async fn owners_link(&self) -> Result<Link> {
        let person = store::people::earliest_owner(&self.store).await?;
        let invite = Invite { role: Some(Role::Owner), person, hours: Some(24.0), room: None };
        self.store_link(None, invite).await
    }

    /// Makes a link. Only an owner may, except for a link that signs in its own maker.
    pub async fn create(&self, by: &Person, mut invite: Invite) -> Result<Link> {
        if invite.person.as_ref() != Some(&by.name) {
            by.require_owner()?;
        }
        if let Some(name) = &invite.person {
            let person = store::people::find(&self.store, name).await?;
            invite.role = Some(person.ok_or_else(|| Error::no_person(name))?.role);
        }
        if let Some(room) = &invite.room {
            RoomState::load_for(&self.store, by, room, Role::Member).await?;
            by.require_owner()?;
        }
        self.store_link(Some(&by.name), invite).await
    }

    /// The links that a person made and that have not been used. An owner sees everyone's.
    pub async fn list(&self, by: &Person) -> Result<Vec<Invitation>> {
        Ok(store::invitations::managed_by(&self.store, by).await?)
    }

    pub async fn revoke(&self, by: &Person, id: &str) -> Result<()> {
        if !store::invitations::revoke(&self.store, by, id).await? {
            return Err(Error::not_found("there is no such invitation"));
        }
        Ok(())
    }

    /// Signs in with a link, which is used up only if this succeeds. Someone new needs a `name`.
    pub async fn join(&self, token: &str, name: Option<&str>) -> Result<Joined> {
        let mut transaction = self.store.begin(Mode::Durable).await?;
        let invitation = use_link(&mut transaction, token).await?;
        let person = match (&invitation.person, name) {
            (Some(name), _) => existing_person(&mut transaction, name).await?,
            (None, Some(name)) => self.add_person(&mut transaction, name, invitation.role).await?,
            (None, None) => return Err(Error::NameNeeded),
        };
        self.sign_in(transaction, person, invitation.room, "Link").await
    }

    /// Signs in someone whom an identity provider vouches for. One who is not known needs a `link`,
    /// unless they are welcome. A link for a person ties the identity to that person.
    pub async fn join_as(&self, identity: &Identity, link: Option<&str>) -> Result<Joined> {
        let mut transaction = self.store.begin(Mode::Durable).await?;
        let known = store::people::with_subject(&mut transaction, &identity.subject).await?;
        let invitation = match link {
            Some(token) => Some(use_link(&mut transaction, token).await?),
            None => None,
        };
        let person = match (known, &invitation) {
            (Some(person), _) => person,
            (None, Some(Invitation { person: Some(name), .. })) => {
                existing_person(&mut transaction, name).await?
            }
            (None, Some(invitation)) => {
                self.add_with_free_name(&mut transaction, &identity.name, invitation.role).await?
            }
            (None, None) if identity.is_welcome => {
                self.add_with_free_name(&mut transaction, &identity.name, Role::Member).await?
            }
            (None, None) => {
                return Err(Error::forbidden(
                    "you are not a member of this server; ask an owner for an invitation",
                ));
            }
        };
        store::people::set_subject(&mut transaction, &person.name, &identity.subject).await?;
        let room = invitation.and_then(|invitation| invitation.room);
        self.sign_in(transaction, person, room, "OpenID Connect").await
    }

    async fn store_link(&self, author: Option<&str>, invite: Invite) -> Result<Link> {
        let hours = invite.hours.unwrap_or(DEFAULT_HOURS);
        let is_in_range = hours > 0.0 && hours <= MAX_HOURS;
        if !is_in_range {
            return Err(Error::invalid(format!("`hours` is above 0, and at most {MAX_HOURS}")));
        }
        let secret = Secret::generate()?;
        let draft = InvitationDraft {
            hash: &secret.hash,
            id: &secret.id,
            role: invite.role.unwrap_or_default(),
            room: invite.room.as_deref(),
            person: invite.person.as_deref(),
            author,
            lifetime: Duration::from_secs_f64(hours * 3600.0),
        };
        let mut transaction = self.store.begin(Mode::Durable).await?;
        let invitation = store::invitations::add(&mut transaction, draft).await?;
        transaction.commit().await?;
        Ok(Link { invitation, token: secret.text })
    }

    async fn add_person(
        &self,
        transaction: &mut Transaction,
        typed_name: &str,
        role: Role,
    ) -> Result<Person> {
        let name = Person::name_from(typed_name);
        if name.is_empty() || name.chars().count() > MAX_NAME_CHARS {
            return Err(Error::invalid(format!(
                "a name has 1 to {MAX_NAME_CHARS} letters, digits and hyphens"
            )));
        }
        let is_reserved = name == "gremio" || self.workspace.base.agent(&name).is_some();
        if is_reserved || !store::people::add(transaction, &name, role).await? {
            return Err(Error::NameTaken(name));
        }
        Ok(Person { name, role })
    }

    /// Adds a person under the name that they would like, with a number after it if it is taken.
    async fn add_with_free_name(
        &self,
        transaction: &mut Transaction,
        wanted_name: &str,
        role: Role,
    ) -> Result<Person> {
        let mut stem: String =
            Person::name_from(wanted_name).chars().take(MAX_SUGGESTED_NAME_CHARS).collect();
        if stem.is_empty() {
            stem = "person".into();
        }
        let mut number = 1;
        loop {
            let name = if number == 1 { stem.clone() } else { format!("{stem}-{number}") };
            match self.add_person(transaction, &name, role).await {
                Err(Error::NameTaken(_)) => number += 1,
                added => return added,
            }
        }
    }

    /// Commits the transaction with a new session, which is listed under `method`.
    async fn sign_in(
        &self,
        mut transaction: Transaction,
        person: Person,
        room: Option<String>,
        method: &str,
    ) -> Result<Joined> {
        let kind = TokenKind::Session;
        let session =
            tokens::issue(&mut transaction, &person.name, kind, method, Session::DAYS).await?;
        transaction.commit().await?;
        tracing::debug!(person = person.name, method, "signed someone in");
        let mut joined = Joined { person, token: session.token, room: None };
        if let Some(room) = room
            && self.enter_room(&joined.person, &room).await
        {
            joined.room = Some(room);
        }
        Ok(joined)
    }

    /// Returns whether the person is now in the room. It may have gone or filled up since the link
    /// was made, and they are signed in all the same.
    async fn enter_room(&self, person: &Person, room: &str) -> bool {
        let Ok(mut edit) = self.editor.edit(room, Mode::Durable).await else { return false };
        let role = person.role.min(Role::Member);
        let is_in = edit.state.people.contains_key(&person.name)
            || members::set_person(&mut edit, person, &person.name, role).is_ok();
        let is_stored = self.reporter.ok_or_warn(edit.commit().await).is_some();
        is_in && is_stored
    }
}

async fn use_link(transaction: &mut Transaction, token: &str) -> Result<Invitation> {
    let invitation = store::invitations::take(transaction, &Secret::hash_of(token.trim())).await?;
    invitation.ok_or_else(|| {
        Error::unauthenticated("this link has been used, or has expired; ask for another")
    })
}

async fn existing_person(transaction: &mut Transaction, name: &str) -> Result<Person> {
    store::people::find_in(transaction, name).await?.ok_or_else(|| Error::no_person(name))
}
