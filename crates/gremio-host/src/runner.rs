//! Starts shell commands in the sandbox and gathers their output.

use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fs, io};

pub(crate) use gremio_agent::lock;
use gremio_agent::{ThreadId, Turn};
use gremio_catalog::{Catalog, Places, Variables};
use gremio_sandbox::{Backend, Launch, Policy, Process, Sandbox, Setup};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;

use crate::Keys;
use crate::capture::{self, Capture};
use crate::confinement::Confinement;
use crate::jobs::Jobs;

const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
/// No one is there to press a key or close an editor.
const UNATTENDED: [(&str, &str); 6] = [
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GIT_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
];
const SHOW_EVERY: Duration = Duration::from_millis(200);
const CHECK_TIMEOUT: Duration = Duration::from_secs(3600);

pub(crate) struct Runner {
    pub jobs: Jobs,
    pub confinement: Confinement,
    pub sandbox: Sandbox,
    variables: Variables,
    /// Declared last, so that it is removed once nothing runs in it.
    scratch: Scratch,
    warned: AtomicBool,
}

struct Scratch(PathBuf);

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

impl Runner {
    /// Does no I/O to speak of: the sandbox is probed at the first command.
    pub fn new(catalog: &Catalog, keys: &Keys) -> Self {
        let places = &catalog.places;
        let mut variables = keys.scrub(&places.variables);
        variables.entry("PATH".into()).or_insert(DEFAULT_PATH.into());
        let temp = places.variable("TMPDIR").filter(|path| path.starts_with('/')).unwrap_or("/tmp");
        let scratch =
            gremio_catalog::resolve(Path::new(temp)).join(format!("gremio-{}", ThreadId::random()));
        let only = catalog.settings.sandbox.as_deref().map(Backend::named);
        let setup = Setup {
            home: places.home.clone(),
            variables: variables.clone(),
            scratch: scratch.clone(),
            only,
        };
        Self {
            jobs: Jobs::default(),
            confinement: Confinement::new(&catalog.settings),
            sandbox: Sandbox::new(setup),
            variables,
            scratch: Scratch(scratch),
            warned: AtomicBool::new(false),
        }
    }

    /// The environment of every process that gremio starts. It holds no key.
    pub fn variables(&self) -> &Variables {
        &self.variables
    }

    pub fn scratch(&self) -> &Path {
        &self.scratch.0
    }

    /// A path as the model wrote it. What commands put in their own `/tmp` is found there.
    pub fn locate(&self, written: &str, places: &Places) -> PathBuf {
        let path = places.absolute(written, &places.cwd);
        if path.starts_with(&places.root) {
            path
        } else {
            self.sandbox.scratch_path(&path).unwrap_or(path)
        }
    }

    /// What the sandbox cannot enforce, the first time that it is asked for.
    pub fn caveat(&self) -> Option<String> {
        self.sandbox.caveat().filter(|_| !self.warned.swap(true, Ordering::Relaxed))
    }

    /// Without a `policy` the command is not confined.
    pub fn start(
        &self,
        command: &str,
        places: &Places,
        more: Vec<(String, String)>,
        policy: Option<&Policy>,
    ) -> Result<Running, String> {
        let failed = |error: io::Error| format!("The command could not start: {error}.");
        crate::files::create_private(self.scratch()).map_err(failed)?;
        let mut variables = self.variables.clone();
        variables.extend(UNATTENDED.map(|(name, value)| (name.into(), value.into())));
        variables.extend(more);
        let mut shells = variables["PATH"]
            .split(':')
            .filter(|it| it.starts_with('/'))
            .map(|it| Path::new(it).join("bash"));
        let program = shells.find(|path| path.is_file()).unwrap_or("/bin/sh".into());
        // One pipe for both streams keeps their order.
        let (reader, writer) = io::pipe().map_err(failed)?;
        let (stdout, stderr) = (writer.try_clone().map_err(failed)?.into(), writer.into());
        let (arguments, directory) = (vec!["-c".into(), command.into()], places.cwd.clone());
        let launch = Launch {
            program,
            arguments,
            directory,
            variables,
            stdin: Stdio::null(),
            stdout,
            stderr,
        };
        let process = self
            .sandbox
            .spawn(launch, policy)
            .map_err(|error| format!("The command could not start: {error}."))?;
        Ok(Running {
            process,
            output: pipe::Receiver::from_owned_fd(OwnedFd::from(reader)).map_err(failed)?,
        })
    }

    pub async fn check(
        &self,
        places: &Places,
        command: &str,
        thread: &ThreadId,
    ) -> Result<Checked, String> {
        let policy =
            Some(self.confinement.base(places)).filter(|_| self.sandbox.backend() != Backend::None);
        let mut running = self.start(command, places, Vec::new(), policy.as_ref())?;
        let capture = Mutex::new(Capture::new(capture::folder(places, thread), 16_000));
        let status = tokio::time::timeout(CHECK_TIMEOUT, running.finish(&capture)).await;
        let status = status.map_err(|_| format!("`{command}` did not end within an hour"))?;
        let output = lock(&capture).take();
        let code = status.as_ref().ok().and_then(ExitStatus::code);
        Ok(Checked { code, output: format!("{output}{}", ending(&status)) })
    }
}

/// How a person's own command ended.
pub struct Checked {
    /// `None` after a signal.
    pub code: Option<i32>,
    pub output: String,
}

/// Dropping it kills the command and all that it started.
pub(crate) struct Running {
    pub process: Process,
    output: pipe::Receiver,
}

impl Running {
    /// Finishes it, while people see its output.
    pub async fn show(&mut self, capture: &Mutex<Capture>, turn: &Turn) -> io::Result<ExitStatus> {
        let (mut finish, mut shown) = (std::pin::pin!(self.finish(capture)), 0);
        loop {
            if let Ok(status) = tokio::time::timeout(SHOW_EVERY, &mut finish).await {
                return status;
            }
            let (total, text) = lock(capture).latest();
            if total > std::mem::replace(&mut shown, total) {
                turn.show_output(&text);
            }
        }
    }

    /// Safe to cancel and to call again.
    pub async fn finish(&mut self, capture: &Mutex<Capture>) -> io::Result<ExitStatus> {
        let mut buffer = vec![0; 1 << 16];
        let status = loop {
            tokio::select! {
                read = self.output.read(&mut buffer) => match read? {
                    0 => return self.process.wait().await,
                    count => lock(capture).push(&buffer[..count]),
                },
                status = self.process.wait() => break status,
            }
        };
        // Every writer is dead, unless one handed the pipe to a server outside the tree.
        let rest = async {
            while let Ok(count @ 1..) = self.output.read(&mut buffer).await {
                lock(capture).push(&buffer[..count]);
            }
        };
        let _ = tokio::time::timeout(Duration::from_millis(200), rest).await;
        status
    }
}

/// How a command ended, as the last line of its output; empty for success.
pub(crate) fn ending(status: &io::Result<ExitStatus>) -> String {
    match status.as_ref().map(|status| (status.code(), status.signal())) {
        Ok((Some(0), _)) => String::new(),
        Ok((Some(code), _)) => format!("[exit code {code}]"),
        Ok((None, signal)) => format!("[killed by signal {}]", signal.unwrap_or_default()),
        Err(error) => format!("[lost track of the command: {error}]"),
    }
}
