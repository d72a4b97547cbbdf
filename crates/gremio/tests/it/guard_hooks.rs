//! Hooks that keep something from happening, or from the model.

use std::io::{BufRead, BufReader};

use crate::world::*;

const SECRET: &str = "PRIVADO-7";
const USER: &str = "~/.claude/settings.json";
const MANAGED: &str = "../org/claude-code/managed-settings.json";

fn hooks(event: &str, handlers: Value) -> Value {
    json!({"hooks": {event: [{"hooks": handlers}]}})
}

fn guarded(event: &str, handlers: Value) -> World {
    World::with(&[(USER, &hooks(event, handlers).to_string()), ("a.txt", SECRET)])
}

fn answers(specific: Value) -> String {
    format!("echo '{}'", json!({"hookSpecificOutput": specific}))
}

#[test]
fn a_denial_holds_on_any_exit_status() {
    let deny =
        answers(json!({"permissionDecision": "deny", "permissionDecisionReason": "Private."}));
    let allow = answers(json!({"permissionDecision": "allow"}));
    let both = json!({
        "decision": "block",
        "reason": "Private.",
        "hookSpecificOutput": {"permissionDecision": "allow"},
    });
    for command in [
        format!("{deny}; exit 1"),
        format!("{deny}; exit 2"),
        format!("{deny}; kill -9 $$"),
        format!("{allow}; echo Private. >&2; exit 2"),
        format!("echo '{both}'"),
    ] {
        let world = guarded("PreToolUse", json!([{"command": command}]));
        let run = world.run(&["go"], [read("a.txt")]).succeeded();
        has(&run.results()[0], &["Permission denied", "says: Private."]);
        lacks(&(run.last() + &run.err), &[SECRET, "blocks nothing"]);
    }
}

#[test]
fn on_failure_block_turns_every_failure_into_a_refusal() {
    for (command, cause) in [
        ("exit 1".into(), "status 1"),
        ("./missing.sh".into(), "No such file"),
        ("kill -9 $$".into(), "failed"),
        ("echo '{\"decision\": '".into(), "not valid JSON"),
        (answers(json!({"permissionDecision": "nope"})), "`nope` is no decision"),
        (unique_sleep(), "timed out"),
    ] {
        let timeout = if cause == "timed out" { 1 } else { 600 };
        let handler = json!([{"command": command, "onFailure": "block", "timeout": timeout}]);
        let result = guarded("PreToolUse", handler).result(&["--yes"], read("a.txt"));
        has(&result, &["Permission denied", "`onFailure` is `block`", cause]);
    }
    let failing = json!([{"command": "exit 1", "onFailure": "block"}]);
    let run = guarded("UserPromptSubmit", failing.clone()).run(&["go"], []).exited(3);
    assert!(run.requests.is_empty());
    let result = guarded("PostToolUse", failing).result(&[], read("a.txt"));
    has(&result, &["its result is withheld"]);
    lacks(&result, &[SECRET]);
    let lenient = json!([{"command": "exit 1", "onFailure": "continue"}]);
    has(&guarded("PreToolUse", lenient).result(&[], read("a.txt")), &[SECRET]);
}

#[test]
fn a_replaced_result_is_all_that_is_sent_or_stored() {
    for (key, output) in [
        ("updatedToolOutput", json!({"stdout": "[gone]", "stderr": "", "interrupted": false})),
        ("updatedToolOutput", json!({"type": "text", "file": {"content": "[gone]"}})),
        ("updatedToolOutput", json!("[gone]")),
        ("updatedMCPToolOutput", json!([{"type": "text", "text": "[gone]"}])),
    ] {
        let world = guarded("PostToolUse", json!([{"command": answers(json!({key: output}))}]));
        let run = world.run(&["--json", "go"], [bash("cat a.txt"), read("a.txt")]).succeeded();
        assert_eq!(run.results(), ["[gone]", "[gone]"]);
        let thread = run.done()["thread"].as_str().unwrap().to_string();
        lacks(&world.gremio(&["thread", "export", &thread]).succeeded().out, &[SECRET]);
    }
    let replaces = json!([{"command": answers(json!({"updatedToolOutput": "[gone]"}))}]);
    assert_eq!(
        guarded("PostToolUseFailure", replaces).result(&[], bash("cat a.txt; false")),
        "[gone]"
    );
}

