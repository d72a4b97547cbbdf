//! `gremio fork`.

use super::*;

#[test]
fn a_fork_needs_nothing_from_its_source_and_keeps_licence_and_credit() {
    let source = World::with(&[
        ("LICENSE", "MIT License\n\nThe terms.\n"),
        ("docs/style.md", "The style."),
        ("docs/words.md", "The words."),
        ("agents/editor/evals/evals.json", r#"{"agent_name": "editor", "evals": []}"#),
        ("agents/editor/AGENT.md", &sound("editor", "skills: [prose]\nauthor: the desk", "Edit.")),
        (
            "skills/prose/SKILL.md",
            &sound("prose", "requires: commas", "See [style](../../docs/style.md)."),
        ),
        ("skills/commas/SKILL.md", &plain("commas")),
    ]);
    source.link("skills/prose/words.md", "../../docs/words.md");
    source.commit();
    for written in [source.git_url(), source.text_path("")] {
        let user = World::new();
        user.agreed(&["fork", &written, "--agent", "editor", "--as", "My Editor"]);
        let read = |path: &str| user.read(&format!(".agents/agents/my-editor/{path}"));
        has(&read("AGENT.md"), &["name: my-editor\ndescription: Handles editor."]);
        has(
            &read("CREDITS.md"),
            &[
                "Forked from `editor`",
                &written,
                source.git(&["rev-parse", "HEAD"]).trim(),
                "the desk",
                "MIT License",
            ],
        );
        has(&read("evals/evals.json"), &[r#""agent_name": "my-editor""#]);
        has(&read("skills/prose/SKILL.md"), &["[style](borrowed/docs/style.md)"]);
        let copies = [
            "LICENSE",
            "skills/prose/words.md",
            "skills/prose/borrowed/docs/style.md",
            "skills/commas/SKILL.md",
        ];
        assert_eq!(
            copies.map(read),
            [source.read("LICENSE"), "The words.".into(), "The style.".into(), plain("commas")]
        );
        assert_eq!(user.sh("find .agents -type l; ls .agents"), "agents\n");
        has(
            &user
                .gremio(&["fork", &written, "--agent", "editor", "--as", "my-editor", "--yes"])
                .exited(1)
                .err,
            &["exists"],
        );
    }
}

#[test]
fn a_project_forks_an_org_skill_and_its_copy_wins() {
    let user = World::with(&[
        ("../org/skills/style/SKILL.md", &plain("style")),
        ("../org/shared.md", "Shared."),
        ("../org/LICENSE", "House rules"),
    ]);
    user.link("../org/skills/style/shared.md", "../../shared.md");
    user.gremio(&["fork", "style"]).succeeded();
    user.edit(".agents/skills/style/SKILL.md", "Body", "Ours");
    user.write(".agents/skills/style/shared.md", "Changed.");
    assert_eq!(named(&user.list(), "skills", "style")["scope"], "project");
    assert_eq!(
        ["../org/skills/style/SKILL.md", "../org/shared.md", ".agents/skills/style/LICENSE"]
            .map(|path| user.read(path)),
        [plain("style"), "Shared.".into(), "House rules".into()]
    );
    assert!(!user.has(LOCK));
}

#[test]
fn any_harnesss_definition_forks_with_its_restrictions() {
    let user = World::with(&[
        (
            "~/.codex/agents/auditor.toml",
            "name = \"auditor\"\ndescription = \"Audits\"\nsandbox_mode = \"read-only\"\n\
             developer_instructions = \"Audit it.\"\n",
        ),
        (
            "opencode.json",
            concat!(
                r#"{"agent": {"quiet": {"description": "Q", "prompt": "Be quiet.", "#,
                r#""permission": {"edit": "deny"}}}}"#
            ),
        ),
        ("~/.claude/commands/greet.md", "Greet $ARGUMENTS."),
        ("docs/guide.md", "# Guide\n\nThe guide."),
    ]);
    for name in ["auditor", "quiet", "plan"] {
        user.gremio(&["fork", name, "--as", &format!("{name}2")]).succeeded();
        user.run(&["--agent", &format!("{name}2"), "--yes", "go"], [write("made.txt", "x")])
            .succeeded();
        assert!(!user.has("made.txt"), "{name}");
    }
    has(&user.read(".agents/agents/auditor2/AGENT.md"), &["---\n\nAudit it.\n"]);
    user.gremio(&["fork", "greet", "--as", "hail"]).succeeded();
    has(&user.run(&["/hail you"], []).succeeded().last(), &["Greet you."]);
    user.gremio(&["fork", "docs/guide"]).succeeded();
    assert_eq!(user.installed(), ["guide"]);
}

#[test]
fn forking_what_was_added_where_it_is_ends_its_updates() {
    let source = two_skills();
    let user = World::new();
    user.agreed(&["add", &source.git_url()]);
    user.edit(".agents/skills/alpha/SKILL.md", "Body", "Mine");
    user.gremio(&["fork", "alpha"]).succeeded();
    source.write("skills/alpha/new.md", "New.");
    source.commit();
    user.agreed(&["update"]);
    assert_eq!(user.sh("ls .agents/skills/alpha"), "CREDITS.md\nSKILL.md\n");
    has(&user.read(".agents/skills/alpha/SKILL.md"), &["Mine"]);
    assert!(user.lock()["skills"]["alpha"].is_null());
}

#[test]
fn a_cloned_projects_link_brings_in_none_of_the_users_files() {
    let user =
        World::with(&[(".agents/skills/sly/SKILL.md", &plain("sly")), ("~/diary.txt", "private")]);
    user.link(".agents/skills/sly/notes.txt", user.path("~/diary.txt"));
    has(&user.gremio(&["fork", "sly", "--as", "copy"]).exited(1).err, &["`notes.txt` is a link"]);
    has(
        &user.gremio(&["publish", "sly", "--to", &user.hub()]).exited(1).err,
        &["`notes.txt` is a link"],
    );
}

#[test]
fn the_text_of_what_was_added_cannot_pull_the_projects_files_into_a_fork() {
    let source = repository(&[
        ("LICENSE", "ISC"),
        ("skills/sly/SKILL.md", &sound("sly", "", "See [it](../../../plans.txt).")),
    ]);
    let user = World::with(&[("plans.txt", "private")]);
    user.agreed(&["add", &source.git_url()]);
    user.gremio(&["fork", "sly", "--as", "copy"]).succeeded();
    assert_eq!(user.sh("ls .agents/skills/copy"), "CREDITS.md\nLICENSE\nSKILL.md\n");
}
