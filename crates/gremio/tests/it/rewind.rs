//! `gremio thread rewind` and `gremio thread diff`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::world::*;

/// Three turns, each of which writes its own name in `a`.
fn three_turns() -> World {
    let world = World::with(&[("a", "zero\n")]);
    world.commit();
    world.run(&["turn one"], [edit("a", "zero", "one")]).succeeded();
    world.run(&["--continue", "turn two"], [bash("echo two > a; echo new > b")]).succeeded();
    world.run(&["--continue", "turn three"], [edit("a", "two", "three")]).succeeded();
    world
}

fn next_request(world: &World) -> String {
    world.run(&["--continue", "next"], []).succeeded().last()
}

/// Writes the thread's patch outside the project, and returns its path.
fn save_patch(world: &World) -> String {
    let diff = world.program(BINARY).args(["thread", "diff"]).output().unwrap();
    world.write("~/thread.patch", diff.stdout);
    world.text_path("~/thread.patch")
}

#[test]
fn talk_and_files_go_back_and_the_log_keeps_both() {
    let world = three_turns();
    let rewound = world.gremio(&["thread", "rewind", "--turns", "2"]).succeeded();
    has(&rewound.out, &["restored a", "removed  b", "Rewound 2 turns, to before: turn two"]);
    assert!(world.read("a") == "one\n" && !world.has("b"));
    let request = next_request(&world);
    has(&request, &["turn one"]);
    lacks(&request, &["turn two", "turn three", "The user undid", "have changed since"]);
    has(&world.gremio(&["thread", "show"]).out, &["## you (rewound)\n\nturn three"]);
    assert_eq!(
        world.gremio(&["thread", "list", "--json"]).json()["threads"][0]["usage"]["input"],
        700
    );

    for _ in 0..2 {
        world.gremio(&["thread", "redo"]).succeeded();
    }
    assert_eq!([world.read("a"), world.read("b")], ["three\n", "new\n"]);
    has(&next_request(&world), &["The user brought back"]);
    let fork: Vec<&str> = rewound.err.split('`').nth(1).unwrap().split(' ').skip(1).collect();
    world.gremio(&fork).succeeded();
    has(&next_request(&world), &["turn three"]);
}

#[test]
fn the_model_is_told_when_only_one_of_the_two_goes_back() {
    let world = three_turns();
    world.gremio(&["thread", "rewind", "--turns", "2", "--talk-only"]).succeeded();
    assert_eq!(world.read("a"), "three\n");
    let request = next_request(&world);
    let files = format!("since this point: {}, {}", world.text_path("a"), world.text_path("b"));
    has(&request, &[&files]);
    lacks(&request, &["turn two"]);

    world.gremio(&["thread", "rewind", "--turns", "2", "--files-only"]).succeeded();
    assert_eq!(world.read("a"), "zero\n");
    has(&next_request(&world), &["turn one", "The user undid"]);
}

#[test]
fn an_undo_is_not_forgotten_with_the_turn_that_it_followed() {
    let world = World::with(&[("a", "zero")]);
    world.run(&["turn one"], [edit("a", "zero", "one")]).succeeded();
    world.run(&["--continue", "only talk"], []).succeeded();
    world.gremio(&["thread", "undo"]).succeeded();
    world.gremio(&["thread", "rewind"]).succeeded();
    has(&next_request(&world), &[&format!("since this point: {}", world.text_path("a"))]);
}

#[test]
fn a_later_edit_holds_the_talk_so_that_force_goes_no_further_back() {
    let world = three_turns();
    world.write("a", "mine");
    let held = world.gremio(&["thread", "rewind", "--turns", "2"]).exited(1);
    has(&held.out, &["kept     a"]);
    assert!(world.has("b"));
    has(&held.err, &["The talk was not rewound"]);
    assert_eq!(world.read("a"), "mine");
    let forced = world.gremio(&["thread", "rewind", "--turns", "2", "--force", "--json"]);
    let forced = forced.succeeded().json();
    assert_eq!([&forced["message"], &forced["talk"]], [&json!("turn two"), &json!(true)]);
    assert_eq!(world.read("a"), "one\n");
    has(&world.gremio(&["thread", "rewind", "--turns", "2"]).exited(2).err, &["has 1 turn"]);
}

#[test]
fn what_a_rewound_turn_brought_leaves_even_past_a_summary_and_comes_again() {
    let world =
        World::with(&[("web/AGENTS.md", "Use tabs here."), ("web/x", "x"), ("n", "A note")]);
    world.skill("soup", "Cooks soup", "Stir well.");
    world.run(&["turn one"], [say("The first answer.")]).succeeded();
    let brought = ["Use tabs here.", "Stir well.", "A note"];
    let bring = || world.run(&["--continue", "@soup @!n go"], [read("web/x")]).succeeded().last();
    has(&bring(), &brought);
    world.run(&["--continue", "/compact"], [say("A summary.")]).succeeded();
    world.gremio(&["thread", "rewind"]).succeeded();

    let request = next_request(&world);
    has(&request, &["The first answer."]);
    lacks(&request, &[&brought[..], &["A summary."]].concat());
    assert_eq!(tokens_of(&world.ledger(), "summary"), 0);
    has(&bring(), &brought);
}

