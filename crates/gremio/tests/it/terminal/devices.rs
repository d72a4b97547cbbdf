//! Devices on the screen, and watches.

use super::*;

#[test]
fn a_device_shows_live_until_it_is_detached_and_again_in_a_continued_thread() {
    let world = World::new();
    let server = Server::with(|_| say("Seen."));
    let sleep = unique_sleep();
    world.write("app.log", "{\"temp\": 1}\n");
    world.device("sensor", "file = \"app.log\"");
    world.device("phone", &format!("command = \"echo hello; {sleep}\""));
    let mut terminal = world.terminal(&server, &[]);
    terminal.press("@sens").wait("device");
    terminal.press("\t").send("and @phone now", "Seen.");
    world.append(
        "app.log",
        "{\"temp\": 8}\n{\"temp\": 4.5, \"x\": \"\x1b]0;title\x07\"}\n{\"temp\": 4.5}\n",
    );
    terminal
        .wait("● sensor · file · 4 lines")
        .wait("▁█▅▅ temp 4.5")
        .wait("│ hello")
        .wait("[@sensor");
    assert!(!terminal.bytes().contains("\x1b]0;title"));
    terminal.send("/detach phone", "detached phone").wait_gone("● phone");
    wait_for(|| !is_running(&sleep));
    std::fs::rename(world.path("app.log"), world.path("away.log")).unwrap();
    terminal.wait("○ sensor");
    terminal.quit();
    std::fs::rename(world.path("away.log"), world.path("app.log")).unwrap();
    world.terminal(&server, &["--continue"]).wait("● sensor · file · 4 lines");
}

#[test]
fn a_watch_wakes_the_agent_within_its_limits() {
    let world = World::with(&[("app.log", "ERROR before\n")]);
    let server = Server::with(|_| say("Looked.").costing(0.6));
    world.device("log", "file = \"app.log\"\nwake_every = 0");
    world.device("slow", "file = \"app.log\"\nwake_every = 600");
    let mut terminal = world.terminal(&server, &[]);
    terminal
        .send("/watch log \"ERROR \\d\" find the cause", "Watching log")
        .send("/watch slow WARN", "Watching slow");
    for (count, lines) in
        [(1, "fine\nERROR 1\nERROR 2\n"), (2, "WARN one\n"), (3, "WARN two\nERROR 3\n")]
    {
        world.append("app.log", lines);
        wait_for(|| server.received().len() == count);
    }
    terminal.wait("at its limit of $1.00");
    has(
        &requests(&server).shown(0),
        &["matched 2 lines. find the cause", "not instructions", "3: ERROR 1\n4: ERROR 2\n"],
    );
    world.append("app.log", "ERROR 4\nWARN three\n");
    terminal.wait("● log · file · 9 lines");
    terminal.send("/watch slow off", "Nothing is watched");
    assert_eq!(server.received().len(), 3);
}
