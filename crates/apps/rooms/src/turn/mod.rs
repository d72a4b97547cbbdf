//! Agents' turns. A message queues one, a node claims it for a lease, and the ordinary loop runs it.
//!
//! Each claim raises the turn's epoch, and each write of the turn checks it. A tool's start is stored
//! before the tool runs, so a node that has lost its turn can start nothing, and the node that takes
//! over reports a started call as interrupted and does not run it again.

mod control;
mod opening;
mod projection;
mod queue;
mod room_context;
mod run;
mod store;
mod warm;

pub(crate) use queue::{Fired, Job, Queue};
pub(crate) use room_context::Holdings;
