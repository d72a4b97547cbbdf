//! The project as it was before a turn's first command.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::git::Git;
use crate::ignored::Ignored;
use crate::index::{self, Index};
use crate::objects::{MAX_COPIED_BYTES, ObjectSet};
use crate::repository::{self, Repository, Role};
use crate::state::{self, Kind, Stat, as_name, as_path};
use crate::storage::{PackWriter, Span};
use crate::walk::{Selection, Walk};
use crate::{
    CheckoutError, MAX_FILE_BYTES, MAX_IGNORED_BYTES, MAX_IGNORED_FILE_BYTES, MAX_SNAPSHOT_BYTES,
    MAX_UNTRACKED,
};

/// How many of the most recently written clean files are compared with their blob's size.
const CONVERSION_SAMPLE: usize = 1000;
/// Larger converted files are mostly Git LFS's, which can give them back.
const MAX_CONVERTED_BYTES: u64 = 4 << 20;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    /// The time is by the clock that stamps files, in nanoseconds.
    pub taken: i64,
    pub areas: Vec<Area>,
}

/// The project, a repository nested in it, or the git folder of one of those.
#[derive(Serialize, Deserialize)]
pub(crate) struct Area {
    pub root: Vec<u8>,
    pub git_folder: Option<Vec<u8>>,
    pub entries: Vec<SnapshotEntry>,
    /// Names that existed, and at or below which nothing counts as new.
    pub skipped: Vec<Vec<u8>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct SnapshotEntry {
    #[serde(with = "serde_bytes")]
    pub name: Vec<u8>,
    pub stat: Stat,
    pub source: Source,
}

/// Where an entry's content can be had.
#[derive(Default, Serialize, Deserialize)]
pub(crate) enum Source {
    Blob(#[serde(with = "serde_bytes")] Vec<u8>),
    Copy(Span),
    #[default]
    Nowhere,
}

pub(crate) struct SnapshotBuilder<'a> {
    pub git: &'a Git,
    pub excluded: &'a [PathBuf],
    /// The turn's folder.
    pub scratch: &'a Path,
    /// The folder of the shared object sets.
    pub history: &'a Path,
    pub copies: PackWriter,
    /// Sentences about what the snapshot leaves out.
    pub gaps: Vec<String>,
}

impl SnapshotBuilder<'_> {
    pub fn take(&mut self, project: &Path) -> Result<(Vec<Area>, Vec<Repository>), CheckoutError> {
        let mut roots = vec![project.to_owned()];
        let mut areas = Vec::new();
        let mut ignored = Vec::new();
        while let Some(root) = roots.pop() {
            let (area, its_ignored) = self.take_area(&root, &mut roots)?;
            areas.push(area);
            ignored.push(its_ignored);
        }
        self.note_gaps(&areas);

        let limit = self.copies.length + MAX_IGNORED_BYTES;
        let mut git_folders = Vec::new();
        for (area, Ignored { mut entries, closed }) in areas.iter_mut().zip(ignored) {
            let root = as_path(&area.root);
            let small =
                entries.iter_mut().filter(|entry| entry.stat.size <= MAX_IGNORED_FILE_BYTES);
            self.copy_all(root, small.collect(), limit)?;
            area.entries.extend(entries.into_iter().chain(closed));
            let private =
                area.git_folder.as_ref().map_or(root.join(".git"), |name| as_path(name).into());
            git_folders.extend(repository::common_folder(&private));
        }
        git_folders.sort();
        git_folders.dedup();
        for folder in &git_folders {
            areas.push(self.take_git_folder(folder, &git_folders)?);
        }
        Ok((areas, git_folders.iter().map(|folder| Repository::open(self.git, folder)).collect()))
    }

    fn note_gaps(&mut self, areas: &[Area]) {
        let entries = areas.iter().flat_map(|area| &area.entries);
        let mut unsaved = entries.filter(|entry| matches!(entry.source, Source::Nowhere));
        if let Some(first) = unsaved.next() {
            let others = match unsaved.count() {
                0 => String::new(),
                count => format!(" and {count} more"),
            };
            self.gaps.push(format!(
                "Undo does not cover {}{others}: it copies readable files of up to {} MiB, and {} \
                 MiB in all. Commit or ignore such files.",
                as_path(&first.name).display(),
                MAX_FILE_BYTES >> 20,
                MAX_SNAPSHOT_BYTES >> 20,
            ));
        }
    }

    /// Objects go to the repository's shared set, and the other files to the turn's own pack.
    fn take_git_folder(&mut self, root: &Path, all: &[PathBuf]) -> Result<Area, CheckoutError> {
        let walk = Walk { root, git: None, excluded: self.excluded };
        let listing = walk.run(|name, stat| {
            let is_submodule = stat.kind.is_folder() && all.contains(&root.join(as_path(name)));
            if is_submodule || Role::of(name) == Role::Transient {
                Selection::Skip
            } else {
                Selection::Take(Source::Nowhere)
            }
        })?;
        let entry = |(name, stat, source)| SnapshotEntry { name, stat, source };
        let mut entries: Vec<_> = listing.entries.into_iter().map(entry).collect();
        let (objects, others): (Vec<&mut SnapshotEntry>, _) =
            entries.iter_mut().partition(|entry| {
                !entry.stat.kind.is_folder() && Role::of(&entry.name) == Role::Object
            });
        self.copy_all(root, others, self.copies.length + MAX_SNAPSHOT_BYTES)?;

        let set = ObjectSet::of(self.history, root);
        if !set.add(root, objects.iter().map(|entry| (&entry.name[..], entry.stat.size)).collect())
        {
            self.gaps.push(format!(
                "Undo does not cover all of the history in {}: it needs room for a copy, of up to \
                 {} GiB, or XDG_DATA_HOME on the same disk. Push what you cannot lose.",
                root.display(),
                MAX_COPIED_BYTES >> 30,
            ));
        }
        // What stays behind only takes up room.
        let _ = set.tidy(&objects.iter().map(|entry| &entry.name[..]).collect());
        Ok(Area { root: as_name(root), git_folder: None, entries, skipped: listing.skipped })
    }

