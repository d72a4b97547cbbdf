//! What the start of a source line means. Each reader takes a line without its indent.

use pulldown_cmark::{Event, Parser, Tag};

pub fn indent(line: &str) -> usize {
    count_leading(line, ' ')
}

/// `line` without up to `most` of its leading spaces.
pub fn unindent(line: &str, most: usize) -> &str {
    &line[indent(line).min(most)..]
}

fn count_leading(line: &str, c: char) -> usize {
    line.len() - line.trim_start_matches(c).len()
}

/// The text after the marker, if `line` is quoted.
pub fn quote(line: &str) -> Option<&str> {
    line.strip_prefix('>').map(|rest| unindent(rest, 1))
}

/// The start of a list item.
pub struct Item<'a> {
    /// The number, for an item of a numbered list.
    pub number: Option<u32>,
    /// The columns from the marker to the text.
    pub width: usize,
    /// Whether its box is ticked, for an item of a task list.
    pub done: Option<bool>,
    /// The text after the marker and the box.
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
    let is_made_of =
        |mark: char| line.chars().all(|c| c == mark || c == ' ') && line.matches(mark).count() > 2;
    ['-', '*', '_'].into_iter().any(is_made_of)
}

/// The level and the title, if `line` is a heading that starts with `#`.
pub fn heading(line: &str) -> Option<(usize, &str)> {
    let level = count_leading(line, '#');
    let text = line[level..].trim_end();
    if !(1..=6).contains(&level) || !(text.is_empty() || text.starts_with(' ')) {
        return None;
    }
    let unclosed = text.trim_end_matches('#');
    let title = if unclosed.ends_with(' ') { unclosed } else { text };
    Some((level, title.trim()))
}

/// The level of the heading that this line makes of the paragraph above it.
pub fn underline(line: &str) -> Option<usize> {
    let line = line.trim_end();
    let is_made_of = |mark: char| line.len() > 2 && count_leading(line, mark) == line.len();
    if is_made_of('=') {
        Some(1)
    } else if is_made_of('-') {
        Some(2)
    } else {
        None
    }
}

pub fn opens_html(line: &str) -> bool {
    line.starts_with('<') && Parser::new(line).next() == Some(Event::Start(Tag::HtmlBlock))
}

/// The row of backticks or tildes that opened a block of code.
#[derive(Clone, Copy)]
pub struct Fence {
    mark: char,
    length: usize,
}

impl Fence {
    /// The fence that `line` opens, and its language.
    pub fn open(line: &str) -> Option<(Self, &str)> {
        let mark = line.chars().next().filter(|c| matches!(c, '`' | '~'))?;
        let length = count_leading(line, mark);
        let info = line[length..].trim();
        let is_inline_code = mark == '`' && info.contains('`');
        if length < 3 || is_inline_code {
            return None;
        }
        let language = info.split([' ', ',', ':', '{']).next()?;
        Some((Self { mark, length }, language))
    }

    pub fn is_closed_by(self, line: &str) -> bool {
        let length = count_leading(line, self.mark);
        length >= self.length && line[length..].trim().is_empty()
    }
}
