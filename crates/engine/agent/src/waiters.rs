//! Those who wait for a person's word, be it an approval or the answer to a question.

use std::collections::HashMap;
use std::sync::Mutex;

use gremio_sys::lock;
use tokio::sync::oneshot;

use crate::ThreadId;

/// Each wait has an id, which the event that asks gives to the front ends.
pub(crate) struct Waiters<Word> {
    senders: Mutex<HashMap<String, oneshot::Sender<Word>>>,
}

impl<Word> Default for Waiters<Word> {
    fn default() -> Self {
        Self { senders: Mutex::default() }
    }
}

impl<Word> Waiters<Word> {
    /// Starts a wait under a new id. Do this before asking, so that no answer comes too early.
    pub fn open(&self) -> (String, oneshot::Receiver<Word>) {
        let id = ThreadId::random().0;
        let (sender, receiver) = oneshot::channel();
        lock(&self.senders).insert(id.clone(), sender);
        (id, receiver)
    }

    /// Passes a person's word to whoever asked, unless they were interrupted meanwhile.
    pub fn answer(&self, id: &str, word: Word) {
        if let Some(asker) = lock(&self.senders).remove(id) {
            let _ = asker.send(word);
        }
    }

    /// Ends a wait, and returns whether it was still unanswered.
    pub fn withdraw(&self, id: &str) -> bool {
        lock(&self.senders).remove(id).is_some()
    }
}
