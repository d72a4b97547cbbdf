//! CSV and its relatives: finds the separator, and hands the rows on.

use std::collections::BTreeMap;

use csv::StringRecord;

use super::grid::MAX_TITLE_ROWS;
use super::{BUDGET, Cell, Grid, as_written};
use crate::ContentError;
use crate::head::Head;

const SEPARATORS: [u8; 4] = *b"\t;|,";
const MAX_LINE_BYTES: usize = 1 << 20;
const SNIFFED_ROWS: usize = 200;

pub(crate) fn describe(head: &Head, is_tsv: bool) -> Result<String, ContentError> {
    if head.text.lines().any(|line| line.len() > MAX_LINE_BYTES) {
        return Err(ContentError::LongLine);
    }
    let usual = if is_tsv { b'\t' } else { b',' };
    let first = head.text.lines().next().unwrap_or_default();
    let (separator, text) = match first.trim_matches(['"', ' ']).to_ascii_lowercase().as_bytes() {
        // This line is Excel's hint. Its line end stays, so that lines keep their numbers.
        [b's', b'e', b'p', b'=', separator, ..] if first.len() < 40 && separator.is_ascii() => {
            (*separator, &head.text[first.len()..])
        }
        _ => (sniff(&head.text, usual), &*head.text),
    };
    let mut grid = Grid::default();
    let mut record = StringRecord::new();
    let text = without_padding(text, separator);
    let mut reader = reader(&text, separator);
    let mut last_start = 0;
    while reader.read_record(&mut record)? {
        let (start, line) = record.position().map_or((0, 1), |at| (at.byte() as usize, at.line()));
        // The reader's position is before the empty lines that it skipped.
        let skipped = text.as_bytes()[start..].iter().take_while(|byte| **byte == b'\n').count();
        grid.push(line + skipped as u64, record.iter().map(Cell::written));
        last_start = start;
    }
    let table = grid.table(Some(separator), head.is_whole(), |rows| head.count(rows, "row"));
    let Some((table, found)) = table else { return Ok("No rows.".into()) };
    let mut notes = Vec::new();
    let last = text.get(last_start..).unwrap_or_default().trim();
    if head.is_whole() && last.contains('\n') && last.matches('"').count() % 2 == 1 {
        notes.push("a quote is never closed, so the last row holds the rest of the file".into());
    }
    match separator {
        _ if separator == usual || separator == b'\0' => {}
        b'\t' => notes.push("separator tab".into()),
        other => notes.push(format!("separator \"{}\"", char::from(other))),
    }
    notes.extend(found);
    Ok(table.render(BUDGET) + &as_written(&notes))
}

fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes())
}

/// Removes the space between a separator and an opening quote. The reader sees a quote only
/// straight after the separator, and people type `a, "b, c"`.
fn without_padding(text: &str, separator: u8) -> std::borrow::Cow<'_, str> {
    let padded = format!("{} \"", char::from(separator));
    if !text.contains(&padded) {
        return text.into();
    }
    let pieces = text.split_inclusive('"').enumerate();
    let pieces = pieces.map(|(index, piece)| {
        if index % 2 == 0 && piece.ends_with(&padded) {
            [&piece[..piece.len() - 2], "\""]
        } else {
            [piece, ""]
        }
    });
    pieces.flatten().collect::<String>().into()
}

/// The separator that splits the most rows alike. For a single column it is NUL, which text lacks.
fn sniff(text: &str, usual: u8) -> u8 {
    let text = &text[..text.floor_char_boundary(2 * MAX_LINE_BYTES)];
    // Commas lose a tie, since they are also in numbers and in prose.
    let rank = |separator| Some((score(text, separator, usual)?, separator != b',', separator));
    SEPARATORS.into_iter().filter_map(rank).max().map_or(b'\0', |(.., separator)| separator)
}

/// How well `separator` splits `text`, or `None` if it makes no table of it.
fn score(text: &str, separator: u8, usual: u8) -> Option<i64> {
    let text = without_padding(text, separator);
    let is_filled = |row: &StringRecord| row.iter().any(|cell| !cell.trim().is_empty());
    let rows = reader(&text, separator).into_records().flatten().filter(is_filled);
    let rows: Vec<StringRecord> = rows.take(SNIFFED_ROWS).collect();
    let split: Vec<&StringRecord> = rows.iter().filter(|row| row.len() > 1).collect();
    let mut widths = BTreeMap::new();
    for row in &split {
        *widths.entry(row.len()).or_insert(0) += 1;
    }
    let (width, alike) = widths.into_iter().max_by_key(|(_, count)| *count)?;
    let titles = rows.iter().take_while(|row| row.len() == 1).count();
    // Below a header of one word, `1,5` is one number and not two cells.
    let is_decimal = |row: &&StringRecord| {
        row.len() == 2
            && row[0].ends_with(|c: char| c.is_ascii_digit())
            && row[1].bytes().all(|byte| byte.is_ascii_digit())
    };
    let is_one_column = separator == b',' && titles > 0 && split.iter().all(is_decimal);
    let is_rare = split.len() * 2 <= rows.len() - titles
        || (split.len() == 1 && rows.len() > 1 && separator != usual);
    if is_one_column || is_rare || titles > MAX_TITLE_ROWS {
        return None;
    }
    // Rows above the table are titles, but an odd row inside it speaks against the separator.
    let above = rows.iter().take_while(|row| row.len() != width).count();
    let odd = rows.len() - above - alike;
    Some(2 * alike as i64 - 5 * odd as i64 - above as i64)
}
