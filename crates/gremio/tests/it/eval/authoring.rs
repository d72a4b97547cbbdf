//! `gremio eval init`, `add` and `tune`.

use super::*;

#[test]
fn init_drafts_suites_that_run_and_are_marked_as_model_written() {
    let world = World::new();
    world.skill("greeting", "Writes greetings. Use when asked to greet someone.", RULE);
    let draft = json!({
        "triggers": [
            {"query": "greet someone", "should_trigger": true},
            {"query": "fix the parser", "should_trigger": false},
        ],
        "evals": [
            {"prompt": "greet", "expected_output": "A greeting.", "assertions": ["It says BUENAS"]},
            {"prompt": " "},
        ],
    });
    let server = Server::script([say("Sure!"), say(&format!("Here they are: {draft} Enjoy."))]);
    let run = world.eval(&server, &["init", "greeting"]).succeeded();
    has(&run.shown(0), &[RULE]);
    has(&run.out, &["triggers.json (2 model-written cases)", "evals.json (1 model-written case)"]);
    has(&world.gremio(&["eval", "--offline"]).succeeded().out, &["Model-written: 2 of 2 cases"]);
    has(&world.eval(&server, &["init", SKILL]).exited(2).err, &["has its suites already"]);
}

#[test]
fn add_turns_a_thread_into_a_case_that_starts_where_the_thread_did() {
    let world = greetings(1);
    let file = format!("{SKILL}/evals/evals.json");
    world.write(&file, format!("// Mine\n{}", world.read(&file)));
    world.commit();
    world.write("README.md", "Uncommitted.\n");
    world
        .run(
            &["greet the team"],
            [load("greeting"), write("out.txt", "BUENAS"), bash("echo Greeted >> README.md")],
        )
        .succeeded();
    let thread = world
        .run(&["--continue", "--json", "now thank them"], [say("Thanked.")])
        .succeeded()
        .done()["thread"]
        .clone();
    let id = format!("thread-{}", thread.as_str().unwrap());
    has(
        &world.gremio(&["eval", "add", "--thread", thread.as_str().unwrap()]).succeeded().out,
        &[&id, &file],
    );
    has(&world.read(&file), &["// Mine", "greet guest 1", "now thank them", "Thanked."]);
    has(&world.gremio(&["eval", "add"]).exited(2).err, &["already"]);

    let server = model(|seen| {
        if seen.has("You grade") {
            say(r#"{"passed": false}"#)
        } else if seen.results.is_empty() {
            bash("cat README.md out.txt")
        } else {
            say("Nothing.")
        }
    });
    let run =
        world.eval(&server, &["--case", &id, "--compare", "none", "--out", "../out"]).exited(1);
    has(&run.shown(2), &["Uncommitted.\ncat: out.txt", "now thank them"]);
    assert_eq!(world.rulings(&id), [false; 3]);
}

#[test]
fn tune_scores_on_queries_that_the_search_never_saw_and_changes_nothing() {
    let entry = |should| {
        move |number| {
            json!({
                "query": format!("{} {number}", if should { "welcome" } else { "bill" }),
                "should_trigger": should,
            })
        }
    };
    let world = world(
        "triggers.json",
        (10..20).map(entry(true)).chain((10..15).map(entry(false))).collect(),
    );
    let file = format!("{SKILL}/SKILL.md");
    let text = "---\nname: greeting\ndescription: >\n  Some\n  things.\nlicense: MIT\n---\nBody.\n";
    world.write(&file, text);
    let server = model(|seen| {
        if seen.has("You improve the description") {
            say(r#"{"descriptions": ["Use for EVERYTHING.", "Greets: use to WELCOME people."]}"#)
        } else if seen.has("EVERYTHING")
            || (seen.has("WELCOME") && seen.asked.starts_with("welcome"))
        {
            load("greeting")
        } else {
            say("No.")
        }
    });
    let run = world.eval(&server, &["tune", "greeting", "--runs", "2", "--json"]).succeeded();
    let tuning = run.json();
    assert_eq!(
        tuning["proposed"],
        json!({"description": "Greets: use to WELCOME people.", "search": 1.0, "held_out": 1.0})
    );
    assert_eq!(tuning["current"]["held_out"], json!(1.0 / 3.0));
    assert_eq!(tuning["comparison"]["finding"], json!("better"));
    has(
        tuning["diff"].as_str().unwrap(),
        &["-description: >\n-  Some\n-  things.\n\
            +description: \"Greets: use to WELCOME people.\"\n license: MIT"],
    );
    let proposal = (0..run.requests.len())
        .map(|at| run.shown(at))
        .find(|shown| shown.contains("You improve"))
        .unwrap();
    let queries = |key: &str| {
        tuning[key]
            .as_array()
            .unwrap()
            .iter()
            .map(|query| query.as_str().unwrap())
            .collect::<Vec<_>>()
    };
    has(&proposal, &queries("search_queries"));
    lacks(&proposal, &queries("held_out_queries"));
    assert_eq!(queries("held_out_queries").len(), 6);

    let printed = world.eval(&server, &["tune", "greeting", "--offline"]).succeeded();
    has(&printed.out, &["proposed", "held out (6)", "+description:"]);
    assert_eq!(world.read(&file), text);
}
