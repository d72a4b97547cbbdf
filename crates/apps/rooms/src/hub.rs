//! Passes what happens to this node's listeners. It may drop or reorder: a `Feed` puts that right
//! from the log, so `NOTIFY` is only ever a wake-up.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use gremio_agent::{ThreadId, lock};
use gremio_sys::text::one_line;
use serde::{Deserialize, Serialize};
use tokio::sync::{broadcast, mpsc};

use crate::db::values;
use crate::event::{AuthorKind, Body};
use crate::state::State;
use crate::{Event, Result, Rooms, Signal};

/// A listener that falls further behind reads the log.
const BACKLOG: usize = 256;
const PERSONAL_BACKLOG: usize = 32;

/// What one listener gets, encoded once for all of them.
pub struct Item {
    pub json: String,
    pub(crate) news: News,
}

pub(crate) enum News {
    Event(Box<Event>),
    Signal(Signal),
    /// Access may have changed, or something may have been missed.
    Doubt,
}

impl Item {
    pub(crate) fn new(news: News) -> Arc<Self> {
        let json = match &news {
            News::Event(event) => serde_json::to_string(event),
            News::Signal(signal) => serde_json::to_string(signal),
            News::Doubt => Ok(String::new()),
        };
        Arc::new(Self { json: json.unwrap_or_default(), news })
    }

    pub fn seq(&self) -> Option<u64> {
        if let News::Event(event) = &self.news { Some(event.seq) } else { None }
    }
}

/// What nodes tell each other.
#[derive(Serialize, Deserialize)]
pub(crate) enum Note {
    Logged {
        room: String,
        after: u64,
        count: u64,
        has_work: bool,
    },
    Signal {
        room: String,
        signal: Signal,
    },
    /// For all of a person's streams.
    Personal {
        person: String,
        activity: Option<String>,
    },
}

impl Note {
    pub const SEND: &str = "SELECT pg_notify('gremio', $1)";
}

pub(crate) type Receiver = broadcast::Receiver<Arc<Item>>;

pub(crate) struct Hub {
    pub node: String,
    notes: AtomicU64,
    rooms: Mutex<HashMap<String, Channel>>,
    people: Mutex<HashMap<String, broadcast::Sender<Arc<Item>>>>,
}

struct Channel {
    sender: broadcast::Sender<Arc<Item>>,
    /// Each agent's reply so far, with the event that it follows, for those who come in the middle of it.
    drafts: HashMap<String, (u64, String)>,
}

impl Hub {
    pub fn new() -> Self {
        Self {
            node: ThreadId::random().0,
            notes: AtomicU64::new(0),
            rooms: Mutex::default(),
            people: Mutex::default(),
        }
    }

    /// With the replies so far.
    pub fn subscribe(&self, room: &str) -> (Receiver, Vec<Arc<Item>>) {
        let mut rooms = lock(&self.rooms);
        let new = || Channel { sender: broadcast::Sender::new(BACKLOG), drafts: HashMap::new() };
        let channel = rooms.entry(room.into()).or_insert_with(new);
        let draft = |(agent, (after, text)): (&String, &(u64, String))| {
            Item::new(News::Signal(Signal::Delta {
                agent: agent.clone(),
                text: text.clone(),
                reset: true,
                after: *after,
            }))
        };
        (channel.sender.subscribe(), channel.drafts.iter().map(draft).collect())
    }

    pub fn subscribe_person(&self, name: &str) -> Receiver {
        lock(&self.people)
            .entry(name.into())
            .or_insert_with(|| broadcast::Sender::new(PERSONAL_BACKLOG))
            .subscribe()
    }

    pub fn sweep(&self) {
        lock(&self.rooms).retain(|_, channel| channel.sender.receiver_count() > 0);
        lock(&self.people).retain(|_, sender| sender.receiver_count() > 0);
    }

    /// Numbered, since PostgreSQL sends equal notes of one transaction only once.
    pub fn addressed(&self, note: &Note) -> Result<String> {
        let number = self.notes.fetch_add(1, Ordering::Relaxed);
        Ok(serde_json::to_string(&(&self.node, number, note))?)
    }

