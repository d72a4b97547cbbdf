//! Running suites on another harness, over the Agent Client Protocol.

use super::*;

fn other() -> String {
    format!("node {}", node_script("acp", "agent.js").display())
}

#[test]
fn the_same_suites_run_on_another_harness_with_no_model_of_gremios() {
    let case = json!({
        "prompt": "greet",
        "checks": [
            {"file": "out.txt", "contains": "BUENAS"},
            {"skill_loaded": "greeting"},
            {"max_tokens": 50},
        ],
    });
    let world = world("evals.json", json!([case]));
    let triggers = json!([
        {"query": "greet", "should_trigger": true},
        {"query": "other", "should_trigger": false},
    ]);
    world.write(&format!("{SKILL}/evals/triggers.json"), triggers.to_string());
    let report =
        world.gremio(&["eval", "--harness", &other(), "--runs", "1", "--json"]).succeeded().json();
    assert_eq!(counts(&report["suites"][0]), [("with_skill", 2, 0)]);
    assert_eq!(counts(&report["suites"][1]), [("with_skill", 1, 0), ("without_skill", 0, 1)]);
    assert_eq!(report["suites"][1]["variants"][0]["tokens_left"]["mean"], 321.0);
}

#[test]
fn it_is_confined_like_gremio_and_its_failure_is_an_error() {
    let world = greetings(1);
    let real = world.text_path("");
    let home = world.text_path("~/");
    let prompt =
        format!("$ cat {real}/{SKILL}/evals/evals.json; touch {real}/new {home}/new; echo tried");
    let cases = json!([
        {"prompt": prompt, "checks": [{"answer": {"contains": "tried", "lacks": "checks"}}]},
        {"prompt": "break", "checks": [{"answer": "a"}]},
    ]);
    world.write(&format!("{SKILL}/evals/evals.json"), cases.to_string());
    let run =
        world.gremio(&["eval", "--harness", &other(), "--compare", "none", "--json"]).exited(3);
    assert_eq!(counts(&run.json()["suites"][0]), [("with_skill", 1, 0)]);
    assert!(!world.has("new") && !world.has("~/new"));

    has(
        &world.gremio(&["eval", "--harness", "no-such-agent"]).exited(2).err,
        &["names no program"],
    );
    has(
        &world
            .gremio(&["eval", "--harness", "sh -c 'echo no key >&2; echo params: >&2'"])
            .exited(3)
            .out,
        &["no key"],
    );
}

#[test]
fn a_harness_that_sets_up_its_home_at_first_is_started_alone() {
    let world = greetings(4);
    let home = "$HOME/.cache/migrating";
    let set_up = format!("mkdir {home}/begun && sleep 1 && touch {home}/done");
    world.write(
        "~/migrating.sh",
        format!("[ -e {home}/done ] || {{ {set_up}; }} && exec {}", other()),
    );
    let harness = format!("sh {}", world.text_path("~/migrating.sh"));
    let run = world.gremio(&["eval", "--harness", &harness, "--compare", "none", "--json"]);
    assert_eq!(counts(&run.succeeded().json()["suites"][0]), [("with_skill", 4, 0)]);
}

#[test]
fn gremio_is_compared_with_itself_over_the_protocol() {
    let over_acp = format!("{BINARY} acp");
    let run = greetings(2)
        .eval(&model(greet), &["--harness", "gremio", "--harness", &over_acp, "--json"])
        .succeeded();
    assert_eq!(counts(&run.json()["suites"][0]), [("with_skill", 2, 0), ("gremio", 2, 0)]);
}

#[test]
fn a_skill_that_failed_to_load_and_a_part_of_the_tokens_do_not_count() {
    let case = json!({
        "prompt": "greet briefly and in vain",
        "checks": [{"skill_not_loaded": "greeting"}],
    });
    let flags = ["eval", "--harness", &other(), "--compare", "none", "--json"];
    let report = world("evals.json", json!([case])).gremio(&flags).succeeded().json();
    let score = &report["suites"][0]["variants"][0];
    assert_eq!(score["tokens"], json!(null));
    assert_eq!(score["tokens_left"]["mean"], json!(40.0));
}

#[test]
fn a_harness_may_name_its_model_option_and_offer_only_always() {
    let case =
        json!({"prompt": "greet oddly", "checks": [{"file": "out.txt", "contains": "BUENAS"}]});
    let flags = ["eval", "--harness", &other(), "--model", "big", "--compare", "none", "--json"];
    world("evals.json", json!([case])).gremio(&flags).succeeded();
}
