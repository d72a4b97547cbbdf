//! One runtime process that loads modules and calls their tools.

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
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

/// All that tells one host from another.
#[derive(Clone, Debug)]
pub struct Start {
    pub runtime: Runtime,
    /// A `node_modules` to look in after those above the module.
    pub packages: Option<PathBuf>,
    pub directory: PathBuf,
    pub cache: PathBuf,
    /// `None` runs it outside the sandbox.
    pub policy: Option<Policy>,
}

/// Dropping it kills the process and all that it started.
pub struct Host {
    process: Process,
    input: pipe::Sender,
    messages: mpsc::Receiver<Message>,
    printed: Arc<Mutex<Vec<u8>>>,
    printing: JoinHandle<()>,
}

impl Host {
    pub fn start(start: &Start, sandbox: &Sandbox, variables: &Variables) -> Result<Self, String> {
        Self::spawn(start, sandbox, variables.clone()).map_err(|error| {
            format!("{} did not start: {error}", start.runtime.program().display())
        })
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

    /// Whether it is still there, with nothing left unsaid.
    pub fn is_ready(&self) -> bool {
        !self.messages.is_closed() && self.messages.is_empty()
    }

    /// That the host has died shows at the next [`receive`](Self::receive).
    pub async fn send(&mut self, request: &Request<'_>) -> Result<(), String> {
        let mut line = serde_json::to_vec(request).map_err(|error| error.to_string())?;
        line.push(b'\n');
        let _ = self.input.write_all(&line).await;
        Ok(())
    }

    /// Fails with how the process ended, as a clause.
    pub async fn receive(&mut self) -> Result<Message, String> {
        if let Some(message) = self.messages.recv().await {
            return Ok(message);
        }
        let status = tokio::time::timeout(GRACE, self.process.wait()).await;
        if !self.printing.is_finished() {
            let _ = tokio::time::timeout(GRACE, &mut self.printing).await;
        }
        let ending = match status {
            Ok(Ok(status)) => format!("its process ended ({status})"),
            _ => "its process sent something that is not a result".into(),
        };
        Err(match self.take_printed().trim() {
            "" => ending,
            printed => format!("{ending} after printing: {printed}"),
        })
    }

    /// The end of what tools have printed since this was last asked.
    pub fn take_printed(&mut self) -> String {
        let mut printed = self.printed.lock().unwrap_or_else(PoisonError::into_inner);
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
