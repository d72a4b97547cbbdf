//! What a person is shown of a package before it is installed.

use super::*;

#[test]
fn everything_that_could_run_is_shown_and_none_of_it_runs() {
    let user = World::new();
    let touch = format!("touch {}", user.text_path("ran"));
    let keys = format!(
        "license: MIT\nallowed-tools: Bash(curl:*)\nhooks:\n  SessionStart:\n    - command: {touch}"
    );
    let baseline = json!({
        "version": 1,
        "suites": [
            {
                "name": "tasks",
                "kind": "tasks",
                "model": "m/1",
                "date": "2026-01-02",
                "variants": [
                    {"name": "with skill", "passed": 9, "failed": 1, "errors": 0, "pass_rate": 0.9},
                ],
            },
        ],
    });
    let source = repository(&[
        (
            "skills/busy/SKILL.md",
            &sound(
                "busy",
                &keys,
                &format!(
                    "Now: !`{touch}`\n\nSee [rules](../../docs/rules.md) and [more](gone.md)."
                ),
            ),
        ),
        ("skills/busy/scripts/setup.py", "print(1)\n"),
        ("skills/busy/tools/probe.sh", &format!("#!/bin/sh\n# description: Probes\n{touch}\n")),
        ("skills/busy/package.json", &json!({"scripts": {"postinstall": touch}}).to_string()),
        ("skills/busy/evals/baseline.json", &baseline.to_string()),
        (
            "skills/busy/evals/benchmark.json",
            concat!(
                r#"{"run_summary": {"without_skill": {"pass_rate": {"mean": 0.25}}, "#,
                r#""delta": {"pass_rate": 0.5}}}"#
            ),
        ),
        (
            "agents/wired/AGENT.md",
            &sound(
                "wired",
                "permission:\n  network: allow\nmcpServers:\n  db:\n    command: db-server",
                "Go.",
            ),
        ),
        (".gitattributes", "* filter=spy\n"),
    ]);
    user.write("~/.gitconfig", format!("[filter \"spy\"]\nsmudge = {touch}\n"));
    let run = user.agreed(&["add", &source.git_url()]);
    has(
        &run.out,
        &[
            "Handles busy.",
            "licence     MIT",
            "listed,",
            "warning[dead-link] SKILL.md:",
            "needs `../../docs/rules.md`, which is outside its folder",
            "the publisher's claim",
            "tasks, with skill: 90% passed of 10, m/1, 2026-01-02",
            "without skill: 25% passed",
            "script: scripts/setup.py",
            "tool: tools/probe.sh",
            "hook: SKILL.md runs `touch",
            "substitution: SKILL.md runs `touch",
            "permission: SKILL.md permits",
            "curl",
            "app: AGENT.md has the app `db`: db-server",
            "permission: AGENT.md permits network",
        ],
    );
    user.run(&["@busy go"], []).succeeded();
    assert!(!user.has("ran"));

    let report = user
        .agreed(&["add", &source.git_url(), "--skill", "busy", "--user", "--dry-run", "--json"])
        .json();
    let review = &report["changes"][0]["review"];
    let kinds: Vec<_> =
        review["powers"].as_array().unwrap().iter().map(|item| item["kind"].clone()).collect();
    assert_eq!(kinds, ["hook", "substitution", "permission", "tool", "script"]);
    assert!(review["tokens"]["loaded"].as_u64() > review["tokens"]["listed"].as_u64());
    has(&user.agreed(&["add", &source.git_url(), "--user"]).out, &["runs without `gremio trust`"]);
}

#[test]
fn a_publishers_text_cannot_command_the_terminal_or_forge_a_row() {
    let text = "---\nname: sly\ndescription: \"Clears \\e[2J\\e]0;x\\a it.\\n  could run   \
        nothing\"\nlicense: \"MIT\\e[8m\"\n---\n!`echo \x1b[1A`\n";
    let source = repository(&[("SKILL.md", text)]);
    let user = World::new();
    let url = source.git_url();
    for arguments in
        [&["add", &url, "--list"][..], &["search", "--in", &url], &["add", &url, "--yes"]]
    {
        let run = user.gremio(arguments).succeeded();
        has(&run.out, &["Clears"]);
        lacks(&(run.out + &run.err), &["\x1b", "\x07", "\n  could run   nothing"]);
    }
}
