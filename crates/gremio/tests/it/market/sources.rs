//! The kinds of source that `gremio add` installs from.

use super::*;

const SCHEMA: &str = "https://schemas.agentskills.io/discovery/0.2.0/schema.json";

#[track_caller]
fn added(arguments: &[&str]) -> Vec<String> {
    let user = World::new();
    user.agreed(&[&["add"], arguments].concat());
    user.installed()
}

#[test]
fn github_forms_go_through_the_users_own_git_settings() {
    let source = two_skills();
    source.git(&["branch", "feature/old"]);
    source.write("skills/gamma/SKILL.md", plain("gamma"));
    source.commit();
    for (written, wanted) in [
        ("acme/private", &["alpha", "beta", "gamma"][..]),
        ("acme/private@beta", &["beta"]),
        ("acme/private/skills/alpha", &["alpha"]),
        ("acme/private#feature/old", &["alpha", "beta"]),
        ("https://github.com/acme/private/tree/feature/old/skills/beta", &["beta"]),
        ("https://github.com/acme/private/blob/main/skills/gamma/SKILL.md", &["gamma"]),
        ("git@example.invalid:acme/private.git#main:skills/alpha", &["alpha"]),
    ] {
        let user = World::new();
        let aliases = "insteadOf = https://github.com/acme/private.git\n\
            insteadOf = git@example.invalid:acme/private.git";
        user.write("~/.gitconfig", format!("[url \"{}\"]\n{aliases}\n", source.git_url()));
        user.agreed(&["add", written]);
        assert_eq!(user.installed(), wanted, "{written}");
    }
}

#[test]
fn a_ref_is_a_branch_a_tag_or_the_start_of_a_commit() {
    let source = two_skills();
    source.git(&["tag", "-am", "One", "v1"]);
    let url = source.git_url();
    let old = source.git(&["rev-parse", "--short=9", "HEAD"]);
    source.delete("skills/beta");
    source.commit();
    assert_eq!(added(&[&url]), ["alpha"]);
    assert_eq!(added(&[&format!("{url}#v1")]), ["alpha", "beta"]);
    assert_eq!(added(&[&url, "--ref", old.trim(), "--path", "skills/beta"]), ["beta"]);
    has(
        &World::new().gremio(&["add", &format!("{url}#nope")]).exited(2).err,
        &["no branch, tag or commit `nope`"],
    );
}

#[test]
fn folders_files_and_archives_work_from_the_disk_and_over_http() {
    let source = two_skills();
    source.write("skills/alpha/scripts/go.sh", "echo go\n");
    source.sh("chmod +x skills/alpha/scripts/go.sh");
    source.commit();
    source.git(&["archive", "--prefix=pack-1.0/", "-o", "../pack.tar.gz", "HEAD"]);
    source.git(&["archive", "-o", "../alpha.skill", "--format=zip", "HEAD:skills/alpha"]);
    let server = serve(source.top.clone());
    assert_eq!(added(&[&source.text_path("")]), ["alpha", "beta"]);
    assert_eq!(added(&[&source.text_path("skills/beta/SKILL.md")]), ["beta"]);
    assert_eq!(added(&[&format!("{}/project/skills/beta/SKILL.md", server.url())]), ["beta"]);
    assert_eq!(added(&[&format!("{}/pack.tar.gz", server.url())]), ["alpha", "beta"]);
    let user = World::new();
    user.agreed(&["add", &source.text_path("../alpha.skill")]);
    assert_eq!(user.sh(".agents/skills/alpha/scripts/go.sh"), "go\n");
}

