//! A running command, and how its whole tree of processes is ended.

use std::io::{self, PipeWriter, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::time::Duration;

use crate::staging::Staging;
use crate::sweep::Sweep;
use crate::{SandboxError, supervisor};

/// Runs in the command's process just before `exec`. It must not allocate or take a lock.
pub(crate) type Confine = Box<dyn FnMut() -> io::Result<()> + Send + Sync>;

/// A running command. Its whole tree ends when the main process exits, on [`kill`](Self::kill), on
/// drop and when gremio dies; none of these needs the runtime to be polled.
pub struct Process {
    supervisor: tokio::process::Child,
    pub(crate) lifeline: Option<Arc<PipeWriter>>,
    /// Where the command's writes to caches wait until it has ended.
    pub(crate) staged: Vec<Staging>,
    discarded: Vec<PathBuf>,
    has_guards: bool,
}

impl Process {
    pub(crate) fn start(
        mut command: Command,
        mut confine: Confine,
        mut sweep: Sweep,
    ) -> Result<Self, SandboxError> {
        let program = PathBuf::from(command.get_program());
        let failed = |source| SandboxError::Start { program: program.clone(), source };
        let has_guards = sweep.folders().next().is_some();
        let (watched, lifeline) = io::pipe().map_err(failed)?;
        // SAFETY: both calls are limited to async-signal-safe system calls.
        unsafe {
            command.pre_exec(move || {
                supervisor::fork_command(watched.as_raw_fd(), &mut sweep)?;
                confine()
            });
        }
        let supervisor = tokio::process::Command::from(command).spawn().map_err(failed)?;
        let lifeline = Some(Arc::new(lifeline));
        Ok(Self { supervisor, lifeline, staged: Vec::new(), discarded: Vec::new(), has_guards })
    }

    /// Waits until every process of the command has ended. Safe to cancel and to call again.
    ///
    /// Bubblewrap reports a command that died of a signal as exiting with 128 plus its number.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        let status = self.supervisor.wait().await?;
        self.lifeline = None;
        for staging in self.staged.drain(..) {
            self.discarded.extend(staging.apply());
        }
        Ok(status)
    }

    /// Starts killing the whole tree; [`wait`](Self::wait) returns once that is done.
    pub fn kill(&mut self) {
        self.lifeline = None;
    }

    /// The files of caches whose changes were thrown away, once [`wait`](Self::wait) has returned.
    pub fn discarded(&self) -> &[PathBuf] {
        &self.discarded
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Some(lifeline) = self.lifeline.as_ref().filter(|_| self.has_guards) {
            end_and_wait(lifeline);
        }
    }
}

/// Ends a command, and waits a few seconds at most for its sweep. A sweep that came after gremio
/// had exited would set aside a file that the user has created since.
pub(crate) fn end_and_wait(mut lifeline: &PipeWriter) {
    // Writing fails once the supervisor has exited. All these writes fit in the smallest pipe.
    for pause in (0..500).map(|attempt| Duration::from_micros(500 + 40 * attempt)) {
        if lifeline.write_all(&supervisor::END.to_ne_bytes()).is_err() {
            return;
        }
        std::thread::sleep(pause);
    }
}
