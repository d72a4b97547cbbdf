//! Every dialect's agents, as the main agent of a run.

use crate::world::*;

const ALL: [&str; 9] =
    ["read", "write", "edit", "bash", "grep", "glob", "webfetch", "todo", "task"];
const NO_EDITS: [&str; 7] = ["read", "bash", "grep", "glob", "webfetch", "todo", "task"];

#[test]
fn each_dialects_agent_runs_with_its_prompt_tools_and_mode() {
    let markdown = |keys: &str| format!("---\ndescription: d\n{keys}\n---\nMy prompt.");
    let agents: [(&str, String, &str, &[&str]); 13] = [
        (
            ".opencode/agent/a.md",
            markdown("tools:\n  write: false\n  edit: false"),
            "all",
            &NO_EDITS,
        ),
        (
            ".opencode/agents/a.md",
            markdown(
                "permissions:\n  - {action: shell, resource: '*', effect: deny}\n  - \
                 {action: edit, resource: '*', effect: deny}",
            ),
            "primary",
            &["read", "grep", "glob", "webfetch", "todo", "task"],
        ),
        (".opencode/modes/a.md", markdown(""), "primary", &ALL),
        (
            "opencode.json",
            concat!(
                r#"{"agent": {"a": {"mode": "subagent", "prompt": "My prompt.", "#,
                r#""permission": {"edit": "deny"}}}}"#
            )
            .into(),
            "subagent",
            &NO_EDITS,
        ),
        (
            ".claude/agents/x.md",
            markdown("name: a\ntools: Read, Grep, Edit, mcp__x__y"),
            "subagent",
            &["read", "edit", "grep"],
        ),
        (
            ".claude/agents/a.md",
            markdown("disallowedTools: Write, WebFetch, Task, TodoWrite"),
            "subagent",
            &["read", "edit", "bash", "grep", "glob"],
        ),
        (
            ".codex/agents/x.toml",
            "name = 'a'\nsandbox_mode = 'read-only'\ndeveloper_instructions = 'My prompt.'".into(),
            "subagent",
            &NO_EDITS,
        ),
        (
            ".github/agents/a.agent.md",
            markdown(
                "name: The Architect\ntools: ['search/codebase', 'edit', 'web/fetch', 'problems']",
            ),
            "all",
            &["read", "write", "edit", "grep", "glob", "webfetch"],
        ),
        (".cursor/agents/a.md", markdown("readonly: true"), "subagent", &NO_EDITS),
        (
            ".gemini/agents/a.md",
            markdown("tools: [read_file, run_shell_command]"),
            "subagent",
            &["read", "bash"],
        ),
        (
            ".agents/agents/a/agent.md",
            markdown("mainAgent: false\ntools: [view_file, grep_search]"),
            "subagent",
            &["read", "grep"],
        ),
        ("agents/a/AGENT.md", markdown(""), "all", &ALL),
        ("../org/agents/a.md", markdown("tools: []"), "all", &[]),
    ];
    for (path, text, mode, tools) in agents {
        let world = World::with(&[(path, &text)]);
        assert_eq!(named(&world.list(), "agents", "a")["mode"], mode, "{path}");
        let run = world.run(&["--agent", "a", "go"], []).succeeded();
        assert!(run.shown(0).starts_with("My prompt."), "{path}");
        assert_eq!(run.tools(0), tools, "{path}");
    }
}

#[test]
fn a_tool_that_is_not_listed_is_refused_even_if_called() {
    let world = World::with(&[(
        ".claude/agents/a.md",
        &definition("a", "tools: Read, Bash(git status:*)"),
    )]);
    let results = world.results(
        &["--agent", "a", "--yes"],
        [write("f", ""), bash("touch f"), bash("git status --short")],
    );
    has(&results[0], &["not among the `tools`", ".claude/agents/a.md"]);
    has(&results[1], &["Permission denied", "Bash(git status:*)"]);
    assert_eq!(results[2], "?? .claude/");
    assert!(!world.has("f"));
}

#[test]
fn codex_roles_and_opencode_patches() {
    let world = World::with(&[
        (
            ".codex/config.toml",
            "[agents]\nmax_depth = 1\n[agents.role]\ndescription = 'A role'\n\
             config_file = 'agents/role.toml'",
        ),
        (".codex/agents/role.toml", "developer_instructions = 'Role prompt.'"),
        (".opencode/agents/a.md", &definition("a", "temperature: 0.2")),
        (
            "opencode.json",
            concat!(
                r#"{"default_agent": "a", "agent": {"a": {"permission": {"edit": "deny"}}, "#,
                r#""plan": {"temperature": 0.7}, "general": {"disable": true}}}"#
            ),
        ),
    ]);
    let list = world.list();
    assert_eq!(named(&list, "agents", "role")["description"].as_str(), Some("A role"));
    assert_eq!(codes(&list).len(), 0);
    let run = world.run(&["go"], []).succeeded();
    assert_eq!(run.tools(0), NO_EDITS.to_vec());
    assert_eq!(run.requests[0]["temperature"], json!(0.2));
    has(&run.shown(0), &["Body of a."]);
    lacks(&run.shown(0), &["- general"]);
    let plan = world.run(&["--agent", "plan", "go"], []).succeeded();
    assert_eq!(plan.tools(0), NO_EDITS.to_vec());
    assert_eq!(plan.requests[0]["temperature"], json!(0.7));
    lacks(&world.run(&["--continue", "more"], []).last(), &["Body of a."]);
}

