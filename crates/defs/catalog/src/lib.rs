//! Finds and reads the skills, agents, commands and instructions of every harness.
//!
//! [`Catalog::load`] asks each dialect where its files are, reads them into one set of types, and
//! lets the cascade settle name clashes. The crate is synchronous and runs no program.

mod agent;
mod agreed;
mod app;
mod app_rules;
mod assembly;
mod builtin;
mod cascade;
mod catalog;
mod checker;
pub mod config;
pub mod contract;
pub mod credentials;
mod device;
pub mod dialect;
pub mod doc;
pub mod equipment;
pub mod expand;
pub mod exported;
pub mod fields;
pub mod file_names;
mod findable;
pub mod frontmatter;
mod globs;
pub mod guarded;
pub mod harness;
mod hook;
mod instruction;
mod loader;
pub mod markdown;
mod origin;
mod parallel;
mod parse_cache;
pub mod permission;
mod places;
pub mod portability;
pub mod preferences;
mod problem;
mod reading;
mod reload;
mod restrictions;
pub mod search;
pub mod secret;
mod settings;
mod skill;
mod source;
mod stamp;
pub mod text_file;
pub mod tokens;
mod tool_file;
pub mod tools;
pub mod trust;
mod unreadable;
mod walk;
pub mod writing;

pub use agent::{Agent, Mode};
pub use agreed::LOCK_FILE;
pub use app::{App, FillError, Transport};
pub use app_rules::DisabledApp;
pub use builtin::{is_builtin_agent, reviewer};
pub use cascade::{Named, Shadowed, find, near_misses};
pub use catalog::Catalog;
pub use checker::{Checker, CheckerKind, Checkers};
pub use device::{Broker, Device, DeviceSource, WatchLimits};
pub use dialect::Dialect;
pub use findable::Findable;
pub use hook::{Hook, HookEvent};
pub use instruction::Instruction;
pub use loader::parse;
pub use origin::{Origin, Scope};
pub use places::{HardLimits, Places, Variables, is_env_file, resolve};
pub use problem::{Problem, Severity};
pub use restrictions::{BlanketApprovalForbidden, Restrictions};
pub use settings::{
    Address, CheckSettings, Limits, Settings, SettingsError, UnknownLanguage, VoiceSettings,
};
pub use skill::{Kind, Skill, SkillMetadata, read_skill_metadata};
pub use stamp::stamp;
pub use tool_file::{ToolFile, ToolKind};
pub use tools::{builtin_tools, is_foreign_tool};
