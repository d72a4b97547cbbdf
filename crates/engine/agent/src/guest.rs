//! Lets another harness's model use skills, custom tools and agents, one call at a time.
//!
//! Its call is logged as a reply and run by `calls`, as any model's is. There is no other way in.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use gremio_catalog::permission::Policy;
use gremio_catalog::{Agent, Kind, Scope, Skill};
use gremio_llm::{Part, Reply, ToolCall, ToolSpec};
use gremio_sys::text;
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio_util::sync::CancellationToken;

use crate::journal::{Journal, lock};
use crate::rehearsal::Unstored;
use crate::subagent::Family;
use crate::thread::Shared;
use crate::turn::Halt;
use crate::{
    Actor, Decision, EventKind, Grant, Host, Model, Options, Outcome, StoreError, ThreadId, Tool,
    Turn, TurnId, Update, listing,
};

/// The guest does not say what its window is. This sizes results and docs' sections.
const ASSUMED_WINDOW: u64 = 128_000;
const AGENT_LIST_TOKENS: u64 = 600;
/// Every call reads its thread again, so a longer one is left for a new one.
const MAX_THREAD_EVENTS: u64 = 500;

pub struct ExternalClient {
    host: Arc<dyn Host>,
    /// Whether the options' model can run an agent.
    has_model: bool,
    memory: Mutex<Memory>,
}

/// What lasts from one call to the next.
#[derive(Default)]
struct Memory {
    /// The loaded skills, with their folders.
    skills: BTreeMap<String, Option<PathBuf>>,
    granted: HashSet<Grant>,
    spent_hooks: HashSet<String>,
    /// The agents to which a call was sent back for a missing input.
    sent_back: BTreeSet<String>,
    /// Undo needs a thread's turns in a row, so calls that overlap have a thread each.
    idle_threads: Vec<ThreadId>,
}

/// For one request. Several may be under way at once.
pub struct ClientRequest<'a> {
    guest: &'a ExternalClient,
    shared: Arc<Shared>,
    options: Options,
    cancel: CancellationToken,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ClientOffer {
    pub spec: ToolSpec,
    pub is_custom: bool,
}

impl ExternalClient {
    pub fn new(host: Arc<dyn Host>, has_model: bool) -> Self {
        Self { host, has_model, memory: Mutex::default() }
    }

    pub fn visit(&self, options: Options, cancel: CancellationToken) -> ClientRequest<'_> {
        let mut shared = Shared::new(self.host.clone());
        shared.guests_model = Some(options.model.clone());
        let memory = lock(&self.memory);
        lock(&shared.granted).clone_from(&memory.granted);
        lock(&shared.spent_hooks).clone_from(&memory.spent_hooks);
        ClientRequest { guest: self, shared: Arc::new(shared), options, cancel }
    }

    pub fn loaded_skills(&self) -> Vec<String> {
        lock(&self.memory).skills.keys().cloned().collect()
    }
}

