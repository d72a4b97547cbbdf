//! Tools, processes and storage for the agent loop: everything that touches this machine.

mod address_owners;
pub mod advice;
pub mod apps;
mod capture;
mod checks;
mod confinement;
mod connections;
pub mod custom;
mod device_registry;
mod devices;
pub mod environments;
mod files;
mod finder;
mod git_changes;
mod jobs;
mod keys;
mod machine;
mod models;
mod project_files;
mod project_grants;
mod redraws;
mod runner;
mod secrets;
mod server_process;
mod shell;
mod store;
mod tools;
mod undo;
mod websearch;

pub use device_registry::{DeviceError, DeviceRegistry};
pub use devices::Devices;
pub use files::{ImageError, image_of};
pub use finder::{Encoded, Finder, FinderError, Found, IndexedModels, LoadEmbedder, Report};
pub use jobs::JobSummary;
pub use keys::{Keys, NotAKey};
pub use machine::{Machine, sealed};
pub use models::{Choice, Connect, ModelError, Models, Providers, Wrapper};
pub use project_files::walk_project;
pub use project_grants::GrantsError;
pub use runner::{Checked, CommandError};
pub use store::{Pruned, Sqlite, ThreadSummary};
pub use undo::{
    Diff, Direction, EARLIER_TURN, FileDiff, PastTurn, Rewind, Rewound, UndoError, Undone,
    changed_files, diff, originals, past_turns, rewind, undo,
};
pub use websearch::agents_without_search;
