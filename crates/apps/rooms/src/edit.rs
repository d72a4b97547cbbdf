//! The one way to change a room: lock it, log events, commit, and then tell whoever listens.

use std::sync::Arc;

use jiff::Timestamp;

use crate::event::{Author, EventBody};
use crate::feed::{Hub, NodeMessage, Relay, Webhook};
use crate::metrics::Counters;
use crate::state::RoomState;
use crate::store::{self, Mode, Store, Transaction};
use crate::turn::TurnQueue;
use crate::{AttachmentKind, Error, Event, Person, Result, Role};

/// Starts edits, and knows whom to tell when one commits.
pub(crate) struct Editor {
    pub store: Store,
    pub hub: Arc<Hub>,
    pub relay: Arc<Relay>,
    pub queue: Arc<TurnQueue>,
    pub counters: Arc<Counters>,
    pub webhook: Option<Webhook>,
}

/// A change to one room, which holds the room's lock. Dropping it changes nothing.
pub(crate) struct Edit<'a> {
    editor: &'a Editor,
    /// The room's id.
    pub room: String,
    /// The room's state, with the events that this edit has logged.
    pub state: RoomState,
    pub transaction: Transaction,
    /// Whether a turn may be ready to run once this edit commits.
    pub has_work: bool,
    /// The events that are logged and not yet written to the transaction.
    unwritten: Vec<Event>,
    /// What is written to the transaction, to be published when it commits. A fork has two rooms.
    written: Vec<WrittenEvents>,
}

struct WrittenEvents {
    room: String,
    state: RoomState,
    events: Vec<Event>,
}

impl Editor {
    /// Locks a room for a change that the server itself makes.
    pub async fn edit(&self, room: &str, mode: Mode) -> Result<Edit<'_>> {
        let mut transaction = self.store.begin(mode).await?;
        let state = store::rooms::lock(&mut transaction, room).await?.ok_or_else(Error::no_room)?;
        Ok(Edit::new(self, transaction, room.into(), state))
    }

    /// Locks a room for a person, if they have at least the role `needed` in it.
    pub async fn edit_as(&self, person: &Person, room: &str, needed: Role) -> Result<Edit<'_>> {
        let edit = self.edit(room, Mode::Durable).await?;
        edit.state.require_role(person, needed)?;
        Ok(edit)
    }

    /// Starts a room that does not exist yet.
    pub async fn edit_new(&self) -> Result<Edit<'_>> {
        let transaction = self.store.begin(Mode::Durable).await?;
        Ok(Edit::new(self, transaction, crate::room::new_id()?, RoomState::default()))
    }
}

impl<'a> Edit<'a> {
    fn new(editor: &'a Editor, transaction: Transaction, room: String, state: RoomState) -> Self {
        Self {
            editor,
            room,
            state,
            transaction,
            has_work: false,
            unwritten: Vec::new(),
            written: Vec::new(),
        }
    }

    /// Adds an event to the room's log and to its state. Returns the event's `seq`.
    pub fn log(&mut self, by: Author, body: EventBody) -> u64 {
        let event = Event { seq: self.state.seq + 1, at: Timestamp::now(), by, body };
        self.state.apply(&event);
        self.unwritten.push(event);
        self.state.seq
    }

    /// Logs a notice from gremio itself. Returns the event's `seq`.
    pub fn notice(&mut self, text: String) -> u64 {
        self.log(Author::gremio(), EventBody::Notice { text })
    }

    /// Goes on in the same transaction with another room, which starts from this one's state.
    pub async fn continue_in(&mut self, room: String) -> Result<()> {
        self.write().await?;
        self.room = room;
        Ok(())
    }

    /// Stores the edit and publishes its events. Returns the room's new state.
    pub async fn commit(mut self) -> Result<RoomState> {
        self.write().await?;
        self.commit_and_publish().await
    }

    /// Deletes the room with all that it holds. Returns its last state.
    pub async fn delete_room(mut self) -> Result<RoomState> {
        store::rooms::delete(&mut self.transaction, &self.room).await?;
        self.commit_and_publish().await
    }

    async fn commit_and_publish(self) -> Result<RoomState> {
        self.transaction.commit().await?;
        let editor = self.editor;
        for WrittenEvents { room, state, events } in self.written {
            tracing::debug!(room, events = events.len(), seq = state.seq, "stored events");
            editor.counters.count_events(events.len());
            if let Some(webhook) = &editor.webhook {
                webhook.send_mentions(&room, &state, &events);
            }
            editor.hub.deliver(&room, &state, events);
        }
        if self.has_work {
            editor.queue.wake();
        }
        Ok(self.state)
    }

    async fn write(&mut self) -> Result<()> {
        let events = std::mem::take(&mut self.unwritten);
        for event in &events {
            self.write_event(event).await?;
        }
        store::rooms::save(&mut self.transaction, &self.room, &self.state).await?;
        let Some(first) = events.first() else { return Ok(()) };
        if self.editor.store.is_shared() {
            let message = self.editor.relay.encode(&NodeMessage::Logged {
                room: self.room.clone(),
                after: first.seq - 1,
                count: events.len() as u64,
                has_work: self.has_work,
            })?;
            store::node::notify_on_commit(&mut self.transaction, message).await?;
        }
        let room = self.room.clone();
        self.written.push(WrittenEvents { room, state: self.state.clone(), events });
        Ok(())
    }

    /// Stores an event, and keeps up the tables that follow from the log.
    async fn write_event(&mut self, event: &Event) -> Result<()> {
        let Self { transaction, room, state, .. } = self;
        store::events::append(transaction, room, event).await?;
        match &event.body {
            EventBody::Joined { name, role } => {
                store::members::put(transaction, room, name, *role, event.seq).await?;
            }
            EventBody::Left { name } => store::members::remove(transaction, room, name).await?,
            EventBody::Attached(_) | EventBody::Detached { .. } | EventBody::Forked { .. } => {
                let has_device = state.attachments_of(AttachmentKind::Device).next().is_some();
                store::captures::set_needed(transaction, room, has_device).await?;
            }
            // Whoever speaks has seen what came before.
            EventBody::Message(_) if event.by.is_person() => {
                store::members::set_seen(transaction, room, &event.by.name, event.seq).await?;
            }
            _ => {}
        }
        for person in state.people_to_notify(event) {
            store::events::add_to_inbox(transaction, room, &person, event).await?;
        }
        Ok(())
    }
}
