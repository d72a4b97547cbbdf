//! One module for each command.

pub mod acp;
pub mod app;
pub mod context;
pub mod doctor;
pub mod equip;
pub mod find;
pub mod index;
pub mod list;
pub mod login;
pub mod models;
pub mod new;
pub mod run;
pub mod terminal;
pub mod thread;
pub mod tool;
pub mod trust;
