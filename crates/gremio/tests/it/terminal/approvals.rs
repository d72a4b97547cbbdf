//! Asking the user to approve a call.

use super::*;

fn world() -> World {
    World::with(&[
        ("~/.config/gremio/gremio.toml", "[permission]\nbash = \"ask\"\nedit = \"ask\""),
        ("a.txt", "one\ntwo\n"),
    ])
}

#[test]
fn an_edit_shows_its_diff_and_a_refusal_carries_its_reason() {
    let edit = || call("edit", json!({"path": "a.txt", "old": "two", "new": "dos"}));
    let world = world();
    let server = Server::script([edit(), edit(), say("Done.")]);
    let mut terminal = world.terminal(&server, &[]);
    terminal.press("go").press(ENTER).wait("Yes, once\n").snapshot("approval");
    terminal.press("4").wait("Why not");
    terminal.press("ask again").press(ENTER).wait("ask again.").wait("Yes, once\n");
    assert_eq!(world.read("a.txt"), "one\ntwo\n");
    terminal.press("1").wait("Done.");
    assert_eq!(world.read("a.txt"), "one\ndos\n");
    has(&requests(&server).results()[0], &["the user refused, saying: ask again"]);
}

#[test]
fn always_covers_what_it_says_for_this_thread_and_no_more() {
    let script = [bash("git status -s"), bash("git status -b"), bash("git log"), say("Done.")];
    let world = world();
    let server = Server::script(script);
    let mut terminal = world.terminal(&server, &[]);
    terminal.press("go").press(ENTER).wait("bash `git status` with any arguments");
    terminal.press("2").wait("bash `git log` with any arguments");
    terminal.press("1").wait("Done.").wait(IDLE);
    terminal.quit();
    let again = |flags| {
        world
            .results(flags, [bash("git status"), bash("git log")])
            .iter()
            .rev()
            .take(2)
            .map(|result| result.contains("Permission refused"))
            .collect::<Vec<_>>()
    };
    assert_eq!(again(&["--continue"]), vec![true, false]);
    assert_eq!(again(&[]), vec![true, true]);
}

#[test]
fn a_long_command_is_shown_whole_and_esc_runs_nothing() {
    let command = format!("touch ran\n{}echo last-line", "echo filler\n".repeat(60));
    let world = world();
    let server = Server::script([bash(&command)]);
    let mut terminal = world.terminal(&server, &[]);
    terminal.press("go").press(ENTER).wait("Yes, once");
    has(&terminal.all(), &[&command]);
    terminal.press(ESC).wait("· interrupted").wait(IDLE);
    assert!(!world.has("ran"));
}

#[test]
fn no_key_of_a_message_answers_an_approval() {
    let world = world();
    let server = Server::script([write("b.txt", "b"), write("c.txt", "c"), say("Done.")]);
    let mut terminal = world.terminal(&server, &[]);
    terminal.press("go").press(ENTER).wait("Yes, once\n");
    terminal.press("version ").wait("An approval is waiting");
    std::thread::sleep(Duration::from_millis(600));
    terminal.press("2").wait("› version 2");
    terminal.press(ENTER).press(ENTER).wait("↳ version 2").wait("Yes, once\n");
    assert!(!world.has("b.txt"));
    terminal.press("1").wait("? write c.txt");
    terminal.press("draft\t").wait("build, then plan");
    terminal.press("\x14").wait("Yes, once\n");
    terminal.press("1").wait("Done.").wait("› draft");
    assert!(world.has("c.txt"));
}
