//! What the model and the person hear of jobs.

use super::*;

#[test]
fn a_job_that_dies_at_once_is_a_failed_call() {
    let run = World::new().run(&["go"], [in_background("echo broken; exit 3"), bash("true")]);
    assert_eq!(run.results()[0], "broken\n[exit code 3]");
    lacks(&run.last(), &["has ended"]);
}

#[test]
fn a_job_that_fails_later_is_reported_at_the_next_step_and_only_once() {
    let job = "until [ -e go ]; do sleep 0.05; done; echo broken; exit 3";
    let world = World::new();
    let calls = [
        in_background(job),
        bash("touch go; until [ -e told ]; do sleep 0.05; done"),
        bash("true"),
        say("done"),
    ];
    let model = Server::script(calls);
    let mut child = world.start(&model, &["--json", "go"]);
    let events = json_lines(&mut child);
    let told = events.iter().find(|event| event["type"] == "job").unwrap();
    has(told["message"].as_str().unwrap(), &["job %1", "ended: exit code 3"]);
    world.write("told", "");
    assert!(child.wait().unwrap().success());
    let run = Run::default().seen_by(&model);
    has(&run.shown(2), &["has ended: [exit code 3]", "broken"]);
    assert_eq!(run.last().matches("has ended").count(), 1);
    run.assert_each_request_extends_the_last();
}

#[test]
fn a_server_that_a_script_leaves_behind_becomes_a_job() {
    for backend in ["bubblewrap", "landlock"] {
        let sleep = unique_sleep();
        let mut world = World::new();
        world.set("GREMIO_SANDBOX", backend);
        let start = script(&world, "s", &format!("nohup {sleep} >/dev/null 2>&1 & sleep 0.2"));
        let results = world.results(&[], [start, bash("jobs")]);
        has(&results[0], &[&format!("it left `{sleep}` running, as job %1")]);
        has(&results[1], &["%1 [still running"]);
        wait_for(|| !is_running(&sleep));
    }
}

#[test]
fn colours_and_redrawn_lines_never_reach_the_model() {
    let print = r"printf '\033[31mred\033[0m\n10%%\r50%%\r100%%\nold\n\033[1A\033[2Knew\n'";
    let result = World::new().result(&[], bash(print));
    assert_eq!(result, "red\n100%\nnew\n[redrawn lines show only their last state]");
}

#[test]
fn a_line_can_kill_a_job_at_its_start_or_its_end() {
    let [first, second] = [unique_sleep(), unique_sleep()].map(|sleep| in_background(&sleep));
    let calls =
        [first, second, bash("kill %1 2>/dev/null; echo a && echo b; kill %2"), bash("jobs")];
    let results = World::new().results(&[], calls);
    assert_eq!(results[2], "a\nb\n[job %1 has ended]\n[job %2 has ended]");
    lacks(&results[3], &["still running"]);
}
