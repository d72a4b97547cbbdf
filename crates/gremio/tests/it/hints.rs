//! The catalog's budget, and how skills are pointed out.

use crate::world::*;

const INVOICES: &str =
    "Migra las facturas de un esquema a otro. Úsala al cambiar las tablas de facturación.";

fn crowded() -> World {
    let mut world = World::new();
    world.set("GREMIO_CONTEXT_WINDOW", "50000");
    for index in 0..600 {
        let topic = ["python", "react", "azure"][index % 3];
        world.skill(&format!("~/{topic}-thing-{index}"), &"Does things. ".repeat(20), "Text.");
    }
    world.skill("~/zz-facturas", INVOICES, "Text.");
    world
}

fn message(run: &Run) -> String {
    texts(&run.requests[0], Some("user")).pop().unwrap()
}

#[test]
fn over_its_budget_the_catalog_keeps_the_pinned_and_the_most_specific() {
    let world = crowded();
    world.skill("zzz-ours", "Is ours", "Text.");
    world.write("gremio.toml", "[skills]\npinned = [\"react-thing-598\"]");
    let run = world
        .run(
            &["go"],
            [call("skill_search", json!({"query": "migracion factura"})), load("azure-thing-599")],
        )
        .succeeded();
    let whole = format!("- react-thing-598: {}", "Does things. ".repeat(20).trim());
    has(
        &run.shown(0),
        &[
            "- zzz-ours: Is ours",
            &whole,
            "600 more are not listed (thing, azure, python, react",
            "- explore",
        ],
    );
    has(&run.results()[0], &[&format!("- zz-facturas: {INVOICES}")]);
    has(&run.results()[1], &["<skill name=\"azure-thing-599\">"]);
}

#[test]
fn the_catalog_never_passes_its_share_at_any_size() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut world = World::new();
    let words = ["código", "the", "x9f3", "数据库", "pruebas", "deploy", "🚀", "a/b_c"];
    let mut made = 0;
    for (count, window, percent) in
        [(5, 8000, 2), (30, 40_000, 2), (70, 100_000, 2), (150, 200_000, 1), (300, 100_000, 5)]
    {
        for index in std::mem::replace(&mut made, count)..count {
            let text: Vec<&str> =
                (0..random.usize(3..70)).map(|_| random.choice(words).unwrap()).collect();
            let scope = if random.bool() { "~/" } else { "" };
            world.skill(&format!("{scope}skill-{index}"), &text.join(" "), "Text.");
            world.write(
                &format!("{scope}.agents/agents/agent-{}.md", index / 2),
                format!("---\ndescription: {}\n---\nWork.", text.join(" ")),
            );
        }
        world.set("GREMIO_CONTEXT_WINDOW", &window.to_string());
        world.set("GREMIO_CATALOG_PERCENT", &percent.to_string());
        let tokens = tokens_of(&world.context(&["--json"]).succeeded().json(), "catalog");
        let budget = (window * percent / 100).max(600);
        assert!((budget / 5..=budget).contains(&tokens), "{tokens} of {budget} for {count}");
    }
}

#[test]
fn a_strong_match_ends_the_message_and_a_weak_one_adds_nothing() {
    let mut world = crowded();
    let request = "migra las facturas al esquema nuevo";
    let first = world.run(&[request], [read("none")]).succeeded();
    assert!(message(&first).starts_with(request));
    has(&message(&first), &[&format!("- zz-facturas: {INVOICES}")]);
    // The description is sent only once, and nothing that was already sent changes.
    let mut again = world.run(&["--continue", request], []).succeeded();
    has(&message(&again), &["- zz-facturas\n"]);
    again.requests.splice(0..0, first.requests);
    again.assert_each_request_extends_the_last();
    for weak in ["hola", "fix the failing test", "what time is it?"] {
        assert_eq!(message(&world.run(&[weak], [])), weak);
    }
    world.set("GREMIO_HINTS", "false");
    assert_eq!(message(&world.run(&[request], [])), request);
}

#[test]
fn only_what_the_model_may_load_is_pointed_out() {
    let world = World::new();
    let request = "migra las facturas al esquema nuevo";
    world.skill("facturas", INVOICES, "Text.");
    world.skill("soup", "Cooks soup", "Stir.");
    assert!(message(&world.run(&[request], [])).ends_with("first:\n- facturas\n</gremio>"));
    lacks(&message(&world.run(&[&format!("@facturas {request}")], [])), &["<gremio>"]);
    world.write("gremio.toml", "[permission.skill]\nfacturas = \"deny\"");
    assert_eq!(message(&world.run(&[request], [])), request);
}

#[test]
fn a_setting_loads_a_confident_match_outright() {
    let mut world = World::new();
    world.skill("facturas", INVOICES, "Haz copia antes.");
    world.set("GREMIO_AUTO_LOAD", "true");
    let run = world.run(&["migra las facturas al esquema nuevo"], []).succeeded();
    has(&message(&run), &["<skill name=\"facturas\">", "Haz copia antes."]);
    has(&run.err, &["skill facturas (the best match)"]);
    assert_eq!(message(&world.run(&["hola"], [])), "hola");
}

#[test]
fn paths_offer_a_skill_once_when_a_matching_file_is_touched() {
    let world = World::with(&[
        (".agents/skills/sql/SKILL.md", &definition("sql", "paths: \"**/*.sql\"")),
        (".agents/skills/css/SKILL.md", &definition("css", "globs: web/*.css")),
        ("db/a.sql", "a"),
        ("db/b.sql", "b"),
        ("web/a.css", "c"),
        ("a.css", "d"),
    ]);
    let run = world.run(&["go"], ["a.css", "db/a.sql", "db/b.sql"].map(read)).succeeded();
    lacks(&run.shown(1), &["applies to"]);
    has(&run.shown(2), &["applies to db/a.sql", "\n- sql\n"]);
    assert_eq!(run.last().matches("applies to").count(), 1);
    run.assert_each_request_extends_the_last();
    has(&message(&world.run(&["see @web/a.css"], [])), &["applies to web/a.css", "\n- css\n"]);
}

#[test]
fn agents_that_are_not_listed_are_found_too() {
    let mut world = World::new();
    world.set("GREMIO_CONTEXT_WINDOW", "8000");
    for at in 0..300 {
        world.write(
            &format!(".agents/agents/helper-{at}.md"),
            definition(&format!("helper-{at}"), ""),
        )
    }
    world.write(".agents/agents/zz.md", format!("---\ndescription: {INVOICES}\n---\nWork."));
    let run = world.run(&["go"], [call("skill_search", json!({"query": "facturas"}))]).succeeded();
    has(&run.shown(0), &["- explore", "301 more are not listed"]);
    has(&run.results()[0], &["- zz: Migra", "an agent"]);
}
