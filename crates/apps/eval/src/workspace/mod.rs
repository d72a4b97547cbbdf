//! Copies of the project for trials to work in.
//!
//! The project is copied once, without its evals or its history, and committed to a new repository:
//! that is the [`Workspace`]'s original. Each worker has a [`WorkerCopy`], which it puts back to
//! that state by rewriting only what differs.

mod answers;
mod changes;
mod sources;
mod stamps;
mod worker_copy;

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Instant;

pub(crate) use changes::TreeChanges;
use gremio_catalog::{Places, Variables};
use gremio_checkout::Git;
use gremio_sys::files::create_private_folder;
use stamps::Stamps;
pub(crate) use worker_copy::WorkerCopy;

use crate::files::{create_folder, remove};
use crate::names::digest;
use crate::suite::Suite;
use crate::{Error, Result};

/// With these settings nothing runs in the background or signs, and a copied file counts as
/// unchanged.
const GIT_CONFIG: &str = "\
[core]\n\tcheckStat = minimal\n\ttrustctime = false\n\tlogAllRefUpdates = false\n\
[user]\n\tname = gremio\n\temail = gremio@example.invalid\n\
[commit]\n\tgpgsign = false\n[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n";
const COMMIT: [&str; 5] = ["commit", "--quiet", "--allow-empty", "--message", "Start"];

/// The folder that holds a run's copies of the project. Dropping it removes them.
pub(crate) struct Workspace {
    /// The path is the same from run to run, so caches that go by a project's path stay useful.
    folder: PathBuf,
    /// The copy that the workers' copies are made from.
    original: PathBuf,
    original_stamps: Stamps,
    /// The name of the project's folder, which each worker's copy has too.
    project_name: PathBuf,
    git: Git,
    /// The real folders that hold expected answers.
    answer_folders: Vec<PathBuf>,
    _lock: File,
}

impl Workspace {
    pub fn new(places: &Places, suites: &[&Suite], results_folder: &Path) -> Result<Self> {
        let started = Instant::now();
        let (folder, lock) = claim_folder(places)?;
        stamps::empty_folder(&folder)?;
        // From here on, a failure drops the workspace, which clears the folder.
        let mut workspace = Self {
            original: folder.join("original"),
            folder,
            original_stamps: Stamps::default(),
            project_name: places.root.file_name().unwrap_or("project".as_ref()).into(),
            git: git_without_user_settings(places),
            answer_folders: Vec::new(),
            _lock: lock,
        };
        let sources = sources::list(places, suites, results_folder)?;
        fs::create_dir(&workspace.original).map_err(Error::io("create", &workspace.original))?;
        for path in &sources.files {
            sources::copy(&places.root, &workspace.original, path)
                .map_err(Error::io("copy", &places.root.join(path)))?;
        }
        workspace.answer_folders = sources.answer_folders;
        workspace.commit_original()?;
        workspace.original_stamps = stamps::scan(&workspace.original)?;
        let files = sources.files.len();
        tracing::debug!(files, took = ?started.elapsed(), "copied the project");
        Ok(workspace)
    }

    fn commit_original(&self) -> Result<()> {
        self.run_git(&self.original, &["init", "--quiet", "--template=", "--initial-branch=main"])?;
        let config = self.original.join(".git/config");
        let text = fs::read_to_string(&config).map_err(Error::io("read", &config))?;
        fs::write(&config, text + GIT_CONFIG).map_err(Error::io("write", &config))?;
        // These settings put the files straight into one pack, which is quick to write and to copy.
        let add = ["-c", "core.bigFileThreshold=1", "-c", "core.compression=0", "add", "--all"];
        self.run_git(&self.original, &add)?;
        self.run_git(&self.original, &COMMIT)
    }

    fn run_git(&self, folder: &Path, arguments: &[&str]) -> Result<()> {
        self.git.run(folder, arguments, b"").map_err(Error::CopyGit)?;
        Ok(())
    }

    fn worker_folder(&self, worker: usize) -> PathBuf {
        self.folder.join(worker.to_string())
    }

    /// What the trials of `worker` may not read: other trials' work, the original, which holds the
    /// subject, and the expected answers.
    pub fn hidden_from(&self, worker: usize, workers: usize) -> Result<Vec<PathBuf>> {
        let mut hidden = Vec::new();
        for other in (0..workers).filter(|other| *other != worker) {
            let folder = self.worker_folder(other);
            create_folder(&folder)?;
            hidden.push(folder);
        }
        hidden.push(self.original.clone());
        hidden.extend(self.answer_folders.iter().cloned());
        Ok(hidden)
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        // What stays is cleared by the next run.
        let _ = stamps::empty_folder(&self.folder).and_then(|()| remove(&self.folder));
    }
}

fn git_without_user_settings(places: &Places) -> Git {
    let mut variables = Variables::new();
    variables.insert("GIT_CONFIG_NOSYSTEM".into(), "1".into());
    if let Some(path) = places.variables.get("PATH") {
        variables.insert("PATH".into(), path.clone());
    }
    Git::new(&variables)
}

/// Locks the first of the project's workspace folders that no other run holds.
fn claim_folder(places: &Places) -> Result<(PathBuf, File)> {
    let parent = places.cache.join("trials");
    create_folder(&parent)?;
    let mut number = 0;
    loop {
        let name = &digest([format!("{} {number}", places.root.display())])[..8];
        let folder = parent.join(name);
        let lock_path = parent.join(format!("{name}.lock"));
        let lock = File::create(&lock_path).map_err(Error::io("create", &lock_path))?;
        match lock.try_lock() {
            Ok(()) => {
                create_private_folder(&folder).map_err(Error::io("create", &folder))?;
                return Ok((folder, lock));
            }
            Err(TryLockError::WouldBlock) => number += 1,
            Err(TryLockError::Error(error)) => return Err(Error::io("lock", &folder)(error)),
        }
    }
}
