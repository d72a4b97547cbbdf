//! Unified diffs with line numbers.

use crate::highlight::{BUDGET, Highlighter};
use crate::text::{append, styled};
use crate::wrap::fold;
use crate::{Line, Style, Theme, harmless, line_width};

enum Row<'a> {
    Hunk,
    Code { number: usize, sign: char, text: &'a str },
    Note(&'a str),
}

/// Draws the hunks of a unified diff, each starting with `@@ -a,b +c,d @@`. A removed line has
/// its old number and any other its new one. A line that belongs to no hunk is shown dimly.
pub fn diff(theme: Theme, width: usize, path: &str, patch: &str) -> Vec<Line> {
    let width = width.max(1);
    let patch = harmless(patch);
    let rows = parse(&patch);
    let number = |row: &Row| if let Row::Code { number, .. } = row { *number } else { 0 };
    let digits = rows.iter().map(number).max().unwrap_or(0).to_string().len();
    let fresh = Highlighter::new(theme, path);
    // Each side is parsed apart, or a removed line that opens a string would colour added ones.
    let mut old = fresh.clone();
    let mut new = fresh.clone();
    let mut lines = Vec::new();
    let mut spent = 0;
    for row in rows {
        match row {
            Row::Hunk => {
                (old, new) = (fresh.clone(), fresh.clone());
                if !lines.is_empty() {
                    lines.push(styled(&format!("{:>1$}", "⋮", digits.min(width)), theme.dim));
                }
            }
            Row::Note(text) => lines.extend(fold(&styled(text, theme.dim), width)),
            Row::Code { number, sign, text } => {
                spent += (text.len() + 1) * if sign == ' ' { 2 } else { 1 };
                let code = match sign {
                    _ if spent > BUDGET => styled(text, theme.text),
                    '+' => new.line(text),
                    _ if theme.removed.bg.is_some() && sign == '-' => old.line(text),
                    // With no background to mark it, a removed line is all in one style.
                    '-' => styled(text, theme.removed),
                    _ => {
                        if theme.removed.bg.is_some() {
                            old.line(text);
                        }
                        new.line(text)
                    }
                };
                lines.extend(draw(&theme, width, &format!("{number:>digits$} "), sign, &code));
            }
        }
    }
    lines
}

fn draw(theme: &Theme, width: usize, number: &str, sign: char, code: &Line) -> Vec<Line> {
    let mark = match sign {
        '+' => theme.added,
        '-' => theme.removed,
        _ => theme.text,
    };
    let ground = mark.bg.map(|colour| Style::new().bg(colour));
    let number = if width >= number.len() + 10 { number } else { "" };
    let sign = if width >= 4 { format!("{sign} ") } else { String::new() };
    let room = width - number.len() - sign.len();
    let blank = " ".repeat(number.len());
    let with_gutter = |(index, piece): (usize, Line)| {
        let number = if index == 0 { number } else { &blank };
        let mut line = styled(number, theme.dim.patch(ground.unwrap_or_default()));
        append(&mut line, &sign, mark);
        for span in &piece.spans {
            append(&mut line, &span.content, ground.unwrap_or(mark).patch(span.style));
        }
        if let Some(ground) = ground {
            append(&mut line, &" ".repeat(room.saturating_sub(line_width(&piece))), ground);
        }
        line
    };
    fold(code, room).into_iter().enumerate().map(with_gutter).collect()
}

fn parse(patch: &str) -> Vec<Row<'_>> {
    let mut next = None;
    let row = |line| {
        if let Some(starts) = starts(line) {
            next = Some(starts);
            return Row::Hunk;
        }
        // Editors strip the lone space of an empty context line.
        let sign = line.chars().next().unwrap_or(' ');
        let (Some((old, new)), '+' | '-' | ' ') = (&mut next, sign) else { return Row::Note(line) };
        let number = if sign == '-' { *old } else { *new };
        *old = old.saturating_add(usize::from(sign != '+'));
        *new = new.saturating_add(usize::from(sign != '-'));
        Row::Code { number, sign, text: line.get(1..).unwrap_or("") }
    };
    patch.lines().map(row).collect()
}

fn starts(header: &str) -> Option<(usize, usize)> {
    let (old, new) = header.strip_prefix("@@ -")?.split_once(" +")?;
    let start = |range: &str| range.split([',', ' ']).next()?.parse().ok();
    Some((start(old)?, start(new)?))
}
