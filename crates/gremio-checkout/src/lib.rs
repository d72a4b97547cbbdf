//! Snapshots of a working tree for undo, and private git worktrees.
//!
//! A snapshot is one `lstat` of every file, plus a copy of those whose bytes git does not hold. It
//! reads the repository and never writes to it. Everything here blocks.

mod changes;
mod error;
mod git;
mod included;
mod index;
mod restore;
mod snapshot;
mod snapshots;
mod state;
mod storage;
mod walk;
mod worktree;

pub use error::CheckoutError;
pub use git::Git;
pub use restore::Undone;
pub use snapshots::{Originals, Snapshots};
pub use worktree::Worktree;

/// The largest file that is copied for undo. Files that git holds unchanged need no copy.
pub const MAX_FILE_BYTES: u64 = 64 << 20;
/// The most that one snapshot copies, smallest files first.
pub const MAX_SNAPSHOT_BYTES: u64 = 256 << 20;
/// The most files and folders unknown to git that a snapshot takes in, shallowest first.
pub const MAX_UNTRACKED: usize = 50_000;
