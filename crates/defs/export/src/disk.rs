//! Reads and changes files below the project's root, through no link.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use gremio_catalog::exported::is_marked;

/// One name for each folder, so that the next export clears what an interrupted one left.
pub(crate) const DRAFT: &str = ".gremio-export.tmp";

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

/// The content and mode; `None` if there is no such file.
pub(crate) fn read(root: &Path, path: &Path) -> io::Result<Option<(Vec<u8>, u32)>> {
    refuse_links(root, path)?;
    match root.join(path).metadata() {
        Ok(file) if file.is_file() => {
            Ok(Some((fs::read(root.join(path))?, file.permissions().mode() & 0o777)))
        }
        Ok(_) => Err(io::Error::other("it is not a regular file; move it away")),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

/// Whether the file bears export's mark, or is in the folder of a skill that does.
pub(crate) fn is_generated(root: &Path, path: &Path) -> bool {
    let skill: std::path::PathBuf = path.iter().take(3).collect();
    is_marked(&root.join(path))
        || (path.iter().nth(1).is_some_and(|it| it == "skills")
            && is_marked(&root.join(skill).join("SKILL.md")))
}

/// An interruption leaves the old content or the new. With no `mode`, a file keeps its own.
pub(crate) fn write(root: &Path, path: &Path, bytes: &[u8], mode: Option<u32>) -> io::Result<()> {
    refuse_links(root, path)?;
    let path = root.join(path);
    let draft = path.with_file_name(DRAFT);
    fs::create_dir_all(path.with_file_name(""))?;
    let _ = fs::remove_file(&draft);
    let kept = path.metadata().ok().map(|file| file.permissions());
    let replace = || {
        let mut file = File::create_new(&draft)?;
        if let Some(permissions) = mode.map(fs::Permissions::from_mode).or(kept) {
            file.set_permissions(permissions)?;
        }
        file.write_all(bytes)?;
        // Waiting for the disk is slow, and only a file that is replaced has anything to lose.
        if path.exists() {
            file.sync_data()?;
        }
        fs::rename(&draft, &path)
    };
    replace().inspect_err(|_| drop(fs::remove_file(&draft)))
}

/// Also removes the folders that this leaves empty.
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
