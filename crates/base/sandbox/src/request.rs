//! What a caller asks for.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use crate::Gatekeeper;

/// The mechanism that confines commands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    Bubblewrap,
    Landlock,
    Seatbelt,
    None,
}

impl Backend {
    /// The backend that has this name in the `sandbox` setting.
    pub fn named(name: &str) -> Self {
        let all = [Self::Bubblewrap, Self::Landlock, Self::Seatbelt];
        all.into_iter().find(|backend| backend.to_string() == name).unwrap_or(Self::None)
    }
}

impl fmt::Display for Backend {
    /// Writes the name that the `sandbox` setting uses.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Bubblewrap => "bubblewrap",
            Self::Landlock => "landlock",
            Self::Seatbelt => "seatbelt",
            Self::None => "none",
        })
    }
}

/// What all of a sandbox's commands share.
#[derive(Clone)]
pub struct Setup {
    pub home: PathBuf,
    /// Gremio's environment, read for `PATH` and the places of caches. It never reaches a command.
    pub variables: BTreeMap<String, String>,
    /// A private folder that the caller removes. The sandbox uses `tmp`, `build`, `bin`, `ssh`
    /// and `drafts` inside it.
    pub scratch: PathBuf,
    /// The one backend to try; `None` picks the best that works.
    pub only: Option<Backend>,
}

impl Setup {
    /// The absolute path in a variable, else `default` under the home folder.
    pub(crate) fn folder(&self, variable: &str, default: &str) -> PathBuf {
        self.path_in(variable).unwrap_or_else(|| self.home.join(default))
    }

    pub(crate) fn path_in(&self, variable: &str) -> Option<PathBuf> {
        self.variables.get(variable).map(PathBuf::from).filter(|path| path.is_absolute())
    }

    pub(crate) fn find_program(&self, name: &str) -> Option<PathBuf> {
        gremio_sys::programs::find(name, self.variables.get("PATH").map(String::as_str))
    }
}

/// What one command may do. Where paths nest, the deeper one decides; on one path, the stricter.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub project: PathBuf,
    /// When false, nothing in the project changes, whatever `writable` lists.
    pub edits: bool,
    pub network: bool,
    /// With this, its `network` is only what this admits through the proxy. Where the sandbox
    /// [has no proxy](crate::Sandbox::has_proxy), it is none.
    pub gatekeeper: Option<Arc<dyn Gatekeeper>>,
    /// The host's Unix sockets, or folders of them, that it may use without the host's network.
    pub sockets: Vec<PathBuf>,
    /// Whether it may ask the keychain of macOS for passwords.
    pub keychain: bool,
    pub git_changes: GitChanges,
    /// Whether the command is known to download nothing, which spares it some set-up.
    pub only_reads: bool,
    /// More places to write. One that does not exist is skipped.
    pub writable: Vec<PathBuf>,
    /// Paths that stay unchanged even inside writable places. They need not exist.
    pub read_only: Vec<PathBuf>,
    /// Files or folders that cannot be read. They need not exist.
    pub hidden: Vec<PathBuf>,
}

/// What a command may do to git's settings, hooks and list of worktrees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum GitChanges {
    #[default]
    None,
    /// It changes copies, where it can be given some. See [`Sandbox::take_proposals`].
    ///
    /// [`Sandbox::take_proposals`]: crate::Sandbox::take_proposals
    Proposed,
    /// The same, for a line that runs nothing but git. Where it cannot be given a copy, it writes
    /// the real settings, and its version is then [set aside](crate::SetAside).
    ProposedByGit,
    /// The same, and git may also remove and move the worktrees that it can write to.
    ProposedWithWorktrees,
}

/// One command.
pub struct Launch {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    pub directory: PathBuf,
    /// The whole environment. A confined command also gets the sandbox's `TMPDIR`.
    pub variables: BTreeMap<String, String>,
    pub stdin: Stdio,
    pub stdout: Stdio,
    pub stderr: Stdio,
    /// Whether the processes that outlive the main one go on, until the caller ends them.
    pub keeps_strays: bool,
}

impl Launch {
    /// Java ignores `TMPDIR`, which matters where `/tmp` itself is not writable.
    pub(crate) fn point_java_at(&mut self, temp: &Path) {
        self.add_java_option(&format!("-Djava.io.tmpdir=\"{}\"", temp.display()));
    }

    /// The user's own options come later, so they win.
    pub(crate) fn add_java_option(&mut self, option: &str) {
        let options = self.variables.entry("JAVA_TOOL_OPTIONS".into()).or_default();
        *options = format!("{option} {options}").trim_end().into();
    }

    pub(crate) fn into_command(self) -> Command {
        let mut command = Command::new(self.program);
        command.args(self.arguments).current_dir(self.directory).env_clear().envs(self.variables);
        command.stdin(self.stdin).stdout(self.stdout).stderr(self.stderr);
        command
    }
}
