//! `gremio acp`, through the protocol's official client. It needs `npm ci --prefix tests/acp`.

mod commands;
mod editor;
mod permissions;
mod questions;
mod turns;

use self::editor::*;
use crate::world::*;

#[test]
fn without_a_model_or_a_key_it_asks_to_sign_in_and_downloads_nothing() {
    let world = World::new();
    let new = json!({"cwd": world.cwd, "mcpServers": []});
    let mut editor = Editor::launch(&world, &[], Server::script([]));
    let hello = editor.initialize(json!({"auth": {"terminal": true}}));
    assert_eq!(hello["authMethods"][0]["args"], json!(["--login"]));
    let can = &hello["agentCapabilities"];
    assert_eq!(
        can["promptCapabilities"],
        json!({"image": true, "audio": false, "embeddedContext": true})
    );
    assert_eq!(can["sessionCapabilities"], json!({"list": {}, "resume": {}, "close": {}}));
    has(&editor.error("session/new", new.clone()), &["-32000 no model", "gremio login"]);
    assert!(!world.has("~/.cache/huggingface"));

    let mut editor = Editor::launch(&world, &["--model", "anthropic"], Server::script([]));
    let method = editor.initialize(json!({}))["authMethods"][0]["id"].clone();
    editor.result("authenticate", json!({"methodId": method}));
    has(&editor.error("session/new", new), &["-32000", "ANTHROPIC_API_KEY"]);
    has(&world.gremio(&["acp", "--login"]).exited(2).err, &["name the provider"]);
}

#[test]
fn a_loaded_thread_looks_as_it_did_and_goes_on() {
    let world = World::with(&[("a.txt", "one\n"), ("../other/b.txt", "")]);
    let edit = call("edit", json!({"path": "a.txt", "old": "one", "new": "two"}));
    let mut first = Editor::open(
        &world,
        [edit, task("explore", "look"), read("a.txt"), say("found"), say("Edited.")],
    );
    first.prompt("change it");
    let place = json!({"cwd": world.cwd, "mcpServers": []});
    let mut editor = Editor::start(&world, [say("Again.")]);
    editor.session = first.session.clone();
    has(&editor.error("session/load", place.clone()), &["in use by another gremio"]);
    first.result("session/close", json!({}));
    has(&first.error("session/prompt", prompt("more")), &["is not open"]);

    let listed = editor.result("session/list", json!({"cwd": world.cwd}));
    assert_eq!(each(&listed["sessions"], "title"), ["change it"]);
    assert_eq!(listed["sessions"][0]["sessionId"], editor.session);
    let elsewhere = json!({"cwd": world.path("../other"), "mcpServers": []});
    assert_eq!(editor.result("session/list", elsewhere.clone())["sessions"], json!([]));
    has(&editor.error("session/load", elsewhere), &["belongs to"]);

    editor.result("session/load", place.clone());
    assert_eq!(editor.chunks("user_message_chunk"), "change it");
    assert_eq!(editor.said(), first.said());
    assert_eq!(editor.calls(), first.calls());
    assert_eq!(editor.calls()[0]["content"][0]["oldText"], "one\n");
    editor.seen.clear();
    editor.result("session/resume", place);
    assert_eq!(editor.prompt("again"), "Again.");
    assert!(editor.calls().is_empty());
    has(&editor.shown(), &["change it", "Edited.", "again"]);
}

#[test]
fn sessions_run_side_by_side_in_their_own_folders() {
    let world = World::with(&[("../other/AGENTS.md", "Other rules.")]);
    let sleep = unique_sleep();
    let mut editor = Editor::open(&world, [bash(&sleep), write("b.txt", "b"), say("Wrote.")]);
    let first = editor.session.clone();
    let slow = editor.begin("wait");
    wait_for(|| is_running(&sleep));
    editor.new_session(&world.path("../other"), json!([]));
    assert_eq!(editor.prompt("write"), "Wrote.");
    assert!(world.has("../other/b.txt") && is_running(&sleep));
    has(&editor.shown(), &["Other rules."]);
    editor.result("session/close", json!({"sessionId": first}));
    editor.ends(slow, "cancelled");
    wait_for(|| !is_running(&sleep));
}

#[test]
fn the_editors_servers_are_attached_apps_that_end_with_it() {
    let world = World::new();
    let mut editor = Editor::start(&world, [call("odd_pid", json!({})), say("Done.")]);
    let odd = json!({
        "name": "odd", "command": "node", "args": [node_script("apps", "servers/awkward.js")],
        "env": [{"name": "LOG_FOLDER", "value": world.top}],
    });
    let old = json!({"type": "sse", "name": "old", "url": editor.server.url(), "headers": []});
    editor.new_session(&world.cwd, json!([odd, old]));
    editor.prompt("go");
    has(&editor.said(), &["\"old\" was left out"]);
    let result = texts(&editor.server.received()[1].json(), Some("tool")).remove(0);
    let pid = result.strip_prefix("pid ").unwrap_or_else(|| panic!("{result}")).trim();
    editor.exits(json!({"end": true}));
    wait_for(|| std::fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default().is_empty());
}

#[test]
fn bad_lines_and_requests_do_no_harm() {
    let world = World::new();
    let mut editor = Editor::open(&world, [say("Fine.")]);
    let bytes = b"not json\n\n\xff\xfe\n[]\n{}\n{\"jsonrpc\":\"2.0\",\"id\":\"x\",\"result\":1}\n";
    editor.order(json!({"bytes": bytes.to_vec()}));
    has(&editor.error("no/such", json!({})), &["-32601"]);
    has(&editor.error("session/prompt", json!({"prompt": 7})), &["-32602"]);
    has(&editor.error("session/prompt", prompt(" ")), &["-32602 the prompt is empty"]);
    has(&editor.error("session/new", json!({"cwd": "here", "mcpServers": []})), &["absolute path"]);
    let unknown = json!({"sessionId": "none", "cwd": world.cwd, "mcpServers": []});
    has(&editor.error("session/load", unknown), &["there is no thread `none`"]);
    editor.cancel();
    assert_eq!(editor.prompt("hello"), "Fine.");
}

#[test]
fn the_end_of_input_or_a_signal_closes_the_thread_and_its_processes() {
    for order in [json!({"end": true}), json!({"signal": "SIGTERM"})] {
        let world = World::new();
        let sleep = unique_sleep();
        let hook = json!({
            "hooks": {"SessionEnd": [{"hooks": [{"type": "command", "command": "touch ended"}]}]},
        });
        world.write("~/.claude/settings.json", hook.to_string());
        let mut editor = Editor::open(&world, [bash(&sleep)]);
        editor.begin("wait");
        wait_for(|| is_running(&sleep));
        editor.exits(order);
        wait_for(|| !is_running(&sleep));
        assert!(world.has("ended"));
        let thread = editor.session.as_str().unwrap();
        has(&world.gremio(&["thread", "show", thread]).succeeded().out, &["> Interrupted"]);
    }
}
