//! Pages of the tables that are not text.

use std::path::Path;

use crate::budget::{self, clip};
use crate::columnar::Parquet;
use crate::kind::{self, Binary};
use crate::workbook::Workbook;
use crate::{ContentError, ShapeError, head};

const MAX_ROW_BYTES: usize = 4000;

/// Which rows to give.
pub struct Rows<'a> {
    /// The sheet's name, or its position from 1. The default is the first sheet.
    pub sheet: Option<&'a str>,
    /// The first row, counted from 1. A sheet's rows have the numbers that a spreadsheet shows.
    pub first: u64,
    /// The most rows to give.
    pub count: u64,
    /// The most bytes to give, though one row is always given.
    pub bytes: usize,
}

#[derive(Default)]
struct Page {
    text: String,
    rows: u64,
    last_seen: u64,
    /// The first row that did not fit.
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
            Some(Binary::Sqlite | Binary::Pdf) | None => return Ok(None),
        };
        Ok(Some(page?))
    }

    fn of_parquet(&self, file: Parquet) -> Result<String, ContentError> {
        let mut page = Page::default();
        file.each_row(self.first, 1000, &mut |number, row| self.add(&mut page, number, &row))?;
        page.last_seen = file.row_count();
        let names: Vec<String> = file.names().map(Into::into).collect();
        let title = format!("[{}]\n\t{}", budget::counted(file.row_count(), "row"), line(&names));
        self.finish(&title, page)
    }

    fn of_workbook(&self, mut book: Workbook) -> Result<String, ContentError> {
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
        let sheet = sheet.ok_or_else(|| ContentError::NoSuchSheet { sheets: all.clone() })?;
        let mut page = Page::default();
        let mut take = |number, row: Vec<crate::table::Cell>| {
            let row: Vec<String> = row.into_iter().map(|cell| cell.text).collect();
            row.iter().all(String::is_empty) || self.add(&mut page, number, &row)
        };
        book.each_row(sheet, &mut take)?;
        let others = if names.len() > 1 { format!(" of {all}") } else { String::new() };
        self.finish(&format!("[sheet \"{}\"{others}]", clip(sheet, 60)), page)
    }

    /// Adds a row if it is wanted and fits. Returns whether the page has room for more.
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

    fn finish(&self, title: &str, page: Page) -> Result<String, ContentError> {
        if page.rows == 0 && page.last_seen == 0 {
            return Ok(format!("{title}\n[no rows]"));
        }
        if page.rows == 0 {
            return Err(ContentError::PastEnd { offset: self.first, rows: page.last_seen });
        }
        Ok(match page.next {
            Some(next) => format!("{title}\n{}[go on with offset {next}]", page.text),
            None => format!("{title}\n{}", page.text),
        })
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
