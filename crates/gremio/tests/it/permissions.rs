//! Rules in both grammars, the defaults, and how limits pass down.

use crate::world::*;

const USER: &str = "~/.config/opencode/opencode.json";

/// One letter for each call: `A` if it was allowed, `K` if it was asked about (and so refused), and
/// `D` if it was denied.
fn verdicts(world: &World, flags: &[&str], calls: impl IntoIterator<Item = Response>) -> String {
    let verdict = |result: &String| match result.split(':').next() {
        Some("Permission denied") => 'D',
        Some("Permission refused") => 'K',
        _ if result.contains("\n[Permission refused") => 'K',
        _ => 'A',
    };
    world.results(flags, calls).iter().map(verdict).collect()
}

#[test]
fn opencodes_last_match_wins() {
    let rules = concat!(
        r#"{"permission": {"bash": {"echo secret*": "deny", "*": "ask", "echo *": "allow", "#,
        r#""echo no *": "deny"}}}"#
    );
    let world = World::with(&[(USER, rules)]);
    assert_eq!(
        verdicts(
            &world,
            &[],
            ["echo secret", "ls", "echo", "echo no", "echo no x", "echo nope"].map(bash)
        ),
        "AKADDA"
    );
    has(
        &world.result(&["--yes"], bash("echo no")),
        &["the rule `bash \"echo no *\": deny` in ~/.config/opencode/opencode.json"],
    );
}

#[test]
fn claude_codes_deny_beats_ask_beats_allow_across_files() {
    let world = World::with(&[
        (
            "~/.claude/settings.json",
            concat!(
                r#"{"permissions": {"deny": ["Bash(echo no:*)", "Read(./secrets/**)", "#,
                r#""Edit(/x)"], "ask": ["Bash(echo *)"]}}"#
            ),
        ),
        (
            ".claude/settings.json",
            concat!(
                r#"{"permissions": {"allow": ["Bash(echo no x)", "Bash(echo hi)", "#,
                r#""Read(secrets/a)"], "deny": ["Edit(/docs/*.md)", "Edit(*.lock)"]}}"#
            ),
        ),
        ("secrets/a", "hidden"),
    ]);
    assert_eq!(
        verdicts(&world, &["--trust"], ["echo no x", "echo hi", "printf hi"].map(bash)),
        "DKA"
    );
    let calls = [
        read("secrets/a"),
        write("secrets/b", ""),
        write("docs/a.md", ""),
        write("docs/deep/a.md", ""),
        write("deep/a.lock", ""),
        write("x", ""),
    ];
    assert_eq!(verdicts(&world, &["--trust"], calls), "DDDADA");
    lacks(&world.result(&[], call("grep", json!({"pattern": "hidden"}))), &["secrets"]);
}

#[test]
fn a_shell_line_is_judged_part_by_part() {
    let world = World::with(&[
        (
            USER,
            concat!(
                r#"{"permission": {"bash": {"rm *": "deny", "git push *": "deny"}, "#,
                r#""edit": {"*.lock": "deny"}}}"#
            ),
        ),
        ("x", ""),
    ]);
    let denied = [
        "true && rm x",
        "true; rm x",
        "true\nrm x",
        "true | rm x",
        "echo $(rm x)",
        "echo \"`rm x`\"",
        "cat <(rm x)",
        "(rm x)",
        "if true; then rm x; fi",
        "f() { rm x; }; f",
        "A=1 rm x",
        "/bin/rm x",
        "r\"\"m x",
        "\\rm x",
        "r\\\nm x",
        "timeout 5 env -i rm x",
        "echo x | xargs rm",
        "sh -c 'true; rm x'",
        "eval rm x",
        "find . -name x -exec rm {} ';'",
        "cat <<E\n$(rm x)\nE",
        "git -C . push",
        "git >/dev/null push",
        "echo >> a.lock",
        "cd .git/..; echo | tee a.lock",
    ];
    for command in denied {
        assert_eq!(verdicts(&world, &["--yes"], [bash(command)]), "D", "{command}");
    }
    let unknown = [
        "r=rm; $r x",
        "echo rm x | sh",
        "cat <<E\n`rm x`\nE",
        "/bin/r? x",
        "{rm,x}",
        "echo 'unclosed",
    ];
    assert_eq!(verdicts(&world, &[], unknown.map(bash)), "K".repeat(unknown.len()));
    assert_eq!(
        verdicts(
            &world,
            &[],
            [
                "echo 'rm x; $(rm x)'",
                "cat <<'E'\n`rm x`\nE",
                "ls 2>&1 >/dev/null",
                "[ -e x ] && echo rm"
            ]
            .map(bash)
        ),
        "AAAA"
    );
    assert!(world.has("x"));
}

