//! A thread that is held open, with the agent, the model and the machine that its turns run on.

use std::path::PathBuf;
use std::sync::Arc;

use gremio_agent::composer::{self, Message};
use gremio_agent::ledger::Ledger;
use gremio_agent::{
    Command, Decision, DryRun, Event, EventKind, ExternalClient, Model, ModelRequest, Options,
    Outcome, Thread, ThreadId, Update,
};
use gremio_catalog::trust::TrustItem;
use gremio_catalog::{Agent, Catalog, Mode, Places, Scope};
use gremio_host::{Machine, Models, Sqlite};
use gremio_llm::Usage;
use tokio::sync::mpsc::UnboundedReceiver;

use crate::builder::Start;
use crate::verbs::{self, Composed};
use crate::voice::Transcriber;
use crate::watching::DeviceWatch;
use crate::{Approvals, Builder, Error, Result, Turn, VerbError, agent_named, agents, loaded};

/// A conversation with an agent, kept in one thread.
///
/// [`Session::send`] is the one way to run a turn. [`Session::close`] ends the session in order.
/// Dropping it instead interrupts a running turn, and does not wait for the thread's last hooks.
pub struct Session {
    pub(crate) builder: Builder,
    pub(crate) id: ThreadId,
    pub(crate) options: Options,
    pub(crate) machine: Arc<Machine>,
    pub(crate) models: Arc<Models>,
    /// The default store, unless the builder was given another.
    sqlite: Option<Sqlite>,
    /// The running thread. It is opened for the first message, so that a thread in which nothing is
    /// said leaves no trace.
    open: Option<OpenThread>,
    /// The events that stood in the thread when the session opened, until a front end takes them.
    history: Vec<Event>,
    pub(crate) ledger: Ledger,
    /// Whether the thread has any events.
    pub(crate) is_stored: bool,
    pub(crate) watches: Vec<DeviceWatch>,
    usage: Usage,
    /// The files that were touched since the catalog was last brought up to date.
    touched: Vec<PathBuf>,
    /// The approvals that were passed on to the caller, and that it has not answered.
    pub(crate) unanswered: Vec<String>,
    /// The same for the model's questions.
    pub(crate) open_questions: Vec<String>,
    /// How the latest turn ended. It is cleared when a message starts the next.
    pub(crate) outcome: Option<Outcome>,
    /// Whether the thread's task ended while it had work to do.
    pub(crate) broke_down: bool,
}

/// What a [`Session`] is made from.
pub(crate) struct Parts {
    pub builder: Builder,
    pub id: ThreadId,
    pub options: Options,
    pub machine: Arc<Machine>,
    pub models: Arc<Models>,
    pub sqlite: Option<Sqlite>,
    pub history: Vec<Event>,
    pub usage: Usage,
}

pub(crate) struct OpenThread {
    /// The way to send the thread commands. It is `None` once the thread has been told to close,
    /// while its last hooks run.
    handle: Option<Thread>,
    updates: UnboundedReceiver<Update>,
    /// How many messages the thread was sent.
    sent: u64,
    /// How many of those it is done with.
    done: u64,
}

impl OpenThread {
    fn is_busy(&self) -> bool {
        self.done < self.sent
    }

    fn send(&self, command: Command) {
        if let Some(handle) = &self.handle {
            handle.send(command);
        }
    }
}

impl Drop for OpenThread {
    /// No agent goes on working where nobody can see or stop it.
    fn drop(&mut self) {
        if self.is_busy() {
            self.send(Command::Interrupt);
        }
    }
}

/// What [`Session::send`] takes. A `&str`, a `String` and a [`Message`] each convert into one.
pub enum Prompt {
    /// Text as a person types it: `@name` attaches a skill or a file or calls a subagent, and
    /// `/name` runs a command.
    Text(String),
    /// A message that is sent as it is. Use [`Message::plain`] for text that may come from anyone.
    Message(Box<Message>),
}

