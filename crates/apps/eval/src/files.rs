//! Writes and removes the files of results, baselines and suites.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use gremio_sys::files::{Draft, Mode};

use crate::names::slug;
use crate::{Error, Result};

/// The name that a file has while it is written. It is the same each time, so that the next write
/// takes away what a killed one left.
pub(crate) fn draft_name(file_name: &str) -> String {
    format!(".{}.draft", slug(file_name))
}

/// Replaces a file with what `fill` writes, so that a crash leaves the old file or the new.
pub(crate) fn write_with(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let write = || {
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        let mut out = BufWriter::new(Draft::named(path, &draft_name(&file_name), Mode::Kept)?);
        fill(&mut out)?;
        // A run writes thousands of files, and a trial whose file is lost is only run again.
        out.into_inner()?.commit_unsynced()?;
        Ok(())
    };
    write().map_err(Error::io("write", path))
}

pub(crate) fn write_bytes(path: &Path, bytes: &[u8]) -> Result<()> {
    write_with(path, |out| out.write_all(bytes))
}

pub(crate) fn write_json(path: &Path, value: &impl serde::Serialize) -> Result<()> {
    write_with(path, |out| {
        serde_json::to_writer_pretty(&mut *out, value)?;
        writeln!(out)
    })
}

/// Creates a folder and those above it.
pub(crate) fn create_folder(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).map_err(Error::io("create", folder))
}

/// Removes a file, a link or a whole folder, if it exists.
pub(crate) fn remove(path: &Path) -> Result<()> {
    let removed = match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    };
    removed.map_err(Error::io("remove", path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_takes_away_the_draft_of_one_that_was_killed() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("report.json");
        fs::write(folder.path().join(draft_name("report.json")), "half a rep").unwrap();
        write_bytes(&path, b"whole").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"whole");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
