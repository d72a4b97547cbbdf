//! Remembers what a large folder of skills or docs held, so that the next start only asks the file
//! system whether anything changed.
//!
//! It holds what files say, and nothing that depends on trust or settings. A shelf that is missing,
//! damaged or cannot be written only costs time.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::skill::Stated;
use crate::source::Source;
use crate::stamp::stamp_in;
use crate::walk::{Found, Walked};
use crate::{Places, stamp};

/// Fewer are read as fast as they are looked up.
const WORTH_KEEPING: usize = 40;
/// Fewer are looked at before a second thread has started.
const WORTH_A_THREAD: usize = 500;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct ParseCache {
    /// Of the program that wrote it, as another may read the same files differently.
    program: u64,
    /// Every folder that was listed, relative to the source, with its stamp.
    folders: Vec<(PathBuf, u64)>,
    /// The folders where more may appear.
    pub open: Vec<PathBuf>,
    pub entries: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Entry {
    pub found: Found,
    pub stamp: u64,
    /// `None` for a file that has yet to be read, or that has more to it than a shelf holds.
    pub stated: Option<Stated>,
}

impl ParseCache {
    /// What is there now, and whether that is what was kept. After a change, `walk` lists the files
    /// again, and those that are as they were stay read.
    pub fn open(source: &Source, places: &Places, walk: impl FnOnce() -> Walked) -> (Self, bool) {
        let program = std::env::current_exe().map_or(0, |path| stamp(&path));
        let bytes = fs::read(file(source, places)).unwrap_or_default();
        let kept = postcard::from_bytes::<Self>(&bytes).ok().filter(|it| it.program == program);
        drop(bytes);
        let kept = kept.unwrap_or_default();
        let root = &source.origin.path;
        if kept.is_current(root) {
            return (kept, true);
        }
        let mut read: HashMap<u64, Entry> =
            kept.entries.into_iter().map(|entry| (entry.stamp, entry)).collect();
        let Walked { found, open, listed, is_clean } = walk();
        let entry = |found: Found| {
            let stamp = stamp(&found.path);
            let same = read.remove(&stamp).filter(|old| old.found.path == found.path);
            Entry { found, stamp, stated: same.and_then(|old| old.stated) }
        };
        let inside = |(folder, stamp): (PathBuf, u64)| {
            (folder.strip_prefix(root).unwrap_or(&folder).to_path_buf(), stamp)
        };
        // A walk that met a problem is made again, so that the problem is reported again.
        let folders = listed.into_iter().filter(|_| is_clean).map(inside).collect();
        (Self { program, folders, open, entries: found.into_iter().map(entry).collect() }, false)
    }

    fn is_current(&self, root: &Path) -> bool {
        let Some(folder) = (!self.folders.is_empty()).then(|| fs::File::open(root).ok()).flatten()
        else {
            return false;
        };
        let is_same = |inside: &[u8], was: u64| {
            let inside = if inside.is_empty() { b"." } else { inside };
            stamp_in(folder.as_fd(), Path::new(OsStr::from_bytes(inside))) == was
        };
        // A skill's folder and its file go together, while the kernel has them at hand.
        let places: Vec<usize> = (0..self.folders.len().max(self.entries.len() + 1)).collect();
        all(&places, |at| {
            let entry = at.checked_sub(1).and_then(|at| self.entries.get(at));
            self.folders
                .get(*at)
                .is_none_or(|(path, was)| is_same(path.as_os_str().as_bytes(), *was))
                && entry.is_none_or(|entry| {
                    let inside = entry
                        .found
                        .path
                        .as_os_str()
                        .as_bytes()
                        .strip_prefix(root.as_os_str().as_bytes());
                    inside.is_some_and(|inside| {
                        is_same(inside.strip_prefix(b"/").unwrap_or(inside), entry.stamp)
                    })
                })
        })
    }

    pub fn keep(&self, source: &Source, places: &Places) {
        let path = file(source, places);
        let write = || {
            let folder = path.parent()?;
            fs::create_dir_all(folder).ok()?;
            let mut new = tempfile::NamedTempFile::new_in(folder).ok()?;
            new.write_all(&postcard::to_extend(self, Vec::new()).ok()?).ok()?;
            new.persist(&path).ok()
        };
        if self.entries.len() >= WORTH_KEEPING {
            write();
        }
    }
}

fn file(source: &Source, places: &Places) -> PathBuf {
    let reader = format!("{:?} {:?}", source.holds, source.origin.dialect);
    let path: &Path = &source.origin.path;
    let digest = Sha256::new().chain_update(reader).chain_update(path.as_os_str().as_bytes());
    places.cache.join("catalog").join(gremio_sys::text::hex(&digest.finalize()[..12]))
}

/// Each test is a system call, so many are shared among the cores.
pub(crate) fn all<T: Sync>(items: &[T], test: impl Fn(&T) -> bool + Sync) -> bool {
    if items.len() < WORTH_A_THREAD {
        return items.iter().all(test);
    }
    let cores = std::thread::available_parallelism().map_or(1, usize::from).min(4);
    let mut shares = items.chunks(items.len().div_ceil(cores));
    let own = shares.next().unwrap_or_default();
    std::thread::scope(|scope| {
        let others: Vec<_> = shares.map(|it| scope.spawn(|| it.iter().all(&test))).collect();
        own.iter().all(&test) && others.into_iter().all(|it| it.join().unwrap_or(false))
    })
}
