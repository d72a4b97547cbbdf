//! A denial of some paths holds in a project of any size, and leaves it buildable.

use std::fs;

use super::*;

fn denying(rules: &[&str]) -> String {
    json!({"permissions": {"deny": rules}}).to_string()
}

#[test]
fn a_denial_holds_past_two_hundred_thousand_files() {
    let world = World::with(&[
        (".claude/settings.json", &denying(&["Read(*.pem)"])),
        (".gitignore", "data"),
    ]);
    // Whichever way the folders are listed, some key comes after 200,000 other files.
    for folder in 0..21 {
        world.write(&format!("data/{folder}/deep/key.pem"), "key-mark");
        world.write(&format!("data/{folder}/empty"), "");
        let empty = world.path(&format!("data/{folder}/empty"));
        for file in 0..10_100 {
            fs::hard_link(&empty, empty.with_file_name(file.to_string())).unwrap();
        }
    }
    let result = world.result(&[], bash("for f in data/*/deep/*; do cat \"$f\"; done"));
    assert_eq!(result.matches("Permission denied").count(), 21, "{result}");
    lacks(&result, &["key-mark"]);
}

#[test]
fn a_denied_file_that_appears_is_hidden_from_the_next_command() {
    let rules = denying(&["Read(*.pem)"]);
    for world in backends(&[(".claude/settings.json", &rules), ("a/b/plain", "key-mark")]) {
        let results = world
            .results(&[], [bash("f=a/b/new.pem; cp a/b/plain $f"), bash("f=a/b/new.pem; cat $f")]);
        assert!(world.has("a/b/new.pem"));
        has(&results[1], &["Permission denied"]);
    }
}

#[test]
fn too_many_denied_files_close_their_folder_and_that_is_said() {
    let world = World::with(&[
        (".claude/settings.json", &denying(&["Read(*.pem)"])),
        ("src/one.pem", "key-mark"),
        ("src/main.c", "source"),
    ]);
    for number in 0..600 {
        world.write(&format!("keys/{number}.pem"), "key-mark");
    }
    let command = "echo built > out; for d in keys src; do cat $d/*; done";
    let run = world.run(&["go"], [bash(command)]).succeeded();
    has(&run.results()[0], &["source", "cover all of keys;"]);
    lacks(&run.results()[0], &["key-mark"]);
    has(&run.err, &["cover all of keys;"]);
    assert_eq!(world.read("out"), "built\n");
}

#[test]
fn a_folder_in_an_ignore_file_is_hidden_whole_though_the_file_has_exceptions() {
    let world = World::with(&[
        (".cursorignore", "data/\n*.log\n!kept.log\n"),
        ("logs/kept.log", "shown"),
        ("logs/other.log", "log-mark"),
    ]);
    for number in 0..600 {
        world.write(&format!("data/{number}"), "data-mark");
    }
    let result = world.result(&[], bash("for d in data logs; do cat $d/*; done"));
    has(&result, &["shown"]);
    lacks(&result, &["-mark", "too many"]);
}

#[test]
fn a_denied_env_file_leaves_the_project_buildable() {
    let rules = denying(&["Read(./.env)", "Read(./dist/**)"]);
    let files = [(".claude/settings.json", &*rules), (".env", "PLAIN=env-mark"), ("dist/old", "")];
    for world in backends(&files) {
        let build = "mkdir target && echo built > target/out && cp target/out lock && cp lock \
            dist && cat lock";
        let results =
            world.results(&[], [script(&world, "build", build), bash("f=.env; cat $f || rm $f")]);
        assert_eq!(results[0], "built");
        lacks(&results[1], &["env-mark"]);
        assert!(world.has(".env"));
    }
}

#[test]
fn an_ignore_file_below_the_working_directory_holds_for_its_folder() {
    let files = [
        ("packages/api/.aiexclude", "*.key\n"),
        ("packages/api/deep/a.key", "WORD key-mark"),
        ("packages/web/b.key", "WORD shown"),
    ];
    for world in backends(&files) {
        let calls = [
            read("packages/api/deep/a.key"),
            call("grep", json!({"pattern": "WORD"})),
            bash("find . -name '*.key' | xargs cat"),
        ];
        let results = world.results(&["--yes"], calls);
        has(&results[0], &["Permission denied", "packages/api/.aiexclude"]);
        has(&results[1], &["shown"]);
        has(&results[2], &["shown"]);
        lacks(&results.concat(), &["key-mark"]);
    }
}

#[test]
fn ignore_files_and_env_files_count_however_many_folders_come_before_them() {
    let world = World::with(&[
        ("z/deep/.aiexclude", "*.key\n"),
        ("z/deep/a.key", "WORD key-mark"),
        ("z/deep/.env", "API_TOKEN=made-up-env-mark"),
    ]);
    for number in 0..2100 {
        fs::create_dir(world.path(&number.to_string())).unwrap();
    }
    for number in 0..70 {
        world.write(&format!("{number}/.aiexclude"), "none");
    }
    let calls = [
        read("z/deep/a.key"),
        call("grep", json!({"pattern": "WORD"})),
        script(&world, "s", "rm z/deep/.aiexclude; find z -type f | xargs cat"),
        bash("sh s"),
    ];
    let results = world.results(&["--yes"], calls);
    has(&results[3], &["API_TOKEN=", "*.key"]);
    lacks(&results.concat(), &["-mark"]);
}

