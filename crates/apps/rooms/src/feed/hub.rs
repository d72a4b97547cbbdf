//! Passes what happens to this node's listeners, by room and by person.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use gremio_sys::lock;
use gremio_sys::text::one_line;
use tokio::sync::broadcast;

use crate::event::{AuthorKind, EventBody};
use crate::state::RoomState;
use crate::{Event, Signal};

/// A listener that falls further behind than this reads the log instead.
const ROOM_BACKLOG: usize = 256;
const PERSONAL_BACKLOG: usize = 32;

/// One event or signal, encoded once for all of its listeners.
pub struct StreamItem {
    pub json: String,
    pub(crate) payload: Payload,
}

pub(crate) enum Payload {
    Event(Box<Event>),
    Signal(Signal),
    /// The listener's access may have changed, or it may have missed something.
    Recheck,
}

impl StreamItem {
    pub(crate) fn event(event: Event) -> Arc<Self> {
        let event = event.rendered();
        let json = serde_json::to_string(&event).unwrap_or_default();
        Arc::new(Self { json, payload: Payload::Event(event.into()) })
    }

    pub(crate) fn signal(signal: Signal) -> Arc<Self> {
        let json = serde_json::to_string(&signal).unwrap_or_default();
        Arc::new(Self { json, payload: Payload::Signal(signal) })
    }

    pub(crate) fn recheck() -> Arc<Self> {
        Arc::new(Self { json: String::new(), payload: Payload::Recheck })
    }

    /// An event's number. A signal has none.
    pub fn seq(&self) -> Option<u64> {
        match &self.payload {
            Payload::Event(event) => Some(event.seq),
            Payload::Signal(_) | Payload::Recheck => None,
        }
    }
}

type Sender = broadcast::Sender<Arc<StreamItem>>;
pub(super) type Receiver = broadcast::Receiver<Arc<StreamItem>>;

#[derive(Default)]
pub(crate) struct Hub {
    rooms: Mutex<HashMap<String, RoomChannel>>,
    people: Mutex<HashMap<String, Sender>>,
}

struct RoomChannel {
    sender: Sender,
    /// Each agent's reply so far, for listeners who come in the middle of it.
    partial_replies: HashMap<String, PartialReply>,
}

#[derive(Default)]
struct PartialReply {
    /// The `seq` of the event that the reply follows.
    after: u64,
    text: String,
}

pub(super) struct Subscription {
    pub receiver: Receiver,
    /// What each agent had streamed of its reply before the subscription began.
    pub partial_replies: Vec<Arc<StreamItem>>,
}

impl Hub {
    pub(super) fn subscribe_to_room(&self, room: &str) -> Subscription {
        let mut rooms = lock(&self.rooms);
        let channel = rooms.entry(room.into()).or_insert_with(|| RoomChannel {
            sender: Sender::new(ROOM_BACKLOG),
            partial_replies: HashMap::new(),
        });
        let mut partial_replies = Vec::new();
        for (agent, reply) in &channel.partial_replies {
            partial_replies.push(StreamItem::signal(Signal::Delta {
                agent: agent.clone(),
                text: reply.text.clone(),
                reset: true,
                after: reply.after,
            }));
        }
        Subscription { receiver: channel.sender.subscribe(), partial_replies }
    }

    pub(super) fn subscribe_to_person(&self, name: &str) -> Receiver {
        let mut people = lock(&self.people);
        people.entry(name.into()).or_insert_with(|| Sender::new(PERSONAL_BACKLOG)).subscribe()
    }

    pub fn drop_unused_channels(&self) {
        lock(&self.rooms).retain(|_, channel| channel.sender.receiver_count() > 0);
        lock(&self.people).retain(|_, sender| sender.receiver_count() > 0);
    }

    /// Sends stored events to the room's listeners, and then tells the people whom they concern.
    pub fn deliver(&self, room: &str, state: &RoomState, events: Vec<Event>) {
        let activity = || Signal::Activity { room: room.into() };
        let mut personal_signals = Vec::new();
        let mut changes_room_list = false;
        for event in events {
            for person in state.people_to_notify(&event) {
                let mention = Signal::Mention {
                    room: room.into(),
                    title: state.title.clone(),
                    seq: event.seq,
                    by: event.by.clone(),
                    text: one_line(event.notification_text(), 200),
                };
                personal_signals.push((person, mention));
            }
            if let EventBody::Left { name } = &event.body {
                personal_signals.push((name.clone(), activity()));
            }
            changes_room_list |= event.speech().is_some()
                || matches!(event.body, EventBody::Joined { .. } | EventBody::Renamed { .. });
            self.send_to_room(room, StreamItem::event(event));
        }
        if changes_room_list {
            let item = StreamItem::signal(activity());
            for person in state.people.keys() {
                self.send_to_person(person, item.clone());
            }
        }
        for (person, signal) in personal_signals {
            self.send_to_person(&person, StreamItem::signal(signal));
        }
    }

    pub(super) fn send_to_room(&self, room: &str, item: Arc<StreamItem>) {
        if let Some(channel) = lock(&self.rooms).get_mut(room) {
            channel.track_replies(&item.payload);
            // Sending fails only if no one listens.
            let _ = channel.sender.send(item);
        }
    }

    pub(super) fn send_to_person(&self, name: &str, item: Arc<StreamItem>) {
        if let Some(sender) = lock(&self.people).get(name) {
            let _ = sender.send(item);
        }
    }

    /// Has every listener check its access and read the log for what it missed.
    pub(super) fn recheck_everything(&self) {
        let recheck = StreamItem::recheck();
        for channel in lock(&self.rooms).values() {
            let _ = channel.sender.send(recheck.clone());
        }
        for sender in lock(&self.people).values() {
            let _ = sender.send(recheck.clone());
        }
    }
}

impl RoomChannel {
    fn track_replies(&mut self, payload: &Payload) {
        match payload {
            Payload::Signal(Signal::Delta { agent, text, reset, after }) => {
                let reply = self.partial_replies.entry(agent.clone()).or_default();
                if *reset || reply.after != *after {
                    *reply = PartialReply { after: *after, text: String::new() };
                }
                reply.text += text;
            }
            Payload::Event(event) if event.by.kind == AuthorKind::Agent => {
                self.partial_replies.remove(&event.by.name);
            }
            Payload::Event(event) => {
                if let EventBody::AgentLeft { name } = &event.body {
                    self.partial_replies.remove(name);
                }
            }
            Payload::Signal(_) | Payload::Recheck => {}
        }
    }
}
