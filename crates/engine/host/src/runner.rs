//! Starts shell commands in the sandbox and gathers their output.

use std::collections::HashSet;
use std::io::Write;
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fs, io};

use gremio_agent::{ThreadId, ToolContext};
use gremio_catalog::{Catalog, Places, Variables, permission};
use gremio_sandbox::{Backend, Launch, MainExit, Policy, Process, Sandbox, SetAside, Setup};
use gremio_sys::lock;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;

use crate::Keys;
use crate::capture::{self, Capture};
use crate::checks::Checks;
use crate::confinement::{Confinement, DeniedLines};
use crate::connections::AllButDenied;
use crate::jobs::Jobs;
use crate::secrets::{Mask, Withheld, holds_secrets};
use crate::shell;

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
/// An unfinished line waits this long for its end, since a secret may be cut in two.
const LINE_WAIT: Duration = Duration::from_millis(100);
const MAX_LINE_BYTES: usize = 1 << 20;
const CLOSED_HOME: &str = "gremio was started in your home folder, where commands can change \
    nothing and edits ask. Start it in a project's folder, or set `sandbox_writable = [\"~\"]`.";
const CHECK_TIMEOUT: Duration = Duration::from_secs(3600);

/// Why a command gave no result.
#[derive(Debug, thiserror::Error)]
pub enum CommandError {
    #[error("The command could not start: {0}.")]
    Pipes(#[from] io::Error),
    #[error("The command could not start: {0}.")]
    Sandbox(#[from] gremio_sandbox::SandboxError),
    #[error("`{0}` did not end within an hour")]
    TimedOut(String),
}

impl From<CommandError> for gremio_agent::ToolError {
    fn from(error: CommandError) -> Self {
        error.to_string().into()
    }
}

/// Starts every process of a run, and holds what they share.
pub(crate) struct Runner {
    pub jobs: Jobs,
    pub checks: Checks,
    pub confinement: Confinement,
    pub sandbox: Sandbox,
    pub mask: Arc<Mask>,
    variables: Variables,
    /// The settings' rules, for the commands that belong to no agent.
    rules: Option<permission::Policy>,
    is_home_closed: bool,
    /// What has been said or done already, of the things that are needed only once.
    done: Mutex<HashSet<String>>,
    /// Declared last, so that it is removed once nothing runs in it.
    scratch: Scratch,
}

struct Scratch {
    folder: PathBuf,
    /// The files that a tool wrote in it, which the user may have asked for, and its worktrees.
    kept: Mutex<Vec<PathBuf>>,
    /// Each worktree, with the file in which its repository has the path that commands know it by.
    worktrees: Mutex<Vec<(PathBuf, PathBuf)>>,
}

impl Drop for Scratch {
    fn drop(&mut self) {
        remove_except(&self.folder, &lock(&self.kept));
        // Git would take the worktree for gone, and prune it.
        for (worktree, pointer) in lock(&self.worktrees).iter().filter(|(tree, _)| tree.exists()) {
            if fs::remove_file(pointer).is_ok()
                && let Ok(mut file) = fs::File::create_new(pointer)
            {
                let _ = writeln!(file, "{}/.git", worktree.display());
            }
        }
    }
}

fn remove_except(path: &Path, kept: &[PathBuf]) {
    if !kept.iter().any(|file| file.starts_with(path) && file.exists()) {
        let _ = fs::remove_dir_all(path).or_else(|_| fs::remove_file(path));
    } else if !path.is_symlink() && !kept.iter().any(|whole| whole == path) {
        for entry in fs::read_dir(path).into_iter().flatten().flatten() {
            remove_except(&entry.path(), kept);
        }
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
        let mask = Arc::new(Mask::new(places, &variables));
        let confinement = Confinement::new(&catalog.settings, &scratch, mask.clone());
        let plain_agent = gremio_catalog::find(&catalog.agents, "build").or(catalog.agents.first());
        Self {
            jobs: Jobs::default(),
            checks: Checks::default(),
            is_home_closed: confinement.closes_home(places),
            confinement,
            sandbox: Sandbox::new(setup),
            mask,
            variables,
            rules: plain_agent.map(|agent| permission::Policy::new(catalog, agent)),
            done: Mutex::default(),
            scratch: Scratch {
                folder: scratch,
                kept: Mutex::default(),
                worktrees: Mutex::default(),
            },
        }
    }

    /// True only the first time that it is asked about `key`.
    pub fn is_new(&self, key: &str) -> bool {
        lock(&self.done).insert(key.into())
    }

    /// Whether [`Self::is_new`] has been asked about `key`.
    pub fn has_done(&self, key: &str) -> bool {
        lock(&self.done).contains(key)
    }

    /// The environment of the programs that the user set up, such as hooks and apps. It holds no
    /// provider's key. An agent's commands get less: see [`Withheld`].
    pub fn variables(&self) -> &Variables {
        &self.variables
    }

    pub fn scratch(&self) -> &Path {
        &self.scratch.folder
    }

    /// Has a file outlast the scratch folder, if it is in that.
    pub fn keep(&self, file: &Path) {
        if file.starts_with(self.scratch()) {
            // The file's own folders would otherwise be made for anyone to read.
            let _ = gremio_sys::files::create_private_folder(self.scratch());
            lock(&self.scratch.kept).push(file.into());
        }
    }

    /// The same for a worktree, whose `pointer` is corrected when gremio exits.
    pub fn keep_worktree(&self, worktree: &Path, pointer: PathBuf) {
        self.keep(worktree);
        lock(&self.scratch.worktrees).push((worktree.into(), pointer));
    }

    /// The gatekeeper of a process that belongs to no agent, if the settings deny some hosts.
    pub fn gatekeeper(&self) -> Option<Arc<dyn gremio_sandbox::Gatekeeper>> {
        AllButDenied::under(self.rules.as_ref()?)
    }

    /// A path as the model wrote it. In `/tmp`, it is the file that commands would find.
    pub fn locate(&self, written: &str, places: &Places) -> PathBuf {
        let path = places.absolute(written, &places.cwd);
        // A file that a tool is about to show may hold a secret of any `.env` file.
        if self.is_new("find .env files") {
            self.confinement.find_env_files(places);
        }
        if holds_secrets(&path) {
            self.mask.watch(std::slice::from_ref(&path));
        }
        if path.starts_with(&places.root) || self.confinement.opens(&path) {
            path
        } else {
            self.sandbox.scratch_path(&path).unwrap_or(path)
        }
    }

    /// The name that commands have for a file in the private `/tmp`.
    pub fn name_inside(&self, path: &Path) -> Option<String> {
        let inside = Path::new("/tmp").join(path.strip_prefix(self.scratch().join("tmp")).ok()?);
        (self.sandbox.scratch_path(&inside)? == path).then(|| inside.display().to_string())
    }

    /// What the sandbox cannot enforce, the first time that it is asked for.
    pub fn caveat(&self) -> Option<String> {
        if !self.is_new("caveat") {
            return None;
        }
        let home = self.is_home_closed.then(|| CLOSED_HOME.to_owned());
        home.into_iter().chain(self.sandbox.caveat()).reduce(|one, other| format!("{one} {other}"))
    }

    /// Without a `policy` the command is not confined.
    pub fn start(
        &self,
        command: &str,
        places: &Places,
        more: Vec<(String, String)>,
        policy: Option<&Policy>,
        withheld: &Withheld,
    ) -> Result<Running, CommandError> {
        gremio_sys::files::create_private_folder(self.scratch())?;
        let mut policy = policy.cloned();
        if let Some(policy) = &mut policy {
            withheld.hide_in(policy);
        }
        let mut variables = withheld.environment(&self.variables);
        variables.extend(UNATTENDED.map(|(name, value)| (name.into(), value.into())));
        variables.extend(more);
        let bash = gremio_sys::programs::find("bash", variables.get("PATH").map(String::as_str));
        let program = bash.unwrap_or("/bin/sh".into());
        // One pipe for both streams keeps their order.
        let (reader, writer) = io::pipe()?;
        let stdout = writer.try_clone()?.into();
        let stderr = writer.into();
        let arguments = vec!["-c".into(), command.into()];
        let directory = places.cwd.clone();
        let launch = Launch {
            program,
            arguments,
            directory,
            variables,
            stdin: Stdio::null(),
            stdout,
            stderr,
            keeps_strays: true,
        };
        let process = self.sandbox.spawn(launch, policy.as_ref())?;
        tracing::debug!(is_confined = policy.is_some(), "started a command");
        Ok(Running {
            process,
            output: pipe::Receiver::from_owned_fd(OwnedFd::from(reader))?,
            mask: self.mask.clone(),
            denied_lines: None,
            unfinished_line: Vec::new(),
        })
    }

    /// Runs a command line that belongs to no agent, under the settings' own rules.
    pub async fn check(
        &self,
        places: &Places,
        command: &str,
        thread: &ThreadId,
    ) -> Result<Checked, CommandError> {
        let policy =
            Some(self.confinement.base(places)).filter(|_| self.sandbox.backend() != Backend::None);
        let mut withheld = match &self.rules {
            Some(rules) => Withheld::under(rules, places, &self.variables),
            None => Withheld::everything(places, &self.variables),
        };
        // The person who typed a variable's name has given their word.
        for name in withheld.variables_named_in(&shell::analyse(command, places).expansions) {
            withheld.open(&name, self.rules.as_ref());
        }
        self.confinement.find_env_files(places);
        let mut running = self.start(command, places, Vec::new(), policy.as_ref(), &withheld)?;
        let capture = Mutex::new(Capture::new(capture::folder(places, thread), 16_000));
        let status = tokio::time::timeout(CHECK_TIMEOUT, running.run(&capture)).await;
        let status = status.map_err(|_| CommandError::TimedOut(command.into()))?;
        let output = lock(&capture).take();
        let code = status.as_ref().ok().and_then(ExitStatus::code);
        Ok(Checked { code, output: format!("{output}{}", ending(&status)) })
    }
}

/// How a person's own command ended.
pub struct Checked {
    /// The exit status, which is `None` if a signal ended the command.
    pub code: Option<i32>,
    pub output: String,
}

/// Dropping it kills the command and all that it started.
pub(crate) struct Running {
    pub process: Process,
    output: pipe::Receiver,
    mask: Arc<Mask>,
    pub denied_lines: Option<DeniedLines>,
    /// Output that is not yet masked and captured.
    unfinished_line: Vec<u8>,
}

impl Running {
    /// Waits for the main process, while people see the output. It is safe to cancel.
    pub async fn show(
        &mut self,
        capture: &Mutex<Capture>,
        context: &ToolContext,
    ) -> io::Result<MainExit> {
        let mut main = std::pin::pin!(self.wait_for_main(capture));
        let mut shown = String::new();
        loop {
            if let Ok(exit) = tokio::time::timeout(SHOW_EVERY, &mut main).await {
                return exit;
            }
            let text = lock(capture).latest();
            if text != shown {
                context.show_output(&text);
                shown = text;
            }
        }
    }

    /// Waits for the main process, and ends any that it leaves behind.
    pub async fn run(&mut self, capture: &Mutex<Capture>) -> io::Result<ExitStatus> {
        self.wait_for_main(capture).await?;
        self.process.kill();
        self.finish(capture).await
    }

    /// Waits for every process. It is safe to cancel this and to call it again.
    pub async fn finish(&mut self, capture: &Mutex<Capture>) -> io::Result<ExitStatus> {
        loop {
            if let MainExit { status, has_strays: false } = self.wait_for_main(capture).await? {
                return Ok(status);
            }
        }
    }

    async fn wait_for_main(&mut self, capture: &Mutex<Capture>) -> io::Result<MainExit> {
        let mut buffer = vec![0; 1 << 16];
        let exit = loop {
            tokio::select! {
                read = self.output.read(&mut buffer) => match read? {
                    0 => {
                        self.flush(capture);
                        return self.process.wait_for_main().await;
                    }
                    count => self.take(&buffer[..count], capture),
                },
                () = tokio::time::sleep(LINE_WAIT), if !self.unfinished_line.is_empty() => {
                    self.flush(capture);
                }
                exit = self.process.wait_for_main() => break exit?,
            }
        };
        // A stray, or a server outside the tree, may hold the pipe open. So only what fits in a
        // pipe is read.
        for _ in 0..16 {
            let Ok(count @ 1..) = rustix::io::read(&self.output, &mut buffer[..]) else { break };
            self.take(&buffer[..count], capture);
        }
        self.flush(capture);
        Ok(exit)
    }

    /// Output is masked before it is captured, since a long one is saved to a file and cut
    /// anywhere.
    fn take(&mut self, bytes: &[u8], capture: &Mutex<Capture>) {
        let whole = memchr::memrchr2(b'\n', b'\r', bytes).map_or(0, |end| end + 1);
        self.unfinished_line.extend_from_slice(&bytes[..whole]);
        if whole > 0 || self.unfinished_line.len() > MAX_LINE_BYTES {
            self.flush(capture);
        }
        self.unfinished_line.extend_from_slice(&bytes[whole..]);
    }

    fn flush(&mut self, capture: &Mutex<Capture>) {
        if !self.unfinished_line.is_empty() {
            lock(capture).draw(&self.unfinished_line, |text| match &mut self.denied_lines {
                Some(denied) => self.mask.apply_to_bytes(&denied.take_out(text)),
                None => self.mask.apply_to_bytes(text),
            });
            self.unfinished_line.clear();
        }
    }
}

/// Says where a protected file went, for people and the model alike.
pub(crate) fn explain_set_aside(file: &SetAside, places: &Places) -> String {
    format!(
        "{} is a protected file, and was written while a command ran, so that version was moved \
         to {}; the user can move it back once no job runs, or delete it",
        places.show(&file.path),
        places.show(&file.moved_to)
    )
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
