//! Parquet. The footer has the columns and the count, so only the rows that are shown are read.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as Physical};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::record::reader::RowIter;
use parquet::schema::types::Type;

use crate::ContentError;
use crate::budget::{BODY, clip, counted};
use crate::table::{Column, MAX_COLUMNS, SAMPLE_ROWS, Table};

const MAX_FOOTER_BYTES: u32 = 32 << 20;
/// Only this many columns are sampled, since each holds a page and a dictionary in memory.
const SAMPLE_COLUMNS: usize = 24;

pub(crate) struct Parquet {
    reader: SerializedFileReader<File>,
}

impl Parquet {
    pub fn open(path: &Path) -> Result<Self, ContentError> {
        let file = File::open(path)?;
        let mut length = [0; 4];
        let mut mark = [0; 4];
        let end = file.metadata()?.len();
        file.read_exact_at(&mut length, end.saturating_sub(8))?;
        file.read_exact_at(&mut mark, end.saturating_sub(4))?;
        if mark != *b"PAR1" {
            return Err(ContentError::NoFooter);
        }
        if u32::from_le_bytes(length) > MAX_FOOTER_BYTES {
            return Err(ContentError::LargeFooter);
        }
        Ok(Self { reader: SerializedFileReader::new(file)? })
    }

    fn schema(&self) -> &Type {
        self.reader.metadata().file_metadata().schema()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.schema().get_fields().iter().map(|field| field.name())
    }

    pub fn row_count(&self) -> u64 {
        self.reader.metadata().file_metadata().num_rows().max(0) as u64
    }

    /// Gives `take` the first `width` cells of each row from `first`, counted from 1, until it
    /// declines.
    pub fn each_row(
        &self,
        first: u64,
        width: usize,
        take: &mut dyn FnMut(u64, Vec<String>) -> bool,
    ) -> parquet::errors::Result<()> {
        let fields: Vec<_> = self.schema().get_fields().iter().take(width).cloned().collect();
        let part =
            Type::group_type_builder(self.schema().name()).with_fields(fields.clone()).build()?;
        let mut before = 0;
        for (index, group) in self.reader.metadata().row_groups().iter().enumerate() {
            let start = before + 1;
            before += group.num_rows().max(0) as u64;
            if before < first {
                continue;
            }
            let group = self.reader.get_row_group(index)?;
            for (row, number) in RowIter::from_row_group(Some(part.clone()), &*group)?.zip(start..)
            {
                let row = row?;
                let cells = row
                    .get_column_iter()
                    .zip(&fields)
                    .map(|((_, value), field)| cell(value, field));
                if number >= first && !take(number, cells.collect()) {
                    return Ok(());
                }
            }
        }
        Ok(())
    }
}

pub(crate) fn describe(path: &Path) -> Result<String, ContentError> {
    let file = Parquet::open(path)?;
    let fields = file.schema().get_fields();
    let column = |field: &Type| Column { name: field.name().into(), kind: kind(field).into() };
    let mut samples = Vec::new();
    let sampled = crate::guarded(|| {
        let mut take = |_, row| {
            samples.push(row);
            samples.len() < SAMPLE_ROWS
        };
        Ok(file.each_row(1, SAMPLE_COLUMNS, &mut take)?)
    });
    let table = Table {
        rows: counted(file.row_count(), "row"),
        columns: fields.iter().take(MAX_COLUMNS).map(|field| column(field)).collect(),
        width: fields.len(),
        samples,
    };
    let mut text = table.render(BODY - 40);
    if let Err(cause) = sampled {
        text += &format!("\nIts rows cannot be read: {}", clip(&cause.to_string(), 30));
    }
    Ok(text)
}

fn kind(field: &Type) -> &'static str {
    use ConvertedType as Converted;
    let info = field.get_basic_info();
    match (info.logical_type_ref(), info.converted_type()) {
        (_, Converted::LIST) => "list",
        (_, Converted::MAP | Converted::MAP_KEY_VALUE) => "map",
        _ if field.is_group() => "struct",
        (_, Converted::UTF8 | Converted::ENUM | Converted::JSON) => "text",
        (_, Converted::DECIMAL) => "decimal",
        (_, Converted::DATE) => "date",
        (Some(LogicalType::Timestamp(_)), _)
        | (_, Converted::TIMESTAMP_MILLIS | Converted::TIMESTAMP_MICROS) => "datetime",
        (Some(LogicalType::Time(_)), _) | (_, Converted::TIME_MILLIS | Converted::TIME_MICROS) => {
            "time"
        }
        (Some(LogicalType::Float16), _) => "number",
        (Some(LogicalType::Unknown), _) => "empty",
        _ => match field.get_physical_type() {
            Physical::BOOLEAN => "boolean",
            Physical::INT32 | Physical::INT64 => "integer",
            Physical::INT96 => "datetime",
            Physical::FLOAT | Physical::DOUBLE => "number",
            Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY => "bytes",
        },
    }
}

fn cell(value: &Field, field: &Type) -> String {
    let stamp = match field.get_basic_info().logical_type_ref() {
        Some(LogicalType::Timestamp(stamp)) => Some(stamp),
        _ => None,
    };
    let moment = |count: i64, nanoseconds: i128| {
        let zone = if stamp.is_some_and(|stamp| stamp.is_adjusted_to_u_t_c) { "Z" } else { "" };
        match jiff::Timestamp::from_nanosecond(i128::from(count) * nanoseconds) {
            Ok(moment) => moment.to_string().replace('T', " ").replace('Z', zone),
            Err(_) => count.to_string(),
        }
    };
    match value {
        Field::Null => String::new(),
        Field::Str(text) => text.clone(),
        Field::Float(number) => number.to_string(),
        Field::Double(number) => number.to_string(),
        Field::Bytes(bytes) => format!("({})", counted(bytes.len(), "byte")),
        Field::TimestampMillis(count) => moment(*count, 1_000_000),
        Field::TimestampMicros(count) => moment(*count, 1000),
        // The row reader leaves these as bare numbers.
        Field::Long(count) if let Some(stamp) = stamp => match stamp.unit {
            TimeUnit::MILLIS => moment(*count, 1_000_000),
            TimeUnit::MICROS => moment(*count, 1000),
            TimeUnit::NANOS => moment(*count, 1),
        },
        other => other.to_string(),
    }
}
