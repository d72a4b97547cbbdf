//! What a turn changed, with the old contents that undo needs.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use gremio_sys::text::hex;

use crate::git::Git;
use crate::included::{self, Included};
use crate::objects::ObjectSet;
use crate::progress::{Origin, Progress, Trace};
use crate::repository::{Repository, Role};
use crate::snapshot::{Area, Snapshot, SnapshotEntry, Source};
use crate::state::{self, Kind, Stat, State, as_name, as_path};
use crate::storage::{self, PackWriter, Span};
use crate::{CheckoutError, ignored};

/// These show that a merge or the like is under way. If one goes and no ref moves, it was aborted.
const UNDER_WAY: [&[u8]; 5] = [
    b"MERGE_HEAD",
    b"CHERRY_PICK_HEAD",
    b"REVERT_HEAD",
    b"rebase-merge/head-name",
    b"rebase-apply/next",
];

#[derive(Serialize, Deserialize)]
pub(crate) struct Change {
    pub path: Vec<u8>,
    pub before: Before,
    pub after: Option<State>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Before {
    Absent,
    Saved(Kind, Span),
    /// A blob that git must convert to give the file, whose size was `size`. That may run a program
    /// named by the repository, so it waits until a person asks for the undo.
    Converted {
        kind: Kind,
        size: u64,
        root: Vec<u8>,
        id: String,
    },
    Unsaved,
}

impl Change {
    /// Folders follow their files silently.
    pub fn concerns_a_file(&self) -> bool {
        let was_file = match self.before {
            Before::Absent => false,
            Before::Saved(kind, _) => !kind.is_folder(),
            Before::Converted { .. } | Before::Unsaved => true,
        };
        was_file || self.after.is_some_and(|after| !after.kind.is_folder())
    }
}

pub(crate) struct Comparison<'a> {
    pub git: &'a Git,
    /// The turn's folder.
    pub folder: &'a Path,
    /// The folder of the shared object sets.
    pub history: &'a Path,
    pub snapshot: &'a Snapshot,
    pub progress: &'a Progress,
    /// The snapshot's pack.
    pub copies: &'a Path,
    /// The pack that outlasts it.
    pub originals: PackWriter,
    pub changes: BTreeMap<PathBuf, Change>,
}

/// A path that the turn changed.
#[derive(Clone, Copy)]
struct Changed<'a> {
    path: &'a Path,
    trace: &'a Trace,
    /// What the snapshot has there, and in which area.
    entry: Option<(&'a Area, &'a SnapshotEntry)>,
}

impl<'a> Comparison<'a> {
    /// Returns the changes, with each folder before what is in it, and the git folders that lost
    /// history.
    pub fn run(mut self) -> Result<(Vec<Change>, Vec<PathBuf>), CheckoutError> {
        let progress = self.progress;
        let mut changed = self.changed();
        let mut damaged = Vec::new();
        for repository in &progress.repositories {
            let is_its = |changed: &mut Changed| {
                let found = progress.repository_of(changed.path);
                found.is_some_and(|(known, _)| known.folder() == repository.folder())
            };
            let its: Vec<Changed> = changed.extract_if(.., is_its).collect();
            if self.compare_repository(repository, its)? {
                damaged.push(repository.folder().to_owned());
            }
        }
        self.compare_files(&changed)?;
        self.originals.close()?;
        Ok((self.changes.into_values().collect(), damaged))
    }

