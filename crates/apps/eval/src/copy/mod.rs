//! Copies of the project for trials to work in.
//!
//! The project is copied once, without its evals or its history, and committed to a new repository.
//! Each worker has a [`Slot`], which it puts back to that state by rewriting only what differs.

mod answers;
mod marks;
mod slot;
mod sources;
mod survey;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use gremio_catalog::{Places, Variables};
use gremio_checkout::Git;
use marks::Marks;
pub(crate) use slot::Slot;
pub(crate) use survey::Survey;

use crate::results::remove;
use crate::suite::Suite;
use crate::{Error, Result, cannot, digest};

/// Nothing runs in the background or signs, and a copied file counts as unchanged.
const GIT_CONFIG: &str = "\
[core]\n\tcheckStat = minimal\n\ttrustctime = false\n\tlogAllRefUpdates = false\n\
[user]\n\tname = gremio\n\temail = gremio@example.invalid\n\
[commit]\n\tgpgsign = false\n[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n";
const COMMIT: [&str; 5] = ["commit", "--quiet", "--allow-empty", "--message", "Start"];

pub(crate) struct Stage {
    /// The same from run to run, so that the caches that go by a project's path stay useful.
    folder: PathBuf,
    original: PathBuf,
    name: PathBuf,
    marks: Marks,
    git: Git,
    /// The real folders that hold expected answers.
    pub hidden: Vec<PathBuf>,
    _lock: File,
}

impl Stage {
    pub fn new(places: &Places, suites: &[&Suite], results: &Path) -> Result<Self> {
        let (folder, lock) = claim(places)?;
        marks::clear(&folder)?;
        let variables = places.variables.get("PATH").map(|path| ("PATH".into(), path.clone()));
        let variables = Variables::from_iter(
            variables.into_iter().chain([("GIT_CONFIG_NOSYSTEM".into(), "1".into())]),
        );
        let git = Git::new(&variables);
        let original = folder.join("original");
        let name = places.root.file_name().unwrap_or("project".as_ref()).into();
        let mut stage = Self {
            folder,
            original,
            name,
            marks: Marks::default(),
            git,
            hidden: Vec::new(),
            _lock: lock,
        };
        let found = sources::list(places, suites, results)?;
        fs::create_dir(&stage.original).map_err(cannot("create", &stage.original))?;
        for path in &found.files {
            sources::copy(&places.root, &stage.original, path)
                .map_err(cannot("copy", &places.root.join(path)))?;
        }
        stage.hidden = found.hidden;
        stage.run_git(
            &stage.original,
            &["init", "--quiet", "--template=", "--initial-branch=main"],
        )?;
        let config = stage.original.join(".git/config");
        let text = fs::read_to_string(&config).map_err(cannot("read", &config))? + GIT_CONFIG;
        fs::write(&config, text).map_err(cannot("write", &config))?;
        // Straight into one pack, which is quick to write and to copy.
        let add = ["-c", "core.bigFileThreshold=1", "-c", "core.compression=0", "add", "--all"];
        stage.run_git(&stage.original, &add)?;
        stage.run_git(&stage.original, &COMMIT)?;
        stage.marks = marks::scan(&stage.original)?;
        Ok(stage)
    }

    fn run_git(&self, folder: &Path, arguments: &[&str]) -> Result<()> {
        let ran = self.git.run(folder, arguments, b"");
        ran.map(drop)
            .map_err(|error| Error::Failed(format!("cannot set up a copy of the project: {error}")))
    }

    fn home(&self, worker: usize) -> PathBuf {
        self.folder.join(worker.to_string())
    }

    /// What `worker` may not read of the stage: the subject is in the original, and other
    /// trials' work in the other slots.
    pub fn others(&self, worker: usize, workers: usize) -> Result<Vec<PathBuf>> {
        let homes: Vec<PathBuf> =
            (0..workers).filter(|it| *it != worker).map(|it| self.home(it)).collect();
        homes
            .iter()
            .try_for_each(|home| fs::create_dir_all(home).map_err(cannot("create", home)))?;
        Ok([homes, vec![self.original.clone()]].concat())
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        // What stays is cleared by the next run.
        let _ = marks::clear(&self.folder).and_then(|()| remove(&self.folder));
    }
}

/// The first of the project's folders that no other run holds.
fn claim(places: &Places) -> Result<(PathBuf, File)> {
    let all = places.cache.join("trials");
    fs::create_dir_all(&all).map_err(cannot("create", &all))?;
    let mut number = 0;
    loop {
        let name = &digest([format!("{} {number}", places.root.display())])[..8];
        let folder = all.join(name);
        let lock = all.join(format!("{name}.lock"));
        let lock = File::create(&lock).map_err(cannot("create", &lock))?;
        match lock.try_lock() {
            Ok(()) => {
                gremio_sys::files::create_private_folder(&folder)
                    .map_err(cannot("create", &folder))?;
                return Ok((folder, lock));
            }
            Err(fs::TryLockError::WouldBlock) => number += 1,
            Err(fs::TryLockError::Error(error)) => return Err(cannot("lock", &folder)(error)),
        }
    }
}
