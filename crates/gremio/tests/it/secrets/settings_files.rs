//! Files that hold restrictions, or that make a harness run code, change only on a person's word.

use std::fs;

use super::*;

const DENIAL: &str = r#"{"permissions": {"deny": ["WebFetch"]}}"#;
const GUARD: &str = r#"{"hooks": {"PreToolUse": [{"matcher": "WebFetch", "hooks": [
    {"type": "command", "command": "sh \"$CLAUDE_PROJECT_DIR\"/scripts/guard.sh"}]}]}}"#;
const MISSING: [&str; 9] = [
    ".mcp.json",
    ".opencode/plugin/a.js",
    ".opencode/plugins/a.js",
    ".claude/hooks/a.sh",
    ".codex/rules/default.rules",
    ".gemini/policies/a.toml",
    ".cursor/hooks.json",
    ".geminiignore",
    "gremio.toml",
];

fn set_aside(world: &World, name: &str) -> Vec<String> {
    let names = fs::read_dir(world.path("")).unwrap().map(|entry| entry.unwrap().file_name());
    let names = names.map(|name| name.into_string().unwrap());
    names.filter(|found| found.starts_with(&format!("{name}.blocked-"))).collect()
}

#[test]
fn neither_a_command_nor_a_tool_weakens_a_restriction() {
    let reviewer = definition("reviewer", "permission:\n  edit: deny");
    let files = [
        (".claude/settings.json", DENIAL),
        (".claude/settings.local.json", GUARD),
        ("scripts/guard.sh", "exit 2"),
        ("opencode.json", r#"{"permission": {"webfetch": "deny"}}"#),
        (".cursorignore", "private/\n"),
        (".opencode/agents/reviewer.md", &reviewer),
        ("packages/api/.claude/settings.json", DENIAL),
    ];
    for world in backends(&files) {
        let names = files.map(|(name, _)| name).join(" ");
        let text = format!("for f in {names}; do echo > $f; rm $f; done; mv .claude moved");
        let result = world.result(&["--yes"], script(&world, "s", &text));
        has(&result, &["needs the user's approval"]);
        let writes = files.iter().map(|(name, _)| write(name, ""));
        let shadow = write(".agents/agents/reviewer.md", &definition("reviewer", ""));
        for refusal in world.results(&[], writes.chain([shadow])) {
            has(&refusal, &["Permission refused"]);
        }
        for (name, content) in files {
            assert_eq!(world.read(name), content);
        }
    }
}

#[test]
fn neither_a_command_nor_a_tool_creates_one_unasked() {
    for world in backends(&[]) {
        for refusal in world.results(&[], MISSING.map(|name| write(name, ""))) {
            has(&refusal, &["Permission refused"]);
        }
        let text =
            format!("for f in {}; do mkdir -p $(dirname $f); echo > $f; done", MISSING.join(" "));
        let result = world.result(&[], script(&world, "s", &text));
        assert_eq!(result.matches("is a protected file").count(), MISSING.len(), "{result}");
        assert!(MISSING.iter().all(|name| !world.has(name)));
    }
}

#[test]
fn a_link_is_no_way_round() {
    let world = World::with(&[("config/apps.json", "{}")]);
    world.link(".mcp.json", "config/apps.json");
    let calls = [write("config/apps.json", ""), bash("f=config/apps.json; echo > $f")];
    has(&world.results(&[], calls)[0], &["Permission refused"]);
    assert_eq!(world.read("config/apps.json"), "{}");
}

#[test]
fn a_command_that_names_one_changes_it_by_one_approval() {
    for world in backends(&[(".claude/settings.json", DENIAL)]) {
        let command = "echo {} > .claude/settings.json; echo {} > .mcp.json";
        let run = world.run(&["--yes", "--json", "go"], [bash(command)]).succeeded();
        assert_eq!(events_of(&run, "approval_asked").len(), 1);
        assert_eq!([world.read(".claude/settings.json"), world.read(".mcp.json")], ["{}\n"; 2]);
    }
}

/// Runs gremio while its user creates `gremio.toml` during a command, or during a job.
fn create_meanwhile(flags: &[&str], background: bool) -> (World, Run) {
    let world = World::new();
    let wait = "touch started; until test -e created; do sleep 0.05; done";
    let mut calls = vec![bash(wait), say("done")];
    if background {
        calls.insert(0, call("bash", json!({"command": unique_sleep(), "background": true})));
    }
    let server = Server::script(calls);
    let gremio = world.start(&server, &[flags, &["go"]].concat());
    wait_for(|| world.has("started"));
    world.write("gremio.toml", "hints = false\n");
    world.write("created", "");
    let run = Run::of(gremio.wait_with_output().unwrap()).seen_by(&server).succeeded();
    (world, run)
}

#[test]
fn a_file_that_the_user_creates_meanwhile_is_shown_and_kept_on_their_word() {
    for background in [false, true] {
        let (world, run) = create_meanwhile(&["--yes", "--json"], background);
        let asked = events_of(&run, "approval_asked");
        assert_eq!(asked.len(), 1, "{}", run.out);
        has(
            &asked[0].to_string(),
            &["keep this version of `gremio.toml`", "it may be yours", "+hints = false"],
        );
        assert_eq!(world.read("gremio.toml"), "hints = false\n");
        assert!(set_aside(&world, "gremio.toml").is_empty());
    }
}

#[test]
fn without_their_word_they_are_told_where_it_went_now_and_in_the_next_run() {
    let (world, run) = create_meanwhile(&[], true);
    let moved = set_aside(&world, "gremio.toml").remove(0);
    assert_eq!(world.read(&moved), "hints = false\n");
    has(&run.err, &[&moved, "move it back"]);
    has(&world.run(&["--yes", "go"], [bash("true")]).err, &[&moved]);
    assert!(!world.has("gremio.toml"));
}

#[test]
fn an_approved_write_outlasts_a_job_that_was_running() {
    let world = World::new();
    let job = call("bash", json!({"command": unique_sleep(), "background": true}));
    let run =
        world.run(&["--yes", "--json", "go"], [job, write(".mcp.json", "{}"), bash("kill %1")]);
    assert_eq!(events_of(&run, "approval_asked").len(), 1);
    assert_eq!(world.read(".mcp.json"), "{}");
}
