//! One runtime process that loads modules and calls their tools.

use std::io;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use gremio_catalog::Variables;
use gremio_sandbox::{Piped, Policy, Process, Sandbox, keep_tail};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use crate::{Message, Request, Runtime, assets};

/// Moves the protocol to descriptors 3 and 4, away from whatever a tool reads or prints.
const REDIRECT: &str = r#"exec "$@" 3<&0 4>&1 </dev/null 1>&2"#;
const MAX_MESSAGE_BYTES: u64 = 128 << 20;
const KEPT_PRINTED_BYTES: usize = 16_000;
/// How long a tool has to tidy up once its `abort` signal fires.
const GRACE: Duration = Duration::from_millis(500);

/// How to start a host. Two hosts that have the same `Start` are interchangeable.
#[derive(Clone, Debug)]
pub struct Start {
    pub runtime: Runtime,
    /// A `node_modules` to look in after those above the module.
    pub packages: Option<PathBuf>,
    pub directory: PathBuf,
    pub cache: PathBuf,
    /// Its sandbox, or `None` to run it outside one.
    pub policy: Option<Policy>,
}

/// Why a host gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum HostError {
    #[error("{} did not start: {source}", .program.display())]
    Start { program: PathBuf, source: io::Error },
    #[error(transparent)]
    Unsendable(#[from] serde_json::Error),
    /// `printed` is the end of what its tools printed, which may say why.
    #[error("its process ended ({status}){}", after_printing(.printed))]
    Ended { status: ExitStatus, printed: String },
    #[error("its process sent something that is not a result{}", after_printing(.printed))]
    Garbled { printed: String },
}

fn after_printing(printed: &str) -> String {
    match printed.trim() {
        "" => String::new(),
        printed => format!(" after printing: {printed}"),
    }
}

/// A running runtime. Dropping it kills the process and all that it started.
pub struct Host {
    process: Process,
    input: pipe::Sender,
    messages: mpsc::Receiver<Message>,
    printed: Arc<Mutex<Vec<u8>>>,
    printing: JoinHandle<()>,
}

impl Host {
    pub fn start(
        start: &Start,
        sandbox: &Sandbox,
        variables: &Variables,
    ) -> Result<Self, HostError> {
        let program = start.runtime.program();
        let sandboxed = start.policy.is_some();
        tracing::debug!(runtime = ?program.file_name(), sandboxed, "starting a host for tools");
        Self::spawn(start, sandbox, variables.clone())
            .map_err(|source| HostError::Start { program: program.into(), source })
    }

    fn spawn(start: &Start, sandbox: &Sandbox, mut variables: Variables) -> io::Result<Self> {
        let assets = assets::unpack(&start.cache).map_err(|error| {
            io::Error::other(format!("cannot write in {}: {error}", start.cache.display()))
        })?;
        let asset = |name: &str| assets.join(name).display().to_string();
        let mut arguments = ["-c", REDIRECT, "sh"].map(String::from).to_vec();
        arguments.push(start.runtime.program().display().to_string());
        if let Runtime::Bun(_) = start.runtime {
            // Otherwise Bun loads the project's `.env`, runs its preloads and downloads imports.
            let config = format!("--config={}", asset("bunfig.toml"));
            arguments.extend(["--no-env-file".into(), "--no-install".into(), config]);
            // Any sandboxed command could write that cache.
            variables.insert("BUN_RUNTIME_TRANSPILER_CACHE_PATH".into(), "0".into());
        }
        arguments.push(asset("host.mjs"));
        let mut search: Vec<String> =
            start.packages.iter().map(|package| package.display().to_string()).collect();
        search.push(asset("node_modules"));
        search.extend(variables.remove("NODE_PATH"));
        variables.insert("NODE_PATH".into(), search.join(":"));
        variables.insert("NO_COLOR".into(), "1".into());

        let Piped { process, input, output, errors } = sandbox.spawn_piped(
            "/bin/sh".into(),
            arguments,
            start.directory.clone(),
            variables,
            start.policy.as_ref(),
        )?;
        let (sender, messages) = mpsc::channel(1);
        let printed = Arc::default();
        tokio::spawn(read_messages(output, sender));
        let printing = tokio::spawn(keep_tail(errors, Arc::clone(&printed), KEPT_PRINTED_BYTES));
        Ok(Self { process, input, messages, printed, printing })
    }

    /// Whether it is still running, and has sent nothing that is unread.
    pub fn is_ready(&self) -> bool {
        !self.messages.is_closed() && self.messages.is_empty()
    }

    /// Sends a request. If the host has died, that shows at the next [`receive`](Self::receive).
    pub async fn send(&mut self, request: &Request<'_>) -> Result<(), HostError> {
        let mut line = serde_json::to_vec(request)?;
        line.push(b'\n');
        let _ = self.input.write_all(&line).await;
        Ok(())
    }

    /// Waits for the host's next message.
    pub async fn receive(&mut self) -> Result<Message, HostError> {
        if let Some(message) = self.messages.recv().await {
            return Ok(message);
        }
        let status = tokio::time::timeout(GRACE, self.process.wait()).await;
        if !self.printing.is_finished() {
            let _ = tokio::time::timeout(GRACE, &mut self.printing).await;
        }
        let printed = self.take_printed();
        if let Ok(Ok(status)) = status {
            tracing::debug!(%status, "a host for tools ended");
            return Err(HostError::Ended { status, printed });
        }
        tracing::debug!("a host for tools sent something that is not a message");
        Err(HostError::Garbled { printed })
    }

    /// The end of what tools have printed since this was last asked.
    pub fn take_printed(&mut self) -> String {
        let mut printed = gremio_sys::lock(&self.printed);
        String::from_utf8_lossy(&std::mem::take(&mut *printed)).into_owned()
    }

    /// Signals the call under way, and gives it a moment to end.
    pub async fn abort(&mut self) {
        let tidy = async {
            let _ = self.send(&Request::Abort).await;
            self.messages.recv().await
        };
        let _ = tokio::time::timeout(GRACE, tidy).await;
    }

    /// Kills the process, and waits until it is gone.
    pub async fn stop(&mut self) {
        self.process.kill();
        let _ = self.process.wait().await;
    }
}

async fn read_messages(output: pipe::Receiver, sender: mpsc::Sender<Message>) {
    let mut output = BufReader::new(output);
    loop {
        let mut line = Vec::new();
        let _ = (&mut output).take(MAX_MESSAGE_BYTES).read_until(b'\n', &mut line).await;
        let Ok(message) = serde_json::from_slice(&line) else { return };
        if sender.send(message).await.is_err() {
            return;
        }
    }
}
