//! What the prompt says of the git checkout.

use crate::world::*;

const CLEAN: &str = "The tree was clean";
const DIRTY: &str = "The tree had uncommitted changes";

fn committed() -> World {
    let world = World::with(&[("a.txt", "one\n")]);
    world.commit();
    world
}

/// A new thread's second request. On a busy machine, git may not answer in time for the first.
fn once_known(world: &World) -> String {
    world.run(&["go"], [read("a.txt")]).succeeded().shown(1)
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
    has(later.strip_prefix(&first).unwrap(), &["Git branch: feature"]);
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
fn a_slow_look_is_told_at_the_next_step_and_misses_the_models_own_changes() {
    let mut world = committed();
    let git = Run::of(world.program("sh").args(["-c", "command -v git"]).output().unwrap()).out;
    let slow = format!(
        "#!/bin/sh\ncase $* in *--porcelain*) sleep 0.2;; esac\nexec {} \"$@\"",
        git.trim()
    );
    world.write("../bin/git", slow);
    world.program("chmod").args(["+x", "../bin/git"]).status().unwrap();
    world.set("PATH", &format!("{}:{}", world.text_path("../bin"), std::env::var("PATH").unwrap()));
    let run = world.run(&["go"], [write("new.txt", "")]).succeeded();
    lacks(&run.shown(0), &[CLEAN, DIRTY]);
    has(&run.shown(1), &[CLEAN]);
    run.assert_each_request_extends_the_last();
}
