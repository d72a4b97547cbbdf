//! Where a definition came from.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// From the widest to the most specific.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    Builtin,
    Org,
    User,
    Project,
}

impl Scope {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Builtin => "builtin",
            Self::Org => "org",
            Self::User => "user",
            Self::Project => "project",
        }
    }
}

/// The harness that a folder belongs to. `Standard` is `.agents`, which several of them share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    #[default]
    Standard,
    OpenCode,
    Claude,
    Codex,
    Cursor,
    Gemini,
    Copilot,
    Antigravity,
}

impl Dialect {
    pub fn title(self) -> &'static str {
        match self {
            Self::Standard => "the shared .agents folder",
            Self::OpenCode => "OpenCode",
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Cursor => "Cursor",
            Self::Gemini => "Gemini CLI",
            Self::Copilot => "Copilot",
            Self::Antigravity => "Antigravity",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Origin {
    /// The file as it was found, with links unresolved.
    pub path: PathBuf,
    pub scope: Scope,
    pub dialect: Dialect,
    /// The place of its folder in the cascade; the lowest wins.
    #[serde(skip)]
    pub layer: usize,
}
