//! Takes a thread's talk, its files or both back to before an earlier turn.

use std::collections::BTreeSet;
use std::path::PathBuf;

use gremio_agent::{Event, EventKind, ThreadId};
use gremio_catalog::Places;

use super::{Direction, HeldThread, PastTurn, UndoError, Undone, changed_files, undoable_turns};
use crate::Sqlite;

/// How far to go back, and with what.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rewind {
    pub turns: usize,
    pub talk: bool,
    pub files: bool,
    /// Whether later edits are overwritten too.
    pub force: bool,
}

/// What a rewind did.
#[derive(Debug)]
pub struct Rewound {
    /// The earliest of the turns that it took back.
    pub turn: PastTurn,
    pub files: Undone,
    /// If the talk went back, this is the `seq` up to which a fork has it as it was.
    pub talk_until: Option<u64>,
}

/// While files are kept for having been edited since, the talk stays. So the same rewind with
/// `force` finishes the work, and goes no further back.
pub async fn rewind(
    store: &Sqlite,
    places: &Places,
    thread: &ThreadId,
    rewind: Rewind,
) -> Result<Rewound, UndoError> {
    let mut held = HeldThread::open(store, places, thread).await?;
    let turn = PastTurn::find(&held.events, rewind.turns)?;
    let last_seq = held.events.len() as u64;
    let mut files = Undone::default();
    if rewind.files {
        files = undo_from(&mut held, turn.seq, rewind.force).await?;
    }
    if !rewind.talk || !files.kept.is_empty() {
        return Ok(Rewound { turn, files, talk_until: None });
    }
    let differing = differing_since(&held.events, turn.seq);
    held.record(EventKind::Rewound { to: turn.seq, differing }).await?;
    Ok(Rewound { turn, files, talk_until: Some(last_seq) })
}

/// Undoes every turn from the one that the event `first` started, the latest first.
async fn undo_from(held: &mut HeldThread, first: u64, force: bool) -> Result<Undone, UndoError> {
    let mut turns = undoable_turns(&held.events);
    turns.retain(|turn| *turn >= first);
    let mut all = Undone::default();
    for turn in turns.into_iter().rev() {
        if let Some(undone) = held.restore(turn, Direction::Undo, force).await? {
            all.extend(undone);
        }
        // Turns go back in order, or redo would take them out of order.
        if !all.kept.is_empty() {
            return Ok(all);
        }
    }
    // A turn has no record here if it came with a fork, or if undo was off.
    let mut unrecorded = changed_files(&held.events);
    unrecorded.retain(|(turn, _)| *turn >= first && !held.snapshots.has_finished(*turn));
    let unsaved = unrecorded.into_iter().map(|(_, file)| file).collect();
    all.extend(Undone { unsaved, ..Undone::default() });
    Ok(all)
}

/// The files that turns, undos and redos have left other than they were before the event `seq`.
fn differing_since(events: &[Event], seq: u64) -> Vec<PathBuf> {
    let then = changed_files(&events[..events.partition_point(|event| event.seq < seq)]);
    let now = changed_files(events);
    let files: BTreeSet<&PathBuf> = then.symmetric_difference(&now).map(|(_, file)| file).collect();
    files.into_iter().cloned().collect()
}
