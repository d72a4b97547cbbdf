//! Gives each skill's scripts the interpreter and packages that they declare.
//!
//! [`Runtimes::decide`] reads what a script declares and says how to start it. An [`Environment`]
//! that it needs is built by running its [`Recipe`] while holding a [`Build`]. The crate runs no
//! program itself, so consent and the sandbox are the caller's.

mod decision;
mod environment;
mod error;
mod header;
mod index;
mod javascript;
mod language;
mod launch;
mod manifest;
mod programs;
mod python;
mod recipe;
mod requirements;
mod shell;
mod shims;

pub use decision::{Decision, Runtimes, Script, Source};
pub use environment::{Build, Environment};
pub use error::{InvalidRequirement, RuntimeError};
pub use language::Language;
pub use launch::{Variables, quote};
pub use programs::{Programs, how_to_install};
pub use recipe::Recipe;
