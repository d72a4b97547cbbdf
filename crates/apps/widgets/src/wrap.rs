//! Fitting styled text to a width.

use unicode_segmentation::UnicodeSegmentation;

use crate::text::{append, grapheme_width};
use crate::{Line, Style, harmless, line_width};

/// One grapheme, with the columns that it takes.
#[derive(Clone, Copy)]
struct Cell<'a> {
    text: &'a str,
    width: usize,
    style: Style,
}

impl Cell<'_> {
    fn is_space(&self) -> bool {
        self.text == " "
    }
}

/// Breaks `line` at spaces, at `\n` and before wide characters, and inside a word that no row
/// could hold. The text is made [`harmless`], and there is always at least one row.
///
/// `hanging` starts each row after the first, unless it would leave no room for text. A grapheme
/// wider than a whole row becomes `…`.
pub fn wrap(line: Line, width: usize, hanging: &Line) -> Vec<Line> {
    let width = width.max(1);
    let line = made_harmless(line, "\n");
    let mut hanging = made_harmless(hanging.clone(), "␊");
    if line_width(&hanging) + 2 > width {
        hanging.spans.clear();
    }
    for span in &mut hanging.spans {
        span.style = hanging.style.patch(span.style);
    }
    let later_room = width - line_width(&hanging);

    let mut rows = Vec::new();
    for mut rest in cells(&line).split(|cell| cell.text == "\n") {
        loop {
            let is_first = rows.is_empty();
            let room = if is_first { width } else { later_room };
            let spans = if is_first { Vec::new() } else { hanging.spans.clone() };
            let (mut taken, after) = rest.split_at(row_end(rest, room, later_room));
            while !after.is_empty() && taken.last().is_some_and(Cell::is_space) {
                taken = &taken[..taken.len() - 1];
            }
            rows.push(with_cells(Line { spans, ..line }, taken, room));
            rest = &after[leading_spaces(after)..];
            if rest.is_empty() {
                break;
            }
        }
    }
    rows
}

/// Makes `line` [`harmless`] and one row of at most `width` columns, ending in `…` if cut short.
pub fn cut(line: Line, width: usize) -> Line {
    let line = made_harmless(line, " ");
    if line_width(&line) <= width {
        return line;
    }
    let mut short = Line { spans: vec![], ..line };
    let Some(mut room) = width.checked_sub(1) else { return short };
    for span in &line.spans {
        for grapheme in span.content.graphemes(true) {
            let Some(left) = room.checked_sub(grapheme_width(grapheme)) else {
                append(&mut short, "…", span.style);
                return short;
            };
            room = left;
            append(&mut short, grapheme, span.style);
        }
    }
    short
}

/// Breaks a harmless line wherever a row is full, keeping every space, as code needs.
pub(crate) fn wrap_anywhere(line: &Line, width: usize) -> Vec<Line> {
    let cells = cells(line);
    let mut rest = &cells[..];
    let mut rows = Vec::new();
    while !rest.is_empty() || rows.is_empty() {
        // A cell that is wider than the row is taken too, or the loop would never end.
        let count = cells_that_fit(rest, width).max(1).min(rest.len());
        let (taken, after) = rest.split_at(count);
        rows.push(with_cells(Line::default(), taken, width));
        rest = after;
    }
    rows
}

/// Makes each span [`harmless`], with `newline` in place of each line end.
fn made_harmless(mut line: Line, newline: &str) -> Line {
    for span in &mut line.spans {
        span.content = harmless(&span.content).replace('\n', newline).into();
    }
    line
}

fn cells(line: &Line) -> Vec<Cell<'_>> {
    let mut cells = Vec::new();
    for span in &line.spans {
        let cell = |text| Cell { text, width: grapheme_width(text), style: span.style };
        cells.extend(span.content.graphemes(true).map(cell));
    }
    cells
}

/// How many of the first cells fit in `room` columns.
fn cells_that_fit(cells: &[Cell], room: usize) -> usize {
    let mut used = 0;
    for (index, cell) in cells.iter().enumerate() {
        used += cell.width;
        if used > room {
            return index;
        }
    }
    cells.len()
}

fn leading_spaces(cells: &[Cell]) -> usize {
    cells.iter().take_while(|cell| cell.is_space()).count()
}

/// How many cells go on a row of `room` columns, when the rows after it have `later_room`.
fn row_end(cells: &[Cell], room: usize, later_room: usize) -> usize {
    let full = cells_that_fit(cells, room);
    if full == cells.len() {
        return full;
    }
    let may_break_before = |index: usize| {
        cells[index].is_space() || cells[index - 1].is_space() || cells[index].width > 1
    };
    let indent = leading_spaces(&cells[..full]);
    let Some(word_start) = (indent + 1..=full).rfind(|&index| may_break_before(index)) else {
        return full.max(1);
    };
    // A word that must be split anyway may as well start on this row.
    let next_full = word_start + cells_that_fit(&cells[word_start..], later_room);
    let word_fits = next_full == cells.len() || (word_start + 1..=next_full).any(may_break_before);
    if word_fits { word_start } else { full }
}

/// `row` with `cells` added. A cell that is wider than `room` becomes `…`.
fn with_cells(mut row: Line, cells: &[Cell], room: usize) -> Line {
    for cell in cells {
        append(&mut row, if cell.width > room { "…" } else { cell.text }, cell.style);
    }
    row
}
