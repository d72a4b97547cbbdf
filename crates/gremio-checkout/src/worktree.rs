use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::CheckoutError;
use crate::git::Git;

/// A checkout of the project's last commit, on a new branch. Uncommitted changes are not in it.
#[derive(Debug)]
pub struct Worktree {
    pub path: PathBuf,
    pub branch: String,
    /// The commit that it started from.
    pub base: String,
    project: PathBuf,
    /// Noted at the start, since a command in the worktree may rewrite its `.git` file.
    git_folder: PathBuf,
    git: Git,
}

impl Worktree {
    /// `path` must be absent or empty, and `branch` must not exist. No hook runs.
    pub fn create(
        project: &Path,
        path: &Path,
        branch: &str,
        variables: &BTreeMap<String, String>,
    ) -> Result<Self, CheckoutError> {
        let git = Git::new(variables);
        let base = match git.path(project, &["rev-parse", "--verify", "--quiet", "HEAD^{commit}"]) {
            Err(CheckoutError::Git { message, .. })
                if message.is_empty() || message.contains("not a git repository") =>
            {
                return Err(CheckoutError::NoCommit(project.to_owned()));
            }
            other => other?.to_string_lossy().into_owned(),
        };
        let path = std::path::absolute(path).map_err(CheckoutError::io("find", path))?;
        if path.exists() && !path.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
            return Err(CheckoutError::Occupied(path));
        }
        // In two steps, so that a failure is known to leave a branch that is ours to delete.
        git.run(project, &["branch", "--no-track", "--", branch, &base], b"")?;
        let add = ["worktree", "add", "--quiet", "--"].map(OsStr::new);
        let add = [&add[..], &[path.as_os_str(), OsStr::new(branch)]].concat();
        if let Err(error) = git.run(project, &add, b"") {
            let _ = git.run(project, &["branch", "-D", "--", branch], b"");
            return Err(error);
        }
        let git_folder = git.path(&path, &["rev-parse", "--absolute-git-dir"])?;
        Ok(Self { path, branch: branch.into(), base, project: project.into(), git_folder, git })
    }

    /// Removes the worktree and its branch, unless it holds a change or a commit; then it is handed
    /// back. Ignored files, such as build output, do not count.
    pub fn close(self) -> Result<Option<Self>, CheckoutError> {
        if self.holds_work()? {
            return Ok(Some(self));
        }
        let remove = ["worktree", "remove", "--force", "--"].map(OsStr::new);
        self.git.run(&self.project, &[&remove[..], &[self.path.as_os_str()]].concat(), b"")?;
        if !self.branch_tip()?.is_empty() {
            self.git.run(&self.project, &["branch", "-D", "--", &self.branch], b"")?;
        }
        Ok(None)
    }

    fn holds_work(&self) -> Result<bool, CheckoutError> {
        let mut option = OsString::from("--git-dir=");
        option.push(&self.git_folder);
        let run = |folder: &Path, words: &[&str]| {
            let words = words.iter().map(OsStr::new);
            let arguments: Vec<_> = [&*option].into_iter().chain(words).collect();
            let output = self.git.run(folder, &arguments, b"")?;
            Ok::<_, CheckoutError>(String::from_utf8_lossy(&output).into_owned())
        };
        // The reflog holds commits that were made and then checked out or reset away from.
        let commits = run(&self.project, &["rev-parse", "HEAD"])?
            + &run(&self.project, &["rev-list", "--walk-reflogs", "HEAD", "--"])?
            + &self.branch_tip()?;
        if commits.lines().any(|commit| commit != self.base) {
            return Ok(true);
        }
        let status =
            ["status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none"];
        Ok(self.path.exists()
            && !run(&self.path, &[&["--work-tree=."], &status[..]].concat())?.is_empty())
    }

    /// Empty if the branch is gone.
    fn branch_tip(&self) -> Result<String, CheckoutError> {
        let name = format!("refs/heads/{}", self.branch);
        let tip =
            self.git.path(&self.project, &["for-each-ref", "--format=%(objectname)", &name])?;
        Ok(tip.to_string_lossy().into_owned())
    }
}
