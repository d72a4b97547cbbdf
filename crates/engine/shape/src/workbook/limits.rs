//! Refuses a workbook that would not fit in memory, before the reader sees it.

use std::error::Error;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use zip::ZipArchive;

use super::Format;
use crate::ContentError;

/// The limit for what the reader loads whole: all of an XLS or ODS file, and all but the sheets of
/// an XLSX.
const MAX_LOADED_BYTES: u64 = 64 << 20;
/// A part that packs better than this is a zip bomb. Real sheets pack about 10 to 1.
const MAX_RATIO: u64 = 150;
const MAX_ODS_CELLS: u64 = 5_000_000;

pub(super) fn check(path: &Path, format: Format) -> Result<(), ContentError> {
    if fits(path, format).map_err(ContentError::DamagedArchive)? {
        Ok(())
    } else {
        Err(ContentError::LargeWorkbook)
    }
}

fn fits(path: &Path, format: Format) -> Result<bool, Box<dyn Error + Send + Sync>> {
    let file = File::open(path)?;
    if format == Format::Xls {
        return Ok(file.metadata()?.len() <= MAX_LOADED_BYTES);
    }
    let mut archive = ZipArchive::new(BufReader::new(file))?;
    let mut loaded = 0u64;
    let names: Vec<String> = archive.file_names().flatten().map(|name| name.to_string()).collect();
    for name in
        names.iter().filter(|name| !name.contains("/media/") && !name.starts_with("Pictures/"))
    {
        // The zip reader fails on a part that is longer than it declares.
        let part = archive.by_name(name)?;
        if part.size() > 8 << 20 && part.size() / MAX_RATIO > part.compressed_size() {
            return Ok(false);
        }
        let is_unloaded = ["/worksheets/", "/pivotCache/", "calcChain", "/embeddings/"];
        if !is_unloaded.iter().any(|fragment| name.contains(fragment)) {
            loaded = loaded.saturating_add(part.size());
        }
    }
    if loaded > MAX_LOADED_BYTES {
        return Ok(false);
    }
    if format != Format::Ods {
        return Ok(true);
    }
    let content = io::read_to_string(archive.by_name("content.xml")?.take(MAX_LOADED_BYTES))?;
    Ok(ods_cells(&content) <= MAX_ODS_CELLS)
}

/// The cells in the rectangles that hold each sheet's values. One tag may repeat a million times.
fn ods_cells(content: &str) -> u64 {
    let repeats = |tag: &str| {
        let count =
            tag.split_once("-repeated=").and_then(|(_, rest)| rest.split(['"', '\'']).nth(1));
        count.and_then(|count| count.parse::<u32>().ok()).map_or(1, u64::from)
    };
    let mut total = 0u64;
    let mut row = 0;
    let mut column = 0;
    let mut height = 0u64;
    let mut width = 0;
    for tag in content.split('<') {
        match tag.split([' ', '>', '\n', '\t']).next().unwrap_or_default() {
            "table:table-row" => {
                row += repeats(tag);
                column = 0;
            }
            "table:table-cell" | "table:covered-table-cell" => {
                column += repeats(tag);
                if tag.contains("office:") {
                    height = row;
                    width = width.max(column);
                }
            }
            "/table:table" => {
                total = total.saturating_add(height.saturating_mul(width));
                row = 0;
                height = 0;
                width = 0;
            }
            _ => {}
        }
    }
    total.saturating_add(height.saturating_mul(width))
}
