//! Images, and writes that never leave half a file.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use base64::Engine;
use gremio_agent::ThreadId;
use gremio_catalog::{Places, file_names};
use gremio_llm::Content;
use gremio_sys::files::{Draft, Mode, create_private_folder};
use gremio_sys::text;

use crate::Sqlite;
use crate::store::drafts;

/// Five million bytes once encoded, which is the strictest provider's limit.
const MAX_IMAGE_BYTES: usize = 3_750_000;
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

#[derive(Debug, thiserror::Error)]
pub enum ImageError {
    #[error("the image is over the limit of {}; scale it down", text::size(MAX_IMAGE_BYTES as u64))]
    TooLarge,
    #[error(transparent)]
    Unreadable(#[from] io::Error),
}

impl From<ImageError> for gremio_agent::ToolError {
    fn from(error: ImageError) -> Self {
        error.to_string().into()
    }
}

fn image_type(bytes: &[u8]) -> Option<&'static str> {
    // The library takes any text that starts with "GIF" for one.
    let is_sure = |kind: &&str| *kind != "image/gif" || bytes.starts_with(b"GIF8");
    infer::get(bytes)
        .map(|kind| kind.mime_type())
        .filter(|kind| IMAGE_TYPES.contains(kind))
        .filter(is_sure)
}

/// The image that `bytes` are, if they are one.
pub fn image_of(bytes: &[u8]) -> Result<Option<Content>, ImageError> {
    let Some(media_type) = image_type(bytes) else { return Ok(None) };
    if bytes.len() > MAX_IMAGE_BYTES {
        return Err(ImageError::TooLarge);
    }
    let data = base64::engine::general_purpose::STANDARD.encode(bytes);
    Ok(Some(Content::Image { media_type: media_type.into(), data }))
}

pub(crate) fn image(path: &Path) -> Result<Option<Content>, ImageError> {
    let read = || {
        let mut file = File::open(path)?;
        let mut bytes = Vec::new();
        (&mut file).take(64).read_to_end(&mut bytes)?;
        if image_type(&bytes).is_some() {
            file.take(MAX_IMAGE_BYTES as u64).read_to_end(&mut bytes)?;
        }
        Ok::<_, io::Error>(bytes)
    };
    // Opening a pipe would block.
    if path.is_file() { image_of(&read()?) } else { Ok(None) }
}

/// Keeps every other agent and gremio from changing the file at `real` until it is dropped. Without
/// it, as when the data folder is read-only, the check of [`replace_if`] still catches most of
/// them.
pub(crate) fn lock(places: &Places, real: &Path) -> Option<File> {
    // A change replaces the file, so the lock is on another. Many files share each of those.
    let folder = Sqlite::folder(places).join("locks");
    create_private_folder(&folder).ok()?;
    let name = text::fingerprint([real.as_os_str().as_encoded_bytes()], 2);
    let file = File::create(folder.join(name)).ok()?;
    file.lock().ok()?;
    Some(file)
}

/// Replaces or creates the file at `real`, which has no links. It keeps its mode, its owner and its
/// extended attributes.
pub(crate) fn write_atomically(places: &Places, real: &Path, bytes: &[u8]) -> io::Result<()> {
    replace_if(places, real, bytes, || true).map(drop)
}

/// The same, unless `is_wanted` says no at the last moment. Returns what it said.
pub(crate) fn replace_if(
    places: &Places,
    real: &Path,
    bytes: &[u8],
    is_wanted: impl FnOnce() -> bool,
) -> io::Result<bool> {
    let old = fs::metadata(real).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return Err(io::Error::other("it is not a regular file"));
    }
    let folder = real.parent().unwrap_or(Path::new("/"));
    fs::create_dir_all(folder)?;
    let name = format!("{}{}", drafts::PREFIX, ThreadId::random());
    // A data folder that is full or read-only is no reason to refuse the write.
    let _note = drafts::note(places, &folder.join(&name));
    let mut draft = Draft::named(real, &name, Mode::Kept)?;
    draft.write_all(bytes)?;
    draft.sync()?;
    if !is_wanted() {
        return Ok(false);
    }
    draft.commit_unsynced()?;
    Ok(true)
}

/// Whether most lines of a text end in CRLF.
pub(crate) fn uses_crlf(text: &str) -> bool {
    2 * text.matches("\r\n").count() > text.matches('\n').count()
}

/// Why `path` could not be opened, with the names beside it that may have been meant.
pub(crate) fn explain(path: &Path, shown: &str, error: &io::Error) -> String {
    if error.kind() != io::ErrorKind::NotFound {
        return format!("Cannot use {shown}: {error}.");
    }
    let entries =
        path.parent().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten();
    let names: Vec<String> =
        entries.take(5000).map(|entry| file_names::composed(entry.file_name().as_ref())).collect();
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    match gremio_catalog::near_misses(names.iter().map(String::as_str), &name)[..] {
        [] => format!("{shown} does not exist."),
        ref near => format!("{shown} does not exist. Beside it are: {}.", near.join(", ")),
    }
}
