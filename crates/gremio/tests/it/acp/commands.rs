//! Modes, models, commands and verbs.

use super::editor::*;
use crate::world::*;

fn commands(editor: &Editor) -> Vec<&str> {
    each(&editor.updates("available_commands_update").pop().unwrap()["availableCommands"], "name")
}

#[test]
fn modes_are_primary_agents_and_the_model_is_an_option() {
    let world = World::new();
    let mut editor = Editor::start(&world, [write("a", "1"), say("Could not.")]);
    let opened = editor.new_session(&world.cwd, json!([]));
    assert_eq!(each(&opened["modes"]["availableModes"], "id"), ["build", "plan"]);
    assert_eq!(each(&opened["configOptions"], "currentValue"), ["build", "openai-compatible/mock"]);
    lacks(&opened.to_string(), &["local/"]);
    has(&editor.error("session/set_mode", json!({"modeId": "plam"})), &["did you mean `plan`"]);
    let model = |id: &str| json!({"configId": "model", "value": id});
    has(&editor.error("session/set_config_option", model("local")), &["may need a download"]);
    editor.result("session/set_mode", json!({"modeId": "plan"}));
    let set = editor.result("session/set_config_option", model("openai-compatible/other"));
    assert_eq!(each(&set["configOptions"], "currentValue"), ["plan", "openai-compatible/other"]);
    editor.prompt("write it");
    assert_eq!(editor.server.received()[0].json()["model"], "other");
    assert!(!world.has("a") && editor.calls()[0]["status"] == "failed");
    assert_eq!(editor.prompt("/agent build"), "The agent is build.");
    assert_eq!(editor.updates("current_mode_update").pop().unwrap()["currentModeId"], "build");
}

#[test]
fn commands_follow_the_catalog() {
    let world = World::with(&[
        (".claude/commands/export.md", "---\nargument-hint: <what>\n---\nShip $ARGUMENTS now."),
        (".agents/skills/inner/SKILL.md", &definition("inner", "user-invocable: false")),
    ]);
    let mut editor = Editor::open(&world, [say("Shipped.")]);
    editor.prompt("/export cheese");
    has(&editor.shown(), &["Ship cheese now."]);
    let listed = commands(&editor).join(" ");
    has(&listed, &["compact", "gremio:export", "trust help export"]);
    lacks(&listed, &["inner", "new", "threads", "fork", "quit"]);
    has(&json!(editor.seen).to_string(), &[r#""hint":"<what>""#]);
    world.skill("fresh", "Just written", "Body.");
    editor.wait(|event| event["update"]["availableCommands"].to_string().contains("Just written"));
    has(&editor.error("session/prompt", prompt("/frsh")), &["did you mean `/fresh`"]);
}

#[test]
fn thousands_of_skills_make_a_bounded_list_and_all_still_run() {
    let world = World::with(&[(".claude/commands/zip.md", "Zip it.")]);
    for number in 0..2000 {
        world.skill(&format!("s{number:04}"), "One of many", &format!("Body {number}."));
    }
    let mut editor = Editor::open(&world, [say("Ran.")]);
    editor.prompt("/s1999");
    has(&editor.shown(), &["Body 1999."]);
    let listed = commands(&editor);
    assert!(listed.len() < 540 && listed.contains(&"zip") && !listed.contains(&"s1999"));
    has(&editor.prompt("/skills"), &["- `/skills @s0000` on", "more."]);
}

#[test]
fn an_editor_rewinds_diffs_plans_and_asks_on_the_side() {
    let world = World::new();
    let script = [write("a", "1\n"), say("Wrote."), say("On the side."), say("A plan.")];
    let mut editor = Editor::open(&world, script);
    editor.prompt("write it");
    has(&editor.prompt("/diff"), &["```diff\ndiff --git a/a b/a", "+1\n```"]);
    has(&editor.prompt("/btw why"), &["On the side."]);
    has(&editor.prompt("/rewind"), &["- `/rewind 1` write it: ", "1 file changed"]);
    has(&editor.prompt("/rewind 1"), &["- `/rewind 1 talk` Talk only"]);
    has(&editor.prompt("/rewind 1 both"), &["Removed a.", "Rewound 1 turn.", "write it"]);
    has(&editor.prompt("/plan think"), &["A plan."]);
    has(&editor.shown(), &["plan mode", "think"]);
    lacks(&editor.shown(), &["write it", "On the side."]);
    assert_eq!(editor.updates("current_mode_update").pop().unwrap()["currentModeId"], "plan");
    has(&editor.prompt("/cost"), &["400 tokens in"]);
    has(&editor.prompt("/until true"), &["is for the terminal interface"]);
}

#[test]
fn verbs_answer_in_markdown() {
    let world = World::new();
    let mut editor = Editor::open(&world, [write("a", "1"), say("Wrote."), say("Still here.")]);
    has(&editor.error("session/prompt", prompt("/undo")), &["nothing has been said"]);
    editor.prompt("write");
    has(&editor.prompt("/context"), &["| Kind | Name | Tokens |", "| system |"]);
    has(&editor.prompt("/agent"), &["- `/agent build` **(current)**"]);
    has(&editor.prompt("/help"), &["- `/compact [what to keep]`"]);
    has(&editor.prompt("/rename Better"), &["Renamed to Better."]);
    assert_eq!(editor.updates("session_info_update").pop().unwrap()["title"], "Better");
    has(&editor.prompt("/undo"), &["Removed a."]);
    for verb in ["/new", "/threads", "/fork", "/quit"] {
        has(&editor.prompt(verb), &["the editor starts"]);
    }
    has(&editor.prompt("/voice"), &["is for the terminal interface", "dictation"]);
    editor.prompt("go on");
    has(&editor.shown(), &["Wrote."]);
}
