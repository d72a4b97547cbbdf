//! What the start of a source line means. Each reader takes a line without its indent.

use pulldown_cmark::{Event, Parser, Tag};

pub fn indent(line: &str) -> usize {
    run(line, ' ')
}

pub fn unindent(line: &str, most: usize) -> &str {
    &line[indent(line).min(most)..]
}

fn run(line: &str, c: char) -> usize {
    line.len() - line.trim_start_matches(c).len()
}

pub fn quote(line: &str) -> Option<&str> {
    line.strip_prefix('>').map(|rest| unindent(rest, 1))
}

pub struct Item<'a> {
    /// The number, for an item of a numbered list.
    pub number: Option<u32>,
    /// The columns from the marker to the text.
    pub width: usize,
    pub done: Option<bool>,
    pub rest: &'a str,
}

pub fn item(line: &str) -> Option<Item<'_>> {
    let digits = line.bytes().take_while(u8::is_ascii_digit).count();
    let (number, after) = match digits {
        0 if !is_rule(line) => (None, line.strip_prefix(['-', '*', '+'])?),
        1..=9 => (line[..digits].parse().ok(), line[digits..].strip_prefix(['.', ')'])?),
        _ => return None,
    };
    if !after.is_empty() && !after.starts_with(' ') {
        return None;
    }
    let spaces = if indent(after) > 4 { 1 } else { indent(after).max(1) };
    let rest = unindent(after, spaces);
    let (done, rest) = match rest.split_at_checked(4) {
        Some(("[ ] ", rest)) => (Some(false), rest),
        Some(("[x] " | "[X] ", rest)) => (Some(true), rest),
        _ => (None, rest),
    };
    Some(Item { number, width: digits + 1 + spaces, done, rest })
}

pub fn is_rule(line: &str) -> bool {
    let of = |mark| line.chars().all(|c| c == mark || c == ' ') && line.matches(mark).count() > 2;
    ['-', '*', '_'].into_iter().any(of)
}

pub fn heading(line: &str) -> Option<(usize, &str)> {
    let level = run(line, '#');
    let text = line[level..].trim_end();
    if !(1..=6).contains(&level) || !(text.is_empty() || text.starts_with(' ')) {
        return None;
    }
    let unclosed = text.trim_end_matches('#');
    Some((level, if unclosed.ends_with(' ') { unclosed } else { text }.trim()))
}

/// The level of the heading that this line makes of the paragraph above it.
pub fn underline(line: &str) -> Option<usize> {
    let line = line.trim_end();
    let index = ['=', '-'].iter().position(|&c| line.len() > 2 && run(line, c) == line.len())?;
    Some(index + 1)
}

pub fn opens_html(line: &str) -> bool {
    line.starts_with('<') && Parser::new(line).next() == Some(Event::Start(Tag::HtmlBlock))
}

#[derive(Clone, Copy)]
pub struct Fence {
    mark: char,
    length: usize,
}

impl Fence {
    /// The fence that `line` opens, and its language.
    pub fn open(line: &str) -> Option<(Self, &str)> {
        let mark = line.chars().next().filter(|c| matches!(c, '`' | '~'))?;
        let length = run(line, mark);
        let info = line[length..].trim();
        let language = info.split([' ', ',', ':', '{']).next()?;
        (length > 2 && !(mark == '`' && info.contains('`')))
            .then_some((Self { mark, length }, language))
    }

    pub fn is_closed_by(self, line: &str) -> bool {
        let length = run(line, self.mark);
        length >= self.length && line[length..].trim().is_empty()
    }
}
