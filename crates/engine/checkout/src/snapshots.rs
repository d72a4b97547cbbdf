//! The life of a turn's record: begun, finished, undone and redone.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use crate::changes::{Before, Change, Comparison};
use crate::edits::{self, Edits, Results};
use crate::git::Git;
use crate::included::{self, Included};
use crate::objects::ObjectSet;
use crate::progress::{Origin, Progress, Rescan};
use crate::restore::Restore;
use crate::snapshot::{Snapshot, SnapshotBuilder, Source};
use crate::state::{self, Kind, State, as_name, as_path};
use crate::storage::{self, PackWriter};
use crate::{CheckoutError, Undone};

// While a turn runs, its folder holds its progress and a record for each included file. From its
// first command on, it also holds the snapshot and its pack.
const PROGRESS: &str = "progress";
const SNAPSHOT: &str = "snapshot";
const COPIES: &str = "copies";
const CAVEAT: &str = "caveat";
// Once it has finished, it holds what an undo would put back, what a redo would, and their pack.
const CHANGES: &str = "changes";
const UNDONE: &str = "undone";
const ORIGINALS: &str = "originals";
/// What the turn left in the files that it changed, which only diffs need.
const RESULTS: &str = "results";
/// The git folders in which the turn lost something. Each has a set of objects in the turn's
/// folder.
const REPOSITORIES: &str = "repositories";

/// Where gremio and other programs keep their state, should the project be the home folder.
const STATE_FOLDERS: &[(&str, &str)] = &[
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_STATE_HOME", ".local/state"),
    ("XDG_CACHE_HOME", ".cache"),
];

pub type Originals = BTreeMap<PathBuf, Option<Vec<u8>>>;

/// What a turn changed, as sorted absolute paths. A repository is named by its git folder.
#[derive(Debug, Default)]
pub struct Finished {
    pub changed: Vec<PathBuf>,
    /// Those of `changed` that undo cannot bring back.
    pub lost: Vec<PathBuf>,
    /// The git folders in which the turn destroyed or rewrote something that undo can bring back.
    pub repositories: Vec<PathBuf>,
}

/// The paths that one write may change.
pub struct PendingWrite(Vec<PathBuf>);

/// One thread's undo records. They are all on disk, so any process can carry on from another, but
/// calls for the same turn must not overlap.
#[derive(Clone, Debug)]
pub struct Snapshots {
    project: PathBuf,
    store: PathBuf,
    history: PathBuf,
    git: Git,
    excluded: Vec<PathBuf>,
}

impl Snapshots {
    /// Does no I/O. Removing `store` removes every record.
    pub fn new(project: &Path, store: &Path, variables: &BTreeMap<String, String>) -> Self {
        let folder = |name: &str| variables.get(name).map(PathBuf::from);
        let state_folders = STATE_FOLDERS.iter().filter_map(|(variable, default)| {
            folder(variable).or_else(|| Some(folder("HOME")?.join(default)))
        });
        Self {
            project: project.to_owned(),
            store: store.to_owned(),
            history: store.join("history"),
            git: Git::new(variables),
            excluded: state_folders.chain([store.to_owned()]).collect(),
        }
    }

    /// Keeps the second copy of each repository's objects in a folder that other threads share.
    pub fn sharing_history_in(mut self, folder: &Path) -> Self {
        self.history = folder.to_owned();
        self.excluded.push(folder.to_owned());
        self
    }

    /// Says that a command is about to run, so that all changes are the turn's until `pause`. The
    /// first call takes the snapshot, and one after `finish` starts the turn's record afresh.
    pub fn begin(&self, turn: u64) -> Result<(), CheckoutError> {
        let (folder, mut progress) = self.open(turn)?;
        if progress.is_watching {
            return Ok(());
        }
        if folder.join(SNAPSHOT).exists() {
            self.rescan(&folder, &mut progress)?;
        } else {
            self.take_snapshot(&folder, &mut progress)?;
        }
        progress.is_watching = true;
        storage::save(&folder.join(PROGRESS), &progress)
    }

