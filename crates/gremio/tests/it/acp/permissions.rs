//! Permission requests, and trust.

use super::editor::*;
use crate::world::*;

fn asking() -> World {
    World::with(&[("opencode.json", r#"{"permission": {"bash": "ask", "edit": "ask"}}"#)])
}

#[test]
fn once_always_and_reject() {
    let world = asking();
    let script =
        [write("a", "1\n"), write("b", "2\n"), write("c", "3\n"), bash("touch d"), say("Done.")];
    let mut editor = Editor::open(&world, script);
    let turn = editor.begin("go");
    let question = editor.choose("allow_once");
    assert_eq!(each(&question["options"], "optionId"), ["once", "always", "project", "reject"]);
    assert_eq!(question["toolCall"]["content"][0]["newText"], "1\n");
    assert_eq!(question["toolCall"]["toolCallId"], editor.calls()[0]["toolCallId"]);
    has(&editor.choose("allow_always")["options"].to_string(), &["edit in the project"]);
    assert_eq!(editor.choose("reject_once")["toolCall"]["title"], "touch d");
    editor.ends(turn, "end_turn");
    assert_eq!(["a", "b", "c", "d"].map(|file| world.has(file)), [true, true, true, false]);
    assert_eq!(editor.titles()[3], "failed touch d");
    has(&editor.shown(), &["the user said no"]);
}

#[test]
fn a_subagent_asks_too_and_only_an_offered_answer_allows() {
    let world = asking();
    let mut editor =
        Editor::open(&world, [task("general", "do it"), bash("touch a"), bash("touch b")]);
    let turn = editor.begin("go");
    assert_eq!(editor.question()["toolCall"]["title"], "[general] touch a");
    editor.order(json!({"outcome": {"outcome": "selected", "optionId": "whatever"}}));
    editor.question();
    editor.order(json!({"outcome": {"outcome": "cancelled"}}));
    editor.ends(turn, "cancelled");
    assert!(!world.has("a") && !world.has("b"));
    assert!(editor.calls().iter().all(|call| call["status"] == "failed"));
}

#[test]
fn a_cancellation_needs_no_answer_to_an_open_question() {
    let world = asking();
    let mut editor = Editor::open(&world, [bash("touch a"), say("Next.")]);
    let turn = editor.begin("go");
    editor.question();
    editor.cancel();
    editor.ends(turn, "cancelled");
    editor.order(json!({"outcome": {"outcome": "selected", "optionId": "once"}}));
    assert_eq!(editor.prompt("next"), "Next.");
    assert!(!world.has("a"));
}

#[test]
fn trust_is_asked_for_and_the_session_keeps_its_thread() {
    let hook = json!({
        "hooks": {
            "UserPromptSubmit": [{"hooks": [{"type": "command", "command": "touch hooked"}]}],
        },
    });
    let world = World::with(&[(".claude/settings.json", &hook.to_string())]);
    let mut editor = Editor::open(&world, [say("Hello.")]);
    for (answer, is_trusted) in [("reject_once", false), ("allow_always", true)] {
        let turn = editor.begin("/trust");
        has(&editor.choose(answer)["toolCall"].to_string(), &["touch hooked"]);
        editor.ends(turn, "end_turn");
        assert_eq!(
            world.gremio(&["trust", "--show", "--json"]).json()["powers"][0]["trusted"],
            is_trusted
        );
    }
    has(&editor.said(), &["see `/trust`"]);
    assert_eq!(editor.prompt("hi"), "Hello.");
    assert!(world.has("hooked"));
    assert_eq!(
        editor.result("session/list", json!({}))["sessions"][0]["sessionId"],
        editor.session
    );
}

#[test]
fn an_editor_hears_of_unenforced_restrictions_and_cannot_bring_a_denied_app() {
    let policy = json!({"availableModels": ["opus"], "deniedMcpServers": [{"serverName": "mail"}]});
    let world = World::with(&[("../org/claude-code/managed-settings.json", &policy.to_string())]);
    let mut editor = Editor::start(&world, [say("Hello.")]);
    let mail = json!({"name": "mail", "command": "/bin/true", "args": [], "env": []});
    editor.new_session(&world.cwd, json!([mail]));
    editor.prompt("hello");
    let expected =
        ["cannot enforce `availableModels`", "`mail` is switched off by `deniedMcpServers`"];
    has(&editor.said(), &expected);
    lacks(&editor.server.received()[0].json().to_string(), &["app_search"]);
}
