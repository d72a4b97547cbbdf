//! Tables, fitted to the width.

use ratatui_core::layout::Alignment;

use super::MOST_HELD_PROSE;
use super::inline::inline;
use super::page::Page;
use crate::text::{append, styled};
use crate::{Line, Style, Theme, line_width, wrap};

/// The columns that ` │ ` takes between two cells.
const SEPARATOR_WIDTH: usize = 3;
/// A column squeezed below this is harder to read than a list of records.
const NARROWEST: usize = 8;

#[derive(Clone)]
pub struct Table {
    alignments: Vec<Alignment>,
    header: Vec<Line>,
    rows: Vec<Vec<Line>>,
    /// About how many bytes of source the rows that are held came from.
    bytes: usize,
}

impl Table {
    /// A table, if `rule` is a delimiter row with as many cells as `header`.
    pub fn open(theme: &Theme, header: &str, rule: &str) -> Option<Self> {
        if !rule.contains('|') {
            return None;
        }
        let alignments: Vec<_> =
            split(rule).iter().map(|cell| alignment(cell.trim())).collect::<Option<_>>()?;
        let header = cells(theme, theme.bold, header);
        if header.len() != alignments.len() {
            return None;
        }
        Some(Self { alignments, header, rows: Vec::new(), bytes: 0 })
    }

    pub fn push(&mut self, theme: &Theme, line: &str) {
        let mut row = cells(theme, theme.text, line);
        // Surplus cells come from a bare `|` in the text, and dropping them would lose words.
        let surplus = row.split_off(self.header.len().min(row.len()));
        row.resize(self.header.len(), Line::default());
        if let Some(last) = row.last_mut() {
            for cell in surplus {
                append(last, " | ", theme.text);
                last.spans.extend(cell.spans);
            }
        }
        self.bytes += line.len().max(row.len());
        self.rows.push(row);
    }

    /// Whether so many rows are held that they should be drawn before the table ends.
    pub fn is_full(&self) -> bool {
        self.bytes > 2 * MOST_HELD_PROSE
    }

    /// Draws the rows so far and forgets them. Later rows get the header again.
    pub fn draw(&mut self, page: &mut Page) {
        page.needs_gap = true;
        match self.widths(page.room()) {
            Some(widths) => self.draw_grid(page, &widths),
            None => self.draw_records(page),
        }
        page.needs_gap = true;
        self.rows.clear();
        self.bytes = 0;
    }

    /// The width of each column, or `None` if they do not fit in `room`. Narrow columns get all
    /// they need, and the wide ones share the rest.
    fn widths(&self, room: usize) -> Option<Vec<usize>> {
        let mut widths = vec![1; self.header.len()];
        for row in self.rows.iter().chain([&self.header]) {
            for (width, cell) in widths.iter_mut().zip(row) {
                *width = line_width(cell).max(*width);
            }
        }
        let mut left = room.checked_sub(SEPARATOR_WIDTH * (widths.len() - 1))?;
        let columns = widths.len();
        let mut narrowest_first: Vec<_> = widths.iter_mut().collect();
        narrowest_first.sort();
        for (served, width) in narrowest_first.into_iter().enumerate() {
            let share = left / (columns - served);
            if share < NARROWEST.min(*width) {
                return None;
            }
            *width = share.min(*width);
            left -= *width;
        }
        Some(widths)
    }

    fn draw_grid(&self, page: &mut Page, widths: &[usize]) {
        let dashes: Vec<_> = widths.iter().map(|&width| "─".repeat(width)).collect();
        let rule = styled(&dashes.join("─┼─"), page.theme.dim);
        let theme = page.theme;
        let rows: Vec<_> = self.rows.iter().map(|row| self.lines(&theme, row, widths)).collect();
        // Once a cell wraps, only a rule tells where its row ends.
        let has_rules = rows.iter().any(|lines| lines.len() > 1);
        for line in self.lines(&theme, &self.header, widths) {
            page.row(line);
        }
        for (index, lines) in rows.into_iter().enumerate() {
            if index == 0 || has_rules {
                page.row(rule.clone());
            }
            for line in lines {
                page.row(line);
            }
        }
    }

    /// The lines of one row of the grid, which are several if a cell wraps.
    fn lines(&self, theme: &Theme, row: &[Line], widths: &[usize]) -> Vec<Line> {
        let empty = Line::default();
        let cells: Vec<_> = row
            .iter()
            .zip(widths)
            .map(|(cell, &width)| wrap(cell.clone(), width, &empty))
            .collect();
        let mut lines = vec![Line::default(); cells.iter().map(Vec::len).max().unwrap_or(0)];
        for (index, line) in lines.iter_mut().enumerate() {
            for (column, cell) in cells.iter().enumerate() {
                let piece = cell.get(index).unwrap_or(&empty);
                let spare = widths[column].saturating_sub(line_width(piece));
                let before = match self.alignments[column] {
                    Alignment::Left => 0,
                    Alignment::Center => spare / 2,
                    Alignment::Right => spare,
                };
                append(line, &" ".repeat(before), theme.text);
                line.spans.extend(piece.spans.iter().cloned());
                if column + 1 < cells.len() {
                    append(line, &" ".repeat(spare - before), theme.text);
                    append(line, " │ ", theme.dim);
                }
            }
        }
        lines
    }

    /// Draws each row as `name: value` lines, for a table that is too wide for a grid.
    fn draw_records(&self, page: &mut Page) {
        if self.rows.is_empty() {
            for name in &self.header {
                page.prose(name.clone());
            }
        }
        for row in &self.rows {
            page.needs_gap = true;
            for (name, cell) in self.header.iter().zip(row) {
                if cell.spans.is_empty() {
                    continue;
                }
                let mut line = name.clone();
                if !name.spans.is_empty() {
                    append(&mut line, ": ", page.theme.dim);
                }
                line.spans.extend(cell.spans.iter().cloned());
                for piece in wrap(line, page.room(), &Line::raw("  ")) {
                    page.row(piece);
                }
            }
        }
    }
}

/// The alignment that a cell of the delimiter row, such as `:-:`, asks for.
fn alignment(cell: &str) -> Option<Alignment> {
    let dashes = cell.trim_matches(':');
    if dashes.is_empty() || dashes.bytes().any(|byte| byte != b'-') {
        return None;
    }
    if !cell.ends_with(':') {
        Some(Alignment::Left)
    } else if cell.starts_with(':') {
        Some(Alignment::Center)
    } else {
        Some(Alignment::Right)
    }
}

fn cells(theme: &Theme, style: Style, line: &str) -> Vec<Line> {
    split(line).iter().map(|cell| inline(theme, style, cell)).collect()
}

/// The source of each of a row's cells, of which there is always at least one. `\|` does not end a
/// cell.
fn split(line: &str) -> Vec<String> {
    let line = line.trim();
    let line = line.strip_prefix('|').unwrap_or(line);
    let line = line.strip_suffix('|').filter(|rest| !rest.ends_with('\\')).unwrap_or(line);
    let mut cells: Vec<String> = Vec::new();
    for piece in line.split('|') {
        match cells.last_mut() {
            Some(last) if last.ends_with('\\') => {
                last.pop();
                last.push('|');
                last.push_str(piece);
            }
            _ => cells.push(piece.to_owned()),
        }
    }
    cells
}
