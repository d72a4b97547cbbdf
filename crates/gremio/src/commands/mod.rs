//! One module for each command.

pub mod equip;
pub mod list;
pub mod login;
pub mod models;
pub mod run;
pub mod thread;
pub mod trust;
