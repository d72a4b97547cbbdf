//! Providers pointed at scripted servers, and shorthand for messages.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use gremio_llm::*;
use gremio_testkit::{Response, Server};
use serde_json::{Value, json};

pub const KEY: &str = "sk-test-0123456789abcdef";

/// A wire format, with a service and a model that speak it.
#[derive(Clone, Copy, Debug)]
pub struct Wire {
    /// The name of its folder of fixtures.
    pub name: &'static str,
    pub service: &'static str,
    pub model: &'static str,
}

pub const ANTHROPIC: Wire =
    Wire { name: "anthropic", service: "anthropic", model: "claude-sonnet-5-5" };
pub const RESPONSES: Wire = Wire { name: "responses", service: "openai", model: "gpt-6.2-sol" };
pub const GEMINI: Wire = Wire { name: "gemini", service: "google", model: "gemini-3.8-flash" };
pub const CHAT: Wire = Wire { name: "chat", service: "openai-compatible", model: "some-model" };
pub const OPENROUTER: Wire =
    Wire { name: "chat", service: "openrouter", model: "anthropic/claude-sonnet-5.5" };
pub const WIRES: [Wire; 4] = [ANTHROPIC, RESPONSES, GEMINI, CHAT];

pub fn quick() -> RetryPolicy {
    RetryPolicy { first_backoff: Duration::from_millis(1), ..RetryPolicy::default() }
}

pub fn once() -> RetryPolicy {
    RetryPolicy { attempts: 1, ..RetryPolicy::default() }
}

impl Wire {
    pub fn folder(self) -> PathBuf {
        [env!("CARGO_MANIFEST_DIR"), "tests", "fixtures", self.name].iter().collect()
    }

    pub fn stream(self, name: &str) -> String {
        std::fs::read_to_string(self.folder().join(format!("{name}.sse"))).unwrap()
    }

    pub fn play(self, name: &str) -> Response {
        Response::events(self.stream(name))
    }

    pub fn label(self) -> String {
        format!("{}/{}", self.service, self.model)
    }

    pub fn endpoint(self, url: &str) -> Endpoint {
        let service = Service::find(self.service).unwrap();
        Endpoint {
            base_url: Some(url.into()),
            key: Some(Secret::new(KEY)),
            ..Endpoint::new(service)
        }
    }

    pub fn rig(self, retry_policy: RetryPolicy, server: Server) -> Rig {
        let provider = self.endpoint(&server.url()).connect_with(self.model, retry_policy).unwrap();
        Rig { server, provider, deltas: Mutex::default() }
    }

    pub fn script(self, script: impl IntoIterator<Item = Response>) -> Rig {
        self.rig(quick(), Server::script(script))
    }

    /// Gives the `answer` fixture to every request.
    pub fn answering(self) -> Rig {
        let answer = self.play("answer");
        self.rig(once(), Server::with(move |_| answer.clone()))
    }

    /// What a single attempt makes of `response`.
    pub async fn read(self, response: Response) -> Result<Reply, ProviderError> {
        self.rig(once(), Server::script([response])).ask().await
    }
}

/// A provider, the scripted server that it talks to, and all that it has streamed.
pub struct Rig {
    pub server: Server,
    pub provider: Arc<dyn Provider>,
    deltas: Mutex<Vec<Delta>>,
}

impl Rig {
    pub async fn ask(&self) -> Result<Reply, ProviderError> {
        self.send(&request(vec![user("Hello")])).await
    }

    pub async fn send(&self, request: &Request) -> Result<Reply, ProviderError> {
        self.provider.complete(request, &|delta| self.deltas.lock().unwrap().push(delta)).await
    }

    /// The body of the last attempt at `request`.
    pub async fn encode(&self, request: &Request) -> Value {
        self.send(request).await.unwrap();
        self.server.received().pop().unwrap().json()
    }

    pub fn deltas(&self) -> Vec<Delta> {
        self.deltas.lock().unwrap().clone()
    }

    pub fn retries(&self) -> Vec<(Duration, String)> {
        let retries = self.deltas().into_iter().filter_map(|delta| match delta {
            Delta::Retry { wait, reason, .. } => Some((wait, reason)),
            _ => None,
        });
        retries.collect()
    }
}

pub fn request(messages: Vec<Message>) -> Request {
    let parameters =
        json!({"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]});
    Request {
        system: "Be brief.".into(),
        messages,
        tools: vec![ToolSpec {
            name: "read".into(),
            description: "Reads a file.".into(),
            parameters,
        }],
        cache_key: "thread-1".into(),
        ..Request::default()
    }
}

pub fn user(text: &str) -> Message {
    Message::user(text)
}

pub fn image() -> Content {
    Content::Image { media_type: "image/png".into(), data: "iVBORw0KGgo=".into() }
}

pub fn reply(model: &str, parts: Vec<Part>) -> Message {
    Message::Assistant(Reply { model: model.into(), parts, ..Reply::default() })
}

pub fn call(id: &str, name: &str, arguments: &str) -> Part {
    Part::ToolCall(ToolCall {
        id: id.into(),
        name: name.into(),
        arguments: arguments.into(),
        replay: None,
    })
}

pub fn result(id: &str, content: Vec<Content>) -> Message {
    Message::Tool(ToolResult { call_id: id.into(), name: "read".into(), content, is_error: false })
}

/// `reply`, and a result for each of its calls.
pub fn step(reply: Reply) -> Vec<Message> {
    let results = reply.calls().map(|call| result(&call.id, vec![Content::text("buy beans")]));
    let results: Vec<_> = results.collect();
    [Message::Assistant(reply)].into_iter().chain(results).collect()
}

pub fn error(status: u16, message: &str) -> Response {
    Response::json(status, &json!({"error": {"message": message}}))
}

pub fn events(events: &[Value]) -> String {
    events.iter().map(|event| format!("data: {event}\n\n")).collect()
}

pub fn kind(error: &ProviderError) -> &'static str {
    match error {
        ProviderError::Auth(_) => "auth",
        ProviderError::Transient { .. } => "transient",
        ProviderError::ContextOverflow(_) => "overflow",
        ProviderError::Rejected(_) => "rejected",
    }
}

#[track_caller]
pub fn assert_error(error: &ProviderError, expected_kind: &str, fragment: &str) {
    assert!(kind(error) == expected_kind && error.to_string().contains(fragment), "{error:?}");
}
