//! Gathers streamed text for the other nodes. A transaction for each word would be most of the
//! store's work.

use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

use crate::report::Reporter;
use crate::store::{self, Store};

/// How long a message may wait for others to be sent with.
const MAX_WAIT: Duration = Duration::from_millis(50);

pub(super) struct Outbox {
    requests: mpsc::UnboundedSender<Request>,
}

enum Request {
    /// This text, which is one line, should be sent.
    Send(String),
    /// This ends the wait, and is answered when all that came before it has been sent.
    Flush(oneshot::Sender<()>),
}

/// The requests that are carried out together.
#[derive(Default)]
struct Batch {
    texts: Vec<String>,
    flushes: Vec<oneshot::Sender<()>>,
}

impl Outbox {
    /// Starts the task that sends, which runs until `closing` is cancelled.
    pub fn start(store: Store, reporter: Reporter, closing: CancellationToken) -> Self {
        let (sender, mut requests) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            while let Some(Some(first)) = closing.run_until_cancelled(requests.recv()).await {
                let batch = Batch::gather(first, &mut requests).await;
                if !batch.texts.is_empty() {
                    reporter.ok_or_warn(store::node::notify_all(&store, &batch.texts).await);
                }
                for done in batch.flushes {
                    let _ = done.send(());
                }
            }
        });
        Self { requests: sender }
    }

    pub fn push(&self, text: String) {
        // Sending fails only once the node is closing.
        let _ = self.requests.send(Request::Send(text));
    }

    pub async fn flush(&self) {
        let (done, sent) = oneshot::channel();
        if self.requests.send(Request::Flush(done)).is_ok() {
            let _ = sent.await;
        }
    }
}

impl Batch {
    async fn gather(first: Request, requests: &mut mpsc::UnboundedReceiver<Request>) -> Self {
        let deadline = Instant::now() + MAX_WAIT;
        let mut batch = Self::default();
        let mut next = Some(first);
        while let Some(request) = next {
            match request {
                Request::Send(text) => batch.texts.push(text),
                Request::Flush(done) => batch.flushes.push(done),
            }
            next = if batch.flushes.is_empty() && Instant::now() < deadline {
                timeout_at(deadline, requests.recv()).await.ok().flatten()
            } else {
                requests.try_recv().ok()
            };
        }
        batch
    }
}
