//! `write` and `edit` never lose what someone else wrote.

use std::io::{BufRead, BufReader};
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::world::*;

#[test]
fn subagents_that_edit_one_file_at_once_all_have_their_way() {
    let lines: String = (0..6).map(|line| format!("line {line}: old\n")).collect();
    let world = World::with(&[("a.txt", &lines)]);
    let arrived = AtomicUsize::new(0);
    let server = Server::with(move |request| {
        let request = request.json();
        let said = texts(&request, Some("user")).join("\n");
        if !texts(&request, Some("tool")).is_empty() {
            say("done")
        } else if let Some(line) = (0..6).find(|line| said.contains(&format!("Change {line}."))) {
            arrived.fetch_add(1, Ordering::SeqCst);
            wait_for(|| arrived.load(Ordering::SeqCst) >= 4);
            edit("a.txt", &format!("{line}: old"), &format!("{line}: new"))
        } else {
            let task =
                |line| ("task", json!({"agent": "general", "prompt": format!("Change {line}.")}));
            Response::calls(&(0..6).map(task).collect::<Vec<_>>())
        }
    });
    world.run_with(&server, &["go"]).succeeded();
    assert_eq!(world.read("a.txt"), lines.replace("old", "new"));
    world.gremio(&["thread", "undo"]).succeeded();
    assert_eq!(world.read("a.txt"), lines);
}

#[test]
fn write_replaces_only_what_the_model_has_read() {
    let world = World::with(&[("notes", "1\n2\n3\n"), ("empty", "\n"), ("data", "\0")]);
    let page = |offset: u64| call("read", json!({"path": "notes", "offset": offset, "limit": 2}));
    let results = world.results(
        &[],
        [
            write("notes", "x"),
            edit("notes", "1", "one"),
            write("notes", "x"),
            page(1),
            write("notes", "x"),
            page(3),
            bash("echo 4 >> notes"),
            write("notes", "x"),
            write("data", "x"),
        ],
    );
    has(&results[0], &["you have not read it"]);
    has(&results[2], &["you have not read it"]);
    has(&results[4], &["Read it from line 3"]);
    has(&results[7], &["changed since you read it"]);
    has(&results[8], &["binary"]);
    assert_eq!(world.read("notes"), "one\n2\n3\n4\n");

    let script = [
        page(3),
        page(1),
        edit("notes", "2", "two"),
        write("notes", "x"),
        write("notes", "y"),
        write("empty", "z"),
    ];
    world.results(&[], script);
    assert_eq!([world.read("notes"), world.read("empty")], ["y", "z"]);
}

#[test]
fn what_was_read_holds_when_the_thread_is_reopened() {
    let world = World::with(&[("a", "a"), ("b", "b")]);
    world.results(&[], [read("a"), read("b")]);
    world.write("b", "mine");
    world.results(&["--continue"], [write("a", "x"), write("b", "x")]);
    assert_eq!([world.read("a"), world.read("b")], ["x", "mine"]);
}

#[test]
fn a_file_that_came_whole_with_the_message_counts_as_read() {
    let names = ["whole", "lines", "part", "shape", "included"];
    let world = World::with(&names.map(|name| (name, "1\r\n2\r\n")));
    world.write(".agents/commands/tidy.md", "Tidy @included");
    world.run(&["/tidy"], []).succeeded();
    let message = "See @!whole @lines#L1-2 @part#L1-1 @shape";
    world.run(&["--continue", message], names.map(|name| write(name, "x"))).succeeded();
    assert_eq!(names.map(|name| world.read(name) == "x"), [true, true, false, false, true]);
}

#[test]
fn an_approved_edit_that_no_longer_matches_is_asked_again_with_the_real_diff() {
    let world = World::with(&[("a.txt", "old 1\n")]);
    world.write("~/.config/gremio/gremio.toml", "[permission]\nedit = \"ask\"\n");
    let all = json!({"path": "a.txt", "old": "old", "new": "new", "all": true});
    let server = Server::script([call("edit", all), say("done")]);
    // Holding the lock of every file keeps the approved edit waiting until the file has changed.
    let locks = (0..=255).map(|name| {
        let path = format!("~/.local/share/gremio/threads/locks/{name:02x}");
        world.write(&path, "");
        let lock = std::fs::File::open(world.path(&path)).unwrap();
        lock.lock().unwrap();
        lock
    });
    let mut locks: Vec<_> = locks.collect();
    let mut child = world.start(&server, &["--yes", "--json", "go"]);
    let mut patches = Vec::new();
    for line in BufReader::new(child.stdout.take().unwrap()).lines() {
        let event: Value = serde_json::from_str(&line.unwrap()).unwrap();
        if event["type"] == "approval_asked" {
            patches.push(event["change"]["patch"].as_str().unwrap().to_string());
        } else if event["type"] == "tool_started" {
            world.append("a.txt", "old 2\n");
            locks.clear();
        }
    }
    assert!(child.wait().unwrap().success());
    let second = "@@ -1,2 +1,2 @@\n-old 1\n-old 2\n+new 1\n+new 2\n";
    assert_eq!(patches, ["@@ -1 +1 @@\n-old 1\n+new 1\n", second]);
    assert_eq!(world.read("a.txt"), "new 1\nnew 2\n");
}

