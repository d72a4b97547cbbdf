//! Starting late, failing, crashing, changing and stopping.

use std::sync::{Arc, Mutex};

use rustix::process::Signal;

use super::*;

#[test]
fn an_unused_app_costs_only_its_name() {
    let world = World::new();
    assert!(offered(&world.run(&["hi"], []), 0, "app").is_empty());
    install(&world, json!({"odd": awkward(&world), "even": awkward(&world)}));
    let run = world.run(&["hi"], []).succeeded();
    assert_eq!(offered(&run, 0, "app"), ["app_search"]);
    has(&run.requests[0]["tools"].to_string(), &["Apps: even, odd."]);
    world.gremio(&["app", "list"]).succeeded();
    assert_eq!(log(&world), "");
}

#[test]
fn a_cached_list_puts_off_the_start_until_a_call() {
    let world = with_awkward();
    let first = world.run(&["@odd hi"], []).succeeded();
    let second = world.run(&["--continue", "again"], []).succeeded();
    assert_eq!(first.requests[0]["tools"], second.requests[0]["tools"]);
    assert_eq!(log(&world), "started\n");
    let run = world.run(&["@odd hi"], [use_tool("odd_pid"), use_tool("odd_pid")]).succeeded();
    run.assert_each_request_extends_the_last();
    assert_eq!(log(&world), "started\nstarted\n");
}

#[test]
fn a_changed_script_is_listed_afresh() {
    let world = World::new();
    let import = format!("await import({:?});", script("servers/awkward.js"));
    world.write("../server.mjs", &import);
    let mut entry = awkward(&world);
    entry["args"] = json!([world.path("../server.mjs")]);
    install(&world, json!({"odd": entry}));
    assert!(offered(&world.run(&["@odd hi"], []), 0, "odd_filler").is_empty());
    world.write("../server.mjs", format!("process.env.MANY = 1; {import}"));
    assert_eq!(offered(&world.run(&["@odd hi"], []), 0, "odd_filler"), ["odd_filler_0"]);
}

#[test]
fn lists_are_paged_and_followed_as_they_change() {
    let calls = ["odd_grow", "odd_sprout", "odd_resources"].map(use_tool);
    let run = with_awkward().run(&["@odd go"], calls).succeeded();
    assert_eq!(offered(&run, 0, "odd_").len(), 11);
    assert!(run.tools(1).contains(&"odd_sprout") && !run.tools(1).contains(&"odd_fail"));
    assert_eq!(run.results()[1], "sprouted");
    has(&run.results()[2], &["note://1", "note://5"]);
}

