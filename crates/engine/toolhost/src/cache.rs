//! What modules said about themselves, kept so that a warm start launches no runtime.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::{Contents, FaultKind};

/// A failure may have come from a missing variable or a busy machine.
const FAILURE_LIFETIME: Duration = Duration::from_secs(3600);

/// A short name for a list of texts.
pub fn fingerprint<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> String {
    gremio_sys::text::fingerprint(parts, 32)
}

/// One entry for each module, valid while its `version` is the same.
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
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        (stored == version && (!failed || age()? < FAILURE_LIFETIME)).then_some(contents)
    }

    pub fn put(&self, module: &Path, version: &str, contents: &Contents) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&serde_json::to_vec(&(version, contents))?)?;
        file.persist(self.entry(module)).map(drop).map_err(|failure| failure.error)
    }
}
