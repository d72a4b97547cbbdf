//! Large pastes and the placeholders that stand for them.
//!
//! A placeholder is known by its text and not by its position, so it survives being undone,
//! yanked, or set again after a walk through history.

use std::ops::Range;

const OPENING: &str = "[Pasted #";
/// No placeholder has more bytes than this, which bounds the search for one around an offset.
const LONGEST_LABEL: usize = 64;

/// A paste with more lines or more bytes than these gets a placeholder.
const MOST_LINES: usize = 10;
const MOST_BYTES: usize = 1000;

struct Paste {
    /// The placeholder, such as `[Pasted #1: 11 lines]`.
    label: String,
    content: String,
}

#[derive(Default)]
pub struct Pastes {
    all: Vec<Paste>,
}

impl Pastes {
    /// Returns what to insert into `text` for a paste: `content` itself, or a new placeholder for
    /// it.
    pub fn shorten(&mut self, content: String, text: &str) -> String {
        let lines = content.lines().count();
        if lines <= MOST_LINES && content.len() <= MOST_BYTES {
            return content;
        }
        let size = match lines {
            1 => format!("{} characters", content.chars().count()),
            _ => format!("{lines} lines"),
        };
        let mut number = self.all.len();
        let label = loop {
            number += 1;
            let label = format!("{OPENING}{number}: {size}]");
            if !text.contains(&label) && self.all.iter().all(|paste| paste.label != label) {
                break label;
            }
        };
        self.all.push(Paste { label: label.clone(), content });
        label
    }

    /// Where each placeholder is in `text`, with its content.
    pub fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = (Range<usize>, &'a str)> {
        text.match_indices(OPENING).filter_map(move |(start, _)| {
            let paste = self.all.iter().find(|paste| text[start..].starts_with(&paste.label))?;
            Some((start..start + paste.label.len(), paste.content.as_str()))
        })
    }

    /// The placeholder that `offset` is strictly inside.
    pub fn around(&self, text: &str, offset: usize) -> Option<Range<usize>> {
        if self.all.is_empty() {
            return None;
        }
        let start = text.floor_char_boundary(offset.saturating_sub(LONGEST_LABEL));
        let end = text.ceil_char_boundary(offset + LONGEST_LABEL);
        self.find(&text[start..end])
            .map(|(range, _)| start + range.start..start + range.end)
            .find(|range| range.start < offset && offset < range.end)
    }

    /// `text` with each paste in place of its placeholder.
    pub fn expand(&self, text: &str) -> String {
        let mut whole = String::new();
        let mut copied = 0;
        for (range, content) in self.find(text) {
            whole.push_str(&text[copied..range.start]);
            whole.push_str(content);
            copied = range.end;
        }
        whole + &text[copied..]
    }
}
