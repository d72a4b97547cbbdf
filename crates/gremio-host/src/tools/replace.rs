//! Finds text in a file whatever its line ends, changes no other byte, and explains a miss.

use memchr::memmem;

use crate::files;

pub(super) struct Replacement {
    old: String,
    new: String,
    all: bool,
}

impl Replacement {
    pub fn new(old: &str, new: &str, all: bool) -> Result<Self, String> {
        let (old, new) = (old.replace("\r\n", "\n"), new.replace("\r\n", "\n"));
        match () {
            () if old.is_empty() => Err("`old` is empty; use `write` to create a file".into()),
            () if old == new => Err("`old` and `new` are the same".into()),
            () => Ok(Self { old, new, all }),
        }
    }

    /// The new bytes, and the line of each place that changed.
    pub fn apply(&self, bytes: &[u8]) -> Result<(Vec<u8>, Vec<usize>), String> {
        if bytes.contains(&0) {
            return Err("it is binary or UTF-16, and only UTF-8 text can be edited.".into());
        }
        if !(self.old.is_ascii() && self.new.is_ascii()) && str::from_utf8(bytes).is_err() {
            return Err("it is not UTF-8, so only ASCII text can be matched or put in; convert it with iconv first.".into());
        }
        // `dropped` holds where each CR would stand in `plain`.
        let (mut plain, mut dropped) = (Vec::with_capacity(bytes.len()), Vec::new());
        for (at, byte) in bytes.iter().enumerate() {
            if bytes[at..].starts_with(b"\r\n") {
                dropped.push(plain.len())
            } else {
                plain.push(*byte)
            }
        }
        let original = |at: usize| at + dropped.partition_point(|cr| *cr < at);
        let mut starts: Vec<usize> = memmem::find_iter(&plain, &self.old).collect();
        // A second match that overlaps the first makes it just as ambiguous.
        if let ([first], false) = (&starts[..], self.all) {
            let next = first + 1;
            starts.extend(memmem::find(&plain[next..], self.old.as_bytes()).map(|at| next + at));
        }
        let ends: Vec<usize> = memchr::memchr_iter(b'\n', &plain).collect();
        let lines: Vec<usize> =
            starts.iter().map(|start| ends.partition_point(|end| end < start) + 1).collect();
        if starts.is_empty() {
            return Err(self.explain_miss(&String::from_utf8_lossy(&plain)));
        }
        if starts.len() > 1 && !self.all {
            let listed: Vec<String> = lines.iter().take(10).map(usize::to_string).collect();
            return Err(format!(
                "`old` matches {} times, at lines {}. Add surrounding text to pick one, or set `all`.",
                starts.len(),
                listed.join(", ")
            ));
        }
        let (mut edited, mut from) = (Vec::with_capacity(bytes.len()), 0);
        let mostly_crlf = files::uses_crlf(bytes);
        for (start, line) in starts.iter().zip(&lines) {
            // New lines end as the one that they start in does.
            let crlf =
                ends.get(line - 1).map_or(mostly_crlf, |end| dropped.binary_search(end).is_ok());
            edited.extend(&bytes[from..original(*start)]);
            edited.extend(self.new.replace('\n', if crlf { "\r\n" } else { "\n" }).bytes());
            from = original(start + self.old.len());
        }
        edited.extend(&bytes[from..]);
        Ok((edited, lines))
    }

    fn explain_miss(&self, text: &str) -> String {
        let squeeze = |line: &str| line.split_whitespace().collect::<String>();
        let (lines, wanted): (Vec<&str>, Vec<String>) =
            (text.lines().collect(), self.old.trim().lines().map(squeeze).collect());
        let numbered = |line: &str| {
            line.split_once('\t').is_some_and(|(number, _)| number.trim().parse::<u64>().is_ok())
        };
        if self.old.lines().all(numbered) {
            return "`old` was not found: it starts with read's line numbers, which are not in the file.".into();
        }
        // The longest line of `old` says most about where it was meant to be.
        let Some((offset, anchor)) = wanted.iter().enumerate().max_by_key(|(_, line)| line.len())
        else {
            return "`old` was not found.".into();
        };
        let squeezed: Vec<String> = lines
            .iter()
            .take(50_000)
            .map(|line| squeeze(&line[..line.floor_char_boundary(1000)]))
            .collect();
        let likeness = |line: &String| {
            if line.contains(anchor) {
                1.0
            } else {
                strsim::sorensen_dice(line, &anchor[..anchor.floor_char_boundary(1000)])
            }
        };
        let equal_lines = |start: usize| {
            wanted
                .iter()
                .zip(&squeezed[start..])
                .filter(|(wanted, line)| line.contains(*wanted))
                .count()
        };
        let scored = squeezed
            .iter()
            .enumerate()
            .map(|(at, line)| (likeness(line), at.saturating_sub(offset)));
        let candidates = scored
            .filter(|(score, _)| *score > 0.5)
            .take(1000)
            .map(|(score, start)| (equal_lines(start) as f64 + score, start));
        let Some((_, start)) = candidates.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(&a.1)))
        else {
            return "`old` was not found, nor anything like it. Read the file again.".into();
        };
        let cause = if equal_lines(start) == wanted.len() {
            "differs in whitespace or indentation from"
        } else {
            "is closest to"
        };
        let quoted = (start + 1..).zip(&lines[start..]).take(wanted.len().min(20));
        let quoted: String = quoted
            .map(|(number, line)| format!("\n{number}\t{}", &line[..line.floor_char_boundary(300)]))
            .collect();
        format!("`old` was not found. It {cause} this, at line {}:{quoted}", start + 1)
    }
}
