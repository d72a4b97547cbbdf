//! The handle through which every front end drives a thread: commands in, updates out.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::{Arc, Mutex};

use gremio_catalog::{Agent, Catalog, HookEvent};
use gremio_llm::Delta;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use crate::composer::Message;
use crate::journal::{Journal, lock};
use crate::{
    Decision, Event, Grant, Host, Model, StoreError, ThreadId, Tool, Turn, opening, tools,
};

pub enum Command {
    /// Runs a turn, after those that were sent before it.
    Prompt(Box<Message>),
    /// Joins the running turn before its next request. If there is none, or the message
    /// [cannot](Message::can_steer), it is a prompt.
    Steer(Box<Message>),
    /// For the prompts that are sent after it.
    Configure(Box<Options>),
    Answer {
        approval: String,
        decision: Decision,
    },
    /// Stops the running turn, with its tools and subagents, and drops the messages that wait.
    Interrupt,
}

/// Updates of subagents come too, under their own threads' ids.
#[derive(Clone, Debug)]
pub enum Update {
    Event(Arc<Event>),
    /// Never stored.
    Delta {
        thread: ThreadId,
        delta: Delta,
    },
    /// The last lines so far of the command that the thread is running. Never stored.
    Output {
        thread: ThreadId,
        text: String,
    },
    /// Nothing is running or waiting, of the first so many prompts and steering messages.
    Idle {
        after: u64,
    },
}

#[derive(Clone)]
pub struct Options {
    pub catalog: Arc<Catalog>,
    pub agent: Agent,
    pub model: Model,
    /// Whether the person chose them for this run, so that no file's preference replaces them.
    pub agent_is_chosen: bool,
    pub model_is_chosen: bool,
    /// The thread that a new one is filed under, as a check is under the work that it checks.
    pub parent: Option<ThreadId>,
}

/// Cloneable. The thread closes when the last handle is dropped and its turn has ended; its
/// updates end then.
#[derive(Clone)]
pub struct Thread {
    shared: Arc<Shared>,
    work: mpsc::UnboundedSender<Work>,
    running: Arc<Mutex<CancellationToken>>,
}

enum Work {
    /// With no message, the oldest steering one that no turn has taken.
    Turn(Option<Box<Message>>, CancellationToken),
    Configure(Box<Options>),
}

/// What a thread has in common with its subagents.
pub(crate) struct Shared {
    pub host: Arc<dyn Host>,
    pub tools: Vec<Arc<dyn Tool>>,
    /// Whether the turn stops short of its first request, with no hook run and no one to ask.
    pub is_dry_run: bool,
    /// What the subagents of a [`crate::ExternalClient`] run on, as its own turns only stand in for a model.
    pub guests_model: Option<Model>,
    pub approvals: Mutex<HashMap<String, oneshot::Sender<Decision>>>,
    pub granted: Mutex<HashSet<Grant>>,
    pub steering: Mutex<VecDeque<Box<Message>>>,
    /// The commands of the hooks marked `once` that have run.
    pub spent_hooks: Mutex<HashSet<String>>,
    subscribers: Mutex<Vec<mpsc::UnboundedSender<Update>>>,
}

impl Shared {
    pub fn new(host: Arc<dyn Host>) -> Self {
        Self {
            tools: [host.tools(), tools::all()].concat(),
            host,
            is_dry_run: false,
            guests_model: None,
            approvals: Mutex::default(),
            granted: Mutex::default(),
            steering: Mutex::default(),
            spent_hooks: Mutex::default(),
            subscribers: Mutex::default(),
        }
    }

    pub fn subscribe(&self) -> mpsc::UnboundedReceiver<Update> {
        let (sender, receiver) = mpsc::unbounded_channel();
        lock(&self.subscribers).push(sender);
        receiver
    }

    pub fn answer(&self, approval: &str, decision: Decision) {
        if let Some(asker) = lock(&self.approvals).remove(approval) {
            drop(asker.send(decision));
        }
    }

    pub fn publish(&self, update: Update) {
        lock(&self.subscribers).retain(|subscriber| subscriber.send(update.clone()).is_ok());
    }
}

/// Ends the updates when the thread's task ends, even by a panic, so that no front end waits for ever.
struct Owner(Arc<Shared>);

impl Drop for Owner {
    fn drop(&mut self) {
        lock(&self.0.subscribers).clear();
    }
}

impl Thread {
    /// Opens a stored thread, or starts one under a new id.
    pub async fn open(
        host: Arc<dyn Host>,
        id: ThreadId,
        mut options: Options,
    ) -> Result<Self, StoreError> {
        let shared = Arc::new(Shared::new(host));
        let journal = Arc::new(Journal::open(shared.clone(), id).await?);
        let (work, mut inbox) = mpsc::unbounded_channel();
        let owner = Owner(shared.clone());
        tokio::spawn(async move {
            let shared = &owner.0;
            let mut last = None::<Turn>;
            let mut done = 0;
            let mut has_spoken = false;
            while let Some(work) = inbox.recv().await {
                match work {
                    Work::Configure(next) => options = *next,
                    Work::Turn(message, cancel) => {
                        let steering = || lock(&shared.steering).pop_front();
                        let message = (!cancel.is_cancelled()).then(|| message.or_else(steering));
                        if let Some(message) = message.flatten() {
                            let is_first =
                                message.verb.is_none() && !std::mem::replace(&mut has_spoken, true);
                            last = Some(
                                opening::run_persons_turn(
                                    shared, &journal, &options, *message, cancel, is_first,
                                )
                                .await,
                            );
                        }
                        done += 1;
                    }
                }
                if inbox.is_empty() {
                    shared.publish(Update::Idle { after: done });
                }
            }
            if let Some(turn) = last.filter(|_| has_spoken) {
                let fields = || serde_json::json!({"reason": "other"});
                turn.fire(HookEvent::SessionEnd, Some("other"), &[], fields).await;
            }
            // Whoever sees the updates end may open the thread again at once.
            drop(journal);
        });
        Ok(Self { shared, work, running: Arc::default() })
    }

    /// Every update from now on.
    pub fn subscribe(&self) -> mpsc::UnboundedReceiver<Update> {
        self.shared.subscribe()
    }

    pub fn send(&self, command: Command) {
        match command {
            // The owning task outlives every handle, and an approval's asker may have been interrupted.
            Command::Steer(message) if message.can_steer() => {
                lock(&self.shared.steering).push_back(message);
                drop(self.work.send(Work::Turn(None, lock(&self.running).child_token())))
            }
            Command::Prompt(message) | Command::Steer(message) => {
                drop(self.work.send(Work::Turn(Some(message), lock(&self.running).child_token())))
            }
            Command::Configure(options) => drop(self.work.send(Work::Configure(options))),
            Command::Answer { approval, decision } => self.shared.answer(&approval, decision),
            Command::Interrupt => {
                lock(&self.shared.steering).clear();
                std::mem::take(&mut *lock(&self.running)).cancel()
            }
        }
    }
}
