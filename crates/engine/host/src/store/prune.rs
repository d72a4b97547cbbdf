//! Keeps what threads leave on disk within bounds: their saved output, and undo's copies of
//! history.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use gremio_agent::{StoreError, ThreadId};
use gremio_catalog::Places;
use serde::Serialize;

use super::Sqlite;

const DAY: Duration = Duration::from_secs(24 * 3600);
/// The most that the saved output of all threads may take up.
const MAX_OUTPUT_BYTES: u64 = 256 << 20;
/// Saved output and copies of history go once they have not been written or used for this long.
const MAX_AGE: Duration = DAY.saturating_mul(30);
/// To make room, files over this size go first, since a few of them take up most of it.
const LARGE_BYTES: u64 = 1 << 20;

/// What `gremio thread prune` removed, or would remove.
#[derive(Debug, Default, Serialize)]
pub struct Pruned {
    pub threads: Vec<ThreadId>,
    /// The threads that were left because another gremio has them open.
    pub busy: Vec<ThreadId>,
    /// The size of the removed files.
    pub bytes: u64,
}

/// Holds the second copy of each repository's objects, which all threads' undo records share.
pub(crate) fn history_folder(places: &Places) -> PathBuf {
    Sqlite::folder(places).join("history")
}

/// Removes old output from `folder`, and then as much as it takes to leave room for `wanted` bytes.
pub(crate) fn trim_output(folder: &Path, wanted: u64) {
    let mut files = files_below(folder);
    files.sort_by_key(|file| (file.bytes <= LARGE_BYTES, file.modified));
    let mut total = wanted + files.iter().map(|file| file.bytes).sum::<u64>();
    for file in files {
        let must_go = total > MAX_OUTPUT_BYTES || is_older(file.modified, MAX_AGE);
        if must_go && fs::remove_file(&file.path).is_ok() {
            total -= file.bytes;
        }
    }
}

/// Removes what has aged out, at most once a day.
pub(crate) fn age_out(places: &Places) {
    let mark = Sqlite::folder(places).join("aged-out");
    if modified(&mark).is_some_and(|time| !is_older(time, DAY)) || fs::write(mark, "\n").is_err() {
        return;
    }
    trim_output(&places.output(), 0);
    for folder in unused_history(places, MAX_AGE) {
        // What stays behind only takes up room, and is tried again the next day.
        let _ = fs::remove_dir_all(folder);
    }
}

impl Sqlite {
    /// Removes the saved output of every thread that is not open. With `idle_days`, it also removes
    /// the threads and the copies of history that have not been used for that long.
    pub fn prune(&self, idle_days: Option<u32>, is_dry_run: bool) -> Result<Pruned, StoreError> {
        let idle = idle_days.map(|days| DAY * days);
        let mut pruned = Pruned::default();
        for thread in self.list(None)? {
            let family = self.family(&thread.id)?;
            let locks = match family.iter().map(|id| self.claim(id)).collect::<Result<Vec<_>, _>>()
            {
                Err(StoreError::Busy(_)) => {
                    pruned.busy.push(thread.id);
                    continue;
                }
                locks => locks?,
            };
            let updated =
                UNIX_EPOCH + Duration::from_micros(thread.updated.as_microsecond() as u64);
            let is_idle = idle.is_some_and(|idle| is_older(updated, idle));
            for id in &family {
                pruned.remove(&crate::capture::folder(&self.places, id), is_dry_run)?;
                if is_idle {
                    pruned.bytes += size(&Self::thread_folder(&self.places, id));
                }
            }
            if is_idle {
                if !is_dry_run {
                    self.delete(&family)?;
                }
                pruned.threads.push(thread.id);
            }
            drop(locks);
        }
        // A turn that is running may need its copy at any moment.
        if let Some(idle) = idle.filter(|_| pruned.busy.is_empty()) {
            for folder in unused_history(&self.places, idle) {
                pruned.remove(&folder, is_dry_run)?;
            }
        }
        if !pruned.threads.is_empty() && !is_dry_run {
            self.with(|connection| {
                Ok(connection.execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")?)
            })?;
        }
        Ok(pruned)
    }
}

impl Pruned {
    fn remove(&mut self, folder: &Path, is_dry_run: bool) -> Result<(), StoreError> {
        self.bytes += size(folder);
        if is_dry_run || !folder.exists() {
            return Ok(());
        }
        fs::remove_dir_all(folder).map_err(|error| {
            let folder = folder.display();
            StoreError::failed(format!("cannot remove {folder}: {error}; check its permissions"))
        })
    }
}

struct SavedFile {
    path: PathBuf,
    bytes: u64,
    modified: SystemTime,
}

fn files_below(folder: &Path) -> Vec<SavedFile> {
    let entries = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
    let examine = |entry: ignore::DirEntry| {
        let metadata = entry.metadata().ok().filter(fs::Metadata::is_file)?;
        let modified = metadata.modified().ok()?;
        Some(SavedFile { path: entry.into_path(), bytes: metadata.len(), modified })
    };
    entries.filter_map(examine).collect()
}

fn size(folder: &Path) -> u64 {
    files_below(folder).iter().map(|file| file.bytes).sum()
}

fn unused_history(places: &Places, age: Duration) -> Vec<PathBuf> {
    let entries = fs::read_dir(history_folder(places)).into_iter().flatten().flatten();
    let folders = entries.map(|entry| entry.path());
    folders.filter(|folder| modified(folder).is_some_and(|time| is_older(time, age))).collect()
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

fn is_older(time: SystemTime, age: Duration) -> bool {
    time.elapsed().is_ok_and(|elapsed| elapsed >= age)
}
