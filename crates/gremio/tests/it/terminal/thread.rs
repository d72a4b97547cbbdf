//! How a thread's turns are shown.

use super::*;

const ANSWER: &str = "## Hecho\n\nAñadí **total** en `pedido.py`:\n\n```python\n\
    def total(lines):\n    return sum(lines)\n```\n\n- uno\n- dos\n";

#[test]
fn a_turn_is_printed_with_folded_calls_diffs_and_markdown() {
    let world = World::with(&[("pedido.py", "import os\n\ndef total(lines):\n    return 0\n")]);
    world.skill("style", "Styles", "Use spaces.");
    let edit =
        call("edit", json!({"path": "pedido.py", "old": "return 0", "new": "return sum(lines)"}));
    let server = Server::script([
        load("style"),
        read("pedido.py"),
        bash("seq 9; exit 1"),
        edit,
        read("none"),
        say(ANSWER).in_chunks_of(7),
    ]);
    let mut terminal = world.terminal(&server, &[]);
    terminal.send("añade el total", "1 file changed");
    let screen = terminal.screen();
    let row = screen.rows(0, 80).position(|text| text.starts_with("def total")).unwrap() as u16;
    assert_ne!(screen.cell(row, 0).unwrap().fgcolor(), vt100::Color::Default);
    let text = terminal.all();
    terminal.snapshot("turn");
    terminal.press("\x0fg").wait("Thread build").wait("import os");
    terminal.press("q").wait(IDLE);
    assert_eq!(terminal.all(), text);
}

#[test]
fn a_long_answer_goes_to_the_scrollback_once() {
    let lines: Vec<String> = (0..200).map(|at| format!("line {at}")).collect();
    let deltas = lines.iter().map(
        |line| json!({"choices": [{"index": 0, "delta": {"content": format!("{line}\n\n")}}]}),
    );
    let end = json!({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]});
    let stream: String = deltas.chain([end]).map(|chunk| format!("data: {chunk}\n\n")).collect();
    let world = World::new();
    let server = Server::script([Response::events(stream + "data: [DONE]\n\n").in_chunks_of(64)]);
    let all = world.terminal(&server, &[]).send("go", "line 199").all();
    assert_eq!(all.lines().filter(|line| line.starts_with("line ")).collect::<Vec<_>>(), lines);
    assert_eq!(all.matches("Ask anything").count(), 1);
}

#[test]
fn a_subagent_is_live_and_its_transcript_opens() {
    let reviewer =
        "---\ndescription: Reviews\nmode: subagent\n---\nReview.\n\n## Output\n\nPASS or FAIL";
    let world =
        World::with(&[(".agents/agents/reviewer.md", reviewer), ("a.txt", "first line\n2\n")]);
    let wait = bash("until [ -e go ]; do sleep 0.05; done");
    let server = Server::script([read("a.txt"), wait, say("FAIL\na.txt:1-2:It says too little")]);
    let mut terminal = world.terminal(&server, &[]);
    terminal.press("@reviewer check it").press(ENTER).wait("1 call (ctrl+o)").wait("bash until");
    lacks(&terminal.text(), &["first line"]);
    terminal.press("\x0f").wait("Subagent 1 of 1: reviewer").wait("first line");
    world.write("go", "");
    terminal.wait("It says too little");
    terminal.press(ESC).wait(IDLE).snapshot("verdict");
    terminal.quit();
    world.terminal(&server, &["--continue"]).press("\x0f\t").wait("first line");
}

#[test]
fn typing_steers_a_turn_and_the_checklist_and_output_are_live() {
    let world = World::new();
    let todo = call("todo", json!({"items": ["[x] look", "[>] build", "[ ] test"]}));
    let server = Server::script([
        todo,
        bash("echo compil$((1))ng; until [ -e go ]; do sleep 0.05; done"),
        say("In Spanish, then."),
    ]);
    let mut terminal = world.terminal(&server, &[]);
    terminal.press("go").press(ENTER).wait("▸ build").wait("  compil1ng");
    terminal.press("en español").press(ENTER).wait("↳ en español (waiting)");
    world.write("go", "");
    terminal.wait("In Spanish, then.").wait(IDLE).wait_gone("(waiting)");
    assert_eq!(server.received().len(), 3);
    assert_eq!(last_message(&server), "en español");
    requests(&server).assert_each_request_extends_the_last();
}

#[test]
fn esc_interrupts_and_gives_back_what_was_waiting() {
    let world = World::new();
    let sleep = unique_sleep();
    let server = Server::script([bash(&sleep), say("Again.")]);
    let mut terminal = world.terminal(&server, &[]);
    terminal.press("go").press(ENTER);
    wait_for(|| is_running(&sleep));
    terminal.press("later").press(ENTER).wait("(waiting)");
    terminal.press("\x1b").wait("· interrupted").wait("› later").wait_gone("Working");
    wait_for(|| !is_running(&sleep));
    assert_eq!(server.received().len(), 1);
    terminal.send("", "Again.");
}

#[test]
fn a_providers_failure_is_shown_and_the_thread_goes_on() {
    let world = World::new();
    let refusal = Response::json(401, &json!({"error": {"message": "bad key"}}));
    let server = Server::script([refusal, say("Better.")]);
    world.terminal(&server, &[]).send("go", "bad key").send("again", "Better.");
}

#[test]
fn after_a_crash_the_unfinished_command_and_the_subagents_are_shown() {
    let world = World::new();
    let sleep = unique_sleep();
    let server = Server::script([task("explore", "look around"), say("Nothing."), bash(&sleep)]);
    let mut terminal = world.terminal(&server, &[]);
    terminal.press("go").press(ENTER);
    wait_for(|| is_running(&sleep));
    terminal.signal(rustix::process::Signal::KILL);
    terminal.exit_code();
    let text = world.terminal(&server, &["--continue"]).text();
    has(&text, &["▸ explore look around · 0 calls", &format!("stopped during `bash {sleep}`")]);
}
