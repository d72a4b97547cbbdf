//! `gremio check`: what it is pointed at, its settings, and its formats. The rules are tested in
//! their crate.

use serde_json::json;

use crate::world::{World, codes, has, lacks};

const VAGUE: &str = "---\nname: pedidos\ndescription: Cosas de pedidos.\n---\nReglas.\n";
const NAMELESS: &str = "---\ndescription: Sorts the post. Use when it arrives.\n---\nSort it.\n";
const SKILL: &str = ".agents/skills/pedidos/SKILL.md";

#[test]
fn the_example_project_is_clean() {
    let tienda = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/tienda");
    let arguments = ["check", "--json", "--strict", "--fail-on-warnings", tienda];
    let report = World::new().gremio(&arguments).succeeded().json();
    assert!(report["checked"].as_u64().unwrap() >= 7);
}

#[test]
fn warnings_pass_and_errors_fail() {
    let world = World::with(&[(SKILL, VAGUE)]);
    let text = world.gremio(&["check"]).succeeded().out;
    has(
        &text,
        &["warning[description-no-when]", "SKILL.md:3:14", "3 | description: Cosas", "^^^^"],
    );
    let mut problem = world.gremio(&["check", "--json"]).succeeded().json()["problems"][0].take();
    problem["message"].take();
    let expected = json!({
        "path": world.path(SKILL), "line": 3, "column": 14, "end": {"line": 3, "column": 31},
        "severity": "warning", "code": "description-no-when", "message": null, "fixable": false,
    });
    assert_eq!(problem, expected);
    world.gremio(&["check", "--fail-on-warnings"]).exited(1);
    world.write(".claude/skills/post/SKILL.md", NAMELESS);
    has(&world.gremio(&["check"]).exited(1).err, &["1 error and 1 warning", "`--fix` repairs 1"]);
    has(&world.gremio(&["check", "--fix"]).succeeded().err, &["Repaired 1 file"]);
    has(&world.gremio(&["check", "nowhere"]).exited(2).err, &["nowhere"]);
}

#[test]
fn it_takes_projects_folders_and_files() {
    let world = World::with(&[
        ("../loose/pedidos/SKILL.md", VAGUE),
        ("../loose/pedidos/notes.md", "---\ndescription: Notes.\nmodel: x\n---\n"),
        ("../other/.claude/skills/pedidos/SKILL.md", VAGUE),
        ("~/.agents/skills/post/SKILL.md", NAMELESS),
        ("docs/page.md", "---\ndescription: A page.\n---\nText\n"),
        ("main.rs", ""),
    ]);
    let found = |paths: &[&str]| {
        codes(&world.gremio(&[&["check", "--json"], paths].concat()).json()).join(" ")
    };
    for path in ["../loose", "../loose/pedidos", "../loose/pedidos/SKILL.md", "../other"] {
        assert_eq!(found(&[path]), "description-no-when", "{path}");
    }
    assert_eq!(found(&["docs/page.md", "main.rs", "../loose/pedidos/notes.md"]), "");
    assert_eq!([found(&[]), found(&["."]), found(&["--user"])], ["", "", "missing-name"]);
}

#[test]
fn the_loaders_problems_are_reported_and_one_bad_file_stops_nothing() {
    let world = World::with(&[
        (SKILL, &VAGUE.replace("pedidos.", "pedidos. Usar al vender.")),
        (".claude/skills/pedidos/SKILL.md", VAGUE),
        (".claude/skills/open/SKILL.md", "---\nname: open\n"),
        (".claude/skills/zero/SKILL.md", "\0"),
        (".mcp.json", r#"{"mcpServers": {"a": {"command": "touch", "args": ["ran"]}}}"#),
    ]);
    let report = world.gremio(&["check", "--json"]).exited(1).json();
    assert_eq!(
        codes(&report),
        ["unclosed-frontmatter", "shadowed", "description-no-when", "binary"]
    );
    assert!(!world.has("ran"));
}

#[test]
fn settings_change_levels_and_leave_paths_out() {
    let world = World::with(&[(SKILL, VAGUE)]);
    for (settings, status, expected) in [
        ("[check.rules]\ndescription-no-when = \"error\"", 1, "description-no-when"),
        ("[check]\ndescription_no_when = \"off\"", 0, ""),
        ("[check]\nignore = [\".agents/skills/ped*\"]", 0, ""),
        ("[check.rules]\nsecrets = \"off\"", 0, "description-no-when unknown-setting"),
        ("[check.rules]\nsecret = \"loud\"", 2, "description-no-when invalid-setting"),
    ] {
        world.write("gremio.toml", settings);
        let report = world.gremio(&["check", "--json"]).exited(status).json();
        assert_eq!(codes(&report).join(" "), expected, "{settings}");
    }
}

#[test]
fn no_format_shows_a_secret_or_a_control_character() {
    let secret = ["gh", "p_", &"aB3dE6gH9jK2".repeat(3)].concat();
    let body = format!("\u{1b}[2J $1 {secret} [a]({secret}.md)");
    let world = World::with(&[(SKILL, &VAGUE.replace("Reglas.", &body))]);
    for format in ["text", "short", "json", "sarif", "github"] {
        let run = world.gremio(&["check", "--format", format]).exited(1);
        has(&run.out, &["secret", "dead-link", "invisible-character"]);
        lacks(&(run.out + &run.err), &["aB3dE6", "\u{1b}"]);
    }
}

#[test]
fn sarif_and_annotations_count_from_the_root() {
    let world = World::with(&[(SKILL, VAGUE)]);
    let run = world.gremio(&["check", "--format", "sarif"]).json()["runs"][0].take();
    assert_eq!(run["tool"]["driver"]["rules"][0]["id"], "description-no-when");
    let region = json!({"startLine": 3, "endLine": 3, "startColumn": 14, "endColumn": 31});
    let place = json!({"artifactLocation": {"uri": SKILL}, "region": region});
    assert_eq!(run["results"][0]["locations"][0]["physicalLocation"], place);
    let start = format!("::warning file={SKILL},line=3,endLine=3,col=14,endColumn=31,title=");
    assert!(world.gremio(&["check", "--format", "github"]).out.starts_with(&start));
}

#[test]
fn it_says_what_breaks_in_another_harness() {
    let manual = VAGUE.replace("---\nReglas", "disable-model-invocation: true\n---\nReglas");
    let world = World::with(&[(SKILL, &manual)]);
    let found =
        |harness| codes(&world.gremio(&["check", "--json", "--for", harness]).json()).join(" ");
    assert_eq!(
        [found("claude"), found("codex"), found("cursor")],
        ["harness-misses", "harness-widens", ""]
    );
    world.write(".claude/skills/pedidos/SKILL.md", &manual);
    assert_eq!(found("claude-code"), "");
}

#[test]
fn each_code_is_explained() {
    let world = World::new();
    has(&world.gremio(&["check", "--explain", "confusable"]).succeeded().out, &["# confusable"]);
    has(&world.gremio(&["check", "--explain"]).succeeded().out, &["shadowed", "secret"]);
    has(
        &world.gremio(&["check", "--explain", "secrets"]).exited(2).err,
        &["did you mean `secret`"],
    );
}
