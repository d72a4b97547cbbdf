//! The lock file: pinned commits, drift and restoring.

use super::*;

const ALPHA: &str = ".agents/skills/alpha/SKILL.md";

#[test]
fn a_colleague_gets_the_pinned_commit_however_far_the_source_has_moved() {
    let source = two_skills();
    let pinned = source.git(&["rev-parse", "HEAD"]);
    let users = [source.git_url(), source.text_path("")].map(|written| {
        let user = World::new();
        user.agreed(&["add", &written]);
        user
    });
    source.edit("skills/alpha/SKILL.md", "Body", "Later");
    source.commit();
    for user in users {
        assert_eq!(user.lock()["skills"]["alpha"]["commit"], pinned.trim());
        let colleague = World::with(&[(LOCK, &user.read(LOCK))]);
        has(&colleague.gremio(&["add", "--frozen"]).exited(1).err, &["alpha is missing"]);
        colleague.gremio(&["add"]).succeeded();
        assert_eq!(
            [ALPHA, LOCK].map(|path| colleague.read(path)),
            [plain("alpha"), user.read(LOCK)]
        );

        // Pulling a newer lock file does not count as a local edit.
        user.agreed(&["update"]);
        colleague.write(LOCK, user.read(LOCK));
        colleague.gremio(&["add"]).succeeded();
        has(&colleague.read(ALPHA), &["Later"]);
    }
}

#[test]
fn frozen_finds_each_kind_of_drift_and_a_restore_keeps_edits() {
    let source = two_skills();
    let user = World::new();
    user.agreed(&["add", &source.git_url()]);
    source.delete(".git");
    user.write(ALPHA, plain("alpha").replace('\n', "\r\n"));
    user.write(".agents/skills/alpha/__pycache__/x.pyc", "litter");
    user.gremio(&["add", "--frozen"]).succeeded();
    user.write(".agents/skills/alpha/extra.md", "Mine.");
    user.edit(".agents/skills/beta/SKILL.md", "Body", "Edit");
    let drift = user.gremio(&["add", "--frozen", "--json"]).exited(1);
    has(
        &drift.err,
        &[
            "alpha differs from the lock file in extra.md",
            "beta differs from the lock file in SKILL.md",
        ],
    );
    assert_eq!(drift.json()["installed"][0]["state"], "changed");
    user.gremio(&["add", "--yes"]).exited(1);
    assert!(user.has(".agents/skills/alpha/extra.md"));
    user.gremio(&["add", "--force"]).succeeded();
    user.gremio(&["add", "--frozen"]).succeeded();
}

#[test]
fn content_that_does_not_have_the_pinned_hash_is_not_restored() {
    let source = World::with(&[("one/SKILL.md", &plain("alpha"))]);
    let user = World::new();
    user.agreed(&["add", &source.text_path("one")]);
    source.edit("one/SKILL.md", "Body", "Swapped");
    let colleague = World::with(&[(LOCK, &user.read(LOCK))]);
    has(&colleague.gremio(&["add"]).exited(1).err, &["no longer has the content"]);
    assert!(!colleague.has(ALPHA));
}

#[test]
fn a_lock_file_of_the_first_format_still_restores() {
    let user = World::new();
    user.sh(&format!("cp -R '{}/.' .", fixture("market-lock-1").display()));
    let lock = user.read(LOCK);
    user.gremio(&["add"]).succeeded();
    has(&user.run(&["--agent", "cook", "go"], []).succeeded().shown(0), &["Salt the water."]);
    user.agreed(&["update"]);
    assert_eq!(user.read(LOCK), lock);
}

#[test]
fn a_damaged_or_newer_lock_file_is_named_and_left_alone() {
    let source = two_skills();
    let user = World::new();
    for (text, message) in [
        ("{\n\"version\": 1,\n<<<<<<< HEAD\n", "gremio-lock.json:3: is not valid"),
        ("{\"version\": 2, \"skills\": 5}", "newer gremio"),
    ] {
        user.write(LOCK, text);
        has(&user.gremio(&["add", &source.git_url(), "--yes"]).exited(2).err, &[message]);
        assert_eq!(user.read(LOCK), text);
    }
    has(
        &World::new().gremio(&["add", "--frozen"]).exited(2).err,
        &["there is no .agents/gremio-lock.json"],
    );
}

#[test]
fn remove_changes_files_and_lock_together_and_spares_what_is_the_users() {
    let source = two_skills();
    let user = World::with(&[(".agents/skills/own/SKILL.md", &plain("own"))]);
    user.agreed(&["add", &source.git_url()]);
    user.edit(ALPHA, "Body", "Mine");
    has(&user.gremio(&["remove", "alpha", "beta", "--yes"]).exited(1).err, &["has local edits"]);
    assert_eq!(user.installed(), ["alpha", "own"]);
    assert_eq!(user.lock()["skills"].as_object().unwrap().keys().collect::<Vec<_>>(), ["alpha"]);
    has(&user.gremio(&["remove", "own", "--force"]).exited(2).err, &["is your own"]);
    user.gremio(&["remove", "alpha", "--force"]).succeeded();
    assert_eq!(user.installed(), ["own"]);
    assert_eq!(user.lock(), json!({"version": 1}));
}

#[test]
fn add_replaces_neither_the_users_own_nor_another_sources() {
    let source = two_skills();
    let other = two_skills();
    let user = World::with(&[(ALPHA, &sound("alpha", "", "Mine."))]);
    has(
        &user.gremio(&["add", &source.git_url(), "--yes"]).exited(1).err,
        &["gremio did not add it"],
    );
    has(&user.gremio(&["add", ".agents/skills/alpha", "--yes"]).exited(1).err, &["its own source"]);
    has(&user.read(ALPHA), &["Mine."]);
    has(
        &user.gremio(&["add", &other.git_url(), "--skill", "beta", "--yes"]).exited(1).err,
        &["it is installed from"],
    );
    user.agreed(&["add", &other.git_url(), "--force"]);
    assert_eq!(user.lock()["skills"]["beta"]["source"], other.git_url());
}
