//! What local servers and the models on them get wrong, and gremio puts right.

use std::io::{BufRead, BufReader};

use crate::world::*;

const WRITE: &str = concat!(
    r#"<tool_call>{"name": "write", "arguments": {"path": "a.txt", "#,
    r#""content": "hola\n"}}</tool_call>"#
);

fn cut(text: &str) -> Response {
    Response::chat(&json!({"content": text}), "length")
}

#[test]
fn a_call_left_in_the_text_runs_and_goes_back_as_a_call() {
    let world = World::new();
    let run = world.run(&["go"], [say(WRITE), say("Hecho.")]).succeeded();
    assert_eq!(world.read("a.txt"), "hola\n");
    assert_eq!(run.out, "Hecho.\n");
    assert_eq!(run.requests[1]["messages"][2]["tool_calls"][0]["function"]["name"], "write");
    lacks(&(run.last() + &run.err), &["<tool_call>"]);
}

#[test]
fn a_call_left_in_the_text_passes_the_same_gate() {
    let world = World::with(&[("gremio.toml", "[permission]\nedit = { \"a.txt\" = \"deny\" }")]);
    has(&world.result(&["--yes"], say(WRITE)), &["Permission denied"]);
    let world = World::new();
    has(&world.result(&["--yes"], cut(&WRITE[..WRITE.len() - 20])), &["output limit"]);
    assert!(!world.has("a.txt"));
}

#[test]
fn an_example_of_a_call_is_the_answer_and_is_named_as_not_run() {
    let world = World::new();
    let answer = format!("Qwen writes:\n```xml\n{WRITE}\n```");
    let run = world.run(&["--yes", "go"], [say(&answer)]).succeeded();
    assert_eq!(run.out.trim(), answer.as_str());
    assert!(!world.has("a.txt"));
    has(&run.err, &["a call to `write`", "not run"]);
}

#[test]
fn reasoning_in_tags_is_neither_printed_nor_sent_back() {
    let world = World::new();
    let script =
        [say(&format!("<think>Primero.</think>{WRITE}")), say("<think>Dos.</think>\n\nSon 4.")];
    let run = world.run(&["go"], script).succeeded();
    assert_eq!(run.out, "Son 4.\n");
    lacks(&(run.requests[1].to_string() + &run.err), &["Primero", "Dos."]);
}

#[test]
fn a_reply_with_no_answer_is_asked_for_again_and_then_fails() {
    let thought = Response::chat(&json!({"reasoning_content": "Hm"}), "stop");
    for nothing in [say(""), say(" \n"), say("<think>Hm</think>"), cut("<think>Hm"), thought] {
        let run = World::new().run(&["go"], vec![nothing; 3]).exited(3);
        assert_eq!(run.requests.len(), 3);
        assert_eq!(run.out, "");
        has(&run.err, &["asked again", "no answer"]);
    }
    // A tool call between two empty replies starts the count of empty replies again.
    let script = [say(""), say(""), read("a"), say(""), say(""), say("Ya.")];
    let run = World::new().run(&["go"], script).succeeded();
    assert_eq!(run.out, "Ya.\n");
    has(&run.last(), &["no answer and no tool call"]);
}

#[test]
fn a_reply_cut_by_the_output_limit_is_continued_and_joined() {
    for (script, answer) in [
        (vec![cut("Primero voy"), cut(" a termi"), say("nar.")], "Primero voy a terminar.\n"),
        (vec![cut("Primero voy"), say("Primero voy a terminar.")], "Primero voy a terminar.\n"),
        (vec![cut("Entero."), say("")], "Entero.\n"),
        (vec![cut("Primero leo"), read("a"), say("Listo.")], "Listo.\n"),
    ] {
        let run = World::new().run(&["go"], script).succeeded();
        assert_eq!(run.out, answer);
        has(&run.shown(1), &["cut that reply short"]);
        run.assert_each_request_extends_the_last();
    }
    let run = World::new().run(&["go"], (0..5).map(|part| cut(&format!("{part} ")))).exited(3);
    has(&run.err, &["still cut short"]);
}

#[test]
fn a_contract_judges_the_joined_answer() {
    let agent = "---\ndescription: d\noutput: {type: object, required: [n]}\n---\nCount.";
    let world = World::with(&[(".agents/agents/counter.md", agent)]);
    let run = world.run(&["--agent", "counter", "go"], [cut("{\"n\""), say(": 4}")]).succeeded();
    assert_eq!(run.out, "{\"n\": 4}\n");
}

#[test]
fn arguments_that_come_before_the_name_are_one_call() {
    let arguments = r#"{"path": "a.txt", "content": "hola\n"}"#;
    let fragments = json!({"tool_calls": [
        {"id": "a", "function": {"arguments": arguments}},
        {"id": "a", "function": {"name": "write"}},
    ]});
    let world = World::new();
    assert_eq!(world.results(&[], [Response::chat(&fragments, "tool_calls")]).len(), 1);
    assert_eq!(world.read("a.txt"), "hola\n");
}

