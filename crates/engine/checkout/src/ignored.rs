//! Lists the files that git ignores, such as `.env` or a small database, which exist nowhere else.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};

use crate::snapshot::{SnapshotEntry, Source};
use crate::state::{Kind, Stat, as_name, as_path};
use crate::walk::GENERATED;

/// The most ignored files and folders that a snapshot takes in, shallowest first.
const MAX_ENTRIES: usize = 5000;
/// An ignored folder with more entries than this is not looked into.
const MAX_FOLDER_ENTRIES: usize = 1000;
/// Folders of these names hold a build's output when git ignores them.
const BUILT: &[&str] =
    &[".mypy_cache", ".pytest_cache", ".ruff_cache", "build", "coverage", "dist", "obj", "venv"];

#[derive(Default)]
pub(crate) struct Ignored {
    /// Files, links and the folders that were looked into.
    pub entries: Vec<SnapshotEntry>,
    /// The folders that were not looked into. Only their loss can be noticed.
    pub closed: Vec<SnapshotEntry>,
}

impl Ignored {
    /// `tops` are the outermost names that ignore rules match.
    pub fn list(root: &Path, tops: Vec<(Vec<u8>, Stat)>, excluded: &[PathBuf]) -> Self {
        let mut ignored = Self::default();
        let mut room = MAX_ENTRIES.saturating_sub(tops.len());
        let mut pending = VecDeque::from(tops);
        while let Some((name, stat)) = pending.pop_front() {
            let path = root.join(as_path(&name));
            if stat.kind == Kind::Special || excluded.contains(&path) {
                continue;
            }
            let entry = SnapshotEntry { name, stat, source: Source::Nowhere };
            if !stat.kind.is_folder() {
                ignored.entries.push(entry);
            } else if let Some(inside) = list_folder(&path, &entry.name, room) {
                room -= inside.len();
                pending.extend(inside);
                ignored.entries.push(entry);
            } else {
                ignored.closed.push(entry);
            }
        }
        ignored
    }
}

/// Whether a program can make this ignored folder again.
pub(crate) fn is_rebuilt(folder: &Path) -> bool {
    GENERATED.iter().chain(BUILT).any(|name| folder.ends_with(name))
        || folder.join("CACHEDIR.TAG").exists()
}

fn list_folder(folder: &Path, name: &[u8], room: usize) -> Option<Vec<(Vec<u8>, Stat)>> {
    // An ignored checkout is usually another agent's worktree.
    if is_rebuilt(folder) || folder.join(".git").exists() {
        return None;
    }
    let most = room.min(MAX_FOLDER_ENTRIES);
    let entries: Vec<_> = fs::read_dir(folder).ok()?.flatten().take(most + 1).collect();
    if entries.len() > most {
        return None;
    }
    let examine = |entry: &fs::DirEntry| {
        let stat = Stat::from(&entry.metadata().ok()?);
        Some((as_name(&as_path(name).join(entry.file_name())), stat))
    };
    Some(entries.iter().filter_map(examine).collect())
}
