//! Reading what has been said: the log, a person's inbox, and search.

use gremio_catalog::search::fold;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::db::{Row, Value, values};
use crate::hub::Note;
use crate::{Error, Event, Person, Result, Role, Rooms};

const MAX_PAGE: u64 = 500;
const MOST_FOUND: u64 = 100;
const MAX_TERMS: usize = 8;

/// With neither `before` nor `after`, the latest events.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Page {
    pub before: Option<u64>,
    pub after: Option<u64>,
    /// By default 100, and at most 500.
    pub limit: Option<u64>,
}

#[derive(Serialize, ToSchema)]
pub struct Found {
    room: String,
    title: String,
    is_read: bool,
    event: Event,
}

impl Found {
    fn all(rows: &[Row]) -> Result<Vec<Self>> {
        let found = |row: &Row| {
            let event = row.json::<Event>(3)?.rendered();
            Ok(Self {
                room: row.text(0).into(),
                title: row.text(1).into(),
                is_read: event.seq <= row.int(2),
                event,
            })
        };
        rows.iter().map(found).collect()
    }
}

pub(crate) fn events(rows: &[Row]) -> Result<Vec<Event>> {
    rows.iter().map(|row| row.json(0)).collect()
}

impl Rooms {
    pub(crate) async fn events_after(
        &self,
        room: &str,
        after: u64,
        count: u64,
    ) -> Result<Vec<Event>> {
        let sql = "SELECT body FROM events WHERE room = $1 AND seq > $2 ORDER BY seq LIMIT $3";
        events(&self.db.query(sql, values![room, after, count]).await?)
    }

    /// The oldest first.
    pub async fn log(&self, person: &Person, room: &str, page: &Page) -> Result<Vec<Event>> {
        let latest = self.state_for(person, room, Role::Viewer).await?.seq;
        let limit = page.limit.unwrap_or(100).min(MAX_PAGE);
        let end = page.before.map_or(latest, |it| latest.min(it.saturating_sub(1)));
        let after = page.after.unwrap_or(end.saturating_sub(limit));
        let events = self.events_after(room, after, limit.min(end.saturating_sub(after))).await?;
        Ok(events.into_iter().map(Event::rendered).collect())
    }

    pub async fn mark_read(&self, person: &Person, room: &str, seq: u64) -> Result<()> {
        let seq = seq.min(self.state_for(person, room, Role::Viewer).await?.seq);
        let sql = "UPDATE members SET seen = $3 WHERE person = $1 AND room = $2 AND seen < $3 RETURNING seen";
        if !self.db.write(sql, values![&person.name, room, seq]).await?.is_empty() {
            self.announce(Note::Personal {
                person: person.name.clone(),
                activity: Some(room.into()),
            })
            .await;
        }
        Ok(())
    }

    /// The messages that name a person and the approvals that were theirs to answer, the latest first.
    pub async fn inbox(&self, person: &Person) -> Result<Vec<Found>> {
        let sql = "SELECT r.id, r.title, m.seen, e.body FROM (SELECT * FROM inbox WHERE person = $1 ORDER BY at DESC LIMIT $2) AS i \
            JOIN members m ON m.person = i.person AND m.room = i.room JOIN rooms r ON r.id = i.room \
            JOIN events e ON e.room = i.room AND e.seq = i.seq ORDER BY i.at DESC, i.seq DESC";
        Found::all(&self.db.query(sql, values![&person.name, MOST_FOUND]).await?)
    }

    /// The latest messages in a person's rooms that hold every word, whatever its case and accents.
    pub async fn search(
        &self,
        person: &Person,
        query: &str,
        room: Option<&str>,
    ) -> Result<Vec<Found>> {
        let query = fold(query);
        let terms: Vec<&str> = query.split_whitespace().collect();
        if terms.len() > MAX_TERMS || query.len() > 1000 {
            return Err(Error::Invalid(format!(
                "a search may have {MAX_TERMS} words and 1,000 bytes"
            )));
        }
        if terms.is_empty() {
            return Ok(Vec::new());
        }
        let mut values = values![&person.name, room.unwrap_or_default(), MOST_FOUND];
        let mut sql = "SELECT r.id, r.title, m.seen, e.body FROM members m JOIN rooms r ON r.id = m.room JOIN events e ON e.room = m.room \
            WHERE m.person = $1 AND (m.room = $2 OR $2 = '') AND e.topic = 'speech'"
            .to_string();
        for term in terms {
            values.push(Value::from(format!(
                "%{}%",
                term.replace('!', "!!").replace('%', "!%").replace('_', "!_")
            )));
            sql += &format!(" AND e.words LIKE ${} ESCAPE '!'", values.len());
        }
        Found::all(
            &self
                .db
                .long_query(&(sql + " ORDER BY e.at DESC, e.seq DESC LIMIT $3"), values)
                .await?,
        )
    }
}
