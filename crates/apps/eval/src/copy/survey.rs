//! What an agent changed in its copy of the project.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use gremio_catalog::resolve;
use gremio_sys::text;

use super::Slot;
use super::marks::{self, Mark, Marks};
use crate::Result;
use crate::trial::{Change, Fate, cut};

/// Larger files are neither compared nor checked.
const MAX_READ_BYTES: u64 = 8 << 20;
const MAX_PATCH_BYTES: usize = 40_000;
const MAX_KEPT_BYTES: usize = 16 << 20;
/// Of one trial, and of the files that git ignores, beyond which those are a build's.
const MAX_CHANGES: usize = 200;
const MAX_IGNORED: usize = 20;

impl Slot<'_> {
    /// What changes from now on is the agent's work.
    pub fn mark_start(&mut self) -> Result<()> {
        let now = marks::scan(&self.root)?;
        let mut room = MAX_KEPT_BYTES;
        let differing =
            now.iter().filter(|(path, mark)| self.clean.get(*path) != Some(mark) && !is_git(path));
        let read = |(path, _): (&OsString, _)| {
            let content = (room > 0).then(|| self.read(&self.root.join(path)))??;
            room = room.saturating_sub(content.len() + 1000);
            Some((path.clone(), content))
        };
        let contents = differing.filter_map(read).collect();
        marks::settle(&now);
        self.start = Some((now, contents));
        Ok(())
    }

    /// A plain file of the copy, wherever links lead inside it.
    pub fn read(&self, path: &Path) -> Option<Vec<u8>> {
        let real = resolve(path);
        let is_plain = real
            .metadata()
            .is_ok_and(|metadata| metadata.is_file() && metadata.len() <= MAX_READ_BYTES);
        (is_plain && real.starts_with(&self.root)).then(|| fs::read(real).ok())?
    }

    /// Every file now, and those that differ from the start, as absolute paths.
    pub fn survey(&self) -> Result<Survey> {
        let now = marks::scan(&self.root)?;
        let before = self.start.as_ref().map_or(&self.clean, |it| &it.0);
        let is_file = |(path, mark): &(&OsString, &Mark)| !mark.is_folder && !is_git(path);
        let mut changed = Vec::new();
        for (path, mark) in
            now.iter().filter(is_file).filter(|(path, mark)| before.get(*path) != Some(mark))
        {
            let is_same = || {
                self.before(path).is_some_and(|old| Some(old) == self.read(&self.root.join(path)))
            };
            match before.contains_key(path) {
                true if is_same() => {}
                true => changed.push((path.clone(), Fate::Changed, mark.size)),
                false => changed.push((path.clone(), Fate::Added, mark.size)),
            }
        }
        let gone = before.iter().filter(is_file).filter(|(path, _)| !now.contains_key(*path));
        changed.extend(gone.map(|(path, mark)| (path.clone(), Fate::Removed, mark.size)));
        changed.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(Survey { root: self.root.clone(), now, changed })
    }

    fn before(&self, path: &OsString) -> Option<Vec<u8>> {
        match self.start.as_ref().filter(|(marks, _)| marks.get(path) != self.clean.get(path)) {
            Some((_, contents)) => contents.get(path).cloned(),
            None => {
                let original = self.stage.original.join(path);
                let is_plain = original
                    .symlink_metadata()
                    .is_ok_and(|metadata| metadata.is_file() && metadata.len() <= MAX_READ_BYTES);
                is_plain.then(|| fs::read(original).ok())?
            }
        }
    }

    /// The changes that people and judges are shown. Their files are copied to `outputs`.
    pub fn changes(&self, survey: &Survey, start: &Path, outputs: &Path) -> Result<Vec<Change>> {
        let names: Vec<&[u8]> = survey.changed.iter().map(|it| it.0.as_encoded_bytes()).collect();
        let ignored =
            (names.len() > MAX_IGNORED).then(|| self.stage.git.ignored(&self.root, &names).ok());
        let ignored = BTreeSet::from_iter(
            ignored.flatten().filter(|it| it.len() > MAX_IGNORED).unwrap_or_default(),
        );
        let shown = survey.changed.iter().filter(|it| !ignored.contains(it.0.as_encoded_bytes()));
        let mut changes = Vec::new();
        for (inside, fate, bytes) in shown.take(MAX_CHANGES) {
            let whole = self.root.join(inside);
            let new = if *fate == Fate::Removed { Some(Vec::new()) } else { self.read(&whole) };
            let old = if *fate == Fate::Added { Some(Vec::new()) } else { self.before(inside) };
            let path = whole.strip_prefix(start).map_or(Path::new("/").join(inside), PathBuf::from);
            if let Some(content) = new.as_ref().filter(|_| *fate != Fate::Removed) {
                crate::write_file(&outputs.join(path.strip_prefix("/").unwrap_or(&path)), |out| {
                    out.write_all(content)
                })?;
            }
            let texts = [old, new].map(|bytes| text::decode(&bytes?));
            let patch =
                if let [Some(old), Some(new)] = &texts { Some(patch(old, new)) } else { None };
            changes.push(Change {
                path: path.to_string_lossy().into(),
                fate: *fate,
                bytes: *bytes,
                patch,
            });
        }
        Ok(changes)
    }
}

pub(crate) struct Survey {
    root: PathBuf,
    now: Marks,
    changed: Vec<(OsString, Fate, u64)>,
}

impl Survey {
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        let files = self.now.iter().filter(|(path, mark)| !mark.is_folder && !is_git(path));
        files.map(|(path, _)| self.root.join(path))
    }

    pub fn changed(&self) -> impl Iterator<Item = PathBuf> {
        self.changed.iter().map(|(path, ..)| self.root.join(path))
    }
}

fn is_git(path: &OsString) -> bool {
    path.as_encoded_bytes().starts_with(b".git/")
}

fn patch(old: &str, new: &str) -> String {
    let diff = similar::TextDiff::configure()
        .timeout(std::time::Duration::from_secs(1))
        .diff_lines(old, new);
    cut(&diff.unified_diff().missing_newline_hint(false).to_string(), MAX_PATCH_BYTES)
}
