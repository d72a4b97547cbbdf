//! What this node is doing, in Prometheus's text format.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::store::{self, Store};
use crate::turn::TurnQueue;
use crate::{Person, Result, Streams};

/// What this node has done since it started.
#[derive(Default)]
pub(crate) struct Counters {
    events: AtomicU64,
    turns: AtomicU64,
    takeovers: AtomicU64,
}

impl Counters {
    pub fn count_events(&self, count: usize) {
        self.events.fetch_add(count as u64, Ordering::Relaxed);
    }

    pub fn count_turn(&self) {
        self.turns.fetch_add(1, Ordering::Relaxed);
    }

    pub fn count_takeover(&self) {
        self.takeovers.fetch_add(1, Ordering::Relaxed);
    }
}

/// The figures of this node and of the store.
pub struct Metrics {
    pub(crate) store: Store,
    pub(crate) counters: Arc<Counters>,
    pub(crate) queue: Arc<TurnQueue>,
    pub(crate) streams: Arc<Streams>,
}

impl Metrics {
    /// The figures in Prometheus's text format, which only an owner of the server may read.
    pub async fn render(&self, person: &Person) -> Result<String> {
        person.require_owner()?;
        let totals = store::node::totals(&self.store).await?;
        let Counters { events, turns, takeovers } = &*self.counters;
        let running = self.queue.running() as u64;
        let metrics = [
            gauge("people", "People in the store", totals.people),
            gauge("rooms", "Rooms in the store", totals.rooms),
            gauge(
                "turns_waiting",
                "Turns in the store that no node is running",
                totals.waiting_turns,
            ),
            gauge("turns_running", "Turns that this node is running", running),
            gauge("streams", "Streams open on this node", self.streams.count()),
            counter("events_total", "Events that this node has stored", events),
            counter("turns_total", "Turns that this node has started", turns),
            counter("takeovers_total", "Turns that it took over half done", takeovers),
        ];
        Ok(metrics.concat())
    }
}

fn gauge(name: &str, about: &str, value: u64) -> String {
    metric("gauge", name, about, value)
}

fn counter(name: &str, about: &str, value: &AtomicU64) -> String {
    metric("counter", name, about, value.load(Ordering::Relaxed))
}

fn metric(kind: &str, name: &str, about: &str, value: u64) -> String {
    format!("# HELP gremio_{name} {about}.\n# TYPE gremio_{name} {kind}\ngremio_{name} {value}\n")
}
