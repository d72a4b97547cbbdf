//! Keeps the Q8_0 form of a model's 16-bit matrices, so that they are quantised only once.
//!
//! Each matrix is a GGUF file of its own, so an interrupted first start loses nothing. The folder
//! is only a cache: a file that is missing, damaged or cannot be written costs time and no more.

use std::fs::{self, File};
use std::hash::{Hash, Hasher};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use candle_core::quantized::{QTensor, gguf_file};
use candle_core::{Device, Result};
use gremio_sys::files::{Draft, Mode};
use xxhash_rust::xxh3::Xxh3;

use super::Location;

pub(super) struct QuantisedCache {
    /// This folder is named after the model's path, and holds one folder for the present state of
    /// its files.
    model_folder: PathBuf,
    version: String,
}

impl QuantisedCache {
    pub fn new(folder: &Path, location: &Location) -> Option<Self> {
        let mut stamps = Vec::new();
        for file in location.weight_files() {
            let metadata = fs::metadata(file).ok()?;
            stamps.push((metadata.len(), metadata.modified().ok()?));
        }
        let path = fs::canonicalize(location.weight_files().first()?).ok()?;
        Some(Self { model_folder: folder.join(digest(path)), version: digest(stamps) })
    }

    pub fn read(&self, name: &str) -> Option<QTensor> {
        let mut file = File::open(self.path(name)).ok()?;
        gguf_file::Content::read(&mut file).ok()?.tensor(&mut file, name, &Device::Cpu).ok()
    }

    /// Stores one matrix, and deletes what was stored for other versions of the model.
    pub fn write(&self, name: &str, tensor: &QTensor) -> Result<()> {
        let folder = self.model_folder.join(&self.version);
        fs::create_dir_all(&folder)?;
        for other in fs::read_dir(&self.model_folder)?.flatten() {
            if other.path() != folder {
                fs::remove_dir_all(other.path())?;
            }
        }
        let draft = Draft::new(&self.path(name), Mode::Private)?;
        let mut writer = BufWriter::new(draft.as_file());
        gguf_file::write(&mut writer, &[], &[(name, tensor)])?;
        writer.flush()?;
        drop(writer);
        draft.commit()?;
        Ok(())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.model_folder.join(&self.version).join(format!("{name}.gguf"))
    }
}

fn digest(value: impl Hash) -> String {
    let mut hasher = Xxh3::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}
