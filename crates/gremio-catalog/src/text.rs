//! Reading and writing the text files that hold definitions and settings, and values as text.

use std::borrow::Cow;
use std::error::Error;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::Problem;
use crate::encoding::Charset;

/// The largest definition, instruction or settings file.
pub const MAX_FILE_BYTES: u64 = 512 * 1024;

/// Reads a text file of at most [`MAX_FILE_BYTES`], with `\n` line ends and no byte order mark.
pub fn read(path: &Path) -> Result<String, Problem> {
    let unreadable = |error: io::Error| {
        Problem::error(
            path,
            "unreadable",
            format!("cannot be read: {error}; check its permissions"),
        )
    };
    let metadata = fs::metadata(path).map_err(unreadable)?;
    if !metadata.is_file() {
        return Err(Problem::error(path, "not-a-file", "is not a regular file; make it one"));
    }
    if metadata.len() > MAX_FILE_BYTES {
        let (size, limit) = (size(metadata.len()), size(MAX_FILE_BYTES));
        let fix = "move the bulk to side files";
        let message = format!("is too large: {size}, and the limit is {limit}; {fix}");
        return Err(Problem::error(path, "too-large", message));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    let file = File::open(path).map_err(unreadable)?;
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes).map_err(unreadable)?;
    decode(&bytes)
        .ok_or_else(|| Problem::error(path, "binary", "is a binary file; save it as UTF-8 text"))
}

/// Text in any encoding, with `\n` line ends and no byte order mark; `None` for binary data.
pub fn decode(bytes: &[u8]) -> Option<String> {
    decode_as(Charset::of(bytes), bytes)
}

/// The same, for a caller that also needs to know the charset.
pub fn decode_as(charset: Charset, bytes: &[u8]) -> Option<String> {
    let text = charset.decode(bytes);
    (!text.contains('\0')).then(|| with_line_feeds(&text).into_owned())
}

/// `text` with every line end as `\n`.
pub fn with_line_feeds(text: &str) -> Cow<'_, str> {
    if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        text.into()
    }
}

/// Replaces a file that only its owner may read, so that a crash leaves the old text or the new.
pub fn write_private(path: &Path, text: &str) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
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
    let old = match path.exists() {
        true => read(path).map_err(|problem| io::Error::other(problem.message))?,
        false => String::new(),
    };
    write_private(path, &change(&old)?)
}

pub fn size(bytes: u64) -> String {
    match bytes {
        0..1024 => format!("{bytes} bytes"),
        1024..0x10_0000 => format!("{} KiB", bytes.div_ceil(1 << 10)),
        0x10_0000..0x4000_0000 => format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20)),
        _ => format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30)),
    }
}

/// `text` on one line, cut to `limit` characters.
pub fn one_line(text: &str, limit: usize) -> String {
    let mut line = String::new();
    for word in text.split_whitespace() {
        if line.len() > limit.saturating_mul(4) {
            break;
        }
        line.extend([if line.is_empty() { "" } else { " " }, word]);
    }
    if line.chars().nth(limit).is_none() {
        return line;
    }
    line.chars().take(limit.saturating_sub(1)).chain(['…']).collect()
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// 64 hexadecimal digits.
pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex(&Sha256::digest(bytes))
}

/// A name for a list of texts, of up to 64 hexadecimal `digits`. Where each part ends counts too.
pub fn fingerprint<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>, digits: usize) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.as_ref().len() as u64).to_le_bytes());
        hash.update(part);
    }
    hex(&hash.finalize())[..digits].into()
}

/// `12,345`
pub fn thousands(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", thousands(number / 1000), number % 1000),
    }
}

/// `1 file`, `2 files`
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `error: its cause: the cause of that`
pub fn with_causes(error: impl Error) -> String {
    messages(&error).join(": ")
}

/// What the innermost cause says.
pub fn root_cause(error: impl Error) -> String {
    messages(&error).pop().unwrap_or_default()
}

fn messages(error: &dyn Error) -> Vec<String> {
    std::iter::successors(Some(error), |&it| it.source()).map(ToString::to_string).collect()
}

pub(crate) fn starts_with_bom(path: &Path) -> bool {
    let mut start = [0; 3];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == "\u{feff}".as_bytes()
}
