//! Each bad input gives a message naming its cause, and the rest goes on.

use crate::world::*;

#[test]
fn bad_skills_cost_only_themselves() {
    let world = World::with(&[
        (".agents/skills/good/SKILL.md", &definition("good", "")),
        (
            ".agents/skills/repaired/SKILL.md",
            "---\nname: repaired\ndescription: \"never closed\nargument-hint: [a] [b]\n---\nText.",
        ),
        (".agents/skills/open/SKILL.md", "---\ndescription: d\nText."),
        (
            ".agents/skills/unsure/SKILL.md",
            "---\ndescription: d\ndisable-model-invocation: true\n\
             disable-model-invocation: false\n---\nText.",
        ),
        (".agents/skills/empty/SKILL.md", ""),
        (".agents/skills/huge/SKILL.md", &(definition("huge", "") + &"x".repeat(50 << 20))),
        (".agents/skills/binary/SKILL.md", "\0\u{1}\u{2}"),
        (
            ".agents/skills/nested/SKILL.md",
            &format!("---\ndescription: d\nx: {}\n---\nText.", "[".repeat(30_000)),
        ),
    ]);
    let levels: String =
        (1..30).map(|n| format!("a{n}: &a{n} [*a{m}, *a{m}, *a{m}]\n", m = n - 1)).collect();
    world.write(
        ".agents/skills/bomb/SKILL.md",
        format!("---\ndescription: d\na0: &a0 x\n{levels}---\nText."),
    );
    world.link(".agents/skills/one", "two");
    world.link(".agents/skills/two", "one");
    world.link(".agents/skills/zero/SKILL.md", "/dev/zero");
    let list = world.list();
    assert_eq!(names(&list, "skills"), ["bomb", "good", "nested", "repaired"]);
    assert_eq!(named(&list, "skills", "repaired")["description"], "never closed");
    let run = world.run(&["use @huge"], [load("huge"), load("good")]).succeeded();
    let causes = [
        "open/SKILL.md:1: the frontmatter never ends",
        "unsure/SKILL.md:4: the frontmatter is not valid YAML",
        "empty/SKILL.md:1: has no instructions",
        "huge/SKILL.md:1: is too large: 50.0 MiB, and the limit is 512 KiB",
        "binary/SKILL.md:1: is a binary file",
        "one:1: is a symlink loop",
        "zero/SKILL.md:1:",
        "`@huge` did not load",
    ];
    has(&run.err, &causes);
    has(&run.last(), &["did not load", "Body of good."]);
    assert!(run.last().len() < 10_000);
}

#[test]
fn malformed_calls_are_explained_to_the_model() {
    let calls = [
        call("read", json!("{\"path\": ")),
        call("read", json!("[1]")),
        call("read", json!({})),
        call("read", json!({"path": 3})),
        call("bash", json!({"command": "ls", "timeout": "soon"})),
        call("teleport", json!({})),
        call("read", json!("[".repeat(100_000))),
        read("a\0b"),
    ];
    let results = World::new().results(&[], calls);
    let causes = [
        "not valid JSON",
        "must be a JSON object",
        "`path` is missing",
        "`path` must be a string",
        "`timeout` must be a number",
        "Unknown tool `teleport`. The tools are: read,",
        "recursion limit",
        "NUL",
    ];
    for (result, cause) in results.iter().zip(causes) {
        has(result, &[cause]);
    }
}

#[test]
fn two_hundred_megabytes_of_output_fit_in_a_small_memory_limit() {
    let world = World::new();
    let server = Server::script([
        bash("echo first; head -c 200000000 /dev/zero | tr '\\0' x; echo; echo last"),
        say("done"),
    ]);
    let mut command = world.program("sh");
    command
        .args(["-c", "ulimit -d 100000; exec \"$0\" run go", BINARY])
        .envs([("GREMIO_MODEL", "openai-compatible/mock"), ("GREMIO_BASE_URL", &server.url())]);
    let result =
        Run::of(command.output().unwrap()).succeeded().seen_by(&server).results().remove(0);
    assert!(result.starts_with("first\n") && result.ends_with("\nlast") && result.len() < 31_000);
    has(&result, &["output truncated: 190.7 MiB"]);
}

#[test]
fn bad_settings_stop_a_run_and_name_the_line() {
    for (text, cause) in [
        (
            "model = 'a'\nmax_steps = 'many'",
            "gremio.toml:2: `max_steps` is \"many\"; set it to a whole number",
        ),
        ("\n\nmodel = ", "gremio.toml:3: is not valid TOML"),
    ] {
        let run = World::with(&[("gremio.toml", text)]).run(&["go"], []).exited(2);
        assert_eq!(run.err.matches(cause).count(), 1, "{}", run.err);
    }
    has(
        &World::with(&[("gremio.toml", "max_step = 3")]).run(&["go"], []).succeeded().err,
        &["did you mean `max_steps`"],
    );
    let mut world = World::new();
    has(
        &world.run(&["--model", "antropic/x", "go"], []).exited(2).err,
        &["did you mean `anthropic`"],
    );
    world.set("GREMIO_CONTEXT_WINDOW", "big");
    has(&world.run(&["go"], []).exited(2).err, &["GREMIO_CONTEXT_WINDOW is `big`"]);
}
