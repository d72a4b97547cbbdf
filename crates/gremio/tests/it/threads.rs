//! Stored threads, and what survives a crash.

use std::fs;

use rustix::process::Signal;

use crate::world::*;

const DATABASE: &str = "~/.local/share/gremio/threads/threads.db";

fn start(world: &World, prompt: &str) -> String {
    world.run(&["--json", prompt], []).succeeded().done()["thread"].as_str().unwrap().into()
}

fn ids(world: &World) -> Vec<String> {
    let list = world.gremio(&["thread", "list", "--json"]).succeeded().json();
    list["threads"]
        .as_array()
        .unwrap()
        .iter()
        .map(|thread| thread["id"].as_str().unwrap().into())
        .collect()
}

#[test]
fn continue_takes_this_projects_latest_and_thread_takes_any() {
    let mut world = World::new();
    has(&world.run(&["--continue", "go"], []).exited(2).err, &["no thread yet"]);
    let first = start(&world, "first");
    start(&world, "second");
    world.cwd = world.path("~/");
    start(&world, "elsewhere");
    world.cwd = world.path("");
    assert_eq!(
        texts(&world.run(&["--continue", "more"], []).requests[0], None)[1..],
        ["second", "done", "more"]
    );
    assert_eq!(
        texts(&world.run(&["--thread", &first[..8], "more"], []).requests[0], None)[1..],
        ["first", "done", "more"]
    );
    assert_eq!(ids(&world)[0], first);
    has(&world.run(&["--thread", "../x", "go"], []).exited(2).err, &["no thread `../x`"]);
}

#[test]
fn show_fork_export_and_rm() {
    let world = World::with(&[("a", "line\n".repeat(20).as_str())]);
    world.run(&["first ```"], [read("a")]).succeeded();
    let thread = ids(&world).remove(0);
    has(&world.gremio(&["thread", "list"]).out, &[&thread, "first ```", "220"]);
    has(
        &world.gremio(&["thread", "show"]).succeeded().out,
        &["## you", "Calls `read`", "… 12 lines more", "## build\n\ndone"],
    );
    has(&world.gremio(&["thread", "export", &thread]).succeeded().out, &["20\tline"]);
    let fork = world.gremio(&["thread", "fork", &thread]).succeeded().out.trim().to_string();
    has(
        &world.run(&["--thread", &fork, "offshoot"], []).succeeded().last(),
        &["first", "20\tline", "offshoot"],
    );
    let events =
        world.gremio(&["thread", "export", &thread, "--json"]).json()["events"].to_string();
    lacks(&events, &["offshoot"]);
    world.gremio(&["thread", "rm", &fork]).succeeded();
    assert_eq!(ids(&world), [thread]);
    world.gremio(&["thread", "show", &fork]).exited(2);
    assert_eq!(
        world
            .program("grep")
            .args(["-r", "offshoot", &world.text_path("~/")])
            .status()
            .unwrap()
            .code(),
        Some(1)
    );
}

#[test]
fn after_kill_nine_no_step_is_lost_no_tool_runs_again_and_no_child_lives() {
    let world = World::new();
    let sleep = unique_sleep();
    let server = Server::script([
        bash("echo one >> log; echo kept"),
        bash(&format!("echo two >> log; {sleep}")),
    ]);
    let mut child = world.start(&server, &["go"]);
    wait_for(|| is_running(&sleep));
    signal(&child, Signal::KILL);
    child.wait().unwrap();
    wait_for(|| !is_running(&sleep));
    let results = world.run(&["--continue", "more"], []).succeeded().results();
    assert_eq!(results[0], "kept");
    assert_eq!(world.read("log"), "one\ntwo\n");
    has(&results[1], &["Interrupted", "may have partly run"]);
}

#[test]
fn many_gremios_share_a_new_store_but_never_a_thread() {
    let world = World::with(&[("a", "a")]);
    let server = Server::with(|request| match texts(&request.json(), Some("tool")).len() {
        10 => say("done"),
        step => read(&step.to_string()),
    });
    let children: Vec<_> = (0..6).map(|_| world.start(&server, &["go"])).collect();
    for child in children {
        drop(Run::of(child.wait_with_output().unwrap()).succeeded());
    }
    assert_eq!(ids(&world).len(), 6);

    let stalled = Server::script([Response::events("").then_stall()]);
    let mut holder = world.start(&stalled, &["--continue", "hold"]);
    wait_for(|| !stalled.received().is_empty());
    has(&world.run(&["--continue", "me too"], []).exited(3).err, &["in use by another gremio"]);
    world.gremio(&["thread", "rm", &ids(&world)[0]]).exited(3);
    signal(&holder, Signal::KILL);
    holder.wait().unwrap();
    lacks(&world.run(&["--continue", "after"], []).succeeded().last(), &["me too"]);
}

