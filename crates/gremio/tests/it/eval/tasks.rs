//! Task suites, their exact checks and their judges.

use super::*;

fn one(case: Value) -> World {
    world("evals.json", json!([case]))
}

fn is_judge(seen: &Seen) -> bool {
    seen.has("You grade the work")
}

fn opinion(passed: bool, evidence: &str) -> Response {
    say(&format!(
        "```json\n{}\n```",
        json!({"evidence": evidence, "reason": "So it is.", "passed": passed})
    ))
}

#[test]
fn an_agentskills_suite_runs_unchanged_and_gives_its_result_files() {
    let case = json!({
        "id": 1,
        "prompt": "greet the guests in my list",
        "expected_output": "A greeting.",
        "files": ["evals/files/guests.csv"],
        "assertions": ["The greeting is in Spanish", "It says that it is done"],
    });
    let world = world("evals.json", json!({"skill_name": "greeting", "evals": [case]}));
    world.write(&format!("{SKILL}/evals/files/guests.csv"), "name\nguest\n");
    let server = model(|seen| {
        if is_judge(seen) && seen.asked.ends_with("is done") {
            opinion(true, "Greeted.")
        } else if is_judge(seen) {
            opinion(seen.has("BUENAS"), if seen.has("BUENAS") { "BUENAS" } else { "hello" })
        } else if seen.results.is_empty() && !seen.has("- greeting:") {
            read("evals/files/guests.csv")
        } else {
            greet(seen)
        }
    });
    let run = world.eval(&server, &["--out", "../out", "-j1"]).succeeded();
    has(&run.shown(0), &["Input files: evals/files/guests.csv"]);
    has(
        &run.out,
        &["with_skill", "without_skill", "Model-judged: 4 checks", "Too few runs to tell"],
    );

    let grading = world.stored("greeting/eval-1/without_skill/grading.json");
    assert_eq!(grading["summary"], json!({"passed": 1, "failed": 1, "total": 2, "pass_rate": 0.5}));
    let first = json!({
        "text": "The greeting is in Spanish",
        "passed": false,
        "evidence": "“hello” So it is.",
        "model_judged": true,
        "judge": "openai-compatible/mock",
    });
    assert_eq!(grading["assertion_results"][0], first);
    // The judge's tokens do not count towards the skill's.
    assert_eq!(world.stored("greeting/eval-1/with_skill/timing.json")["total_tokens"], 330);
    assert_eq!(world.read("../out/greeting/eval-1/with_skill/outputs/out.txt"), "BUENAS");
    has(&world.stored("greeting/eval-1/without_skill/trial.json").to_string(), &["guest"]);
    let summary = &world.stored("greeting/benchmark.json")["run_summary"];
    assert_eq!(summary["with_skill"]["pass_rate"], json!({"mean": 1.0, "stddev": 0.0}));
    assert_eq!(summary["delta"]["pass_rate"], json!(0.5));
    assert_eq!(summary["delta"]["tokens"], json!(0.0));
}

#[test]
fn each_exact_check_can_pass_and_can_fail() {
    let pairs = [
        (json!({"command": "test -f out.txt"}), json!({"command": "test -f other.txt"})),
        (
            json!({"command": "echo a; exit 3", "status": 3, "contains": "a"}),
            json!({"command": "echo a", "contains": "b"}),
        ),
        (
            json!({"file": "out.txt", "contains": ["BUE", "NAS"]}),
            json!({"file": "out.txt", "contains": ["BUE", "NOS"]}),
        ),
        (
            json!({"file": "*.txt", "matches": "^B.+S$"}),
            json!({"file": "*.txt", "not_matches": "^B"}),
        ),
        (json!({"file": "out.txt", "equals": "BUENAS"}), json!({"file": "gone.txt", "lacks": "x"})),
        (json!({"file": "gone.txt", "exists": false}), json!({"file": "out.txt", "exists": false})),
        (json!({"unchanged": "README.md"}), json!({"unchanged": "**/*.txt"})),
        (json!({"answer": "Greeted"}), json!({"answer": {"lacks": "Greeted"}})),
        (json!({"skill_loaded": "greeting"}), json!({"skill_not_loaded": "greeting"})),
        (
            json!({"tool_used": "Write", "with": "^out\\.txt$"}),
            json!({"tool_used": "write", "with": "other"}),
        ),
        (json!({"tool_not_used": "bash"}), json!({"tool_not_used": "write"})),
        (json!({"max_tokens": 330}), json!({"max_tokens": 329})),
    ];
    let checks: Vec<&Value> = pairs.iter().flat_map(|(good, bad)| [good, bad]).collect();
    let world = one(json!({"prompt": "greet", "expected_output": "Not judged.", "checks": checks}));
    let server = model(greet);
    world.score(&server, 1);
    assert_eq!(world.rulings("1"), [true, false].repeat(pairs.len()));
    has(
        &world.read("../out/greeting/eval-1/with_skill/grading.json"),
        &["no file matches gone.txt"],
    );
    assert_eq!(server.received().len(), 3);
}