    /// Says that no command runs any more, so that changes from now on are someone else's.
    pub fn pause(&self, turn: u64) -> Result<(), CheckoutError> {
        let (folder, mut progress) = self.open(turn)?;
        self.rescan(&folder, &mut progress)?;
        progress.is_watching = false;
        storage::save(&folder.join(PROGRESS), &progress)
    }

    /// Once `begin` has run, says what the limits kept out of the snapshot, and what to do about
    /// it.
    pub fn caveat(&self, turn: u64) -> Option<String> {
        storage::load(&self.folder(turn).join(CAVEAT)).ok()?
    }

    /// Saves one file before a tool writes it, even one that is ignored or outside the project.
    /// A relative path counts from the project. The result goes to `end_write`.
    pub fn begin_write(&self, turn: u64, file: &Path) -> Result<PendingWrite, CheckoutError> {
        let file = std::path::absolute(self.project.join(file))
            .map_err(CheckoutError::io("find", file))?;
        let (folder, mut progress) = self.open(turn)?;
        if progress.is_watching {
            self.rescan(&folder, &mut progress)?;
        }
        let paths = included::reached_by(&file);
        for path in &paths {
            let trace = progress.traces.entry(as_name(path)).or_default();
            if !trace.is_changed_by_turn && !trace.is_being_written {
                included::save(&folder, path, true)?;
                trace.origin = Origin::Included;
                trace.stat = state::stat(path).unwrap_or_default();
            } else if !trace.is_being_written {
                let now = state::stat(path).unwrap_or_default().map(|now| State::of(path, &now));
                trace.is_mixed |= now.is_some() && now != trace.after;
            }
            trace.is_being_written = true;
        }
        storage::save(&folder.join(PROGRESS), &progress)?;
        Ok(PendingWrite(paths))
    }

    /// Records what a tool has just written, if it did.
    pub fn end_write(
        &self,
        turn: u64,
        PendingWrite(paths): PendingWrite,
        is_written: bool,
    ) -> Result<(), CheckoutError> {
        let folder = self.folder(turn);
        // An interrupted turn may have finished while the tool still wrote.
        let Some(mut progress) = storage::load::<Progress>(&folder.join(PROGRESS))? else {
            return Ok(());
        };
        for path in &paths {
            let trace = progress.traces.entry(as_name(path)).or_default();
            trace.is_being_written = false;
            if is_written {
                trace.credit_to_turn(path, state::stat(path).unwrap_or_default());
            }
        }
        storage::save(&folder.join(PROGRESS), &progress)
    }

    /// Records what the turn changed, and drops the rest of the snapshot.
    pub fn finish(&self, turn: u64) -> Result<Finished, CheckoutError> {
        let folder = self.folder(turn);
        if !folder.join(CHANGES).exists() {
            let Some(progress) = self.load_progress(&folder)? else {
                return Ok(Finished::default());
            };
            let (changes, repositories) = self.compare(&folder, progress)?;
            seal(&folder, &changes, &repositories)?;
        }
        let changes: Vec<Change> = storage::load(&folder.join(CHANGES))?.unwrap_or_default();
        Ok(summarise(&changes, &repositories(&folder)?))
    }

    /// Puts back what the turn changed, except files edited since. `force` overwrites those too,
    /// and is needed for a turn that was killed during a command.
    pub fn undo(&self, turn: u64, force: bool) -> Result<Undone, CheckoutError> {
        let folder = self.folder(turn);
        if !folder.join(CHANGES).exists() {
            let progress = self.load_progress(&folder)?.ok_or(CheckoutError::NoSnapshot(turn))?;
            let is_unsure = progress.is_watching;
            let (changes, repositories) = self.compare(&folder, progress)?;
            let files = summarise(&changes, &repositories).changed;
            if is_unsure && !force && !files.is_empty() {
                return Err(CheckoutError::Unfinished { files });
            }
            seal(&folder, &changes, &repositories)?;
        }
        self.restore(&folder, CHANGES, UNDONE, force)
    }

