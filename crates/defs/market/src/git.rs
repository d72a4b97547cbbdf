//! The user's own git, with their credentials, on bare repositories.
//!
//! Nothing is ever checked out, so no filter or hook that a source names can run.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use gremio_catalog::{Places, Variables, credentials};
use gremio_llm::SERVICES;
use gremio_sys::text::sha256;
use gremio_sys::{git, text};

use crate::address::without_password;
use crate::error::{UnreachableError, UsageError};
use crate::fetch::tree::{Node, Tree};
use crate::files::is_tool_leftover;
use crate::{Error, Result, Source};

/// These variables would point git at the repository of whatever started gremio, as in a hook.
const LOCAL: &str = "GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_OBJECT_DIRECTORY GIT_COMMON_DIR \
    GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_NAMESPACE GIT_PREFIX GIT_SHALLOW_FILE GIT_QUARANTINE_PATH";
const SETTINGS: [&str; 5] = [
    "protocol.ext.allow=never",
    "gc.auto=0",
    "maintenance.auto=false",
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=60",
];

/// A shorter key, such as `x` for a local server, would be found in any variable.
const SHORTEST_KEY: usize = 8;

fn is_gremios_secret(name: &str, value: &str) -> bool {
    let is_providers = SERVICES.iter().any(|service| {
        service.key_variables.contains(&name) || service.token_variable == Some(name)
    });
    let is_own = name.starts_with("GREMIO_") || ["HF_TOKEN", "PGPASSWORD"].contains(&name);
    is_providers || (is_own && credentials::is_withheld(name, value))
}

