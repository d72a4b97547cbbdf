//! Who has a room open. Each stream has a row, which lasts while its node renews the lease.

use std::time::Duration;

use super::value::values;
use super::{Result, Store};

/// One open stream.
pub(crate) struct OpenStream<'a> {
    pub id: &'a str,
    pub room: &'a str,
    pub person: &'a str,
    pub node: &'a str,
}

/// Which streams to remove.
pub(crate) enum Ended<'a> {
    Stream { id: &'a str },
    AllOfNode { node: &'a str },
    AllExpired,
}

pub(crate) async fn add(store: &Store, stream: OpenStream<'_>, lease: Duration) -> Result<()> {
    let OpenStream { id, room, person, node } = stream;
    let now = store.dialect().now;
    let sql = format!(
        "INSERT INTO presence (id, room, person, node, until) VALUES ($1, $2, $3, $4, {now} + $5)"
    );
    store.write(&sql, values![id, room, person, node, lease]).await?;
    Ok(())
}

/// The names of up to `limit` of the people who have the room open.
pub(crate) async fn people(store: &Store, room: &str, limit: u64) -> Result<Vec<String>> {
    let sql = "SELECT DISTINCT person FROM presence WHERE room = $1 ORDER BY person LIMIT $2";
    store.query(sql, values![room, limit]).await?.column("person")
}

pub(crate) async fn renew(store: &Store, node: &str, lease: Duration) -> Result<()> {
    let now = store.dialect().now;
    let sql = format!("UPDATE presence SET until = {now} + $2 WHERE node = $1");
    store.write(&sql, values![node, lease]).await?;
    Ok(())
}

/// Returns the room of each stream that was removed.
pub(crate) async fn remove(store: &Store, ended: Ended<'_>) -> Result<Vec<String>> {
    let (condition, values) = match ended {
        Ended::Stream { id } => ("id = $1".into(), values![id]),
        Ended::AllOfNode { node } => ("node = $1".into(), values![node]),
        Ended::AllExpired => (format!("until < {}", store.dialect().now), values![]),
    };
    let sql = format!("DELETE FROM presence WHERE {condition} RETURNING room");
    store.write(&sql, values).await?.column("room")
}
