//! Which format a file has: binary ones go by their first bytes, and text by its name.

use std::path::Path;

use crate::source::Language;
use crate::workbook::Format;

pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// A binary format that can be described.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Binary {
    Sqlite,
    Parquet,
    Pdf,
    Workbook(Format),
}

impl Binary {
    /// The format that an extension promises.
    pub fn named(extension: &str) -> Option<Self> {
        Some(match extension {
            "sqlite" | "sqlite3" | "db3" => Self::Sqlite,
            "parquet" | "pq" => Self::Parquet,
            "pdf" => Self::Pdf,
            "xlsx" | "xlsm" | "xltx" => Self::Workbook(Format::Xlsx),
            "xls" => Self::Workbook(Format::Xls),
            "ods" => Self::Workbook(Format::Ods),
            _ => return None,
        })
    }

    /// The format of a file that begins with `start`.
    pub fn of(start: &[u8], extension: &str) -> Option<Self> {
        let named = Self::named(extension);
        // Other documents come in the same containers as workbooks do.
        let is_table =
            matches!(named, Some(Self::Workbook(_))) || matches!(extension, "csv" | "tsv");
        match start {
            _ if start.starts_with(b"SQLite format 3\0") => Some(Self::Sqlite),
            _ if start.starts_with(b"%PDF-") => Some(Self::Pdf),
            // Some servers put a few bytes before a PDF's header, and viewers allow that.
            _ if extension == "pdf" && memchr::memmem::find(start, b"%PDF-").is_some() => named,
            [b'P', b'A', b'R', b'1', 0x15, ..] => Some(Self::Parquet),
            [b'P', b'A', b'R', b'1', ..] if named == Some(Self::Parquet) => named,
            [b'P', b'K', 3, 4, ..] if extension == "ods" => named,
            [b'P', b'K', 3, 4, ..] if is_table => Some(Self::Workbook(Format::Xlsx)),
            [0xd0, 0xcf, 0x11, 0xe0, ..] if is_table => Some(Self::Workbook(Format::Xls)),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Sqlite => "SQLite",
            Self::Parquet => "Parquet",
            Self::Pdf => "PDF",
            Self::Workbook(Format::Xlsx) => "XLSX",
            Self::Workbook(Format::Xls) => "XLS",
            Self::Workbook(Format::Ods) => "ODS",
        }
    }
}

/// A format of text.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Textual {
    Csv,
    Tsv,
    Json,
    JsonLines,
    Yaml,
    Markdown,
    Source(Language),
    Plain,
}

impl Textual {
    pub fn of(path: &Path, extension: &str) -> Self {
        match extension {
            "csv" | "psv" => Self::Csv,
            "tsv" | "tab" => Self::Tsv,
            "json" | "jsonc" | "geojson" | "har" => Self::Json,
            "jsonl" | "ndjson" => Self::JsonLines,
            "yaml" | "yml" => Self::Yaml,
            "md" | "markdown" | "mdx" | "mdc" => Self::Markdown,
            "" if path.ends_with("Rakefile") => Self::of(path, "rb"),
            _ => Language::of(extension).map_or(Self::Plain, Self::Source),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Csv => "CSV",
            Self::Tsv => "TSV",
            Self::Json => "JSON",
            Self::JsonLines => "JSON Lines",
            Self::Yaml => "YAML",
            Self::Markdown => "Markdown",
            Self::Source(language) => language.name,
            Self::Plain => "Text",
        }
    }
}
