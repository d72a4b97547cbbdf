//! Why a file could not be described.

use std::error::Error;
use std::io;

/// Why a file's shape or rows could not be given.
#[derive(Debug, thiserror::Error)]
pub enum ShapeError {
    #[error(transparent)]
    Unreadable(#[from] io::Error),
    #[error(transparent)]
    Content(#[from] ContentError),
}

/// Why a file's content is not what its format requires, or lacks what was asked for. A model reads
/// these messages, after the file's name or format.
#[derive(Debug, thiserror::Error)]
pub enum ContentError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Csv(#[from] csv::Error),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    Yaml(#[from] Box<serde_saphyr::Error>),
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Parquet(#[from] parquet::errors::ParquetError),
    #[error(transparent)]
    Workbook(#[from] calamine::Error),
    /// The format's reader panicked.
    #[error("it is damaged, or uses a type that is not supported")]
    Panicked,

    #[error("it has a line of over 1 MiB")]
    LongLine,
    #[error(transparent)]
    NoValidLine(InvalidLine),

    #[error("its footer is missing; it is cut short or still being written")]
    NoFooter,
    #[error("its footer is over 32 MiB; read it with a script")]
    LargeFooter,

    #[error("it unpacks to too much to be read here; use a script that streams it")]
    LargeWorkbook,
    #[error("it is damaged or cut short ({0})")]
    DamagedArchive(#[source] Box<dyn Error + Send + Sync>),
    #[error("it is damaged or has a password ({0})")]
    DamagedWorkbook(#[source] calamine::Error),
    #[error("sheet {name}: {source}")]
    DamagedSheet { name: String, source: calamine::Error },

    #[error("it is too large or too slow to be read here; use a program such as pdftotext")]
    LargePdf,
    #[error("it is encrypted; ask the user for a copy without a password")]
    EncryptedPdf,
    #[error("it is damaged or cut short, and no page was found in it")]
    DamagedPdf,
    #[error("it has no text, so it is likely a scan; use OCR, or read a page as an image")]
    NoText,
    #[error("`pages` must be one page or one range, such as \"2-5\", from 1 to {total}")]
    NoSuchPages { total: usize },
    #[error("offset {offset} is past the end of those pages")]
    PastLastLine { offset: u64 },

    #[error("it is over 128 MiB; read it with a script")]
    LargeNotebook,
    #[error("it has no cell `{id}`; its cells are: {cells}")]
    NoSuchCell { id: String, cells: String },

    #[error("it has no such sheet; give a position or one of {sheets}")]
    NoSuchSheet { sheets: String },
    #[error("offset {offset} is past its end; it has {rows} rows")]
    PastEnd { offset: u64, rows: u64 },
}

/// A line of a JSON Lines file that is not JSON.
#[derive(Debug, thiserror::Error)]
#[error("line {number}: {}", without_position(.source))]
pub struct InvalidLine {
    pub number: usize,
    pub source: serde_json::Error,
}

/// The parser saw only one line, so its own line number would mislead.
fn without_position(error: &serde_json::Error) -> String {
    let message = error.to_string();
    crate::budget::clip(message.split(" at line").next().unwrap_or_default(), 14)
}
