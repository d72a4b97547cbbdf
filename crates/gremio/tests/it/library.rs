//! The library, used in this process as an embedder would, and its examples.

#[path = "../../examples/ask.rs"]
mod ask;
#[path = "../../examples/rust_tool.rs"]
mod rust_tool;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use gremio::provider::{Content, Message, Provider, ProviderError, Reply, Request, Sink, ToolCall};
use gremio::store::MemoryStore;
use gremio::tool::{
    Action, Arguments, Plan, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, spec,
};
use gremio::{
    Approvals, Builder, Decision, Error, EventKind, Session, Status, Trust, Turn, Update,
    async_trait,
};

use crate::world::{Response, Server, Value, World, json};

/// When this variable is set, an example's test is the child process, and runs the example.
const IS_CHILD: &str = "RUNS_AN_EXAMPLE";
const ASK_BEFORE_EDITS: (&str, &str) = ("gremio.toml", "[permission]\nedit = \"ask\"\n");

/// Runs one test again in a process that has only the world's variables, and returns its output.
/// An example is run this way since a filtered `cargo test` does not build it as a program.
fn run_again(test: &str, world: &World, server: &Server) -> String {
    let program = std::env::current_exe().unwrap();
    let output = world
        .program(program.to_str().unwrap())
        .args(["--exact", &format!("library::{test}"), "--nocapture"])
        .env(IS_CHILD, "1")
        .env("GREMIO_MODEL", "openai-compatible/scripted")
        .env("GREMIO_BASE_URL", server.url())
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_first_example_prints_the_answer() {
    if std::env::var_os(IS_CHILD).is_some() {
        return ask::main().unwrap();
    }
    let server = Server::script([Response::say("It sells shoes.")]);
    let printed = run_again("the_first_example_prints_the_answer", &World::new(), &server);
    assert!(printed.contains("It sells shoes.\n\nThread "), "{printed}");
    assert!(server.received()[0].body.contains("What does this project do?"));
}

#[test]
fn the_second_example_runs_its_rust_tool() {
    if std::env::var_os(IS_CHILD).is_some() {
        return rust_tool::main().unwrap();
    }
    let world = World::with(&[("README.md", "one two three"), (".env", "KEY=planted")]);
    let server = Server::script([
        Response::call("count_words", json!({"path": "README.md"})),
        Response::call("count_words", json!({"path": ".env"})),
        Response::say("It has three."),
    ]);
    let printed = run_again("the_second_example_runs_its_rust_tool", &world, &server);
    assert!(printed.contains("It has three.\n"), "{printed}");
    let requests = server.received();
    assert!(requests[0].body.contains("Count the words in a file."));
    assert!(requests[1].body.contains("3 words"));
    assert!(!requests[2].body.contains("1 words"), "the rules guard .env from any tool");
}

/// A provider that gives its replies in order, and then never answers.
#[derive(Clone, Default)]
struct Scripted {
    replies: Arc<Mutex<VecDeque<Reply>>>,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Scripted {
    fn new(replies: impl IntoIterator<Item = Reply>) -> Self {
        Self { replies: Arc::new(Mutex::new(replies.into_iter().collect())), ..Self::default() }
    }

    fn last_request(&self) -> Request {
        self.requests.lock().unwrap().last().unwrap().clone()
    }

    /// The text of the last tool result that the provider was sent.
    fn last_result(&self) -> String {
        let messages = self.last_request().messages;
        let mut results = messages.iter().filter_map(|message| match message {
            Message::Tool(result) => Some(result),
            _ => None,
        });
        results.next_back().unwrap().content.iter().filter_map(Content::as_text).collect()
    }
}

#[async_trait]
impl Provider for Scripted {
    async fn complete(&self, request: &Request, _: Sink<'_>) -> Result<Reply, ProviderError> {
        self.requests.lock().unwrap().push(request.clone());
        let reply = self.replies.lock().unwrap().pop_front();
        match reply {
            Some(reply) => Ok(reply),
            None => std::future::pending().await,
        }
    }
}

fn say(text: &str) -> Reply {
    Reply::from_text(text)
}

fn call(tool: &str, arguments: Value) -> Reply {
    let arguments = arguments.to_string();
    Reply::from_calls([ToolCall { id: "call".into(), name: tool.into(), arguments, replay: None }])
}

fn write_then_answer() -> Scripted {
    Scripted::new([call("write", json!({"path": "new.txt", "content": "text"})), say("Done.")])
}

fn builder(world: &World, provider: &Scripted) -> Builder {
    Session::builder()
        .folder(&world.cwd)
        .variables(world.variables.clone())
        .provider("scripted", provider.clone())
        .model("scripted/main")
}

async fn answer(session: &mut Session, prompt: &str) -> String {
    let outcome = session.send(prompt).await.unwrap().outcome().await.unwrap();
    assert_eq!(outcome.status, Status::Done, "{outcome:?}");
    outcome.answer
}

/// Reads updates up to the first request for approval, and returns its id.
async fn next_approval(turn: &mut Turn<'_>) -> String {
    loop {
        if let Update::Event(event) = turn.next().await.expect("an approval")
            && let EventKind::ApprovalAsked { approval, .. } = &event.kind
        {
            return approval.clone();
        }
    }
}

#[tokio::test]
async fn a_given_store_holds_the_thread_and_a_later_session_goes_on_with_it() {
    let world = World::new();
    let provider = Scripted::new([say("First."), say("Second.")]);
    let store = MemoryStore::default();
    let builder = builder(&world, &provider).store(store.clone());
    let mut first = builder.clone().agent("plan").build().await.unwrap();
    assert_eq!(answer(&mut first, "Remember the number 47.").await, "First.");
    first.close().await;
    assert!(!store.events(first.id()).is_empty());
    assert!(!world.has("~/.local/share/gremio/threads/threads.db"));

    let mut second = builder.clone().thread(first.id().to_string()).build().await.unwrap();
    assert_eq!(second.agent().name, "plan");
    assert_eq!(answer(&mut second, "Which number?").await, "Second.");
    assert!(format!("{:?}", provider.last_request().messages).contains("number 47"));
    assert!(matches!(builder.latest_thread().build().await, Err(Error::NeedsDefaultStore)));
}

#[tokio::test]
async fn the_default_store_is_the_one_that_the_program_reads() {
    let world = World::new();
    let mut session = builder(&world, &Scripted::new([say("Hello.")])).build().await.unwrap();
    answer(&mut session, "A greeting").await;
    session.close().await;
    let listed = world.program(crate::world::BINARY).args(["thread", "list"]).output().unwrap();
    let listed = String::from_utf8(listed.stdout).unwrap();
    assert!(listed.contains(&session.id().0) && listed.contains("A greeting"), "{listed}");
}

#[tokio::test]
async fn a_subagent_reaches_the_model_that_its_file_names() {
    let file = "---\ndescription: Helps\nmode: subagent\nmodel: other/small\n---\nHelp.";
    let world = World::with(&[("~/.agents/agents/helper.md", file)]);
    let task = call("task", json!({"agent": "helper", "prompt": "Help me."}));
    let main = Scripted::new([task, say("Done.")]);
    let builder = builder(&world, &main).provider_per_model("other", |name| {
        Arc::new(Scripted::new([say(&format!("I am {name}."))]))
    });
    answer(&mut builder.build().await.unwrap(), "Delegate.").await;
    assert!(main.last_result().contains("I am small."), "{}", main.last_result());
}

#[tokio::test]
async fn a_call_that_needs_approval_is_refused_by_default() {
    let world = World::with(&[ASK_BEFORE_EDITS]);
    let provider = write_then_answer();
    let mut session = builder(&world, &provider).build().await.unwrap();
    let mut turn = session.send("Write it.").await.unwrap();
    while turn.next().await.is_some() {}
    assert_eq!(turn.outcome().await.unwrap().answer, "Done.");
    assert!(provider.last_result().contains("no one can be asked"), "{}", provider.last_result());
    assert!(!world.has("new.txt"));
}

#[tokio::test]
async fn an_approval_waits_for_its_answer_and_a_message_steers_meanwhile() {
    let world = World::with(&[ASK_BEFORE_EDITS]);
    let provider = write_then_answer();
    let mut session = builder(&world, &provider).approvals(Approvals::Ask).build().await.unwrap();
    let mut turn = session.send("Write it.").await.unwrap();
    let approval = next_approval(&mut turn).await;
    assert!(!world.has("new.txt"));
    turn.steer("And be brief.").await.unwrap();
    turn.answer(&approval, Decision::Allow);
    assert_eq!(turn.outcome().await.unwrap().changed, [world.path("new.txt")]);
    assert!(format!("{:?}", provider.last_request().messages).contains("And be brief."));
}

#[tokio::test]
async fn waiting_for_the_outcome_refuses_an_approval_that_was_not_answered() {
    let world = World::with(&[ASK_BEFORE_EDITS]);
    let provider = write_then_answer();
    let mut session = builder(&world, &provider).approvals(Approvals::Ask).build().await.unwrap();
    let mut turn = session.send("Write it.").await.unwrap();
    next_approval(&mut turn).await;
    assert_eq!(turn.outcome().await.unwrap().answer, "Done.");
    assert!(!world.has("new.txt"));
}

#[tokio::test]
async fn a_question_waits_for_a_reply_and_the_outcome_does_not_wait_for_one() {
    let world = World::new();
    let ask = || call("question", json!({"question": "Which?", "options": ["A", "B"]}));
    let provider = Scripted::new([ask(), ask(), say("Done.")]);
    let builder = builder(&world, &provider).approvals(Approvals::Allow);
    let mut session = builder.questions(gremio::Questions::Awaited).build().await.unwrap();
    let mut turn = session.send("Ask.").await.unwrap();
    while let Some(update) = turn.next().await {
        if let Update::Event(event) = update
            && let EventKind::QuestionAsked { question, .. } = &event.kind
        {
            turn.reply(question, vec![gremio::Answer::choice(1)]);
            break;
        }
    }
    assert_eq!(turn.outcome().await.unwrap().answer, "Done.");
    assert!(format!("{:?}", provider.last_request().messages).contains("The user: B"));
    assert!(provider.last_result().contains("(no answer"));
}

#[tokio::test]
async fn an_interrupted_turn_leaves_the_session_usable() {
    let world = World::new();
    let provider = Scripted::default();
    let mut session = builder(&world, &provider).build().await.unwrap();
    let turn = session.send("Think for ever.").await.unwrap();
    while provider.requests.lock().unwrap().is_empty() {
        tokio::time::sleep(std::time::Duration::from_millis(5)).await;
    }
    turn.interrupt();
    assert_eq!(turn.outcome().await.unwrap().status, Status::Interrupted);
    provider.replies.lock().unwrap().push_back(say("Back."));
    assert_eq!(answer(&mut session, "Hello?").await, "Back.");
}

#[tokio::test]
async fn a_projects_hook_runs_only_with_trust() {
    let hook = json!({"hooks": [{"type": "command", "command": "touch hooked"}]});
    let settings = json!({"hooks": {"UserPromptSubmit": [hook]}}).to_string();
    let world = World::with(&[(".claude/settings.json", &settings)]);
    let builder = builder(&world, &Scripted::new([say("One."), say("Two.")]));
    let mut untrusted = builder.clone().build().await.unwrap();
    answer(&mut untrusted, "Hello").await;
    assert_eq!(untrusted.waiting_for_trust().len(), 1);
    assert!(!world.has("hooked"));
    answer(&mut builder.trust(Trust::everything()).build().await.unwrap(), "Hello").await;
    assert!(world.has("hooked"));
}

struct Clock;

impl Tool for Clock {
    fn name(&self) -> &str {
        "clock"
    }

    fn spec(&self) -> ToolSpec {
        spec(self.name(), "Tell the time.", &[])
    }

    fn plan<'a>(&'a self, _: &Arguments, _: &'a ToolContext) -> Result<Plan<'a>, ToolError> {
        let actions: Vec<Action> = Vec::new();
        Ok(Plan::new(String::new(), actions, async { Ok(ToolOutput::text("It is noon.")) }))
    }
}

#[tokio::test]
async fn a_rule_about_a_rust_tools_name_applies_though_it_plans_no_action() {
    for (rule, runs) in [("allow", true), ("ask", false), ("deny", false)] {
        let settings = format!("[permission]\nclock = \"{rule}\"\n");
        let world = World::with(&[("~/.config/gremio/gremio.toml", &settings)]);
        let provider = Scripted::new([call("clock", json!({})), say("Done.")]);
        let mut session = builder(&world, &provider).tool(Clock).build().await.unwrap();
        answer(&mut session, "What time is it?").await;
        assert_eq!(provider.last_result().contains("It is noon."), runs, "{rule}");
    }
}

#[tokio::test]
async fn what_cannot_work_fails_when_the_session_is_built() {
    let world = World::new();
    let provider = Scripted::default();
    let usual = builder(&world, &provider);
    let bare = Session::builder().folder(&world.cwd).variables(world.variables.clone());
    let cases = [
        (bare, "no model is set"),
        (usual.clone().folder(world.path("missing")), "cannot use the working directory"),
        (usual.clone().agent("plna"), "there is no agent `plna`"),
        (usual.clone().model("scriptde/main"), "did you mean `scripted`?"),
        (usual.clone().provider("OpenAI", provider.clone()), "`openai` cannot name a provider"),
        (usual.thread("missing"), "there is no thread `missing`"),
    ];
    for (builder, expected) in cases {
        let error = builder.build().await.err().expect(expected);
        assert!(error.to_string().contains(expected), "{error}");
        assert!(error.is_usage(), "{error}");
    }
}