#[test]
fn a_line_that_is_added_to_an_ignore_file_holds_from_the_next_call() {
    for list in [".cursorignore", "app/.cursorignore"] {
        let world = World::with(&[("app/plain", "shown"), ("app/a.key", "WORD key-mark")]);
        let calls = [
            read("app/plain"),
            write(list, "*.key"),
            read("app/a.key"),
            call("grep", json!({"pattern": "WORD"})),
            script(&world, "s", "cat app/*"),
        ];
        let results = world.results(&["--yes"], calls);
        has(&results[4], &["shown"]);
        lacks(&results.concat(), &["key-mark"]);
    }
}

#[test]
fn neither_an_import_nor_a_reference_brings_a_denied_file() {
    let world = World::with(&[
        (".claude/settings.json", &denying(&["Read(./prod.yml)"])),
        ("AGENTS.md", "See @prod.yml, @api/import.csv and @style.md"),
        ("prod.yml", "rule-mark"),
        ("style.md", "shown style"),
        ("api/.cursorignore", "*.csv"),
        ("api/import.csv", "import-mark"),
        ("web/.cursorignore", "*.csv"),
        ("web/named.csv", "reference-mark,name\n1,2\n"),
    ]);
    let run = world.run(&["see @web/named.csv"], [say("done")]).succeeded();
    has(&run.shown(0), &["shown style"]);
    lacks(&run.shown(0), &["-mark"]);
    has(&run.err, &["left out the import prod.yml", "left out the import api/import.csv"]);
}

#[test]
fn denials_hold_in_folders_named_like_a_builds_and_builds_still_run() {
    let denied = ["Read(*.pem)", "Read(*.map)", "Read(./target/key)", "Read(ops/build/**)"];
    let rules = json!({"permissions": {"deny": denied}}).to_string();
    let private = ["build/k.pem", "scripts/dist/k.pem", "target/key", "ops/build/prod.yml"];
    let mut files = vec![
        (".claude/settings.json", &*rules),
        ("package.json", "{}"),
        ("dist/a.js.map", "old"),
        ("build/.env", "PASSWORD=private-value-1"),
    ];
    files.extend(private.map(|name| (name, "private")));
    for world in backends(&files) {
        let calls = [bash("find . -type f | xargs cat"), bash("rm -r dist && mkdir dist")];
        let results = world.results(&[], calls);
        lacks(&results[0], &["private"]);
        assert_eq!(results[1], "[no output]");
    }
}

#[test]
fn a_rule_that_is_added_during_a_turn_holds_and_one_that_is_removed_still_does() {
    let rules = |file: &str| json!({"permissions": {"deny": [format!("Read(./{file})")]}});
    for (settings, text) in [
        (".claude/settings.json", rules("new").to_string()),
        (".claude/settings.local.json", rules("new").to_string()),
        ("gremio.toml", "permission.read = { new = 'deny' }".into()),
    ] {
        let first = rules("old").to_string();
        let world = World::with(&[
            (".claude/settings.json", &first),
            ("old", "private"),
            ("new", "private"),
        ]);
        world.write("gremio.toml", "");
        let later = gremio_testkit::playing([read("new"), bash("cat o?d n?w"), say("done")]);
        let is_new_file = !world.has(settings);
        let (file, is_first) = (world.path(settings), std::sync::atomic::AtomicBool::new(true));
        let model = Server::with(move |request| {
            if !is_first.swap(false, std::sync::atomic::Ordering::Relaxed) {
                return later(request);
            }
            std::fs::write(&file, &text).unwrap();
            if is_new_file { call("glob", json!({"pattern": "none"})) } else { read("new") }
        });
        let run = world.run_with(&model, &["go"]).succeeded();
        has(&run.results()[1], &["Permission denied", settings]);
        lacks(&run.last(), &["private"]);
    }
}

#[test]
fn a_search_meets_neither_a_denied_build_folder_nor_a_builds_copy_of_a_denied_file() {
    let files = [
        (".cursorignore", "dist/\nprod.yml\nvault\n"),
        (".gitignore", "dist\ntarget\n"),
        ("src/prod.yml", "password: private one\n"),
        ("target/classes/prod.yml", "password: private one\n"),
        ("dist/a", "password: private two\n"),
        ("../outside/b", "password: private three\n"),
        ("open", "password: none\n"),
    ];
    for world in backends(&files) {
        world.link("vault", "../outside");
        let result = world.result(&[], bash("grep -R password: ."));
        has(&result, &["password: none"]);
        lacks(&result, &["private"]);
    }
}

#[test]
fn an_ignore_files_line_in_another_encoding_than_its_mark_still_holds() {
    let world = World::with(&[("nómina.csv", "private")]);
    world.write(".cursorignore", b"\xef\xbb\xbfa.txt\r\nn\xf3mina.csv\r\n");
    has(&world.result(&[], read("nómina.csv")), &["Permission denied", ".cursorignore"]);
}
