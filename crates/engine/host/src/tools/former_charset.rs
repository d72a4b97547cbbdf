//! Remembers the encoding of a file that a change has left all ASCII.
//!
//! Such a file no longer shows its encoding, and would become UTF-8 at its next accent.

use std::fs;
use std::path::{Path, PathBuf};

use gremio_catalog::Places;
use gremio_sys::encoding::Charset;
use gremio_sys::{files, text};

fn note_for(real: &Path, places: &Places) -> PathBuf {
    let name = text::fingerprint([real.as_os_str().as_encoded_bytes()], 32);
    places.data.join("encodings").join(name)
}

/// The encoding of a file that holds `bytes`.
pub(super) fn of(real: &Path, bytes: &[u8], places: &Places) -> Charset {
    let remembered = || Charset::named(&fs::read_to_string(note_for(real, places)).ok()?);
    if bytes.is_ascii()
        && let Some(charset) = remembered()
    {
        return charset;
    }
    Charset::of(bytes)
}

/// Notes that `bytes` were written in `charset`. A data folder that is full or read-only is no
/// reason to fail the write.
pub(super) fn note(real: &Path, bytes: &[u8], charset: Charset, places: &Places) {
    let note = note_for(real, places);
    if bytes.is_ascii() && !charset.is_utf8() {
        let _ = files::replace(&note, charset.name(), files::Mode::Private);
    } else {
        let _ = fs::remove_file(note);
    }
}
