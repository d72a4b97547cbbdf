//! Unified diffs with line numbers.

use crate::highlight::{BUDGET, Highlighter};
use crate::text::{append, styled};
use crate::wrap::wrap_anywhere;
use crate::{Line, Style, Theme, harmless, line_width};

/// What a line of a hunk does to the file.
#[derive(Clone, Copy, PartialEq)]
enum Change {
    Added,
    Removed,
    Kept,
}

impl Change {
    fn from_sign(sign: char) -> Option<Self> {
        match sign {
            '+' => Some(Self::Added),
            '-' => Some(Self::Removed),
            ' ' => Some(Self::Kept),
            _ => None,
        }
    }

    fn sign(self) -> char {
        match self {
            Self::Added => '+',
            Self::Removed => '-',
            Self::Kept => ' ',
        }
    }
}

/// One line of a patch.
enum Row<'a> {
    HunkHeader,
    Code {
        number: usize,
        change: Change,
        text: &'a str,
    },
    /// A line that is not code, such as `\ No newline at end of file`.
    Note(&'a str),
}

impl Row<'_> {
    fn number(&self) -> Option<usize> {
        match self {
            Self::Code { number, .. } => Some(*number),
            Self::HunkHeader | Self::Note(_) => None,
        }
    }
}

/// A line's number in the old file and in the new one.
struct LineNumbers {
    old: usize,
    new: usize,
}

/// Draws the hunks of a unified diff, each starting with `@@ -a,b +c,d @@`. A removed line has
/// its old number and any other its new one. A line that belongs to no hunk is shown dimly.
pub fn diff(theme: Theme, width: usize, path: &str, patch: &str) -> Vec<Line> {
    let width = width.max(1);
    let patch = harmless(patch);
    let rows = parse(&patch);
    let digits = rows.iter().filter_map(Row::number).max().unwrap_or(0).to_string().len();
    let fresh = Highlighter::new(theme, path);
    // Each side is parsed apart, or a removed line that opens a string would colour added ones.
    let mut old = fresh.clone();
    let mut new = fresh.clone();
    // With no background to mark it, a removed line is all in one style.
    let highlights_removed = theme.removed.bg.is_some();
    let mut lines = Vec::new();
    let mut bytes_parsed = 0;
    for row in rows {
        match row {
            Row::HunkHeader => {
                old = fresh.clone();
                new = fresh.clone();
                if !lines.is_empty() {
                    let columns = digits.min(width);
                    lines.push(styled(&format!("{:>columns$}", "⋮"), theme.dim));
                }
            }
            Row::Note(text) => lines.extend(wrap_anywhere(&styled(text, theme.dim), width)),
            Row::Code { number, change, text } => {
                let sides = if change == Change::Kept { 2 } else { 1 };
                bytes_parsed += (text.len() + 1) * sides;
                let code = match change {
                    _ if bytes_parsed > BUDGET => styled(text, theme.text),
                    Change::Added => new.line(text),
                    Change::Removed if highlights_removed => old.line(text),
                    Change::Removed => styled(text, theme.removed),
                    Change::Kept => {
                        if highlights_removed {
                            old.line(text);
                        }
                        new.line(text)
                    }
                };
                lines.extend(draw(&theme, width, &format!("{number:>digits$} "), change, &code));
            }
        }
    }
    lines
}

/// Wraps a line of code beside its number and its sign. A narrow screen loses the number first, and
/// then the sign.
fn draw(theme: &Theme, width: usize, number: &str, change: Change, code: &Line) -> Vec<Line> {
    let style = match change {
        Change::Added => theme.added,
        Change::Removed => theme.removed,
        Change::Kept => theme.text,
    };
    let background = style.bg.map(|colour| Style::new().bg(colour));
    let number = if width >= number.len() + 10 { number } else { "" };
    let sign = if width >= 4 { format!("{} ", change.sign()) } else { String::new() };
    let room = width - number.len() - sign.len();
    let blank = " ".repeat(number.len());
    let mut lines = Vec::new();
    for piece in wrap_anywhere(code, room) {
        let number = if lines.is_empty() { number } else { &blank };
        let mut line = styled(number, theme.dim.patch(background.unwrap_or_default()));
        append(&mut line, &sign, style);
        for span in &piece.spans {
            append(&mut line, &span.content, background.unwrap_or(style).patch(span.style));
        }
        if let Some(background) = background {
            append(&mut line, &" ".repeat(room.saturating_sub(line_width(&piece))), background);
        }
        lines.push(line);
    }
    lines
}

fn parse(patch: &str) -> Vec<Row<'_>> {
    let mut rows = Vec::new();
    let mut next_numbers = None;
    for line in patch.lines() {
        if let Some(first_numbers) = hunk_start(line) {
            next_numbers = Some(first_numbers);
            rows.push(Row::HunkHeader);
            continue;
        }
        // Editors strip the lone space of an empty context line.
        let sign = line.chars().next().unwrap_or(' ');
        if let Some(next) = &mut next_numbers
            && let Some(change) = Change::from_sign(sign)
        {
            let number = if change == Change::Removed { next.old } else { next.new };
            if change != Change::Added {
                next.old = next.old.saturating_add(1);
            }
            if change != Change::Removed {
                next.new = next.new.saturating_add(1);
            }
            rows.push(Row::Code { number, change, text: line.get(1..).unwrap_or("") });
        } else {
            rows.push(Row::Note(line));
        }
    }
    rows
}

/// The numbers of a hunk's first line, if `header` starts a hunk.
fn hunk_start(header: &str) -> Option<LineNumbers> {
    let (old, new) = header.strip_prefix("@@ -")?.split_once(" +")?;
    let start = |range: &str| range.split([',', ' ']).next()?.parse().ok();
    Some(LineNumbers { old: start(old)?, new: start(new)? })
}