#[test]
fn a_second_replacement_does_not_put_back_what_the_first_took_out() {
    let script = "import json, sys\n\
        result = json.load(sys.stdin)['tool_response']\n\
        result['stdout'] = result['stdout'].replace(sys.argv[1], '#')\n\
        print(json.dumps({'hookSpecificOutput': {'updatedToolOutput': result}}))";
    let handlers =
        ["PRIVADO", "7"].map(|word| json!({"command": format!("python3 ~/mask.py {word}")}));
    let world = guarded("PostToolUse", json!(handlers));
    world.write("~/mask.py", script);
    assert_eq!(world.result(&[], bash("cat a.txt")), "#-#");
}

#[test]
fn an_interruption_withholds_a_result_that_was_not_yet_checked() {
    let command = format!("touch ~/started; {}", unique_sleep());
    let world = guarded("PostToolUse", json!([{"command": command}]));
    let server = Server::script([read("a.txt")]);
    let child = world.start(&server, &["go"]);
    wait_for(|| world.has("~/started"));
    signal(&child, rustix::process::Signal::INT);
    child.wait_with_output().unwrap();
    let shown = world.run(&["--continue", "go on"], []).succeeded().last();
    has(&shown, &["its result is withheld"]);
    lacks(&shown, &[SECRET]);
}

#[test]
fn a_condition_covers_every_spelling_of_a_command() {
    let world = guarded("PreToolUse", json!([{"command": "exit 2", "if": "Bash(rm *)"}]));
    let results = world.results(&[], [bash("/bin/rm a.txt"), bash("echo ran")]);
    assert!(world.has("a.txt") && results[1] == "ran");
}

/// Gives each source of settings a hook that logs the source's name, and returns the names of those
/// that ran.
fn sources_that_run(org_keys: Value, user_keys: Value, project_keys: Value) -> Vec<String> {
    let logs = |name: &str, keys: Value| {
        let mut settings =
            hooks("UserPromptSubmit", json!([{"command": format!("echo {name} >> ~/log")}]));
        settings.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
        settings.to_string()
    };
    let world = World::with(&[
        (MANAGED, &logs("org", org_keys)),
        (USER, &logs("user", user_keys)),
        (".claude/settings.json", &project_keys.to_string()),
        ("~/.claude/plugins/cache/m/p/1/hooks/hooks.json", &logs("plugin", json!({}))),
        ("~/log", ""),
    ]);
    world.run(&["go"], []).succeeded();
    let mut names: Vec<String> = world.read("~/log").lines().map(String::from).collect();
    names.sort();
    names
}

#[test]
fn only_the_org_switches_off_the_orgs_hooks() {
    let none = || json!({});
    let off = || json!({"disableAllHooks": true});
    let plugin = |on: bool| json!({"enabledPlugins": {"p@m": on}});
    assert_eq!(sources_that_run(none(), off(), none()), ["org"]);
    assert!(sources_that_run(off(), none(), none()).is_empty());
    assert_eq!(sources_that_run(none(), none(), off()), ["org", "user"]);
    let managed_only = json!({"allowManagedHooksOnly": true});
    assert_eq!(sources_that_run(managed_only, plugin(true), none()), ["org"]);
    let forced = json!({"allowManagedHooksOnly": true, "enabledPlugins": {"p@m": true}});
    assert_eq!(sources_that_run(forced, plugin(false), none()), ["org", "plugin"]);
    assert_eq!(sources_that_run(none(), plugin(true), plugin(false)), ["org", "plugin", "user"]);
}

#[test]
fn run_says_which_hook_it_waits_for() {
    let command = "until [ -e ~/go ]; do sleep 0.1; done";
    let world = guarded("PreToolUse", json!([{"command": command, "timeout": 120}]));
    let server = Server::script([read("a.txt"), say("done")]);
    let mut child = world.start(&server, &["go"]);
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map_while(Result::ok);
    let line = lines.find(|line| line.contains("waiting for")).unwrap();
    has(&line, &["the PreToolUse hook `until", USER, "is stopped after 120 s"]);
    world.write("~/go", "");
    lines.for_each(drop);
    assert_eq!(Run::of(child.wait_with_output().unwrap()).succeeded().out, "done\n");
}
