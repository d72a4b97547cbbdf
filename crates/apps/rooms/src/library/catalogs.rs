//! This node's copy of each person's library, and the catalog that follows from it.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use gremio_catalog::Catalog;
use gremio_sys::lock;

use super::archive;
use crate::store::libraries::StoredLibrary;
use crate::store::{self, Store};
use crate::workspace::Workspace;
use crate::{Result, blocking};

/// A catalog of thousands of skills takes megabytes.
const MAX_CACHED: usize = 16;
/// No one can have this name. All who have no library get its folder, and so share a catalog.
const EMPTY_LIBRARY: &str = "-";

/// Gives each person's catalog, and keeps the latest few.
pub(crate) struct Catalogs {
    store: Store,
    workspace: Arc<Workspace>,
    /// The catalogs are kept by their library's folder.
    cache: Mutex<HashMap<PathBuf, CachedCatalog>>,
}

struct CachedCatalog {
    library_version: String,
    catalog: Arc<Catalog>,
}

/// This node's copy of a library.
pub(crate) struct LibraryCopy {
    pub folder: PathBuf,
    version: String,
}

impl Catalogs {
    pub fn new(store: Store, workspace: Arc<Workspace>) -> Self {
        Self { store, workspace, cache: Mutex::default() }
    }

    /// What a person can name: the org's definitions, their library's and the project's.
    pub async fn of(&self, person: &str) -> Result<Arc<Catalog>> {
        let LibraryCopy { folder, version } = self.library_copy(person).await?;
        let cached = match lock(&self.cache).get(&folder) {
            Some(cached) if cached.library_version == version => Some(cached.catalog.clone()),
            _ => None,
        };
        let workspace = self.workspace.clone();
        let library = folder.clone();
        let catalog = blocking(move || match cached {
            Some(catalog) if !catalog.is_stale(&[]) => Ok(catalog),
            _ => Ok(Arc::new(workspace.catalog(&library, None, Vec::new()))),
        })
        .await?;
        let mut cache = lock(&self.cache);
        if cache.len() >= MAX_CACHED && !cache.contains_key(&folder) {
            cache.clear();
        }
        cache.insert(folder, CachedCatalog { library_version: version, catalog: catalog.clone() });
        Ok(catalog)
    }

    /// Brings this node's copy of a person's library up to date.
    pub async fn library_copy(&self, person: &str) -> Result<LibraryCopy> {
        let libraries = self.workspace.libraries_folder();
        let Some(version) = store::libraries::version(&self.store, person).await? else {
            let folder = libraries.join(EMPTY_LIBRARY);
            return Ok(LibraryCopy { folder, version: String::new() });
        };
        let folder = libraries.join(person);
        let version_file = libraries.join(format!("{person}.version"));
        if names_version(&version_file, &version) {
            return Ok(LibraryCopy { folder, version });
        }
        let StoredLibrary { version, archive } =
            store::libraries::read(&self.store, person).await?;
        tracing::debug!(person, version, bytes = archive.len(), "unpacking a library");
        blocking(move || {
            let unpacked = archive::unpack(&archive, &libraries)?;
            // Another request, or another node on this machine, may be doing the same.
            let folder_lock = File::open(&libraries)?;
            folder_lock.lock()?;
            if !names_version(&version_file, &version) {
                // A crash between here and the last line leaves a copy of no version.
                fs::write(&version_file, "")?;
                let old = tempfile::tempdir_in(&libraries)?;
                if folder.exists() {
                    fs::rename(&folder, old.path())?;
                }
                fs::rename(unpacked.path(), &folder)?;
                fs::write(&version_file, &version)?;
            }
            Ok(LibraryCopy { folder, version })
        })
        .await
    }
}

fn names_version(version_file: &Path, version: &str) -> bool {
    fs::read_to_string(version_file).is_ok_and(|written| written == version)
}
