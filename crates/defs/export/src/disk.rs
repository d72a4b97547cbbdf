//! Reads and changes files below the project's root, through no link.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use gremio_catalog::exported::is_marked;
use gremio_sys::files::{Draft, Mode};

/// Every draft has this name, so that the next export clears what an interrupted one left.
const DRAFT: &str = ".gremio-export.tmp";

/// Makes a second export wait for this one. Some file systems have no locks.
pub(crate) fn lock(root: &Path) -> Option<File> {
    File::open(root).ok().filter(|folder| folder.lock().is_ok())
}

fn refuse_links(root: &Path, path: &Path) -> io::Result<()> {
    let mut steps = path.ancestors().filter(|step| !step.as_os_str().is_empty());
    match steps.find(|step| root.join(step).is_symlink()) {
        Some(link) => Err(io::Error::other(format!(
            "{} is a symlink, and export writes through none; remove it",
            link.display()
        ))),
        None => Ok(()),
    }
}

/// A file as it is on the disk.
pub(crate) struct ExistingFile {
    pub bytes: Vec<u8>,
    pub mode: u32,
}

/// Reads a file, if there is one.
pub(crate) fn read(root: &Path, path: &Path) -> io::Result<Option<ExistingFile>> {
    refuse_links(root, path)?;
    let path = root.join(path);
    match path.metadata() {
        Ok(file) if file.is_file() => {
            let mode = file.permissions().mode() & 0o777;
            Ok(Some(ExistingFile { bytes: fs::read(path)?, mode }))
        }
        Ok(_) => Err(io::Error::other("it is not a regular file; move it away")),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

/// Whether the file bears export's mark, or is in the folder of a skill that does.
pub(crate) fn is_generated(root: &Path, path: &Path) -> bool {
    if is_marked(&root.join(path)) {
        return true;
    }
    // A skill's copy is in a folder such as `.claude/skills/NAME`.
    let is_in_skills = path.iter().nth(1).is_some_and(|folder| folder == "skills");
    let skill: PathBuf = path.iter().take(3).collect();
    is_in_skills && is_marked(&root.join(skill).join("SKILL.md"))
}

/// Writes a file, so that an interruption leaves the old content or the new. With no `mode`, the
/// file keeps its own.
pub(crate) fn write(root: &Path, path: &Path, bytes: &[u8], mode: Option<u32>) -> io::Result<()> {
    refuse_links(root, path)?;
    let path = root.join(path);
    let mut draft = Draft::named(&path, DRAFT, mode.map_or(Mode::Kept, Mode::Exactly))?;
    draft.write_all(bytes)?;
    // Waiting for the disk is slow, and only a file that is replaced has anything to lose.
    if path.exists() {
        draft.commit()?;
    } else {
        draft.commit_unsynced()?;
    }
    Ok(())
}

/// Removes the drafts that an interrupted export may have left beside these files.
pub(crate) fn remove_drafts<'a>(root: &Path, files: impl Iterator<Item = &'a Path>) {
    let drafts: BTreeSet<PathBuf> = files.map(|file| file.with_file_name(DRAFT)).collect();
    for draft in &drafts {
        let _ = remove(root, draft);
    }
}

/// Removes a file, and the folders that this leaves empty.
pub(crate) fn remove(root: &Path, path: &Path) -> io::Result<()> {
    refuse_links(root, path)?;
    fs::remove_file(root.join(path))?;
    for folder in path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty()) {
        if fs::remove_dir(root.join(folder)).is_err() {
            break;
        }
    }
    Ok(())
}
