//! Snapshots of a working tree for undo, and private git worktrees.
//!
//! A snapshot is one `lstat` of every file, plus a copy of those whose bytes git does not hold, and
//! of the repository itself. Only an undo writes to the repository. Everything here blocks.

mod changes;
mod edits;
mod error;
mod git;
mod ignored;
mod included;
mod index;
mod objects;
mod progress;
mod repository;
mod restore;
mod snapshot;
mod snapshots;
mod state;
mod status;
mod storage;
mod walk;
mod worktree;

pub use edits::{Edit, Edits, Version};
pub use error::CheckoutError;
pub use git::Git;
pub use restore::Undone;
pub use snapshots::{Finished, Originals, PendingWrite, Snapshots};
pub use status::has_uncommitted_changes;
pub use worktree::Worktree;

/// The largest file that is copied for undo. Files that git holds unchanged need no copy.
pub const MAX_FILE_BYTES: u64 = 64 << 20;
/// The most that one snapshot copies, smallest files first.
pub const MAX_SNAPSHOT_BYTES: u64 = 256 << 20;
/// The most files and folders unknown to git that a snapshot takes in, shallowest first.
pub const MAX_UNTRACKED: usize = 50_000;
/// The largest ignored file that is copied for undo.
pub const MAX_IGNORED_FILE_BYTES: u64 = 16 << 20;
/// The most that one snapshot copies of ignored files, smallest first.
pub const MAX_IGNORED_BYTES: u64 = 64 << 20;
