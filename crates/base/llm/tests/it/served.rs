//! What local servers say of their models. The shapes of Ollama's and llama-server's answers are
//! those of Ollama 0.24 and llama.cpp build 9222; the others follow their makers' documentation.

use std::sync::Mutex;
use std::time::Duration;

use gremio_llm::*;
use gremio_testkit::{Received, Response, Server};
use serde_json::{Value, json};

use crate::rig::*;

const OLLAMA: Wire = Wire { service: "ollama", model: "qwen3", ..CHAT };

fn ok(body: Value) -> Response {
    Response::json(200, &body)
}

fn lines(events: &[Value]) -> Response {
    let body: String = events.iter().map(|event| format!("{event}\n")).collect();
    Response::new(200, "application/x-ndjson", body)
}

/// An Ollama that gives a model `usual` tokens by itself, and has memory for `most`.
fn ollama(usual: u64, most: u64, modelfile: &'static str) -> Server {
    let loaded = Mutex::new(None);
    Server::with_list(move |request| match request.target.as_str() {
        "/v1/models" => ok(json!({"data": [{"id": "qwen3:latest", "owned_by": "library"}]})),
        "/api/show" => ok(json!({"parameters": modelfile, "model_info": {
            "general.architecture": "qwen3",
            "general.parameter_count": 2_031_739_904_u64,
            "qwen3.context_length": 131_072,
        }})),
        "/api/ps" => {
            let entry = |window| json!({"name": "qwen3:latest", "context_length": window});
            ok(json!({"models": Vec::from_iter(loaded.lock().unwrap().map(entry))}))
        }
        "/api/chat" => {
            let window = request.json()["options"]["num_ctx"].as_u64().unwrap_or(usual);
            if window > most {
                return Response::json(500, &json!({"error": "model requires more system memory"}));
            }
            *loaded.lock().unwrap() = Some(window);
            lines(&[json!({"message": {"content": "Hi"}, "done": true, "done_reason": "stop"})])
        }
        _ => Response::new(404, "text/plain", "404 page not found"),
    })
}

