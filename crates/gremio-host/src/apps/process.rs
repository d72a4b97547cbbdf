//! The process of a local app.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use gremio_sandbox::{Launch, Policy, Process};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;

use super::recipe::Local;
use crate::runner::{Runner, ending, lock};

const KEPT_BYTES: usize = 8192;
const SHOWN_LINES: usize = 12;
/// How long a server that closed its output gets to exit by itself.
const GRACE: Duration = Duration::from_millis(500);

/// Dropping it kills the server and all that it started.
pub(super) struct Child {
    process: tokio::sync::Mutex<(Process, Option<tokio::task::JoinHandle<()>>)>,
    /// The end of its standard error.
    tail: Arc<Mutex<Vec<u8>>>,
}

impl Child {
    /// Also returns the server's output and input.
    pub fn start(
        runner: &Runner,
        local: &Local,
        policy: Option<&Policy>,
    ) -> io::Result<(Self, pipe::Receiver, pipe::Sender)> {
        if policy.is_some() {
            crate::files::create_private(runner.scratch())?;
        }
        let mut variables = runner.variables().clone();
        variables.extend(local.variables.clone());
        let ((stdin, input), (output, stdout), (errors, stderr)) =
            (io::pipe()?, io::pipe()?, io::pipe()?);
        let launch = Launch {
            program: local.program.clone(),
            arguments: local.arguments.clone(),
            directory: local.directory.clone(),
            variables,
            stdin: stdin.into(),
            stdout: stdout.into(),
            stderr: stderr.into(),
        };
        let process = runner.sandbox.spawn(launch, policy).map_err(io::Error::other)?;
        let tail = Arc::<Mutex<Vec<u8>>>::default();
        let errors = pipe::Receiver::from_owned_fd(OwnedFd::from(errors))?;
        let reader = tokio::spawn(keep_tail(errors, tail.clone()));
        Ok((
            Self { process: (process, Some(reader)).into(), tail },
            pipe::Receiver::from_owned_fd(OwnedFd::from(output))?,
            pipe::Sender::from_owned_fd(OwnedFd::from(input))?,
        ))
    }

    /// Ends it, and says how it ended and what it last wrote, to follow a message.
    pub async fn last_words(&self) -> String {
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

async fn keep_tail(mut errors: pipe::Receiver, tail: Arc<Mutex<Vec<u8>>>) {
    let mut buffer = vec![0; KEPT_BYTES];
    while let Ok(count @ 1..) = errors.read(&mut buffer).await {
        let mut tail = lock(&tail);
        tail.extend(&buffer[..count]);
        let excess = tail.len().saturating_sub(KEPT_BYTES);
        tail.drain(..excess);
    }
}
