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

use super::builder::SegmentBuilder;
use super::segment::{EXTENSION, MOST_ITEMS, Segment};
use crate::Item;
use crate::text::Analyzer;

/// The version of the index. It is part of every key, so that records made by other rules count for
/// nothing.
const FORMAT: u64 = 3;
/// How many items are read before the first save. It is few, so that even a brief process gets
/// somewhere.
const FIRST_STEP: usize = 16;
/// The most items that are read between two saves.
const STEP: usize = 128;
/// Segments of this many items are left alone, which bounds the time and memory of a merge.
const FULL: usize = 768;
/// Segments that are not full are merged once there are more than this many.
const MOST_PARTIAL: usize = 6;
/// The folder of names and descriptions whose bodies have yet to be read.
const HEADS: &str = "heads";
/// A temporary file of this age belongs to a process that has died.
const ABANDONED: Duration = Duration::from_secs(600);

/// The indexed text of items. The default has no folder, and keeps everything in memory. Clones are
/// cheap.
#[derive(Clone, Default)]
pub struct IndexCache {
    folder: Option<PathBuf>,
    segments: Vec<Arc<Segment>>,
}

/// A segment, with the item that each of its records stands for.
pub(super) struct PlacedSegment {
    pub segment: Arc<Segment>,
    /// For each record, its item's place in the list, or `None` if no item needs the record.
    pub items: Vec<Option<u32>>,
}

impl PlacedSegment {
    pub fn used_records(&self) -> usize {
        self.items.iter().flatten().count()
    }
}

/// An item that no segment has a record of.
#[derive(Clone, Copy)]
pub(super) struct Missing {
    item: usize,
    key: u64,
}

/// How the segments cover a list of items.
pub(super) struct Placement {
    pub segments: Vec<PlacedSegment>,
    pub missing: Vec<Missing>,
}

impl IndexCache {
    /// Opens the cache in `folder`, which need not exist or be writable. A folder serves one set of
    /// items, since [`Self::update`] forgets all others.
    pub fn open(folder: &Path) -> Self {
        let mut cache = Self { folder: Some(folder.into()), segments: Vec::new() };
        cache.open_new_segments();
        cache
    }

    pub(super) fn in_memory(self) -> Self {
        Self { folder: None, ..self }
    }

    /// Reads the bodies of new and changed items, and of no others, saving as it goes.
    pub fn update(&mut self, items: &[impl Item]) {
        let keys = keys(items);
        self.delete_abandoned_files();
        // This finishes a merge that an earlier process did not live to make.
        self.open_new_segments();
        self.merge(&keys);
        let mut analyzer = Analyzer::default();
        let mut step = FIRST_STEP;
        // The number of rounds is bounded, in case the disk damages whatever is written to it.
        for _ in 0..2 * items.len().div_ceil(STEP) + 8 {
            let missing = self.place(&keys).missing;
            if missing.is_empty() {
                if let Some(folder) = &self.folder {
                    let _ = fs::remove_dir_all(folder.join(HEADS));
                }
                return;
            }
            let mut builder = SegmentBuilder::default();
            tracing::debug!(missing = missing.len(), step, "indexing bodies");
            for &Missing { item, key } in missing.iter().take(step) {
                builder.add(&mut analyzer, key, &items[item], &items[item].body());
            }
            self.keep(builder);
            self.open_new_segments();
            self.merge(&keys);
            step = (2 * step).min(STEP);
        }
    }

    /// Indexes only the names and descriptions of the `missing` items. If they are many, the
    /// result is saved, since a series of brief processes would each analyse them again.
    pub(super) fn heads(&self, items: &[impl Item], missing: &[Missing]) -> Vec<PlacedSegment> {
        let mut heads = match &self.folder {
            Some(folder) if missing.len() > STEP => Self::open(&folder.join(HEADS)),
            _ => Self::default(),
        };
        // In `heads`, an item's place is its place in `missing`.
        let keys: Vec<u64> = missing.iter().map(|missing| missing.key).collect();
        let mut analyzer = Analyzer::default();
        for batch in heads.place(&keys).missing.chunks(MOST_ITEMS) {
            let mut builder = SegmentBuilder::default();
            for new in batch {
                builder.add(&mut analyzer, new.key, &items[missing[new.item].item], "");
            }
            heads.keep(builder);
        }
        let mut segments = heads.place(&keys).segments;
        for placed in &mut segments {
            for place in placed.items.iter_mut().flatten() {
                *place = missing[*place as usize].item as u32;
            }
        }
        segments
    }

