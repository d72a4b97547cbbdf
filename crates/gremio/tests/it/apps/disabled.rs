//! Apps that a person has switched off, or that the org does not allow.

use super::*;

const MANAGED: &str = "../org/claude-code/managed-settings.json";

/// Makes a world whose user has `local` and `remote` in Claude Code, and `gem` in Gemini CLI.
fn with_apps() -> World {
    let world = World::new();
    let local = json!({"command": "${RUNNER:-run}", "args": ["it"]});
    install(&world, json!({"local": local, "remote": {"url": "https://MCP.corp.test/v1"}}));
    world.write("~/.gemini/settings.json", r#"{"mcpServers": {"gem": {"command": "gem"}}}"#);
    world
}

/// The names of the apps that may run, once `file` is written.
#[track_caller]
fn left_by(file: &str, text: impl ToString) -> String {
    let world = with_apps();
    world.write(file, text.to_string());
    let list = world.gremio(&["app", "list", "--json"]).succeeded().json();
    assert!(names(&list, "apps").len() + names(&list, "disabled").len() >= 3, "{list:#}");
    names(&list, "apps").join(" ")
}

#[test]
fn what_a_person_switched_off_in_any_harness_is_off() {
    for (file, settings) in [
        (".claude/settings.local.json", json!({"disabledMcpjsonServers": ["local"]})),
        ("~/.claude/settings.json", json!({"deniedMcpServers": [{"serverName": "local"}]})),
        (".gemini/settings.json", json!({"mcp": {"excluded": ["Local"]}})),
        (
            "~/.gemini/mcp-server-enablement.json",
            json!({"local": {"enabled": false}, "gem": {"enabled": true}}),
        ),
        ("~/.copilot/settings.json", json!({"disabledMcpServers": ["local"]})),
        (
            "opencode.json",
            json!({"policies": [{"action": "mcp.use", "resource": "lo*", "effect": "deny"}]}),
        ),
    ] {
        assert_eq!(left_by(file, settings), "gem remote", "{file}");
    }
}

#[test]
fn a_server_that_claude_code_has_off_in_this_project_never_starts() {
    let world = World::new();
    world.write(".mcp.json", json!({"mcpServers": {"odd": awkward(&world)}}).to_string());
    let here = json!({world.text_path(""): {"disabledMcpServers": ["odd"]}});
    world.write("~/.claude.json", json!({"projects": here}).to_string());
    let list = world.gremio(&["app", "list"]).succeeded();
    has(&list.out, &["odd", "disabled"]);
    has(&list.err, &["switched off by `disabledMcpServers` in ~/.claude.json"]);
    has(&world.gremio(&["app", "show", "odd", "--trust"]).err, &["switched off by"]);
    assert!(codes(&world.list()).is_empty(), "an app that cannot run needs no trust");
    world.write("~/.claude/agents/a.md", definition("a", "mcpServers: [odd]"));
    let run = world.run(
        &["--trust", "--agent", "build", "@odd go"],
        [task("a", "x"), use_tool("odd_pid"), say("no")],
    );
    has(&run.succeeded().err, &["the app `odd` is switched off by"]);
    assert_eq!(log(&world), "");
}

#[test]
fn the_orgs_lists_bind_every_harnesss_apps() {
    let denies = |entry: Value| left_by(MANAGED, json!({"deniedMcpServers": [entry]}));
    assert_eq!(denies(json!({"serverCommand": ["run", "it"]})), "gem remote");
    assert_eq!(denies(json!({"serverCommand": ["run"]})), "gem local remote");
    assert_eq!(denies(json!({"serverUrl": "*://*.corp.test"})), "gem local");
    let allows = |entries: Value| left_by(MANAGED, json!({"allowedMcpServers": entries}));
    assert_eq!(allows(json!([])), "");
    assert_eq!(
        allows(json!([{"serverName": "gem"}, {"serverUrl": "https://mcp.corp.test/*"}])),
        "gem remote"
    );
    assert_eq!(allows(json!([{"serverName": "gem"}, {"serverCommand": ["run", "it"]}])), "local");
    assert_eq!(
        allows(json!([{"serverUrl": "https://*v1/*"}, {"serverUrl": "https://mcp.corp.test:8/*"}])),
        ""
    );
    let gemini = "../org/gemini-cli/settings.json";
    assert_eq!(left_by(gemini, json!({"mcp": {"allowed": ["remote"]}})), "remote");
    assert_eq!(left_by(gemini, json!({"admin": {"mcp": {"enabled": false}}})), "");
    let codex = "[mcp_servers]\nlocal.identity.command = 'run'\ngem.identity.command = 'other'";
    assert_eq!(left_by("../org/codex/requirements.toml", codex), "local");
    assert_eq!(
        left_by("../org/opencode/opencode.json", json!({"mcp": {"gem": {"enabled": false}}})),
        "local remote"
    );
    assert_eq!(left_by(MANAGED, "{"), "");
}

#[test]
fn a_managed_list_of_servers_is_the_only_one() {
    let world = with_apps();
    let managed = json!({"mcpServers": {"local": {"command": "approved"}}});
    world.write("../org/claude-code/managed-mcp.json", managed.to_string());
    let list = world.gremio(&["app", "list", "--json"]).succeeded().json();
    assert_eq!(names(&list, "apps"), ["local"]);
    assert_eq!(list["apps"][0]["target"], json!("approved"));
}

#[test]
fn a_user_widens_the_orgs_list_only_if_the_org_lets_them() {
    for (only_managed, left) in [(false, vec!["gem", "local"]), (true, vec!["gem"])] {
        let world = with_apps();
        let policy = json!({
            "allowManagedMcpServersOnly": only_managed,
            "allowedMcpServers": [{"serverName": "gem"}],
        });
        world.write(MANAGED, policy.to_string());
        world.write(
            "~/.claude/settings.json",
            r#"{"allowedMcpServers": [{"serverName": "local"}]}"#,
        );
        assert_eq!(names(&world.list(), "apps"), left);
    }
}

#[test]
fn a_persons_lists_leave_what_they_were_not_written_for() {
    assert_eq!(
        left_by(".gemini/settings.json", json!({"mcp": {"allowed": ["other"]}})),
        "local remote"
    );
    let world = with_apps();
    world.write("~/.copilot/settings.json", r#"{"disabledMcpServers": ["local"]}"#);
    world.write("~/.config/gremio/gremio.toml", "[apps.local]\ncommand = ['mine']");
    assert_eq!(names(&world.list(), "apps"), ["gem", "local", "remote"]);
}

#[test]
fn a_disabled_extension_brings_no_app() {
    let world = World::new();
    let manifest = json!({"name": "ext", "mcpServers": {"extra": {"command": "x"}}});
    world.write("~/.gemini/extensions/ext/gemini-extension.json", manifest.to_string());
    assert_eq!(names(&world.list(), "apps"), ["extra"]);
    let overrides = json!({"ext": {"overrides": [format!("!{}/*", world.top.display())]}});
    world.write("~/.gemini/extensions/extension-enablement.json", overrides.to_string());
    assert!(names(&world.list(), "apps").is_empty());
}
