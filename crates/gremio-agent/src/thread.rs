//! The handle through which every front end drives a thread: commands in, updates out.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use gremio_catalog::{Agent, Catalog, HookEvent};
use gremio_llm::Delta;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use crate::composer::Message;
use crate::journal::{Journal, lock};
use crate::{Decision, Event, Host, Model, StoreError, ThreadId, Tool, Turn, opening, tools};

pub enum Command {
    /// Runs a turn, after those that were sent before it.
    Prompt(Box<Message>),
    Answer {
        approval: String,
        decision: Decision,
    },
    /// Stops the running turn, with its tools and subagents.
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
    prompts: mpsc::UnboundedSender<(Box<Message>, CancellationToken)>,
    running: Arc<Mutex<CancellationToken>>,
}

/// What a thread has in common with its subagents.
pub(crate) struct Shared {
    pub host: Arc<dyn Host>,
    pub tools: Vec<Arc<dyn Tool>>,
    /// Whether the turn stops short of its first request, with no hook run and no one to ask.
    pub is_rehearsal: bool,
    pub approvals: Mutex<HashMap<String, oneshot::Sender<Decision>>>,
    /// The commands of the hooks marked `once` that have run.
    pub spent_hooks: Mutex<HashSet<String>>,
    subscribers: Mutex<Vec<mpsc::UnboundedSender<Update>>>,
}

impl Shared {
    pub fn new(host: Arc<dyn Host>) -> Self {
        Self {
            tools: [host.tools(), tools::all()].concat(),
            host,
            is_rehearsal: false,
            approvals: Mutex::default(),
            spent_hooks: Mutex::default(),
            subscribers: Mutex::default(),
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
        options: Options,
    ) -> Result<Self, StoreError> {
        let shared = Arc::new(Shared::new(host));
        let journal = Arc::new(Journal::open(shared.clone(), id).await?);
        let (prompts, mut inbox) = mpsc::unbounded_channel::<(Box<Message>, CancellationToken)>();
        let owner = Owner(shared.clone());
        tokio::spawn(async move {
            let mut last: Option<Turn> = None;
            while let Some((message, cancel)) = inbox.recv().await {
                last = Some(
                    opening::run_persons_turn(
                        &owner.0,
                        &journal,
                        &options,
                        *message,
                        cancel,
                        last.is_none(),
                    )
                    .await,
                );
            }
            if let Some(turn) = last {
                turn.fire(
                    HookEvent::SessionEnd,
                    Some("other"),
                    &[],
                    || serde_json::json!({"reason": "other"}),
                )
                .await;
            }
        });
        Ok(Self { shared, prompts, running: Arc::default() })
    }

    /// Every update from now on.
    pub fn subscribe(&self) -> mpsc::UnboundedReceiver<Update> {
        let (sender, receiver) = mpsc::unbounded_channel();
        lock(&self.shared.subscribers).push(sender);
        receiver
    }

    pub fn send(&self, command: Command) {
        match command {
            // The owning task outlives every handle, and an approval's asker may have been interrupted.
            Command::Prompt(message) => {
                drop(self.prompts.send((message, lock(&self.running).child_token())))
            }
            Command::Answer { approval, decision } => {
                if let Some(asker) = lock(&self.shared.approvals).remove(&approval) {
                    drop(asker.send(decision));
                }
            }
            Command::Interrupt => std::mem::take(&mut *lock(&self.running)).cancel(),
        }
    }
}
