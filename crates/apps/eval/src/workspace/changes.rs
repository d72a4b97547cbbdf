//! What an agent changed in its copy of the project.

use std::collections::{BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use gremio_catalog::resolve;
use gremio_sys::{diff, text};

use super::WorkerCopy;
use super::stamps::{self, Stamp, Stamps};
use super::worker_copy::StartState;
use crate::Result;
use crate::files::write_bytes;
use crate::trial::{ChangeKind, FileChange, cut_middle};

/// Larger files are neither compared nor checked.
const MAX_READ_BYTES: u64 = 8 << 20;
const MAX_PATCH_BYTES: usize = 40_000;
/// The most memory that holds the files as the agent found them.
const MAX_KEPT_BYTES: usize = 16 << 20;
/// Each kept file counts as this much more than its content, which limits their number too.
const KEPT_FILE_OVERHEAD: usize = 1000;
/// The most changes that are shown of one trial.
const MAX_CHANGES: usize = 200;
/// If more changed files than this are ignored by git, they are a build's, and none is shown.
const MAX_IGNORED: usize = 20;

/// The state of a copy at one moment, and how it differs from what the agent found.
pub(crate) struct TreeChanges {
    root: PathBuf,
    stamps: Stamps,
    /// The list is sorted by path.
    changed: Vec<ChangedPath>,
}

struct ChangedPath {
    path: OsString,
    kind: ChangeKind,
    bytes: u64,
}

impl TreeChanges {
    /// The absolute path of every file.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        working_files(&self.stamps).map(|(path, _)| self.root.join(path))
    }

    /// The absolute paths of the files that were added, changed or removed.
    pub fn changed(&self) -> impl Iterator<Item = PathBuf> {
        self.changed.iter().map(|changed| self.root.join(&changed.path))
    }
}

impl WorkerCopy<'_> {
    /// Notes how the copy is now. What changes from now on is the agent's work.
    pub fn record_start(&mut self) -> Result<()> {
        let stamps = stamps::scan(&self.root)?;
        let mut contents = HashMap::new();
        let mut room = MAX_KEPT_BYTES;
        for (path, stamp) in &stamps {
            if room == 0 || self.clean.get(path) == Some(stamp) || is_in_git_folder(path) {
                continue;
            }
            if let Some(content) = self.read(&self.root.join(path)) {
                room = room.saturating_sub(content.len() + KEPT_FILE_OVERHEAD);
                contents.insert(path.clone(), content);
            }
        }
        stamps::wait_for_tick(&stamps);
        self.start = Some(StartState { stamps, contents });
        Ok(())
    }

    /// Reads a regular file of the copy. It follows only links that stay inside the copy.
    pub fn read(&self, path: &Path) -> Option<Vec<u8>> {
        let real = resolve(path);
        if !real.starts_with(&self.root) || !is_readable(&real.metadata().ok()?) {
            return None;
        }
        fs::read(real).ok()
    }

    /// Compares the copy with what the agent found.
    pub fn find_changes(&self) -> Result<TreeChanges> {
        let now = stamps::scan(&self.root)?;
        let before = self.start.as_ref().map_or(&self.clean, |start| &start.stamps);
        let mut changed = Vec::new();
        for (path, stamp) in working_files(&now) {
            let kind = match before.get(path) {
                None => ChangeKind::Added,
                Some(old) if old == stamp || self.has_same_content(path) => continue,
                Some(_) => ChangeKind::Changed,
            };
            changed.push(ChangedPath { path: path.clone(), kind, bytes: stamp.size });
        }
        for (path, stamp) in working_files(before) {
            if !now.contains_key(path) {
                changed.push(ChangedPath {
                    path: path.clone(),
                    kind: ChangeKind::Removed,
                    bytes: stamp.size,
                });
            }
        }
        changed.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(TreeChanges { root: self.root.clone(), stamps: now, changed })
    }

    fn has_same_content(&self, path: &OsStr) -> bool {
        let old = self.content_at_start(path);
        old.is_some() && old == self.read(&self.root.join(path))
    }

    fn content_at_start(&self, path: &OsStr) -> Option<Vec<u8>> {
        if let Some(start) = &self.start
            && start.stamps.get(path) != self.clean.get(path)
        {
            return start.contents.get(path).cloned();
        }
        let original = self.workspace.original.join(path);
        if !is_readable(&original.symlink_metadata().ok()?) {
            return None;
        }
        fs::read(original).ok()
    }

    /// The changes that people and judges are shown, with paths that count from `start`. Their
    /// files are copied to `outputs`.
    pub fn export_changes(
        &self,
        tree: &TreeChanges,
        start: &Path,
        outputs: &Path,
    ) -> Result<Vec<FileChange>> {
        let built = self.built_files(tree);
        let shown =
            tree.changed.iter().filter(|changed| !built.contains(changed.path.as_encoded_bytes()));
        let mut changes = Vec::new();
        for changed in shown.take(MAX_CHANGES) {
            let absolute = self.root.join(&changed.path);
            let path = match absolute.strip_prefix(start) {
                Ok(inside) => inside.to_path_buf(),
                Err(_) => Path::new("/").join(&changed.path),
            };
            let old = match changed.kind {
                ChangeKind::Added => Some(Vec::new()),
                _ => self.content_at_start(&changed.path),
            };
            let new = match changed.kind {
                ChangeKind::Removed => Some(Vec::new()),
                _ => self.read(&absolute),
            };
            if changed.kind != ChangeKind::Removed
                && let Some(content) = &new
            {
                write_bytes(&outputs.join(path.strip_prefix("/").unwrap_or(&path)), content)?;
            }
            changes.push(FileChange {
                path: path.to_string_lossy().into(),
                kind: changed.kind,
                bytes: changed.bytes,
                patch: old.zip(new).and_then(|(old, new)| patch(&old, &new)),
            });
        }
        Ok(changes)
    }

    /// The changed files that git ignores, if there are so many that a build must have made them.
    fn built_files(&self, tree: &TreeChanges) -> BTreeSet<Vec<u8>> {
        if tree.changed.len() <= MAX_IGNORED {
            return BTreeSet::new();
        }
        let names: Vec<&[u8]> =
            tree.changed.iter().map(|changed| changed.path.as_encoded_bytes()).collect();
        match self.workspace.git.ignored(&self.root, &names) {
            Ok(ignored) if ignored.len() > MAX_IGNORED => ignored.into_iter().collect(),
            _ => BTreeSet::new(),
        }
    }
}

/// The files and links among `stamps` that are not git's own.
fn working_files(stamps: &Stamps) -> impl Iterator<Item = (&OsString, &Stamp)> {
    stamps.iter().filter(|(path, stamp)| !stamp.is_folder && !is_in_git_folder(path))
}

fn is_in_git_folder(path: &OsStr) -> bool {
    path.as_encoded_bytes().starts_with(b".git/")
}

fn is_readable(metadata: &Metadata) -> bool {
    metadata.is_file() && metadata.len() <= MAX_READ_BYTES
}

/// There is no patch if either side is binary.
fn patch(old: &[u8], new: &[u8]) -> Option<String> {
    let hunks = diff::unified(&text::decode(old)?, &text::decode(new)?);
    Some(cut_middle(&hunks, MAX_PATCH_BYTES))
}