impl ClientRequest<'_> {
    pub fn subscribe(&self) -> UnboundedReceiver<Update> {
        self.shared.subscribe()
    }

    pub fn answer(&self, approval: &str, decision: Decision) {
        self.shared.answer(approval, decision);
    }

    /// Stores nothing. The description of `task` is the list of its agents.
    pub async fn tools(&self) -> Vec<ClientOffer> {
        let log = Box::new(Unstored(Arc::default()));
        let turn = self.turn(Journal::new(
            self.shared.clone(),
            ThreadId::random(),
            log,
            crate::HistorySnapshot::default(),
        ));
        self.stock(&turn).await;
        let tools = lock(&turn.tools).clone();
        let catalog = turn.catalog();
        let offer = |tool: &Arc<dyn Tool>| {
            let mut spec = tool.spec();
            let is_custom = !self.is_builtin(tool);
            if spec.name == "task" && !is_custom {
                let list = listing::render(&[], &own_agents(&turn, &catalog), AGENT_LIST_TOKENS);
                spec.description = list.into_iter().map(|segment| segment.text).collect();
            }
            ClientOffer { spec, is_custom }
        };
        tools.iter().filter(|tool| turn.offers_named(tool.name())).map(offer).collect()
    }

    /// The result is the `ToolFinished` among the updates. Without one, the outcome says why.
    pub async fn call(&self, name: &str, arguments: Value) -> Outcome {
        let turn = match self.open().await {
            Ok(turn) => turn,
            Err(error) => return unstored(&error),
        };
        let result = self.run(&turn, name, arguments).await;
        self.close(turn, result).await
    }

    /// What a person's `/name arguments` would give the model, as the outcome's answer.
    pub async fn invoke(&self, skill: &Skill, arguments: &str) -> Outcome {
        let turn = match self.open().await {
            Ok(turn) => turn,
            Err(error) => return unstored(&error),
        };
        let result = async {
            turn.begin(self.options.parent.clone(), &[]).await?;
            let (mut answer, loaded) = if skill.kind == Kind::Command {
                (turn.render(skill, arguments).await.map_err(Halt::Failed)?.text, None)
            } else {
                turn.permitted(skill).map_err(Halt::Failed)?;
                let loaded = turn.load(skill, arguments).await.map_err(Halt::Failed)?;
                (loaded.text, loaded.event)
            };
            self.shared.host.redact(&mut answer);
            let typed = Some(format!("/{} {arguments}", skill.name));
            let kinds =
                loaded.into_iter().chain([EventKind::Input { text: answer.clone(), typed }]);
            turn.journal.record_all(kinds.map(|kind| (Actor::Person, kind)).collect()).await?;
            Ok(Outcome { answer, ..Outcome::default() })
        }
        .await;
        self.close(turn, result).await
    }

    async fn run(&self, turn: &Turn, name: &str, arguments: Value) -> Result<Outcome, Halt> {
        turn.begin(self.options.parent.clone(), &[]).await?;
        self.stock(turn).await;
        let said = format!("Call `{}`.", text::one_line(name, 80));
        turn.journal.record(Actor::Gremio, EventKind::Input { text: said, typed: None }).await?;
        let tool = turn.tool(name).filter(|tool| tool.name() == name).ok_or_else(|| {
            let name = text::one_line(name, 80);
            Halt::Failed(format!("there is no tool `{name}` here; list the tools again"))
        })?;
        let file = (name == "skill" && self.is_builtin(&tool)).then(|| side_file(turn, &arguments));
        let (name, arguments) = match file.flatten() {
            Some(reading) => {
                let read = self.shared.tools.iter().filter(|tool| tool.name() == "read");
                *lock(&turn.tools) = read.cloned().collect();
                ("read", reading)
            }
            None => (name, arguments),
        };
        let id = ThreadId::random().0;
        let arguments = arguments.to_string();
        let call = ToolCall { id, name: name.into(), arguments, replay: None };
        let reply = Reply { parts: vec![Part::ToolCall(call)], ..Reply::default() };
        turn.journal.record(turn.actor(), EventKind::Reply(reply.clone())).await?;
        turn.run_calls(&reply).await.map(|_| Outcome::default())
    }

    async fn open(&self) -> Result<Turn, StoreError> {
        let idle = lock(&self.guest.memory).idle_threads.pop();
        let open = |thread| Journal::open(self.shared.clone(), thread);
        let journal = match open(idle.unwrap_or_else(ThreadId::random)).await {
            // A person is undoing its last call.
            Err(StoreError::Busy(_)) => open(ThreadId::random()).await,
            opened => opened,
        };
        Ok(self.turn(journal?))
    }

    fn turn(&self, journal: Journal) -> Turn {
        let Options { catalog, agent, model, .. } = self.options.clone();
        let seq = {
            // The guest may have compacted, so nothing that the log holds counts as said.
            let mut history = journal.history();
            history.skills.clear();
            history.touched.clear();
            history.last_seq.max(1) + 1
        };
        let id = TurnId { thread: journal.thread.clone(), seq };
        let family = Family::new(id, self.cancel.clone(), &catalog);
        let mut policy = Policy::new(&catalog, &agent);
        let memory = lock(&self.guest.memory);
        memory.skills.values().flatten().for_each(|folder| policy.add_readable(folder));
        lock(&family.sent_back).extend(memory.sent_back.iter().map(|name| (name.clone(), 0)));
        let model = Model { window: ASSUMED_WINDOW, parameters: None, ..model };
        let turn =
            Turn::new(self.shared.clone(), journal.into(), catalog, agent, model, policy, family);
        turn.step.store(1, Ordering::Relaxed);
        let loaded = |(name, folder): (&String, &Option<PathBuf>)| EventKind::SkillLoaded {
            name: name.clone(),
            folder: folder.clone(),
            guidance: String::new(),
        };
        *lock(&turn.foreseen) = memory.skills.iter().map(loaded).collect();
        turn
    }

    /// The guest has file and shell tools of its own.
    async fn stock(&self, turn: &Turn) {
        turn.refresh_tools().await;
        let has_agents = self.guest.has_model && !own_agents(turn, &turn.catalog()).is_empty();
        lock(&turn.tools).retain(|tool| match tool.name() {
            _ if !self.is_builtin(tool) => true,
            "task" => has_agents,
            name => ["skill", "skill_search"].contains(&name),
        });
    }

    fn is_builtin(&self, tool: &Arc<dyn Tool>) -> bool {
        self.shared.tools.iter().any(|builtin| Arc::ptr_eq(builtin, tool))
    }

    async fn close(&self, turn: Turn, result: Result<Outcome, Halt>) -> Outcome {
        let outcome = turn.end(result).await;
        let mut memory = lock(&self.guest.memory);
        memory.granted.extend(lock(&self.shared.granted).iter().cloned());
        memory.spent_hooks.extend(lock(&self.shared.spent_hooks).iter().cloned());
        memory.sent_back.extend(lock(&turn.family.sent_back).keys().cloned());
        let thread = turn.thread().clone();
        let history = turn.journal.history();
        let loaded = history.skills.iter().map(|(name, it)| (name.clone(), it.folder.clone()));
        memory.skills.extend(loaded);
        let has_room = history.last_seq < MAX_THREAD_EVENTS;
        drop(history);
        // The thread is given up before another call can take it.
        drop(turn);
        memory.idle_threads.extend(has_room.then_some(thread));
        outcome
    }
}

fn unstored(error: &StoreError) -> Outcome {
    Outcome::failed(error.to_string())
}

/// The guest has its own in place of the built-in ones.
fn own_agents<'a>(turn: &Turn, catalog: &'a gremio_catalog::Catalog) -> Vec<&'a Agent> {
    let mut agents = turn.subagents(catalog);
    agents.retain(|agent| agent.origin.scope != Scope::Builtin);
    agents
}

/// The arguments for `read`, if those of `skill` name a loaded skill's file as `skill/file`.
fn side_file(turn: &Turn, arguments: &Value) -> Option<Value> {
    let wanted = arguments["name"].as_str().filter(|name| name.contains('/'))?;
    let path = turn.active_skills().into_iter().find_map(|skill| {
        let file = wanted.strip_prefix(&skill.name)?.strip_prefix('/')?;
        let is_listed = skill.side_files().iter().any(|listed| listed == file);
        Some(skill.folder.filter(|_| is_listed)?.join(file))
    })?;
    let offset = arguments["arguments"].as_str().and_then(|line| line.parse::<u64>().ok());
    Some(json!({"path": path, "offset": offset}))
}
