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

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

pub(super) const EXTENSION: &str = "words";
pub(super) const MOST_ITEMS: usize = u16::MAX as usize;
const HEADER: usize = 12;
const RECORD: usize = 14;
const SLOT: usize = 12;
const TERMS_IN_BUCKET: usize = 4;

/// One item.
#[derive(Clone, Copy)]
pub(super) struct Record {
    pub key: u64,
    /// The specificity of the name's terms together, in hundredths.
    pub name_weight: u16,
    /// In terms.
    pub head_length: u16,
    pub body_length: u16,
}

/// How often a term occurs in one item.
#[derive(Clone, Copy, Default)]
pub(super) struct Posting {
    pub record: u16,
    pub in_name: bool,
    /// At most 127.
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
    /// `terms` is sorted by id, and gives each term's postings as [`Posting::to_bytes`] does.
    pub fn new(records: Vec<Record>, terms: &[(u64, Vec<[u8; 4]>)]) -> Self {
        let buckets = terms.len() / TERMS_IN_BUCKET + 1;
        let directory = HEADER + records.len() * RECORD;
        let postings: usize = terms.iter().map(|(_, postings)| 10 + 4 * postings.len()).sum();
        let mut bytes = Vec::with_capacity(directory + buckets * SLOT + postings);
        bytes.resize(HEADER, 0);
        for record in &records {
            bytes.extend(record.key.to_le_bytes());
            let numbers = [record.name_weight, record.head_length, record.body_length];
            bytes.extend(numbers.into_iter().flat_map(u16::to_le_bytes));
        }
        let sum = checksum(&bytes[HEADER..], buckets);
        put(&mut bytes, 0, [records.len(), buckets, sum]);
        bytes.resize(directory + buckets * SLOT, 0);
        let mut terms = terms.iter().peekable();
        for bucket in 0..buckets {
            let start = bytes.len();
            while let Some((id, postings)) = terms.next_if(|it| bucket_of(it.0, buckets) == bucket)
            {
                bytes.extend(id.to_le_bytes());
                bytes.extend((postings.len() as u16).to_le_bytes());
                bytes.extend(postings.as_flattened());
            }
            let slot = [start, bytes.len() - start, checksum(&bytes[start..], bucket)];
            put(&mut bytes, directory + bucket * SLOT, slot);
        }
        Self { storage: Storage::Memory(bytes), records, buckets, damaged: false.into() }
    }

    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let length = file.metadata()?.len() as usize;
        let storage = Storage::Disk { file, length, path: path.into() };
        let read = || {
            let [count, buckets, sum] = numbers(&storage.read(0, HEADER)?);
            let bytes = storage.read(HEADER, count * RECORD)?;
            let record = |it: &[u8; RECORD]| Record {
                key: u64::from_le_bytes(std::array::from_fn(|at| it[at])),
                name_weight: u16::from_le_bytes([it[8], it[9]]),
                head_length: u16::from_le_bytes([it[10], it[11]]),
                body_length: u16::from_le_bytes([it[12], it[13]]),
            };
            let records = bytes.as_chunks().0.iter().map(record).collect();
            (checksum(&bytes, buckets) == sum).then_some((records, buckets))
        };
        let (records, buckets) = read().ok_or(io::ErrorKind::InvalidData)?;
        Ok(Self { storage, records, buckets, damaged: false.into() })
    }

    /// The file appears whole or not at all, under a name that follows from its content.
    pub fn save(&self, folder: &Path) -> io::Result<Self> {
        let Storage::Memory(bytes) = &self.storage else {
            return Err(io::ErrorKind::AlreadyExists.into());
        };
        fs::create_dir_all(folder)?;
        let path = folder.join(format!("{:016x}.{EXTENSION}", xxh3_64(bytes)));
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        let storage = Storage::Disk { file: file.persist(&path)?, length: bytes.len(), path };
        let records = self.records.clone();
        Ok(Self { storage, records, buckets: self.buckets, damaged: false.into() })
    }

    pub fn path(&self) -> Option<&Path> {
        match &self.storage {
            Storage::Memory(_) => None,
            Storage::Disk { path, .. } => Some(path),
        }
    }

    /// Processes that have it open can still read it.
    pub fn delete(&self) {
        if let Some(path) = self.path() {
            let _ = fs::remove_file(path);
        }
    }

    pub fn is_damaged(&self) -> bool {
        self.damaged.load(Ordering::Relaxed)
    }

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

    /// A damaged bucket reads as empty, and condemns the whole segment.
    fn bucket(&self, bucket: usize) -> Cow<'_, [u8]> {
        let read = || {
            let slot = HEADER + self.records.len() * RECORD + bucket * SLOT;
            let [start, length, sum] = numbers(&self.storage.read(slot, SLOT)?);
            self.storage.read(start, length).filter(|bytes| checksum(bytes, bucket) == sum)
        };
        read().unwrap_or_else(|| {
            if !self.damaged.swap(true, Ordering::Relaxed) {
                self.delete();
            }
            Cow::default()
        })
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

fn terms_in(mut bucket: &[u8]) -> impl Iterator<Item = (u64, &[[u8; 4]])> {
    std::iter::from_fn(move || {
        let (id, rest) = bucket.split_first_chunk()?;
        let (count, rest) = rest.split_first_chunk()?;
        let postings;
        (postings, bucket) = rest.split_at_checked(4 * usize::from(u16::from_le_bytes(*count)))?;
        Some((u64::from_le_bytes(*id), postings.as_chunks().0))
    })
}

/// Keeps the order of ids.
fn bucket_of(term: u64, buckets: usize) -> usize {
    ((u128::from(term) * buckets as u128) >> 64) as usize
}

fn checksum(bytes: &[u8], seed: usize) -> usize {
    xxh3_64_with_seed(bytes, seed as u64) as u32 as usize
}

fn put(bytes: &mut [u8], offset: usize, numbers: [usize; 3]) {
    let numbers = numbers.map(|number| (number as u32).to_le_bytes());
    bytes[offset..offset + 12].copy_from_slice(numbers.as_flattened());
}

fn numbers(bytes: &[u8]) -> [usize; 3] {
    std::array::from_fn(|at| u32::from_le_bytes(bytes.as_chunks().0[at]) as usize)
}
