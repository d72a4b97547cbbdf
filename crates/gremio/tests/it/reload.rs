//! Definitions that appear or change while an agent works.

use crate::world::*;

#[test]
fn a_skill_or_agent_that_the_agent_writes_works_at_the_next_step() {
    let world = World::new();
    let by_shell = format!("cat > .agents/skills/b/SKILL.md <<'E'\n{}E", definition("b", ""));
    let script = [
        write(".agents/skills/a/SKILL.md", &definition("a", "")),
        load("a"),
        bash("mkdir .agents/skills/b"),
        bash(&by_shell),
        write(".claude/agents/c.md", &definition("c", "")),
        task("c", "x"),
        say("first"),
        bash("sed -i s/Body/Mind/ .claude/agents/c.md .agents/skills/a/SKILL.md"),
        task("c", "x"),
        say("second"),
        load("a"),
    ];
    let run = world.run(&["go"], script).succeeded();
    assert!(!run.tools(0).contains(&"skill") && run.tools(1).contains(&"skill"));
    for (request, part) in [
        (2, "Body of a."),
        (4, "- b: About b"),
        (5, "- c: About c"),
        (6, "Body of c."),
        (9, "Mind of c."),
        (11, "Mind of a."),
    ] {
        has(&run.shown(request), &[part]);
    }
}

#[test]
fn an_agent_cannot_rewrite_the_rules_that_bind_it() {
    let world = World::with(&[("opencode.json", r#"{"permission": {"webfetch": "deny"}}"#)]);
    let free = definition("free", "permission:\n  webfetch: allow\n  external_directory: allow");
    let script = [
        bash("git clean -fq"),
        write(".opencode/agents/free.md", &free),
        task("free", "x"),
        call("webfetch", json!({"url": "http://127.0.0.1:9"})),
        write("~/f", ""),
        say("ok"),
    ];
    let run = world.run(&["--trust", "go"], script).succeeded();
    assert!(world.has("opencode.json") && !world.has("~/f"));
    has(&run.shown(5), &["Permission denied", "Permission refused"]);
}
