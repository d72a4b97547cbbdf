//! Tells a command's git to keep quiet about the files that the model may not read.
//!
//! The kernel can hide a file, but not the versions of it that are in git's objects. So git is
//! given attributes that make those files binary, which keeps their lines out of every diff, log
//! and search. It is also given ignore rules, so that `git add` passes over the hidden files that
//! it does not track.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{fs, io};

use gremio_catalog::permission::{Policy, Verdict};
use gremio_catalog::{Places, Variables};
use gremio_checkout::Git;
use gremio_sys::{files, lock, text};

use super::denied_lines::{DeniedLines, KnownLines};

/// The files that `is_env_file` names.
const ENV_FILE_ATTRIBUTES: &str = "*.env -diff\n.env.* -diff\n\
    .env*.example !diff\n.env*.sample !diff\n.env*.template !diff\n.env*.dist !diff\n";

pub(crate) struct Repositories {
    /// What is known of each repository, by the top of its checkout.
    known: Mutex<HashMap<PathBuf, Repository>>,
    /// Where the files that git is given are written.
    folder: PathBuf,
    lines: KnownLines,
}

struct Repository {
    /// The user's own files of attributes and of ignore rules, which ours take the place of.
    attributes_file: PathBuf,
    excludes_file: PathBuf,
    /// Every file name in the history of `tips`.
    names: BTreeSet<PathBuf>,
    tips: Vec<u8>,
}

/// Settings for one command's git.
#[derive(Default)]
pub(crate) struct GitSettings {
    /// Each setting's key, and the file that is its value.
    files: Vec<(&'static str, PathBuf)>,
}

impl Repositories {
    pub fn new(folder: PathBuf) -> Self {
        Self { known: Mutex::default(), folder, lines: KnownLines::default() }
    }

    /// The denied files that any commit has held, whether or not they exist now.
    pub fn denied_in_history(&self, git: &Git, rules: &Policy, places: &Places) -> Vec<PathBuf> {
        if !rules.denies_some("read") {
            return Vec::new();
        }
        let mut repositories = lock(&self.known);
        let repository = open(&mut repositories, git, places);
        repository.read_new_commits(git, places);
        let may_deny = rules.may_deny("read");
        let is_denied = |path: &&PathBuf| {
            may_deny(path) && rules.judge_real_path("read", path).verdict == Verdict::Deny
        };
        repository.names.iter().filter(is_denied).cloned().collect()
    }

    /// What a command may not print of these denied files.
    pub fn lines_of(
        &self,
        git: Git,
        places: &Places,
        files: Vec<PathBuf>,
        with_history: bool,
    ) -> Option<DeniedLines> {
        let tips = lock(&self.known).get(&places.root)?.tips.clone();
        self.lines.of(git, &places.root, files, &tips, with_history)
    }

    /// `hidden` are files and folders of the project. Unless the rules let the model read `.env`
    /// files, those are kept out of diffs as well.
    pub fn settings(
        &self,
        git: &Git,
        rules: &Policy,
        places: &Places,
        hidden: &[PathBuf],
    ) -> io::Result<GitSettings> {
        let mut repositories = lock(&self.known);
        let repository = open(&mut repositories, git, places);
        let users = |file: &Path| [fs::read(file).unwrap_or_default(), b"\n".into()].concat();
        let mut attributes = users(&repository.attributes_file);
        let mut excludes = users(&repository.excludes_file);
        if rules.judge_real_path("read", &places.root.join(".env")).verdict != Verdict::Allow {
            attributes.extend(ENV_FILE_ATTRIBUTES.as_bytes());
        }
        for path in hidden {
            let pattern = pattern(path, &places.root);
            attributes.extend([&pattern[..], b" -diff\n", &pattern, b"/** -diff\n"].concat());
            excludes.extend([&pattern[..], b"\n"].concat());
        }
        let mut files = vec![("core.attributesFile", self.save(&attributes)?)];
        if !hidden.is_empty() {
            files.push(("core.excludesFile", self.save(&excludes)?));
        }
        Ok(GitSettings { files })
    }

    /// The file is named for its content, so commands that run at once can share the folder.
    fn save(&self, content: &[u8]) -> io::Result<PathBuf> {
        let file = self.folder.join(text::fingerprint([content], 24));
        if !file.exists() {
            files::create_private_folder(&self.folder)?;
            files::replace_cached(&file, content)?;
        }
        Ok(file)
    }
}

fn open<'a>(
    repositories: &'a mut HashMap<PathBuf, Repository>,
    git: &Git,
    places: &Places,
) -> &'a mut Repository {
    repositories.entry(places.root.clone()).or_insert_with(|| Repository::open(git, places))
}

