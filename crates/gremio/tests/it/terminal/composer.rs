//! The composer and its menus.

use super::*;

fn world() -> World {
    let world = World::with(&[
        ("src/pedidos.rs", "fn main() {}"),
        ("src/año nuevo.csv", "a,b\n1,2\n"),
        ("ignored.log", ""),
        (".gitignore", "*.log"),
        ("docs/pedidos/tests.md", "# Tests of orders"),
        (".agents/agents/pedidos-reviewer.md", &definition("pedidos-reviewer", "mode: subagent")),
        (".agents/agents/writer.md", &definition("writer", "mode: primary")),
        (".agents/agents/secret.md", &definition("secret", "hidden: true")),
        (
            ".agents/commands/ship.md",
            "---\ndescription: Ships it\nargument-hint: <version>\n---\nShip $1.",
        ),
        ("~/.config/gremio/gremio.toml", "[apps.pedidos-db]\ncommand = \"false\""),
    ]);
    world.skill("~/pedidos", "Reglas de los pedidos", "Valida el total.");
    world
}

#[test]
fn one_menu_holds_everything_and_filters_as_you_type() {
    let world = world();
    let server = counter();
    let mut terminal = world.terminal(&server, &[]);
    terminal.press("mira @pedi").wait("mira @pedi").wait("src/pedidos.rs").snapshot("mention_menu");
    terminal.press("\t").press("y @ano").wait("año nuevo.csv");
    terminal.press("\t").wait("mira @pedidos y @\"src/año nuevo.csv\"");
    terminal.send("", "reply 1.").wait("[@pedidos ×] [@src/año nuevo.csv ×]");
    has(&last_message(&server), &["Valida el total.", "<file path=\"src/año nuevo.csv\" shape>"]);
    has(&terminal.text(), &["◆ skill pedidos · you asked"]);
    terminal.press("@").wait("tab completes");
    terminal.press("secret @ignored").wait("@ignored").wait_gone("tab completes");
}

#[test]
fn a_chip_is_removed_with_backspace() {
    let world = world();
    let server = counter();
    let mut terminal = world.terminal(&server, &[]);
    terminal.send("@pedidos go", "reply 1.");
    // A Backspace right after another key is taken for one that is being held.
    std::thread::sleep(Duration::from_millis(200));
    terminal.press("\x7f").wait("backspace removes it");
    terminal.press("\x7f").wait("detached pedidos").wait_gone("×]").wait(IDLE);
    terminal.send("on", "reply 2.");
    lacks(&requests(&server).last(), &["Valida el total."]);
}

#[test]
fn a_name_that_means_two_things_asks_which() {
    let world = world();
    let server = counter();
    world.write("pedidos/a.txt", "a");
    let mut terminal = world.terminal(&server, &[]);
    terminal.press("see @pedidos now").press(ENTER).wait("Which @pedidos do you mean?");
    terminal.press("2").wait("reply 1.");
    has(&last_message(&server), &["see @file:pedidos now", "a.txt"]);
    lacks(&last_message(&server), &["Valida"]);
    has(&world.run(&["@pedidos"], []).err, &["the skill was taken", "@file:pedidos"]);
}

#[test]
fn verbs_and_commands_share_a_menu_with_their_hints() {
    let world = world();
    let server = counter();
    let mut terminal = world.terminal(&server, &[]);
    terminal.press("/").wait("/threads").snapshot("verb_menu");
    terminal.press("shi").wait("/ship <version>").wait_gone("/threads");
    terminal.press(ENTER).wait("› /ship <version>");
    terminal.send("1.2", "reply 1.");
    assert_eq!(last_message(&server), "Ship 1.2.");
    terminal.press("/shipp").press(ENTER).wait("did you mean `/ship`?").wait("› /shipp");
}

#[test]
fn tab_cycles_the_primary_agents() {
    let world = world();
    let server = counter();
    let mut terminal = world.terminal(&server, &[]);
    for agent in ["plan", "writer", "build", "plan"] {
        terminal.press("\t").wait(&format!("\n{agent} · "));
    }
    terminal.send("go", "reply 1.");
    assert!(!requests(&server).tools(0).contains(&"edit"));
}

