//! The latest frame of each camera or screen that someone shares.

use std::time::Duration;

use super::rows::{FromRow, Row};
use super::value::values;
use super::{Result, Store, Transaction};

pub(crate) struct Share {
    pub room: String,
    pub name: String,
}

impl FromRow for Share {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self { room: row.take("room")?, name: row.take("name")? })
    }
}

/// Starts a share, or starts it again, with an empty frame.
pub(crate) async fn start(transaction: &mut Transaction, room: &str, name: &str) -> Result<()> {
    let now = transaction.dialect.now;
    let sql = format!(
        "INSERT INTO frames (room, name, at, bytes) VALUES ($1, $2, {now}, $3)
        ON CONFLICT (room, name) DO UPDATE SET at = excluded.at, bytes = excluded.bytes"
    );
    transaction.execute(&sql, values![room, name, Vec::new()]).await
}

/// Returns `false`, and stores nothing, if the share has ended.
pub(crate) async fn replace(store: &Store, room: &str, name: &str, jpeg: Vec<u8>) -> Result<bool> {
    let now = store.dialect().now;
    let sql = format!(
        "UPDATE frames SET at = {now}, bytes = $3 WHERE room = $1 AND name = $2 RETURNING at"
    );
    Ok(!store.write(&sql, values![room, name, jpeg]).await?.is_empty())
}

/// A share's frame, if it has had one within `max_age`.
pub(crate) async fn latest(
    store: &Store,
    room: &str,
    name: &str,
    max_age: Duration,
) -> Result<Option<Vec<u8>>> {
    let now = store.dialect().now;
    let sql = format!("SELECT bytes FROM frames WHERE room = $1 AND name = $2 AND at > {now} - $3");
    let frame: Option<Vec<u8>> =
        store.query(&sql, values![room, name, max_age]).await?.value("bytes")?;
    Ok(frame.filter(|bytes| !bytes.is_empty()))
}

/// The shares that have sent no frame for longer than `silence`.
pub(crate) async fn silent_for(store: &Store, silence: Duration) -> Result<Vec<Share>> {
    let now = store.dialect().now;
    let sql = format!("SELECT room, name FROM frames WHERE at < {now} - $1");
    store.query(&sql, values![silence]).await?.all()
}

pub(crate) async fn delete(transaction: &mut Transaction, room: &str, name: &str) -> Result<()> {
    let sql = "DELETE FROM frames WHERE room = $1 AND name = $2";
    transaction.execute(sql, values![room, name]).await
}
