//! Keeps the lexical index in step with the catalog.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use gremio_agent::Effort;
use gremio_catalog::{Catalog, Places};
use gremio_search::{Index, IndexCache};
use gremio_sys::lock;

use super::indexed;
use super::item::{self, CatalogItem};

/// A project whose index has not changed for this long may be gone, as worktrees soon are.
const STALE: Duration = Duration::from_secs(30 * 24 * 3600);

#[derive(Default)]
pub(super) struct Words {
    /// This is locked only to look or to swap.
    latest: Mutex<Option<Latest>>,
    /// This is locked for as long as bodies are being read.
    reading: Mutex<()>,
    has_thread: AtomicBool,
}

#[derive(Clone)]
struct Latest {
    catalog: Weak<Catalog>,
    folder: PathBuf,
    index: Arc<Index>,
}

impl Words {
    pub fn index(
        &self,
        catalog: &Arc<Catalog>,
        entries: &[CatalogItem],
        effort: Effort,
    ) -> Arc<Index> {
        let is_thorough = effort == Effort::Thorough;
        let _turn = is_thorough.then(|| lock(&self.reading));
        let latest = || lock(&self.latest);
        let is_current = |known: &Latest| known.catalog.as_ptr() == Arc::as_ptr(catalog);
        let known = latest().clone();
        let folder = folder(&catalog.places);
        let bodies = match known {
            Some(known) if is_current(&known) && (!is_thorough || known.index.is_complete()) => {
                return known.index;
            }
            Some(known) if known.folder == folder => known.index.cache(),
            _ => IndexCache::open(&folder),
        };
        let index = Arc::new(if is_thorough {
            if !folder.exists() {
                forget_stale_projects(&folder);
            }
            Index::complete(bodies, entries)
        } else {
            Index::new(bodies, entries)
        });
        let mut latest = latest();
        if is_thorough || !latest.as_ref().is_some_and(is_current) {
            *latest =
                Some(Latest { catalog: Arc::downgrade(catalog), folder, index: index.clone() });
        }
        index
    }

    /// Nothing waits for the thread: what it has saved when the process ends is kept.
    pub fn read_in_background(self: &Arc<Self>, catalog: &Arc<Catalog>) {
        if self.has_thread.swap(true, Ordering::AcqRel) {
            return;
        }
        let words = self.clone();
        let catalog = catalog.clone();
        // With no thread to be had, names and descriptions still match.
        let _ = std::thread::Builder::new().name("index".into()).spawn(move || {
            // On Linux this is the one thread's priority, and elsewhere the whole process's.
            #[cfg(target_os = "linux")]
            let _ = rustix::process::setpriority_process(None, 19);
            words.index(&catalog, &item::all(&catalog), Effort::Thorough);
            words.has_thread.store(false, Ordering::Release);
        });
    }
}

fn folder(places: &Places) -> PathBuf {
    let mut hasher = DefaultHasher::new();
    places.root.hash(&mut hasher);
    indexed::folder(places).join("words").join(format!("{:016x}", hasher.finish()))
}

fn forget_stale_projects(own: &Path) {
    let projects = own.parent().and_then(|all| fs::read_dir(all).ok());
    for project in projects.into_iter().flatten().flatten() {
        let age = || project.metadata().ok()?.modified().ok()?.elapsed().ok();
        if age().is_some_and(|age| age > STALE) {
            let _ = fs::remove_dir_all(project.path());
        }
    }
}