#[test]
fn strings_become_the_types_that_built_in_and_custom_tools_declare() {
    let tool = "# description: Echo\n# argument: of (number[])\n# argument: loud (boolean)\n\
        # argument: label (string)\ncat";
    let world = World::with(&[(".agents/tools/echo.sh", tool)]);
    let calls = [
        call("todo", json!({"items": "[\"one\", \"two\"]"})),
        call("todo", json!({"todos": "['one']"})),
        call("echo", json!({"of": "[1, \"2.5\"]", "loud": "True", "label": "[7]"})),
        call("echo", json!({"of": "many", "loud": true, "label": ""})),
    ];
    let results = world.results(&["--trust"], calls);
    has(&results[0], &["0 of 2 done"]);
    has(&results[1], &["0 of 1 done"]);
    assert_eq!(results[2], r#"{"of":[1,2.5],"loud":true,"label":"[7]"}"#);
    has(&results[3], &["Invalid call", "`of`"]);
}

#[test]
fn strings_become_the_types_that_an_apps_tool_declares() {
    let server = r#"
import json, sys
schema = json.load(open(sys.argv[1]))
for line in sys.stdin:
    message = json.loads(line)
    if "id" not in message:
        continue
    if message["method"] == "initialize":
        version = message["params"]["protocolVersion"]
        info = {"name": "shop", "version": "1"}
        result = {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": info}
    elif message["method"] == "tools/list":
        result = {"tools": [{"name": "order", "description": "d", "inputSchema": schema}]}
    else:
        text = json.dumps(message["params"].get("arguments"))
        result = {"content": [{"type": "text", "text": text}]}
    print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
"#;
    let optional = json!({"anyOf": [{"type": "integer"}, {"type": "null"}]});
    let parent = json!({"$ref": "#/$defs/parent"});
    let cases = [
        (json!({"type": "integer"}), json!("7"), json!(7)),
        (json!({"type": "integer"}), json!("7.0"), json!(7)),
        (json!({"type": "integer"}), json!("7.5"), json!("7.5")),
        (json!({"type": "integer"}), json!("99999999999999999999"), json!("99999999999999999999")),
        (json!({"type": ["string", "integer"]}), json!("7"), json!("7")),
        (json!({"enum": [1, 2]}), json!("2"), json!(2)),
        (json!({}), json!("7"), json!("7")),
        (optional.clone(), json!("7"), json!(7)),
        (optional, json!("None"), json!(null)),
        (json!({"type": "array", "items": {"type": "string"}}), json!("[\"1\"]"), json!(["1"])),
        (json!({"type": "array", "items": parent}), json!(["{\"n\": \"1\"}"]), json!([{"n": 1}])),
        (parent, json!("{\"id\": \"1\", \"n\": \"2\"}"), json!({"id": "1", "n": 2})),
        (
            json!({"additionalProperties": {"type": "boolean"}}),
            json!({"a": "false"}),
            json!({"a": false}),
        ),
        (json!({"$ref": "#/$defs/cycle"}), json!("7"), json!("7")),
    ];
    let mut schema = json!({
        "type": "object",
        "$defs": {
            "parent": {
                "type": "object",
                "properties": {"id": {"type": "string"}, "n": {"type": "number"}},
            },
            "cycle": {"anyOf": [{"$ref": "#/$defs/cycle"}, {"$ref": "#/$defs/cycle"}]},
        },
    });
    let mut written = json!({});
    let mut expected = json!({});
    for (index, (property, given, wanted)) in cases.into_iter().enumerate() {
        let name = format!("p{index}");
        schema["properties"][&name] = property;
        written[&name] = given;
        expected[&name] = wanted;
    }
    let world = World::with(&[("~/server.py", server), ("~/schema.json", &schema.to_string())]);
    let arguments = [world.text_path("~/server.py"), world.text_path("~/schema.json")];
    let apps = json!({"mcpServers": {"shop": {"command": "python3", "args": arguments}}});
    world.write("~/.claude.json", apps.to_string());
    let run = world.run(&["--yes", "@shop go"], [call("shop_order", written)]).succeeded();
    assert_eq!(serde_json::from_str::<Value>(&run.results()[0]).unwrap(), expected);
}

#[test]
fn ollama_is_found_by_its_own_variable_and_its_real_window_is_used() {
    let server = Server::with(|request| {
        let facts = json!({"general.architecture": "a", "a.context_length": 16_000});
        let body = match request.target.as_str() {
            "/api/show" => json!({"model_info": facts}),
            "/api/ps" => json!({"models": []}),
            _ => json!({"message": {"content": "Hola."}, "done": true}),
        };
        Response::json(200, &body)
    });
    let mut world = World::new();
    world.set("GREMIO_MODEL", "ollama/qwen3");
    world.set("OLLAMA_HOST", server.url().trim_start_matches("http://"));
    assert_eq!(world.gremio(&["context", "--json"]).succeeded().json()["window"], 16_000);
    assert!(server.received().iter().all(|request| request.target != "/api/chat"));

    let run = world.gremio(&["run", "--json", "go"]).succeeded();
    let events = run.events();
    assert_eq!(
        events.iter().find(|event| event["type"] == "configured").unwrap()["window"],
        16_000
    );
    assert_eq!(run.done()["answer"], "Hola.");
    has(&run.err, &["a window of 16000 tokens"]);
    assert_eq!(server.received().pop().unwrap().json()["options"]["num_ctx"], 16_000);
}

#[test]
fn a_template_that_has_lost_the_request_means_an_overflow() {
    let world = World::with(&[("big.txt", &prose("big", 5000))]);
    let lost =
        Response::json(500, &json!({"error": {"message": "No user query found in messages."}}));
    let run = world.run(&["go"], [read("big.txt"), read("a"), lost, say("Resumen.")]).succeeded();
    has(&run.err, &["compacted"]);
    lacks(&run.err, &["retrying"]);
}

#[test]
fn a_stalled_provider_is_named_while_run_waits() {
    let server = Server::script([Response::events(": keep-alive\n\n").then_stall()]);
    let world = World::new();
    let mut child = world.start(&server, &["go"]);
    let lines = BufReader::new(child.stderr.take().unwrap()).lines();
    let waiting = lines.map(Result::unwrap).find(|line| line.contains("waiting for"));
    child.kill().unwrap();
    child.wait().unwrap();
    has(&waiting.unwrap(), &[&server.url(), "to start its reply", "s so far"]);
}
