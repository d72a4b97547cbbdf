//! Why a snapshot, an undo or a worktree failed.

use std::io;
use std::path::{Path, PathBuf};

use crate::MAX_FILE_BYTES;

#[derive(Debug, thiserror::Error)]
pub enum CheckoutError {
    #[error("cannot {action} {}: {source}", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    #[error("cannot run git ({0}); install it and put it on PATH")]
    NoGit(#[source] io::Error),
    #[error("`git {command}` failed: {message}")]
    Git { command: String, code: Option<i32>, message: String },
    #[error("turn {0} has no snapshot, so there is nothing to undo")]
    NoSnapshot(u64),
    #[error("the undo record {} is damaged or from another version of gremio", .0.display())]
    Damaged(PathBuf),
    #[error(
        "{} is over {} MiB, so changes to it cannot be undone",
        .0.display(),
        MAX_FILE_BYTES >> 20
    )]
    TooLarge(PathBuf),
    #[error(
        "the turn was cut off during a command, so its changes cannot be told from later edits; \
         use --force to put all of these back:{}",
        list(files)
    )]
    Unfinished { files: Vec<PathBuf> },
    #[error("a worktree needs a git repository with a commit, and {} is not in one", .0.display())]
    NoCommit(PathBuf),
    #[error("{} is not empty; choose another place for the worktree", .0.display())]
    Occupied(PathBuf),
}

impl CheckoutError {
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action, path: path.to_owned(), source }
    }
}

fn list(files: &[PathBuf]) -> String {
    const SHOWN: usize = 50;
    let mut text: String =
        files.iter().take(SHOWN).map(|file| format!("\n  {}", file.display())).collect();
    if files.len() > SHOWN {
        text += &format!("\n  and {} more", files.len() - SHOWN);
    }
    text
}
