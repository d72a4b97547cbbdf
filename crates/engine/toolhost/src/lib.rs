//! Runs custom tools, written in TypeScript or any other language, outside the main process.
//!
//! A script says what it is in its [`header`]. A module has to be loaded by a [`Host`], a process
//! of some [`Runtime`], and what it then says is kept in the [`SchemaCache`]. Nothing here decides
//! what is allowed: callers bring the sandbox policy, and get consent before a download.

mod assets;
pub mod bun;
mod cache;
mod definition;
pub mod header;
mod host;
mod packages;
mod protocol;
mod runtime;

pub use cache::{SchemaCache, fingerprint};
pub use definition::{
    ArgumentError, Contents, Definition, EntryPoint, Fault, FaultKind, NameTooLong, provider_name,
};
pub use host::{Host, HostError, Start};
pub use packages::{InstallError, Packages};
pub use protocol::{Context, Message, Output, Request};
pub use runtime::{BunNotFound, Runtime, find_program};
