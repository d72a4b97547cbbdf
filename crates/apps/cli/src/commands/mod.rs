//! One module for each command.

pub mod acp;
pub mod app;
pub mod check;
pub mod context;
pub mod convert;
pub mod doctor;
pub mod equip;
pub mod eval;
pub mod export;
pub mod find;
pub mod index;
pub mod list;
pub mod login;
pub mod market;
pub mod mcp;
pub mod models;
pub mod new;
pub mod run;
pub mod serve;
pub mod support;
pub mod terminal;
pub mod thread;
pub mod tool;
pub mod transcribe;
pub mod trust;
pub mod why;
