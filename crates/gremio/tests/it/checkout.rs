//! What the prompt says of the git checkout.

use crate::world::*;

const CLEAN: &str = "The tree was clean";
const DIRTY: &str = "The tree had uncommitted changes";

fn committed() -> World {
    let world = World::with(&[("a.txt", "one\n")]);
    world.commit();
    world
}

/// A new thread's first request. On a busy machine, git may not answer in time at first.
fn once_known(world: &World) -> String {
    let mut requests = (0..200).map(|_| world.run(&["go"], []).succeeded().shown(0));
    requests.find(|request| request.contains("when this thread began")).unwrap()
}

#[test]
fn it_gives_the_branch_and_the_state_of_the_tree_and_asks_for_care() {
    let world = committed();
    has(&once_known(&world), &["Git branch: main", CLEAN, "Check your work", "never discard"]);
    world.write("new.txt", "");
    has(&once_known(&world), &[DIRTY]);
    world.commit();
    world.git(&["checkout", "-q", "--detach"]);
    world.write("a.txt", "two and more\n");
    let commit = world.git(&["rev-parse", "HEAD"]);
    has(&once_known(&world), &[&format!("Git branch: {}", &commit[..7]), DIRTY]);
}

#[test]
fn a_reopened_thread_sends_what_it_sent_and_hears_of_a_new_branch_at_its_end() {
    let world = committed();
    let first = once_known(&world);
    world.write("a.txt", "two and more\n");
    world.git(&["checkout", "-q", "-b", "feature"]);
    let later = world.run(&["--continue", "more"], []).succeeded().shown(0);
    let system = |request: &str| request[..request.find(CLEAN).unwrap()].to_string();
    assert_eq!(system(&later), system(&first));
    has(&later[later.find(CLEAN).unwrap()..], &["Git branch: feature"]);
    lacks(&later, &[DIRTY]);
}

#[test]
fn no_program_of_the_repositorys_is_run() {
    let world = World::with(&[("a.txt", "one\n"), (".gitattributes", "*.txt filter=mark\n")]);
    world.commit();
    let mark = format!("touch {}; cat", world.text_path("../ran"));
    for key in ["filter.mark.clean", "core.fsmonitor"] {
        world.git(&["config", key, &mark]);
    }
    // Git must read a file whose size is the same, to see whether it has changed.
    world.write("a.txt", "two\n");
    world.write("new.md", "");
    has(&once_known(&world), &[DIRTY]);
    assert!(!world.has("../ran"));
}

#[test]
fn a_large_tree_is_not_looked_at() {
    let world = World::new();
    for number in 0..1200 {
        world.write(&format!("{number:0200}"), "");
    }
    world.commit();
    let request = world.run(&["go"], []).succeeded().shown(0);
    has(&request, &["Git branch: main"]);
    lacks(&request, &[CLEAN, DIRTY]);
}
