//! One module for each harness, with all that gremio knows of it.
//!
//! Loading, `check`, `why` and `export` take no branch for a particular harness. They ask a
//! [`Dialect`] for its [`Harness`], which is the `HARNESS` of its module.
//!
//! # Adding a harness
//!
//! 1. Write `toy.rs` in this folder. Every field that it leaves out has a default.
//!
//!    ```text
//!    use crate::harness::{FileFormat, Harness};
//!    use crate::portability::Sort;
//!
//!    pub(super) static HARNESS: Harness = Harness {
//!        instruction_files: &["TOY.md"],
//!        formats: &[FileFormat {
//!            project_folders: &[".toy/skills"],
//!            user_folders: &[".toy/skills"],
//!            keys: &["name", "description"],
//!            ..FileFormat::new(Sort::Skill)
//!        }],
//!        ..Harness::new("Toy", ".toy")
//!    };
//!    ```
//!
//! 2. Declare `mod toy;` below, and add `Toy => toy,` to the list in `dialects!`.
//!
//! Gremio now loads `.toy/skills` and `TOY.md`, `check --for toy` and `why` say what Toy would make
//! of any file, and `export --to toy` writes for it. To go further:
//!
//! - add a format for each of its agents, commands and rules;
//! - set `conventions` and `placeholders` where its files mean something else than the usual;
//! - write a `Finder` if it has settings to read, and list them in `guarded`;
//! - write a [`Writer`](crate::harness::Writer) to export apps, models and an agent's limits.
//!
//! `cursor.rs` is a short example that does all four.

mod antigravity;
mod claude;
mod codex;
mod copilot;
mod cursor;
mod gemini;
pub(crate) mod ignore_files;
mod opencode;
mod plugin;
mod standard;

use serde::{Deserialize, Serialize};

use crate::fields::same_key;
use crate::harness::{FileFormat, Harness};
use crate::portability::Sort;

/// Declares [`Dialect`], with a variant for each `Name => module`.
macro_rules! dialects {
    ($($name:ident => $module:ident,)*) => {
        /// The harness that a folder belongs to.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "lowercase")]
        pub enum Dialect {
            /// The places that several harnesses share, such as `.agents`.
            #[default]
            Standard,
            $($name,)*
        }

        impl Dialect {
            /// Every dialect but [`Self::Standard`].
            pub const HARNESSES: [Self; [$(Self::$name),*].len()] = [$(Self::$name),*];

            /// All that gremio knows of the harness.
            pub fn harness(self) -> &'static Harness {
                match self {
                    Self::Standard => &standard::HARNESS,
                    $(Self::$name => &$module::HARNESS,)*
                }
            }
        }
    };
}

// A name in lower case is the harness's id, on the command line and in stored files. When one
// folder holds two definitions of the same name, the harness that is listed first wins.
dialects! {
    OpenCode => opencode,
    Claude => claude,
    Codex => codex,
    Cursor => cursor,
    Gemini => gemini,
    Copilot => copilot,
    Antigravity => antigravity,
}

impl Dialect {
    /// The harness whose skills the others imitate. Wherever `allowed-tools` and the
    /// `${CLAUDE_…}` variables are honoured, they are in its spelling.
    pub const REFERENCE: Self = Self::Claude;

    /// [`Self::Standard`], and then every harness.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        [Self::Standard].into_iter().chain(Self::HARNESSES)
    }

    /// Its name on the command line.
    pub fn id(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// Its name in messages.
    pub fn title(self) -> &'static str {
        self.harness().title
    }

    /// How the harness reads files of one sort, or `None` if it has no such files.
    pub fn format(self, sort: Sort) -> Option<&'static FileFormat> {
        self.harness().formats.iter().find(|format| format.sort == sort)
    }

    /// The id of every harness as a choice in a sentence, such as `a, b or c`.
    pub fn choices() -> String {
        let [others @ .., last] = Self::HARNESSES.map(Self::id);
        format!("{} or {last}", others.join(", "))
    }
}

/// A name that is no harness's.
#[derive(Debug, thiserror::Error)]
#[error("name one of: {}", Dialect::HARNESSES.map(Dialect::id).join(", "))]
pub struct UnknownHarness;

impl std::str::FromStr for Dialect {
    type Err = UnknownHarness;

    /// Takes an id, or a title in any spelling, such as `claude-code` and `Gemini CLI`.
    fn from_str(name: &str) -> Result<Self, UnknownHarness> {
        let name = name.replace(' ', "");
        let is_named = |dialect: &Self| {
            same_key(&dialect.id(), &name) || same_key(&dialect.title().replace(' ', ""), &name)
        };
        Self::HARNESSES.into_iter().find(is_named).ok_or(UnknownHarness)
    }
}
