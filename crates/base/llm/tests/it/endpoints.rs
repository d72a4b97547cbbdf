//! Addresses, keys, proxies and lists of models.

use std::process::Command;

use gremio_llm::{Endpoint, SERVICES, Secret};
use gremio_testkit::{Response, Server, playing};
use serde_json::json;

use crate::rig::*;

async fn hello(endpoint: &Endpoint, model: &str) {
    let provider = endpoint.connect_with(model, once()).unwrap();
    provider.complete(&request(vec![user("Hi")]), &|_| {}).await.unwrap();
}

#[tokio::test]
async fn a_base_url_may_or_may_not_name_the_version() {
    let gemini = "/models/gemini-3.8-flash:streamGenerateContent?alt=sse";
    let bearer = ("authorization", format!("Bearer {KEY}"));
    for (wire, version, path, (header, value)) in [
        (ANTHROPIC, "/v1", "/messages", ("x-api-key", KEY.into())),
        (RESPONSES, "/v1", "/responses", bearer.clone()),
        (GEMINI, "/v1beta", gemini, ("x-goog-api-key", KEY.into())),
        (OPENROUTER, "/v1", "/chat/completions", bearer.clone()),
        (Wire { service: "ollama", ..CHAT }, "/v1", "/chat/completions", bearer),
    ] {
        let server = wire.answering().server;
        for prefix in ["", "/gateway"] {
            for ending in ["", "/", version, &format!("{version}/")] {
                hello(&wire.endpoint(&format!("{}{prefix}{ending}", server.url())), wire.model)
                    .await;
                let received = server.received().pop().unwrap();
                assert_eq!(received.target, format!("{prefix}{version}{path}"));
                assert_eq!(received.header(header), Some(&*value));
            }
        }
    }
}

#[tokio::test]
async fn a_compatible_server_is_taken_at_its_word_and_needs_no_key() {
    let server = CHAT.answering().server;
    hello(&Endpoint { key: None, ..CHAT.endpoint(&server.url()) }, "m").await;
    let received = server.received().remove(0);
    assert_eq!((&*received.target, received.header("authorization")), ("/chat/completions", None));
}

#[test]
fn bad_settings_are_refused_before_any_request() {
    let refusal = |endpoint: Endpoint| endpoint.connect("m").err().unwrap();
    for url in ["", "localhost:8080", "ftp://host", "http://", "http://me:hunter2@host:99999"] {
        let error = refusal(CHAT.endpoint(url));
        assert_error(&error, "rejected", "GREMIO_BASE_URL");
        assert!(!error.to_string().contains("hunter2"));
    }
    for key in [None, Some(" "), Some("two words"), Some("sk-\nline"), Some("sk-…")] {
        let error = refusal(Endpoint { key: key.map(Secret::new), ..ANTHROPIC.endpoint("") });
        assert_error(&error, "auth", "ANTHROPIC_API_KEY");
    }
    for service in SERVICES.iter().filter(|service| service.base_url.is_some()) {
        let endpoint = Endpoint { key: Some(Secret::new("pasted\n")), ..Endpoint::new(service) };
        assert!(endpoint.connect("m").is_ok());
    }
}

#[tokio::test]
async fn models_are_listed_across_pages() {
    let gemini = |name, method| json!({"name": name, "supportedGenerationMethods": [method]});
    let gemini_pages = vec![
        json!({"models": [gemini("models/b", "generateContent")], "nextPageToken": "t"}),
        json!({
            "models": [gemini("models/a", "generateContent"), gemini("models/c", "embedContent")],
        }),
    ];
    let anthropic_pages = vec![
        json!({"data": [{"id": "b"}], "has_more": true, "last_id": "b"}),
        json!({"data": [{"id": "a"}], "has_more": false, "last_id": "a"}),
    ];
    for (wire, pages, last_target) in [
        (ANTHROPIC, anthropic_pages, "/v1/models?limit=1000&after_id=b"),
        (GEMINI, gemini_pages, "/v1beta/models?pageSize=1000&pageToken=t"),
        (RESPONSES, vec![json!({"data": [{"id": "b"}, {"id": "a"}]})], "/v1/models"),
    ] {
        let server = Server::with_list(playing(pages.iter().map(|page| Response::json(200, page))));
        assert_eq!(wire.endpoint(&server.url()).models().await.unwrap(), ["a", "b"]);
        assert_eq!(server.received().pop().unwrap().target, last_target);
    }
}

/// Proxies are read from the environment, so the client's half runs in a copy of this process.
#[tokio::test]
async fn proxies_are_used_except_for_loopback() {
    if let Ok(url) = std::env::var("URL_BEHIND_PROXY") {
        return hello(&CHAT.endpoint(&url), "m").await;
    }
    let proxy = CHAT.answering().server;
    let local = CHAT.answering().server;
    for variable in ["HTTP_PROXY", "ALL_PROXY"] {
        for url in ["http://models.invalid/v1", &local.url()] {
            let mut client = Command::new(std::env::current_exe().unwrap());
            client.arg("proxies_are_used_except_for_loopback").env_clear();
            client
                .env("URL_BEHIND_PROXY", url)
                .env(variable, proxy.url().replace("//", "//me:pw@"));
            let output = client.output().unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
        }
    }
    assert_eq!((proxy.received().len(), local.received().len()), (2, 2));
    for received in proxy.received() {
        assert_eq!(received.target, "http://models.invalid/v1/chat/completions");
        assert_eq!(received.header("proxy-authorization"), Some("Basic bWU6cHc="));
    }
}
