//! Carries news between nodes, through the store. A message that is lost costs only a moment,
//! since listeners fill gaps from the log, so no failure here stops anything.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use gremio_agent::ThreadId;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::outbox::Outbox;
use super::{Hub, StreamItem};
use crate::report::Reporter;
use crate::state::RoomState;
use crate::store::node::Notification;
use crate::store::{self, Store};
use crate::turn::TurnQueue;
use crate::{Result, Signal};

const RECONNECT_PAUSE: Duration = Duration::from_secs(1);

/// What nodes tell each other.
#[derive(Serialize, Deserialize)]
pub(crate) enum NodeMessage {
    /// A room has `count` new events, which follow the event `after`.
    Logged { room: String, after: u64, count: u64, has_work: bool },
    /// A room's listeners should get this signal.
    Signal { room: String, signal: Signal },
    /// A person's streams should check their access, and hear of `activity` in that room.
    Personal { person: String, activity: Option<String> },
}

pub(crate) struct Relay {
    node_id: String,
    messages_sent: AtomicU64,
    outbox: Outbox,
    store: Store,
    hub: Arc<Hub>,
    queue: Arc<TurnQueue>,
    reporter: Reporter,
}

impl Relay {
    /// Starts to send and to listen, until `closing` is cancelled.
    pub fn start(
        store: Store,
        hub: Arc<Hub>,
        queue: Arc<TurnQueue>,
        reporter: Reporter,
        closing: &CancellationToken,
    ) -> Arc<Self> {
        let relay = Arc::new(Self {
            node_id: ThreadId::random().0,
            messages_sent: AtomicU64::new(0),
            outbox: Outbox::start(store.clone(), reporter.clone(), closing.clone()),
            store,
            hub,
            queue,
            reporter,
        });
        tokio::spawn(closing.clone().run_until_cancelled_owned(relay.clone().listen()));
        relay
    }

    /// What other nodes, and the store's leases, call this node.
    pub fn node_id(&self) -> &str {
        &self.node_id
    }

    /// A message as it is sent. It is numbered, since PostgreSQL sends equal notifications of one
    /// transaction only once.
    pub fn encode(&self, message: &NodeMessage) -> Result<String> {
        let number = self.messages_sent.fetch_add(1, Ordering::Relaxed);
        Ok(serde_json::to_string(&(&self.node_id, number, message))?)
    }

    /// Tells this node and the others.
    pub async fn announce(&self, message: NodeMessage) {
        if let Some(text) = self.announce_here(message).await {
            self.reporter.ok_or_warn(store::node::notify(&self.store, text).await);
        }
    }

    /// Tells this node now, and the others in a moment, together with what follows.
    pub async fn announce_batched(&self, message: NodeMessage) {
        if let Some(text) = self.announce_here(message).await {
            self.outbox.push(text);
        }
    }

    /// Sends what [`Self::announce_batched`] has held back, so that nothing overtakes it.
    pub async fn flush(&self) {
        if self.store.is_shared() {
            self.outbox.flush().await;
        }
    }

    /// Has a person's streams, on every node, check that they still have access.
    pub async fn recheck_access_of(&self, person: &str) {
        self.announce(NodeMessage::Personal { person: person.into(), activity: None }).await;
    }

    /// Tells a person's streams, on every node, that a room in their list has changed or gone.
    pub async fn announce_activity(&self, person: &str, room: &str) {
        let activity = Some(room.into());
        self.announce(NodeMessage::Personal { person: person.into(), activity }).await;
    }

    /// Returns what to send to other nodes, if there may be any.
    async fn announce_here(&self, message: NodeMessage) -> Option<String> {
        let encoded = self.store.is_shared().then(|| self.encode(&message));
        self.reporter.ok_or_warn(self.act_on(message).await);
        self.reporter.ok_or_warn(encoded?)
    }

    async fn act_on(&self, message: NodeMessage) -> Result<()> {
        match message {
            NodeMessage::Logged { room, after, count, has_work } => {
                if has_work {
                    self.queue.wake();
                }
                let events = store::events::after(&self.store, &room, after, count).await?;
                if !events.is_empty() {
                    let state = RoomState::load(&self.store, &room).await?;
                    self.hub.deliver(&room, &state, events);
                }
            }
            NodeMessage::Signal { room, signal } => {
                self.hub.send_to_room(&room, StreamItem::signal(signal));
            }
            NodeMessage::Personal { person, activity } => {
                self.hub.send_to_person(&person, StreamItem::recheck());
                if let Some(room) = activity {
                    self.hub.send_to_person(&person, StreamItem::signal(Signal::Activity { room }));
                }
            }
        }
        Ok(())
    }

    async fn listen(self: Arc<Self>) {
        let (sender, mut notifications) = mpsc::unbounded_channel();
        let stay_connected = async {
            loop {
                self.reporter.ok_or_warn(store::node::listen(&self.store, sender.clone()).await);
                tracing::debug!("lost the connection to other nodes, and will connect again");
                tokio::time::sleep(RECONNECT_PAUSE).await;
            }
        };
        let receive = async {
            while let Some(notification) = notifications.recv().await {
                if !self.receive(notification).await {
                    tracing::debug!("news may have been missed, so every stream reads the log");
                    self.hub.recheck_everything();
                }
            }
        };
        tokio::join!(stay_connected, receive);
    }

    /// Returns `false` if this node's listeners may have missed something.
    async fn receive(&self, notification: Notification) -> bool {
        let Notification::Text(text) = notification else { return false };
        let Ok((sender, _, message)) = serde_json::from_str::<(String, u64, NodeMessage)>(&text)
        else {
            return false;
        };
        if sender == self.node_id {
            return true;
        }
        self.reporter.ok_or_warn(self.act_on(message).await).is_some()
    }
}
