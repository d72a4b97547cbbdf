//! Puts recorded changes back, and first records what that overwrites.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Permissions};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use gremio_sys::files::{Draft, Mode};

use crate::changes::{Before, Change};
use crate::git::Git;
use crate::repository::Role;
use crate::state::{self, Kind, Stat, State, as_name, as_path};
use crate::storage::{self, PackWriter};
use crate::{CheckoutError, MAX_FILE_BYTES};

/// A larger file is left as it is, since it could not be kept.
const MAX_OVERWRITTEN_BYTES: u64 = 1 << 30;

/// What an undo or a redo did. Paths are absolute and sorted. They name files and links, and a
/// repository by its git folder.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Undone {
    pub restored: Vec<PathBuf>,
    /// These were not there before.
    pub removed: Vec<PathBuf>,
    /// These were edited since the turn, and are left alone.
    pub kept: Vec<PathBuf>,
    /// These are left alone, because there is no copy of what was there, or no room for one of what
    /// is.
    pub unsaved: Vec<PathBuf>,
    /// Whether the thread's last turn changed nothing, so that this is about an earlier one.
    pub skipped_last_turn: bool,
}

impl Undone {
    /// Adds what the undo of an earlier turn did next. A file that either of them left is not back.
    pub fn extend(&mut self, next: Self) {
        self.restored.retain(|file| next.removed.binary_search(file).is_err());
        self.removed.retain(|file| next.restored.binary_search(file).is_err());
        for (all, more) in [
            (&mut self.restored, next.restored),
            (&mut self.removed, next.removed),
            (&mut self.kept, next.kept),
            (&mut self.unsaved, next.unsaved),
        ] {
            all.extend(more);
            all.sort();
            all.dedup();
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    AlreadyBack,
    Revert,
    Kept,
    Unsaved,
}

struct Step {
    change: Change,
    now: Option<Stat>,
    /// What will be there once it is put back.
    target: Option<State>,
    outcome: Outcome,
}

pub(crate) struct Restore<'a> {
    pub git: &'a Git,
    /// The pack that holds the contents for both directions.
    pub originals: &'a Path,
    /// The record of the changes that take this restore back.
    pub reverse: &'a Path,
    pub force: bool,
}

impl Restore<'_> {
    /// Puts back files of the project, or all that changed in one `git_folder`. Also returns the
    /// changes that a later, forced run could still put back.
    pub fn run(
        &self,
        changes: Vec<Change>,
        git_folder: Option<&Path>,
    ) -> Result<(Undone, Vec<Change>), CheckoutError> {
        let plan = |change| self.plan(change);
        let mut steps = changes.into_iter().map(plan).collect::<Result<Vec<_>, _>>()?;
        if let Some(git_folder) = git_folder {
            hold_together(&mut steps, git_folder);
        }
        for step in &steps {
            open_folder(step)?;
        }
        self.keep_overwritten(&mut steps)?;
        for step in steps.iter_mut().rev() {
            clear(step)?;
        }
        for step in &mut steps {
            self.put_back(step)?;
        }
        for step in steps.iter().rev().filter(|step| step.outcome == Outcome::Revert) {
            if let Before::Saved(Kind::Folder(mode), _) = step.change.before {
                set_mode(as_path(&step.change.path), mode)?;
            }
        }
        self.note_large_files(&steps)?;

        let mut undone = Undone::default();
        for Step { change, outcome, .. } in
            steps.iter().filter(|step| step.change.concerns_a_file())
        {
            let list = match (outcome, &change.before) {
                (Outcome::AlreadyBack, _) => continue,
                (Outcome::Kept, _) => &mut undone.kept,
                (Outcome::Unsaved, _) => &mut undone.unsaved,
                _ if git_folder.is_some() => &mut undone.restored,
                (_, Before::Absent | Before::Saved(Kind::Folder(_), _)) => &mut undone.removed,
                _ => &mut undone.restored,
            };
            list.push(git_folder.unwrap_or(as_path(&change.path)).to_owned());
        }
        steps.retain(|step| step.outcome == Outcome::Kept && !undone.kept.is_empty());
        Ok((undone, steps.into_iter().map(|step| step.change).collect()))
    }