    /// Finds a record for each of the items that have these `keys`.
    pub(super) fn place(&self, keys: &[u64]) -> Placement {
        let mut waiting: HashMap<u64, u32> = keys.iter().copied().zip(0..).collect();
        let mut segments = Vec::new();
        for segment in &self.segments {
            let items = if segment.is_damaged() {
                vec![None; segment.records.len()]
            } else {
                segment.records.iter().map(|record| waiting.remove(&record.key)).collect()
            };
            segments.push(PlacedSegment { segment: segment.clone(), items });
        }
        let mut missing: Vec<Missing> =
            waiting.into_iter().map(|(key, item)| Missing { item: item as usize, key }).collect();
        missing.sort_unstable_by_key(|missing| missing.item);
        Placement { segments, missing }
    }

    /// Opens the segments that other processes have saved.
    fn open_new_segments(&mut self) {
        self.segments.retain(|segment| !segment.is_damaged());
        for path in self.files() {
            let is_segment = path.extension().is_some_and(|extension| extension == EXTENSION);
            if !is_segment || self.segments.iter().any(|known| known.path() == Some(&path)) {
                continue;
            }
            match Segment::open(&path) {
                Ok(segment) => self.segments.push(segment.into()),
                Err(error) if error.kind() == ErrorKind::InvalidData => {
                    tracing::debug!("deleting a damaged segment of the index");
                    let _ = fs::remove_file(path);
                }
                // Another process may have deleted it.
                Err(_) => {}
            }
        }
        // All processes agree on which copy wins, so that they do not each delete the other.
        self.segments.sort_by(|a, b| {
            b.records.len().cmp(&a.records.len()).then_with(|| a.path().cmp(&b.path()))
        });
    }

    /// Adds a new segment, and saves it if the folder can be written.
    fn keep(&mut self, builder: SegmentBuilder) -> Arc<Segment> {
        let segment = builder.finish();
        let saved = self.folder.as_ref().and_then(|folder| segment.save(folder).ok());
        let segment = Arc::new(saved.unwrap_or(segment));
        self.segments.retain(|known| known.path().is_none() || known.path() != segment.path());
        self.segments.push(segment.clone());
        segment
    }

    /// Drops segments that no item needs, and joins those that few do once there are many.
    fn merge(&mut self, keys: &[u64]) {
        let mut obsolete = Vec::new();
        let mut partial = Vec::new();
        for placed in self.place(keys).segments {
            match placed.used_records() {
                0 => obsolete.push(placed.segment),
                1..FULL => partial.push(placed),
                _ => {}
            }
        }
        let mut joined = None;
        if partial.len() > MOST_PARTIAL {
            let mut builder = SegmentBuilder::default();
            let mut sources = Vec::new();
            for placed in partial {
                if builder.len() < FULL {
                    builder.copy(&placed.segment, &placed.items);
                    sources.push(placed.segment);
                }
            }
            if sources.iter().all(|segment| !segment.is_damaged()) {
                joined = Some(self.keep(builder));
                obsolete.extend(sources);
            }
        }
        for segment in obsolete {
            self.segments.retain(|known| !Arc::ptr_eq(known, &segment));
            // A file stays if the joined segment could not be saved, or was saved under its name.
            let is_still_needed = joined
                .as_ref()
                .is_some_and(|joined| joined.path().is_none() || joined.path() == segment.path());
            if !is_still_needed {
                segment.delete();
            }
        }
    }

    /// Deletes the temporary files of processes that died while saving.
    fn delete_abandoned_files(&self) {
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
    let mut keys = Vec::with_capacity(items.len());
    for item in items {
        let name = xxh3_64_with_seed(item.name().as_bytes(), item.stamp() ^ (FORMAT << 56));
        let key = xxh3_64_with_seed(item.description().as_bytes(), name);
        let earlier_copies = copies.entry(key).or_default();
        keys.push(key.wrapping_add(*earlier_copies));
        *earlier_copies += 1;
    }
    keys
}
