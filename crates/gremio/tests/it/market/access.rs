//! The hosts and credentials that a skill declares: shown, pinned, and asked about again.

use super::*;

const SOURCE: &str = "skills/ship/SKILL.md";
const IN_PROJECT: &str = ".agents/skills/ship/SKILL.md";
const IN_HOME: &str = "~/.agents/skills/ship/SKILL.md";
const USER_LOCK: &str = "~/.agents/gremio-lock.json";

fn ship() -> String {
    let keys = "metadata:\n  hosts: https://api.example.com\n  credentials: SHIP_TOKEN";
    sound("ship", keys, "Ship it.")
}

fn user_with_tokens() -> World {
    let mut user = World::new();
    user.set("SHIP_TOKEN", "fake-ship-value");
    user.set("BANK_TOKEN", "fake-bank-value");
    user
}

/// Whether a command gets a variable, with no question, once `ship` is loaded.
fn gets(user: &World, variable: &str) -> bool {
    let results = user.results(&[], [load("ship"), bash(&format!("echo size=${{#{variable}}}"))]);
    results[1].contains("size=15")
}

#[test]
fn a_projects_skill_gets_what_was_trusted_and_no_rule_is_outranked() {
    let user = user_with_tokens();
    user.write(IN_PROJECT, ship());
    assert!(!gets(&user, "SHIP_TOKEN"));
    has(
        &user.gremio(&["trust"]).succeeded().out,
        &["lets commands connect to api.example.com and use your credential SHIP_TOKEN"],
    );
    assert!(gets(&user, "SHIP_TOKEN"));
    assert!(!gets(&user, "BANK_TOKEN"));
    lacks(&user.result(&[], bash("echo size=${#SHIP_TOKEN}")), &["size=15"]);

    for verdict in ["ask", "deny"] {
        user.write("gremio.toml", format!("[permission.credential]\nSHIP_TOKEN = '{verdict}'\n"));
        assert!(!gets(&user, "SHIP_TOKEN"));
    }
    user.write("gremio.toml", "");
    user.edit(IN_PROJECT, "api.example.com", "other.example.com");
    assert!(!gets(&user, "SHIP_TOKEN"));
    has(&user.gremio(&["trust", "--show"]).out, &["waiting", "other.example.com"]);
}

#[test]
fn a_bad_entry_is_named_with_its_line_and_the_others_hold() {
    let keys = "hosts:\n  - a.example\n  - '*'\n  - https://me:hunter2@b.example\n\
                credentials: aws, AWS_*";
    let user = World::with(&[(IN_PROJECT, &sound("ship", keys, "Ship it."))]);
    let list = user.list();
    let skill = named(&list, "skills", "ship");
    assert_eq!([&skill["hosts"], &skill["credentials"]], [&json!(["a.example"]), &json!(["aws"])]);
    for report in [list, user.gremio(&["check", "--json"]).json()] {
        let problems = report["problems"].as_array().unwrap().iter();
        let invalid = problems.filter(|problem| problem["code"] == "invalid-access");
        assert_eq!(invalid.map(|problem| problem["line"].clone()).collect::<Vec<_>>(), [6, 7, 8]);
        has(&report.to_string(), &["`*` in `hosts` grants nothing", "name each host"]);
        lacks(&report.to_string(), &["hunter2"]);
    }
}

