//! `gremio update`, and how it merges local edits.

use super::*;

const UPSTREAM: &str = "skills/alpha/SKILL.md";
const LOCAL: &str = ".agents/skills/alpha/SKILL.md";

fn following() -> (World, World) {
    let source = two_skills();
    let user = World::new();
    source.write(UPSTREAM, sound("alpha", "", "One.\n\nTwo.\n\nThree."));
    source.write("skills/alpha/old.md", "Old.\n");
    source.write("skills/alpha/run.sh", "echo one\n");
    source.write("skills/alpha/same.sh", "echo same\n");
    source.commit();
    user.agreed(&["add", &source.git_url()]);
    (source, user)
}

#[test]
fn it_shows_the_diff_and_the_new_powers_before_it_asks() {
    let (source, user) = following();
    source.edit(UPSTREAM, "Two.", "!`uname`");
    source.write("skills/alpha/run.sh", "echo two\n");
    source.commit();
    let lock = user.read(LOCK);
    let run = user.gremio(&["update"]).exited(2);
    let (_, news) = run.out.split_once("NEW POWERS").unwrap();
    has(news, &["substitution: SKILL.md runs `uname`", "script: run.sh", "-Two.\n+!`uname`"]);
    lacks(news, &["same.sh", "beta"]);
    assert_eq!(user.read(LOCK), lock);
    user.agreed(&["update"]);
    assert_eq!(user.read(LOCAL), source.read(UPSTREAM));
    has(&user.gremio(&["update"]).succeeded().out, &["All 2 are up to date."]);
}

#[test]
fn local_edits_are_merged_again_and_again_even_with_no_cache() {
    let (source, user) = following();
    user.write(
        LOCAL,
        format!("\u{feff}{}", user.read(LOCAL).replace("One.", "Mine.").replace('\n', "\r\n")),
    );
    user.write(".agents/skills/alpha/mine.md", "Mine.");
    std::fs::remove_file(source.path("skills/alpha/old.md")).unwrap();
    for (old, new) in [("Three.", "Third."), ("Third.", "Last.")] {
        source.edit(UPSTREAM, old, new);
        source.commit();
        has(&user.agreed(&["update", "alpha"]).out, &["with your edits merged"]);
        has(
            &user.read(LOCAL),
            &["\u{feff}---\r\n", &format!("Mine.\r\n\r\nTwo.\r\n\r\n{new}\r\n")],
        );
        user.delete("~/.cache");
    }
    assert!(user.has(".agents/skills/alpha/mine.md") && !user.has(".agents/skills/alpha/old.md"));
}

#[test]
fn a_conflict_stops_that_one_and_loses_nothing() {
    let (source, user) = following();
    user.edit(LOCAL, "Two.", "Mine.");
    user.write(".agents/skills/alpha/old.md", "Still wanted.\n");
    let edited = user.read(LOCAL);
    let entry = user.lock()["skills"]["alpha"].clone();
    source.edit(UPSTREAM, "Two.", "Theirs.");
    source.edit("skills/beta/SKILL.md", "Body", "Newer");
    std::fs::remove_file(source.path("skills/alpha/old.md")).unwrap();
    source.commit();
    for arguments in [&["update", "--yes"][..], &["add", &source.git_url(), "--yes"]] {
        has(
            &user.gremio(arguments).exited(1).err,
            &["conflict with the update at SKILL.md:9, old.md"],
        );
        assert_eq!(user.read(LOCAL), edited.clone());
        assert_eq!(user.lock()["skills"]["alpha"], entry);
    }
    has(&user.read(".agents/skills/beta/SKILL.md"), &["Newer"]);
    user.agreed(&["update", "--force"]);
    has(&user.read(LOCAL), &["Theirs."]);
}

#[test]
fn it_follows_moves_and_dependencies_and_keeps_what_was_withdrawn() {
    let (source, user) = following();
    source.sh("mkdir skills/group; mv skills/alpha skills/group; rm -r skills/beta");
    source.write("skills/group/alpha/SKILL.md", sound("alpha", "requires: gamma", "Moved."));
    source.write("skills/gamma/SKILL.md", plain("gamma"));
    source.commit();
    has(&user.gremio(&["update", "--yes"]).exited(1).err, &["`beta`", "no longer has it"]);
    assert_eq!(user.installed(), ["alpha", "beta", "gamma"]);
    source.write("skills/group/alpha/SKILL.md", plain("alpha"));
    source.commit();
    user.agreed(&["update", "alpha"]);
    assert_eq!(user.installed(), ["alpha", "beta"]);
}
