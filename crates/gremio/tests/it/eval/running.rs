//! Running trials: in parallel, through provider failures, and again after an interruption.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};

use rustix::process::Signal;

use super::*;

const ALONE: [&str; 3] = ["--compare", "none", "--json"];

fn refusal(status: u16) -> Response {
    Response::json(status, &json!({"error": {"message": "the provider says no"}}))
}

#[test]
fn trials_run_side_by_side_each_in_its_own_copy() {
    for sandbox in ["bubblewrap", "landlock"] {
        let meeting = Barrier::new(3);
        let server = model(move |seen| match &seen.results[..] {
            [] => write("mine.txt", "mine\n"),
            [_] => {
                meeting.wait();
                bash("sh look.sh")
            }
            [.., seen] => {
                meeting.wait();
                say(seen)
            }
        });
        let case = json!({"prompt": "go", "checks": [{"answer": {"equals": "1"}}]});
        let mut world = world("evals.json", json!([case]));
        world.write("look.sh", "cat ../../../*/work/*/mine.txt 2>/dev/null | wc -l");
        world.set("GREMIO_SANDBOX", sandbox);
        world.eval(&server, &[&ALONE[..], &["--runs", "6", "-j3"]].concat()).succeeded();
    }
}

#[test]
fn a_provider_failure_is_an_error_and_only_what_it_stopped_is_asked_again() {
    let world = greetings(3);
    let is_down = Arc::new(AtomicBool::new(true));
    let flag = is_down.clone();
    let server = model(move |seen| {
        if flag.load(SeqCst) && seen.has("guest 2") && seen.has("out.txt") {
            refusal(400)
        } else {
            greet(seen)
        }
    });
    let run = world.eval(&server, &ALONE).exited(3);
    let score = &run.json()["suites"][0]["variants"][0];
    assert_eq!(
        [&score["passed"], &score["failed"], &score["errors"], &score["pass_rate"]],
        [&json!(2), &json!(0), &json!(1), &json!(1.0)]
    );
    has(&run.out, &["the provider says no"]);

    is_down.store(false, SeqCst);
    let again = world.eval(&server, &ALONE).succeeded();
    assert_eq!(again.requests.len(), run.requests.len() + 1);
    assert_eq!(again.json()["usage"]["input"], 900);
    // A run that has finished is not resumed.
    assert_eq!(world.eval(&server, &ALONE).succeeded().requests.len(), again.requests.len() + 9);
}

#[test]
fn a_subagents_provider_failure_is_an_error_too_and_a_bad_key_stops_the_run() {
    let server = model(|seen| {
        let is_subagent = seen.has("errand") && !seen.has("greet guest");
        if is_subagent {
            refusal(400)
        } else if seen.results.is_empty() {
            task("general", "errand")
        } else {
            say("I gave up.")
        }
    });
    assert_eq!(greetings(1).score(&server, 3)["variants"][0]["errors"], 1);
    let run = greetings(20).eval(&model(|_| refusal(401)), &["-j1"]).exited(3);
    assert_eq!(run.requests.len(), 1);
    has(&run.err, &["no result yet for 40 trials"]);
}

#[test]
fn an_interrupted_or_killed_run_resumes_without_paying_twice() {
    for (sent, code) in [(Signal::INT, Some(130)), (Signal::KILL, None)] {
        let world = greetings(3);
        let count = AtomicUsize::new(0);
        let server = model(move |seen| match count.fetch_add(1, SeqCst) {
            5 => Response::events("").then_stall(),
            _ => greet(seen),
        });
        let child = world.eval_command(&server, &[&ALONE[..], &["-j1"]].concat()).spawn().unwrap();
        wait_for(|| server.received().len() == 6);
        signal(&child, sent);
        assert_eq!(child.wait_with_output().unwrap().status.code(), code);
        let run = world.eval(&server, &ALONE).succeeded();
        has(&run.err, &["an unfinished run made 1"]);
        assert_eq!(run.requests.len(), 9 + 1);
        assert_eq!(counts(&run.json()["suites"][0]), vec![("with_skill", 3, 0)]);
    }
}

#[test]
fn a_changed_skill_or_fresh_is_not_resumed() {
    let world = greetings(2);
    let server = model(greet);
    let stopped = |flags: &[&str]| {
        let before = server.received().len();
        let run =
            world.eval(&server, &[&ALONE[..], &["-j1", "--max-tokens", "330"], flags].concat());
        run.exited(3).requests.len() - before
    };
    assert_eq!([stopped(&[]), stopped(&[]), stopped(&["--fresh"])], [3, 0, 3]);
    world.skill("greeting", "Writes greetings.", "Always greet with BUENAS TARDES.");
    assert_eq!(stopped(&[]), 3);
}

#[test]
fn max_cost_stops_the_requests_and_an_unknown_price_is_said() {
    let world = greetings(3);
    let server = model(|seen| greet(seen).costing(0.25));
    let flags = |most| [&ALONE[..], &["-j1", "--max-cost", most]].concat();
    let run = world.eval(&server, &flags("1")).exited(3);
    has(&run.err, &["raise --max-cost"]);
    assert_eq!(run.requests.len(), 4);
    assert_eq!(run.json()["suites"][0]["variants"][0]["not_run"], json!(2));
    let run = world.eval(&server, &flags("2.25")).succeeded();
    assert_eq!(run.requests.len(), 9);
    assert_eq!(run.json()["usage"]["cost"], json!(2.25));

    let run = world.eval(&model(greet), &flags("1")).exited(3);
    has(&run.err, &["price of openai-compatible/mock is unknown"]);
    assert_eq!(run.requests.len(), 1);
}

