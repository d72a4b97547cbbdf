//! A running language server, which takes one change at a time whether or not anyone waits.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use gremio_sandbox::Piped;
use tokio::sync::mpsc;
use tokio::task::AbortHandle;

use super::client::Client;
use super::connection::{Connection, ServerError};
use super::watcher::Watcher;
use crate::checks::programs::Program;
use crate::checks::{Edited, Fault};
use crate::server_process::Child;

/// A server that takes longer than this to start, or over one change, is ended.
const TIME_LIMIT: Duration = Duration::from_secs(300);

/// The errors that a change has brought. Only a server that sends them in rounds answers again.
pub(super) type Answers = mpsc::UnboundedReceiver<Vec<Fault>>;

struct Request {
    edited: Edited,
    language: String,
    answer: mpsc::UnboundedSender<Vec<Fault>>,
}

/// Dropping it ends the server.
pub(super) struct Server {
    requests: mpsc::UnboundedSender<Request>,
    /// Why it has ended, in words that follow its name.
    failure: Arc<OnceLock<String>>,
    task: AbortHandle,
}

impl Server {
    pub fn new(piped: Piped, program: Program, watcher: Watcher) -> Self {
        let (requests, mut received) = mpsc::unbounded_channel();
        let failure = Arc::<OnceLock<String>>::default();
        let cause = failure.clone();
        let task = tokio::spawn(async move {
            let (child, output, input) = Child::new(piped);
            let connection = Connection::new(output, input, program.settings.clone());
            // It outlasts the failure, so that whoever waits finds the cause when they wake.
            let mut current = None;
            let served = serve(connection, &program, watcher, &mut received, &mut current).await;
            if let Err(error) = served {
                let _ = cause.set(format!("{error}{}", child.stop_and_describe().await));
            }
        });
        Self { requests, failure, task: task.abort_handle() }
    }

    /// The answers end if the server fails or takes another change. Dropping them withdraws
    /// the request.
    pub fn check(&self, edited: Edited, language: String) -> Answers {
        let (answer, receiver) = mpsc::unbounded_channel();
        let _ = self.requests.send(Request { edited, language, answer });
        receiver
    }

    pub fn failure(&self) -> Option<&String> {
        self.failure.get()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn serve(
    connection: Connection,
    program: &Program,
    watcher: Watcher,
    requests: &mut mpsc::UnboundedReceiver<Request>,
    current: &mut Option<Request>,
) -> Result<(), ServerError> {
    let mut client = in_time(Client::start(connection, program, watcher)).await?;
    loop {
        // What it has said already is about earlier texts, so that is heard first.
        *current = tokio::select! {
            biased;
            heard = client.connection.listen() => {
                let more = heard?.map(|published| client.revise(&published)).unwrap_or_default();
                if let Some(request) = current.as_ref().filter(|_| !more.is_empty()) {
                    let _ = request.answer.send(more);
                }
                continue;
            }
            request = requests.recv() => request,
        };
        let Some(request) = current.as_ref() else { return Ok(()) };
        if request.answer.is_closed() {
            continue;
        }
        let faults = in_time(client.check(&request.edited, &request.language)).await?;
        let _ = request.answer.send(faults);
    }
}

async fn in_time<T>(work: impl Future<Output = Result<T, ServerError>>) -> Result<T, ServerError> {
    tokio::time::timeout(TIME_LIMIT, work).await.map_err(|_| ServerError::TimedOut(TIME_LIMIT))?
}
