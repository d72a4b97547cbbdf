//! The folder that commands see as `/tmp`, and the entries of the real one that show through it.
//!
//! Each entry shown costs a mount at every launch, so only those that something names are shown.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::paths::{is_present, resolve};

pub(super) const TMP: &str = "/tmp";

#[derive(Default)]
pub(super) struct PrivateTmp {
    /// Where it really is.
    folder: PathBuf,
    /// Entries of the real `/tmp` that have a mount point or a link in `folder`.
    shown: BTreeSet<PathBuf>,
}

impl PrivateTmp {
    /// Returns the entries to mount read-only. Those holding a `needed` path always show; those
    /// holding a `named` one, unless commands have made their own by that name.
    pub fn show(&mut self, folder: &Path, needed: &[&Path], named: &[&Path]) -> Vec<PathBuf> {
        if self.folder != folder {
            *self = Self { folder: folder.to_owned(), shown: BTreeSet::new() };
        }
        self.shown.retain(|entry| {
            let stub = folder.join(entry.file_name().unwrap_or_default());
            let current = is_present(entry) && entry.is_dir() == stub.is_dir();
            if !current {
                let _ = fs::remove_dir(&stub).or_else(|_| fs::remove_file(&stub));
            }
            current
        });
        let needed = needed.iter().map(|path| (path, true));
        for (path, needed) in needed.chain(named.iter().map(|path| (path, false))) {
            let resolved = resolve(path);
            let passed = resolved.links.iter().chain([&resolved.path]);
            for entry in passed.filter_map(|path| top_entry(path)) {
                self.show_entry(entry, needed);
            }
        }
        self.shown.iter().filter(|entry| !entry.is_symlink()).cloned().collect()
    }

    fn show_entry(&mut self, entry: &Path, needed: bool) {
        let Ok(metadata) = entry.symlink_metadata() else { return };
        let stub = self.folder.join(entry.file_name().unwrap_or_default());
        if needed && !metadata.is_symlink() && stub.is_symlink() {
            let _ = fs::remove_file(&stub);
        }
        let created = if metadata.is_dir() {
            fs::create_dir(&stub)
        } else if metadata.is_symlink() {
            // Mounting a link would show its target a second time, without the target's rules.
            entry.read_link().and_then(|target| symlink(target, &stub))
        } else {
            File::create_new(&stub).map(drop)
        };
        if created.is_ok() || needed {
            self.shown.insert(entry.to_owned());
        }
    }

    /// Where a path that commands see in `/tmp` is, or would be made, if that is in `folder`.
    pub fn outside(&self, folder: &Path, inside: &Path) -> Option<PathBuf> {
        let entry = top_entry(inside)?;
        let is_made = is_present(&folder.join(entry.file_name()?));
        if self.shown.contains(entry) || (is_present(entry) && !is_made) {
            return None;
        }
        let path = resolve(&folder.join(inside.strip_prefix(TMP).ok()?)).path;
        path.starts_with(folder).then_some(path)
    }
}

/// The entry directly in `/tmp` that holds `path`.
fn top_entry(path: &Path) -> Option<&Path> {
    path.ancestors().find(|entry| entry.parent() == Some(Path::new(TMP)))
}

/// The paths under `/tmp` that a shell command or a variable spells out.
pub(super) fn paths_in(text: &str) -> impl Iterator<Item = &Path> {
    text.match_indices("/tmp/").flat_map(move |(start, _)| {
        let rest = &text[start..];
        let word = rest.split(|c: char| c.is_whitespace() || "\"'`;:,|&<>()".contains(c)).next();
        let quoted = rest.split(['"', '\'']).next().filter(|quoted| Some(*quoted) != word);
        word.into_iter().chain(quoted.filter(|quoted| quoted.len() < 256)).map(Path::new)
    })
}
