//! Making, listing, renaming, forking and deleting rooms.

use std::collections::BTreeMap;

use gremio_sys::text::one_line;
use jiff::Timestamp;
use serde::Serialize;
use utoipa::ToSchema;

use crate::db::{Row, values};
use crate::edit::Edit;
use crate::event::{Body, Usage, Watch};
use crate::hub::Note;
use crate::{Attachment, Error, Event, Person, Result, Role, Rooms, blocking};

/// What a fork takes along, with each table's columns after `room`.
const COPIED: [(&str, &str); 3] = [
    ("events", "seq, at, topic, words, body"),
    ("threads", "thread, seq, body"),
    ("uploads", "name, digest, bytes"),
];
const MOST_COUNTED: u64 = 100;

#[derive(Serialize, ToSchema)]
pub struct Room {
    pub id: String,
    pub title: String,
    /// Of its latest event.
    pub seq: u64,
    /// Yours.
    pub role: Role,
    /// The last event that you have read.
    pub read: u64,
    pub people: Vec<Member>,
    pub agents: Vec<Agent>,
    pub attachments: Vec<Attachment>,
    pub watches: Vec<Watch>,
    /// Those that wait for an answer.
    pub approvals: Vec<Event>,
    /// By the person whose message led to it, including those who have left.
    pub usage: BTreeMap<String, Usage>,
}

#[derive(Serialize, ToSchema)]
pub struct Member {
    name: String,
    role: Role,
    is_present: bool,
    usage: Usage,
}

#[derive(Serialize, ToSchema)]
pub struct Agent {
    name: String,
    description: String,
    brought_by: String,
    is_working: bool,
    /// These three are as of its last reply.
    model: Option<String>,
    tokens: u64,
    window: Option<u64>,
}

#[derive(Serialize, ToSchema)]
pub struct RoomLine {
    id: String,
    title: String,
    role: Role,
    #[schema(value_type = String, format = DateTime)]
    updated: Timestamp,
    /// Messages, counted up to 100.
    unread: u64,
    mentions: u64,
}

fn tidied(title: &str) -> Result<String> {
    Some(one_line(title, 100))
        .filter(|it| !it.is_empty())
        .ok_or_else(|| Error::invalid("a room needs a title"))
}

impl Rooms {
    /// With no `agents` named, it has the project's default one.
    pub async fn create(
        &self,
        person: &Person,
        title: &str,
        agents: Option<Vec<String>>,
    ) -> Result<Room> {
        person.must_write()?;
        let title = tidied(title)?;
        let catalog = self.catalog_of(&person.name).await?;
        let agents = match &agents {
            Some(names) => {
                names.iter().map(|name| gremio_session::agent_named(&catalog, name)).collect()
            }
            None => {
                gremio_session::choose_agent(&Default::default(), &catalog, None).map(|it| vec![it])
            }
        };
        let agents = agents.map_err(Error::for_member)?;
        let mut edit = self.edit_new().await?;
        edit.log(person.author(), Body::Created { title });
        edit.log(person.author(), Body::Joined { name: person.name.clone(), role: Role::Owner });
        agents.into_iter().try_for_each(|agent| edit.seat(person, agent))?;
        let id = edit.id.clone();
        edit.commit().await?;
        self.room(person, &id).await
    }

    /// The latest first.
    pub async fn list(&self, person: &Person) -> Result<Vec<RoomLine>> {
        let sql = "SELECT r.id, r.title, m.role, r.updated, \
            (SELECT count(*) FROM (SELECT 1 FROM events e WHERE e.room = m.room AND e.seq > m.seen AND e.topic = 'speech' LIMIT $2) AS unread), \
            (SELECT count(*) FROM inbox i WHERE i.person = m.person AND i.room = m.room AND i.seq > m.seen) \
            FROM members m JOIN rooms r ON r.id = m.room WHERE m.person = $1 ORDER BY r.updated DESC";
        let line = |row: &Row| RoomLine {
            id: row.text(0).into(),
            title: row.text(1).into(),
            role: person.role_in(Role::of(row.text(2))),
            updated: row.time(3),
            unread: row.int(4),
            mentions: row.int(5),
        };
        Ok(self
            .db
            .query(sql, values![&person.name, MOST_COUNTED])
            .await?
            .iter()
            .map(line)
            .collect())
    }

