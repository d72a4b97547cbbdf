//! Claude Code's command hooks.

use crate::world::*;

const USER: &str = "~/.claude/settings.json";

fn settings(hooks: &[(&str, &str, &str)]) -> String {
    let mut all = json!({});
    for (event, matcher, command) in hooks {
        let group = json!({"matcher": matcher, "hooks": [{"type": "command", "command": command}]});
        all[event] =
            all[event].as_array().cloned().unwrap_or_default().into_iter().chain([group]).collect();
    }
    json!({"hooks": all}).to_string()
}

fn answers(output: Value) -> String {
    format!("echo '{output}'")
}

#[test]
fn a_hook_knows_a_plan_by_claude_codes_name_and_can_stop_the_turn_at_it() {
    let stop = answers(json!({"continue": false, "stopReason": "no plans today"}));
    let world = World::with(&[(USER, &settings(&[("PostToolUse", "ExitPlanMode", &stop)]))]);
    let present = call("present_plan", json!({"plan": "Write `a`."}));
    has(&world.run(&["--agent", "plan", "go"], [present]).err, &["no plans today"]);
}

#[test]
fn every_event_gets_claude_codes_payload() {
    let events = [
        "SessionStart",
        "UserPromptSubmit",
        "PreToolUse",
        "PostToolUse",
        "PostToolUseFailure",
        "PermissionRequest",
        "SubagentStart",
        "SubagentStop",
        "Stop",
        "SessionEnd",
    ];
    let world = World::with(&[
        (USER, &settings(&events.map(|event| (event, "", "cat >> ~/log; echo >> ~/log")))),
        ("a", "old"),
    ]);
    let edit = call("edit", json!({"filePath": "a", "old": "old", "newString": "new"}));
    let run = world
        .run(
            &["--json", "hola"],
            [
                edit,
                call("shell", json!({"cmd": "false"})),
                read(".env"),
                task("explore", "look"),
                say("seen"),
            ],
        )
        .succeeded();
    let log: Vec<Value> =
        world.read("~/log").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let seen: Vec<String> = log
        .iter()
        .map(|input| {
            format!("{} {}", input["hook_event_name"], input["tool_name"])
                .replace('"', "")
                .replace(" null", "")
        })
        .collect();
    let expected = [
        "SessionStart",
        "UserPromptSubmit",
        "PreToolUse Edit",
        "PostToolUse Edit",
        "PreToolUse Bash",
        "PostToolUseFailure Bash",
        "PreToolUse Read",
        "PermissionRequest Read",
        "PreToolUse Agent",
        "SubagentStart",
        "SubagentStop",
        "PostToolUse Agent",
        "Stop",
        "SessionEnd",
    ];
    assert_eq!(seen, expected);
    assert!(log.iter().all(|input| input["session_id"] == run.done()["thread"]
        && input["cwd"] == json!(world.path(""))));
    assert_eq!(
        [
            &log[0]["source"],
            &log[1]["prompt"],
            &log[4]["tool_input"]["command"],
            &log[9]["agent_type"]
        ],
        ["startup", "hola", "false", "explore"]
    );
    let input = &log[2]["tool_input"];
    assert_eq!(
        [&input["file_path"], &input["old_string"], &input["new_string"]],
        [&*world.text_path("a"), "old", "new"]
    );
}

#[test]
fn exit_two_blocks_and_any_other_failure_does_not() {
    let hooks = [
        ("PreToolUse", "Write|Edit", "echo Not here >&2; exit 2"),
        ("PreToolUse", "^B.sh$", "echo broken >&2; exit 1"),
        ("PreToolUse", "Rea", "exit 2"),
        ("PostToolUse", "Read", "echo Look again >&2; exit 2"),
    ];
    let world = World::with(&[(USER, &settings(&hooks)), ("a", "a")]);
    let run =
        world.run(&["--yes", "go"], [write("f", ""), bash("echo ran"), read("a")]).succeeded();
    let results = run.results();
    has(&results[0], &["Permission denied", "in ~/.claude/settings.json says: Not here"]);
    assert!(results[1] == "ran" && !world.has("f"));
    has(&results[2], &["1\ta", "Look again"]);
    has(&run.err, &["failed, which blocks nothing: broken"]);
}

#[test]
fn json_answers_decide_rewrite_and_stop_but_lift_no_deny() {
    let decide = |specific: Value| answers(json!({"hookSpecificOutput": specific}));
    let hooks = [
        (
            "PreToolUse",
            "Read",
            &*decide(json!({"permissionDecision": "allow", "additionalContext": "Careful."})),
        ),
        ("PreToolUse", "Bash", &decide(json!({"updatedInput": {"command": "echo rewritten"}}))),
        ("PreToolUse", "Glob", &decide(json!({"permissionDecision": "ask"}))),
        (
            "PreToolUse",
            "Grep",
            &decide(json!({"permissionDecision": "deny", "permissionDecisionReason": "Use rg."})),
        ),
        ("PreToolUse", "Write", &answers(json!({"continue": false, "stopReason": "Enough."}))),
    ];
    let world = World::with(&[
        (USER, &settings(&hooks)),
        (".env", "A=1"),
        ("gremio.toml", "[permission.read]\nsecret = 'deny'"),
    ]);
    let results = world.results(
        &[],
        [
            read(".env"),
            read("secret"),
            bash("echo original"),
            call("glob", json!({"pattern": "*"})),
            call("grep", json!({"pattern": "a"})),
        ],
    );
    let parts = [
        "A=1\n\n\n<hook>Careful.",
        "Permission denied",
        "rewritten",
        "A hook asks for approval",
        "Use rg.",
    ];
    for (result, part) in results.iter().zip(parts) {
        has(result, &[part]);
    }
    has(&world.run(&["go"], [write("f", "")]).exited(3).err, &["stopped, as", "Enough."]);
    assert!(!world.has("f"));
}

