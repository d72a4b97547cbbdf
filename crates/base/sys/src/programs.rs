//! Finding programs.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// Where programs are looked for when `PATH` is not set.
const USUAL_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// Whether `path` is a file that can be run.
pub fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// The folders of a value of `PATH`. Relative ones are left out, since they would name files of
/// the project.
pub fn folders(path: Option<&str>) -> impl Iterator<Item = PathBuf> {
    std::env::split_paths(path.unwrap_or(USUAL_PATH)).filter(|folder| folder.is_absolute())
}

/// The first program called `name` in the [`folders`] of a value of `PATH`.
pub fn find(name: &str, path: Option<&str>) -> Option<PathBuf> {
    find_in(name, folders(path))
}

/// The first program called `name` in `folders`. An absolute `name` is taken as it is.
pub fn find_in(name: &str, folders: impl IntoIterator<Item: AsRef<Path>>) -> Option<PathBuf> {
    folders.into_iter().map(|folder| folder.as_ref().join(name)).find(|path| is_program(path))
}
