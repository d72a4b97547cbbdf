//! What a log says of its turns: which a person can go back to, and what each has changed.

use std::collections::BTreeSet;
use std::path::PathBuf;

use gremio_agent::{Event, EventKind, unrewound};
use jiff::Timestamp;

use super::UndoError;

/// A turn that began with a message, and that has not been rewound.
#[derive(Clone, Debug)]
pub struct PastTurn {
    /// The number of the event that started it.
    pub seq: u64,
    pub at: Timestamp,
    /// The message, as it was typed.
    pub message: String,
}

/// The turns of the conversation, the latest first. People count them from 1.
pub fn past_turns(events: &[Event]) -> Vec<PastTurn> {
    let mut turns = Vec::new();
    let mut started = None;
    for event in unrewound(events) {
        match &event.kind {
            EventKind::TurnStarted => started = Some(event.seq),
            EventKind::Input { text, typed } => {
                if let Some(seq) = started.take() {
                    let message = typed.as_ref().unwrap_or(text).clone();
                    turns.push(PastTurn { seq, at: event.at, message });
                }
            }
            _ => {}
        }
    }
    turns.reverse();
    turns
}

impl PastTurn {
    /// The turn that is `wanted` back, where the last is 1.
    pub fn find(events: &[Event], wanted: usize) -> Result<Self, UndoError> {
        let turns = past_turns(events);
        let turn = wanted.checked_sub(1).and_then(|index| turns.get(index));
        turn.cloned().ok_or(UndoError::NoSuchTurn { wanted, turns: turns.len() })
    }
}

/// Each file that a turn changed and that has not been put back, after that turn's `seq`.
pub fn changed_files(events: &[Event]) -> BTreeSet<(u64, PathBuf)> {
    let mut changed = BTreeSet::new();
    // This is all that is known of a turn that was killed, or that kept no record for undo.
    let mut written = BTreeSet::new();
    let mut turn = 0;
    for event in events {
        match &event.kind {
            EventKind::TurnStarted => {
                changed.append(&mut written);
                turn = event.seq;
            }
            EventKind::ToolFinished { change: Some(change), is_error: false, .. } => {
                written.insert((turn, change.path.clone()));
            }
            EventKind::TurnEnded(outcome) if !outcome.changed.is_empty() => {
                written.clear();
                changed.extend(outcome.changed.iter().map(|file| (turn, file.clone())));
            }
            EventKind::Undone { turn, files, redo, .. } => {
                changed.append(&mut written);
                for file in files {
                    if *redo {
                        changed.insert((*turn, file.clone()));
                    } else {
                        changed.remove(&(*turn, file.clone()));
                    }
                }
            }
            _ => {}
        }
    }
    changed.append(&mut written);
    changed
}
