//! Drives `tests/apps/client.js`, and keeps what it received.

use std::io::Write;
use std::process::{Child, Stdio};
use std::sync::mpsc::Receiver;
use std::time::Duration;

use crate::world::*;

pub fn text(result: &Value) -> String {
    result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{result}")).into()
}

pub struct Client {
    node: Child,
    events: Receiver<Value>,
    requests: u64,
    seen: Vec<Value>,
}

impl Client {
    pub fn open(world: &World, flags: &[&str]) -> Self {
        Self::with(world, flags, json!({}))
    }

    pub fn with(world: &World, flags: &[&str], capabilities: Value) -> Self {
        let mut command = world.program("node");
        command.arg(node_script("apps", "client.js")).arg(capabilities.to_string());
        command.args([BINARY, "mcp"]).args(flags).env("GREMIO_OFFLINE", "1");
        let mut node = command.stdin(Stdio::piped()).stderr(Stdio::inherit()).spawn().unwrap();
        let events = json_lines(&mut node);
        Self { node, events, requests: 0, seen: Vec::new() }
    }

    pub fn order(&mut self, order: Value) {
        writeln!(self.node.stdin.as_ref().unwrap(), "{order}").unwrap();
    }

    /// Waits for the first wanted event and removes it. The deadline only keeps a broken test from
    /// hanging.
    #[track_caller]
    pub fn take(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(at) = self.seen.iter().position(&is_wanted) {
                return self.seen.remove(at);
            }
            let Ok(event) = self.events.recv_timeout(Duration::from_secs(60)) else {
                panic!("it never came, after {:#}", json!(self.seen));
            };
            assert!(event.get("invalid").is_none(), "against the protocol: {event:#}");
            self.seen.push(event);
        }
    }

    #[track_caller]
    pub fn next(&mut self, key: &str) -> Value {
        self.take(|event| event.get(key).is_some())[key].clone()
    }

    /// Waits for a line on the server's standard error.
    #[track_caller]
    pub fn notes(&mut self, part: &str) {
        self.take(|event| event["note"].as_str().is_some_and(|note| note.contains(part)));
    }

    #[track_caller]
    pub fn is_told_of(&mut self, list: &str) {
        self.take(|event| event["notified"] == format!("notifications/{list}/list_changed"));
    }

    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        self.requests += 1;
        self.order(json!({"id": self.requests, "method": method, "params": params}));
        self.requests
    }

    /// Waits for a response, and returns its result, or else its error's message.
    #[track_caller]
    pub fn response(&mut self, id: u64) -> Value {
        let response = self.take(|event| event["id"] == id);
        response.get("result").unwrap_or(&response["error"]).clone()
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.response(id)
    }

    #[track_caller]
    pub fn names(&mut self, list: &str) -> Vec<String> {
        let result =
            self.request(if list == "tools" { "listTools" } else { "listPrompts" }, json!({}));
        let all = result[list].as_array().unwrap_or_else(|| panic!("{result}"));
        all.iter().map(|item| item["name"].as_str().unwrap().into()).collect()
    }

    pub fn begin(&mut self, tool: &str, arguments: Value) -> u64 {
        self.send("callTool", json!({"name": tool, "arguments": arguments}))
    }

    #[track_caller]
    pub fn result(&mut self, tool: &str, arguments: Value) -> Value {
        let id = self.begin(tool, arguments);
        self.response(id)
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> String {
        let result = self.result(tool, arguments);
        assert_eq!(result["isError"], false, "{result}");
        text(&result)
    }

    #[track_caller]
    pub fn fails(&mut self, tool: &str, arguments: Value) -> String {
        let result = self.result(tool, arguments);
        assert_eq!(result["isError"], true, "{result}");
        text(&result)
    }

    /// Checks that the call gets the protocol's error for an unknown tool.
    #[track_caller]
    pub fn finds_no(&mut self, tool: &str, arguments: Value) {
        let error = self.result(tool, arguments).to_string();
        has(&error, &["-32602", &format!("there is no tool `{tool}`")]);
    }

    #[track_caller]
    pub fn load(&mut self, skill: &str) -> String {
        self.call("skill", json!({"name": skill}))
    }

    /// Gets a prompt, and returns its text, or else the error's message.
    #[track_caller]
    pub fn prompt(&mut self, name: &str, arguments: &str) -> String {
        let result =
            self.request("getPrompt", json!({"name": name, "arguments": {"arguments": arguments}}));
        result.as_str().or(result["messages"][0]["content"]["text"].as_str()).unwrap().into()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.node.stdin.take());
        let _ = self.node.wait();
    }
}
