//! `gremio publish`.

use super::*;

const ALPHA: &str = ".agents/skills/alpha/SKILL.md";

fn author() -> (World, String) {
    let author = World::with(&[(ALPHA, &plain("alpha"))]);
    author.sign_as("first");
    let hub = author.hub();
    (author, hub)
}

fn versions(author: &World, name: &str) -> Vec<Value> {
    let history: Value =
        serde_json::from_str(&author.in_hub(&format!("HEAD:versions/{name}.json"))).unwrap();
    history["releases"]
        .as_array()
        .unwrap()
        .iter()
        .map(|release| release["version"].clone())
        .collect()
}

#[test]
fn versions_only_go_up_and_each_stays_as_it_was_published() {
    let (author, hub) = author();
    let publish = |edition: &str, flags: &[&str]| {
        author.write(ALPHA, sound("alpha", "", edition));
        author.gremio(&[&["publish", "alpha", "--to", &hub], flags].concat())
    };
    publish("One.", &[]).succeeded();
    has(&publish("One.", &[]).succeeded().out, &["already has the skill `alpha` 1.0.0"]);
    publish("Two.", &[]).succeeded();
    publish("Three.", &["--version", "minor"]).succeeded();
    publish("Four.", &["--version", "v3.0"]).succeeded();
    has(&publish("Other.", &["--version", "1.0.1"]).exited(1).err, &["never changes"]);
    has(&publish("Other.", &["--version", "2.0.0"]).exited(1).err, &["above 3.0.0"]);
    has(
        &publish("Other.", &["--dry-run"]).succeeded().out,
        &["Would publish the skill `alpha` 3.0.1"],
    );
    assert_eq!(versions(&author, "alpha"), ["1.0.0", "1.0.1", "1.1.0", "3.0.0"]);

    let user = World::new();
    user.agreed(&["add", &hub, "--skill", "alpha", "--version", "1.0.1"]);
    has(&user.agreed(&["update"]).err, &["`alpha` is pinned to 1.0.1"]);
    assert_eq!(user.read(ALPHA), sound("alpha", "", "Two."));
    user.agreed(&["add", &hub]);
    assert_eq!(user.read(ALPHA), sound("alpha", "", "Four."));
    has(
        &user.gremio(&["add", &format!("{hub}@alpha"), "--version", "9.0.0"]).exited(2).err,
        &["it has 1.0.0, 1.0.1, 1.1.0, 3.0.0"],
    );
}

#[test]
fn secrets_and_check_errors_never_reach_the_marketplace() {
    let token = format!("ghp_{}", "q7Zk2Rv9Lm4Xc8Tb1Nw6Hs3Jd5Fg0PyAuEoI");
    let large = format!("{}\n{token}\n", "padding\n".repeat(80_000));
    for (path, text, place) in [
        ("skills/alpha/notes.md", format!("Use\n{token}"), "alpha/notes.md:2"),
        ("skills/alpha/data.csv", large, "alpha/data.csv:80002"),
        ("skills/alpha/.env", "A=b".into(), "alpha/.env: is a file for secrets"),
        ("agents/boss/evals/case.json", token.clone(), "boss/evals/case.json:1"),
        ("skills/alpha/SKILL.md", "---\nname: alpha\n---\n".into(), "SKILL.md"),
    ] {
        let (author, hub) = author();
        author.write("gremio.toml", "[check.rules]\nsecret = \"off\"\n");
        author.write(".agents/agents/boss/AGENT.md", sound("boss", "skills: [alpha]", "Go."));
        author.write(&format!(".agents/{path}"), text);
        let run = author.gremio(&["publish", "boss", "--to", &hub, "--yes"]).exited(1);
        has(&run.err, &[place]);
        lacks(&run.err, &[&token]);
        assert_eq!(author.git(&["ls-remote", &hub]), "");
    }
    let (author, hub) = author();
    author.write("gremio.toml", "[check.rules]\ndead-link = \"error\"\n");
    author.write(ALPHA, sound("alpha", "", "See [this](gone.md)."));
    has(
        &author.gremio(&["publish", "alpha", "--to", &hub]).exited(1).err,
        &["alpha/SKILL.md:7: [dead-link]"],
    );
}

