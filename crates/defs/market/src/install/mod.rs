//! A scope's installed artifacts, and the plans that change them.

pub(crate) mod access;
mod add;
mod lock;
mod merge;
mod plan;
mod remove;
mod restore;
mod skills_lock;

use std::path::PathBuf;

use gremio_catalog::{Places, Scope};
pub use lock::{ArtifactKey, Lock, LockEntry};
pub use plan::{Change, Outcome, Plan, Refusal};
pub use restore::{InstalledStatus, State};

use crate::error::RefusedError;
use crate::files::{File, Files};
use crate::transaction::Transaction;
use crate::{Error, Kind, Result};

/// The folder that one scope installs into, which holds its lock file too.
#[derive(Clone, Debug)]
pub struct Library {
    pub scope: Scope,
    pub root: PathBuf,
    /// Where relative sources start.
    pub(crate) base: PathBuf,
    shown: String,
}

/// What is at an artifact's place.
pub(crate) enum Local {
    Missing,
    Present(Files),
    /// It holds what replacing it would lose, or cannot be read. The error says which.
    Irreplaceable(Error),
}

impl Local {
    /// A text that differs whenever what is at the place does.
    pub fn fingerprint(&self) -> Option<String> {
        match self {
            Self::Missing => None,
            Self::Present(files) => Some(files.hash()),
            Self::Irreplaceable(why) => Some(why.to_string()),
        }
    }
}

impl Library {
    /// Opens a scope's library. It undoes an interrupted install, and otherwise writes nothing.
    pub fn open(places: &Places, scope: Scope) -> Result<Self> {
        let (base, root) = match scope {
            Scope::Project => (&*places.root, places.root.join(".agents")),
            Scope::User => (places.user_scope(), places.user_scope().join(".agents")),
            Scope::Org | Scope::Builtin => (&*places.org, places.org.clone()),
        };
        Transaction::recover(&root)?;
        Ok(Self { scope, shown: places.show(&root), root, base: base.into() })
    }

    /// Undoes each scope's interrupted install, so that what is then loaded is one whole state.
    /// A failure is left for the next change to that scope to report.
    pub fn recover(places: &Places) {
        for scope in [Scope::Project, Scope::User, Scope::Org] {
            let _ = Self::open(places, scope);
        }
    }

    pub fn lock(&self) -> Result<Lock> {
        Lock::read(self)
    }

    /// A path in the library, as a person would type it.
    pub fn show(&self, path: &str) -> String {
        format!("{}/{path}", self.shown)
    }

    pub(crate) fn local(&self, kind: Kind, name: &str) -> Local {
        let path = self.root.join(kind.place(name));
        let read = || match path.symlink_metadata() {
            Err(_) => Ok(None),
            Ok(found) if found.is_symlink() => Err(Error::Refused(RefusedError::IsLink)),
            Ok(_) if kind == Kind::Command => {
                Ok(Some(Files::one(kind.main_file(), File::read(&path)?)))
            }
            Ok(_) if path.join(".git").exists() => {
                Err(Error::Refused(RefusedError::HoldsRepository))
            }
            Ok(_) => Ok(Some(kind.with_usual_file_name(Files::read(&path, &|_| false)?))),
        };
        match read() {
            Ok(Some(files)) if !files.is_empty() => Local::Present(files),
            Ok(_) => Local::Missing,
            Err(error) => Local::Irreplaceable(error),
        }
    }
}
