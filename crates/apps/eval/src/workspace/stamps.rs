//! Tells what changed in a tree without reading its files.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::files::remove;
use crate::{Error, Result};

const OWNER_HAS_ALL: u32 = 0o700;

/// Stamps by relative path. An `OsString` hashes several times faster than a `PathBuf`.
pub(super) type Stamps = HashMap<OsString, Stamp>;

/// The metadata of a file or folder, of which some part differs after any change to it.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Stamp {
    pub is_folder: bool,
    pub size: u64,
    mode: u32,
    inode: u64,
    /// The time of the inode's last change, which no program can set.
    changed: Duration,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        let mut stamp = Self {
            is_folder: metadata.is_dir(),
            size: 0,
            mode: metadata.mode(),
            inode: metadata.ino(),
            changed: Duration::ZERO,
        };
        // A folder's size and time follow from its entries, which have stamps of their own.
        if !stamp.is_folder {
            stamp.size = metadata.len();
            stamp.changed =
                Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32);
        }
        stamp
    }
}

/// Stamps all that is under `root`. It follows no link, and opens the folders that a trial closed.
pub(super) fn scan(root: &Path) -> Result<Stamps> {
    let mut stamps = Stamps::new();
    let mut pending = vec![PathBuf::new()];
    while let Some(relative) = pending.pop() {
        let folder = root.join(&relative);
        let entries = list(&folder)
            .or_else(|_| open_to_owner(&folder).and_then(|()| list(&folder)))
            .map_err(Error::io("list", &folder))?;
        for (name, metadata) in entries {
            let path = relative.join(name);
            if metadata.is_dir() {
                if metadata.mode() & OWNER_HAS_ALL != OWNER_HAS_ALL {
                    let _ = open_to_owner(&root.join(&path));
                }
                pending.push(path.clone());
            }
            stamps.insert(path.into(), Stamp::of(&metadata));
        }
    }
    Ok(stamps)
}

fn list(folder: &Path) -> io::Result<Vec<(OsString, Metadata)>> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        entries.push((entry.file_name(), entry.metadata()?));
    }
    Ok(entries)
}

fn open_to_owner(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, Permissions::from_mode(OWNER_HAS_ALL))
}

/// Waits for the file system's clock to tick, so that any change from now on gives another stamp.
pub(super) fn wait_for_tick(stamps: &Stamps) {
    let latest = stamps.values().map(|stamp| stamp.changed).max().unwrap_or_default();
    let has_whole_seconds_only = latest.subsec_nanos() == 0;
    let tick = Duration::from_millis(if has_whole_seconds_only { 2000 } else { 10 });
    let wait = (SystemTime::UNIX_EPOCH + latest + tick).duration_since(SystemTime::now());
    std::thread::sleep(wait.unwrap_or_default().min(tick));
}

/// Empties a folder, whatever permissions were left in it.
pub(super) fn empty_folder(folder: &Path) -> Result<()> {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        if remove(&path).is_err() {
            // A scan opens the folders that were closed.
            scan(&path)?;
            remove(&path)?;
        }
    }
    Ok(())
}
