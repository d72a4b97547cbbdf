//! Rewinding, which takes the conversation back to where it was before an earlier turn.
//!
//! A history cannot run backwards, so only the fold of a whole log can take a rewind in. The event
//! is therefore stored only while no one has the thread open.

use std::collections::{BTreeMap, BTreeSet};

use super::History;
use crate::{Event, EventKind};

/// The events of a log that no rewind has taken back, with the rewinds themselves.
pub fn unrewound(events: &[Event]) -> Vec<&Event> {
    let mut kept: Vec<&Event> = Vec::new();
    for event in events {
        if let EventKind::Rewound { to, .. } = event.kind {
            kept.truncate(kept.partition_point(|earlier| earlier.seq < to));
        }
        kept.push(event);
    }
    kept
}

/// Copies of a history at the points that its log later goes back to.
pub(crate) struct Checkpoints {
    wanted: BTreeSet<u64>,
    saved: BTreeMap<u64, History>,
}

impl Checkpoints {
    pub fn for_log<'a>(events: impl IntoIterator<Item = &'a Event>) -> Self {
        let wanted = events.into_iter().filter_map(|event| match event.kind {
            EventKind::Rewound { to, .. } => Some(to),
            _ => None,
        });
        Self { wanted: wanted.collect(), saved: BTreeMap::new() }
    }

    /// Comes just before `history` takes `event` in.
    pub fn prepare(&mut self, history: &mut History, event: &Event) {
        if self.wanted.contains(&event.seq) {
            self.saved.insert(event.seq, history.clone());
        }
        if let EventKind::Rewound { to, .. } = event.kind
            && let Some(earlier) = self.saved.remove(&to)
        {
            history.go_back_to(earlier);
        }
    }
}

impl History {
    /// What a person has allowed or taken back is no part of the conversation, so it stays.
    fn go_back_to(&mut self, earlier: Self) {
        let later = std::mem::replace(self, earlier);
        self.ancestors = later.ancestors;
        self.granted = later.granted;
        self.offered_grants = later.offered_grants;
    }
}
