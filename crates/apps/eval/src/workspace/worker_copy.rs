//! One worker's copy of the project.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use gremio_catalog::resolve;

use super::stamps::{self, Stamp, Stamps};
use super::{COMMIT, Workspace, sources};
use crate::files::{create_folder, remove};
use crate::suite::{InputFile, Suite};
use crate::variant::Edits;
use crate::{Error, Result};

pub(crate) struct WorkerCopy<'a> {
    pub(super) workspace: &'a Workspace,
    pub root: PathBuf,
    /// This stands in for gremio's data folder, so that trials are not among the user's threads.
    pub data: PathBuf,
    /// The copy's stamps from when it last equalled the original.
    pub(super) clean: Stamps,
    /// The copy as the agent found it, if that differs from the original.
    pub(super) start: Option<StartState>,
    commits: CommitCache,
}

pub(super) struct StartState {
    pub stamps: Stamps,
    /// The content of the files that differ from the original.
    pub contents: HashMap<OsString, Vec<u8>>,
}

/// The files that git wrote to commit each variant of the latest suite and subject. Writing them
/// again is quicker than git, which looks at every file of the project twice.
#[derive(Default)]
struct CommitCache {
    suite_file: PathBuf,
    subject: String,
    by_variant: HashMap<String, Vec<InputFile>>,
}

impl<'a> WorkerCopy<'a> {
    pub fn new(workspace: &'a Workspace, worker: usize) -> Self {
        let folder = workspace.worker_folder(worker);
        Self {
            workspace,
            root: folder.join("work").join(&workspace.project_name),
            data: folder.join("data"),
            clean: Stamps::new(),
            start: None,
            commits: CommitCache::default(),
        }
    }

    /// Makes the copy equal to the original again.
    pub fn reset(&mut self) -> Result<()> {
        create_folder(&self.root)?;
        stamps::empty_folder(&self.data)?;
        let intact = self.remove_what_differs()?;
        let original_paths = self.workspace.original_stamps.keys();
        // The set is sorted, so a folder is made before what it holds.
        let missing: BTreeSet<&Path> =
            original_paths.filter(|path| !intact.contains_key(*path)).map(Path::new).collect();
        tracing::debug!(restored = missing.len(), "resetting a copy of the project");
        for path in missing {
            let target = self.root.join(path);
            let metadata = sources::copy(&self.workspace.original, &self.root, path)
                .and_then(|()| target.symlink_metadata())
                .map_err(Error::io("write", &target))?;
            self.clean.insert(path.into(), Stamp::of(&metadata));
        }
        self.start = None;
        stamps::wait_for_tick(&self.clean);
        Ok(())
    }

    /// Removes all that a trial added or changed, and returns the stamps of what is left.
    fn remove_what_differs(&self) -> Result<Stamps> {
        let mut intact = stamps::scan(&self.root)?;
        // The map is sorted, so a folder is removed before what it holds.
        let differing: BTreeMap<PathBuf, Stamp> = intact
            .extract_if(|path, stamp| self.clean.get(path) != Some(stamp))
            .map(|(path, stamp)| (path.into(), stamp))
            .collect();
        for path in differing.keys() {
            remove(&self.root.join(path))?;
        }
        // Unchanged files go too when a folder of the original does, which is rare.
        let removed_an_original_folder = differing.iter().any(|(path, stamp)| {
            stamp.is_folder && self.workspace.original_stamps.contains_key(path.as_os_str())
        });
        if removed_an_original_folder {
            intact.retain(|path, _| {
                !Path::new(path).ancestors().any(|folder| differing.contains_key(folder))
            });
        }
        Ok(intact)
    }

    /// Makes the edits of one of `suite`'s variants. They join the one commit, so that git shows no
    /// sign of the variant.
    pub fn apply_variant(&mut self, suite: &Suite, variant: &str, edits: &Edits) -> Result<()> {
        self.edit(&self.root, &edits.remove, &edits.write)?;
        if edits.remove.is_empty() && edits.write.is_empty() {
            return Ok(());
        }
        if self.commits.suite_file != suite.file || self.commits.subject != suite.name() {
            self.commits = CommitCache {
                suite_file: suite.file.clone(),
                subject: suite.name().into(),
                by_variant: HashMap::new(),
            };
        }
        if let Some(files) = self.commits.by_variant.get(variant) {
            return self.edit(&self.root.join(".git"), &[], files);
        }
        self.workspace.run_git(&self.root, &["add", "--all"])?;
        self.workspace.run_git(&self.root, &[&COMMIT[..], &["--amend"]].concat())?;
        let files = self.changed_git_files()?;
        self.commits.by_variant.insert(variant.into(), files);
        Ok(())
    }

    /// The files of `.git` that differ from the original's, with paths that count from `.git`.
    fn changed_git_files(&self) -> Result<Vec<InputFile>> {
        let git_folder = self.root.join(".git");
        let mut files = Vec::new();
        for (path, stamp) in stamps::scan(&git_folder)? {
            let clean_stamp = self.clean.get(Path::new(".git").join(&path).as_os_str());
            if stamp.is_folder || clean_stamp == Some(&stamp) {
                continue;
            }
            let file = git_folder.join(&path);
            let bytes = fs::read(&file).map_err(Error::io("read", &file))?;
            files.push(InputFile::new(path, bytes));
        }
        Ok(files)
    }

    /// Removes some paths and then writes some files, all of which count from `base`.
    pub fn edit(&self, base: &Path, removed: &[PathBuf], written: &[InputFile]) -> Result<()> {
        for path in removed {
            remove(&self.confined_path(base, path)?)?;
        }
        for file in written {
            let path = self.confined_path(base, &file.path)?;
            remove(&path)?;
            write_new(&path, file).map_err(Error::io("write", &path))?;
        }
        Ok(())
    }

    /// Joins `base` and `path`, and fails if a link on the way leads out of the copy.
    fn confined_path(&self, base: &Path, path: &Path) -> Result<PathBuf> {
        let joined = base.join(path);
        let folder = resolve(joined.parent().unwrap_or(base));
        if !folder.starts_with(&self.root) {
            return Err(Error::LinkLeavesProject { path: path.into() });
        }
        Ok(folder.join(joined.file_name().unwrap_or_default()))
    }
}

fn write_new(path: &Path, file: &InputFile) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    fs::write(path, file.bytes()?)?;
    let mode = if file.is_executable { 0o755 } else { 0o644 };
    fs::set_permissions(path, Permissions::from_mode(mode))
}
