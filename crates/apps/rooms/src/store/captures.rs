//! The rooms that have a device attached, each with the node that holds a lease to capture for it.

use std::time::Duration;

use super::rows::{FromRow, Row};
use super::value::values;
use super::{Result, Store, Transaction};

pub(crate) struct Capture {
    pub room: String,
    /// This is empty while no node holds the room.
    pub node: String,
}

impl FromRow for Capture {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self { room: row.take("room")?, node: row.take("node")? })
    }
}

/// Records whether a room needs a node to capture for it.
pub(crate) async fn set_needed(
    transaction: &mut Transaction,
    room: &str,
    is_needed: bool,
) -> Result<()> {
    let sql = if is_needed {
        "INSERT INTO captures (room, node, until) VALUES ($1, '', 0) ON CONFLICT DO NOTHING"
    } else {
        "DELETE FROM captures WHERE room = $1"
    };
    transaction.execute(sql, values![room]).await
}

/// The captures that a node holds, and those whose lease has run out.
pub(crate) async fn available_to(store: &Store, node: &str) -> Result<Vec<Capture>> {
    let now = store.dialect().now;
    let sql = format!("SELECT room, node FROM captures WHERE node = $1 OR until < {now}");
    store.query(&sql, values![node]).await?.all()
}

/// Gives a node a new lease on all that is [`available_to`] it.
pub(crate) async fn claim(store: &Store, node: &str, lease: Duration) -> Result<Vec<Capture>> {
    let now = store.dialect().now;
    let sql = format!(
        "UPDATE captures SET node = $1, until = {now} + $2 WHERE node = $1 OR until < {now}
        RETURNING room, node"
    );
    store.write(&sql, values![node, lease]).await?.all()
}

pub(crate) async fn release(store: &Store, node: &str) -> Result<()> {
    store.write("UPDATE captures SET node = '', until = 0 WHERE node = $1", values![node]).await?;
    Ok(())
}

pub(crate) async fn is_held_by(store: &Store, room: &str, node: &str) -> Result<bool> {
    let sql = "SELECT 1 FROM captures WHERE room = $1 AND node = $2";
    Ok(!store.query(sql, values![room, node]).await?.is_empty())
}
