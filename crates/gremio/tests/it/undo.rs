//! `gremio thread undo` and `gremio thread redo`.

use std::fs;

use crate::world::*;

#[test]
fn it_restores_the_last_turn_and_then_the_one_before() {
    let world = World::with(&[
        ("a", "a"),
        ("b", "b"),
        ("staged", "1"),
        (".gitignore", "ignored"),
        ("ignored", "i"),
    ]);
    world.commit();
    world.write("staged", "2");
    world.git(&["add", "staged"]);
    world.write("staged", "3");
    world.run(&["first"], [read("a"), write("a", "first")]).succeeded();
    let script = [
        edit("ignored", "i", "x"),
        bash("echo x > staged; rm b; mkdir d; echo x > d/new"),
        task("general", "x"),
        edit("a", "first", "second"),
        say("ok"),
    ];
    has(&world.run(&["--continue", "second"], script).succeeded().err, &["5 files changed"]);
    world.run(&["--continue", "only talk"], []).succeeded();
    let index = fs::read(world.path(".git/index")).unwrap();
    has(&world.gremio(&["thread", "undo"]).succeeded().out, &["restored b", "removed  d/new"]);
    assert_eq!(
        ["a", "b", "staged", "ignored"].map(|file| world.read(file)),
        ["first", "b", "3", "i"]
    );
    assert!(!world.has("d") && fs::read(world.path(".git/index")).unwrap() == index);
    world.gremio(&["thread", "undo"]).succeeded();
    assert_eq!(world.read("a"), "a");
    has(&world.gremio(&["thread", "undo"]).succeeded().out, &["no changes to undo"]);
    has(&world.run(&["--continue", "more"], []).last(), &["The user undid"]);
}

#[test]
fn later_edits_are_kept_unless_forced() {
    let world = World::with(&[("a", "a"), ("b", "b")]);
    world.results(&[], [bash("echo x | tee a b")]);
    world.write("a", "mine");
    has(&world.gremio(&["thread", "undo"]).exited(1).out, &["kept     a (edited since"]);
    assert_eq!([world.read("a"), world.read("b")], ["mine", "b"]);
    world.gremio(&["thread", "undo", "--force"]).succeeded();
    assert_eq!(world.read("a"), "a");
}

#[test]
fn no_snapshot_is_taken_until_something_may_change() {
    let world = World::with(&[("a", "a")]);
    let thread =
        world.run(&["--json", "go"], [read("a"), bash("ls; git status | head")]).succeeded().done()
            ["thread"]
            .clone();
    assert!(
        !world.has(&format!("~/.local/share/gremio/threads/{}/undo", thread.as_str().unwrap()))
    );
}

#[test]
fn what_a_person_does_during_a_turn_is_left_alone() {
    for first in [write("c.txt", "turn"), bash("echo turn > c.txt")] {
        let world = World::with(&[("a.txt", "a")]);
        world.commit();
        let project = world.path("");
        let server = Server::with(move |request| {
            if texts(&request.json(), Some("tool")).is_empty() {
                return first.clone();
            }
            fs::write(project.join("a.txt"), "mine").unwrap();
            fs::write(project.join("b.txt"), "mine").unwrap();
            say("done")
        });
        has(&world.run_with(&server, &["go"]).succeeded().err, &["1 file changed"]);
        assert_eq!(world.gremio(&["thread", "undo"]).succeeded().out, "removed  c.txt\n");
        assert_eq!([world.read("a.txt"), world.read("b.txt")], ["mine", "mine"]);
    }
}

#[test]
fn redo_takes_back_one_undo_after_another() {
    let world = World::with(&[("a", "0\n")]);
    world.results(&[], [bash("echo 1 > a")]);
    world.results(&["--continue"], [bash("echo 2 > a")]);
    world.write("a", "mine\n");
    for (arguments, expected) in [
        (&["undo", "--force"][..], "1\n"),
        (&["undo"], "0\n"),
        (&["redo"], "1\n"),
        (&["redo"], "mine\n"),
        (&["redo"], "mine\n"),
        (&["undo"], "1\n"),
    ] {
        world.gremio(&[&["thread"], arguments].concat()).succeeded();
        assert_eq!(world.read("a"), expected, "{arguments:?}");
    }
    world.write("a", "newer\n");
    has(&world.gremio(&["thread", "redo"]).exited(1).out, &["kept     a (edited since"]);
    has(&world.run(&["--continue", "more"], []).last(), &["The user brought back"]);
}

#[test]
fn a_destroyed_project_comes_back_and_what_cannot_is_named() {
    let world = World::with(&[("a", "a"), (".gitignore", "*.db\nnode_modules\n")]);
    world.commit();
    world.write("a", "stashed");
    world.git(&["-c", "user.name=t", "-c", "user.email=t@example.invalid", "stash"]);
    world.write("dev.db", "rows");
    world.write("node_modules/x", "x");
    let history = world.git(&["log", "--all", "-p"]);
    let run = world.run(&["--yes", "go"], [bash("rm -rf ./* ./.[!.]*")]).succeeded();
    has(&run.err, &["undo has no copy of these, which the turn changed or removed: node_modules"]);
    assert!(!world.has(".git/refs") && !world.has("a"));
    let undone = world.gremio(&["thread", "undo"]).exited(1).out;
    has(&undone, &["restored .git\n", "unsaved  node_modules"]);
    assert_eq!(world.git(&["log", "--all", "-p"]), history);
    assert_eq!(world.git(&["status", "--short"]), "");
    assert_eq!(world.read("dev.db"), "rows");
}

#[test]
fn a_formatter_hook_is_part_of_the_turn() {
    let world = World::with(&[("a", "a"), ("b", "b")]);
    let hook = json!({"type": "command", "command": "echo formatted | tee a b"});
    let settings = json!({"hooks": {"PostToolUse": [{"matcher": "Edit", "hooks": [hook]}]}});
    world.write("~/.claude/settings.json", settings.to_string());
    world.results(&[], [edit("a", "a", "x")]);
    assert_eq!(world.read("b"), "formatted\n");
    world.gremio(&["thread", "undo"]).succeeded();
    assert_eq!([world.read("a"), world.read("b")], ["a", "b"]);
}
