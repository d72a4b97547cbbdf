//! Each person's library, as one archive with a version that changes at every write.

use super::rows::{FromRow, Row};
use super::value::values;
use super::{Result, Store, Transaction};

#[derive(Default)]
pub(crate) struct StoredLibrary {
    pub version: String,
    /// The library's files, in the tar format.
    pub archive: Vec<u8>,
}

impl FromRow for StoredLibrary {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self { version: row.take("version")?, archive: row.take("archive")? })
    }
}

pub(crate) async fn version(store: &Store, person: &str) -> Result<Option<String>> {
    let sql = "SELECT version FROM libraries WHERE person = $1";
    store.query(sql, values![person]).await?.value("version")
}

/// The library is empty, and so is its version, if the person has never changed it.
pub(crate) async fn read(store: &Store, person: &str) -> Result<StoredLibrary> {
    let sql = "SELECT version, archive FROM libraries WHERE person = $1";
    Ok(store.long_query(sql, values![person]).await?.optional()?.unwrap_or_default())
}

/// Returns `false`, and stores nothing, if the library's version is no longer `old_version`.
pub(crate) async fn replace(
    transaction: &mut Transaction,
    person: &str,
    old_version: &str,
    new: StoredLibrary,
) -> Result<bool> {
    let sql = "INSERT INTO libraries (person, version, archive) VALUES ($1, $2, $3)
        ON CONFLICT (person) DO UPDATE SET version = excluded.version, archive = excluded.archive
        WHERE libraries.version = $4 RETURNING version";
    let values = values![person, new.version, new.archive, old_version];
    Ok(!transaction.run(sql, values).await?.is_empty())
}
