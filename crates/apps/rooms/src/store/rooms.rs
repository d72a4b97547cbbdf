//! Each room's current state, and what is done to a room as a whole.

use super::rows::{FromRow, Row};
use super::value::values;
use super::{Result, Store, Transaction, Value};
use crate::RoomLine;
use crate::state::RoomState;

const STATE: &str = "SELECT state FROM rooms WHERE id = $1";

impl FromRow for RoomLine {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self {
            id: row.take("id")?,
            title: row.take("title")?,
            role: row.take("role")?,
            updated: row.take("updated")?,
            unread: row.take("unread")?,
            mentions: row.take("mentions")?,
        })
    }
}

pub(crate) async fn state(store: &Store, room: &str) -> Result<Option<RoomState>> {
    Ok(store.query(STATE, values![room]).await?.json_column("state")?.pop())
}

/// Reads a room's state, and makes every other change to the room wait for this transaction.
pub(crate) async fn lock(transaction: &mut Transaction, room: &str) -> Result<Option<RoomState>> {
    let sql = format!("{STATE} {}", transaction.dialect.for_update);
    Ok(transaction.run(&sql, values![room]).await?.json_column("state")?.pop())
}

pub(crate) async fn save(
    transaction: &mut Transaction,
    room: &str,
    state: &RoomState,
) -> Result<()> {
    let now = transaction.dialect.now;
    let sql = format!(
        "INSERT INTO rooms (id, title, updated, state) VALUES ($1, $2, {now}, $3)
        ON CONFLICT (id) DO UPDATE
        SET title = excluded.title, updated = excluded.updated, state = excluded.state"
    );
    transaction.execute(&sql, values![room, &state.title, Value::json(state)?]).await
}

/// A person's rooms, the latest first. Unread messages are counted up to `max_unread`.
pub(crate) async fn of_person(
    store: &Store,
    person: &str,
    max_unread: u64,
) -> Result<Vec<RoomLine>> {
    let sql = "SELECT r.id AS id, r.title AS title, m.role AS role, r.updated AS updated,
            (SELECT count(*) FROM (
                SELECT 1 FROM events e
                WHERE e.room = m.room AND e.seq > m.seen AND e.topic = 'speech' LIMIT $2
            ) AS counted) AS unread,
            (SELECT count(*) FROM inbox i
                WHERE i.person = m.person AND i.room = m.room AND i.seq > m.seen) AS mentions
        FROM members m JOIN rooms r ON r.id = m.room
        WHERE m.person = $1 ORDER BY r.updated DESC";
    store.query(sql, values![person, max_unread]).await?.all()
}

/// Gives the room `to` the events, threads, uploads and people of the room `from`. The people have
/// read up to the event `seen`.
pub(crate) async fn copy_contents(
    transaction: &mut Transaction,
    from: &str,
    to: &str,
    seen: u64,
) -> Result<()> {
    let statements = [
        "INSERT INTO events SELECT $2, seq, at, topic, words, body FROM events WHERE room = $1",
        "INSERT INTO threads SELECT $2, thread, seq, body FROM threads WHERE room = $1",
        "INSERT INTO uploads SELECT $2, name, digest, bytes FROM uploads WHERE room = $1",
    ];
    for sql in statements {
        transaction.execute(sql, values![from, to]).await?;
    }
    let sql = "INSERT INTO members SELECT person, $2, role, $3 FROM members WHERE room = $1";
    transaction.execute(sql, values![from, to, seen]).await
}

/// Deletes a room with all that it holds.
pub(crate) async fn delete(transaction: &mut Transaction, room: &str) -> Result<()> {
    let statements = [
        "DELETE FROM events WHERE room = $1",
        "DELETE FROM threads WHERE room = $1",
        "DELETE FROM uploads WHERE room = $1",
        "DELETE FROM members WHERE room = $1",
        "DELETE FROM inbox WHERE room = $1",
        "DELETE FROM receipts WHERE room = $1",
        "DELETE FROM turns WHERE room = $1",
        "DELETE FROM invitations WHERE room = $1",
        "DELETE FROM captures WHERE room = $1",
        "DELETE FROM frames WHERE room = $1",
        "DELETE FROM rooms WHERE id = $1",
    ];
    for sql in statements {
        transaction.execute(sql, values![room]).await?;
    }
    Ok(())
}
