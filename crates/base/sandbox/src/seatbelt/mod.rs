//! The macOS backend. It has never run on macOS.
//!
//! The parts that need no Seatbelt are tested on Linux too.

#[cfg(target_os = "macos")]
mod engine;
#[cfg(target_os = "macos")]
mod folders;
mod processes;
mod profile;

#[cfg(target_os = "macos")]
pub(crate) use engine::ENGINES;
#[cfg(target_os = "macos")]
pub use processes::program_on;
#[cfg(target_os = "macos")]
pub(crate) use processes::{Session, Sessions};
