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

type Row = Range<usize>;

impl Editor {
    /// At most `max_rows` wrapped rows, scrolled to the cursor, and the cursor's row and column
    /// among them. There is always a row, and the column is less than `width`.
    pub fn view(&self, theme: Theme, width: usize, max_rows: usize) -> (Vec<Line>, (usize, usize)) {
        let width = width.max(1);
        let max_rows = max_rows.max(1);
        let (rows, current) = self.rows_around(width, max_rows - 1);
        let top = self.top.load(Relaxed);
        let first = rows
            .partition_point(|row| row.start <= top)
            .saturating_sub(1)
            .clamp(current.saturating_sub(max_rows - 1), current)
            .min(rows.len().saturating_sub(max_rows));
        let visible = &rows[first..rows.len().min(first.saturating_add(max_rows))];
        self.top.store(visible[0].start, Relaxed);

        let accents = self.accents(visible[0].start..visible[visible.len() - 1].end);
        let draw = |row: &Row| {
            let mut line = Line::default();
            for (at, shown, _) in self.cells(row.clone(), width) {
                let accented = accents.iter().any(|range| range.contains(&at));
                append(&mut line, &shown, if accented { theme.accent } else { theme.text });
            }
            line
        };
        (visible.iter().map(draw).collect(), (current - first, self.column(&rows[current], width)))
    }

    /// The column aimed for, and the offset nearest to it in the row above or below, if any.
    pub(super) fn row_step(
        &self,
        up: bool,
        width: usize,
        column: Option<usize>,
    ) -> (usize, Option<usize>) {
        let (rows, current) = self.rows_around(width, 1);
        let column = column.unwrap_or_else(|| self.column(&rows[current], width));
        let index = if up { current.checked_sub(1) } else { Some(current + 1) };
        let Some(row) = index.and_then(|index| rows.get(index)) else { return (column, None) };
        let mut target = row.start;
        let mut used = 0;
        for (at, _, cell_width) in self.cells(row.clone(), width) {
            if used <= column {
                target = at;
            }
            used += cell_width;
        }
        // The end of a wrapped row is the start of the next one.
        if used <= column && used < width && self.ends_line(row.end) {
            target = row.end;
        }
        let before = self.stop_at_or_before(target);
        let forward = !up && before < row.start;
        (column, Some(if forward { self.stop_at_or_after(target) } else { before }))
    }

    fn column(&self, row: &Row, width: usize) -> usize {
        self.cells(row.start..self.cursor, width).map(|(.., width)| width).sum()
    }

    fn ends_line(&self, offset: usize) -> bool {
        matches!(self.text.as_bytes().get(offset), None | Some(b'\n'))
    }

    /// Each grapheme's offset, what is shown for it, and the columns that takes.
    fn cells(
        &self,
        range: Row,
        width: usize,
    ) -> impl Iterator<Item = (usize, Cow<'_, str>, usize)> {
        let start = range.start;
        self.text[range].grapheme_indices(true).map(move |(at, grapheme)| {
            let shown = harmless(grapheme);
            match crate::width(&shown) {
                columns if columns > width => (start + at, "…".into(), 1),
                columns => (start + at, shown, columns),
            }
        })
    }

    /// The cursor's row with at least `reach` on each side where there are any, and its index.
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
            let below = self.stretch(end + usize::from(self.ends_line(end)));
            end = below.end;
            rows.extend(self.rows(below, width));
        }
        (rows.into(), current)
    }

    /// The line that holds `offset`, or the part of a very long one.
    fn stretch(&self, offset: usize) -> Row {
        let line = self.line_start(offset)..self.line_end(offset);
        let edge =
            |index: usize| self.stop_at_or_after((line.start + index * STRETCH).min(line.end));
        let index = (1..=(offset - line.start) / STRETCH)
            .rfind(|&index| edge(index) <= offset && edge(index) < line.end)
            .unwrap_or(0);
        edge(index)..edge(index + 1)
    }

    /// Spaces are kept, since the cursor can be on them.
    fn rows(&self, stretch: Row, width: usize) -> Vec<Row> {
        let mut rows = Vec::new();
        let mut start = stretch.start;
        let mut used = 0;
        let mut word = start;
        let mut word_width = 0;
        for (at, shown, columns) in self.cells(stretch.clone(), width) {
            // Even a grapheme with no width needs a column for the cursor.
            while used + columns.max(1) > width {
                let carried = word > start && columns < 2;
                let end = if carried { word } else { at };
                rows.push(start..end);
                (start, used) = (end, if carried { word_width } else { 0 });
                (word, word_width) = (start, used);
            }
            used += columns;
            word_width += columns;
            if shown == " " && self.pastes.around(&self.text, at).is_none() {
                (word, word_width) = (at + 1, 0);
            }
        }
        rows.push(start..stretch.end);
        if used >= width && self.ends_line(stretch.end) {
            rows.push(stretch.end..stretch.end);
        }
        rows
    }

    fn accents(&self, visible: Row) -> Vec<Row> {
        let start = self.text.floor_char_boundary(visible.start.saturating_sub(LONGEST_WORD));
        let text = &self.text[start..self.stop_at_or_after(visible.end)];
        let mut accents: Vec<_> = self
            .pastes
            .find(text)
            .map(|(range, _)| start + range.start..start + range.end)
            .collect();
        let mut at = start;
        for piece in text.split_inclusive(char::is_whitespace) {
            let word = piece.trim_end();
            if word.starts_with('@') || (at == 0 && word.starts_with('/')) {
                accents.push(at..at + word.len());
            }
            at += piece.len();
        }
        accents
    }
}
