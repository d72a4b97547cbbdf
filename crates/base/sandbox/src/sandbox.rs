//! Chooses a backend, and starts commands with it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use crate::drafts::Draft;
use crate::layout::Layout;
#[cfg(target_os = "linux")]
use crate::linux::{ENGINES, Ties};
use crate::loopback::{Loopback, OpenProxy};
#[cfg(target_os = "macos")]
use crate::seatbelt::ENGINES;
use crate::set_aside::{SetAside, Sweeps};
use crate::staging::Staging;
use crate::sweep::Sweep;
use crate::{Backend, Launch, Policy, Process, Proposal, SandboxError, Setup};

/// A backend that has been seen to work on this machine.
pub(crate) trait Engine: Send + Sync {
    /// It may add to the layout's sweep what it cannot enforce itself.
    fn start(&self, launch: Launch, layout: &mut Layout) -> Result<Process, SandboxError>;

    fn caveat(&self) -> Option<String>;

    /// Where a proxy can listen for commands, if anywhere.
    fn loopback(&self) -> Option<Loopback>;

    /// Whether a command can be shown one folder in place of another.
    fn has_mounts(&self) -> bool {
        false
    }

    /// Whether a backend that has mounts can show a command this draft.
    fn can_mount(&self, _draft: &Draft) -> bool {
        true
    }

    /// Whether writes to `project` can be thrown away; with `None`, to the last one asked about.
    fn has_overlay(&self, _project: Option<&Path>) -> bool {
        false
    }

    /// Whether writes to a cache can be sent to `staging`, or without one be thrown away.
    fn can_overlay(&self, _cache: &Path, _staging: Option<&Staging>) -> bool {
        false
    }

    fn scratch_path(&self, _inside: &Path) -> Option<PathBuf> {
        None
    }
}

/// Tries a real launch. The error is a clause that says what went wrong.
pub(crate) type Probe = fn(&Setup) -> Result<Box<dyn Engine>, String>;

struct Choice {
    backend: Backend,
    /// The error is the whole message for the user.
    engine: Result<Box<dyn Engine>, String>,
}

/// Starts commands. They share a temporary folder and, without network, a private loopback.
pub struct Sandbox {
    setup: Setup,
    choice: OnceLock<Choice>,
    sweeps: Mutex<Sweeps>,
    /// The drafts of the commands that are running, or that have not been looked at since.
    drafts: Mutex<Vec<Arc<Draft>>>,
}

impl Sandbox {
    /// Does no I/O.
    pub fn new(setup: Setup) -> Self {
        let sweeps = Mutex::new(Sweeps::new());
        Self { setup, choice: OnceLock::new(), sweeps, drafts: Mutex::default() }
    }

    /// The folders of git's hooks in a project, and the files that the links in them lead to.
    pub fn git_hooks(&self, project: &Path) -> Vec<PathBuf> {
        let folders = crate::git::Repository::find(&self.setup, project).hook_folders;
        let hooks = folders.iter().flat_map(|folder| crate::paths::entries(folder));
        let links = hooks.filter(|hook| hook.file_type().is_ok_and(|kind| kind.is_symlink()));
        let all = links.map(|link| link.path()).chain(folders.iter().cloned());
        all.map(|path| crate::paths::resolve(&path).path).collect()
    }

    /// The backend in use. The first call tries each with a real launch.
    pub fn backend(&self) -> Backend {
        self.choice().backend
    }

    /// What the backend cannot enforce, or why there is none, and what to do about it.
    pub fn caveat(&self) -> Option<String> {
        match &self.choice().engine {
            Ok(engine) => engine.caveat(),
            Err(reason) => Some(reason.clone()),
        }
    }

    /// Whether, without `edits`, writes to the project succeed and are then thrown away. Otherwise
    /// they fail. It can depend on the file system, so it speaks of the project last used so.
    pub fn discards_writes(&self) -> bool {
        self.choice().engine.as_ref().is_ok_and(|engine| engine.has_overlay(None))
    }

    /// Whether a command can be given the network host by host.
    pub fn has_proxy(&self) -> bool {
        self.choice().engine.as_ref().is_ok_and(|engine| engine.loopback().is_some())
    }

    /// Where a file that commands see at `inside` really is, or would be made, if that is in their
    /// private `/tmp`. Links that lead out of that folder are not followed.
    pub fn scratch_path(&self, inside: &Path) -> Option<PathBuf> {
        if !inside.starts_with("/tmp") {
            return None;
        }
        self.choice().engine.as_ref().ok()?.scratch_path(inside)
    }