#[test]
fn lines_accents_and_wide_characters_are_edited_as_they_look() {
    let world = World::new();
    let server = counter();
    let mut terminal = world.terminal(&server, &[]);
    terminal.press("añe\u{301} 日本🚀x\x7f").wait("🚀").wait_gone("🚀x");
    assert_eq!(terminal.screen().cursor_position().1, 2 + 4 + 6);
    terminal.press("\x7f\x1b[D\x1b[D\x1b[D\x7f\x05\ntwo\\\rthree");
    terminal.send("", "reply 1.");
    assert_eq!(last_message(&server), "añ 日本\ntwo\nthree");
}

#[test]
fn history_outlasts_the_process_and_is_searched() {
    let world = World::new();
    let server = counter();
    world
        .terminal(&server, &[])
        .send("arregla el menú", "reply 1.")
        .send("!echo hola", "\nhola")
        .send("second", "reply 2.")
        .quit();
    let mut terminal = world.terminal(&server, &[]);
    while terminal.press(UP).text().contains(IDLE) {
        std::thread::sleep(Duration::from_millis(10));
    }
    terminal.press("\x03\x12menu").wait("1 of 1");
    terminal.press(ENTER).wait("› arregla el menú").wait_gone("History");
    terminal.press("\x03draft").press(UP).wait("› arregla el menú");
    terminal.press(DOWN).wait("› draft");
}

#[test]
fn a_large_paste_is_folded_sent_whole_and_never_read_for_mentions() {
    let world = world();
    let server = counter();
    let pasted = "@pedidos line\r\n".repeat(500);
    let mut terminal = world.terminal(&server, &[]);
    terminal.press("explain ").paste(&pasted).wait("[Pasted #1");
    assert!(server.received().is_empty());
    terminal.send("", "reply 1.").wait("more lines (ctrl+o)");
    assert_eq!(last_message(&server).matches("@pedidos line").count(), 500);
    lacks(&last_message(&server), &["Valida el total."]);
}

#[test]
fn a_dropped_image_is_sent_as_one() {
    let world = World::new();
    let server = counter();
    world.write("~/my shot.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR");
    let mut terminal = world.terminal(&server, &[]);
    terminal
        .paste(&format!("'{}'", world.text_path("~/my shot.png")))
        .send("what is it?", "reply 1.")
        .wait("◆ image ~/my shot.png");
    has(&last_message(&server), &["data:image/png;base64"]);
}

#[test]
fn the_draft_goes_through_the_editor_and_survives_its_failure() {
    let mut world = World::new();
    let server = counter();
    world.set("EDITOR", "sed -i -e /fail/q1 -e s/draft/final/");
    let mut terminal = world.terminal(&server, &[]);
    terminal.press("a draft\x07").wait("› a final");
    terminal.press(" fail\x07").wait("failed").wait("› a final fail");
}

#[test]
fn a_persons_command_is_shown_to_the_model_but_run_never_reads_one() {
    let world = World::new();
    let server = counter();
    let mut terminal = world.terminal(&server, &[]);
    terminal.send("!echo $((6 * 7)); touch ~/outside; exit 3", "[exit code 3]");
    assert!(server.received().is_empty() && world.has("~/outside"));
    terminal.send("why?", "reply 1.");
    has(&last_message(&server), &["The user ran a command", "42", "why?"]);
    world.run(&["!touch ran"], []).succeeded();
    assert!(!world.has("ran"));
}

#[cfg(feature = "local")]
#[test]
fn once_the_index_is_warm_hints_go_by_meaning() {
    let mut world = World::new();
    let server = Server::with(|_| say("Vale."));
    world.skill(
        "passwords",
        "Reset a forgotten password and unlock the account",
        "Links last an hour.",
    );
    world.skill(
        "shipping",
        "Track parcels and book a courier for the delivery",
        "Pallets go by lorry.",
    );
    world.allow_downloads();
    world.gremio(&["index", "--model", "multilingual"]).succeeded();
    let mut terminal = world.terminal(&server, &[]);
    for sent in 1.. {
        terminal.press("he olvidado mi contraseña y no puedo entrar").press(ENTER);
        wait_for(|| server.received().len() == sent);
        if last_message(&server).contains("- passwords") {
            break;
        }
        assert!(sent < 300, "no hint came");
        std::thread::sleep(Duration::from_millis(500));
    }
}