impl From<&str> for Prompt {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Prompt {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<Message> for Prompt {
    fn from(message: Message) -> Self {
        Self::Message(Box::new(message))
    }
}

/// A catalog that was read again on another thread, for [`Session::adopt`].
pub struct ReloadedCatalog {
    catalog: Box<Catalog>,
    replaces: Arc<Catalog>,
}

impl Session {
    /// Starts to describe a session.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Sends a message, which starts a turn. During a turn, it steers that turn instead.
    ///
    /// The turn runs whether or not the returned handle is kept.
    pub async fn send(&mut self, prompt: impl Into<Prompt>) -> Result<Turn<'_>> {
        let message = match prompt.into() {
            Prompt::Text(text) => match self.compose(&text)? {
                Composed { message, control: None } => Box::new(message),
                Composed { control: Some(_), .. } => return Err(VerbError::NotAMessage.into()),
            },
            Prompt::Message(message) => message,
        };
        let steers = self.is_busy();
        let was_open = self.open.as_ref().is_some_and(|open| open.handle.is_some());
        let options = was_open.then(|| Box::new(self.options.clone()));
        let open = self.open_thread().await?;
        if let Some(options) = options {
            open.send(Command::Configure(options));
        }
        open.send(if steers { Command::Steer(message) } else { Command::Prompt(message) });
        open.sent += 1;
        if !steers {
            self.outcome = None;
            self.broke_down = false;
        }
        tracing::debug!(thread = %self.id, steers, "sent a message");
        Ok(self.turn())
    }

    /// The turn that is running, or else the one that ran last.
    pub fn turn(&mut self) -> Turn<'_> {
        Turn::new(self)
    }

    /// Whether a turn is running, as far as the updates that have been read say.
    pub fn is_busy(&self) -> bool {
        self.open.as_ref().is_some_and(OpenThread::is_busy)
    }

    /// Stops a running turn, runs the thread's last hooks, and lets another process have the
    /// thread. A later message opens it again.
    pub async fn close(&mut self) {
        if let Some(mut open) = self.open.take() {
            open.send(Command::Interrupt);
            open.handle = None;
            while open.updates.recv().await.is_some() {}
            self.unanswered.clear();
            self.open_questions.clear();
            tracing::debug!(thread = %self.id, "closed a thread");
        }
    }

    /// The thread's id, with which [`Builder::thread`] goes on later.
    pub fn id(&self) -> &ThreadId {
        &self.id
    }

    /// What the whole thread has used, with its subagents.
    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// Switches to the agent of this name, from the next turn on.
    pub fn set_agent(&mut self, name: &str) -> Result<()> {
        let agent = agent_named(self.catalog(), name)?.clone();
        // Back at the usual agent, a command may again name its own.
        self.options.agent_is_chosen = !agents::is_usual(self.catalog(), &agent);
        self.options.agent = agent;
        Ok(())
    }

    /// Switches to this model, from the next turn on. It blocks while an embedded one downloads.
    pub fn set_model(&mut self, id: &str) -> Result<()> {
        let choice = self.models.choose(id)?;
        let embedded = self.builder.resolve_embedded();
        self.options.model =
            loaded::reach_model(&self.models, &choice, self.catalog(), &*embedded)?;
        self.options.model_is_chosen = true;
        Ok(())
    }

    /// The model that the next message goes to, which the agent's file may have a say in.
    pub fn model(&self) -> Model {
        let Options { agent, model, model_is_chosen, .. } = &self.options;
        if *model_is_chosen {
            return model.clone();
        }
        let request = ModelRequest { agent, skill: None, asked: None };
        match request.choose(&*self.machine, self.catalog(), model) {
            Ok((chosen, _)) => chosen,
            Err(_) => model.clone(),
        }
    }

    /// The agent that the next message goes to.
    pub fn agent(&self) -> &Agent {
        &self.options.agent
    }

    /// The skills, agents and settings that apply, and the problems that were found in them.
    pub fn catalog(&self) -> &Arc<Catalog> {
        &self.options.catalog
    }

    /// What the project would run or open, and has not been trusted to.
    pub fn waiting_for_trust(&self) -> Vec<TrustItem> {
        loaded::waiting_for_trust(self.catalog())
    }

    /// A builder for a new thread that shares this session's catalog, agent, model, scratch folder
    /// and background jobs.
    pub fn new_thread(&self) -> Builder {
        let options = &self.options;
        let mut builder = (self.builder.clone())
            .with_catalog(options.catalog.clone())
            .with_agent(options.agent.clone(), options.agent_is_chosen)
            .with_model(options.model.clone(), options.model_is_chosen);
        builder.thread = Start::New;
        builder.prepared.models = Some(self.models.clone());
        builder.prepared.machine = Some(self.machine.clone());
        builder
    }
}

/// What gremio's own front ends need beyond an embedder. It may change in any release.
#[doc(hidden)]
impl Session {
    /// Waits for the next update, in a turn or between turns. It is safe to cancel. `None` means
    /// that the thread has closed or broken down; the next message opens it again.
    pub async fn next_update(&mut self) -> Option<Update> {
        let Some(open) = &mut self.open else { return std::future::pending().await };
        let Some(update) = open.updates.recv().await else {
            self.broke_down = open.is_busy();
            self.open = None;
            tracing::debug!(thread = %self.id, broke_down = self.broke_down, "a thread ended");
            return None;
        };
        self.apply(&update);
        Some(update)
    }

