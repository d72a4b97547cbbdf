//! What has changed while a turn runs, and whether the turn changed it.
//!
//! A tool that writes one file names it. A command may change anything, so the project is looked
//! over just before it starts and just after it ends. What differs at the first look is someone
//! else's work, and what differs at the second is the turn's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use crate::git::Git;
use crate::objects::ObjectSet;
use crate::repository::{Repository, Role};
use crate::snapshot::{Area, Snapshot, Source};
use crate::state::{self, Stat, State, as_name, as_path};
use crate::walk::{Selection, Walk};
use crate::{CheckoutError, MAX_SNAPSHOT_BYTES, included, storage};

/// The most files of other people's that one look copies.
const MAX_COPIED_FILES: usize = 5000;
/// SQLite keeps part of a database in files with these endings, which must go back with it.
const DATABASE_ENDINGS: [&str; 3] = ["-wal", "-shm", "-journal"];

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Progress {
    /// Whether a command may have run since the last look.
    pub is_watching: bool,
    /// When the last look began, by the clock that stamps files.
    pub looked: i64,
    /// Every path that is no longer as the snapshot has it, or that a tool has named.
    pub traces: BTreeMap<Vec<u8>, Trace>,
    pub repositories: Vec<Repository>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Trace {
    /// What was there when it was last looked at.
    pub stat: Option<Stat>,
    pub origin: Origin,
    pub is_changed_by_turn: bool,
    /// What the turn left there, if it changed it.
    pub after: Option<State>,
    /// What someone else left there, if they were the last to change it.
    pub left_by_others: Option<State>,
    /// Whether someone else changed it between two of the turn's changes.
    pub is_mixed: bool,
    /// Whether a tool is about to write it.
    pub is_being_written: bool,
}

/// Where to find what a path held before the turn changed it.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Origin {
    #[default]
    Snapshot,
    Included,
    Nowhere,
}

impl Trace {
    /// Takes what is at `path` now for the turn's work.
    pub fn credit_to_turn(&mut self, path: &Path, stat: Option<Stat>) {
        self.stat = stat;
        let now = stat.map(|stat| State::of(path, &stat));
        // A file that was saved just before a command looks changed after it, even if it is not.
        if now.is_none() || now != self.left_by_others {
            let others = self.left_by_others.filter(|_| self.is_changed_by_turn);
            self.is_mixed |= others.is_some_and(|others| Some(others) != self.after);
            self.after = now;
            self.left_by_others = None;
            self.is_changed_by_turn = true;
        }
    }
}

/// One comparison of the project with what was last known of it.
pub(crate) struct Rescan<'a> {
    pub git: &'a Git,
    pub excluded: &'a [PathBuf],
    /// The turn's folder.
    pub folder: &'a Path,
    /// The folder of the shared object sets.
    pub history: &'a Path,
    pub snapshot: &'a Snapshot,
    /// The snapshot's pack.
    pub copies: &'a Path,
}

/// What is known of one name in an area.
struct Known<'a> {
    stat: Stat,
    /// Where the snapshot has its content, unless it has changed since.
    source: Option<&'a Source>,
    /// Whether it is a folder whose entries the snapshot does not have.
    is_closed: bool,
    is_untouched: AtomicBool,
}

struct Difference {
    now: Option<Stat>,
    is_closed: bool,
}

type Differences = BTreeMap<PathBuf, Difference>;

