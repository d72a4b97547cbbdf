//! The inverted index of some items, as bytes in a file or in memory.
//!
//! ```text
//! header     item count, bucket count, checksum of the counts and the records: u32 each
//! records    one for each item
//! directory  for each bucket: its offset, length and checksum, u32 each
//! buckets    for each term: its id (u64), a count (u16) and that many postings
//! ```
//!
//! A term's bucket follows from its id, so a look-up is two small reads, and each is checked. The
//! file is read and not mapped: the kernel maps 64 KiB or more for each page touched, which for a
//! long request is most of the index, and a mapped file that is cut short kills the process.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use gremio_sys::files::{self, Mode};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

pub(super) const EXTENSION: &str = "words";
pub(super) const MOST_ITEMS: usize = u16::MAX as usize;
const HEADER_BYTES: usize = 12;
const RECORD_BYTES: usize = 14;
const SLOT_BYTES: usize = 12;
const TERMS_IN_BUCKET: usize = 4;

/// What a segment knows of one item, apart from its terms.
#[derive(Clone, Copy, Default)]
pub(super) struct Record {
    pub key: u64,
    /// The specificity of the name's terms together, in hundredths.
    pub name_weight: u16,
    /// The lengths of the description and of the body are counted in terms.
    pub head_length: u16,
    pub body_length: u16,
}

/// How often a term occurs in one item.
#[derive(Clone, Copy, Default)]
pub(super) struct Posting {
    /// The place of the item's record in its segment.
    pub record: u16,
    pub in_name: bool,
    /// This count stops at 127, since it shares a byte with `in_name`.
    pub in_description: u8,
    pub in_body: u8,
}

pub(super) struct Segment {
    storage: Storage,
    pub records: Vec<Record>,
    buckets: usize,
    damaged: AtomicBool,
}

enum Storage {
    Memory(Vec<u8>),
    Disk { file: File, length: usize, path: PathBuf },
}

impl Storage {
    fn read(&self, offset: usize, count: usize) -> Option<Cow<'_, [u8]>> {
        match self {
            Self::Memory(bytes) => bytes.get(offset..offset + count).map(Cow::Borrowed),
            Self::Disk { length, .. } if offset + count > *length => None,
            Self::Disk { file, .. } => {
                let mut bytes = vec![0; count];
                file.read_exact_at(&mut bytes, offset as u64).ok().map(|()| bytes.into())
            }
        }
    }
}

impl Segment {
    /// Builds a segment in memory. `terms` is sorted by id, and gives each term's postings as
    /// [`Posting::to_bytes`] does.
    pub fn new(records: Vec<Record>, terms: &[(u64, Vec<[u8; 4]>)]) -> Self {
        let buckets = terms.len() / TERMS_IN_BUCKET + 1;
        let directory = HEADER_BYTES + records.len() * RECORD_BYTES;
        let postings: usize = terms.iter().map(|(_, postings)| 10 + 4 * postings.len()).sum();
        let mut bytes = Vec::with_capacity(directory + buckets * SLOT_BYTES + postings);
        bytes.resize(HEADER_BYTES, 0);
        for record in &records {
            bytes.extend(record.key.to_le_bytes());
            let numbers = [record.name_weight, record.head_length, record.body_length];
            bytes.extend(numbers.into_iter().flat_map(u16::to_le_bytes));
        }
        let sum = checksum(&bytes[HEADER_BYTES..], buckets);
        put(&mut bytes, 0, [records.len(), buckets, sum]);
        bytes.resize(directory + buckets * SLOT_BYTES, 0);
        let mut terms = terms.iter().peekable();
        for bucket in 0..buckets {
            let start = bytes.len();
            while let Some((id, postings)) =
                terms.next_if(|(id, _)| bucket_of(*id, buckets) == bucket)
            {
                bytes.extend(id.to_le_bytes());
                bytes.extend((postings.len() as u16).to_le_bytes());
                bytes.extend(postings.as_flattened());
            }
            let slot = [start, bytes.len() - start, checksum(&bytes[start..], bucket)];
            put(&mut bytes, directory + bucket * SLOT_BYTES, slot);
        }
        Self { storage: Storage::Memory(bytes), records, buckets, damaged: false.into() }
    }

    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let length = file.metadata()?.len() as usize;
        let storage = Storage::Disk { file, length, path: path.into() };
        let invalid = io::ErrorKind::InvalidData;
        let [count, buckets, sum] = numbers(&storage.read(0, HEADER_BYTES).ok_or(invalid)?);
        let bytes = storage.read(HEADER_BYTES, count * RECORD_BYTES).ok_or(invalid)?;
        if checksum(&bytes, buckets) != sum {
            return Err(invalid.into());
        }
        let (records, _) = bytes.as_chunks();
        let records = records.iter().map(Record::from_bytes).collect();
        Ok(Self { storage, records, buckets, damaged: false.into() })
    }

    /// Writes the segment to `folder`, and returns it as read from there. The file appears whole or
    /// not at all, under a name that follows from its content.
    pub fn save(&self, folder: &Path) -> io::Result<Self> {
        let Storage::Memory(bytes) = &self.storage else {
            return Err(io::ErrorKind::AlreadyExists.into());
        };
        let path = folder.join(format!("{:016x}.{EXTENSION}", xxh3_64(bytes)));
        let mut draft = files::Draft::new(&path, Mode::Private)?;
        draft.write_all(bytes)?;
        let storage = Storage::Disk { file: draft.commit_unsynced()?, length: bytes.len(), path };
        let records = self.records.clone();
        Ok(Self { storage, records, buckets: self.buckets, damaged: false.into() })
    }

    pub fn path(&self) -> Option<&Path> {
        match &self.storage {
            Storage::Memory(_) => None,
            Storage::Disk { path, .. } => Some(path),
        }
    }

    /// Deletes the segment's file. Processes that have it open can still read it.
    pub fn delete(&self) {
        if let Some(path) = self.path() {
            let _ = fs::remove_file(path);
        }
    }

    pub fn is_damaged(&self) -> bool {
        self.damaged.load(Ordering::Relaxed)
    }

    /// Calls `each` for every item that has `term`.
    pub fn postings(&self, term: u64, each: impl FnMut(Posting)) {
        let bucket = self.bucket(bucket_of(term, self.buckets));
        if let Some((_, postings)) = terms_in(&bucket).find(|(id, _)| *id == term) {
            postings.iter().map(Posting::from_bytes).for_each(each);
        }
    }

    pub fn each_term(&self, mut each: impl FnMut(u64, &[[u8; 4]])) {
        for bucket in (0..self.buckets).take_while(|_| !self.is_damaged()) {
            terms_in(&self.bucket(bucket)).for_each(|(id, postings)| each(id, postings));
        }
    }

    /// Reads one bucket. If it is damaged, it reads as empty and the whole segment is deleted.
    fn bucket(&self, bucket: usize) -> Cow<'_, [u8]> {
        let read = || {
            let slot = HEADER_BYTES + self.records.len() * RECORD_BYTES + bucket * SLOT_BYTES;
            let [start, length, sum] = numbers(&self.storage.read(slot, SLOT_BYTES)?);
            self.storage.read(start, length).filter(|bytes| checksum(bytes, bucket) == sum)
        };
        read().unwrap_or_else(|| {
            if !self.damaged.swap(true, Ordering::Relaxed) {
                tracing::debug!(bucket, "deleting a damaged segment of the index");
                self.delete();
            }
            Cow::default()
        })
    }
}

