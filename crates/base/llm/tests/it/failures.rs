//! Errors are sorted by remedy, name their cause, and hold no credentials.

use gremio_llm::Secret;
use gremio_testkit::{Response, Server};
use serde_json::json;

use crate::rig::*;

#[tokio::test]
async fn a_wrong_key_names_the_variable_and_is_not_retried() {
    let gemini =
        json!({"code": 400, "message": "API key not valid.", "status": "INVALID_ARGUMENT"});
    for (wire, status, error, variable) in [
        (
            ANTHROPIC,
            401,
            json!({"type": "authentication_error", "message": "invalid x-api-key"}),
            "ANTHROPIC_API_KEY",
        ),
        (
            RESPONSES,
            401,
            json!({"code": "invalid_api_key", "message": "Incorrect API key"}),
            "OPENAI_API_KEY",
        ),
        (GEMINI, 400, gemini, "GEMINI_API_KEY"),
        (CHAT, 401, json!("Unauthorized"), "GREMIO_API_KEY"),
    ] {
        let rig = wire.script([Response::json(status, &json!({"error": error}))]);
        let error = rig.ask().await.unwrap_err();
        assert_error(&error, "auth", "rejected the API key");
        assert_error(&error, "auth", variable);
        assert_eq!(rig.server.received().len(), 1);
    }
}

#[tokio::test]
async fn errors_are_sorted_by_remedy() {
    let upstream =
        json!({"message": "Provider returned error", "metadata": {"raw": "prompt is too long"}});
    let quota = json!({"code": "insufficient_quota", "message": "You exceeded your current quota"});
    let vllm = json!({
        "object": "error",
        "code": 400,
        "message": "This model's maximum context length is 8192",
    });
    let html = |status| Response::new(status, "text/html", "<html>\x1b[2J\n<h1>Gateway</h1>");
    for (response, kind, fragment) in [
        (error(400, "prompt is too long: 210000 tokens > 200000 maximum"), "overflow", "210000"),
        (error(400, "The input token count (9) exceeds the maximum"), "overflow", "window"),
        (error(400, "prompt too long; exceeded max context length by 9 tokens"), "overflow", "9"),
        (error(500, "Context size has been exceeded."), "overflow", "window"),
        (Response::json(400, &json!({"error": upstream})), "overflow", "too long"),
        (Response::json(400, &vllm), "overflow", "8192"),
        (Response::new(400, "text/plain", ""), "overflow", "HTTP 400"),
        (html(413), "overflow", "HTTP 413"),
        (
            error(429, "Request exceeds the limit of 30000 tokens a minute"),
            "transient",
            "rate limit",
        ),
        (Response::json(429, &json!({"error": quota})), "rejected", "billing"),
        (error(402, "Insufficient credits"), "rejected", "billing"),
        (error(403, "No access to this model"), "auth", "No access"),
        (error(404, "model 'qwen' not found"), "rejected", "model's name"),
        (error(407, ""), "rejected", "proxy"),
        (error(400, "Unknown field"), "rejected", "Unknown field"),
        (html(502), "transient", "<html> [2J <h1>Gateway"),
        (html(200), "rejected", "GREMIO_BASE_URL"),
        (Response::json(200, &json!({"status": "ok"})), "rejected", "GREMIO_BASE_URL"),
        (Response::json(200, &vllm), "overflow", "8192"),
        (Response::events("data: {oops}\n\n"), "transient", "not valid JSON"),
    ] {
        assert_error(&CHAT.read(response).await.unwrap_err(), kind, fragment);
    }
}

