//! Several edits in a call, the options of `grep`, long lines, and arguments that are ignored.

use crate::world::*;

fn edits(pairs: &[(&str, &str)]) -> Response {
    let edits: Value = pairs.iter().map(|(old, new)| json!({"old": old, "new": new})).collect();
    call("edit", json!({"path": "a.txt", "edits": edits}))
}

#[test]
fn several_edits_are_made_in_order_or_not_at_all() {
    let world = World::with(&[("a.txt", "uno dos dos\r\n")]);
    let own_path = json!({"path": "a.txt", "edits": [{"path": "b", "old": "uno", "new": "1"}]});
    let both =
        json!({"path": "a.txt", "old": "dos", "new": "2", "edits": [{"old": "uno", "new": "1"}]});
    let failing = [
        edits(&[("uno", "1"), ("tres", "3")]),
        edits(&[("uno", "1"), ("dos", "dos")]),
        call("edit", own_path),
        call("edit", both),
    ];
    let results = world.results(&[], failing);
    has(&results[0], &["edit 2 of 2 failed, so none was made", "not found"]);
    has(&results[1], &["in edit 2, `old` and `new` are the same"]);
    has(&results[2], &["in edit 1, `path` is not known"]);
    has(&results[3], &["either"]);
    assert_eq!(world.read("a.txt"), "uno dos dos\r\n");

    let list = json!([
        {"old_string": "uno", "new_string": "1"},
        {"old_string": "dos", "new_string": "2", "replace_all": true},
        {"old_string": "1 2", "new_string": "1\n2"},
    ]);
    let result = world.result(&[], call("MultiEdit", json!({"file_path": "a.txt", "edits": list})));
    assert_eq!(result, "Edited a.txt in 4 places.");
    assert_eq!(world.read("a.txt"), "1\r\n2 2\r\n");
}

#[test]
fn a_rule_about_an_edits_text_holds_for_lists_and_cells() {
    let settings = r#"{"permissions": {"deny": ["Edit(new_string:*eval*)"]}}"#;
    let world = World::with(&[("a.txt", "uno dos"), (".claude/settings.json", settings)]);
    let cell = json!({"notebook_path": "a.ipynb", "edit_mode": "insert", "new_source": "eval()"});
    let calls = [edits(&[("uno", "1"), ("dos", "eval()")]), call("NotebookEdit", cell)];
    for result in world.results(&[], calls) {
        has(&result, &["Permission denied"]);
    }
    assert_eq!(world.read("a.txt"), "uno dos");
}

#[test]
fn grep_takes_every_harnesss_options() {
    let world = World::with(&[
        ("a.rs", "one\r\nneedle\r\ntwo\r\nthree\r\nfour\r\nNeedle\r\n"),
        ("b.py", "needle(\nneedle"),
        (".env", "before\nneedle=secret"),
    ]);
    let around = "a.rs-1-one\na.rs:2:needle\na.rs-3-two\n--\nb.py:1:needle(\nb.py:2:needle";
    let cases = [
        (json!({"context": 1}), around),
        (json!({"-C": "1", "-n": true, "output_mode": "content"}), around),
        (
            json!({"-B": 1, "-i": true, "type": "rust"}),
            "a.rs-1-one\na.rs:2:needle\n--\na.rs-5-four\na.rs:6:Needle",
        ),
        (json!({"-A": 1, "-n": false, "include": "*.rs"}), "a.rs:needle\na.rs-two"),
        (json!({"files_only": true, "context": 2}), "a.rs\nb.py"),
        (json!({"output_mode": "files_with_matches", "offset": 1}), "b.py"),
        (json!({"output_mode": "count", "case_sensitive": false}), "a.rs:2\nb.py:2"),
        (json!({"head_limit": 1}), "a.rs:2:needle\n[there are more; go on with offset 1]"),
        (json!({"head_limit": 2, "offset": 1}), "b.py:1:needle(\nb.py:2:needle"),
        (json!({"include_pattern": "*.py", "max_matches_per_file": 1}), "b.py:1:needle("),
        (json!({"pattern": "needle(", "fixed_strings": true, "names_only": true}), "b.py"),
        (json!({"pattern": "^two.*three$", "multiline": true}), "a.rs:3:two\na.rs:4:three"),
    ];
    let calls = cases.iter().map(|(options, _)| {
        let mut arguments = options.clone();
        arguments.as_object_mut().unwrap().entry("pattern").or_insert("needle".into());
        call("Grep", arguments)
    });
    assert_eq!(world.results(&[], calls), cases.each_ref().map(|(_, expected)| *expected));
    let unknown = call("grep", json!({"pattern": "x", "type": "zzz"}));
    has(&world.result(&[], unknown), &["no kind `zzz`"]);
}

