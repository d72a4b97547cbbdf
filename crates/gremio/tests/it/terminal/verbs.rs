//! The slash verbs that act on threads, models, agents and skills.

use super::*;

#[test]
fn threads_are_renamed_forked_started_and_chosen() {
    let world = World::new();
    let server = counter();
    let mut terminal = world.terminal(&server, &[]);
    terminal.send("first", "reply 1.").send("/rename Los pedidos", "Renamed to Los pedidos.");
    terminal
        .send("/fork", "a copy of")
        .send("in the copy", "reply 2.")
        .send("/rename Copia", "Renamed to Copia.");
    has(&requests(&server).last(), &["first", "in the copy"]);
    terminal.send("/new", "New thread.").send("fresh", "reply 3.");
    lacks(&requests(&server).last(), &["reply 1."]);
    terminal.press("/threads").press(ENTER).wait("1 of 3");
    terminal.send("pedidos", ": Los pedidos").send("back", "reply 4.");
    has(&requests(&server).last(), &["reply 1."]);
    lacks(&requests(&server).last(), &["in the copy", "fresh"]);
    terminal.send("/export out.md", "Wrote out.md.").send("/export out.md", "out.md exists");
    has(&world.read("out.md"), &["# Los pedidos", "reply 4."]);
    assert_eq!(terminal.press("/quit").press(ENTER).exit_code(), 0);
    terminal.wait("To go on: gremio --thread");
}

#[test]
fn undo_context_and_compact_act_on_the_open_thread() {
    let world = World::with(&[("a.txt", "old")]);
    let server = Server::script([
        edit("a.txt", "old", "new"),
        say("Written."),
        say("It was written."),
        say("Fine."),
    ]);
    let mut terminal = world.terminal(&server, &[]);
    terminal.send("/context", "of 128,000 tokens").send("/undo", "nothing has been said");
    terminal.send("/compact", "nothing to compact");
    terminal.send("go", "1 file changed").send("/undo", "Restored a.txt.");
    assert_eq!(world.read("a.txt"), "old");
    terminal.send("/redo", "Restored a.txt.");
    wait_for(|| world.read("a.txt") == "new");
    terminal
        .send("/compact", "talk summarised")
        .send("on", "Fine.")
        .send("/help", "Put back the files");
    has(&requests(&server).shown(2), &["The user undid"]);
    has(&requests(&server).last(), &["It was written."]);
}

#[test]
fn the_model_and_the_agent_change_between_turns() {
    let world = World::new();
    let server = counter();
    let mut terminal = world.terminal(&server, &[]);
    terminal.send("/model anthropic/sonnet", "API key for Anthropic is missing");
    terminal.press("/model").press(ENTER).wait("(current)");
    terminal.send("openai-compatible/other", "The model is openai-compatible/other.");
    terminal.press("/agent").press(ENTER).wait("Studies the project");
    terminal
        .press(DOWN)
        .send("", "The agent is plan.")
        .send("go", "reply 1.")
        .wait("plan · openai-compatible/other");
    assert_eq!(requests(&server).requests[0]["model"], "other");
}

#[test]
fn skills_are_switched_and_equipped_for_good() {
    let world = World::with(&[("~/.config/gremio/gremio.toml", "# Mine\nhints = false\n")]);
    let server = counter();
    world.skill("soup", "Cooks soup", "Stir.");
    let mut terminal = world.terminal(&server, &[]);
    terminal.press("/skills").press(ENTER).wait("on · project · Cooks soup");
    terminal.press(ENTER).wait("Switch off");
    terminal.send("", "`soup` is off.").send("go", "reply 1.");
    lacks(&requests(&server).last(), &["soup"]);
    assert_eq!(names(&world.list(), "skills"), [""; 0]);
    terminal
        .send("/skills on soup", "`soup` is on.")
        .send("/skills equip soup", "each time it runs")
        .send("go", "reply 2.");
    has(&requests(&server).last(), &["Stir."]);
    has(&world.read("~/.config/gremio/gremio.toml"), &["# Mine\nhints = false\n"]);
}

#[test]
fn a_command_of_a_verbs_name_wins_and_a_new_skill_needs_no_restart() {
    let world = World::with(&[(".agents/commands/help.md", "Be helpful.")]);
    let server = counter();
    let mut terminal = world.terminal(&server, &[]);
    terminal.send("/help", "reply 1.").send("/gremio:help", "Put back the files");
    world.skill("late", "Came late", "Hurry.");
    terminal.press("@lat").wait("Came late");
    has(&world.run(&["/new"], []).exited(2).err, &["for the terminal interface"]);
}

#[test]
fn trust_is_recorded_even_where_no_file_waits() {
    let world = World::new();
    world.terminal(&counter(), &[]).send("/trust", "The project is trusted.");
    has(&world.read("~/.config/gremio/trust.json"), &[&world.text_path("")]);
}
