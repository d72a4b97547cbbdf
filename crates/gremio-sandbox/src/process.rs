use std::io::{self, PipeWriter};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};

use crate::sweep::Sweep;
use crate::{SandboxError, supervisor};

/// Runs in the command's process just before `exec`. It must not allocate or take a lock.
pub(crate) type Confine = Box<dyn FnMut() -> io::Result<()> + Send + Sync>;

/// A running command. Its whole tree ends when the main process exits, on [`kill`](Self::kill), on
/// drop and when gremio dies; none of these needs the runtime to be polled.
pub struct Process {
    supervisor: tokio::process::Child,
    lifeline: Option<PipeWriter>,
    sweep: Sweep,
}

impl Process {
    pub(crate) fn start(
        mut command: Command,
        mut confine: Confine,
        sweep: Sweep,
    ) -> Result<Self, SandboxError> {
        let program = PathBuf::from(command.get_program());
        let failed = |source| SandboxError::Start { program: program.clone(), source };
        let (watched, lifeline) = io::pipe().map_err(failed)?;
        let mut planned = sweep.clone();
        // SAFETY: both calls are limited to async-signal-safe system calls.
        unsafe {
            command.pre_exec(move || {
                supervisor::fork_command(watched.as_raw_fd(), &mut planned)?;
                confine()
            });
        }
        let supervisor = tokio::process::Command::from(command).spawn().map_err(failed)?;
        Ok(Self { supervisor, lifeline: Some(lifeline), sweep })
    }

    /// Waits until every process of the command has ended. Safe to cancel and to call again.
    ///
    /// Bubblewrap reports a command that died of a signal as exiting with 128 plus its number.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.supervisor.wait().await
    }

    /// Starts killing the whole tree; [`wait`](Self::wait) returns once that is done.
    pub fn kill(&mut self) {
        self.lifeline = None;
    }

    /// After [`wait`](Self::wait): the protected paths that the command created, under the names
    /// that they were moved to, such as `gremio.toml.blocked-1f3aqzkwpe`.
    pub fn blocked(&self) -> Vec<PathBuf> {
        self.sweep.set_aside()
    }
}
