//! The handle through which every front end drives a thread: commands in, updates out.

use std::sync::{Arc, Mutex};

use gremio_catalog::{Agent, Catalog};
use gremio_llm::Usage;
use gremio_sys::lock;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio_util::sync::CancellationToken;

use crate::composer::Message;
use crate::files::FileStamps;
use crate::hooks::Hooks;
use crate::journal::Journal;
use crate::shared::ThreadShared;
use crate::turn::PersonsTurn;
use crate::updates::Subscribers;
use crate::{
    Actor, Answer, Decision, EventKind, Grant, Host, Model, Questions, StoreError, ThreadId, Update,
};

/// What a front end can ask of a thread.
pub enum Command {
    /// Runs a turn, after those that were sent before it.
    Prompt(Box<Message>),
    /// Joins the running turn before its next request. If there is none, or the message
    /// [cannot](Message::can_steer) join one, it is a prompt.
    Steer(Box<Message>),
    /// Sets the options of the prompts that are sent after it.
    Configure(Box<Options>),
    /// Answers the question of an `ApprovalAsked` event.
    Answer { approval: String, decision: Decision },
    /// Answers a `QuestionAsked` event, with one answer for each of its questions.
    Reply { question: String, answers: Vec<Answer> },
    /// Takes back an "always" of this thread.
    Revoke(Grant),
    /// Logs what a side question used, once the running turn has ended.
    Charge(Usage),
    /// Stops the running turn, with its tools and subagents, and drops the messages that wait.
    Interrupt,
}

/// Who answers a thread's messages, and with which definitions.
#[derive(Clone)]
pub struct Options {
    pub catalog: Arc<Catalog>,
    pub agent: Agent,
    pub model: Model,
    /// Whether the person chose the agent for this run, so that no file's preference replaces it.
    pub agent_is_chosen: bool,
    /// Whether the person chose the model for this run, so that no file's preference replaces it.
    pub model_is_chosen: bool,
    /// The thread that a new one is filed under, as a check is under the work that it checks.
    pub parent: Option<ThreadId>,
    /// How the model's questions are answered. It is read once, when the thread is opened.
    pub questions: Questions,
}

/// A handle to an open thread. The thread closes, and its updates end, when the last handle is
/// dropped and its turn has ended.
#[derive(Clone)]
pub struct Thread {
    shared: Arc<ThreadShared>,
    work: UnboundedSender<Work>,
    /// Cancelling it stops the turn that is running and those that wait.
    interruption: Arc<Mutex<CancellationToken>>,
}

enum Work {
    Prompt {
        message: Box<Message>,
        cancel: CancellationToken,
    },
    /// Runs the oldest steering message as a turn, unless a running turn has taken it.
    Steer {
        cancel: CancellationToken,
    },
    Configure(Box<Options>),
    /// Logs that a grant was taken back, which it has been already.
    Revoke(Grant),
    Charge(Usage),
}

impl Thread {
    /// Opens a stored thread, or starts one under a new id.
    pub async fn open(
        host: Arc<dyn Host>,
        id: ThreadId,
        options: Options,
    ) -> Result<Self, StoreError> {
        let shared =
            Arc::new(ThreadShared { questions: options.questions, ..ThreadShared::new(host) });
        let worker = Worker {
            journal: shared.open_journal(id).await?,
            shared: shared.clone(),
            options,
            stamps: FileStamps::default(),
            has_started_session: false,
            last_hooks: None,
            _updates: EndsUpdates(shared.subscribers.clone()),
        };
        let (work, inbox) = mpsc::unbounded_channel();
        tokio::spawn(worker.run(inbox));
        Ok(Self { shared, work, interruption: Arc::default() })
    }

    /// Every update from now on.
    pub fn subscribe(&self) -> UnboundedReceiver<Update> {
        self.shared.subscribers.subscribe()
    }

    /// What the person has allowed for the whole thread.
    pub fn grants(&self) -> Vec<Grant> {
        self.shared.approvals.granted()
    }

