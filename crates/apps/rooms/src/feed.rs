//! A room's events from a given one on: each once and in order, whatever the hub does.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use crate::event::AuthorKind;
use crate::hub::{News, Receiver};
use crate::{Event, Item, Result, Rooms, Signal};

/// A stream whose client does not read holds this many.
const PAGE: u64 = 25;

pub(crate) struct Feed {
    rooms: Rooms,
    pub room: String,
    receiver: Receiver,
    last: u64,
    /// Whether the log may hold events that the hub will not bring.
    is_behind: bool,
    /// Read from the log.
    stored: VecDeque<Event>,
    /// To follow those.
    drafts: Vec<Arc<Item>>,
    /// Each agent's latest event. Text that it streamed before that is stale.
    latest: HashMap<String, u64>,
}

impl Feed {
    pub fn new(rooms: &Rooms, room: &str, after: u64) -> Self {
        let (receiver, drafts) = rooms.hub.subscribe(room);
        let (stored, latest) = Default::default();
        Self {
            rooms: rooms.clone(),
            room: room.into(),
            receiver,
            last: after,
            is_behind: true,
            stored,
            drafts,
            latest,
        }
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> Result<Arc<Item>> {
        loop {
            let item = match self.stored.pop_front() {
                Some(event) => Item::new(News::Event(event.rendered().into())),
                None if self.is_behind => {
                    let events = self.rooms.events_after(&self.room, self.last, PAGE).await?;
                    self.is_behind = events.len() as u64 == PAGE;
                    self.stored.extend(events);
                    continue;
                }
                None => match self.drafts.pop() {
                    Some(draft) => draft,
                    None => self.receive().await,
                },
            };
            match &item.news {
                News::Event(event) if event.seq == self.last + 1 => {
                    self.last = event.seq;
                    if event.by.kind == AuthorKind::Agent {
                        self.latest.insert(event.by.name.clone(), event.seq);
                    }
                }
                News::Event(event) => {
                    self.is_behind |= event.seq > self.last;
                    continue;
                }
                News::Signal(Signal::Delta { agent, after, .. })
                    if self.latest.get(agent) > Some(after) =>
                {
                    continue;
                }
                News::Signal(_) => {}
                News::Doubt => self.is_behind = true,
            }
            return Ok(item);
        }
    }

    async fn receive(&mut self) -> Arc<Item> {
        self.receiver.recv().await.unwrap_or_else(|_| {
            (self.receiver, self.drafts) = self.rooms.hub.subscribe(&self.room);
            Item::new(News::Doubt)
        })
    }

    /// Has it look at the log again.
    pub fn doubt(&mut self) {
        self.is_behind = true;
    }
}
