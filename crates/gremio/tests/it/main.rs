//! End-to-end tests: the real binary, in a scratch home, against a scripted model on loopback.
#![allow(clippy::unwrap_used)]

mod acp;
mod agents;
mod apps;
mod authoring;
mod bad_input;
mod cases;
mod check;
mod compaction;
mod context;
mod contracts;
mod custom_tools;
mod discovery;
mod docs;
#[cfg(feature = "local")]
mod embedded;
mod expansion;
mod export;
mod file_tools;
mod find;
mod hints;
mod hooks;
mod instructions;
mod market;
mod mcp;
mod open_set;
mod permissions;
mod providers;
mod reload;
mod sandbox;
mod script_dependencies;
mod shapes;
mod shelf;
mod shell_tool;
mod skills;
mod subagents;
mod terminal;
mod threads;
mod tienda;
mod trust;
mod turns;
mod undo;
mod until;
mod webfetch;
mod why;
mod world;
