//! One permission engine behind every harness's rules.
//!
//! A tool call is a list of [`Action`]s. A [`RuleSet`] is one file's rules, read with its own
//! grammar's meaning, and a [`Policy`] combines the sets that bind one agent.

mod clause;
mod grammar;
mod ignored;
mod input;
mod limit;
mod policy;
mod rule;
mod slips;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

pub use clause::{Clause, Reach};
pub(crate) use grammar::{permission_key, split_entry};
pub(crate) use ignored::IgnoreList;
pub(crate) use input::ArgumentsRegex;
pub(crate) use limit::Limit;
pub use policy::{Policy, Ruling};
pub(crate) use rule::{Pattern, Rule};
pub use rule::{RuleSet, wildcard};
use serde::Serialize;

use crate::tools::{self, Target};

/// From the most lenient to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Allow,
    Ask,
    Deny,
}

/// Permission keys that are not a tool's name.
pub const OUTSIDE: &str = "external_directory";
pub const NETWORK: &str = "network";
pub const UNSANDBOXED: &str = "unsandboxed";
pub const DEVICE_WRITE: &str = "device_write";
/// Its subject is the name of a [store](crate::credentials) or of a withheld variable.
pub const CREDENTIAL: &str = "credential";
/// The key of the tool that finds apps' tools, which is there only where apps are.
pub const APP_SEARCH: &str = "app_search";

/// The keys that people write rules about, in the order in which they are shown.
static KEYS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let mut tools: Vec<_> =
        tools::with_own_key().filter(|tool| tool.target != Target::Other).collect();
    tools.sort_by_key(|tool| tool.activity);
    let others = [OUTSIDE, NETWORK, CREDENTIAL, UNSANDBOXED, DEVICE_WRITE];
    tools.iter().map(|tool| tool.name).chain(others).collect()
});

/// One thing that a tool call would do.
#[derive(Clone, Debug, PartialEq)]
pub struct Action {
    /// A tool's name, or one of the other keys. `edit` covers every way of writing a file. A tool
    /// that harnesses name differently has all its names here, joined by `|`.
    pub key: String,
    pub subject: Subject,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    /// Matched only by rules that cover the whole key.
    Whole,
    /// The same, for a call of a custom tool or an app's, which is allowed by default whatever its key.
    Tool,
    /// All the arguments of a call, under Claude Code's names. Only rules about arguments judge it.
    Input(serde_json::Value),
    /// A name, pattern or URL.
    Text(String),
    /// One simple command. Its other spellings, such as `rm x` for `/bin/rm x`, can only restrict it.
    Command { line: String, spellings: Vec<String> },
    /// A command that is only known when it runs, so that any rule might be about it.
    Unknown(String),
    /// Absolute, with links unresolved.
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
