//! What differs from a snapshot, with the old contents that undo needs.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::UNIX_EPOCH;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use crate::CheckoutError;
use crate::git::{Git, hex};
use crate::included::Included;
use crate::snapshot::{Area, Entry, Snapshot, Source};
use crate::state::{self, Kind, Stat, State, as_name, as_path};
use crate::storage::{self, PackWriter, Span};
use crate::walk::{Verdict, Walk};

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
    pub excluded: &'a [PathBuf],
    pub snapshot: &'a Snapshot,
    /// The snapshot's pack.
    pub copies: &'a Path,
    /// The pack that outlasts it.
    pub originals: PackWriter,
    pub changes: BTreeMap<PathBuf, Change>,
}

impl Comparison<'_> {
    /// Returns the changes with each folder before what is in it.
    pub fn run(mut self, included: &[PathBuf]) -> Result<Vec<Change>, CheckoutError> {
        for area in &self.snapshot.areas {
            self.compare_area(area)?;
        }
        for record in included {
            if let Some(included) = storage::load(record)? {
                self.compare_included(included)?;
            }
        }
        self.originals.close()?;
        Ok(self.changes.into_values().collect())
    }

    fn compare_area(&mut self, area: &Area) -> Result<(), CheckoutError> {
        let root = as_path(&area.root);
        let known: HashMap<&[u8], (&Entry, AtomicBool)> =
            area.entries.iter().map(|it| (&it.name[..], (it, AtomicBool::new(false)))).collect();
        let skipped: HashSet<&[u8]> = area.skipped.iter().map(Vec::as_slice).collect();
        let taken = self.snapshot.taken;
        let judge = |name: &[u8], stat: &Stat| match known.get(name) {
            _ if skipped.contains(name) => Verdict::Skip,
            Some((entry, untouched)) => {
                untouched.store(entry.stat == *stat && !is_racy(stat, taken), Ordering::Relaxed);
                Verdict::Pass
            }
            None => Verdict::Unknown,
        };
        let mut listed = Vec::new();
        if !state::is_obstructed(&root.join(".git")) && !skipped.contains(&b""[..]) {
            let git = area.git_folder.as_ref().map(|_| self.git);
            let walk = |git| Walk { root, git, excluded: self.excluded }.run(judge);
            // The turn may have removed or broken the repository.
            listed = walk(git).or_else(|_| walk(None))?.entries;
        }

        let mut from_git = Vec::new();
        let mut saved_inodes = HashSet::default();
        for (entry, _) in known.values().filter(|(_, untouched)| !untouched.load(Ordering::Relaxed))
        {
            let path = root.join(as_path(&entry.name));
            let Ok(now) = state::stat(&path) else { continue };
            match &entry.source {
                Source::Copy(span) => {
                    let content = storage::read_span(self.copies, *span)?;
                    self.compare(&path, Some(entry.stat.kind), &content, now)?;
                    saved_inodes.insert(entry.stat.inode);
                }
                Source::Blob(id) => {
                    let same = now.is_some_and(|now| {
                        (now.kind, now.size) == (entry.stat.kind, entry.stat.size)
                            && (now == entry.stat && !is_racy(&now, taken)
                                || state::read(&path, &now).is_ok_and(|it| state::is_blob(&it, id)))
                    });
                    if !same {
                        from_git.push((*entry, path, now));
                    }
                    saved_inodes.insert(entry.stat.inode);
                }
                Source::Nowhere if now == Some(entry.stat) => {}
                Source::Nowhere => self.record(&path, Before::Unsaved, now),
            }
        }
        self.fetch(area, &from_git)?;
        for (entry, path, _) in &from_git {
            if self.is_unsaved(path) {
                saved_inodes.remove(&entry.stat.inode);
            }
        }

        for (name, stat, ()) in
            listed.into_iter().filter(|(name, ..)| !known.contains_key(&name[..]))
        {
            let path = root.join(as_path(&name));
            // An old file moved here from beyond the snapshot's reach may be the only copy.
            let foreign = !stat.kind.is_folder()
                && !saved_inodes.contains(&stat.inode)
                && birth(&path).unwrap_or(stat.modified) < taken;
            self.record(&path, if foreign { Before::Unsaved } else { Before::Absent }, Some(stat));
        }
        Ok(())
    }

    /// Takes old contents out of git now, while nothing has had time to prune them.
    fn fetch(
        &mut self,
        area: &Area,
        wanted: &[(&Entry, PathBuf, Option<Stat>)],
    ) -> Result<(), CheckoutError> {
        let Some(git_folder) = area.git_folder.as_ref().filter(|_| !wanted.is_empty()) else {
            return Ok(());
        };
        let git = self.git;
        let names: Vec<_> = wanted.iter().map(|(entry, ..)| &entry.name[..]).collect();
        let filtered = git.filtered(as_path(&area.root), &names).unwrap_or_default();
        let ids: Vec<_> = wanted.iter().filter_map(|(entry, ..)| entry.blob()).collect();
        let mut fetched = vec![false; wanted.len()];
        let result = git.blobs(as_path(git_folder), &ids, |position, blob| {
            fetched[position] = true;
            let (entry, path, now) = &wanted[position];
            let Stat { kind, size, .. } = entry.stat;
            let plain = filtered.get(position) != Some(&true) || kind == Kind::Link;
            let content = if blob.len() as u64 == size { blob } else { with_crlf(&blob) };
            if plain && content.len() as u64 == size {
                return self.compare(path, Some(kind), &content, *now).map_err(io::Error::other);
            }
            let (root, id) = (area.root.clone(), hex(ids[position]));
            self.record(path, Before::Converted { kind, size, root, id }, *now);
            Ok(())
        });
        // If git fails, the turn has damaged the repository, and the rest can still be undone.
        if let Err(error @ CheckoutError::Io { .. }) = result {
            return Err(error);
        }
        for ((_, path, now), _) in wanted.iter().zip(fetched).filter(|(_, fetched)| !fetched) {
            self.record(path, Before::Unsaved, *now);
        }
        Ok(())
    }

    /// The snapshot is older than any included copy, so it decides wherever it can.
    fn compare_included(&mut self, included: Included) -> Result<(), CheckoutError> {
        let path = as_path(&included.path);
        let covers = |area: &Area| {
            let name = path.strip_prefix(as_path(&area.root)).map(as_name);
            let saved = |it: &Entry| !matches!(it.source, Source::Nowhere);
            name.is_ok_and(|name| area.entries.iter().any(|it| it.name == name && saved(it)))
        };
        let decided = self.changes.contains_key(path) || self.snapshot.areas.iter().any(covers);
        if (!decided || self.is_unsaved(path))
            && let Ok(now) = state::stat(path)
        {
            self.compare(path, included.kind, &included.content, now)?;
        }
        Ok(())
    }

    fn is_unsaved(&self, path: &Path) -> bool {
        self.changes.get(path).is_some_and(|change| matches!(change.before, Before::Unsaved))
    }

    /// Records a change if what is there `now` differs from the old kind and content.
    fn compare(
        &mut self,
        path: &Path,
        kind: Option<Kind>,
        content: &[u8],
        now: Option<Stat>,
    ) -> Result<(), CheckoutError> {
        let after = now.map(|now| State::of(path, &now));
        if after != kind.map(|kind| State::new(kind, content)) {
            let before = match kind {
                Some(kind) => Before::Saved(kind, self.originals.add(content)?),
                None => Before::Absent,
            };
            self.changes.insert(path.to_owned(), Change { path: as_name(path), before, after });
        }
        Ok(())
    }

    fn record(&mut self, path: &Path, before: Before, now: Option<Stat>) {
        let after = now.map(|now| State::of(path, &now));
        self.changes.insert(path.to_owned(), Change { path: as_name(path), before, after });
    }
}

/// Whether a write just after the snapshot could have left these times as they are. Clocks for
/// files tick every few milliseconds, or on some file systems every one or two seconds.
fn is_racy(stat: &Stat, taken: i64) -> bool {
    let tick = if stat.changed % 1_000_000_000 == 0 { 2_000_000_000 } else { 20_000_000 };
    stat.changed.saturating_add(tick) >= taken
}

fn birth(path: &Path) -> Option<i64> {
    let born = path.symlink_metadata().ok()?.created().ok()?;
    born.duration_since(UNIX_EPOCH).ok()?.as_nanos().try_into().ok().filter(|time| *time > 0)
}

fn with_crlf(blob: &[u8]) -> Vec<u8> {
    blob.split(|byte| *byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..])
}
