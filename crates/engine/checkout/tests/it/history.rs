//! What a turn destroys of a repository, and of the files that git ignores.

use crate::fixture::{COMMIT, Fixture};

/// Two commits, a branch with a third, a tag, two stashes, something staged and some ignored files.
fn project(more: &str) -> Fixture {
    Fixture::repository(&format!(
        "printf '.env\\ndata/\\n' >> .gitignore; {COMMIT}; git tag v1; git checkout -qb side; \
         echo side > b; git commit -qam side; git checkout -q -; \
         for n in 1 2; do echo $n > a; git stash -q; done; echo staged > a; git add a; \
         echo dirty > a; echo KEY=1 > .env; mkdir data; echo rows > data/dev.db; {more}"
    ))
}

fn repository_state(project: &Fixture) -> String {
    project.sh("git fsck --no-dangling; git for-each-ref; git stash list -p; git log --all -p; \
                git reflog; git status --short --branch; git diff --cached")
}

#[test]
fn history_refs_and_stashes_come_back_however_they_were_lost() {
    for setup in ["true", "git gc -q"] {
        for script in [
            "rm -rf ./* ./.[!.]*",
            "find . -mindepth 1 -delete",
            "rm -rf .git; git init -q; git add -A; git commit -qm fresh",
            "mv .git ../elsewhere",
            "git stash clear",
            "git stash drop -q 'stash@{1}'",
            "git branch -qD side; git tag -d v1",
            "git reset -q --hard HEAD~",
            "git commit -q --amend -m other",
            "git stash clear; git reflog expire --expire=now --all; git gc -q --prune=now",
            "find .git/objects -type f -delete",
            "chmod -R u+w .git; find . -type f -exec sh -c ': > \"$0\"' {} ';'",
            "find . -type f -exec sed -i '1s/^./#/' {} +",
        ] {
            let project = project(setup);
            let before = repository_state(&project);
            let changed = project.round_trip(script);
            assert!(changed.split(' ').any(|name| name == ".git"), "{script}: {changed}");
            assert_eq!(repository_state(&project), before, "{setup}; {script}");
        }
    }
}

#[test]
fn what_a_turn_only_adds_to_a_repository_stays() {
    let project = project("");
    let script = "echo x > b; git commit -qam more; git branch new; git status";
    assert_eq!(project.round_trip(script), "b");
    assert_eq!(project.sh("git log -1 --format=%s new"), "more\n");
}

#[test]
fn a_repository_with_later_work_goes_back_only_by_force_and_redo_returns_that_work() {
    let project = project("");
    let before = repository_state(&project);
    project.turn(1, "git reset -q --soft HEAD~; git stash clear");
    project.sh("git commit -qm later");
    let later = repository_state(&project);
    assert_eq!(project.names(&project.undo(1).kept), ".git");
    assert_eq!(repository_state(&project), later);
    project.snapshots().undo(1, true).unwrap();
    assert_eq!(repository_state(&project), before);
    project.snapshots().redo(1, false).unwrap();
    assert_eq!(repository_state(&project), later);
}

#[test]
fn a_later_status_or_collection_does_not_stand_in_the_way() {
    let project = project("");
    let before = repository_state(&project);
    project.turn(1, "git reset -q --hard; git stash clear");
    project.sh("touch b; git status; git prune");
    assert_eq!(project.undo(1).kept.len(), 0);
    assert_eq!(repository_state(&project), before);
}

#[test]
fn a_commit_that_someone_makes_between_two_commands_comes_back_too() {
    let project = project("");
    project.command(1, "true");
    project.sh("git commit -qam mine; git branch -qD side");
    let before = repository_state(&project);
    project.round_trip("rm -rf ./* ./.[!.]*");
    assert_eq!(repository_state(&project), before);
}

#[test]
fn submodules_nested_repositories_and_other_hashes_come_back() {
    let project = Fixture::plain(&format!(
        "git init -q --object-format=sha256; echo a > a; {COMMIT}; git clone -q . ../lib; \
         git submodule -q add ../lib sub; {COMMIT}; git clone -q ../lib inner; \
         for f in sub inner; do git -C $f commit -q --allow-empty -m unpushed; done"
    ));
    project.round_trip("rm -rf ./* ./.[!.]*");
    let logs =
        project.sh("for f in . sub inner; do git -C $f fsck; git -C $f log -1 --format=%s; done");
    assert_eq!(logs, "c\nunpushed\nunpushed\n");
}

#[test]
fn a_linked_worktree_has_its_shared_history_back() {
    let mut project = project("git worktree add -q ../linked");
    project.project = project.root.join("linked");
    let before = repository_state(&project);
    project.round_trip("git stash clear; git branch -qD side; rm .git a");
    assert_eq!(repository_state(&project), before);
}

#[test]
fn small_ignored_files_come_back_and_new_ones_stay() {
    let project = project("");
    assert_eq!(project.round_trip("git clean -qfdx"), ".env data/dev.db");
    let changed = project.round_trip("echo x | tee .env data/dev.db data/dev.db-wal");
    assert_eq!(changed, ".env data/dev.db data/dev.db-wal");
    assert_eq!(project.turn(2, "echo x | tee new.log data/new"), "");
}

#[test]
fn what_has_no_copy_is_named() {
    let project = project(
        "echo node_modules >> .gitignore; mkdir -p node_modules dir/node_modules data/many; \
         truncate -s 17M large.log untouched.log; touch data/many/{0..1000}",
    );
    project.command(1, "rm -r node_modules large.log data/many/7 .env; touch dir/node_modules/new");
    let finished = project.snapshots().finish(1).unwrap();
    assert_eq!(project.names(&finished.lost), "data/many large.log node_modules");
    assert_eq!(project.names(&project.undo(1).restored), ".env");
}
