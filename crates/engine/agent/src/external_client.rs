//! Lets another harness's model use skills, custom tools and agents, one call at a time.
//!
//! Its call is logged as a reply and run by `calls`, as any model's is. There is no other way in.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use gremio_catalog::permission::Policy;
use gremio_catalog::{Agent, Catalog, Kind, Scope, Skill};
use gremio_llm::{Part, Reply, ToolCall, ToolSpec};
use gremio_sys::{lock, text};
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio_util::sync::CancellationToken;

use crate::active::Pending;
use crate::error::Halt;
use crate::files::FileStamps;
use crate::hooks::SpentHooks;
use crate::journal::{Batch, Journal};
use crate::scope::Lineage;
use crate::shared::ThreadShared;
use crate::skills::listing::Listing;
use crate::turn::{Delegation, Turn, TurnSetup};
use crate::{
    Actor, Decision, EventKind, Grant, HistorySnapshot, Host, MemoryStore, Model, Options, Outcome,
    StoreError, ThreadId, TurnError, Update, subagents,
};

/// A client does not say what its window is. This one sizes results and docs' sections.
const ASSUMED_WINDOW: u64 = 128_000;
const AGENT_LIST_TOKENS: u64 = 600;
/// Every call reads its thread again, so a longer thread is left for a new one.
const MAX_THREAD_EVENTS: u64 = 500;
/// A client has file and shell tools of its own, so these are the only built-in ones that it gets.
const LENT_TOOLS: [&str; 3] = ["task", "skill", "skill_search"];

/// Another harness, for as long as it is connected.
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
    spent_hooks: SpentHooks,
    /// The agents to which a call was sent back for a missing input.
    sent_back: BTreeSet<String>,
    /// Undo needs a thread's turns in a row, so calls that overlap have a thread each.
    idle_threads: Vec<ThreadId>,
}

/// One request of a client's. Several may be under way at once.
pub struct ClientRequest<'a> {
    client: &'a ExternalClient,
    shared: Arc<ThreadShared>,
    options: Options,
    cancel: CancellationToken,
}

/// A tool that a client may call.
#[derive(Clone, Debug, PartialEq)]
pub struct ClientOffer {
    pub spec: ToolSpec,
    pub is_custom: bool,
}

impl ExternalClient {
    pub fn new(host: Arc<dyn Host>, has_model: bool) -> Self {
        Self { host, has_model, memory: Mutex::default() }
    }

    /// Starts on a request, which `cancel` interrupts.
    pub fn request(&self, options: Options, cancel: CancellationToken) -> ClientRequest<'_> {
        let shared = ThreadShared::new(self.host.clone());
        let memory = lock(&self.memory);
        shared.approvals.grant(memory.granted.iter().cloned());
        shared.spent_hooks.add_all(&memory.spent_hooks);
        ClientRequest { client: self, shared: Arc::new(shared), options, cancel }
    }

    pub fn loaded_skills(&self) -> Vec<String> {
        lock(&self.memory).skills.keys().cloned().collect()
    }
}

