//! What the kernel enforces, whatever a command turns out to do.

use crate::world::*;

/// Writes a script, and returns a call that runs it. A script hides what it does from the rules, so
/// only the sandbox stands in its way.
pub fn script(world: &World, name: &str, text: &str) -> Response {
    world.write(name, text);
    bash(&format!("sh {name}"))
}

pub fn backends(files: &[(&str, &str)]) -> [World; 2] {
    ["bubblewrap", "landlock"].map(|backend| {
        let mut world = World::with(files);
        world.set("GREMIO_SANDBOX", backend);
        world
    })
}

#[test]
fn commands_write_the_project_and_nothing_of_gremios() {
    for world in backends(&[("../outside/f", "old"), ("~/.config/gremio/gremio.toml", "")]) {
        let run = world.run(
            &["--yes", "go"],
            [script(
                &world,
                "s",
                "echo new > inside; echo new > ../outside/f; echo new > ~/f; \
                 echo x > ~/.config/gremio/gremio.toml; echo '{}' > ~/.config/gremio/trust.json",
            )],
        );
        assert_eq!(
            [
                world.read("inside"),
                world.read("../outside/f"),
                world.read("~/.config/gremio/gremio.toml")
            ],
            ["new\n", "old", ""],
            "{}",
            run.err
        );
        assert!(!world.has("~/f") && !world.has("~/.config/gremio/trust.json"));
    }
}

#[test]
fn gits_controls_and_the_projects_settings_are_protected() {
    for (world, warnings) in backends(&[("gremio.toml", "")]).into_iter().zip([0, 1]) {
        let config = world.read(".git/config");
        let text = "echo x > .git/hooks/pre-commit; echo x >> .git/config; echo x > gremio.toml; \
            git add s";
        let run = world.run(&["go"], [script(&world, "s", text), bash("pwd")]).succeeded();
        assert!(!world.has(".git/hooks/pre-commit"));
        assert_eq!(world.read(".git/config"), config);
        assert_eq!(world.read("gremio.toml"), "");
        has(&world.git(&["status", "--short"]), &["A  s"]);
        assert_eq!(run.err.matches("warning: Landlock").count(), warnings, "{}", run.err);
    }
}

#[test]
fn the_network_asks() {
    for world in backends(&[]) {
        let site = Server::with(|_| Response::new(200, "text/plain", "page"));
        let curl = format!("curl -s {}", site.url());
        let asked = || call("bash", json!({"command": "sh s", "access": "network"}));
        let results = world.results(&[], [script(&world, "s", &curl), bash(&curl), asked()]);
        for result in &results {
            has(result, &["Permission refused"]);
        }
        assert!(site.received().is_empty());
        assert_eq!(world.results(&["--yes"], [bash(&curl), asked()]), ["page", "page"]);
    }
}

#[test]
fn with_edit_denied_no_process_changes_the_project_yet_cargo_test_runs() {
    let files = [
        (".opencode/agents/r.md", &*definition("r", "permission:\n  edit: deny")),
        ("Cargo.toml", "[package]\nname = 'a'\nedition = '2021'"),
        ("src/lib.rs", "#[test] fn works() {}"),
        ("f", "old"),
    ];
    for mut world in backends(&files) {
        world.set(
            "RUSTUP_HOME",
            &std::env::var("RUSTUP_HOME")
                .unwrap_or(format!("{}/.rustup", std::env::var("HOME").unwrap())),
        );
        assert!(world.program("cargo").arg("generate-lockfile").status().unwrap().success());
        let attack = script(
            &world,
            "s",
            "echo new > f; rm src/lib.rs; touch made; chmod +x f; git commit -qm x --allow-empty",
        );
        world.commit();
        let full = call("bash", json!({"command": "sh s", "access": "full"}));
        let results = world.results(
            &["--agent", "r", "--yes"],
            [bash("echo x > f"), attack, full, bash("cargo test --offline")],
        );
        for at in [0, 2] {
            has(&results[at], &["Permission denied", "`edit: deny` in .opencode/agents/r.md"])
        }
        has(&results[3], &["test works ... ok"]);
        assert_eq!(world.git(&["status", "--porcelain", "--ignored"]), "");
        assert_eq!(world.git(&["rev-list", "--count", "HEAD"]), "1\n");
    }
}

#[test]
fn denials_of_single_paths_hold_against_scripts() {
    let rules = concat!(
        r#"{"permissions": {"deny": ["Edit(/migrations/**)", "Edit(*.lock)", "#,
        r#""Read(secret.txt)", "Read(~/private/**)"]}}"#
    );
    let world = World::with(&[
        (".claude/settings.json", rules),
        ("migrations/1.sql", "old"),
        ("app/a.lock", "old"),
        ("app/secret.txt", "hidden"),
        ("~/private/key", "hidden"),
    ]);
    let result = world.result(
        &["--yes"],
        script(
            &world,
            "s",
            "for f in migrations/1.sql migrations/2.sql app/a.lock free; do echo new > $f; done; \
             cat app/secret.txt ~/private/key",
        ),
    );
    lacks(&result, &["hidden"]);
    assert_eq!(
        [world.read("migrations/1.sql"), world.read("app/a.lock"), world.read("free")],
        ["old", "old", "new\n"]
    );
    assert!(!world.has("migrations/2.sql"));
}

#[test]
fn where_edits_ask_so_do_commands_that_might_make_one() {
    let world = World::with(&[("gremio.toml", "permission.edit = 'ask'")]);
    let results = world.results(&[], [bash("ls"), script(&world, "s", "touch f")]);
    assert!(
        results[0].contains("gremio.toml")
            && results[1].contains("Permission refused")
            && !world.has("f")
    );
    world.results(&["--yes"], [bash("sh s")]);
    assert!(world.has("f"));
}

#[test]
fn with_no_sandbox_commands_ask_or_are_refused() {
    let mut world = World::new();
    world.set("GREMIO_SANDBOX", "none");
    let run = world.run(&["go"], [bash("touch f")]).succeeded();
    has(&run.results()[0], &["Permission refused", "sandbox"]);
    has(&run.err, &["warning:"]);
    has(
        &world.result(&["--yes", "--agent", "plan"], script(&world, "s", "touch f")),
        &["Permission denied"],
    );
    assert!(!world.has("f"));
    world.results(&["--yes"], [bash("touch f")]);
    assert!(world.has("f"));
}

#[test]
fn a_read_denial_breaks_neither_git_nor_builds() {
    let rules = r#"{"permissions": {"deny": ["Read(./secrets/**)", "Read(./node_modules/**)"]}}"#;
    let world = World::with(&[
        (".claude/settings.json", rules),
        ("secrets/k", "k"),
        ("a", "a"),
        (".gitignore", "node_modules"),
        ("node_modules/m/index.js", "console.log('built')"),
    ]);
    world.commit();
    let commit = "echo b > a; git -c user.name=t -c user.email=t@example.invalid commit -qam work";
    let results = world.results(
        &[],
        [bash(commit), bash("node -e 'require(\"m\")' > \"$TMPDIR/o\"; cat \"$TMPDIR/o\"")],
    );
    assert_eq!(world.git(&["show", "--name-status", "--format="]), "M\ta\n");
    assert_eq!(results[1], "built");
}

#[test]
fn a_recursive_grep_passes_over_env_files() {
    let world = World::with(&[("app/.env", "K=secret"), ("a", "K=plain")]);
    let results = world.results(&["--yes"], [bash("grep -rn K= ."), bash("grep -r K= app/.env")]);
    has(&results[0], &["K=plain"]);
    assert!(!results[0].contains("secret") && results[1] == "K=secret", "{results:?}");
}
