//! End-to-end tests: the real binary, in a scratch home, against a scripted model on loopback.
#![allow(clippy::unwrap_used)]

mod agents;
mod apps;
mod bad_input;
mod cases;
mod contracts;
mod custom_tools;
mod discovery;
#[cfg(feature = "local")]
mod embedded;
mod expansion;
mod file_tools;
mod find;
mod hooks;
mod instructions;
mod permissions;
mod providers;
mod reload;
mod sandbox;
mod script_dependencies;
mod shell_tool;
mod skills;
mod subagents;
mod threads;
mod tienda;
mod trust;
mod turns;
mod undo;
mod until;
mod webfetch;
mod world;
