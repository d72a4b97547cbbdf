//! What front ends are told while a thread works.

use std::sync::{Arc, Mutex};

use gremio_llm::Delta;
use gremio_sys::lock;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

use crate::{Event, ThreadId};

/// Something that happened in a thread. Its subagents' updates come too, under their own ids.
#[derive(Clone, Debug)]
pub enum Update {
    Event(Arc<Event>),
    /// A piece of a reply that is still arriving. It is never stored.
    Delta {
        thread: ThreadId,
        delta: Delta,
    },
    /// The last lines so far of the command that the thread is running. They are never stored.
    Output {
        thread: ThreadId,
        text: String,
    },
    /// Nothing is running or waiting, now that `after` prompts and steering messages are done.
    Idle {
        after: u64,
    },
}

/// The front ends that watch a thread.
#[derive(Default)]
pub(crate) struct Subscribers {
    senders: Mutex<Vec<UnboundedSender<Update>>>,
}

impl Subscribers {
    pub fn subscribe(&self) -> UnboundedReceiver<Update> {
        let (sender, receiver) = mpsc::unbounded_channel();
        lock(&self.senders).push(sender);
        receiver
    }

    pub fn publish(&self, update: Update) {
        lock(&self.senders).retain(|sender| sender.send(update.clone()).is_ok());
    }

    /// Ends every subscriber's stream of updates.
    pub fn close(&self) {
        lock(&self.senders).clear();
    }
}
