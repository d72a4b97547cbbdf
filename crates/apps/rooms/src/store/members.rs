//! Who is in which room, and the last event that each has `seen` there.

use super::rows::{FromRow, Row};
use super::value::values;
use super::{Result, Store, Transaction};
use crate::{Person, Role};

pub(crate) struct Membership {
    pub person: Person,
    pub role_in_room: Role,
}

impl FromRow for Membership {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self { person: Person::from_row(row)?, role_in_room: row.take("role_in_room")? })
    }
}

/// Adds a person who has read up to the event `seen`, or changes the role of one who is there.
pub(crate) async fn put(
    transaction: &mut Transaction,
    room: &str,
    person: &str,
    role: Role,
    seen: u64,
) -> Result<()> {
    let sql = "INSERT INTO members (person, room, role, seen) VALUES ($1, $2, $3, $4)
        ON CONFLICT (person, room) DO UPDATE SET role = excluded.role";
    transaction.execute(sql, values![person, room, role, seen]).await
}

/// Takes a person out of a room, and the room's events out of their inbox.
pub(crate) async fn remove(transaction: &mut Transaction, room: &str, person: &str) -> Result<()> {
    let statements = [
        "DELETE FROM members WHERE room = $1 AND person = $2",
        "DELETE FROM inbox WHERE room = $1 AND person = $2",
    ];
    for sql in statements {
        transaction.execute(sql, values![room, person]).await?;
    }
    Ok(())
}

pub(crate) async fn seen(store: &Store, room: &str, person: &str) -> Result<Option<u64>> {
    let sql = "SELECT seen FROM members WHERE room = $1 AND person = $2";
    store.query(sql, values![room, person]).await?.value("seen")
}

pub(crate) async fn set_seen(
    transaction: &mut Transaction,
    room: &str,
    person: &str,
    seen: u64,
) -> Result<()> {
    let sql = "UPDATE members SET seen = $3 WHERE room = $1 AND person = $2";
    transaction.execute(sql, values![room, person, seen]).await
}

/// Moves what a person has seen forwards, never back. Returns whether it moved.
pub(crate) async fn advance_seen(
    store: &Store,
    room: &str,
    person: &str,
    seen: u64,
) -> Result<bool> {
    let sql = "UPDATE members SET seen = $3 WHERE room = $1 AND person = $2 AND seen < $3
        RETURNING seen";
    Ok(!store.write(sql, values![room, person, seen]).await?.is_empty())
}

pub(crate) async fn rooms_of(transaction: &mut Transaction, person: &str) -> Result<Vec<String>> {
    let sql = "SELECT room FROM members WHERE person = $1";
    transaction.run(sql, values![person]).await?.column("room")
}

/// The people of a room other than `person`.
pub(crate) async fn others(
    transaction: &mut Transaction,
    room: &str,
    person: &str,
) -> Result<Vec<Membership>> {
    let sql = "SELECT m.person AS name, p.role AS role, m.role AS role_in_room
        FROM members m JOIN people p ON p.name = m.person WHERE m.room = $1 AND m.person <> $2";
    transaction.run(sql, values![room, person]).await?.all()
}

/// Whether the server has a person of this name who is not in the room.
pub(crate) async fn is_outsider(
    transaction: &mut Transaction,
    room: &str,
    name: &str,
) -> Result<bool> {
    let sql = "SELECT 1 FROM people
        WHERE name = $2 AND name NOT IN (SELECT person FROM members WHERE room = $1)";
    Ok(!transaction.run(sql, values![room, name]).await?.is_empty())
}
