//! Opens a PDF within limits of time and memory.

use std::cell::Cell;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{fs, thread};

use lopdf::{DecompressError, Dictionary, Document, LoadOptions, Object, ObjectId};

use crate::ContentError;

const MAX_FILE_BYTES: u64 = 64 << 20;
/// What one stream, or the content of one page, may unpack to.
pub(super) const MAX_STREAM_BYTES: usize = 8 << 20;
/// What the objects of a document may take in memory.
const MAX_LOADED_BYTES: usize = 512 << 20;
/// An object is charged only once it is parsed, when each of its values takes over 100 bytes. This
/// bounds their number beforehand. A packed stream has one separator in some 20 bytes.
const MAX_SEPARATORS: usize = 6 << 20;
const TIME_LIMIT: Duration = Duration::from_secs(20);
/// The library's parser recurses once for each level of nesting, up to 100.
const STACK_BYTES: usize = 32 << 20;

/// What is left for loading a document.
#[derive(Clone, Copy)]
struct Allowance {
    bytes: usize,
    deadline: Instant,
}

thread_local! {
    /// The library's filter is a plain function, which can hold no state. This is `None` once the
    /// allowance is spent.
    static ALLOWANCE: Cell<Option<Allowance>> = const { Cell::new(None) };
}

pub(super) struct Pdf {
    pub document: Document,
    pub pages: Vec<ObjectId>,
    deadline: Instant,
}

/// Opens the PDF and does `work` with it, on a thread of its own. That survives a panic, and lets
/// the caller leave even if the library is stuck between two looks at the clock.
pub(super) fn with(
    path: &Path,
    work: impl FnOnce(&Pdf) -> Result<String, ContentError> + Send + 'static,
) -> Result<String, ContentError> {
    if fs::metadata(path)?.len() > MAX_FILE_BYTES {
        return Err(ContentError::LargePdf);
    }
    let bytes = fs::read(path)?;
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().name("pdf".into()).stack_size(STACK_BYTES).spawn(move || {
        // Nobody listens once the time is up.
        let _ = sender.send(Pdf::open(&bytes).and_then(|pdf| work(&pdf)));
    })?;
    match receiver.recv_timeout(TIME_LIMIT + Duration::from_secs(5)) {
        Ok(result) => result,
        Err(RecvTimeoutError::Timeout) => Err(ContentError::LargePdf),
        Err(RecvTimeoutError::Disconnected) => Err(ContentError::Panicked),
    }
}

impl Pdf {
    fn open(bytes: &[u8]) -> Result<Self, ContentError> {
        let deadline = Instant::now() + TIME_LIMIT;
        let is_separator = |byte: &&u8| {
            byte.is_ascii_whitespace()
                || matches!(byte, 0 | b'/' | b'(' | b'<' | b'[' | b'-' | b'.')
        };
        if bytes.iter().filter(is_separator).nth(MAX_SEPARATORS).is_some() {
            return Err(ContentError::LargePdf);
        }
        // The second try finds the objects without the file's index of them, which may be wrong.
        for force_reconstruct in [false, true] {
            ALLOWANCE.set(Some(Allowance { bytes: MAX_LOADED_BYTES, deadline }));
            let options = LoadOptions {
                filter: Some(admit),
                force_reconstruct,
                ..LoadOptions::with_max_decompressed_size(MAX_STREAM_BYTES)
            };
            let document = match Document::load_mem_with_options(bytes, options) {
                _ if ALLOWANCE.get().is_none() => return Err(ContentError::LargePdf),
                Ok(document) => document,
                Err(error) if is_too_large(&error) => return Err(ContentError::LargePdf),
                Err(lopdf::Error::InvalidPassword | lopdf::Error::Decryption(_)) => {
                    return Err(ContentError::EncryptedPdf);
                }
                Err(_) => continue,
            };
            // The library has decrypted a file that opens without a password.
            if document.trailer.has(b"Encrypt") {
                return Err(ContentError::EncryptedPdf);
            }
            let pages: Vec<ObjectId> = document.get_pages().into_values().collect();
            if !pages.is_empty() {
                return Ok(Self { document, pages, deadline });
            }
        }
        Err(ContentError::DamagedPdf)
    }

    pub fn is_out_of_time(&self) -> bool {
        Instant::now() > self.deadline
    }

    pub fn title(&self) -> Option<String> {
        let info = self.dictionary(&self.document.trailer, b"Info")?;
        self.text(info, b"Title")
    }

    /// What `object` refers to, or else the object itself.
    pub fn resolve<'a>(&'a self, object: &'a Object) -> &'a Object {
        self.document.dereference(object).map_or(&Object::Null, |(_, object)| object)
    }

    /// The value of `key`, which is null if there is none.
    pub fn get<'a>(&'a self, owner: &'a Dictionary, key: &[u8]) -> &'a Object {
        owner.get(key).map_or(&Object::Null, |object| self.resolve(object))
    }

    pub fn dictionary<'a>(&'a self, owner: &'a Dictionary, key: &[u8]) -> Option<&'a Dictionary> {
        self.get(owner, key).as_dict().ok()
    }

    pub fn array<'a>(&'a self, owner: &'a Dictionary, key: &[u8]) -> &'a [Object] {
        self.get(owner, key).as_array().map_or(&[], Vec::as_slice)
    }

    pub fn name<'a>(&'a self, owner: &'a Dictionary, key: &[u8]) -> &'a [u8] {
        self.get(owner, key).as_name().unwrap_or_default()
    }

    pub fn number(&self, object: &Object) -> Option<f32> {
        self.resolve(object).as_float().ok()
    }

    /// A string or a name that is not blank.
    pub fn text(&self, owner: &Dictionary, key: &[u8]) -> Option<String> {
        let text = match self.get(owner, key) {
            Object::Name(name) => String::from_utf8_lossy(name).into_owned(),
            other => lopdf::decode_text_string(other).ok()?,
        };
        Some(text).filter(|text| !text.trim().is_empty())
    }
}

fn is_too_large(error: &lopdf::Error) -> bool {
    matches!(error, lopdf::Error::Decompress(DecompressError::MemoryLimitExceeded { .. }))
}

/// Charges an object to the allowance as it is loaded, and drops it if that is spent.
fn admit(id: ObjectId, object: &mut Object) -> Option<(ObjectId, Object)> {
    let allowance = ALLOWANCE.take().filter(|allowance| Instant::now() < allowance.deadline)?;
    if let Object::Stream(stream) = object {
        if stream.dict.get(b"Subtype").and_then(Object::as_name).is_ok_and(|kind| kind == b"Image")
        {
            stream.set_plain_content(vec![0]);
        } else if stream.dict.has_type(b"ObjStm") {
            // A stream of objects is charged as unpacked. The library reports one that fails.
            let _ = stream.decompress_with_limit(MAX_STREAM_BYTES);
        }
    }
    let bytes = allowance.bytes.checked_sub(weight(object))?;
    ALLOWANCE.set(Some(Allowance { bytes, ..allowance }));
    Some((id, object.clone()))
}

/// About how many bytes of memory an object takes.
fn weight(object: &Object) -> usize {
    let of_entries =
        |entries: &Dictionary| entries.iter().map(|(_, value)| weight(value)).sum::<usize>();
    let owned = match object {
        Object::Name(bytes) | Object::String(bytes, _) => bytes.len(),
        Object::Array(items) => items.iter().map(weight).sum(),
        Object::Dictionary(entries) => of_entries(entries),
        Object::Stream(stream) => of_entries(&stream.dict) + stream.content.len(),
        _ => 0,
    };
    size_of::<Object>() + owned
}
