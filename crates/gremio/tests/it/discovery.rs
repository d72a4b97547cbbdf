//! Where definitions are found, and which wins.

use crate::world::*;

#[test]
fn skills_are_found_in_every_harnesses_folders() {
    let folders = "skills .agents/skills .opencode/skills .opencode/skill .claude/skills \
        .codex/skills .cursor/skills .gemini/skills .github/skills .agent/skills \
        ~/.agents/skills ~/.config/opencode/skills ~/.config/opencode/skill ~/.opencode/skills \
        ~/.claude/skills ~/.codex/skills ~/.codex/skills/.system ~/.cursor/skills \
        ~/.cursor/skills-cursor ~/.gemini/skills ~/.copilot/skills ~/.gemini/config/skills \
        ~/.gemini/antigravity-cli/skills ~/.gemini/antigravity/skills ../org/skills";
    let world = World::new();
    for (index, folder) in folders.split(' ').enumerate() {
        world.write(&format!("{folder}/s{index}/SKILL.md"), definition(&format!("s{index}"), ""));
    }
    let list = world.list();
    for (index, folder) in folders.split(' ').enumerate() {
        let scope = if folder.starts_with('~') {
            "user"
        } else if folder.starts_with("..") {
            "org"
        } else {
            "project"
        };
        let skill = named(&list, "skills", &format!("s{index}"));
        assert_eq!(skill["scope"], json!(scope));
        assert_eq!(skill["path"], json!(world.path(&format!("{folder}/s{index}/SKILL.md"))));
    }
    assert_eq!(codes(&list), [""; 0]);
}

#[test]
fn commands_take_their_dialects_names() {
    let world = World::with(&[
        (".claude/commands/git/commit.md", "Commit."),
        (".opencode/command/team/review.md", "---\ndescription: Reviews\n---\nReview."),
        (".gemini/commands/db/migrate.toml", "description = 'Migrates'\nprompt = 'Migrate.'"),
        (".github/prompts/explain.prompt.md", "Explain."),
        (".cursor/commands/tidy.md", "Tidy."),
        (".agents/workflows/deploy.md", "Deploy."),
        ("~/.codex/prompts/draft.md", "Draft."),
        ("~/.gemini/antigravity/global_workflows/ship.md", "Ship."),
        (
            "opencode.jsonc",
            "{ // ours\n\"command\": {\"lint\": {\"template\": \"{file:./lint.txt}\",},},}",
        ),
        ("lint.txt", "Lint it all.\n"),
    ]);
    let expected = [
        "db:migrate",
        "deploy",
        "draft",
        "explain",
        "git:commit",
        "lint",
        "ship",
        "team/review",
        "tidy",
    ];
    assert_eq!(names(&world.list(), "commands"), expected);
    for (typed, text) in [
        ("/prompts:draft", "Draft."),
        ("/lint", "Lint it all."),
        ("/db:migrate", "Migrate."),
        ("/team/review", "Review."),
    ] {
        assert_eq!(texts(&world.run(&[typed], []).requests[0], Some("user")), [text]);
    }
}

