//! Gets back exactly what a lock file pins, and says how the installed files compare with it.

use std::path::PathBuf;

use gremio_sys::text::sha256;
use serde::Serialize;

use super::lock::ArtifactKey;
use super::merge::same_content;
use super::{Change, Library, Local, Lock, LockEntry, Outcome, Plan, Refusal, skills_lock};
use crate::error::{RefusedError, UsageError};
use crate::fetch::OfferRef;
use crate::fetch::tree::LinkLimit;
use crate::files::Files;
use crate::files::name_of;
use crate::{Artifact, Error, Kind, Market, Result, Source, Via, archive};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Intact,
    Missing,
    /// It was edited, or is at another version.
    Changed,
    /// The settings no longer allow its source.
    Forbidden,
}

/// How an installed artifact compares with its entry in the lock file.
#[derive(Debug, Serialize)]
pub struct InstalledStatus {
    pub kind: Kind,
    pub name: String,
    pub state: State,
    /// The files that differ, if the pinned ones are in the cache.
    pub differing: Vec<String>,
    #[serde(flatten)]
    pub entry: LockEntry,
}

impl Market<'_> {
    /// Compares each installed artifact with the lock file. It writes nothing, and for gremio's own
    /// entries fetches nothing.
    pub fn verify(&self, library: &Library) -> Result<Vec<InstalledStatus>> {
        let mut statuses = Vec::new();
        for (key, entry) in existing_lock(library)?.entries {
            let source = entry.source_to_fetch(&library.base, self.places());
            let is_forbidden = source.is_ok_and(|source| self.settings.permit(&source).is_err());
            let mut differing = Vec::new();
            let state = match library.local(key.kind, &key.name) {
                _ if is_forbidden => State::Forbidden,
                Local::Missing => State::Missing,
                Local::Present(files) if self.is_intact(library, &key, &entry, &files) => {
                    State::Intact
                }
                Local::Present(files) => {
                    if let Some(pinned) = self.cached_pristine(&entry) {
                        differing = differing_paths(&pinned, &files);
                    }
                    State::Changed
                }
                Local::Irreplaceable(_) => State::Changed,
            };
            statuses.push(InstalledStatus {
                kind: key.kind,
                name: key.name,
                state,
                differing,
                entry,
            });
        }
        Ok(statuses)
    }

    /// Plans to install exactly what the lock file pins. That file changes only where its hosts and
    /// credentials are not those of the pinned files. Local edits stay unless `force` is set.
    pub fn plan_restore(&self, library: &Library, force: bool) -> Result<Plan> {
        let mut plan = Plan::new(library);
        for (key, entry) in &existing_lock(library)?.entries {
            match self.restoration(library, key, entry, force) {
                Ok(change) => plan.changes.push(change),
                Err(error) => plan.refused.push(Refusal::of(&key.name, &error)),
            }
        }
        plan.pin_access();
        self.add_reviews(&mut plan)?;
        Ok(plan)
    }

    fn restoration(
        &self,
        library: &Library,
        key: &ArtifactKey,
        entry: &LockEntry,
        force: bool,
    ) -> Result<Change> {
        let mut change = Change::new(library, key.kind, &key.name, Some(entry));
        let local = change.local.as_ref();
        if local.is_some_and(|local| self.is_intact(library, key, entry, local)) {
            return Ok(change);
        }
        // Files that are in the cache are another version, and hold no edits.
        let is_stale = local.is_some_and(|local| self.pristine_cache_path(&local.hash()).exists());
        if !(change.is_missing() || is_stale || force) {
            let fix = "--force discards the edits";
            return Err(Error::Refused(RefusedError::NotPinnedContent {
                path: change.path.to_string(),
                fix: fix.to_string(),
            }));
        }
        let files = self.pristine(library, key, entry)?;
        change.artifact = Some(Artifact::new(key.kind, &key.name, files.clone())?);
        change.outcome = Outcome::Restored;
        change.pristine = Some(files);
        Ok(change)
    }

    /// Whether the installed files are the very ones that the entry pins.
    fn is_intact(
        &self,
        library: &Library,
        key: &ArtifactKey,
        entry: &LockEntry,
        local: &Files,
    ) -> bool {
        let as_they_install_it = |mut files: Files| {
            files.retain(|path, _| name_of(path) != skills_lock::UNINSTALLED);
            files.hash() == local.hash()
        };
        entry.matches(local)
            || entry.is_foreign()
                && self.pristine(library, key, entry).is_ok_and(as_they_install_it)
    }

    /// Whether nothing of the user's is in it. It may be another version than the entry's, as
    /// when a colleague has updated the lock file.
    pub(crate) fn is_pristine(
        &self,
        library: &Library,
        key: &ArtifactKey,
        entry: &LockEntry,
        local: &Files,
    ) -> bool {
        self.is_intact(library, key, entry, local)
            || self.pristine_cache_path(&local.hash()).exists()
    }

    /// The files that an entry pins, from the cache or else from their source.
    pub(crate) fn pristine(
        &self,
        library: &Library,
        key: &ArtifactKey,
        entry: &LockEntry,
    ) -> Result<Files> {
        let source = entry.source_to_fetch(&library.base, self.places());
        if let Ok(source) = &source {
            self.settings.permit(source)?;
        }
        if let Some(files) = self.cached_pristine(entry) {
            return Ok(files);
        }
        let source = source?;
        let read = |source: &Source| {
            let taken = self.locate(source, key, entry)?;
            let files = self.read(&taken.opened, taken.offer(), LinkLimit::Folder)?.files;
            let fix = format!("`gremio update {}` shows what it has now", key.name);
            let changed = || {
                Error::Refused(RefusedError::SourceChanged {
                    address: entry.source.to_string(),
                    fix: fix.to_string(),
                })
            };
            entry.matches(&files).then_some(files).ok_or_else(changed)
        };
        let Some(commit) = &entry.commit else { return read(&source) };
        let pinned = source.clone().narrowed(Some(commit), "")?;
        // A folder may have had changes that were not committed when it was added.
        if source.via == Via::Folder {
            read(&source).or_else(|_| read(&pinned))
        } else {
            read(&pinned)
        }
    }
    /// Finds an entry's artifact in its source: by its place if it is still there, or else by name.
    pub(crate) fn locate(
        &self,
        source: &Source,
        key: &ArtifactKey,
        entry: &LockEntry,
    ) -> Result<OfferRef> {
        let opened = self.open(source)?;
        let is_there = |offer: &&crate::Offer| {
            offer.kind == key.kind && offer.definition.is_some() && offer.path() == entry.path
        };
        let offer =
            opened.offers.iter().find(is_there).or_else(|| opened.named(key.kind, &key.name));
        if let Some(taken) = OfferRef::find(&opened, offer) {
            return Ok(taken);
        }
        Err(match opened.broken.iter().find(|broken| broken.name == key.name) {
            Some(broken) => RefusedError::BrokenAtSource { reason: broken.error.to_string() },
            None => RefusedError::NoLongerOffered {
                address: source.to_string(),
                name: key.name.clone(),
            },
        }
        .into())
    }

    fn pristine_cache_path(&self, hash: &str) -> PathBuf {
        self.cache("pristine").join(sha256(hash))
    }

    /// The files that an entry pins, if they are in the cache.
    pub(crate) fn cached_pristine(&self, entry: &LockEntry) -> Option<Files> {
        let bytes = std::fs::read(self.pristine_cache_path(&entry.hash)).ok()?;
        let (tree, _) = archive::unpack("", &bytes).ok()?;
        tree.files("", LinkLimit::Folder).ok().filter(|files| entry.matches(files))
    }

    /// Caches the files that an entry pins. A failure costs a download later, or at worst a merge,
    /// which then stops.
    pub(crate) fn cache_pristine(&self, entry: &LockEntry, files: &Files) {
        let path = self.pristine_cache_path(&entry.hash);
        if let Err(error) =
            archive::tar(files).and_then(|bytes| gremio_sys::files::replace_cached(&path, bytes))
        {
            tracing::debug!(kind = ?error.kind(), "an artifact could not be cached");
        }
    }
}

fn differing_paths(pinned: &Files, local: &Files) -> Vec<String> {
    let added = local.keys().filter(|path| !pinned.contains_key(*path));
    let paths = pinned.keys().chain(added);
    paths.filter(|path| !same_content(pinned.get(*path), local.get(*path))).cloned().collect()
}

/// The library's lock. Fails if there is no lock file at all.
fn existing_lock(library: &Library) -> Result<Lock> {
    let lock = library.lock()?;
    let file = super::lock::FILE;
    if lock.entries.is_empty() && !library.root.join(file).exists() {
        return Err(Error::Usage(UsageError::NoLockFile { file: library.show(file) }));
    }
    Ok(lock)
}
