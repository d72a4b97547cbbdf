//! Finds the table among a file's rows: below titles, around empty rows, above a total.

use std::collections::BTreeMap;

use super::column::{self, is_value};
use super::{Column, MAX_COLUMNS, SAMPLE_ROWS, Table};
use crate::budget::counted;

pub(super) const MAX_TITLE_ROWS: usize = 30;
/// A column's type is taken from this many rows.
const TYPED_ROWS: usize = 1000;
const TOTALS: [&str; 7] = ["total", "totals", "grand total", "sum", "summe", "gesamt", "totale"];

#[derive(Clone, Default)]
pub(crate) struct Cell {
    pub text: String,
    /// Whether the file stored a number or a date, so that `text` is in the usual spelling and is
    /// never ambiguous.
    pub is_typed: bool,
}

impl Cell {
    /// A cell that the file stored as text.
    pub fn written(text: &str) -> Self {
        Self { text: text.into(), is_typed: false }
    }
}

struct Row {
    number: u64,
    /// The first [`MAX_COLUMNS`] cells.
    cells: Vec<Cell>,
    /// How many cells it has, up to the last that is not empty.
    extent: usize,
}

impl Row {
    fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(|cell| &*cell.text).filter(|text| !text.is_empty())
    }

    fn text(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |cell| &cell.text)
    }

    /// Whether it holds only words.
    fn is_labels(&self) -> bool {
        !self.filled().any(is_value)
    }

    fn has_brackets(&self) -> bool {
        self.filled().any(|text| text.starts_with(['(', '[']))
    }

    /// Whether its values are years that follow each other, as in `region, 2023, 2024`.
    fn is_periods(&self) -> bool {
        let values: Vec<&str> = self.filled().filter(|text| is_value(text)).collect();
        let year = |text: &str| text.parse::<u16>().ok().filter(|year| (1900..2100).contains(year));
        let follows =
            |a, b| year(a).zip(year(b)).is_some_and(|(a, b)| a.abs_diff(b) <= 10 && a != b);
        values.len() > 1 && values.windows(2).all(|pair| follows(pair[0], pair[1]))
    }
}

/// The first rows that are not empty, and a count of all of those.
#[derive(Default)]
pub(crate) struct Grid {
    rows: Vec<Row>,
    count: u64,
    ends_in_total: bool,
    /// How many rows at the end have only words in their first cell, such as a source.
    footnotes: u64,
}

impl Grid {
    pub fn push(&mut self, number: u64, cells: impl IntoIterator<Item = Cell>) {
        let cells = cells.into_iter().enumerate().filter(|(_, cell)| !cell.text.trim().is_empty());
        let mut cells = cells.peekable();
        let Some((first_column, first_cell)) = cells.next() else { return };
        let label = first_cell.text.trim().trim_end_matches(':');
        if first_column == 0 && cells.peek().is_none() && !label.starts_with(char::is_numeric) {
            self.footnotes += 1;
        } else {
            self.ends_in_total = TOTALS.iter().any(|total| label.eq_ignore_ascii_case(total));
            self.footnotes = 0;
        }
        self.count += 1;
        if self.rows.len() > MAX_TITLE_ROWS + TYPED_ROWS + 2 {
            return;
        }
        let mut row = Row { number, cells: Vec::new(), extent: 0 };
        for (index, cell) in [(first_column, first_cell)].into_iter().chain(cells) {
            row.extent = index + 1;
            if index < MAX_COLUMNS {
                let text = cell.text.trim();
                row.cells.resize(index, Cell::default());
                row.cells.push(Cell { text: text[..text.floor_char_boundary(200)].into(), ..cell });
            }
        }
        self.rows.push(row);
    }

