//! An item that counts how often its body is read.

use std::borrow::Cow;
use std::sync::atomic::{AtomicUsize, Ordering};

use gremio_search::Item;

pub struct Note {
    pub name: String,
    pub description: String,
    pub body: String,
    pub stamp: u64,
    /// Reading it ends the work, as the end of a process would.
    pub is_fatal: bool,
    reads: AtomicUsize,
}

impl Note {
    pub fn new(name: &str, description: &str, body: &str) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            body: body.into(),
            stamp: 0,
            is_fatal: false,
            reads: 0.into(),
        }
    }
}

impl Item for Note {
    fn name(&self) -> &str {
        &self.name
    }

    fn description(&self) -> Cow<'_, str> {
        self.description.as_str().into()
    }

    fn stamp(&self) -> u64 {
        self.stamp
    }

    fn body(&self) -> String {
        assert!(!self.is_fatal);
        self.reads.fetch_add(1, Ordering::Relaxed);
        self.body.clone()
    }
}

/// How many bodies were read since the last call.
pub fn reads(notes: &[Note]) -> usize {
    notes.iter().map(|note| note.reads.swap(0, Ordering::Relaxed)).sum()
}
