//! Cuts a device's bytes into clean lines, and keeps only the latest.

use std::collections::VecDeque;
use std::sync::LazyLock;

use regex::Regex;

const MAX_LINE_BYTES: usize = 2_000;
/// This many first lines are kept for good. A board prints a banner before its header, and a report
/// a title.
const HEAD_LINES: usize = 20;
const MAX_LINES: usize = 50_000;
const MAX_BYTES: usize = 4 << 20;

static COLOURS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\x1b\[[0-?]*[ -/]*[@-~]").expect("it is valid"));

/// The latest lines of a stream. Lines are numbered from 1, in the order in which they came.
#[derive(Default)]
pub(crate) struct Buffer {
    lines: VecDeque<Box<str>>,
    bytes: usize,
    /// The number of the latest line.
    pub total: u64,
    /// The first lines, among which may be one that names the columns of the rest.
    pub head: Vec<String>,
    /// The line that has not ended yet.
    pub partial: Vec<u8>,
    /// Whether the line under way was too long, so that the rest of it is passed over.
    is_cut: bool,
}

impl Buffer {
    /// Takes more bytes. A carriage return ends a line too, and empty lines are not kept.
    pub fn push(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let end = memchr::memchr2(b'\n', b'\r', bytes);
            let piece = &bytes[..end.unwrap_or(bytes.len())];
            if !self.is_cut {
                let room = MAX_LINE_BYTES - self.partial.len();
                self.partial.extend_from_slice(&piece[..piece.len().min(room)]);
                if piece.len() > room {
                    self.end_line(" [cut]");
                    self.is_cut = true;
                }
            }
            if end.is_some() {
                self.flush();
            }
            bytes = &bytes[end.map_or(bytes.len(), |at| at + 1)..];
        }
    }

    /// Ends the line that is under way. A device's prompt has no line end of its own.
    pub fn flush(&mut self) {
        self.end_line("");
        self.is_cut = false;
    }

    fn end_line(&mut self, ending: &str) {
        if self.partial.is_empty() {
            return;
        }
        let line = clean(&self.partial) + ending;
        self.partial.clear();
        if line.is_empty() {
            return;
        }
        if self.head.len() < HEAD_LINES {
            self.head.push(line.clone());
        }
        self.total += 1;
        self.bytes += line.len();
        self.lines.push_back(line.into());
        self.trim();
    }

    fn trim(&mut self) {
        while self.lines.len() > MAX_LINES.min(self.total as usize) || self.bytes > MAX_BYTES {
            self.bytes -= self.lines.pop_front().map_or(0, |line| line.len());
        }
    }

    /// Gives the latest line this number.
    pub fn renumber(&mut self, total: u64) {
        self.total = total;
        self.trim();
    }

    /// How many of the first lines are no longer held.
    pub fn dropped(&self) -> u64 {
        self.total - self.lines.len() as u64
    }

    /// The lines that it holds after line `after`, with their numbers.
    pub fn after(&self, after: u64) -> impl DoubleEndedIterator<Item = (u64, &str)> {
        let dropped = self.dropped();
        let skip = after.min(self.total).saturating_sub(self.dropped());
        self.lines
            .range(skip as usize..)
            .enumerate()
            .map(move |(at, line)| (dropped + skip + at as u64 + 1, &**line))
    }
}

/// `bytes` as text, with nothing that a terminal would take for a command.
pub(crate) fn clean(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    if bytes.iter().all(|byte| (b' '..=b'~').contains(byte)) {
        return text.into();
    }
    let text = COLOURS.replace_all(text.trim_start_matches('\u{feff}'), "");
    let is_odd = |c: char| {
        (c.is_control() && c != '\t')
            || matches!(c, '\u{fffd}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if text.chars().filter(|c| is_odd(*c)).count() * 3 > text.chars().count() {
        format!("[{} bytes that are not text]", bytes.len())
    } else {
        text.replace(is_odd, "\u{fffd}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_in_any_pieces_give_the_same_clean_bounded_lines() {
        let mut random = fastrand::Rng::with_seed(11);
        let long = vec![b'x'; MAX_LINE_BYTES - 1];
        let pieces: [&[u8]; 9] = [
            b"\n",
            b"\r\n",
            b"\r",
            "añ".as_bytes(),
            b"\x1b[31m",
            b"\x1b]0;",
            b"\0\xff",
            b"word",
            &long,
        ];
        for _ in 0..500 {
            let bytes: Vec<u8> = (0..random.usize(..40))
                .filter_map(|_| random.choice(pieces))
                .flatten()
                .copied()
                .collect();
            let [whole, split] = [usize::MAX, random.usize(1..50)].map(|size| {
                let mut buffer = Buffer::default();
                bytes.chunks(size).for_each(|chunk| buffer.push(chunk));
                buffer.flush();
                buffer.after(0).map(|(number, line)| (number, line.to_string())).collect::<Vec<_>>()
            });
            assert_eq!(whole, split);
            for (at, (number, line)) in whole.iter().enumerate() {
                assert_eq!(*number, at as u64 + 1);
                assert!(
                    !line.contains(char::is_control) && line.chars().count() <= MAX_LINE_BYTES + 6,
                    "{line:?}"
                );
            }
        }
    }
}
