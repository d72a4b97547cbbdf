//! Links that let one person in, once.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::tokens::{self, TokenKind};
use crate::db::{Mode, Row, Tx, values};
use crate::{Error, Person, Result, Role, Rooms, Session};

const MAX_HOURS: f64 = 30.0 * 24.0;

#[derive(Default, Deserialize, ToSchema)]
pub struct Invite {
    /// On the server. By default, `member`.
    pub role: Option<Role>,
    /// A room of yours that they join.
    pub room: Option<String>,
    /// Makes it a sign-in link for someone who is already here. Anyone may make their own.
    pub person: Option<String>,
    /// By default 72, and at most 720.
    pub hours: Option<f64>,
}

#[derive(Serialize, ToSchema)]
pub struct Invitation {
    pub id: String,
    pub role: Role,
    pub room: Option<String>,
    pub person: Option<String>,
    #[schema(value_type = String, format = DateTime)]
    pub expires: Timestamp,
}

#[derive(Serialize, ToSchema)]
pub struct Link {
    #[serde(flatten)]
    pub invitation: Invitation,
    /// Shown this once.
    pub token: String,
}

#[derive(Serialize, ToSchema)]
pub struct Joined {
    pub person: Person,
    /// The session's, which a browser gets as a cookie too.
    pub token: String,
    pub room: Option<String>,
}

impl Invitation {
    const COLUMNS: &str = "id, role, room, person, expires";

    fn of(row: &Row) -> Self {
        Self {
            id: row.text(0).into(),
            role: Role::of(row.text(1)),
            room: row.some_text(2),
            person: row.some_text(3),
            expires: row.time(4),
        }
    }
}

impl Rooms {
    /// For whoever runs the server: it signs in the earliest owner, or makes the first.
    pub async fn owners_link(&self) -> Result<Link> {
        let sql = "SELECT name FROM people WHERE role = 'owner' ORDER BY created LIMIT 1";
        let person = self.db.query(sql, values![]).await?.first().and_then(|row| row.some_text(0));
        self.store_link(
            "",
            Invite { role: Some(Role::Owner), person, hours: Some(24.0), room: None },
        )
        .await
    }

    pub async fn invite(&self, by: &Person, mut invite: Invite) -> Result<Link> {
        if invite.person.as_ref() != Some(&by.name) {
            by.must_own()?;
        }
        if let Some(name) = &invite.person {
            invite.role =
                Some(self.person(name).await?.ok_or_else(|| Error::no_person(name))?.role);
        }
        if let Some(room) = &invite.room {
            self.state_for(by, room, Role::Member).await?;
            by.must_own()?;
        }
        self.store_link(&by.name, invite).await
    }

    async fn store_link(
        &self,
        author: &str,
        Invite { role, room, person, hours }: Invite,
    ) -> Result<Link> {
        let hours = Some(hours.unwrap_or(72.0)).filter(|it| *it > 0.0 && *it <= MAX_HOURS);
        let hours = hours.ok_or_else(|| {
            Error::Invalid(format!("`hours` is above 0, and at most {MAX_HOURS}"))
        })?;
        let (token, hash) = super::secret()?;
        let id = crate::random::<6>()?;
        let room = room.unwrap_or_default();
        let person = person.unwrap_or_default();
        let lasts = (hours * 3.6e6) as u64;
        let mut tx = self.db.begin(Mode::Durable).await?;
        tx.run("DELETE FROM invitations WHERE expires < now_ms()", values![]).await?;
        let sql = format!(
            "INSERT INTO invitations VALUES ($1, $2, $3, $4, $5, $6, now_ms() + $7) RETURNING {}",
            Invitation::COLUMNS
        );
        let rows = tx
            .run(
                &sql,
                values![hash, id, role.unwrap_or_default().word(), room, person, author, lasts],
            )
            .await?;
        tx.commit().await?;
        Ok(Link { invitation: Invitation::of(&rows[0]), token })
    }

    /// Those not yet used. An owner sees everyone's.
    pub async fn invitations(&self, by: &Person) -> Result<Vec<Invitation>> {
        let sql = format!(
            "SELECT {} FROM invitations WHERE expires > now_ms() AND (author = $1 OR $2 = 'owner') ORDER BY expires",
            Invitation::COLUMNS
        );
        Ok(self
            .db
            .query(&sql, values![&by.name, by.role.word()])
            .await?
            .iter()
            .map(Invitation::of)
            .collect())
    }