impl Record {
    fn from_bytes(bytes: &[u8; RECORD_BYTES]) -> Self {
        Self {
            key: u64::from_le_bytes(std::array::from_fn(|at| bytes[at])),
            name_weight: u16::from_le_bytes([bytes[8], bytes[9]]),
            head_length: u16::from_le_bytes([bytes[10], bytes[11]]),
            body_length: u16::from_le_bytes([bytes[12], bytes[13]]),
        }
    }
}

impl Posting {
    pub fn to_bytes(self) -> [u8; 4] {
        let [low, high] = self.record.to_le_bytes();
        [low, high, u8::from(self.in_name) << 7 | self.in_description, self.in_body]
    }

    pub fn from_bytes(&[low, high, head, in_body]: &[u8; 4]) -> Self {
        let record = u16::from_le_bytes([low, high]);
        Self { record, in_name: head >> 7 == 1, in_description: head & 0x7f, in_body }
    }
}

/// The id and the postings of each term in a bucket.
fn terms_in(mut bucket: &[u8]) -> impl Iterator<Item = (u64, &[[u8; 4]])> {
    std::iter::from_fn(move || {
        let (id, rest) = bucket.split_first_chunk()?;
        let (count, rest) = rest.split_first_chunk()?;
        let length = 4 * usize::from(u16::from_le_bytes(*count));
        let (postings, rest) = rest.split_at_checked(length)?;
        bucket = rest;
        Some((u64::from_le_bytes(*id), postings.as_chunks().0))
    })
}

/// The bucket that holds `term`. A greater id never has an earlier bucket.
fn bucket_of(term: u64, buckets: usize) -> usize {
    ((u128::from(term) * buckets as u128) >> 64) as usize
}

fn checksum(bytes: &[u8], seed: usize) -> usize {
    xxh3_64_with_seed(bytes, seed as u64) as u32 as usize
}

/// Writes three numbers as `u32`, as the header and each slot of the directory have them.
fn put(bytes: &mut [u8], offset: usize, numbers: [usize; 3]) {
    let numbers = numbers.map(|number| (number as u32).to_le_bytes());
    bytes[offset..offset + 12].copy_from_slice(numbers.as_flattened());
}

/// Reads what [`put`] wrote.
fn numbers(bytes: &[u8]) -> [usize; 3] {
    std::array::from_fn(|at| u32::from_le_bytes(bytes.as_chunks().0[at]) as usize)
}
