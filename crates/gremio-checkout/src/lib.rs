//! Snapshots of a working tree for undo, and private git worktrees.
