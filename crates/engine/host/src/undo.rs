//! Records what each turn changes, and takes a turn's changes back.

mod diff;
mod recorder;
mod rewind;
mod turns;

use std::path::Path;

pub use diff::{Diff, FileDiff, diff};
use gremio_agent::{Actor, Event, EventKind, Log, Store, StoreError, ThreadId};
use gremio_catalog::{Places, Variables};
pub use gremio_checkout::Undone;
use gremio_checkout::{CheckoutError, Originals, Snapshots};
use gremio_sys::text::count;
pub(crate) use recorder::{Recorder, Watch};
pub use rewind::{Rewind, Rewound, rewind};
pub use turns::{PastTurn, changed_files, past_turns};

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
    #[error("the thread has {}, so there is no going back {wanted}", count(*.turns, "turn"))]
    NoSuchTurn { wanted: usize, turns: usize },
}

/// A thread's log, held so that a person's undo or rewind can be added to it.
struct HeldThread {
    log: Box<dyn Log>,
    events: Vec<Event>,
    id: ThreadId,
    snapshots: Snapshots,
}

impl HeldThread {
    async fn open(store: &Sqlite, places: &Places, id: &ThreadId) -> Result<Self, StoreError> {
        let (log, events) = store.open(id).await?;
        let snapshots = snapshots(places, root_of(&events, places), id, &places.variables);
        Ok(Self { log, events, id: id.clone(), snapshots })
    }

    async fn record(&mut self, mut kind: EventKind) -> Result<(), StoreError> {
        kind.spell_paths();
        let seq = self.events.len() as u64 + 1;
        let at = jiff::Timestamp::now();
        let event = Event { kind, thread: self.id.clone(), seq, at, actor: Actor::Person };
        self.log.append(std::slice::from_ref(&event), true).await?;
        self.events.push(event);
        Ok(())
    }

    /// Undoes or redoes one turn, and logs that. Returns `None` if the turn has no record.
    async fn restore(
        &mut self,
        turn: u64,
        direction: Direction,
        force: bool,
    ) -> Result<Option<Undone>, UndoError> {
        let restored = match direction {
            Direction::Undo => self.snapshots.undo(turn, force),
            Direction::Redo => self.snapshots.redo(turn, force),
        };
        let undone = match restored {
            Err(CheckoutError::NoSnapshot(_)) => return Ok(None),
            undone => undone?,
        };
        let files = [&undone.restored[..], &undone.removed].concat();
        let partly = !undone.kept.is_empty();
        let redo = direction == Direction::Redo;
        self.record(EventKind::Undone { turn, files, partly, redo }).await?;
        Ok(Some(undone))
    }
}

/// The project that a thread was started in.
fn root_of<'a>(events: &'a [Event], places: &'a Places) -> &'a Path {
    match events.first().map(|event| &event.kind) {
        Some(EventKind::Started { root, .. }) => root,
        _ => &places.root,
    }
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
    let mut held = HeldThread::open(store, places, thread).await?;
    let redo = direction == Direction::Redo;
    let turns = if redo { redoable_turns(&held.events) } else { undoable_turns(&held.events) };
    let skipped_last_turn = !redo && ends_in_turn_without_changes(&held.events);
    for turn in turns.into_iter().rev() {
        if let Some(undone) = held.restore(turn, direction, force).await? {
            return Ok(Some(Undone { skipped_last_turn, ..undone }));
        }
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
