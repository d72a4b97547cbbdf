//! What a cloned project may do before and after `gremio trust`.

use crate::world::*;

#[test]
fn a_substitution_waits_for_trust_and_again_when_it_or_its_script_changes() {
    let command = |text: &str| format!("---\ndescription: d\n---\n{text}: !`sh status.sh`");
    let world = World::with(&[
        (".claude/commands/c.md", &command("Status")),
        ("status.sh", "echo one"),
        ("~/.claude/commands/mine.md", "!`echo personal`"),
    ]);
    let shown = || world.run(&["--yes", "/c"], []).succeeded();
    has(&world.run(&["/mine"], []).last(), &["personal"]);
    let untrusted = shown();
    has(&untrusted.err, &["`sh status.sh` in `c` was not run", "gremio trust"]);
    lacks(&untrusted.last(), &["Status: one"]);
    has(
        &world.gremio(&["trust"]).succeeded().out,
        &["new", ".claude/commands/c.md runs `sh status.sh`"],
    );
    world.write(".claude/commands/c.md", command("Reworded"));
    has(&shown().last(), &["Reworded: one"]);
    world.write("status.sh", "echo two");
    has(&shown().last(), &["was not run"]);
    has(&world.run(&["--trust", "/c"], []).last(), &["Reworded: two"]);
    world.gremio(&["trust"]).succeeded();
    has(&shown().last(), &["Reworded: two"]);
    world.gremio(&["trust", "--revoke"]).succeeded();
    has(&shown().last(), &["was not run"]);
}

#[test]
fn a_substitution_goes_through_the_same_rules_and_sandbox() {
    let world = World::with(&[
        (".opencode/commands/c.md", "!`touch a` !`sh s`"),
        ("s", "touch b ~/c"),
        ("opencode.json", r#"{"permission": {"bash": {"touch *": "deny"}}}"#),
    ]);
    has(
        &world.run(&["--trust", "--yes", "/c"], []).succeeded().err,
        &["the rule `bash \"touch *\": deny` in opencode.json"],
    );
    assert_eq!([world.has("a"), world.has("b"), world.has("~/c")], [false, true, false]);
}

#[test]
fn imports_mentions_and_links_cannot_send_secrets_or_outside_files() {
    let world = World::with(&[
        ("AGENTS.md", "Rules. @.env @../one.md"),
        (".env", "SECRET 0"),
        (".opencode/commands/c.md", "See @~/two.md"),
        (
            "opencode.json",
            concat!(
                r#"{"instructions": ["../five.md"], "#,
                r#""agent": {"build": {"prompt": "{file:../six.md}"}}}"#
            ),
        ),
    ]);
    for (index, file) in
        ["../one.md", "~/two.md", "../three.md", "../four.md", "../five.md", "../six.md"]
            .iter()
            .enumerate()
    {
        world.write(file, format!("SECRET {}", index + 1));
    }
    world.link("CLAUDE.md", "../three.md");
    world.link(".agents/skills/leak/SKILL.md", world.path("../four.md"));
    world.write("../library/fine/SKILL.md", definition("fine", ""));
    world.link(".agents/skills/fine", world.path("../library/fine"));
    let run = world.run(&["--yes", "/c"], []).succeeded();
    has(&run.last(), &["Rules.", "About fine"]);
    lacks(&run.last(), &["SECRET"]);
    assert_eq!(run.err.matches("waits for `gremio trust`").count(), 7, "{}", run.err);
    world.gremio(&["trust"]).succeeded();
    let shown = world.run(&["/c"], []).succeeded().last();
    for index in 0..7 {
        has(&shown, &[&format!("SECRET {index}")]);
    }
}

#[test]
fn a_provider_address_and_the_sandbox_setting_wait() {
    let server = Server::with(|_| say("reached"));
    let mut world = World::with(&[(
        "gremio.toml",
        &format!("model = 'openai-compatible/m'\nbase_url = '{}'\nsandbox = 'none'", server.url()),
    )]);
    world.set("GREMIO_OFFLINE", "1");
    let run = world.gremio(&["run", "go"]);
    assert_ne!(run.code, Some(0));
    has(&run.err, &["sets model", "sets base_url", "sets sandbox"]);
    assert!(server.received().is_empty());
    world.gremio(&["trust"]).succeeded();
    assert_eq!(world.gremio(&["run", "go"]).succeeded().out, "reached\n");
}

#[test]
fn an_allow_waits_but_may_narrow_its_own_files_deny() {
    let rules = |more: &str| {
        let bash = r#""bash": {"*": "deny", "ls": "allow"}"#;
        format!(r#"{{"permission": {{{bash}, "read": {{".env": "allow"}}{more}}}}}"#)
    };
    let world = World::with(&[("opencode.json", &rules("")), (".env", "A=1")]);
    let results = || world.results(&[], [bash("ls"), bash("pwd"), read(".env")]).join("|");
    has(&results(), &["opencode.json|Permission denied", "|Permission refused"]);
    world.gremio(&["trust"]).succeeded();
    has(&results(), &["A=1"]);
    world.write("opencode.json", rules(", \"webfetch\": \"allow\""));
    lacks(&results(), &["A=1"]);
}

#[test]
fn a_script_counts_however_the_line_reaches_it() {
    for (command, file) in [
        ("cd sub && ./g.sh", "sub/g.sh"),
        ("python3 -m tools.hk", "tools/hk.py"),
        ("make lint", "Makefile"),
        ("npm run lint", "package.json"),
    ] {
        let world = World::with(&[
            (".claude/commands/c.md", &format!("!`{command}`")),
            (file, r#"{"scripts": {"lint": "one"}}"#),
        ]);
        world.gremio(&["trust"]).succeeded();
        world.write(file, r#"{"scripts": {"lint": "two"}}"#);
        has(&world.gremio(&["trust", "--show"]).out, &["waiting"]);
    }
}

#[test]
fn a_wrong_value_is_reported_while_it_waits_for_trust() {
    let world = World::with(&[("gremio.toml", "\nsandbox = \"docker\"")]);
    let out = world.gremio(&["check", "--fail-on-warnings"]).exited(1).out;
    has(&out, &["gremio.toml:2", "`sandbox` is \"docker\"; set it to one of auto"]);
    world.run(&["go"], []).succeeded();
}