#[test]
fn odd_names_and_results_reach_the_model_in_a_form_it_can_take() {
    let calls =
        ["odd_fail", "odd_huge", "odd_data", "mcp__odd__odd.name", "odd_odd_name"].map(use_tool);
    let run = with_awkward().run(&["--json", "@odd go"], calls).succeeded();
    let names = offered(&run, 0, "odd_");
    assert!(names.iter().all(|name| name.len() <= 64 && !name.contains('.')), "{names:?}");
    assert_eq!(std::collections::HashSet::<_>::from_iter(&names).len(), names.len());
    let results = run.results();
    has(&results[0], &["it went wrong"]);
    assert_eq!(run.events().iter().filter(|event| event["is_error"] == true).count(), 1);
    assert!(results[1].len() < 100_000 && results[1].contains("output truncated"));
    assert_eq!(results[2..], [r#"{"answer":42}"#, "dotted", "underscored"]);
}

#[test]
fn a_servers_own_error_is_not_taken_for_a_lost_connection() {
    for code in ["-32000", "-32603"] {
        let world = World::new();
        let mut entry = awkward(&world);
        entry["env"]["FAULT"] = json!(code);
        install(&world, json!({"odd": entry}));
        let results = world.run(&["@odd go"], ["odd_fail", "odd_pid"].map(use_tool)).results();
        has(&results[0], &["the app `odd` answered with an error: quota spent"]);
        assert_eq!(log(&world), "started\n");
    }
}

#[test]
fn a_crash_costs_one_call() {
    let world = with_awkward();
    let calls = ["odd_pid", "odd_crash", "odd_pid"].map(use_tool);
    let results = world.run(&["@odd go"], calls).succeeded().results();
    has(&results[1], &["stopped during the request", "out of cheese"]);
    assert!(results[2].starts_with("pid ") && results[2] != results[0]);
    assert_eq!(log(&world), "started\nstarted\n");
}

#[test]
fn an_app_that_cannot_start_is_named_once_and_costs_only_itself() {
    let world = World::new();
    let sleep = unique_sleep();
    let closed = Server::with(|_| Response::new(500, "text/plain", "down")).url();
    install(
        &world,
        json!({
            "odd": awkward(&world),
            "dies": {
                "command": "sh",
                "args": ["-c", "echo x >> ../tries; echo no licence >&2; exit 3"],
            },
            "hangs": {"command": sleep, "timeout": 300},
            "absent": {"command": "no-such-program"},
            "unset": {"command": "node", "env": {"A": "${NOT_SET}"}},
            "down": {"url": format!("{closed}/mcp?key=hidden-in-url")},
        }),
    );
    let text = "@odd @dies @hangs @absent @unset @down go";
    let run = world.run(&[text], ["odd_pid", "odd_pid"].map(use_tool)).succeeded();
    has(&run.results()[1], &["pid "]);
    let once = ["no licence", "`hangs` did not start", "`no-such-program`", "NOT_SET", "`down`"];
    for part in once {
        assert_eq!(run.err.matches(part).count(), 1, "{part}: {}", run.err);
    }
    lacks(&run.err, &["hidden-in-url"]);
    assert_eq!(world.read("../tries"), "x\n");
    wait_for(|| !is_running(&sleep));
}

#[test]
fn a_call_past_its_limit_is_cancelled_and_the_app_lives_on() {
    let world = with_awkward();
    world.write("~/.config/gremio/gremio.toml", "tool_timeout = 3");
    let calls = ["odd_pid", "odd_hang", "odd_pid"].map(use_tool);
    let results = world.run(&["@odd go"], calls).succeeded().results();
    has(&results[1], &["timed out after 3 s"]);
    assert_eq!(results[0], results[2]);
    assert_eq!(log(&world), "started\nhanging\ncancelled\n");
}

#[test]
fn an_app_ends_with_gremio() {
    for sent in [Signal::INT, Signal::KILL] {
        let world = World::new();
        let sleep = unique_sleep();
        let line = format!("{sleep} & exec node '{}'", script("servers/awkward.js"));
        let entry = json!({"command": "sh", "args": ["-c", line], "env": awkward(&world)["env"]});
        install(&world, json!({"odd": entry}));
        let model = Server::script([use_tool("odd_hang")]);
        let mut child = world.start(&model, &["@odd go"]);
        wait_for(|| log(&world).contains("hanging") && is_running(&sleep));
        signal(&child, sent);
        assert_eq!(child.wait().unwrap().code(), (sent == Signal::INT).then_some(130));
        wait_for(|| !is_running(&sleep));
    }
}

#[test]
fn a_server_of_the_newest_revision_alone_works() {
    let world = World::new();
    let server = Listening::start(&world, "servers/modern.js", &["http"]);
    install(&world, json!({"near": node("servers/modern.js", &[]), "far": {"url": server.url}}));
    let run = world.run(&["@near @far go"], ["near_grow", "far_grow", "near_sprout"].map(use_tool));
    assert_eq!(run.results(), ["grown", "grown", "sprouted"], "{}", run.err);
}

#[test]
fn a_remote_app_that_restarts_is_reached_again() {
    let mut world = World::new();
    let start = |world: &World| Listening::start(world, EVERYTHING, &["streamableHttp"]);
    let server = start(&world);
    install(&world, json!({"every": {"url": server.url}}));
    world.set("PORT", server.url.rsplit(':').next().unwrap().trim_end_matches("/mcp"));
    let world = Arc::new(world);
    let state = Mutex::new((0, Some(server)));
    let shared = world.clone();
    let model = Server::with(move |_| {
        let (step, server) = &mut *state.lock().unwrap();
        *step += 1;
        if *step == 2 {
            *server = None;
            *server = Some(start(&shared));
        }
        if *step == 4 {
            *server = None;
        }
        if *step < 5 {
            call("every_echo", json!({"message": format!("step {step}")}))
        } else {
            say("done")
        }
    });
    let results = world.run_with(&model, &["@every go"]).succeeded().results();
    has(&results[1], &["the next one connects again"]);
    assert_eq!(results[2], "Echo: step 3");
    has(&results[3], &["the app `every` could not be reached"]);
}
