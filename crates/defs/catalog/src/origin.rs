//! Where a definition came from.

use std::path::PathBuf;

use serde::Serialize;

use crate::Dialect;

/// Whom a file applies to, from the widest scope to the most specific.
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

/// The file that a definition or a setting was read from.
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
