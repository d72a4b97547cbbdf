//! Gathers streamed text for the other nodes. A transaction for each word would be most of the store's work.

use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, timeout_at};

use crate::Rooms;
use crate::db::values;
use crate::hub::Note;

/// How long a note may wait for company.
const GATHERING: Duration = Duration::from_millis(50);
const SEND: &str = "SELECT pg_notify('gremio', it) FROM unnest(string_to_array($1, chr(10))) AS it";

pub(crate) enum Letter {
    /// One line.
    Note(String),
    /// Ends the wait, and is answered when all before it has gone.
    Flush(oneshot::Sender<()>),
}

impl Rooms {
    /// Tells this node now, and the others in a moment.
    pub(crate) async fn announce_soon(&self, note: Note) {
        if let Some(text) = self.announce_here(note).await {
            drop(self.outbox.send(Letter::Note(text)));
        }
    }

    /// Keeps what is announced next from overtaking what waits.
    pub(crate) async fn flush_outbox(&self) {
        let (done, gone) = oneshot::channel();
        if self.db.is_shared() && self.outbox.send(Letter::Flush(done)).is_ok() {
            let _ = gone.await;
        }
    }

    pub(crate) async fn empty_outbox(self, mut letters: mpsc::UnboundedReceiver<Letter>) {
        while let Some(mut next) = self.closing.run_until_cancelled(letters.recv()).await {
            let due = Instant::now() + GATHERING;
            let mut notes = Vec::new();
            let mut flushes = Vec::new();
            while let Some(letter) = next {
                match letter {
                    Letter::Note(text) => notes.push(text),
                    Letter::Flush(done) => flushes.push(done),
                }
                next = if flushes.is_empty() && Instant::now() < due {
                    timeout_at(due, letters.recv()).await.ok().flatten()
                } else {
                    letters.try_recv().ok()
                };
            }
            if !notes.is_empty() {
                self.reported(self.db.write(SEND, values![notes.join("\n")]).await);
            }
            for done in flushes {
                let _ = done.send(());
            }
        }
    }
}
