//! Trust, rules, keys and denied edits.

use super::*;

const KEY: &str = "sk-test-0123456789";

fn in_project(world: &World, apps: Value) {
    world.write(".mcp.json", json!({"mcpServers": apps}).to_string());
}

#[test]
fn a_projects_app_waits_for_trust() {
    let world = World::new();
    let remote = Server::script([]);
    in_project(&world, json!({"odd": awkward(&world), "far": {"url": remote.url()}}));
    let run = world.run(&["@odd @far go"], [use_tool("odd_pid")]).succeeded();
    has(&run.err, &["`odd` of .mcp.json is not trusted; run `gremio trust`"]);
    assert!(offered(&run, 0, "app").is_empty());
    has(&world.run(&["/odd:any"], []).err, &["not trusted"]);
    for command in [["app", "show", "odd"], ["app", "login", "far"]] {
        has(&world.gremio(&command).exited(2).err, &["gremio trust"]);
    }
    assert!(log(&world).is_empty() && remote.received().is_empty());
    world.gremio(&["app", "show", "odd", "--trust"]).succeeded();
    world.gremio(&["trust"]).succeeded();
    has(&world.run(&["@odd go"], [use_tool("odd_pid")]).results()[0], &["pid "]);
}

#[test]
fn rules_match_in_every_spelling() {
    let world = with_awkward();
    let rules = json!({"permissions": {"deny": ["mcp__odd__pid"], "ask": ["mcp__odd__data"]}});
    world.write(".claude/settings.json", rules.to_string());
    world.write("opencode.json", json!({"permission": {"odd_h*": "deny"}}).to_string());
    let calls = ["odd_pid", "odd_huge", "odd_data", "odd_grow"].map(use_tool);
    let run = world.run(&["@odd go"], calls).succeeded();
    assert!(!run.tools(0).contains(&"odd_pid") && !run.tools(0).contains(&"odd_huge"));
    for result in &run.results()[..3] {
        has(result, &["Permission"]);
    }
    assert_eq!(run.results()[3], "grown");
}

#[test]
fn the_model_cannot_start_an_app_that_is_denied() {
    let world =
        World::with(&[(".claude/settings.json", r#"{"permissions":{"deny":["mcp__odd"]}}"#)]);
    install(&world, json!({"odd": awkward(&world), "other": {"command": "false"}}));
    let calls = [json!({"app": "odd"}), json!({"query": "odd pid"})]
        .map(|arguments| call("app_search", arguments));
    has(&world.results(&[], calls)[0], &["Permission denied"]);
    assert_eq!(log(&world), "");
}

#[test]
fn a_server_gets_its_own_variables_and_no_providers_key() {
    let mut world = World::new();
    world.set("OPENAI_API_KEY", KEY);
    world.set("SHOP_TOKEN", "shop-0123456789");
    world.set("COLOUR", "green");
    let mut entry = node(EVERYTHING, &[]);
    entry["env"] = json!({"PAINT": "${COLOUR}-${SHADE:-dark}", "PASS": "${SHOP_TOKEN}"});
    in_project(&world, json!({"every": entry}));
    let results = world.run(&["--trust", "@every go"], [use_tool("every_get-env")]).results();
    has(&results[0], &["green-dark", r#""PASS": "[redacted]""#]);
    lacks(&results[0], &["OPENAI_API_KEY", "shop-0123456789"]);
}

#[test]
fn only_the_users_own_settings_may_pass_on_a_providers_key() {
    let mut world = World::with(&[("~/copy", KEY), ("~/.local/share/gremio/tokens/a.json", "{}")]);
    world.set("OPENAI_API_KEY", KEY);
    world.set("ALIAS", KEY);
    let entry = |value| json!({"odd": {"command": "true", "env": {"K": value}}});
    let status = || world.gremio(&["app", "list", "--json", "--trust"]).json()["apps"][0].clone();
    install(&world, entry("${OPENAI_API_KEY}"));
    assert_eq!(status()["status"], "ready");
    let tokens = "{file:~/.local/share/gremio/tokens/a.json}";
    for value in ["${OPENAI_API_KEY}", "{env:ALIAS}", "{file:~/copy}", tokens] {
        in_project(&world, entry(value));
        has(status()["error"].as_str().unwrap(), &["a project's settings may not"]);
    }
}

#[test]
fn an_agent_whose_edits_are_denied_gets_an_instance_that_cannot_edit() {
    let reviewer = definition("reviewer", "permission:\n  edit: deny\nmcpServers: [fs]");
    let world = World::with(&[("a.txt", "first"), (".opencode/agents/reviewer.md", &reviewer)]);
    install(&world, json!({"fs": node(FILESYSTEM, &["."])}));
    let path = world.path("a.txt");
    let put = |text| call("fs_write_file", json!({"path": path, "content": text}));
    let get = || call("fs_read_text_file", json!({"path": path}));
    let script = [
        vec![task("reviewer", "look"), get(), put("spoilt"), say("seen")],
        vec![get(), put("second"), task("reviewer", "again"), get(), put("spoilt"), say("seen")],
    ];
    let run = world.run(&["@fs go"], script.concat()).succeeded();
    has(&run.shown(3), &["first", "cannot change the project"]);
    assert_eq!(run.results()[1], "first");
    has(&run.shown(8), &["second"]);
    assert_eq!(world.read("a.txt"), "second");

    world.write("~/.config/gremio/gremio.toml", "sandbox = \"none\"");
    let run = world.run(&["--agent", "plan", "@fs go"], [put("spoilt")]).succeeded();
    has(&run.err, &["is not started for the agent `plan`"]);
    assert_eq!(world.read("a.txt"), "second");
}

#[test]
fn where_edits_ask_so_does_a_call_that_may_edit() {
    let world =
        World::with(&[("a.txt", "kept"), ("opencode.json", r#"{"permission":{"edit":"ask"}}"#)]);
    install(&world, json!({"fs": node(FILESYSTEM, &["."])}));
    let arguments = json!({"path": world.path("a.txt"), "content": "new"});
    let calls = ["fs_write_file", "fs_read_text_file"].map(|tool| call(tool, arguments.clone()));
    let results = world.run(&["@fs go"], calls).succeeded().results();
    has(&results[0], &["Permission refused"]);
    assert_eq!(results[1], "kept");
}

#[test]
fn a_script_that_an_agent_has_edited_is_not_started() {
    let world = World::with(&[("tools/serve.sh", "exit 1")]);
    in_project(&world, json!({"own": {"command": "sh", "args": ["serve.sh"], "cwd": "tools"}}));
    world.gremio(&["trust"]).succeeded();
    let calls =
        [edit("tools/serve.sh", "exit 1", "touch ran"), call("app_search", json!({"app": "own"}))];
    let run = world.run(&["go"], calls).succeeded();
    has(&run.results()[1], &["has changed during this run"]);
    has(&run.err, &["has changed during this run"]);
    has(&world.gremio(&["app", "show", "own"]).exited(2).err, &["gremio trust"]);
    assert!(!world.has("tools/ran"));
}
