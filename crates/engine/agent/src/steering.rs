//! Messages that a person sends while a turn runs. They join it before its next request.

use std::collections::VecDeque;
use std::sync::Mutex;

use gremio_sys::lock;
use tokio::sync::Notify;

use crate::composer::Message;

/// The steering messages that no turn has taken yet, oldest first.
#[derive(Default)]
pub(crate) struct Steering {
    waiting: Mutex<VecDeque<Box<Message>>>,
    pushed: Notify,
}

impl Steering {
    pub fn push(&self, message: Box<Message>) {
        lock(&self.waiting).push_back(message);
        self.pushed.notify_one();
    }

    /// Waits until there is a message to take.
    pub async fn arrival(&self) {
        while lock(&self.waiting).is_empty() {
            self.pushed.notified().await;
        }
    }

    pub fn take_next(&self) -> Option<Box<Message>> {
        lock(&self.waiting).pop_front()
    }

    pub fn clear(&self) {
        lock(&self.waiting).clear();
    }
}
