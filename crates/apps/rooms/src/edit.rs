//! The one way to change a room: lock it, log events, commit, then tell whoever listens.

use gremio_catalog::search::fold;
use jiff::Timestamp;

use crate::db::{Mode, Row, Tx, Value, values};
use crate::event::{Author, Body};
use crate::hub::Note;
use crate::state::State;
use crate::{Event, Person, Result, Role, Rooms};

/// Dropping it changes nothing.
pub(crate) struct Edit<'a> {
    pub rooms: &'a Rooms,
    pub id: String,
    pub state: State,
    /// Whether a turn may now be ready to run.
    pub has_work: bool,
    tx: Box<dyn Tx>,
    events: Vec<Event>,
    /// The rooms that this transaction changed before this one.
    earlier: Vec<Written>,
}

struct Written {
    id: String,
    state: State,
    events: Vec<Event>,
}

impl Rooms {
    pub(crate) async fn edit(&self, room: &str, mode: Mode) -> Result<Edit<'_>> {
        let mut tx = self.db.begin(mode).await?;
        let state = State::of(
            &tx.run("SELECT state FROM rooms WHERE id = $1 FOR UPDATE", values![room]).await?,
        )?;
        Ok(Edit::new(self, tx, room.into(), state))
    }

    pub(crate) async fn edit_as(
        &self,
        person: &Person,
        room: &str,
        least: Role,
    ) -> Result<Edit<'_>> {
        let edit = self.edit(room, Mode::Durable).await?;
        edit.state.admit(person, least).map(|_| edit)
    }

    pub(crate) async fn edit_new(&self) -> Result<Edit<'_>> {
        Ok(Edit::new(
            self,
            self.db.begin(Mode::Durable).await?,
            crate::random::<8>()?,
            State::default(),
        ))
    }
}

impl<'a> Edit<'a> {
    fn new(rooms: &'a Rooms, tx: Box<dyn Tx>, id: String, state: State) -> Self {
        Self { rooms, id, state, has_work: false, tx, events: Vec::new(), earlier: Vec::new() }
    }

    /// Returns the event's `seq`.
    pub fn log(&mut self, by: Author, body: Body) -> u64 {
        let event = Event { seq: self.state.seq + 1, at: Timestamp::now(), by, body };
        self.state.apply(&event);
        self.events.push(event);
        self.state.seq
    }

    pub fn notice(&mut self, text: String) -> u64 {
        self.log(Author::gremio(), Body::Notice { text })
    }

    /// `$1` is the room's id, and `values` follow it.
    pub async fn run(&mut self, sql: &str, mut values: Vec<Value>) -> Result<Vec<Row>> {
        values.insert(0, (&self.id).into());
        self.tx.run(sql, values).await
    }

    /// Goes on in the same transaction with another room, which starts from this one's state.
    pub async fn move_to(&mut self, id: String) -> Result<()> {
        self.write().await?;
        self.id = id;
        Ok(())
    }

    /// Returns the room's state afterwards.
    pub async fn commit(mut self) -> Result<State> {
        self.write().await?;
        self.commit_as_it_is().await
    }

    /// Without storing the room itself.
    pub async fn commit_as_it_is(self) -> Result<State> {
        self.tx.commit().await?;
        for Written { id, state, events } in self.earlier {
            self.rooms.counts.stored(events.len());
            self.rooms.webhook.iter().for_each(|it| it.send(&id, &state, &events));
            self.rooms.hub.deliver(&id, &state, events);
        }
        if self.has_work {
            self.rooms.queue.wake();
        }
        Ok(self.state)
    }

    async fn write(&mut self) -> Result<()> {
        let events = std::mem::take(&mut self.events);
        for event in &events {
            self.store(event).await?;
        }
        let sql = "INSERT INTO rooms VALUES ($1, $2, now_ms(), $3) ON CONFLICT (id) DO UPDATE \
            SET title = excluded.title, updated = excluded.updated, state = excluded.state";
        self.run(sql, values![&self.state.title, serde_json::to_string(&self.state)?]).await?;
        let Some(first) = events.first() else { return Ok(()) };
        if self.rooms.db.is_shared() {
            let note = Note::Logged {
                room: self.id.clone(),
                after: first.seq - 1,
                count: events.len() as u64,
                has_work: self.has_work,
            };
            self.tx.run(Note::SEND, values![self.rooms.hub.addressed(&note)?]).await?;
        }
        self.earlier.push(Written { id: self.id.clone(), state: self.state.clone(), events });
        Ok(())
    }

    async fn store(&mut self, event: &Event) -> Result<()> {
        let seq = event.seq;
        let at = event.at.as_millisecond() as u64;
        let name = &event.by.name;
        let (topic, words) = match (&event.body, event.speech()) {
            (_, Some(said)) => ("speech", fold(&said.text)),
            (Body::Detached { .. }, _) => ("detached", String::new()),
            _ => ("", String::new()),
        };
        let row = values![seq, at, topic, words, serde_json::to_string(event)?];
        self.run("INSERT INTO events VALUES ($1, $2, $3, $4, $5, $6)", row).await?;
        match &event.body {
            Body::Joined { name, role } => {
                let sql = "INSERT INTO members VALUES ($2, $1, $3, $4) ON CONFLICT (person, room) DO UPDATE SET role = excluded.role";
                self.run(sql, values![name, role.word(), seq]).await?;
            }
            Body::Left { name } => {
                for table in ["members", "inbox"] {
                    self.run(
                        &format!("DELETE FROM {table} WHERE room = $1 AND person = $2"),
                        values![name],
                    )
                    .await?;
                }
            }
            // A room with a device waits for a node to hold it.
            Body::Attached(_) | Body::Detached { .. } | Body::Forked { .. } => {
                let sql = if self
                    .state
                    .attachments
                    .iter()
                    .any(|attachment| attachment.kind == crate::AttachmentKind::Device)
                {
                    "INSERT INTO captures VALUES ($1, '', 0) ON CONFLICT DO NOTHING"
                } else {
                    "DELETE FROM captures WHERE room = $1"
                };
                self.run(sql, values![]).await?;
            }
            // Whoever speaks has seen what came before.
            Body::Message(_) if event.by == Author::person(name) => {
                self.run(
                    "UPDATE members SET seen = $3 WHERE room = $1 AND person = $2",
                    values![name, seq],
                )
                .await?;
            }
            _ => {}
        }
        for person in self.state.called_by(event) {
            self.run("INSERT INTO inbox VALUES ($2, $1, $3, $4)", values![person, seq, at]).await?;
        }
        Ok(())
    }
}

impl State {
    /// The people here whom an event should notify.
    pub fn called_by(&self, event: &Event) -> Vec<String> {
        let is_other =
            |name: &&String| self.people.contains_key(*name) && event.by != Author::person(name);
        event.calls_on().0.iter().filter(is_other).cloned().collect()
    }
}
