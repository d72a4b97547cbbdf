//! The editor's rows on the screen. Only those near the cursor are ever laid out.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use unicode_segmentation::UnicodeSegmentation;

use super::Editor;
use crate::text::append;
use crate::{Line, Theme, harmless};

/// A longer line is wrapped in stretches of this many bytes, each starting a row, so that the
/// cost of a keystroke does not grow with the line.
const STRETCH: usize = 8 * 1024;
/// How far above the view an `@word` may start and still be accented.
const LONGEST_WORD: usize = 1024;

/// The bytes of the text that one row shows.
type Row = Range<usize>;

/// One grapheme of the text, as it is shown.
struct Cell<'a> {
    offset: usize,
    shown: Cow<'a, str>,
    columns: usize,
}

/// Where a move up or down a row leads.
pub(super) struct RowStep {
    /// The column that was aimed for.
    pub column: usize,
    /// The offset nearest to that column, or `None` if there is no such row.
    pub offset: Option<usize>,
}

impl Editor {
    /// At most `max_rows` wrapped rows, scrolled to the cursor, and the cursor's row and column
    /// among them. There is always a row, and the column is less than `width`.
    pub fn view(&self, theme: Theme, width: usize, max_rows: usize) -> (Vec<Line>, (usize, usize)) {
        let width = width.max(1);
        let max_rows = max_rows.max(1);
        let (rows, current) = self.rows_around(width, max_rows - 1);
        let top = self.top.load(Relaxed);
        let first_before = rows.partition_point(|row| row.start <= top).saturating_sub(1);
        // The view keeps its first row, unless that would hide the cursor or leave rows empty.
        let first = first_before
            .clamp(current.saturating_sub(max_rows - 1), current)
            .min(rows.len().saturating_sub(max_rows));
        let visible = &rows[first..rows.len().min(first.saturating_add(max_rows))];
        self.top.store(visible[0].start, Relaxed);

        let accents = self.accents(visible[0].start..visible[visible.len() - 1].end);
        let draw = |row: &Row| {
            let mut line = Line::default();
            for cell in self.cells(row.clone(), width) {
                let accented = accents.iter().any(|range| range.contains(&cell.offset));
                append(&mut line, &cell.shown, if accented { theme.accent } else { theme.text });
            }
            line
        };
        let lines = visible.iter().map(draw).collect();
        let cursor = (current - first, self.column(&rows[current], width));
        (lines, cursor)
    }

    /// Looks for `column`, or else the cursor's own, in the row above or below the cursor.
    pub(super) fn row_step(&self, up: bool, width: usize, column: Option<usize>) -> RowStep {
        let (rows, current) = self.rows_around(width, 1);
        let column = column.unwrap_or_else(|| self.column(&rows[current], width));
        let index = if up { current.checked_sub(1) } else { Some(current + 1) };
        let Some(row) = index.and_then(|index| rows.get(index)) else {
            return RowStep { column, offset: None };
        };
        let mut target = row.start;
        let mut used = 0;
        for cell in self.cells(row.clone(), width) {
            if used <= column {
                target = cell.offset;
            }
            used += cell.columns;
        }
        // The end of a wrapped row is the start of the next one.
        if used <= column && used < width && self.ends_line(row.end) {
            target = row.end;
        }
        let before = self.stop_at_or_before(target);
        // A placeholder may start on the row above, and a move down must not go back there.
        let goes_back = !up && before < row.start;
        let offset = if goes_back { self.stop_at_or_after(target) } else { before };
        RowStep { column, offset: Some(offset) }
    }

    /// The cursor's column in `row`, which holds it.
    fn column(&self, row: &Row, width: usize) -> usize {
        self.cells(row.start..self.cursor, width).map(|cell| cell.columns).sum()
    }

    fn ends_line(&self, offset: usize) -> bool {
        matches!(self.text.as_bytes().get(offset), None | Some(b'\n'))
    }

