//! Runs commands confined, and ends every process that they start.
//!
//! A [`Policy`] is first turned into a layout, which says what may happen at each path. A backend
//! then enforces the layout, and a supervisor process outside the sandbox outlasts the command.
//! A command that does not have the host's network reaches it through a proxy, which puts each
//! connection to a [`Gatekeeper`].

mod build_folders;
mod caches;
mod drafts;
mod error;
mod git;
mod layout;
#[cfg(target_os = "linux")]
mod linux;
mod loopback;
mod paths;
mod piped;
mod process;
mod proxy;
mod request;
mod sandbox;
#[cfg(any(target_os = "macos", test))]
mod seatbelt;
mod set_aside;
mod staging;
mod supervisor;
mod sweep;

pub use drafts::{Proposal, Version};
pub use error::SandboxError;
pub use layout::Places;
#[cfg(target_os = "linux")]
pub use linux::program_on;
pub use paths::REAL_TMP;
pub use piped::{Piped, drain, keep_tail};
pub use process::{MainExit, Port, Process};
pub use proxy::{Addresses, Destination, Gatekeeper, Refusal};
pub use request::{Backend, GitChanges, Launch, Policy, Setup};
pub use sandbox::Sandbox;
#[cfg(target_os = "macos")]
pub use seatbelt::program_on;
pub use set_aside::SetAside;

/// What [`program_on`] calls a program of another user's, whose name cannot be read.
pub const UNKNOWN_PROGRAM: &str = "another program";
