//! A project in a scratch folder, and everything that a thread needs to run in it.

use std::collections::VecDeque;
use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use gremio_agent::composer::{Message, Operation};
use gremio_agent::{
    Arguments, Command, Decision, Event, EventKind, Host, HostError, LiveSources, MemoryStore,
    Model, Options, Outcome, Plan, Questions, Store, Thread, ThreadId, Tool, ToolContext,
    ToolError, ToolOutput, TurnError, Update, spec,
};
use gremio_catalog::permission::Action;
use gremio_catalog::trust::Trust;
use gremio_catalog::{Catalog, Places};
use gremio_llm::{
    Content, Part, Provider, ProviderError, Reply, Request, Sink, ToolCall, ToolResult, ToolSpec,
};
use gremio_sys::lock;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::mpsc::UnboundedReceiver;

/// A test that waits this long for an update has hung.
const PATIENCE: Duration = Duration::from_secs(60);

pub const ALLOW_NOTES: &str = "[permission]\nnote = \"allow\"\n";
pub const ASK_FOR_NOTES: &str = "[permission]\nnote = \"ask\"\n";

/// A reply with this text and no call.
pub fn say(text: &str) -> Reply {
    Reply { parts: vec![Part::Text { text: text.into(), replay: None }], ..Reply::default() }
}

/// A reply with one call, whose id is new.
pub fn call(tool: &str, arguments: Value) -> Reply {
    static CALLS: AtomicU64 = AtomicU64::new(0);
    let call = ToolCall {
        id: format!("call_{}", CALLS.fetch_add(1, Ordering::Relaxed)),
        name: tool.into(),
        arguments: arguments.to_string(),
        replay: None,
    };
    Reply { parts: vec![Part::ToolCall(call)], ..Reply::default() }
}

/// A call to the `note` tool.
pub fn note(text: &str) -> Reply {
    call("note", json!({"text": text}))
}

/// One reply with the parts of all these.
pub fn together(replies: impl IntoIterator<Item = Reply>) -> Reply {
    Reply { parts: replies.into_iter().flat_map(|reply| reply.parts).collect(), ..Reply::default() }
}

/// Gives its replies in order, and keeps the requests that it got.
#[derive(Default)]
pub struct ScriptedModel {
    script: Mutex<VecDeque<Result<Reply, ProviderError>>>,
    /// The replies of the agents whose prompt starts so, for those that work side by side.
    own_scripts: Mutex<Vec<(&'static str, VecDeque<Reply>)>>,
    requests: Mutex<Vec<Request>>,
}

impl ScriptedModel {
    pub fn will_reply(&self, replies: impl IntoIterator<Item = Reply>) {
        lock(&self.script).extend(replies.into_iter().map(Ok));
    }

    pub fn will_reply_as(&self, prompt: &'static str, replies: impl IntoIterator<Item = Reply>) {
        lock(&self.own_scripts).push((prompt, replies.into_iter().collect()));
    }

    pub fn will_fail(&self, error: ProviderError) {
        lock(&self.script).push_back(Err(error));
    }

    pub fn forget_script(&self) {
        lock(&self.script).clear();
    }

    pub fn requests(&self) -> Vec<Request> {
        lock(&self.requests).clone()
    }

    pub fn last_request(&self) -> Request {
        self.requests().pop().unwrap()
    }
}

#[async_trait]
impl Provider for ScriptedModel {
    async fn complete(&self, request: &Request, _: Sink<'_>) -> Result<Reply, ProviderError> {
        lock(&self.requests).push(request.clone());
        for (prompt, script) in lock(&self.own_scripts).iter_mut() {
            if request.system.starts_with(*prompt)
                && let Some(reply) = script.pop_front()
            {
                return Ok(reply);
            }
        }
        lock(&self.script).pop_front().expect("the script has a reply for every request")
    }

    fn show(&self, request: &Request) -> Result<String, ProviderError> {
        Ok(format!("{request:?}"))
    }
}

/// `note` keeps a text, if the rules allow that.
#[derive(Default)]
struct Note {
    kept: Mutex<Vec<String>>,
}

impl Tool for Note {
    fn name(&self) -> &str {
        "note"
    }

    fn spec(&self) -> ToolSpec {
        spec(self.name(), "Keep a note.", &[("text", "string")])
    }

    fn plan<'a>(
        &'a self,
        arguments: &Arguments,
        _: &'a ToolContext,
    ) -> Result<Plan<'a>, ToolError> {
        let text = arguments.text(&["text"])?;
        Ok(Plan::new(text.clone(), vec![Action::text("note", &text)], async move {
            lock(&self.kept).push(text.clone());
            Ok(ToolOutput::text(format!("Noted: {text}")))
        }))
    }
}

