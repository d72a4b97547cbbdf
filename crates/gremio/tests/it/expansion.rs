//! Arguments, variables, files and commands in a body.

use crate::world::*;

#[track_caller]
fn check(path: &str, body: &str, arguments: &str, expected: &str) {
    let world = World::with(&[(path, body), ("notes.txt", "Note $1 !`echo no`")]);
    let message = texts(
        &world.run(&["--trust", &format!("/c {arguments}")], []).succeeded().requests[0],
        Some("user"),
    )
    .remove(0);
    let inside = message
        .split_once("<skill name=\"c\">\n")
        .and_then(|(_, rest)| rest.split_once("\n\nSkill folder"));
    assert_eq!(inside.map_or(&*message, |(body, _)| body), expected);
}

#[test]
fn the_folders_dialect_numbers_the_arguments() {
    let arguments = "a 'b c' d";
    check(".claude/commands/c.md", "$0|$1|$ARGUMENTS[2]|$3", arguments, "a|b c|d|$3");
    check(".claude/commands/c.md", "---\nfirst-argument: 1\n---\n$1", arguments, "a");
    check(".opencode/commands/c.md", "$1|$2", arguments, "a|b c d");
    check(".opencode/commands/c.md", "$1|$2|$0", "it's", "it's||$0");
    check("~/.codex/prompts/c.md", "$1|$2|$$1|$ARGUMENTS", arguments, "a|b c|$$1|a 'b c' d");
    check(".gemini/commands/c.toml", "prompt = 'Do {{args}}.'", arguments, "Do a 'b c' d.");
}

#[test]
fn named_arguments() {
    check(
        ".claude/skills/c/SKILL.md",
        "---\narguments: [issue, branch]\n---\n$issue on $branch, not $issues",
        "#12 main",
        "#12 on main, not $issues",
    );
    check(
        "~/.codex/prompts/c.md",
        "$FILE by $WHO in $PATH",
        "FILE=a.rs WHO=\"Ana María\"",
        "a.rs by Ana María in $PATH",
    );
    check(
        ".github/prompts/c.prompt.md",
        "${input:a} ${input:b:hint} ${input:c}",
        "x y",
        "x y ${input:c}",
    );
}

#[test]
fn a_skill_has_positions_only_if_it_says_so() {
    check(".agents/skills/c/SKILL.md", "Costs $1.", "a", "Costs $1.\n\nARGUMENTS: a");
    check(
        ".agents/skills/c/SKILL.md",
        "---\nargument-hint: [x] [y]\n---\nTake $1.",
        "a",
        "Take a.",
    );
}

#[test]
fn prices_awk_and_samples_survive_in_a_command() {
    let kept = "$1.50, $2,000, $10 or $7. `awk -F',' '{print $2}'`\n```sql\nWHERE id = $1\n```";
    check(
        ".opencode/commands/c.md",
        &format!("{kept}\n```sh\ngh pr view $1\n```"),
        "42",
        &format!("{kept}\n```sh\ngh pr view 42\n```"),
    );
}

#[test]
fn what_is_put_in_is_never_expanded_again() {
    check(
        ".opencode/commands/c.md",
        "Do $ARGUMENTS",
        "$1 !`echo no` ${CLAUDE_PROJECT_DIR}",
        "Do $1 !`echo no` ${CLAUDE_PROJECT_DIR}",
    );
    check(
        ".opencode/commands/c.md",
        "Read @notes.txt, @Override.",
        "",
        "Read @notes.txt, @Override.\n\n<file path=\"notes.txt\">\nNote $1 !`echo no`\n</file>",
    );
    check(
        ".opencode/commands/c.md",
        "!`echo '$ARG''UMENTS @notes.txt'`",
        "",
        "$ARGUMENTS @notes.txt",
    );
}

#[test]
fn every_form_of_substitution_runs() {
    check(
        ".claude/commands/c.md",
        "<c>\n!`echo a`\n</c>\n```!\necho b\necho c\n```\nWow!`x` and `!`",
        "",
        "<c>\na\n</c>\nb\nc\nWow!`x` and `!`",
    );
    check(
        ".gemini/commands/c.toml",
        "prompt = '''\n```\n!{echo {a} {{args}}}\n```\n@{notes.txt}'''",
        "b  c",
        "```\n{a} b  c\n```\n@notes.txt\n\n<file path=\"notes.txt\">\nNote $1 !`echo no`\n</file>",
    );
    check(".opencode/commands/c.md", "!`echo oops; exit 3`", "", "oops\n[exit code 3]");
}

#[test]
fn arguments_in_a_substitution_stay_text() {
    let nasty = "x'\";touch${IFS}hacked;$(touch${IFS}hacked)";
    for command in [
        "echo $ARGUMENTS",
        "echo \"$ARGUMENTS\"",
        "echo '$ARGUMENTS'",
        "echo \"$(echo $ARGUMENTS)\"",
    ] {
        check(".claude/commands/c.md", &format!("!`{command}; test ! -e hacked`"), nasty, nasty);
    }
}

#[test]
fn variables_name_the_folders_and_the_thread() {
    let world = World::with(&[(
        ".agents/skills/c/SKILL.md",
        "${CLAUDE_SKILL_DIR}|${CLAUDE_PROJECT_DIR}|${CLAUDE_SESSION_ID}|${HOME}",
    )]);
    let run = world.run(&["--json", "/c"], []).succeeded();
    let thread = run.done()["thread"].as_str().unwrap().to_string();
    has(
        &run.last(),
        &[&format!(
            "{}|{}|{thread}|${{HOME}}",
            world.text_path(".agents/skills/c"),
            world.text_path("")
        )],
    );
}

#[test]
fn a_file_that_the_model_names_in_arguments_is_judged_as_a_read() {
    let world = World::with(&[
        ("~/.agents/skills/c/SKILL.md", "Review @$ARGUMENTS"),
        ("a.txt", "Fine."),
        (".env", "KEY=1"),
    ]);
    let result = |file| world.result(&[], call("skill", json!({"name": "c", "arguments": file})));
    has(&result("a.txt"), &["Fine."]);
    lacks(&result(".env"), &["KEY=1"]);
}

#[test]
fn positions_beside_letters_prices_and_apostrophes() {
    let body = "$1Controller costs $5 or $1k. Use sed on the user's $1 and don't stop";
    check(
        ".opencode/commands/c.md",
        body,
        "a b c d e",
        "a b c d eController costs $5 or $1k. Use sed on the user's a b c d e and don't stop",
    );
}
