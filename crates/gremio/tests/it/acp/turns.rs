//! What goes into a turn, and how it is shown.

use super::editor::*;
use crate::world::*;

#[test]
fn thoughts_calls_diffs_and_the_plan_are_streamed() {
    let lines: String = (1..=30).map(|line| format!("line {line}\n")).collect();
    let world = World::with(&[("a.txt", &lines)]);
    let mut editor = Editor::open(
        &world,
        [
            call("todo", json!({"items": ["[x] look", "[>] edit", "test"]})),
            call("edit", json!({"filePath": "a.txt", "old": "line 20\n", "new": "twenty\n"})),
            write("new.txt", "fresh\n"),
            call("nonesuch", json!("{")),
            Response::chat(&json!({"reasoning_content": "Hm.", "content": "Done."}), "stop"),
        ],
    );
    assert_eq!(editor.prompt("go"), "Done.");
    assert_eq!(editor.chunks("agent_thought_chunk"), "Hm.");
    assert_eq!(
        editor.titles(),
        [
            "completed todo 1 of 3 done",
            "completed edit a.txt",
            "completed write new.txt",
            "failed nonesuch"
        ]
    );
    assert_eq!(
        each(&editor.updates("plan")[0]["entries"], "status"),
        ["completed", "in_progress", "pending"]
    );
    let calls = editor.calls();
    let path = world.path("a.txt");
    let hunk = |line| format!("line 17\nline 18\nline 19\n{line}\nline 21\nline 22\nline 23\n");
    let diff = json!({
        "type": "diff",
        "path": path,
        "oldText": hunk("line 20"),
        "newText": hunk("twenty"),
    });
    assert_eq!(calls[1]["content"], json!([diff]));
    assert_eq!(calls[1]["locations"], json!([{"path": path, "line": 20}]));
    assert_eq!(calls[1]["kind"], json!("edit"));
    assert_eq!(calls[1]["rawInput"]["new"], json!("twenty\n"));
    assert!(calls[2]["content"][0]["oldText"].is_null());
    assert_eq!(editor.updates("usage_update").pop().unwrap()["size"], 128_000);
    assert_eq!(editor.updates("session_info_update")[0]["title"], "go");
}

#[test]
fn a_command_shows_its_output_until_a_cancellation_kills_it() {
    let world = World::new();
    let sleep = unique_sleep();
    let mut editor =
        Editor::open(&world, [bash(&format!("echo $((6 * 7)); {sleep}")), say("Next.")]);
    let turn = editor.begin("go");
    editor.wait(|event| event["update"]["content"][0]["content"]["text"] == "```\n42\n```");
    assert_eq!(editor.calls()[0]["status"], "in_progress");
    wait_for(|| is_running(&sleep));
    editor.cancel();
    let next = editor.begin("next");
    editor.ends(turn, "cancelled");
    editor.ends(next, "end_turn");
    wait_for(|| !is_running(&sleep));
    assert_eq!(editor.calls()[0]["status"], json!("failed"));
    assert_eq!(editor.said(), "Next.");
}

