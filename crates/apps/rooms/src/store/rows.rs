//! What a statement returns, and how it becomes typed values. Columns are read by name, and one
//! that is missing, `NULL` or of another type is an error that names it.

use serde::de::DeserializeOwned;

use super::value::FromValue;
use super::{DatabaseError, Result, Value};

/// What one column of one row holds.
pub(super) enum Cell {
    Value(Value),
    Null,
    /// The column has a type that none of the rooms' tables uses.
    Unsupported,
}

pub(super) struct Rows {
    pub columns: Vec<String>,
    pub cells: Vec<Vec<Cell>>,
}

pub(super) struct Row<'a> {
    columns: &'a [String],
    cells: Vec<Cell>,
}

/// A type that a whole row can be read as.
pub(super) trait FromRow: Sized {
    fn from_row(row: &mut Row) -> Result<Self>;
}

impl Rows {
    pub fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    pub fn all<T: FromRow>(self) -> Result<Vec<T>> {
        self.map(T::from_row)
    }

    /// Reads the row of a statement that returns one at most.
    pub fn optional<T: FromRow>(self) -> Result<Option<T>> {
        Ok(self.all()?.pop())
    }

    /// Reads the row of a statement that always returns one.
    pub fn one<T: FromRow>(self) -> Result<T> {
        self.optional()?.ok_or(DatabaseError::NoRow)
    }

    /// Reads one column of every row.
    pub fn column<T: FromValue>(self, column: &str) -> Result<Vec<T>> {
        self.map(|row| row.take(column))
    }

    /// Reads one column of a statement that returns one row at most.
    pub fn value<T: FromValue>(self, column: &str) -> Result<Option<T>> {
        Ok(self.column(column)?.pop())
    }

    /// Reads the result of `SELECT count(*) AS count`.
    pub fn count(self) -> Result<u64> {
        self.value("count")?.ok_or(DatabaseError::NoRow)
    }

    /// Reads one column of every row as JSON.
    pub fn json_column<T: DeserializeOwned>(self, column: &str) -> Result<Vec<T>> {
        self.map(|row| row.take_json(column))
    }

    /// Reads every column of every row, whatever its type.
    pub fn into_values(self) -> Result<Vec<Vec<Value>>> {
        self.map(|row| {
            let columns = row.columns;
            columns.iter().map(|column| row.take(column)).collect()
        })
    }

    fn map<T>(self, read: impl Fn(&mut Row) -> Result<T>) -> Result<Vec<T>> {
        let columns = &self.columns;
        self.cells.into_iter().map(|cells| read(&mut Row { columns, cells })).collect()
    }
}

impl Row<'_> {
    /// Moves a column's value out of the row, so that a large one is not copied.
    pub fn take<T: FromValue>(&mut self, column: &str) -> Result<T> {
        let Some(index) = self.columns.iter().position(|name| name == column) else {
            return Err(DatabaseError::MissingColumn { column: column.into() });
        };
        let wrong_type = |found| DatabaseError::WrongType {
            column: column.into(),
            expected: T::EXPECTED,
            found,
        };
        match std::mem::replace(&mut self.cells[index], Cell::Null) {
            Cell::Value(value) => {
                let found = value.type_name();
                T::from_value(value).ok_or_else(|| wrong_type(found))
            }
            Cell::Null => Err(DatabaseError::Null { column: column.into() }),
            Cell::Unsupported => Err(wrong_type("another type of value")),
        }
    }

    /// Reads a column in which an empty text stands for "none".
    pub fn take_unless_empty(&mut self, column: &str) -> Result<Option<String>> {
        let text: String = self.take(column)?;
        Ok(if text.is_empty() { None } else { Some(text) })
    }

    pub fn take_json<T: DeserializeOwned>(&mut self, column: &str) -> Result<T> {
        let text: String = self.take(column)?;
        serde_json::from_str(&text)
            .map_err(|source| DatabaseError::Json { column: column.into(), source })
    }
}