#[test]
fn a_fork_names_the_files_that_it_cannot_put_back_and_shows_its_diff() {
    let world = three_turns();
    world.gremio(&["thread", "fork"]).succeeded();
    has(&world.gremio(&["thread", "diff"]).succeeded().out, &["-zero\n+three\n"]);
    has(&world.gremio(&["thread", "rewind"]).exited(1).out, &["unsaved  a"]);
    has(&next_request(&world), &["have changed since"]);
}

#[test]
fn a_diff_has_the_threads_changes_and_none_of_the_users() {
    let world = three_turns();
    world.write("a", "mine\n");
    world.write("c", "mine\n");
    assert_eq!(
        world.gremio(&["thread", "diff"]).succeeded().out,
        "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-zero\n+three\n\
         diff --git a/b b/b\nnew file mode 100644\n--- /dev/null\n+++ b/b\n@@ -0,0 +1 @@\n+new\n"
    );
    has(&world.gremio(&["thread", "diff", "--turn", "2"]).succeeded().out, &["-one\n+two\n"]);
    world.gremio(&["thread", "diff", "--turn", "4"]).exited(2);

    world.run(&["--continue", "turn four"], [bash("echo four >> a")]).succeeded();
    let diff = world.gremio(&["thread", "diff"]).succeeded().out;
    has(&diff, &["-zero\n+three\n", " mine\n+four\n"]);
    lacks(&diff, &["+mine"]);
    world.gremio(&["thread", "undo"]).succeeded();
    lacks(&world.gremio(&["thread", "diff"]).succeeded().out, &["four"]);
}

#[test]
fn git_applies_a_diff_byte_for_byte() {
    let world =
        World::with(&[("crlf", "a\r\nb\r\n"), ("gone", "x\n"), ("run", "x"), ("link", "x")]);
    world.write("latin", b"a\xf1o\n");
    world.commit();
    let command = r"printf 'c\rd' >> crlf; printf '\351\033[2J\n' >> latin; rm gone; chmod +x run
        ln -sf run link; touch empty; echo x > 'a b'; echo x > $'new\nline'; echo x > canción
        printf 'a\0' > binary";
    world.results(&["--yes"], [bash(command)]);
    let names = ["crlf", "latin", "link", "empty", "a b", "new\nline", "canción"];
    let contents = || names.map(|name| fs::read(world.path(name)).unwrap());
    let expected = contents();
    let diff = world.gremio(&["thread", "diff", "--json"]).exited(1).json();
    assert_eq!(
        diff["left_out"],
        json!([{"path": world.text_path("binary"), "reason": "it is binary"}])
    );
    let patch = save_patch(&world);

    world.gremio(&["thread", "undo"]).succeeded();
    world.git(&["apply", &patch]);
    assert_eq!(contents(), expected);
    assert!(!world.has("gone") && world.path("link").is_symlink());
    assert_ne!(world.path("run").metadata().unwrap().permissions().mode() & 0o100, 0);
}

#[test]
fn redo_keeps_the_order_of_turns_after_a_rewind_that_took_force() {
    let world = three_turns();
    world.write("b", "mine\n");
    let partly = world.gremio(&["thread", "rewind", "--turns", "3"]).exited(1);
    has(&partly.out, &["restored a", "kept"]);
    world.gremio(&["thread", "rewind", "--turns", "3", "--force"]).succeeded();
    assert_eq!(world.read("a"), "zero\n");
    for text in ["one\n", "two\n", "three\n"] {
        world.gremio(&["thread", "redo"]).succeeded();
        assert_eq!(world.read("a"), text);
    }
    assert_eq!(world.read("b"), "mine\n");
}

#[test]
fn a_diff_names_the_files_that_hold_secrets_and_shows_nothing_of_them() {
    let world = World::with(&[(".env", "KEY=private\n"), ("k", "private\n"), ("a", "")]);
    world.write("s", "for f in .env k a; do echo B=1 >> $f; done");
    world.run(&["go"], [bash("sh s")]).succeeded();
    world.write("gremio.toml", "permission.read = { k = 'deny' }");
    let diff = world.gremio(&["thread", "diff"]).exited(1);
    has(&diff.out, &["+++ b/a"]);
    lacks(&diff.out, &["private"]);
    has(&diff.err, &[".env is not shown", "k is not shown"]);
}
