//! Takes one snapshot a turn, just before its first change, and puts a turn's files back.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use gremio_agent::{Actor, Event, EventKind, Store, StoreError, ThreadId, Turn, TurnId};
use gremio_catalog::{Places, Variables};
pub use gremio_checkout::Undone;
use gremio_checkout::{CheckoutError, Originals, Snapshots};
use tokio::sync::Mutex;

use crate::Sqlite;
use crate::machine::blocking;

pub(crate) struct Recorder {
    places: Places,
    variables: Variables,
    enabled: bool,
    /// The turns that have tried to take their snapshot, and whether that worked.
    begun: Mutex<HashMap<TurnId, bool>>,
}

fn snapshots(places: &Places, root: &Path, thread: &ThreadId, variables: &Variables) -> Snapshots {
    Snapshots::new(root, &Sqlite::thread_folder(places, thread).join("undo"), variables)
}

impl Recorder {
    pub fn new(places: &Places, variables: Variables, enabled: bool) -> Self {
        Self { places: places.clone(), variables, enabled, begun: Mutex::default() }
    }

    /// `file` is the one about to be written, when that is known. A failure is said, not fatal.
    pub async fn before_change(&self, turn: &Turn, file: Option<&Path>) {
        let Some(id) = turn.undo_id().filter(|_| self.enabled) else { return };
        let snapshots = snapshots(&self.places, &self.places.root, &id.thread, &self.variables);
        let mut begun = self.begun.lock().await;
        let (seq, mut warnings) = (id.seq, Vec::new());
        if !begun.contains_key(id) {
            let snapshots = snapshots.clone();
            let taken =
                blocking(move || snapshots.begin(seq).map(|()| snapshots.caveat(seq))).await;
            begun.insert(id.clone(), taken.is_ok());
            warnings.extend(
                taken.unwrap_or_else(|error| Some(format!("this turn cannot be undone: {error}"))),
            );
        }
        if let Some(file) = file.map(Path::to_path_buf).filter(|_| begun[id]) {
            warnings.extend(
                blocking(move || snapshots.include(seq, &file))
                    .await
                    .err()
                    .map(|it| it.to_string()),
            );
        }
        drop(begun);
        for warning in warnings {
            turn.notice(&warning).await;
        }
    }

    pub async fn finish(&self, id: &TurnId) -> Result<Vec<PathBuf>, String> {
        if self.begun.lock().await.remove(id) != Some(true) {
            return Ok(Vec::new());
        }
        let (snapshots, seq) =
            (snapshots(&self.places, &self.places.root, &id.thread, &self.variables), id.seq);
        blocking(move || snapshots.finish(seq))
            .await
            .map_err(|error| format!("this turn's changes were not recorded for undo: {error}"))
    }
}

#[derive(Debug, thiserror::Error)]
pub enum UndoError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Checkout(#[from] CheckoutError),
}

/// Undoes the latest turn that changed files and is not yet undone; `None` when there is none.
/// While files are kept for having been edited since, the turn stays the next to undo.
pub async fn undo(
    store: &Sqlite,
    places: &Places,
    thread: &ThreadId,
    force: bool,
) -> Result<Option<Undone>, UndoError> {
    let (log, events) = store.open(thread).await?;
    let Some(EventKind::Started { root, .. }) = events.first().map(|event| &event.kind) else {
        return Ok(None);
    };
    let snapshots = snapshots(places, root, thread, &places.variables);
    for turn in undoable_turns(&events).into_iter().rev() {
        let undone = match snapshots.undo(turn, force) {
            Err(CheckoutError::NoSnapshot(_)) => continue,
            undone => undone?,
        };
        let files = [&undone.restored[..], &undone.removed].concat();
        let kind = EventKind::Undone { turn, files, partly: !undone.kept.is_empty() };
        let (seq, at) = (events.len() as u64 + 1, jiff::Timestamp::now());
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

fn undoable_turns(events: &[Event]) -> Vec<u64> {
    let mut turns: Vec<u64> = Vec::new();
    for event in events {
        match &event.kind {
            EventKind::TurnStarted => turns.push(event.seq),
            EventKind::TurnEnded(outcome) if outcome.changed.is_empty() => _ = turns.pop(),
            EventKind::Undone { turn, partly: false, .. } => turns.retain(|known| known != turn),
            _ => {}
        }
    }
    turns
}
