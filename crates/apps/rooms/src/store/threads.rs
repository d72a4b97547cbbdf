//! The threads of each room's agents and their subagents, as the loop logs them.

use gremio_agent::Event;

use super::value::values;
use super::{Result, Store, Transaction, Value};

pub(crate) async fn append(transaction: &mut Transaction, room: &str, event: &Event) -> Result<()> {
    let sql = "INSERT INTO threads (room, thread, seq, body) VALUES ($1, $2, $3, $4)";
    transaction.execute(sql, values![room, &event.thread.0, event.seq, Value::json(event)?]).await
}

/// Whether the event's thread already has an event with its number.
pub(crate) async fn has(transaction: &mut Transaction, room: &str, event: &Event) -> Result<bool> {
    let sql = "SELECT 1 FROM threads WHERE room = $1 AND thread = $2 AND seq = $3";
    Ok(!transaction.run(sql, values![room, &event.thread.0, event.seq]).await?.is_empty())
}

/// A thread's events, starting with the event `from`.
pub(crate) async fn read(store: &Store, room: &str, thread: &str, from: u64) -> Result<Vec<Event>> {
    let sql = "SELECT body FROM threads WHERE room = $1 AND thread = $2 AND seq >= $3 ORDER BY seq";
    let rows = store.long_query(sql, values![room, thread, from]).await?;
    // A long thread takes too long to parse on a thread that serves requests.
    tokio::task::spawn_blocking(move || rows.json_column("body")).await?
}

pub(crate) async fn delete(transaction: &mut Transaction, room: &str, thread: &str) -> Result<()> {
    let sql = "DELETE FROM threads WHERE room = $1 AND thread = $2";
    transaction.execute(sql, values![room, thread]).await
}
