//! Tells what changed in a tree without reading its files.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, Metadata, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::results::remove;
use crate::{Result, cannot};

/// By relative path. A text hashes several times faster than a `PathBuf`.
pub(super) type Marks = HashMap<OsString, Mark>;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Mark {
    pub is_folder: bool,
    pub size: u64,
    mode: u32,
    inode: u64,
    /// No program can set this time.
    changed: Duration,
}

impl Mark {
    pub fn of(metadata: &Metadata) -> Self {
        let is_folder = metadata.is_dir();
        let mode = metadata.mode();
        let inode = metadata.ino();
        let changed = Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32);
        // A folder's entries speak for themselves.
        let (size, changed) =
            if is_folder { Default::default() } else { (metadata.len(), changed) };
        Self { is_folder, size, mode, inode, changed }
    }
}

/// It follows no link, and opens the folders that a trial closed.
pub(super) fn scan(root: &Path) -> Result<Marks> {
    let mut marks = Marks::new();
    let mut pending = vec![PathBuf::new()];
    while let Some(inside) = pending.pop() {
        let folder = root.join(&inside);
        let list = || {
            let entries = fs::read_dir(&folder)?;
            entries
                .map(|entry| entry.and_then(|entry| Ok((entry.file_name(), entry.metadata()?))))
                .collect()
        };
        let open =
            |_| fs::set_permissions(&folder, Permissions::from_mode(0o700)).and_then(|()| list());
        let entries: Vec<_> = list().or_else(open).map_err(cannot("list", &folder))?;
        for (name, metadata) in entries {
            let path = inside.join(name);
            if metadata.is_dir() {
                if metadata.mode() & 0o700 != 0o700 {
                    let _ = fs::set_permissions(root.join(&path), Permissions::from_mode(0o700));
                }
                pending.push(path.clone());
            }
            marks.insert(path.into(), Mark::of(&metadata));
        }
    }
    Ok(marks)
}

/// Waits for the clock of files to tick, so that any change from now on gives another mark.
pub(super) fn settle(marks: &Marks) {
    let latest = marks.values().map(|mark| mark.changed).max().unwrap_or_default();
    let tick = Duration::from_millis(if latest.subsec_nanos() == 0 { 2000 } else { 10 });
    let wait = (SystemTime::UNIX_EPOCH + latest + tick).duration_since(SystemTime::now());
    std::thread::sleep(wait.unwrap_or_default().min(tick));
}

/// Empties a folder, whatever modes were left in it.
pub(super) fn clear(folder: &Path) -> Result<()> {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        remove(&entry.path())
            .or_else(|_| scan(&entry.path()).and_then(|_| remove(&entry.path())))?;
    }
    Ok(())
}