    pub async fn room(&self, person: &Person, id: &str) -> Result<Room> {
        let state = self.state(id).await?;
        let role = state.admit(person, Role::Viewer)?;
        let present = self.present_in(id).await?;
        let seen = self
            .db
            .query(
                "SELECT seen FROM members WHERE person = $1 AND room = $2",
                values![&person.name, id],
            )
            .await?;
        let people = state.people.into_iter().map(|(name, role)| {
            let usage = state.usage.get(&name).copied().unwrap_or_default();
            Member { is_present: present.contains(&name), name, role, usage }
        });
        let agents = state.agents.into_iter().map(|(name, seat)| Agent {
            name,
            description: seat.description,
            brought_by: seat.brought_by,
            is_working: seat.is_working,
            model: seat.model,
            tokens: seat.tokens,
            window: seat.window,
        });
        Ok(Room {
            id: id.into(),
            title: state.title,
            seq: state.seq,
            role,
            read: seen.first().map_or(0, |row| row.int(0)),
            people: people.collect(),
            agents: agents.collect(),
            attachments: state.attachments,
            watches: state.watches,
            approvals: state.approvals,
            usage: state.usage,
        })
    }

    pub async fn rename(&self, person: &Person, id: &str, title: &str) -> Result<()> {
        let mut edit = self.edit_as(person, id, Role::Member).await?;
        edit.rename(person, title)?;
        edit.commit().await.map(drop)
    }

    pub async fn fork(&self, person: &Person, id: &str) -> Result<Room> {
        let mut edit = self.edit_as(person, id, Role::Member).await?;
        let copy = crate::random::<8>()?;
        edit.fork(person, &copy).await?;
        edit.commit().await?;
        self.room(person, &copy).await
    }

    pub async fn delete(&self, person: &Person, id: &str) -> Result<()> {
        self.edit_as(person, id, Role::Owner).await?.delete().await
    }
}

impl Edit<'_> {
    pub fn rename(&mut self, by: &Person, title: &str) -> Result<()> {
        self.log(by.author(), Body::Renamed { title: tidied(title)? });
        Ok(())
    }

    /// Goes on in a copy that has the same people, and `by` as an owner.
    pub async fn fork(&mut self, by: &Person, copy: &str) -> Result<()> {
        let from = self.id.clone();
        self.move_to(copy.into()).await?;
        for (table, columns) in COPIED {
            self.run(
                &format!("INSERT INTO {table} SELECT $1, {columns} FROM {table} WHERE room = $2"),
                values![&from],
            )
            .await?;
        }
        let sql = "INSERT INTO members SELECT person, $1, role, $3 FROM members WHERE room = $2";
        self.run(sql, values![&from, self.state.seq]).await?;
        self.log(by.author(), Body::Forked { from });
        self.rename(by, &format!("{} (fork)", one_line(&self.state.title, 90)))?;
        self.enrol(by, &by.name, Role::Owner)
    }

    pub async fn delete(mut self) -> Result<()> {
        for table in COPIED.map(|it| it.0).into_iter().chain([
            "members",
            "inbox",
            "receipts",
            "turns",
            "invitations",
            "captures",
            "frames",
        ]) {
            self.run(&format!("DELETE FROM {table} WHERE room = $1"), values![]).await?;
        }
        self.run("DELETE FROM rooms WHERE id = $1", values![]).await?;
        let rooms = self.rooms;
        let id = self.id.clone();
        for person in self.commit_as_it_is().await?.people.into_keys() {
            rooms.announce(Note::Personal { person, activity: Some(id.clone()) }).await;
        }
        let workspace = rooms.workspace.clone();
        blocking(move || workspace.forget(&id)).await
    }
}
