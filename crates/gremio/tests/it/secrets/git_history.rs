//! Git shows nothing of a file that the model may not read, and still works beside it.

use super::*;

const RULES: &str = r#"{"permissions": {"deny": ["Read(secrets/**)", "Read(*.pem)"]}}"#;

/// Its denied files are tracked, and one of them is only in the history.
fn tracking_denied_files(more: &[(&str, &str)]) -> [World; 2] {
    let files = [
        (".claude/settings.json", RULES),
        ("secrets/my key", "WORD private one\n"),
        ("gone.pem", "WORD private two\n"),
        ("open", "WORD open\n"),
    ];
    backends(&[&files, more].concat()).map(|world| {
        world.commit();
        world.git(&["rm", "-q", "gone.pem"]);
        world.commit();
        world.write("secrets/my key", "WORD private three\n");
        world.write("open", "WORD open again\n");
        world
    })
}

#[test]
fn diffs_logs_and_searches_leave_out_denied_files() {
    let commands = [
        "git diff | cat",
        "git log -p",
        "git show HEAD~1",
        "git grep WORD HEAD~1",
        "git ls-files -z | xargs -0 grep WORD",
    ];
    for world in tracking_denied_files(&[]) {
        let in_a_script = script(&world, "history", "git log -p");
        for result in world.results(&[], [in_a_script].into_iter().chain(commands.map(bash))) {
            has(&result, &["WORD open"]);
            lacks(&result, &["private"]);
        }
    }
}

#[test]
fn they_are_left_out_in_later_runs_and_where_the_cache_cannot_be_written() {
    for files in [&[][..], &[("~/.cache/gremio", "a file in the folder's place")]] {
        let [world, _] = tracking_denied_files(files);
        for name in ["first.pem", "second.pem"] {
            world.write(name, "WORD private");
            world.write("old/.env", "WORD=private");
            world.commit();
            world.git(&["rm", "-qr", name, "old"]);
            world.commit();
            let result = world.result(&[], script(&world, "history", "git log -p"));
            has(&result, &["WORD open"]);
            lacks(&result, &["private"]);
        }
    }
}

#[test]
fn a_command_that_would_print_one_all_the_same_is_refused() {
    let [world, _] = tracking_denied_files(&[]);
    let blob = world.git(&["rev-parse", "HEAD~1:gone.pem"]);
    let commands = [
        "git show HEAD~1:gone.pem",
        "git cat-file -p 'HEAD:secrets/my key'",
        "git blame HEAD~1 -- gone.pem",
        &format!("git show {}", blob.trim()),
        "git log -p --text",
        "git archive HEAD",
        "git status; grep -r WORD .",
        "git diff --name-only -z | xargs -0 cat",
        "git worktree add /tmp/copy HEAD; grep -r WORD /tmp/copy",
        "git status; f=secrets/*; cat \"$f\"",
    ];
    for (command, result) in commands.iter().zip(world.results(&["--yes"], commands.map(bash))) {
        let is_refused =
            ["Permission", "the rules deny", "of their own"].map(|sign| result.contains(sign));
        assert!(is_refused.contains(&true), "{command}: {result}");
        lacks(&result, &["private"]);
    }
    has(&world.result(&[], bash("git log -p --text -- open")), &["WORD open"]);
}

#[test]
fn a_projects_own_diff_driver_reveals_nothing() {
    let [world, _] = tracking_denied_files(&[(".gitattributes", "*.pem diff=keys\n")]);
    let results = world.results(&[], [bash("git log -p"), bash("git log -p -- open")]);
    has(&results[0], &["could print gone.pem"]);
    has(&results[1], &["WORD open"]);
}

#[test]
fn a_commit_keeps_tracked_denied_files_and_passes_over_the_others() {
    for world in tracking_denied_files(&[("~/.config/git/ignore", "*.swp")]) {
        world.write("new.pem", "private");
        world.write("open.swp", "");
        let commit = "git add -A && git -c user.name=T -c user.email=t@example.com commit -qm all";
        assert_eq!(world.result(&[], bash(commit)), "[no output]");
        let tracked = world.git(&["ls-tree", "-r", "--name-only", "HEAD"]);
        has(&tracked, &["secrets/my key"]);
        lacks(&tracked, &["new.pem", "open.swp"]);
    }
}

