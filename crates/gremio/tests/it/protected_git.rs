//! Ordinary git work in a project that tracks protected or denied files.

use crate::world::*;

/// Makes a repository whose branch `other` changes one protected file and adds another.
fn branches() -> World {
    let world = World::with(&[(".vscode/settings.json", "{}"), ("a", "1")]);
    world.commit();
    world.git(&["checkout", "-qb", "other"]);
    world.write(".vscode/settings.json", r#"{"a": 2}"#);
    world.write(".mcp.json", "{}");
    world.write("a", "2");
    world.commit();
    world.git(&["checkout", "-q", "-"]);
    world
}

#[test]
fn a_git_command_that_changes_protected_files_asks_first_and_then_runs_whole() {
    for command in
        ["git checkout other", "git switch -", "git merge other", "git reset --hard other"]
    {
        let world = branches();
        has(&world.result(&[], bash(command)), &["Permission refused"]);
        assert_eq!(world.read("a"), "1");
        assert_eq!(world.git(&["status", "-s"]), "");

        let result = world.result(&["--yes"], bash(command));
        let state = (world.read("a"), world.git(&["status", "-s"]));
        assert_eq!(state, ("2".into(), "".into()), "{command}: {result}");
    }
}

#[test]
fn an_edited_protected_file_can_be_discarded_and_other_work_asks_nothing() {
    let world = branches();
    lacks(&world.result(&[], bash("git checkout -b new && git reset --hard")), &["Permission"]);
    world.write(".vscode/settings.json", "[]");
    has(&world.result(&[], bash("git reset --hard")), &["Permission refused"]);
    world.result(&["--yes"], bash("git reset --hard"));
    assert_eq!(world.read(".vscode/settings.json"), "{}");
}

#[test]
fn git_on_a_line_reveals_no_denied_file_that_it_does_not_track() {
    let rules = r#"{"permissions": {"deny": ["Read(secrets/**)", "Read(key.txt)"]}}"#;
    let world = World::with(&[(".claude/settings.json", rules), ("a", "WORD open")]);
    world.commit();
    world.write("secrets/k", "WORD private");
    let results = world.results(&[], [bash("git add -A; git diff --cached; grep -r WORD .")]);
    world.write("key.txt", "WORD private");
    let later = world.result(&[], bash("git status -s; grep -r WORD ."));
    for result in [&results[0], &later] {
        has(result, &["WORD open"]);
        lacks(result, &["private"]);
    }
}

#[test]
fn a_database_password_is_masked_however_it_is_named_and_passes_by_approval() {
    let mut world = World::with(&[(".env", "DBPASS=FAKEzz8\nDB=Server=x;Password=FAKEzz5;\n")]);
    world.set("PGPASSWORD", "FAKEpg123");
    lacks(&world.result(&[], bash("find . -name '.e*' | xargs cat")), &["FAKEzz"]);
    let length = || bash("printf %s \"$PGPASSWORD\" | wc -c");
    has(&world.result(&[], length()), &["Permission refused", "PGPASSWORD"]);
    assert_eq!(world.result(&["--yes"], length()).trim(), "9");
}

#[test]
fn a_pull_that_a_protected_file_stops_is_explained() {
    let world = branches();
    let pull = "git pull -q . other";
    let result = world.result(&["--yes"], bash(pull));
    has(&result, &["could not replace .vscode/settings.json", "which will now ask"]);
}
