//! What other people do while a turn runs, and what an undo overwrites.

use std::fs;
use std::path::Path;

use gremio_checkout::MAX_FILE_BYTES;
use sha2::{Digest, Sha256};

use crate::fixture::Fixture;

#[test]
fn changes_between_a_turns_commands_are_not_the_turns() {
    let project = Fixture::repository("");
    project.command(1, "echo turn > a");
    project.sh("echo mine | tee b made; rm dir/c");
    project.command(1, "echo turn > new");
    project.sh("echo mine > last");
    assert_eq!(project.names(&project.snapshots().finish(1).unwrap().changed), "a new");
    project.undo(1);
    assert_eq!(project.sh("cat a b made last; ls dir"), "a\nmine\nmine\nmine\n");
}

#[test]
fn undo_goes_back_to_the_version_that_the_turn_overwrote() {
    let project = Fixture::repository("");
    project.command(1, "true");
    project.sh("echo mine | tee a b made");
    project.write(1, "b", "turn");
    project.turn(1, "rm a made");
    project.undo(1);
    assert_eq!(project.sh("cat a b made"), "mine\nmine\nmine\n");
}

#[test]
fn an_edit_on_top_of_the_turns_is_kept_even_if_the_turn_still_ran() {
    let project = Fixture::repository("");
    project.write(1, "a", "turn");
    project.sh("echo mine >> a");
    project.command(1, "echo turn > b");
    project.sh("echo mine >> b");
    project.turn(1, "true");
    assert_eq!(project.names(&project.undo(1).kept), "a b");
    assert_eq!(project.sh("cat a b"), "turn\nmine\nturn\nmine\n");
}

#[test]
fn a_turn_that_was_killed_between_commands_needs_no_force() {
    let project = Fixture::repository("");
    project.command(1, "echo turn > a");
    project.sh("echo mine > b");
    assert_eq!(project.names(&project.undo(1).restored), "a");
    assert_eq!(project.sh("cat a b"), "a\nmine\n");
}

#[test]
fn redo_brings_back_all_that_undo_overwrote() {
    let project = Fixture::repository("");
    let before = project.tree();
    project.turn(1, "echo x > a; rm -r b dir; touch dir; mkdir -p new/deep; ln -s a new/deep/link");
    project.sh("echo mine > a");
    let after = project.tree();
    for _ in 0..2 {
        project.undo(1);
        project.snapshots().undo(1, true).unwrap();
        assert_eq!(project.tree(), before);
        project.snapshots().redo(1, false).unwrap();
        assert_eq!(project.tree(), after);
    }
}

#[test]
fn a_large_new_file_is_kept_too() {
    let project = Fixture::repository("");
    project.turn(1, &format!("truncate -s {} large", MAX_FILE_BYTES + 1));
    assert_eq!(project.names(&project.undo(1).removed), "large");
    project.snapshots().redo(1, false).unwrap();
    assert_eq!(project.project.join("large").metadata().unwrap().len(), MAX_FILE_BYTES + 1);
    assert_eq!(project.names(&project.undo(1).removed), "large");
}

/// The first release wrote these records, for a project whose path had 120 bytes.
#[test]
fn records_of_version_1_are_undone_and_redone() {
    let fixtures =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../gremio/tests/fixtures/formats/1/undo");
    for (name, force) in [("finished", false), ("killed", true)] {
        let mut project = Fixture::plain("mkdir -p ../store/1");
        let old = format!("{:p<120}", "/tmp/v1/");
        let new = format!("{:p<120}", format!("{}/", project.root.display()));
        project.project = new.clone().into();
        fs::create_dir(&new).unwrap();
        project.sh("mkdir node_modules; echo y | tee a node_modules/c; echo x > new");
        let after = project.tree();
        for file in fs::read_dir(fixtures.join(name)).unwrap().map(Result::unwrap) {
            let mut bytes = fs::read(file.path()).unwrap();
            while let Some(at) = bytes.windows(120).position(|path| path == old.as_bytes()) {
                bytes[at..at + 120].copy_from_slice(new.as_bytes());
            }
            let mut name = file.file_name().into_string().unwrap();
            for included in ["a", "node_modules/c"] {
                name = name.replace(&digest(&old, included), &digest(&new, included));
            }
            fs::write(project.root.join("store/1").join(name), bytes).unwrap();
        }
        let undone = project.snapshots().undo(1, force).unwrap();
        assert_eq!(project.names(&undone.removed), "new", "{name}");
        assert_eq!(project.sh("cat a b node_modules/c"), "a\nb\nc\n", "{name}");
        project.snapshots().redo(1, false).unwrap();
        assert_eq!(project.tree(), after, "{name}");
    }
}

fn digest(folder: &str, name: &str) -> String {
    Sha256::digest(format!("{folder}/{name}")).iter().map(|byte| format!("{byte:02x}")).collect()
}