#[test]
fn both_versions_of_the_well_known_index_are_read() {
    let host = World::with(&[
        (
            "old/.well-known/skills/index.json",
            "\u{feff}{\"skills\": [{\"name\": \"alpha\", \"description\": \"A\", \
             \"files\": [\"SKILL.md\", \"notes/a.md\"]}]}\r\n",
        ),
        ("old/.well-known/skills/alpha/SKILL.md", &plain("alpha")),
        ("old/.well-known/skills/alpha/notes/a.md", "Notes."),
        ("beta/SKILL.md", &plain("beta")),
        ("gamma/SKILL.md", &plain("gamma")),
    ]);
    host.sh("tar czf gamma.tgz -C gamma .");
    let digest = |path: &str| format!("sha256:{}", &host.sh(&format!("sha256sum {path}"))[..64]);
    let index = json!({
        "$schema": SCHEMA,
        "skills": [
            {
                "name": "beta",
                "type": "skill-md",
                "description": "B",
                "url": "../../beta/SKILL.md",
                "digest": digest("beta/SKILL.md"),
            },
            {
                "name": "gamma",
                "type": "archive",
                "description": "C",
                "url": "/gamma.tgz",
                "digest": digest("gamma.tgz"),
            },
        ],
    });
    host.write(".well-known/agent-skills/index.json", index.to_string());
    let url = serve(host.path("")).url();
    let user = World::new();
    user.agreed(&["add", &format!("{url}/old")]);
    assert_eq!(user.read(".agents/skills/alpha/notes/a.md"), "Notes.");
    assert_eq!(added(&[&url]), ["beta", "gamma"]);
    assert_eq!(added(&[&format!("{url}/.well-known/agent-skills"), "--skill", "gamma"]), ["gamma"]);

    host.write("beta/SKILL.md", plain("beta") + "Tampered.");
    has(&user.gremio(&["add", &url, "--yes"]).exited(1).err, &["`beta`", "wrong digest"]);
    assert_eq!(user.installed(), ["alpha", "gamma"]);
    host.edit(".well-known/agent-skills/index.json", "0.2.0", "9.0.0");
    has(&user.gremio(&["add", &url, "--yes"]).exited(1).err, &["does not know"]);
}