impl Rescan<'_> {
    pub fn run(&self, progress: &mut Progress) -> Result<(), CheckoutError> {
        let started = storage::clock(self.folder)?;
        let mut differences = Differences::new();
        for area in &self.snapshot.areas {
            self.look_over(area, progress, &mut differences)?;
        }
        for (path, trace) in &progress.traces {
            let path = as_path(path);
            if trace.origin == Origin::Included
                && let Ok(now) = state::stat(path)
                && !is_same(trace.stat.as_ref(), now.as_ref(), false, progress.looked)
            {
                differences.insert(path.into(), Difference { now, is_closed: false });
            }
        }
        self.note_repositories(progress, &differences);
        self.note_files(progress, differences);
        progress.looked = started;
        Ok(())
    }

    fn look_over(
        &self,
        area: &Area,
        progress: &Progress,
        differences: &mut Differences,
    ) -> Result<(), CheckoutError> {
        let root = as_path(&area.root);
        let is_git_folder = progress.repositories.iter().any(|known| known.folder() == root);
        let known = known_in(area, progress);
        let skipped: HashSet<&[u8]> = area.skipped.iter().map(Vec::as_slice).collect();
        let is_unchanged = |known: &Known, now: Option<&Stat>| {
            is_same(Some(&known.stat), now, known.is_closed, progress.looked)
        };
        let judge = |name: &[u8], stat: &Stat| match known.get(name) {
            _ if skipped.contains(name) => Selection::Skip,
            Some(known) => {
                known.is_untouched.store(is_unchanged(known, Some(stat)), Ordering::Relaxed);
                Selection::Pass
            }
            None if !is_git_folder => Selection::Unknown,
            None if Role::of(name) == Role::Transient => Selection::Skip,
            None => Selection::Take(()),
        };
        let mut listed = Vec::new();
        if !state::is_obstructed(&root.join(".git")) && !skipped.contains(&b""[..]) {
            let git = area.git_folder.as_ref().map(|_| self.git);
            let walk = |git| Walk { root, git, excluded: self.excluded }.run(judge);
            // The turn may have removed or broken the repository.
            listed = walk(git).or_else(|_| walk(None))?.entries;
        }
        let mut note = |name: &[u8], now, is_closed| {
            differences.insert(root.join(as_path(name)), Difference { now, is_closed });
        };
        for (name, stat, ()) in listed.iter().filter(|(name, ..)| !known.contains_key(&name[..])) {
            note(name, Some(*stat), false);
        }
        for (name, old) in known.iter().filter(|(_, old)| !old.is_untouched.load(Ordering::Relaxed))
        {
            let path = root.join(as_path(name));
            let quick = path.symlink_metadata().ok().map(|metadata| Stat::from(&metadata));
            if is_unchanged(old, quick.as_ref())
                || quick == Some(old.stat) && self.has_old_content(&path, old)
            {
                continue;
            }
            let Ok(now) = state::stat(&path) else { continue };
            note(name, now, old.is_closed);
            for ending in DATABASE_ENDINGS {
                let part = [name, ending.as_bytes()].concat();
                if !known.contains_key(&part[..])
                    && !skipped.contains(&part[..])
                    && let Ok(part_now) = root.join(as_path(&part)).symlink_metadata()
                {
                    note(&part, Some(Stat::from(&part_now)), false);
                }
            }
        }
        Ok(())
    }

    /// Settles the matter for a file whose times are too recent to show a change.
    fn has_old_content(&self, path: &Path, old: &Known) -> bool {
        let content = || state::read(path, &old.stat).ok();
        match old.source {
            None => false,
            Some(Source::Nowhere) => true,
            Some(Source::Blob(id)) => content().is_some_and(|content| state::is_blob(&content, id)),
            Some(Source::Copy(span)) => content() == storage::read_span(self.copies, *span).ok(),
        }
    }

    /// Keeps each repository's new objects, and lists its refs again if they may have moved.
    fn note_repositories(&self, progress: &mut Progress, differences: &Differences) {
        for repository in &mut progress.repositories {
            let folder = repository.folder();
            let set = ObjectSet::of(self.history, folder);
            let mut objects = Vec::new();
            let mut may_have_moved = false;
            for (path, difference) in differences {
                let Ok(name) = path.strip_prefix(folder) else { continue };
                let name = name.as_os_str().as_encoded_bytes();
                may_have_moved |= name != b"index";
                let file = difference.now.filter(|now| !now.kind.is_folder());
                // One that the set already has is not new but damaged.
                if let Some(file) = file.filter(|_| Role::of(name) == Role::Object)
                    && !set.path(name).exists()
                {
                    objects.push((name, file.size));
                }
            }
            set.add(folder, objects);
            if may_have_moved {
                repository.refresh(self.git, progress.is_watching);
            }
        }
    }

    fn note_files(&self, progress: &mut Progress, differences: Differences) {
        let mut files_left = MAX_COPIED_FILES;
        let mut bytes_left = MAX_SNAPSHOT_BYTES;
        for (path, Difference { now, is_closed }) in differences {
            let is_object = progress.is_object(&path);
            let trace = progress.traces.entry(as_name(&path)).or_default();
            if trace.is_being_written {
                continue;
            }
            trace.stat = now;
            if is_object || is_closed {
                // Neither is ever copied, so it is enough to know whether the turn touched it.
                trace.is_changed_by_turn |= progress.is_watching;
                continue;
            }
            if progress.is_watching {
                trace.credit_to_turn(&path, now);
                continue;
            }
            trace.left_by_others = now.map(|now| State::of(&path, &now));
            if !trace.is_changed_by_turn {
                // Should the turn change it later, undo goes back to this version.
                let size = now.map_or(0, |now| now.size);
                trace.origin = Origin::Nowhere;
                if files_left > 0 && size <= bytes_left {
                    files_left -= 1;
                    bytes_left -= size;
                    if included::save(self.folder, &path, false).is_ok() {
                        trace.origin = Origin::Included;
                    }
                }
            }
        }
    }
}

