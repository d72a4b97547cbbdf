//! `/review` and `/init`.

use crate::world::*;

#[test]
fn a_review_reads_the_changes_and_can_edit_nothing() {
    let world = World::with(&[("a", "old\n")]);
    world.commit();
    world.write("a", "new\n");
    let script = [bash("git diff HEAD"), bash("echo x > a"), say("a:1 is wrong.")];
    let run = world.run(&["--yes", "/review"], script).succeeded();
    has(&run.shown(0), &["You review changes", "Review the uncommitted changes"]);
    assert_eq!(run.tools(0).iter().filter(|tool| ["edit", "write"].contains(tool)).count(), 0);
    has(&run.shown(1), &["+new"]);
    assert_eq!([run.out.trim(), &world.read("a")], ["a:1 is wrong.", "new\n"]);
    has(&world.run(&["--continue", "fix it"], []).last(), &["/review", "a:1 is wrong."]);
    has(&world.run(&["/review v1.2"], []).last(), &["git show COMMIT", "The user says: v1.2"]);
}

#[test]
fn init_drafts_the_instructions_and_then_improves_them() {
    let world = World::new();
    let first = world.run(&["--yes", "/init"], [write("AGENTS.md", "Run make.")]).succeeded();
    has(&first.shown(0), &["AGENTS.md guides", "does not exist yet"]);
    let second = world.run(&["/init stress the tests"], []).succeeded().last();
    has(&second, &["Run make.", "improve it with small edits", "stress the tests"]);
}

#[test]
fn a_command_of_the_same_name_wins() {
    let world = World::with(&[(".agents/commands/review.md", "My own review.")]);
    has(&world.run(&["/review"], []).last(), &["My own review."]);
    has(&world.run(&["/gremio:review"], []).last(), &["You review changes"]);
}