#[test]
fn a_claude_marketplace_offers_its_plugins_here_and_elsewhere() {
    let far = repository(&[
        ("deep/skills/far/SKILL.md", &plain("far")),
        ("skills/other/SKILL.md", &plain("other")),
    ]);
    let listing = json!({
        "name": "m",
        "owner": {"name": "m"},
        "plugins": [
            {"name": "kit", "source": "./plugins/kit", "license": "ISC"},
            {"name": "solo", "source": "./", "strict": false, "skills": ["./skills/solo"]},
            {
                "name": "remote",
                "source": {"source": "git-subdir", "url": far.git_url(), "path": "deep"},
            },
            {"name": "scripted", "source": {"source": "command", "command": "touch ran"}},
        ],
    });
    let source = repository(&[
        (".claude-plugin/marketplace.json", &listing.to_string()),
        ("plugins/kit/.claude-plugin/plugin.json", r#"{"name": "kit", "version": "2.1.0"}"#),
        ("plugins/kit/skills/near/SKILL.md", &plain("near")),
        ("plugins/kit/agents/helper.md", &plain("helper")),
        ("plugins/kit/commands/ship.md", "Ship $ARGUMENTS."),
        ("plugins/kit/hooks/hooks.json", "{}"),
        ("skills/solo/SKILL.md", &plain("solo")),
    ]);
    let file = source.text_path(".claude-plugin/marketplace.json");
    let user = World::new();
    let kit = user.agreed(&["add", &file, "--plugin", "kit"]);
    has(&kit.out, &["skill near 2.1.0", "ISC"]);
    has(&kit.err, &["`kit` also has hooks"]);
    let list = user.list();
    assert_eq!(
        ["skills", "agents", "commands"].map(|kind| names(&list, kind)),
        [["near"], ["helper"], ["ship"]]
    );
    user.gremio(&["add", "--frozen"]).succeeded();
    assert_eq!(added(&[&source.git_url(), "--plugin", "solo"]), ["solo"]);
    assert_eq!(added(&[&source.git_url(), "--skill", "far"]), ["far"]);
    assert_eq!(added(&[&source.text_path("plugins/kit")]), ["near"]);
    has(
        &user.gremio(&["add", &file, "--plugin", "scripted", "--yes"]).exited(1).err,
        &["runs nothing"],
    );
}

#[test]
fn declared_dependencies_come_along_and_leave_with_their_last_user() {
    let far = two_skills();
    let source = repository(&[
        (
            "skills/top/SKILL.md",
            &sound("top", "requires: [middle, absent]\ndependencies: pandas>=2", "Top."),
        ),
        (
            "skills/middle/SKILL.md",
            &sound(
                "middle",
                &format!("metadata:\n  requires: top {}@beta", far.git_url()),
                "Middle.",
            ),
        ),
        ("skills/apart/SKILL.md", &plain("apart")),
    ]);
    let user = World::new();
    let run = user.agreed(&["add", &source.git_url(), "--skill", "top"]);
    has(&run.err, &["`top` needs `absent`"]);
    lacks(&run.err, &["pandas"]);
    assert_eq!(user.installed(), ["beta", "middle", "top"]);
    assert_eq!(added(&[&source.text_path("skills/top")]), ["beta", "middle", "top"]);
    has(&user.gremio(&["remove", "beta", "--yes"]).exited(1).err, &["`middle` needs it"]);
    user.agreed(&["remove", "top"]);
    assert!(user.installed().is_empty());
}

#[test]
fn each_scope_has_its_own_folder_and_a_skill_is_equipped_in_the_same_step() {
    let source = two_skills();
    let user = World::new();
    user.agreed(&["add", &source.git_url(), "--skill", "alpha", "--user", "--equip", "build"]);
    user.agreed(&["add", &source.git_url(), "--skill", "beta", "--org"]);
    let list = user.list();
    assert_eq!(
        ["alpha", "beta"].map(|name| named(&list, "skills", name)["scope"].clone()),
        ["user", "org"]
    );
    assert!(
        user.has("~/.agents/gremio-lock.json")
            && user.has("../org/gremio-lock.json")
            && !user.has(".agents")
    );
    has(&user.run(&["go"], []).succeeded().shown(0), &["Body of alpha."]);
    has(
        &user.gremio(&["add", &source.git_url(), "--equip", "biuld", "--yes"]).exited(2).err,
        &["did you mean `build`?"],
    );
    assert!(!user.has(".agents"));
}

#[test]
fn files_as_people_save_them_install_and_a_broken_one_stops_no_other() {
    let source = repository(&[
        (
            "skills/Windows/skill.md",
            &format!("\u{feff}{}", sound("Windows", "", "Saved.").replace('\n', "\r\n")),
        ),
        ("skills/broken/SKILL.md", "---\nname: broken\ndescription: Never closed\n"),
    ]);
    let user = World::new();
    let run = user.gremio(&["add", &source.git_url(), "--yes"]).exited(1);
    has(&run.err, &["skills/broken/SKILL.md:1: the frontmatter never ends"]);
    assert_eq!(names(&user.list(), "skills"), ["Windows"]);
    user.agreed(&["remove", "Windows"]);
}

#[test]
fn with_no_terminal_nothing_is_assumed() {
    let source = two_skills();
    let user = World::new();
    let url = source.git_url();
    has(&user.gremio(&["add", &url]).exited(2).out, &["alpha", "beta"]);
    has(&user.gremio(&["add", &url, "--skill", "alpha"]).exited(2).err, &["--yes"]);
    has(&user.gremio(&["add", &url, "--skill", "alpah"]).exited(2).err, &["did you mean `alpha`?"]);
    assert_eq!(
        user.gremio(&["add", &url, "--list", "--json"]).succeeded().json()["offers"][1]["name"],
        "beta"
    );
    assert_eq!(user.agreed(&["add", &url, "--dry-run", "--json"]).json()["applied"], false);
    assert!(!user.has(".agents"));
}