impl Progress {
    /// The innermost repository whose git folder holds `path`, and the path's name in it.
    pub fn repository_of<'a>(&self, path: &'a Path) -> Option<(&Repository, &'a [u8])> {
        let places = self.repositories.iter().filter_map(|repository| {
            let name = path.strip_prefix(repository.folder()).ok()?;
            Some((repository, name.as_os_str().as_encoded_bytes()))
        });
        places.min_by_key(|(_, name)| name.len())
    }

    fn is_object(&self, path: &Path) -> bool {
        self.repository_of(path).is_some_and(|(_, name)| Role::of(name) == Role::Object)
    }
}

/// The area's entries, brought up to date with what earlier looks found.
fn known_in<'a>(area: &'a Area, progress: &'a Progress) -> HashMap<&'a [u8], Known<'a>> {
    let new =
        |stat, source, is_closed| Known { stat, source, is_closed, is_untouched: false.into() };
    let mut known = HashMap::default();
    known.reserve(area.entries.len());
    let mut closed = HashSet::default();
    for entry in &area.entries {
        let is_closed = entry.stat.kind.is_folder() && matches!(entry.source, Source::Nowhere);
        closed.extend(is_closed.then_some(&entry.name[..]));
        known.insert(&entry.name[..], new(entry.stat, Some(&entry.source), is_closed));
    }
    for (path, trace) in &progress.traces {
        let Ok(name) = as_path(path).strip_prefix(as_path(&area.root)) else { continue };
        let name = name.as_os_str().as_encoded_bytes();
        match trace.stat {
            Some(stat) => known.insert(name, new(stat, None, closed.contains(name))),
            None => known.remove(name),
        };
    }
    known
}

/// A folder's times change with its entries, so they count only where those are not known.
fn is_same(old: Option<&Stat>, now: Option<&Stat>, is_closed: bool, looked: i64) -> bool {
    match (old, now) {
        (Some(old), Some(now)) if old.kind.is_folder() => {
            old.kind == now.kind && (!is_closed || old.modified == now.modified)
        }
        (Some(old), Some(now)) => old == now && !is_racy(now, looked),
        _ => old.is_none() && now.is_none(),
    }
}

/// Whether a write just after a look could have left these times as they are. Clocks for files tick
/// every few milliseconds, or on some file systems every one or two seconds.
fn is_racy(stat: &Stat, looked: i64) -> bool {
    let tick = if stat.changed % 1_000_000_000 == 0 { 2_000_000_000 } else { 20_000_000 };
    stat.changed.saturating_add(tick) >= looked
}
