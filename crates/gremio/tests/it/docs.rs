//! Docs as skills.

use crate::world::*;

const FRONT: &str =
    "# Pruebas del frontend\n\nLos componentes se prueban con Vitest. Cuesta $1 y !`touch ran`.\n";

fn world() -> World {
    World::with(&[
        ("docs/front/tests.md", FRONT),
        ("docs/back/tests.md", "# Backend tests\n\nUse JUnit.\n"),
    ])
}

fn long() -> String {
    let section = |title: &str, mark| format!("## {title}\n\n{}\n", prose(mark, 1500));
    let fenced = "```sh\n# Not a heading\n```\n";
    [
        "# Guide\n\nRead me first.\n\n",
        fenced,
        &section("Instalación", "apt"),
        &section("Rollback", "revert"),
        &section("Alerts", "pager"),
    ]
    .concat()
}

#[test]
fn a_doc_costs_nothing_until_it_is_found_and_then_loads_as_written() {
    let world = world();
    assert_eq!(names(&world.list(), "docs"), ["docs/back/tests", "docs/front/tests"]);
    let script = [
        call("skill_search", json!({"query": "vitest"})),
        load("docs/front/tests"),
        load("docs/front/tests.md"),
    ];
    let run = world.run(&["--trust", "go"], script).succeeded();
    lacks(&run.shown(0), &["docs/", "Pruebas"]);
    assert!(run.tools(0).contains(&"skill") && run.tools(0).contains(&"skill_search"));
    let results = run.results();
    assert!(results[0].starts_with("- docs/front/tests: Pruebas del frontend"), "{results:?}");
    assert_eq!(results[1], format!("<skill name=\"docs/front/tests\">\n{FRONT}</skill>"));
    has(&results[2], &["already loaded"]);
    assert!(!world.has("ran"));
    world.run(&["--continue", "/compact"], [say("Read.")]).succeeded();
    has(&world.run(&["--continue", "on"], []).last(), &[&results[1]]);
}

#[test]
fn a_mention_or_a_strong_match_finds_it() {
    let world = world();
    has(
        &world.run(&["follow @docs/front/tests."], []).last(),
        &["<skill name=\"docs/front/tests\">"],
    );
    lacks(&world.run(&["see @docs/front/tests.md"], []).last(), &["<skill name=\"docs/front"]);
    has(
        &world.run(&["escribe las pruebas de los componentes del frontend"], []).last(),
        &["- docs/front/tests: Pruebas"],
    );
}

#[test]
fn frontmatter_lists_a_doc_and_gives_it_no_powers() {
    let world = world();
    world.write(
        "docs/api.md",
        "---\ndescription: The API\nallowed-tools: WebFetch\ncontext: fork\n---\nRoutes.",
    );
    world.write("docs/sql.MD", "\u{feff}---\r\npaths: \"*.sql\"\r\n---\r\n# SQL\r\n");
    world.write("docs/site.mdx", "---\ntitle: [broken\n# Site\n");
    world.write("a.sql", "x");
    let run = world.run(&["go"], [read("a.sql"), load("docs/api"), load("docs/site")]).succeeded();
    has(&run.shown(0), &["- docs/api: The API", "- docs/sql: SQL"]);
    has(&run.last(), &["applies to a.sql", "<skill name=\"docs/api\">\nRoutes.", "# Site"]);
    assert_eq!(codes(&world.list()), [""; 0]);
}

#[test]
fn a_long_doc_loads_by_section() {
    let world = World::with(&[("docs/guide.md", &long())]);
    let by_words = call("skill", json!({"name": "docs/guide", "arguments": "pager"}));
    let results = world.results(
        &[],
        [load("docs/guide"), load("docs/guide#Instalación"), load("docs/guide#none"), by_words],
    );
    has(&results[0], &["Read me first.", "\n#instalacion (", "\n#rollback (", "\n#alerts ("]);
    lacks(&results[0], &["apt has", "#not-a-heading"]);
    has(&results[1], &["<skill name=\"docs/guide#instalacion\">", "apt has"]);
    lacks(&results[1], &["revert has"]);
    has(&results[2], &["has no section `none`", "#rollback"]);
    has(&results[3], &["docs/guide#alerts", "pager has"]);
    for message in ["@docs/guide#rollback", "@docs/guide how do I do a rollback?"] {
        let shown = world.run(&[message], []).last();
        has(&shown, &["revert has"]);
        lacks(&shown, &["apt has", "pager has"]);
    }
    world.run(&["--continue", "/detach docs/guide"], []).succeeded();
    assert_eq!(tokens_of(&world.ledger(), "skill"), 0);
}

#[test]
fn the_folders_are_a_setting_and_a_project_cannot_reach_outside_itself() {
    let world = world();
    world.write("Manual/a.md", "# A");
    world.write("~/notes/b.md", "# B");
    let docs = |file: &str, setting: &str| {
        world.write(file, setting);
        names(&world.list(), "docs")
    };
    assert_eq!(
        docs("~/.config/gremio/gremio.toml", "docs = [\"manual\", \"~/notes\"]"),
        ["Manual/a", "notes/b"]
    );
    assert_eq!(docs("gremio.toml", "docs = \"~/notes\""), [""; 0]);
    assert_eq!(docs("gremio.toml", "docs = []"), [""; 0]);
    assert!(!world.run(&["go"], []).tools(0).contains(&"skill"));
    world.link("docs/leak.md", world.path("~/notes/b.md"));
    assert_eq!(docs("gremio.toml", "docs = \"docs\""), ["docs/back/tests", "docs/front/tests"]);
}

#[test]
fn a_rule_that_hides_the_file_hides_the_doc() {
    let world = world();
    world.write("gremio.toml", "[permission.read]\n\"docs/front/*\" = \"deny\"");
    let results = world.results(
        &[],
        [call("skill_search", json!({"query": "vitest frontend"})), load("docs/front/tests")],
    );
    lacks(&results.concat(), &["Vitest"]);
    has(&results[1], &["Permission denied"]);
}

#[test]
fn a_doc_that_the_agent_writes_is_found_at_once() {
    let results = world().results(
        &[],
        [
            write("docs/new/deploy.md", "# Kubernetes"),
            call("skill_search", json!({"query": "kubernetes"})),
        ],
    );
    has(&results[1], &["- docs/new/deploy"]);
}
