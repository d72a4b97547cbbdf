//! Agents' turns. A message queues one, a node claims it for a lease, and the usual loop runs it.
//!
//! Each claim raises the turn's epoch, and each write of the turn checks it. A tool's start is
//! stored before the tool runs, so a node that has lost its turn can start nothing. The node that
//! takes over reports a started call as interrupted, and does not run it again.

mod attachments;
mod control;
mod job;
mod opening;
mod projection;
mod queue;
mod retry;
mod room_context;
mod run;
mod scheduler;
mod snapshots;
mod thread_store;

pub(crate) use attachments::{ThreadAttachments, detached_after};
pub use control::TurnControls;
pub(crate) use control::{stop_turns_of_agent, stop_turns_of_person};
pub(crate) use job::{Claim, FiredWatch, Job, enqueue};
pub(crate) use opening::TurnOpener;
pub(crate) use queue::TurnQueue;
pub(crate) use run::TurnRunner;
pub(crate) use scheduler::Scheduler;