#[test]
fn evals_go_along_and_what_git_ignores_stays_behind() {
    let (author, hub) = author();
    for (path, text) in [
        ("evals/evals.json", "{}"),
        (".gitignore", ".env\nout/\n"),
        (".env", "A=b"),
        ("out/x", "x"),
        ("node_modules/y/z.js", "z"),
    ] {
        author.write(&format!(".agents/skills/alpha/{path}"), text);
    }
    author.agreed(&["publish", "./.agents/skills/alpha", "--to", &hub]);
    let sent =
        author.git(&["-C", "../hub.git", "ls-tree", "-r", "--name-only", "trunk:skills/alpha"]);
    assert_eq!(sent, ".gitignore\nSKILL.md\nevals/evals.json\n");
    assert_eq!(
        author.git(&["-C", "../hub.git", "log", "--format=%an: %s"]),
        "first: Publish alpha 1.0.0\n"
    );
}

#[test]
fn the_suites_in_the_projects_evals_go_along_and_run_where_they_land() {
    let suite = r#"{"agent": "judge", "triggers": [{"query": "judge", "should_trigger": false}]}"#;
    let author = World::with(&[
        (".opencode/agents/judge.md", &sound("judge", "mode: subagent", "Judge.")),
        ("evals/judge/triggers.json", suite),
        ("evals/judge/files/a.txt", "a"),
        ("evals/other/triggers.json", "[]"),
    ]);
    let hub = author.hub();
    let user = World::new();
    author.agreed(&["publish", "judge", "--to", &hub]);
    let sent =
        author.git(&["-C", "../hub.git", "ls-tree", "-r", "--name-only", "trunk:agents/judge"]);
    assert_eq!(sent, "AGENT.md\nevals/files/a.txt\nevals/triggers.json\n");
    user.agreed(&["add", &hub]);
    user.agreed(&["fork", "judge", "--as", "mine"]);
    let report =
        user.gremio(&["eval", "--offline", "--threshold", "0", "--json"]).succeeded().json();
    assert_eq!([&report["suites"][0]["name"], &report["suites"][1]["name"]], ["judge", "mine"]);

    author.write("~/private/triggers.json", "[]");
    author.delete("evals/judge");
    std::os::unix::fs::symlink(author.path("~/private"), author.path("evals/judge")).unwrap();
    has(
        &author.gremio(&["publish", "judge", "--to", &hub]).exited(1).err,
        &["evals/judge", "link"],
    );
}

#[test]
fn people_who_publish_at_once_all_land() {
    let (first, hub) = author();
    // The first push to arrive waits for the second, so at least two are made from the same commit.
    let hook = "#!/bin/sh\ntouch arrived.$$\n\
        until [ $(ls arrived.* | wc -l) -ge 2 ]; do sleep 0.05; done\n";
    first.write("../hub.git/hooks/pre-receive", hook);
    first.sh("chmod +x ../hub.git/hooks/pre-receive");
    let people = ["one", "two", "shared", "shared"].map(|name| {
        let person = World::new();
        person.write(
            &format!(".agents/skills/{name}/SKILL.md"),
            sound(name, "", &person.text_path("")),
        );
        (person.program(BINARY).args(["publish", name, "--to", &hub]).spawn().unwrap(), person)
    });
    for (child, _person) in people {
        Run::of(child.wait_with_output().unwrap()).succeeded();
    }
    assert_eq!(versions(&first, "shared"), ["1.0.0", "1.0.1"]);
    let listing: Value =
        serde_json::from_str(&first.in_hub("HEAD:.claude-plugin/marketplace.json")).unwrap();
    assert_eq!(names(&listing, "plugins"), ["one", "shared", "two"]);
}

