//! Gives each skill's scripts the interpreter and packages that they declare.
//!
//! [`Runtimes::decide`] reads what a script declares and says how to start it. An [`Environment`]
//! that it needs is built by running a [`Build`]'s shell line. The crate runs no program itself, so
//! consent and the sandbox are the caller's.

mod decision;
mod environment;
mod header;
mod index;
mod language;
mod launch;
mod manifest;
mod programs;
mod recipe;
mod requirements;
mod shims;

pub use decision::{Decision, Runtimes, Script, Source};
pub use environment::{Build, Environment};
pub use language::Language;
pub use launch::{Variables, quote};
pub use programs::{Programs, find_on_path, how_to_install, is_program};
