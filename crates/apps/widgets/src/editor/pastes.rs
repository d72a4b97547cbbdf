//! Large pastes and the placeholders that stand for them.
//!
//! A placeholder is known by its text and not by its position, so it survives being undone,
//! yanked, or set again after a walk through history.

use std::ops::Range;

const OPENING: &str = "[Pasted #";
const LONGEST_LABEL: usize = 64;

#[derive(Default)]
pub struct Pastes(Vec<(String, String)>);

impl Pastes {
    /// What to insert into `text` for a paste of `content`.
    pub fn shorten(&mut self, content: String, text: &str) -> String {
        let lines = content.lines().count();
        if lines <= 10 && content.len() <= 1000 {
            return content;
        }
        let size = match lines {
            1 => format!("{} characters", content.chars().count()),
            _ => format!("{lines} lines"),
        };
        let mut number = self.0.len();
        let label = loop {
            number += 1;
            let label = format!("{OPENING}{number}: {size}]");
            if !text.contains(&label) && self.0.iter().all(|(known, _)| *known != label) {
                break label;
            }
        };
        self.0.push((label.clone(), content));
        label
    }

    /// Where each placeholder is in `text`, with its content.
    pub fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = (Range<usize>, &'a str)> {
        text.match_indices(OPENING).filter_map(move |(at, _)| {
            let (label, content) =
                self.0.iter().find(|(label, _)| text[at..].starts_with(label))?;
            Some((at..at + label.len(), content.as_str()))
        })
    }

    /// The placeholder that `offset` is strictly inside.
    pub fn around(&self, text: &str, offset: usize) -> Option<Range<usize>> {
        if self.0.is_empty() {
            return None;
        }
        let start = text.floor_char_boundary(offset.saturating_sub(LONGEST_LABEL));
        let end = text.ceil_char_boundary(offset + LONGEST_LABEL);
        self.find(&text[start..end])
            .map(|(range, _)| start + range.start..start + range.end)
            .find(|range| range.start < offset && offset < range.end)
    }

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
