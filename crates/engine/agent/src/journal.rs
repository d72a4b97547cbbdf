//! The one way into a thread's log: store, fold, then tell the front ends.

use std::sync::{Arc, Mutex, MutexGuard};

use gremio_llm::{Content, Delta};
use gremio_sys::lock;
use jiff::Timestamp;

use crate::history::History;
use crate::updates::Subscribers;
use crate::{
    Actor, Event, EventKind, HistorySnapshot, Host, Log, Segment, StoreError, ThreadId, Update,
};

/// Events that have yet to be numbered and stored together, each with who caused it.
#[derive(Default)]
pub(crate) struct Batch {
    entries: Vec<(Actor, EventKind)>,
}

impl Batch {
    /// A batch whose events all have one actor.
    pub fn by(actor: &Actor, kinds: impl IntoIterator<Item = EventKind>) -> Self {
        let mut batch = Self::default();
        batch.extend(actor, kinds);
        batch
    }

    pub fn push(&mut self, actor: &Actor, kind: EventKind) {
        self.entries.push((actor.clone(), kind));
    }

    pub fn extend(&mut self, actor: &Actor, kinds: impl IntoIterator<Item = EventKind>) {
        for kind in kinds {
            self.push(actor, kind);
        }
    }

    /// Adds segments that gremio itself puts at the end of the conversation.
    pub fn attach(&mut self, segments: impl IntoIterator<Item = Segment>) {
        self.extend(&Actor::Gremio, segments.into_iter().map(EventKind::Attached));
    }

    pub fn append(&mut self, other: Self) {
        self.entries.extend(other.entries);
    }

    pub fn kinds(&self) -> impl Iterator<Item = &EventKind> {
        self.entries.iter().map(|(_, kind)| kind)
    }
}

/// One thread's log, with the fold of all that it holds.
pub(crate) struct Journal {
    pub thread: ThreadId,
    /// This lock is held across an append, so that parallel calls take their numbers in turn.
    log: tokio::sync::Mutex<Box<dyn Log>>,
    history: Mutex<History>,
    /// The host masks secrets on their way in.
    host: Arc<dyn Host>,
    subscribers: Arc<Subscribers>,
}

impl Journal {
    pub fn new(
        thread: ThreadId,
        log: Box<dyn Log>,
        history: History,
        host: Arc<dyn Host>,
        subscribers: Arc<Subscribers>,
    ) -> Self {
        Self { thread, log: log.into(), history: history.into(), host, subscribers }
    }

    pub fn host(&self) -> &dyn Host {
        &*self.host
    }

