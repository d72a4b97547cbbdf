//! Tables, shown alike however they were written.

mod column;
mod date;
pub(crate) mod delimited;
mod grid;
mod number;

pub(crate) use grid::{Cell, Grid};

use crate::budget::{self, clip, counted};

/// The tokens of a table. They are fixed, so that a longer note on how a file is written never
/// changes what is shown of its table.
pub(crate) const BUDGET: usize = 240;
const NOTES_BUDGET: usize = 70;
/// This many columns are read, which is more than can be shown.
pub(crate) const MAX_COLUMNS: usize = 100;
pub(crate) const SAMPLE_ROWS: usize = 3;

pub(crate) struct Column {
    pub name: String,
    pub kind: String,
}

pub(crate) struct Table {
    /// The count of rows, in words.
    pub rows: String,
    /// The first of `width` columns.
    pub columns: Vec<Column>,
    pub width: usize,
    pub samples: Vec<Vec<String>>,
}

impl Table {
    /// Writes the table in `budget` tokens. The start of two rows is kept first, then the names of
    /// columns, and then more of the samples.
    pub fn render(&self, budget: usize) -> String {
        let column = |column: &Column| format!("{} {}", clip(&column.name, 18), column.kind);
        let columns: Vec<String> = self.columns.iter().map(column).collect();
        let cells = |row: &Vec<String>| {
            row.iter().map(|cell| clip(&cell.replace('|', "\\|"), 18)).collect()
        };
        let samples: Vec<Vec<String>> = self.samples.iter().map(cells).collect();
        let render = |named: usize, rows: usize, cells: usize| {
            let list = budget::list(&columns, named, self.width, "column", ", ");
            let mut text = format!("{}, {}: {list}", self.rows, counted(self.width, "column"));
            for row in samples.iter().take(rows).filter(|_| cells > 0) {
                let shown = &row[..cells.min(row.len())];
                let rest = if shown.len() < self.width { " | …" } else { "" };
                text += &format!("\n{}{rest}", shown.join(" | "));
            }
            text
        };
        let least = if budget < BUDGET / 2 { 0 } else { 2 };
        let named = budget::room(budget, columns.len(), |n| render(n, least, n.min(3))).max(1);
        let cells = budget::room(budget, named, |n| render(named, least.max(1), n));
        budget::fit(budget, SAMPLE_ROWS, |rows| render(named, rows, cells))
    }
}

/// The last line, for a model that will write code to read the file; empty for a plain one.
pub(crate) fn as_written(notes: &[String]) -> String {
    if notes.is_empty() {
        return String::new();
    }
    let notes: Vec<String> = notes.iter().map(|note| clip(note, 50)).collect();
    budget::fit(NOTES_BUDGET, notes.len(), |n| {
        format!("\nAs written: {}", budget::list(&notes, n, notes.len(), "note", "; "))
    })
}
