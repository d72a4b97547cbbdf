//! One set of packages in the cache, and the lock and mark that make building it all or nothing.
//!
//! A virtualenv cannot be moved, so it is built in place and counts only once its mark exists. The
//! mark and the lock lie beside the folder, where the installer cannot write.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use crate::manifest::{Input, Needs};

/// The file that makes Node and Bun look for a script's imports in its environment.
pub(crate) const HOOK: &str = "resolve.cjs";
const HOOK_TEXT: &str = include_str!("resolve.cjs");
/// The folder of the installer's cache. A shared one could be changed by any command, and uv links
/// to its files.
pub(crate) const DOWNLOADS: &str = "downloads";

/// A set of packages in the cache, which may not be built yet.
#[derive(Clone, Debug)]
pub struct Environment {
    /// Its folder is named after the requirements, so a change to them leads to another.
    pub folder: PathBuf,
    pub(crate) needs: Needs,
    pub(crate) is_python: bool,
}

/// A name for a folder with this content.
pub(crate) fn digest<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    gremio_sys::text::fingerprint(parts, 24)
}

impl Environment {
    pub(crate) fn new(store: &Path, mut needs: Needs) -> Self {
        let is_python = !needs.has_input("package.json");
        if !is_python {
            needs.inputs.push(Input { name: HOOK, text: HOOK_TEXT.into() });
        }
        let inputs = needs.inputs.iter().flat_map(|input| [input.name, input.text.as_str()]);
        let key = digest(inputs.chain(needs.python.as_deref()));
        let kind = if is_python { "python" } else { "node" };
        Self { folder: store.join(format!("{kind}-{key}")), needs, is_python }
    }

    /// The packages as a person is shown them, with any option that says where they come from.
    pub fn packages(&self) -> &[String] {
        &self.needs.packages
    }

    /// The file that asks for the packages.
    pub fn declared_in(&self) -> &Path {
        &self.needs.file
    }

    /// The folder that the packages are installed in.
    pub(crate) fn contents(&self) -> PathBuf {
        self.folder.join(if self.is_python { "venv" } else { "node_modules" })
    }

    /// Whether it is ready to use. It no longer is once the Python that it was made from is gone.
    pub fn is_built(&self) -> bool {
        let sign = if self.is_python { "venv/bin/python" } else { HOOK };
        self.mark().exists() && self.folder.join(sign).exists()
    }

    fn mark(&self) -> PathBuf {
        self.folder.with_extension("ready")
    }

    /// The sole right to build it, or `None` while another holds that.
    pub fn try_lock(&self) -> io::Result<Option<Build<'_>>> {
        if let Some(store) = self.folder.parent() {
            fs::create_dir_all(store)?;
        }
        let lock = File::create(self.folder.with_extension("lock"))?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(Build { environment: self, lock })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

/// The right to build an environment. Dropping it before [`finish`](Self::finish) removes what was
/// built so far.
pub struct Build<'a> {
    environment: &'a Environment,
    lock: File,
}

impl Build<'_> {
    /// Clears away any earlier attempt, and writes the installer's input.
    pub fn begin(&self) -> io::Result<()> {
        let Environment { folder, needs, .. } = self.environment;
        tracing::debug!(
            environment = ?folder.file_name(),
            packages = needs.packages.len(),
            "building an environment"
        );
        fs::remove_file(self.environment.mark()).or_else(ignore_absence)?;
        fs::remove_dir_all(folder).or_else(ignore_absence)?;
        fs::create_dir(folder)?;
        for input in &needs.inputs {
            fs::write(folder.join(input.name), &input.text)?;
        }
        Ok(())
    }

    /// Marks the environment as built.
    pub fn finish(self) -> io::Result<()> {
        let folder = &self.environment.folder;
        let _ = fs::remove_dir_all(folder.join(DOWNLOADS));
        fs::write(self.environment.mark(), "")?;
        tracing::debug!(environment = ?folder.file_name(), "built an environment");
        Ok(())
    }
}

fn ignore_absence(error: io::Error) -> io::Result<()> {
    if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) }
}

impl Drop for Build<'_> {
    fn drop(&mut self) {
        if !self.environment.mark().exists() {
            let folder = &self.environment.folder;
            tracing::debug!(environment = ?folder.file_name(), "gave up building an environment");
            let _ = fs::remove_dir_all(folder);
        }
        // Closing the file would not release the lock while a forked process has the descriptor.
        let _ = self.lock.unlock();
    }
}
