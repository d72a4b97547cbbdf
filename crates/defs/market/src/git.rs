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
use gremio_sys::text;
use gremio_sys::text::sha256;

use crate::address::without_password;
use crate::files::is_litter;
use crate::origin::tree::{Node, Tree};
use crate::{Error, Result, Source};

/// These would point git at the repository of whatever started gremio, as in a hook.
const LOCAL: &str = "GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_OBJECT_DIRECTORY GIT_COMMON_DIR \
    GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_NAMESPACE GIT_PREFIX GIT_SHALLOW_FILE GIT_QUARANTINE_PATH";
const SETTINGS: [&str; 7] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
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

#[derive(Clone)]
pub(crate) struct Git {
    variables: Variables,
    pub folder: PathBuf,
}

impl Git {
    pub fn at(folder: &Path, places: &Places) -> Self {
        let mut variables = places.variables.clone();
        variables.retain(|name, _| !LOCAL.split_whitespace().any(|word| word == name));
        // Git passes its environment on to SSH and to credential helpers, which need no model's key.
        let own = places.variables.iter().filter(|(name, value)| is_gremios_secret(name, value));
        for (name, key) in own {
            variables.remove(name);
            let key = key.trim();
            variables.retain(|_, value| key.len() < SHORTEST_KEY || !value.contains(key));
        }
        Self { variables, folder: folder.into() }
    }

    fn start(&self, arguments: &[&str]) -> Result<Child> {
        let mut command = Command::new("git");
        command.current_dir(&self.folder).env_clear().envs(&self.variables).env("LC_ALL", "C");
        command.args(crate::source::is_bare_repository(&self.folder).then_some("--git-dir=."));
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(arguments);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
            .spawn()
            .map_err(|cause| Error::Unreachable(format!("cannot run git: {cause}; install it")))
    }

    /// Its output, with no final line end. The error is what git said.
    pub fn run(&self, arguments: &[&str]) -> Result<String> {
        self.feed(arguments, &[])
    }

    pub fn feed(&self, arguments: &[&str], input: &[u8]) -> Result<String> {
        let mut child = self.start(arguments)?;
        let stdin = child.stdin.take();
        let output = std::thread::scope(|scope| {
            // A failure to write shows in git's status.
            scope.spawn(move || stdin.map(|mut it| it.write_all(input)));
            child.wait_with_output()
        });
        let output = output.map_err(Error::reading(&self.folder))?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).trim_end().into());
        }
        let said = String::from_utf8_lossy(&output.stderr);
        let lines = said.lines().filter(|line| !line.starts_with("hint:"));
        let words = lines.flat_map(str::split_whitespace).filter(|it| *it != "fatal:");
        let words: Vec<String> = words.map(without_password).collect();
        Err(Error::Unreachable(text::one_line(&words.join(" "), 500)))
    }

    pub fn commit(&self, name: &str) -> Option<String> {
        self.run(&[
            "rev-parse",
            "--verify",
            "-q",
            "--end-of-options",
            &format!("{name}^{{commit}}"),
        ])
        .ok()
    }

    /// Takes the newest commit alone, where the server can give that.
    pub fn fetch(&self, url: &str, refspec: &str) -> Result<()> {
        let fetch =
            |depth: &str| self.run(&["fetch", "-q", "--no-tags", depth, "--", url, refspec]);
        match fetch("--depth=1") {
            Err(error) if error.to_string().contains("support shallow") => fetch("-q").map(drop),
            outcome => outcome.map(drop),
        }
    }

    pub fn fetch_history(&self, url: &str) -> Result<()> {
        let depth = if self.folder.join("shallow").exists() { "--unshallow" } else { "-q" };
        let all = ["+refs/heads/*:refs/all/heads/*", "+refs/tags/*:refs/all/tags/*"];
        self.run(&["fetch", "-q", "--no-tags", "--prune", depth, "--", url, all[0], all[1]])
            .map(drop)
    }

    /// For a repository whose `HEAD` names no branch, as after a first push under another name.
    pub fn likeliest_branch(&self, url: &str) -> Result<Option<String>> {
        let listed = self.run(&["ls-remote", "--heads", "--", url])?;
        let names = listed.lines().filter_map(|line| Some(line.split_once("\trefs/heads/")?.1));
        Ok(names.min_by_key(|it| (*it != "main", *it != "master")).map(String::from))
    }

    pub fn tree(&self, commit: &str) -> Result<Tree> {
        let listed = self.run(&["ls-tree", "-r", "-l", "-z", commit])?;
        let mut blobs = Blobs::new(self)?;
        let mut nodes = BTreeMap::new();
        for (facts, path) in listed.split('\0').filter_map(|it| it.split_once('\t')) {
            let facts: Vec<&str> = facts.split_whitespace().collect();
            let [mode, kind, id, size] = facts[..] else { continue };
            let size = size.parse().unwrap_or(0);
            let node = match (mode, kind) {
                _ if is_litter(path) => continue,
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
        let mut child = git.start(&["cat-file", "--batch=%(objectsize)"])?;
        let Some(output) = child.stdout.take() else { unreachable!("it is piped") };
        Ok(Self { child, output: BufReader::new(output) })
    }

    pub fn read(&mut self, id: &str) -> Result<Vec<u8>> {
        let mut exchange = || {
            self.child.stdin.as_mut()?.write_all(format!("{id}\n").as_bytes()).ok()?;
            let mut size = String::new();
            self.output.read_line(&mut size).ok()?;
            let mut bytes = vec![0; size.trim_end().parse::<usize>().ok()? + 1];
            self.output.read_exact(&mut bytes).ok()?;
            bytes.pop().map(|_| bytes)
        };
        let damaged = || {
            format!("git cannot read the object {id}; delete `market/git` in gremio's cache folder")
        };
        exchange().ok_or_else(|| Error::Unreachable(damaged()))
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
        let lock = fs::create_dir_all(&folder).and_then(|()| fs::File::open(&folder));
        let lock =
            lock.and_then(|lock| lock.lock().map(|()| lock)).map_err(Error::writing(&folder))?;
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
        if let Some(commit) = (is_id && name.len() >= 40).then(|| git.commit(name)).flatten() {
            return Ok(commit);
        }
        if self.is_offline {
            let missing = || {
                Error::Unreachable(format!("{address} is not in the cache, and gremio is offline"))
            };
            return git.commit(&kept).ok_or_else(missing);
        }
        let _ = fs::remove_file(git.folder.join(format!("{kept}.lock")));
        let fetch = |name: &str| git.fetch(url, &format!("+{name}:{kept}"));
        let failed = |error| Error::Unreachable(format!("cannot fetch {address}: {error}"));
        let absent = || Error::Usage(format!("{address} has no branch, tag or commit `{name}`"));
        match fetch(name) {
            Ok(()) => {}
            // Not every server hands out a commit by its id.
            Err(_) if is_id => {
                git.fetch_history(url).map_err(failed)?;
                return git.commit(name).ok_or_else(absent);
            }
            Err(error) if !error.to_string().contains("find remote ref") => {
                return Err(failed(error));
            }
            Err(_) if reference.is_some() => return Err(absent()),
            Err(_) => {
                let empty = || {
                    Error::Usage(format!("{address} is empty; `gremio publish NAME --to` it first"))
                };
                let branch = git.likeliest_branch(url).map_err(failed)?.ok_or_else(empty)?;
                fetch(&format!("refs/heads/{branch}")).map_err(failed)?;
            }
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