#[test]
fn a_rate_limit_is_waited_out_and_a_stated_rate_holds_requests_back() {
    let count = AtomicUsize::new(0);
    let server = model(move |seen| match count.fetch_add(1, SeqCst) {
        0 => refusal(429).header("retry-after", "1"),
        _ => greet(seen),
    });
    assert_eq!(counts(&greetings(2).score(&server, 0)), [("with_skill", 2, 0)]);

    // At one request a minute, the other worker's request is still waiting when the first trial has
    // ended.
    let world = greetings(2);
    let server = model(|_| say("No."));
    let child = world
        .eval_command(&server, &[&ALONE[..], &["--rate", "1", "--out", "../out"]].concat())
        .spawn()
        .unwrap();
    wait_for(|| {
        [1, 2]
            .iter()
            .any(|id| world.has(&format!("../out/greeting/eval-{id}/with_skill/trial.json")))
    });
    signal(&child, Signal::INT);
    assert_eq!(
        Run::of(child.wait_with_output().unwrap()).exited(130).seen_by(&server).requests.len(),
        1
    );
}

#[test]
fn shards_from_different_machines_merge_into_the_whole() {
    let server = model(|seen| if seen.has("guest 4") { say("No.") } else { greet(seen) });
    let machines = [greetings(4), greetings(4), greetings(4)];
    let folders = [0, 1, 2].map(|at| {
        let run = machines[at]
            .eval(&server, &["--shard", &format!("{}/3", at + 1), "--out", "../out"])
            .succeeded();
        has(&run.out, &["PART greeting"]);
        machines[at].text_path("../out")
    });
    let world = greetings(4);
    let [one, two, three] = folders.each_ref().map(String::as_str);
    let merged =
        world.gremio(&["eval", "merge", one, two, three, "--json", "--out", "../out"]).exited(1);
    let suite = &merged.json()["suites"][0];
    assert_eq!(counts(suite), vec![("with_skill", 3, 1), ("without_skill", 0, 4)]);
    assert_eq!(suite["comparisons"][0]["pairs"], json!(4));
    assert_eq!(world.read("../out/greeting/eval-2/with_skill/outputs/out.txt"), "BUENAS");
    world.gremio(&["eval", "merge", one, two, three, "--threshold", "75%"]).succeeded();
    has(
        &world.gremio(&["eval", "merge", one, three]).exited(3).err,
        &["no result yet for 2 trials"],
    );

    world.skill("greeting", "Changed.", RULE);
    world.eval(&server, &["--shard", "2/3", "--out", "../other"]).succeeded();
    has(&world.gremio(&["eval", "merge", one, "../other"]).exited(2).err, &["ran different"]);
    has(&world.gremio(&["eval", "--shard", "4/3"]).exited(2).err, &["i from 1 to n"]);
}

#[test]
fn a_regression_against_the_saved_baseline_fails() {
    let world = greetings(5);
    let worse = model(|seen| if seen.has("guest 3") { say("No.") } else { greet(seen) });
    world.eval(&worse, &ALONE).succeeded();
    world.eval(&model(greet), &[&ALONE[..], &["--save-baseline"]].concat()).succeeded();
    has(
        &world.eval(&worse, &ALONE).exited(1).out,
        &["regressed from 100%", "to 80%, in these cases: 3"],
    );
    world.eval(&worse, &[&ALONE[..], &["--tolerance", "20%"]].concat()).succeeded();
    world.eval(&worse, &[&ALONE[..], &["--model", "openai-compatible/other"]].concat()).succeeded();

    has(&world.eval(&worse, &["--save-baseline", "greeting"]).exited(2).err, &["before this flag"]);

    world.write(&format!("{SKILL}/evals/baseline.json"), "{\"version\": 99, \"suites\": []}");
    let server = model(greet);
    let run = world.eval(&server, &ALONE).exited(2);
    has(&run.err, &["baseline.json", "newer gremio"]);
    assert!(run.requests.is_empty());
}

#[test]
fn the_first_formats_of_results_and_baselines_open_whole() {
    let world = greetings(2);
    let shard = fixture("formats/1/eval").display().to_string();
    let suite = &world
        .gremio(&["eval", "merge", &shard, "--json", "--threshold", "0.5"])
        .succeeded()
        .json()["suites"][0];
    assert_eq!(counts(suite), [("with_skill", 1, 1)]);
    assert_eq!(suite["variants"][0]["tokens"]["mean"], 220.0);
    let baseline = fixture("formats/1/baseline.json").display().to_string();
    has(
        &world.gremio(&["eval", "merge", &shard, "--baseline", &baseline]).exited(1).out,
        &["regressed from 100%"],
    );
}

#[test]
fn results_never_replace_a_folder_of_the_users() {
    let world = greetings(1);
    world.write("../out/greeting/mine.txt", "mine");
    has(&world.eval(&model(greet), &["--out", "../out"]).exited(2).err, &["is not from an eval"]);
    has(&world.eval(&model(greet), &["--out", "."]).exited(2).err, &["holds the project"]);
    assert_eq!(world.read("../out/greeting/mine.txt"), "mine");
}
