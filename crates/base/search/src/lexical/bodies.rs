//! The items that have been read whole, and the cache folder that keeps them.
//!
//! The folder has no manifest and no lock. Any set of segments is a valid cache: a record counts if
//! an item has its key, and the first of two copies wins. So processes can add and delete segments
//! at once, or die at any point, and lose nothing but time.

use std::collections::HashMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::draft::Draft;
use super::segment::{EXTENSION, MOST_ITEMS, Segment};
use crate::Item;
use crate::text::Analyzer;

/// Part of every key, so that records made by other rules count for nothing.
const FORMAT: u64 = 3;
/// Items read between saves. The first step is short, so that even a brief process gets somewhere.
const FIRST_STEP: usize = 16;
const STEP: usize = 128;
/// Segments of this many items are left alone, which bounds the time and memory of a merge.
const FULL: usize = 768;
const MOST_PARTIAL: usize = 6;
/// The folder of names and descriptions whose bodies have yet to be read.
const HEADS: &str = "heads";
const ABANDONED: Duration = Duration::from_secs(600);

/// The default has no folder, and keeps all in memory. Clones are cheap.
#[derive(Clone, Default)]
pub struct Bodies {
    folder: Option<PathBuf>,
    pub(super) segments: Vec<Arc<Segment>>,
}

/// Which item each record of each segment stands for, and the items that have no record.
pub(super) struct Placement {
    pub items: Vec<Vec<Option<u32>>>,
    pub missing: Vec<(usize, u64)>,
}

impl Bodies {
    /// `folder` is for one set of items, since [`Self::update`] forgets all others. It need not
    /// exist or be writable.
    pub fn open(folder: &Path) -> Self {
        let mut bodies = Self { folder: Some(folder.into()), segments: Vec::new() };
        bodies.adopt();
        bodies
    }

    pub(super) fn in_memory(self) -> Self {
        Self { folder: None, ..self }
    }

    /// Reads the bodies of new and changed items, and of no others, saving as it goes.
    pub fn update(&mut self, items: &[impl Item]) {
        let keys = keys(items);
        self.sweep();
        // Finishes a merge that an earlier process did not live to.
        self.adopt();
        self.merge(&keys);
        let mut analyzer = Analyzer::default();
        let mut step = FIRST_STEP;
        // Bounded, in case the disk damages whatever is written to it.
        for _ in 0..2 * items.len().div_ceil(STEP) + 8 {
            let missing = self.place(&keys).missing;
            if missing.is_empty() {
                self.folder.iter().for_each(|folder| drop(fs::remove_dir_all(folder.join(HEADS))));
                return;
            }
            let mut draft = Draft::default();
            for &(item, key) in missing.iter().take(step) {
                draft.add(&mut analyzer, key, &items[item], &items[item].body());
            }
            self.keep(draft);
            self.adopt();
            self.merge(&keys);
            step = (2 * step).min(STEP);
        }
    }

    /// Segments of the `missing` items' names and descriptions, with the item of each record. Many are
    /// saved, as a series of brief processes would each analyse them again.
    pub(super) fn heads(
        &self,
        items: &[impl Item],
        missing: &[(usize, u64)],
    ) -> Vec<(Arc<Segment>, Vec<Option<u32>>)> {
        let folder = self.folder.as_ref().filter(|_| missing.len() > STEP);
        let mut heads = folder.map(|folder| Self::open(&folder.join(HEADS))).unwrap_or_default();
        let keys: Vec<u64> = missing.iter().map(|it| it.1).collect();
        let mut analyzer = Analyzer::default();
        for new in heads.place(&keys).missing.chunks(MOST_ITEMS) {
            let mut draft = Draft::default();
            new.iter()
                .for_each(|&(at, key)| draft.add(&mut analyzer, key, &items[missing[at].0], ""));
            heads.keep(draft);
        }
        let item = |at: Option<u32>| Some(missing[at? as usize].0 as u32);
        let places =
            heads.place(&keys).items.into_iter().map(|all| all.into_iter().map(item).collect());
        heads.segments.into_iter().zip(places).collect()
    }

