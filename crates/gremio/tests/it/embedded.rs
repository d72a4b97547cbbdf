//! The embedded model, with real SmolLM2 weights. They download once, into the standard cache.

use crate::world::*;

fn world(files: &[(&str, &str)]) -> World {
    let mut world = World::with(files);
    world.allow_downloads();
    let name = "SmolLM2-135M-Instruct";
    assert_eq!(
        world.gremio(&["models", "download", name]).succeeded().out,
        format!("local/{name}\n")
    );
    world.set("GREMIO_MODEL", &format!("local/{name}"));
    world.set("GREMIO_OFFLINE", "1");
    world
}

fn of_type<'a>(events: &'a [Value], kind: &str) -> &'a Value {
    events.iter().find(|event| event["type"] == kind).unwrap()
}

#[test]
fn a_tiny_model_answers_with_the_best_skill_and_no_way_to_change_things() {
    let skill = "---\ndescription: Capital cities of countries\n---\nAnswer in one short sentence.";
    let world = world(&[
        (".agents/skills/capitals/SKILL.md", skill),
        (".agents/skills/soup/SKILL.md", &definition("soup", "")),
    ]);
    let run = world.gremio(&["run", "--json", "What is the capital of France?"]).succeeded();
    has(
        &run.err,
        &[
            "Using the embedded model SmolLM2-135M-Instruct",
            "MiB download",
            "too small for",
            "no write, edit or bash",
        ],
    );
    let events = run.events();
    let stages = events.iter().filter(|event| event["type"] == "progress");
    let mut stages: Vec<&Value> = stages.map(|event| &event["stage"]).collect();
    stages.dedup();
    assert_eq!(stages, ["loading", "reading", "writing"]);
    assert_eq!(of_type(&events, "skill_loaded")["name"], "capitals");
    lacks(
        &of_type(&events, "configured")["tools"].to_string(),
        &["\"write\"", "\"edit\"", "\"bash\""],
    );
    has(run.done()["answer"].as_str().unwrap(), &["Paris"]);
}

#[test]
fn it_is_held_to_pass_or_fail() {
    let world = world(&[
        (
            ".agents/agents/judge.md",
            "---\ndescription: d\noutput: pass-fail\ntools: []\n---\nJudge the sum.",
        ),
        ("sum.txt", "2 + 2 = 4\n"),
    ]);
    let events = world
        .gremio(&["run", "--json", "--agent", "judge", "--max-steps", "1", "Is @!sum.txt right?"])
        .events();
    let text = of_type(&events, "reply")["parts"][0]["text"].as_str().unwrap();
    assert!(text == "PASS" || text.starts_with("FAIL\n"), "{text}");
}

#[test]
fn offline_with_no_model_says_what_to_do() {
    let mut world = World::new();
    world.set("GREMIO_OFFLINE", "1");
    has(&world.gremio(&["run", "hola"]).exited(2).err, &["GREMIO_OFFLINE", "GREMIO_MODEL"]);
}
