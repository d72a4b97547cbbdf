//! `gremio context`: the ledger of what each part of a request costs.

use crate::world::*;

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap()
}

fn row<'a>(ledger: &'a Value, kind: &str, name: &str) -> &'a Value {
    let mut rows = ["segments", "past"].iter().flat_map(|key| ledger[key].as_array().unwrap());
    let found = rows.find(|row| row["kind"] == kind && row["name"] == name);
    found.unwrap_or_else(|| panic!("no {kind} {name} in {ledger:#}"))
}

fn sum(ledger: &Value, column: &str) -> u64 {
    ledger["segments"].as_array().unwrap().iter().map(|row| number(&row[column])).sum()
}

#[test]
fn a_new_thread_is_counted_without_a_model_a_key_or_a_trace() {
    let mut world = World::with(&[("AGENTS.md", "Use tabs.")]);
    world.skill("soup", "Cooks soup", "Stir.");
    world.set("GREMIO_CONTEXT_WINDOW", "50000");
    let ledger = world.gremio(&["context", "--json"]).succeeded().json();
    assert_eq!(ledger["window"], json!(50000));
    assert_eq!(ledger["estimated"], json!(true));
    assert_eq!(number(&ledger["total"]), sum(&ledger, "tokens"));
    let owners = [
        ("system", "agent"),
        ("tools", "read"),
        ("instructions", "AGENTS.md"),
        ("catalog", "soup"),
        ("catalog", "agent explore"),
    ];
    for (kind, name) in &owners {
        assert!(number(&row(&ledger, kind, name)["tokens"]) > 0);
    }
    let table = world.gremio(&["context", "--model", "anthropic/sonnet"]).succeeded().out;
    has(&table, &["A new thread: build on anthropic/", "█", "Estimates"]);
    assert_eq!(world.gremio(&["thread", "list", "--json"]).json()["threads"], json!([]));
}

#[test]
fn the_printed_request_is_the_one_that_is_sent() {
    let world = World::with(&[("a.csv", "a,b\n1,2\n"), ("AGENTS.md", "Use tabs.")]);
    world.skill("soup", "Cooks soup", "Stir.");
    for flags in [&[][..], &["--continue"]] {
        let message = [flags, &["@soup with @a.csv"]].concat();
        let printed = world.context(&[&["--request"], &message[..]].concat()).succeeded().out;
        let server = Server::script([say("done")]);
        world.run_with(&server, &message).succeeded();
        assert_eq!(printed, server.received()[0].body);
    }
}

#[test]
fn each_part_is_charged_for_every_request_that_held_it() {
    let world = World::with(&[("big.txt", &prose("big", 2000))]);
    world.skill("soup", "Cooks soup", &prose("soup", 500));
    let script = [
        load("soup").counting(1200, 0),
        read("big.txt").counting(1900, 1200),
        say("done").counting(5000, 1900),
    ];
    world.run(&["go"], script).succeeded();
    let ledger = world.ledger();
    assert!(
        sum(&ledger, "spent").abs_diff(8100) < 20 && sum(&ledger, "cached").abs_diff(3100) < 20
    );
    assert!((5000..5050).contains(&number(&ledger["total"])), "{ledger:#}");
    assert!(ledger["correction"].as_f64().unwrap() > 1.0);
    let skill = row(&ledger, "skill", "soup");
    let file = row(&ledger, "tool_result", "read big.txt");
    let tool = row(&ledger, "tools", "read");
    assert_eq!(file["spent"], file["tokens"]);
    assert_eq!(file["cached"], json!(0));
    assert!(
        number(&skill["spent"]) > number(&skill["tokens"]) * 3 / 2 && number(&skill["cached"]) > 0
    );
    assert!(number(&tool["cached"]) > number(&tool["spent"]) / 2);
    has(
        &world.gremio(&["context", "-c"]).out,
        &["SPENT", "read big.txt", "corrected by", "3 requests"],
    );
}

#[test]
fn a_reported_cost_is_shared_out_whole() {
    let world = World::new();
    let chunks = [
        json!({"choices": [{"index": 0, "delta": {"content": "done"}, "finish_reason": "stop"}]}),
        json!({
            "choices": [],
            "usage": {"prompt_tokens": 900, "completion_tokens": 10, "cost": 0.5},
        }),
    ];
    let stream: String = chunks.iter().map(|chunk| format!("data: {chunk}\n\n")).collect();
    world.run(&["go"], [Response::events(stream + "data: [DONE]\n\n")]).succeeded();
    let ledger = world.ledger();
    let costs =
        ledger["segments"].as_array().unwrap().iter().map(|row| row["cost"].as_f64().unwrap());
    assert!((costs.sum::<f64>() - 0.5).abs() < 1e-9);
}

#[test]
fn it_shows_what_a_subagent_kept_out_and_which_skill_should_have_been_one() {
    let files = ["a", "b", "c"].map(|name| prose(name, 1500));
    let world = World::with(&[("a", &files[0]), ("b", &files[1]), ("c", &files[2])]);
    world.skill("audit", "Audits", "Read everything.");
    world.skill("style", "Styles", "Use tabs.");
    let reads = || ["a", "b", "c"].map(read);
    let delegated =
        [task("explore", "look")].into_iter().chain(reads()).chain([say("found"), load("style")]);
    world.run(&["go"], delegated).succeeded();
    let ledger = world.ledger();
    let subagent = &ledger["subagents"][0];
    assert!(number(&subagent["kept_out"]) > 4500 && number(&ledger["total"]) < 1500, "{ledger:#}");
    assert_eq!(number(&subagent["saved"]), 2 * number(&subagent["kept_out"]));
    assert_eq!(ledger["advice"], json!([]));

    world.run(&["--continue", "again"], [load("audit")].into_iter().chain(reads())).succeeded();
    let advice = world.ledger()["advice"].clone();
    assert_eq!(advice.as_array().unwrap().len(), 1);
    assert_eq!(advice[0]["skill"], json!("audit"));
    has(
        &world.gremio(&["context", "-c"]).out,
        &["KEPT OUT", "`audit` took 4 steps", "context: fork"],
    );
}