/// `hang` starts and never ends.
struct Hang;

impl Tool for Hang {
    fn name(&self) -> &str {
        "hang"
    }

    fn spec(&self) -> ToolSpec {
        spec(self.name(), "Wait for ever.", &[])
    }

    fn plan<'a>(&'a self, _: &Arguments, _: &'a ToolContext) -> Result<Plan<'a>, ToolError> {
        Ok(Plan::new("for ever".into(), Vec::new(), std::future::pending()))
    }
}

/// `fill` gives as many words as it is asked for.
struct Fill;

impl Tool for Fill {
    fn name(&self) -> &str {
        "fill"
    }

    fn spec(&self) -> ToolSpec {
        spec(self.name(), "Give many words.", &[("words", "integer")])
    }

    fn is_parallel(&self) -> bool {
        true
    }

    fn plan<'a>(
        &'a self,
        arguments: &Arguments,
        _: &'a ToolContext,
    ) -> Result<Plan<'a>, ToolError> {
        let words = arguments.number(&["words"])?.ok_or("`words` is missing")?;
        let output = ToolOutput::text("word ".repeat(words as usize));
        Ok(Plan::new(words.to_string(), Vec::new(), async { Ok(output) }))
    }
}

struct TestHost {
    store: Arc<dyn Store>,
    tools: Vec<Arc<dyn Tool>>,
    sources: Option<Arc<dyn LiveSources>>,
    saved: Arc<Mutex<Vec<String>>>,
}

#[async_trait]
impl Host for TestHost {
    fn store(&self) -> &dyn Store {
        &*self.store
    }

    fn tools(&self) -> Vec<Arc<dyn Tool>> {
        self.tools.clone()
    }

    fn live_sources(&self) -> Option<&dyn LiveSources> {
        self.sources.as_deref()
    }

    fn explain(&self, error: &TurnError) -> String {
        format!("{error} (the host's advice)")
    }

    async fn save(&self, _: &ThreadId, files: Vec<(String, String)>) -> Result<PathBuf, HostError> {
        lock(&self.saved).extend(files.into_iter().map(|(_, text)| text));
        Ok("/saved".into())
    }
}

/// Change its fields before opening a thread.
pub struct Project {
    home: TempDir,
    pub thread: ThreadId,
    pub store: MemoryStore,
    pub model: Arc<ScriptedModel>,
    pub window: u64,
    pub parameters: Option<u64>,
    pub agent: &'static str,
    pub questions: Questions,
    pub more_tools: Vec<Arc<dyn Tool>>,
    pub sources: Option<Arc<dyn LiveSources>>,
    note: Arc<Note>,
    saved: Arc<Mutex<Vec<String>>>,
}

