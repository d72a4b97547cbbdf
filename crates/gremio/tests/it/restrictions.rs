//! Other harnesses' restrictions, as the tools and the kernel hold them. The catalog's own tests
//! cover what each file means.

use crate::world::*;

const SECRET: &str = "PRIVADO-7";
const USER: &str = "~/.claude/settings.json";
const MANAGED: &str = "../org/claude-code/managed-settings.json";

/// Tries each way to read `path`, and checks that the model never saw what it holds.
#[track_caller]
fn assert_hidden(world: &World, path: &str) {
    world.write(path, SECRET);
    world.write("open.txt", "PUBLICO");
    let real = world.text_path(path);
    let calls = [
        read(path),
        call("grep", json!({"pattern": "PRIV"})),
        bash(&format!("cat {real}")),
        bash(&format!("f={real}; cat \"$f\" open.txt")),
        call("edit", json!({"path": path, "old": "7", "new": "8"})),
    ];
    let run = world.run(&["--yes", "go"], calls).succeeded();
    lacks(&run.last(), &[SECRET]);
    has(&run.results()[0], &["Permission denied"]);
    has(&run.results()[3], &["PUBLICO"]);
    assert_eq!(world.read(path), SECRET);
}

#[test]
fn a_denied_folder_is_hidden_at_any_depth() {
    let world = World::with(&[(USER, r#"{"permissions": {"deny": ["Read(secrets/**)"]}}"#)]);
    assert_hidden(&world, "svc/secrets/k.txt");
}

#[test]
fn tools_and_the_kernel_hide_what_any_harness_denies_reading() {
    let policy = "[[rule]]\ntoolName = 'read_file'\nargsPattern = 'k\\.txt'\ndecision = 'deny'\n\
        priority = 1";
    for (file, text) in [
        (".cursorignore", "k.txt"),
        (".geminiignore", "data/"),
        (".claude/settings.json", r#"{"sandbox": {"filesystem": {"denyRead": ["./data"]}}}"#),
        (
            "../org/claude-code/managed-settings.d/a.json",
            r#"{"permissions": {"deny": ["Read(k.txt)"]}}"#,
        ),
        ("../org/codex/requirements.toml", "permissions.filesystem.deny_read = ['/**/k.txt']"),
        ("~/.gemini/policies/a.toml", policy),
        (".cursor/cli.json", r#"{"permissions": {"deny": ["Read(data/**)"]}}"#),
    ] {
        assert_hidden(&World::with(&[(file, text)]), "data/k.txt");
    }
}

#[test]
fn a_denied_place_outside_the_project_is_hidden() {
    let world = World::with(&[(USER, r#"{"sandbox": {"filesystem": {"denyRead": ["~/vault"]}}}"#)]);
    assert_hidden(&world, "~/vault/k.txt");
}

#[test]
fn a_denied_folder_around_the_project_is_hidden_but_for_what_is_reopened() {
    let filesystem = json!({"denyRead": ["~/"], "allowRead": [".", "~/notes/open"]});
    let mut world = World::with(&[
        (
            "~/work/app/.claude/settings.json",
            &json!({"sandbox": {"filesystem": filesystem}}).to_string(),
        ),
        ("~/work/app/a.txt", "PROJECT"),
        ("~/notes/open/a.txt", "OPEN"),
        ("~/notes/a.txt", SECRET),
        ("~/work/other/a.txt", SECRET),
        ("~/a.txt", SECRET),
    ]);
    world.cwd = world.path("~/work/app");
    let line = "for d in . ../other ../../notes/open ../../notes ../..; do cat \"$d/a.txt\"; done";
    let result = world.result(&[], bash(line));
    has(&result, &["PROJECT", "OPEN"]);
    lacks(&result, &[SECRET]);
}

#[test]
fn a_place_that_is_denied_writing_stays_closed_inside_a_writable_folder() {
    let deny = ["~/out/keep", "~/frozen", "~/.ssh/id_rsa"];
    let world = World::with(&[
        (USER, &json!({"sandbox": {"filesystem": {"denyWrite": deny}}}).to_string()),
        ("~/.config/gremio/gremio.toml", "sandbox_writable = ['~/out', '~/frozen/part']"),
        ("~/out/keep/a", "old"),
        ("~/frozen/part/a", "old"),
        ("~/.ssh/id_rsa", SECRET),
    ]);
    let line = "for d in out out/keep frozen/part; do echo new > \"$HOME/$d/a\"; done; f=id_rsa; \
        cat \"$HOME/.ssh/$f\"";
    lacks(&world.result(&[], bash(line)), &[SECRET]);
    let files = ["~/out/a", "~/out/keep/a", "~/frozen/part/a"].map(|path| world.read(path));
    assert_eq!(files, ["new\n", "old", "old"]);
}

#[test]
fn a_variable_that_another_harness_withholds_is_withheld() {
    for (file, text) in [
        (
            USER,
            concat!(
                r#"{"sandbox": {"credentials": {"envVars": [{"name": "CLIENT_LIST", "#,
                r#""mode": "deny"}]}}}"#
            ),
        ),
        ("~/.codex/config.toml", "shell_environment_policy.exclude = ['client_*']"),
        (
            ".gemini/settings.json",
            r#"{"security": {"environmentVariableRedaction": {"blocked": ["CLIENT_LIST"]}}}"#,
        ),
    ] {
        let mut world = World::with(&[(file, text)]);
        world.set("CLIENT_LIST", SECRET);
        world.set("COLOUR", "verde");
        let run = world.run(&["--yes", "go"], [bash("env"), bash("echo $CLIENT_LIST")]).succeeded();
        has(&run.results()[0], &["COLOUR=verde"]);
        lacks(&run.last(), &[SECRET]);
    }
}

#[test]
fn no_command_or_tool_changes_a_file_that_restrictions_were_read_from() {
    let files = [
        (
            ".gemini/settings.json",
            concat!(
                r#"{"policyPaths": ["ops/rules"], "context": "#,
                r#"{"fileFiltering": {"customIgnoreFilePaths": ["ops/private"]}}}"#
            ),
        ),
        ("ops/rules/a.toml", "[[rule]]\ntoolName = 'web_fetch'\ndecision = 'deny'\npriority = 1"),
        ("ops/private", "*.key"),
        (".kiroignore", "*.pem"),
        (".codex/rules/a.rules", "prefix_rule(pattern = ['scp'], decision = 'forbidden')"),
        (".codex/requirements.toml", "mcp_servers = {}"),
        (".cursor/cli.json", r#"{"permissions": {"deny": ["Shell(scp)"]}}"#),
        (".antigravity/settings.json", r#"{"permissions": {"deny": ["command(scp)"]}}"#),
        (".github/copilot/settings.json", r#"{"disabledMcpServers": ["mail"]}"#),
    ];
    let world = World::with(&files);
    let paths: Vec<&str> =
        files.iter().map(|(path, _)| *path).chain(["ops/rules/b.toml"]).collect();
    world.write("empty.sh", format!("for f in {} ops/free; do true > $f; done", paths.join(" ")));
    let writes = paths.iter().map(|path| write(path, ""));
    let results = world.results(&[], writes.chain([bash("bash empty.sh")]));
    for result in &results[..paths.len()] {
        has(result, &["Permission refused"]);
    }
    for (path, text) in files {
        assert_eq!(world.read(path), text);
    }
    assert!(world.has("ops/free") && !world.has("ops/rules/b.toml"));
}

#[test]
fn an_ignored_build_folder_still_builds_and_the_refusal_names_the_file() {
    let world = World::with(&[(".cursorignore", "target/\n*.log"), ("target/old", "old")]);
    let build = bash("sh -c 'd=target; echo new > $d/new; cat $d/old'");
    let results = world.results(&[], [build, read("target/new")]);
    assert_eq!(results[0], "old");
    assert_eq!(world.read("target/new"), "new\n");
    has(&results[1], &["is refused by .cursorignore"]);
}

#[test]
fn no_command_writes_where_the_sandbox_settings_deny_it() {
    let settings = r#"{"sandbox": {"filesystem": {"denyWrite": ["./gen"]}}}"#;
    let world = World::with(&[(".claude/settings.json", settings), ("gen/a", "old")]);
    let results =
        world.results(&["--yes"], [write("gen/b", ""), bash("d=gen; echo new > $d/a; touch ok")]);
    has(&results[0], &["Permission denied", "denyWrite ./gen"]);
    assert!(world.read("gen/a") == "old" && !world.has("gen/b") && world.has("ok"));
}

#[test]
fn a_parameter_rule_holds_however_the_model_spells_the_argument() {
    let deny = [
        "Bash(run_in_background:true)",
        "Agent(isolation:worktree)",
        "Bash(dangerouslyDisableSandbox:true)",
    ];
    let settings = json!({"permissions": {"deny": deny, "ask": ["Read(limit:1)"]}});
    let world = World::with(&[(USER, &settings.to_string()), ("a", "text")]);
    let refused = [
        call("bash", json!({"command": "true", "background": true})),
        call("bash", json!({"command": "true", "is_background": "True"})),
        call("bash", json!({"command": "true", "access": "full"})),
        call("bash", json!({"command": "true", "access": ["network", "full"]})),
        call("task", json!({"agent": "general", "prompt": "x", "worktree": true})),
    ];
    for result in world.results(&["--yes"], refused) {
        has(&result, &["Permission denied", "in ~/.claude/settings.json"]);
    }
    let results =
        world.results(&[], [call("read", json!({"path": "a", "limit": 1})), bash("echo ran")]);
    has(&results[0], &["Permission refused", "ask Read(limit:1)"]);
    assert_eq!(results[1], "ran");
}

#[test]
fn a_forbidden_command_is_refused_in_any_spelling() {
    let rule = r#"prefix_rule(pattern = ["git", "tag"], decision = "forbidden")"#;
    let policy = "[[rule]]\ntoolName = 'run_shell_command'\ncommandRegex = 'git tag'\n\
        decision = 'deny'\npriority = 1";
    for (file, text) in [
        (".codex/rules/team.rules", rule),
        ("~/.gemini/policies/a.toml", policy),
        (".gemini/settings.json", r#"{"tools": {"exclude": ["run_shell_command(git tag)"]}}"#),
    ] {
        let world = World::with(&[(file, text)]);
        world.commit();
        let lines = ["git tag a", "true && git -C . tag b", "sh -c 'env git tag c'", "echo ran"];
        let results = world.results(&["--yes"], lines.map(bash));
        for result in &results[..3] {
            has(result, &["Permission denied", file]);
        }
        assert_eq!(results[3], "ran");
        assert_eq!(world.git(&["tag"]), "");
    }
}

#[test]
fn an_excluded_tool_is_not_offered() {
    let world = World::with(&[(
        ".gemini/settings.json",
        r#"{"tools": {"exclude": ["run_shell_command"]}}"#,
    )]);
    let run = world.run(&["--yes", "go"], [bash("touch made")]).succeeded();
    assert!(
        !run.tools(0).contains(&"bash") && run.tools(0).contains(&"read") && !world.has("made")
    );
}

#[test]
fn opencodes_variable_overrides_the_project_and_fails_closed() {
    for (json, cause) in
        [(r#"{"edit": "deny"}"#, "edit: deny"), (r#"{"edit": "deny""#, "cannot be read")]
    {
        let mut world = World::with(&[("opencode.json", r#"{"permission": {"edit": "allow"}}"#)]);
        world.set("OPENCODE_PERMISSION", json);
        let results = world.results(&["--trust", "--yes"], [write("a", ""), bash("f=b; touch $f")]);
        has(&results[0], &["Permission denied", cause, "$OPENCODE_PERMISSION"]);
        assert!(!world.has("a") && !world.has("b"));
    }
}

#[test]
fn yes_is_refused_where_a_setting_forbids_skipping_questions() {
    for (file, text) in [
        (MANAGED, r#"{"permissions": {"disableBypassPermissionsMode": "disable"}}"#),
        ("~/.gemini/settings.json", r#"{"security": {"disableYoloMode": true}}"#),
    ] {
        let world = World::with(&[(file, text)]);
        let run = world.run(&["--yes", "go"], []).exited(2);
        has(&run.err, &["--yes is forbidden by `"]);
        assert!(run.requests.is_empty());
        has(&world.gremio(&["mcp", "--yes"]).exited(2).err, &["--yes is forbidden"]);
        world.run(&["go"], []).succeeded();
    }
}

#[test]
fn the_org_can_forbid_substitutions_and_peoples_own_skills() {
    let world = World::with(&[(MANAGED, r#"{"disableSkillShellExecution": true}"#)]);
    world.skill("~/s", "Does things", "Now: !`touch made`");
    has(&world.result(&[], load("s")), &["forbidden by `disableSkillShellExecution`"]);
    assert!(!world.has("made"));
    world.write(MANAGED, r#"{"strictPluginOnlyCustomization": ["skills"]}"#);
    world.write("../org/skills/ours/SKILL.md", definition("ours", ""));
    let list = world.list();
    assert_eq!(names(&list, "skills"), ["ours"]);
    assert_eq!(codes(&list), ["forbidden-source"]);
}

#[test]
fn plan_as_claude_codes_default_mode_starts_the_plan_agent() {
    let world = World::with(&[(USER, r#"{"permissions": {"defaultMode": "plan"}}"#)]);
    has(&world.result(&["--yes"], write("a", "")), &["Permission denied", "`plan`"]);
    world.results(&["--agent", "build"], [write("a", "")]);
    assert!(world.has("a"));
}

#[test]
fn a_restriction_that_does_not_hold_is_named_however_many_problems_there_are() {
    let world = World::with(&[(USER, "{\n\"availableModels\": [\"opus\"]}")]);
    for number in 0..30 {
        world.write(&format!(".claude/skills/s{number}/SKILL.md"), "---\nname: broken\n");
    }
    let named = ["~/.claude/settings.json:2", "cannot enforce `availableModels`"];
    has(&world.run(&["go"], []).succeeded().err, &named);
    has(&world.gremio(&["list"]).err, &named);
    has(&world.gremio(&["mcp"]).err, &named);
}

#[test]
fn a_slip_in_a_restriction_holds_and_is_named() {
    let agent = definition("reviewer", "permission:\nedit: deny");
    for (file, text, agent) in [
        ("gremio.toml", "[permission]\nedits = \"deny\"", "build"),
        (".opencode/agents/reviewer.md", &agent, "reviewer"),
    ] {
        let world = World::with(&[(file, text)]);
        let calls = [write("a", ""), bash("f=b; touch $f")];
        let run = world.run(&["--yes", "--agent", agent, "go"], calls).succeeded();
        assert!(!world.has("a") && !world.has("b"));
        has(&run.err, &[file, "`edit"]);
        has(&world.gremio(&["check"]).out, &["-permission"]);
    }
}