    fn plan(&self, change: Change) -> Result<Step, CheckoutError> {
        let path = as_path(&change.path);
        let stat = state::stat(path).map_err(CheckoutError::io("examine", path))?;
        let now = stat.map(|stat| State::of(path, &stat));
        let target =
            self.original(&change)?.map(|(kind, content)| State::new(path, kind, &content));
        let outcome = if target.is_none() && !matches!(change.before, Before::Absent) {
            Outcome::Unsaved
        } else if now == target {
            Outcome::AlreadyBack
        } else if now == change.after || self.force {
            Outcome::Revert
        } else {
            Outcome::Kept
        };
        Ok(Step { change, now: stat, target, outcome })
    }

    /// Stores all that the steps will overwrite or remove, before any of them does.
    fn keep_overwritten(&self, steps: &mut [Step]) -> Result<(), CheckoutError> {
        if steps.iter().all(|step| step.outcome != Outcome::Revert) {
            return Ok(());
        }
        let mut pack = PackWriter::extend(self.originals)?;
        let mut reverse = self.load_reverse()?;
        for step in steps.iter_mut().filter(|step| step.outcome == Outcome::Revert) {
            let path = as_path(&step.change.path);
            let before = match step.now {
                None => Before::Absent,
                Some(now) => match content_of(path, &now) {
                    Ok(content) => Before::Saved(now.kind, pack.add(content)?),
                    Err(_) => {
                        step.outcome = Outcome::Unsaved;
                        continue;
                    }
                },
            };
            reverse.insert(path.into(), Change { path: as_name(path), before, after: step.target });
        }
        pack.close()?;
        storage::save(self.reverse, &reverse.into_values().collect::<Vec<_>>())
    }

    /// A large file is known by its size and time, which it only has once it is written.
    fn note_large_files(&self, steps: &[Step]) -> Result<(), CheckoutError> {
        for step in steps.iter().filter(|step| step.outcome == Outcome::Revert) {
            let path = as_path(&step.change.path);
            if let Ok(Some(now)) = state::stat(path)
                && now.size > MAX_FILE_BYTES
            {
                let mut reverse = self.load_reverse()?;
                if let Some(change) = reverse.get_mut(path) {
                    change.after = Some(State::of(path, &now));
                }
                storage::save(self.reverse, &reverse.into_values().collect::<Vec<_>>())?;
            }
        }
        Ok(())
    }

    fn load_reverse(&self) -> Result<BTreeMap<PathBuf, Change>, CheckoutError> {
        let changes: Vec<Change> = storage::load(self.reverse)?.unwrap_or_default();
        Ok(changes.into_iter().map(|change| (as_path(&change.path).into(), change)).collect())
    }

    pub fn original(&self, change: &Change) -> Result<Option<(Kind, Vec<u8>)>, CheckoutError> {
        Ok(match &change.before {
            Before::Absent | Before::Unsaved => None,
            Before::Saved(kind, span) => Some((*kind, storage::read_span(self.originals, *span)?)),
            Before::Converted { kind, size, root, id } => {
                let content = self.convert(as_path(root), as_path(&change.path), id);
                content
                    .filter(|content| content.len() as u64 == *size)
                    .map(|content| (*kind, content))
            }
        })
    }

    fn convert(&self, root: &Path, path: &Path, id: &str) -> Option<Vec<u8>> {
        // `--path` counts from the top of the repository, which `root` need not be.
        let prefix = self.git.path(root, &["rev-parse", "--show-prefix"]).ok()?;
        let mut option = OsString::from("--path=");
        option.push(prefix.join(path.strip_prefix(root).ok()?));
        let arguments = [OsStr::new("cat-file"), OsStr::new("--filters"), &option, OsStr::new(id)];
        self.git.run(root, &arguments, b"").ok()
    }

