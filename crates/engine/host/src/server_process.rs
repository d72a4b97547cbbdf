//! The process of a local app or of a language server.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use gremio_sandbox::{Piped, Process, keep_tail};
use tokio::net::unix::pipe;

use crate::runner::ending;
use gremio_sys::lock;

const KEPT_BYTES: usize = 8192;
const SHOWN_LINES: usize = 12;
/// How long a server that closed its output gets to exit by itself.
const GRACE: Duration = Duration::from_millis(500);

/// Dropping it kills the server and all that it started.
pub(crate) struct Child {
    process: tokio::sync::Mutex<(Process, Option<tokio::task::JoinHandle<()>>)>,
    /// The end of its standard error.
    tail: Arc<Mutex<Vec<u8>>>,
}

impl Child {
    /// Also returns the server's output and input.
    pub fn new(piped: Piped) -> (Self, pipe::Receiver, pipe::Sender) {
        let Piped { process, input, output, errors } = piped;
        let tail = Arc::<Mutex<Vec<u8>>>::default();
        let reader = tokio::spawn(keep_tail(errors, tail.clone(), KEPT_BYTES));
        (Self { process: (process, Some(reader)).into(), tail }, output, input)
    }

    /// Ends it, and says how it ended and what it last wrote, to follow a message.
    pub async fn stop_and_describe(&self) -> String {
        let (process, reader) = &mut *self.process.lock().await;
        let status = tokio::time::timeout(GRACE, process.wait()).await;
        process.kill();
        if let Some(reader) = reader.take() {
            let _ = tokio::time::timeout(GRACE, reader).await;
        }
        let status = status.map(|status| format!(" {}", ending(&status))).unwrap_or_default();
        let text = String::from_utf8_lossy(&lock(&self.tail)).replace('\0', "");
        let lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
        match lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n") {
            last if last.is_empty() => status.trim_end().into(),
            last => format!("{}; its standard error ends with:\n{last}", status.trim_end()),
        }
    }
}