    pub async fn revoke_invitation(&self, by: &Person, id: &str) -> Result<()> {
        let sql =
            "DELETE FROM invitations WHERE id = $3 AND (author = $1 OR $2 = 'owner') RETURNING id";
        let gone = self.db.write(sql, values![&by.name, by.role.word(), id]).await?;
        gone.first().map(drop).ok_or_else(|| Error::NotFound("there is no such invitation".into()))
    }

    /// A link is spent only if this succeeds.
    pub async fn join(&self, token: &str, name: Option<&str>) -> Result<Joined> {
        let mut tx = self.db.begin(Mode::Durable).await?;
        let invitation = spend(&mut *tx, token).await?;
        let person = match (&invitation.person, name) {
            (Some(name), _) => named(&mut *tx, name).await?,
            (None, Some(name)) => self.add_person(&mut *tx, name, invitation.role).await?,
            (None, None) => return Err(Error::NameNeeded),
        };
        self.sign_in(tx, person, invitation.room, "Link").await
    }

    /// Signs in someone whom an identity provider vouches for as `subject`. One who is not known needs
    /// a `link`, unless they are `is_welcome`; a link for a person ties the subject to that person.
    pub async fn join_as(
        &self,
        subject: &str,
        name: &str,
        link: Option<&str>,
        is_welcome: bool,
    ) -> Result<Joined> {
        let mut tx = self.db.begin(Mode::Durable).await?;
        let known =
            tx.run("SELECT name, role FROM people WHERE subject = $1", values![subject]).await?;
        let invitation = match link {
            Some(token) => Some(spend(&mut *tx, token).await?),
            None => None,
        };
        let person = match (known.first().map(Person::of), &invitation) {
            (Some(person), _) => person,
            (None, Some(Invitation { person: Some(name), .. })) => named(&mut *tx, name).await?,
            (None, None) if !is_welcome => {
                return Err(Error::Forbidden(
                    "you are not a member of this server; ask an owner for an invitation".into(),
                ));
            }
            (None, _) => {
                let role = invitation.as_ref().map_or(Role::Member, |it| it.role);
                let stem: String = Person::name_from(name).chars().take(28).collect();
                let stem = if stem.is_empty() { "person".into() } else { stem };
                let mut number = 1;
                loop {
                    let name = if number == 1 { stem.clone() } else { format!("{stem}-{number}") };
                    match self.add_person(&mut *tx, &name, role).await {
                        Err(Error::NameTaken(_)) => number += 1,
                        added => break added?,
                    }
                }
            }
        };
        tx.run("UPDATE people SET subject = $2 WHERE name = $1", values![&person.name, subject])
            .await?;
        self.sign_in(
            tx,
            person,
            invitation.and_then(|invitation| invitation.room),
            "OpenID Connect",
        )
        .await
    }

    async fn sign_in(
        &self,
        mut tx: Box<dyn Tx>,
        person: Person,
        room: Option<String>,
        label: &str,
    ) -> Result<Joined> {
        let token = tokens::issue(&mut *tx, &person.name, TokenKind::Session, label, Session::DAYS)
            .await?
            .token;
        tx.commit().await?;
        let mut joined = Joined { person, token, room: None };
        // The room may have gone or filled up since, and they are signed in all the same.
        if let Some(room) = room
            && let Ok(mut edit) = self.edit(&room, Mode::Durable).await
        {
            let person = &joined.person;
            let is_in = edit.state.people.contains_key(&person.name)
                || edit.enrol(person, &person.name, person.role.min(Role::Member)).is_ok();
            joined.room = self.reported(edit.commit().await).filter(|_| is_in).map(|_| room);
        }
        Ok(joined)
    }
}

async fn spend(tx: &mut dyn Tx, token: &str) -> Result<Invitation> {
    let sql = format!(
        "DELETE FROM invitations WHERE hash = $1 AND expires > now_ms() RETURNING {}",
        Invitation::COLUMNS
    );
    let found = tx
        .run(&sql, values![gremio_sys::text::sha256(token.trim())])
        .await?
        .first()
        .map(Invitation::of);
    found.ok_or_else(|| {
        Error::Unauthenticated("this link has been used, or has expired; ask for another".into())
    })
}

async fn named(tx: &mut dyn Tx, name: &str) -> Result<Person> {
    let rows = tx.run("SELECT name, role FROM people WHERE name = $1", values![name]).await?;
    rows.first().map(Person::of).ok_or_else(|| Error::no_person(name))
}