    /// An update that has arrived already.
    pub fn try_next_update(&mut self) -> Option<Update> {
        let update = self.open.as_mut()?.updates.try_recv().ok()?;
        self.apply(&update);
        Some(update)
    }

    /// Whether an update has arrived and not been read.
    pub fn has_update(&self) -> bool {
        self.open.as_ref().is_some_and(|open| !open.updates.is_empty())
    }

    /// Gives the session up, and leaves its thread to finish by itself.
    pub fn detach(mut self) {
        self.begin_closing();
    }

    /// Reads what `@` and `/` mean in a text. A message that has a `control` is for
    /// [`Self::perform`], and any other for [`Self::send`].
    pub fn compose(&mut self, text: &str) -> Result<Composed> {
        self.refresh(text);
        verbs::compose(self.catalog(), text)
    }

    /// Takes in the definitions that have changed on disk, and those that `text` names.
    pub fn refresh(&mut self, text: &str) {
        let touched = std::mem::take(&mut self.touched);
        let catalog = self.catalog();
        let reloaded = catalog.is_stale(&[]).then(|| self.reloaded_catalog());
        let widened = composer::widened(reloaded.as_ref().unwrap_or(catalog), text, touched);
        if let Some(next) = widened.or(reloaded) {
            self.set_catalog(next);
        }
    }

    /// The slow half of [`Self::refresh`], for another thread to do. [`Self::adopt`] takes its
    /// result.
    pub fn reloader(&self) -> impl FnOnce() -> Option<ReloadedCatalog> + Send + use<> {
        let old = self.catalog().clone();
        let builder = self.builder.clone();
        move || {
            if !old.is_stale(&[]) {
                return None;
            }
            let catalog = Box::new(old.reloaded(builder.resolve_trust(&old.places)));
            Some(ReloadedCatalog { catalog, replaces: old })
        }
    }

    /// Uses a catalog that was read again, unless a newer one has been taken in meanwhile.
    pub fn adopt(&mut self, reloaded: ReloadedCatalog) {
        if Arc::ptr_eq(&reloaded.replaces, self.catalog()) {
            self.set_catalog(*reloaded.catalog);
        }
    }

    /// The agents that a person talks to: the built-in ones, then the user's own.
    pub fn primary_agents(&self) -> Vec<&Agent> {
        let mut agents: Vec<&Agent> = agents::primary_agents(self.catalog()).collect();
        agents.sort_by_key(|agent| {
            let is_basic = agent.name == "build" || agent.name == "plan";
            let is_primary = agent.origin.scope == Scope::Builtin || agent.mode == Mode::Primary;
            (!is_basic, !is_primary)
        });
        agents
    }

    /// Whether anything has been said in the thread.
    pub fn is_stored(&self) -> bool {
        self.is_stored
    }

    /// The folders and variables that the session works with.
    pub fn places(&self) -> &Places {
        &self.options.catalog.places
    }

    /// The default store, unless the builder was given another.
    pub fn sqlite(&self) -> Result<&Sqlite> {
        self.sqlite.as_ref().ok_or(Error::NeedsDefaultStore)
    }

    /// The events of a thread in the default store, such as a subagent's. One that cannot be read
    /// has none.
    pub fn stored_events(&self, thread: &ThreadId) -> Vec<Event> {
        self.sqlite.as_ref().and_then(|sqlite| sqlite.events(thread).ok()).unwrap_or_default()
    }

    /// Takes the events that the thread held when the session opened, to show them.
    pub fn take_history(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.history)
    }

    /// Where the thread's window goes. A short-lived session's ledger is empty.
    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    /// The machine that tools and checks run on.
    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    /// A new transcriber, with a speech model of its own.
    pub fn transcriber(&self) -> Transcriber {
        Transcriber::new(self.catalog(), self.builder.resolve_embedded())
    }

    /// Works out the request that `message` would make after `history`. Nothing is sent or stored.
    pub async fn dry_run(&self, history: Vec<Event>, message: Message) -> DryRun {
        gremio_agent::dry_run(self.machine.clone(), &self.options, history, message).await
    }

    /// Hands the session's tools over to another harness's model, whose calls each make a turn.
    /// Agents are offered only if the session `has_model`.
    pub fn into_external_client(self, has_model: bool) -> (ExternalClient, Options) {
        (ExternalClient::new(self.machine, has_model), self.options)
    }
}

