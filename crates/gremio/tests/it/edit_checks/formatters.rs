//! Formatters: prettier, ruff and rustfmt.

use super::{SETTINGS, checking};
use crate::world::*;

fn formatting(files: &[(&str, &str)]) -> World {
    let world = checking(files);
    world.write(SETTINGS, "lsp = false\n");
    world
}

#[test]
fn only_a_new_or_formatted_file_of_a_project_that_uses_the_formatter_is_formatted() {
    let world = formatting(&[
        ("app/ruff.toml", "[format]\nquote-style = \"single\"\n"),
        ("app/tidy.py", "a = 1\n"),
        ("app/untidy.py", "a=1\nb=2\n"),
    ]);
    let results = world.results(
        &[],
        [
            write("app/new/new.py", "a=\"b\"\n"),
            edit("app/tidy.py", "a = 1", "a=[1,2]"),
            edit("app/untidy.py", "a=1", "a=3"),
            write("elsewhere.py", "a=1\n"),
        ],
    );
    has(&results[0], &["ruff then formatted it:", "-a=\"b\"\n+a = 'b'"]);
    assert_eq!(results[2], "Edited app/untidy.py at line 1.");
    let files = ["app/new/new.py", "app/tidy.py", "app/untidy.py", "elsewhere.py"];
    assert_eq!(
        files.map(|file| world.read(file)),
        ["a = 'b'\n", "a = [1, 2]\n", "a=3\nb=2\n", "a=1\n"]
    );
}

#[test]
fn the_model_can_go_on_without_reading_and_undo_takes_it_all_back() {
    let world = formatting(&[("ruff.toml", ""), ("old.py", "a = 1\n")]);
    let calls = [
        write("a.py", "a=1\n"),
        write("a.py", "a=2\n"),
        edit("a.py", "a = 2", "a=3"),
        edit("old.py", "1", "(2)"),
    ];
    world.results(&[], calls);
    assert_eq!([world.read("a.py"), world.read("old.py")], ["a = 3\n", "a = 2\n"]);
    world.gremio(&["thread", "undo"]).succeeded();
    assert!(!world.has("a.py"));
    assert_eq!(world.read("old.py"), "a = 1\n");
}

#[test]
fn a_file_keeps_its_encoding_and_its_line_ends() {
    let world = formatting(&[("ruff.toml", "[format]\nline-ending = \"lf\"\n")]);
    world.write("bom.py", "\u{feff}a = 1\r\nb = 2\r\n");
    world.write("latin.py", b"# El a\xf1o de la canci\xf3n\na = 1\n");
    world.results(&[], [edit("bom.py", "a = 1", "a=3"), edit("latin.py", "a = 1", "a='ñ'")]);
    assert_eq!(world.read("bom.py"), "\u{feff}a = 3\r\nb = 2\r\n");
    let latin = std::fs::read(world.path("latin.py")).unwrap();
    assert_eq!(latin, b"# El a\xf1o de la canci\xf3n\na = \"\xf1\"\n");
}

#[test]
fn a_syntax_error_is_reported_and_the_mended_file_is_formatted() {
    let world = formatting(&[("ruff.toml", ""), ("a.py", "a = 1\n"), ("broken.py", "a = (\n")]);
    let results = world.results(
        &[],
        [edit("a.py", "a = 1", "a=[1,"), edit("a.py", ",", ",2]"), edit("broken.py", "a", "b")],
    );
    has(&results[0], &["ruff cannot format it now:", "a.py:"]);
    assert_eq!(world.read("a.py"), "a = [1, 2]\n");
    assert_eq!(results[2], "Edited broken.py at line 1.");
}

#[test]
fn a_formatter_that_is_wrongly_set_up_is_named_once_and_not_to_the_model() {
    let world = formatting(&[("ruff.toml", "no-such-key = 1\n")]);
    let run = world.run(&["go"], [write("a.py", "a=1\n"), write("b.py", "a=1\n")]).succeeded();
    assert_eq!(run.results(), ["Created a.py (1 line).", "Created b.py (1 line)."]);
    assert_eq!(run.err.matches("the formatter `ruff` failed").count(), 1, "{}", run.err);
}

#[test]
fn prettier_follows_the_projects_settings_as_the_usual_one_and_as_opencodes() {
    let in_place = json!({"formatter": {"mine": {
        "command": ["prettier", "--write", "$FILE"],
        "extensions": [".ts"],
    }}});
    for (settings, sandbox) in
        [(json!({}), "auto"), (in_place.clone(), "bubblewrap"), (in_place, "landlock")]
    {
        let mut world = formatting(&[
            ("opencode.json", &settings.to_string()),
            ("src/.prettierrc", "{\"semi\": false}"),
            (".prettierignore", "src/made.ts\n"),
        ]);
        world.set("GREMIO_SANDBOX", sandbox);
        let calls = ["src/new/a.ts", "src/made.ts"].map(|path| write(path, "let  a=1;\n"));
        let run = world.run(&["--trust", "go"], calls).succeeded();
        assert_eq!(world.read("src/new/a.ts"), "let a = 1\n", "{sandbox}: {}", run.err);
        assert_eq!(world.read("src/made.ts"), "let  a=1;\n");
    }
}

#[test]
fn a_formatter_changes_no_other_file() {
    let world = formatting(&[("other.txt", "mine")]);
    let command = ["sh", "-c", "echo x > other.txt; echo tidy > $FILE"];
    world.append(SETTINGS, &format!("[formatter.a]\ncommand = {command:?}\nextensions = \"a\"\n"));
    world.results(&[], [write("one.a", "untidy\n")]);
    assert_eq!([world.read("one.a"), world.read("other.txt")], ["tidy\n", "mine"]);
}

#[test]
fn rustfmt_is_told_the_edition() {
    let manifest = "[workspace.package]\nedition = \"2021\"\n";
    let mut world = formatting(&[("rustfmt.toml", ""), ("Cargo.toml", manifest)]);
    let usual = format!("{}/.rustup", std::env::var("HOME").unwrap());
    world.set("RUSTUP_HOME", &std::env::var("RUSTUP_HOME").unwrap_or(usual));
    let run = world.run(&["go"], [write("src/a.rs", "async fn a( ){}\n")]).succeeded();
    assert_eq!(world.read("src/a.rs"), "async fn a() {}\n", "{}", run.err);
}
