//! A note for each draft that is being written, by which the next gremio finds those a crash left.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gremio_catalog::Places;
use tempfile::NamedTempFile;

use super::Sqlite;

pub(crate) const PREFIX: &str = ".gremio-draft-";

fn folder(places: &Places) -> PathBuf {
    Sqlite::folder(places).join("drafts")
}

/// The note is locked for as long as it is held, and removed when it is dropped.
pub(crate) fn note(places: &Places, draft: &Path) -> io::Result<NamedTempFile> {
    let notes = folder(places);
    gremio_sys::files::create_private_folder(&notes)?;
    let mut file = NamedTempFile::new_in(&notes)?;
    file.as_file().lock()?;
    file.write_all(draft.as_os_str().as_bytes())?;
    Ok(file)
}

/// Removes the drafts whose writers have died.
pub(super) fn sweep(places: &Places) {
    for entry in fs::read_dir(folder(places)).into_iter().flatten().flatten() {
        let Ok(mut file) = File::open(entry.path()) else { continue };
        let mut bytes = Vec::new();
        if file.try_lock().is_err() || file.read_to_end(&mut bytes).is_err() {
            continue;
        }
        let draft = Path::new(OsStr::from_bytes(&bytes));
        if draft.file_name().is_some_and(|name| name.as_bytes().starts_with(PREFIX.as_bytes())) {
            let _ = fs::remove_file(draft);
        }
        let _ = fs::remove_file(entry.path());
    }
}
