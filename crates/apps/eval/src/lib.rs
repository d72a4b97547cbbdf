//! Evals: whether a skill fires, helps and pays for itself. This crate prints nothing.
//!
//! [`suite`] finds and reads the cases. An [`Experiment`] crosses them with [`Variant`]s, and a
//! [`Runner`] runs each trial in a fresh copy of the project. Trials are kept in a folder of
//! [`Results`]. A [`report`] is a function of that folder alone, so shards merge and runs resume.

mod ask;
pub mod author;
mod conversation;
mod error;
mod experiment;
mod files;
mod grade;
mod meter;
mod names;
mod plan;
mod replay;
pub mod report;
mod results;
mod runner;
pub mod suite;
mod trial;
mod trial_meter;
mod trigger_watch;
mod variant;
mod workspace;

pub use ask::{AnswerError, AskError};
pub use conversation::{Harness, HarnessLineError};
pub use error::{Error, Result};
pub use experiment::{Design, Experiment};
pub use meter::{Limits, Stop};
pub use plan::{InvalidShard, Shard};
pub use results::{Results, ResultsError};
pub use runner::{Progress, Runner, Settings};
pub use variant::{SubjectForm, Variant, VariantError};

/// The version of every file that a run or a baseline stores.
const FORMAT: u32 = 1;
