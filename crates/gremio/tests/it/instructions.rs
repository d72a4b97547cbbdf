//! Instruction files, their imports, and rules for paths.

use crate::world::*;

#[test]
fn every_harnesses_instructions_load_from_the_widest_to_the_nearest() {
    let files = "../org/AGENTS.md ~/.config/opencode/AGENTS.md ~/.claude/CLAUDE.md \
        ~/.claude/rules/a.md ~/.codex/AGENTS.md ~/.gemini/GEMINI.md ../CLAUDE.md AGENTS.md \
        CLAUDE.md CLAUDE.local.md .claude/CLAUDE.md .claude/rules/deep/b.md .cursorrules \
        GEMINI.md .github/copilot-instructions.md .agents/rules/c.md app/AGENTS.md";
    let mut world =
        World::with(&[("../AGENTS.md", "Above the root."), ("other/AGENTS.md", "A sibling's.")]);
    for file in files.split(' ') {
        world.write(file, format!("Rule [{file}]"));
    }
    world.cwd = world.path("app");
    let shown = world.run(&["go"], []).succeeded().last();
    let places: Vec<usize> =
        files.split(' ').map(|file| shown.find(&format!("Rule [{file}]")).expect(file)).collect();
    assert!(places.is_sorted(), "{shown}");
    lacks(&shown, &["Above the root.", "A sibling's."]);
}

#[test]
fn imports_load_once_and_only_outside_code() {
    let world = World::with(&[
        ("AGENTS.md", "Shared rule."),
        (
            "CLAUDE.md",
            "@AGENTS.md\nSee @docs/a.md, mail me@docs/no.md, `@docs/no.md` and @Override.\n\
             <!-- a note -->\n```\n@docs/no.md\n```",
        ),
        ("GEMINI.md", "Shared rule.\n"),
        ("docs/a.md", "First import. @b.md"),
        ("docs/b.md", "Second import. @a.md @../CLAUDE.md"),
        ("docs/no.md", "Never."),
    ]);
    let shown = world.run(&["go"], []).succeeded().last();
    for once in ["Shared rule.", "First import.", "Second import.", "@Override"] {
        assert_eq!(shown.matches(once).count(), 1, "{shown}");
    }
    lacks(&shown, &["Never.", "a note"]);
}

#[test]
fn overrides_and_configured_names_are_honoured() {
    let world = World::with(&[
        ("AGENTS.md", "Overridden."),
        ("AGENTS.override.md", "Override."),
        (".gemini/settings.json", r#"{"context": {"fileName": ["TEAM.md"]}}"#),
        ("TEAM.md", "Team."),
        ("opencode.json", r#"{"instructions": ["guides/*.md"]}"#),
        ("guides/style.md", "Style."),
        ("guides/deep/no.md", "Deep."),
    ]);
    let shown = world.run(&["go"], []).succeeded().last();
    has(&shown, &["Override.", "Team.", "Style."]);
    lacks(&shown, &["Overridden.", "Deep."]);
}

#[test]
fn nested_files_and_path_rules_are_appended_once_when_a_file_is_touched() {
    let world = World::with(&[
        (".agents/skills/root/SKILL.md", &definition("root", "")),
        (".cursor/rules/always.mdc", "---\nalwaysApply: true\nglobs: *.py\n---\nAlways."),
        (
            ".cursor/rules/ts.mdc",
            "---\ndescription:\nglobs: *.ts,*.tsx\nalwaysApply: false\n---\nCursor rule.",
        ),
        (
            ".github/instructions/web.instructions.md",
            "---\napplyTo: 'web/**/*.{ts,js}'\n---\nCopilot rule.",
        ),
        (".claude/rules/java.md", "---\npaths:\n  - '**/*.java'\n---\nJava rule."),
        ("web/AGENTS.md", "Nested rule."),
        ("web/.claude/skills/deploy/SKILL.md", &definition("deploy", "")),
        ("web/src/a.ts", "a"),
        ("web/src/b.ts", "b"),
    ]);
    let run = world
        .run(&["go"], [read("web/src/a.ts"), read("web/src/b.ts"), load("deploy")])
        .succeeded();
    let later = ["Cursor rule.", "Copilot rule.", "Nested rule.", "web:deploy: About deploy"];
    has(&run.shown(0), &["Always."]);
    lacks(&run.shown(0), &later);
    has(&run.shown(1), &later);
    has(&run.last(), &["Body of deploy."]);
    run.assert_each_request_extends_the_last();
    let next = world.run(&["--continue", "more"], []).succeeded().last();
    for rule in &later {
        assert_eq!(next.matches(rule).count(), 1, "{next}");
    }
    lacks(&next, &["Java rule."]);
    assert_eq!(run.err.matches("warning").count(), 0, "{}", run.err);
}

#[test]
fn rules_on_request_behave_as_skills() {
    let world = World::with(&[
        (
            ".cursor/rules/asked.mdc",
            "---\ndescription: When styling\nalwaysApply: false\n---\nAsked rule.",
        ),
        (".agents/rules/manual.md", "---\ntrigger: manual\n---\nManual rule."),
    ]);
    let run = world.run(&["go"], [load("asked")]).succeeded();
    has(&run.shown(0), &["asked: When styling"]);
    lacks(&run.shown(0), &["Asked rule.", "manual"]);
    has(&run.last(), &["Asked rule."]);
    has(&world.run(&["use @manual"], []).last(), &["Manual rule."]);
}

#[test]
fn a_change_between_turns_is_appended() {
    let world = World::with(&[
        ("AGENTS.md", "Old rule."),
        (".agents/skills/a/SKILL.md", &definition("a", "")),
    ]);
    let mut first = world.run(&["go"], []).succeeded();
    world.write("AGENTS.md", "New rule.");
    world.write(".agents/skills/b/SKILL.md", definition("b", ""));
    first.requests.extend(world.run(&["--continue", "more"], []).succeeded().requests);
    first.assert_each_request_extends_the_last();
    has(&first.last(), &["New rule.", "- b: About b"]);
}

#[test]
fn text_between_rules_is_kept_and_globs_may_be_spaced() {
    let world = World::with(&[
        ("AGENTS.md", "---\nIMPORTANT: never push\n---\nRest."),
        (".cursor/rules/a.mdc", "---\nglobs: *.js *.ts # web\n---\nWeb rule."),
        ("a.ts", ""),
    ]);
    has(&world.run(&["go"], [read("a.ts")]).last(), &["never push", "Web rule."]);
}

#[test]
fn a_folder_that_gains_instructions_is_looked_into_again() {
    let world = World::with(&[("web/a.ts", "a"), ("web/b.ts", "b")]);
    let script =
        [read("web/a.ts"), bash("printf 'Late %s.' rule > web/AGENTS.md"), read("web/b.ts")];
    has(&world.run(&["--yes", "go"], script).succeeded().last(), &["Late rule."]);
}

#[test]
fn a_person_can_invoke_a_nested_skill() {
    let world = World::with(&[
        ("apps/web/.claude/skills/d/SKILL.md", &definition("d", "disable-model-invocation: true")),
        ("apps/web/f", ""),
    ]);
    has(&world.run(&["/apps/web:d"], []).succeeded().last(), &["Body of d."]);
    world.results(&[], [read("apps/web/f")]);
    has(&world.run(&["--continue", "/d"], []).succeeded().last(), &["Body of d."]);
}