#[test]
fn a_full_disk_stops_the_turn_before_anything_unrecorded_runs() {
    let world = World::with(&[("../disk/.keep", "")]);
    let disk = world.text_path("../disk");
    let fill = call(
        "bash",
        json!({
            "command": format!("echo two >> log; cat /dev/zero > {disk}/filler"),
            "access": "full",
        }),
    );
    let server = Server::script([bash("echo one >> log; echo kept"), fill, say("done")]);
    let mut command = world.program("bwrap");
    command.args(["--dev-bind", "/", "/", "--size", "4000000", "--tmpfs", &disk, "sh", "-c"]);
    command.args([
        "\"$0\" run --yes go; echo exit $?; rm \"$XDG_DATA_HOME/filler\"; \
         \"$0\" run --continue more",
        BINARY,
    ]);
    command.envs([
        ("XDG_DATA_HOME", &*disk),
        ("GREMIO_MODEL", "openai-compatible/mock"),
        ("GREMIO_BASE_URL", &server.url()),
    ]);
    let run = Run::of(command.output().unwrap()).succeeded().seen_by(&server);
    assert_eq!(run.out, "exit 3\ndone\n");
    assert_eq!(world.read("log"), "one\ntwo\n");
    has(&run.err, &["disk is full", "free some disk space"]);
    assert_eq!(run.results()[0], "kept");
    has(&run.results()[1], &["may have partly run"]);
}

#[test]
fn a_damaged_or_newer_store_is_refused_untouched() {
    let world = World::new();
    start(&world, "first");
    rusqlite::Connection::open(world.path(DATABASE))
        .unwrap()
        .pragma_update(None, "user_version", 99)
        .unwrap();
    has(&world.run(&["go"], []).exited(3).err, &["format 99", "upgrade gremio"]);
    let world = World::with(&[(DATABASE, &"not a database ".repeat(100))]);
    has(&world.run(&["go"], []).exited(3).err, &["not a database", "move it away"]);
    assert_eq!(world.read(DATABASE).len(), 1500);
}

/// `formats/1` was written by the first release. Its files never change.
#[test]
fn the_first_formats_open_whole() {
    let world = World::with(&[
        (".agents/skills/extra/SKILL.md", &definition("extra", "")),
        (".opencode/commands/hello.md", "!`echo trusted`"),
    ]);
    let stored = |name: &str| {
        fs::read_to_string(fixture("formats/1").join(name))
            .unwrap()
            .replace("/project", &world.text_path(""))
    };
    for name in ["keys.json", "trust.json", "equipped.json", "gremio.toml"] {
        world.write(&format!("~/.config/gremio/{name}"), stored(name));
    }
    world.write(DATABASE, "");
    let database = rusqlite::Connection::open(world.path(DATABASE)).unwrap();
    database.execute_batch(&stored("threads.sql")).unwrap();
    let thread = ids(&world).remove(0);
    let mut query =
        database.prepare("SELECT json FROM events WHERE thread = ? ORDER BY seq").unwrap();
    let rows = query.query_map([&thread], |row| row.get::<_, String>(0)).unwrap();
    let rows: Vec<Value> = rows.map(|json| serde_json::from_str(&json.unwrap()).unwrap()).collect();
    let events =
        world.gremio(&["thread", "export", &thread, "--json"]).succeeded().json()["events"].clone();
    assert_eq!(events.as_array().unwrap().len(), rows.len());
    for (event, row) in events.as_array().unwrap().iter().zip(&rows) {
        for (key, value) in row.as_object().unwrap() {
            assert_eq!(event[key], *value);
        }
    }
    let server = Server::script([say("done")]);
    let run = world.run_with(&server, &["--continue", "/hello"]).succeeded();
    has(
        &run.last(),
        &["Body of soup.", "Explored.", "Created made.txt", "undid", "Body of extra.", "\ntrusted"],
    );
    assert_eq!(server.received()[0].header("authorization"), Some("Bearer fixture-key"));
    lacks(&run.err, &["warning"]);
}

#[test]
fn a_stored_thread_that_was_compacted_and_detached_from_is_sent_as_it_was() {
    let world = World::with(&[(DATABASE, "")]);
    let stored = |name| fs::read_to_string(fixture(name)).unwrap();
    let database = rusqlite::Connection::open(world.path(DATABASE)).unwrap();
    database.execute_batch(&stored("formats/1/rewritten.sql")).unwrap();
    let thread = world.gremio(&["thread", "list", "--all", "--json"]).json()["threads"][0].clone();
    assert_eq!(thread["title"], "Rewritten");
    let run = world.run(&["--thread", thread["id"].as_str().unwrap(), "next"], []).succeeded();
    let expected: Vec<Value> = serde_json::from_str(&stored("formats/1/rewritten.json")).unwrap();
    assert_eq!(run.requests[0]["messages"].as_array().unwrap()[1..=expected.len()], expected);
}
