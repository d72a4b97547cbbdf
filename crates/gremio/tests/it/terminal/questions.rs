//! The model's questions, its plans, and calling a person who looks elsewhere.

use super::*;

fn which() -> Response {
    call("question", json!({"question": "Which database?", "options": ["SQLite", "Postgres"]}))
}

fn present(plan: &str) -> Response {
    call("present_plan", json!({"plan": plan}))
}

#[test]
fn one_choice_several_and_free_text() {
    let options = json!([{"label": "Web", "description": "a \u{1b}[2J page"}, {"label": "API"}]);
    let ask = json!({"questions": [
        {"question": "Parts?", "header": "Parts", "options": options, "multiSelect": true},
        {"question": "First?", "header": "First", "options": options, "multiSelect": false},
        {"question": "Name?", "header": "Name", "options": []},
    ]});
    let world = World::new();
    let server = Server::script([which(), call("AskUserQuestion", ask), say("Done.")]);
    let mut terminal = world.terminal(&server, &[]);
    terminal.press("go").press(ENTER).wait("3. Something else");
    terminal.press("2").press(ENTER).wait("· Which database? Postgres").wait("Parts? (1 of 3)");
    terminal.wait("1. [ ] Web: a ␛[2J page");
    terminal.press("21").wait("1. [x] Web").wait("2. [x] API");
    terminal.press(ENTER).wait("First? (2 of 3)");
    terminal.press("neither 1").wait("› neither 1");
    terminal.press(ENTER).wait("Name? (3 of 3)");
    terminal.press("2 tiendas").press(ENTER).wait("Done.").wait(IDLE);

    let run = requests(&server);
    has(&run.results()[0], &["The user: Postgres"]);
    has(&run.results()[1], &["The user: Web; API", "The user: neither 1", "The user: 2 tiendas"]);
    run.assert_each_request_extends_the_last();
}

#[test]
fn words_that_start_with_a_digit_choose_nothing_and_a_typed_yes_approves_a_plan() {
    let world = World::new();
    let plan = || call("present_plan", json!({"plan": "1. Write a"}));
    let server = Server::script([plan(), plan(), write("a", ""), say("Done.")]);
    let mut terminal = world.terminal(&server, &["--agent", "plan"]);
    terminal.press("go").press(ENTER).wait("Build this plan?");
    terminal.press("1. is wrong").wait("› 1. is wrong");
    terminal.press(ENTER);
    wait_for(|| server.received().len() == 2);
    terminal.wait("Change it");
    has(&requests(&server).results()[0], &["1. is wrong"]);
    assert!(!world.has("a"));
    terminal.press("Sí, adelante").press(ENTER).wait("Done.");
    assert!(world.has("a"));
}

#[test]
fn a_paste_that_comes_back_still_mentions_nothing() {
    let world = World::with(&[("~/diary", "planted")]);
    let server = counter();
    let mut terminal = world.terminal(&server, &[]);
    terminal.paste(&"x @!~/diary y\n".repeat(13)).send("", "reply 1.");
    terminal.press("/rewind 1 both").press(ENTER).wait("Rewound 1 turn").wait("[Pasted #");
    terminal.send("", "reply 2.").quit();
    let mut terminal = world.terminal(&server, &[]);
    wait_for_recall(&mut terminal);
    terminal.send("", "reply 3.");
    lacks(&format!("{:?}", requests(&server).requests), &["planted"]);
}

/// The history is read in the background.
fn wait_for_recall(terminal: &mut Terminal) {
    for _ in 0..400 {
        if terminal.text().contains("[Pasted #") {
            return;
        }
        terminal.press(UP);
        std::thread::sleep(Duration::from_millis(100));
    }
    panic!("nothing was recalled:\n{}", terminal.text());
}

#[test]
fn a_question_waits_behind_a_draft_and_escape_interrupts() {
    let world = World::new();
    let wait = bash("until [ -e go ]; do sleep 0.05; done");
    let server = Server::script([wait, which(), say("Next.")]);
    let mut terminal = world.terminal(&server, &[]);
    terminal.press("go").press(ENTER).wait("until [ -e go ]");
    terminal.press("draft").wait("› draft");
    world.write("go", "");
    terminal.wait("A question is waiting");
    terminal.press("1").wait("› draft1");
    terminal.press("\x14").wait("2. Postgres");
    terminal.press(ESC).wait("interrupted").wait_gone("2. Postgres");
    terminal.press(ENTER).wait("Next.");
    has(&requests(&server).results()[1], &["who did not answer"]);
}

#[test]
fn a_question_lapses_when_gremio_is_killed() {
    let world = World::new();
    let server = Server::script([which(), say("Next.")]);
    let mut terminal = world.terminal(&server, &[]);
    terminal.press("go").press(ENTER).wait("2. Postgres");
    drop(terminal);
    let mut terminal = world.terminal(&server, &["--continue"]);
    terminal.wait("stopped before you answered: Which database?");
    terminal.send("Postgres", "Next.");
}

