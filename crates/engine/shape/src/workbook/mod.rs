//! XLSX, XLS and ODS.

mod limits;

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use calamine::{Data, Reader, SheetType, Sheets, open_workbook};

use crate::ContentError;
use crate::budget::{self, clip, counted};
use crate::head::estimated;
use crate::table::{self, Cell, Grid};

/// Past this many cells, a sheet's rows are not counted.
const MAX_CELLS: usize = 250_000;
const MAX_CELL_BYTES: usize = 4000;
const MAX_SHEET_COLUMNS: usize = 16_384;
const SHEETS_OPENED: usize = 8;
const SHEETS_DESCRIBED: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Xlsx,
    Xls,
    Ods,
}

pub(crate) struct Workbook {
    sheets: Sheets<BufReader<File>>,
}

impl Workbook {
    pub fn open(path: &Path, format: Format) -> Result<Self, ContentError> {
        limits::check(path, format)?;
        let sheets = match format {
            Format::Xlsx => open_workbook(path).map(Sheets::Xlsx).map_err(calamine::Error::Xlsx),
            Format::Xls => open_workbook(path).map(Sheets::Xls).map_err(calamine::Error::Xls),
            Format::Ods => open_workbook(path).map(Sheets::Ods).map_err(calamine::Error::Ods),
        };
        Ok(Self { sheets: sheets.map_err(ContentError::DamagedWorkbook)? })
    }

    pub fn names(&self) -> Vec<String> {
        let sheets = self.sheets.sheets_metadata().iter();
        sheets
            .filter(|sheet| sheet.typ == SheetType::WorkSheet)
            .map(|sheet| sheet.name.clone())
            .collect()
    }

    /// Gives `take` each stored row, with the number that a spreadsheet shows for it, until it
    /// declines. Returns the number of the last row, as the file declares it.
    pub fn each_row(
        &mut self,
        sheet: &str,
        take: &mut dyn FnMut(u64, Vec<Cell>) -> bool,
    ) -> Result<u64, calamine::Error> {
        let Sheets::Xlsx(book) = &mut self.sheets else {
            let range = self.sheets.worksheet_range(sheet)?;
            let (top, left) = range.start().unwrap_or_default();
            for (row, number) in range.rows().zip(u64::from(top) + 1..) {
                let margin = (0..left).map(|_| Cell::default());
                if !take(number, margin.chain(row.iter().map(cell)).collect()) {
                    break;
                }
            }
            return Ok(u64::from(top) + range.height() as u64);
        };
        let mut cells = book.worksheet_cells_reader(sheet)?;
        let (last_index, _) = cells.dimensions().end;
        let last = u64::from(last_index) + 1;
        let mut row = Vec::new();
        let mut number = 0;
        while let Some(next) = cells.next_cell()? {
            let (row_index, column) = next.get_position();
            let at = u64::from(row_index) + 1;
            let column = column as usize;
            if at != number && number > 0 && !take(number, std::mem::take(&mut row)) {
                return Ok(last);
            }
            number = at;
            if column < MAX_SHEET_COLUMNS {
                row.resize(row.len().max(column + 1), Cell::default());
                row[column] = cell(&next.get_value().clone().into());
            }
        }
        if number > 0 {
            take(number, row);
        }
        Ok(last)
    }

    /// The table in a sheet and the notes on how it is written, or `None` for an empty sheet.
    fn table(&mut self, sheet: &str) -> Result<Option<(table::Table, Vec<String>)>, ContentError> {
        let mut grid = Grid::default();
        let mut cells = 0;
        let mut reached = 0;
        let last = self.each_row(sheet, &mut |number, row| {
            cells += row.len().max(1);
            reached = number;
            grid.push(number, row);
            cells < MAX_CELLS
        });
        let last =
            last.map_err(|source| ContentError::DamagedSheet { name: clip(sheet, 12), source })?;
        let is_whole = cells < MAX_CELLS || last == reached;
        Ok(grid.table(None, is_whole, |rows| match last.checked_sub(reached) {
            _ if is_whole => counted(rows, "row"),
            Some(unread) => estimated(rows + unread, "row"),
            None => format!("over {rows} rows"),
        }))
    }
}

pub(crate) fn describe(path: &Path, format: Format) -> Result<String, ContentError> {
    let mut book = Workbook::open(path, format)?;
    let mut described = Vec::new();
    let mut others = Vec::new();
    for (index, sheet) in book.names().into_iter().enumerate() {
        if index >= SHEETS_OPENED || described.len() == SHEETS_DESCRIBED {
            others.push(sheet);
        } else if let Some((table, notes)) = book.table(&sheet)? {
            described.push((clip(&sheet, 12), table, notes));
        } else {
            others.push(sheet + " (empty)");
        }
    }
    let names: Vec<String> = others.iter().take(40).map(|name| clip(name, 14)).collect();
    let mut lines = Vec::new();
    let rest = (!others.is_empty()).then(|| {
        let label = if described.is_empty() { "Sheets" } else { "Other sheets" };
        budget::fit(50, names.len(), |n| {
            format!("{label}: {}", budget::list(&names, n, others.len(), "sheet", ", "))
        })
    });
    let mut room = table::BUDGET - rest.as_deref().map_or(0, budget::cost);
    let mut notes = Vec::new();
    for (index, (name, table, own)) in described.iter().enumerate() {
        let title = format!("Sheet \"{name}\": ");
        let share = (room / (described.len() - index)).saturating_sub(budget::cost(&title));
        let text = title + &table.render(share);
        room = room.saturating_sub(budget::cost(&text));
        lines.push(text);
        let place = if described.len() > 1 { format!(" ({name})") } else { String::new() };
        notes.extend(own.iter().map(|note| format!("{note}{place}")));
    }
    lines.extend(rest);
    Ok(lines.join("\n") + &table::as_written(&notes))
}

fn cell(data: &Data) -> Cell {
    let text = match data {
        Data::String(text) => {
            return Cell::written(&text[..text.floor_char_boundary(MAX_CELL_BYTES)]);
        }
        // Spreadsheets show 15 digits, which hides the error of binary fractions.
        Data::Float(number) => format!("{number:.14e}").parse().unwrap_or(*number).to_string(),
        Data::DateTime(moment) if moment.is_duration() || moment.as_f64() < 1.0 => {
            let seconds = (moment.as_f64().abs() * 86_400.0).round() as u64;
            let sign = if moment.as_f64() < 0.0 { "-" } else { "" };
            format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
        }
        Data::DateTime(moment) => match moment.as_datetime() {
            Some(moment) => moment.to_string().trim_end_matches(" 00:00:00").into(),
            None => moment.as_f64().to_string(),
        },
        other => other.to_string(),
    };
    Cell { text, is_typed: true }
}
