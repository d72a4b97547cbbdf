//! One worker's copy of the project.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use gremio_catalog::resolve;

use super::marks::{self, Mark, Marks};
use super::{COMMIT, Stage, sources};
use crate::delivery::Edits;
use crate::results::remove;
use crate::suite::{File, Suite};
use crate::{Error, Result, cannot};

pub(crate) struct Slot<'a> {
    pub(super) stage: &'a Stage,
    pub root: PathBuf,
    /// Stands in for gremio's data folder, so that trials are not among the user's threads.
    pub data: PathBuf,
    /// As it was when it last equalled the original.
    pub(super) clean: Marks,
    /// As the agent found it, if that differs, with the content of the files that do.
    pub(super) start: Option<(Marks, HashMap<OsString, Vec<u8>>)>,
    /// For the latest suite and subject, the files that git wrote to commit each variant. Writing
    /// them again is quicker than git, which looks at every file of the project twice.
    commits: ((PathBuf, String), HashMap<String, Vec<File>>),
}

impl<'a> Slot<'a> {
    pub fn new(stage: &'a Stage, worker: usize) -> Self {
        let home = stage.home(worker);
        Self {
            stage,
            root: home.join("work").join(&stage.name),
            data: home.join("data"),
            clean: Marks::new(),
            start: None,
            commits: Default::default(),
        }
    }

    pub fn reset(&mut self) -> Result<()> {
        fs::create_dir_all(&self.root).map_err(cannot("create", &self.root))?;
        marks::clear(&self.data)?;
        let mut now = marks::scan(&self.root)?;
        let differing = now.extract_if(|path, mark| self.clean.get(path) != Some(mark));
        // Sorted, so that a folder goes before what it holds.
        let extra: BTreeMap<PathBuf, Mark> =
            differing.map(|(path, it)| (path.into(), it)).collect();
        extra.keys().try_for_each(|path| remove(&self.root.join(path)))?;
        let was_ours = |path: &Path| self.stage.marks.contains_key(path.as_os_str());
        if extra.iter().any(|(path, mark)| mark.is_folder && was_ours(path)) {
            now.retain(|path, _| {
                !Path::new(path).ancestors().any(|folder| extra.contains_key(folder))
            });
        }
        let gone = self.stage.marks.keys().filter(|path| !now.contains_key(*path));
        let missing: BTreeSet<&Path> = gone.map(Path::new).collect();
        for path in missing {
            let target = self.root.join(path);
            let copied = sources::copy(&self.stage.original, &self.root, path)
                .and_then(|()| target.symlink_metadata());
            self.clean.insert(path.into(), Mark::of(&copied.map_err(cannot("write", &target))?));
        }
        self.start = None;
        marks::settle(&self.clean);
        Ok(())
    }

    /// The edits join the one commit, so that git shows no sign of the variant. `variant` tells
    /// them from the others of `suite`.
    pub fn deliver(&mut self, suite: &Suite, variant: &str, edits: &Edits) -> Result<()> {
        self.change(&self.root, &edits.remove, &edits.write)?;
        if edits.remove.is_empty() && edits.write.is_empty() {
            return Ok(());
        }
        let git = self.root.join(".git");
        let owner = (suite.file.clone(), suite.name().to_string());
        if std::mem::replace(&mut self.commits.0, owner) != self.commits.0 {
            self.commits.1.clear();
        }
        if let Some(files) = self.commits.1.get(variant) {
            return self.change(&git, &[], files);
        }
        self.stage.run_git(&self.root, &["add", "--all"])?;
        self.stage.run_git(&self.root, &[&COMMIT[..], &["--amend"]].concat())?;
        let is_new = |(path, mark): &(OsString, Mark)| {
            !mark.is_folder
                && self.clean.get(Path::new(".git").join(path).as_os_str()) != Some(mark)
        };
        let read = |(path, _)| {
            let file = git.join(&path);
            fs::read(&file).map(|bytes| File::new(path, bytes)).map_err(cannot("read", &file))
        };
        let files =
            marks::scan(&git)?.into_iter().filter(is_new).map(read).collect::<Result<_>>()?;
        self.commits.1.insert(variant.into(), files);
        Ok(())
    }

    /// Paths count from `base`. Nothing is written or removed through a link out of the copy.
    pub fn change(&self, base: &Path, gone: &[PathBuf], files: &[File]) -> Result<()> {
        let own = |path: &Path| {
            let whole = base.join(path);
            let folder = resolve(whole.parent().unwrap_or(base));
            let leaves = || {
                Error::Failed(format!(
                    "a link leads {} out of the project; replace the link with a folder",
                    path.display()
                ))
            };
            folder
                .starts_with(&self.root)
                .then(|| folder.join(whole.file_name().unwrap_or_default()))
                .ok_or_else(leaves)
        };
        gone.iter().try_for_each(|path| remove(&own(path)?))?;
        for file in files {
            let path = own(&file.path)?;
            remove(&path)?;
            let write = || {
                fs::create_dir_all(path.parent().unwrap_or(base))?;
                fs::write(&path, file.bytes()?)?;
                fs::set_permissions(
                    &path,
                    Permissions::from_mode(if file.is_executable { 0o755 } else { 0o644 }),
                )
            };
            write().map_err(cannot("write", &path))?;
        }
        Ok(())
    }
}
