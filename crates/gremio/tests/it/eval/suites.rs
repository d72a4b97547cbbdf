//! Reading suites, and choosing which of them run.

use super::*;

#[test]
fn a_malformed_suite_is_refused_by_entry_before_any_model_call() {
    let check = |check: Value| json!({"prompt": "a", "checks": [check]});
    let tasks = [
        (json!("text"), "is not an object"),
        (json!({"assertions": ["a"]}), "`prompt` is missing"),
        (json!({"prompt": 3, "assertions": ["a"]}), "write it as text"),
        (json!({"prompt": "a"}), "nothing could fail it"),
        (json!({"prompt": "a", "asertions": ["a"]}), "did you mean `assertions`"),
        (json!({"id": "good", "prompt": "a", "assertions": ["a"]}), "an earlier entry has the id"),
        (
            json!({"prompt": "a", "assertions": ["a"], "files": ["evals/gone.csv"]}),
            "`evals/gone.csv` is not in",
        ),
        (
            json!({"prompt": "a", "assertions": ["a"], "files": ["../../../README.md"]}),
            "no path inside",
        ),
        (
            json!({"prompt": "a", "assertions": ["a"], "files": ["evals/evals.json"]}),
            "holds the expected answers",
        ),
        (
            json!({"prompt": "a", "assertions": ["a"], "files": ["evals/out"]}),
            "a link out of its folder",
        ),
        (json!({"prompt": "/gone", "assertions": ["a"]}), "gone"),
        (json!({"prompt": "a", "until": "revisor"}), "no agent `revisor`"),
        (
            check(json!({"file": "a", "contain": "b"})),
            "item 1 of `checks`: `contain` is no key here; did you mean `contains`",
        ),
        (check(json!({"file": "a", "matches": "("})), "no regular expression"),
        (check(json!({"file": "a", "command": "b"})), "one check each"),
        (check(json!({"skill_loaded": "greting"})), "did you mean `greeting`"),
        (check(json!({"max_tokens": -1})), "whole number"),
    ];
    let triggers = [
        (json!({"query": "a"}), "`should_trigger` is missing"),
        (json!({"query": "a", "should_trigger": "maybe"}), "true or false"),
    ];
    let reviews = [
        (json!({"file": "README.md"}), "`faults` is missing"),
        (
            json!({"file": "README.md", "faults": [{"line": 9.0, "severity": 1}]}),
            "line 9 does not exist",
        ),
    ];
    let server = model(greet);
    for (file, entries) in
        [("evals.json", &tasks[..]), ("triggers.json", &triggers), ("reviews.json", &reviews)]
    {
        let good = json!({
            "id": "good",
            "prompt": "a",
            "assertions": ["a"],
            "should_trigger": true,
            "file": "README.md",
            "faults": [],
        });
        let lines: Vec<String> = [&good]
            .into_iter()
            .chain(entries.iter().map(|(entry, _)| entry))
            .map(Value::to_string)
            .collect();
        let world = world(file, json!([]));
        world.write(&format!("{SKILL}/evals/{file}"), format!("[\n{}\n]", lines.join(",\n")));
        world.link(&format!("{SKILL}/evals/out"), world.path("~/"));
        let run = world.eval(&server, &[]).exited(2);
        for (number, (_, cause)) in (2..).zip(entries) {
            let start = format!("{SKILL}/evals/{file}:{}: entry {number}", number + 1);
            has(
                run.err.lines().find(|line| line.contains(&start)).unwrap_or(&run.err),
                &[&start, cause],
            );
        }
    }
    let whole = [
        ("{\n\"evals\": [}", ":2: it is not valid JSON"),
        ("", "no list of cases"),
        ("[]", "has no cases"),
        (&"[".repeat(100_000), "nesting"),
        (&" ".repeat(9 << 20), "the limit is 8.0 MiB"),
    ];
    for (text, cause) in whole {
        let world = greetings(1);
        world.write("evals/evals.json", text);
        has(&world.eval(&server, &[]).exited(2).err, &["evals/evals.json", cause]);
    }
    assert!(server.received().is_empty());
}

