//! Tools, processes and storage for the agent loop: everything that touches this machine.

mod address_owners;
pub mod advice;
pub mod apps;
mod capture;
mod confinement;
pub mod custom;
mod device_registry;
mod devices;
pub mod environments;
mod files;
mod finder;
mod jobs;
mod keys;
mod machine;
mod models;
mod project_files;
mod runner;
mod secrets;
mod shell;
mod store;
mod tools;
mod undo;

pub use device_registry::{DeviceError, DeviceRegistry};
pub use devices::Devices;
pub use files::{ImageError, image_of};
pub use finder::{Encoded, Finder, FinderError, Found, IndexedModels, LoadEmbedder, Report};
pub use keys::{Keys, NotAKey};
pub use machine::{Machine, sealed};
pub use models::{Choice, Connect, ModelError, Models, Providers, Wrapper};
pub use project_files::walk_project;
pub use runner::{Checked, CommandError};
pub use store::{Pruned, Sqlite, ThreadSummary};
pub use undo::{Direction, EARLIER_TURN, UndoError, Undone, originals, undo};
