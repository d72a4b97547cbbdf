//! A git worktree for one subagent.
//!
//! Gremio's own git runs no filter, since a repository's settings can name any program as one. In
//! a repository that uses filters, such as Git LFS, the steps that need them run in the sandbox.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use gremio_agent::HostError;
use gremio_agent::{Isolation, ThreadId};
use gremio_catalog::Places;
use gremio_checkout::Worktree;
use gremio_sandbox::Backend;

use super::blocking;
use crate::runner::Runner;

const GIT: &str = "git -c core.hooksPath=/dev/null -c core.fsmonitor=false";

/// Gives a subagent a new worktree, unless it is resumed and its work is still in the last one.
pub(super) async fn open(
    runner: &Arc<Runner>,
    places: &Places,
    thread: &ThreadId,
) -> Result<Box<dyn Isolation>, HostError> {
    let path = places.data.join("worktrees").join(&thread.0);
    let branch = format!("gremio/{thread}");
    if path.join(".git").exists() {
        return Ok(Box::new(Kept { path, branch }));
    }
    Ok(Box::new(Isolated::create(runner, places, thread, path, branch).await?))
}

/// A worktree that holds earlier work, and so is never removed.
struct Kept {
    path: PathBuf,
    branch: String,
}

#[async_trait]
impl Isolation for Kept {
    fn root(&self) -> &Path {
        &self.path
    }

    async fn close(self: Box<Self>) -> Option<String> {
        Some(format!("the subagent's changes are in {}", place(&self.path, &self.branch)))
    }
}

fn place(path: &Path, branch: &str) -> String {
    format!("the worktree {} (branch {branch})", path.display())
}

struct Isolated {
    worktree: Worktree,
    /// This is set if its files have gone through filters.
    filtered: Option<Sandboxed>,
}

struct Sandboxed {
    runner: Arc<Runner>,
    places: Places,
    thread: ThreadId,
}

impl Sandboxed {
    /// Returns the command's output, as an error if it failed.
    async fn run(&self, command: &str) -> Result<String, HostError> {
        let checked = self.runner.check(&self.places, command, &self.thread).await?;
        if checked.code == Some(0) { Ok(checked.output) } else { Err(checked.output.into()) }
    }
}

impl Isolated {
    async fn create(
        runner: &Arc<Runner>,
        places: &Places,
        thread: &ThreadId,
        path: PathBuf,
        branch: String,
    ) -> Result<Self, HostError> {
        let root = places.root.clone();
        let variables = runner.variables().clone();
        let created = blocking(move || Worktree::create(&root, &path, &branch, &variables)).await;
        let worktree = created?;
        if !worktree.skipped_filters {
            return Ok(Self { worktree, filtered: None });
        }
        let sandboxed = Sandboxed {
            runner: runner.clone(),
            places: places.at(&worktree.path),
            thread: thread.clone(),
        };
        let refill =
            format!("{GIT} read-tree --empty && {GIT} reset -q --hard --no-recurse-submodules");
        let refilled = if runner.sandbox.backend() == Backend::None {
            Err("there is no sandbox to run them in".into())
        } else {
            sandboxed.run(&refill).await
        };
        if let Err(cause) = refilled {
            let _ = blocking(move || worktree.close_knowing(false)).await;
            return Err(
                format!("the repository's git filters cannot fill a worktree: {cause}").into()
            );
        }
        Ok(Self { worktree, filtered: Some(sandboxed) })
    }
}

#[async_trait]
impl Isolation for Isolated {
    fn root(&self) -> &Path {
        &self.worktree.path
    }

    async fn close(self: Box<Self>) -> Option<String> {
        let Self { worktree, filtered } = *self;
        let place = place(&worktree.path, &worktree.branch);
        let closed = match filtered {
            Some(sandboxed) => {
                let status = format!(
                    "{GIT} status --porcelain --untracked-files=normal --ignore-submodules=none"
                );
                let is_clean = sandboxed.run(&status).await.is_ok_and(|changes| changes.is_empty());
                blocking(move || worktree.close_knowing(!is_clean)).await
            }
            None => blocking(move || worktree.close()).await,
        };
        match closed {
            Ok(kept) => kept.map(|_| format!("the subagent's changes are in {place}")),
            Err(error) => Some(format!("{place} was kept: {error}")),
        }
    }
}