    fn put_back(&self, step: &mut Step) -> Result<(), CheckoutError> {
        let path = as_path(&step.change.path);
        if step.outcome != Outcome::Revert || matches!(step.change.before, Before::Absent) {
            return Ok(());
        }
        if state::is_obstructed(path) {
            step.outcome = Outcome::Kept;
        } else if let Some((kind, content)) = self.original(&step.change)? {
            write(path, kind, &content).map_err(CheckoutError::io("restore", path))?;
        } else {
            step.outcome = Outcome::Unsaved;
        }
        Ok(())
    }
}

/// A repository goes back whole or not at all, since half of its refs would make no sense.
fn hold_together(steps: &mut [Step], git_folder: &Path) {
    let is_later_work = |step: &Step| {
        let name = as_path(&step.change.path).strip_prefix(git_folder).map(as_name);
        step.outcome == Outcome::Kept
            && step.change.concerns_a_file()
            && name.is_ok_and(|name| matches!(Role::of(&name), Role::Work | Role::Setup))
    };
    let outcome = if steps.iter().any(is_later_work) { Outcome::Kept } else { Outcome::Revert };
    for step in steps {
        if matches!(step.outcome, Outcome::Kept | Outcome::Revert) {
            step.outcome = outcome;
        }
    }
}

fn content_of(path: &Path, stat: &Stat) -> io::Result<Box<dyn io::Read>> {
    if (MAX_FILE_BYTES..=MAX_OVERWRITTEN_BYTES).contains(&stat.size) {
        Ok(Box::new(File::open(path)?))
    } else {
        Ok(Box::new(io::Cursor::new(state::read(path, stat)?)))
    }
}

/// The turn may have taken away the right to write in a folder.
fn open_folder(step: &Step) -> Result<(), CheckoutError> {
    match step.now.map(|now| now.kind) {
        Some(Kind::Folder(mode)) if step.outcome == Outcome::Revert && mode & 0o700 != 0o700 => {
            set_mode(as_path(&step.change.path), mode | 0o700)
        }
        _ => Ok(()),
    }
}

/// Removes what cannot simply be replaced. A folder that still holds something stays.
fn clear(step: &mut Step) -> Result<(), CheckoutError> {
    let now = step.now.map(|now| now.kind);
    let Some(now) = now.filter(|_| step.outcome == Outcome::Revert) else { return Ok(()) };
    if let Before::Saved(kind, _) | Before::Converted { kind, .. } = step.change.before
        && kind.is_folder() == now.is_folder()
    {
        return Ok(());
    }
    let path = as_path(&step.change.path);
    match if now.is_folder() { fs::remove_dir(path) } else { fs::remove_file(path) } {
        Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => step.outcome = Outcome::Kept,
        other => other.map_err(CheckoutError::io("remove", path))?,
    }
    Ok(())
}

/// Renames a finished file into place, which replaces a link rather than following it.
fn write(path: &Path, kind: Kind, content: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    // One name for each file, so that the next undo clears what an interrupted one left.
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(path);
    let draft = format!(".gremio-undo-{hash:016x}");
    match kind {
        Kind::File(mode) => {
            let mut file = Draft::named(path, &draft, Mode::Exactly(mode))?;
            file.write_all(content)?;
            // Root would otherwise take over the files of a project that is someone else's.
            if rustix::process::geteuid().is_root() {
                use std::os::unix::fs::{MetadataExt, fchown};
                let owner = folder.metadata()?;
                let _ = fchown(file.as_file(), Some(owner.uid()), Some(owner.gid()));
            }
            file.commit_unsynced()?;
        }
        Kind::Link => {
            let draft = folder.join(draft);
            let _ = fs::remove_file(&draft);
            symlink(as_path(content), &draft)?;
            fs::rename(&draft, path)?;
        }
        Kind::Folder(_) => fs::create_dir_all(path)?,
        Kind::Special => {}
    }
    Ok(())
}

fn set_mode(path: &Path, mode: u32) -> Result<(), CheckoutError> {
    fs::set_permissions(path, Permissions::from_mode(mode))
        .map_err(CheckoutError::io("set the mode of", path))
}
