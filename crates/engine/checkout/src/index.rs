//! Reads git's index, as gitformat-index(5) describes it.
//!
//! No git command prints the cached `lstat` data in a stable form, and those that compare it run
//! the repository's clean filters and take as long as the whole snapshot may.
//!
//! `gix-index` reads an index of 100,000 files about 30 ms sooner, but looking each file up in it
//! takes about 110 ms longer than here, and it brings 35 packages.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use crate::git::Git;
use crate::state::Stat;

const EXTENDED: u16 = 0x4000;
const STAGE: u16 = 0x3000;
const INTENT_TO_ADD: u16 = 0x2000;
const NANOSECONDS: i64 = 1_000_000_000;

/// The part of an index that lies under one folder, with names relative to it.
#[derive(Default)]
pub(crate) struct Index {
    pub git_folder: PathBuf,
    pub files: HashMap<Vec<u8>, IndexEntry>,
    pub folders: HashSet<Vec<u8>>,
    written: i64,
}

pub(crate) struct IndexEntry {
    id: [u8; 32],
    id_length: usize,
    changed: i64,
    modified: i64,
    inode: u32,
    size: u32,
    /// False during a conflict and after `git add --intent-to-add`.
    settled: bool,
}

impl IndexEntry {
    pub fn id(&self) -> &[u8] {
        &self.id[..self.id_length]
    }

    /// Whether hashing the file could show it to be the blob. Git zeroes a size that it doubts.
    pub fn may_match(&self, stat: &Stat) -> bool {
        self.settled && [0, stat.size as u32].contains(&self.size)
    }
}

impl Index {
    /// `None` if git has nothing to say about `root`, or says it in a form not known here.
    pub fn read(git: &Git, root: &Path, scratch: &Path) -> Option<Self> {
        let query = ["rev-parse", "--show-object-format", "--absolute-git-dir", "--show-prefix"];
        let output = git.run(root, &query, b"").ok()?;
        let mut lines = output.strip_suffix(b"\n")?.splitn(3, |byte| *byte == b'\n');
        let id_length = if lines.next()? == b"sha256" { 32 } else { 20 };
        let git_folder = PathBuf::from(OsStr::from_bytes(lines.next()?));
        let prefix = lines.next()?;

        let mut index = Self { git_folder, ..Self::default() };
        if let Ok(mut file) = File::open(index.git_folder.join("index")) {
            index.written = Stat::from(&file.metadata().ok()?).modified;
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes).ok()?;
            if index.parse(&bytes, id_length, prefix)? == Form::Split {
                index.parse(&unsplit(git, root, &bytes, scratch)?, id_length, prefix)?;
            }
        }
        // A folder that merely lies under a repository, such as one of dotfiles, is not part of it.
        (prefix.is_empty() || !index.files.is_empty()).then_some(index)
    }

    /// Whether the file is as git last saw it. One written in the same instant as the index could
    /// have changed again without its times showing it.
    pub fn is_fresh(&self, entry: &IndexEntry, stat: &Stat) -> bool {
        entry.settled
            && (entry.changed, entry.modified) == (stat.changed, stat.modified)
            && (entry.inode, entry.size) == (stat.inode as u32, stat.size as u32)
            && stat.modified < self.written
    }

    fn parse(&mut self, bytes: &[u8], id_length: usize, prefix: &[u8]) -> Option<Form> {
        let mut input = Input(bytes.strip_prefix(b"DIRC")?);
        let version = input.word().filter(|version| (2..=4).contains(version))?;
        let count = input.word()? as usize;
        self.files.clear();
        self.files.reserve(count.min(bytes.len() / 62));
        let mut name = Vec::new();
        for _ in 0..count {
            let start = input.0.len();
            let changed = input.time()?;
            let modified = input.time()?;
            let [_device, inode, mode, _user, _group, size] = [(); 6].map(|()| input.word());
            let mut id = [0; 32];
            id[..id_length].copy_from_slice(input.take(id_length)?);
            let flags = input.half()?;
            let more_flags = if flags & EXTENDED == 0 { 0 } else { input.half()? };
            let kept = if version == 4 { name.len().checked_sub(input.varint()?)? } else { 0 };
            name.truncate(kept);
            name.extend(input.text()?);
            if version < 4 {
                let length = start - input.0.len();
                input.take(length.next_multiple_of(8) - length)?;
            }
            // Submodules and the folders of a sparse index are not files.
            let is_file = matches!(mode? >> 12, 0o10 | 0o12);
            if let Some(name) = name.strip_prefix(prefix).filter(|_| is_file) {
                let settled = flags & STAGE == 0 && more_flags & INTENT_TO_ADD == 0;
                let inode = inode?;
                let size = size?;
                self.add(
                    name,
                    IndexEntry { id, id_length, changed, modified, inode, size, settled },
                );
            }
        }
        while input.0.len() > id_length {
            if input.take(4)? == b"link" {
                return Some(Form::Split);
            }
            let length = input.word()?;
            input.take(length as usize)?;
        }
        Some(Form::Whole)
    }

    fn add(&mut self, name: &[u8], entry: IndexEntry) {
        self.files.insert(name.to_vec(), entry);
        let mut folder = name;
        while let Some(slash) = folder.iter().rposition(|byte| *byte == b'/') {
            folder = &folder[..slash];
            if self.folders.contains(folder) {
                break;
            }
            self.folders.insert(folder.to_vec());
        }
    }
}

/// The names and ids in an index, without the times that it caches. `None` if it cannot be read
/// alone.
pub(crate) fn staged(bytes: &[u8]) -> Option<Vec<u8>> {
    [20, 32].into_iter().find_map(|id_length| {
        let mut index = Index::default();
        if index.parse(bytes, id_length, b"")? == Form::Split {
            return None;
        }
        let files = index.files.iter().map(|(name, entry)| [name, &b"\0"[..], entry.id()].concat());
        let mut files: Vec<_> = files.collect();
        files.sort_unstable();
        Some(files.concat())
    })
}

#[derive(PartialEq)]
enum Form {
    Whole,
    Split,
}

/// Has git join the two halves of a split index, in a copy.
fn unsplit(git: &Git, root: &Path, bytes: &[u8], scratch: &Path) -> Option<Vec<u8>> {
    let copy = tempfile::NamedTempFile::new_in(scratch).ok()?;
    fs::write(&copy, bytes).ok()?;
    git.with_index(copy.path())?.run(root, &["update-index", "--no-split-index"], b"").ok()?;
    fs::read(&copy).ok()
}

struct Input<'a>(&'a [u8]);

impl<'a> Input<'a> {
    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }

    fn half(&mut self) -> Option<u16> {
        Some(u16::from_be_bytes(self.take(2)?.try_into().ok()?))
    }

    fn word(&mut self) -> Option<u32> {
        Some(u32::from_be_bytes(self.take(4)?.try_into().ok()?))
    }

    fn time(&mut self) -> Option<i64> {
        Some(i64::from(self.word()?) * NANOSECONDS + i64::from(self.word()?))
    }

    fn text(&mut self) -> Option<&'a [u8]> {
        let text = std::ffi::CStr::from_bytes_until_nul(self.0).ok()?.to_bytes();
        self.take(text.len() + 1).map(|_| text)
    }

    /// Seven bits a byte, with one added at each continuation.
    fn varint(&mut self) -> Option<usize> {
        let mut value = 0usize;
        loop {
            let byte = self.take(1)?[0];
            value = value.checked_mul(128)? | usize::from(byte & 0x7f);
            if byte < 0x80 {
                return Some(value);
            }
            value = value.checked_add(1)?;
        }
    }
}