    pub fn deliver(&self, room: &str, state: &State, events: Vec<Event>) {
        let mut personal = Vec::new();
        let mut is_active = false;
        for event in events {
            for person in state.called_by(&event) {
                let title = state.title.clone();
                let by = event.by.clone();
                let text = one_line(event.calls_on().1, 200);
                personal.push((
                    person,
                    News::Signal(Signal::Mention {
                        room: room.into(),
                        title,
                        seq: event.seq,
                        by,
                        text,
                    }),
                ));
            }
            if let Body::Left { name } = &event.body {
                personal.push((name.clone(), News::Signal(Signal::Activity { room: room.into() })));
            }
            is_active |= event.speech().is_some()
                || matches!(event.body, Body::Joined { .. } | Body::Renamed { .. });
            self.to_room(room, News::Event(event.rendered().into()));
        }
        let activity = Item::new(News::Signal(Signal::Activity { room: room.into() }));
        state
            .people
            .keys()
            .filter(|_| is_active)
            .for_each(|name| self.to_person(name, activity.clone()));
        personal.into_iter().for_each(|(name, news)| self.to_person(&name, Item::new(news)));
    }

    fn to_room(&self, room: &str, news: News) {
        let item = Item::new(news);
        let mut rooms = lock(&self.rooms);
        let Some(Channel { sender, drafts }) = rooms.get_mut(room) else { return };
        match &item.news {
            News::Signal(Signal::Delta { agent, text, reset, after }) => {
                let draft = drafts.entry(agent.clone()).or_default();
                if *reset || draft.0 != *after {
                    *draft = (*after, String::new());
                }
                draft.1 += text;
            }
            News::Event(event) if event.by.kind == AuthorKind::Agent => {
                drop(drafts.remove(&event.by.name))
            }
            News::Event(event) => {
                if let Body::AgentLeft { name } = &event.body {
                    drafts.remove(name);
                }
            }
            _ => {}
        }
        drop(sender.send(item));
    }

    fn to_person(&self, name: &str, item: Arc<Item>) {
        if let Some(sender) = lock(&self.people).get(name) {
            drop(sender.send(item));
        }
    }

    fn doubt_everything(&self) {
        let doubt = Item::new(News::Doubt);
        lock(&self.rooms).values().for_each(|channel| drop(channel.sender.send(doubt.clone())));
        lock(&self.people).values().for_each(|sender| drop(sender.send(doubt.clone())));
    }
}

impl Rooms {
    /// Tells this node and the others. A note that is lost costs a moment, so a failure stops nothing.
    pub(crate) async fn announce(&self, note: Note) {
        if let Some(text) = self.announce_here(note).await {
            self.reported(self.db.write(Note::SEND, values![text]).await);
        }
    }

    /// Returns what to send to other nodes, if there may be any.
    pub(crate) async fn announce_here(&self, note: Note) -> Option<String> {
        let text = self.db.is_shared().then(|| self.hub.addressed(&note));
        self.reported(self.take_note(note).await);
        self.reported(text?)
    }

    /// Has a person's streams check that they still have access.
    pub(crate) async fn doubt(&self, person: &str) {
        self.announce(Note::Personal { person: person.into(), activity: None }).await;
    }

    async fn take_note(&self, note: Note) -> Result<()> {
        match note {
            Note::Logged { room, after, count, has_work } => {
                if has_work {
                    self.queue.wake();
                }
                let events = self.events_after(&room, after, count).await?;
                if !events.is_empty() {
                    self.hub.deliver(&room, &self.state(&room).await?, events);
                }
            }
            Note::Signal { room, signal } => self.hub.to_room(&room, News::Signal(signal)),
            Note::Personal { person, activity } => {
                self.hub.to_person(&person, Item::new(News::Doubt));
                if let Some(room) = activity {
                    self.hub.to_person(&person, Item::new(News::Signal(Signal::Activity { room })));
                }
            }
        }
        Ok(())
    }

    pub(crate) async fn hear_other_nodes(self) {
        let (sender, mut heard) = mpsc::unbounded_channel();
        let listen = async {
            loop {
                self.reported(self.db.listen(sender.clone()).await);
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        };
        let act = async {
            while let Some(text) = heard.recv().await {
                let is_whole = match text
                    .and_then(|text| serde_json::from_str::<(String, u64, Note)>(&text).ok())
                {
                    Some((node, ..)) if node == self.hub.node => true,
                    Some((.., note)) => self.reported(self.take_note(note).await).is_some(),
                    None => false,
                };
                if !is_whole {
                    self.hub.doubt_everything();
                }
            }
        };
        self.closing.run_until_cancelled(async { tokio::join!(listen, act) }).await;
    }
}
