//! The loop in process, with a scripted model, a store in memory and a host that has three tools.
#![allow(clippy::unwrap_used)]

mod approvals;
mod asking;
mod background;
mod calls;
mod compaction;
mod fixture;
mod limits;
mod live_sources;
mod random_turns;
mod recovery;
mod small_models;
mod steering;
mod subagents;
