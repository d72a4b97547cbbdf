//! The one way into a thread's log: store, fold, then tell the front ends.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use gremio_llm::Content;
use jiff::Timestamp;

use crate::history::History;
use crate::thread::Shared;
use crate::{Actor, Event, EventKind, HistorySnapshot, Log, StoreError, ThreadId, Turn, Update};

pub(crate) type Entries = Vec<(Actor, EventKind)>;

/// Masks the secrets in a text, as the log does.
pub type Redactor = Box<dyn Fn(&mut String) + Send + Sync>;

impl Turn {
    /// For a text that is stored beside the log.
    pub fn redactor(&self) -> Redactor {
        let host = self.shared.host.clone();
        Box::new(move |text| host.redact(text))
    }
}

pub(crate) struct Journal {
    pub thread: ThreadId,
    shared: Arc<Shared>,
    /// Held across an append, so that parallel calls take their numbers in turn.
    log: tokio::sync::Mutex<Box<dyn Log>>,
    history: Mutex<History>,
    /// The stamp of each open file when its shape was last taken.
    pub stamps: Mutex<HashMap<PathBuf, u64>>,
}

/// No lock is held across code that can panic halfway through a change.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Drop for Journal {
    fn drop(&mut self) {
        let history = std::mem::take(&mut *self.history());
        self.log.get_mut().keep(&self.thread, HistorySnapshot(history));
    }
}

impl Journal {
    pub async fn open(shared: Arc<Shared>, thread: ThreadId) -> Result<Self, StoreError> {
        let (log, fold) = shared.host.store().resume(&thread).await?;
        Ok(Self::new(shared, thread, log, fold))
    }

    pub fn new(
        shared: Arc<Shared>,
        thread: ThreadId,
        log: Box<dyn Log>,
        fold: HistorySnapshot,
    ) -> Self {
        let HistorySnapshot(history) = fold;
        lock(&shared.granted).extend(history.granted.iter().cloned());
        Self { thread, shared, log: log.into(), history: history.into(), stamps: Mutex::default() }
    }

    pub fn history(&self) -> MutexGuard<'_, History> {
        lock(&self.history)
    }

    pub async fn record(&self, actor: Actor, kind: EventKind) -> Result<(), StoreError> {
        self.record_all(vec![(actor, kind)]).await
    }

    /// Stores all of the entries or none.
    pub async fn record_all(&self, entries: Entries) -> Result<(), StoreError> {
        let ends_turn = entries.iter().any(|(_, kind)| matches!(kind, EventKind::TurnEnded(_)));
        self.store(entries, ends_turn).await
    }

    /// With `sync`, the entries and all before them outlast a power cut.
    pub async fn store(&self, entries: Entries, sync: bool) -> Result<(), StoreError> {
        if entries.is_empty() {
            return Ok(());
        }
        let log = self.log.lock().await;
        let events = self.number(entries);
        log.append(&events, sync).await?;
        for event in events {
            self.history().apply(&event);
            self.shared.publish(Update::Event(Arc::new(event)));
        }
        Ok(())
    }

    /// Tells the front ends of something that could not be stored.
    pub fn announce(&self, actor: Actor, kind: EventKind) {
        for event in self.number(vec![(actor, kind)]) {
            self.shared.publish(Update::Event(Arc::new(event)));
        }
    }

    fn number(&self, entries: Entries) -> Vec<Event> {
        let first = self.history().last_seq + 1;
        let at = Timestamp::now();
        let event = |(seq, (actor, mut kind))| {
            self.redact(&mut kind);
            kind.spell_paths();
            Event { kind, thread: self.thread.clone(), seq, at, actor }
        };
        (first..).zip(entries).map(event).collect()
    }

    /// Covers every event whose text comes from outside. The model only repeats what it was shown.
    fn redact(&self, kind: &mut EventKind) {
        let texts: Vec<&mut String> = match kind {
            EventKind::Input { text, typed } => [text].into_iter().chain(typed).collect(),
            EventKind::Attached(segment) => vec![&mut segment.text],
            EventKind::Configured { system, .. } => {
                system.iter_mut().map(|it| &mut it.text).collect()
            }
            EventKind::SkillLoaded { guidance, .. } => vec![guidance],
            EventKind::Notice { message } => vec![message],
            EventKind::Ran { command, output, .. } => vec![command, output],
            EventKind::Renamed { title } => vec![title],
            // These quote a call whose masks have been replaced with the secrets.
            EventKind::ToolStarted { summary, .. } => vec![summary],
            EventKind::ApprovalAsked { summary, reason, change, grants, .. } => {
                let patch = change.iter_mut().flat_map(|change| &mut change.patch);
                let grants = grants.iter_mut().map(|grant| &mut grant.what);
                [summary, reason].into_iter().chain(patch).chain(grants).collect()
            }
            EventKind::ToolFinished { content, change, .. } => {
                let texts = content.iter_mut().filter_map(|content| match content {
                    Content::Text { text } => Some(text),
                    Content::Image { .. } => None,
                });
                texts.chain(change.iter_mut().flat_map(|it| &mut it.patch)).collect()
            }
            _ => Vec::new(),
        };
        texts.into_iter().for_each(|text| self.shared.host.redact(text));
    }
}
