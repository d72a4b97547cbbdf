//! Real weights: SmolLM2-135M-Instruct, which the first run downloads into the standard cache.

use std::sync::{Arc, LazyLock};

use gremio_llm::{
    AnswerFormat, Content, Delta, Message, Provider, ProviderError, Reply, Request, Stop, ToolCall,
    ToolResult,
};
use gremio_local::{Hub, ModelFiles, SHORT_LIST};
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::asking::{ask, matching, question, read_tool, user};

static FILES: LazyLock<ModelFiles> = LazyLock::new(|| {
    let hub = Hub::new(&|name| std::env::var(name).ok());
    hub.fetch("SmolLM2-135M-Instruct", Arc::new(drop)).unwrap_or_else(|error| panic!("{error}"))
});

/// For tests that do not care what the KV cache holds.
static SHARED: LazyLock<Arc<dyn Provider>> = LazyLock::new(|| fresh(48));

fn fresh(output_limit: u64) -> Arc<dyn Provider> {
    let mut files = FILES.clone();
    files.output_limit = output_limit;
    files.into_provider()
}

#[tokio::test]
async fn it_answers_a_simple_question() {
    assert_eq!((FILES.parameters, FILES.window), (SHORT_LIST[4].parameters, 8192));
    let reply = ask(&**SHARED, &question("What is the capital of France?")).await;
    assert!(reply.text().contains("Paris"), "{reply:?}");
    assert_eq!(reply.model, "local/SmolLM2-135M-Instruct");
}

#[tokio::test]
async fn a_warm_cache_gives_the_same_reply_as_a_cold_one() {
    let model = fresh(16);
    let mut request = question("Name one planet.");
    let first = ask(&*model, &request).await;
    request.messages.extend([Message::Assistant(first.clone()), user("Name another.")]);
    let warm = ask(&*model, &request).await;
    let cold = ask(&*fresh(16), &request).await;
    assert_eq!(warm.parts, cold.parts);
    assert_eq!(cold.usage.cached, 0);
    assert_eq!(warm.usage.cached, first.usage.input + first.usage.output - 1);
}

#[tokio::test]
async fn it_makes_a_valid_call_once_it_has_seen_some() {
    let mut request = Request { tools: vec![read_tool()], ..Request::default() };
    for path in ["a.txt", "b.txt"] {
        let id = path.to_string();
        let name = "read".to_string();
        let call = ToolCall::new(path, "read", json!({"path": path}));
        let content = vec![Content::text("ok")];
        request.messages.extend([
            user(&format!("Read {path}")),
            Message::Assistant(Reply::from_calls([call])),
            Message::Tool(ToolResult { call_id: id, name, content, is_error: false }),
            Message::Assistant(Reply::from_text("It says ok.")),
        ]);
    }
    request.messages.push(user("Read notes.md"));
    let reply = ask(&**SHARED, &request).await;
    let call = reply.calls().next().unwrap_or_else(|| panic!("no call in {reply:?}"));
    let arguments: Value = serde_json::from_str(&call.arguments).unwrap();
    assert_eq!((call.name.as_str(), arguments), ("read", json!({"path": "notes.md"})));
}

#[tokio::test]
async fn a_verdict_follows_its_pattern() {
    let request = Request { tools: vec![read_tool()], ..question("Review this: let x = 1 / 0;") };
    let reply = ask(&**SHARED, &matching(r"(PASS|FAIL)(\n[^\n]+)?", request)).await;
    assert!(matches!(reply.text().lines().next(), Some("PASS" | "FAIL")), "{reply:?}");
    assert_eq!(reply.stop, Stop::Done);
}

#[tokio::test]
async fn an_answer_follows_its_schema() {
    let schema = json!({
        "type": "object",
        "properties": {"city": {"type": "string"}, "is_capital": {"type": "boolean"}},
        "required": ["city", "is_capital"],
    });
    let answer_format = Some(AnswerFormat::JsonSchema(schema));
    let request = Request { answer_format, ..question("Describe Paris in JSON.") };
    let answer: Value = serde_json::from_str(&ask(&**SHARED, &request).await.text()).unwrap();
    assert!(answer["city"] == "Paris" && answer["is_capital"].is_boolean(), "{answer}");
}

#[tokio::test]
async fn dropping_the_future_stops_the_writing() {
    let started = Notify::new();
    let mut request = matching("[a-z ]{1000}", question("Tell a story."));
    let whole = ask(&*fresh(40), &request).await;
    let model = fresh(300);
    let sink = |delta| {
        if matches!(delta, Delta::Text(_)) {
            started.notify_one();
        }
    };
    tokio::select! {
        reply = model.complete(&request, &sink) => panic!("it ran to the end: {reply:?}"),
        () = started.notified() => {}
    }
    // Had the model gone on, the cache would hold all the 40 tokens that it writes first.
    request.messages.extend([Message::Assistant(whole.clone()), user("Ok?")]);
    let usage = ask(&*model, &matching("Y", request)).await.usage;
    assert!((whole.usage.input..whole.usage.input + 39).contains(&usage.cached), "{usage:?}");
}

#[tokio::test]
async fn dropping_the_future_stops_the_reading() {
    let model = fresh(1);
    let short = question("word word");
    let long = question(&"word ".repeat(7000));
    // The long request is queued behind the short one, so it is dropped just as it begins.
    tokio::select! {
        biased;
        _ = ask(&*model, &short) => {}
        reply = model.complete(&long, &drop) => panic!("it ran to the end: {reply:?}"),
    }
    let usage = ask(&*model, &question(&"word ".repeat(400))).await.usage;
    assert!(usage.cached > 0 && usage.cached < 400, "{usage:?}");
}

#[tokio::test]
async fn a_prompt_that_does_not_fit_is_an_overflow() {
    let outcome = SHARED.complete(&question(&"word ".repeat(9000)), &drop).await;
    assert!(matches!(outcome, Err(ProviderError::ContextOverflow(_))), "{outcome:?}");
}
