//! What the other commands make of a project that has been exported.

use std::fs;

use crate::world::*;

const ALL: &str = "opencode,claude,codex,cursor,gemini,copilot,antigravity";
const SOURCE: &str = ".opencode/skills/soup/SKILL.md";
const MANUAL: &str = ".claude/skills/ship/SKILL.md";
const SOUP: &str =
    "---\nname: soup\ndescription: Cooks the soup. Use when it is cold.\n---\nStir.\n";

fn exported(files: &[(&str, &str)]) -> World {
    let world = World::with(files);
    world.gremio(&["export", "--to", ALL]).succeeded();
    world
}

fn found(world: &World, flags: &[&str]) -> String {
    codes(&world.gremio(&[&["check", "--json"], flags].concat()).json()).join(" ")
}

fn why(world: &World, name: &str) -> String {
    world.gremio(&["why", name]).succeeded().out
}

#[test]
fn check_reads_sources_and_accepts_their_current_copies() {
    let world = exported(&[
        (SOURCE, SOUP),
        (MANUAL, &definition("ship", "disable-model-invocation: true")),
        (".opencode/commands/greet.md", "Greet $1."),
        (".claude/rules/one.md", "Use tabs."),
        (".claude/rules/two.md", "Use commas."),
    ]);
    assert_eq!(found(&world, &["--for", ALL]), "");
    world.write(SOURCE, SOUP.replace(" Use when it is cold.", ""));
    assert_eq!(found(&world, &["--for", "codex"]), "harness-stale description-no-when");
    world.gremio(&["export", "--to", ALL]).succeeded();
    for flags in [&["--for", "codex"][..], &["."], &[SOURCE, ".codex/skills/soup/SKILL.md"]] {
        assert_eq!(found(&world, flags), "description-no-when", "{flags:?}");
    }
    fs::remove_dir_all(world.path(".codex/skills/soup")).unwrap();
    assert_eq!(found(&world, &["--for", "codex"]), "harness-misses description-no-when");
}

#[test]
fn check_does_not_advise_an_export_that_would_not_help() {
    let world = exported(&[
        (".agents/skills/ship/SKILL.md", &definition("ship", "disable-model-invocation: true")),
        (
            ".opencode/agents/judge.md",
            &definition("judge", "mode: primary\npermission: {edit: deny}"),
        ),
    ]);
    let says =
        |harness| world.gremio(&["check", "--format", "short", "--for", harness]).exited(1).out;
    has(&says("codex"), &["leaves it out", "--allow-wider"]);
    lacks(&found(&world, &["--for", "antigravity"]), &["harness-widens"]);
    world.gremio(&["export", "--to", "codex", "--allow-wider"]).succeeded();
    assert_eq!(found(&world, &["--for", "codex"]), "");
}

#[test]
fn why_names_the_copy_and_says_when_it_is_stale() {
    let world = exported(&[
        (SOURCE, SOUP),
        (MANUAL, &definition("ship", "disable-model-invocation: true")),
    ]);
    let copy = ".codex/skills/soup/SKILL.md";
    has(&why(&world, "soup"), &[&format!("Codex        yes       through the copy at {copy}")]);
    lacks(&why(&world, "soup"), &["does not look there", "stale"]);
    assert_eq!(why(&world, copy), why(&world, "soup"));
    has(&why(&world, "ship"), &["`permission.skill.ship` in opencode.json"]);
    lacks(&why(&world, "ship"), &["restriction is lost"]);

    world.write(SOURCE, SOUP.replace("Stir", "Boil"));
    world.write(copy, world.read(copy) + "Salt.");
    has(
        &why(&world, "soup"),
        &["stale: run `gremio export --to claude`", &format!("{copy} was edited")],
    );
    fs::remove_file(world.path("opencode.json")).unwrap();
    has(&why(&world, "ship"), &["restriction is lost"]);
}

#[test]
fn copies_whose_source_is_gone_are_ignored_and_called_stale() {
    let world =
        exported(&[(SOURCE, SOUP), (".mcp.json", r#"{"mcpServers": {"db": {"command": "db"}}}"#)]);
    fs::remove_file(world.path(SOURCE)).unwrap();
    fs::remove_file(world.path(".mcp.json")).unwrap();
    world.write(".opencode/skills/broth/SKILL.md", SOUP.replace("soup", "broth"));
    let list = world.list();
    assert_eq!(names(&list, "skills"), ["broth"]);
    assert_eq!(names(&list, "apps").len(), 0);
    assert_eq!(codes(&list), ["stale-copy"; 2]);
    assert_eq!(found(&world, &[]), "stale-copy stale-copy");
    has(&why(&world, "soup"), &["a stale copy", SOURCE, "`gremio export --to claude,codex,"]);
    lacks(&world.gremio(&["export", "--to", ALL]).succeeded().err, &["stale"]);
    assert_eq!(found(&world, &[]), "");
}

#[test]
fn convert_names_the_copies_that_it_leaves_stale() {
    let manual = SOUP.replace("---\nStir", "disable-model-invocation: true\n---\nStir");
    let world = exported(&[(".agents/skills/soup/SKILL.md", &manual)]);
    has(
        &world.gremio(&["convert", "soup"]).succeeded().err,
        &[
            "is now stale",
            ".claude/skills/soup/SKILL.md",
            "opencode.json",
            "export --to opencode,claude",
        ],
    );
    assert!(!world.has(".agents/agents/soup/agents"));
    world.gremio(&["export", "--to", "claude"]).succeeded();
    has(&why(&world, "soup"), &["agent soup: active", "a stale copy"]);
    assert!(
        names(&world.list(), "skills").is_empty() && names(&world.list(), "commands").is_empty()
    );
}

#[test]
fn why_knows_that_a_harness_reads_another_s_copy() {
    let world = World::with(&[(SOURCE, SOUP)]);
    world.gremio(&["export", "--to", "claude"]).succeeded();
    has(
        &why(&world, "soup"),
        &["Copilot      yes       through the copy at .claude/", "Codex        no"],
    );
}

#[test]
fn an_edited_orphan_is_the_person_s_to_keep_or_delete() {
    let world = World::with(&[(SOURCE, SOUP)]);
    let copy = ".claude/skills/soup/SKILL.md";
    world.gremio(&["export", "--to", "claude"]).succeeded();
    fs::remove_file(world.path(SOURCE)).unwrap();
    world.write(copy, world.read(copy) + "Salt.");
    has(&why(&world, "soup"), &["was edited", "its first comment"]);
    world.write(copy, SOUP);
    assert_eq!(names(&world.list(), "skills"), ["soup"]);
    assert_eq!(found(&world, &[]), String::new());
}
