//! Gets back exactly what a lock file pins, and says how the installed files compare with it.

use std::path::PathBuf;

use gremio_sys::text::sha256;
use serde::Serialize;

use super::lock::Key;
use super::{Change, Entry, Library, Local, Lock, Outcome, Plan, Refusal, skills_lock};
use crate::files::{self, File, Files};
use crate::origin::Taken;
use crate::origin::tree::Reach;
use crate::{Artifact, Error, Kind, Market, Result, Source, Via, archive};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Intact,
    Missing,
    /// Edited, or at another version.
    Changed,
    /// The settings no longer allow its source.
    Forbidden,
}

#[derive(Debug, Serialize)]
pub struct Standing {
    pub kind: Kind,
    pub name: String,
    pub state: State,
    /// The files that differ, if the pinned ones are in the cache.
    pub differing: Vec<String>,
    #[serde(flatten)]
    pub entry: Entry,
}

impl Market<'_> {
    /// Writes nothing, and for gremio's own entries fetches nothing.
    pub fn verify(&self, library: &Library) -> Result<Vec<Standing>> {
        let standing = |(key, entry): (Key, Entry)| {
            let source = entry.origin(&library.base, self.places());
            let (state, differing) = match library.local(key.0, &key.1) {
                _ if source.is_ok_and(|it| self.settings.permit(&it).is_err()) => {
                    (State::Forbidden, Vec::new())
                }
                Local::Missing => (State::Missing, Vec::new()),
                Local::Present(files) if self.is_intact(library, &key, &entry, &files) => {
                    (State::Intact, Vec::new())
                }
                Local::Present(files) => {
                    let pinned = self.kept(&entry).unwrap_or(files.clone());
                    let paths = pinned
                        .0
                        .keys()
                        .chain(files.0.keys().filter(|key| !pinned.0.contains_key(*key)));
                    let differs = |path: &&String| {
                        pinned.0.get(*path).map(File::content)
                            != files.0.get(*path).map(File::content)
                    };
                    (State::Changed, paths.filter(differs).cloned().collect())
                }
                Local::Odd(_) => (State::Changed, Vec::new()),
            };
            Standing { kind: key.0, name: key.1, state, differing, entry }
        };
        Ok(present(library)?.entries.into_iter().map(standing).collect())
    }

    /// Local edits stay unless `force` is set. The lock file never changes.
    pub fn plan_restore(&self, library: &Library, force: bool) -> Result<Plan> {
        let mut plan = Plan::new(library);
        for (key, entry) in &present(library)?.entries {
            let mut change =
                Change::new(library, key.0, &key.1, library.local(key.0, &key.1), Some(entry));
            let mut restore = || {
                if change
                    .local
                    .as_ref()
                    .is_some_and(|local| self.is_intact(library, key, entry, local))
                {
                    return Ok(());
                }
                let is_stale =
                    change.local.as_ref().is_some_and(|local| self.kept_at(&local.hash()).exists());
                if !(change.is_missing() || is_stale || force) {
                    let fix = "--force discards the edits";
                    return Err(Error::Refused(format!(
                        "{} is not what the lock file pins, and is left as it is; {fix}",
                        change.path
                    )));
                }
                let files = self.pristine(library, key, entry)?;
                change.artifact = Some(Artifact::new(key.0, &key.1, files.clone())?);
                (change.outcome, change.pristine) = (Outcome::Restored, Some(files));
                Ok(())
            };
            match restore() {
                Ok(()) => plan.changes.push(change),
                Err(error) => plan.refused.push(Refusal::of(&key.1, &error)),
            }
        }
        self.explain(&mut plan)?;
        Ok(plan)
    }

    fn is_intact(&self, library: &Library, key: &Key, entry: &Entry, local: &Files) -> bool {
        let as_they_install_it = |mut files: Files| {
            files.0.retain(|path, _| files::split(path).1 != skills_lock::UNINSTALLED);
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
        key: &Key,
        entry: &Entry,
        local: &Files,
    ) -> bool {
        self.is_intact(library, key, entry, local) || self.kept_at(&local.hash()).exists()
    }

    /// The files that an entry pins, from the cache or else from their source.
    pub(crate) fn pristine(&self, library: &Library, key: &Key, entry: &Entry) -> Result<Files> {
        let source = entry.origin(&library.base, self.places());
        source.iter().try_for_each(|it| self.settings.permit(it))?;
        if let Some(files) = self.kept(entry) {
            return Ok(files);
        }
        let source = source?;
        let read = |source: &Source| {
            let taken = self.locate(source, key, entry)?;
            let files = self.read(&taken.opened, taken.offer(), Reach::Folder)?.files;
            let fix = format!("`gremio update {}` shows what it has now", key.1);
            let changed = || {
                Error::Refused(format!(
                    "{} no longer has the content whose hash the lock file pins; {fix}",
                    entry.source
                ))
            };
            entry.matches(&files).then_some(files).ok_or_else(changed)
        };
        let pinned = entry
            .commit
            .as_ref()
            .map(|commit| source.clone().narrowed(Some(commit), ""))
            .transpose()?;
        match pinned {
            Some(pinned) if source.via == Via::Folder => read(&source).or_else(|_| read(&pinned)),
            Some(pinned) => read(&pinned),
            None => read(&source),
        }
    }

    /// By its place if it is still there, and else by its name.
    pub(crate) fn locate(&self, source: &Source, key: &Key, entry: &Entry) -> Result<Taken> {
        let opened = self.open(source)?;
        let is_there = |it: &&crate::Offer| {
            it.kind == key.0 && it.definition.is_some() && it.path() == entry.path
        };
        let offer = opened.offers.iter().find(is_there).or_else(|| opened.named(key.0, &key.1));
        Taken::find(&opened, offer).ok_or_else(|| {
            let broken = opened.broken.iter().find(|it| it.0 == key.1).map(|it| it.1.clone());
            Error::Refused(broken.unwrap_or(format!("{source} no longer has it; `gremio fork {0}` makes it yours, and `gremio remove {0}` removes it", key.1)))
        })
    }

    fn kept_at(&self, hash: &str) -> PathBuf {
        self.cache("pristine").join(sha256(hash))
    }

    pub(crate) fn kept(&self, entry: &Entry) -> Option<Files> {
        let bytes = std::fs::read(self.kept_at(&entry.hash)).ok()?;
        archive::unpack("", &bytes)
            .ok()?
            .0
            .files("", Reach::Folder)
            .ok()
            .filter(|it| entry.matches(it))
    }

    /// A failure costs a download later, or at worst a merge, which then stops.
    pub(crate) fn keep_pristine(&self, entry: &Entry, files: &Files) {
        let _ =
            archive::tar(files).and_then(|bytes| files::keep(&self.kept_at(&entry.hash), &bytes));
    }
}

fn present(library: &Library) -> Result<Lock> {
    let lock = library.lock()?;
    let file = super::lock::FILE;
    if lock.entries.is_empty() && !library.root.join(file).exists() {
        return Err(Error::Usage(format!(
            "there is no {}; to add something, name its source",
            library.show(file)
        )));
    }
    Ok(lock)
}