impl Session {
    pub(crate) async fn new(parts: Parts) -> Result<Self> {
        let Parts { builder, id, options, machine, models, sqlite, history, usage } = parts;
        let mut session = Self {
            builder,
            id,
            options,
            machine,
            models,
            sqlite,
            open: None,
            history: Vec::new(),
            ledger: Ledger::default(),
            is_stored: !history.is_empty(),
            watches: Vec::new(),
            usage,
            touched: Vec::new(),
            unanswered: Vec::new(),
            open_questions: Vec::new(),
            outcome: None,
            broke_down: false,
        };
        if session.builder.is_short_lived {
            return Ok(session);
        }
        session.ledger = Ledger::of(&history);
        session.history = crate::rewind::without_rewound(history);
        if session.is_stored {
            session.open_thread().await?;
        }
        for (name, bookmark) in session.ledger.devices() {
            // The next turn says why a device cannot be opened.
            let _ = session.machine.device_registry.start(name, bookmark.position().as_ref());
        }
        session.machine.warm_up(session.catalog());
        Ok(session)
    }

    pub(crate) async fn open_thread(&mut self) -> Result<&mut OpenThread> {
        if self.is_closing() {
            self.close().await;
        }
        let closed = match &mut self.open {
            Some(open) => return Ok(open),
            closed => closed,
        };
        let thread =
            Thread::open(self.machine.clone(), self.id.clone(), self.options.clone()).await?;
        tracing::debug!(thread = %self.id, model = self.options.model.id, "opened a thread");
        let updates = thread.subscribe();
        Ok(closed.insert(OpenThread { handle: Some(thread), updates, sent: 0, done: 0 }))
    }

    /// Lets the thread close. Its updates end once it has run its last hooks.
    pub(crate) fn begin_closing(&mut self) {
        if let Some(open) = &mut self.open {
            open.handle = None;
        }
    }

    pub(crate) fn is_closing(&self) -> bool {
        self.open.as_ref().is_some_and(|open| open.handle.is_none())
    }

    /// What the person has allowed for the whole thread.
    pub(crate) fn thread_grants(&self) -> Vec<gremio_agent::Grant> {
        let handle = self.open.as_ref().and_then(|open| open.handle.as_ref());
        handle.map(Thread::grants).unwrap_or_default()
    }

    pub(crate) fn command(&self, command: Command) {
        if let Some(open) = &self.open {
            open.send(command);
        }
    }

    /// Keeps the session's own state in step with an update.
    fn apply(&mut self, update: &Update) {
        match (update, &mut self.open) {
            (Update::Idle { after }, Some(open)) => open.done = *after,
            (Update::Event(event), _) => self.apply_event(event),
            _ => {}
        }
    }

    fn apply_event(&mut self, event: &Event) {
        let is_own = event.thread == self.id;
        self.usage += event.kind.usage().unwrap_or_default();
        match &event.kind {
            EventKind::ApprovalAsked { approval, .. } => self.handle_approval(approval.clone()),
            EventKind::QuestionAsked { question, .. } => self.open_questions.push(question.clone()),
            EventKind::PlanApproved { agent } if is_own => {
                // If its file has just gone, the thread stays with the agent that changes nothing.
                let _ = self.set_agent(agent);
            }
            EventKind::TurnEnded(outcome) if is_own => {
                self.open_questions.clear();
                self.unanswered.clear();
                self.outcome = Some(outcome.clone());
            }
            _ => {}
        }
        if is_own {
            self.is_stored = true;
        }
        if is_own && !self.builder.is_short_lived {
            self.ledger.apply(event);
            self.touched.extend_from_slice(loaded::touched_files(event));
        }
    }

    fn handle_approval(&mut self, approval: String) {
        let decision = match &self.builder.approvals {
            Approvals::Ask => return self.unanswered.push(approval),
            Approvals::Allow => Decision::Allow,
            Approvals::Refuse { reason } => Decision::Refuse { reason: reason.clone() },
        };
        self.command(Command::Answer { approval, decision });
    }

    /// Drops the definitions of the folders that none of these events has reached.
    pub(crate) fn narrow_catalog(&mut self, events: &[Event]) {
        self.set_catalog(self.catalog().moved_to(self.places().clone()));
        self.touched = events.iter().flat_map(loaded::touched_files).cloned().collect();
        self.refresh("");
    }

    pub(crate) fn reloaded_catalog(&self) -> Catalog {
        self.catalog().reloaded(self.builder.resolve_trust(self.places()))
    }

    pub(crate) fn set_catalog(&mut self, catalog: Catalog) {
        // An agent whose file is gone or broken keeps its rules.
        if let Some(agent) = catalog.agent(&self.options.agent.name) {
            self.options.agent = agent.clone();
        }
        self.options.catalog = Arc::new(catalog);
        self.machine.warm_up(self.catalog());
    }
}
