//! A thread that a person keeps open, over many messages.

use std::path::PathBuf;
use std::sync::Arc;

use gremio_agent::composer::{self, Message};
use gremio_agent::ledger::Ledger;
use gremio_agent::{
    Command, Decision, Event, EventKind, Model, ModelRequest, Options, Thread, ThreadId, Update,
};
use gremio_catalog::trust::TrustItem;
use gremio_catalog::{Agent, Catalog, Mode, Places, Scope};
use gremio_host::{Machine, Models, Sqlite};
use gremio_llm::Usage;
use tokio::sync::mpsc::UnboundedReceiver;

use crate::voice::Transcriber;
use crate::{Embedded, Error, Overrides, Result, Start, agent_named, start};

pub struct Conversation {
    pub(crate) id: ThreadId,
    pub(crate) options: Options,
    pub(crate) machine: Arc<Machine>,
    pub(crate) store: Sqlite,
    pub(crate) models: Models,
    pub(crate) embedded: Arc<dyn Embedded>,
    pub(crate) overrides: Overrides,
    /// Opened for the first message, so that a thread in which nothing is said leaves no trace.
    open: Option<Open>,
    pub(crate) ledger: Ledger,
    /// Whether it has any events.
    pub(crate) is_stored: bool,
    pub(crate) watches: Vec<crate::watching::Watching>,
    usage: Usage,
    /// Since the catalog was last brought up to date.
    touched: Vec<PathBuf>,
}

/// A catalog that was read again, and the one that it replaces.
pub struct Fresh(Box<Catalog>, Arc<Catalog>);

struct Open {
    thread: Thread,
    updates: UnboundedReceiver<Update>,
    /// How many messages it was sent, and how many of them it is done with.
    sent: u64,
    done: u64,
}

impl Conversation {
    /// Also returns what the thread holds so far. It may block while an embedded model downloads.
    pub async fn open(start: Start, embedded: Arc<dyn Embedded>) -> Result<(Self, Vec<Event>)> {
        let models = start.models()?;
        let model = start::reach(&models, &models.main, &start.catalog, &*embedded)?;
        Self::with_model(start, models, model, embedded).await
    }

    pub(crate) async fn with_model(
        mut start: Start,
        models: Models,
        model: Model,
        embedded: Arc<dyn Embedded>,
    ) -> Result<(Self, Vec<Event>)> {
        let id = start.thread();
        let store = start.store.clone();
        let overrides = start.overrides.clone();
        let events = std::mem::take(&mut start.events);
        let usage = start.earlier.as_ref().map(|earlier| earlier.usage);
        let (machine, options) = start.machine_with(models.clone(), model, &*embedded);
        let mut conversation = Self {
            id,
            options,
            machine,
            store,
            models,
            embedded,
            overrides,
            open: None,
            ledger: Ledger::of(&events),
            is_stored: !events.is_empty(),
            usage: usage.unwrap_or_default(),
            touched: Vec::new(),
            watches: Vec::new(),
        };
        if conversation.is_stored {
            conversation.thread().await?;
        }
        for (name, mark) in conversation.ledger.devices() {
            // The next turn says why one cannot be opened.
            let _ = conversation.machine.device_registry.start(name, Some(mark));
        }
        conversation.machine.warm_up(conversation.catalog());
        Ok((conversation, events))
    }

    async fn thread(&mut self) -> Result<&mut Open> {
        Ok(match &mut self.open {
            Some(open) => open,
            closed => {
                let thread =
                    Thread::open(self.machine.clone(), self.id.clone(), self.options.clone())
                        .await?;
                closed.insert(Open { updates: thread.subscribe(), thread, sent: 0, done: 0 })
            }
        })
    }

    /// Stops its turn, runs its last hooks and lets another process have it. A message opens it again.
    pub async fn close(&mut self) {
        if let Some(Open { thread, mut updates, .. }) = self.open.take() {
            thread.send(Command::Interrupt);
            drop(thread);
            while updates.recv().await.is_some() {}
        }
    }

    /// Safe to cancel. It waits for ever while there is nothing to say. `None` means that the thread
    /// broke down; the next message opens it again.
    pub async fn next(&mut self) -> Option<Update> {
        let Some(open) = &mut self.open else { return std::future::pending().await };
        let update = open.updates.recv().await;
        self.see(update)
    }

    /// An update that is there already.
    pub fn waiting(&mut self) -> Option<Update> {
        let update = self.open.as_mut()?.updates.try_recv().ok()?;
        self.see(Some(update))
    }

    fn see(&mut self, update: Option<Update>) -> Option<Update> {
        match &update {
            None => self.open = None,
            Some(Update::Idle { after }) => {
                self.open.iter_mut().for_each(|open| open.done = *after)
            }
            Some(Update::Event(event)) => {
                match &event.kind {
                    EventKind::Reply(reply) => self.usage += reply.usage,
                    EventKind::Compacted(compaction) => self.usage += compaction.usage,
                    _ => {}
                }
                if event.thread == self.id {
                    self.is_stored = true;
                    self.ledger.apply(event);
                    self.touched.extend_from_slice(start::touched(event));
                }
            }
            Some(Update::Delta { .. } | Update::Output { .. }) => {}
        }
        update
    }

