//! Takes the lines of denied files out of a command's output.
//!
//! The kernel hides a denied file, but git keeps its versions, and there are too many ways to have
//! git print one for all to be known beforehand. Git's hooks see the file itself, and a build may
//! have copied it.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use gremio_catalog::stamp;
use gremio_checkout::Git;
use gremio_sys::{lock, text};

use super::built::is_generated;

/// A shorter line says nothing, and could be anyone's.
const SHORTEST_LINE: usize = 8;
const MAX_FILE_BYTES: usize = 256 << 10;
const MAX_FILES: usize = 1000;
/// The versions of this many of the latest commits that changed such files are known.
const MAX_COMMITS: &str = "--max-count=100";
const IN_PLACE: &[u8] = b"[a line of a file that the rules deny]";

/// Each line under its last bytes, since git puts its own marks before a line and none after it.
type Lines = HashMap<[u8; SHORTEST_LINE], Vec<Vec<u8>>>;

/// The lines that were last read, under a text that stands for their files.
#[derive(Default)]
pub(crate) struct KnownLines(Mutex<HashMap<bool, (String, Arc<Lines>)>>);

/// What one command may not print.
#[derive(Clone)]
pub(crate) struct DeniedLines {
    lines: Arc<Lines>,
    git: Arc<Git>,
    root: PathBuf,
    files: Arc<HashSet<PathBuf>>,
    /// Whether each line that has been met is also in a file that the model may read.
    is_public: HashMap<Vec<u8>, bool>,
}

impl KnownLines {
    /// `tips` stands for the history, whose older versions are read only `with_history`. Returns
    /// `None` if there is nothing to take out.
    pub fn of(
        &self,
        git: Git,
        root: &Path,
        files: Vec<PathBuf>,
        tips: &[u8],
        with_history: bool,
    ) -> Option<DeniedLines> {
        let mut read: Vec<&PathBuf> = files.iter().filter(|file| !is_generated(file)).collect();
        read.truncate(MAX_FILES);
        read.first()?;
        let stamps: Vec<String> =
            read.iter().map(|file| format!("{file:?} {}", stamp(file))).collect();
        let key = text::fingerprint(stamps.iter().map(String::as_bytes).chain([tips]), 24);
        let mut known = lock(&self.0);
        if known.get(&with_history).is_none_or(|(old, _)| *old != key) {
            known.insert(with_history, (key, read_lines(&git, root, &read, with_history).into()));
        }
        Some(DeniedLines {
            lines: known[&with_history].1.clone(),
            git: git.into(),
            root: root.into(),
            files: Arc::new(files.into_iter().collect()),
            is_public: HashMap::new(),
        })
    }
}

fn read_lines(git: &Git, root: &Path, files: &[&PathBuf], with_history: bool) -> Lines {
    let mut lines = Lines::new();
    let mut learn = |content: &[u8]| {
        for line in content.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii) {
            let Some(end) =
                line.last_chunk().filter(|_| line.iter().any(u8::is_ascii_alphanumeric))
            else {
                continue;
            };
            let alike = lines.entry(*end).or_default();
            if !alike.iter().any(|known| known == line) {
                alike.push(line.into());
            }
        }
    };
    for file in files {
        let is_small =
            |found: fs::Metadata| found.is_file() && found.len() <= MAX_FILE_BYTES as u64;
        if file.symlink_metadata().is_ok_and(is_small) {
            learn(&fs::read(file).unwrap_or_default());
        }
    }
    let mut names = Vec::new();
    for file in files.iter().filter_map(|file| file.strip_prefix(root).ok()) {
        names.extend([b"HEAD:./", file.as_os_str().as_bytes(), b"\n"].concat());
    }
    if with_history {
        names.extend(older_versions(git, root, files));
    }
    let sizes = git.run(root, &["cat-file", "--batch-check=%(objectname) %(objectsize)"], &names);
    let mut small = String::new();
    for line in String::from_utf8_lossy(&sizes.unwrap_or_default()).lines() {
        if let Some((id, size)) = line.split_once(' ')
            && size.parse().is_ok_and(|size: usize| size <= MAX_FILE_BYTES)
        {
            small += &format!("{id}\n");
        }
    }
    learn(&git.run(root, &["cat-file", "--batch=-"], small.as_bytes()).unwrap_or_default());
    lines
}

/// The ids of the files' versions, each on a line.
fn older_versions(git: &Git, root: &Path, files: &[&PathBuf]) -> Vec<u8> {
    let log = "--literal-pathspecs log --all --reflog --no-show-signature --format= --raw \
        --no-abbrev --no-renames --root";
    let mut arguments: Vec<OsString> =
        log.split(' ').chain([MAX_COMMITS, "--"]).map(Into::into).collect();
    arguments.extend(files.iter().map(Into::into));
    let changes = git.run(root, &arguments, b"").unwrap_or_default();
    let changes = String::from_utf8_lossy(&changes);
    let ids = changes.lines().flat_map(|change| change.split(' ').skip(2).take(2));
    let ids: HashSet<&str> = ids.collect();
    ids.into_iter().flat_map(|id| [id, "\n"]).collect::<String>().into()
}

impl DeniedLines {
    pub fn take_out(&mut self, output: &[u8]) -> Vec<u8> {
        let lines = self.lines.clone();
        let printed = || output.split_inclusive(|byte| *byte == b'\n');
        let found = printed().filter_map(|line| ending_of(line, &lines));
        let new = found.filter(|line| !self.is_public.contains_key(*line)).collect();
        self.look_in_other_files(new);
        let mut kept = Vec::with_capacity(output.len());
        for line in printed() {
            match ending_of(line, &lines).filter(|denied| !self.is_public[*denied]) {
                Some(denied) => {
                    let end = line.trim_ascii_end().len();
                    kept.extend([&line[..end - denied.len()], IN_PLACE, &line[end..]].concat());
                }
                None => kept.extend(line),
            }
        }
        kept
    }

    /// A line such as `import os` is no secret.
    fn look_in_other_files(&mut self, lines: HashSet<&[u8]>) {
        if lines.is_empty() {
            return;
        }
        let patterns = Vec::from_iter(lines.iter().copied()).join(&b'\n');
        let grep = "grep --no-recurse-submodules --untracked --no-color --no-line-number \
            --no-column --no-full-name -IzoFf -";
        let found = self.git.run(&self.root, &Vec::from_iter(grep.split(' ')), &patterns);
        self.is_public.extend(lines.into_iter().map(|line| (line.to_vec(), false)));
        for found in found.unwrap_or_default().split(|byte| *byte == b'\n') {
            let mut parts = found.splitn(2, |byte| *byte == 0);
            if let (Some(name), Some(line)) = (parts.next(), parts.next())
                && !self
                    .root
                    .join(OsStr::from_bytes(name))
                    .ancestors()
                    .any(|place| self.files.contains(place))
            {
                self.is_public.insert(line.into(), true);
            }
        }
    }
}

/// The longest of `lines` that a printed line ends in, from the start of a word.
fn ending_of<'a>(printed: &[u8], lines: &'a Lines) -> Option<&'a [u8]> {
    let printed = printed.trim_ascii_end();
    let is_ending = |line: &&Vec<u8>| {
        let before = printed.strip_suffix(&line[..]);
        before.is_some_and(|before| !before.last().is_some_and(u8::is_ascii_alphanumeric))
    };
    let alike = lines.get(printed.last_chunk()?)?;
    alike.iter().filter(is_ending).max_by_key(|line| line.len()).map(Vec::as_slice)
}