#[tokio::test]
async fn a_spending_limit_is_not_taken_for_a_rate_limit() {
    let anthropic = |code: &str| {
        json!({
            "type": "rate_limit_error",
            "message": "No",
            "details": {"error_code": code},
        })
    };
    let openai = |code: &str| json!({"code": code, "message": "No"});
    for (wire, status, error) in [
        (ANTHROPIC, 429, anthropic("enforced_spend_limit_reached")),
        (ANTHROPIC, 429, anthropic("contract_spend_limit_reached")),
        (ANTHROPIC, 400, json!({"message": "You have reached your specified API usage limits"})),
        (RESPONSES, 429, openai("credit_balance_exhausted")),
        (RESPONSES, 429, openai("project_spend_limit_exceeded")),
        (RESPONSES, 429, openai("organization_usage_limit_exceeded")),
    ] {
        let response = Response::json(status, &json!({"error": error}));
        assert_error(&wire.read(response).await.unwrap_err(), "rejected", "billing");
    }
}

#[tokio::test]
async fn errors_inside_a_stream_are_sorted_too() {
    let failed = |code| {
        json!({
            "type": "response.failed",
            "response": {"error": {"code": code, "message": "No"}},
        })
    };
    for (wire, event, kind) in [
        (
            ANTHROPIC,
            json!({"type": "error", "error": {"type": "invalid_request_error", "message": "No"}}),
            "rejected",
        ),
        (
            RESPONSES,
            json!({"type": "error", "code": "rate_limit_exceeded", "message": "No"}),
            "transient",
        ),
        (RESPONSES, failed("context_length_exceeded"), "overflow"),
        (RESPONSES, failed("invalid_prompt"), "rejected"),
        (RESPONSES, failed("data_residency_mismatch"), "rejected"),
        (GEMINI, json!({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}), "transient"),
        (
            CHAT,
            json!({
                "choices": [{"finish_reason": "error", "error": {"code": 401, "message": "No"}}],
            }),
            "auth",
        ),
    ] {
        assert_error(&wire.read(Response::events(events(&[event]))).await.unwrap_err(), kind, "");
    }
}

#[tokio::test]
async fn an_echoed_key_is_masked_wherever_it_comes() {
    let echo = format!("{} {KEY} was sent", "x".repeat(585));
    for wire in WIRES {
        for response in [
            error(401, &echo),
            error(500, &echo),
            Response::new(200, "text/html", echo.clone()),
            Response::events(events(&[json!({"error": {"message": echo}})])),
            Response::events(format!("data: {KEY}\n\n")),
            Response::new(302, "text/plain", "").header("location", &format!("/{KEY}?key={KEY}")),
        ] {
            let rig = wire.rig(quick(), Server::with(move |_| response.clone()));
            let shown = format!("{:?} {:?}", rig.ask().await.unwrap_err(), rig.deltas());
            assert!(shown.contains("[redacted]") && !shown.contains(&KEY[..9]), "{shown}");
        }
    }
}

#[tokio::test]
async fn credentials_in_the_url_are_masked() {
    let server = Server::with_list(|request| {
        error(404, &format!("{} {:?} hunter/two", request.target, request.header("authorization")))
    });
    let url = server.url().replace("//", "//alice:hunter%2Ftwo@") + "/v1?token=query-secret";
    let mut endpoint = CHAT.endpoint(&url);
    endpoint.key = None;
    let error = endpoint.models().await.unwrap_err();
    assert_eq!(server.received()[0].target, "/v1/models?token=query-secret");
    endpoint.key = Some(Secret::new(KEY));
    let shown = format!("{error:?} {endpoint:?}");
    for secret in ["alice", "hunter", "YWxpY2U6", "query-secret", KEY] {
        assert!(!shown.contains(secret), "{shown}");
    }
}

#[tokio::test]
async fn a_placeholder_key_does_not_garble_messages() {
    let server = Server::with_list(|_| error(400, "max_tokens is too extreme for key x"));
    let mut endpoint = CHAT.endpoint(&server.url());
    endpoint.key = Some(Secret::new("x"));
    let error = endpoint.models().await.unwrap_err();
    assert_error(&error, "rejected", "max_tokens is too extreme for key [redacted]");
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = Server::script([]);
    for wire in WIRES {
        let redirect = Response::new(307, "text/plain", "").header("location", &elsewhere.url());
        assert_error(&wire.read(redirect).await.unwrap_err(), "rejected", &elsewhere.url());
    }
    assert!(elsewhere.received().is_empty());
}
