//! Making outside text safe to show, and measuring it.

use std::borrow::Cow;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::{Line, Span, Style};

/// Makes text safe to print, so that none of it can control the terminal.
///
/// `\n` stays, CRLF becomes `\n` and a tab becomes four spaces. Any other control character, and
/// anything that reorders text, is spelled out.
pub fn harmless(text: &str) -> Cow<'_, str> {
    if !text.contains(controls_terminal) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 16);
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        if !controls_terminal(c) {
            shown.push(c);
            continue;
        }
        match c {
            '\r' if chars.peek() == Some(&'\n') => {}
            '\t' => shown.push_str("    "),
            // Unicode's Control Pictures are in the order of C0.
            '\0'..='\x1f' => shown.extend(char::from_u32(0x2400 + u32::from(c))),
            '\x7f' => shown.push('␡'),
            _ => shown.push_str(&format!("<U+{:04X}>", u32::from(c))),
        }
    }
    Cow::Owned(shown)
}

/// Whether a terminal would act on this character, by a control code or by reordering text.
fn controls_terminal(c: char) -> bool {
    (c.is_control() && c != '\n') || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The columns that one line of [`harmless`] text takes.
pub fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.graphemes(true).map(grapheme_width).sum() }
}

/// The [`width`] of all of a line's spans.
pub fn line_width(line: &Line) -> usize {
    line.spans.iter().map(|span| width(&span.content)).sum()
}

pub(crate) fn grapheme_width(grapheme: &str) -> usize {
    // Ratatui gives the halfwidth katakana sound marks a cell, as terminals do.
    grapheme.width() + grapheme.matches(['\u{ff9e}', '\u{ff9f}']).count()
}

/// Adds text to a line. It joins the last span if that has the same style, so that lines stay cheap
/// to print.
pub(crate) fn append(line: &mut Line, text: &str, style: Style) {
    if text.is_empty() {
        return;
    }
    match line.spans.last_mut() {
        Some(last) if last.style == style => last.content.to_mut().push_str(text),
        _ => line.spans.push(Span::styled(text.to_owned(), style)),
    }
}

/// A line of one style.
pub(crate) fn styled(text: &str, style: Style) -> Line {
    let mut line = Line::default();
    append(&mut line, text, style);
    line
}
