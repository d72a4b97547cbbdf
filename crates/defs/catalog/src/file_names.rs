//! File names as text. A name on disk may be in a legacy encoding, or have its accents decomposed,
//! while people and models type composed UTF-8.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gremio_sys::encoding::Charset;
use unicode_normalization::UnicodeNormalization;

/// A path as text, which [`on_disk`] turns back into it.
pub fn spelled(path: &Path) -> Cow<'_, str> {
    if let Some(text) = path.to_str() {
        return text.into();
    }
    let names = path.as_os_str().as_bytes().split(|byte| *byte == b'/');
    let names: Vec<_> = names.map(|name| Charset::of(name).decode(name)).collect();
    names.join("/").into()
}

/// A path as it would be typed.
pub fn composed(path: &Path) -> String {
    spelled(path).nfc().collect()
}

/// The path that a typed one means. A name stays as it is if it exists as typed, or if it could
/// mean several.
pub fn on_disk(typed: &Path) -> PathBuf {
    if typed.as_os_str().is_ascii() {
        return typed.into();
    }
    let mut path = PathBuf::new();
    for name in typed {
        let is_plain = name.is_ascii() || path.join(name).symlink_metadata().is_ok();
        let stored = if is_plain { None } else { stored_name(&path, name) };
        path.push(stored.as_deref().unwrap_or(name));
    }
    path
}

fn stored_name(folder: &Path, typed: &OsStr) -> Option<OsString> {
    let wanted = composed(typed.as_ref());
    let is_meant = |name: &OsString| {
        if composed(name.as_ref()) == wanted {
            return true;
        }
        // A name is too short to be sure of its encoding, and a listing may have decoded it another
        // way.
        let (latin, _) = encoding_rs::WINDOWS_1252.decode_without_bom_handling(name.as_bytes());
        name.to_str().is_none() && (latin == wanted || name.to_string_lossy() == wanted)
    };
    let names = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.file_name());
    let mut meant = names.filter(|name| !name.is_ascii() && is_meant(name));
    let first = meant.next()?;
    meant.next().is_none().then_some(first)
}
