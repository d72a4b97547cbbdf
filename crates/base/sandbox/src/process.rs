//! A running command, and how its whole tree of processes is ended.

use std::io::{self, PipeWriter, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;

use crate::drafts::Draft;
#[cfg(target_os = "linux")]
use crate::linux::Ties;
use crate::loopback::OpenProxy;
#[cfg(target_os = "macos")]
use crate::seatbelt::Session;
use crate::staging::Staging;
use crate::sweep::Sweep;
use crate::{Places, SandboxError, supervisor};

/// Runs in the command's process just before `exec`. It must not allocate or take a lock.
pub(crate) type Confine = Box<dyn FnMut() -> io::Result<()> + Send + Sync>;

/// A running command. Its whole tree ends on [`kill`](Self::kill), on drop, when gremio dies and,
/// unless it [keeps strays](crate::Launch::keeps_strays), when the main process exits. None of
/// these needs the runtime to be polled.
pub struct Process {
    supervisor: tokio::process::Child,
    pub(crate) lifeline: Option<Arc<PipeWriter>>,
    /// The supervisor writes the main process's status here, if others outlive that.
    report: Option<pipe::Receiver>,
    /// Where the command's writes to caches wait until it has ended.
    pub(crate) staged: Vec<Staging>,
    pub(crate) drafts: Vec<Arc<Draft>>,
    pub(crate) proxy: Option<OpenProxy>,
    pub(crate) places: Places,
    #[cfg(target_os = "linux")]
    pub(crate) ties: Option<Ties>,
    /// It is `None` once the command has ended.
    #[cfg(target_os = "macos")]
    pub(crate) session: Option<Arc<Session>>,
    pub(crate) closed_ports: Vec<u16>,
    discarded: Vec<PathBuf>,
    has_guards: bool,
}

/// How a command's main process exited.
#[derive(Debug)]
pub struct MainExit {
    pub status: ExitStatus,
    /// Whether some of the command's processes may still be running.
    pub has_strays: bool,
}

/// A port that a command listens on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Port {
    pub number: u16,
    /// Whether it leads to the command on the user's loopback, which it does not if it is taken
    /// there.
    pub is_reachable: bool,
}

impl Process {
    pub(crate) fn start(
        mut command: Command,
        mut confine: Confine,
        mut sweep: Sweep,
        keeps_strays: bool,
    ) -> Result<Self, SandboxError> {
        let program = PathBuf::from(command.get_program());
        let failed = |source| SandboxError::Start { program: program.clone(), source };
        let has_guards = sweep.folders().next().is_some();
        let (watched, lifeline) = io::pipe().map_err(failed)?;
        let (report, reporter) = keeps_strays.then(io::pipe).transpose().map_err(failed)?.unzip();
        #[cfg(target_os = "macos")]
        let (leader, mut announcer) = io::pipe().map_err(failed)?;
        // SAFETY: these calls are limited to async-signal-safe system calls.
        unsafe {
            command.pre_exec(move || {
                let reporter = reporter.as_ref().map(AsRawFd::as_raw_fd);
                supervisor::fork_command(watched.as_raw_fd(), reporter, &mut sweep)?;
                #[cfg(target_os = "macos")]
                announcer.write_all(&libc::getpid().to_ne_bytes())?;
                confine()
            });
        }
        let report = report.map(|report| pipe::Receiver::from_owned_fd(report.into()));
        let report = report.transpose().map_err(failed)?;
        let supervisor = tokio::process::Command::from(command).spawn().map_err(failed)?;
        Ok(Self {
            report,
            supervisor,
            lifeline: Some(Arc::new(lifeline)),
            staged: Vec::new(),
            drafts: Vec::new(),
            proxy: None,
            places: Places::default(),
            #[cfg(target_os = "linux")]
            ties: None,
            #[cfg(target_os = "macos")]
            session: Some(Arc::new(read_session(leader).map_err(failed)?)),
            closed_ports: Vec::new(),
            discarded: Vec::new(),
            has_guards,
        })
    }