/// Why git failed. Only its own words tell some failures apart, and they are read in one place.
#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("cannot run git: {0}; install it")]
    Missing(#[source] std::io::Error),
    #[error("cannot read git's output: {0}")]
    Output(#[source] std::io::Error),
    /// The server cannot send a commit without its history.
    #[error("{message}")]
    NoShallowFetch { message: String },
    /// The repository has no such branch or tag.
    #[error("{message}")]
    UnknownRef { message: String },
    /// Another process holds the lock of a branch.
    #[error("{message}")]
    Locked { message: String },
    #[error("{message}")]
    Failed { message: String },
}

impl From<git::GitError> for GitError {
    fn from(error: git::GitError) -> Self {
        let message = match error {
            git::GitError::Missing(source) => return Self::Missing(source),
            git::GitError::Output(source) => return Self::Output(source),
            git::GitError::Failed { message, .. } => fit_to_show(&message),
        };
        if message.contains("support shallow") {
            Self::NoShallowFetch { message }
        } else if message.contains("find remote ref") {
            Self::UnknownRef { message }
        } else if message.contains("lock") {
            Self::Locked { message }
        } else {
            Self::Failed { message }
        }
    }
}

/// What git said, on one line, without its hints and without passwords.
fn fit_to_show(stderr: &str) -> String {
    let lines = stderr.lines().filter(|line| !line.starts_with("hint:"));
    let words = lines.flat_map(str::split_whitespace).filter(|word| *word != "fatal:");
    let words: Vec<String> = words.map(without_password).collect();
    text::one_line(&words.join(" "), 500)
}

#[derive(Clone)]
pub(crate) struct Git {
    variables: Variables,
    pub folder: PathBuf,
}

impl Git {
    pub fn at(folder: &Path, places: &Places) -> Self {
        let mut variables = places.variables.clone();
        variables.retain(|name, _| !LOCAL.split_whitespace().any(|word| word == name));
        // Git passes its environment on to SSH and credential helpers, which need no model's key.
        let own = places.variables.iter().filter(|(name, value)| is_gremios_secret(name, value));
        for (name, key) in own {
            variables.remove(name);
            let key = key.trim();
            variables.retain(|_, value| key.len() < SHORTEST_KEY || !value.contains(key));
        }
        Self { variables, folder: folder.into() }
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = git::command(&self.variables);
        // `GitError` tells failures apart by their English words.
        command.current_dir(&self.folder).env("LC_ALL", "C");
        if crate::source::is_bare_repository(&self.folder) {
            command.arg("--git-dir=.");
        }
        for setting in SETTINGS {
            command.args(["-c", setting]);
        }
        command.args(arguments);
        command
    }

    /// Returns git's output, with no final line end.
    pub fn run(&self, arguments: &[&str]) -> Result<String, GitError> {
        self.run_with_input(arguments, &[])
    }

    pub fn run_with_input(&self, arguments: &[&str], input: &[u8]) -> Result<String, GitError> {
        let output = git::output(&mut self.command(arguments), input)?;
        Ok(String::from_utf8_lossy(&output).trim_end().into())
    }

    /// The id of the commit that `name` stands for, if there is one.
    pub fn commit(&self, name: &str) -> Option<String> {
        let commit = format!("{name}^{{commit}}");
        self.run(&["rev-parse", "--verify", "-q", "--end-of-options", &commit]).ok()
    }

    /// Fetches the newest commit alone, where the server can give that.
    pub fn fetch(&self, url: &str, refspec: &str) -> Result<(), GitError> {
        match self.run(&["fetch", "-q", "--no-tags", "--depth=1", "--", url, refspec]) {
            Err(GitError::NoShallowFetch { .. }) => {
                tracing::debug!("the server gives no shallow fetch, so the history is fetched");
                self.run(&["fetch", "-q", "--no-tags", "--", url, refspec]).map(drop)
            }
            outcome => outcome.map(drop),
        }
    }
    pub fn fetch_history(&self, url: &str) -> Result<(), GitError> {
        let depth = if self.folder.join("shallow").exists() { "--unshallow" } else { "-q" };
        let all = ["+refs/heads/*:refs/all/heads/*", "+refs/tags/*:refs/all/tags/*"];
        self.run(&["fetch", "-q", "--no-tags", "--prune", depth, "--", url, all[0], all[1]])
            .map(drop)
    }

    /// Guesses the main branch where `HEAD` names none, as after a first push under another name.
    pub fn likeliest_branch(&self, url: &str) -> Result<Option<String>, GitError> {
        let listed = self.run(&["ls-remote", "--heads", "--", url])?;
        let names = listed.lines().filter_map(|line| line.split("\trefs/heads/").nth(1));
        Ok(names.min_by_key(|name| (*name != "main", *name != "master")).map(String::from))
    }

    pub fn tree(&self, commit: &str) -> Result<Tree> {
        let listed = self.run(&["ls-tree", "-r", "-l", "-z", commit])?;
        let mut blobs = Blobs::new(self)?;
        let mut nodes = BTreeMap::new();
        for (facts, path) in listed.split('\0').filter_map(|line| line.split_once('\t')) {
            let facts: Vec<&str> = facts.split_whitespace().collect();
            let [mode, kind, id, size] = facts[..] else { continue };
            let size = size.parse().unwrap_or(0);
            let node = match (mode, kind) {
                _ if is_tool_leftover(path) => continue,
                ("120000", _) if size < 4096 => {
                    Node::Link(String::from_utf8_lossy(&blobs.read(id)?).into())
                }
                (_, "blob") => Node::Blob { id: id.into(), size, executable: mode == "100755" },
                _ => Node::Submodule,
            };
            nodes.insert(path.to_string(), node);
        }
        Ok(Tree::in_git(nodes, blobs))
    }
}

/// A running `git cat-file`.
pub(crate) struct Blobs {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Blobs {
    fn new(git: &Git) -> Result<Self> {
        let mut command = git.command(&["cat-file", "--batch=%(objectsize)"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(GitError::Missing)?;
        let Some(output) = child.stdout.take() else { unreachable!("it is piped") };
        Ok(Self { child, output: BufReader::new(output) })
    }

    pub fn read(&mut self, id: &str) -> Result<Vec<u8>> {
        self.request(id).ok_or_else(|| UnreachableError::DamagedObject { id: id.into() }.into())
    }

    fn request(&mut self, id: &str) -> Option<Vec<u8>> {
        self.child.stdin.as_mut()?.write_all(format!("{id}\n").as_bytes()).ok()?;
        let mut header = String::new();
        self.output.read_line(&mut header).ok()?;
        let size: usize = header.trim_end().parse().ok()?;
        // A line feed follows the content.
        let mut bytes = vec![0; size + 1];
        self.output.read_exact(&mut bytes).ok()?;
        bytes.truncate(size);
        Some(bytes)
    }
}

impl Drop for Blobs {
    fn drop(&mut self) {
        // Closing its input ends it.
        let _ = self.child.wait();
    }
}

/// The cached copy of one repository, which no other gremio changes while this exists.
pub(crate) struct Mirror<'a> {
    pub git: Git,
    source: &'a Source,
    is_offline: bool,
    _lock: fs::File,
}

impl<'a> Mirror<'a> {
    pub fn open(
        cache: &Path,
        source: &'a Source,
        places: &Places,
        is_offline: bool,
    ) -> Result<Self> {
        let folder = cache.join(&sha256(source.address())[..24]);
        let lock = crate::files::lock_folder(&folder)?;
        let git = Git::at(&folder, places);
        // What a killed git left would stop every later one.
        for stale in ["shallow.lock", "packed-refs.lock", "config.lock", "HEAD.lock"] {
            let _ = fs::remove_file(folder.join(stale));
        }
        if !crate::source::is_bare_repository(&folder) {
            git.run(&["init", "-q", "--bare", "--template=", "."])?;
        }
        Ok(Self { git, source, is_offline: is_offline && source.path().is_none(), _lock: lock })
    }

    /// The commit that a branch, a tag or the start of a commit's id stands for now.
    pub fn resolve(&self, reference: Option<&str>) -> Result<String> {
        let git = &self.git;
        let url = &self.source.location;
        let name = reference.unwrap_or("HEAD");
        let is_id = name.len() >= 7 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        let kept = format!("refs/gremio/{}", &sha256(name)[..24]);
        let address = self.source.address();
        if is_id
            && name.len() >= 40
            && let Some(commit) = git.commit(name)
        {
            return Ok(commit);
        }
        if self.is_offline {
            let missing =
                || Error::Unreachable(UnreachableError::NotCached { address: address.to_string() });
            return git.commit(&kept).ok_or_else(missing);
        }
        let _ = fs::remove_file(git.folder.join(format!("{kept}.lock")));
        let fetch = |name: &str| git.fetch(url, &format!("+{name}:{kept}"));
        let failed = |error| {
            Error::Unreachable(UnreachableError::Fetch {
                source: error,
                address: address.to_string(),
            })
        };
        let absent = || {
            Error::Usage(UsageError::UnknownRef {
                address: address.to_string(),
                name: name.to_string(),
            })
        };
        match fetch(name) {
            Ok(()) => {}
            // Not every server hands out a commit by its id.
            Err(_) if is_id => {
                git.fetch_history(url).map_err(failed)?;
                return git.commit(name).ok_or_else(absent);
            }
            Err(GitError::UnknownRef { .. }) if reference.is_some() => return Err(absent()),
            Err(GitError::UnknownRef { .. }) => {
                let empty =
                    || Error::Usage(UsageError::EmptyRepository { address: address.to_string() });
                let branch = git.likeliest_branch(url).map_err(failed)?.ok_or_else(empty)?;
                fetch(&format!("refs/heads/{branch}")).map_err(failed)?;
            }
            Err(error) => return Err(failed(error)),
        }
        git.commit(&kept).ok_or_else(absent)
    }

    /// The commits up to `head` that changed a file, the newest first.
    pub fn changes(&self, head: &str, path: &str) -> Result<Vec<String>> {
        if !self.is_offline {
            self.git.fetch_history(&self.source.location)?;
        }
        let listed = self.git.run(&["--literal-pathspecs", "rev-list", head, "--", path])?;
        Ok(listed.lines().map(String::from).collect())
    }
}
