//! `task`, and its checked answers.

use super::*;

const REVIEWER: &str = "---\ndescription: Reviews\n---\n## Inputs\n- `file`: what to review\n\n\
    ## Process\n1. Read.\n\n## Output\n`PASS`, or `FAIL` and `file:start-end:description`.";

fn world() -> World {
    World::with(&[(".opencode/agents/reviewer.md", REVIEWER), ("a.txt", "1\n2\n")])
}

fn serve(world: &mut World, script: impl IntoIterator<Item = Response>) -> Server {
    let server = Server::script(script);
    world.set("GREMIO_MODEL", "openai-compatible/mock");
    world.set("GREMIO_BASE_URL", &(server.url() + "/v1"));
    server
}

fn review() -> Value {
    json!({"agent": "reviewer", "prompt": "file: a.txt"})
}

#[test]
fn it_needs_a_model_that_is_at_hand_and_an_agent_of_ones_own() {
    for (model, reason) in [
        ("", "no model is set"),
        ("anthropic", "ANTHROPIC_API_KEY"),
        ("local", "gremio models download"),
        ("nonsense/x", "names no provider"),
    ] {
        let mut world = world();
        if !model.is_empty() {
            world.set("GREMIO_MODEL", model);
        }
        let mut client = Client::open(&world, &[]);
        assert!(client.names("tools").is_empty());
        client.notes(reason);
        assert!(!world.has("~/.cache/huggingface"));
    }
    has(&world().gremio(&["mcp", "--model", "anthropic"]).exited(2).err, &["ANTHROPIC_API_KEY"]);
    let mut world = World::new();
    let _server = serve(&mut world, []);
    assert!(Client::open(&world, &[]).names("tools").is_empty());
}

#[test]
fn a_verdict_is_checked_and_comes_as_data() {
    let mut world = world();
    let fail = "FAIL\na.txt:1-2:too short";
    let server = serve(&mut world, [read("a.txt"), say("FAIL\na.txt:7-9:no such line"), say(fail)]);
    let mut client = Client::open(&world, &[]);
    let tools = client.request("listTools", json!({}));
    let description = named(&tools, "tools", "task")["description"].as_str().unwrap();
    has(description, &["reviewer: Reviews Inputs: file. Answers PASS or FAIL."]);
    lacks(description, &["explore"]);
    has(&client.fails("task", json!({"agent": "reviewer", "prompt": "go"})), &["was not started"]);

    let result = client.result("task", review());
    let findings = json!([{"file": "a.txt", "start": 1, "end": 2, "description": "too short"}]);
    let expected = json!({"verdict": "FAIL", "findings": findings, "text": fail});
    assert_eq!(result["structuredContent"], expected);
    assert_eq!(result["isError"], json!(false));
    assert_eq!(text(&result).as_str(), fail);
    assert_eq!(server.received().len(), 3);
    client.take(|event| event["progress"]["message"] == "reviewer: read a.txt");
    assert_eq!(world.gremio(&["thread", "list", "--json"]).json()["threads"], json!([]));
}

#[test]
fn json_is_checked_and_a_broken_contract_is_an_error() {
    let mut world = world();
    let schema = r#"output: {"type": "object", "required": ["n"]}"#;
    world.write(".agents/agents/count.md", definition("count", schema));
    let answers = ["{}", r#"{"n": 2}"#, "fine", "fine", "fine", "fine"];
    let _server = serve(&mut world, answers.map(say));
    let mut client = Client::open(&world, &[]);
    let result = client.result("task", json!({"agent": "count", "prompt": "go"}));
    assert_eq!(result["structuredContent"]["output"], json!({"n": 2}));
    let result = client.result("task", review());
    has(&text(&result), &["broke its output contract"]);
    assert_eq!(result.get("structuredContent"), None);
    assert_eq!(result["isError"], json!(true));
}

#[test]
fn an_agent_keeps_the_servers_limits_and_asks_through_the_client() {
    let mut world = world();
    world.write(".env", "SECRET=1");
    let server = serve(&mut world, [write("a.txt", "new"), read(".env"), say("PASS")]);
    let mut client = Client::with(&world, &["--agent", "plan"], json!({"elicitation": {}}));
    let id = client.begin("task", review());
    has(client.next("question")["message"].as_str().unwrap(), &[".env"]);
    client.order(json!({"answer": {"action": "decline"}}));
    assert_eq!(client.response(id)["structuredContent"]["verdict"], "PASS");
    let results = texts(&server.received()[2].json(), Some("tool"));
    has(&results[0], &["Permission denied"]);
    has(&results[1], &["Permission refused"]);
    assert_eq!(world.read("a.txt"), "1\n2\n");
}