    pub(super) fn place(&self, keys: &[u64]) -> Placement {
        let mut waiting: HashMap<u64, u32> = keys.iter().copied().zip(0..).collect();
        let place = |segment: &Arc<Segment>| {
            let is_sound = !segment.is_damaged();
            segment
                .records
                .iter()
                .map(|record| is_sound.then(|| waiting.remove(&record.key))?)
                .collect()
        };
        let items = self.segments.iter().map(place).collect();
        let mut missing: Vec<_> =
            waiting.iter().map(|(key, item)| (*item as usize, *key)).collect();
        missing.sort_unstable();
        Placement { items, missing }
    }

    /// Opens the segments that other processes have saved.
    fn adopt(&mut self) {
        self.segments.retain(|segment| !segment.is_damaged());
        for path in self
            .files()
            .filter(|path| path.extension().is_some_and(|extension| extension == EXTENSION))
        {
            if self.segments.iter().all(|known| known.path() != Some(&path)) {
                match Segment::open(&path) {
                    Ok(segment) => self.segments.push(segment.into()),
                    Err(error) if error.kind() == ErrorKind::InvalidData => {
                        let _ = fs::remove_file(path);
                    }
                    Err(_) => {}
                }
            }
        }
        // All processes agree on which copy wins, so that they do not each delete the other.
        self.segments.sort_by(|a, b| {
            b.records.len().cmp(&a.records.len()).then_with(|| a.path().cmp(&b.path()))
        });
    }

    fn keep(&mut self, draft: Draft) -> Arc<Segment> {
        let segment = draft.finish();
        let saved = self.folder.as_ref().and_then(|folder| segment.save(folder).ok());
        let segment = Arc::new(saved.unwrap_or(segment));
        self.segments.retain(|known| known.path().is_none() || known.path() != segment.path());
        self.segments.push(segment.clone());
        segment
    }

    /// Drops segments that no item needs, and joins those that few do once there are many.
    fn merge(&mut self, keys: &[u64]) {
        let placed = self.segments.clone().into_iter().zip(self.place(keys).items);
        let used = |items: &[Option<u32>]| items.iter().flatten().count();
        let (mut spent, partial): (Vec<_>, Vec<_>) =
            placed.filter(|it| used(&it.1) < FULL).partition(|it| used(&it.1) == 0);
        let mut joined = None;
        if partial.len() > MOST_PARTIAL {
            let mut draft = Draft::default();
            let mut sources = Vec::new();
            for (segment, items) in partial {
                if draft.len() < FULL {
                    draft.copy(&segment, &items);
                    sources.push((segment, items));
                }
            }
            if sources.iter().all(|(segment, _)| !segment.is_damaged()) {
                joined = Some(self.keep(draft));
                spent.extend(sources);
            }
        }
        for (segment, _) in spent {
            self.segments.retain(|known| !Arc::ptr_eq(known, &segment));
            let is_replaced =
                |new: &Arc<Segment>| new.path().is_some_and(|it| Some(it) != segment.path());
            if joined.as_ref().is_none_or(is_replaced) {
                segment.delete();
            }
        }
    }

    /// Deletes the temporary files of processes that died while saving.
    fn sweep(&self) {
        let age = |path: &Path| fs::metadata(path).ok()?.modified().ok()?.elapsed().ok();
        for path in self.files() {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if name.starts_with(".tmp") && age(&path).is_some_and(|age| age > ABANDONED) {
                let _ = fs::remove_file(path);
            }
        }
    }

    fn files(&self) -> impl Iterator<Item = PathBuf> + use<> {
        let entries = self.folder.as_ref().and_then(|folder| fs::read_dir(folder).ok());
        entries.into_iter().flatten().flatten().map(|entry| entry.path())
    }
}

/// A key for each item that changes when it does. Identical items get different ones.
pub(super) fn keys(items: &[impl Item]) -> Vec<u64> {
    let mut copies = HashMap::<u64, u64>::with_capacity(items.len());
    let keys = items.iter().map(|item| {
        let name = xxh3_64_with_seed(item.name().as_bytes(), item.stamp() ^ (FORMAT << 56));
        let key = xxh3_64_with_seed(item.description().as_bytes(), name);
        key.wrapping_add(*copies.entry(key).and_modify(|count| *count += 1).or_default())
    });
    keys.collect()
}
