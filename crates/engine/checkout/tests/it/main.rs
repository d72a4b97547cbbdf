//! Real repositories, changed by shell scripts. Needs git and bash.
#![allow(clippy::unwrap_used)]

mod conversions;
mod fixture;
mod history;
mod others;
mod repositories;
mod undo;
mod worktrees;