    /// Puts back what `undo` overwrote or removed, except files edited since. `force` overwrites
    /// those too.
    pub fn redo(&self, turn: u64, force: bool) -> Result<Undone, CheckoutError> {
        let folder = self.folder(turn);
        if !folder.join(UNDONE).exists() {
            return Err(CheckoutError::NoSnapshot(turn));
        }
        self.restore(&folder, UNDONE, CHANGES, force)
    }

    /// What each plain file held before a finished turn changed it. `None` stands for one that the
    /// turn created, and those of which no copy exists are left out.
    pub fn originals(&self, turn: u64) -> Result<Originals, CheckoutError> {
        let folder = self.folder(turn);
        let changes: Vec<Change> = storage::load(&folder.join(CHANGES))?.unwrap_or_default();
        let restore = Restore {
            git: &self.git,
            originals: &folder.join(ORIGINALS),
            reverse: &folder.join(UNDONE),
            force: false,
        };
        let mut all = Originals::new();
        for change in outside_repositories(&changes, &repositories(&folder)?) {
            let content = match (restore.original(change)?, &change.before) {
                (Some((Kind::File(_), content)), _) => Some(content),
                (None, Before::Absent) => None,
                _ => continue,
            };
            all.insert(as_path(&change.path).into(), content);
        }
        Ok(all)
    }

    /// Whether a turn's changes are on record, even if there were none or they have been undone.
    pub fn has_finished(&self, turn: u64) -> bool {
        self.folder(turn).join(CHANGES).exists()
    }

    /// Whether a turn began to change things, and is still running or was killed.
    pub fn is_unfinished(&self, turn: u64) -> bool {
        self.folder(turn).exists() && !self.has_finished(turn)
    }

    /// Both sides of what a turn changed, as far as that has not been undone. A turn that has not
    /// finished has none.
    pub fn edits(&self, turn: u64) -> Result<Option<Edits>, CheckoutError> {
        let folder = self.folder(turn);
        let Some(changes) = storage::load::<Vec<Change>>(&folder.join(CHANGES))? else {
            return Ok(None);
        };
        // A power cut may have damaged them, and then the files themselves may still serve.
        let mut results: Results =
            storage::load(&folder.join(RESULTS)).ok().flatten().unwrap_or_default();
        let restore = Restore {
            git: &self.git,
            originals: &folder.join(ORIGINALS),
            reverse: &folder.join(UNDONE),
            force: false,
        };
        let mut edits = Edits::default();
        for change in outside_repositories(&changes, &repositories(&folder)?) {
            edits.add(change, &restore, &mut results)?;
        }
        Ok(Some(edits))
    }

    /// The turn's folder and its progress, which are both made if they do not exist.
    fn open(&self, turn: u64) -> Result<(PathBuf, Progress), CheckoutError> {
        let folder = self.folder(turn);
        if folder.join(CHANGES).exists() {
            fs::remove_dir_all(&folder).map_err(CheckoutError::io("remove", &folder))?;
        }
        let folder = create_private(&folder)?;
        let progress = storage::load(&folder.join(PROGRESS))?.unwrap_or_default();
        Ok((folder, progress))
    }

    fn take_snapshot(&self, folder: &Path, progress: &mut Progress) -> Result<(), CheckoutError> {
        let project =
            self.project.canonicalize().map_err(CheckoutError::io("open", &self.project))?;
        let started = Instant::now();
        let taken = storage::clock(folder)?;
        let mut builder = SnapshotBuilder {
            git: &self.git,
            history: &create_private(&self.history)?,
            excluded: &self.excluded(),
            scratch: folder,
            copies: PackWriter::create(&folder.join(COPIES))?,
            gaps: Vec::new(),
        };
        let (areas, repositories) = builder.take(&project)?;
        let entries: usize = areas.iter().map(|area| area.entries.len()).sum();
        let copied_bytes = builder.copies.length;
        tracing::debug!(entries, copied_bytes, elapsed = ?started.elapsed(), "took a snapshot");
        builder.copies.close()?;
        if !builder.gaps.is_empty() {
            storage::save(&folder.join(CAVEAT), &builder.gaps.join(" "))?;
        }
        // Someone else may have changed what the turn's tools wrote before this.
        self.rescan_against(folder, &Snapshot::default(), progress)?;
        progress.looked = taken;
        progress.repositories = repositories;
        storage::save(&folder.join(PROGRESS), progress)?;
        storage::save(&folder.join(SNAPSHOT), &Snapshot { taken, areas })
    }

