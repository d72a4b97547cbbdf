//! The people of a server, and their roles on it.

use gremio_catalog::search::fold;
use serde::Serialize;
use utoipa::ToSchema;

use crate::db::{Mode, Row, Tx, values};
use crate::event::Author;
use crate::{Error, Result, Role, Rooms};

const MAX_NAME: usize = 32;

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Person {
    /// Unique, and what follows `@`.
    pub name: String,
    pub role: Role,
}

impl Person {
    pub(crate) fn of(row: &Row) -> Self {
        Self { name: row.text(0).into(), role: Role::of(row.text(1)) }
    }

    /// A viewer of the server is one in every room.
    pub(crate) fn role_in(&self, in_room: Role) -> Role {
        if self.role == Role::Viewer { Role::Viewer } else { in_room }
    }

    pub(crate) fn must_own(&self) -> Result<()> {
        (self.role == Role::Owner)
            .then_some(())
            .ok_or_else(|| Error::Forbidden("only an owner of this server can do that".into()))
    }

    pub(crate) fn must_write(&self) -> Result<()> {
        (self.role > Role::Viewer).then_some(()).ok_or_else(|| {
            Error::Forbidden("you are a viewer of this server, so you can only read".into())
        })
    }

    pub(crate) fn author(&self) -> Author {
        Author::person(&self.name)
    }

    /// `José García` is `jose-garcia`.
    pub fn name_from(typed: &str) -> String {
        let folded = fold(typed);
        let words =
            folded.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|it| !it.is_empty());
        words.collect::<Vec<_>>().join("-")
    }
}

impl Rooms {
    pub async fn people(&self) -> Result<Vec<Person>> {
        Ok(self
            .db
            .query("SELECT name, role FROM people ORDER BY name", values![])
            .await?
            .iter()
            .map(Person::of)
            .collect())
    }

    pub(crate) async fn person(&self, name: &str) -> Result<Option<Person>> {
        Ok(self
            .db
            .query("SELECT name, role FROM people WHERE name = $1", values![name])
            .await?
            .first()
            .map(Person::of))
    }

    pub(super) async fn add_person(
        &self,
        tx: &mut dyn Tx,
        typed: &str,
        role: Role,
    ) -> Result<Person> {
        let name = Person::name_from(typed);
        if name.is_empty() || name.chars().count() > MAX_NAME {
            return Err(Error::Invalid(format!(
                "a name has 1 to {MAX_NAME} letters, digits and hyphens"
            )));
        }
        let sql = "INSERT INTO people VALUES ($1, $2, '', now_ms()) ON CONFLICT DO NOTHING RETURNING name";
        let is_reserved = name == "gremio" || self.workspace.base.agent(&name).is_some();
        if is_reserved || tx.run(sql, values![&name, role.word()]).await?.is_empty() {
            return Err(Error::NameTaken(name));
        }
        Ok(Person { name, role })
    }

    pub async fn set_role(&self, by: &Person, name: &str, role: Role) -> Result<()> {
        let mut tx = self.change_person(by, name, role).await?;
        tx.run("UPDATE people SET role = $2 WHERE name = $1", values![name, role.word()]).await?;
        tx.commit().await
    }

    /// Their messages stay. A room that they alone owned passes to its next member, or goes if it has none.
    pub async fn remove_person(&self, by: &Person, name: &str) -> Result<()> {
        // They lose access first. If the rest is cut short, it can be asked for again.
        let mut tx = self.change_person(by, name, Role::Viewer).await?;
        tx.run("UPDATE people SET role = 'viewer', subject = '' WHERE name = $1", values![name])
            .await?;
        for table in ["tokens", "invitations", "libraries"] {
            tx.run(&format!("DELETE FROM {table} WHERE person = $1"), values![name]).await?;
        }
        let rooms = tx.run("SELECT room FROM members WHERE person = $1", values![name]).await?;
        tx.commit().await?;
        self.doubt(name).await;
        for room in rooms {
            let mut edit = self.edit(room.text(0), Mode::Durable).await?;
            let sql = "SELECT m.person, p.role, m.role FROM members m JOIN people p ON p.name = m.person WHERE m.room = $1 AND m.person <> $2";
            let others = edit.run(sql, values![name]).await?;
            match others.iter().max_by_key(|row| Person::of(row).role_in(Role::of(row.text(2)))) {
                None => edit.delete().await?,
                Some(heir) => {
                    edit.enrol(by, heir.text(0), Role::Owner)?;
                    edit.dismiss(by, name).await?;
                    edit.commit().await?;
                }
            }
        }
        self.db.write("DELETE FROM people WHERE name = $1", values![name]).await.map(drop)
    }

    /// Starts a change that leaves someone with `role`, unless that would leave no owner.
    async fn change_person(&self, by: &Person, name: &str, role: Role) -> Result<Box<dyn Tx>> {
        by.must_own()?;
        let mut tx = self.db.begin(Mode::Durable).await?;
        let sql = "SELECT name, role FROM people WHERE role = 'owner' OR name = $1 ORDER BY name FOR UPDATE";
        let found: Vec<Person> = tx.run(sql, values![name]).await?.iter().map(Person::of).collect();
        if found.iter().all(|it| it.name != name) {
            return Err(Error::no_person(name));
        }
        if role < Role::Owner {
            if found.len() == 1 {
                return Err(Error::Conflict(
                    "a server needs an owner; make someone else one first".into(),
                ));
            }
            tx.run("DELETE FROM invitations WHERE author = $1", values![name]).await?;
        }
        Ok(tx)
    }
}
