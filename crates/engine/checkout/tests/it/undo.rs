use std::path::Path;

use gremio_checkout::{CheckoutError, MAX_FILE_BYTES, Undone};

use crate::fixture::{COMMIT, Fixture};

#[test]
fn edits_deletions_and_new_files() {
    let fixture = Fixture::repository("mkdir empty");
    let before = fixture.tree();
    let script = "echo x > a; rm b; touch dir/c; mkdir -p new/deep; touch new/deep/f empty/f";
    assert_eq!(fixture.turn(1, script), "a b empty/f new/deep/f");
    let undone = fixture.undo(1);
    assert_eq!(
        [fixture.names(&undone.restored), fixture.names(&undone.removed)],
        ["a b", "empty/f new/deep/f"]
    );
    assert_eq!(fixture.tree(), before);
}

#[test]
fn modes_links_moves_and_swaps() {
    let setup = format!("ln -s a link; chmod 600 a; chmod 750 b dir; mkdir empty; {COMMIT}");
    let fixture = Fixture::repository(&setup);
    for script in [
        "chmod 644 a b; chmod 500 dir",
        "rm -r a b dir empty link",
        "ln -sf b link; rm a; ln -s b a",
        "rm link; echo x > link",
        "rm a; mkdir a; touch a/f; rm -r dir; touch dir",
        "mv dir moved; mv a z",
        "touch -r a ../time; echo x > a; touch -r ../time a",
    ] {
        assert_ne!(fixture.round_trip(script), "");
        fixture.sh("git status");
    }
}

#[test]
fn odd_names() {
    let names = if cfg!(target_os = "linux") { r"$'\xff'" } else { "" }.to_owned()
        + r#" $'new\nline' ':(top)x' '*' -n ' é "'"#;
    let fixture =
        Fixture::repository(&format!("for n in {names}; do echo 1 > ./\"$n\"; done; {COMMIT}"));
    fixture.round_trip(&format!("for n in {names}; do echo 2 | tee ./\"$n\" ./\"$n\"2; done"));
}

#[test]
fn later_edits_are_kept_unless_forced() {
    let fixture = Fixture::repository("");
    let before = fixture.tree();
    fixture.turn(1, "echo x | tee a b; mkdir new; touch new/f");
    fixture.sh("echo mine | tee a new/f");
    let undone = fixture.undo(1);
    assert_eq!([fixture.names(&undone.restored), fixture.names(&undone.kept)], ["b", "a new/f"]);
    assert_eq!(fixture.sh("cat a b new/f"), "mine\nb\nmine\n");
    fixture.snapshots().undo(1, true).unwrap();
    assert_eq!(fixture.tree(), before);
}

#[test]
fn undoing_twice_does_nothing() {
    let fixture = Fixture::repository("");
    fixture.round_trip("echo x > a");
    fixture.sh("echo x > a");
    assert_eq!(fixture.snapshots().undo(1, true).unwrap(), Undone::default());
    assert_eq!(fixture.sh("cat a"), "x\n");
}

#[test]
fn turns_are_undone_in_reverse() {
    let fixture = Fixture::repository("");
    let before = fixture.tree();
    fixture.turn(1, "echo 1 | tee a new");
    fixture.turn(2, "echo 2 > a; rm new");
    fixture.undo(2);
    assert_eq!(fixture.sh("cat a new"), "1\n1\n");
    fixture.undo(1);
    assert_eq!(fixture.tree(), before);
}

#[test]
fn a_turn_that_was_cut_off_needs_force() {
    let fixture = Fixture::repository("");
    let before = fixture.tree();
    fixture.snapshots().begin(1).unwrap();
    fixture.sh("echo x | tee a new");
    let Err(CheckoutError::Unfinished { files }) = fixture.snapshots().undo(1, false) else {
        panic!()
    };
    assert_eq!(fixture.names(&files), "a new");
    assert_eq!(fixture.sh("cat a"), "x\n");
    fixture.snapshots().undo(1, true).unwrap();
    assert_eq!(fixture.tree(), before);
    assert!(matches!(fixture.snapshots().undo(2, true), Err(CheckoutError::NoSnapshot(2))));
}

