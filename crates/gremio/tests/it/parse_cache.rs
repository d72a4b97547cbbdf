//! The cache of parsed definitions, which large folders get, never changes what is found.

use std::fs;

use crate::world::*;

#[test]
fn a_warm_start_finds_what_a_cold_one_does_after_any_change() {
    let world = World::new();
    let mut random = fastrand::Rng::with_seed(9);
    for index in 0..50 {
        world.skill(&format!("s{index}"), "First", "Text.");
        world.write(&format!("docs/d{index}.md"), "# First");
    }
    let cache = world.path("~/.cache/gremio/catalog");
    let aside = world.path("~/aside");
    for round in 0..30 {
        // Only a file that has been still for a clock tick is remembered.
        std::thread::sleep(std::time::Duration::from_millis(15));
        world.list();
        let index = random.usize(..50);
        let other = random.usize(..50);
        let folder = format!(".agents/skills/s{index}");
        match round % 10 {
            0 => world.skill(&format!("s{index}"), "Later", "Text."),
            1 => drop(fs::remove_dir_all(world.path(&folder))),
            2 => world.skill(&format!("s{index}/inner-{round}"), "Nested", "Text."),
            3 => world
                .write(&format!("{folder}/agents/openai.yaml"), "allow_implicit_invocation: false"),
            4 => world.write(&format!("{folder}/SKILL.md"), "---\nunclosed: yes\n"),
            5 => drop(fs::rename(world.path(&folder), world.path(&format!("{folder}-{round}")))),
            6 => world
                .link(&format!(".agents/skills/link-{round}"), format!("../../missing-{round}")),
            7 => world.write(
                &format!("missing-{}/SKILL.md", round - 1),
                definition(&format!("found-{round}"), ""),
            ),
            8 => world.write(&format!("docs/d{other}.md"), "# Later"),
            _ => {
                for file in fs::read_dir(&cache).unwrap() {
                    let path = file.unwrap().path();
                    let length = random.usize(..2000);
                    fs::write(&path, &fs::read(&path).unwrap()[..length]).unwrap();
                }
            }
        }
        let warm = world.list();
        fs::rename(&cache, &aside).unwrap();
        assert_eq!(warm, world.list(), "round {round}");
        fs::remove_dir_all(&cache).unwrap();
        fs::rename(&aside, &cache).unwrap();
    }
}

#[test]
fn a_cache_that_cannot_be_written_only_costs_time() {
    let world = World::with(&[("~/.cache", "a file")]);
    for index in 0..50 {
        world.skill(&format!("s{index}"), "First", "Text.");
    }
    assert_eq!(names(&world.list(), "skills").len(), 50);
    world.run(&["first things first"], []).succeeded();
}
