//! Pages of the tables that are not text.

use std::path::Path;

use crate::budget::{self, clip};
use crate::columnar::Parquet;
use crate::kind::{self, Binary};
use crate::workbook::Workbook;
use crate::{ShapeError, head};

const MAX_ROW_BYTES: usize = 4000;

/// Which rows to give.
pub struct Rows<'a> {
    /// A name, or a position from 1. The first sheet by default.
    pub sheet: Option<&'a str>,
    /// From 1. A sheet's rows have the numbers that a spreadsheet shows.
    pub first: u64,
    pub count: u64,
    pub bytes: usize,
}

#[derive(Default)]
struct Page {
    text: String,
    rows: u64,
    last_seen: u64,
    next: Option<u64>,
}

impl Rows<'_> {
    /// Numbered rows with tabs between cells; `None` unless `path` is a workbook or Parquet.
    pub fn of(&self, path: &Path) -> Result<Option<String>, ShapeError> {
        if !path.is_file() {
            return Ok(None);
        }
        let page = match Binary::of(&head::start(path)?, &kind::extension(path)) {
            Some(Binary::Parquet) => crate::guarded(|| self.of_parquet(Parquet::open(path)?)),
            Some(Binary::Workbook(format)) => {
                crate::guarded(|| self.of_workbook(Workbook::open(path, format)?))
            }
            Some(Binary::Sqlite) | None => return Ok(None),
        };
        page.map(Some).map_err(ShapeError::Content)
    }

    fn of_parquet(&self, file: Parquet) -> Result<String, String> {
        let mut page = Page::default();
        file.each_row(self.first, 1000, &mut |number, row| self.add(&mut page, number, &row))
            .map_err(|error| error.to_string())?;
        page.last_seen = file.row_count();
        let names: Vec<String> = file.names().map(Into::into).collect();
        let title = format!("[{}]\n\t{}", budget::counted(file.row_count(), "row"), line(&names));
        self.finish(&title, page)
    }

    fn of_workbook(&self, mut book: Workbook) -> Result<String, String> {
        let names = book.names();
        let quoted: Vec<_> =
            names.iter().take(30).map(|name| format!("\"{}\"", clip(name, 60))).collect();
        let all = budget::list(&quoted, quoted.len(), names.len(), "sheet", ", ");
        let wanted = self.sheet.map(str::trim).filter(|name| !name.is_empty());
        let sheet = wanted.map_or(names.first(), |wanted| {
            let named =
                names.iter().find(|name| name.trim().to_lowercase() == wanted.to_lowercase());
            named.or_else(|| names.get(wanted.parse::<usize>().ok()?.checked_sub(1)?))
        });
        let sheet =
            sheet.ok_or(format!("it has no such sheet; give a position or one of {all}"))?;
        let mut page = Page::default();
        let mut take = |number, row: Vec<crate::table::Cell>| {
            let row: Vec<String> = row.into_iter().map(|cell| cell.text).collect();
            row.iter().all(String::is_empty) || self.add(&mut page, number, &row)
        };
        book.each_row(sheet, &mut take).map_err(|error| error.to_string())?;
        let others = if names.len() > 1 { format!(" of {all}") } else { String::new() };
        self.finish(&format!("[sheet \"{}\"{others}]", clip(sheet, 60)), page)
    }

    /// Whether the page has room for more.
    fn add(&self, page: &mut Page, number: u64, cells: &[String]) -> bool {
        page.last_seen = number;
        if number < self.first {
            return true;
        }
        let line = format!("{number}\t{}\n", line(cells));
        if page.rows >= self.count || (page.rows > 0 && page.text.len() + line.len() > self.bytes) {
            page.next = Some(number);
            return false;
        }
        page.text += &line;
        page.rows += 1;
        true
    }

    fn finish(&self, title: &str, page: Page) -> Result<String, String> {
        match (page.rows, page.last_seen, page.next) {
            (0, 0, _) => Ok(format!("{title}\n[no rows]")),
            (0, last, _) => {
                Err(format!("offset {} is past its end; it has {last} rows", self.first))
            }
            (.., Some(next)) => Ok(format!("{title}\n{}[go on with offset {next}]", page.text)),
            (.., None) => Ok(format!("{title}\n{}", page.text)),
        }
    }
}

fn line(cells: &[String]) -> String {
    let escaped = |cell: &String| cell.replace('\t', "\\t").replace('\n', "\\n").replace('\r', "");
    let line = cells.iter().map(escaped).collect::<Vec<_>>().join("\t");
    let line = line.trim_end_matches('\t');
    match line.split_at(line.floor_char_boundary(MAX_ROW_BYTES)) {
        (whole, "") => whole.into(),
        (kept, rest) => format!("{kept} [row cut: {} more bytes]", rest.len()),
    }
}
