//! Commands that change git's settings and hooks.

use super::*;

fn with_a_remote() -> World {
    let identity = "[user]\nname = T\nemail = t@example.invalid\n";
    let world = World::with(&[("~/.gitconfig", identity), (".gitignore", "remote.git\ntrees\n")]);
    world.commit();
    world.git(&["init", "-q", "--bare", "remote.git"]);
    world
}

fn setting(world: &World, key: &str) -> String {
    world.git(&["config", "--local", "--default", "", key]).trim().into()
}

#[test]
fn harmless_settings_go_through_without_a_question() {
    for backend in ["bubblewrap", "landlock"] {
        let mut world = with_a_remote();
        world.set("GREMIO_SANDBOX", backend);
        let calls = [
            bash("git remote add origin ./remote.git && git push -qu origin main"),
            bash("git branch -m trunk"),
            bash("git worktree add -q trees/a -b a"),
            bash("git worktree add -q trees/b -b b"),
            bash("git worktree remove trees/a"),
            script(&world, "s", "git config user.name Ana"),
        ];
        let done = work(&world, &[], calls);
        assert_eq!(done.results, ["[no output]"; 6], "{backend}");
        assert!(done.questions.is_empty());
        assert_eq!(world.git(&["rev-parse", "--abbrev-ref", "trunk@{u}"]), "origin/main\n");
        assert_eq!(world.git(&["worktree", "list"]).lines().count(), 2);
        assert_eq!(setting(&world, "user.name"), "Ana");
        assert!(world.path(".git/config").symlink_metadata().unwrap().is_file());
        lacks(&done.run.out, &["removed or rewrote"]);
    }
}

#[test]
fn a_setting_that_could_run_code_is_shown_and_applied_only_if_the_person_agrees() {
    let world = with_a_remote();
    let install = || script(&world, "s", "git config core.hooksPath h; git config pull.ff only");
    let refused = work(&world, &[], [install()]);
    has(&refused.results[0], &["git's core.hooksPath did not change"]);
    has(&refused.run.out, &["+core.hookspath = h"]);
    assert_eq!([setting(&world, "core.hooksPath"), setting(&world, "pull.ff")], ["", "only"]);

    let done = work(&world, &["--yes"], [install()]);
    has(&done.questions[0], &["May the agent change git's core.hooksPath?"]);
    assert_eq!(setting(&world, "core.hooksPath"), "h");
}

#[test]
fn a_hook_is_shown_and_installed_only_if_the_person_agrees() {
    let world = with_a_remote();
    let hook = ".git/hooks/pre-commit";
    let text = format!("printf '#!/bin/sh\\nexit 1\\n' > {hook}; chmod +x {hook}");
    let refused = work(&world, &[], [script(&world, "s", &text)]);
    has(&refused.results[0], &["the git hook .git/hooks/pre-commit did not change"]);
    assert!(!world.has(hook));

    let done = work(&world, &["--yes"], [bash("sh s"), bash("git commit --allow-empty -m x")]);
    assert_eq!(done.questions.len(), 1);
    has(&done.run.out, &["+exit 1"]);
    has(&done.results[1], &["[exit code 1]"]);
    assert_eq!(world.read(hook), "#!/bin/sh\nexit 1\n");
}

#[test]
fn a_remote_that_the_same_line_adds_gets_its_credential() {
    let world = World::with(&[("~/.ssh/id_rsa", "planted")]);
    let line = bash("git remote add origin git@forge.test:a.git && git push -u origin main");
    has(&world.result(&[], line), &["it takes approval to use the credential `ssh`"]);
}

#[test]
fn a_worktree_in_the_private_tmp_is_named_and_outlasts_gremio() {
    let world = with_a_remote();
    let tree = format!("/tmp/tree-{}", fastrand::u32(..));
    let calls = [bash(&format!("git worktree add -q {tree}")), bash(&format!("echo a > {tree}/f"))];
    let results = world.results(&[], calls);
    lacks(&world.git(&["worktree", "list"]), &["prunable"]);
    let (_, real) = results[0].split_once("for the user, its path is ").unwrap();
    assert_eq!(
        std::fs::read_to_string(format!("{}/f", real.trim_end_matches(']'))).unwrap(),
        "a\n"
    );
}

#[test]
fn a_worktree_that_a_script_makes_in_the_private_tmp_is_kept_too() {
    let world = with_a_remote();
    let text = format!("git worktree add -q /tmp/tree-{}", fastrand::u32(..));
    has(&world.result(&[], script(&world, "s", &text)), &["for the user, its path is "]);
    lacks(&world.git(&["worktree", "list"]), &["prunable"]);
}

#[test]
fn the_users_own_settings_are_left_to_the_user() {
    let result = with_a_remote().result(&[], bash("git config --global pull.ff only"));
    has(&result, &["leave out --global"]);
    lacks(&result, &["access"]);
}

#[test]
fn a_jobs_change_is_applied_and_the_users_own_is_kept() {
    let world = with_a_remote();
    let job = "touch started; until [ -e go ]; do sleep 0.05; done; git config user.name Ana";
    let model = Server::script([in_background(job), bash("wait %1"), say("done")]);
    let child = world.start(&model, &["go"]);
    wait_for(|| world.has("started"));
    world.git(&["config", "pull.ff", "only"]);
    world.write("go", "");
    Run::of(child.wait_with_output().unwrap()).succeeded();
    assert_eq!([setting(&world, "user.name"), setting(&world, "pull.ff")], ["Ana", "only"]);
}

#[test]
fn a_hook_in_the_working_tree_changes_only_after_a_question() {
    let world = World::with(&[("hooks/pre-commit", "old"), ("linked", "old")]);
    world.link("hooks/pre-push", "../linked");
    world.commit();
    world.git(&["switch", "-qc", "other"]);
    world.write("hooks/pre-commit", "other");
    world.commit();
    world.git(&["switch", "-q", "main"]);
    world.git(&["config", "core.hooksPath", "hooks"]);
    let calls = [
        edit("hooks/pre-commit", "old", "new"),
        bash("sed -i s/o/n/ linked"),
        bash("git switch other"),
    ];
    for result in world.results(&[], calls) {
        assert!(result.starts_with("Permission refused"), "{result}");
    }
    assert_eq!(work(&world, &["--yes"], [bash("git switch -q other")]).questions.len(), 1);
    assert_eq!(world.git(&["status", "--porcelain"]), "");
    assert_eq!(world.read("hooks/pre-commit"), "other");
}
