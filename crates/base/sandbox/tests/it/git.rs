use crate::fixture::{BOTH, Fixture};

const INIT: &str = "git init -q; echo a > a; git add a; git commit -qm a";
const COMMIT: &str = "echo b >> b; git add b; git commit -qm b";

#[test]
fn init_and_commit_work() {
    for fixture in BOTH.map(Fixture::new) {
        fixture.allows(INIT);
        assert_eq!(fixture.allows(&format!("{COMMIT}; git checkout -qb other; git gc -q")), "");
        assert_eq!(fixture.host("git status --porcelain; git rev-list --count HEAD"), "2\n");
    }
}

#[test]
fn commit_works_in_a_linked_worktree() {
    for mut fixture in BOTH.map(Fixture::new) {
        fixture.host(&format!("{INIT}; git worktree add -q ../linked"));
        fixture.policy.project = fixture.root.join("linked");
        assert_eq!(fixture.allows(COMMIT), "");
        fixture.refuses("echo x > ../project/a");
        fixture.refuses("echo x > .git");
        for file in ["config", "hooks/pre-commit", "worktrees/linked/commondir"] {
            fixture.refuses(&format!("echo x > ../project/.git/{file}"));
        }
    }
}

#[test]
fn a_git_file_opens_no_repository_that_does_not_name_it() {
    for fixture in BOTH.map(Fixture::new) {
        fixture.host(&format!("mkdir ../other; cd ../other; {INIT}"));
        fixture.allows("echo 'gitdir: ../other/.git' > .git");
        fixture.refuses("touch ../other/.git/f");
    }
}

#[test]
fn hooks_and_config_hold() {
    for fixture in BOTH.map(Fixture::new) {
        fixture.host(&format!("{INIT}; rm -r .git/hooks; mkdir .githooks; touch team.cfg"));
        fixture.host("git config core.hooksPath .githooks; git config include.path ../team.cfg");
        for script in [
            "mkdir -p .git/hooks; touch .git/hooks/pre-commit",
            "git config core.pager x",
            "mv .git moved",
            "mv .git/hooks .git/moved",
            "touch .githooks/pre-commit",
            "echo x > team.cfg",
        ] {
            fixture.refuses(script);
        }
    }
}

#[test]
fn commondir_cannot_be_introduced() {
    for fixture in BOTH.map(Fixture::new) {
        fixture.host(INIT);
        fixture
            .allows("echo .. > .git/commondir; while test -e .git/commondir; do sleep 0.02; done");
        fixture.allows("echo .. > .git/commondir; chmod a-w .git");
        fixture.host("test ! -e .git/commondir");
    }
}

#[test]
fn submodules_and_other_worktrees_hold() {
    for fixture in BOTH.map(Fixture::new) {
        fixture
            .host(&format!("{INIT}; git clone -q . ../lib; git submodule -q add ../lib deep/lib"));
        fixture.host("git worktree add -q ../linked; git worktree add -q inner");
        fixture.allows(&format!("(cd deep/lib; {COMMIT}); cd inner; {COMMIT}"));
        for file in [
            "deep/lib/.git",
            "inner/.git",
            ".git/modules/deep/lib/config",
            ".git/modules/deep/lib/hooks/pre-commit",
            ".git/worktrees/linked/commondir",
            ".git/worktrees/inner/commondir",
        ] {
            fixture.refuses(&format!("echo x > {file}"));
        }
    }
}