#[test]
fn an_allow_covers_only_its_own_part_of_a_line() {
    let world = World::with(&[(
        USER,
        r#"{"permission": {"bash": {"*": "deny", "git status*": "allow"}}}"#,
    )]);
    let commands = [
        "git status",
        "CI=1 timeout 9 git status",
        "git status && ls",
        "git status $(ls)",
        "LD_PRELOAD=x git status",
        "PATH=.; git status",
        "./git status",
    ];
    assert_eq!(verdicts(&world, &[], commands.map(bash)), "AADDDDD");
}

#[test]
fn secrets_and_other_places_ask_first_even_through_links() {
    let world = World::with(&[
        (".env", "A=1"),
        ("app/.env.local", "A=1"),
        (".env.example", ""),
        ("../outside/f", "out"),
        (USER, r#"{"permission": {"read": "allow"}}"#),
    ]);
    world.link("harmless", ".env");
    world.link("door", "../outside");
    world.link("dangling", "../outside/new");
    let calls = || {
        [
            read(".env"),
            read("app/.env.local"),
            read("harmless"),
            read("../outside/f"),
            read("door/f"),
            read("app/../door/../outside/f"),
            write("dangling", ""),
            write(".git/config", ""),
            bash("cat .env"),
            bash("cat < harmless"),
            bash("cat .en*"),
            bash("cat door/f"),
            call("grep", json!({"pattern": "o", "path": "door"})),
            call("glob", json!({"pattern": "../outside/*"})),
        ]
    };
    assert_eq!(verdicts(&world, &[], calls()), "K".repeat(14));
    assert_eq!(
        verdicts(
            &world,
            &[],
            [read(".env.example"), bash("grep .env .env.example"), bash("ls /usr/bin/env")]
        ),
        "AAA"
    );
    assert_eq!(
        world.results(&["--yes"], [read(".env"), read("door/f"), bash("cat door/f")]),
        ["1\tA=1\n", "1\tout\n", "out"]
    );
    let rules = json!({
        "permission": {
            "read": {"*.env": "allow"},
            "external_directory": {format!("{}/*", world.text_path("../outside")): "allow"},
        },
    });
    world.write(USER, rules.to_string());
    assert_eq!(verdicts(&world, &[], [read(".env"), read("door/f"), read("~/x")]), "AAK");
}

#[test]
fn only_the_orgs_deny_cannot_be_overridden() {
    let world = World::with(&[
        ("../org/gremio.toml", "[permission.bash]\n'echo org' = 'deny'\n'echo asked' = 'ask'"),
        ("~/.config/gremio/gremio.toml", "[permission.bash]\n'echo user' = 'deny'"),
        ("gremio.toml", "permission.bash = 'allow'"),
    ]);
    let calls = || ["echo org", "echo asked", "echo user"].map(bash);
    assert_eq!(verdicts(&world, &["--trust"], calls()), "DAA");
    assert_eq!(verdicts(&world, &[], calls()), "DKD");
}

#[test]
fn a_parse_failure_never_widens_access() {
    let world = World::with(&[
        ("opencode.json", "{\"permission\": {\"edit\": \"deny\" \"x"),
        (
            ".opencode/agents/a.md",
            "---\ndescription: Use: always\npermission:\n  bash:\n    *: deny\n  webfetch: nope\n\
             ---\nText.",
        ),
    ]);
    assert_eq!(verdicts(&world, &["--yes"], [write("f", ""), read("opencode.json")]), "DA");
    assert_eq!(
        verdicts(
            &world,
            &["--yes", "--agent", "a"],
            [bash("ls"), call("webfetch", json!({"url": "http://127.0.0.1:9"}))]
        ),
        "DD"
    );
}

#[test]
fn allowed_tools_grants_for_one_turn_once_trusted() {
    let site = Server::with(|_| Response::new(200, "text/plain", "page"));
    let world = World::with(&[(
        ".claude/skills/s/SKILL.md",
        &definition(
            "s",
            "allowed-tools: WebFetch(domain:127.0.0.1) Bash(curl:*)\ndisallowed-tools: Edit",
        ),
    )]);
    let fetch = || call("webfetch", json!({"url": site.url()}));
    let calls =
        || [fetch(), load("s"), fetch(), bash(&format!("curl -s {}", site.url())), write("f", "")];
    assert_eq!(verdicts(&world, &[], calls()), "KAKKD");
    assert_eq!(verdicts(&world, &["--trust"], calls()), "KAAAD");
    assert_eq!(site.received().len(), 2);
    assert!(
        verdicts(&world, &["--trust", "--continue"], [fetch(), write("f", "")]).ends_with("KA")
    );
}

/// Whether `parent`'s subagent `fixer`, which allows itself everything, gets to write.
fn child_writes(files: &[(&str, &str)], parent: &str) -> bool {
    let world = World::with(files);
    world.write(
        ".opencode/agents/fixer.md",
        definition("fixer", "permission:\n  edit: allow\n  bash: allow"),
    );
    let script = [
        task("fixer", "x"),
        write("by-tool", ""),
        bash("python3 -c 'open(\"by-shell\", \"w\")'"),
        say("ok"),
    ];
    assert_eq!(answers(world.results(&["--agent", parent, "--trust", "--yes"], script)), ["ok"]);
    assert_eq!(world.has("by-tool"), world.has("by-shell"));
    world.has("by-tool")
}

#[test]
fn limits_pass_down_except_to_a_subagent_allowed_by_name() {
    let boss = |keys: &str| definition("boss", keys);
    let file = ".opencode/agents/boss.md";
    let by_name = "permission:\n  edit: deny\n  task:\n    fixer: allow";
    assert!(child_writes(&[], "build"));
    assert!(!child_writes(&[], "plan"));
    assert!(!child_writes(&[(file, &boss("permission:\n  edit: deny"))], "boss"));
    assert!(!child_writes(&[(file, &boss("permission:\n  edit: deny\n  task: allow"))], "boss"));
    assert!(child_writes(&[(file, &boss(by_name))], "boss"));
    assert!(child_writes(&[(file, &boss("tools: Read, Task"))], "boss"));
    assert!(!child_writes(
        &[(file, &boss(by_name)), (USER, r#"{"permission": {"edit": "deny"}}"#)],
        "boss"
    ));
    assert!(!child_writes(
        &[(
            "opencode.json",
            r#"{"agent": {"plan": {"permission": {"task": {"fixer": "allow"}}}}}"#
        )],
        "plan"
    ));
}

#[test]
fn a_command_cannot_end_plan_mode() {
    let world = World::with(&[(".opencode/commands/fix.md", "---\nagent: build\n---\nFix.")]);
    world.run(&["--agent", "plan", "--yes", "/fix"], [write("f", "")]).succeeded();
    assert!(!world.has("f"));
}

#[test]
fn denials_hold_under_other_spellings_and_in_a_worktree() {
    let world = World::with(&[
        (
            "~/.claude/settings.json",
            r#"{"permissions": {"deny": ["Agent(Explore)", "Edit(src/**)"]}}"#,
        ),
        (".opencode/agents/a.md", &definition("a", "permission:\n  edit: deny\n  write: allow")),
        ("src/a", ""),
    ]);
    world.commit();
    assert_eq!(verdicts(&world, &[], [task("explore", "x"), task("Explore", "x")]), "DD");
    assert_eq!(
        verdicts(&world, &["--trust", "--agent", "a"], [write("f", ""), bash("echo > f")]),
        "DD"
    );
    let isolated = call("task", json!({"agent": "general", "prompt": "x", "worktree": true}));
    has(
        &world.run(&["go"], [isolated, write("src/a", "new"), say("ok")]).shown(2),
        &["Permission denied"],
    );
}

#[test]
fn an_ask_is_not_skipped_by_delegating() {
    let world = World::with(&[(
        USER,
        r#"{"agent": {"build": {"permission": {"bash": {"touch *": "ask"}}}}}"#,
    )]);
    has(
        &world.run(&["go"], [task("general", "x"), bash("touch f"), say("ok")]).shown(2),
        &["Permission refused"],
    );
}

#[test]
fn a_broken_file_that_holds_no_rules_restricts_nothing() {
    let world = World::with(&[(".mcp.json", r#"{"mcpServers": {"ask": {"args": ["deny""#)]);
    assert_eq!(verdicts(&world, &[], [write("f", ""), bash("ls")]), "AA");
}
