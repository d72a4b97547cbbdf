//! Each room's log, and the inboxes that point into it.
//!
//! Beside an event's JSON are its `topic`, by which some kinds are found without parsing, and the
//! `words` of a message, folded for search.

use gremio_catalog::search::fold;

use super::rows::{FromRow, Row};
use super::value::values;
use super::{Result, Store, Transaction, Value};
use crate::Event;
use crate::event::EventBody;

/// An event with what a list of events from several rooms shows beside it.
pub(crate) struct LocatedEvent {
    pub room: String,
    pub title: String,
    /// The last event of that room that the person has read.
    pub seen: u64,
    pub event: Event,
}

/// The columns of a [`LocatedEvent`], from `rooms r`, `members m` and `events e`.
const LOCATED: &str = "r.id AS room, r.title AS title, m.seen AS seen, e.body AS body";

impl FromRow for LocatedEvent {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self {
            room: row.take("room")?,
            title: row.take("title")?,
            seen: row.take("seen")?,
            event: row.take_json("body")?,
        })
    }
}

pub(crate) async fn append(transaction: &mut Transaction, room: &str, event: &Event) -> Result<()> {
    let (topic, words) = if let Some(message) = event.speech() {
        ("speech", fold(&message.text))
    } else if matches!(event.body, EventBody::Detached { .. }) {
        ("detached", String::new())
    } else {
        ("", String::new())
    };
    let sql = "INSERT INTO events (room, seq, at, topic, words, body)
        VALUES ($1, $2, $3, $4, $5, $6)";
    let values = values![room, event.seq, event.at, topic, words, Value::json(event)?];
    transaction.execute(sql, values).await
}

/// Up to `limit` of the events that follow the event `after`, the oldest first.
pub(crate) async fn after(store: &Store, room: &str, after: u64, limit: u64) -> Result<Vec<Event>> {
    let sql = "SELECT body FROM events WHERE room = $1 AND seq > $2 ORDER BY seq LIMIT $3";
    store.query(sql, values![room, after, limit]).await?.json_column("body")
}

/// The last `limit` messages that follow the event `after`, up to the event `until`, the latest
/// first.
pub(crate) async fn latest_speech(
    store: &Store,
    room: &str,
    after: u64,
    until: u64,
    limit: u64,
) -> Result<Vec<Event>> {
    let sql = "SELECT body FROM events
        WHERE room = $1 AND seq > $2 AND seq <= $3 AND topic = 'speech' ORDER BY seq DESC LIMIT $4";
    store.query(sql, values![room, after, until, limit]).await?.json_column("body")
}

/// The `detached` events that follow the event `after`.
pub(crate) async fn detachments(store: &Store, room: &str, after: u64) -> Result<Vec<Event>> {
    let sql = "SELECT body FROM events WHERE room = $1 AND seq > $2 AND topic = 'detached'";
    store.query(sql, values![room, after]).await?.json_column("body")
}

pub(crate) async fn add_to_inbox(
    transaction: &mut Transaction,
    room: &str,
    person: &str,
    event: &Event,
) -> Result<()> {
    let sql = "INSERT INTO inbox (person, room, seq, at) VALUES ($1, $2, $3, $4)";
    transaction.execute(sql, values![person, room, event.seq, event.at]).await
}

/// The last `limit` events in a person's inbox, the latest first.
pub(crate) async fn inbox(store: &Store, person: &str, limit: u64) -> Result<Vec<LocatedEvent>> {
    let sql = format!(
        "SELECT {LOCATED}
        FROM (SELECT * FROM inbox WHERE person = $1 ORDER BY at DESC LIMIT $2) AS i
        JOIN members m ON m.person = i.person AND m.room = i.room
        JOIN rooms r ON r.id = i.room
        JOIN events e ON e.room = i.room AND e.seq = i.seq
        ORDER BY i.at DESC, i.seq DESC"
    );
    store.query(&sql, values![person, limit]).await?.all()
}

/// The last `limit` messages that hold all the folded `terms`, in one of a person's rooms or in
/// any of them, the latest first.
pub(crate) async fn search(
    store: &Store,
    person: &str,
    room: Option<&str>,
    terms: &[&str],
    limit: u64,
) -> Result<Vec<LocatedEvent>> {
    let mut values = values![person, room.unwrap_or_default(), limit];
    let mut has_terms = String::new();
    for term in terms {
        values.push(pattern_holding(term).into());
        has_terms += &format!(" AND e.words LIKE ${} ESCAPE '!'", values.len());
    }
    let sql = format!(
        "SELECT {LOCATED}
        FROM members m JOIN rooms r ON r.id = m.room JOIN events e ON e.room = m.room
        WHERE m.person = $1 AND (m.room = $2 OR $2 = '') AND e.topic = 'speech' {has_terms}
        ORDER BY e.at DESC, e.seq DESC LIMIT $3"
    );
    store.long_query(&sql, values).await?.all()
}

/// The `LIKE` pattern of any text that holds `term`, with `!` as the escape character.
fn pattern_holding(term: &str) -> String {
    let escaped = term.replace('!', "!!").replace('%', "!%").replace('_', "!_");
    format!("%{escaped}%")
}
