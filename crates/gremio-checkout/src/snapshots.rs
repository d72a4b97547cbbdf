//! The life of a turn's record: begun, finished, undone.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use crate::changes::{Before, Change, Comparison};
use crate::git::Git;
use crate::restore::Restore;
use crate::snapshot::{Camera, Snapshot};
use crate::state::{Kind, Stat, as_path};
use crate::storage::{self, PackWriter};
use crate::{CheckoutError, Undone, included};

// While a turn runs, its folder holds these two and a record for each included file.
const SNAPSHOT: &str = "snapshot";
const COPIES: &str = "copies";
// Once it has finished, these two.
const CHANGES: &str = "changes";
const ORIGINALS: &str = "originals";
const CAVEAT: &str = "caveat";

/// Where gremio and other programs keep their state, should the project be the home folder.
const STATE_FOLDERS: &[(&str, &str)] = &[
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_STATE_HOME", ".local/state"),
    ("XDG_CACHE_HOME", ".cache"),
];

pub type Originals = BTreeMap<PathBuf, Option<Vec<u8>>>;

/// One thread's undo records. They are all on disk, so any process can carry on from another, but
/// calls for the same turn must not overlap, except those of `include` for different files.
#[derive(Clone, Debug)]
pub struct Snapshots {
    project: PathBuf,
    store: PathBuf,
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
            git: Git::new(variables),
            excluded: state_folders.chain([store.to_owned()]).collect(),
        }
    }

    /// Takes the snapshot, before the turn's first change. A second call before `finish` does
    /// nothing; one after it starts the turn's record afresh.
    pub fn begin(&self, turn: u64) -> Result<(), CheckoutError> {
        let folder = self.folder(turn);
        if folder.join(SNAPSHOT).exists() && !folder.join(CHANGES).exists() {
            return Ok(());
        }
        let project =
            self.project.canonicalize().map_err(CheckoutError::io("open", &self.project))?;
        if folder.exists() {
            fs::remove_dir_all(&folder).map_err(CheckoutError::io("remove", &folder))?;
        }
        let created = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
        let folder = created
            .and_then(|()| folder.canonicalize())
            .map_err(CheckoutError::io("create", &folder))?;

        let copies = PackWriter::create(&folder.join(COPIES))?;
        let stamp = folder.metadata().map_err(CheckoutError::io("examine", &folder))?;
        let excluded = &self.excluded();
        let mut camera =
            Camera { git: &self.git, excluded, scratch: &folder, copies, gaps: Vec::new() };
        let areas = camera.take(&project)?;
        camera.copies.close()?;
        if !camera.gaps.is_empty() {
            storage::save(&folder.join(CAVEAT), &camera.gaps.join(" "))?;
        }
        storage::save(
            &folder.join(SNAPSHOT),
            &Snapshot { taken: Stat::from(&stamp).modified, areas },
        )
    }

    /// After `begin`: what the limits kept out of the snapshot, and what to do about it.
    pub fn caveat(&self, turn: u64) -> Option<String> {
        storage::load(&self.folder(turn).join(CAVEAT)).ok()?
    }

    /// Saves one file before a tool writes it, even one that is ignored or outside the project.
    /// A relative path counts from the project. The first call for a file wins.
    pub fn include(&self, turn: u64, file: &Path) -> Result<(), CheckoutError> {
        let folder = self.folder(turn);
        if !folder.join(SNAPSHOT).exists() {
            return Err(CheckoutError::NoSnapshot(turn));
        }
        let file = std::path::absolute(self.project.join(file))
            .map_err(CheckoutError::io("find", file))?;
        included::save(&folder, &file)
    }

    /// Records what the turn changed and drops the rest of the snapshot. Returns the changed files
    /// as sorted absolute paths; none for a turn that was never begun.
    pub fn finish(&self, turn: u64) -> Result<Vec<PathBuf>, CheckoutError> {
        let folder = self.folder(turn);
        let changes = match storage::load(&folder.join(CHANGES))? {
            Some(changes) => changes,
            None => {
                let Some(changes) = self.compare(&folder)? else { return Ok(Vec::new()) };
                seal(&folder, &changes)?;
                changes
            }
        };
        Ok(files(&changes))
    }

    /// Puts back what the turn changed, except files edited since. `force` overwrites those too,
    /// and is needed for a turn that never reached `finish`.
    pub fn undo(&self, turn: u64, force: bool) -> Result<Undone, CheckoutError> {
        let folder = self.folder(turn);
        let changes = match storage::load(&folder.join(CHANGES))? {
            Some(changes) => changes,
            None => {
                let changes = self.compare(&folder)?.ok_or(CheckoutError::NoSnapshot(turn))?;
                let files = files(&changes);
                if !force && !files.is_empty() {
                    return Err(CheckoutError::Unfinished { files });
                }
                let changes = if force { changes } else { Vec::new() };
                seal(&folder, &changes)?;
                changes
            }
        };
        let restore = Restore { git: &self.git, originals: &folder.join(ORIGINALS), force };
        let (undone, remaining) = restore.run(changes)?;
        seal(&folder, &remaining)?;
        Ok(undone)
    }

    /// What each plain file held before a finished turn changed it. `None` stands for one that the
    /// turn created, and those of which no copy exists are left out.
    pub fn originals(&self, turn: u64) -> Result<Originals, CheckoutError> {
        let folder = self.folder(turn);
        let changes: Vec<Change> = storage::load(&folder.join(CHANGES))?.unwrap_or_default();
        let restore = Restore { git: &self.git, originals: &folder.join(ORIGINALS), force: false };
        let mut all = Originals::new();
        for change in changes.iter().filter(|change| change.concerns_a_file()) {
            let content = match (restore.original(change)?, &change.before) {
                (Some((Kind::File(_), content)), _) => Some(content),
                (None, Before::Absent) => None,
                _ => continue,
            };
            all.insert(as_path(&change.path).into(), content);
        }
        Ok(all)
    }

    fn compare(&self, folder: &Path) -> Result<Option<Vec<Change>>, CheckoutError> {
        let Some(snapshot) = storage::load(&folder.join(SNAPSHOT))? else { return Ok(None) };
        let comparison = Comparison {
            git: &self.git,
            excluded: &self.excluded(),
            snapshot: &snapshot,
            copies: &folder.join(COPIES),
            originals: PackWriter::create(&folder.join(ORIGINALS))?,
            changes: BTreeMap::new(),
        };
        comparison.run(&included::records(folder)?).map(Some)
    }

    fn folder(&self, turn: u64) -> PathBuf {
        self.store.join(turn.to_string())
    }

    fn excluded(&self) -> Vec<PathBuf> {
        self.excluded.iter().filter_map(|folder| folder.canonicalize().ok()).collect()
    }
}

/// Stores the changes and removes whatever they do not need.
fn seal(folder: &Path, changes: &[Change]) -> Result<(), CheckoutError> {
    storage::save(&folder.join(CHANGES), &changes)?;
    let mut spent = included::records(folder)?;
    spent.extend([SNAPSHOT, COPIES].map(|name| folder.join(name)));
    spent.extend(changes.is_empty().then(|| folder.join(ORIGINALS)));
    for file in spent {
        // What stays behind only takes up room.
        let _ = fs::remove_file(file);
    }
    Ok(())
}

fn files(changes: &[Change]) -> Vec<PathBuf> {
    let changes = changes.iter().filter(|change| change.concerns_a_file());
    changes.map(|change| as_path(&change.path).to_owned()).collect()
}
