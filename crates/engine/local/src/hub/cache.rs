//! The Hugging Face cache, laid out as Hugging Face's own clients keep it.
//!
//! A repository's folder holds `blobs/ETAG` with each file's content, `snapshots/COMMIT/FILE` as
//! a link to a blob, and `refs/main` with the commit.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use gremio_sys::files::{self, Draft, Mode};

/// One repository's folder in the cache.
pub(super) struct CachedRepository {
    folder: PathBuf,
    locks: PathBuf,
}

impl CachedRepository {
    pub fn new(cache: &Path, repository: &str) -> Self {
        let name = format!("models--{}", repository.replace('/', "--"));
        Self { folder: cache.join(&name), locks: cache.join(".locks").join(name) }
    }

    /// The folder of the main branch, which may hold only some of its files.
    pub fn main_snapshot(&self) -> Option<PathBuf> {
        let commit = fs::read_to_string(self.folder.join("refs/main")).ok()?;
        Some(self.folder.join("snapshots").join(commit.trim()))
    }

    /// Locks a blob, after waiting for any other process that downloads it.
    pub fn lock(&self, etag: &str) -> io::Result<File> {
        fs::create_dir_all(&self.locks)?;
        let lock = File::create(self.locks.join(format!("{etag}.lock")))?;
        lock.lock()?;
        Ok(lock)
    }

    pub fn has_blob(&self, etag: &str) -> bool {
        self.folder.join("blobs").join(etag).is_file()
    }

    /// Starts to write a blob. The caller holds its [`Self::lock`].
    pub fn draft_blob(&self, etag: &str) -> io::Result<Draft> {
        let blob = self.folder.join("blobs").join(etag);
        Draft::named(&blob, &format!("{etag}.incomplete"), Mode::Kept)
    }

    /// Makes a blob the file `name` of the main branch, and returns the file's path.
    pub fn link(&self, commit: &str, name: &str, etag: &str) -> io::Result<PathBuf> {
        let path = self.folder.join("snapshots").join(commit).join(name);
        fs::create_dir_all(path.with_file_name(""))?;
        if !path.exists() {
            // A link whose blob was deleted may be in the way.
            let _ = fs::remove_file(&path);
            let up = "../".repeat(2 + name.matches('/').count());
            std::os::unix::fs::symlink(format!("{up}blobs/{etag}"), &path)?;
        }
        files::replace(&self.folder.join("refs/main"), commit, Mode::Kept)?;
        Ok(path)
    }
}
