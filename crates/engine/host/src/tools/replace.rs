//! Finds text in a file whatever its line ends, changes no other byte, and explains a miss.

use std::ops::Range;

use gremio_agent::ToolError;

use super::white_space::{self, Match};
use crate::files;

pub(super) struct Replaced {
    pub text: String,
    /// The line of each place that changed.
    pub lines: Vec<usize>,
    /// Sentences for the model, each after a space.
    pub notes: Vec<&'static str>,
}

/// The places that a replacement is to be made in.
pub(super) struct Found {
    pub matches: Vec<Match>,
    lines: Vec<usize>,
    /// Whether `old` had the file's very white space.
    is_exact: bool,
}

impl Found {
    pub fn into_replaced(self, text: String) -> Replaced {
        let mut notes = Vec::new();
        if !self.is_exact {
            notes.push(
                " `old` differed from it in invisible white space, and the file's own was kept.",
            );
        }
        Replaced { text, lines: self.lines, notes }
    }
}

/// Its texts have `\n` line ends.
pub(super) struct Replacement {
    pub old: String,
    pub new: String,
    pub all: bool,
}

/// Says whether a match at some place in a text counts.
type Filter<'a> = &'a dyn Fn(&Range<usize>) -> bool;

impl Replacement {
    pub fn new(old: &str, new: &str, all: bool) -> Result<Self, ToolError> {
        let old = old.replace("\r\n", "\n");
        let new = new.replace("\r\n", "\n");
        match () {
            () if old.is_empty() => Err("`old` is empty; use `write` to create a file".into()),
            () if old == new => Err("`old` and `new` are the same".into()),
            () => Ok(Self { old, new, all }),
        }
    }

    /// Whether `old` is in `text`, exactly as it was written.
    pub fn is_in(&self, text: &str) -> bool {
        text.replace("\r\n", "\n").contains(&self.old)
    }

    /// Fails with why `plain`, which has `\n` line ends, has no single place for it.
    pub fn find(&self, plain: &str, counts: Filter) -> Result<Found, ToolError> {
        let mut matches = self.exact_matches(plain, counts);
        let is_exact = !matches.is_empty();
        if !is_exact {
            matches = white_space::find(plain, &self.old, &self.new);
            matches.retain(|found| counts(&found.range));
            if matches.len() != 1 {
                return Err(self.explain_miss(plain).into());
            }
        }
        let ends = line_ends(plain);
        let line_of = |found: &Match| ends.partition_point(|end| *end < found.range.start) + 1;
        let lines: Vec<usize> = matches.iter().map(line_of).collect();
        if matches.len() > 1 && !self.all {
            let listed: Vec<String> = lines.iter().take(10).map(usize::to_string).collect();
            return Err(format!(
                "`old` matches {} times, at lines {}. Add surrounding text to pick one, or set \
                 `all`.",
                matches.len(),
                listed.join(", ")
            )
            .into());
        }
        Ok(Found { matches, lines, is_exact })
    }

    pub fn make(&self, text: &str) -> Result<Replaced, ToolError> {
        let plain = text.replace("\r\n", "\n");
        let places = self.find(&plain, &|_| true)?;
        let ends = line_ends(&plain);

        // These are the places in `plain` where a carriage return was dropped.
        let returns = text.match_indices("\r\n").enumerate();
        let dropped: Vec<usize> = returns.map(|(earlier, (at, _))| at - earlier).collect();
        let original = |at: usize| at + dropped.partition_point(|place| *place < at);
        let mostly_crlf = files::uses_crlf(text);
        let mut edited = String::with_capacity(text.len());
        let mut from = 0;
        for (found, line) in places.matches.iter().zip(&places.lines) {
            // New lines end as the one that they start in does.
            let crlf =
                ends.get(line - 1).map_or(mostly_crlf, |end| dropped.binary_search(end).is_ok());
            edited += &text[from..original(found.range.start)];
            edited += &found.new.replace('\n', if crlf { "\r\n" } else { "\n" });
            from = original(found.range.end);
        }
        edited += &text[from..];
        if edited == text {
            return Err("it already has the white space of `new`.".into());
        }
        Ok(places.into_replaced(edited))
    }

    fn exact_matches(&self, plain: &str, counts: Filter) -> Vec<Match> {
        let is_counted = |start: &usize| counts(&(*start..start + self.old.len()));
        let mut starts: Vec<usize> = plain.match_indices(&self.old).map(|(at, _)| at).collect();
        starts.retain(is_counted);
        // A second match that overlaps the first makes it just as ambiguous.
        if let [first] = starts[..]
            && !self.all
        {
            let next = plain.ceil_char_boundary(first + 1);
            starts.extend(plain[next..].find(&self.old).map(|at| next + at).filter(is_counted));
        }
        let at =
            |start: usize| Match { range: start..start + self.old.len(), new: self.new.clone() };
        starts.into_iter().map(at).collect()
    }

    fn explain_miss(&self, text: &str) -> String {
        if text.contains(&self.old) {
            return "`old` is only in an output or a heading, and not in a cell's source.".into();
        }
        let squeeze = |line: &str| line.split_whitespace().collect::<String>();
        let lines: Vec<&str> = text.lines().collect();
        let wanted: Vec<String> = self.old.trim().lines().map(squeeze).collect();
        let numbered = |line: &str| {
            line.split_once('\t').is_some_and(|(number, _)| number.trim().parse::<u64>().is_ok())
        };
        if self.old.lines().all(numbered) {
            return "`old` was not found: it starts with read's line numbers, which are not in the \
                file.".into();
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

fn line_ends(text: &str) -> Vec<usize> {
    memchr::memchr_iter(b'\n', text.as_bytes()).collect()
}