    fn rescan(&self, folder: &Path, progress: &mut Progress) -> Result<(), CheckoutError> {
        let snapshot = storage::load(&folder.join(SNAPSHOT))?.unwrap_or_default();
        self.rescan_against(folder, &snapshot, progress)
    }

    fn rescan_against(
        &self,
        folder: &Path,
        snapshot: &Snapshot,
        progress: &mut Progress,
    ) -> Result<(), CheckoutError> {
        let excluded = &self.excluded();
        let copies = &folder.join(COPIES);
        Rescan { git: &self.git, excluded, folder, history: &self.history, snapshot, copies }
            .run(progress)
    }

    /// The progress of a turn that has not finished, if it changed anything.
    fn load_progress(&self, folder: &Path) -> Result<Option<Progress>, CheckoutError> {
        if let Some(progress) = storage::load(&folder.join(PROGRESS))? {
            return Ok(Some(progress));
        }
        let Some(snapshot) = storage::load::<Snapshot>(&folder.join(SNAPSHOT))? else {
            return Ok(None);
        };
        // Version 1 kept no progress. Its snapshot was older than every included file, so it
        // decides wherever it has a copy.
        let mut progress =
            Progress { is_watching: true, looked: snapshot.taken, ..Progress::default() };
        self.rescan_against(folder, &snapshot, &mut progress)?;
        for record in included::records(folder)? {
            let Some(Included { path, .. }) = storage::load(&record)? else { continue };
            let entry = snapshot.areas.iter().find_map(|area| {
                let name = as_name(as_path(&path).strip_prefix(as_path(&area.root)).ok()?);
                area.entries.iter().find(|entry| entry.name == name)
            });
            let is_decided = match entry {
                Some(entry) => !matches!(entry.source, Source::Nowhere),
                None => progress.traces.contains_key(&path),
            };
            if !is_decided {
                let trace = progress.traces.entry(path).or_default();
                trace.origin = Origin::Included;
                trace.is_being_written = true;
            }
        }
        Ok(Some(progress))
    }

    fn compare(
        &self,
        folder: &Path,
        mut progress: Progress,
    ) -> Result<(Vec<Change>, Vec<PathBuf>), CheckoutError> {
        let snapshot = storage::load(&folder.join(SNAPSHOT))?.unwrap_or_default();
        if progress.is_watching {
            self.rescan_against(folder, &snapshot, &mut progress)?;
        }
        for (path, trace) in progress.traces.iter_mut().filter(|(_, trace)| trace.is_being_written)
        {
            trace.credit_to_turn(as_path(path), state::stat(as_path(path)).unwrap_or_default());
        }
        let comparison = Comparison {
            git: &self.git,
            folder,
            history: &self.history,
            snapshot: &snapshot,
            progress: &progress,
            copies: &folder.join(COPIES),
            originals: PackWriter::create(&folder.join(ORIGINALS))?,
            changes: BTreeMap::new(),
        };
        comparison.run()
    }

