//! The marketplace against the real `skills` CLI, which `scripts/setup` installs with the Node that
//! it needs.

use super::*;

#[track_caller]
fn skills(world: &World, arguments: &[&str]) {
    let mut command = world.program(&in_tests("../target/node/bin/node"));
    command
        .arg(in_tests("market/node_modules/skills/bin/cli.mjs"))
        .args(arguments)
        .args(["--agent", "codex", "--yes"]);
    Run::of(command.envs([("DISABLE_TELEMETRY", "1"), ("DO_NOT_TRACK", "1")]).output().unwrap())
        .succeeded();
}

#[test]
fn it_installs_what_gremio_publishes_however_the_author_saved_it() {
    let author = World::with(&[
        (".agents/agents/boss/AGENT.md", &sound("boss", "skills: [nameless, loose]", "Lead.")),
        (
            ".agents/agents/boss/skills/inner/SKILL.md",
            "---\ndescription: Has no name. Use when inside.\n---\nInner.\n",
        ),
        (
            ".agents/skills/nameless/skill.md",
            "\u{feff}---\r\nDescription: Sorts. Use when it arrives.\r\n---\r\nSort.\r\n",
        ),
        (".agents/skills/nameless/scripts/go.sh", "echo go\n"),
        (
            ".agents/skills/loose/SKILL.md",
            "---\nname: loose\ndescription: Use when: the YAML is loose\n---\nLoose.\n",
        ),
    ]);
    let hub = author.hub();
    let user = World::new();
    author.agreed(&["publish", "boss", "--to", &hub]);
    skills(&user, &["add", &hub, "--skill", "*"]);
    assert_eq!(user.installed(), ["inner", "loose", "nameless"]);
    assert_eq!(user.read(".agents/skills/nameless/scripts/go.sh"), "echo go\n");
}

#[test]
fn it_installs_from_gremios_site_and_gremio_restores_that() {
    let author = super::site::built();
    let user = World::new();
    skills(&user, &["add", &serve(author.path("site")).url(), "--skill", "*"]);
    assert_eq!(user.installed(), ["migraciones", "sly"]);
    user.delete(".agents");
    user.gremio(&["add"]).succeeded();
    assert_eq!(user.installed(), ["migraciones", "sly"]);
}

#[test]
fn gremio_verifies_restores_updates_and_removes_by_its_lock_file() {
    let source = two_skills();
    // The CLI's hash orders these names as a dictionary does, and the CLI does not copy
    // `metadata.json`.
    for name in [
        "a.md", "A.md", "_z.md", "a-b.md", "a_b.md", "a/b.md", "ab.md", "é.md", "e.md", "f.md",
        "Z9.md", "10.md", "2.md", ".dot",
    ] {
        source.write(&format!("skills/alpha/{name}"), name);
    }
    source.write("skills/beta/metadata.json", "{}");
    source.commit();
    let user = World::new();
    let twin = World::new();
    skills(&user, &["add", &source.git_url(), "--skill", "*"]);
    user.gremio(&["add", "--frozen"]).succeeded();
    user.delete(".agents/skills/alpha");
    user.gremio(&["add", "--frozen"]).exited(1);
    user.gremio(&["add"]).succeeded();
    assert_eq!(user.read(".agents/skills/alpha/é.md"), "é.md");

    source.edit("skills/alpha/SKILL.md", "Body", "Newer");
    source.commit();
    let stale = World::with(&[("skills-lock.json", &user.read("skills-lock.json"))]);
    has(&stale.gremio(&["add"]).exited(1).err, &["`alpha`", "no longer has the content"]);
    user.agreed(&["update"]);
    skills(&twin, &["add", &source.git_url(), "--skill", "*"]);
    assert_eq!(user.read("skills-lock.json"), twin.read("skills-lock.json"));
    user.agreed(&["remove", "beta"]);
    lacks(&user.read("skills-lock.json"), &["beta"]);
    assert!(!user.has(LOCK));
}
