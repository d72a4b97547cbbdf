//! The places that a dialect asks the loader to read.

use std::path::{Path, PathBuf};

use crate::portability::Sort;
use crate::{Dialect, Origin, Scope};

/// What a place holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Holds {
    /// `SKILL.md` folders, at any depth.
    Skills,
    /// `SKILL.md` folders, and also skills that are a single `name.md`.
    FlatSkills,
    /// Agent files and `AGENT.md` folders.
    Agents,
    /// `AGENT.md` folders alone.
    AgentFolders,
    /// Agent files that are always primaries.
    Modes,
    Commands,
    /// Custom tools.
    Tools,
    /// The plugins of OpenCode 1, of which gremio takes the tools.
    Plugins,
    /// Instruction files whose frontmatter says when they apply.
    Rules,
    /// Markdown at any depth, written for people.
    Docs,
    /// One instruction file that always applies.
    Instructions,
}

impl Holds {
    pub fn sort(self) -> Option<Sort> {
        Some(match self {
            Self::Skills | Self::FlatSkills => Sort::Skill,
            Self::Agents | Self::AgentFolders | Self::Modes => Sort::Agent,
            Self::Commands => Sort::Command,
            Self::Rules => Sort::Rule,
            Self::Docs => Sort::Doc,
            Self::Tools | Self::Plugins | Self::Instructions => return None,
        })
    }

    pub fn is_from_agent(self) -> bool {
        matches!(self, Self::Agents | Self::AgentFolders | Self::Modes)
    }
}

/// One folder or file to read.
#[derive(Clone, Debug)]
pub(crate) struct Source {
    pub holds: Holds,
    /// Its path is the folder, or the one file, to read.
    pub origin: Origin,
    /// What path patterns in its files are relative to.
    pub base: PathBuf,
    /// With this, its definitions are called `prefix:name`. They answer to the bare name too, when
    /// that is free.
    pub prefix: Option<String>,
    /// The folder of the plugin that it is a part of.
    pub plugin_root: Option<PathBuf>,
    /// Whether it lies above the project, so that the project did not choose it.
    pub is_above: bool,
}

/// One step of the cascade: the org, the user, or one folder of the project.
#[derive(Clone, Debug)]
pub(crate) struct Layer {
    /// Its place in the cascade, where the lowest wins.
    pub index: usize,
    pub scope: Scope,
    /// The org's folder, the home directory, or the project's folder.
    pub folder: PathBuf,
    /// The prefix of its definitions, for a folder that is not on the way to the working directory.
    pub prefix: Option<String>,
}

impl Layer {
    pub fn origin(&self, dialect: Dialect, path: &Path) -> Origin {
        Origin { path: path.to_path_buf(), scope: self.scope, dialect, layer: self.index }
    }
}