impl Repository {
    fn open(git: &Git, places: &Places) -> Self {
        let config = places.variable("XDG_CONFIG_HOME").filter(|folder| folder.starts_with('/'));
        let usual = config.map_or_else(|| places.home.join(".config"), PathBuf::from).join("git");
        let mut repository = Self {
            attributes_file: usual.join("attributes"),
            excludes_file: usual.join("ignore"),
            names: BTreeSet::new(),
            tips: Vec::new(),
        };
        let keys = r"^core\.(attributes|excludes)file$";
        let listed = git.run(&places.root, &["config", "-z", "--path", "--get-regexp", keys], b"");
        for setting in listed.unwrap_or_default().split(|byte| *byte == 0) {
            let file =
                |key: &[u8]| Some(places.root.join(OsStr::from_bytes(setting.strip_prefix(key)?)));
            if let Some(file) = file(b"core.attributesfile\n") {
                repository.attributes_file = file;
            } else if let Some(file) = file(b"core.excludesfile\n") {
                repository.excludes_file = file;
            }
        }
        repository
    }

    /// Reads only the commits that have come since the last call. A long history takes seconds to
    /// read, so its names are cached for later runs too, after its tips and each after a NUL.
    fn read_new_commits(&mut self, git: &Git, places: &Places) {
        let root = &places.root;
        let list = ["rev-list", "--no-walk", "--all", "--reflog"];
        let Ok(tips) = git.run(root, &list, b"") else { return };
        let name = text::fingerprint([root.as_os_str().as_bytes()], 24);
        let cache = places.cache.join("git").join(name);
        if self.tips.is_empty()
            && let Ok(cached) = fs::read(&cache)
        {
            let mut parts = cached.split(|byte| *byte == 0);
            self.tips = parts.next().unwrap_or_default().into();
            self.names.extend(parts.map(|name| root.join(OsStr::from_bytes(name))));
        }
        if tips == self.tips {
            return;
        }
        let mut revisions = tips.clone();
        for known in self.tips.split_inclusive(|byte| *byte == b'\n') {
            revisions.extend([b"^", known].concat());
        }
        let log = [
            "log",
            "--ignore-missing",
            "--stdin",
            "--no-show-signature",
            "--format=",
            "--name-only",
            "--no-renames",
            "--diff-filter=A",
            "--root",
            "--relative",
            "-z",
        ];
        let Ok(output) = git.run(root, &log, &revisions) else { return };
        let names = output.split(|byte| *byte == 0).filter(|name| !name.is_empty());
        self.names.extend(names.map(|name| root.join(OsStr::from_bytes(name))));
        self.tips = tips;
        let names = self.names.iter().filter_map(|name| name.strip_prefix(root).ok());
        let mut parts = vec![&self.tips[..]];
        parts.extend(names.map(|name| name.as_os_str().as_bytes()));
        // Without the cache, the next run reads the whole history again.
        let _ = files::replace_cached(&cache, parts.join(&0));
    }
}

impl GitSettings {
    /// The files that the sandbox must let git read.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.files.iter().map(|(_, file)| file.clone())
    }

    /// The variables that add these settings to those that `variables` hold.
    pub fn variables(&self, variables: &Variables) -> Vec<(String, String)> {
        let count = variables.get("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok());
        let mut count: usize = count.unwrap_or(0);
        let mut added = Vec::new();
        for (key, file) in &self.files {
            added.push((format!("GIT_CONFIG_KEY_{count}"), key.to_string()));
            added.push((format!("GIT_CONFIG_VALUE_{count}"), file.display().to_string()));
            count += 1;
        }
        if !added.is_empty() {
            added.push(("GIT_CONFIG_COUNT".into(), count.to_string()));
        }
        added
    }
}

/// The top of the innermost checkout that holds `path`, which may be a submodule.
pub(crate) fn checkout_of<'a>(path: &'a Path, root: &'a Path) -> &'a Path {
    let mut folders = path.ancestors().skip(1).take_while(|folder| *folder != root);
    folders.find(|folder| folder.join(".git").exists()).unwrap_or(root)
}

/// A pattern for `path` that both kinds of file read alike. A character that either would need
/// escaped becomes `?`, which matches it.
fn pattern(path: &Path, root: &Path) -> Vec<u8> {
    let inside = path.strip_prefix(checkout_of(path, root)).unwrap_or(path);
    let is_special = |byte: u8| byte <= b' ' || b"*[\\\"".contains(&byte);
    let bytes = inside.as_os_str().as_bytes().iter();
    let bytes = bytes.map(|byte| if is_special(*byte) { b'?' } else { *byte });
    [b'/'].into_iter().chain(bytes).collect()
}
