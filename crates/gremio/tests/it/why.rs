//! `gremio why`

use crate::world::*;

fn why(world: &World, arguments: &[&str]) -> Value {
    world.gremio(&[&["why", "--json"], arguments].concat()).succeeded().json()["found"].clone()
}

fn remarks(found: &Value, harness: &str) -> String {
    let all = found["harnesses"].as_array().unwrap();
    assert_eq!(all.len(), 7);
    all.iter().find(|row| row["harness"] == harness).unwrap().to_string()
}

#[test]
fn it_says_where_a_skill_is_what_it_shadows_and_what_it_costs() {
    let world = World::with(&[
        (
            ".claude/skills/soup/SKILL.md",
            &definition("soup", "when_to_use: Cold days\ncolour: red"),
        ),
        ("~/.agents/skills/soup/SKILL.md", &definition("soup", "")),
    ]);
    let found = why(&world, &["Soup"]);
    assert_eq!(found[0]["shadows"], json!([world.path("~/.agents/skills/soup/SKILL.md")]));
    assert_eq!(found[1]["state"], json!("shadowed"));
    assert_eq!(found[1]["by"], found[0]["path"]);
    assert_eq!(
        found[0]["keys"],
        json!({"applied": ["name", "description", "when_to_use"], "ignored": ["colour"]})
    );
    assert!(
        found[0]["model"]["visible"] == true && found[0]["model"]["tokens"].as_u64().unwrap() > 4
    );
    let finders =
        found[0]["harnesses"].as_array().unwrap().iter().filter(|row| row["finds"] == true);
    assert_eq!(
        finders.map(|row| row["harness"].as_str().unwrap()).collect::<Vec<_>>(),
        ["opencode", "claude", "cursor", "copilot"]
    );
    insta::assert_snapshot!(world.gremio(&["why", ".claude/skills/soup"]).succeeded().out);
}

#[test]
fn it_names_each_reason_that_the_model_cannot_see_one() {
    let world = World::with(&[
        (".agents/skills/manual/SKILL.md", &definition("manual", "disable-model-invocation: true")),
        (".agents/skills/denied/SKILL.md", &definition("denied", "")),
        (".agents/skills/off/SKILL.md", &definition("off", "")),
        (".agents/skills/broken/SKILL.md", "---\nname: broken\n"),
        (".agents/agents/chef/AGENT.md", &definition("chef", "")),
        (".agents/agents/chef/skills/private/SKILL.md", &definition("private", "")),
        (".opencode/agents/notes.md", "Just notes."),
        ("gremio.toml", "[skills]\ndisabled = [\"off\"]\n[permission.skill]\ndenied = \"deny\""),
    ]);
    let cases = [
        ("manual", "only a person can use it"),
        ("denied", "cannot see it: it is refused by"),
        ("off", "switched off in gremio.toml"),
        ("broken", "the frontmatter never ends"),
        ("private", "belongs to the agent `chef`"),
        ("notes", "has no frontmatter"),
        ("plan", "primary agent"),
    ];
    for (name, reason) in &cases {
        has(&world.gremio(&["why", name]).succeeded().out, &[reason]);
    }
    assert_eq!(why(&world, &["private", "--agent", "chef"])[0]["model"]["visible"], true);
    for at in 0..900 {
        world.skill(&format!("~/one-of-very-many-{at}"), "Does things", "Text.");
    }
    has(
        &world.gremio(&["why", "one-of-very-many-7"]).out,
        &["not listed, as the catalog is over its budget"],
    );
}

