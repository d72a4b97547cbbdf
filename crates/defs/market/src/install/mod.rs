//! A scope's installed artifacts, and the plans that change them.

mod add;
mod lock;
mod merge;
mod plan;
mod remove;
mod restore;
mod skills_lock;

use std::path::PathBuf;

use gremio_catalog::{Places, Scope};
pub use lock::{Entry, Lock};
pub use plan::{Change, Outcome, Plan, Refusal};
pub use restore::{Standing, State};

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
    /// It holds what replacing it would lose, or cannot be read. The text says which.
    Odd(String),
}

impl Local {
    /// Changes when it does.
    pub fn mark(&self) -> Option<String> {
        match self {
            Self::Missing => None,
            Self::Present(files) => Some(files.hash()),
            Self::Odd(why) => Some(why.clone()),
        }
    }
}

impl Library {
    /// Undoes an install that was interrupted, and otherwise writes nothing.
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

    pub fn show(&self, path: &str) -> String {
        format!("{}/{path}", self.shown)
    }

    pub(crate) fn local(&self, kind: Kind, name: &str) -> Local {
        let path = self.root.join(kind.place(name));
        let read = || match path.symlink_metadata() {
            Err(_) => Ok(None),
            Ok(found) if found.is_symlink() => Err(Error::Refused("it is a link".into())),
            Ok(_) if kind == Kind::Command => Ok(Some(Files::one(kind.main(), File::read(&path)?))),
            Ok(_) if path.join(".git").exists() => {
                Err(Error::Refused("it holds a git repository".into()))
            }
            Ok(_) => Ok(Some(kind.tidy(Files::read(&path, &|_| false)?))),
        };
        match read() {
            Ok(Some(files)) if !files.0.is_empty() => Local::Present(files),
            Ok(_) => Local::Missing,
            Err(error) => Local::Odd(error.to_string()),
        }
    }
}
