//! Remembers what a large folder of skills or docs held, so that the next start only asks the file
//! system whether anything changed.
//!
//! The cache holds what files say, and nothing that depends on trust or settings. One that is
//! missing, damaged or cannot be written only costs time.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gremio_sys::{files, text};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::skill::SkillMetadata;
use crate::source::Source;
use crate::stamp::stamp_in;
use crate::walk::{Found, Walked};
use crate::{Places, parallel, stamp};

/// Fewer files than this are read as fast as they are looked up.
const WORTH_KEEPING: usize = 40;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct ParseCache {
    /// The stamp of the program that wrote it, as another may read the same files differently.
    program: u64,
    /// Every folder that was listed, relative to the source, with its stamp.
    folders: Vec<(PathBuf, u64)>,
    /// The folders where more may appear.
    pub open: Vec<PathBuf>,
    pub entries: Vec<CachedFile>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct CachedFile {
    pub found: Found,
    pub stamp: u64,
    /// What the file says. It is `None` if the file has yet to be read, or has more to it than
    /// the cache holds.
    pub metadata: Option<SkillMetadata>,
}

impl ParseCache {
    /// What is there now, and whether that is what was kept. After a change, `walk` lists the files
    /// again, and those that are as they were stay read.
    pub fn open(source: &Source, places: &Places, walk: impl FnOnce() -> Walked) -> (Self, bool) {
        let program = std::env::current_exe().map_or(0, |path| stamp(&path));
        let kept = Self::read(&file(source, places), program).unwrap_or_default();
        let root = &source.origin.path;
        if kept.is_current(root) {
            tracing::debug!(files = kept.entries.len(), "a folder is as it was cached");
            return (kept, true);
        }
        let mut by_stamp: HashMap<u64, CachedFile> =
            kept.entries.into_iter().map(|entry| (entry.stamp, entry)).collect();
        let Walked { found, open, listed, is_clean } = walk();
        let entry = |found: Found| {
            let stamp = stamp(&found.path);
            let unchanged = by_stamp.remove(&stamp).filter(|old| old.found.path == found.path);
            CachedFile { found, stamp, metadata: unchanged.and_then(|old| old.metadata) }
        };
        let entries = found.into_iter().map(entry).collect();
        // A walk that met a problem is made again, so that the problem is reported again.
        let mut folders = Vec::new();
        if is_clean {
            for (folder, stamp) in listed {
                folders.push((folder.strip_prefix(root).unwrap_or(&folder).to_path_buf(), stamp));
            }
        }
        (Self { program, folders, open, entries }, false)
    }

    fn read(path: &Path, program: u64) -> Option<Self> {
        let kept: Self = postcard::from_bytes(&fs::read(path).ok()?).ok()?;
        (kept.program == program).then_some(kept)
    }

    fn is_current(&self, root: &Path) -> bool {
        if self.folders.is_empty() {
            return false;
        }
        let Ok(opened) = File::open(root) else { return false };
        let has_stamp = |inside: &[u8], stamp: u64| {
            let inside = if inside.is_empty() { b"." } else { inside };
            stamp_in(opened.as_fd(), Path::new(OsStr::from_bytes(inside))) == stamp
        };
        let is_folder_current =
            |(path, stamp): &(PathBuf, u64)| has_stamp(path.as_os_str().as_bytes(), *stamp);
        let is_file_current = |entry: &CachedFile| {
            let path = entry.found.path.as_os_str().as_bytes();
            let Some(inside) = path.strip_prefix(root.as_os_str().as_bytes()) else { return false };
            has_stamp(inside.strip_prefix(b"/").unwrap_or(inside), entry.stamp)
        };
        // A skill's folder and its file are checked together, while the kernel has them at hand.
        // The first folder is the root, so the files lag by one.
        let indexes: Vec<usize> = (0..self.folders.len().max(self.entries.len() + 1)).collect();
        parallel::all(&indexes, |&index| {
            let entry = index.checked_sub(1).and_then(|index| self.entries.get(index));
            self.folders.get(index).is_none_or(is_folder_current)
                && entry.is_none_or(is_file_current)
        })
    }

    /// Writes the cache, if the folder is large enough to gain by it.
    pub fn keep(&self, source: &Source, places: &Places) {
        if self.entries.len() < WORTH_KEEPING {
            return;
        }
        let Ok(bytes) = postcard::to_extend(self, Vec::new()) else { return };
        let failure = files::replace_cached(&file(source, places), bytes).err();
        let failure = failure.map(|error| error.kind());
        tracing::debug!(files = self.entries.len(), ?failure, "cached a folder");
    }
}

fn file(source: &Source, places: &Places) -> PathBuf {
    let reader = format!("{:?} {:?}", source.holds, source.origin.dialect);
    let path: &Path = &source.origin.path;
    let digest = Sha256::new().chain_update(reader).chain_update(path.as_os_str().as_bytes());
    places.cache.join("catalog").join(text::hex(&digest.finalize()[..12]))
}
