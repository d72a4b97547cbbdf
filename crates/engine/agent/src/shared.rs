//! What a thread has in common with its subagents, from one turn to the next.

use std::sync::Arc;

use gremio_llm::Preparation;
use tokio_util::sync::CancellationToken;

use crate::approvals::Approvals;
use crate::hooks::SpentHooks;
use crate::journal::Journal;
use crate::steering::Steering;
use crate::updates::Subscribers;
use crate::waiters::Waiters;
use crate::{
    Answer, HistorySnapshot, Host, Log, Model, Questions, StoreError, ThreadId, Tool, Update,
};

/// A new turn is built from this, and hands each of its parts only the pieces that it needs.
pub(crate) struct ThreadShared {
    pub host: Arc<dyn Host>,
    pub host_tools: Vec<Arc<dyn Tool>>,
    /// Whether a turn stops short of its first request, with no hook run and no one to ask.
    pub is_dry_run: bool,
    pub subscribers: Arc<Subscribers>,
    pub approvals: Arc<Approvals>,
    pub questions: Questions,
    pub open_questions: Arc<Waiters<Vec<Answer>>>,
    pub spent_hooks: Arc<SpentHooks>,
    pub steering: Arc<Steering>,
}

impl ThreadShared {
    pub fn new(host: Arc<dyn Host>) -> Self {
        Self {
            host_tools: host.tools(),
            host,
            is_dry_run: false,
            subscribers: Arc::default(),
            approvals: Arc::default(),
            questions: Questions::Unanswered,
            open_questions: Arc::default(),
            spent_hooks: Arc::default(),
            steering: Arc::default(),
        }
    }

    /// Opens a thread's log in the host's store.
    pub async fn open_journal(&self, thread: ThreadId) -> Result<Arc<Journal>, StoreError> {
        let (log, snapshot) = self.host.store().resume(&thread).await?;
        tracing::debug!(%thread, events = snapshot.last_seq(), "thread opened");
        Ok(self.journal(thread, log, snapshot))
    }

    /// A journal over a log that is open already. What a person granted in their own thread holds
    /// again. A subagent's log does not know what they have since taken back.
    pub fn journal(
        &self,
        thread: ThreadId,
        log: Box<dyn Log>,
        snapshot: HistorySnapshot,
    ) -> Arc<Journal> {
        let history = snapshot.history;
        if self.approvals.root().is_none() {
            self.approvals.grant(history.granted.iter().cloned());
        }
        let subscribers = self.subscribers.clone();
        let journal = Arc::new(Journal::new(thread, log, history, self.host.clone(), subscribers));
        self.approvals.set_root(&journal);
        journal
    }

    /// Prepares the model of a turn in `thread`, and returns what a person should know. An
    /// interruption leaves the model as it was.
    pub async fn prepare_model(
        &self,
        model: &mut Model,
        thread: &ThreadId,
        cancel: &CancellationToken,
    ) -> Option<String> {
        let preparation = if self.is_dry_run { Preparation::Look } else { Preparation::Load };
        let sink =
            |delta| self.subscribers.publish(Update::Delta { thread: thread.clone(), delta });
        cancel.run_until_cancelled(model.prepare(preparation, &sink)).await?
    }
}