#[test]
fn a_judge_must_quote_the_work_and_one_that_cannot_be_read_is_an_error() {
    let world = one(json!({"prompt": "greet INVENTED", "assertions": ["first", "second"]}));
    let server = model(|seen| {
        if !is_judge(seen) {
            greet(seen)
        } else if seen.has("Assertion: first") && seen.has("not in the work") {
            opinion(true, "BUENAS")
        } else {
            // A quotation from the task does not count as one from the work.
            opinion(true, "greet INVENTED")
        }
    });
    let suite = world.score(&server, 1);
    assert_eq!(world.rulings("1"), [true, false]);
    has(
        suite["variants"][0]["cases"][0]["reason"].as_str().unwrap(),
        &["evidence is not in the work"],
    );

    let suite = world
        .score(&model(|seen| if is_judge(seen) { say("Looks fine!") } else { greet(seen) }), 3);
    assert_eq!(counts(&suite), vec![("with_skill", 0, 0)]);
    assert_eq!(suite["variants"][0]["errors"], json!(1));
}

#[test]
fn a_pass_fail_agent_can_judge_and_sees_the_files() {
    let case = json!({
        "prompt": "greet",
        "assertions": ["It is polite", {"agent": "critic", "prompt": "Is it short?"}],
    });
    let world = world("evals.json", json!({"judge": "critic", "evals": [case]}));
    world.write(".opencode/agents/critic.md", definition("critic", "mode: subagent"));
    let server = model(|seen| {
        if !seen.has("Body of critic.") {
            return greet(seen);
        }
        match seen.results.last() {
            None => read("out.txt"),
            Some(page) if page.contains("BUENAS") && seen.has("It is polite") => say("PASS"),
            Some(_) => say("FAIL\nout.txt:1-1:too long"),
        }
    });
    assert_eq!(world.score(&server, 1)["model_judged_checks"], 2);
    assert_eq!(world.rulings("1"), [true, false]);
    has(
        &world.stored("greeting/eval-1/with_skill/grading.json").to_string(),
        &[r#""judge":"critic""#, "too long"],
    );
}

#[test]
fn a_directed_script_keeps_one_thread_and_a_loop_starts_a_fresh_one_each_round() {
    let directed = json!({
        "id": "directed",
        "turns": ["first", "second"],
        "checks": [{"answer": "I recall first"}],
    });
    let looped = |id, rounds| {
        json!({
            "id": id,
            "prompt": "count",
            "until": "test $(wc -l < n.txt) -ge 3",
            "max_rounds": rounds,
        })
    };
    let world = world("evals.json", json!([directed, looped("enough", 3), looped("short", 2)]));
    let server = model(|seen| match (&seen.asked[..5], seen.results.len()) {
        ("secon", _) if seen.has("Noted.") => say("I recall first"),
        ("count", 0) => bash("echo line >> n.txt"),
        _ => say("Noted."),
    });
    assert_eq!(counts(&world.score(&server, 1)), [("with_skill", 2, 1)]);
    assert_eq!(
        [world.rulings("directed"), world.rulings("enough"), world.rulings("short")],
        [[true], [true], [false]]
    );
    let again = server
        .received()
        .iter()
        .filter(|request| request.body.contains("An earlier attempt"))
        .count();
    assert_eq!(again, 2 * (2 + 1));
}

#[test]
fn setup_and_inputs_come_before_the_work_and_check_files_after_it() {
    let case = json!({
        "prompt": "go",
        "setup": "cat src/in.txt note.txt > built.txt",
        "remove": ["README.md"],
        "files": [
            {"from": "evals/in.txt", "to": "src/in.txt"},
            {"path": "note.txt", "content": "note\n"},
        ],
        "check_files": [{"from": "evals/test.sh", "to": "test.sh"}],
        "checks": [
            {"command": "sh test.sh"},
            {"answer": {"contains": "built.txt", "lacks": ["test.sh", "README"]}},
        ],
    });
    let world = one(case);
    world.write(&format!("{SKILL}/evals/in.txt"), "input\n");
    world.write(
        &format!("{SKILL}/evals/test.sh"),
        "grep -q input built.txt && grep -q more built.txt",
    );
    let server = model(|seen| {
        seen.results.first().map_or(bash("ls; echo more >> built.txt"), |result| say(result))
    });
    world.score(&server, 0);
    let changes = world.stored("greeting/eval-1/with_skill/trial.json")["changes"].clone();
    assert_eq!(
        changes,
        json!([
            {
                "path": "built.txt",
                "fate": "changed",
                "bytes": 16,
                "patch": "@@ -1,2 +1,3 @@\n input\n note\n+more\n",
            },
        ])
    );
}

#[test]
fn an_agent_that_cannot_finish_fails_and_a_setup_that_cannot_is_an_error() {
    let mut world = one(json!({"prompt": "go", "checks": [{"file": "README.md"}]}));
    world.set("GREMIO_MAX_STEPS", "2");
    let suite = world.score(&model(|seen| bash(&format!("echo {}", seen.results.len()))), 1);
    has(&suite.to_string(), &["The agent finishes", "step limit"]);
    let slow = world.eval(&model(|_| bash("sleep 600")), &["--timeout", "3", "--compare", "none"]);
    has(&slow.out, &["it took over 3 s"]);

    let world = one(
        json!({"prompt": "go", "setup": "echo broken; false", "checks": [{"file": "README.md"}]}),
    );
    let run = world.eval(&model(greet), &[]).exited(3);
    has(&run.out, &["the setup command", "broken"]);
    assert!(run.requests.is_empty());
}