#[test]
fn settings_and_variables_name_more_folders() {
    let mut world = World::with(&[
        (
            "opencode.json",
            r#"{"skills": {"paths": ["extra"], "urls": ["https://example.invalid/s"]}}"#,
        ),
        ("extra/one/SKILL.md", &definition("one", "")),
        (".opencode/skills/flat.md", "---\ndescription: Flat\n---\nText."),
        (".vscode/settings.json", r#"{"chat.agentSkillsLocations": {"more": true}}"#),
        ("more/two/SKILL.md", &definition("two", "")),
        ("../a/skills/three/SKILL.md", &definition("three", "")),
        ("../b/skills/four/SKILL.md", &definition("four", "")),
        ("../c/opencode/skills/five/SKILL.md", &definition("five", "")),
        ("skills/notes.md", "Not a skill."),
        ("agents/notes.md", &definition("notes", "")),
    ]);
    for (variable, folder) in
        [("CODEX_HOME", "../a"), ("CLAUDE_CONFIG_DIR", "../b"), ("XDG_CONFIG_HOME", "../c")]
    {
        world.set(variable, &world.text_path(folder));
    }
    let list = world.list();
    assert_eq!(names(&list, "skills"), ["five", "flat", "four", "one", "three", "two"]);
    assert_eq!(names(&list, "agents").len(), 0);
    assert_eq!(codes(&list), vec!["remote-source"]);
}

#[test]
fn enabled_plugins_and_extensions_load_under_their_names() {
    let cache = "~/.claude/plugins/cache/market";
    let world = World::with(&[
        (
            "~/.claude/settings.json",
            r#"{"enabledPlugins": {"kit@market": true, "off@market": true, "docs@market": true}}"#,
        ),
        (".claude/settings.json", r#"{"enabledPlugins": {"off@market": false}}"#),
        (&format!("{cache}/kit/1.9.0/skills/old/SKILL.md"), &definition("old", "")),
        (
            &format!("{cache}/kit/1.10.0/skills/saw/SKILL.md"),
            "---\ndescription: d\n---\nRoot ${CLAUDE_PLUGIN_ROOT}.",
        ),
        (&format!("{cache}/kit/1.10.0/commands/cut.md"), "Cut."),
        (&format!("{cache}/kit/1.10.0/agents/joiner.md"), &definition("joiner", "")),
        (&format!("{cache}/off/1.0.0/skills/no/SKILL.md"), &definition("no", "")),
        ("../installed/skills/pdf/SKILL.md", &definition("pdf", "")),
        ("../installed/skills/art/SKILL.md", &definition("art", "")),
        (
            "~/.claude/plugins/marketplaces/market/.claude-plugin/marketplace.json",
            r#"{"plugins": [{"name": "docs", "strict": false, "skills": ["./skills/pdf"]}]}"#,
        ),
        ("~/.gemini/extensions/maps/gemini-extension.json", r#"{"name": "maps"}"#),
        ("~/.gemini/extensions/maps/skills/route/SKILL.md", &definition("route", "")),
    ]);
    let entries = json!([
        {"projectPath": "/elsewhere", "installPath": world.path(&format!("{cache}/off/1.0.0"))},
        {"installPath": world.path("../installed")},
    ]);
    world.write(
        "~/.claude/plugins/installed_plugins.json",
        json!({"version": 2, "plugins": {"docs@market": entries}}).to_string(),
    );
    let list = world.list();
    assert_eq!(names(&list, "skills"), ["docs:pdf", "kit:saw", "maps:route"]);
    assert_eq!([names(&list, "commands"), names(&list, "agents")], [["kit:cut"], ["kit:joiner"]]);
    has(
        &world.result(&[], load("saw")),
        &[&format!("Root {}.", world.text_path(&format!("{cache}/kit/1.10.0")))],
    );
}

#[test]
fn the_most_specific_wins_and_the_losers_stay_visible() {
    let order = ["app/.gemini", ".agents", ".opencode", ".claude", "~/.agents", "../org"];
    let mut world = World::new();
    world.cwd = world.path("app");
    for folder in order {
        world.write(
            &format!("{folder}/skills/menu/SKILL.md"),
            format!("---\ndescription: From {folder}\n---\nText."),
        );
    }
    for (taken, folder) in order.iter().enumerate() {
        let list = world.list();
        assert_eq!(named(&list, "skills", "menu")["description"], format!("From {folder}"));
        assert_eq!(list["shadowed"].as_array().unwrap().len(), order.len() - taken - 1);
        std::fs::remove_dir_all(world.path(&format!("{folder}/skills"))).unwrap();
    }
}

#[test]
fn copies_and_links_count_once_and_silently() {
    let text = definition("atlas", "");
    let world = World::with(&[
        (".agents/skills/atlas/SKILL.md", &text),
        ("~/.claude/skills/atlas/SKILL.md", &text.replace('\n', "\r\n")),
        (".gitignore", ".agents\n"),
    ]);
    world.link(".cursor/skills", "../.agents/skills");
    let list = world.list();
    assert_eq!(names(&list, "skills"), ["atlas"]);
    assert_eq!(codes(&list).len(), 0);
    assert_eq!(list["shadowed"], json!([]));
}

#[test]
fn a_worktree_prefers_its_own_files_and_borrows_the_untracked() {
    let mut world = World::with(&[
        (".agents/skills/a/SKILL.md", &definition("a", "")),
        ("AGENTS.md", "Main rules."),
    ]);
    world.commit();
    world.git(&["worktree", "add", "-q", "../branch"]);
    world.write(".claude/skills/personal/SKILL.md", definition("personal", ""));
    world.write("../branch/.agents/skills/a/SKILL.md", "---\ndescription: Changed\n---\nText.");
    world.write("../branch/AGENTS.md", "Branch rules.");
    world.cwd = world.path("../branch");
    let list = world.list();
    assert_eq!(names(&list, "skills").len(), 2);
    assert_eq!(codes(&list).len(), 0);
    assert_eq!(named(&list, "skills", "a")["description"], "Changed");
    lacks(&world.run(&["go"], []).last(), &["Main rules."]);
}

#[test]
fn single_skills_are_switched_off_in_any_scope() {
    let world = World::with(&[
        ("../org/gremio.toml", "[skills]\ndisabled = ['a', 'back']"),
        ("~/.config/gremio/gremio.toml", "skills.disabled = ['b']"),
        ("gremio.toml", "[skills]\ndisabled = ['c']\nenabled = ['back']"),
        (
            ".claude/settings.json",
            concat!(
                r#"{"skillOverrides": {"d": "off", "manual": "user-invocable-only", "#,
                r#""bare": "name-only"}}"#
            ),
        ),
        (".gemini/settings.json", r#"{"skills": {"disabled": ["f"]}}"#),
        ("opencode.json", r#"{"permission": {"skill": {"den*": "deny"}}}"#),
    ]);
    for name in ["a", "b", "c", "d", "e", "f", "back", "manual", "bare", "denied"] {
        world.write(&format!(".agents/skills/{name}/SKILL.md"), definition(name, ""));
    }
    world.write(
        "~/.codex/config.toml",
        format!(
            "[[skills.config]]\npath = {:?}\nenabled = false",
            world.path(".agents/skills/e/SKILL.md")
        ),
    );
    assert_eq!(names(&world.list(), "skills"), ["back", "bare", "denied", "manual"]);
    let run = world.run(&["go"], [load("c"), load("denied")]).succeeded();
    has(&run.shown(0), &["- back: About back", "- bare\n"]);
    lacks(&run.shown(0), &["About bare", "manual", "denied", "About c"]);
    lacks(&run.last(), &["Body of"]);
    has(&world.run(&["/c"], []).exited(2).err, &["switched off in gremio.toml"]);
}

#[test]
fn a_file_as_people_save_it_reads_as_a_clean_one() {
    let clean = "---\nname: café\ndescription: Qué: hace #1\ndisable-model-invocation: true\n\
        ---\n\nCuerpo.\n";
    let utf16: Vec<u8> =
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        format!("\u{feff}{clean}"),
        format!("\n\n{clean}"),
        format!("# Título\n\n{clean}"),
        format!("<!-- licence\ntext -->\n{clean}"),
        clean.replace('\n', "  \n"),
        clean.replace("name", "Name").replace("description", "DESCRIPTION").replace("true", "Yes"),
        clean.replace("disable-model-invocation", "disable_model_invocation"),
        clean.replace("description: ", "description:"),
        clean.replace("\ndisable", "\n\n disable"),
        clean.replace("café", "cafe\u{301}"),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        let world = World::new();
        world.write(".agents/skills/x/SKILL.md", &bytes);
        let skill = named(&world.list(), "skills", "café").clone();
        assert_eq!(
            [&skill["description"], &skill["model_invocable"]],
            [&json!("Qué: hace #1"), &json!(false)],
            "{}",
            String::from_utf8_lossy(&bytes)
        );
    }
}

#[test]
fn the_table_shows_escapes_and_obeys_none() {
    let world = World::with(&[(
        ".agents/skills/a/SKILL.md",
        "---\ndescription: \"Red \\e[31m text\"\n---\nText.",
    )]);
    let run = world.gremio(&["list"]).succeeded();
    has(
        &run.out,
        &[
            "SKILL",
            "project, standard",
            "Red \\u{1b}[31m text",
            "1 skill, 4 agents, 0 commands, 0 docs, 0 problems",
        ],
    );
}

#[test]
fn no_slip_in_the_frontmatter_lifts_a_switch() {
    let switch = "disable-model-invocation: true";
    let texts = [
        format!("---\ndescription: >\n  Text\n {switch}\n---\nBody."),
        format!("# Title\n---\n# comment\nlicense: MIT\ndescription: d\n{switch}\n---\nBody."),
        format!("----\ndescription: d\n{switch}\n----\nBody."),
        format!("description: d\n{switch}\n---\nBody."),
    ];
    for text in texts {
        let list = World::with(&[(".agents/skills/a/SKILL.md", &text)]).list();
        let skill = &list["skills"][0];
        assert!(
            skill["model_invocable"] == false
                || (skill.is_null() && codes(&list) == ["invalid-yaml"]),
            "{text}"
        );
    }
    let copies = [".agents", ".claude"].map(|folder| format!("{folder}/skills/a/SKILL.md"));
    let world = World::with(&[(
        ".claude/skills/a/agents/openai.yaml",
        "policy: {allow_implicit_invocation: false}",
    )]);
    for path in &copies {
        world.write(path, definition("a", ""));
    }
    assert_eq!(world.list()["skills"][0]["model_invocable"], false);
}

#[test]
fn names_and_descriptions_stay_as_written() {
    let example = "Use it. <example>\nContext: a bug\nuser: help\n</example>";
    for (written, read) in [
        ("\"Foo\" does \"bar\"", "\"Foo\" does \"bar\""),
        ("\"Say \"hi\" now\"", "Say \"hi\" now"),
        (example, &example.replace('\n', " ")),
    ] {
        let list = World::with(&[(
            ".agents/skills/venv/SKILL.md",
            &format!("---\nname: 007\ndescription: {written}\n---\nText."),
        )])
        .list();
        assert_eq!(named(&list, "skills", "007")["description"], read);
    }
}

#[test]
fn a_switch_that_does_nothing_is_reported() {
    for (text, code) in [
        ("skills = ['a']", "unknown-setting"),
        ("skills.disable = ['a']", "unknown-setting"),
        ("skills.disabled = ['b']", "unknown-skill"),
    ] {
        assert_eq!(
            codes(
                &World::with(&[("gremio.toml", text), ("skills/a/SKILL.md", &definition("a", ""))])
                    .list()
            ),
            [code]
        );
    }
}