    /// Starts a command under `policy`, or unconfined without one. Needs a tokio runtime.
    pub fn spawn(
        &self,
        mut launch: Launch,
        policy: Option<&Policy>,
    ) -> Result<Process, SandboxError> {
        std::fs::metadata(&launch.directory).map_err(SandboxError::prepare(&launch.directory))?;
        let Some(policy) = policy else {
            let keeps_strays = launch.keeps_strays;
            let command = launch.into_command();
            let start =
                || Process::start(command, Box::new(|| Ok(())), Sweep::default(), keeps_strays);
            return self.follow(true, None, start);
        };
        let engine = self.choice().engine.as_ref();
        let engine = engine.map_err(|reason| SandboxError::Unavailable(reason.clone()))?;
        let sweep = Sweep::marked(self.sweeps().mark);
        let mut layout = Layout::new(&self.setup, policy, &launch, &**engine, sweep)?;
        tracing::debug!(
            places = layout.places.len(),
            policy.edits,
            is_direct = layout.network,
            "confining a command"
        );
        let mut proxy = None;
        if let Some(gatekeeper) = policy.gatekeeper.clone().filter(|_| policy.network)
            && let Some(loopback) = engine.loopback()
        {
            let started = OpenProxy::start(gatekeeper, loopback, &mut launch, &self.setup.scratch);
            proxy = Some(started.map_err(SandboxError::Proxy)?);
        }
        layout.proxy = proxy.as_ref().map(|open| open.proxy.clone());
        let mut process =
            self.follow(layout.network, proxy, || engine.start(launch, &mut layout))?;
        process.closed_ports = std::mem::take(&mut layout.closed_ports);
        process.staged = std::mem::take(&mut layout.staged);
        process.drafts = std::mem::take(&mut layout.drafts);
        gremio_sys::lock(&self.drafts).extend(process.drafts.iter().cloned());
        if let Some(lifeline) = &process.lifeline {
            self.sweeps().add(std::mem::take(&mut layout.sweep), lifeline);
        }
        process.places = layout.into_places();
        Ok(process)
    }

    /// Starts a command, and ties it to the network that it has.
    #[cfg(target_os = "linux")]
    fn follow(
        &self,
        is_direct: bool,
        open: Option<OpenProxy>,
        start: impl FnOnce() -> Result<Process, SandboxError>,
    ) -> Result<Process, SandboxError> {
        let engine = self.choice.get().and_then(|choice| choice.engine.as_ref().ok());
        let loopback = engine.and_then(|engine| engine.loopback());
        let bridge = loopback.map(|Loopback::Private(bridge)| bridge);
        let proxy = open.as_ref().map(|open| open.proxy.clone());
        let mut ties = Ties::prepare(bridge.as_ref(), is_direct, proxy.is_some());
        let mut process = start()?;
        if let Some(supervisor) = process.supervisor_id() {
            ties.begin(supervisor, bridge.as_ref(), proxy);
        }
        process.ties = Some(ties);
        process.proxy = open;
        Ok(process)
    }

    #[cfg(target_os = "macos")]
    fn follow(
        &self,
        _is_direct: bool,
        open: Option<OpenProxy>,
        start: impl FnOnce() -> Result<Process, SandboxError>,
    ) -> Result<Process, SandboxError> {
        let mut process = start()?;
        let engine = self.choice.get().and_then(|choice| choice.engine.as_ref().ok());
        if let Some(Loopback::Shared(sessions)) = engine.and_then(|engine| engine.loopback())
            && let Some(session) = &process.session
        {
            sessions.add(session);
        }
        process.proxy = open;
        Ok(process)
    }

    /// What commands have done to their copies of git's settings and hooks since the last call.
    /// Those that are still running are checked too.
    pub fn take_proposals(&self) -> Vec<Proposal> {
        let mut proposals = Vec::new();
        gremio_sys::lock(&self.drafts).retain(|draft| {
            let is_in_use = Arc::strong_count(draft) > 1;
            proposals.extend(draft.take_proposals());
            is_in_use
        });
        proposals
    }

    /// What has been set aside since the last call. Commands that are still running are checked
    /// too.
    pub fn take_set_aside(&self) -> Vec<SetAside> {
        self.sweeps().take()
    }

    /// Tells the commands that are running that a person has agreed to a change of `path`.
    pub fn accept(&self, path: &Path) {
        self.sweeps().accept(path);
    }

    /// Gives a file its name back, once a person has agreed to it.
    pub fn put_back(&self, file: &SetAside) -> std::io::Result<()> {
        self.accept(&file.path);
        std::fs::rename(&file.moved_to, &file.path)
    }

    fn sweeps(&self) -> MutexGuard<'_, Sweeps> {
        gremio_sys::lock(&self.sweeps)
    }

    fn choice(&self) -> &Choice {
        self.choice.get_or_init(|| choose(&self.setup))
    }
}

fn choose(setup: &Setup) -> Choice {
    let mut failures = Vec::new();
    for (backend, probe) in ENGINES {
        if setup.only.is_none_or(|only| only == *backend) {
            let probed = probe(setup);
            tracing::debug!(%backend, works = probed.is_ok(), "tried a sandbox");
            match probed {
                Ok(engine) => return Choice { backend: *backend, engine: Ok(engine) },
                Err(failure) => failures.push(failure),
            }
        }
    }
    let failures = failures.join("; ");
    let automatic = "Set `sandbox = \"auto\"`";
    let reason = match setup.only {
        Some(Backend::None) => {
            format!("There is no sandbox, because it is turned off. {automatic} to turn it on.")
        }
        Some(only) if failures.is_empty() => {
            format!("There is no sandbox: this system does not have {only}. {automatic}.")
        }
        Some(_) => format!("There is no sandbox: {failures}. {automatic} to try the others."),
        None if cfg!(target_os = "linux") => format!(
            "There is no sandbox: {failures}. Install bubblewrap and allow it user namespaces, or \
             use Linux 6.2 or later with Landlock enabled."
        ),
        None => format!("There is no sandbox: {failures}. Run gremio outside any other sandbox."),
    };
    Choice { backend: Backend::None, engine: Err(reason) }
}
