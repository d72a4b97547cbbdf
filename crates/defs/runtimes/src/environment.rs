//! One set of packages in the cache, and the lock and mark that make building it all or nothing.
//!
//! A virtualenv cannot be moved, so it is built in place and counts only once its mark exists. The
//! mark and the lock lie beside the folder, where the installer cannot write.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use crate::manifest::Needs;

pub(crate) const HOOK: &str = "resolve.cjs";
const HOOK_TEXT: &str = include_str!("resolve.cjs");
/// The installer's cache. A shared one could be changed by any command, and uv links to its files.
pub(crate) const DOWNLOADS: &str = "downloads";

#[derive(Clone, Debug)]
pub struct Environment {
    /// Named after the requirements, so a change to them leads to another.
    pub folder: PathBuf,
    pub(crate) needs: Needs,
    pub(crate) is_python: bool,
}

pub(crate) fn digest<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    gremio_sys::text::fingerprint(parts, 24)
}

impl Environment {
    pub(crate) fn new(store: &Path, mut needs: Needs) -> Self {
        let is_python = !needs.inputs.iter().any(|(name, _)| *name == "package.json");
        needs.inputs.extend((!is_python).then(|| (HOOK, HOOK_TEXT.into())));
        let inputs = needs.inputs.iter().flat_map(|(name, text)| [*name, text.as_str()]);
        let key = digest(inputs.chain(needs.python.as_deref()));
        let folder = store.join(format!("{}-{key}", if is_python { "python" } else { "node" }));
        Self { folder, needs, is_python }
    }

    pub fn packages(&self) -> &[String] {
        &self.needs.packages
    }

    pub fn declared_in(&self) -> &Path {
        &self.needs.file
    }

    pub(crate) fn has_input(&self, name: &str) -> bool {
        self.needs.inputs.iter().any(|(it, _)| *it == name)
    }

    pub(crate) fn contents(&self) -> PathBuf {
        self.folder.join(if self.is_python { "venv" } else { "node_modules" })
    }

    /// False again once the Python that it was made from is gone.
    pub fn is_built(&self) -> bool {
        let sign = if self.is_python { "venv/bin/python" } else { HOOK };
        self.mark().exists() && self.folder.join(sign).exists()
    }

    fn mark(&self) -> PathBuf {
        self.folder.with_extension("ready")
    }

    /// The sole right to build it, or `None` while another holds that.
    pub fn try_lock(&self) -> io::Result<Option<Build<'_>>> {
        self.folder.parent().map_or(Ok(()), fs::create_dir_all)?;
        let lock = File::create(self.folder.with_extension("lock"))?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(Build { environment: self, lock })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

/// Dropping it before [`finish`](Self::finish) removes what was built so far.
pub struct Build<'a> {
    environment: &'a Environment,
    lock: File,
}

impl Build<'_> {
    /// Clears away any earlier attempt, and writes the installer's input.
    pub fn begin(&self) -> io::Result<()> {
        let Environment { folder, needs, .. } = self.environment;
        let or_absent = |error: io::Error| match error.kind() {
            io::ErrorKind::NotFound => Ok(()),
            _ => Err(error),
        };
        fs::remove_file(self.environment.mark()).or_else(or_absent)?;
        fs::remove_dir_all(folder).or_else(or_absent)?;
        fs::create_dir(folder)?;
        needs.inputs.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))
    }

    pub fn finish(self) -> io::Result<()> {
        let _ = fs::remove_dir_all(self.environment.folder.join(DOWNLOADS));
        fs::write(self.environment.mark(), "")
    }
}

impl Drop for Build<'_> {
    fn drop(&mut self) {
        if !self.environment.mark().exists() {
            let _ = fs::remove_dir_all(&self.environment.folder);
        }
        // Closing would not release it while a forked process has the descriptor.
        let _ = self.lock.unlock();
    }
}
