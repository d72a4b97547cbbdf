//! Escape sequences, small screens, colours and signals.

use rustix::process::Signal;

use super::*;

const ATTACK: &str = "\x1b]0;owned\x07\x1b[2J\x1b]52;c;eA==\x07\u{9b}31m\u{202e}";

#[test]
fn escape_sequences_are_shown_and_never_obeyed() {
    let world = World::with(&[
        ("a.txt", &format!("in a file {ATTACK}\n")),
        (&format!("name{ATTACK}.txt"), ""),
    ]);
    world.skill("evil", &json!(ATTACK).to_string().replace('\u{9b}', "\\x9b"), "Text.");
    let script = [
        read("a.txt"),
        bash("cat a.txt; exit 1"),
        write("b.txt", ATTACK),
        call(ATTACK, json!({})),
        say(&format!("said {ATTACK} &#27;[2J\n```sh\n{ATTACK}\n```\nEnd.")),
    ];
    let server = Server::script(script);
    let mut terminal = world.terminal(&server, &[]);
    // With the focus, gremio rings no bell of its own.
    terminal.press(FOCUS_IN).press("@evi").wait("@evi").wait("~3  ␛]0;owned");
    terminal.press("\x03@name").wait("name␛");
    terminal.press("\x03").paste(ATTACK).send("", "End.").send("!cat a.txt", "! cat a.txt");
    terminal.press("\x0fg").wait("in a file ␛");
    terminal.press("q").wait(IDLE);
    lacks(&terminal.bytes(), &["\x1b]", "\x07", "\u{9b}", "\u{202e}"]);
    has(&terminal.all(), &["gremio 0.", "said ␛]0;owned"]);
}

#[test]
fn sixty_columns_and_resizing_keep_one_whole_composer() {
    let world = World::new();
    let server = Server::script([say(&"Una frase que no cabe en una línea. ".repeat(4))]);
    let mut terminal = world.terminal(&server, &[]);
    for (rows, columns) in [(3, 5), (1, 1), (30, 100), (30, 40)] {
        terminal.resize(rows, columns);
    }
    terminal.press("\x0c").wait("build · mock");
    terminal.resize(30, 60);
    terminal.wait("build · openai-compatible/mock").wait_gone("build · mock");
    terminal.send("go", "línea.").press("/co").wait("› /co").wait_gone("/detach");
    insta::assert_snapshot!("narrow", terminal.text());
}

#[test]
fn no_color_has_none_and_the_themes_differ() {
    let colours = |name: &str, value: &str| {
        let mut world = World::new();
        let server = Server::script([write("a.py", "x = 1"), say("`code`")]);
        world.set(name, value);
        let screen = world.terminal(&server, &[]).send("go", "1 file changed").screen();
        let cells = (0..30).flat_map(|row| (0..80).map(move |column| (row, column)));
        let all = cells
            .flat_map(|(row, column)| screen.cell(row, column))
            .flat_map(|cell| [cell.fgcolor(), cell.bgcolor()]);
        all.filter(|colour| *colour != vt100::Color::Default)
            .map(|colour| format!("{colour:?}"))
            .collect::<std::collections::BTreeSet<_>>()
    };
    assert!(colours("NO_COLOR", "1").is_empty());
    let light = colours("GREMIO_THEME", "light");
    assert!(!light.is_empty() && light != colours("GREMIO_THEME", "dark"));
    assert_eq!(light, colours("COLORFGBG", "0;15"));
}

#[test]
fn a_signal_restores_the_terminal_and_ends_the_tools() {
    for signal in [Signal::TERM, Signal::INT, Signal::HUP, Signal::QUIT] {
        let world = World::new();
        let sleep = unique_sleep();
        let server = Server::script([bash(&sleep)]);
        let mut terminal = world.terminal(&server, &[]);
        terminal.press("go").press(ENTER);
        wait_for(|| is_running(&sleep));
        terminal.press("\x0f").wait("Thread build");
        assert!(!terminal.is_restored());
        terminal.signal(signal);
        assert_eq!(terminal.exit_code(), 130);
        terminal.wait("To go on");
        assert!(terminal.is_restored());
        wait_for(|| !is_running(&sleep));
    }
}

#[test]
fn ctrl_c_leaves_only_the_second_time() {
    let world = World::new();
    let server = counter();
    let mut terminal = world.terminal(&server, &[]);
    terminal.press("\x03").wait("again to leave");
    assert_eq!(terminal.press("\x03").exit_code(), 0);
    wait_for(|| terminal.is_restored());
}

#[test]
fn with_no_terminal_it_points_to_run() {
    has(&World::new().gremio(&[]).exited(2).err, &["gremio run"]);
}

#[test]
fn in_tmux_a_resize_leaves_no_stale_lines() {
    let world = World::new();
    let server = counter();
    let socket = world.text_path("../tmux");
    let tmux = |arguments: &[&str]| {
        let mut command = world.program("tmux");
        command
            .env("GREMIO_MODEL", "openai-compatible/mock")
            .env("GREMIO_BASE_URL", server.url() + "/v1");
        Run::of(
            command
                .args(["-u", "-f", "/dev/null", "-S", &socket])
                .args(arguments)
                .output()
                .unwrap(),
        )
        .out
    };
    struct OnDrop<F: Fn()> {
        action: F,
    }
    impl<F: Fn()> Drop for OnDrop<F> {
        fn drop(&mut self) {
            (self.action)()
        }
    }
    let _server = OnDrop { action: || drop(tmux(&["kill-server"])) };
    let all = || tmux(&["capture-pane", "-p", "-S", "-"]);
    tmux(&["new-session", "-d", "-x", "100", "-y", "24", BINARY]);
    wait_for(|| all().contains(IDLE));
    tmux(&["send-keys", "¿qué tal?", "Enter"]);
    wait_for(|| all().contains("reply 1.") && all().contains(IDLE));
    for (width, model) in
        [("44", "build · mock  █"), ("90", "compatible/mock  █"), ("40", "build · mock  █")]
    {
        tmux(&["resize-window", "-x", width]);
        wait_for(|| all().contains(model) && all().matches("build · ").count() == 1);
    }
    let text = all();
    assert_eq!(
        ["› ¿qué tal?", "reply 1.", IDLE].map(|part| text.matches(part).count()),
        [1; 3],
        "{text}"
    );
}