#[test]
fn a_suite_as_people_save_it_gives_the_same_result() {
    let clean = "[\n{\"query\": \"greet señora\", \"should_trigger\": true},\n\
        {\"query\": \"fix it\", \"should_trigger\": false}\n]";
    let utf16: Vec<u8> =
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let spellings = [
        ("evals/triggers.json", clean.as_bytes().to_vec()),
        ("evals/triggers.json", format!("\u{feff}{}", clean.replace('\n', "\r\n")).into()),
        ("evals/triggers.json", utf16),
        (
            "evals/Triggers.JSON",
            clean.replace("should_trigger", "shouldTrigger").replace("true", "\"Sí\"").into(),
        ),
        (
            "Evals/triggers.json",
            format!("// Mine\n{{\"queries\": {}}}", clean.replace("false}", "false},")).into(),
        ),
    ];
    let scores = spellings.map(|(file, bytes)| {
        let world = World::new();
        world.skill("greeting", "Writes greetings. Use when asked to greet someone.", RULE);
        world.write(&format!("{SKILL}/{file}"), bytes);
        world.gremio(&["eval", "--offline", "--json"]).succeeded().json()["suites"][0]["variants"]
            .clone()
    });
    assert!(scores.iter().all(|score| *score == scores[0]));
    assert_eq!(scores[0][0]["passed"], 2);
}

#[test]
fn no_mutation_of_a_suite_crashes_its_reader() {
    let suite = json!({
        "threshold": 0.5,
        "evals": [
            {
                "id": 1,
                "prompt": "a",
                "turns": ["b"],
                "files": [{"path": "a", "content": "b"}],
                "max_rounds": 2,
                "assertions": [
                    "a",
                    {"file": "*.a", "matches": "a+"},
                    {"answer": {"contains": ["é"]}},
                    {"command": "a", "status": 1},
                ],
            },
        ],
    });
    let values = [
        json!(null),
        json!(-1),
        json!(1e300),
        json!(""),
        json!("../é\0["),
        json!([]),
        json!([[{}]]),
        json!({"": {}}),
        json!(true),
    ];
    let world = greetings(1);
    let mut random = fastrand::Rng::with_seed(8);
    for number in 0..300 {
        let mut mutant = suite.clone();
        let mut at = &mut mutant;
        while random.u8(..6) > 0 && (at.as_object().is_some() || at.as_array().is_some()) {
            let inner: Vec<&mut Value> = match at {
                Value::Object(map) => map.values_mut().collect(),
                other => other.as_array_mut().unwrap().iter_mut().collect(),
            };
            let pick = random.usize(..inner.len());
            at = inner.into_iter().nth(pick).unwrap();
        }
        *at = values[random.usize(..values.len())].clone();
        world.write(&format!("evals/{number}/evals.json"), mutant.to_string());
    }
    let run = world.eval(&model(greet), &[]).exited(2);
    assert!(
        run.err
            .lines()
            .take(20)
            .all(|line| line.starts_with("error: evals/") && line.contains("evals.json:1: ")),
        "{}",
        run.err
    );
}

#[test]
fn a_path_or_a_name_chooses_the_suites() {
    let triggers = r#"[{"query": "zzz", "should_trigger": false}]"#;
    let world = World::with(&[
        (".agents/skills/one/evals/triggers.json", triggers),
        ("evals/two/triggers.json", triggers),
        (".agents/agents/three/AGENT.md", &definition("three", "")),
        (".agents/agents/three/evals/triggers.json", triggers),
        ("web/.claude/skills/four/SKILL.md", &definition("four", "")),
        ("web/.claude/skills/four/evals/triggers.json", triggers),
    ]);
    for name in ["one", "two", "five"] {
        world.skill(name, "About things.", "Body.");
    }
    let chosen = |path: &[&str]| {
        let report =
            world.gremio(&[&["eval", "--offline", "--json"], path].concat()).succeeded().json();
        report["suites"]
            .as_array()
            .unwrap()
            .iter()
            .map(|suite| suite["name"].as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(chosen(&[]), "four one three two");
    let paths = [
        ("two", "two"),
        ("web", "four"),
        (".agents", "one three"),
        ("evals", "two"),
        ("evals/two", "two"),
        (".agents/skills/one/SKILL.md", "one"),
        (".agents/skills/one/evals/triggers.json", "one"),
    ];
    for (path, names) in &paths {
        assert_eq!(chosen(&[path]), *names, "{path}");
    }
    has(&world.gremio(&["eval", "five"]).exited(2).err, &["gremio eval init"]);
    has(&world.gremio(&["eval", "thre"]).exited(2).err, &["did you mean `three`"]);
}
