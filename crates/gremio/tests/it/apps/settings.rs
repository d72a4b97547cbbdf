//! Each harness's way of describing an app.

use super::*;

/// Each harness's file, and its text with `NAME` in place of the app's name.
const FORMATS: [(&str, &str); 16] = [
    (".mcp.json", r#"{"mcpServers":{"NAME":{"command":"run","args":["it"]}}}"#),
    ("~/.claude.json", r#"{"mcpServers":{"NAME":{"type":"http","url":"http://127.0.0.1/mcp"}}}"#),
    ("opencode.jsonc", r#"{"mcp":{"NAME":{"type":"local","command":["run","it"],}} /* x */}"#),
    (
        "~/.config/opencode/opencode.json",
        r#"{"mcp":{"servers":{"NAME":{"type":"remote","url":"http://127.0.0.1/mcp"}}}}"#,
    ),
    (".codex/config.toml", "[mcp_servers.NAME]\ncommand = 'run'\nargs = ['it']"),
    ("~/.codex/config.toml", "[mcp_servers.NAME]\nurl = 'http://127.0.0.1/mcp?key=x'"),
    (".gemini/settings.json", r#"{"mcpServers":{"NAME":{"httpUrl":"http://127.0.0.1/mcp"}}}"#),
    (".vscode/mcp.json", r#"{"servers":{"NAME":{"type":"stdio","command":"run","args":["it"]}}}"#),
    (
        ".github/mcp.json",
        r#"{"NAME":{"type":"local","command":"run","args":["it"],"tools":["*"]}}"#,
    ),
    ("~/.copilot/mcp-config.json", r#"{"mcpServers":{"NAME":{"url":"http://127.0.0.1/mcp"}}}"#),
    (".cursor/mcp.json", r#"{"mcpServers":{"NAME":{"command":"run it"}}}"#),
    (".agents/mcp_config.json", r#"{"mcpServers":{"NAME":{"serverUrl":"http://127.0.0.1/mcp"}}}"#),
    ("~/.gemini/config/mcp_config.json", r#"{"mcpServers":{"NAME":{"command":"run it"}}}"#),
    ("gremio.toml", "[apps.NAME]\ncommand = ['run', 'it']"),
    ("../org/gremio.toml", "[apps.NAME]\nurl = 'http://127.0.0.1/mcp'"),
    (
        ".claude/agents/a.md",
        "---\nname: a\ndescription: A\nmcpServers:\n  - NAME:\n      command: run\n      args: \
         [it]\n---\nA",
    ),
];

fn apps(world: &World) -> Value {
    world.gremio(&["app", "list", "--json"]).succeeded().json()
}

#[test]
fn every_harnesss_file_is_read() {
    let world = World::new();
    for (index, (file, text)) in FORMATS.iter().enumerate() {
        world.write(file, text.replace("NAME", &format!("app{index}")));
    }
    let list = apps(&world);
    for (index, (file, text)) in FORMATS.iter().enumerate() {
        let app = named(&list, "apps", &format!("app{index}"));
        let target = if text.contains("http://") { "http://127.0.0.1/mcp" } else { "run it" };
        assert_eq!(app["target"], json!(target));
        assert_eq!(app["path"], json!(world.path(file)));
        assert_eq!(app["trusted"], file.starts_with('~') || file.starts_with(".."), "{file}");
    }
    assert_eq!(names(&world.list(), "apps").len(), FORMATS.len());
}

#[test]
fn the_project_overrides_or_switches_off_the_users_app() {
    let own = r#"{"mcp":{"a":{"command":["mine"]},"b":{"enabled":false}}}"#;
    let world = World::with(&[("opencode.json", own)]);
    install(&world, json!({"a": {"command": "theirs"}, "b": {"command": "theirs"}}));
    let list = apps(&world);
    assert_eq!(names(&list, "apps"), ["a"]);
    assert_eq!(list["apps"][0]["target"], "mine");
}

#[test]
fn a_bad_entry_is_named_and_the_rest_load() {
    let world = World::new();
    let old = json!({"type": "sse", "url": "http://127.0.0.1/sse"});
    install(&world, json!({"empty": {}, "old": old, "good": {"command": "true"}}));
    let run = world.gremio(&["app", "list"]).succeeded();
    has(&run.out, &["good", "ready"]);
    has(&run.err, &["`empty` has neither `command` nor `url`", "`old` uses the `sse` transport"]);
}

#[test]
fn variables_are_filled_in_each_harnesss_spelling() {
    let server = Server::with(|_| Response::new(500, "text/plain", ""));
    for (file, key, written) in [
        (".mcp.json", "mcpServers", "${WORD}"),
        ("opencode.json", "mcp", "{env:WORD}"),
        ("opencode.json", "mcp", "{file:./word.txt}"),
        (".gemini/settings.json", "mcpServers", "$WORD"),
        (".cursor/mcp.json", "mcpServers", "${env:WORD}"),
    ] {
        let entry = json!({"url": server.url(), "headers": {"X-Word": format!("<{written}>")}});
        let mut world = World::with(&[(file, &json!({key: {"a": entry}}).to_string())]);
        world.write("word.txt", "hola\n");
        world.set("WORD", "hola");
        let before = server.received().len();
        world.gremio(&["app", "show", "a", "--trust"]).exited(3);
        assert_eq!(server.received()[before].header("x-word"), Some("<hola>"), "{written}");
    }
}

#[test]
fn settings_narrow_an_apps_tools() {
    let world = World::new();
    let mut entry = awkward(&world);
    (entry["includeTools"], entry["excludeTools"]) = (json!(["pid", "data"]), json!(["data"]));
    install(&world, json!({"odd": entry}));
    let run = world.run(&["@odd go"], [use_tool("odd_data")]).succeeded();
    assert_eq!(offered(&run, 0, "odd_"), ["odd_pid", "odd_resources"]);
    has(&run.results()[0], &["Unknown tool"]);
}