    /// The table and notes on how it is written; `None` without rows. `count` words a count of
    /// rows.
    pub fn table(
        &self,
        separator: Option<u8>,
        is_whole: bool,
        count: impl Fn(u64) -> String,
    ) -> Option<(Table, Vec<String>)> {
        let top = self.top()?;
        let first = &self.rows[top];
        let below = &self.rows[top + 1..];
        let has_header =
            first.is_labels() || first.is_periods() || labelled_columns(first, below) > 0;
        let header = has_header.then_some(first);
        let has_units =
            header.is_some() && below.first().is_some_and(|row| is_units(row, &below[1..]));
        let start = top + usize::from(header.is_some()) + usize::from(has_units);
        let rows = self.count - start as u64;
        let has_footnotes = is_whole
            && first.extent > 2
            && below.first().is_some_and(|row| row.extent > 1)
            && self.footnotes < rows.min(6);
        let footnotes = if has_footnotes { self.footnotes } else { 0 };
        let has_total =
            is_whole && self.ends_in_total && footnotes == self.footnotes && rows > footnotes + 2;
        let rows = rows - footnotes - u64::from(has_total);
        let data = &self.rows[start..];
        let data = &data[..data.len().min(TYPED_ROWS).min(rows as usize)];

        let extent = data.iter().chain(header).map(|row| row.extent).max().unwrap_or(0);
        let is_used = |at: &usize| data.iter().chain(header).any(|row| !row.text(*at).is_empty());
        let used: Vec<usize> = (0..extent.min(MAX_COLUMNS)).filter(is_used).collect();
        let name = |at: usize| match header.map_or("", |row| row.text(at)) {
            "" => format!("column{}", at + 1),
            name => name.into(),
        };
        let empty = Cell::default();
        let cells =
            |at: usize| data.iter().map(|row| row.cells.get(at).unwrap_or(&empty)).collect();
        let columns: Vec<(String, Vec<&Cell>)> =
            used.iter().map(|at| (name(*at), cells(*at))).collect();
        let (read, mut notes) = column::read(&columns, separator);

        let unit = if separator.is_some() { "line" } else { "row" };
        match header {
            None => notes.insert(0, "no header".into()),
            Some(row) if row.number > 1 => {
                notes.insert(0, format!("header on {unit} {}", row.number))
            }
            Some(_) => {}
        }
        if has_units {
            notes.push(format!("{unit} {} is a second header or units", below[0].number));
        }
        if has_total {
            notes.push("a last row of totals is not counted".into());
        }
        if footnotes > 0 {
            notes.push(format!("{} of notes at the end", counted(footnotes, unit)));
        }
        let long = data
            .iter()
            .filter(|row| header.is_some_and(|header| row.extent > header.extent))
            .count();
        if long > 0 {
            notes.push(format!("{} longer than the header", counted(long, "row")));
        }
        if rows > data.len() as u64 {
            notes.push(format!("types are from the first {}", counted(data.len(), "row")));
        }
        let sample = |row: usize| read.iter().map(|column| column.samples[row].clone()).collect();
        let table = Table {
            rows: count(rows),
            samples: (0..data.len().min(SAMPLE_ROWS)).map(sample).collect(),
            width: used.len() + extent.saturating_sub(MAX_COLUMNS),
            columns: (columns.into_iter().zip(read))
                .map(|((name, _), read)| Column { name, kind: read.kind })
                .collect(),
        };
        Some((table, notes))
    }

    /// The index of the table's first row. Titles are narrower than the table, or are set apart.
    fn top(&self) -> Option<usize> {
        let mut extents = BTreeMap::new();
        for row in &self.rows {
            *extents.entry(row.extent).or_insert(0) += row.extent;
        }
        let (usual, _) = extents.into_iter().max_by_key(|(_, weight)| *weight)?;
        let rows = &self.rows[..self.rows.len().min(MAX_TITLE_ROWS + 1)];
        let filled = |row: &Row| row.filled().count();
        let is_header = |row: &Row| filled(row) > 1 && row.is_labels();
        let is_wide =
            |row: &Row| row.extent >= usual && (filled(row) > 1 || !rows.iter().any(is_header));
        let mut top = rows.iter().position(is_wide).unwrap_or(0);
        // A header may name fewer columns than the rows below it have.
        if let Some(above) = top.checked_sub(1).map(|index| &rows[index])
            && !rows[top].is_labels()
            && !rows[top].is_periods()
            && is_header(above)
            && filled(above) * 2 > usual
        {
            return Some(top - 1);
        }
        // A title as wide as the table shows by the row of labels that follows it.
        for (index, row) in rows.iter().enumerate().skip(top + 1).take(6) {
            let above = &rows[index - 1];
            let below = &self.rows[index + 1..];
            let is_apart = row.number > above.number + 1 && (usual <= 2 || !above.is_labels());
            let is_fuller = filled(row) > filled(&rows[top]) && rows[top].extent > 2;
            let is_under_values =
                !rows[top].is_labels() && !rows[top].is_periods() && index == top + 1;
            if (is_apart || is_fuller || is_under_values || usual == 1)
                && !row.has_brackets()
                && is_subtitle(row, below)
            {
                top = index;
            }
        }
        Some(top)
    }
}

/// In how many columns of numbers or dates `row` has a word.
fn labelled_columns(row: &Row, below: &[Row]) -> usize {
    let is_label = |at: &usize| {
        let cells = below.iter().take(20).map(|row| row.text(*at));
        let cells: Vec<&str> = cells.filter(|text| !column::is_missing(text)).collect();
        let is_word = !column::is_missing(row.text(*at)) && !is_value(row.text(*at));
        is_word && !cells.is_empty() && cells.iter().all(|text| is_value(text))
    };
    (0..row.cells.len()).filter(is_label).count()
}

/// Whether `row` labels the rows below it and cannot be one of them.
fn is_subtitle(row: &Row, below: &[Row]) -> bool {
    below.len() > 1 && row.is_labels() && labelled_columns(row, below) > 0
}

/// Whether `row` gives the units of the rows below it. One word among numbers, in an otherwise full
/// row, is more likely a flawed value than a unit.
fn is_units(row: &Row, below: &[Row]) -> bool {
    let has_gaps = || row.filled().count() < below[0].filled().count();
    is_subtitle(row, below)
        && (labelled_columns(row, below) > 1 || row.has_brackets() || has_gaps())
}