    /// Takes in the definitions that have changed on disk, and those that `text` names.
    pub fn refresh(&mut self, text: &str) {
        let touched = std::mem::take(&mut self.touched);
        let catalog = self.catalog();
        let fresh =
            catalog.is_stale(&[]).then(|| catalog.reloaded(self.overrides.trust(self.places())));
        if let Some(next) =
            composer::widened(fresh.as_ref().unwrap_or(catalog), text, touched).or(fresh)
        {
            self.set_catalog(next);
        }
    }

    /// The slow half of [`Self::refresh`], for another thread to do. [`Self::adopt`] takes its result.
    pub fn freshener(&self) -> impl FnOnce() -> Option<Fresh> + Send + use<> {
        let catalog = self.catalog().clone();
        let overrides = self.overrides.clone();
        move || {
            let read = || Box::new(catalog.reloaded(overrides.trust(&catalog.places)));
            Some(Fresh(catalog.is_stale(&[]).then(read)?, catalog))
        }
    }

    pub fn adopt(&mut self, Fresh(catalog, replaced): Fresh) {
        if Arc::ptr_eq(&replaced, self.catalog()) {
            self.set_catalog(*catalog);
        }
    }

    pub(crate) fn set_catalog(&mut self, catalog: Catalog) {
        // An agent whose file is gone or broken keeps its rules.
        if let Some(agent) = catalog.agent(&self.options.agent.name) {
            self.options.agent = agent.clone();
        }
        self.options.catalog = Arc::new(catalog);
        self.machine.warm_up(self.catalog());
    }

    /// If the message has a `control`, that is for [`Self::perform`], and otherwise it is for [`Self::send`].
    pub fn compose(&mut self, text: &str) -> Result<Message> {
        self.refresh(text);
        Message::compose(self.catalog(), text).map_err(Error::usage)
    }

    /// During a turn, it steers.
    pub async fn send(&mut self, message: Message) -> Result<()> {
        let options = Box::new(self.options.clone());
        let open = self.thread().await?;
        let command = if open.done < open.sent { Command::Steer } else { Command::Prompt };
        open.thread.send(Command::Configure(options));
        open.thread.send(command(Box::new(message)));
        open.sent += 1;
        Ok(())
    }

    pub fn interrupt(&self) {
        self.open.iter().for_each(|open| open.thread.send(Command::Interrupt));
    }

    pub fn answer(&self, approval: &str, decision: Decision) {
        if let Some(open) = &self.open {
            open.thread.send(Command::Answer { approval: approval.into(), decision });
        }
    }

    pub fn is_busy(&self) -> bool {
        self.open.as_ref().is_some_and(|open| open.done < open.sent)
    }

    /// Those that a person talks to: the built-in ones, then the user's own.
    pub fn primary_agents(&self) -> Vec<&Agent> {
        let is_offered = |agent: &&Agent| agent.mode != Mode::Subagent && !agent.hidden;
        let mut agents: Vec<&Agent> = self.catalog().agents.iter().filter(is_offered).collect();
        agents.sort_by_key(|agent| {
            (
                !["build", "plan"].contains(&&*agent.name),
                agent.origin.scope != Scope::Builtin && agent.mode != Mode::Primary,
            )
        });
        agents
    }

    /// From the next turn on.
    pub fn set_agent(&mut self, name: &str) -> Result<()> {
        let agent = agent_named(self.catalog(), name)?.clone();
        // Back at the usual one, a command may again name its own.
        let usual = self.catalog().settings.default_agent.as_deref().unwrap_or("build");
        self.options.agent_is_chosen = agent.name != usual;
        self.options.agent = agent;
        Ok(())
    }

    /// From the next turn on. It may block while an embedded model downloads.
    pub fn set_model(&mut self, id: &str) -> Result<()> {
        let choice = self.models.choose(id).map_err(Error::usage)?;
        self.options.model = start::reach(&self.models, &choice, self.catalog(), &*self.embedded)?;
        self.options.model_is_chosen = true;
        Ok(())
    }

    pub fn id(&self) -> &ThreadId {
        &self.id
    }

    pub fn is_stored(&self) -> bool {
        self.is_stored
    }

    pub fn catalog(&self) -> &Arc<Catalog> {
        &self.options.catalog
    }

    pub fn places(&self) -> &Places {
        &self.options.catalog.places
    }

    pub fn store(&self) -> &Sqlite {
        &self.store
    }

    pub fn agent(&self) -> &Agent {
        &self.options.agent
    }

    /// The one that the next message goes to, which the agent's file may have a say in.
    pub fn model(&self) -> Model {
        let Options { agent, model, model_is_chosen, .. } = &self.options;
        if *model_is_chosen {
            return model.clone();
        }
        let wish = ModelRequest { agent, skill: None, asked: None };
        let chosen = wish.choose(&*self.machine, self.catalog(), model);
        chosen.map_or_else(|_| model.clone(), |(chosen, _)| chosen)
    }

    /// A new one, with a model of its own.
    pub fn transcriber(&self) -> Transcriber {
        Transcriber::new(self.catalog(), self.embedded.clone())
    }

    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    /// Of the whole thread, with its subagents.
    pub fn usage(&self) -> Usage {
        self.usage
    }

    pub fn waiting_for_trust(&self) -> Vec<TrustItem> {
        start::waiting_for_trust(self.catalog())
    }
}