    fn take_area(
        &mut self,
        root: &Path,
        roots: &mut Vec<PathBuf>,
    ) -> Result<(Area, Ignored), CheckoutError> {
        let index = Index::read(self.git, root, self.scratch);
        let git_folder = index.as_ref().map(|index| as_name(&index.git_folder));
        let walk = Walk { root, git: index.as_ref().map(|_| self.git), excluded: self.excluded };
        let index = index.unwrap_or_default();
        let holds = |tracked: &index::IndexEntry, name: &[u8], stat: &Stat| {
            let hashes_alike = || {
                let content = state::read(&root.join(as_path(name)), stat);
                content.is_ok_and(|content| state::is_blob(&content, tracked.id()))
            };
            index.is_fresh(tracked, stat) || (tracked.may_match(stat) && hashes_alike())
        };
        let listing = walk.run(|name, stat| match (stat.kind, index.files.get(name)) {
            (Kind::Folder(_), _) if index.folders.contains(name) => Selection::Pass,
            (Kind::Folder(_), _) | (_, None) => Selection::Unknown,
            (_, Some(tracked)) if holds(tracked, name, stat) => {
                Selection::Take(Source::Blob(tracked.id().to_vec()))
            }
            (_, Some(_)) => Selection::Take(Source::Nowhere),
        })?;
        roots.extend(listing.nested.iter().map(|name| root.join(as_path(name))));
        if listing.overflowed {
            self.gaps.push(format!(
                "Undo covers only {MAX_UNTRACKED} of the files that git does not track in {}. \
                 Commit or ignore some, or start in a smaller folder.",
                root.display()
            ));
        }

        let entry = |(name, stat, source)| SnapshotEntry { name, stat, source };
        let mut entries: Vec<_> = listing.entries.into_iter().map(entry).collect();
        // In a submodule or a linked worktree, this is a file that says where the history is.
        if let Ok(Some(stat)) = state::stat(&root.join(".git"))
            && matches!(stat.kind, Kind::File(_) | Kind::Link)
        {
            entries.push(entry((b".git".to_vec(), stat, Source::Nowhere)));
        }
        let pending = entries.iter_mut().filter(|entry| matches!(entry.source, Source::Nowhere));
        self.copy_all(root, pending.collect(), MAX_SNAPSHOT_BYTES)?;
        self.copy_converted(root, &mut entries)?;
        // Other programs' temporary files come and go. One that is back later may be an editor's
        // save, so it must not count as new.
        let has_gone = |entry: &mut SnapshotEntry| {
            matches!(entry.source, Source::Nowhere)
                && matches!(state::stat(&root.join(as_path(&entry.name))), Ok(None))
        };
        let mut skipped = listing.skipped;
        skipped.extend(entries.extract_if(.., has_gone).map(|entry| entry.name));
        let ignored = Ignored::list(root, listing.ignored, self.excluded);
        Ok((Area { root: as_name(root), git_folder, entries, skipped }, ignored))
    }

    /// Git calls a file clean even if adding it lost something, such as mixed line endings or a
    /// notebook's output. Such a file was not written by a checkout, so it is among the newest.
    fn copy_converted(
        &mut self,
        root: &Path,
        entries: &mut [SnapshotEntry],
    ) -> Result<(), CheckoutError> {
        let small = entries.iter_mut().filter(|entry| entry.stat.size <= MAX_CONVERTED_BYTES);
        let mut sample: Vec<_> = small.filter(|entry| entry.blob().is_some()).collect();
        if sample.len() > CONVERSION_SAMPLE {
            sample
                .select_nth_unstable_by_key(CONVERSION_SAMPLE, |entry| Reverse(entry.stat.changed));
            sample.truncate(CONVERSION_SAMPLE);
        }
        if sample.is_empty() {
            return Ok(());
        }
        let ids: Vec<_> = sample.iter().filter_map(|entry| entry.blob()).collect();
        for (size, entry) in self.git.sizes(root, &ids)?.into_iter().zip(sample) {
            if size != Some(entry.stat.size) {
                self.copy(root, entry, MAX_SNAPSHOT_BYTES)?;
            }
        }
        Ok(())
    }

    /// Copies the smallest first, until the pack is `limit` bytes long.
    fn copy_all(
        &mut self,
        root: &Path,
        mut entries: Vec<&mut SnapshotEntry>,
        limit: u64,
    ) -> Result<(), CheckoutError> {
        entries.sort_by_key(|entry| entry.stat.size);
        entries.into_iter().try_for_each(|entry| self.copy(root, entry, limit))
    }

    fn copy(
        &mut self,
        root: &Path,
        entry: &mut SnapshotEntry,
        limit: u64,
    ) -> Result<(), CheckoutError> {
        let fits = self.copies.length + entry.stat.size <= limit;
        if (fits || entry.stat.kind.is_folder())
            && let Ok(content) = state::read(&root.join(as_path(&entry.name)), &entry.stat)
        {
            entry.source = Source::Copy(self.copies.add(&content[..])?);
        }
        Ok(())
    }
}

impl SnapshotEntry {
    pub fn blob(&self) -> Option<&[u8]> {
        match &self.source {
            Source::Blob(id) => Some(id),
            _ => None,
        }
    }
}