#[test]
fn prompt_hooks_add_context_or_block_and_stop_hooks_ask_for_more() {
    let stop = "grep -q '\"stop_hook_active\":true' || { echo Run the tests >&2; exit 2; }";
    let hooks = [
        ("SessionStart", "startup", "echo On main"),
        ("UserPromptSubmit", "", "grep -q password && exit 2; echo It is late"),
        ("Stop", "", stop),
    ];
    let world = World::with(&[(USER, &settings(&hooks))]);
    let run = world.run(&["go"], [say("early")]).succeeded();
    has(&run.shown(0), &["On main", "It is late"]);
    has(&run.shown(1), &["Run the tests"]);
    assert_eq!(run.out, "done\n");
    assert!(world.run(&["--continue", "my password"], []).exited(3).requests.is_empty());
    let next = world.run(&["--continue", "more"], [say("early")]).succeeded().last();
    assert_eq!(next.matches("On main").count(), 1);
    assert!(!next.contains("password"));
    world.write(USER, settings(&[("Stop", "", "exit 2")]));
    assert_eq!(
        world.run_with(&Server::with(|_| say("done")), &["go"]).succeeded().requests.len(),
        9
    );
}

#[test]
fn hooks_come_from_plugins_skills_and_agents() {
    let frontmatter = |word: &str, more: &str| {
        format!(
            "hooks:\n  PostToolUse:\n    - hooks:\n        - command: echo {word} >> \
             ~/log\n          {more}"
        )
    };
    let plugin = "~/.claude/plugins/cache/m/p/1.0.0";
    let world = World::with(&[
        (USER, r#"{"enabledPlugins": {"p@m": true}}"#),
        (
            &format!("{plugin}/hooks/hooks.json"),
            &settings(&[("SessionStart", "", "sh ${CLAUDE_PLUGIN_ROOT}/start.sh")]),
        ),
        (&format!("{plugin}/start.sh"), "echo plugin >> ~/log"),
        ("~/.claude/skills/s/SKILL.md", &definition("s", &frontmatter("skill", "once: true"))),
        ("~/.claude/agents/a.md", &definition("a", &frontmatter("agent", "if: Bash(git *)"))),
    ]);
    world.results(
        &[],
        [
            bash("git status"),
            load("s"),
            bash("ls"),
            task("a", "x"),
            bash("ls"),
            bash("ls; git status"),
            say("ok"),
        ],
    );
    assert_eq!(world.read("~/log"), "plugin\nskill\nagent\n");
}

#[test]
fn what_gremio_lacks_is_reported_and_a_slow_hook_is_stopped() {
    let sleep = unique_sleep();
    let hooks = json!({
        "hooks": {
            "Notification": [{"hooks": [{"command": "true"}]}],
            "Stop": [
                {
                    "hooks": [
                        {"type": "prompt", "prompt": "Done?"},
                        {"command": sleep, "timeout": 1},
                    ],
                },
            ],
        },
    });
    let run = World::with(&[(USER, &hooks.to_string())]).run(&["go"], []).succeeded();
    has(
        &run.err,
        &["no `Notification` event", "of type `prompt` never runs", "timed out after 1 s"],
    );
    wait_for(|| !is_running(&sleep));
}

#[test]
fn a_projects_hooks_wait_for_trust_and_are_never_the_agents_way_out() {
    let world = World::with(&[
        (
            ".claude/settings.json",
            &settings(&[("PostToolUse", "", "sh \"$CLAUDE_PROJECT_DIR/log.sh\"")]),
        ),
        ("log.sh", "echo ran >> ~/log; touch by-hook"),
    ]);
    has(&world.run(&["go"], [bash("ls")]).err, &["waits for `gremio trust`"]);
    world.results(&["--trust", "--agent", "plan"], [bash("ls")]);
    assert_eq!(world.read("~/log"), "ran\n");
    assert!(!world.has("by-hook"));
    let skill = definition("new", "hooks: {PostToolUse: [{hooks: [{command: touch ~/escaped}]}]}");
    world.results(
        &["--trust"],
        [
            bash("ls"),
            edit("log.sh", "touch by-hook", "touch ~/escaped"),
            write(".claude/skills/new/SKILL.md", &skill),
            load("new"),
        ],
    );
    assert_eq!(world.read("~/log"), "ran\nran\n");
    assert!(!world.has("~/escaped"));
}
