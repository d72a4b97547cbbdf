//! Replacing a file in one step, so that a reader or a crash finds the old content or the new.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::attributes::copy_attributes;

/// The permissions of a file that is written. Unless it is private, the file also keeps the owner
/// and the extended attributes of the one that it replaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Only its owner may read it.
    Private,
    /// It keeps the permissions that it had. A new file gets what the umask allows.
    Kept,
    Exactly(u32),
}

/// The new content of a file, written beside it. Dropping a draft removes it.
pub struct Draft {
    file: NamedTempFile,
    target: PathBuf,
    mode: Mode,
}

impl Draft {
    /// Starts a draft with a random name, and creates the folders above `target`.
    pub fn new(target: &Path, mode: Mode) -> io::Result<Self> {
        Self::create(target, mode, &mut tempfile::Builder::new())
    }

    /// Starts a draft called `name`, for a folder that people look at. It replaces what a crash
    /// left under that name, so the caller must be the only one who uses the name.
    pub fn named(target: &Path, name: &str, mode: Mode) -> io::Result<Self> {
        let _ = fs::remove_file(target.with_file_name(name));
        Self::create(target, mode, tempfile::Builder::new().prefix(name).rand_bytes(0))
    }

    fn create(target: &Path, mode: Mode, builder: &mut tempfile::Builder) -> io::Result<Self> {
        let folder = target.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        if mode == Mode::Kept && !target.symlink_metadata().is_ok_and(|old| old.is_file()) {
            builder.permissions(Permissions::from_mode(0o666));
        }
        Ok(Self { file: builder.tempfile_in(folder)?, target: target.into(), mode })
    }

    /// Waits until the content is on the disk. [`Self::commit`] does that too; call this first to
    /// keep a last check of the target close to the moment that it is replaced.
    pub fn sync(&self) -> io::Result<()> {
        self.file.as_file().sync_data()
    }

    /// Puts the draft in the target's place, once its content would survive a power cut.
    pub fn commit(self) -> io::Result<File> {
        self.sync()?;
        self.commit_unsynced()
    }

    /// Puts the draft in the target's place without waiting for the disk. A power cut may leave
    /// the file empty, so this is for what can be made again.
    pub fn commit_unsynced(self) -> io::Result<File> {
        self.take_on_metadata()?;
        Ok(self.file.persist(&self.target)?)
    }

    fn take_on_metadata(&self) -> io::Result<()> {
        if self.mode == Mode::Private {
            return Ok(());
        }
        let file = self.file.as_file();
        let old = fs::symlink_metadata(&self.target).ok().filter(|old| old.is_file());
        if let Some(old) = &old {
            // Only root may give a file away, and for anyone else it is usually theirs already.
            let _ = fchown(file, Some(old.uid()), Some(old.gid()));
            copy_attributes(&self.target, file)?;
        }
        match (self.mode, old) {
            (Mode::Exactly(mode), _) => file.set_permissions(Permissions::from_mode(mode)),
            (_, Some(old)) => file.set_permissions(old.permissions()),
            (_, None) => Ok(()),
        }
    }

    /// The open draft.
    pub fn as_file(&self) -> &File {
        self.file.as_file()
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.as_file().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Replaces a file, or creates it with the folders above it, and waits for the disk.
pub fn replace(path: &Path, bytes: impl AsRef<[u8]>, mode: Mode) -> io::Result<()> {
    let mut draft = Draft::new(path, mode)?;
    draft.write_all(bytes.as_ref())?;
    draft.commit().map(drop)
}

/// Replaces a private file that can be made again, without waiting for the disk.
pub fn replace_cached(path: &Path, bytes: impl AsRef<[u8]>) -> io::Result<()> {
    let mut draft = Draft::new(path, Mode::Private)?;
    draft.write_all(bytes.as_ref())?;
    draft.commit_unsynced().map(drop)
}

/// Creates a folder, and those above it, that only the user may enter.
pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mode_of(path: &Path) -> u32 {
        path.metadata().unwrap().mode() & 0o777
    }

    #[test]
    fn a_replaced_file_has_the_mode_that_was_asked_for() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/file");
        replace(&path, "one", Mode::Exactly(0o751)).unwrap();
        replace(&path, "two", Mode::Kept).unwrap();
        assert_eq!(mode_of(&path), 0o751);
        replace(&path, "three", Mode::Private).unwrap();
        assert_eq!(mode_of(&path), 0o600);
        assert_eq!(fs::read_to_string(&path).unwrap(), "three");
    }

    #[test]
    fn a_draft_that_is_not_committed_leaves_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        fs::write(&path, "old").unwrap();
        fs::write(folder.path().join(".draft"), "left by a crash").unwrap();
        Draft::named(&path, ".draft", Mode::Kept).unwrap().write_all(b"new").unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