    fn changed(&self) -> Vec<Changed<'a>> {
        let traces = self.progress.traces.iter().filter(|(_, trace)| trace.is_changed_by_turn);
        let mut changed: Vec<Changed> = traces
            .map(|(path, trace)| Changed { path: as_path(path), trace, entry: None })
            .collect();
        for area in &self.snapshot.areas {
            let mut by_name = HashMap::default();
            for changed in &mut changed {
                if let Ok(name) = changed.path.strip_prefix(as_path(&area.root)) {
                    by_name.insert(as_name(name), changed);
                }
            }
            for entry in &area.entries {
                if let Some(changed) = by_name.get_mut(&entry.name) {
                    changed.entry = Some((area, entry));
                }
            }
        }
        changed
    }

    /// What a turn only adds to a repository stays. If it lost anything there, all that it did
    /// there is recorded, and this returns true.
    fn compare_repository(
        &mut self,
        repository: &Repository,
        changed: Vec<Changed>,
    ) -> Result<bool, CheckoutError> {
        let folder = repository.folder();
        let set = ObjectSet::of(self.history, folder);
        let mut has_lost = !changed.is_empty() && repository.has_lost_a_ref(self.git);
        let has_moved = repository.has_moved();
        let has_switched = changed.iter().any(|file| {
            let head = || std::fs::read(file.path).ok();
            file.path == folder.join("HEAD") && self.old_content(*file) != head()
        });
        let mut files = Vec::new();
        for changed in changed {
            let name = as_name(changed.path.strip_prefix(folder).unwrap_or(changed.path));
            let now = changed.trace.stat;
            let old = changed.entry.map(|(_, entry)| entry.stat);
            let is_folder = old.or(now).is_some_and(|stat| stat.kind.is_folder());
            if Role::of(&name) != Role::Object {
                // Git drops and remakes the files of refs as it packs them.
                let is_needed = Role::of(&name) == Role::Setup
                    || matches!(&name[..], b"HEAD" | b"index")
                    || (name.starts_with(b"worktrees/") && name.ends_with(b"/HEAD"))
                    || (!has_moved && UNDER_WAY.contains(&&name[..]));
                let size = |stat: Option<Stat>| stat.map_or(0, |stat| stat.size);
                has_lost |= is_needed && size(old) > 0 && size(now) == 0;
                has_lost |= match &name[..] {
                    b"config" => self.has_fewer_lines(changed),
                    b"index" if !has_moved && !has_switched => {
                        self.is_unstaged(changed, repository)
                    }
                    _ => false,
                };
                files.push(changed);
            } else if let Some(old) = old.filter(|_| !is_folder) {
                if set.holds(&name, old.size) {
                    has_lost |= set.differs(folder, &name);
                } else if now.is_none_or(|now| now.size != old.size) {
                    has_lost = true;
                    self.record(changed, Before::Unsaved);
                }
            }
        }
        if has_lost {
            self.compare_files(&files)?;
            set.share_with(&ObjectSet::of(self.folder, folder))?;
        }
        Ok(has_lost)
    }

    fn old_content(&self, changed: Changed) -> Option<Vec<u8>> {
        match (changed.trace.origin, &changed.entry?.1.source) {
            (Origin::Snapshot, Source::Copy(span)) => storage::read_span(self.copies, *span).ok(),
            _ => None,
        }
    }

    fn has_fewer_lines(&self, changed: Changed) -> bool {
        let lines = |text: Vec<u8>| text.split(|byte| *byte == b'\n').count();
        std::fs::read(changed.path).map_or(0, lines) < self.old_content(changed).map_or(0, lines)
    }

    /// Whether the index had changes staged, and now has none.
    fn is_unstaged(&self, index: Changed, repository: &Repository) -> bool {
        let Some((old, now)) = self.old_content(index).zip(index.trace.after) else { return false };
        let is_clean = ["--git-dir=.", "diff-index", "--cached", "--quiet", "HEAD", "--"];
        State::new(index.path, now.kind, &old) != now
            && self.git.run(repository.folder(), &is_clean, b"").is_ok()
    }

    fn compare_files(&mut self, all: &[Changed]) -> Result<(), CheckoutError> {
        let mut from_git: BTreeMap<&[u8], Vec<Changed>> = BTreeMap::new();
        let mut new = Vec::new();
        for &changed in all {
            let now = changed.trace.stat;
            let (area, entry) = match (changed.trace.origin, changed.entry) {
                (Origin::Included, _) => {
                    self.compare_included(changed)?;
                    continue;
                }
                (Origin::Nowhere, _) => {
                    self.record(changed, Before::Unsaved);
                    continue;
                }
                (Origin::Snapshot, None) => {
                    new.extend(now.map(|now| (changed, now)));
                    continue;
                }
                (Origin::Snapshot, Some(found)) => found,
            };
            match &entry.source {
                Source::Copy(span) => {
                    let content = storage::read_span(self.copies, *span)?;
                    self.compare(changed, Some(entry.stat.kind), &content)?;
                }
                Source::Blob(id) if is_still_blob(changed, entry, id) => {}
                Source::Blob(_) => from_git.entry(&area.root).or_default().push(changed),
                Source::Nowhere if is_as_good(changed.path, &entry.stat, now) => {}
                Source::Nowhere => self.record(changed, Before::Unsaved),
            }
        }
        for wanted in from_git.into_values() {
            self.fetch(&wanted)?;
        }

        let is_saved = |changed: &&Changed| {
            let change = self.changes.get(changed.path);
            !change.is_some_and(|change| matches!(change.before, Before::Unsaved))
        };
        let saved = all.iter().filter(is_saved).filter_map(|changed| changed.entry);
        let saved_inodes: HashSet<u64> = saved.map(|(_, entry)| entry.stat.inode).collect();
        for (changed, now) in new {
            // An old file moved here from beyond the snapshot's reach may be the only copy.
            let is_foreign = !now.kind.is_folder()
                && !saved_inodes.contains(&now.inode)
                && birth(changed.path).unwrap_or(now.modified) < self.snapshot.taken;
            self.record(changed, if is_foreign { Before::Unsaved } else { Before::Absent });
        }
        Ok(())
    }

    /// Takes the old contents of one area's files out of git now, before anything prunes them.
    fn fetch(&mut self, wanted: &[Changed]) -> Result<(), CheckoutError> {
        let entries: Vec<(&Area, &SnapshotEntry)> =
            wanted.iter().filter_map(|file| file.entry).collect();
        let Some(&(area, _)) = entries.first() else { return Ok(()) };
        let git = self.git;
        let names: Vec<_> = entries.iter().map(|(_, entry)| &entry.name[..]).collect();
        let filtered = git.filtered(as_path(&area.root), &names).unwrap_or_default();
        let ids: Vec<_> = entries.iter().filter_map(|(_, entry)| entry.blob()).collect();
        let mut missing: Vec<usize> = (0..wanted.len()).collect();
        let scratch = tempfile::tempdir_in(self.folder);
        let scratch = scratch.map_err(CheckoutError::io("write in", self.folder))?;
        for source in self.blob_sources(area, scratch.path(), ids[0].len()) {
            let asked = missing.clone();
            let asked_ids: Vec<_> = asked.iter().map(|position| ids[*position]).collect();
            let mut fetched = HashSet::default();
            let mut failure = None;
            // If git fails, the turn has damaged the repository, and the rest can still be undone.
            let _ = git.blobs(&source, &asked_ids, |position, blob| {
                let position = asked[position];
                fetched.insert(position);
                let is_filtered = filtered.get(position) == Some(&true);
                let kept =
                    self.compare_blob(wanted[position], entries[position], blob, is_filtered);
                kept.map_err(|error| io::Error::other(failure.insert(error).to_string()))
            });
            failure.map_or(Ok(()), Err)?;
            missing.retain(|position| !fetched.contains(position));
            if missing.is_empty() {
                break;
            }
        }
        for position in missing {
            self.record(wanted[position], Before::Unsaved);
        }
        Ok(())
    }

    /// The git folders that may have an area's blobs. The one that the turn could not reach is
    /// first.
    fn blob_sources(&self, area: &Area, scratch: &Path, id_length: usize) -> Vec<PathBuf> {
        let Some(own) = area.git_folder.as_deref().map(as_path) else { return Vec::new() };
        let mut sources = Vec::new();
        if let Some((repository, _)) = self.progress.repository_of(own)
            && ObjectSet::of(self.history, repository.folder()).open_in(scratch, id_length).is_ok()
        {
            sources.push(scratch.to_owned());
        }
        sources.push(own.to_owned());
        sources
    }

    fn compare_blob(
        &mut self,
        changed: Changed,
        (area, entry): (&Area, &SnapshotEntry),
        blob: Vec<u8>,
        is_filtered: bool,
    ) -> Result<(), CheckoutError> {
        let Stat { kind, size, .. } = entry.stat;
        let content = if blob.len() as u64 == size { blob } else { with_crlf(&blob) };
        if (!is_filtered || kind == Kind::Link) && content.len() as u64 == size {
            return self.compare(changed, Some(kind), &content);
        }
        let id = hex(entry.blob().unwrap_or_default());
        self.record(changed, Before::Converted { kind, size, root: area.root.clone(), id });
        Ok(())
    }

    fn compare_included(&mut self, changed: Changed) -> Result<(), CheckoutError> {
        // A power cut may have left a copy of someone else's change unfinished.
        match storage::load(&included::record(self.folder, changed.path)) {
            Ok(Some(Included { kind, content, .. })) => self.compare(changed, kind, &content)?,
            Ok(None) | Err(CheckoutError::Damaged(_)) => self.record(changed, Before::Unsaved),
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Records a change if what the turn left differs from the old kind and content.
    fn compare(
        &mut self,
        changed: Changed,
        kind: Option<Kind>,
        content: &[u8],
    ) -> Result<(), CheckoutError> {
        if changed.trace.after != kind.map(|kind| State::new(changed.path, kind, content)) {
            let before = match kind {
                Some(kind) => Before::Saved(kind, self.originals.add(content)?),
                None => Before::Absent,
            };
            self.record(changed, before);
        }
        Ok(())
    }

    fn record(&mut self, Changed { path, trace, .. }: Changed, before: Before) {
        let mut after = trace.after;
        if trace.is_mixed && self.progress.repository_of(path).is_none() {
            // No file is ever in this state, so it counts as edited since.
            let file = after.filter(|after| !after.kind.is_folder());
            after = file.map(|after| State::new(path, after.kind, b"\0mixed")).or(after);
        }
        let change = Change { path: as_name(path), before, after };
        self.changes.insert(path.to_owned(), change);
    }
}

/// Whether a tracked file was only touched, which spares fetching its blob.
fn is_still_blob(changed: Changed, entry: &SnapshotEntry, id: &[u8]) -> bool {
    changed.trace.stat.is_some_and(|now| {
        let is_left_so = |content: &[u8]| {
            changed.trace.after == Some(State::new(changed.path, entry.stat.kind, content))
        };
        now.size == entry.stat.size
            && state::read(changed.path, &now)
                .is_ok_and(|content| state::is_blob(&content, id) && is_left_so(&content))
    })
}

/// Whether nothing is lost of a file or folder that has no copy.
fn is_as_good(path: &Path, old: &Stat, now: Option<Stat>) -> bool {
    let Some(now) = now else { return false };
    if old.kind.is_folder() {
        now.kind.is_folder() && ignored::is_rebuilt(path)
    } else {
        (now.inode, now.size, now.modified) == (old.inode, old.size, old.modified)
    }
}

fn birth(path: &Path) -> Option<i64> {
    let born = path.symlink_metadata().ok()?.created().ok()?;
    born.duration_since(UNIX_EPOCH).ok()?.as_nanos().try_into().ok().filter(|time| *time > 0)
}

fn with_crlf(blob: &[u8]) -> Vec<u8> {
    blob.split(|byte| *byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..])
}
