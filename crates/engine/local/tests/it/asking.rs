//! Short ways to build requests and get replies.

use std::path::Path;
use std::sync::{Arc, Mutex};

use gremio_llm::{AnswerFormat, Content, Delta, Message, Provider, Reply, Request, ToolSpec};
use gremio_local::{Hub, LocalError, ModelFiles};
use serde_json::json;

pub fn user(text: &str) -> Message {
    Message::User(vec![Content::text(text)])
}

pub fn question(text: &str) -> Request {
    Request { messages: vec![user(text)], ..Request::default() }
}

pub fn matching(pattern: &str, request: Request) -> Request {
    Request { answer_format: Some(AnswerFormat::Pattern(pattern.into())), ..request }
}

pub fn read_tool() -> ToolSpec {
    ToolSpec {
        name: "read".into(),
        description: "Reads a file. Long files come in pages.".into(),
        parameters: json!({
            "type": "object",
            "properties": {"path": {"type": "string"}, "offset": {"type": "integer"}},
            "required": ["path"],
        }),
    }
}

pub fn open(path: &Path) -> Result<ModelFiles, LocalError> {
    Hub::new(&|_| None).fetch(&path.to_string_lossy(), Arc::new(drop))
}

/// Gets a reply, and checks that what was streamed is its text.
pub async fn ask(model: &dyn Provider, request: &Request) -> Reply {
    let streamed = Mutex::new(String::new());
    let sink = |delta| match delta {
        Delta::Text(text) => streamed.lock().expect("no panic").push_str(&text),
        Delta::Progress(_) => {}
        other => panic!("unexpected {other:?}"),
    };
    let reply = model.complete(request, &sink).await.expect("a reply");
    assert_eq!(*streamed.lock().expect("no panic"), reply.text());
    reply
}
