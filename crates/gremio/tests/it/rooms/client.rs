//! A client of the rooms' HTTP API.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex};

use reqwest::header::HeaderMap;
use tokio::runtime::Runtime;

use super::*;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

#[derive(Clone)]
pub struct Client {
    url: String,
    pub token: String,
    http: reqwest::Client,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Answer {
    /// Asserts the status, and returns the body as JSON, or null if it is not JSON.
    #[track_caller]
    pub fn is(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        serde_json::from_str(&self.text).unwrap_or_default()
    }
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is no text")).into()
}

/// The text of one field of each item in the list `all`.
pub fn each(all: &Value, field: &str) -> Vec<String> {
    all.as_array().unwrap().iter().map(|item| text(&item[field])).collect()
}

impl Client {
    pub fn new(url: &str, token: &str) -> Self {
        Self {
            url: url.into(),
            token: token.into(),
            http: gremio_sys::http::client(url).unwrap().build().unwrap(),
        }
    }

    /// The same person, calling another server.
    pub fn on(&self, node: &Node) -> Self {
        Self::new(&node.url, &self.token)
    }

    /// A client of the same server, with another token.
    pub fn with(&self, token: &str) -> Self {
        Self { token: token.into(), ..self.clone() }
    }

    fn request(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
    ) -> reqwest::RequestBuilder {
        let mut request = self.http.request(method.parse().unwrap(), format!("{}{path}", self.url));
        if !self.token.is_empty() {
            request = request.bearer_auth(&self.token);
        }
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        request
    }

    /// Sends a request. Returns `None` if the server is not there, or dies before it answers.
    pub fn try_send(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: Vec<u8>,
    ) -> Option<Answer> {
        RUNTIME.block_on(async {
            let response = self.request(method, path, headers).body(body).send().await.ok()?;
            Some(Answer {
                status: response.status().as_u16(),
                headers: response.headers().clone(),
                text: response.text().await.ok()?,
            })
        })
    }

    pub fn send(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: impl Into<Vec<u8>>,
    ) -> Answer {
        self.try_send(method, path, headers, body.into()).expect("the server answers")
    }

    pub fn call(&self, method: &str, path: &str, body: Value) -> Answer {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        self.send(method, &format!("/api{path}"), &[("content-type", "application/json")], body)
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.call("GET", path, Value::Null).is(200)
    }

    pub fn delete(&self, path: &str) -> Answer {
        self.call("DELETE", path, Value::Null)
    }

    pub fn join(&self, link: &str, name: &str) -> Self {
        let stranger = self.with("");
        let joined = stranger.call("POST", "/join", json!({"token": link, "name": name})).is(200);
        self.with(&text(&joined["token"]))
    }

    /// Invites a new person to the server, and returns that person's client.
    pub fn invite(&self, name: &str, terms: Value) -> Self {
        let invitation = self.call("POST", "/invitations", terms).is(201);
        self.join(&text(&invitation["token"]), name)
    }

    #[track_caller]
    pub fn new_room(&self, agents: &[&str]) -> Room {
        let room =
            self.call("POST", "/rooms", json!({"title": "Launch", "agents": agents})).is(201);
        self.room(&text(&room["id"]))
    }

    pub fn room(&self, id: &str) -> Room {
        Room { client: self.clone(), id: id.into() }
    }

