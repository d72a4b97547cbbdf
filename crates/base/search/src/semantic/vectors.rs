//! One model's vectors, cached by the text that they stand for.
//!
//! The file is a row of records of one size: a text's hash, its vector in bytes, and a checksum.
//! It only grows, so all projects share it, and work that was cut short is kept.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::{Embedder, ItemVectors, VectorError};
use crate::Item;
use crate::text::spaced;

const KEY_BYTES: usize = 16;
const CHECKSUM_BYTES: usize = 8;
/// How many texts are encoded between two saves.
const STEP: usize = 32;
const TEXT_BYTES: usize = 1024;

/// A direction, scaled so that its largest part is 127.
pub(super) type Vector = Arc<[i8]>;

/// All the vectors that one model has made, in memory and in a file.
pub struct VectorCache {
    embedder: Arc<dyn Embedder>,
    path: Option<PathBuf>,
    /// How much of the file has been read.
    offset: u64,
    known: HashMap<u128, Vector>,
    /// Why the last save failed, until someone has been told.
    unsaved: Option<VectorError>,
}

impl VectorCache {
    /// Reads nothing yet. With no `folder`, or one that cannot be written, vectors last as long as
    /// this value.
    pub fn open(embedder: Arc<dyn Embedder>, folder: Option<&Path>) -> Self {
        let model = format!("{} {}", embedder.id(), embedder.dimensions());
        let path =
            folder.map(|folder| folder.join(format!("{:016x}.vectors", xxh3_64(model.as_bytes()))));
        Self { embedder, path, offset: 0, known: HashMap::new(), unsaved: None }
    }

    /// Encodes the items that have no vector, and returns how many texts that took. `report` is
    /// told how many are done and how many there are, before each step and after the last.
    pub fn update(
        &mut self,
        items: &[impl Item],
        mut report: impl FnMut(usize, usize),
    ) -> Result<usize, VectorError> {
        let _ = self.read();
        let mut seen = HashSet::new();
        let is_new = |text: &String| !self.known.contains_key(&key(text)) && seen.insert(key(text));
        let mut texts: Vec<String> = items.iter().map(text).filter(is_new).collect();
        // Texts of like length make batches with little padding.
        texts.sort_by_key(String::len);
        for (step, batch) in texts.chunks(STEP).enumerate() {
            report(step * STEP, texts.len());
            // Another process may be doing the same work.
            let _ = self.read();
            let batch = batch.iter().filter(|text| !self.known.contains_key(&key(text)));
            self.encode(&batch.map(String::as_str).collect::<Vec<_>>())?;
        }
        report(texts.len(), texts.len());
        tracing::debug!(items = items.len(), encoded = texts.len(), "updated the vectors");
        Ok(texts.len())
    }

    /// The vectors that `items` have so far.
    pub fn item_vectors(&mut self, items: &[impl Item]) -> ItemVectors {
        let _ = self.read();
        let vectors = items.iter().map(|item| self.known.get(&key(&text(item))).cloned());
        ItemVectors::new(self.embedder.clone(), vectors)
    }

    /// Why some vectors are only in memory, if they are.
    pub fn take_unsaved(&mut self) -> Option<VectorError> {
        self.unsaved.take()
    }

    fn encode(&mut self, texts: &[&str]) -> Result<(), VectorError> {
        let vectors = super::item_vectors::embed(&*self.embedder, texts)?;
        let mut records = Vec::new();
        for (text, vector) in texts.iter().zip(vectors) {
            let largest =
                vector.iter().fold(f32::MIN_POSITIVE, |most, value| most.max(value.abs()));
            let vector: Vector =
                vector.iter().map(|value| (value / largest * 127.0).round() as i8).collect();
            let start = records.len();
            records.extend(key(text).to_le_bytes());
            records.extend(vector.iter().map(|value| value.cast_unsigned()));
            records.extend(xxh3_64(&records[start..]).to_le_bytes());
            self.known.insert(key(text), vector);
        }
        if let Some(path) = &self.path
            && let Err(source) = append(path, &records, self.record_size())
        {
            self.unsaved = Some(VectorError::Unwritable { path: path.clone(), source });
        }
        Ok(())
    }

    /// Takes in the records added since the last call, and skips damaged ones.
    fn read(&mut self) -> io::Result<()> {
        let Some(path) = &self.path else { return Ok(()) };
        let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
        file.seek(SeekFrom::Start(self.offset))?;
        let mut record = vec![0; self.record_size()];
        while file.read_exact(&mut record).is_ok() {
            self.offset += record.len() as u64;
            let (content, checksum) = record.split_at(record.len() - CHECKSUM_BYTES);
            if let Some((key, vector)) = content.split_first_chunk()
                && checksum == xxh3_64(content).to_le_bytes()
            {
                let vector = vector.iter().map(|byte| byte.cast_signed()).collect();
                self.known.insert(u128::from_le_bytes(*key), vector);
            }
        }
        Ok(())
    }

    fn record_size(&self) -> usize {
        KEY_BYTES + self.embedder.dimensions() + CHECKSUM_BYTES
    }
}

fn append(path: &Path, records: &[u8], size: usize) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    let mut file = File::options().create(true).append(true).open(path)?;
    file.lock()?;
    // Zeros fill out a record that was cut short, so that those after it stay in step.
    let length = file.metadata()?.len() as usize;
    file.write_all(&[&vec![0; length.next_multiple_of(size) - length], records].concat())
}

/// The text that is encoded for an item.
fn text(item: &impl Item) -> String {
    let mut text = format!("{}: {}", spaced(item.name()), item.description());
    text.truncate(text.floor_char_boundary(TEXT_BYTES));
    text
}

fn key(text: &str) -> u128 {
    xxh3_128(text.as_bytes())
}
