//! Each vendor's own web search. The replies follow the types in the vendors' Python SDKs.

use gremio_llm::*;
use gremio_testkit::{Response, Server};
use serde_json::{Value, json};

use crate::rig::*;

const URL: &str = "https://beans.example/a";

/// Returns the request's body, and what was read from `events`.
async fn search(wire: Wire, mode: SearchMode, events: Value) -> (Value, Reply) {
    let stream: String =
        events.as_array().unwrap().iter().map(|event| format!("data: {event}\n\n")).collect();
    let server = Server::script([Response::events(stream)]);
    let endpoint = Endpoint {
        base_url: Some(server.url()),
        key: Some(Secret::new(KEY)),
        ..Endpoint::new(Service::find(wire.service).unwrap())
    };
    let provider = endpoint.connect_with(wire.model, once()).unwrap();
    assert!(provider.can_search(mode));
    let request = Request { search: Some(mode), ..Request::new(vec![Message::user("beans")]) };
    let reply = provider.complete(&request, &|_| {}).await.unwrap();
    (server.received()[0].json(), reply)
}

fn event(kind: &str, index: u64, key: &str, value: Value) -> Value {
    json!({"type": kind, "index": index, key: value})
}

#[tokio::test]
async fn anthropics_results_and_citations_are_sources() {
    let start = |at, block| event("content_block_start", at, "content_block", block);
    let delta = |at, delta| event("content_block_delta", at, "delta", delta);
    let page = json!({"type": "web_search_result", "url": URL, "title": "Beans"});
    let error = json!({"type": "web_search_tool_result_error", "error_code": "max_uses_exceeded"});
    let events = json!([
        start(0, json!({"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search"})),
        delta(0, json!({"type": "input_json_delta", "partial_json": "{}"})),
        start(1, json!({"type": "web_search_tool_result", "content": [page]})),
        start(2, json!({"type": "web_search_tool_result", "content": error})),
        start(3, json!({"type": "text", "text": ""})),
        delta(3, json!({"type": "citations_delta", "citation": {"url": URL, "cited_text": "Up."}})),
        delta(3, json!({"type": "text_delta", "text": "They grow."})),
        {"type": "message_delta", "usage": {"server_tool_use": {"web_search_requests": 1}}},
        {"type": "message_stop"},
    ]);
    let (body, reply) = search(ANTHROPIC, SearchMode::Live, events).await;

    assert_eq!(body["tools"][0]["type"], "web_search_20250305");
    assert_eq!(reply.parts, Reply::from_text("They grow.").parts);
    assert_eq!(reply.usage.cost, Some(0.01));
    let searched = reply.searched.unwrap();
    assert_eq!(searched.sources, [Source::new(URL, "Beans", "Up.")]);
    assert_eq!(searched.error.as_deref(), Some("max_uses_exceeded"));
}

#[tokio::test]
async fn openai_can_keep_to_its_cache_and_charges_only_for_searches() {
    let other = "https://other.example/";
    let cited = json!({"type": "url_citation", "url": URL, "title": "Beans"});
    let output = json!([
        {"type": "web_search_call", "action": {"type": "search", "sources": [{"url": URL}]}},
        {"type": "web_search_call", "action": {"type": "open_page", "url": other}},
        {"type": "message", "content": [{"text": "They grow.", "annotations": [cited]}]},
    ]);
    let events = json!([{"type": "response.completed", "response": {"output": output}}]);
    let (body, reply) = search(RESPONSES, SearchMode::Cached, events).await;

    assert_eq!(body["tools"], json!([{"type": "web_search", "external_web_access": false}]));
    assert_eq!(body["include"], json!(["web_search_call.action.sources"]));
    assert_eq!(reply.usage.cost, Some(0.01));
    let sources = [Source::new(URL, "Beans", ""), Source::new(other, "", "")];
    assert_eq!(reply.searched.unwrap().sources, sources);
}

#[tokio::test]
async fn geminis_sources_name_the_host_behind_its_redirect() {
    let grounding = json!({
        "webSearchQueries": ["beans", "growing beans"],
        "groundingChunks": [{"web": {"uri": "https://go.example/1", "title": "beans.example"}}],
    });
    let content = json!({"parts": [{"text": "They grow."}]});
    let candidate =
        json!({"content": content, "finishReason": "STOP", "groundingMetadata": grounding});
    let (body, reply) =
        search(GEMINI, SearchMode::Live, json!([{"candidates": [candidate]}])).await;

    assert_eq!(body["tools"], json!([{"googleSearch": {}}]));
    assert_eq!(reply.usage.cost, Some(0.028));
    assert_eq!(reply.searched.unwrap().sources[0].site.as_deref(), Some("beans.example"));
}