impl ClientRequest<'_> {
    pub fn subscribe(&self) -> UnboundedReceiver<Update> {
        self.shared.subscribers.subscribe()
    }

    /// Answers the question of an `ApprovalAsked` event.
    pub fn answer(&self, approval: &str, decision: Decision) {
        self.shared.approvals.waiting.answer(approval, decision);
    }

    /// Lists the tools, storing nothing. The description of `task` is the list of its agents.
    pub async fn tools(&self) -> Vec<ClientOffer> {
        let thread = ThreadId::random();
        let log = MemoryStore::default().log(&thread);
        let mut turn = self.turn(self.shared.journal(thread, log, HistorySnapshot::default()));
        lend_tools(&mut turn).await;
        let mut offers = Vec::new();
        for tool in turn.tools.offered() {
            let mut spec = tool.spec();
            let is_custom = !turn.tools.is_builtin(tool);
            if spec.name == "task" && !is_custom {
                let catalog = turn.scope.catalog();
                let agents = lent_agents(&catalog, &turn.scope.policy());
                let listing = Listing::new(&[], &agents, AGENT_LIST_TOKENS);
                spec.description = listing.segments.into_iter().map(|list| list.text).collect();
            }
            offers.push(ClientOffer { spec, is_custom });
        }
        offers
    }

    /// Calls a tool. The result is the `ToolFinished` event among the updates. If there is none,
    /// the outcome says why.
    pub async fn call(&self, name: &str, arguments: Value) -> Outcome {
        let mut turn = match self.open().await {
            Ok(turn) => turn,
            Err(error) => return self.unstored(error),
        };
        let result = self.run_call(&mut turn, name, arguments).await;
        self.close(turn, result).await
    }

    /// Works out what a person's `/name arguments` would give the model, as the outcome's answer.
    pub async fn invoke(&self, skill: &Skill, arguments: &str) -> Outcome {
        let turn = match self.open().await {
            Ok(turn) => turn,
            Err(error) => return self.unstored(error),
        };
        let result = self.run_invocation(&turn, skill, arguments).await;
        self.close(turn, result).await
    }

    async fn run_call(
        &self,
        turn: &mut Turn,
        name: &str,
        arguments: Value,
    ) -> Result<Outcome, Halt> {
        turn.begin(self.options.parent.clone(), &[]).await?;
        lend_tools(turn).await;
        let shown_name = text::one_line(name, 80);
        let input = EventKind::Input { text: format!("Call `{shown_name}`."), typed: None };
        turn.journal.record(Actor::Gremio, input).await?;
        let Some(tool) = turn.tools.get(name).filter(|tool| tool.name() == name) else {
            return Err(TurnError::UnknownTool { name: shown_name }.into());
        };
        let mut call = ToolCall {
            id: ThreadId::random().0,
            name: name.into(),
            arguments: arguments.to_string(),
            replay: None,
        };
        if name == "skill"
            && turn.tools.is_builtin(tool)
            && let Some(reading) = side_file_reading(&turn.active.skills(), &arguments)
        {
            turn.tools.restrict_to_builtin("read");
            call.name = "read".into();
            call.arguments = reading.to_string();
        }
        let reply = Reply { parts: vec![Part::ToolCall(call)], ..Reply::default() };
        turn.journal.record(turn.scope.actor(), EventKind::Reply(reply.clone())).await?;
        turn.calls.run(&turn.tools, &reply).await?;
        Ok(Outcome::default())
    }

    async fn run_invocation(
        &self,
        turn: &Turn,
        skill: &Skill,
        arguments: &str,
    ) -> Result<Outcome, Halt> {
        turn.begin(self.options.parent.clone(), &[]).await?;
        let mut batch = Batch::default();
        let mut answer = if skill.kind == Kind::Command {
            turn.skills.render(skill, arguments).await?.text
        } else {
            let loaded = turn.skills.load_unless_denied(skill, arguments).await?;
            batch.extend(&Actor::Person, loaded.event);
            loaded.text
        };
        turn.journal.redact(&mut answer);
        let typed = Some(format!("/{} {arguments}", skill.name));
        batch.push(&Actor::Person, EventKind::Input { text: answer.clone(), typed });
        turn.journal.record_all(batch).await?;
        Ok(Outcome { answer, ..Outcome::default() })
    }

    async fn open(&self) -> Result<Turn, StoreError> {
        let idle = lock(&self.client.memory).idle_threads.pop();
        let journal = match self.shared.open_journal(idle.unwrap_or_else(ThreadId::random)).await {
            // A person is undoing that thread's last call.
            Err(StoreError::Busy(_)) => self.shared.open_journal(ThreadId::random()).await?,
            opened => opened?,
        };
        Ok(self.turn(journal))
    }

    fn turn(&self, journal: Arc<Journal>) -> Turn {
        {
            // The client may have compacted, so nothing that the log holds counts as said.
            let mut history = journal.history();
            history.skills.clear();
            history.touched.clear();
        }
        let Options { catalog, agent, model, .. } = self.options.clone();
        let memory = lock(&self.client.memory);
        let mut policy = Policy::new(&catalog, &agent);
        for folder in memory.skills.values().flatten() {
            policy.add_readable(folder);
        }
        let has_task_tool = self.client.has_model && !lent_agents(&catalog, &policy).is_empty();
        let setup = TurnSetup {
            shared: self.shared.clone(),
            lineage: Lineage::of_next_turn(&journal, self.cancel.clone()),
            stamps: FileStamps::default(),
            // The turn's own model is never asked, and only stands in for the client's.
            model: Model { window: ASSUMED_WINDOW, parameters: None, ..model.clone() },
            delegation: Delegation { model, has_task_tool, is_single_call: true },
            journal,
            catalog,
            agent,
            policy,
        };
        let turn = setup.build();
        turn.subagents.remember_sent_back(memory.sent_back.clone());
        let skills = memory.skills.keys().cloned().collect();
        turn.active.set_pending(Pending { skills, ..Pending::default() });
        turn
    }

    async fn close(&self, turn: Turn, result: Result<Outcome, Halt>) -> Outcome {
        let outcome = turn.end(result).await;
        let mut memory = lock(&self.client.memory);
        memory.granted.extend(self.shared.approvals.granted());
        memory.spent_hooks.add_all(&self.shared.spent_hooks);
        memory.sent_back.extend(turn.subagents.sent_back());
        for (name, skill) in &turn.journal.history().skills {
            memory.skills.insert(name.clone(), skill.folder.clone());
        }
        let thread = turn.journal.thread.clone();
        let has_room = turn.journal.history().last_seq < MAX_THREAD_EVENTS;
        // The thread is given up before another call can take it.
        drop(turn);
        if has_room {
            memory.idle_threads.push(thread);
        }
        outcome
    }

    fn unstored(&self, error: StoreError) -> Outcome {
        Outcome::default().failing(Arc::new(error.into()), &*self.client.host)
    }
}

async fn lend_tools(turn: &mut Turn) {
    turn.tools.refresh().await;
    turn.tools.drop_builtins_except(&LENT_TOOLS);
}

/// A client has agents of its own in place of the built-in ones.
fn lent_agents<'a>(catalog: &'a Catalog, policy: &Policy) -> Vec<&'a Agent> {
    let mut agents = subagents::callable(catalog, policy, 0);
    agents.retain(|agent| agent.origin.scope != Scope::Builtin);
    agents
}

/// The arguments for `read`, if those of `skill` name a loaded skill's file as `skill/file`.
fn side_file_reading(loaded: &[Skill], arguments: &Value) -> Option<Value> {
    let wanted = arguments["name"].as_str()?;
    let path = loaded.iter().find_map(|skill| {
        let file = wanted.strip_prefix(&skill.name)?.strip_prefix('/')?;
        let folder = skill.folder.as_ref()?;
        skill.side_files().iter().any(|listed| listed == file).then(|| folder.join(file))
    })?;
    let offset = arguments["arguments"].as_str().and_then(|line| line.parse::<u64>().ok());
    Some(json!({"path": path, "offset": offset}))
}
