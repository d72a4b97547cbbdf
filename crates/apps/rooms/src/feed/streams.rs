//! Each client's stream: a room's feed and the person's own signals, for as long as access lasts.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use gremio_sys::lock;
use tokio::time::{Instant, Interval};
use tokio_util::sync::CancellationToken;

use super::hub::Receiver;
use super::presence::PresenceGuard;
use super::{Hub, Payload, Presence, RoomFeed, StreamItem};
use crate::event::EventBody;
use crate::report::Reporter;
use crate::state::RoomState;
use crate::store::Store;
use crate::{Error, Result, Role, Session, Signal};

const MAX_STREAMS_PER_PERSON: u64 = 64;
/// Access is checked at every change that could end it, and this often for a token that expires.
const RECHECK_PERIOD: Duration = Duration::from_secs(60);

/// How many streams each person has open on this node.
type StreamCounts = Arc<Mutex<HashMap<String, u64>>>;

/// Opens clients' streams.
pub struct Streams {
    pub(crate) store: Store,
    pub(crate) hub: Arc<Hub>,
    pub(crate) presence: Arc<Presence>,
    pub(crate) reporter: Reporter,
    pub(crate) closing: CancellationToken,
    pub(crate) open_streams: StreamCounts,
}

/// One client's stream of events and signals.
pub struct ClientStream {
    store: Store,
    reporter: Reporter,
    closing: CancellationToken,
    session: Session,
    feed: Option<RoomFeed>,
    personal: Receiver,
    recheck_timer: Interval,
    is_over: bool,
    _presence: Option<PresenceGuard>,
    _slot: StreamSlot,
}

/// A stream counts towards its person's limit until this is dropped.
struct StreamSlot {
    counts: StreamCounts,
    person: String,
}

impl Drop for StreamSlot {
    fn drop(&mut self) {
        if let Some(count) = lock(&self.counts).get_mut(&self.person) {
            *count -= 1;
        }
    }
}

impl Streams {
    /// Opens a stream of a person's own signals, and of `room` if one is given. The room's events
    /// start after the event `after`, or else from now.
    pub async fn open(
        &self,
        session: Session,
        room: Option<&str>,
        after: Option<u64>,
    ) -> Result<ClientStream> {
        let person = &session.person;
        let slot = self.take_slot(&person.name)?;
        let personal = self.hub.subscribe_to_person(&person.name);
        let mut feed = None;
        let mut presence = None;
        if let Some(room) = room {
            let latest = RoomState::load_for(&self.store, person, room, Role::Viewer).await?.seq;
            let after = after.unwrap_or(latest).min(latest);
            feed = Some(RoomFeed::new(&self.store, &self.hub, room, after));
            presence = Some(self.presence.enter(room, &person.name).await?);
        }
        tracing::debug!(person = person.name, room, after, "opened a stream");
        let first_recheck = Instant::now() + RECHECK_PERIOD;
        let stream = ClientStream {
            store: self.store.clone(),
            reporter: self.reporter.clone(),
            closing: self.closing.clone(),
            session,
            feed,
            personal,
            recheck_timer: tokio::time::interval_at(first_recheck, RECHECK_PERIOD),
            is_over: false,
            _presence: presence,
            _slot: slot,
        };
        // Access may have ended before the stream had subscribed to hear of it.
        stream.check_access().await?;
        Ok(stream)
    }

    /// How many streams are open on this node.
    pub(crate) fn count(&self) -> u64 {
        lock(&self.open_streams).values().sum()
    }

    fn take_slot(&self, person: &str) -> Result<StreamSlot> {
        let mut counts = lock(&self.open_streams);
        let count = counts.entry(person.into()).or_default();
        if *count >= MAX_STREAMS_PER_PERSON {
            return Err(Error::too_many(format!(
                "one person may hold {MAX_STREAMS_PER_PERSON} streams open; close some"
            )));
        }
        *count += 1;
        Ok(StreamSlot { counts: self.open_streams.clone(), person: person.into() })
    }
}

impl ClientStream {
    /// Returns `None` when the stream is over. Unless its last item was [`Signal::Bye`], the
    /// client should connect again.
    pub async fn next(&mut self) -> Option<Arc<StreamItem>> {
        while !self.is_over {
            let item = self.receive().await?;
            if self.may_end_access(&item.payload) {
                if let Some(feed) = &mut self.feed {
                    feed.recheck();
                }
                match self.check_access().await {
                    Err(Error::Unauthenticated(_) | Error::NotFound(_)) => {
                        tracing::debug!(person = self.session.person.name, "a stream lost access");
                        self.is_over = true;
                        return Some(StreamItem::signal(Signal::Bye));
                    }
                    checked => self.reporter.ok_or_warn(checked)?,
                }
            }
            if self.is_for_client(&item.payload) {
                return Some(item);
            }
        }
        None
    }

    /// Returns `None` if the store fails, or the node is closing.
    async fn receive(&mut self) -> Option<Arc<StreamItem>> {
        let from_room = async {
            match &mut self.feed {
                Some(feed) => feed.next().await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            biased;
            item = self.personal.recv() => Some(item.unwrap_or_else(|_| StreamItem::recheck())),
            _ = self.recheck_timer.tick() => Some(StreamItem::recheck()),
            item = from_room => self.reporter.ok_or_warn(item),
            // This comes last, so that what the final turns said is sent first.
            () = self.closing.cancelled() => None,
        }
    }

    fn may_end_access(&self, payload: &Payload) -> bool {
        match payload {
            Payload::Recheck => true,
            Payload::Event(event) => {
                matches!(&event.body, EventBody::Left { name } if *name == self.session.person.name)
            }
            Payload::Signal(_) => false,
        }
    }

    fn is_for_client(&self, payload: &Payload) -> bool {
        match payload {
            Payload::Recheck => false,
            // A client that follows the room gets the events themselves.
            Payload::Signal(Signal::Activity { room }) => {
                self.feed.as_ref().is_none_or(|feed| feed.room() != room)
            }
            Payload::Event(_) | Payload::Signal(_) => true,
        }
    }

    async fn check_access(&self) -> Result<()> {
        let session = Session::load(&self.store, self.session.hash.clone()).await?;
        if let Some(feed) = &self.feed {
            RoomState::load_for(&self.store, &session.person, feed.room(), Role::Viewer).await?;
        }
        Ok(())
    }
}