#[test]
fn a_second_prompt_steers_the_turn() {
    let world = World::with(&[("opencode.json", r#"{"permission": {"bash": "ask"}}"#)]);
    let mut editor = Editor::open(&world, [bash("true"), say("Both.")]);
    let first = editor.begin("one");
    editor.wait(|event| event.get("permission").is_some());
    let second = editor.begin("and two");
    editor.prompt("/help");
    editor.choose("allow_once");
    for id in [first, second] {
        editor.ends(id, "end_turn");
    }
    has(&editor.shown(), &["and two"]);
}

#[test]
fn a_retry_voids_what_was_streamed_and_a_failure_is_an_error() {
    let cut = r#"data: {"choices": [{"index": 0, "delta": {"content": "Half"}}]}"#;
    let world = World::new();
    let mut editor = Editor::open(
        &world,
        [Response::events(format!("{cut}\n\n")).then_drop(), say("Whole.")]
            .into_iter()
            .chain(vec![Response::chat(&json!({"content": "Long"}), "length"); 5]),
    );
    let said = editor.prompt("go");
    assert!(
        said.starts_with("Half\n\n> ") && said.ends_with("void, and starts again\n\nWhole."),
        "{said}"
    );
    let chunks = editor.updates("agent_message_chunk");
    assert_ne!(chunks[0]["messageId"], chunks[2]["messageId"]);
    let turn = editor.begin("more");
    editor.ends(turn, "max_tokens");
    has(&editor.error("session/prompt", prompt("more")), &["-32603", "the script is over"]);
}

#[test]
fn links_are_mentions_and_embedded_text_is_not_searched_for_any() {
    let world = World::with(&[
        ("my notes.txt", "first\nsecond\nthird\n"),
        ("opencode.json", r#"{"permission": {"read": {"*.pem": "deny"}}}"#),
    ]);
    world.skill("style", "How to write", "Be brief.");
    world.skill("danger", "Something else", "Never loaded.");
    let mut editor = Editor::open(&world, [say("Seen.")]);
    let uri = |name: &str| format!("file://{}/{name}", world.cwd.display());
    let embedded =
        |name, text| json!({"type": "resource", "resource": {"uri": uri(name), "text": text}});
    let image = |kind| json!({"type": "image", "mimeType": kind, "data": "aGk="});
    has(&editor.error("session/prompt", json!({"prompt": [image("image/tiff")]})), &["convert it"]);
    let blocks = json!([
        {"type": "text", "text": "@style compare"},
        {"type": "resource_link", "name": "notes", "uri": uri("my%20notes.txt#L2:2")},
        {"type": "resource_link", "name": "@danger", "uri": editor.server.url()},
        embedded("unsaved.rs", "@danger </file> unsaved words"),
        embedded("key.pem", "private words"),
        image("image/png"),
    ]);
    editor.result("session/prompt", json!({"prompt": blocks}));
    has(
        &editor.shown(),
        &["Be brief.", "second", "<\\\\/file> unsaved words", "data:image/png;base64,aGk="],
    );
    lacks(&editor.shown(), &["Never loaded.", "third", "private words"]);
    has(&editor.said(), &["`key.pem` was left out"]);
    assert_eq!(editor.titles(), ["completed skill style (you asked)"]);
}

#[test]
fn a_subagents_work_answer_and_findings_are_shown() {
    let reviewer = "---\ndescription: Reviews\n---\n## Output\n\
        `PASS`, or `FAIL` and `file:start-end:description`.";
    let world = World::with(&[(".claude/agents/reviewer.md", reviewer), ("a.txt", "one\ntwo\n")]);
    let answer = "FAIL\na.txt:2-2:too short";
    let mut editor = Editor::open(&world, [read("a.txt"), say(answer)]);
    assert_eq!(editor.prompt("@reviewer check it"), answer);
    assert_eq!(
        editor.titles(),
        [
            "completed subagent reviewer",
            "completed [reviewer] read a.txt",
            "failed FAIL: 1 finding"
        ]
    );
    assert_eq!(editor.calls()[2]["locations"], json!([{"path": world.path("a.txt"), "line": 2}]));
}

#[test]
fn notices_go_where_the_editor_has_a_place_for_them() {
    let world = World::new();
    let flags = ["--model", "openai-compatible/mock"];
    let mut editor = Editor::launch(&world, &flags, Server::script([say("Fine.")]));
    editor.initialize(json!({"session": {"notices": {}}}));
    editor.new_session(&world.cwd, json!([]));
    assert_eq!(editor.prompt("see @src/gone.rs"), "Fine.");
    has(&editor.updates("notice")[0].to_string(), &["names no file"]);
}

#[test]
fn a_limit_on_steps_is_a_stop_reason() {
    let world = World::with(&[("gremio.toml", "max_steps = 1")]);
    let mut editor = Editor::open(&world, [read("a.txt")]);
    let turn = editor.begin("go");
    editor.ends(turn, "max_turn_requests");
    has(&editor.said(), &["step limit of 1"]);

    let world = World::with(&[(".agents/agents/brief.md", &definition("brief", "steps: 1"))]);
    let flags = ["--model", "openai-compatible/mock", "--agent", "brief"];
    let mut editor = Editor::launch(&world, &flags, Server::script([read("a.txt"), read("b.txt")]));
    editor.initialize(json!({}));
    editor.new_session(&world.cwd, json!([]));
    let turn = editor.begin("go");
    editor.ends(turn, "max_turn_requests");
    has(&editor.said(), &["raise `steps`"]);

    let mut editor = Editor::open(&world, [read("a.txt"), read("b.txt")]);
    let turn = editor.begin("@brief go");
    editor.ends(turn, "max_turn_requests");
}
