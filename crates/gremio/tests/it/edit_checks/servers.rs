//! Language servers: pyright, typescript-language-server and ruff, and a scripted one.

use std::net::TcpListener;

use super::{SETTINGS, checking};
use crate::world::*;

fn scripted() -> String {
    node_script("checks", "server.py").display().to_string()
}

fn entry() -> String {
    format!("[lsp.fake]\ncommand = [\"python3\", {:?}]\nextensions = [\".fake\"]\n", scripted())
}

#[test]
fn pyright_reports_only_what_the_change_brought_and_follows_the_disk() {
    let world = checking(&[
        ("año 1/a.py", "from util import one\n\nold_mistake()\nprint(one())\n"),
        ("util.py", "def one() -> int:\n    return 1\n"),
    ]);
    let results = world.results(
        &[],
        [
            edit("año 1/a.py", "one\n", "one\nprint(one(2))\n"),
            edit("año 1/a.py", "one(2)", "one() + 1"),
            bash("echo 'two = 2' > more.py; sed -i 's/one()/one(a: int = 0)/' util.py"),
            edit("año 1/a.py", "print(one() + 1)", "from more import two\nprint(one(two))"),
            write("b.py", &(1..=8).map(|number| format!("name{number}\n")).collect::<String>()),
        ],
    );
    has(&results[0], &["pyright finds 1 new error in año 1/a.py:\nline 2, column 11: Expected 0"]);
    lacks(&results[0], &["old_mistake"]);
    assert_eq!(results[1], "Edited año 1/a.py at line 2.");
    assert_eq!(results[3], "Edited año 1/a.py at line 2.");
    has(&results[4], &["8 new errors", "name5", "and 3 more"]);
    lacks(&results[4], &["name6"]);
}

#[test]
fn the_typescript_server_reports_errors_of_type_and_of_syntax() {
    let world = checking(&[
        ("tsconfig.json", "{\"compilerOptions\": {\"strict\": true}}"),
        ("a.ts", "import { twice } from './b';\r\nconst old: string = 1;\r\ntwice(1);\r\n"),
        ("b.ts", "export const twice = (a: number) => a * 2;\n"),
    ]);
    let results = world.results(
        &[],
        [
            edit("a.ts", "twice(1)", "twice('1')"),
            edit("a.ts", "twice('1')", "twice(2)"),
            edit("b.ts", "(a: number) => a * 2", "(a: number, b = 2) => a * b"),
            edit("a.ts", "twice(2)", "twice(2, 3)"),
            edit("b.ts", "* b", "* "),
        ],
    );
    has(&results[0], &["typescript finds 1 new error in a.ts:\nline 3, column 7: Argument of"]);
    lacks(&results[1..4].concat(), &["error"]);
    has(&results[4], &["b.ts:\nline 1", "Expression expected"]);
}

