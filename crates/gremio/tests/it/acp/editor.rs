//! Drives `tests/acp/editor.js`, and keeps what its client received.

use std::io::Write;
use std::path::Path;
use std::process::{Child, Stdio};
use std::sync::mpsc::Receiver;
use std::time::Duration;

use crate::world::*;

pub struct Editor {
    node: Child,
    events: Receiver<Value>,
    requests: u64,
    pub server: Server,
    /// The id of the session that `prompt` sends to.
    pub session: Value,
    pub seen: Vec<Value>,
}

impl Editor {
    /// Starts an editor that has not sent `initialize`. There is no model unless `flags` name one.
    pub fn launch(world: &World, flags: &[&str], server: Server) -> Self {
        let mut command = world.program("node");
        command.arg(node_script("acp", "editor.js")).args([BINARY, "acp"]).args(flags);
        if flags.contains(&"openai-compatible/mock") {
            command.env("GREMIO_BASE_URL", server.url() + "/v1");
        }
        // An editor may start its agent in any folder.
        command.current_dir(world.path("~/")).env("GREMIO_OFFLINE", "1");
        let mut node = command.stdin(Stdio::piped()).stderr(Stdio::inherit()).spawn().unwrap();
        let events = json_lines(&mut node);
        Self { node, events, requests: 0, server, session: Value::Null, seen: Vec::new() }
    }

    /// Starts and initializes an editor with no session, whose model plays `script`.
    pub fn start(world: &World, script: impl IntoIterator<Item = Response>) -> Self {
        let mut editor =
            Self::launch(world, &["--model", "openai-compatible/mock"], Server::script(script));
        editor.initialize(json!({}));
        editor
    }

    pub fn open(world: &World, script: impl IntoIterator<Item = Response>) -> Self {
        let mut editor = Self::start(world, script);
        editor.new_session(&world.cwd, json!([]));
        editor
    }

    pub fn initialize(&mut self, capabilities: Value) -> Value {
        self.result("initialize", json!({"protocolVersion": 1, "clientCapabilities": capabilities}))
    }

    pub fn new_session(&mut self, cwd: &Path, servers: Value) -> Value {
        let result = self.result("session/new", json!({"cwd": cwd, "mcpServers": servers}));
        self.session = result["sessionId"].clone();
        result
    }

    pub fn order(&mut self, order: Value) {
        writeln!(self.node.stdin.as_ref().unwrap(), "{order}").unwrap();
    }

    /// Waits for the first wanted event since `seen` was cleared. The deadline only keeps a broken
    /// test from hanging.
    #[track_caller]
    pub fn wait(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(event) = self.seen.iter().find(|event| is_wanted(event)) {
                return event.clone();
            }
            let Ok(event) = self.events.recv_timeout(Duration::from_secs(60)) else {
                panic!("it never came, after {:#}", json!(self.seen));
            };
            assert!(event.get("invalid").is_none(), "against the schema: {event:#}");
            self.seen.push(event);
        }
    }

    /// Sends a request, with the session's id if there is a session, and returns the request's id.
    pub fn send(&mut self, method: &str, mut params: Value) -> u64 {
        self.requests += 1;
        if params.get("sessionId").is_none() && !self.session.is_null() {
            params["sessionId"] = self.session.clone();
        }
        self.order(json!({"id": self.requests, "request": method, "params": params}));
        self.requests
    }

    #[track_caller]
    pub fn response(&mut self, id: u64) -> Value {
        self.wait(|event| event["id"] == id)
    }

    #[track_caller]
    pub fn result(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        let response = self.response(id);
        response.get("result").unwrap_or_else(|| panic!("{response}")).clone()
    }

    /// Sends a request that must fail, and returns its error as "CODE message".
    #[track_caller]
    pub fn error(&mut self, method: &str, params: Value) -> String {
        let id = self.send(method, params);
        let response = self.response(id);
        let message = response["error"]["message"].as_str().unwrap_or_else(|| panic!("{response}"));
        format!("{} {message}", response["error"]["code"])
    }

    pub fn begin(&mut self, text: &str) -> u64 {
        self.send("session/prompt", prompt(text))
    }

    #[track_caller]
    pub fn ends(&mut self, id: u64, reason: &str) {
        let response = self.response(id);
        assert_eq!(response["result"]["stopReason"], reason, "{response}");
    }

    /// Runs a turn, and returns the text of the agent's messages during it.
    #[track_caller]
    pub fn prompt(&mut self, text: &str) -> String {
        let before = self.said().len();
        let id = self.begin(text);
        self.ends(id, "end_turn");
        self.said().split_off(before)
    }

    pub fn cancel(&mut self) {
        self.order(json!({"notify": "session/cancel", "params": {"sessionId": self.session}}));
    }

    /// Waits for the next permission request, and leaves it unanswered.
    #[track_caller]
    pub fn question(&mut self) -> Value {
        let event = self.wait(|event| event.get("permission").is_some());
        self.seen.retain(|other| *other != event);
        event["permission"].clone()
    }

    #[track_caller]
    pub fn choose(&mut self, kind: &str) -> Value {
        let question = self.question();
        let option =
            question["options"].as_array().unwrap().iter().find(|option| option["kind"] == kind);
        self.order(
            json!({"outcome": {"outcome": "selected", "optionId": option.unwrap()["optionId"]}}),
        );
        question
    }

    pub fn updates(&self, kind: &str) -> Vec<&Value> {
        let own = self.seen.iter().filter(|event| event["sessionId"] == self.session);
        own.map(|event| &event["update"]).filter(|update| update["sessionUpdate"] == kind).collect()
    }

    pub fn chunks(&self, kind: &str) -> String {
        self.updates(kind).iter().filter_map(|chunk| chunk["content"]["text"].as_str()).collect()
    }

    pub fn said(&self) -> String {
        self.chunks("agent_message_chunk")
    }

    /// Each tool call as the editor shows it now.
    pub fn calls(&self) -> Vec<Value> {
        let mut calls: Vec<Value> = self.updates("tool_call").into_iter().cloned().collect();
        for update in self.updates("tool_call_update") {
            let call = calls.iter_mut().find(|call| call["toolCallId"] == update["toolCallId"]);
            call.unwrap().as_object_mut().unwrap().extend(update.as_object().unwrap().clone());
        }
        calls
    }

    /// Each tool call as "status title".
    pub fn titles(&self) -> Vec<String> {
        let title = |call: &Value| {
            format!("{} {}", call["status"].as_str().unwrap(), call["title"].as_str().unwrap())
        };
        self.calls().iter().map(title).collect()
    }

    /// All that the model was shown in its latest request.
    pub fn shown(&self) -> String {
        texts(&self.server.received().pop().unwrap().json(), None).join("\n")
    }

    #[track_caller]
    pub fn exits(&mut self, order: Value) {
        self.order(order);
        assert_eq!(self.wait(|event| event.get("exit").is_some())["exit"], 0);
    }
}

impl Drop for Editor {
    /// Waiting closes the editor's input, which in turn closes gremio's.
    fn drop(&mut self) {
        let _ = self.node.wait();
    }
}

pub fn prompt(text: &str) -> Value {
    json!({"prompt": [{"type": "text", "text": text}]})
}

/// One field of each item of a list.
pub fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect()
}
