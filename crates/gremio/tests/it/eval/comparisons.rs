//! Comparing variants, such as a run with a skill and one without it.

use super::*;

#[test]
fn a_skill_that_helps_passes_and_few_runs_are_said_to_be_too_few() {
    let world = greetings(3);
    let server = model(greet);
    has(
        &world.eval(&server, &[]).succeeded().out,
        &["Too few runs to tell with_skill from without_skill", "won 3 and lost 0"],
    );
    let suite = &world.eval(&server, &["--json", "--runs", "2"]).succeeded().json()["suites"][0];
    assert_eq!(counts(suite), [("with_skill", 6, 0), ("without_skill", 0, 6)]);
    let comparison = &suite["comparisons"][0];
    assert_eq!(comparison["finding"], json!("better"));
    assert_eq!(comparison["pass_rate"], json!(1.0));
    // Loading the skill takes one more request, and its text stays in the thread.
    assert_eq!(comparison["tokens"]["mean"], 110.0);
    assert!(suite["variants"][0]["tokens_left"]["mean"].as_f64().unwrap() > 0.0);
    assert!((suite["variants"][0]["interval"][0].as_f64().unwrap() - 0.61).abs() < 0.001);
}

#[test]
fn a_harmful_skill_fails_whatever_the_threshold() {
    let case = json!({
        "prompt": "greet",
        "checks": [{"file": "out.txt", "contains": "hello"}, {"skill_loaded": "greeting"}],
    });
    let run = world("evals.json", json!([case]))
        .eval(&model(greet), &["--runs", "6", "--threshold", "0"])
        .exited(1);
    has(&run.out, &["with_skill does worse than without_skill", "the skill does harm"]);
}

#[test]
fn without_the_skill_no_copy_of_it_is_left() {
    let world = world(
        "evals.json",
        json!([{"prompt": "look", "checks": [{"answer": {"lacks": "BUENAS"}}]}]),
    );
    world.commit();
    world.gremio(&["export", "--to", "claude"]).succeeded();
    world.skill("~/greeting", "The user's own.", RULE);
    world.link(".opencode/skills/greeting", "../../.agents/skills/greeting");
    let look = "git status --short; git log -p; grep -R --exclude-dir=.git greet . ~/.agents";
    world.write("look.sh", look);
    let server =
        model(|seen| seen.results.first().map_or(bash("sh look.sh"), |result| say(result)));
    let run = world.eval(&server, &["--json", "-j1", "--runs", "2"]).exited(1);
    assert_eq!(run.json()["suites"].as_array().unwrap().len(), 1);
    assert_eq!(counts(&run.json()["suites"][0]), [("with_skill", 0, 2), ("without_skill", 2, 0)]);
    assert_eq!(run.shown(3), run.shown(7));
    lacks(&run.shown(2), &["greeting"]);
}

#[test]
fn a_users_skill_and_one_that_is_not_installed_are_tried_in_this_project() {
    for folder in ["~/.claude/skills/greeting", "../elsewhere/greeting"] {
        let world = greetings(1);
        std::fs::create_dir_all(world.path(folder)).unwrap();
        std::fs::rename(world.path(SKILL), world.path(folder)).unwrap();
        let run = world.eval(&model(greet), &["--json", &world.text_path(folder)]).succeeded();
        assert_eq!(
            counts(&run.json()["suites"][0]),
            [("with_skill", 1, 0), ("without_skill", 0, 1)]
        );
    }
}

#[test]
fn this_version_is_compared_with_a_revision() {
    let world = greetings(1);
    world.commit();
    world.skill("greeting", "Writes greetings.", "Always greet with HEY.");
    let server = model(greet);
    let run = world
        .eval(&server, &["--against", "HEAD", "--runs", "6", "--threshold", "0", "--json"])
        .exited(1);
    assert_eq!(counts(&run.json()["suites"][0]), [("with_skill", 0, 6), ("old_skill", 6, 0)]);
    has(&run.out, &["worse than its earlier revision"]);
    let before = server.received().len();
    has(&world.eval(&server, &["--against", "nowhere"]).exited(2).err, &["no revision `nowhere`"]);
    assert_eq!(server.received().len(), before);
}

#[test]
fn one_model_is_compared_with_another() {
    let server = Server::with(|received| {
        if received.json()["model"] == "wise" && !received.body.contains("out.txt") {
            write("out.txt", "BUENAS")
        } else {
            say("Done.")
        }
    });
    let run = greetings(2)
        .eval(&server, &["--json", "-m", "openai-compatible/wise", "-m", "openai-compatible/idle"])
        .succeeded();
    assert_eq!(
        counts(&run.json()["suites"][0]),
        [("with_skill", 2, 0), ("openai-compatible/idle", 0, 2)]
    );
}

#[test]
fn the_same_text_is_delivered_in_five_ways() {
    let world = greetings(1);
    world.write("AGENTS.md", "Be brief.\n");
    world.write(&format!("{SKILL}/words.txt"), "more words");
    let server = model(|seen| match seen.results.len() {
        _ if seen.has(RULE) => greet(seen),
        0 if seen.has("- greeting:") && !seen.has("load it with") => task("greeting", "do it"),
        0 if !seen.has("- greeting") => call("skill_search", json!({"query": "greet"})),
        0 | 1 if seen.has("docs/greeting") => load("docs/greeting"),
        0 => load("greeting"),
        _ => say("Done."),
    });
    let run =
        world.eval(&server, &["--json", "--compare", "all", "-j1", "--out", "../out"]).succeeded();
    let passed =
        ["with_skill", "without_skill", "as_subagent", "as_reference", "in_agents_md", "as_doc"]
            .map(|name| {
                (name, u64::from(name != "without_skill"), u64::from(name == "without_skill"))
            });
    assert_eq!(counts(&run.json()["suites"][0]), passed);
    let trial = |variant| {
        world.stored(&format!("greeting/eval-1/{variant}/trial.json"))["transcript"].to_string()
    };
    has(&trial("as_subagent"), &["The subagent greeting starts"]);
    has(&trial("as_reference"), &["@doc:docs/greeting", "Loaded the skill docs/greeting"]);
    has(&trial("as_doc"), &["Loaded the skill docs/greeting"]);
    lacks(&(trial("in_agents_md") + &trial("as_reference")), &["skill {"]);
    let system = run
        .requests
        .iter()
        .map(|request| texts(request, Some("system")).concat())
        .find(|system| system.contains("Be brief.\n\nAlways"));
    has(&system.unwrap(), &[".agents/files/greeting"]);
}