    /// Waits until every process of the command has ended. Safe to cancel and to call again.
    ///
    /// Bubblewrap reports a command that died of a signal as exiting with 128 plus its number.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        let status = self.supervisor.wait().await?;
        self.lifeline = None;
        #[cfg(target_os = "linux")]
        if let Some(ties) = &mut self.ties {
            ties.end();
        }
        #[cfg(target_os = "macos")]
        self.session.take();
        let stayed_offline = self.proxy.take().is_some_and(|proxy| !proxy.was_used());
        for staging in self.staged.drain(..) {
            if !stayed_offline || staging.grows_offline {
                self.discarded.extend(staging.apply());
            }
        }
        Ok(status)
    }

    /// Waits until the main process has exited. Once it has told of strays, it waits for those.
    /// It is safe to cancel.
    pub async fn wait_for_main(&mut self) -> io::Result<MainExit> {
        if let Some(report) = &mut self.report {
            let mut status = [0; size_of::<libc::c_int>()];
            let count = report.read(&mut status).await?;
            self.report = None;
            if count == status.len() {
                let status = ExitStatus::from_raw(libc::c_int::from_ne_bytes(status));
                return Ok(MainExit { status, has_strays: true });
            }
        }
        Ok(MainExit { status: self.wait().await?, has_strays: false })
    }

    /// Starts killing the whole tree; [`wait`](Self::wait) returns once that is done.
    pub fn kill(&mut self) {
        self.lifeline = None;
    }

    /// Stops the command's processes where they are, or lets them go on.
    pub fn set_paused(&self, is_paused: bool) {
        let order = if is_paused { supervisor::PAUSE } else { supervisor::RESUME };
        if let Some(mut lifeline) = self.lifeline.as_deref() {
            // A supervisor that has ended has nothing left to pause.
            let _ = lifeline.write_all(&order.to_ne_bytes());
        }
    }

    /// The files of caches whose changes were thrown away, once [`wait`](Self::wait) has returned.
    pub fn discarded(&self) -> &[PathBuf] {
        &self.discarded
    }

    /// The ports of the user's loopback that it is refused without a question. Only Seatbelt has
    /// any.
    pub fn closed_ports(&self) -> &[u16] {
        &self.closed_ports
    }

    /// What the command may do at each path.
    pub fn places(&self) -> &Places {
        &self.places
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn supervisor_id(&self) -> Option<u32> {
        self.supervisor.id()
    }
}

#[cfg(target_os = "linux")]
impl Process {
    /// The command lines of its processes. It is `None` where they cannot be listed.
    pub fn programs(&self) -> Option<Vec<String>> {
        self.ties.as_ref().map(Ties::programs)
    }

    /// The ports that it listens on now. Until the next call, or its end, they lead to it from the
    /// user's loopback.
    pub fn share_ports(&mut self) -> Vec<Port> {
        self.ties.as_mut().map(Ties::share_ports).unwrap_or_default()
    }

    /// Whether some program tried to reach the network, other than by the proxy, while this
    /// command ran. It is `None` where that cannot be told.
    pub fn passed_the_proxy_by(&self) -> Option<bool> {
        self.ties.as_ref()?.has_stray_packets()
    }
}

#[cfg(target_os = "macos")]
impl Process {
    /// The command lines of its processes. It is `None` where they cannot be listed.
    pub fn programs(&self) -> Option<Vec<String>> {
        self.session.as_ref().map_or(Some(Vec::new()), |session| session.programs().ok())
    }

    /// The ports that it listens on, which are on the user's loopback already.
    pub fn share_ports(&mut self) -> Vec<Port> {
        self.session.as_ref().map(|session| session.ports()).unwrap_or_default()
    }

    /// Seatbelt does not tell whether a program tried to reach the network by itself.
    pub fn passed_the_proxy_by(&self) -> Option<bool> {
        None
    }
}

/// On macOS orphans do not become the supervisor's children, so only their session tells whose they
/// are. The command's first process has written its id by the time that it has been started.
#[cfg(target_os = "macos")]
fn read_session(mut leader: io::PipeReader) -> io::Result<Session> {
    let mut id = [0; size_of::<libc::pid_t>()];
    io::Read::read_exact(&mut leader, &mut id)?;
    Ok(Session::led_by(libc::pid_t::from_ne_bytes(id)))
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
