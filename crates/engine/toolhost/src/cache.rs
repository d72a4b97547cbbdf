//! What modules said about themselves, kept so that a warm start launches no runtime.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::{Contents, FaultKind};

/// A module that failed is tried again after this long, since the failure may have come from a
/// missing variable or a busy machine.
const FAILURE_LIFETIME: Duration = Duration::from_secs(3600);

/// A short name for a list of texts.
pub fn fingerprint<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> String {
    gremio_sys::text::fingerprint(parts, 32)
}

/// A folder with one file for each module, which is valid while the module's `version` is the same.
pub struct SchemaCache {
    folder: PathBuf,
}

impl SchemaCache {
    pub fn new(cache: &Path) -> Self {
        Self { folder: cache.join("tools/schemas").join(crate::assets::version()) }
    }

    fn entry(&self, module: &Path) -> PathBuf {
        self.folder.join(fingerprint([module.as_os_str().as_encoded_bytes()]))
    }

    pub fn get(&self, module: &Path, version: &str) -> Option<Contents> {
        let entry = self.entry(module);
        let (stored, contents): (String, Contents) =
            serde_json::from_slice(&fs::read(&entry).ok()?).ok()?;
        let failed = contents.faults.iter().any(|fault| fault.kind != FaultKind::Unused);
        if stored != version {
            return None;
        }
        if failed && entry.metadata().ok()?.modified().ok()?.elapsed().ok()? >= FAILURE_LIFETIME {
            return None;
        }
        Some(contents)
    }

    pub fn put(&self, module: &Path, version: &str, contents: &Contents) -> io::Result<()> {
        let bytes = serde_json::to_vec(&(version, contents))?;
        gremio_sys::files::replace_cached(&self.entry(module), bytes)
    }
}
