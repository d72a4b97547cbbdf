use gremio_checkout::{CheckoutError, Worktree};

use crate::fixture::Fixture;

fn create(it: &Fixture, place: &str, branch: &str) -> Result<Worktree, CheckoutError> {
    Worktree::create(&it.project, &it.root.join(place), branch, &it.variables)
}

#[test]
fn an_unused_worktree_leaves_nothing() {
    let hook = ".git/hooks/post-checkout";
    let it = Fixture::repository(&format!("echo 'touch ~/ran' > {hook}; chmod +x {hook}"));
    for script in ["cat ../trees/one/a", "touch ../trees/one/build.log", "rm -r ../trees/one"] {
        let worktree = create(&it, "trees/one", "gremio/one").unwrap();
        it.sh(script);
        assert!(worktree.close().unwrap().is_none());
        it.sh("test ! -e ../trees/one; test ! -e ~/ran; test ! -e .git/worktrees/one");
        assert_eq!(it.sh("git branch --list 'gremio/*'"), "");
    }
}

#[test]
fn work_is_kept() {
    for script in [
        "echo x > a",
        "touch new",
        "git commit -q --allow-empty -m x",
        "git checkout -q --detach; git commit -q --allow-empty -m x; git checkout -q one",
    ] {
        let it = Fixture::repository("git config status.showUntrackedFiles no");
        let worktree = create(&it, "one", "one").unwrap();
        it.sh(&format!("cd ../one; {script}"));
        assert!(worktree.close().unwrap().unwrap().path.join("a").exists(), "{script}");
    }
}

#[test]
fn failures_leave_branches_as_they_were() {
    for script in ["true", "git init -q"] {
        assert!(matches!(
            create(&Fixture::plain(script), "one", "one"),
            Err(CheckoutError::NoCommit(_))
        ));
    }
    let it = Fixture::repository("git branch taken");
    let before = it.sh("git branch");
    assert!(matches!(create(&it, "project/dir", "one"), Err(CheckoutError::Occupied(_))));
    for (place, branch) in [("one", "taken"), ("one", "--force"), ("project/a/under", "one")] {
        assert!(matches!(create(&it, place, branch), Err(CheckoutError::Git { .. })));
    }
    assert_eq!(it.sh("git branch"), before);
}
