//! A room's events from a given one on: each once and in order, whatever the hub does.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use super::hub::Subscription;
use super::{Hub, Payload, StreamItem};
use crate::event::AuthorKind;
use crate::store::{self, Store};
use crate::{Event, Result, Signal};

/// The log is read this many events at a time, so a client that does not read holds no more.
const PAGE: u64 = 25;

pub(crate) struct RoomFeed {
    store: Store,
    hub: Arc<Hub>,
    room: String,
    subscription: Subscription,
    /// The `seq` of the last event that was passed on.
    last_seq: u64,
    /// Whether the log may hold events that the hub will not bring.
    is_behind: bool,
    /// The events that were read from the log and are not yet passed on.
    backlog: VecDeque<Event>,
    /// The `seq` of each agent's latest event. Text that it streamed before that is stale.
    latest_by_agent: HashMap<String, u64>,
}

impl RoomFeed {
    /// Follows a room, starting with the event that follows the event `after`.
    pub fn new(store: &Store, hub: &Arc<Hub>, room: &str, after: u64) -> Self {
        Self {
            store: store.clone(),
            hub: hub.clone(),
            room: room.into(),
            subscription: hub.subscribe_to_room(room),
            last_seq: after,
            is_behind: true,
            backlog: VecDeque::new(),
            latest_by_agent: HashMap::new(),
        }
    }

    pub fn room(&self) -> &str {
        &self.room
    }

    /// Waits for the next event or signal. Cancelling the wait loses nothing.
    pub async fn next(&mut self) -> Result<Arc<StreamItem>> {
        loop {
            let item = if let Some(event) = self.backlog.pop_front() {
                StreamItem::event(event)
            } else if self.is_behind {
                self.read_log().await?;
                continue;
            } else if let Some(reply) = self.subscription.partial_replies.pop() {
                reply
            } else {
                self.receive().await
            };
            if self.accept(&item.payload) {
                return Ok(item);
            }
        }
    }

    /// Makes the feed look at the log again before it waits for the hub.
    pub fn recheck(&mut self) {
        self.is_behind = true;
    }

    async fn read_log(&mut self) -> Result<()> {
        let events = store::events::after(&self.store, &self.room, self.last_seq, PAGE).await?;
        self.is_behind = events.len() as u64 == PAGE;
        self.backlog.extend(events);
        Ok(())
    }

    async fn receive(&mut self) -> Arc<StreamItem> {
        if let Ok(item) = self.subscription.receiver.recv().await {
            return item;
        }
        tracing::debug!(room = self.room, "a listener fell behind, and will read the log");
        self.subscription = self.hub.subscribe_to_room(&self.room);
        StreamItem::recheck()
    }

    /// Takes note of an item. Returns `false` if it is out of order or stale.
    fn accept(&mut self, payload: &Payload) -> bool {
        match payload {
            Payload::Event(event) if event.seq == self.last_seq + 1 => {
                self.last_seq = event.seq;
                if event.by.kind == AuthorKind::Agent {
                    self.latest_by_agent.insert(event.by.name.clone(), event.seq);
                }
                true
            }
            Payload::Event(event) => {
                self.is_behind |= event.seq > self.last_seq;
                false
            }
            Payload::Signal(Signal::Delta { agent, after, .. }) => {
                self.latest_by_agent.get(agent).is_none_or(|latest| latest <= after)
            }
            Payload::Signal(_) => true,
            Payload::Recheck => {
                self.is_behind = true;
                true
            }
        }
    }
}
