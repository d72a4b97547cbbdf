//! Lists a folder tree, one level at a time so that git is asked about ignore rules in batches.

use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use foldhash::HashSet;

use crate::git::Git;
use crate::state::{Kind, Stat, as_path};
use crate::{CheckoutError, MAX_UNTRACKED};

/// What stands in for ignore rules outside a repository.
pub(crate) const GENERATED: &[&str] =
    &[".cache", ".gradle", ".next", ".tox", ".venv", "__pycache__", "node_modules", "target"];
const MAX_THREADS: usize = 8;

pub(crate) struct Walk<'a> {
    pub root: &'a Path,
    /// `None` outside a repository.
    pub git: Option<&'a Git>,
    /// Folders that are left out even if nothing ignores them.
    pub excluded: &'a [PathBuf],
}

/// Names are relative to the root.
#[derive(Default)]
pub(crate) struct Listing<T> {
    /// Each with what the caller attached to it, or the default for one that it did not know.
    pub entries: Vec<(Vec<u8>, Stat, T)>,
    /// What exists and was not taken in or looked into.
    pub skipped: Vec<Vec<u8>>,
    /// Those of `skipped` that are repositories of their own.
    pub nested: Vec<Vec<u8>>,
    /// Those of `skipped` that ignore rules match.
    pub ignored: Vec<(Vec<u8>, Stat)>,
    pub overflowed: bool,
}

/// What the caller already knows of a name.
pub(crate) enum Selection<T> {
    Take(T),
    /// Taken in if it is a folder, but otherwise of no interest.
    Pass,
    Skip,
    /// Ignore rules decide.
    Unknown,
}

#[derive(Default)]
struct Level<T> {
    taken: Vec<(Vec<u8>, Stat, T)>,
    unknown: Vec<(Vec<u8>, Stat)>,
    skipped: Vec<Vec<u8>>,
}

impl Walk<'_> {
    /// `judge` is called from several threads.
    pub fn run<T: Default + Send>(
        &self,
        judge: impl Fn(&[u8], &Stat) -> Selection<T> + Sync,
    ) -> Result<Listing<T>, CheckoutError> {
        let mut listing = Listing::default();
        let mut folders = vec![Vec::new()];
        let mut room = MAX_UNTRACKED;
        while !folders.is_empty() {
            let first = listing.entries.len();
            let mut unknown = Vec::new();
            for mut level in self.list_all(&folders, &judge) {
                listing.entries.append(&mut level.taken);
                listing.skipped.append(&mut level.skipped);
                unknown.append(&mut level.unknown);
            }
            unknown.sort_unstable_by(|a, b| a.0.cmp(&b.0));
            let ignored = self.ignored(&unknown)?;
            for (name, stat) in unknown {
                let path = self.root.join(as_path(&name));
                if self.excluded.contains(&path) {
                    listing.skipped.push(name);
                } else if ignored.contains(&name) {
                    listing.ignored.push((name.clone(), stat));
                    listing.skipped.push(name);
                } else if stat.kind.is_folder() && path.join(".git").exists() {
                    listing.nested.push(name.clone());
                    listing.skipped.push(name);
                } else if room == 0 {
                    listing.overflowed = true;
                    listing.skipped.push(name);
                } else {
                    room -= 1;
                    listing.entries.push((name, stat, T::default()));
                }
            }
            let found =
                listing.entries[first..].iter().filter(|(_, stat, _)| stat.kind.is_folder());
            folders = found.map(|(name, ..)| name.clone()).collect();
        }
        Ok(listing)
    }

    fn ignored(&self, entries: &[(Vec<u8>, Stat)]) -> Result<HashSet<Vec<u8>>, CheckoutError> {
        if let Some(git) = self.git.filter(|_| !entries.is_empty()) {
            let names: Vec<_> = entries.iter().map(|(name, _)| &name[..]).collect();
            return Ok(git.ignored(self.root, &names)?.into_iter().collect());
        }
        let folders = entries.iter().filter(|(_, stat)| stat.kind.is_folder());
        let is_generated =
            |name: &Vec<u8>| GENERATED.iter().any(|generated| as_path(name).ends_with(generated));
        Ok(folders.map(|(name, _)| name.clone()).filter(is_generated).collect())
    }

    fn list_all<T: Default + Send>(
        &self,
        folders: &[Vec<u8>],
        judge: &(impl Fn(&[u8], &Stat) -> Selection<T> + Sync),
    ) -> Vec<Level<T>> {
        let next = AtomicUsize::new(0);
        let work = || {
            let mut level = Level::default();
            while let Some(folder) = folders.get(next.fetch_add(1, Ordering::Relaxed)) {
                if self.list(folder, judge, &mut level).is_err() {
                    level.skipped.push(folder.clone());
                }
            }
            level
        };
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let helpers = (cores.min(MAX_THREADS) - 1).min(folders.len() / 8);
        std::thread::scope(|scope| {
            let helpers: Vec<_> = (0..helpers).map(|_| scope.spawn(work)).collect();
            let own = work();
            let joined = helpers.into_iter().map(|helper| helper.join());
            joined
                .map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .chain([own])
                .collect()
        })
    }

    fn list<T: Default>(
        &self,
        folder: &[u8],
        judge: &impl Fn(&[u8], &Stat) -> Selection<T>,
        level: &mut Level<T>,
    ) -> io::Result<()> {
        let mut name = if folder.is_empty() { Vec::new() } else { [folder, b"/"].concat() };
        let prefix = name.len();
        for entry in fs::read_dir(self.root.join(as_path(folder)))? {
            let entry = entry?;
            name.truncate(prefix);
            name.extend(entry.file_name().as_bytes());
            if &name[prefix..] == b".git" {
                continue;
            }
            let stat = entry.metadata().map(|metadata| Stat::from(&metadata));
            let Some(stat) = stat.ok().filter(|stat| stat.kind != Kind::Special) else {
                level.skipped.push(name.clone());
                continue;
            };
            match judge(&name, &stat) {
                Selection::Pass if !stat.kind.is_folder() => {}
                Selection::Pass => level.taken.push((name.clone(), stat, T::default())),
                Selection::Take(known) => level.taken.push((name.clone(), stat, known)),
                Selection::Skip => level.skipped.push(name.clone()),
                Selection::Unknown => level.unknown.push((name.clone(), stat)),
            }
        }
        Ok(())
    }
}
