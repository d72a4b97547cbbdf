//! A library's folder as one tar archive.

use std::io;
use std::path::Path;

use gremio_sys::files::create_private_folder;
use tempfile::TempDir;

pub(super) fn pack(folder: &Path) -> io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(Vec::new());
    archive.follow_symlinks(false);
    archive.append_dir_all(".", folder)?;
    archive.into_inner()
}

/// Unpacks an archive in a new temporary folder inside `parent`.
pub(super) fn unpack(archive: &[u8], parent: &Path) -> io::Result<TempDir> {
    create_private_folder(parent)?;
    let folder = tempfile::tempdir_in(parent)?;
    let mut archive = tar::Archive::new(archive);
    // Caches know a changed file by its time.
    archive.set_preserve_mtime(false);
    archive.unpack(folder.path())?;
    Ok(folder)
}
