//! A thread's events, already folded, which a store may keep between turns.

use super::{Checkpoints, History, Item};
use crate::{Event, EventKind};

/// About what an item takes in memory besides its text.
const ITEM_BYTES: usize = 256;
const BYTES_PER_TOKEN: usize = 4;

/// The fold of a thread's events so far.
#[derive(Default)]
pub struct HistorySnapshot {
    pub(crate) history: History,
}

impl HistorySnapshot {
    pub fn of(events: &[Event]) -> Self {
        let mut history = History::default();
        let mut checkpoints = Checkpoints::for_log(events);
        for event in events {
            checkpoints.prepare(&mut history, event);
            history.apply(event);
        }
        Self { history }
    }

    /// The number of the last event that it holds.
    pub fn last_seq(&self) -> u64 {
        self.history.last_seq
    }

    /// Takes the stored events from its own last one on. Gives `None` if that one is not the first
    /// of them, as when the store has lost or replaced it, or if one of them is a rewind.
    pub fn caught_up(mut self, events: &[Event]) -> Option<Self> {
        let (first, later) = events.split_first()?;
        if first.seq != self.history.last_seq || Some(first.at) != self.history.last_at {
            return None;
        }
        for event in later {
            if matches!(event.kind, EventKind::Rewound { .. }) {
                return None;
            }
            self.history.apply(event);
        }
        Some(self)
    }

    /// Roughly what it takes in memory.
    pub fn bytes(&self) -> usize {
        let items = &self.history.items;
        let images: usize = items.iter().map(Item::image_bytes).sum();
        BYTES_PER_TOKEN * self.history.tokens() as usize + ITEM_BYTES * items.len() + images
    }
}