    pub fn history(&self) -> MutexGuard<'_, History> {
        lock(&self.history)
    }

    pub async fn record(&self, actor: Actor, kind: EventKind) -> Result<(), StoreError> {
        self.record_all(Batch::by(&actor, [kind])).await
    }

    /// Stores all of a batch or none of it.
    pub async fn record_all(&self, batch: Batch) -> Result<(), StoreError> {
        let ends_turn = batch.kinds().any(|kind| matches!(kind, EventKind::TurnEnded(_)));
        self.store(batch, ends_turn).await
    }

    /// With `sync`, the batch and all before it outlast a power cut.
    pub async fn store(&self, batch: Batch, sync: bool) -> Result<(), StoreError> {
        if batch.entries.is_empty() {
            return Ok(());
        }
        let log = self.log.lock().await;
        let events = self.number(batch);
        if let Err(error) = log.append(&events, sync).await {
            tracing::debug!(thread = %self.thread, events = events.len(), "append failed");
            return Err(error);
        }
        for event in events {
            self.history().apply(&event);
            self.subscribers.publish(Update::Event(Arc::new(event)));
        }
        Ok(())
    }

    /// Tells the model something in gremio's own voice. `name` owns its tokens in the ledger.
    pub async fn tell_model(&self, name: &str, text: &str) -> Result<(), StoreError> {
        self.record(Actor::Gremio, EventKind::Attached(Segment::message(name, text))).await
    }

    /// Tells people something. A log that cannot take it will stop the turn at its next event.
    pub async fn notice(&self, message: &str) {
        let notice = EventKind::Notice { message: message.into() };
        if self.record(Actor::Gremio, notice.clone()).await.is_err() {
            self.announce(notice);
        }
    }

    /// Tells the front ends of an event of gremio's that could not be stored.
    pub fn announce(&self, kind: EventKind) {
        for event in self.number(Batch::by(&Actor::Gremio, [kind])) {
            self.subscribers.publish(Update::Event(Arc::new(event)));
        }
    }

    /// Shows people a piece of a reply, without storing it.
    pub fn show_delta(&self, delta: Delta) {
        self.subscribers.publish(Update::Delta { thread: self.thread.clone(), delta });
    }

    /// For a reply that is not shown, shows only the waits for it.
    pub fn show_waits(&self, delta: Delta) {
        if matches!(delta, Delta::Retry { .. } | Delta::Waiting { .. }) {
            self.show_delta(delta);
        }
    }

    /// Shows people a running command's output, without storing it.
    pub fn show_output(&self, text: &str) {
        let mut text = text.to_string();
        self.redact(&mut text);
        self.subscribers.publish(Update::Output { thread: self.thread.clone(), text });
    }

    /// Masks the secrets in a text, as they would be masked in the log.
    pub fn redact(&self, text: &mut String) {
        self.host.redact(text);
    }

    /// [`Self::redact`], as a function that does not keep the thread open.
    pub fn redactor(&self) -> crate::Redactor {
        let host = self.host.clone();
        Box::new(move |text| host.redact(text))
    }

    fn number(&self, batch: Batch) -> Vec<Event> {
        let first = self.history().last_seq + 1;
        let at = Timestamp::now();
        let mut events = Vec::with_capacity(batch.entries.len());
        for (seq, (actor, mut kind)) in (first..).zip(batch.entries) {
            for text in outside_texts(&mut kind) {
                self.redact(text);
            }
            kind.spell_paths();
            events.push(Event { kind, thread: self.thread.clone(), seq, at, actor });
        }
        events
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        let history = std::mem::take(&mut *self.history());
        self.log.get_mut().keep(&self.thread, HistorySnapshot { history });
    }
}

/// The texts of an event that come from outside, and so may hold a secret. A reply has none, as
/// the model only repeats what it was shown.
fn outside_texts(kind: &mut EventKind) -> Vec<&mut String> {
    match kind {
        EventKind::Input { text, typed } => [text].into_iter().chain(typed).collect(),
        EventKind::Attached(segment) => vec![&mut segment.text],
        EventKind::Configured { system, .. } => {
            system.iter_mut().map(|segment| &mut segment.text).collect()
        }
        EventKind::SkillLoaded { guidance, .. } => vec![guidance],
        EventKind::Notice { message } | EventKind::Job { message, .. } => vec![message],
        EventKind::Granted { grants } => grants.iter_mut().map(|grant| &mut grant.what).collect(),
        EventKind::Ran { command, output, .. } => vec![command, output],
        EventKind::Renamed { title } => vec![title],
        EventKind::QuestionAnswered { answers, .. } => {
            answers.iter_mut().map(|answer| &mut answer.text).collect()
        }
        // The next two quote a call whose masks have been replaced with the secrets.
        EventKind::ToolStarted { summary, .. } => vec![summary],
        EventKind::ApprovalAsked { summary, reason, change, grants, .. } => {
            let mut texts = vec![summary, reason];
            texts.extend(change.as_mut().and_then(|change| change.patch.as_mut()));
            texts.extend(grants.iter_mut().map(|grant| &mut grant.what));
            texts
        }
        EventKind::ToolFinished { content, change, .. } => {
            let mut texts = Vec::new();
            for part in content {
                if let Content::Text { text } = part {
                    texts.push(text);
                }
            }
            texts.extend(change.as_mut().and_then(|change| change.patch.as_mut()));
            texts
        }
        _ => Vec::new(),
    }
}