    /// The graphemes of `range`. One that is wider than a whole row is shown as `…`.
    fn cells(&self, range: Row, width: usize) -> impl Iterator<Item = Cell<'_>> {
        let start = range.start;
        self.text[range].grapheme_indices(true).map(move |(index, grapheme)| {
            let offset = start + index;
            let shown = harmless(grapheme);
            let columns = crate::width(&shown);
            if columns > width {
                Cell { offset, shown: "…".into(), columns: 1 }
            } else {
                Cell { offset, shown, columns }
            }
        })
    }

    /// The cursor's row with at least `reach` rows on each side, where there are that many, and the
    /// index of the cursor's row among them.
    fn rows_around(&self, width: usize, reach: usize) -> (Vec<Row>, usize) {
        let Range { mut start, mut end } = self.stretch(self.cursor);
        let mut rows = VecDeque::from(self.rows(start..end, width));
        let mut current = rows.partition_point(|row| row.start <= self.cursor) - 1;
        while current < reach && start > 0 {
            let above = self.stretch(self.left(start));
            start = above.start;
            for row in self.rows(above, width).into_iter().rev() {
                rows.push_front(row);
                current += 1;
            }
        }
        while rows.len() - current <= reach && end < self.text.len() {
            let next = if self.ends_line(end) { end + 1 } else { end };
            let below = self.stretch(next);
            end = below.end;
            rows.extend(self.rows(below, width));
        }
        (rows.into(), current)
    }

    /// The line that holds `offset`, or the stretch that does if the line is very long.
    fn stretch(&self, offset: usize) -> Row {
        let line = self.line_start(offset)..self.line_end(offset);
        let edge =
            |index: usize| self.stop_at_or_after((line.start + index * STRETCH).min(line.end));
        let index = (1..=(offset - line.start) / STRETCH)
            .rfind(|&index| edge(index) <= offset && edge(index) < line.end)
            .unwrap_or(0);
        edge(index)..edge(index + 1)
    }

    /// Wraps a stretch into rows. Spaces are kept, since the cursor can be on them.
    fn rows(&self, stretch: Row, width: usize) -> Vec<Row> {
        let mut rows = Vec::new();
        let mut start = stretch.start;
        let mut used = 0;
        let mut word_start = start;
        let mut word_width = 0;
        for cell in self.cells(stretch.clone(), width) {
            // Even a grapheme with no width needs a column for the cursor.
            while used + cell.columns.max(1) > width {
                let moves_word_down = word_start > start && cell.columns < 2;
                if !moves_word_down {
                    word_start = cell.offset;
                    word_width = 0;
                }
                rows.push(start..word_start);
                start = word_start;
                used = word_width;
            }
            used += cell.columns;
            word_width += cell.columns;
            if cell.shown == " " && self.pastes.around(&self.text, cell.offset).is_none() {
                word_start = cell.offset + 1;
                word_width = 0;
            }
        }
        rows.push(start..stretch.end);
        if used >= width && self.ends_line(stretch.end) {
            rows.push(stretch.end..stretch.end);
        }
        rows
    }

    /// The ranges to draw in the accent style: placeholders, `@words` and a leading `/verb`.
    fn accents(&self, visible: Row) -> Vec<Row> {
        let start = self.text.floor_char_boundary(visible.start.saturating_sub(LONGEST_WORD));
        let text = &self.text[start..self.stop_at_or_after(visible.end)];
        let mut accents: Vec<_> = self
            .pastes
            .find(text)
            .map(|(range, _)| start + range.start..start + range.end)
            .collect();
        let mut offset = start;
        for piece in text.split_inclusive(char::is_whitespace) {
            let word = piece.trim_end();
            if word.starts_with('@') || (offset == 0 && word.starts_with('/')) {
                accents.push(offset..offset + word.len());
            }
            offset += piece.len();
        }
        accents
    }
}
