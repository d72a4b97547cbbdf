//! Another harness's program, confined to a trial's copy of the project.

use std::fs::File;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use gremio_catalog::{Catalog, Places};
use gremio_sandbox::{Launch, Policy, Process, Sandbox};
use gremio_sys::programs;
use tokio::net::unix::pipe;
use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::{Error, Result};

/// Words of a command line that say nothing of which harness it starts.
const GENERIC_WORDS: [&str; 15] = [
    "acp", "agent", "code", "cli", "node", "npx", "bun", "bunx", "uv", "uvx", "python", "python3",
    "sh", "bash", "env",
];
/// These harnesses speak the protocol under the subcommand `acp`, which a person may leave out.
const WITH_ACP_SUBCOMMAND: [&str; 2] = ["opencode", "gremio"];

/// A program that speaks the Agent Client Protocol.
#[derive(Clone, Debug)]
pub struct Harness {
    pub name: String,
    program: PathBuf,
    arguments: Vec<String>,
    has_opened_a_session: Arc<Mutex<bool>>,
}

/// What is wrong with a harness's command line. The message completes "--harness `LINE` …".
#[derive(Debug, thiserror::Error)]
pub enum HarnessLineError {
    #[error("has a quote that is not closed")]
    UnclosedQuote,
    #[error("is empty; name a program")]
    Empty,
    #[error("names no program; install it, or give its path")]
    NoProgram,
}

/// Keeps other trials from starting the harness, until it has opened a session or failed to.
pub(super) struct FirstStart {
    has_opened_a_session: OwnedMutexGuard<bool>,
}

impl FirstStart {
    pub fn succeeded(mut self) {
        *self.has_opened_a_session = true;
    }
}
pub(super) struct RunningHarness {
    pub process: Process,
    pub input: pipe::Sender,
    pub output: pipe::Receiver,
    _sandbox: Sandbox,
}

fn is_inside_any(path: &Path, folders: &[PathBuf]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}

/// The person typed the name, so relative folders of `PATH` count, as they do in their shell.
fn find_program(name: &str, places: &Places) -> Option<PathBuf> {
    if name.contains('/') {
        return Some(places.absolute(name, &places.cwd)).filter(|path| path.is_file());
    }
    let folders = std::env::split_paths(places.variable("PATH").unwrap_or("/usr/bin:/bin"));
    programs::find_in(name, folders.map(|folder| places.cwd.join(folder)))
}

/// A trial starts elsewhere, so an argument that names a script from here needs its whole path.
fn with_absolute_path(argument: &str, places: &Places) -> String {
    let path = places.absolute(argument, &places.cwd);
    if path.is_file() && argument.contains(['/', '.']) {
        path.to_string_lossy().into()
    } else {
        argument.into()
    }
}

/// The first word of a command line that tells which harness it starts.
fn harness_name(words: &[String]) -> String {
    let name = words
        .iter()
        .filter(|word| !word.starts_with('-'))
        .filter_map(|word| Path::new(word).file_stem()?.to_str())
        .flat_map(|stem| stem.split(|c: char| !c.is_alphanumeric()))
        .find(|part| part.len() > 1 && !GENERIC_WORDS.contains(part));
    name.unwrap_or("harness").to_lowercase()
}

impl Harness {
    /// Reads a command line. Returns `None` for `gremio`, which runs trials in this process.
    pub fn parse(line: &str, places: &Places) -> Result<Option<Self>> {
        let refusal = |source| Error::HarnessLine { line: line.into(), source };
        let words = shlex::split(line).ok_or_else(|| refusal(HarnessLineError::UnclosedQuote))?;
        let (first, rest) = words.split_first().ok_or_else(|| refusal(HarnessLineError::Empty))?;
        if first == "gremio" && rest.is_empty() {
            return Ok(None);
        }
        let program =
            find_program(first, places).ok_or_else(|| refusal(HarnessLineError::NoProgram))?;
        let mut arguments: Vec<String> =
            rest.iter().map(|word| with_absolute_path(word, places)).collect();
        let name = harness_name(&words);
        if arguments.is_empty() && WITH_ACP_SUBCOMMAND.contains(&name.as_str()) {
            arguments.push("acp".into());
        }
        Ok(Some(Self { name, program, arguments, has_opened_a_session: Arc::default() }))
    }

