//! Reading and writing the text files that hold definitions and settings.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use gremio_sys::files::{self, Mode};
use gremio_sys::text::{decode, size};

use crate::Problem;

/// The largest definition, instruction or settings file.
pub const MAX_FILE_BYTES: u64 = 512 * 1024;

/// Reads a text file of at most [`MAX_FILE_BYTES`], and gives it `\n` line ends and no byte order
/// mark.
pub fn read(path: &Path) -> Result<String, Problem> {
    let unreadable = |error: io::Error| {
        let message = format!("cannot be read: {error}; check its permissions");
        Problem::error(path, "unreadable", message)
    };
    let metadata = fs::metadata(path).map_err(unreadable)?;
    if !metadata.is_file() {
        return Err(Problem::error(path, "not-a-file", "is not a regular file; make it one"));
    }
    if metadata.len() > MAX_FILE_BYTES {
        let message = format!(
            "is too large: {}, and the limit is {}; move the bulk to side files",
            size(metadata.len()),
            size(MAX_FILE_BYTES)
        );
        return Err(Problem::error(path, "too-large", message));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    let file = File::open(path).map_err(unreadable)?;
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes).map_err(unreadable)?;
    decode(&bytes)
        .ok_or_else(|| Problem::error(path, "binary", "is a binary file; save it as UTF-8 text"))
}

/// Changes a private file under a lock, so that two gremios at once both have their way.
pub fn update_private(
    path: &Path,
    change: impl FnOnce(&str) -> io::Result<String>,
) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let lock = File::open(folder)?;
    lock.lock()?;
    let old = if path.exists() {
        read(path).map_err(|problem| io::Error::other(problem.message))?
    } else {
        String::new()
    };
    files::replace(path, change(&old)?, Mode::Private)
}

pub(crate) fn starts_with_bom(path: &Path) -> bool {
    let mut start = [0; 3];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == "\u{feff}".as_bytes()
}
