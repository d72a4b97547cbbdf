//! `read`, `write`, `edit`, `grep`, `glob` and `todo`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::world::*;

#[test]
fn read_numbers_lines_and_pages() {
    let world =
        World::with(&[("a.txt", "\u{feff}uno\r\ndos\r\ntres"), ("empty", ""), ("sub/b", "")]);
    let page = call("Read", json!({"file_path": "a.txt", "offset": "2", "limit": 1}));
    let results = world.results(
        &[],
        [
            read("a.txt"),
            page,
            read("empty"),
            read("sub"),
            read("a.tx"),
            call("read", json!({"filePath": "a.txt", "offset": 9})),
        ],
    );
    assert_eq!(
        results[..4],
        [
            "1\tuno\n2\tdos\n3\ttres\n",
            "2\tdos\n[the file has 17 bytes; go on with offset 3]",
            "[the file is empty]",
            "b\n"
        ]
    );
    has(&results[4], &["does not exist", "a.txt"]);
    has(&results[5], &["it has 3 lines"]);
}

#[test]
fn read_shows_images_and_refuses_other_binaries_and_pipes() {
    let world = World::new();
    world.write("dot", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR");
    world.write("data.bin", b"\0\x01\x02");
    world.write("long", "x".repeat(5_000_000));
    assert!(world.program("mkfifo").arg("pipe").status().unwrap().success());
    let run =
        world.run(&["go"], [read("dot"), read("data.bin"), read("pipe"), read("long")]).succeeded();
    has(&run.last(), &["data:image/png;base64,iVBORw0KGgo", "binary file", "a pipe", "line cut"]);
    assert!(run.last().len() < 10_000);
}

#[test]
fn write_creates_folders_and_keeps_an_old_files_style() {
    let world = World::with(&[("dos.txt", "\u{feff}a\r\nb\r\n")]);
    world.results(&[], [write("a/b/c.txt", "ñ\n"), read("dos.txt"), write("dos.txt", "c\nd\n")]);
    assert_eq!([world.read("a/b/c.txt"), world.read("dos.txt")], ["ñ\n", "\u{feff}c\r\nd\r\n"]);
}

#[test]
fn edit_changes_no_other_byte_and_keeps_modes_and_links() {
    let world = World::with(&[("run.sh", "a\r\nb\r\nc\nd\r\n"), ("all", "x x x")]);
    world.write("latin.txt", b"a\xf1o = 1\n");
    world.link("link", "run.sh");
    fs::set_permissions(world.path("run.sh"), fs::Permissions::from_mode(0o750)).unwrap();
    let all = call(
        "edit",
        json!({"filePath": "all", "oldString": "x", "newString": "y", "replaceAll": true}),
    );
    world.results(
        &[],
        [
            edit("link", "a\nb", "1\n2\n3"),
            edit("run.sh", "c", "c\nc"),
            all,
            edit("latin.txt", "= 1", "= 2"),
        ],
    );
    assert_eq!([world.read("run.sh"), world.read("all")], ["1\r\n2\r\n3\r\nc\nc\nd\r\n", "y y y"]);
    assert_eq!(fs::read(world.path("latin.txt")).unwrap(), b"a\xf1o = 2\n");
    assert_eq!(fs::metadata(world.path("run.sh")).unwrap().permissions().mode() & 0o777, 0o750);
    assert!(world.path("link").is_symlink());
    assert_eq!(fs::read_dir(world.path("")).unwrap().count(), 5, "no temporary file is left");
}

#[test]
fn an_edit_that_differs_only_in_invisible_white_space_lands_in_the_files_own() {
    let go = "func f() {\r\n\tif ok { \r\n\t\treturn 1\r\n\t}\r\n}\r\n";
    let world = World::with(&[("a.go", go), ("twice", "\tx\n\tx\n")]);
    let old = "    if ok {\n        return 1\n    }";
    let new = "    if ok {\n        log()\n        return 2\n    }";
    let results = world.results(&[], [edit("a.go", old, new), edit("twice", "    x", "y")]);
    has(&results[0], &["Edited a.go at line 2.", "invisible white space"]);
    assert_eq!(world.read("a.go"), go.replace("return 1", "log()\r\n\t\treturn 2"));
    has(&results[1], &["was not changed"]);
}

#[test]
fn edit_explains_a_failed_match() {
    let text = "fn main() {\n\tlet total = price * count;\n}\n// end\n// end\n";
    let world = World::with(&[("a.rs", text)]);
    let olds = [
        "let total = price*count;",
        "let total = price * amount;",
        "// end",
        "1\tfn main() {",
        "zzzzzz",
    ];
    let results = world.results(&[], olds.map(|old| edit("a.rs", old, "x")));
    has(&results[0], &["whitespace", "at line 2"]);
    has(&results[1], &["closest to", "2\t\tlet total = price * count;"]);
    has(&results[2], &["2 times, at lines 4, 5"]);
    has(&results[3], &["line numbers"]);
    has(&results[4], &["nor anything like it"]);
    assert_eq!(world.read("a.rs"), text);
}

#[test]
fn grep_and_glob_skip_what_git_ignores_and_secrets() {
    let world = World::with(&[
        ("src/a.rs", "x\r\nneedle\r\n"),
        ("src/deep/b.ts", "needle"),
        (".hidden", "needle"),
        ("out/c.rs", "needle"),
        (".gitignore", "out"),
        (".env", "needle=secret"),
    ]);
    let grep = |arguments| call("grep", arguments);
    let glob = |pattern| call("glob", json!({"pattern": pattern}));
    let results = world.results(
        &[],
        [
            grep(json!({"pattern": "^needle"})),
            grep(json!({"pattern": "e$", "glob": "*.rs"})),
            grep(json!({"pattern": "needle", "path": "out"})),
            glob("*.{rs,ts}"),
            glob("src/*.*"),
            glob("none/*"),
            grep(json!({"pattern": "("})),
        ],
    );
    let expected = [
        ".hidden:1:needle\nsrc/a.rs:2:needle\nsrc/deep/b.ts:1:needle",
        "src/a.rs:2:needle",
        "out/c.rs:1:needle",
        "src/a.rs\nsrc/deep/b.ts",
        "src/a.rs",
        "No matches.",
    ];
    assert_eq!(results[..6], expected);
    has(&results[6], &["not a valid regex"]);
}

#[test]
fn todo_takes_strings_or_other_harnesses_objects() {
    let items = json!({
        "todos": [
            {"content": "a", "status": "completed"},
            {"content": "b", "status": "in_progress"},
            "c",
        ],
    });
    assert_eq!(
        World::new().result(&[], call("TodoWrite", items)),
        "1 of 3 done\n[x] a\n[>] b\n[ ] c"
    );
}

#[test]
fn globs_are_taken_as_models_write_them() {
    let world = World::with(&[("src/a.java", "x"), ("src/[id]/b.tsx", "x"), ("src/c.md", "x")]);
    let grep = |glob: &str| call("grep", json!({"pattern": "x", "path": "src", "glob": glob}));
    let calls = [
        grep("src/**/*.java"),
        grep(&world.text_path("src/*.java")),
        grep("!*.md, !*.tsx"),
        grep("*.none,*.java"),
    ];
    assert_eq!(world.results(&[], calls), ["src/a.java:1:x"; 4]);
    assert_eq!(
        world.result(&[], call("glob", json!({"pattern": "src/[id]/*.tsx"}))),
        "src/[id]/b.tsx"
    );
}

#[test]
fn look_alikes_are_not_taken_for_an_image_or_a_unique_match() {
    let world = World::with(&[("notes", "GIF notes"), ("a", "a\na\na\n")]);
    let results = world.results(&[], [read("notes"), edit("a", "a\na\n", "b")]);
    assert_eq!(results[0], "1\tGIF notes\n");
    has(&results[1], &["matches 2 times"]);
}
