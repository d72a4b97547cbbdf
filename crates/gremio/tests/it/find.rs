//! `gremio find` and `gremio index`. The models download once, into the standard cache.

use std::io::Write;
use std::process::Stdio;

use crate::world::*;

fn shop() -> World {
    let world = World::new();
    for (name, description, body) in [
        ("invoices", "Issue invoices and credit notes for the customers", "Round half to even."),
        ("shipping", "Track parcels and book a courier for the delivery", "Pallets go by lorry."),
        ("passwords", "Reset a forgotten password and unlock the account", "Links last an hour."),
    ] {
        let text = format!("---\ndescription: {description}\n---\n{body}\n");
        world.write(&format!(".agents/skills/{name}/SKILL.md"), text);
    }
    world
}

fn find(world: &World, query: &str) -> Value {
    world.gremio(&["find", "--json", query]).succeeded().json()
}

fn best(world: &World, query: &str) -> Value {
    find(world, query)["results"][0]["name"].clone()
}

#[test]
fn it_finds_skills_and_docs_but_not_agents() {
    let world = shop();
    world.write("docs/back/queues.md", "# Message queues\n\nPoison messages go to quarantine.\n");
    world.write(".agents/agents/quarantine.md", definition("quarantine", ""));
    assert_eq!(best(&world, "where is my parcel?"), "shipping");
    let found = find(&world, "quarantine");
    assert_eq!(found["results"].as_array().unwrap().len(), 1);
    assert_eq!(found["results"][0]["name"], "docs/back/queues");
    let table = world.gremio(&["find", "message", "queues"]).succeeded().out;
    has(&table, &["STRENGTH", "docs/back/queues  doc", "Message queues"]);
    has(&world.gremio(&["find", "hola"]).succeeded().err, &["Nothing matches"]);
    has(&world.gremio(&["find", " "]).exited(2).err, &["empty"]);
}

#[test]
fn each_line_of_input_gets_a_line_of_output() {
    let world = shop();
    let arguments = ["find", "--json", "--limit", "1", "-"];
    let mut child = world.program(BINARY).args(arguments).stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"invoices or a parcel\r\n\n\xff\npassword").unwrap();
    let lines = Run::of(child.wait_with_output().unwrap()).succeeded().events();
    let counts: Vec<_> =
        lines.iter().map(|line| line["results"].as_array().unwrap().len()).collect();
    assert_eq!(counts, [1, 0, 0, 1]);
}

#[test]
fn it_follows_edits_with_a_cache_or_without() {
    for is_writable in [true, false] {
        let world = shop();
        if !is_writable {
            world.write("~/.cache", "a file, where a folder should be");
        }
        assert_eq!(best(&world, "lorry"), "shipping");
        world
            .write(".agents/skills/shipping/SKILL.md", "---\ndescription: Parcels\n---\nBy barge.");
        assert_eq!(best(&world, "lorry"), Value::Null);
        assert_eq!(best(&world, "barges"), "shipping");
    }
}

#[test]
fn with_no_skills_it_writes_nothing() {
    let world = World::new();
    assert_eq!(find(&world, "explore the plan")["results"], json!([]));
    assert!(!world.has("~/.cache/gremio/search"));
}

#[test]
fn the_example_shop_is_sure_of_its_controllers() {
    let world = World::new();
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/tienda/.");
    assert!(world.program("cp").args(["-R", example, "."]).status().unwrap().success());
    let found = &find(&world, "crea el controlador de Cliente")["results"];
    assert_eq!(found[0]["name"], "controladores-rest");
    assert_eq!(found[0]["strength"], "confident");
    assert_eq!(found[1]["strength"], "weak");
}

#[test]
fn once_indexed_a_spanish_request_finds_an_english_skill() {
    let mut world = shop();
    world.allow_downloads();
    let request = "he olvidado mi contraseña y no puedo entrar";
    assert_eq!(best(&world, request), Value::Null);
    let indexed = world.gremio(&["index", "--json"]).succeeded().json();
    assert_eq!(indexed["models"][0]["new"], indexed["models"][0]["entries"]);
    world.set("GREMIO_OFFLINE", "1");
    let found = find(&world, request);
    assert_eq!(found["model"], "multilingual");
    assert_eq!(found["results"][0]["name"], "passwords");
    assert_ne!(found["results"][0]["strength"], "weak");
    assert_eq!(find(&world, "how do I bill them?")["model"], "english");
}

#[test]
fn a_new_skill_gets_its_vector_when_a_search_meets_it() {
    let mut world = shop();
    world.allow_downloads();
    world.gremio(&["index", "--model", "english"]).succeeded();
    world.set("GREMIO_OFFLINE", "1");
    world.write(".agents/skills/pets/SKILL.md", "---\ndescription: Care of dogs\n---\nWalk them.");
    assert_eq!(best(&world, "my puppy"), "pets");
    has(&world.gremio(&["index"]).succeeded().out, &["english", ", 0 new"]);

    world.set("HF_HOME", &world.text_path("~/empty"));
    let run = world.gremio(&["find", "dogs"]).succeeded();
    has(&run.out, &["pets"]);
    has(&run.err, &["by words alone", "run `gremio index`"]);
    world.gremio(&["index", "--drop"]).succeeded();
    assert_eq!(world.gremio(&["find", "dogs"]).succeeded().err, "");
}

#[test]
fn only_a_search_that_the_model_asks_for_uses_the_embedding_model() {
    let mut world = shop();
    world.allow_downloads();
    world.gremio(&["index", "--model", "english"]).succeeded();
    world.set("GREMIO_AUTO_LOAD", "1");
    world.set("GREMIO_CATALOG_PERCENT", "0");
    let request = "I can't log in, I lost my login credentials";
    assert_eq!(best(&world, request), "passwords");
    let run = world.run(&[request], [call("skill_search", json!({"query": request}))]).succeeded();
    lacks(&run.shown(0), &["Links last an hour"]);
    has(&run.results()[0], &["passwords"]);
}

#[test]
fn index_says_why_it_has_no_model() {
    let mut world = shop();
    world.set("GREMIO_OFFLINE", "1");
    has(&world.gremio(&["index"]).exited(3).err, &["GREMIO_OFFLINE", "--model PATH"]);
    has(&world.gremio(&["index", "--model", "klingon"]).exited(2).err, &["`multilingual`"]);
    world.write("model/config.json", "{}");
    has(&world.gremio(&["index", "--model", "model"]).exited(3).err, &["not a BERT model"]);
    assert_eq!(find(&world, "parcel")["model"], Value::Null);
}
