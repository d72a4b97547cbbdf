//! The ways in which look-alikes depart from OpenAI's Chat Completions.

use gremio_llm::{Delta, ProviderError, Reply};
use gremio_testkit::Response;
use serde_json::{Value, json};

use crate::rig::*;

async fn read(deltas: &[Value], ending: &str) -> Result<Reply, ProviderError> {
    let chunks: Vec<_> =
        deltas.iter().map(|delta| json!({"choices": [{"delta": delta}]})).collect();
    CHAT.read(Response::events(events(&chunks) + ending)).await
}

fn fragment(index: Option<u8>, id: &str, name: &str, arguments: Value) -> Value {
    json!({
        "tool_calls": [
            {"index": index, "id": id, "function": {"name": name, "arguments": arguments}},
        ],
    })
}

const STOP: &str = "data: {\"choices\":[{\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n";

#[tokio::test]
async fn calls_are_told_apart_however_they_are_numbered() {
    let a = r#"{"n":{"a":1}}"#;
    let b = r#"{"n":2}"#;
    let (head, tail) = a.split_at(5);
    let cases = [
        ("no index", vec![(None, "x", "one", head), (None, "", "", tail), (None, "y", "two", b)]),
        ("no id", vec![(Some(0), "", "one", a), (Some(1), "", "two", b)]),
        ("neither", vec![(None, "", "one", a), (None, "", "two", ""), (None, "", "", b)]),
        ("always index 0", vec![(Some(0), "x", "one", a), (Some(0), "y", "two", b)]),
        ("one id", vec![(Some(0), "x", "one", a), (Some(1), "x", "two", b)]),
        ("one id and index", vec![(Some(0), "x", "one", a), (Some(0), "x", "two", b)]),
        (
            "repeats",
            vec![
                (Some(0), "x", "one", head),
                (Some(0), "x", "one", tail),
                (Some(1), "y", "two", b),
            ],
        ),
        (
            "names last, by id",
            vec![
                (None, "x", "", a),
                (None, "x", "one", ""),
                (None, "y", "", b),
                (None, "y", "two", ""),
            ],
        ),
        (
            "names last, by index",
            vec![
                (Some(0), "", "", a),
                (Some(1), "", "", b),
                (Some(0), "x", "one", ""),
                (Some(1), "y", "two", ""),
            ],
        ),
        (
            "names last, by nothing",
            vec![
                (None, "", "", a),
                (None, "", "one", ""),
                (None, "", "", b),
                (None, "", "two", ""),
            ],
        ),
        (
            "a name in the middle",
            vec![(Some(0), "x", "", head), (Some(0), "z", "one", tail), (Some(1), "y", "two", b)],
        ),
        (
            "an id a fragment",
            vec![(Some(0), "x", "one", head), (Some(0), "z", "", tail), (Some(1), "y", "two", b)],
        ),
    ];
    for (case, fragments) in cases {
        let deltas =
            fragments.iter().map(|&(index, id, name, text)| fragment(index, id, name, text.into()));
        let reply = read(&deltas.collect::<Vec<_>>(), STOP).await.unwrap();
        let calls: Vec<_> = reply.calls().map(|call| (&*call.name, &*call.arguments)).collect();
        assert_eq!(calls, [("one", a), ("two", b)], "{case}");
        let ids: Vec<_> = reply.calls().map(|call| &*call.id).collect();
        assert!(ids[0] != ids[1] && !ids.contains(&""), "{case}: {ids:?}");
    }
}

#[tokio::test]
async fn arguments_may_be_empty_parsed_or_malformed() {
    for (sent, kept) in [
        (json!(""), "{}"),
        (json!(null), "{}"),
        (json!({"a": 1}), r#"{"a":1}"#),
        (json!("{oops"), "{oops"),
    ] {
        let reply = read(&[fragment(Some(0), "x", "read", sent)], STOP).await.unwrap();
        assert_eq!(reply.calls().next().unwrap().arguments, kept);
    }
}

#[tokio::test]
async fn done_without_a_finish_reason_ends_only_a_plausible_reply() {
    let done = "data: [DONE]";
    assert_eq!(read(&[json!({"content": "Hi"})], done).await.unwrap().text(), "Hi");
    for delta in [json!({"role": "assistant"}), fragment(Some(0), "x", "read", json!("{\"pa"))] {
        assert_error(&read(&[delta], done).await.unwrap_err(), "transient", "ended before");
    }
}

#[tokio::test]
async fn reasoning_under_two_names_is_shown_once_and_goes_back_with_signatures() {
    let mut delta = fragment(Some(0), "functions.read:0", "read", json!("{}"));
    let extra = json!({"google": {"thought_signature": "c2ln"}});
    delta["tool_calls"][0]["extra_content"] = extra.clone();
    delta["reasoning"] = "Hm".into();
    delta["reasoning_content"] = "Hm".into();
    let rig = CHAT.script([Response::chat(&delta, "stop"), Response::say("Done")]);
    let reply = rig.ask().await.unwrap();
    assert_eq!(rig.deltas(), [Delta::Reasoning("Hm".into())]);
    let body = rig.encode(&request([vec![user("Hello")], step(reply)].concat())).await;
    let function = json!({"name": "read", "arguments": "{}"});
    let call = json!({
        "type": "function",
        "id": "functions.read:0",
        "function": function,
        "extra_content": extra,
    });
    let expected = json!({
        "role": "assistant",
        "content": "",
        "reasoning_content": "Hm",
        "tool_calls": [call],
    });
    assert_eq!(body["messages"][2], expected);
}

#[tokio::test]
async fn content_may_come_in_typed_pieces() {
    let thinking = json!({"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]});
    let delta = json!({"content": [thinking, {"type": "text", "text": "Hi"}]});
    assert_eq!(read(&[delta], STOP).await.unwrap().text(), "Hi");
}

#[tokio::test]
async fn usage_is_found_inside_the_choice_and_counts_hidden_reasoning() {
    let usage = json!({
        "prompt_tokens": 90,
        "completion_tokens": 4,
        "total_tokens": 100,
        "prompt_cache_hit_tokens": 64,
    });
    let last = json!({"choices": [{"finish_reason": "stop", "usage": usage}]});
    let usage = read(&[json!({"content": "Hi"})], &events(&[last])).await.unwrap().usage;
    assert_eq!((usage.input, usage.output, usage.cached), (90, 10, 64));
}

#[tokio::test]
async fn the_vendors_charge_is_added_only_when_it_is_billed_apart() {
    for (own_key, cost) in [(true, 0.75), (false, 0.25)] {
        let details = json!({"upstream_inference_cost": 0.5});
        let usage = json!({"cost": 0.25, "is_byok": own_key, "cost_details": details});
        let last = json!({"choices": [{"finish_reason": "stop"}], "usage": usage});
        let reply = read(&[json!({"content": "Hi"})], &events(&[last])).await.unwrap();
        assert_eq!(reply.usage.cost, Some(cost));
    }
}

#[tokio::test]
async fn an_error_field_of_an_older_llama_server_is_read() {
    let ending = "error: {\"code\":400,\"message\":\"the request exceeds the available context \
        size\"}\n\ndata: [DONE]\n\n";
    assert_error(&read(&[], ending).await.unwrap_err(), "overflow", "context size");
}
