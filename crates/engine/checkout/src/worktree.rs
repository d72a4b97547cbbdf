use std::collections::{BTreeMap, BTreeSet};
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
    /// Whether some of its files are meant to go through a filter, such as Git LFS, and did not.
    pub skipped_filters: bool,
    project: PathBuf,
    /// Noted at the start, since a command in the worktree may rewrite its `.git` file.
    git_folder: PathBuf,
    git: Git,
}

impl Worktree {
    /// `path` must be absent or empty, and `branch` must not exist. No hook and no filter runs.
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
        let git = without_programs(project, variables)?;
        // In two steps, so that a failure is known to leave a branch that is ours to delete.
        git.run(project, &["branch", "--no-track", "--", branch, &base], b"")?;
        let add = ["worktree", "add", "--quiet", "--no-checkout", "--"].map(OsStr::new);
        let add = [&add[..], &[path.as_os_str(), OsStr::new(branch)]].concat();
        if let Err(error) = git.run(project, &add, b"") {
            let _ = git.run(project, &["branch", "-D", "--", branch], b"");
            return Err(error);
        }
        let git_folder = git.path(&path, &["rev-parse", "--absolute-git-dir"])?;
        // Settings can be included on condition, so the worktree may have more than the project.
        let git = without_programs(&path, variables)?;
        let mut worktree = Self {
            path,
            branch: branch.into(),
            base,
            skipped_filters: false,
            project: project.into(),
            git_folder,
            git,
        };
        match worktree.check_out() {
            Ok(()) => Ok(worktree),
            Err(error) => {
                let _ = worktree.close_knowing(false);
                Err(error)
            }
        }
    }

    fn check_out(&mut self) -> Result<(), CheckoutError> {
        self.git.run(
            &self.path,
            &["reset", "--quiet", "--hard", "--no-recurse-submodules"],
            b"",
        )?;
        if !programs(&self.git, &self.path)?.iter().any(|section| section.starts_with("filter.")) {
            return Ok(());
        }
        let listing = self.git.run(&self.path, &["ls-files", "-z"], b"")?;
        let names: Vec<&[u8]> =
            listing.split(|byte| *byte == 0).filter(|name| !name.is_empty()).collect();
        self.skipped_filters = self.git.filtered(&self.path, &names)?.contains(&true);
        Ok(())
    }

    /// Removes the worktree and its branch, unless it holds a change or a commit; then it is handed
    /// back. Ignored files, such as build output, do not count.
    pub fn close(self) -> Result<Option<Self>, CheckoutError> {
        let has_changes = self.path.exists() && self.has_changes()?;
        self.close_knowing(has_changes)
    }

    /// The same, for a caller that has compared the files itself, with their filters.
    pub fn close_knowing(self, has_changes: bool) -> Result<Option<Self>, CheckoutError> {
        if has_changes || self.has_commits()? {
            return Ok(Some(self));
        }
        let remove = ["worktree", "remove", "--force", "--"].map(OsStr::new);
        self.git.run(&self.project, &[&remove[..], &[self.path.as_os_str()]].concat(), b"")?;
        if !self.branch_tip()?.is_empty() {
            self.git.run(&self.project, &["branch", "-D", "--", &self.branch], b"")?;
        }
        Ok(None)
    }

    /// Runs git on the worktree's own git folder.
    fn run(&self, folder: &Path, words: &[&str]) -> Result<String, CheckoutError> {
        let mut option = OsString::from("--git-dir=");
        option.push(&self.git_folder);
        let arguments: Vec<&OsStr> =
            [&*option].into_iter().chain(words.iter().map(OsStr::new)).collect();
        Ok(String::from_utf8_lossy(&self.git.run(folder, &arguments, b"")?).into_owned())
    }

    fn has_commits(&self) -> Result<bool, CheckoutError> {
        // The reflog holds commits that were made and then checked out or reset away from.
        let commits = self.run(&self.project, &["rev-parse", "HEAD"])?
            + &self.run(&self.project, &["rev-list", "--walk-reflogs", "HEAD", "--"])?
            + &self.branch_tip()?;
        Ok(commits.lines().any(|commit| commit != self.base))
    }

    fn has_changes(&self) -> Result<bool, CheckoutError> {
        // To look inside a submodule, git would run the filters that the submodule's settings name.
        // Submodules start empty here, so one that holds anything counts as changed.
        let index = self.run(&self.path, &["--work-tree=.", "ls-files", "--stage", "-z"])?;
        let submodules = index.split('\0').filter(|entry| entry.starts_with("160000 "));
        for (_, name) in submodules.filter_map(|entry| entry.split_once('\t')) {
            if self.path.join(name).read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
                return Ok(true);
            }
        }
        let status = [
            "--work-tree=.",
            "status",
            "--porcelain",
            "--untracked-files=normal",
            "--ignore-submodules=dirty",
        ];
        Ok(!self.run(&self.path, &status)?.is_empty())
    }

    /// Empty if the branch is gone.
    fn branch_tip(&self) -> Result<String, CheckoutError> {
        let name = format!("refs/heads/{}", self.branch);
        let tip =
            self.git.path(&self.project, &["for-each-ref", "--format=%(objectname)", &name])?;
        Ok(tip.to_string_lossy().into_owned())
    }
}

/// The sections of git's settings in `folder` that name a filter or a hook, as in `filter.lfs`.
fn programs(git: &Git, folder: &Path) -> Result<BTreeSet<String>, CheckoutError> {
    let listing = git.run(folder, &["config", "--list", "--name-only", "-z"], b"")?;
    let mut sections = BTreeSet::new();
    for key in listing.split(|byte| *byte == 0) {
        if key.starts_with(b"filter.") || key.starts_with(b"hook.") {
            let key = str::from_utf8(key).map_err(|_| CheckoutError::Git {
                code: None,
                command: "config".into(),
                message: "the name of a filter or a hook is not UTF-8; rename it".into(),
            })?;
            let section = key.rsplit_once('.').map(|(section, _)| section);
            sections.extend(section.filter(|section| section.contains('.')).map(String::from));
        }
    }
    Ok(sections)
}

/// A git that runs none of those programs. It runs outside the sandbox, and the settings of a
/// repository that came in an archive are a stranger's.
pub(crate) fn without_programs(
    folder: &Path,
    variables: &BTreeMap<String, String>,
) -> Result<Git, CheckoutError> {
    const FILTER_OFF: &[(&str, &str)] =
        &[("clean", ""), ("smudge", ""), ("process", ""), ("required", "false")];
    const HOOK_OFF: &[(&str, &str)] = &[("enabled", "false")];
    let sections = programs(&Git::new(variables), folder)?;
    let mut variables = variables.clone();
    let count = variables.get("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok());
    let mut count: usize = count.unwrap_or(0);
    for section in sections {
        for (key, value) in if section.starts_with("filter.") { FILTER_OFF } else { HOOK_OFF } {
            variables.insert(format!("GIT_CONFIG_KEY_{count}"), format!("{section}.{key}"));
            variables.insert(format!("GIT_CONFIG_VALUE_{count}"), value.to_string());
            count += 1;
        }
    }
    variables.insert("GIT_CONFIG_COUNT".into(), count.to_string());
    Ok(Git::new(&variables))
}