#[test]
fn add_shows_and_pins_them_and_an_update_asks_about_what_is_new() {
    let source = repository(&[(SOURCE, &ship())]);
    let user = World::new();
    has(
        &user.agreed(&["add", &source.git_url()]).out,
        &["hosts       api.example.com", "credentials SHIP_TOKEN", "no problems", "NEW ACCESS"],
    );
    assert_eq!(user.lock()["skills"]["ship"]["hosts"], json!(["api.example.com"]));
    assert_eq!(user.lock()["skills"]["ship"]["credentials"], json!(["SHIP_TOKEN"]));

    source.edit(SOURCE, "Ship it.", "Ship it well.");
    source.commit();
    lacks(&user.agreed(&["update"]).out, &["NEW ACCESS"]);

    // A skill inside the folder loads with it, so what it declares counts too.
    source.write("skills/ship/inner/SKILL.md", sound("inner", "credentials: aws", "Inner."));
    source.commit();
    let pinned = user.read(LOCK);
    let call_out = "NEW ACCESS: the skill `ship` may use your credential aws without asking.";
    has(&user.gremio(&["update"]).exited(2).out, &[call_out]);
    assert_eq!(user.read(LOCK), pinned);
    user.agreed(&["update"]);
    assert_eq!(user.lock()["skills"]["ship"]["credentials"], json!(["SHIP_TOKEN", "aws"]));

    let colleague = World::with(&[(LOCK, &pinned)]);
    has(&colleague.gremio(&["add"]).exited(2).out, &["NEW ACCESS", "api.example.com"]);
    assert!(!colleague.has(IN_PROJECT));
    colleague.agreed(&["add"]);
    colleague.gremio(&["add"]).succeeded();
    assert_eq!(colleague.read(LOCK), pinned);
    colleague.write(LOCK, user.read(LOCK));
    has(&colleague.gremio(&["add"]).exited(2).out, &[call_out]);
}

#[test]
fn in_the_users_scope_only_what_is_pinned_is_granted() {
    let source = repository(&[(SOURCE, &ship())]);
    let user = user_with_tokens();
    user.agreed(&["add", &source.git_url(), "--user"]);
    user.link("~/.claude/skills/ship", user.path("~/.agents/skills/ship"));
    user.edit(IN_HOME, "SHIP_TOKEN", "SHIP_TOKEN BANK_TOKEN");
    assert!(gets(&user, "SHIP_TOKEN"));
    assert!(!gets(&user, "BANK_TOKEN"));
    has(&user.list().to_string(), &["unpinned-access", "`gremio update ship --user`"]);

    has(&user.gremio(&["update", "ship", "--user"]).exited(2).out, &["NEW ACCESS", "BANK_TOKEN"]);
    has(&user.agreed(&["update", "ship", "--user"]).out, &["Pinned the access of the skill"]);
    assert!(gets(&user, "BANK_TOKEN"));
    lacks(&user.list().to_string(), &["unpinned-access"]);

    user.write(USER_LOCK, "{");
    assert!(!gets(&user, "SHIP_TOKEN"));
    // A skill that was not added is the user's own word.
    user.write(USER_LOCK, r#"{"version": 1}"#);
    assert!(gets(&user, "SHIP_TOKEN"));
}

/// `formats/1/gremio-lock.json` is from before lock files pinned any access. It never changes.
#[test]
fn an_older_lock_file_opens_and_has_agreed_to_nothing() {
    let user = user_with_tokens();
    user.write(USER_LOCK, std::fs::read(fixture("formats/1/gremio-lock.json")).unwrap());
    user.write(IN_HOME, ship());
    user.gremio(&["add", "--user", "--frozen"]).succeeded();
    assert!(!gets(&user, "SHIP_TOKEN"));
    user.gremio(&["add", "--user"]).exited(2);
    user.agreed(&["add", "--user"]);
    assert!(gets(&user, "SHIP_TOKEN"));
}

#[test]
fn publishing_and_export_carry_them() {
    let author = World::with(&[(IN_PROJECT, &ship())]);
    author.sign_as("ana");
    let hub = author.hub();
    has(&author.agreed(&["publish", "ship", "--to", &hub]).out, &["api.example.com"]);
    let user = World::new();
    user.agreed(&["add", &hub]);
    assert_eq!(user.lock()["skills"]["ship"]["credentials"], json!(["SHIP_TOKEN"]));

    author.write(".agents/skills/top/SKILL.md", sound("top", "hosts: [b.example]", "Top."));
    let export = author.gremio(&["export", "--to", "claude,codex"]).succeeded();
    has(&export.out, &["Claude Code ignores `hosts`", "Codex ignores `credentials`"]);
    has(&author.read(".claude/skills/ship/SKILL.md"), &["api.example.com", "SHIP_TOKEN"]);
    has(&author.read(".claude/skills/top/SKILL.md"), &["metadata:", "b.example"]);
}
