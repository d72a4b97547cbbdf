//! The files that people have uploaded to each room.

use super::rows::{FromRow, Row};
use super::value::values;
use super::{Result, Store, Transaction};

pub(crate) struct Upload {
    pub name: String,
    /// The SHA-256 of its bytes.
    pub digest: String,
}

impl FromRow for Upload {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self { name: row.take("name")?, digest: row.take("digest")? })
    }
}

/// Stores an upload, in place of one of the same name.
pub(crate) async fn put(
    transaction: &mut Transaction,
    room: &str,
    upload: Upload,
    bytes: Vec<u8>,
) -> Result<()> {
    let sql = "INSERT INTO uploads (room, name, digest, bytes) VALUES ($1, $2, $3, $4)
        ON CONFLICT (room, name) DO UPDATE SET digest = excluded.digest, bytes = excluded.bytes";
    transaction.execute(sql, values![room, upload.name, upload.digest, bytes]).await
}

pub(crate) async fn list(store: &Store, room: &str) -> Result<Vec<Upload>> {
    store.query("SELECT name, digest FROM uploads WHERE room = $1", values![room]).await?.all()
}

pub(crate) async fn bytes(store: &Store, room: &str, name: &str) -> Result<Option<Vec<u8>>> {
    let sql = "SELECT bytes FROM uploads WHERE room = $1 AND name = $2";
    store.long_query(sql, values![room, name]).await?.value("bytes")
}

pub(crate) async fn delete(transaction: &mut Transaction, room: &str, name: &str) -> Result<()> {
    let sql = "DELETE FROM uploads WHERE room = $1 AND name = $2";
    transaction.execute(sql, values![room, name]).await
}
