//! Records what each turn changes, and takes a turn's changes back.

mod recorder;

use std::path::Path;

use gremio_agent::{Actor, Event, EventKind, Store, StoreError, ThreadId};
use gremio_catalog::{Places, Variables};
pub use gremio_checkout::Undone;
use gremio_checkout::{CheckoutError, Originals, Snapshots};
pub(crate) use recorder::{Recorder, Watch};

use crate::Sqlite;
use crate::store::prune;

/// What to tell a person when [`Undone::skipped_last_turn`] is set.
pub const EARLIER_TURN: &str = "The last turn changed no files, so this undid an earlier one.";

fn snapshots(places: &Places, root: &Path, thread: &ThreadId, variables: &Variables) -> Snapshots {
    let store = Sqlite::thread_folder(places, thread).join("undo");
    Snapshots::new(root, &store, variables).sharing_history_in(&prune::history_folder(places))
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    /// Takes back the latest turn that changed files and is not yet undone.
    Undo,
    /// Takes back the latest undo.
    Redo,
}

impl Direction {
    /// The word for it in commands.
    pub fn name(self) -> &'static str {
        match self {
            Self::Undo => "undo",
            Self::Redo => "redo",
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum UndoError {
    #[error("{}", crate::advice::for_store(.0))]
    Store(#[from] StoreError),
    #[error(transparent)]
    Checkout(#[from] CheckoutError),
}

/// Returns `None` when there is nothing to take back. While files are kept for having been edited
/// since, the same turn stays the next one.
pub async fn undo(
    store: &Sqlite,
    places: &Places,
    thread: &ThreadId,
    direction: Direction,
    force: bool,
) -> Result<Option<Undone>, UndoError> {
    let (log, events) = store.open(thread).await?;
    let Some(EventKind::Started { root, .. }) = events.first().map(|event| &event.kind) else {
        return Ok(None);
    };
    let snapshots = snapshots(places, root, thread, &places.variables);
    let redo = direction == Direction::Redo;
    let turns = if redo { redoable_turns(&events) } else { undoable_turns(&events) };
    for turn in turns.into_iter().rev() {
        let undone = if redo { snapshots.redo(turn, force) } else { snapshots.undo(turn, force) };
        let mut undone = match undone {
            Err(CheckoutError::NoSnapshot(_)) => continue,
            undone => undone?,
        };
        undone.skipped_last_turn = !redo && ends_in_turn_without_changes(&events);
        let files = [&undone.restored[..], &undone.removed].concat();
        let mut kind = EventKind::Undone { turn, files, partly: !undone.kept.is_empty(), redo };
        kind.spell_paths();
        let seq = events.len() as u64 + 1;
        let at = jiff::Timestamp::now();
        log.append(&[Event { kind, thread: thread.clone(), seq, at, actor: Actor::Person }], true)
            .await?;
        return Ok(Some(undone));
    }
    Ok(None)
}

/// The files that a thread changed, as they were before it did.
pub fn originals(places: &Places, events: &[Event]) -> Result<Originals, CheckoutError> {
    let mut all = Originals::new();
    if let Some(Event { kind: EventKind::Started { root, .. }, thread, .. }) = events.first() {
        let snapshots = snapshots(places, root, thread, &places.variables);
        for turn in undoable_turns(events).into_iter().rev() {
            all.extend(snapshots.originals(turn)?);
        }
    }
    Ok(all)
}

fn ends_in_turn_without_changes(events: &[Event]) -> bool {
    for event in events.iter().rev() {
        match &event.kind {
            EventKind::TurnEnded(outcome) => return outcome.changed.is_empty(),
            EventKind::TurnStarted | EventKind::Undone { .. } => return false,
            _ => {}
        }
    }
    false
}

fn undoable_turns(events: &[Event]) -> Vec<u64> {
    let mut turns: Vec<u64> = Vec::new();
    for event in events {
        match &event.kind {
            EventKind::TurnStarted => turns.push(event.seq),
            EventKind::TurnEnded(outcome) if outcome.changed.is_empty() => _ = turns.pop(),
            EventKind::Undone { turn, redo: true, files, .. } if !files.is_empty() => {
                move_to_end(&mut turns, *turn)
            }
            EventKind::Undone { turn, redo: false, partly: false, .. } => {
                turns.retain(|known| known != turn)
            }
            _ => {}
        }
    }
    turns
}

fn redoable_turns(events: &[Event]) -> Vec<u64> {
    let mut turns: Vec<u64> = Vec::new();
    for event in events {
        match &event.kind {
            EventKind::Undone { turn, redo: false, files, .. } if !files.is_empty() => {
                move_to_end(&mut turns, *turn)
            }
            EventKind::Undone { turn, redo: true, partly: false, .. } => {
                turns.retain(|known| known != turn)
            }
            _ => {}
        }
    }
    turns
}

fn move_to_end(turns: &mut Vec<u64>, turn: u64) {
    turns.retain(|known| *known != turn);
    turns.push(turn);
}
