//! Skills, docs and prompts, with no model and no key.

use super::*;

#[test]
fn an_empty_project_offers_nothing_and_gains_what_is_written_later() {
    let world = World::new();
    let mut client = Client::open(&world, &[]);
    assert!(client.names("tools").is_empty() && client.names("prompts").is_empty());
    world.skill("jpa", "Rules for entities", "No eager fetching.");
    client.is_told_of("tools");
    client.is_told_of("prompts");
    assert_eq!(client.names("tools"), ["skill", "skill_search"]);
    has(&client.load("jpa"), &["No eager fetching."]);
    world.skill("jpa", "Rules for entities", "Lazy, always.");
    has(&client.load("jpa"), &["Lazy, always."]);
    assert!(!world.has("~/.cache/huggingface"));
}

#[test]
fn skills_and_sections_of_docs_are_found_and_load_whole_each_time() {
    let world =
        World::with(&[("docs/tests.md", "# Tests\n\n## Unit\nFast.\n\n## Browser\nPlaywright.")]);
    world.skill("jpa", "Rules for database entities", "Check $ARGUMENTS.");
    let mut client = Client::open(&world, &[]);
    has(&client.call("skill_search", json!({"query": "entities"})), &["jpa: Rules for"]);
    has(&client.call("skill_search", json!({"query": "playwright"})), &["docs/tests"]);
    for _ in 0..2 {
        has(&client.call("skill", json!({"name": "jpa", "arguments": "Order"})), &["Check Order."]);
        let section = client.load("docs/tests#browser");
        has(&section, &["Playwright."]);
        lacks(&section, &["Fast."]);
    }
    has(&client.fails("skill", json!({"name": "jap"})), &["no skill named `jap`"]);
    has(&client.fails("skill", json!({"name": 1})), &["must be a string"]);
}

#[test]
fn manual_and_denied_skills_are_out_of_the_models_reach() {
    let world = World::with(&[
        (".agents/skills/deploy/SKILL.md", &definition("deploy", "disable-model-invocation: true")),
        (".agents/skills/secret/SKILL.md", &definition("secret", "")),
        (".agents/skills/lore/SKILL.md", &definition("lore", "user-invocable: false")),
        (".opencode/commands/fix.md", "Fix $1 in $2."),
        ("gremio.toml", "[permission]\nskill = { secret = \"deny\" }"),
    ]);
    let mut client = Client::open(&world, &["--yes"]);
    assert_eq!(client.names("prompts"), ["deploy", "fix"]);
    assert_eq!(client.prompt("fix", "a b"), "Fix a in b.");
    has(&client.prompt("deploy", ""), &["Body of deploy."]);
    has(&client.prompt("secret", ""), &["-32602", "is refused by"]);
    has(&client.prompt("lore", ""), &["-32602", "no prompt `lore`"]);
    for (name, reason) in [("deploy", "only the user"), ("secret", "Permission denied")] {
        lacks(&client.call("skill_search", json!({"query": name})), &[name]);
        has(&client.fails("skill", json!({"name": name})), &[reason]);
    }
}

#[test]
fn a_loaded_skill_brings_its_tools_and_its_files() {
    let world = World::with(&[
        ("~/.agents/skills/pdf/SKILL.md", &definition("pdf", "context: fork")),
        ("~/.agents/skills/pdf/notes/forms.md", "First.\nSecond."),
        ("~/.agents/skills/pdf/tools/pages.sh", &script("echo 12")),
        ("~/private.md", "Private."),
    ]);
    world.link("~/.agents/skills/pdf/link.md", world.path("~/private.md"));
    let mut client = Client::open(&world, &[]);
    assert_eq!(client.names("tools"), ["skill", "skill_search"]);
    client.finds_no("pages", json!({}));
    client.fails("skill", json!({"name": "pdf/notes/forms.md"}));
    let folder = world.text_path("~/.agents/skills/pdf");
    has(&client.load("pdf"), &["Body of pdf.", &folder, "notes/forms.md", "`pdf/FILE`"]);
    client.is_told_of("tools");
    assert_eq!(client.names("tools"), ["skill", "skill_search", "pages"]);
    assert_eq!(client.call("pages", json!({})), "12");
    has(&client.load("pdf/notes/forms.md"), &["First.", "Second."]);
    let rest = client.call("skill", json!({"name": "pdf/notes/forms.md", "arguments": "2"}));
    lacks(&rest, &["First."]);
    for outside in ["pdf/../../../private.md", "pdf/link.md"] {
        lacks(&client.fails("skill", json!({"name": outside})), &["Private."]);
    }
}

#[test]
fn a_substitution_waits_for_trust() {
    let world = World::with(&[(".claude/commands/sum.md", "It is !`expr 40 + 2`.")]);
    has(&Client::open(&world, &[]).prompt("sum", ""), &["waits for `gremio trust`"]);
    assert_eq!(Client::open(&world, TRUST).prompt("sum", ""), "It is 42.");
}

#[test]
fn ten_thousand_skills_cost_what_one_does() {
    let world = World::new();
    let cost =
        |client: &mut Client| (client.next("instructions"), client.request("listTools", json!({})));
    world.skill("zebra", "Counts stripes", "Count them.");
    let one = cost(&mut Client::open(&world, &[]));
    for at in 1..10_000 {
        world.skill(&format!("s{at:04}"), "One of many", "Do it.");
    }
    let mut client = Client::open(&world, &[]);
    assert_eq!(cost(&mut client), one);
    has(&client.call("skill_search", json!({"query": "stripes"})), &["zebra"]);
    let first = client.request("listPrompts", json!({}));
    let second = client.request("listPrompts", json!({"cursor": first["nextCursor"]}));
    assert_eq!(first["prompts"].as_array().unwrap().len(), 200);
    assert_eq!(second["prompts"][0]["name"], "s0201");
    let last = client.request("listPrompts", json!({"cursor": "s9999"}));
    assert_eq!(last["prompts"][0]["name"], json!("zebra"));
    assert_eq!(last.get("nextCursor"), None);
}