#[test]
fn a_branch_waits_for_review_and_works_once_merged() {
    let (author, hub) = author();
    let user = World::new();
    let release = author.agreed(&["publish", "alpha", "--to", &hub, "--branch", "--json"]).json();
    assert_eq!(release["branch"], "publish/alpha-1.0.0");
    user.gremio(&["add", &hub, "--yes"]).exited(2);
    author.git(&["clone", "-q", &hub, "../review"]);
    author.git(&["-C", "../review", "merge", "--squash", "origin/publish/alpha-1.0.0"]);
    author.git(&["-C", "../review", "commit", "-qm", "Accept alpha"]);
    author.git(&["-C", "../review", "push", "-q"]);
    user.agreed(&["add", &hub, "--skill", "alpha", "--version", "1.0.0"]);

    author.write(
        "../hub.git/hooks/update",
        "#!/bin/sh\n[ $1 != refs/heads/trunk ] || { echo protected; exit 1; }\n",
    );
    author.sh("chmod +x ../hub.git/hooks/update");
    author.edit(ALPHA, "Body", "Next");
    has(
        &author.gremio(&["publish", "alpha", "--to", &hub]).exited(3).err,
        &["protected", "--branch"],
    );
    author.agreed(&["publish", "alpha", "--to", &hub, "--branch", "next"]);
    has(&author.in_hub("next:skills/alpha/SKILL.md"), &["Next"]);
}

#[test]
fn an_agent_never_replaces_anothers_skill_nor_undoes_a_newer_one() {
    let (first, hub) = author();
    let second = World::new();
    second.sign_as("second");
    first.agreed(&["publish", "alpha", "--to", &hub]);
    second.agreed(&["add", &hub]);
    first.edit(ALPHA, "Body", "Newer");
    first.agreed(&["publish", "alpha", "--to", &hub]);
    second.write(".agents/agents/boss/AGENT.md", sound("boss", "skills: [alpha]", "Go."));
    second.agreed(&["publish", "boss", "--to", &hub]);
    second.edit(ALPHA, "Body", "Different");
    second.agreed(&["publish", "boss", "--to", &hub]);
    has(&first.in_hub("HEAD:skills/alpha/SKILL.md"), &["Newer"]);
    has(&first.in_hub("HEAD:agents/boss/skills/alpha/SKILL.md"), &["Different"]);
    assert_eq!(versions(&first, "alpha"), ["1.0.0", "1.0.1"]);
}

#[test]
fn a_marketplace_made_by_hand_keeps_all_that_it_has() {
    let theirs = json!({"name": "zeta", "source": "./plugins/zeta", "category": "x"});
    let listing = json!({"name": "ours", "owner": {"name": "us"}, "extra": 1, "plugins": [theirs]});
    let market = repository(&[
        (".claude-plugin/marketplace.json", &listing.to_string()),
        ("plugins/zeta/SKILL.md", &plain("zeta")),
    ]);
    let author = World::with(&[
        (ALPHA, &sound("alpha", "license: MIT", "Go.")),
        (".agents/skills/zeta/SKILL.md", &plain("zeta")),
    ]);
    author.sign_as("first");
    author.agreed(&["publish", "alpha", "--to", &market.text_path("")]);
    let ours = json!({
        "name": "alpha",
        "source": "./skills/alpha",
        "description": "Handles alpha. Use when alpha comes up.",
        "version": "1.0.0",
        "author": {"name": "first"},
        "license": "MIT",
        "strict": false,
        "skills": ["./"],
    });
    let after: Value =
        serde_json::from_str(&market.read(".claude-plugin/marketplace.json")).unwrap();
    assert_eq!(
        after,
        json!({"name": "ours", "owner": {"name": "us"}, "extra": 1, "plugins": [ours, theirs]})
    );
    has(
        &author.gremio(&["publish", "zeta", "--to", &market.text_path("")]).exited(1).err,
        &["is something else"],
    );
}

#[test]
fn a_skill_in_windows_1252_is_published_with_all_its_letters() {
    let (author, hub) = author();
    let body = "Revisa la documentación y el cálculo del año.";
    let skill = sound("alpha", "", body);
    author.write(ALPHA, skill.chars().map(|letter| letter as u8).collect::<Vec<_>>());
    author.agreed(&["publish", "./.agents/skills/alpha", "--to", &hub]);
    has(&author.in_hub("trunk:skills/alpha/SKILL.md"), &[body]);
}
