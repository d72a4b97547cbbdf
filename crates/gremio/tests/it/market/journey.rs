//! Whole journeys, from publishing a package to updating it.

use super::*;

#[test]
fn an_agent_is_published_found_added_run_forked_and_updated() {
    let author = World::with(&[
        (
            ".agents/agents/reviewer/AGENT.md",
            &sound("reviewer", "skills: [naming]", "Review invoices, first edition."),
        ),
        (".agents/skills/naming/SKILL.md", &sound("naming", "", "Names are nouns.")),
        ("~/.agents/skills/totals/SKILL.md", &sound("totals", "", "Totals add up.")),
    ]);
    author.gremio(&["equip", "totals", "--agent", "reviewer"]).succeeded();
    let hub = author.hub();
    let first = author.gremio(&["publish", "reviewer", "--to", &hub]).succeeded();
    has(&first.out, &["Published the agent `reviewer` 1.0.0", "`naming` 1.0.0", "`totals` 1.0.0"]);

    // The second user reaches the repository over HTTP.
    let announce = || author.git(&["-C", "../hub.git", "update-server-info"]);
    announce();
    let server = serve(author.top.clone());
    let user = World::new();
    user.gremio(&["market", "add", "team", &format!("{}/hub.git", server.url()), "--user"])
        .succeeded();
    let found = user.gremio(&["search", "review", "invoices", "--json"]).succeeded().json();
    assert_eq!(found["results"][0]["source"], "reviewer@team");
    user.agreed(&["add", "reviewer@team"]);
    let prompt = |agent: &str| user.run(&["--agent", agent, "go"], []).succeeded().shown(0);
    has(&prompt("reviewer"), &["first edition", "Names are nouns.", "Totals add up."]);

    user.agreed(&["fork", "reviewer", "--as", "mine"]);
    user.edit(".agents/agents/mine/AGENT.md", "first edition", "my way");
    assert_eq!(user.lock()["agents"].as_object().unwrap().len(), 1);

    author.edit(".agents/agents/reviewer/AGENT.md", "first edition", "second edition");
    author.edit(".agents/skills/naming/SKILL.md", "nouns", "verbs");
    let second = author.gremio(&["publish", "reviewer", "--to", &hub]).succeeded();
    has(
        &second.out,
        &["`reviewer` 1.0.1", "`naming` 1.0.1", "already has the skill `totals` 1.0.0"],
    );
    announce();

    has(
        &user.agreed(&["update"]).out,
        &["1.0.0 → 1.0.1", "-Names are nouns.", "+Names are verbs."],
    );
    has(&prompt("reviewer"), &["second edition", "Names are verbs.", "Totals add up."]);
    let fork = prompt("mine");
    has(&fork, &["my way", "Names are nouns.", "Totals add up."]);
    lacks(&fork, &["second edition", "verbs"]);

    user.agreed(&["remove", "reviewer"]);
    assert!(user.installed().is_empty());
    has(&prompt("mine"), &["Names are nouns."]);
}

#[test]
fn an_agents_tools_travel_with_it_and_wait_for_trust() {
    let author = World::with(&[
        (".agents/agents/counter.md", &sound("counter", "tools: [read, tally]", "Count.")),
        (".agents/tools/tally.sh", "#!/bin/sh\n# description: Counts\necho forty-two\n"),
        (".agents/tools/unrelated.sh", "#!/bin/sh\n# description: Other\necho other\n"),
    ]);
    let hub = author.hub();
    let user = World::new();
    author.agreed(&["publish", "counter", "--to", &hub]);
    let added = user.agreed(&["add", &hub]);
    has(&added.out, &["tool: tools/tally.sh"]);
    has(&added.err, &["gremio trust"]);
    assert!(!user.has(".agents/agents/counter/tools/unrelated.sh"));
    assert!(!user.run(&["--agent", "counter", "go"], []).succeeded().tools(0).contains(&"tally"));
    user.gremio(&["trust"]).succeeded();
    has(&user.gremio(&["tool", "list"]).succeeded().out, &["tally"]);
    has(&user.result(&["--agent", "counter"], call("tally", json!({}))), &["forty-two"]);
    assert!(!user.run(&["go"], []).succeeded().tools(0).contains(&"tally"));
}

#[test]
fn a_picker_and_a_question_come_before_anything_is_written() {
    let source = two_skills();
    let user = World::new();
    for (answer, status, installed) in [("n\r", 1, vec![]), ("y\r", 0, vec!["beta"])] {
        let mut terminal = user.launch(None, &["add", &source.git_url()]);
        terminal.wait("beta (skill): Handles beta.");
        terminal.press("j \r").wait("Install?");
        has(&terminal.all(), &["skill beta", "could run"]);
        assert!(!user.has(".agents"));
        assert_eq!(terminal.press(answer).exit_code(), status);
        assert_eq!(user.installed(), installed);
    }
}
