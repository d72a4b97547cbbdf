//! The system's programs that record and speak: finding one, and running it without a shell.

use std::path::PathBuf;
use std::process::Stdio;

use gremio_catalog::{Places, Variables};
use gremio_host::Keys;
use gremio_sys::programs;
use gremio_sys::text::one_line;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, Command};
use tokio::task::JoinHandle;

use super::error::{Result, VoiceError};

const MAX_COMPLAINT_BYTES: u64 = 16 << 10;

/// Why a program did not do its work.
#[derive(Debug, thiserror::Error)]
pub(super) enum ProgramError {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// It failed, and this is the last thing that it said, or else its status.
    #[error("{0}")]
    Failed(String),
    #[error("it has no output")]
    NoOutput,
    #[error("it wrote no sound")]
    NoSound,
    #[error("it wrote no sound for {0} s")]
    SilentFor(u64),
    #[error("it writes a WAV file, and not raw samples")]
    NotRaw,
}

#[derive(Clone)]
pub(super) struct Program {
    pub name: String,
    path: PathBuf,
    arguments: Vec<String>,
    variables: Variables,
}

/// Dropping it ends the program and all that it started.
pub(super) struct Running {
    pub child: Child,
    group: Option<Pid>,
    complaint: JoinHandle<Vec<u8>>,
}

impl Program {
    /// The program that the setting `key` names, or else those of `usual` that are installed.
    pub fn find(
        key: &'static str,
        set: Option<&str>,
        usual: &[&str],
        places: &Places,
    ) -> Result<Vec<Self>> {
        let Some(line) = set else {
            return Ok(usual.iter().filter_map(|line| Self::parse(line, places)).collect());
        };
        match Self::parse(line, places) {
            Some(program) => Ok(vec![program]),
            None => Err(VoiceError::NotAProgram { setting: key, line: line.into() }),
        }
    }

    fn parse(line: &str, places: &Places) -> Option<Self> {
        let mut words = shlex::split(line)?.into_iter();
        let name = words.next()?;
        let path = if name.contains('/') {
            Some(places.absolute(&name, &places.root)).filter(|path| programs::is_program(path))?
        } else {
            programs::find(&name, Some(places.variable("PATH").unwrap_or_default()))?
        };
        let variables = Keys::load(places).scrub(&places.variables);
        Some(Self { name, path, arguments: words.collect(), variables })
    }

    /// Starts the program. `{language}` in an argument stands for `language`.
    pub fn start(&self, input: Stdio, output: Stdio, language: &str) -> std::io::Result<Running> {
        let mut command = Command::new(&self.path);
        command
            .args(self.arguments.iter().map(|argument| argument.replace("{language}", language)));
        command.env_clear().envs(&self.variables).process_group(0);
        let mut child = command.stdin(input).stdout(output).stderr(Stdio::piped()).spawn()?;
        let errors = child.stderr.take();
        let complaint = tokio::spawn(async move {
            let mut kept = Vec::new();
            if let Some(mut errors) = errors {
                let _ = (&mut errors).take(MAX_COMPLAINT_BYTES).read_to_end(&mut kept).await;
                let _ = tokio::io::copy(&mut errors, &mut tokio::io::sink()).await;
            }
            kept
        });
        Ok(Running { group: child.id().and_then(|id| Pid::from_raw(id as i32)), child, complaint })
    }

    /// Runs it with other arguments, and does not wait.
    pub fn tell(&self, arguments: &[&str]) {
        let mut command = Command::new(&self.path);
        command.args(arguments).env_clear().envs(&self.variables);
        let _ = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    }
}

impl Running {
    /// Waits for it to end. If it failed, the error is the last thing that it said.
    pub async fn finish(mut self) -> std::result::Result<(), ProgramError> {
        let status = self.child.wait().await?;
        tracing::debug!(%status, "a sound program ended");
        self.kill();
        if status.success() {
            return Ok(());
        }
        let said = (&mut self.complaint).await.unwrap_or_default();
        let said = String::from_utf8_lossy(&said);
        let last = said.lines().rfind(|line| !line.trim().is_empty());
        Err(ProgramError::Failed(last.map_or(status.to_string(), |line| one_line(line, 160))))
    }

    fn kill(&mut self) {
        if let Some(group) = self.group.take() {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.kill();
    }
}
