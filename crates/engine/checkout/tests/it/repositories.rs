use crate::fixture::{COMMIT, Fixture, tree};

#[test]
fn the_repository_is_never_written_and_runs_nothing() {
    let fixture = Fixture::repository(
        "echo staged > a; git add a; echo dirty | tee a new; git add -N new; touch b; \
         printf '#!/bin/sh\\ntouch ~/ran\\n' > ../spy; chmod +x ../spy; \
         git config core.fsmonitor ~/spy; git config filter.spy.clean ~/spy; \
         echo 'a filter=spy\nb filter=spy' > .git/info/attributes",
    );
    let before = tree(&fixture.project.join(".git"));
    assert_eq!(fixture.round_trip("echo x | tee a new dir/c"), "a dir/c new");
    assert_eq!(tree(&fixture.project.join(".git")), before);
    assert!(!fixture.root.join("ran").exists());
}

#[test]
fn clean_files_are_not_copied() {
    for form in [
        "true",
        "touch a b dir/c",
        "git update-index --index-version 4",
        "git update-index --split-index",
        "rm -rf .git; git init -q --object-format=sha256; git add -A",
    ] {
        let fixture = Fixture::repository(form);
        fixture.snapshots().begin(1).unwrap();
        assert_eq!(fixture.sh("grep -ac '^[*].log$' ../store/1/copies || true"), "0\n", "{form}");
        assert_eq!(fixture.round_trip("echo x > a; rm -r dir"), "a dir/c");
    }
}

#[test]
fn a_turn_may_use_git() {
    for script in [
        "echo x > b; git commit -qam x",
        "git stash -qu",
        "git checkout -qf other",
        "git reset -q --hard; git clean -fdq; git gc -q --prune=now; git gc -q --prune=now",
    ] {
        let other = "git checkout -qb other; git rm -q b; git commit -qm x; git checkout -q -";
        let fixture = Fixture::repository(&format!("{other}; echo dirty | tee a untracked"));
        assert_ne!(fixture.round_trip(script), "");
    }
}

#[test]
fn files_that_git_is_told_not_to_watch() {
    let flags = "git update-index --assume-unchanged a; git update-index --skip-worktree b";
    let fixture =
        Fixture::repository(&format!("{flags}; echo mine | tee a b x.log; git add -f x.log"));
    assert_eq!(fixture.round_trip("echo x | tee a b x.log"), "a b x.log");
}

#[test]
fn a_merge_conflict() {
    let fixture = Fixture::repository(
        "git checkout -qb other; echo 1 > a; git commit -qam 1; git checkout -q -; \
         echo 2 > a; git commit -qam 2; git merge other || true",
    );
    assert_eq!(fixture.round_trip("git checkout --theirs a"), "a");
}

#[test]
fn an_unborn_branch_and_no_repository() {
    for setup in ["git init -q", "git init -q; git add a", "true"] {
        let fixture = Fixture::plain(&format!("mkdir dir; echo a | tee a dir/c; {setup}"));
        assert_eq!(fixture.round_trip("echo x | tee a new; rm -r dir; git init -q"), "a dir/c new");
    }
}

#[test]
fn without_git_installed() {
    let mut fixture = Fixture::repository("");
    let path = fixture.variables.insert("PATH".into(), "/nonexistent".into()).unwrap();
    let snapshots = fixture.snapshots();
    fixture.variables.insert("PATH".into(), path);
    snapshots.begin(1).unwrap();
    fixture.sh("echo x > a; mkdir node_modules; touch node_modules/f");
    assert_eq!(fixture.names(&snapshots.finish(1).unwrap().changed), "a");
}

#[test]
fn a_project_below_the_top_or_in_a_linked_worktree() {
    let mut fixture = Fixture::repository("git worktree add -q ../linked");
    fixture.project = fixture.root.join("project/dir");
    assert_eq!(fixture.round_trip("echo x | tee c new ../a"), "c new");
    fixture.project = fixture.root.join("linked");
    assert_eq!(fixture.round_trip("echo x | tee a new"), "a new");
}

#[test]
fn submodules_and_nested_repositories() {
    let fixture = Fixture::repository(&format!(
        "git clone -q . ../lib; git submodule -q add ../lib sub; {COMMIT}; \
         git clone -q ../lib inner"
    ));
    let changed = fixture.round_trip("echo x | tee sub/a sub/new inner/a; rm -r inner/dir");
    assert_eq!(changed, "inner/a inner/dir/c sub/a sub/new");
    fixture.round_trip("rm -rf sub");
}

#[test]
fn a_store_inside_the_project_is_left_out() {
    let mut fixture = Fixture::plain("mkdir -p ../.local/share");
    fixture.project = fixture.root.clone();
    assert_eq!(fixture.turn(1, "touch f .local/share/threads.db"), "f");
}
