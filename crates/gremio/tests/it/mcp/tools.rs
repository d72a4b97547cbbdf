//! Custom tools, under the same permission checks as a model's calls.

use super::*;

const GREET: &str = "import { tool } from '@opencode-ai/plugin'\n\
    export default tool({ description: 'Greet', args: { who: tool.schema.string() },\n\
    execute: async ({ who }, { agent }) => `${agent} greets ${who}` })";
const WRITES: &str = "# writes: true\necho new > a.txt";

#[test]
fn an_opencode_tool_waits_for_trust_and_then_runs() {
    let mut world = World::with(&[(".opencode/tools/greet.ts", GREET)]);
    world.link("../bin/bun", node_script("tools", "node_modules/.bin/bun"));
    world.set("PATH", &format!("{}:{}", world.text_path("../bin"), std::env::var("PATH").unwrap()));
    let mut client = Client::open(&world, &[]);
    client.notes("waits for `gremio trust`");
    assert!(client.names("tools").is_empty());
    client.finds_no("greet", json!({"who": "Ada"}));
    world.gremio(&["trust", "--yes"]).succeeded();
    client.is_told_of("tools");
    let tools = client.request("listTools", json!({}));
    assert_eq!(named(&tools, "tools", "greet")["inputSchema"]["required"], json!(["who"]));
    assert_eq!(client.call("greet", json!({"who": "Ada"})), "build greets Ada");
    has(&client.fails("greet", json!({"who": 1})), &["Invalid call", "who"]);

    world.write(".opencode/tools/greet.ts", GREET.replace("greets", "hails"));
    // The tool is unknown once the server has seen the change, and is refused before that.
    assert_ne!(client.result("greet", json!({"who": "Ada"}))["isError"], false);
    client.notes("waits for `gremio trust`");
}

#[test]
fn files_the_shell_and_apps_are_not_offered() {
    let app = json!({"mcpServers": {"app": {"command": "touch", "args": ["started"]}}});
    let world = World::with(&[
        (".mcp.json", &app.to_string()),
        (".claude/agents/lead.md", &definition("lead", "mcpServers: [app]")),
        ("a.txt", "old"),
    ]);
    let mut client = Client::open(&world, &["--trust", "--yes", "--agent", "lead"]);
    assert!(client.names("tools").is_empty());
    for name in ["read", "Read", "write", "bash", "todo", "task", "Skill"] {
        let arguments = json!({"path": "a.txt", "content": "new", "command": "rm a.txt"});
        client.finds_no(name, arguments);
    }
    assert!(!world.has("started") && world.read("a.txt") == "old");
}

#[test]
fn an_ask_is_a_question_a_refusal_or_a_yes() {
    let world = World::with(&[
        (".agents/tools/ping.sh", &script("echo pong")),
        (".agents/tools/never.sh", &script("echo ran")),
        ("gremio.toml", "[permission]\nping = \"ask\"\nnever = \"deny\""),
    ]);
    let refusal = Client::open(&world, TRUST).fails("ping", json!({}));
    has(&refusal, &["takes approval", "gremio.toml", "--yes"]);
    let mut client = Client::open(&world, &["--trust", "--yes"]);
    assert_eq!(client.names("tools"), ["ping"]);
    assert_eq!(client.call("ping", json!({})), "pong");
    has(&client.fails("never", json!({})), &["Permission denied"]);

    let mut client = Client::with(&world, TRUST, json!({"elicitation": {}}));
    let unanswered = client.begin("ping", json!({}));
    client.next("question");
    client.order(json!({"cancel": unanswered}));
    client.order(json!({"answer": {"action": "cancel"}}));
    for (answer, expected) in [
        (json!({"action": "decline"}), "declined"),
        (json!({"action": "accept", "content": {}}), "pong"),
        (json!({"action": "accept", "content": {"always": true}}), "pong"),
    ] {
        let id = client.begin("ping", json!({}));
        has(
            client.next("question")["message"].as_str().unwrap(),
            &["May the agent use `ping`?", "gremio.toml"],
        );
        client.order(json!({"answer": answer}));
        has(&text(&client.response(id)), &[expected]);
    }
    assert_eq!(client.call("ping", json!({})), "pong");
}

#[test]
fn hooks_judge_a_call_and_keys_are_kept_out_of_its_result() {
    let guard = json!({"type": "command", "command": "echo not today >&2; exit 2"});
    let hooks = json!({"hooks": {"PreToolUse": [{"matcher": "ping", "hooks": [guard]}]}});
    let mut world = World::with(&[
        (".agents/tools/ping.sh", &script("echo pong")),
        (".agents/tools/show.sh", &script("cat key.txt")),
        ("key.txt", "sk-made-up-0123456789abcdef"),
        ("~/.claude/settings.json", &hooks.to_string()),
    ]);
    world.set("OPENAI_API_KEY", &world.read("key.txt"));
    let mut client = Client::open(&world, &["--trust", "--yes"]);
    has(&client.fails("ping", json!({})), &["not today"]);
    lacks(&client.call("show", json!({})), &["0123456789abcdef"]);
}

#[test]
fn the_agent_chooses_what_the_sandbox_allows() {
    let world = World::with(&[(".agents/tools/change.sh", &script(WRITES)), ("a.txt", "old")]);
    Client::open(&world, &["--trust", "--yes", "--agent", "plan"]).result("change", json!({}));
    assert_eq!(world.read("a.txt"), "old");
    has(&world.gremio(&["mcp", "--agent", "plna"]).exited(2).err, &["did you mean `plan`"]);
}

#[test]
fn calls_are_logged_and_undone_apart_from_a_persons_threads() {
    let world = World::with(&[(".agents/tools/change.sh", &script(WRITES)), ("a.txt", "old")]);
    let mine = world.run(&["--json", "my own work"], []).succeeded().done()["thread"].clone();
    let threads = |flags: &[&str]| {
        let listed = world.gremio(&[&["thread", "list", "--json"], flags].concat()).json();
        listed["threads"]
            .as_array()
            .unwrap()
            .iter()
            .map(|thread| thread["id"].clone())
            .collect::<Vec<_>>()
    };
    let mut client = Client::open(&world, TRUST);
    client.names("tools");
    assert!(threads(&["--mcp"]).is_empty());
    client.finds_no("other", json!({}));
    let said = client.call("change", json!({}));
    assert_eq!(threads(&[]), std::slice::from_ref(&mine));
    let [id] = &threads(&["--mcp"])[..] else { panic!("calls in a row share a thread") };
    let id = id.as_str().unwrap();
    has(&said, &[&format!("gremio thread undo {id}")]);
    has(&world.gremio(&["thread", "show", id]).succeeded().out, &["change"]);
    world.gremio(&["thread", "undo", id]).succeeded();
    assert_eq!(world.read("a.txt"), "old");
    world.gremio(&["thread", "rm", id]).succeeded();
    client.call("change", json!({}));
    assert_eq!(world.run(&["--json", "--continue", "more"], []).done()["thread"], mine);
}