    pub fn send(&self, command: Command) {
        match command {
            Command::Steer(message) if message.can_steer() => {
                self.shared.steering.push(message);
                self.enqueue(Work::Steer { cancel: lock(&self.interruption).child_token() });
            }
            Command::Prompt(message) | Command::Steer(message) => {
                let cancel = lock(&self.interruption).child_token();
                self.enqueue(Work::Prompt { message, cancel });
            }
            Command::Configure(options) => self.enqueue(Work::Configure(options)),
            Command::Answer { approval, decision } => {
                self.shared.approvals.waiting.answer(&approval, decision);
            }
            Command::Reply { question, answers } => {
                self.shared.open_questions.answer(&question, answers);
            }
            Command::Revoke(grant) => {
                self.shared.approvals.revoke(&grant);
                self.enqueue(Work::Revoke(grant));
            }
            Command::Charge(usage) => self.enqueue(Work::Charge(usage)),
            Command::Interrupt => {
                self.shared.steering.clear();
                std::mem::take(&mut *lock(&self.interruption)).cancel();
            }
        }
    }

    fn enqueue(&self, work: Work) {
        // The worker outlives every handle unless it panics, and then the updates have ended.
        let _ = self.work.send(work);
    }
}

/// The task that owns a thread and runs its turns, one at a time.
struct Worker {
    shared: Arc<ThreadShared>,
    journal: Arc<Journal>,
    options: Options,
    stamps: FileStamps,
    /// Whether a message has been sent to the model since the thread was opened.
    has_started_session: bool,
    /// The hooks of the latest turn, which are told when the session ends.
    last_hooks: Option<Arc<Hooks>>,
    /// Fields drop in order, and this one is last: whoever sees the updates end may open the
    /// thread again at once, so the journal must be gone by then.
    _updates: EndsUpdates,
}

/// Ends the updates when the worker ends, even by a panic, so that no front end waits for ever.
struct EndsUpdates(Arc<Subscribers>);

impl Drop for EndsUpdates {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl Worker {
    async fn run(mut self, mut inbox: UnboundedReceiver<Work>) {
        let mut messages_done = 0;
        while let Some(work) = inbox.recv().await {
            match work {
                Work::Configure(options) => self.options = *options,
                Work::Revoke(grant) => self.log_revoked(grant).await,
                Work::Charge(usage) => self.log_side_question(usage).await,
                Work::Prompt { message, cancel } => {
                    if !cancel.is_cancelled() {
                        self.run_turn(*message, cancel).await;
                    }
                    messages_done += 1;
                }
                Work::Steer { cancel } => {
                    if !cancel.is_cancelled()
                        && let Some(message) = self.shared.steering.take_next()
                    {
                        self.run_turn(*message, cancel).await;
                    }
                    messages_done += 1;
                }
            }
            if inbox.is_empty() {
                self.shared.subscribers.publish(Update::Idle { after: messages_done });
            }
        }
        if let Some(hooks) = &self.last_hooks
            && self.has_started_session
        {
            hooks.session_end().await;
        }
        tracing::debug!(thread = %self.journal.thread, messages_done, "thread closed");
    }

    async fn log_revoked(&self, grant: Grant) {
        if self.journal.history().granted.contains(&grant)
            && let Err(error) =
                self.journal.record(Actor::Person, EventKind::Revoked { grant }).await
        {
            let warning = format!("{error}; it will be allowed again when the thread is reopened");
            self.journal.notice(&warning).await;
        }
    }

    async fn log_side_question(&self, usage: Usage) {
        let asked = EventKind::SideQuestion { usage };
        if let Err(error) = self.journal.record(Actor::Person, asked).await {
            self.journal.notice(&format!("{error}; the cost leaves out a side question")).await;
        }
    }

    async fn run_turn(&mut self, message: Message, cancel: CancellationToken) {
        let starts_session = message.operation.is_none() && !self.has_started_session;
        self.has_started_session |= starts_session;
        let request = PersonsTurn {
            shared: &self.shared,
            journal: &self.journal,
            options: &self.options,
            cancel,
            starts_session,
            stamps: std::mem::take(&mut self.stamps),
        };
        let turn = request.run(message).await;
        if turn.builds_plan {
            self.options.agent = turn.scope.agent.clone();
        }
        self.stamps = turn.open_files.into_stamps();
        self.last_hooks = Some(turn.hooks);
    }
}
