//! The event log and the agent loop. No SQL, processes or screens: those come through [`Host`].
//!
//! A front end opens a [`Thread`], sends it [`Command`]s and watches [`Update`]s. Each prompt runs a
//! [`Turn`], which appends [`Event`]s; what the model sees is a fold over them.

mod answer;
mod arguments;
mod attachments;
mod calls;
mod choice;
mod compaction;
pub mod composer;
mod conversion;
mod devices;
mod docs;
mod event;
mod gate;
mod grant;
mod guest;
mod hints;
mod history;
mod hooks;
mod host;
mod journal;
pub mod ledger;
mod listing;
mod opening;
mod prompt;
mod reference;
mod refresh;
mod rehearsal;
mod repeats;
mod room_context;
mod seen;
mod skills;
mod small;
mod steering;
mod subagent;
mod thread;
mod tool;
mod tools;
mod turn;
mod verbs;

pub use arguments::Arguments;
pub use choice::ModelRequest;
pub use devices::{DEVICE, Devices};
pub use docs::LONG_DOC_TOKENS;
pub use event::{
    Actor, Attachment, Change, Compaction, Decision, Event, EventKind, FORMAT, Outcome, Segment,
    SegmentKind, Status, Summary, ThreadId, Trigger,
};
pub use grant::Grant;
pub use guest::{ClientOffer, ClientRequest, ExternalClient};
pub use history::HistorySnapshot;
pub use host::{
    Effort, HookOutput, Host, Isolation, Log, Match, Model, Store, StoreError, Strength, TurnId,
};
pub use journal::{Redactor, lock};
pub use rehearsal::{DryRun, dry_run};
pub use room_context::{News, RoomContext, spoken};
pub use seen::{Familiarity, Seen};
pub use thread::{Command, Options, Thread, Update};
pub use tool::{Plan, Tool, ToolOutput, spec};
pub use turn::Turn;
