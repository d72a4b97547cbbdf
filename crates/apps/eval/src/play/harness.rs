//! Another harness's program, confined to a trial's copy of the project.

use std::fs::File;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use gremio_catalog::{Catalog, Places};
use gremio_sandbox::{Launch, Policy, Process, Sandbox};
use tokio::net::unix::pipe;
use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::{Error, Result};

/// Words of a program's name that say nothing of whose it is.
const PLAIN_WORDS: &str = "acp agent code cli node npx bun bunx uv uvx python python3 sh bash env";

#[derive(Clone, Debug)]
pub struct Harness {
    pub name: String,
    program: PathBuf,
    arguments: Vec<String>,
    has_opened: Arc<Mutex<bool>>,
}

/// Keeps other trials from starting the harness, until it has opened a session or failed to.
pub(super) struct FirstStart(OwnedMutexGuard<bool>);

impl FirstStart {
    pub fn succeeded(mut self) {
        *self.0 = true;
    }
}

pub(super) struct Running {
    pub process: Process,
    pub input: pipe::Sender,
    pub output: pipe::Receiver,
    _sandbox: Sandbox,
}

impl Harness {
    /// A command line that speaks the Agent Client Protocol. `None` for `gremio`, which needs none.
    pub fn parse(line: &str, places: &Places) -> Result<Option<Self>> {
        let refuse = |cause: &str| Error::Usage(format!("--harness `{line}` {cause}"));
        let words = shlex::split(line).ok_or_else(|| refuse("has a quote that is not closed"))?;
        let (first, rest) =
            words.split_first().ok_or_else(|| refuse("is empty; name a program"))?;
        if first == "gremio" && rest.is_empty() {
            return Ok(None);
        }
        let mut folders = std::env::split_paths(places.variable("PATH").unwrap_or("/usr/bin:/bin"));
        let program = if first.contains('/') {
            Some(places.absolute(first, &places.cwd)).filter(|it| it.is_file())
        } else {
            folders.find_map(|it| Some(places.cwd.join(it).join(first)).filter(|it| it.is_file()))
        };
        let program =
            program.ok_or_else(|| refuse("names no program; install it, or give its path"))?;
        // A trial starts elsewhere, so a script that is named from here needs its whole path.
        let placed = |word: &String| {
            let path = places.absolute(word, &places.cwd);
            if path.is_file() && word.contains(['/', '.']) {
                path.to_string_lossy().into()
            } else {
                word.clone()
            }
        };
        let mut arguments: Vec<String> = rest.iter().map(placed).collect();
        let stems = words
            .iter()
            .filter(|word| !word.starts_with('-'))
            .filter_map(|word| Path::new(word).file_stem()?.to_str());
        let mut parts = stems.flat_map(|it| it.split(|c: char| !c.is_alphanumeric()));
        let name =
            parts.find(|it| it.len() > 1 && !PLAIN_WORDS.split(' ').any(|plain| plain == *it));
        let name = name.unwrap_or("harness").to_lowercase();
        if arguments.is_empty() && ["opencode", "gremio"].contains(&&*name) {
            arguments.push("acp".into());
        }
        Ok(Some(Self { name, program, arguments, has_opened: Arc::default() }))
    }

    /// A harness may set up its home when it first starts, and two that do so at once can crash,
    /// as OpenCode's migrations do. `None` once that is over.
    pub(super) async fn wait_to_start(&self) -> Option<FirstStart> {
        Some(FirstStart(self.has_opened.clone().lock_owned().await)).filter(|it| !*it.0)
    }

    /// It has the network and the user's keys, since it calls its own provider. Of the home folder,
    /// it may write only to the folders that are named after it.
    pub(super) fn start(&self, catalog: &Catalog, log: File) -> io::Result<Running> {
        let places = &catalog.places;
        let user = Places::new(places.variables.clone(), &places.home, &places.cwd);
        let state = places
            .variable("XDG_STATE_HOME")
            .map_or(places.home.join(".local/state"), PathBuf::from);
        let mut own = [&user.data, &user.cache, &user.config]
            .map(|it| it.with_file_name(&self.name))
            .to_vec();
        own.push(state.join(&self.name));
        own.iter().try_for_each(fs::create_dir_all)?;
        own.push(places.home.join(format!(".{}", self.name)));

        let hard_limits = places.hard_limits.as_deref().cloned().unwrap_or_default();
        let is_own = |path: &PathBuf| own.iter().any(|it| path.starts_with(it));
        let sealed = gremio_host::sealed(&user);
        let mut hidden = hard_limits.hidden;
        hidden.retain(|path| !sealed.contains(path));
        hidden.extend(sealed.into_iter().filter(|it| !is_own(it)));
        let mut writable = catalog.settings.sandbox_writable.clone();
        writable.retain(|path| !hard_limits.read_only.iter().any(|it| path.starts_with(it)));
        writable.extend(own);
        let project = places.root.clone();
        let read_only = hard_limits.read_only;
        let policy = Policy {
            project,
            edits: true,
            network: true,
            only_reads: false,
            writable,
            read_only,
            hidden,
        };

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
        };
        Ok(Running {
            process: sandbox.spawn(launch, Some(&policy)).map_err(io::Error::other)?,
            input: pipe::Sender::from_owned_fd(OwnedFd::from(input))?,
            output: pipe::Receiver::from_owned_fd(OwnedFd::from(output))?,
            _sandbox: sandbox,
        })
    }
}
