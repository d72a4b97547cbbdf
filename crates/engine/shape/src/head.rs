//! The start of a text file, and counts for the whole that are scaled from it.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use gremio_sys::encoding::Charset;
use gremio_sys::text;

use crate::budget::counted;

/// Counts are exact for a file up to this size.
const MAX_BYTES: u64 = 8 << 20;
const PROBES: u64 = 64;
const PROBE_BYTES: usize = 64 << 10;

/// The start of a text file, which is all of a file that is not large.
pub(crate) struct Head {
    /// The text, with `\n` line ends. In a longer file it stops at the end of a line, if there is
    /// one.
    pub text: String,
    pub lines: u64,
    /// The file's lines for each line of `text`; `None` when `text` is the whole file.
    scale: Option<f64>,
    pub charset: Charset,
}

/// Reads enough bytes to tell a format by.
pub(crate) fn start(path: &Path) -> io::Result<Vec<u8>> {
    first_bytes(&File::open(path)?, 512)
}

fn first_bytes(file: &File, count: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.take(count).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Head {
    /// Reads the start of a file of `size` bytes. Returns `None` for binary data.
    pub fn read(path: &Path, size: u64) -> io::Result<Option<Self>> {
        let file = File::open(path)?;
        let bytes = first_bytes(&file, MAX_BYTES)?;
        let charset =
            if size > MAX_BYTES { Charset::of_start(&bytes) } else { Charset::of(&bytes) };
        let Some(mut text) = text::decode_as(charset, &bytes) else { return Ok(None) };
        let mut scale = None;
        if size > MAX_BYTES {
            match text.rfind('\n') {
                Some(end) if text.len() - end < 1 << 20 => text.truncate(end + 1),
                _ => text.truncate(text.trim_end_matches('\u{fffd}').len()),
            }
            scale = Some(1.0 + line_ends_past_head(&file, size)? / line_ends(&bytes).max(1.0));
        }
        let lines = memchr::memchr_iter(b'\n', text.as_bytes()).count() as u64
            + u64::from(!text.is_empty() && !text.ends_with('\n'));
        Ok(Some(Self { text, lines, scale, charset }))
    }

    pub fn is_whole(&self) -> bool {
        self.scale.is_none()
    }

    /// How many the file has of something that `text` has `seen` of.
    pub fn count(&self, seen: u64, noun: &str) -> String {
        match self.scale {
            None => counted(seen, noun),
            Some(scale) => estimated((seen as f64 * scale) as u64, noun),
        }
    }

    /// A last line for the shape if `text` is not the whole file, or else nothing.
    pub fn partial_note(&self) -> String {
        let (_, note) = self.up_to(usize::MAX);
        note
    }

    /// Whole lines of at most `bytes`, and a last line for the shape if that is not all.
    pub fn up_to(&self, bytes: usize) -> (&str, String) {
        let mut part = &self.text[..self.text.floor_char_boundary(bytes)];
        if part.len() == self.text.len() && self.is_whole() {
            return (part, String::new());
        }
        part = part.rfind('\n').map_or(part, |end| &part[..=end]);
        (part, format!("\nOnly the first {} were examined.", text::size(part.len() as u64)))
    }
}

/// Words an estimate with three significant digits, so that nobody takes it for a count.
pub(crate) fn estimated(count: u64, noun: &str) -> String {
    let unit = 10u64.pow(count.max(1).ilog10().saturating_sub(2));
    format!("about {} (estimated)", counted(count.saturating_add(unit / 2) / unit * unit, noun))
}

fn line_ends(bytes: &[u8]) -> f64 {
    memchr::memchr2_iter(b'\n', b'\r', bytes).count() as f64
}

/// Estimates the line ends in the rest of the file. Probes are spread over it, since lines often
/// grow along a file.
fn line_ends_past_head(file: &File, size: u64) -> io::Result<f64> {
    let rest = size - MAX_BYTES;
    let mut probe = vec![0; PROBE_BYTES];
    let mut ends = 0.0;
    let mut read = 0;
    for index in 0..PROBES {
        let length = file.read_at(&mut probe, MAX_BYTES + rest / PROBES * index)?;
        ends += line_ends(&probe[..length]);
        read += length;
    }
    Ok(ends * rest as f64 / read.max(1) as f64)
}
