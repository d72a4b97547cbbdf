//! The model's questions and plans, in editors with forms and without.

use super::editor::*;
use crate::world::*;

fn ask() -> Response {
    let questions = json!([
        {"question": "Database?", "options": ["SQLite", "Postgres"]},
        {"question": "Parts?", "options": ["Web", "API"], "multiple": true},
    ]);
    call("question", json!({"questions": questions}))
}

#[test]
fn questions_are_a_form_that_may_be_filled_in_declined_or_cancelled() {
    let world = World::new();
    let server = Server::script([ask(), ask(), ask()]);
    let mut editor = Editor::launch(&world, &["--model", "openai-compatible/mock"], server);
    editor.initialize(json!({"elicitation": {"form": {}}}));
    editor.new_session(&world.cwd, json!([]));
    let turn = editor.begin("go");
    let content = json!({"q0_choice": "1", "q1_choice": ["0", "1"], "q1_words": "a CLI"});
    let accept = json!({"action": "accept", "content": content});
    for response in [accept, json!({"action": "decline"}), json!({"action": "cancel"})] {
        let form = editor.wait(|event| event.get("form").is_some());
        editor.seen.retain(|event| *event != form);
        let fields = &form["form"]["requestedSchema"]["properties"];
        assert_eq!(each(&fields["q0_choice"]["oneOf"], "title"), ["SQLite", "Postgres"]);
        editor.order(json!({"form": response}));
    }
    editor.ends(turn, "cancelled");
    has(&editor.shown(), &["The user: Postgres", "The user: Web; API; a CLI", "(no answer"]);
}

#[test]
fn without_forms_the_next_prompt_answers() {
    let world = World::new();
    let mut editor = Editor::open(&world, [ask(), say("Good.")]);
    has(&editor.prompt("go"), &["Database?\n\n1. SQLite\n2. Postgres", "Reply by number"]);
    has(&editor.prompt("2, and 1"), &["Good."]);
    has(&editor.shown(), &["2. Postgres", "2, and 1"]);
}

#[test]
fn an_approved_plan_switches_the_mode_and_is_built() {
    let world = World::new();
    let present = || call("ExitPlanMode", json!({"plan": "Write `a`."}));
    let script = [present(), say("Waiting."), present(), write("a", "1\n"), say("Built.")];
    let mut editor = Editor::open(&world, script);
    editor.result("session/set_mode", json!({"modeId": "plan"}));
    let turn = editor.begin("plan it");
    let question = editor.choose("reject_once");
    assert_eq!(question["toolCall"]["kind"], "switch_mode");
    assert_eq!(question["toolCall"]["content"][0]["content"]["text"], "Write `a`.");
    editor.ends(turn, "end_turn");
    has(&editor.shown(), &["did not approve"]);

    let turn = editor.begin("go ahead");
    editor.choose("allow_once");
    editor.ends(turn, "end_turn");
    assert!(world.has("a"));
    assert_eq!(editor.updates("current_mode_update").last().unwrap()["currentModeId"], "build");
}