impl Project {
    /// A project whose user has these settings.
    pub fn new(settings: &str) -> Self {
        let project = Self {
            home: tempfile::tempdir().unwrap(),
            thread: ThreadId::random(),
            store: MemoryStore::default(),
            model: Arc::default(),
            window: 100_000,
            parameters: None,
            agent: "build",
            questions: Questions::Unanswered,
            more_tools: Vec::new(),
            sources: None,
            note: Arc::default(),
            saved: Arc::default(),
        };
        project.write("README.md", "A project.\n");
        project.write("../.config/gremio/gremio.toml", settings);
        project
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.home.path().join("project").join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn catalog(&self) -> Catalog {
        let home = self.home.path();
        let org = ("GREMIO_ORG_DIR".to_string(), home.join("org").display().to_string());
        Catalog::load(Places::new([org].into(), home, &home.join("project")), Trust::everything())
    }

    pub async fn open(&self) -> OpenThread {
        self.open_in(Arc::new(self.store.clone())).await
    }

    pub async fn open_in(&self, store: Arc<dyn Store>) -> OpenThread {
        let mut tools: Vec<Arc<dyn Tool>> = vec![self.note.clone(), Arc::new(Hang), Arc::new(Fill)];
        tools.extend(self.more_tools.iter().cloned());
        let sources = self.sources.clone();
        let host = Arc::new(TestHost { store, tools, sources, saved: self.saved.clone() });
        let catalog = Arc::new(self.catalog());
        let options = Options {
            agent: catalog.agent(self.agent).unwrap().clone(),
            catalog,
            model: Model {
                id: "test/scripted".into(),
                window: self.window,
                parameters: self.parameters,
                provider: self.model.clone(),
            },
            agent_is_chosen: false,
            model_is_chosen: false,
            parent: None,
            questions: self.questions,
        };
        let handle = Thread::open(host, self.thread.clone(), options).await.unwrap();
        OpenThread { id: self.thread.clone(), updates: handle.subscribe(), handle }
    }

    /// Runs one turn in which the model gives these replies.
    pub async fn run(&self, prompt: &str, replies: impl IntoIterator<Item = Reply>) -> Outcome {
        self.model.will_reply(replies);
        self.run_message(Message::plain(prompt)).await
    }

    pub async fn run_operation(&self, operation: Operation) -> Outcome {
        self.run_message(Message { operation: Some(operation), ..Message::default() }).await
    }

    pub async fn run_message(&self, message: Message) -> Outcome {
        let mut thread = self.open().await;
        thread.handle.send(Command::Prompt(Box::new(message)));
        let outcome = thread.outcome().await;
        thread.close().await;
        outcome
    }

    pub fn events(&self) -> Vec<Event> {
        self.store.events(&self.thread)
    }

    /// The `type` of each stored event.
    pub fn event_types(&self) -> Vec<String> {
        let type_of = |event: &Event| json!(event)["type"].as_str().unwrap().to_string();
        self.events().iter().map(type_of).collect()
    }

    /// What the `note` tool has kept.
    pub fn notes(&self) -> Vec<String> {
        lock(&self.note.kept).clone()
    }

    /// The texts that the loop had the host save.
    pub fn saved(&self) -> Vec<String> {
        lock(&self.saved).clone()
    }
}

/// A thread, as a front end holds it.
pub struct OpenThread {
    id: ThreadId,
    pub handle: Thread,
    updates: UnboundedReceiver<Update>,
}

impl OpenThread {
    pub fn prompt(&self, text: &str) {
        self.handle.send(Command::Prompt(Box::new(Message::plain(text))));
    }

    pub fn steer(&self, text: &str) {
        self.handle.send(Command::Steer(Box::new(Message::plain(text))));
    }

    pub fn decide(&self, approval: String, decision: Decision) {
        self.handle.send(Command::Answer { approval, decision });
    }

    /// The next event, of this thread or of a subagent's.
    pub async fn next_event(&mut self) -> Arc<Event> {
        loop {
            let update = tokio::time::timeout(PATIENCE, self.updates.recv()).await;
            if let Update::Event(event) = update.unwrap().unwrap() {
                return event;
            }
        }
    }

    /// Waits until a person is asked something, and returns the approval's id.
    pub async fn question(&mut self) -> String {
        loop {
            if let EventKind::ApprovalAsked { approval, .. } = &self.next_event().await.kind {
                return approval.clone();
            }
        }
    }

    pub async fn until_started(&mut self, name: &str) {
        loop {
            if let EventKind::ToolStarted { tool, .. } = &self.next_event().await.kind
                && tool == name
            {
                return;
            }
        }
    }

    /// Waits for the end of this thread's own turn.
    pub async fn outcome(&mut self) -> Outcome {
        loop {
            let event = self.next_event().await;
            if let EventKind::TurnEnded(outcome) = &event.kind
                && event.thread == self.id
            {
                return outcome.clone();
            }
        }
    }

    /// Gives the thread up, and waits until it can be opened again.
    pub async fn close(mut self) {
        drop(self.handle);
        while tokio::time::timeout(PATIENCE, self.updates.recv()).await.unwrap().is_some() {}
    }
}

pub fn results(request: &Request) -> Vec<&ToolResult> {
    let results = request.messages.iter().filter_map(|message| match message {
        gremio_llm::Message::Tool(result) => Some(result),
        _ => None,
    });
    results.collect()
}

pub fn result_texts(request: &Request) -> Vec<String> {
    results(request).iter().map(|result| text_of(&result.content)).collect()
}

/// All that the model was told in the user's role, one text for each message.
pub fn user_texts(request: &Request) -> Vec<String> {
    let texts = request.messages.iter().filter_map(|message| match message {
        gremio_llm::Message::User(content) => Some(text_of(content)),
        _ => None,
    });
    texts.collect()
}

pub fn tool_names(request: &Request) -> Vec<&str> {
    request.tools.iter().map(|tool| tool.name.as_str()).collect()
}

fn text_of(content: &[Content]) -> String {
    content.iter().filter_map(Content::as_text).collect::<Vec<_>>().join("\n")
}