#[test]
fn opencodes_settings_switch_the_usual_servers() {
    let world = checking(&[("opencode.json", r#"{"lsp": {"pyright": {"disabled": true}}}"#)]);
    has(&world.result(&[], write("a.py", "def (\n")), &["ruff finds", "line 1, column 5"]);
    world.write("opencode.json", r#"{"lsp": false}"#);
    assert_eq!(world.result(&[], write("b.py", "def (\n")), "Created b.py (1 line).");
}

#[test]
fn a_plugins_servers_run_from_its_file_and_from_its_manifest() {
    let world = checking(&[("~/.claude/settings.json", r#"{"enabledPlugins": {"p@m": true}}"#)]);
    let root = "~/.claude/plugins/cache/m/p/1.0.0";
    let server = |end: &str| {
        json!({
            "command": "python3",
            "args": ["${CLAUDE_PROJECT_DIR}/server.py"],
            "extensionToLanguage": {end: "fake"},
        })
    };
    world.link("server.py", scripted());
    world.write(&format!("{root}/.lsp.json"), json!({"one": server(".one")}).to_string());
    let manifest = json!({"name": "p", "lspServers": {"two": server(".two")}});
    world.write(&format!("{root}/.claude-plugin/plugin.json"), manifest.to_string());
    let results = world.results(&[], [write("a.one", "odd\nbad\n"), write("a.TWO", "bad\n")]);
    has(&results[0], &["one finds 1 new error in a.one:\nline 2, column 1: bad"]);
    has(&results[1], &["two finds 1 new error"]);
}

#[test]
fn a_projects_commands_and_its_own_programs_wait_for_trust() {
    let world = checking(&[("go.mod", "module a\n")]);
    world.write("gremio.toml", format!("formatter = false\n{}", entry()));
    world.write("node_modules/.bin/gopls", format!("#!/bin/sh\nexec python3 {}\n", scripted()));
    world.program("chmod").args(["+x", "node_modules/.bin/gopls"]).status().unwrap();
    let calls = |name: &str| [".fake", ".go"].map(|end| write(&format!("{name}{end}"), "bad\n"));
    let run = world.run(&["go"], calls("a")).succeeded();
    lacks(&run.results().concat(), &["bad"]);
    has(&run.err, &["has the language server `fake`", "own node_modules/.bin/gopls, which waits"]);

    let results = world.results(&["--trust"], calls("b"));
    has(&results[0], &["fake finds 1 new error"]);
    has(&results[1], &["gopls finds 1 new error"]);
}

#[test]
fn a_server_is_under_the_agents_rules_and_ends_with_gremio() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    for sandbox in ["bubblewrap", "landlock"] {
        let mut world = checking(&[("open.txt", "plain"), ("closed.txt", "planted-1")]);
        world.write(".env", "A=planted-2\n");
        world.set("PLANTED_TOKEN", "planted-3");
        world.set("GREMIO_SANDBOX", sandbox);
        let mark = fastrand::u32(..);
        let entry = entry().replace("\"]\nextensions", &format!("\", \"{mark}\"]\nextensions"));
        world.write(SETTINGS, format!("{entry}[permission.read]\n\"closed.txt\" = \"deny\"\n"));
        let reads = "try read open.txt\ntry read closed.txt\ntry read .env\n";
        let more = format!("try write open.txt\ntry variable PLANTED_TOKEN\ntry port {port}\n");
        let results = world.results(&[], [write("a.fake", reads), write("b.fake", &more)]);
        has(&results[0], &["open.txt: plain", "closed.txt: refused", ".env: refused"]);
        has(&results[1], &["open.txt: refused", "TOKEN: refused", &format!("{port}: refused")]);
        assert_eq!(world.read("open.txt"), "plain");
        let ends = |entry: &std::fs::DirEntry| {
            let line = std::fs::read(entry.path().join("cmdline")).unwrap_or_default();
            line.ends_with(format!("server.py\0{mark}\0").as_bytes())
        };
        wait_for(|| !std::fs::read_dir("/proc").unwrap().flatten().any(|entry| ends(&entry)));
    }
}

#[test]
fn a_running_server_sees_replaced_files_but_none_that_is_denied() {
    let world = checking(&[("open.txt", "one"), ("a.pem", "planted-1")]);
    world.write(SETTINGS, format!("{}[permission.read]\n\"*.pem\" = \"deny\"\n", entry()));
    let results = world.results(
        &[],
        [
            write("a.fake", "try read open.txt\n"),
            edit("open.txt", "one", "two"),
            write("b.fake", "try read open.txt\n"),
            write("b.pem", "planted-2"),
            write("c.fake", "try read b.pem\n"),
        ],
    );
    has(&results[2], &["open.txt: two"]);
    has(&results[4], &["b.pem: refused"]);
}

#[test]
fn with_no_sandbox_none_starts() {
    let mut world = checking(&[(SETTINGS, &entry())]);
    world.set("GREMIO_SANDBOX", "none");
    world.append(SETTINGS, "[permission]\nunsandboxed = \"ask\"\n");
    let run = world.run(&["go"], [write("a.fake", "bad\n")]).succeeded();
    assert_eq!(run.results(), ["Created a.fake (1 line)."]);
    has(&run.err, &["language servers and formatters do not run"]);
}

#[test]
fn late_errors_come_at_a_later_step_unless_they_were_mended() {
    let mut world = checking(&[(SETTINGS, &entry()), ("hold", "")]);
    world.set("GREMIO_LSP_WAIT", "1");
    let calls = [
        write("a.fake", "bad mended\nbad stays\n"),
        edit("a.fake", "bad mended", "good"),
        write("b.fake", "bad removed\n"),
        bash("rm hold; echo good > b.fake; sleep 4"),
        bash("sleep 2"),
    ];
    let run = world.run(&["go"], calls).succeeded();
    lacks(&run.results().concat(), &["bad"]);
    has(&run.last(), &["fake finds 1 new error in a.fake", "line 2, column 1: bad stays"]);
    assert_eq!(run.last().matches("new error").count(), 1);
    run.assert_each_request_extends_the_last();
}

#[test]
fn a_second_round_of_errors_is_heard_too() {
    let world = checking(&[(SETTINGS, &entry())]);
    let calls = [write("a.fake", "bad first\nslow second\n"), bash("sleep 5")];
    let run = world.run(&["go"], calls).succeeded();
    for part in ["line 1, column 1: bad first", "line 2, column 1: bad second"] {
        assert_eq!(run.last().matches(part).count(), 1, "{part}: {}", run.last());
    }
}

#[test]
fn what_a_subagent_ends_too_soon_to_hear_reaches_its_parent() {
    let mut world = checking(&[(SETTINGS, &entry()), ("hold", "")]);
    world.set("GREMIO_LSP_WAIT", "0");
    let calls = [
        task("general", "Write."),
        write("a.fake", "bad\n"),
        say("Done."),
        bash("rm hold; sleep 4"),
    ];
    has(&world.run(&["go"], calls).succeeded().last(), &["fake finds 1 new error in a.fake"]);
}

#[test]
fn a_server_that_crashes_or_is_missing_is_named_once_to_the_person() {
    let absent = "[lsp.absent]\ncommand = [\"no-such-server\"]\nextensions = [\"fake\"]\n";
    let world = checking(&[(SETTINGS, &format!("{}{absent}", entry()))]);
    let calls = [write("a.fake", "try crash no-memory\n"), write("b.fake", "try crash again\n")];
    let run = world.run(&["go"], calls).succeeded();
    assert_eq!(run.results(), ["Created a.fake (1 line).", "Created b.fake (1 line)."]);
    for part in ["server `fake` is off", "no-memory", "`no-such-server`, which is not installed"] {
        assert_eq!(run.err.matches(part).count(), 1, "{part}: {}", run.err);
    }
}