    pub fn stream(&self, path: &str, headers: &[(&str, &str)]) -> Stream {
        let mut response = RUNTIME.block_on(async {
            self.request("GET", &format!("/api{path}"), headers).send().await.unwrap()
        });
        assert_eq!(response.status(), 200);
        let items = Arc::<Mutex<Vec<Value>>>::default();
        let has_ended = Arc::<AtomicBool>::default();
        let seen = items.clone();
        let ended = has_ended.clone();
        let task = RUNTIME.spawn(async move {
            let mut pending = Vec::new();
            while let Ok(Some(chunk)) = response.chunk().await {
                pending.extend_from_slice(&chunk);
                let whole = pending.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
                let lines = String::from_utf8(pending.drain(..whole).collect()).unwrap();
                let data = lines.lines().filter_map(|line| line.strip_prefix("data: "));
                seen.lock()
                    .unwrap()
                    .extend(data.map(|payload| serde_json::from_str::<Value>(payload).unwrap()));
            }
            ended.store(true, Ordering::SeqCst);
        });
        Stream { items, has_ended, task }
    }
}

/// The items that a server-sent event stream has delivered so far.
pub struct Stream {
    items: Arc<Mutex<Vec<Value>>>,
    has_ended: Arc<AtomicBool>,
    task: tokio::task::JoinHandle<()>,
}

impl Stream {
    pub fn items(&self) -> Vec<Value> {
        self.items.lock().unwrap().clone()
    }

    pub fn seqs(&self) -> Vec<u64> {
        self.items()
            .iter()
            .filter(|item| item["at"].is_string())
            .map(|item| item["seq"].as_u64().unwrap())
            .collect()
    }

    #[track_caller]
    pub fn wait(&self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        wait_for(|| self.items().iter().any(&is_wanted));
        self.items().into_iter().find(is_wanted).unwrap()
    }

    /// Waits for the stream to end, and returns its last item. Items about who is present are
    /// skipped, since they may come at any moment.
    #[track_caller]
    pub fn wait_for_end(&self) -> Value {
        wait_for(|| self.has_ended.load(Ordering::SeqCst));
        self.items().into_iter().rfind(|item| item["type"] != "presence").unwrap_or_default()
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// A room, as one person uses it.
#[derive(Clone)]
pub struct Room {
    pub client: Client,
    pub id: String,
}

impl Room {
    pub fn call(&self, method: &str, path: &str, body: Value) -> Answer {
        self.client.call(method, &format!("/rooms/{}{path}", self.id), body)
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.call("GET", path, Value::Null).is(200)
    }

    pub fn on(&self, node: &Node) -> Self {
        self.client.on(node).room(&self.id)
    }

    /// Invites a new person to the server and into this room.
    pub fn invite(&self, name: &str, role: &str) -> Self {
        self.client.invite(name, json!({"role": role, "room": self.id})).room(&self.id)
    }

    pub fn try_say(&self, text: &str) -> Answer {
        self.call("POST", "/messages", json!({"text": text}))
    }

    #[track_caller]
    pub fn say(&self, text: &str) -> Value {
        self.try_say(text).is(200)
    }

    /// Sends a message, and waits until the agents that it woke have answered.
    #[track_caller]
    pub fn ask(&self, text: &str) -> Value {
        let before = self.events("turn_ended").len();
        let receipt = self.say(text);
        self.wait("turn_ended", before + receipt["woke"].as_array().unwrap().len());
        receipt
    }

    pub fn upload(&self, name: &str, bytes: impl Into<Vec<u8>>) -> Answer {
        self.client.send("PUT", &format!("/api/rooms/{}/uploads/{name}", self.id), &[], bytes)
    }

    pub fn events(&self, kind: &str) -> Vec<Value> {
        let all = self.get("/export?format=json");
        all["events"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|event| event["type"] == kind)
            .cloned()
            .collect()
    }

    /// Waits until the room has at least `count` events of this kind, and returns the last.
    #[track_caller]
    pub fn wait(&self, kind: &str, count: usize) -> Value {
        wait_for(|| self.events(kind).len() >= count);
        self.events(kind).pop().unwrap_or_default()
    }

    /// The room's messages, each as `name: text`.
    pub fn messages(&self) -> Vec<String> {
        self.events("message")
            .iter()
            .map(|event| format!("{}: {}", text(&event["by"]["name"]), text(&event["text"])))
            .collect()
    }

    pub fn stream(&self) -> Stream {
        self.client.stream(&format!("/rooms/{}/events?after=0", self.id), &[])
    }
}
