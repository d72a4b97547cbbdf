//! The event log and the agent loop. No SQL, processes or screens: those come through [`Host`].
//!
//! A front end opens a [`Thread`], sends it [`Command`]s and watches [`Update`]s. Each message runs
//! a turn, which appends [`Event`]s to the thread's log. What the model sees is a fold over them.
//!
//! To extend the loop, implement [`Tool`], [`Store`] or [`Host`]. To read it, start with
//! `turn/steps.rs`, which is the loop itself, and `turn/mod.rs`, which lists the parts of a turn.

mod active;
mod answer;
mod approvals;
mod asking;
mod calls;
mod checkout;
mod compaction;
pub mod composer;
mod dry_run;
mod error;
mod event;
mod external_client;
mod files;
mod grant;
mod history;
mod hooks;
mod host;
mod intake;
mod journal;
pub mod ledger;
mod live;
mod model;
mod operations;
mod own_tools;
mod prompt;
mod questions;
mod repeats;
mod requests;
mod room_context;
mod scope;
mod seen;
mod shared;
mod skills;
mod small;
mod steering;
mod store;
mod subagents;
mod thread;
mod tool;
mod tool_set;
mod turn;
mod updates;
mod waiters;

pub use asking::{Answer, Choice, Question, Questions};
pub use calls::INTERRUPTED_WHILE_RUNNING;
pub use dry_run::{DryRun, dry_run};
pub use error::TurnError;
pub use event::{
    Actor, Attachment, Change, Compaction, Decision, Event, EventKind, FORMAT, Outcome, Segment,
    SegmentKind, Status, Summary, ThreadId, Trigger, TurnId,
};
pub use external_client::{ClientOffer, ClientRequest, ExternalClient};
pub use grant::Grant;
pub use history::{HistorySnapshot, unrewound};
pub use host::{Effort, HookOutput, Host, HostError, Isolation, Match, Strength};
pub use live::{Bookmark, DEVICE, LiveSources, Observation};
pub use model::{Model, ModelRequest, UnreachableModel};
pub use room_context::{News, RoomContext, spoken};
pub use seen::{Familiarity, Seen};
pub use skills::{LONG_DOC_TOKENS, SkillError};
pub use store::{Log, MemoryStore, MissingThread, Store, StoreError};
pub use thread::{Command, Options, Thread};
pub use tool::{
    Arguments, JudgedByName, Plan, Preview, Redactor, ThreadLink, Tool, ToolContext, ToolError,
    ToolOutput, spec,
};
pub use updates::Update;