#[test]
fn an_env_files_old_values_stay_out_of_git_and_of_searches_beside_it() {
    let world = World::with(&[(".env", "HOST=mark-old\n"), (".env.example", "HOST=sample\n")]);
    world.commit();
    world.write(".env", "HOST=mark-new\n");
    let commands = ["git log -p", "git diff", "git show HEAD:.env", "git diff --text"];
    let results = world.results(&[], commands.map(bash));
    has(&results[0], &["HOST=sample"]);
    has(&results[2], &["Permission refused"]);
    has(&results[3], &["Permission refused"]);
    lacks(&results.concat(), &["mark-"]);
    has(&world.result(&["--yes"], bash("git show HEAD:.env")), &["mark-old"]);

    world.git(&["rm", "-qf", "--cached", ".env"]);
    let found = world.result(&[], bash("git status -s; grep -r HOST ."));
    has(&found, &["HOST=sample"]);
    lacks(&found, &["mark-"]);
}

#[test]
fn a_git_command_that_would_change_a_denied_file_does_not_start() {
    let world = World::with(&[(".cursorignore", "prod.yml\n"), ("prod.yml", "1"), ("a", "1")]);
    world.commit();
    world.git(&["checkout", "-qb", "other"]);
    world.write("prod.yml", "2");
    world.write("a", "2");
    world.commit();
    world.git(&["checkout", "-q", "-"]);
    let commands = ["git checkout other", "git merge other", "git cherry-pick other"];
    for result in world.results(&["--yes"], commands.map(bash)) {
        has(&result, &["would change prod.yml, which the rules deny; ask the user to run it"]);
    }
    assert_eq!(world.git(&["status", "-s"]), "");

    world.write("a", "mine");
    lacks(&world.result(&[], bash("git checkout -qb new && git ls-files | sort")), &["Invalid"]);
    world.write("prod.yml", "mine");
    has(&world.result(&[], bash("git stash")), &["would change prod.yml"]);
    assert_eq!(world.read("a"), "mine");
}

#[test]
fn no_spelling_of_a_git_command_prints_a_line_of_a_denied_file() {
    let more = [("api/k.pem", "import shared\nWORD private four\n"), ("b", "import shared\n")];
    let commands = [
        "git -C api blame k.pem",
        "cd api && git log -L1,2:k.pem",
        "f=gone.pem; git show HEAD~1:$f",
        "git ls-tree -r --name-only HEAD | xargs -I{} git show HEAD:{}",
    ];
    for world in tracking_denied_files(&more) {
        let in_a_script = script(&world, "s", "git show HEAD:api/k.pem");
        let results = world.results(&[], [in_a_script].into_iter().chain(commands.map(bash)));
        for result in &results {
            lacks(result, &["private"]);
        }
        for result in &results[3..] {
            has(result, &["[a line of a file that the rules deny]"]);
        }
        has(&results[0], &["import shared"]);
        has(&world.result(&[], bash("git clone -q . copy")), &["would copy"]);
    }
}

#[test]
fn a_hook_cannot_print_a_denied_file() {
    for world in tracking_denied_files(&[]) {
        world.write(".git/hooks/pre-commit", "#!/bin/sh\n! grep -rn WORD secrets open\n");
        let mode = std::os::unix::fs::PermissionsExt::from_mode(0o755);
        std::fs::set_permissions(world.path(".git/hooks/pre-commit"), mode).unwrap();
        let commit = "git -c user.name=t -c user.email=t@example.invalid commit -m x open";
        let result = world.result(&[], bash(commit));
        has(&result, &["open:1:WORD open again"]);
        lacks(&result, &["private"]);
    }
}

#[test]
fn a_script_cannot_commit_the_deletion_of_a_hidden_folder() {
    let git = "git -c user.name=t -c user.email=t@example.invalid";
    for world in tracking_denied_files(&[("secrets/deep/er/a", "a")]) {
        for text in [format!("{git} commit -am x"), format!("git add -A; {git} commit -m x")] {
            has(&world.result(&[], script(&world, "s", &text)), &["in a call of their own"]);
            has(&world.git(&["ls-tree", "-r", "HEAD"]), &["secrets/my key", "secrets/deep"]);
            has(&world.git(&["ls-files"]), &["secrets/my key", "secrets/deep"]);
        }
    }
}

#[test]
fn a_scripts_log_shows_no_old_version_where_attributes_outrank_ours() {
    for world in tracking_denied_files(&[(".gitattributes", "*.pem diff=pem\n")]) {
        let result = world.result(&[], script(&world, "history", "git log -p"));
        has(&result, &["WORD open"]);
        lacks(&result, &["private"]);
    }
}
