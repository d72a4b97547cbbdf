//! Searches a tree of folders again and again, and lists only the folders that have changed.

use std::fs;
use std::path::{Path, PathBuf};

use gremio_catalog::stamp;

/// Below this many folders at one depth, threads cost more than they save.
const FOLDERS_PER_THREAD: usize = 128;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    File,
    Folder,
    Link,
    /// A folder that was entered and could not be listed.
    Unlistable,
}

/// What to make of one entry.
pub(super) struct Finding<Mark> {
    pub mark: Option<Mark>,
    /// Whether to search inside it, if it is a folder.
    pub enter: bool,
}

/// It must give the same answers for as long as it is used with one tree.
pub(super) type Judge<'a, Mark> = dyn Fn(&Path, Kind) -> Finding<Mark> + Sync + 'a;

pub(super) struct Tree<Mark> {
    folder: PathBuf,
    /// The folder's stamp when it was listed. It changes when an entry is added, removed or
    /// renamed.
    stamp: Option<u64>,
    marked: Vec<(PathBuf, Mark)>,
    /// Sorted by name.
    subfolders: Vec<Tree<Mark>>,
}

impl<Mark: Copy + Send> Tree<Mark> {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, stamp: None, marked: Vec::new(), subfolders: Vec::new() }
    }

    /// The marked entries of at most `most_folders` folders, those nearest to the top first.
    pub fn search(&mut self, mut most_folders: usize, judge: &Judge<Mark>) -> Vec<(PathBuf, Mark)> {
        let mut found = Vec::new();
        let mut level = vec![self];
        while !level.is_empty() {
            most_folders -= level.len();
            refresh_all(&mut level, judge);
            for tree in &level {
                found.extend_from_slice(&tree.marked);
            }
            let below = level.into_iter().flat_map(|tree| &mut tree.subfolders);
            level = below.take(most_folders).collect();
        }
        found
    }

    fn refresh(&mut self, judge: &Judge<Mark>) {
        let now = Some(stamp(&self.folder));
        if self.stamp == now {
            return;
        }
        self.stamp = now;
        self.marked.clear();
        let mut entered = Vec::new();
        if let Err(error) = self.list(judge, &mut entered)
            && error.kind() != std::io::ErrorKind::NotFound
        {
            let mark = judge(&self.folder, Kind::Unlistable).mark;
            self.marked.extend(mark.map(|mark| (self.folder.clone(), mark)));
            // The cause may pass without the folder changing.
            self.stamp = None;
        }
        entered.sort_unstable_by(|one: &PathBuf, other| one.as_os_str().cmp(other.as_os_str()));
        let mut known = std::mem::take(&mut self.subfolders).into_iter().peekable();
        for folder in entered {
            while known.next_if(|tree| tree.folder.as_os_str() < folder.as_os_str()).is_some() {}
            let tree = known.next_if(|tree| tree.folder == folder);
            self.subfolders.push(tree.unwrap_or_else(|| Self::new(folder)));
        }
    }

    fn list(&mut self, judge: &Judge<Mark>, entered: &mut Vec<PathBuf>) -> std::io::Result<()> {
        for entry in fs::read_dir(&self.folder)? {
            let entry = entry?;
            let kind = match entry.file_type() {
                Ok(kind) if kind.is_dir() => Kind::Folder,
                Ok(kind) if kind.is_symlink() => Kind::Link,
                _ => Kind::File,
            };
            let path = entry.path();
            let finding = judge(&path, kind);
            if let Some(mark) = finding.mark {
                self.marked.push((path.clone(), mark));
            }
            if finding.enter && kind == Kind::Folder {
                entered.push(path);
            }
        }
        Ok(())
    }
}

fn refresh_all<Mark: Copy + Send>(level: &mut [&mut Tree<Mark>], judge: &Judge<Mark>) {
    let refresh = |trees: &mut [&mut Tree<Mark>]| {
        for tree in trees {
            tree.refresh(judge);
        }
    };
    if level.len() < 2 * FOLDERS_PER_THREAD {
        return refresh(level);
    }
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let share = level.len().div_ceil(cores).max(FOLDERS_PER_THREAD);
    std::thread::scope(|scope| {
        for trees in level.chunks_mut(share) {
            scope.spawn(|| refresh(trees));
        }
    });
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    fn marks_files(_: &Path, kind: Kind) -> Finding<()> {
        Finding { mark: if kind == Kind::File { Some(()) } else { None }, enter: true }
    }

    fn sorted(mut found: Vec<(PathBuf, ())>) -> Vec<(PathBuf, ())> {
        found.sort();
        found
    }

    #[test]
    fn a_kept_tree_finds_what_a_new_one_does_after_any_changes() {
        let top = tempfile::tempdir().unwrap();
        let mut random = fastrand::Rng::with_seed(18);
        let mut any_path = || {
            let names = (0..random.usize(1..4)).map(|_| ["a", "b", "c"][random.usize(..3)]);
            top.path().join(names.collect::<PathBuf>())
        };
        let mut kept = Tree::new(top.path().into());
        for step in 0..400 {
            let path = any_path();
            // Many of these fail, as when the parent is missing.
            let _ = match step % 5 {
                0 => fs::create_dir_all(path),
                1 | 2 => fs::write(path, ""),
                3 => fs::rename(path, any_path()),
                _ => fs::remove_file(path),
            };
            let fresh = Tree::new(top.path().into()).search(usize::MAX, &marks_files);
            assert_eq!(sorted(kept.search(usize::MAX, &marks_files)), sorted(fresh));
        }
    }

    #[test]
    fn the_files_of_a_folder_that_has_not_changed_are_not_judged_again() {
        let top = tempfile::tempdir().unwrap();
        for number in 0..300 {
            fs::create_dir(top.path().join(number.to_string())).unwrap();
            fs::write(top.path().join(format!("{number}/file")), "").unwrap();
        }
        // A folder that changed a moment ago has no lasting stamp yet.
        let last = top.path().join("299");
        while stamp(&last) != stamp(&last) {
            std::thread::yield_now();
        }
        let judged = AtomicUsize::new(0);
        let counting = |path: &Path, kind| {
            judged.fetch_add(1, Ordering::Relaxed);
            marks_files(path, kind)
        };
        let mut tree = Tree::new(top.path().into());
        assert_eq!(tree.search(usize::MAX, &counting).len(), 300);
        judged.store(0, Ordering::Relaxed);
        fs::write(top.path().join("7/new"), "").unwrap();
        assert_eq!(tree.search(usize::MAX, &counting).len(), 301);
        assert_eq!(judged.load(Ordering::Relaxed), 2);
    }
}
