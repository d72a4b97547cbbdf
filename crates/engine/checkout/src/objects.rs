//! A second set of a repository's object files, which outlasts the repository's deletion.
//!
//! An object file is named for its content and never changes, so all of a project's turns share one
//! set, and each adds only what is new.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use foldhash::HashSet;
use sha2::{Digest, Sha256};

use gremio_sys::text::hex;

use crate::state::{as_name, as_path};
use crate::{CheckoutError, MAX_FILE_BYTES};

/// This much is copied, smallest files first, since a write to a hard-linked file would damage both
/// names.
const COPIED_BYTES: u64 = 64 << 20;
/// The rest is hard-linked. Where it cannot be, as from another disk, copying goes on up to this.
pub(crate) const MAX_COPIED_BYTES: u64 = 1 << 30;
/// Files that the repository has dropped stay this long, since a running turn may need them.
const GRACE: Duration = Duration::from_secs(24 * 3600);
/// This file's modification time says when dropped files were first noticed.
const STALE_MARK: &str = "stale";
const FILES: &str = "files";
/// Git's caches about objects, which may be damaged with them. Git makes them again.
const CACHES: [&str; 3] = [
    "objects/info/commit-graph",
    "objects/info/commit-graphs/commit-graph-chain",
    "objects/pack/multi-pack-index",
];

/// Object files, each under the name that it has in the git folder.
pub(crate) struct ObjectSet {
    folder: PathBuf,
}

impl ObjectSet {
    /// The set that `parent` holds for one repository.
    pub fn of(parent: &Path, git_folder: &Path) -> Self {
        Self { folder: parent.join(&hex(&Sha256::digest(as_name(git_folder)))[..32]) }
    }

    pub fn path(&self, name: &[u8]) -> PathBuf {
        self.folder.join(FILES).join(as_path(name))
    }

    pub fn holds(&self, name: &[u8], size: u64) -> bool {
        self.path(name).metadata().is_ok_and(|metadata| metadata.len() == size)
    }

    /// Adds the `objects` that the set lacks. Each is a name and a size. Returns whether it now has
    /// them all.
    pub fn add(&self, git_folder: &Path, mut objects: Vec<(&[u8], u64)>) -> bool {
        objects.sort_by_key(|(_, size)| *size);
        let mut total = 0;
        let mut has_all = true;
        for (name, size) in objects {
            total += size;
            if self.holds(name, size) {
                continue;
            }
            let from = git_folder.join(as_path(name));
            let to = self.path(name);
            let is_linked = total > COPIED_BYTES && link(&from, &to).is_ok();
            let is_kept = is_linked || total <= MAX_COPIED_BYTES && copy(&from, &to).is_ok();
            // Git may have packed it since it was listed.
            has_all &= is_kept || !from.exists();
        }
        has_all
    }

    /// Marks the set as used, and now and then removes the files that are not among `wanted`.
    pub fn tidy(&self, wanted: &HashSet<&[u8]>) -> io::Result<()> {
        File::open(&self.folder)?.set_modified(std::time::SystemTime::now())?;
        let mark = self.folder.join(STALE_MARK);
        let mut stale = self.names();
        stale.retain(|name| !wanted.contains(&name[..]));
        match mark.metadata() {
            Ok(marked) if marked.modified()?.elapsed().is_ok_and(|age| age > GRACE) => {
                stale.iter().try_for_each(|name| fs::remove_file(self.path(name)))?;
                fs::remove_file(mark)
            }
            Err(_) if !stale.is_empty() => fs::write(mark, ""),
            _ => Ok(()),
        }
    }

    /// Puts all of its files in another set, where they stay whatever happens to this one.
    pub fn share_with(&self, other: &Self) -> Result<(), CheckoutError> {
        for name in self.names() {
            let from = self.path(&name);
            let to = other.path(&name);
            let shared = link(&from, &to).or_else(|_| copy(&from, &to));
            shared.map_err(CheckoutError::io("keep", &from))?;
        }
        Ok(())
    }

    /// Whether the repository's file is missing, or is not the one in this set.
    pub fn differs(&self, git_folder: &Path, name: &[u8]) -> bool {
        let theirs = git_folder.join(as_path(name));
        let Ok(size) = theirs.metadata().map(|metadata| metadata.len()) else { return true };
        !self.holds(name, size)
            || size <= MAX_FILE_BYTES && fs::read(theirs).ok() != fs::read(self.path(name)).ok()
    }

    /// Gives the repository the files that it has lost. Returns whether there were any.
    pub fn restore(&self, git_folder: &Path) -> Result<bool, CheckoutError> {
        let mut lost = self.names();
        lost.retain(|name| self.differs(git_folder, name));
        for name in &lost {
            let to = git_folder.join(as_path(name));
            copy(&self.path(name), &to).map_err(CheckoutError::io("restore", &to))?;
        }
        for cache in CACHES.iter().filter(|_| !lost.is_empty()) {
            // Most repositories have few of them.
            let _ = fs::remove_file(git_folder.join(cache));
        }
        Ok(!lost.is_empty())
    }

    /// Makes `folder` a bare repository through which git can read the set. `id_length` is
    /// the length of an object's id in bytes.
    pub fn open_in(&self, folder: &Path, id_length: usize) -> io::Result<()> {
        fs::create_dir_all(folder.join("refs"))?;
        fs::create_dir_all(folder.join("objects/info"))?;
        fs::write(folder.join("HEAD"), "ref: refs/heads/main\n")?;
        let config = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n";
        fs::write(folder.join("config"), if id_length == 32 { config } else { "" })?;
        fs::write(folder.join("objects/info/alternates"), as_name(&self.path(b"objects")))
    }

    fn names(&self) -> Vec<Vec<u8>> {
        let mut names = Vec::new();
        let mut folders = vec![PathBuf::new()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(self.path(&as_name(&folder))).into_iter().flatten().flatten()
            {
                let name = folder.join(entry.file_name());
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    folders.push(name);
                } else if !entry.file_name().as_encoded_bytes().starts_with(b"tmp_") {
                    names.push(as_name(&name));
                }
            }
        }
        names
    }
}

fn link(from: &Path, to: &Path) -> io::Result<()> {
    drafts(to)?.make_in(parent(to), |draft| fs::hard_link(from, draft))?.persist(to)?;
    Ok(())
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let draft = drafts(to)?.tempfile_in(parent(to))?;
    fs::copy(from, draft.path())?;
    draft.persist(to)?;
    Ok(())
}

/// Git clears away files that start with `tmp_`, should a crash leave one.
fn drafts(file: &Path) -> io::Result<tempfile::Builder<'static, 'static>> {
    fs::create_dir_all(parent(file))?;
    let mut builder = tempfile::Builder::new();
    builder.prefix("tmp_");
    Ok(builder)
}

fn parent(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}
