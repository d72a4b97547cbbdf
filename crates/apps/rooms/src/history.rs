//! Reading what has been said: the log, a person's inbox, and search.

use std::sync::Arc;

use futures_util::Stream;
use gremio_catalog::search::fold;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::feed::Relay;
use crate::state::RoomState;
use crate::store::events::LocatedEvent;
use crate::store::{self, Store};
use crate::{Error, Event, ExportFormat, Person, Result, Role, export};

const DEFAULT_PAGE: u64 = 100;
const MAX_PAGE: u64 = 500;
const MAX_FOUND: u64 = 100;
const MAX_TERMS: usize = 8;

/// Which part of a log to read. With neither `before` nor `after`, it is the latest events.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Page {
    pub before: Option<u64>,
    pub after: Option<u64>,
    /// How many events to return: by default 100, and at most 500.
    pub limit: Option<u64>,
}

/// An event in an inbox or among the results of a search, with its room's id and title.
#[derive(Serialize, ToSchema)]
#[schema(as = Found)]
pub struct FoundEvent {
    room: String,
    title: String,
    is_read: bool,
    event: Event,
}

impl From<LocatedEvent> for FoundEvent {
    fn from(LocatedEvent { room, title, seen, event }: LocatedEvent) -> Self {
        Self { room, title, is_read: event.seq <= seen, event: event.rendered() }
    }
}

/// Reads the logs of a person's rooms.
pub struct History {
    pub(crate) store: Store,
    pub(crate) relay: Arc<Relay>,
}

impl History {
    /// One page of a room's events, the oldest first.
    pub async fn log(&self, person: &Person, room: &str, page: &Page) -> Result<Vec<Event>> {
        let latest = RoomState::load_for(&self.store, person, room, Role::Viewer).await?.seq;
        let limit = page.limit.unwrap_or(DEFAULT_PAGE).min(MAX_PAGE);
        let last = match page.before {
            Some(before) => latest.min(before.saturating_sub(1)),
            None => latest,
        };
        let after = page.after.unwrap_or(last.saturating_sub(limit));
        let count = limit.min(last.saturating_sub(after));
        let events = store::events::after(&self.store, room, after, count).await?;
        Ok(events.into_iter().map(Event::rendered).collect())
    }

    /// Records that a person has read a room up to the event `seq`.
    pub async fn mark_read(&self, person: &Person, room: &str, seq: u64) -> Result<()> {
        let latest = RoomState::load_for(&self.store, person, room, Role::Viewer).await?.seq;
        if store::members::advance_seen(&self.store, room, &person.name, seq.min(latest)).await? {
            self.relay.announce_activity(&person.name, room).await;
        }
        Ok(())
    }

    /// The messages that name a person and the approvals that were for them, the latest first.
    pub async fn inbox(&self, person: &Person) -> Result<Vec<FoundEvent>> {
        let found = store::events::inbox(&self.store, &person.name, MAX_FOUND).await?;
        Ok(found.into_iter().map(FoundEvent::from).collect())
    }

    /// The latest messages in a person's rooms that hold every word, whatever its case and accents.
    pub async fn search(
        &self,
        person: &Person,
        query: &str,
        room: Option<&str>,
    ) -> Result<Vec<FoundEvent>> {
        let query = fold(query);
        let terms: Vec<&str> = query.split_whitespace().collect();
        if terms.len() > MAX_TERMS || query.len() > 1000 {
            return Err(Error::invalid(format!(
                "a search may have {MAX_TERMS} words and 1,000 bytes"
            )));
        }
        if terms.is_empty() {
            return Ok(Vec::new());
        }
        let found =
            store::events::search(&self.store, &person.name, room, &terms, MAX_FOUND).await?;
        Ok(found.into_iter().map(FoundEvent::from).collect())
    }

    /// A room's whole log as the pieces of one file.
    pub async fn export(
        &self,
        person: &Person,
        room: &str,
        format: ExportFormat,
    ) -> Result<impl Stream<Item = Result<String>> + use<>> {
        let state = RoomState::load_for(&self.store, person, room, Role::Viewer).await?;
        Ok(export::pieces(self.store.clone(), room.into(), &state, format))
    }
}
