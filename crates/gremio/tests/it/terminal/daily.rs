//! The verbs of a day's work: going back, looking back, loops, side questions and the clipboard.

use std::os::unix::fs::PermissionsExt;

use super::*;

#[test]
fn esc_esc_rewinds_a_chosen_turn_and_gives_its_message_back() {
    let world = World::with(&[("a.txt", "old\n")]);
    let script = [
        say("Hello."),
        edit("a.txt", "old", "new\x1b[2J"),
        say("Edited."),
        say("Sure."),
        say("Anew."),
    ];
    let server = Server::script(script);
    let mut terminal = world.terminal(&server, &[]);
    terminal.send("first", "Hello.").send("second", "Edited.").send("third", "Sure.");
    terminal.send("/diff 1", "That turn has no changes.").send("/diff", "a.txt · changed · +1 -1");
    has(&terminal.text(), &["new␛[2J"]);
    terminal.press(ESC).wait("esc again to rewind");
    terminal.press(ESC).wait("1 of 3");
    terminal.press(DOWN).press(ENTER).wait("Rewind to before “second”").wait("Files only");
    terminal.press(ENTER).wait("Rewound 2 turns.").wait("› second");
    assert_eq!(world.read("a.txt"), "old\n");
    terminal.send(" try", "Anew.");
    has(&requests(&server).last(), &["Hello.", "second try"]);
    lacks(&requests(&server).last(), &["Edited.", "third"]);
    terminal.quit();

    let reopened = world.terminal(&server, &["--continue"]);
    lacks(&reopened.wait("Anew.").all(), &["Edited.", "third"]);
}

#[test]
fn a_folders_instructions_leave_with_the_turn_that_reached_it() {
    let world = World::with(&[("web/AGENTS.md", "Use tabs here."), ("web/x", "x")]);
    let script =
        [read("web/x"), say("Read."), say("Hi."), say("Fresh."), read("web/x"), say("Again.")];
    let server = Server::script(script);
    let mut terminal = world.terminal(&server, &[]);
    terminal.send("look", "Read.").send("hello", "Hi.");
    has(&requests(&server).last(), &["Use tabs here."]);
    terminal.press("/rewind 2 talk").press(ENTER).wait("Rewound 2 turns.");
    terminal.send(" elsewhere", "Fresh.");
    lacks(&requests(&server).last(), &["Use tabs here.", "hello"]);
    terminal.send("look", "Again.");
    has(&requests(&server).last(), &["Use tabs here."]);
}

#[test]
fn a_side_question_is_answered_during_a_turn_and_leaves_only_its_cost() {
    let world = World::new();
    let server = Server::script([
        bash("while [ ! -e go ]; do sleep 0.1; done"),
        say("On the side.").costing(0.25),
        say("Finished.").costing(0.5),
        say("Next."),
    ]);
    let mut terminal = world.terminal(&server, &[]);
    terminal.press("the task").press(ENTER).wait("ctrl+b backgrounds");
    terminal.press("/btw what runs").press(ENTER).wait("On the side.");
    has(&requests(&server).last(), &["the task", "[no result yet]", "what runs"]);
    assert_eq!(requests(&server).requests[1]["tool_choice"], "none");
    world.write("go", "");
    terminal.wait("Finished.").wait(IDLE);
    terminal.send("more", "Next.").send("/cost", "400 tokens in").wait("$0.7500");
    lacks(&requests(&server).last(), &["what runs", "On the side."]);
    let threads = world.gremio(&["thread", "list", "--json"]).json();
    assert_eq!(threads["threads"][0]["usage"]["cost"], 0.75);
}

#[test]
fn until_sends_a_failed_check_back_until_it_passes() {
    let world = World::with(&[("a", "old\n")]);
    let server = Server::script([say("Thinking."), edit("a", "old", "new"), say("Fixed.")]);
    let mut terminal = world.terminal(&server, &[]);
    terminal.send("/until cat a; grep -q new a", "The check passed.");
    has(&terminal.all(), &["Round 2 of at most 5"]);
    has(&requests(&server).shown(0), &["Work until this check passes", "<check>", "old"]);
    assert_eq!(server.received().len(), 3);
}

#[test]
fn until_takes_a_task_and_an_agent_and_stops_at_its_limit_or_at_esc() {
    let world =
        World::with(&[(".agents/agents/judge.md", &definition("judge", "output: pass-fail"))]);
    let script = [say("Try."), say("FAIL\na:1-1:not yet"), say("Again."), say("PASS")];
    let server = Server::script(script.into_iter().chain((0..5).map(|_| say("No luck."))));
    let mut terminal = world.terminal(&server, &[]);
    terminal.paste("/until judge\nThe task").send("", "The check passed.");
    has(&requests(&server).shown(1), &["Body of judge.", "Task: The task"]);
    has(&requests(&server).shown(2), &["a:1-1:not yet"]);
    terminal.send("/until exit 1", "still fails after 5 rounds");

    let sleep = unique_sleep();
    terminal.press(&format!("/until {sleep}")).press(ENTER).wait("Checking · esc");
    wait_for(|| is_running(&sleep));
    terminal.press(ESC).wait("the loop was stopped");
    wait_for(|| !is_running(&sleep));
    assert_eq!(server.received().len(), 9);
}

#[test]
fn the_names_that_people_type_work() {
    let apps = r#"{"mcpServers": {"broken": {"command": "false"}, "idle": {"command": "true"}}}"#;
    let mut world =
        World::with(&[(".mcp.json", apps), ("~/bin/pbcopy", "#!/bin/sh\ncat > ~/copied")]);
    let executable = std::fs::Permissions::from_mode(0o755);
    std::fs::set_permissions(world.path("~/bin/pbcopy"), executable).unwrap();
    let path = format!("{}:{}", world.text_path("~/bin"), std::env::var("PATH").unwrap());
    world.set("PATH", &path);
    let server = counter();
    let mut terminal = world.terminal(&server, &["--trust"]);
    terminal.send("/cost", "no tokens yet").send("/plan use @broken", "reply 1.");
    has(&requests(&server).last(), &["plan mode", "use @broken"]);
    terminal.send("/mcp", "idle: starts when needed").wait("broken: failed");
    terminal.send("/copy", "Copied the last answer.");
    assert_eq!(world.read("~/copied"), "reply 1.");
    has(&terminal.bytes(), &["\x1b]52;c;cmVwbHkgMS4=\x07"]);
    terminal.press("/cle").wait("/clear");
    terminal
        .send("", "New thread.")
        .press("/resume")
        .press(ENTER)
        .wait("use @broken")
        .wait("1 of 1");
}