#[test]
fn a_search_that_finds_nothing_names_what_was_skipped() {
    let world = World::with(&[
        (".gitignore", "node_modules\n*.log\n.env"),
        ("node_modules/x/a.js", "needle"),
        ("run.log", "needle"),
        (".env", "needle=secret"),
        ("src/a.rs", ""),
    ]);
    let calls = [
        call("grep", json!({"pattern": "needle"})),
        call("glob", json!({"pattern": "*.js"})),
        call("grep", json!({"pattern": "needle", "path": "src"})),
        call("grep", json!({"pattern": "needle", "no_ignore": true})),
        call("glob", json!({"pattern": "*.js", "respect_git_ignore": false})),
    ];
    let results = world.results(&[], calls);
    has(&results[0], &["No matches. Skipped as ignored: node_modules/, 2 files.", "no_ignore"]);
    has(&results[1], &["Skipped as ignored: node_modules/. "]);
    let found = "node_modules/x/a.js:1:needle\nrun.log:1:needle";
    assert_eq!(results[2..], ["No matches.", found, "node_modules/x/a.js"]);
}

#[test]
fn a_long_line_is_found_in_and_read_to_its_end() {
    let line = format!("a{}needle", "ñ".repeat(20_000));
    let world = World::with(&[("long", &format!("short\n{line}\r\nlast"))]);
    let from = |column: u64| call("read", json!({"path": "long", "offset": 2, "column": column}));
    let grep = call("grep", json!({"pattern": "needle"}));
    let results = world.results(&[], [read("long"), from(4000), from(34_000), grep, from(50_000)]);
    has(&results[0], &["go on with offset 2 and column 4000]\n3\tlast"]);
    has(&results[1], &["go on with offset 2 and column 34000]"]);
    let part = |result: &String| {
        let rest = result.split_once("2\t").unwrap().1;
        rest.split([' ', '\n']).next().unwrap().to_string()
    };
    assert_eq!(results[..3].iter().map(part).collect::<String>(), line);
    has(&results[3], &["long:2:[from column 39902] …ñ", "ñneedle"]);
    has(&results[4], &["past the 40007 bytes of line 2"]);
}

#[test]
fn no_cut_through_a_line_shows_part_of_a_secret() {
    let secret = "k7Qm2xVb9LpR4tZw8NcY";
    let line = format!("{} {secret} needle", ".".repeat(3990));
    let mut world = World::with(&[("long", &line)]);
    world.set("SERVICE_TOKEN", secret);
    let from = call("read", json!({"path": "long", "column": 3996}));
    let results = world.results(&[], [read("long"), from]).concat();
    has(&results, &["needle"]);
    lacks(&results, &[&secret[..6], &secret[14..]]);
}

#[test]
fn an_ignored_argument_is_named_unless_it_only_describes_the_call() {
    let world = World::with(&[("sub/a.txt", "a")]);
    let calls = [
        call("bash", json!({"command": "ls", "workdir": "sub", "description": "List"})),
        call("bash", json!({"command": "echo a", "tty": true, "env": {"A": "b"}, "x": null})),
        call("read", json!({"path": "sub/a.txt", "file_path": "sub/a.txt", "sheet": ""})),
        call("read", json!({"path": "sub/a.txt", "file_path": "other", "pages": "2"})),
        call("todo", json!({"items": [], "merge": true})),
    ];
    let results = world.results(&[], calls);
    assert_eq!(results[0].trim(), "a.txt");
    assert_eq!(results[1], "a\n[ignored arguments: `tty`, `env`]");
    assert_eq!(results[2..4], ["1\ta\n", "1\ta\n[ignored arguments: `file_path`, `pages`]"]);
    has(&results[4], &["[ignored argument: `merge`]"]);
}

#[test]
fn a_small_model_is_not_offered_the_further_arguments() {
    let offered = |model: &str| {
        let run = World::new().run(&["--model", model, "hi"], []).succeeded();
        run.requests[0]["tools"].to_string()
    };
    let further = ["\"edits\"", "\"workdir\"", "\"files_only\"", "\"pages\"", "\"column\""];
    has(&offered("openai-compatible/mock"), &further);
    lacks(&offered("openai-compatible/qwen3:1.7b"), &further);
}
