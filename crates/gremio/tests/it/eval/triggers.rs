//! Trigger suites: whether a model loads a skill when it should.

use super::*;

fn world(yes: &[&str], no: &[&str]) -> World {
    let entry = |should| move |query| json!({"query": query, "should_trigger": should});
    let all: Vec<Value> = yes.iter().map(entry(true)).chain(no.iter().map(entry(false))).collect();
    let world = super::world("triggers.json", all.into());
    world.skill("invoices", "Builds invoices. Use when asked to bill a customer.", "Bill.");
    world
}

#[test]
fn it_reports_precision_recall_and_what_was_taken_instead() {
    let world =
        world(&["greet one", "greet two", "welcome three"], &["bill four", "greet the bill"]);
    let server =
        model(|seen| load(if seen.asked.starts_with("greet") { "greeting" } else { "invoices" }));
    let run = world.eval(&server, &["--json"]).exited(1);
    let triggers = &run.json()["suites"][0]["variants"][0]["triggers"];
    assert_eq!(
        *triggers,
        json!({
            "precision": 2.0 / 3.0,
            "recall": 2.0 / 3.0,
            "specificity": 0.5,
            "taken_instead": {"invoices": 3},
        })
    );
    // Each query runs three times, and each run stops once the model has chosen.
    assert_eq!(run.requests.len(), 15);
    has(&run.shown(0), &["- greeting:", "- invoices:"]);
    has(
        &world.eval(&server, &[]).out,
        &[
            "FAIL greeting: triggers",
            "Taken instead: invoices (3)",
            "welcome three",
            "recall is 67%",
        ],
    );
}

#[test]
fn a_skill_that_never_fires_and_one_that_always_does_each_fail_however_the_queries_are_split() {
    let many = ["a", "b", "c", "d", "e", "f", "g", "h", "i"];
    let never = world(&["greet"], &many).eval(&model(|_| say("No.")), &["--runs", "1"]).exited(1);
    has(&never.out, &["9/10", "its recall is 0%"]);
    let always =
        world(&many, &["bill"]).eval(&model(|_| load("greeting")), &["--runs", "1"]).exited(1);
    has(&always.out, &["9/10", "it leaves alone 0%"]);
}

#[test]
fn a_model_may_look_around_first_but_not_for_ever_and_not_write() {
    let world = world(&["look", "file"], &["wander", "write"]);
    let server = model(|seen| match (&seen.asked[..4], seen.results.len()) {
        ("look", 2) => load("Greeting"),
        ("file", _) => read(".agents/skills/greeting/SKILL.md"),
        ("writ", _) => write("a.txt", ""),
        (_, step) => bash(&format!("echo {step}")),
    });
    assert_eq!(world.eval(&server, &["--runs", "1"]).succeeded().requests.len(), 3 + 1 + 3 + 1);
}

#[test]
fn a_skill_that_is_loaded_unasked_has_fired_with_no_request() {
    let mut world = world(&["write a greeting to greet someone"], &[]);
    world.set("GREMIO_AUTO_LOAD", "1");
    assert!(world.eval(&model(|_| say("No.")), &[]).succeeded().requests.is_empty());
}

#[test]
fn an_agent_fires_when_it_is_called_and_does_not_run() {
    let world = World::with(&[
        (".opencode/agents/auditor.md", &definition("auditor", "mode: subagent")),
        (
            "evals/triggers.json",
            r#"[{"query": "audit", "should_trigger": true, "agent": "auditor"}]"#,
        ),
    ]);
    let run = world.eval(&model(|_| task("auditor", "go")), &["--runs", "1"]).succeeded();
    assert_eq!(run.requests.len(), 1);
    has(&run.out, &["PASS auditor: triggers"]);
}

#[test]
fn offline_scores_the_matcher_with_no_model_and_leaves_out_tasks() {
    let world = world(
        &["write a greeting for the team", "greet someone"],
        &["bill a customer", "fix the parser"],
    );
    world.write(
        &format!("{SKILL}/evals/evals.json"),
        r#"{"evals": [{"prompt": "a", "assertions": ["b"]}]}"#,
    );
    let run = world.gremio(&["eval", "--offline"]).succeeded();
    has(&run.out, &["PASS greeting: triggers", "4/4", "on matcher"]);
    has(&run.err, &["1 suite of tasks or reviews left out"]);

    world.commit();
    world.skill("greeting", "Things.", "Stuff.");
    world.skill("welcome", "Writes greetings. Use when asked to greet someone.", "Wave.");
    let suite = &world.gremio(&["eval", "--offline", "--json"]).exited(1).json()["suites"][0];
    assert!(suite["variants"][0]["triggers"]["taken_instead"]["welcome"].as_u64() > Some(0));
    std::fs::remove_dir_all(world.path(".agents/skills/welcome")).unwrap();
    let against = world.gremio(&["eval", "--offline", "--json", "--against", "HEAD"]);
    assert_eq!(counts(&against.json()["suites"][0])[1], ("old_skill", 4, 0));
}
