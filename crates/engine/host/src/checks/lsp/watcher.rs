//! Finds the files that have changed, for servers that leave the watching to their client.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use gremio_catalog::Places;

use crate::walk_project;

/// Each file costs a system call at every check.
const MAX_FILES: usize = 50_000;

/// The numbers are the protocol's.
#[derive(Clone, Copy)]
pub(super) enum FileChange {
    Created = 1,
    Changed = 2,
    Deleted = 3,
}

#[derive(Clone)]
pub(super) struct Watcher {
    walk: ignore::WalkBuilder,
    /// When each file last changed, and its size.
    stamps: Arc<HashMap<PathBuf, (SystemTime, u64)>>,
}

impl Watcher {
    pub fn new(folder: &Path, places: &Places) -> Self {
        let mut walk = walk_project(folder, places);
        walk.hidden(true).max_depth(None);
        Self { walk, stamps: Arc::default() }
    }

    /// What has happened since the last call, to the files that git does not ignore.
    pub fn changes(&mut self) -> Vec<(PathBuf, FileChange)> {
        let stamp = |entry: ignore::DirEntry| {
            let file = entry.metadata().ok().filter(|metadata| metadata.is_file())?;
            Some((entry.into_path(), (file.modified().ok()?, file.len())))
        };
        let files = self.walk.build().flatten().filter_map(stamp);
        let stamps: HashMap<_, _> = files.take(MAX_FILES).collect();
        let mut changes = Vec::new();
        for (path, stamp) in &stamps {
            match self.stamps.get(path) {
                None => changes.push((path.clone(), FileChange::Created)),
                Some(earlier) if earlier == stamp => {}
                Some(_) => changes.push((path.clone(), FileChange::Changed)),
            }
        }
        let missed = self.stamps.keys().filter(|path| !stamps.contains_key(*path));
        let gone = missed.filter(|path| !path.exists());
        changes.extend(gone.map(|path| (path.clone(), FileChange::Deleted)));
        self.stamps = Arc::new(stamps);
        changes
    }
}