#[test]
fn run_agent_never_falls_back_to_another() {
    let world = World::with(&[
        ("~/.config/opencode/agents/revisor.md", &definition("revisor", "")),
        (".opencode/agents/revisor.md", "---\npermission:\n  edit: deny\n    bash: [\n---\nText."),
        (".opencode/agents/off.md", &definition("off", "disable: true")),
        (".opencode/agents/README.md", "# Notes"),
    ]);
    for (name, cause) in [
        ("revisor", "did not load: .opencode/agents/revisor.md:2"),
        ("off", "no agent `off`"),
        ("README", "has no frontmatter"),
        ("pln", "did you mean `plan`"),
    ] {
        let run = world.run(&["--agent", name, "go"], []).exited(2);
        has(run.err.lines().last().unwrap(), &[cause]);
        assert!(run.requests.is_empty());
    }
}

#[test]
fn an_unknown_model_falls_back_with_a_warning_and_a_known_one_is_used() {
    let world = World::with(&[(
        "~/.config/gremio/gremio.toml",
        "[models]\nhaiku = 'openai-compatible/small'",
    )]);
    for (model, sent, warns) in [
        ("inherit", "mock", false),
        ("opus", "mock", true),
        ("anthropic/claude-x", "mock", true),
        ("haiku", "small", false),
        ("openai-compatible/other#high", "other", false),
    ] {
        world.write(".claude/agents/a.md", definition("a", &format!("model: {model}")));
        let run = world.run(&["--agent", "a", "go"], []).succeeded();
        assert_eq!(run.requests[0]["model"].as_str(), Some(sent), "{model}");
        assert_eq!(run.err.contains("warning: the model"), warns, "{model}");
    }
    let run = world.run(&["--agent", "a", "--model", "openai-compatible/mine", "go"], []);
    assert_eq!(run.requests[0]["model"], "mine");
}

#[test]
fn past_its_steps_an_agent_must_answer_in_text() {
    let world = World::with(&[(".opencode/agents/a.md", &definition("a", "steps: 2"))]);
    let run = world.run(&["--agent", "a", "go"], [read("a"), read("b")]).succeeded();
    assert_eq!(
        [&run.requests[1]["tool_choice"], &run.requests[2]["tool_choice"]],
        [&Value::Null, &json!("none")]
    );
    let run = world.run(&["--agent", "a", "go"], [read("a"), read("b"), write("f", "")]).exited(3);
    assert!(!world.has("f"), "{}", run.err);
}

#[test]
fn equipped_skills_load_each_run_and_follow_the_agent() {
    let mut world = World::with(&[
        ("~/.agents/agents/a/AGENT.md", &definition("a", "skills: [own, gone]")),
        ("~/.agents/agents/a/skills/own/SKILL.md", &definition("own", "")),
        ("~/.agents/agents/a/skills/spare/SKILL.md", &definition("spare", "")),
        ("~/.agents/skills/mine/SKILL.md", &definition("mine", "")),
    ]);
    assert_eq!(names(&world.list(), "agents"), ["a"]);
    assert_eq!(names(&world.list(), "skills"), ["mine"]);
    has(&world.gremio(&["equip", "mien", "--agent", "a"]).exited(2).err, &["did you mean `mine`"]);
    world.gremio(&["equip", "mine", "--agent", "a"]).succeeded();
    assert_eq!(world.git(&["status", "--porcelain"]), "");
    world.write("../other/file", "");
    world.cwd = world.path("../other");
    let run = world.run(&["--agent", "a", "go"], [load("mine"), load("spare")]).succeeded();
    has(&run.shown(0), &["Body of own.", "Body of mine.", "- spare: About spare"]);
    assert_eq!(run.last().matches("Body of mine.").count(), 1);
    assert_eq!(run.last().matches("Body of spare.").count(), 1);
    has(&run.err, &["without its skill `gone`"]);
    let run = world.run(&["go"], [task("a", "work"), say("ok")]).succeeded();
    has(&run.shown(1), &["Body of mine."]);
    lacks(&run.last(), &["Body of", "spare"]);
    world.gremio(&["unequip", "mine", "--agent", "a"]).succeeded();
    lacks(&world.run(&["--agent", "a", "go"], []).last(), &["Body of mine."]);
}

#[test]
fn an_unequipped_skill_leaves_a_thread_that_goes_on() {
    let world = World::new();
    let set =
        |verb: &str, skill: &str| world.gremio(&[verb, skill, "--agent", "build"]).succeeded();
    let held = |flags: &[&str]| {
        let shown = world.run(&[flags, &["go"]].concat(), []).succeeded().last();
        ["Body of early.", "Body of late."].map(|body| shown.contains(body))
    };
    for name in ["early", "late"] {
        world.write(&format!(".agents/skills/{name}/SKILL.md"), definition(name, ""));
    }
    set("equip", "early");
    assert_eq!(held(&[]), [true, false]);
    set("equip", "late");
    assert_eq!(held(&["--continue"]), [true, true]);
    set("unequip", "late");
    assert_eq!(held(&["--continue"]), [true, false]);
    set("unequip", "early");
    assert_eq!(held(&["--continue"]), [false, false]);
}
