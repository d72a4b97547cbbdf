//! Skills, commands and docs in a turn.
//!
//! `access` says which of them an agent may load, and `loader` brings one into the thread (`docs`
//! picks the section of a long doc). `discovery` is how the model learns of the rest: from the
//! `listing` in its prompt, from `hints`, or by searching.

mod access;
mod discovery;
mod docs;
mod hints;
pub(crate) mod listing;
mod loader;

pub(crate) use access::SkillAccess;
pub(crate) use discovery::Discovery;
pub use docs::LONG_DOC_TOKENS;
pub(crate) use hints::{Hints, MATCHES};
pub(crate) use loader::SkillLoader;

/// Why a skill, command or doc cannot be loaded.
#[derive(Debug, thiserror::Error)]
pub enum SkillError {
    #[error("there is no such skill here")]
    Unknown,
    #[error("the skill `{skill}` is refused by {rule}")]
    Denied { skill: String, rule: String },
    /// The `problem` is a phrase whose subject is the file.
    #[error("{file} {problem}")]
    Unreadable { file: String, problem: String },
    /// The `outline` lists the doc's sections, each on a new line.
    #[error("`{doc}` has no section `{heading}`; it has:{outline}")]
    NoSection { doc: String, heading: String, outline: String },
}