#[test]
fn nothing_is_written_through_a_link() {
    let fixture = Fixture::repository("mkdir ../outside; echo theirs > ../outside/c");
    fixture.round_trip("rm -r dir a; ln -s ../outside dir; ln -s ../outside/c a");
    fixture.turn(2, "echo theirs > dir/c");
    fixture.sh("rm -r dir; ln -s ../outside dir");
    assert_eq!(fixture.names(&fixture.snapshots().undo(2, true).unwrap().kept), "dir/c");
    assert_eq!(fixture.sh("cat ../outside/c"), "theirs\n");
}

#[test]
fn included_files_may_be_ignored_or_elsewhere() {
    let fixture = Fixture::repository("echo old | tee x.log ../outside; ln -s ../outside link");
    let before = fixture.tree();
    let snapshots = fixture.snapshots();
    snapshots.begin(1).unwrap();
    fixture.sh("echo shell > a");
    for text in ["first", "second"] {
        for file in ["a", "x.log", "new.log", "link", "../made/deep/f"] {
            fixture.write(1, file, text);
        }
    }
    assert_eq!(snapshots.finish(1).unwrap().changed.len(), 5);
    fixture.undo(1);
    assert_eq!(fixture.tree(), before);
    assert_eq!(fixture.sh("test ! -e ../made; cat ../outside"), "old\n");
}

#[test]
fn an_ignored_file_is_never_mistaken_for_a_new_one() {
    let fixture = Fixture::repository(
        "echo target >> .gitignore; mkdir target; echo only | tee x.log target/y; sleep 0.05",
    );
    fixture.turn(1, "echo > .gitignore; mv target/y moved");
    assert_eq!(fixture.names(&fixture.undo(1).unsaved), "moved");
    assert_eq!(fixture.sh("cat x.log moved"), "only\nonly\n");
}

#[test]
fn a_file_that_goes_during_the_snapshot_is_no_gap_and_is_left_if_it_comes_back() {
    let mut fixture = Fixture::repository("echo old > notes");
    // Git is asked about ignore rules after the listing and before the copying.
    fixture.sh(r#"mkdir ../bin; cat > ../bin/git <<END
#!/bin/sh
case "\$*" in *check-ignore*) [ -e "$HOME/away" ] || mv "$PWD/notes" "$HOME/away";; esac
exec $(command -v git) "\$@"
END
chmod +x ../bin/git"#);
    let path = format!("{}/bin:{}", fixture.root.display(), fixture.variables["PATH"]);
    fixture.variables.insert("PATH".into(), path);
    fixture.snapshots().begin(1).unwrap();
    assert_eq!((fixture.sh("cat ../away"), fixture.snapshots().caveat(1)), ("old\n".into(), None));
    fixture.turn(1, "echo saved > notes; echo x > a");
    assert_eq!(fixture.names(&fixture.undo(1).restored), "a");
    assert_eq!(fixture.sh("cat notes"), "saved\n");
}

#[test]
fn a_file_over_the_limit_is_named_and_left() {
    let fixture = Fixture::repository("");
    std::fs::File::create(fixture.project.join("big"))
        .unwrap()
        .set_len(MAX_FILE_BYTES + 1)
        .unwrap();
    fixture.snapshots().begin(1).unwrap();
    assert!(fixture.snapshots().caveat(1).unwrap().contains("does not cover big:"));
    let included = fixture.snapshots().begin_write(1, Path::new("big"));
    assert!(matches!(included, Err(CheckoutError::TooLarge(_))));
    fixture.turn(1, "echo x | tee a big");
    let undone = fixture.undo(1);
    assert_eq!([fixture.names(&undone.restored), fixture.names(&undone.unsaved)], ["a", "big"]);
}

#[test]
fn only_changed_files_stay_in_the_store() {
    let fixture = Fixture::repository("echo untouched > other");
    fixture.turn(1, "echo x > a");
    assert_eq!(fixture.sh("cd ../store/1; ls; cat originals"), "changes\noriginals\nresults\na\n");
}
