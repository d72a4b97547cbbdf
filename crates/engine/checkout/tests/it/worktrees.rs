use gremio_checkout::{CheckoutError, Worktree};

use crate::fixture::Fixture;

fn create(fixture: &Fixture, place: &str, branch: &str) -> Result<Worktree, CheckoutError> {
    Worktree::create(&fixture.project, &fixture.root.join(place), branch, &fixture.variables)
}

#[test]
fn an_unused_worktree_leaves_nothing() {
    let hook = ".git/hooks/post-checkout";
    let fixture = Fixture::repository(&format!("echo 'touch ~/ran' > {hook}; chmod +x {hook}"));
    for script in ["cat ../trees/one/a", "touch ../trees/one/build.log", "rm -r ../trees/one"] {
        let worktree = create(&fixture, "trees/one", "gremio/one").unwrap();
        fixture.sh(script);
        assert!(worktree.close().unwrap().is_none());
        fixture.sh("test ! -e ../trees/one; test ! -e ~/ran; test ! -e .git/worktrees/one");
        assert_eq!(fixture.sh("git branch --list 'gremio/*'"), "");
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
        let fixture = Fixture::repository("git config status.showUntrackedFiles no");
        let worktree = create(&fixture, "one", "one").unwrap();
        fixture.sh(&format!("cd ../one; {script}"));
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
    let fixture = Fixture::repository("git branch taken");
    let before = fixture.sh("git branch");
    assert!(matches!(create(&fixture, "project/dir", "one"), Err(CheckoutError::Occupied(_))));
    for (place, branch) in [("one", "taken"), ("one", "--force"), ("project/a/under", "one")] {
        assert!(matches!(create(&fixture, place, branch), Err(CheckoutError::Git { .. })));
    }
    assert_eq!(fixture.sh("git branch"), before);
}
