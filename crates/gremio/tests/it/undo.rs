//! `gremio thread undo`.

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
    world.run(&["first"], [write("a", "first")]).succeeded();
    let script = [
        write("ignored", "x"),
        bash("echo x > staged; rm b; mkdir d; echo x > d/new"),
        task("general", "x"),
        write("a", "second"),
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