#[test]
fn each_harness_has_its_own_reading() {
    let world = World::with(&[
        (
            ".agents/skills/ship/SKILL.md",
            "\u{feff}---\ndescription: Ships\ndisable-model-invocation: true\n---\nIt costs $1.",
        ),
        (".claude/agents/checker.md", &definition("checker", "tools: Read, Grep\ncolor: blue")),
        (".opencode/commands/greet.md", "Greet $1."),
        ("AGENTS.md", "Use tabs."),
    ]);
    let [skill, agent, command, rules] =
        ["ship", "checker", "greet", "AGENTS.md"].map(|name| why(&world, &[name])[0].clone());
    has(&remarks(&skill, "opencode"), &["\"finds\":false", "for want of `name`", "\"widens\""]);
    has(&remarks(&skill, "codex"), &["byte order mark"]);
    has(
        &remarks(&skill, "claude"),
        &["it reads .claude/skills", "would fill in `$1`, and gremio does not"],
    );
    has(&remarks(&skill, "cursor"), &["\"finds\":true", "\"remarks\":[]"]);
    has(&remarks(&agent, "claude"), &["\"finds\":true", "\"remarks\":[]"]);
    has(&remarks(&agent, "opencode"), &["not a map", "#RRGGBB"]);
    has(
        &remarks(&agent, "cursor"),
        &["\"finds\":true", "ignores `tools`, so that restriction is lost"],
    );
    has(&remarks(&agent, "gemini"), &["unknown key `color`", "no tool called `Read`"]);
    has(&remarks(&command, "claude"), &["off by one"]);
    has(&remarks(&command, "opencode"), &["\"remarks\":[]"]);
    has(
        &(remarks(&rules, "codex") + &remarks(&rules, "gemini")),
        &["\"finds\":true", "does not read AGENTS.md"],
    );
}

#[test]
fn each_harness_finds_only_what_it_reads() {
    for (path, name, harness, finds) in [
        ("CLAUDE.md", "CLAUDE.md", "cursor", true),
        ("GEMINI.md", "GEMINI.md", "copilot", true),
        ("AGENTS.md", "AGENTS.md", "antigravity", true),
        (".agents/workflows/ship.md", "ship", "antigravity", false),
        ("~/.codex/prompts/ship.md", "ship", "codex", false),
        ("~/.opencode/commands/ship.md", "ship", "opencode", true),
    ] {
        let found = why(&World::with(&[(path, "Ship it.")]), &[name]);
        has(&remarks(&found[0], harness), &[&format!("\"finds\":{finds}")]);
    }
}

#[test]
fn claude_code_falls_back_on_agents_md() {
    for (beside, says) in [
        ("README.md", "\"finds\":true"),
        ("~/.claude/CLAUDE.md", "\"finds\":true"),
        ("CLAUDE.md", "reads CLAUDE.md in its place"),
        ("CLAUDE.local.md", "reads CLAUDE.local.md in its place"),
        (".claude/CLAUDE.md", "reads .claude/CLAUDE.md in its place"),
    ] {
        let world = World::with(&[("AGENTS.md", "Use tabs."), (beside, "Be brief.")]);
        has(&remarks(&why(&world, &["AGENTS.md"])[0], "claude"), &[says]);
    }
}

#[test]
fn an_unknown_name_gets_near_misses_strays_and_the_folders() {
    let world = World::with(&[
        (".claude/skills/flat.md", &definition("flat", "")),
        (".claude/skill/lost/SKILL.md", "x"),
        (".claude/skills/typo/SKILLS.md", "x"),
    ]);
    world.skill("pedidos", "Orders", "Text.");
    let says = |name| world.gremio(&["why", name]).exited(1).out;
    has(
        &says("pedido"),
        &[
            "Did you mean: pedidos?",
            "Searched:\n  .agents/skills\n  .claude/skills",
            "~/.claude/skills",
        ],
    );
    has(&says("flat"), &[".claude/skills/flat.md needs a folder of its own"]);
    has(&says("lost"), &[".claude/skill/lost is in no folder that is searched"]);
    has(&says("typo"), &["holds no file called exactly SKILL.md"]);
}

#[test]
fn a_prompt_shows_how_it_ranks() {
    let world = World::new();
    world.skill("facturas", "Migra las facturas de un esquema a otro", "Text.");
    world.skill("soup", "Cooks soup", "Stir.");
    let ranking = |name| {
        why(&world, &[name, "--prompt", "migra las facturas al esquema nuevo"])[0]["ranking"]
            .clone()
    };
    assert_eq!(ranking("facturas")["rank"], json!(1));
    assert_eq!(ranking("facturas")["hinted"], json!(true));
    assert_eq!(ranking("soup")["rank"], Value::Null);
    assert_eq!(ranking("soup")["ahead"], json!(["facturas"]));
}

#[test]
fn a_match_that_gets_no_hint_is_told_why() {
    let keys = "disable-model-invocation: true";
    let world = World::with(&[(".agents/skills/facturas/SKILL.md", &definition("facturas", keys))]);
    let run = world.gremio(&["why", "facturas", "--prompt", "facturas"]).succeeded();
    has(&run.out, &["ranks 1", "not be pointed out, as the model cannot see it"]);
}
