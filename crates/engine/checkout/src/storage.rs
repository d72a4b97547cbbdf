//! The two kinds of file in a turn's folder: records, and packs of saved contents.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use gremio_sys::files::{self, Mode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::CheckoutError;
use crate::state::Stat;

/// Records do not describe themselves, so this changes whenever one of their types does.
const VERSION: &[u8] = b"gremio undo 1\n";

/// Writes a record whole or not at all, and waits for the disk.
pub(crate) fn save(path: &Path, record: &impl Serialize) -> Result<(), CheckoutError> {
    write(path, record, true)
}

pub(crate) fn write(path: &Path, record: &impl Serialize, sync: bool) -> Result<(), CheckoutError> {
    let write = || {
        let bytes = postcard::to_extend(record, VERSION.to_vec()).map_err(io::Error::other)?;
        if sync {
            files::replace(path, bytes, Mode::Private)
        } else {
            files::replace_cached(path, bytes)
        }
    };
    write().map_err(CheckoutError::io("write", path))
}

pub(crate) fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, CheckoutError> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        other => other.map_err(CheckoutError::io("read", path))?,
    };
    let record = bytes.strip_prefix(VERSION).and_then(|body| postcard::from_bytes(body).ok());
    record.map(Some).ok_or_else(|| CheckoutError::Damaged(path.to_owned()))
}

/// The time by the clock that stamps files, in nanoseconds.
pub(crate) fn clock(folder: &Path) -> Result<i64, CheckoutError> {
    let stamp = tempfile::tempfile_in(folder).and_then(|file| file.metadata());
    Ok(Stat::from(&stamp.map_err(CheckoutError::io("write in", folder))?).modified)
}

/// Where one content lies in a pack.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Span {
    start: u64,
    length: usize,
}

/// Contents laid end to end, which is much faster than a file for each.
pub(crate) struct PackWriter {
    path: PathBuf,
    file: BufWriter<File>,
    pub length: u64,
}

impl PackWriter {
    pub fn create(path: &Path) -> Result<Self, CheckoutError> {
        let file = File::create(path).map_err(CheckoutError::io("create", path))?;
        Ok(Self { path: path.to_owned(), file: BufWriter::new(file), length: 0 })
    }

    /// Goes on at the end of a pack, which need not exist.
    pub fn extend(path: &Path) -> Result<Self, CheckoutError> {
        let open = || {
            let file = File::options().append(true).create(true).open(path)?;
            let length = file.metadata()?.len();
            Ok(Self { path: path.to_owned(), file: BufWriter::new(file), length })
        };
        open().map_err(CheckoutError::io("open", path))
    }

    pub fn add(&mut self, mut content: impl Read) -> Result<Span, CheckoutError> {
        let copied = io::copy(&mut content, &mut self.file);
        let length = copied.map_err(CheckoutError::io("write", &self.path))?;
        let span = Span { start: self.length, length: length as usize };
        self.length += length;
        Ok(span)
    }

    /// Waits for the disk, since the pack may soon hold the only copy of a file.
    pub fn close(mut self) -> Result<(), CheckoutError> {
        let stored = self.file.flush().and_then(|()| self.file.get_ref().sync_data());
        stored.map_err(CheckoutError::io("write", &self.path))
    }
}

pub(crate) fn read_span(pack: &Path, span: Span) -> Result<Vec<u8>, CheckoutError> {
    let mut content = vec![0; span.length];
    let read = File::open(pack).and_then(|file| file.read_exact_at(&mut content, span.start));
    read.map(|()| content).map_err(CheckoutError::io("read", pack))
}
