//! Runs commands confined, and ends every process that they start.
//!
//! A [`Policy`] is first turned into a layout, which says what may happen at each path. A backend
//! then enforces the layout, and a supervisor process outside the sandbox outlasts the command.

mod build_folders;
mod caches;
mod error;
mod git;
mod layout;
#[cfg(target_os = "linux")]
mod linux;
mod paths;
mod piped;
mod process;
mod request;
mod sandbox;
#[cfg(any(target_os = "macos", test))]
mod seatbelt;
mod set_aside;
mod staging;
mod supervisor;
mod sweep;

pub use error::SandboxError;
pub use piped::{Piped, drain, keep_tail};
pub use process::Process;
pub use request::{Backend, Launch, Policy, Setup};
pub use sandbox::Sandbox;
pub use set_aside::SetAside;