#[test]
fn extended_attributes_outlast_an_edit_a_write_and_an_undo() {
    let world = World::with(&[("a.txt", "uno\n")]);
    let path = world.path("a.txt");
    rustix::fs::setxattr(&path, "user.k", b"v", rustix::fs::XattrFlags::empty()).unwrap();
    world.results(&[], [read("a.txt"), edit("a.txt", "uno", "dos"), write("a.txt", "tres\n")]);
    assert_eq!(world.read("a.txt"), "tres\n");
    world.gremio(&["thread", "undo"]).succeeded();
    let mut value = [0_u8];
    rustix::fs::getxattr(&path, "user.k", &mut value[..]).unwrap();
    assert_eq!(world.read("a.txt"), "uno\n");
    assert_eq!(&value, b"v");
}

/// A preloaded library notes each time that the thread store waits for the disk.
#[test]
#[cfg(target_os = "linux")]
fn the_start_of_a_call_that_changes_things_is_on_disk_before_it_runs() {
    const SPY: &str = r#"
        #include <fcntl.h>
        #include <stdio.h>
        #include <string.h>
        #include <unistd.h>
        int fsync(int file) {
            char link[64], path[4096] = {0};
            sprintf(link, "/proc/self/fd/%d", file);
            if (readlink(link, path, 4095) > 0 && strstr(path, "threads.db-wal")) {
                int log = open("log", O_WRONLY | O_APPEND | O_CREAT, 0600);
                write(log, "sync\n", 5);
                close(log);
            }
            return 0;
        }
        int fdatasync(int file) { return fsync(file); }"#;
    let mut world = World::with(&[("spy.c", SPY)]);
    let compiled = world.program("cc").args(["-shared", "-fPIC", "spy.c", "-o", "spy.so"]).output();
    Run::of(compiled.unwrap()).succeeded();
    world.set("LD_PRELOAD", &world.text_path("spy.so"));
    let script = [bash("echo first >> log"), read("spy.c"), bash("ls"), bash("echo second >> log")];
    world.results(&[], script);
    has(&world.read("log"), &["sync\nfirst\nsync\nsecond\n"]);
}

#[test]
fn history_that_a_turn_destroys_is_named_when_it_ends() {
    let world = World::with(&[("a", "1")]);
    world.commit();
    world.git(&["branch", "unpushed"]);
    let harmless = world.run(&["go"], [bash("git branch another")]).succeeded();
    lacks(&harmless.err, &["undo brings"]);
    let run = world.run(&["go"], [bash("git branch -D unpushed")]).succeeded();
    has(&run.err, &["in .git; undo brings them back"]);
}

#[test]
fn undo_says_when_it_goes_back_past_the_last_turn() {
    let world = World::new();
    world.run(&["go"], [write("a", "1")]).succeeded();
    world.run(&["--continue", "again"], [write("b", "2")]).succeeded();
    world.run(&["--continue", "thanks"], [say("done")]).succeeded();
    has(&world.gremio(&["thread", "undo"]).succeeded().err, &["undid an earlier one"]);
    lacks(&world.gremio(&["thread", "undo"]).succeeded().err, &["undid an earlier one"]);
    assert!(!world.has("a") && !world.has("b"));
}

#[test]
fn nobody_is_asked_about_a_write_that_would_be_refused() {
    let world = World::with(&[("gremio.toml", "[permission]\nedit = 'ask'"), ("notes", "mine")]);
    let run = world.run(&["--yes", "--json", "go"], [write("notes", "theirs")]).succeeded();
    has(&run.results()[0], &["you have not read it"]);
    lacks(&run.out, &["approval_asked"]);
}

#[test]
fn undo_keeps_a_file_that_the_user_edited_between_two_of_the_turns_edits() {
    for second in [edit("a", "two", "dos"), bash("sed -i s/two/dos/ a")] {
        let world = World::with(&[("a", "one\ntwo\n")]);
        let script = gremio_testkit::playing([edit("a", "one", "uno"), second, say("done")]);
        let file = world.path("a");
        let model = Server::with(move |request| {
            if std::fs::read_to_string(&file).unwrap() == "uno\ntwo\n" {
                std::fs::write(&file, "uno\ntwo\nmine\n").unwrap();
            }
            script(request)
        });
        world.run_with(&model, &["go"]).succeeded();
        world.gremio(&["thread", "undo"]).exited(1);
        assert_eq!(world.read("a"), "uno\ndos\nmine\n");
        world.gremio(&["thread", "undo", "--force"]).succeeded();
        assert_eq!(world.read("a"), "one\ntwo\n");
    }
}

#[test]
fn undo_brings_back_staged_changes_worktrees_remotes_and_a_merge_under_way() {
    let git = "git -c user.name=t -c user.email=t@example.invalid";
    let conflict = format!(
        "git switch -qc o; echo o > a; {git} commit -qam o; git switch -q main; echo m > a; \
         {git} commit -qam m; {git} merge o"
    );
    for (setup, command, check) in [
        ("echo new > a; git add a; echo old > a", "git reset -q --hard", "git show :a"),
        ("git worktree add -q w", "git worktree remove --force w", "git -C w status -sb"),
        ("git remote add origin ../r", "git remote remove origin", "git remote -v"),
        (&conflict, "git merge --abort", "git status; cat a"),
    ] {
        let world = World::with(&[("a", "old\n")]);
        world.commit();
        let shell = |line| Run::of(world.program("sh").args(["-c", line]).output().unwrap()).out;
        shell(setup);
        let before = shell(check);
        let run = world.run(&["go"], [bash(command)]).succeeded();
        assert_ne!(shell(check), before, "{command}: {}", run.err);
        has(&run.err, &["undo brings them back"]);
        world.gremio(&["thread", "undo"]).succeeded();
        assert_eq!(shell(check), before, "{command}");
    }
}
