//! `gremio export`

use std::fs;
use std::os::unix::fs::PermissionsExt;

use gremio_catalog::exported::digest;

use crate::world::*;

const ALL: &str = "opencode,claude,codex,cursor,gemini,copilot,antigravity";
const MANIFEST: &str = ".agents/exported.json";
const SOURCE: &str = ".agents/skills/soup/SKILL.md";
const COPY: &str = ".claude/skills/soup/SKILL.md";
const APPS: &str = r#"{"mcpServers": {"db": {"command": "db", "env": {"DSN": "${DSN}"}}}}"#;

fn export(world: &World, to: &str, flags: &[&str]) -> Run {
    world.gremio(&[&["export", "--to", to], flags].concat())
}

fn with_soup(keys: &str) -> World {
    World::with(&[(SOURCE, &definition("soup", keys))])
}

#[test]
fn an_agent_that_may_ask_keeps_that_tool() {
    let agent = definition("curious", "tools: read, question\n");
    let world = World::with(&[(".agents/agents/curious.md", &agent)]);
    export(&world, "claude", &[]).succeeded();
    has(&world.read(".claude/agents/curious.md"), &["Read, AskUserQuestion"]);
}

#[test]
fn it_checks_previews_writes_and_clears_up() {
    let world = with_soup("");
    world.write(".agents/skills/soup/scripts/run.sh", "echo\n");
    fs::set_permissions(
        world.path(".agents/skills/soup/scripts/run.sh"),
        PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    export(&world, "claude", &["--check"]).exited(1);
    has(&export(&world, "claude", &["--dry-run"]).succeeded().out, &["would create", COPY]);
    assert!(!world.has(".claude") && !world.has(MANIFEST));

    export(&world, "claude", &[]).succeeded();
    let script = world.path(".claude/skills/soup/scripts/run.sh").metadata().unwrap();
    assert_eq!(script.permissions().mode() & 0o777, 0o755);
    assert_eq!(export(&world, "claude", &["--check", "--json"]).succeeded().json()["drift"], false);

    fs::remove_dir_all(world.path(".agents/skills")).unwrap();
    export(&world, "claude", &[]).succeeded();
    assert!(!world.has(".claude") && !world.has(MANIFEST));
}

#[test]
fn a_manual_skill_gets_each_harness_s_own_switch_and_its_source_still_decides() {
    let world = with_soup("disable-model-invocation: true");
    lacks(&export(&world, ALL, &[]).succeeded().out, &["finds the source"]);
    assert!(!world.has(".agents/workflows") && !world.has(".agent"));
    has(&world.read(COPY), &["disable-model-invocation: true"]);
    has(
        &world.read(".agents/skills/soup/agents/openai.yaml"),
        &["allow_implicit_invocation: false"],
    );
    has(&world.read("opencode.json"), &[r#""soup": "deny""#]);
    has(&world.read(".gemini/settings.json"), &["disabled", "soup"]);
    assert!(
        world.has(".gemini/commands/soup.toml") && !world.has(".opencode") && !world.has(".cursor")
    );

    world.write(SOURCE, definition("soup", ""));
    let list = world.list();
    assert_eq!(names(&list, "skills"), ["soup"]);
    assert_eq!(names(&list, "commands").len(), 0);
    assert_eq!(list["skills"][0]["model_invocable"], json!(true));
    assert_eq!(codes(&list).len(), 0);
    export(&world, ALL, &[]).succeeded();
    assert!(!world.has("opencode.json") && !world.has(".agents/skills/soup/agents"));
}

#[test]
fn antigravity_gets_skills_for_commands_and_manual_skills() {
    let world = World::with(&[
        (".opencode/commands/greet.md", "Greet them."),
        (".claude/skills/ship/SKILL.md", &definition("ship", "disable-model-invocation: true")),
    ]);
    export(&world, "antigravity", &[]).succeeded();
    has(&world.read(".agent/skills/greet/SKILL.md"), &["name: greet", "Greet them."]);
    has(&world.read(".agent/skills/ship/SKILL.md"), &["disable-model-invocation: true"]);
    assert!(!world.has(".agents/workflows"));
}

#[test]
fn antigravity_keeps_an_app_s_folder_and_the_tools_that_it_leaves_out() {
    let apps =
        r#"{"mcpServers": {"db": {"command": "db", "cwd": "data", "excludeTools": ["drop"]}}}"#;
    let world = World::with(&[(".gemini/settings.json", apps)]);
    export(&world, "antigravity", &[]).succeeded();
    let written: Value = serde_json::from_str(&world.read(".agents/mcp_config.json")).unwrap();
    assert_eq!(
        written["mcpServers"]["db"],
        json!({"command": "db", "cwd": "data", "disabledTools": ["drop"]})
    );
}

#[test]
fn an_instruction_file_is_copied_only_for_those_that_do_not_read_it() {
    for (file, to, folder, is_copied) in [
        ("CLAUDE.md", "cursor", ".cursor/rules", false),
        ("GEMINI.md", "cursor", ".cursor/rules", true),
        ("AGENTS.md", "antigravity", ".agents/rules", false),
        ("CLAUDE.md", "antigravity", ".agents/rules", true),
        ("GEMINI.md", "copilot", ".github/instructions", true),
    ] {
        let world = World::with(&[(file, "Use tabs.")]);
        export(&world, to, &[]).succeeded();
        assert_eq!(world.has(folder), is_copied, "{file} to {to}");
    }
}

#[test]
fn an_agent_s_name_that_gemini_refuses_is_reported() {
    let world = World::with(&[(".claude/agents/judge.md", &definition("судья", ""))]);
    has(&export(&world, "gemini", &[]).succeeded().out, &["name is not ASCII"]);
}

#[test]
fn arguments_are_shifted() {
    let world = World::with(&[
        (".claude/commands/git/move.md", "Move $0 to $1 after !`git status`."),
        (".opencode/commands/price.md", "Sell $1 for $5.00."),
    ]);
    export(&world, "opencode,claude,gemini", &[]).succeeded();
    has(&world.read(".opencode/commands/git/move.md"), &["Move $1 to $2 after !`git status`."]);
    has(&world.read(".claude/commands/price.md"), &["Sell $0 for \\$5.00."]);
    has(&world.read(".gemini/commands/git/move.toml"), &["!{git status}"]);
}

#[test]
fn a_position_that_a_skill_does_not_declare_is_named_with_its_remedy() {
    let path = ".claude/skills/ship/SKILL.md";
    let keys = "disable-model-invocation: true";
    let world = World::with(&[(path, &(definition("ship", keys) + "Ship $0 to $1."))]);
    let report = export(&world, ALL, &["--json"]).succeeded().json();
    for target in report["targets"].as_array().unwrap() {
        let losses = target["items"][0]["losses"].to_string();
        has(&losses, &["`$0`", "Claude Code would", "gremio does not", "add `argument-hint`"]);
    }
    world
        .write(path, world.read(path).replace(keys, &format!("{keys}\nargument-hint: what where")));
    lacks(&export(&world, ALL, &[]).succeeded().out, &["gremio does not"]);
}

#[test]
fn a_copy_names_its_source_as_it_is_spelled() {
    let plain = ".claude/commands/git/añadir (una) cosa--2.md";
    let odd = ".claude/commands/a--->\nb.md";
    let world = World::with(&[(plain, "Add."), (odd, "Odd.")]);
    export(&world, "opencode", &[]).succeeded();
    has(&world.read(".opencode/commands/git/anadir-una-cosa-2.md"), &[plain]);
    has(&world.read(".opencode/commands/a-b.md"), &[r"a--\u{2d}\u{3e}\u{a}b.md. Edit"]);
}

#[test]
fn an_agent_with_wider_access_needs_a_flag() {
    let reviewer =
        definition("reviewer", "permission: {edit: deny, bash: {'*': deny, 'git *': allow}}");
    let world = World::with(&[(".opencode/agents/reviewer.md", &reviewer)]);
    has(
        &export(&world, "claude", &[]).succeeded().out,
        &["--allow-wider", "`bash` cannot be limited to the pattern `git *`"],
    );
    assert!(!world.has(".claude"));
    has(&export(&world, "claude", &["--allow-wider"]).succeeded().out, &["wider access"]);
    has(&world.read(".claude/agents/reviewer.md"), &["disallowedTools: Edit, Write"]);
}

#[test]
fn edited_and_foreign_files_are_left_alone_and_the_rest_is_written() {
    let world = with_soup("");
    export(&world, "claude", &[]).succeeded();
    let edited = world.read(COPY) + "More salt.\n";
    world.write(COPY, &edited);
    for name in ["stew", "tart"] {
        world.skill(name, "Cooks", "Cook.");
    }
    world.write(".agents/skills/stew/notes.txt", "notes");
    world.write(".claude/skills/stew/SKILL.md", definition("stew", ""));
    has(&export(&world, "claude", &[]).exited(1).out, &["it was edited", "did not write it"]);
    assert_eq!(world.read(COPY), edited);
    assert!(world.has(".claude/skills/tart") && !world.has(".claude/skills/stew/notes.txt"));
    fs::remove_file(world.path(SOURCE)).unwrap();
    has(&export(&world, "claude", &[]).exited(1).out, &["stale but was edited"]);
}

#[test]
fn a_crlf_checkout_is_unedited_and_a_broken_source_keeps_its_copy() {
    let world = with_soup("");
    export(&world, "claude", &[]).succeeded();
    for path in [COPY, MANIFEST] {
        world.write(path, world.read(path).replace('\n', "\r\n"));
    }
    export(&world, "claude", &["--check"]).succeeded();
    world.write(SOURCE, "---\ndescription: never closed\n");
    has(&export(&world, "claude", &[]).succeeded().err, &[SOURCE]);
    world.write(SOURCE, definition("soup", "license: MIT"));
    export(&world, "claude", &[]).succeeded();
    has(&world.read(COPY), &["license: MIT"]);
}

#[test]
fn settings_keep_every_other_byte() {
    let jsonc = "{\n  // Ours\n  \"theme\":   \"dark\", /* really */\n  \"mcp\": {\n    \"own\": \
        {\"enabled\": false}\n  }\n}\n";
    let toml = "# Ours\r\nmodel   = 'o3' # really\r\n\r\n[tui]\r\nanimations = false\r\n";
    let world = World::with(&[
        (".mcp.json", APPS),
        ("opencode.jsonc", jsonc),
        (".codex/config.toml", toml),
    ]);
    has(&export(&world, "opencode,codex", &[]).succeeded().out, &["not trusted"]);
    has(&world.read("opencode.jsonc"), &["/* really */", r#""DSN": "{env:DSN}""#]);
    has(&world.read(".codex/config.toml"), &[toml, r#"env_vars = ["DSN"]"#]);
    assert_eq!(named(&world.list(), "apps", "db")["dialect"], "claude");
    world.write(".mcp.json", "{}");
    export(&world, "opencode,codex", &[]).succeeded();
    assert_eq!([world.read("opencode.jsonc"), world.read(".codex/config.toml")], [jsonc, toml]);
}

#[test]
fn an_edited_entry_stays_and_yields_to_its_source() {
    let world = World::with(&[(".mcp.json", APPS)]);
    export(&world, "opencode", &[]).succeeded();
    world.write("opencode.json", world.read("opencode.json").replace("[\"db\"]", "[\"other\"]"));
    has(&export(&world, "opencode", &[]).exited(1).out, &["it was edited; it should hold"]);
    assert_eq!(named(&world.list(), "apps", "db")["dialect"], "claude");
}

#[test]
fn nothing_of_the_user_s_enters_the_project() {
    let mut world = with_soup("");
    world.set("DSN", "private-value");
    world.skill("~/mine", "private-skill", "Mine.");
    world.write("~/notes.md", "private-notes");
    world.write("AGENTS.md", "Read @~/notes.md first.");
    world.write("CLAUDE.local.md", "private-memory");
    world.write(".agents/skills/soup/.env", "private-env");
    world.link(".agents/skills/soup/notes.md", world.path("~/notes.md"));
    world.link(".agents/skills/mine", world.path("~/.agents/skills/mine"));
    world.write(".mcp.json", APPS.replace("\"DSN\":", "\"API_KEY\": \"private-key\", \"DSN\":"));
    world.gremio(&["trust", "--yes"]);
    world.commit();
    export(&world, ALL, &[]).succeeded();
    world.git(&["add", "-A"]);
    lacks(&world.git(&["diff", "--cached"]), &["private-"]);
}

#[test]
fn a_forged_manifest_deletes_and_hides_nothing() {
    let world = with_soup("");
    let mine = ".claude/agents/mine.md";
    let paths = [mine, "README.md", "../outside.md"];
    for path in &paths {
        world.write(path, definition("mine", ""));
    }
    let sha256 = digest(world.read(mine).as_bytes());
    let record = |path| json!({"to": "claude", "path": path, "source": SOURCE, "sha256": sha256});
    world.write(MANIFEST, json!({"version": 1, "outputs": paths.map(record)}).to_string());
    assert_eq!(names(&world.list(), "agents"), ["mine"]);
    export(&world, "claude", &[]).succeeded();
    assert!(paths.iter().all(|path| world.has(path)));

    world.write(MANIFEST, r#"{"version": 2}"#);
    has(&export(&world, "claude", &[]).exited(2).err, &[MANIFEST, "update gremio"]);
}

#[test]
fn no_link_is_written_through() {
    let world = with_soup("");
    world.write("../elsewhere/file", "");
    world.link(".claude/skills", world.path("../elsewhere"));
    has(&export(&world, "claude", &[]).exited(1).out, &[".claude/skills is a symlink"]);
    assert!(!world.has("../elsewhere/soup"));
    fs::remove_file(world.path(".claude/skills")).unwrap();
    world.link(".claude/skills", "../.agents/skills");
    has(&export(&world, "claude", &[]).succeeded().out, &["1 read in place"]);
}

#[test]
fn an_export_that_stopped_halfway_is_finished() {
    let world = with_soup("");
    world.skill("tart", "Bakes", "Bake.");
    export(&world, "claude", &[]).succeeded();
    // A folder at the temporary file's path stops one write, as an interruption would.
    world.write(".claude/skills/soup/.gremio-export.tmp/file", "");
    for version in ["second", "third"] {
        for name in ["soup", "tart"] {
            world.skill(name, version, "Cook.");
        }
        world.write(SOURCE, definition("soup", &format!("license: {version}")));
        export(&world, "claude", &[]).exited(1);
    }
    fs::remove_dir_all(world.path(".claude/skills/soup/.gremio-export.tmp")).unwrap();
    export(&world, "claude", &[]).succeeded();
    has(&world.read(COPY), &["third"]);
    export(&world, "claude", &["--check"]).succeeded();
}

#[test]
fn docs_become_pointers_with_a_price() {
    let world =
        World::with(&[("docs/front/tests.md", "# Front tests\n\nHow we test.\n\nThe long part.")]);
    has(&export(&world, "codex", &["--docs"]).succeeded().out, &["Pointers to 1 doc add about"]);
    let pointer = world.read(".codex/skills/docs-front-tests/SKILL.md");
    has(&pointer, &["Front tests", "`docs/front/tests.md`"]);
    lacks(&pointer, &["The long part"]);
    assert!(names(&world.list(), "skills").is_empty());
}

/// `formats/1/exported` was written by the first release. Its files never change.
#[test]
fn the_first_manifest_still_owns_its_output() {
    let world = World::new();
    for (name, path) in [
        ("exported.json", MANIFEST),
        ("command.md", ".opencode/commands/hello.md"),
        ("opencode.json", "opencode.json"),
    ] {
        world.write(path, fs::read(fixture("formats/1/exported").join(name)).unwrap());
    }
    export(&world, "opencode", &[]).succeeded();
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}
