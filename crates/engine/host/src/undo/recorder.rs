//! Tells a turn's undo record when its tools and commands run.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use gremio_agent::{ToolContext, TurnId};
use gremio_catalog::{Places, Variables, file_names};
use gremio_checkout::{PendingWrite, Snapshots};
use gremio_sys::lock;

use crate::machine::blocking;
use crate::store::prune;

/// The most files that the end of a turn names as lost.
const MAX_NAMED: usize = 20;

pub(crate) struct Recorder {
    places: Places,
    variables: Variables,
    enabled: bool,
    /// The turns that have begun to change things.
    records: Mutex<HashMap<TurnId, Arc<Record>>>,
}

/// One turn's record, which its subagents share.
struct Record {
    snapshots: Snapshots,
    seq: u64,
    /// The number of commands that are running.
    commands: AtomicUsize,
    /// Holds what people have been told, and keeps calls to `snapshots` from overlapping.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    warnings: Vec<String>,
    is_finished: bool,
}

/// While it lives, whatever changes in the project is the turn's work.
#[derive(Default)]
pub(crate) struct Watch(Option<Arc<Record>>);

/// A file that was saved, and that a tool is about to write.
pub(crate) struct Write {
    record: Arc<Record>,
    pending: PendingWrite,
}

impl Recorder {
    pub fn new(places: &Places, variables: Variables, enabled: bool) -> Self {
        Self { places: places.clone(), variables, enabled, records: Mutex::default() }
    }

    /// Comes before anything that may change files which it does not name.
    pub async fn before_command(&self, context: &ToolContext) -> Watch {
        let Some(record) = self.record(context) else { return Watch::default() };
        record.commands.fetch_add(1, Ordering::SeqCst);
        let watch = Watch(Some(record.clone()));
        let begin = |record: &Record| match record.snapshots.begin(record.seq) {
            Ok(()) => record.snapshots.caveat(record.seq).map_or(Ok(()), Err),
            Err(error) => Err(format!("this turn's commands cannot be undone: {error}")),
        };
        record.attempt(context, begin).await;
        watch
    }

    /// A hook's changes are recorded only in a turn that has made some of its own.
    pub async fn before_hook(&self, context: &ToolContext) -> Watch {
        if context.undo_id().is_some_and(|id| lock(&self.records).contains_key(id)) {
            self.before_command(context).await
        } else {
            Watch::default()
        }
    }

    pub async fn before_write(&self, context: &ToolContext, file: &Path) -> Option<Write> {
        let record = self.record(context)?;
        let file = file.to_path_buf();
        let save = move |record: &Record| {
            let saved = record.snapshots.begin_write(record.seq, &file);
            saved.map_err(|error| format!("this change cannot be undone: {error}"))
        };
        let pending = record.clone().attempt(context, save).await?;
        Some(Write { record, pending })
    }

    /// Returns the files that the turn changed, and says which of them undo cannot bring back.
    pub async fn finish(
        &self,
        context: &ToolContext,
    ) -> Result<Vec<PathBuf>, gremio_agent::HostError> {
        let record = context.undo_id().and_then(|id| lock(&self.records).remove(id));
        let places = self.places.clone();
        let finished = blocking(move || {
            prune::age_out(&places);
            let Some(record) = record else { return Ok(Default::default()) };
            let mut state = lock(&record.state);
            state.is_finished = true;
            record.snapshots.finish(record.seq)
        });
        let finished = finished
            .await
            .map_err(|error| format!("this turn's changes were not recorded for undo: {error}"))?;
        if !finished.lost.is_empty() {
            let named = finished.lost.iter().take(MAX_NAMED);
            let mut names: Vec<String> = named.map(|file| self.places.show(file)).collect();
            if finished.lost.len() > MAX_NAMED {
                names.push(format!("and {} more", finished.lost.len() - MAX_NAMED));
            }
            let names = names.join(", ");
            context
                .notice(&format!(
                    "undo has no copy of these, which the turn changed or removed: {names}"
                ))
                .await;
        }
        for folder in &finished.repositories {
            let folder = self.places.show(folder);
            let notice = format!(
                "this turn removed or rewrote commits, branches, staged changes or settings in \
                 {folder}; undo brings them back"
            );
            context.notice(&notice).await;
        }
        let spell = |file: &PathBuf| file_names::spelled(file).into_owned().into();
        Ok(finished.changed.iter().map(spell).collect())
    }

    fn record(&self, context: &ToolContext) -> Option<Arc<Record>> {
        let id = context.undo_id().filter(|_| self.enabled)?;
        let new = || Record {
            snapshots: super::snapshots(
                &self.places,
                &self.places.root,
                &id.thread,
                &self.variables,
            ),
            seq: id.seq,
            commands: AtomicUsize::new(0),
            state: Mutex::default(),
        };
        Some(lock(&self.records).entry(id.clone()).or_insert_with(|| new().into()).clone())
    }
}

impl Record {
    /// Runs one step of the record. A failure does not stop the turn, and is said once.
    async fn attempt<T: Send + 'static>(
        self: Arc<Self>,
        context: &ToolContext,
        step: impl FnOnce(&Self) -> Result<T, String> + Send + 'static,
    ) -> Option<T> {
        let result = blocking(move || {
            let mut state = lock(&self.state);
            if state.is_finished {
                return Err(None);
            }
            step(&self).map_err(|warning| {
                let is_new = !state.warnings.contains(&warning);
                state.warnings.extend(is_new.then(|| warning.clone()));
                is_new.then_some(warning)
            })
        });
        let result = result.await;
        if let Err(Some(warning)) = &result {
            context.notice(warning).await;
        }
        result.ok()
    }
}

impl Watch {
    /// Says that the command has ended. If the watch is only dropped, the next one takes that in.
    pub async fn end(mut self, context: &ToolContext) {
        let Some(record) = self.0.take() else { return };
        record.commands.fetch_sub(1, Ordering::SeqCst);
        let pause = |record: &Record| {
            if record.commands.load(Ordering::SeqCst) > 0 {
                return Ok(());
            }
            let paused = record.snapshots.pause(record.seq);
            paused.map_err(|error| format!("this turn's commands cannot be undone: {error}"))
        };
        record.attempt(context, pause).await;
    }

    /// Goes on until the turn ends, for a command that runs in the background.
    pub fn leave_open(mut self) {
        self.0 = None;
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        if let Some(record) = &self.0 {
            record.commands.fetch_sub(1, Ordering::SeqCst);
        }
    }
}

impl Write {
    /// Says whether the file was written. It blocks.
    pub fn end(self, is_written: bool) {
        let _state = lock(&self.record.state);
        // If this fails, the end of the turn takes the file as it finds it.
        let _ = self.record.snapshots.end_write(self.record.seq, self.pending, is_written);
    }
}
