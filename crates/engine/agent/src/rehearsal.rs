//! Opens a turn as a real one would, to see its first request. Nothing is stored or sent.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use gremio_llm::Request;
use tokio_util::sync::CancellationToken;

use crate::composer::Message;
use crate::journal::{Journal, lock};
use crate::thread::Shared;
use crate::{Event, Host, Log, Model, Options, StoreError, ThreadId, opening};

pub struct DryRun {
    /// The thread's own, then those of the opening.
    pub events: Vec<Event>,
    pub model: Model,
    pub request: Request,
}

pub(crate) struct Unstored(pub Arc<Mutex<Vec<Event>>>);

#[async_trait]
impl Log for Unstored {
    async fn append(&self, events: &[Event], _: bool) -> Result<(), StoreError> {
        lock(&self.0).extend_from_slice(events);
        Ok(())
    }
}

/// `events` are those of the thread that `message` would go on with, if any.
pub async fn dry_run(
    host: Arc<dyn Host>,
    options: &Options,
    events: Vec<Event>,
    message: Message,
) -> DryRun {
    let mut shared = Shared::new(host);
    shared.is_dry_run = true;
    let thread = events.first().map_or_else(ThreadId::random, |event| event.thread.clone());
    let shared = Arc::new(shared);
    let log = Arc::new(Mutex::new(events));
    let journal = Arc::new(Journal::new(
        shared.clone(),
        thread,
        Box::new(Unstored(log.clone())),
        crate::HistorySnapshot::of(&lock(&log)),
    ));
    let turn = opening::run_persons_turn(
        &shared,
        &journal,
        options,
        message,
        CancellationToken::new(),
        false,
    )
    .await;
    let events = std::mem::take(&mut *lock(&log));
    DryRun { events, model: turn.model.clone(), request: turn.request(false) }
}
