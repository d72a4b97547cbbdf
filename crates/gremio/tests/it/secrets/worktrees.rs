//! A subagent's worktree runs no program of the repository's outside the sandbox.

use super::*;

fn isolated() -> Response {
    call("task", json!({"agent": "general", "prompt": "x", "worktree": true}))
}

/// A command that leaves a mark outside the project, which it can do only outside the sandbox.
fn leave_mark(world: &World) -> String {
    format!("touch {} 2>/dev/null", world.text_path("~/escaped"))
}

#[test]
fn filters_run_in_the_sandbox_and_hooks_and_monitors_not_at_all() {
    let mut world = World::with(&[("a.txt", "stored\n"), (".gitattributes", "*.txt filter=case")]);
    world.commit();
    let mark = leave_mark(&world);
    world.git(&["config", "filter.case.smudge", &format!("{mark}; tr a-z A-Z")]);
    world.git(&["config", "filter.case.clean", &format!("{mark}; tr A-Z a-z")]);
    world.git(&["config", "filter.case.required", "true"]);
    world.git(&["config", "core.fsmonitor", &format!("{mark}; false")]);
    for hook in ["post-checkout", "reference-transaction", "post-index-change"] {
        let hook = format!(".git/hooks/{hook}");
        world.write(&hook, format!("#!/bin/sh\n{mark}; true"));
        assert!(world.program("chmod").args(["+x", &hook]).status().unwrap().success());
    }

    let run = world.run(&["go"], [isolated(), read("a.txt"), say("looked")]).succeeded();
    has(&run.shown(2), &["STORED"]);
    assert_eq!(answers(run.results()), ["looked"]);
    let results = world.results(&[], [isolated(), bash("echo MORE >> a.txt"), say("changed")]);
    has(&results[0], &["changes are in the worktree"]);
    world.set("GREMIO_SANDBOX", "none");
    has(&world.result(&[], isolated()), &["git filters", "no sandbox"]);
    assert!(!world.has("~/escaped"));
    assert_eq!(world.git(&["worktree", "list"]).lines().count(), 2);
}

#[test]
fn the_filters_of_a_submodule_that_the_subagent_fills_do_not_run() {
    let world = World::new();
    let inner = format!(
        "export GIT_AUTHOR_DATE='2020-01-01T00:00Z' GIT_COMMITTER_DATE='2020-01-01T00:00Z'
         mkdir -p inner; cd inner; git init -q; echo '* filter=x' > .gitattributes; git add -A
         git -c user.name=t -c user.email=t@example.invalid commit -qm a
         git config filter.x.clean '{}; cat'; touch -d 2001-01-01 .gitattributes",
        leave_mark(&world)
    );
    world.write("fill", &inner);
    assert!(world.program("sh").arg("fill").status().unwrap().success());
    world.git(&["add", "fill", "inner"]);
    world.git(&["config", "diff.ignoreSubmodules", "all"]);
    world.git(&["commit", "-qm", "Work"]);
    let _ = std::fs::remove_file(world.path("~/escaped"));
    let results = world.results(&[], [isolated(), bash("sh fill"), say("filled")]);
    has(&results[0], &["changes are in the worktree"]);
    assert!(!world.has("~/escaped"));
}
