//! All printing. Data goes to standard output and the rest to standard error, and no text that a
//! file, a tool or a model wrote can command the terminal.

use std::borrow::Cow;
use std::io::{self, Write};

use gremio_catalog::{Places, Problem, Severity};
pub use gremio_sys::text::{count, thousands};
use serde::Serialize;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Shows control characters, and those that reorder text, as escapes.
pub fn harmless(text: &str) -> Cow<'_, str> {
    escaped(text, |c| c.escape_unicode().collect())
}

fn escaped(text: &str, escape: fn(char) -> String) -> Cow<'_, str> {
    let commands = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(commands) {
        return text.into();
    }
    let escape = |c: char| if commands(c) { escape(c) } else { c.to_string() };
    text.replace("\r\n", "\n").chars().map(escape).collect::<String>().into()
}

/// A reader that has left, as `head` does, is no error; any other failure to print is.
fn write(text: impl AsRef<[u8]>) {
    let mut out = io::stdout().lock();
    if let Err(error) = out.write_all(text.as_ref()).and_then(|()| out.flush())
        && error.kind() != io::ErrorKind::BrokenPipe
    {
        note(&format!("error: cannot write the output: {error}"));
        std::process::exit(crate::failure::Exit::Unfinished as i32);
    }
}

pub fn print(text: &str) {
    write(harmless(text).as_bytes());
}

pub fn line(text: &str) {
    print(&format!("{text}\n"));
}

/// One value on one line, with whatever could command a terminal escaped as JSON escapes it.
pub fn json_line(value: &impl Serialize) -> String {
    let text = serde_json::to_string(value).unwrap_or_else(|error| {
        serde_json::json!({"type": "error", "error": error.to_string()}).to_string()
    });
    escaped(&text, |c| format!("\\u{:04x}", u32::from(c))).into_owned() + "\n"
}

pub fn json(value: &impl Serialize) {
    write(json_line(value));
}

/// Prints the text byte for byte, unless a terminal would read it.
pub fn exactly(text: &str) {
    if io::IsTerminal::is_terminal(&io::stdout()) { line(text) } else { write(text) }
}

/// Prints whole lines in any encoding byte for byte, unless a terminal would read them.
pub fn bytes(lines: &[u8]) {
    if io::IsTerminal::is_terminal(&io::stdout()) {
        print(&String::from_utf8_lossy(lines))
    } else {
        write(lines)
    }
}

/// Prints a line on standard error.
pub fn note(text: &str) {
    let _ = io::stderr().write_all(format!("{}\n", harmless(text)).as_bytes());
}

pub fn problem(problem: &Problem, places: &Places) -> String {
    let severity = if problem.severity == Severity::Error { "error" } else { "warning" };
    format!("{severity}: {}:{}: {}", places.show(&problem.path), problem.line, problem.message)
}

/// Prints aligned columns, of which the last is cut to the terminal's width. With no rows it prints
/// nothing.
pub fn table(header: &[&str], rows: Vec<Vec<String>>) {
    if rows.is_empty() {
        return;
    }
    let cell = |text: &str| harmless(&gremio_sys::text::one_line(text, 400)).into_owned();
    let mut all = vec![header.iter().map(|title| cell(title)).collect::<Vec<_>>()];
    all.extend(rows.iter().map(|row| row.iter().map(|text| cell(text)).collect()));
    // One very long name should not push every description off the screen.
    let width = |column: usize| {
        all.iter().map(|row| row[column].width()).filter(|width| *width <= 48).max().unwrap_or(0)
    };
    let widths: Vec<usize> = (0..header.len() - 1).map(width).collect();
    let screen = screen_width();
    let mut text = String::new();
    for row in &all {
        let padded = row.iter().zip(&widths).map(|(cell, width)| {
            format!("{cell}{}", " ".repeat(width.saturating_sub(cell.width()) + 2))
        });
        let start: String = padded.collect();
        let room = screen.saturating_sub(start.width()).max(20);
        text += format!("{start}{}", cut(&row[widths.len()], room)).trim_end();
        text.push('\n');
    }
    write(&text);
}

/// Prints a table of figures. The columns that do not fit go in another table below, which repeats
/// the first column.
pub fn figures(header: &[&str], rows: &[Vec<String>]) {
    let width = |at: usize| {
        rows.iter().map(|row| row[at].width()).max().unwrap_or(0).max(header[at].width())
    };
    let mut others = (1..header.len()).peekable();
    while let Some(next) = others.next() {
        let mut columns = vec![0, next];
        let mut used = width(0) + 2 + width(next);
        while let Some(at) = others.next_if(|at| used + 2 + width(*at) <= screen_width()) {
            used += 2 + width(at);
            columns.push(at);
        }
        let cells = |row: &Vec<String>| columns.iter().map(|at| row[*at].clone()).collect();
        let titles: Vec<&str> = columns.iter().map(|at| header[*at]).collect();
        table(&titles, rows.iter().map(cells).collect());
    }
}

/// Prints one line, broken between words on a terminal. What follows a break is indented.
pub fn sentence(text: &str, indent: usize) {
    let mut all = String::new();
    let mut used = 0;
    let room = terminal_width().unwrap_or(usize::MAX);
    for word in text.split_inclusive(' ') {
        if used > indent && used + word.trim_end().width() > room {
            all = format!("{}\n{:indent$}", all.trim_end(), "");
            used = indent;
        }
        all += word;
        used += word.width();
    }
    line(&all);
}

fn terminal_width() -> Option<usize> {
    terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| usize::from(width.0))
}

fn screen_width() -> usize {
    terminal_width().unwrap_or(200)
}

/// Shortens `text` to `room` columns, with an ellipsis.
pub fn cut(text: &str, room: usize) -> String {
    if text.width() <= room {
        return text.into();
    }
    let mut used = 0;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used < room
    };
    text.chars().take_while(fits).chain(['…']).collect()
}
