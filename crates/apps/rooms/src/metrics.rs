//! What this node is doing, in Prometheus's text format.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use gremio_agent::lock;

use crate::db::values;
use crate::{Error, Person, Result, Rooms};

const STREAMS_PER_PERSON: u64 = 64;

type Streams = Arc<Mutex<HashMap<String, u64>>>;

#[derive(Default)]
pub(crate) struct Counts {
    streams: Streams,
    events: AtomicU64,
    pub turns: AtomicU64,
    pub takeovers: AtomicU64,
}

/// An open stream.
pub(crate) struct Counted(Streams, String);

impl Drop for Counted {
    fn drop(&mut self) {
        lock(&self.0).entry(std::mem::take(&mut self.1)).and_modify(|count| *count -= 1);
    }
}

impl Counts {
    pub fn stream(&self, person: &str) -> Result<Counted> {
        let mut streams = lock(&self.streams);
        let count = streams.entry(person.into()).or_default();
        if *count >= STREAMS_PER_PERSON {
            return Err(Error::TooMany(format!(
                "one person may hold {STREAMS_PER_PERSON} streams open; close some"
            )));
        }
        *count += 1;
        Ok(Counted(self.streams.clone(), person.into()))
    }

    pub fn stored(&self, events: usize) {
        self.events.fetch_add(events as u64, Ordering::Relaxed);
    }
}

impl Rooms {
    pub async fn metrics(&self, person: &Person) -> Result<String> {
        person.must_own()?;
        let sql = "SELECT (SELECT count(*) FROM people), (SELECT count(*) FROM rooms), (SELECT count(*) FROM turns WHERE until < now_ms())";
        let row = self.db.query(sql, values![]).await?.remove(0);
        let counts = &self.counts;
        let all = [
            ("people", "People in the store", row.int(0)),
            ("rooms", "Rooms in the store", row.int(1)),
            ("turns_waiting", "Turns in the store that no node is running", row.int(2)),
            ("turns_running", "Turns that this node is running", self.queue.running() as u64),
            ("streams", "Streams open on this node", lock(&counts.streams).values().sum()),
            (
                "events_total",
                "Events that this node has stored",
                counts.events.load(Ordering::Relaxed),
            ),
            (
                "turns_total",
                "Turns that this node has started",
                counts.turns.load(Ordering::Relaxed),
            ),
            (
                "takeovers_total",
                "Turns that it took over half done",
                counts.takeovers.load(Ordering::Relaxed),
            ),
        ];
        let lines = |(name, about, value): (&str, &str, u64)| {
            let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
            format!(
                "# HELP gremio_{name} {about}.\n# TYPE gremio_{name} {kind}\ngremio_{name} {value}\n"
            )
        };
        Ok(all.map(lines).concat())
    }
}