    /// A harness may set up its home when it first starts, and two that do so at once can crash, as
    /// OpenCode's migrations do. This returns `None` once that danger is over.
    pub(super) async fn wait_to_start(&self) -> Option<FirstStart> {
        let has_opened_a_session = self.has_opened_a_session.clone().lock_owned().await;
        if *has_opened_a_session { None } else { Some(FirstStart { has_opened_a_session }) }
    }

    /// The harness has the network and the user's keys, since it calls its own provider. Of the
    /// home folder, it may write only to the folders that are named after it.
    fn policy(&self, catalog: &Catalog) -> io::Result<Policy> {
        let places = &catalog.places;
        // The trial's own places have another data folder than the user's.
        let user_places = Places::new(places.variables.clone(), &places.home, &places.cwd);
        let own_folders = self.create_own_folders(&user_places)?;
        let hard_limits = places.hard_limits.as_deref().cloned().unwrap_or_default();

        // Gremio's secrets are hidden, unless the harness is another gremio, which needs them.
        let secrets = gremio_host::sealed(&user_places);
        let mut hidden = hard_limits.hidden;
        hidden.retain(|path| !secrets.contains(path));
        hidden.extend(secrets.into_iter().filter(|path| !is_inside_any(path, &own_folders)));

        let mut writable = catalog.settings.sandbox_writable.clone();
        writable.retain(|path| !is_inside_any(path, &hard_limits.read_only));
        writable.extend(own_folders);
        Ok(Policy {
            project: places.root.clone(),
            edits: true,
            network: true,
            writable,
            read_only: hard_limits.read_only,
            hidden,
            ..Policy::default()
        })
    }

    /// Returns the harness's folders in the user's home, and creates those that follow XDG.
    fn create_own_folders(&self, user_places: &Places) -> io::Result<Vec<PathBuf>> {
        let state = match user_places.variable("XDG_STATE_HOME") {
            Some(folder) => PathBuf::from(folder),
            None => user_places.home.join(".local/state"),
        };
        let mut folders = vec![
            user_places.data.with_file_name(&self.name),
            user_places.cache.with_file_name(&self.name),
            user_places.config.with_file_name(&self.name),
            state.join(&self.name),
        ];
        for folder in &folders {
            fs::create_dir_all(folder)?;
        }
        folders.push(user_places.home.join(format!(".{}", self.name)));
        Ok(folders)
    }

    /// Starts the harness in a sandbox, with its standard error going to `log`.
    pub(super) fn start(&self, catalog: &Catalog, log: File) -> io::Result<RunningHarness> {
        let places = &catalog.places;
        let policy = self.policy(catalog)?;
        let sandbox = super::sandbox(catalog);
        let (stdin, input) = io::pipe()?;
        let (output, stdout) = io::pipe()?;
        let mut variables = places.variables.clone();
        variables.insert("PWD".into(), places.cwd.to_string_lossy().into());
        let launch = Launch {
            program: self.program.clone(),
            arguments: self.arguments.clone(),
            directory: places.cwd.clone(),
            variables,
            stdin: stdin.into(),
            stdout: stdout.into(),
            stderr: log.into(),
            keeps_strays: false,
        };
        Ok(RunningHarness {
            process: sandbox.spawn(launch, Some(&policy)).map_err(io::Error::other)?,
            input: pipe::Sender::from_owned_fd(OwnedFd::from(input))?,
            output: pipe::Receiver::from_owned_fd(OwnedFd::from(output))?,
            _sandbox: sandbox,
        })
    }
}
