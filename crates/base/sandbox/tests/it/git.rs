use crate::fixture::{BOTH, Fixture};

const INIT: &str = "git init -q; echo a > a; git add a; git commit -qm a";
const COMMIT: &str = "echo b >> b; git add b; git commit -qm b";

#[test]
fn init_and_commit_work() {
    for it in BOTH.map(Fixture::new) {
        it.allows(INIT);
        assert_eq!(it.allows(&format!("{COMMIT}; git checkout -qb other; git gc -q")), "");
        assert_eq!(it.host("git status --porcelain; git rev-list --count HEAD"), "2\n");
    }
}

#[test]
fn commit_works_in_a_linked_worktree() {
    for mut it in BOTH.map(Fixture::new) {
        it.host(&format!("{INIT}; git worktree add -q ../linked"));
        it.policy.project = it.root.join("linked");
        assert_eq!(it.allows(COMMIT), "");
        it.refuses("echo x > ../project/a");
        it.refuses("echo x > .git");
        for file in ["config", "hooks/pre-commit", "worktrees/linked/commondir"] {
            it.refuses(&format!("echo x > ../project/.git/{file}"));
        }
    }
}

#[test]
fn a_git_file_opens_no_repository_that_does_not_name_it() {
    for it in BOTH.map(Fixture::new) {
        it.host(&format!("mkdir ../other; cd ../other; {INIT}"));
        it.allows("echo 'gitdir: ../other/.git' > .git");
        it.refuses("touch ../other/.git/f");
    }
}

#[test]
fn hooks_and_config_hold() {
    for it in BOTH.map(Fixture::new) {
        it.host(&format!("{INIT}; rm -r .git/hooks; mkdir .githooks; touch team.cfg"));
        it.host("git config core.hooksPath .githooks; git config include.path ../team.cfg");
        for script in [
            "mkdir -p .git/hooks; touch .git/hooks/pre-commit",
            "git config core.pager x",
            "mv .git moved",
            "mv .git/hooks .git/moved",
            "touch .githooks/pre-commit",
            "echo x > team.cfg",
        ] {
            it.refuses(script);
        }
    }
}

#[test]
fn commondir_cannot_be_introduced() {
    for it in BOTH.map(Fixture::new) {
        it.host(INIT);
        it.allows("echo .. > .git/commondir; while test -e .git/commondir; do sleep 0.02; done");
        it.allows("echo .. > .git/commondir; chmod a-w .git");
        it.host("test ! -e .git/commondir");
    }
}

#[test]
fn submodules_and_other_worktrees_hold() {
    for it in BOTH.map(Fixture::new) {
        it.host(&format!("{INIT}; git clone -q . ../lib; git submodule -q add ../lib deep/lib"));
        it.host("git worktree add -q ../linked; git worktree add -q inner");
        it.allows(&format!("(cd deep/lib; {COMMIT}); cd inner; {COMMIT}"));
        for file in [
            "deep/lib/.git",
            "inner/.git",
            ".git/modules/deep/lib/config",
            ".git/modules/deep/lib/hooks/pre-commit",
            ".git/worktrees/linked/commondir",
            ".git/worktrees/inner/commondir",
        ] {
            it.refuses(&format!("echo x > {file}"));
        }
    }
}
