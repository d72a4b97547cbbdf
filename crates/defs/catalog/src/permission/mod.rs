//! One permission engine behind every harness's rules.
//!
//! A tool call is a list of [`Action`]s. A [`RuleSet`] is one file's rules, read with its own
//! grammar's meaning, and a [`Policy`] combines the sets that bind one agent.

mod clause;
mod declared;
mod hosts;
mod ignored;
mod input;
mod keys;
mod limit;
mod lists;
mod map;
mod pattern;
mod policy;
mod rule;
mod slips;

use std::path::{Path, PathBuf};

pub use clause::{Clause, Reach};
pub use declared::DeclaredAccess;
pub(crate) use ignored::IgnoreList;
pub(crate) use input::ArgumentsRegex;
pub(crate) use keys::permission_key;
pub use keys::{APP_SEARCH, CREDENTIAL, DEVICE_WRITE, NETWORK, OUTSIDE, UNSANDBOXED};
pub(crate) use limit::Limit;
pub(crate) use lists::split_entry;
pub(crate) use pattern::Pattern;
pub use pattern::wildcard;
pub use policy::{Policy, Ruling};
pub(crate) use rule::Rule;
pub use rule::RuleSet;
use serde::Serialize;

/// What happens to an action. Verdicts are ordered from the most lenient to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Allow,
    Ask,
    Deny,
}

/// One thing that a tool call would do.
#[derive(Clone, Debug, PartialEq)]
pub struct Action {
    /// A tool's name, or one of the other keys. `edit` covers every way of writing a file. A tool
    /// that harnesses name differently has all its names here, joined by `|`.
    pub key: String,
    pub subject: Subject,
}

/// What an action is done to.
#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    /// Nothing in particular, so only a rule that covers the whole key matches.
    Whole,
    /// A call of a custom tool or an app's. It is matched like [`Self::Whole`], but is allowed by
    /// default whatever its key.
    Tool,
    /// All the arguments of a call, under Claude Code's names. Only rules about arguments judge it.
    Input(serde_json::Value),
    /// A name, pattern or URL.
    Text(String),
    /// One simple command. Its other spellings, such as `rm x` for `/bin/rm x`, can only restrict
    /// it.
    Command { line: String, spellings: Vec<String> },
    /// A command that is only known when it runs, so that any rule might be about it.
    Unknown(String),
    /// An absolute path, whose links have not been resolved.
    Path(PathBuf),
}

impl Action {
    pub fn new(key: &str, subject: Subject) -> Self {
        Self { key: key.into(), subject }
    }

    pub fn whole(key: &str) -> Self {
        Self::new(key, Subject::Whole)
    }

    pub fn text(key: &str, text: &str) -> Self {
        Self::new(key, Subject::Text(text.into()))
    }

    pub fn path(key: &str, path: &Path) -> Self {
        Self::new(key, Subject::Path(path.into()))
    }
}