/// A server that answers these paths.
fn serving(pages: Vec<(&'static str, Value)>) -> Server {
    Server::with_list(move |request| {
        let page = pages.iter().find(|(path, _)| request.target.split('?').next() == Some(path));
        page.map_or(error(404, "File Not Found"), |(_, body)| ok(body.clone()))
    })
}

async fn ask(wire: Wire, server: &Server, window: Option<u64>, how: Preparation) -> Served {
    let endpoint = Endpoint { window, ..wire.endpoint(&format!("{}/v1", server.url())) };
    endpoint.connect(wire.model).unwrap().prepare(how, &|_| {}).await
}

async fn served(wire: Wire, server: &Server) -> Served {
    ask(wire, server, None, Preparation::Load).await
}

fn posted(server: &Server, path: &str) -> Vec<Value> {
    server.received().iter().filter(|request| request.target == path).map(Received::json).collect()
}

#[tokio::test]
async fn ollama_is_asked_for_the_largest_window_that_is_wanted_and_fits() {
    for (usual, most, modelfile, stated, expected, is_said) in [
        (4096, u64::MAX, "", None, 32_768, true),
        (4096, 20_000, "", None, 16_384, true),
        (4096, 4096, "", None, 4096, true),
        (65_536, u64::MAX, "", None, 65_536, false),
        (4096, u64::MAX, "stop \"x\"\nnum_ctx      12000", None, 12_000, false),
        (4096, u64::MAX, "num_ctx 12000", Some(50_000), 50_000, false),
        (4096, u64::MAX, "", Some(1_000_000), 131_072, true),
    ] {
        for wire in [OLLAMA, Wire { model: "qwen3", ..CHAT }] {
            let server = ollama(usual, most, modelfile);
            let endpoint = Endpoint { window: stated, ..wire.endpoint(&(server.url() + "/v1")) };
            let provider = endpoint.connect("qwen3").unwrap();
            let served = provider.prepare(Preparation::Load, &|_| {}).await;
            assert_eq!((served.window, served.notice.is_some()), (Some(expected), is_said));
            assert_eq!(served.parameters, Some(2_031_739_904));

            let asked = server.received().len();
            let again = provider.prepare(Preparation::Load, &|_| {}).await;
            assert_eq!(
                (again, server.received().len()),
                (Served { notice: None, ..served }, asked)
            );

            provider.complete(&request(vec![user("Hello")]), &|_| {}).await.unwrap();
            let body = posted(&server, "/api/chat").pop().unwrap();
            assert_eq!(body["options"], json!({"num_ctx": expected}));
            assert_eq!((&body["truncate"], &body["shift"]), (&json!(false), &json!(false)));
        }
    }
}

#[tokio::test]
async fn a_look_loads_nothing() {
    let server = ollama(4096, u64::MAX, "");
    assert_eq!(ask(OLLAMA, &server, None, Preparation::Look).await.window, Some(32_768));
    assert_eq!(posted(&server, "/api/chat"), Vec::<Value>::new());
}

#[tokio::test]
async fn an_ollama_that_cannot_be_asked_is_taken_to_have_its_usual_window() {
    let shown = json!({"model_info": {"general.architecture": "a", "a.context_length": 131_072}});
    for pages in [vec![], vec![("/api/show", shown.clone())]] {
        let rig = Wire { model: "qwen3:1.7b", ..OLLAMA }.rig(once(), serving(pages));
        let served = rig.provider.prepare(Preparation::Load, &|_| {}).await;
        assert_eq!((served.window, served.parameters), (Some(4096), Some(1_700_000_000)));
        assert!(served.notice.unwrap().contains("4096 tokens"));
        rig.ask().await.unwrap_err();
        assert_eq!(rig.server.received().pop().unwrap().target, "/v1/chat/completions");
    }
    let cloud = Wire { model: "gpt-oss:120b-cloud", ..OLLAMA };
    let expected = Served { window: Some(131_072), ..Served::default() };
    assert_eq!(served(cloud, &serving(vec![("/api/show", shown)])).await, expected);
}

#[tokio::test]
async fn ollamas_own_api_carries_calls_images_and_reasoning() {
    let call = |path| json!({"function": {"name": "read", "arguments": {"path": path}}});
    let answer = lines(&[
        json!({"message": {"content": "", "thinking": "Hm"}, "done": false}),
        json!({"message": {"content": "Sí", "tool_calls": [call("a")]}, "done": false}),
        json!({"message": {"content": "", "tool_calls": [call("b")]}, "done": false}),
        json!({"done": true, "done_reason": "length", "prompt_eval_count": 11, "eval_count": 3}),
    ]);
    let script = [
        ok(json!({"model_info": {}, "parameters": "num_ctx 9000"})),
        answer.clone().in_chunks_of(7),
        answer,
        lines(&[json!({"message": {"content": "Half"}, "done": false})]),
        lines(&[json!({"error": "no user query found in messages"})]),
        Response::json(400, &json!({"error": "the input length exceeds the context length"})),
    ];
    let rig = OLLAMA.rig(once(), Server::script(script));
    rig.provider.prepare(Preparation::Load, &|_| {}).await;
    let reply = rig.ask().await.unwrap();
    assert_eq!((reply.text().as_str(), reply.stop), ("Sí", Stop::Length));
    assert_eq!((reply.usage.input, reply.usage.output), (11, 3));

    let opening = Message::User(vec![Content::text("Look"), image()]);
    let body = rig.encode(&request([vec![opening], step(reply)].concat())).await;
    let sent =
        |id, path| json!({"id": id, "function": {"name": "read", "arguments": {"path": path}}});
    let result = |id| {
        json!({
            "role": "tool",
            "content": "buy beans",
            "tool_call_id": id,
            "tool_name": "read",
        })
    };
    let calls = [sent("call00001", "a"), sent("call00002", "b")];
    let expected = json!([
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Look", "images": ["iVBORw0KGgo="]},
        {"role": "assistant", "content": "Sí", "thinking": "Hm", "tool_calls": calls},
        result("call00001"),
        result("call00002"),
    ]);
    assert_eq!(
        (&body["messages"], &body["tools"][0]["function"]["name"]),
        (&expected, &json!("read"))
    );

    assert_error(&rig.ask().await.unwrap_err(), "transient", "ended before");
    assert_error(&rig.ask().await.unwrap_err(), "overflow", "no user query");
    assert_error(&rig.ask().await.unwrap_err(), "overflow", "context length");
}

#[test]
fn ollama_host_is_read_as_ollama_reads_it() {
    for (value, url) in [
        ("box", "http://box:11434/v1"),
        ("box:81", "http://box:81/v1"),
        (":81", "http://127.0.0.1:81/v1"),
        ("0.0.0.0", "http://127.0.0.1:11434/v1"),
        ("::", "http://[::1]:11434/v1"),
        ("[fd00::1]:81", "http://[fd00::1]:81/v1"),
        ("'http://box'", "http://box/v1"),
        ("https://box/ollama/", "https://box/ollama/v1"),
        ("ollama.com", "https://ollama.com/v1"),
    ] {
        let endpoint = Endpoint { is_from_service_variable: true, ..OLLAMA.endpoint(value) };
        assert_eq!(endpoint.address().as_deref(), Some(url), "{value}");
    }
}

#[tokio::test]
async fn llama_server_gives_the_window_of_one_slot() {
    let list = |meta| json!({"data": [{"id": "a.gguf", "owned_by": "llamacpp", "meta": meta}]});
    let properties = json!({"default_generation_settings": {"n_ctx": 2048}});
    for pages in [
        vec![("/v1/models", list(json!({"n_ctx": 2048, "n_ctx_train": 8192, "n_params": 135})))],
        vec![
            ("/v1/models", list(json!({"n_ctx_train": 8192, "n_params": 135}))),
            ("/props", properties),
        ],
    ] {
        let server = serving(pages);
        let served = served(CHAT, &server).await;
        assert_eq!((served.window, served.parameters), (Some(2048), Some(135)));
        assert!(served.notice.unwrap().contains("--ctx-size"));
        for (stated, window) in [(1024, 1024), (64_000, 2048)] {
            let served = ask(CHAT, &server, Some(stated), Preparation::Load).await;
            assert_eq!((served.window, served.notice.is_some()), (Some(window), stated > window));
        }
    }
}

#[tokio::test]
async fn vllm_gives_its_limit_for_a_model_and_for_an_adapter() {
    let server = serving(vec![(
        "/v1/models",
        json!({"data": [
            {"id": "other", "owned_by": "vllm", "max_model_len": 999},
            {"id": "base", "owned_by": "vllm", "root": "Qwen/Qwen3-8B", "max_model_len": 20_000},
            {"id": "tuned", "owned_by": "vllm", "parent": "base", "max_model_len": null},
        ]}),
    )]);
    for model in ["base", "tuned"] {
        let expected =
            Served { window: Some(20_000), parameters: Some(8_000_000_000), notice: None };
        assert_eq!(served(Wire { model, ..CHAT }, &server).await, expected);
    }
}

#[tokio::test]
async fn lm_studio_loads_a_model_with_a_larger_window_but_leaves_a_loaded_one() {
    let list =
        ("/v1/models", json!({"data": [{"id": "some-model", "owned_by": "organization_owner"}]}));
    let studio = |instances: Value| {
        let model = json!({
            "key": "some-model",
            "params_string": "26B-A4B",
            "max_context_length": 262_144,
            "loaded_instances": instances,
        });
        let loaded = json!({"load_config": {"context_length": 30_000}});
        serving(vec![
            list.clone(),
            ("/api/v1/models", json!({"models": [model]})),
            ("/api/v1/models/load", loaded),
        ])
    };
    let server = studio(json!([]));
    let expected = Served { window: Some(30_000), parameters: Some(26_000_000_000), notice: None };
    assert_eq!(served(CHAT, &server).await, expected);
    assert_eq!(posted(&server, "/api/v1/models/load")[0]["context_length"], 32_768);

    let older = json!({"data": [{"id": "some-model", "loaded_context_length": 5000}]});
    for server in [
        studio(json!([{"id": "some-model", "config": {"context_length": 5000}}])),
        serving(vec![list.clone(), ("/api/v0/models", older)]),
    ] {
        let served = served(CHAT, &server).await;
        assert_eq!(served.window, Some(5000));
        assert!(served.notice.unwrap().contains("larger context length"));
        assert!(server.received().iter().all(|request| request.method == "GET"));
    }
}

#[tokio::test]
async fn a_size_is_read_from_a_local_models_name_and_no_hosted_service_is_asked() {
    let server = serving(Vec::new());
    for (model, millions) in [
        ("qwen3:1.7b", Some(1700)),
        ("hf.co/a-70b/SmolLM2-135M-Instruct-GGUF:Q8_0", Some(135)),
        ("Qwen3-30B-A3B", Some(30_000)),
        ("qwen2.5-1m-7b.gguf", Some(7000)),
        ("qwen1_5-1_8b-chat", Some(1800)),
        ("qwen3_4b_q8_0", Some(4000)),
        ("mixtral:8x7b", Some(56_000)),
        ("gemma3n:e2b", Some(2000)),
        ("llama3.2-4bit", None),
        ("deepseek-r1", None),
    ] {
        let parameters = millions.map(|millions: u64| millions * 1_000_000);
        let served = served(Wire { model, ..CHAT }, &server).await;
        assert_eq!(served, Served { parameters, ..Served::default() }, "{model}");
    }
    let server = serving(Vec::new());
    assert_eq!(
        served(Wire { model: "qwen/qwen3-8b", ..OPENROUTER }, &server).await,
        Served::default()
    );
    assert!(server.received().is_empty());
}

#[tokio::test]
async fn a_wait_is_announced_with_what_it_is_for() {
    let retry_policy = RetryPolicy { unannounced: Duration::from_millis(5), ..once() };
    let half = events(&[json!({"choices": [{"delta": {"content": "Half"}}]})]);
    for (sent, step) in [(": keep-alive\n\n".into(), "start"), (half, "go on with")] {
        let rig = CHAT.rig(retry_policy, Server::script([Response::events(sent).then_stall()]));
        let wanted =
            format!("OpenAI-compatible server at {} to {step} its reply", rig.server.url());
        let is_announced = |delta: &Delta| match delta {
            Delta::Waiting { what, is_silent, .. } => *is_silent && *what == wanted,
            _ => false,
        };
        let announcement = async {
            while !rig.deltas().iter().any(is_announced) {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        };
        tokio::select! {
            ended = rig.ask() => panic!("{ended:?}"),
            () = announcement => {}
        }
    }
}
