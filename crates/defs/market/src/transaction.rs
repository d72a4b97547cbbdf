//! Replaces several files and folders under one root, all or none.
//!
//! Everything is written aside first. A journal then lists the swaps, and removing it commits them.
//! Whoever finds a journal undoes them, so a crash at any point comes to the earlier state.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use serde::{Deserialize, Serialize};

use crate::files::{self, File, Files};
use crate::{Error, Result};

/// No harness looks in a hidden folder.
const PENDING: &str = ".gremio-pending";
/// The one file outside a root that changes with it.
pub(crate) const SKILLS_LOCK_FILE: &str = "skills-lock.json";

pub(crate) enum Content {
    File(File),
    Folder(Files),
    Nothing,
}

#[derive(Serialize, Deserialize)]
struct Swap {
    path: String,
    /// The inode tells the new from the old wherever each is. A removal has none.
    new_inode: Option<u64>,
}

/// Other gremios wait for as long as this exists.
pub(crate) struct Transaction {
    root: PathBuf,
    _lock: fs::File,
}

impl Transaction {
    pub fn begin(root: &Path) -> Result<Self> {
        let transaction = Self { root: root.into(), _lock: files::lock_folder(root)? };
        transaction.undo().map_err(Error::writing(&root.join(PENDING)))?;
        Ok(transaction)
    }

    /// Undoes the swaps that a crash left, or waits for those that are being made.
    /// What a crash left aside is removed too, unless another gremio is still writing it.
    pub fn recover(root: &Path) -> Result<()> {
        let pending = root.join(PENDING);
        if inode(&pending).is_none() {
            return Ok(());
        }
        if inode(&pending.join("journal")).is_some() {
            return Self::begin(root).map(drop);
        }
        if let Some(lock) = fs::File::open(root).ok().filter(|folder| folder.try_lock().is_ok()) {
            let abandoned = Self { root: root.into(), _lock: lock };
            // Nothing reads it, so it may stay where it cannot be removed.
            let _ = abandoned.undo();
        }
        Ok(())
    }

    /// Makes all the changes, or none. Paths are relative to the root, and change in this order.
    pub fn commit(self, changes: &[(String, Content)]) -> Result<()> {
        let outcome = self.swap_all(changes);
        // After a success there is no journal, and this only clears up. If it fails, the next
        // transaction does it.
        let _ = self.undo();
        outcome
    }

    fn swap_all(&self, changes: &[(String, Content)]) -> Result<()> {
        let pending = self.root.join(PENDING);
        let mut swaps = Vec::new();
        File::plain("*\n")
            .write(&pending.join(".gitignore"), false)
            .map_err(Error::writing(&self.root))?;
        for (index, (path, content)) in changes.iter().enumerate() {
            let slot = pending.join(index.to_string());
            let target = self.root.join(path);
            // What replaces something must be on the disk before that goes.
            let syncs = inode(&target).is_some();
            match content {
                Content::File(file) => file.write(&slot, syncs),
                Content::Folder(files) => files.write(&slot, syncs),
                Content::Nothing => Ok(()),
            }
            .map_err(Error::writing(&target))?;
            swaps.push(Swap { path: path.clone(), new_inode: inode(&slot) });
        }
        let journal = pending.join("journal");
        files::pretty(&(inode(&pending), &swaps))
            .write(&journal, true)
            .map_err(Error::writing(&journal))?;
        for (index, swap) in swaps.iter().enumerate() {
            let target = self.root.join(&swap.path);
            put(&pending.join(index.to_string()), &target).map_err(Error::writing(&target))?;
        }
        fs::remove_file(&journal).map_err(Error::writing(&journal))
    }

    fn undo(&self) -> io::Result<()> {
        let pending = self.root.join(PENDING);
        match pending.symlink_metadata() {
            Err(_) => return Ok(()),
            Ok(found) if !found.is_dir() => return fs::remove_file(&pending),
            Ok(_) => {}
        }
        // A journal that is not whole was never acted on.
        let journal = File::read(&pending.join("journal")).ok();
        let journal = journal.and_then(|journal| {
            serde_json::from_slice::<(Option<u64>, Vec<Swap>)>(&journal.bytes).ok()
        });
        // One that came with a cloned project does not know its folder's inode.
        let swaps = match journal {
            Some((folder_inode, swaps)) if folder_inode == inode(&pending) => swaps,
            _ => Vec::new(),
        };
        if !swaps.is_empty() {
            tracing::debug!(swaps = swaps.len(), "undoing an unfinished transaction");
        }
        for (index, swap) in swaps.iter().enumerate().rev() {
            if files::checked_path(&swap.path).is_err()
                && swap.path.strip_prefix("../") != Some(SKILLS_LOCK_FILE)
            {
                continue;
            }
            let slot = pending.join(index.to_string());
            let target = self.root.join(&swap.path);
            if swap.new_inode.is_some() && inode(&target) == swap.new_inode {
                fs::rename(&target, slot.with_extension("undone"))?;
            }
            let is_old =
                |path: &PathBuf| inode(path).is_some_and(|found| Some(found) != swap.new_inode);
            let old = [slot.with_extension("old"), slot].into_iter().find(is_old);
            if let Some(old) = old.filter(|_| inode(&target).is_none()) {
                fs::rename(old, &target)?;
            }
        }
        match fs::remove_file(pending.join("journal")) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
            _ => fs::remove_dir_all(&pending),
        }
    }
}

/// Swaps in what is at `slot`. Where the file system can exchange the two, the target is never
/// missing.
fn put(slot: &Path, target: &Path) -> io::Result<()> {
    let has_new = inode(slot).is_some();
    if inode(target).is_some() {
        if has_new && renameat_with(CWD, slot, CWD, target, RenameFlags::EXCHANGE).is_ok() {
            return Ok(());
        }
        fs::rename(target, slot.with_extension("old"))?;
    }
    if has_new {
        fs::create_dir_all(target.parent().unwrap_or(target))?;
        fs::rename(slot, target)?;
    }
    Ok(())
}

fn inode(path: &Path) -> Option<u64> {
    path.symlink_metadata().ok().map(|metadata| metadata.ino())
}
