//! How a skill reaches the model.

use crate::world::*;

fn world() -> World {
    World::with(&[
        (".claude/skills/folder/SKILL.md", &definition("soup", "when_to_use: When cold")),
        (".claude/skills/folder/references/stock.md", "Simmer."),
    ])
}

#[test]
fn only_the_description_rides_until_the_model_loads_the_body_once() {
    let world = world();
    let run = world
        .run(
            &["go"],
            [load("soup"), load("folder"), call("Skill", json!({"skill": "soup", "args": "leek"}))],
        )
        .succeeded();
    has(&run.shown(0), &["- soup: About soup When cold", "rules of behaviour"]);
    lacks(&run.shown(0), &["Body of soup."]);
    let results = run.results();
    has(
        &results[0],
        &[
            "<skill name=\"soup\">\nBody of soup.",
            &world.text_path(".claude/skills/folder"),
            "references/stock.md",
        ],
    );
    has(&results[2], &["already loaded", "leek"]);
    lacks(&run.last(), &["Simmer.", "description:"]);
    run.assert_each_request_extends_the_last();
    let next = world.run(&["--continue", "again @soup"], [load("soup")]).succeeded();
    assert_eq!(next.last().matches("Body of soup.").count(), 1);
}

#[test]
fn a_person_attaches_a_skill_at_the_end_of_the_message() {
    for prompt in ["cook @soup, @soup and @Override for a@soup.es", "/soup", "/SOUP"] {
        let run = world().run(&[prompt], []).succeeded();
        let message = texts(&run.requests[0], Some("user")).remove(0);
        assert!(message.starts_with(prompt) && message.ends_with("</skill>"), "{message}");
        assert_eq!(message.matches("Body of soup.").count(), 1);
    }
    lacks(&world().run(&["mail a@soup, `@soup` or @Soup"], []).last(), &["Body of soup."]);
}

#[test]
fn side_files_outside_the_project_are_readable_once_loaded_and_links_out_are_not() {
    let world = World::with(&[
        ("~/.agents/skills/a/SKILL.md", &definition("a", "")),
        ("~/.agents/skills/a/side.md", "Side."),
        ("~/secret", "Secret."),
    ]);
    world.link("~/.agents/skills/a/leak.md", world.path("~/secret"));
    let results = world.results(
        &[],
        [
            load("a"),
            read("~/.agents/skills/a/side.md"),
            bash("cat ~/.agents/skills/a/side.md"),
            read("~/.agents/skills/a/leak.md"),
            write("~/.agents/skills/a/side.md", "x"),
        ],
    );
    assert_eq!(results[1..3], ["1\tSide.\n", "Side."]);
    for result in &results[3..] {
        has(result, &["Permission refused"]);
    }
}

#[test]
fn all_three_spellings_of_manual_cost_nothing_until_a_person_asks() {
    let world = World::new();
    let empty = world.run(&["go"], []).requests.remove(0);
    world.write(".agents/skills/a/SKILL.md", definition("a", "disable-model-invocation: true"));
    world.write(
        ".claude/skills/b/SKILL.md",
        definition("b", "metadata:\n  opencode/autoinvoke: 'false'"),
    );
    world.write(".opencode/skills/c/SKILL.md", definition("c", ""));
    world.write(
        ".opencode/skills/c/agents/openai.yaml",
        "policy:\n  allow_implicit_invocation: false",
    );
    let run = world
        .run(
            &["go"],
            [load("a"), load("b"), load("c"), call("skill_search", json!({"query": "about"}))],
        )
        .succeeded();
    assert_eq!(run.requests[0], empty);
    assert!(!run.tools(0).contains(&"skill"));
    lacks(&run.last(), &["Body of", "About "]);
    has(&world.run(&["/a with @b and @c"], []).last(), &["Body of a.", "Body of b.", "Body of c."]);
}

#[test]
fn an_unknown_name_gets_the_near_misses() {
    let world = world();
    has(&world.result(&[], load("soop")), &["did you mean soup"]);
    let run = world.run(&["/soop"], []).exited(2);
    has(&run.err, &["did you mean `/soup`"]);
    assert!(run.requests.is_empty());
    world.run(&["/usr/bin/env is slow"], []).succeeded();
}