#[test]
fn a_plan_is_amended_then_built_and_the_thread_stays_with_build() {
    let world = World::new();
    let script = [
        present("# Plan\n\nWrite `a`."),
        present("Write `b`."),
        write("b", "1\n"),
        say("Built."),
        write("c", "2\n"),
        say("More."),
    ];
    let server = Server::script(script);
    let mut terminal = world.terminal(&server, &["--agent", "plan"]);
    terminal.press("adelante").press(ENTER).wait("Build this plan?").wait("Write ");
    terminal.press("call it b").press(ENTER).wait("plan? call it b").wait("1. Yes");
    assert!(!world.has("b"));
    terminal.press(ENTER).wait("Built.").wait("1 file changed").wait(IDLE).wait("\nbuild · ");
    assert_eq!(world.read("b"), "1\n");

    let run = requests(&server);
    assert!(run.tools(1).contains(&"present_plan") && !run.tools(1).contains(&"write"));
    assert!(!run.tools(2).contains(&"present_plan") && run.tools(2).contains(&"write"));
    lacks(&run.shown(2), &["You are in plan mode"]);
    has(&run.shown(2), &["from `plan` to `build`. You can now edit files."]);
    terminal.press("/undo").press(ENTER);
    wait_for(|| !world.has("b"));
    terminal.send("more", "More.");
    assert!(world.has("c"));
}

#[test]
fn after_tab_the_model_is_told() {
    let world = World::new();
    let server = counter();
    let mut terminal = world.terminal(&server, &[]);
    terminal.send("one", "reply 1.").press("\t").wait("\nplan · ");
    terminal.send("two", "reply 2.");
    has(&last_message(&server), &["from `build` to `plan`. You cannot edit files."]);
}

#[test]
fn headless_nobody_answers_even_with_yes() {
    let world = World::new();
    let run = world.run(&["--yes", "go"], [which(), say("I assumed SQLite.")]).succeeded();
    assert!(!run.tools(0).contains(&"question"));
    has(&run.results()[0], &["Nobody can answer", "what you assumed"]);

    let script = [call("ExitPlanMode", json!({"plan": "Write `a`."})), write("a", "")];
    let run = world.run(&["--yes", "--agent", "plan", "go"], script).succeeded();
    assert_eq!(run.out.trim(), "Write `a`.");
    assert!(run.requests.len() == 1 && !world.has("a"));
}

#[test]
fn a_person_is_called_unless_they_are_looking() {
    let mut world = World::new();
    world.set("KITTY_WINDOW_ID", "1");
    let server = Server::script([say("One."), which(), say("Two \x1b]0;x\x07."), say("Three.")]);
    let mut terminal = world.terminal(&server, &[]);
    terminal.press(FOCUS_IN).send("one", "One.");
    lacks(&terminal.bytes(), &["\x07"]);

    terminal.press(FOCUS_OUT).press("two").press(ENTER).wait("2. Postgres");
    has(&terminal.bytes(), &["\x1b[?1004h", "\x1b]9;gremio: Which database?\x07\x07"]);
    terminal.press("1").press(ENTER).wait("Two ").wait(IDLE);
    has(&terminal.bytes(), &["\x1b]9;gremio: Two ␛]0,x␇.\x07\x07"]);
    terminal.quit();
    wait_for(|| terminal.bytes().contains("\x1b[?1004l"));

    world.write("gremio.toml", "notifications = false\n");
    let mut terminal = world.terminal(&server, &[]);
    terminal.send("three", "Three.");
    lacks(&terminal.bytes(), &["\x07"]);
}

#[test]
fn a_checklist_makes_way_for_a_question_and_goes_when_it_is_finished() {
    let world = World::with(&[("~/.config/gremio/gremio.toml", "[permission]\nbash = \"ask\"")]);
    let todo = |item: &str| call("todo", json!({"items": [item]}));
    let wait = |file: &str| bash(&format!("until [ -e {file} ]; do sleep 0.05; done"));
    let server = Server::script([todo("[>] polish"), wait("a"), todo("[x] polish"), wait("b")]);
    let mut terminal = world.terminal(&server, &[]);
    terminal.press("go").press(ENTER).wait("1. Yes, once");
    lacks(&terminal.text(), &["polish"]);
    terminal.press("1").wait("▸ polish");
    world.write("a", "");
    terminal.wait("-e b").wait("1. Yes, once");
    terminal.press("1").wait("ctrl+b backgrounds");
    lacks(&terminal.text(), &["polish"]);
    terminal.press(ESC).wait("interrupted");
}