    /// Applies the changes in the record `from`, and adds their opposites to the record `to`.
    fn restore(
        &self,
        folder: &Path,
        from: &str,
        to: &str,
        force: bool,
    ) -> Result<Undone, CheckoutError> {
        let mut changes: Vec<Change> = storage::load(&folder.join(from))?.unwrap_or_default();
        let restore = Restore {
            git: &self.git,
            originals: &folder.join(ORIGINALS),
            reverse: &folder.join(to),
            force,
        };
        let repositories = repositories(folder)?;
        let mut all = Undone::default();
        let mut remaining = Vec::new();
        // Repositories come first, since git may be needed to give a file its old content.
        for git_folder in repositories.iter().map(|folder| Some(&**folder)).chain([None]) {
            if let Some(git_folder) = git_folder
                && !state::is_obstructed(&git_folder.join("objects"))
                && ObjectSet::of(folder, git_folder).restore(git_folder)?
            {
                all.restored.push(git_folder.into());
            }
            let is_its = |change: &mut Change| repository_of(change, &repositories) == git_folder;
            let (undone, left) =
                restore.run(changes.extract_if(.., is_its).collect(), git_folder)?;
            all.restored.extend(undone.restored);
            all.removed.extend(undone.removed);
            all.kept.extend(undone.kept);
            all.unsaved.extend(undone.unsaved);
            remaining.extend(left);
        }
        storage::save(&folder.join(from), &remaining)?;
        for list in [&mut all.restored, &mut all.removed, &mut all.kept, &mut all.unsaved] {
            list.sort();
            list.dedup();
        }
        Ok(all)
    }

    fn folder(&self, turn: u64) -> PathBuf {
        self.store.join(turn.to_string())
    }

    fn excluded(&self) -> Vec<PathBuf> {
        self.excluded.iter().filter_map(|folder| folder.canonicalize().ok()).collect()
    }
}

fn create_private(folder: &Path) -> Result<PathBuf, CheckoutError> {
    let created = gremio_sys::files::create_private_folder(folder);
    created.and_then(|()| folder.canonicalize()).map_err(CheckoutError::io("create", folder))
}

/// Stores the changes and removes whatever they do not need.
fn seal(folder: &Path, changes: &[Change], repositories: &[PathBuf]) -> Result<(), CheckoutError> {
    if !repositories.is_empty() {
        let names: Vec<_> = repositories.iter().map(|folder| as_name(folder)).collect();
        storage::save(&folder.join(REPOSITORIES), &names)?;
    }
    storage::save(&folder.join(CHANGES), &changes)?;
    let results = edits::results(outside_repositories(changes, repositories));
    if !results.is_empty() {
        // Undo works without them, and a diff names each file that it cannot show.
        let _ = storage::write(&folder.join(RESULTS), &results, false);
    }
    let mut spent = included::records(folder)?;
    spent.extend([PROGRESS, SNAPSHOT, COPIES].map(|name| folder.join(name)));
    spent.extend(changes.is_empty().then(|| folder.join(ORIGINALS)));
    for file in spent {
        // What stays behind only takes up room.
        let _ = fs::remove_file(file);
    }
    Ok(())
}

fn repositories(folder: &Path) -> Result<Vec<PathBuf>, CheckoutError> {
    let names: Vec<Vec<u8>> = storage::load(&folder.join(REPOSITORIES))?.unwrap_or_default();
    Ok(names.iter().map(|name| as_path(name).into()).collect())
}

/// A submodule's git folder lies inside its parent's, and comes after it in `repositories`.
fn repository_of<'a>(change: &Change, repositories: &'a [PathBuf]) -> Option<&'a Path> {
    let holds = |folder: &&PathBuf| as_path(&change.path).starts_with(folder);
    repositories.iter().rfind(holds).map(PathBuf::as_path)
}

/// The changes to files that are in no git folder.
fn outside_repositories<'a>(
    changes: &'a [Change],
    repositories: &'a [PathBuf],
) -> impl Iterator<Item = &'a Change> {
    let files = changes.iter().filter(|change| change.concerns_a_file());
    files.filter(|change| repository_of(change, repositories).is_none())
}

fn summarise(changes: &[Change], repositories: &[PathBuf]) -> Finished {
    let mut finished = Finished { changed: repositories.to_vec(), ..Finished::default() };
    for change in changes.iter().filter(|change| change.concerns_a_file()) {
        let path = repository_of(change, repositories).unwrap_or(as_path(&change.path));
        finished.changed.push(path.into());
        if matches!(change.before, Before::Unsaved) {
            finished.lost.push(path.into());
        }
    }
    for list in [&mut finished.changed, &mut finished.lost] {
        list.sort();
        list.dedup();
    }
    let restorable = repositories.iter().filter(|folder| !finished.lost.contains(folder));
    finished.repositories = restorable.cloned().collect();
    finished
}
