//! `bash`: output, time limits and jobs.

use crate::world::*;

fn with(command: &str, more: Value) -> Response {
    let mut arguments = more;
    arguments["command"] = command.into();
    call("bash", arguments)
}

#[test]
fn both_streams_keep_their_order_and_the_exit_code_follows() {
    let results = World::new().results(
        &[],
        [bash("echo a; echo b >&2; echo c; exit 7"), bash("true"), bash("cat; printf '\\xff\\0'")],
    );
    assert_eq!(results, ["a\nb\nc\n[exit code 7]", "[no output]", "\u{fffd}\u{fffd}"]);
}

#[test]
fn a_timeout_kills_the_whole_tree_and_keeps_the_output() {
    let sleep = unique_sleep();
    let result = World::new()
        .result(&[], with(&format!("echo early; setsid {sleep} & {sleep}"), json!({"timeout": 2})));
    has(&result, &["early", "timed out after 2 s"]);
    assert!(!is_running(&sleep));
}

#[test]
fn long_output_keeps_its_ends_and_the_model_can_page_the_rest() {
    let server = Server::with(|request| match &texts(&request.json(), Some("tool"))[..] {
        [] => bash("seq 100000"),
        [result] => {
            let (_, rest) = result.split_once("all of it is in ").unwrap();
            let (path, _) = rest.split_once(']').unwrap();
            call("read", json!({"path": path, "offset": 50000, "limit": 1}))
        }
        _ => say("done"),
    });
    let results = World::new().run_with(&server, &["go"]).succeeded().results();
    assert!(
        results[0].starts_with("1\n2\n")
            && results[0].ends_with("\n100000")
            && results[0].len() < 31_000
    );
    assert!(results[1].starts_with("50000\t50000\n"), "{}", results[1]);
}

#[test]
fn background_jobs_are_waited_for_killed_and_end_with_gremio() {
    let first = unique_sleep();
    let second = unique_sleep();
    let script = [
        with("until [ -e go ]; do sleep 0.05; done; echo finished", json!({"background": true})),
        bash("touch go"),
        bash("wait %1"),
        bash(&format!("{first} &")),
        bash("kill %2"),
        with(&second, json!({"run_in_background": true})),
        bash("jobs"),
    ];
    let results = World::new().results(&[], script);
    assert_eq!([&results[2], &results[4]], ["finished\n[exit code 0]", "[killed]"]);
    has(&results[6], &["%3 [still running"]);
    wait_for(|| !is_running(&first) && !is_running(&second));
}

#[test]
fn a_job_serves_the_next_command_on_the_sandboxes_own_loopback() {
    let world = World::with(&[("page.txt", "served")]);
    let fetch = "until curl -sf http://127.0.0.1:8123/page.txt; do sleep 0.1; done";
    assert_eq!(
        world.results(&[], [bash("python3 -m http.server 8123 --bind 127.0.0.1 &"), bash(fetch)])
            [1],
        "served"
    );
}

#[test]
fn the_shells_private_tmp_is_open_to_the_file_tools() {
    let name = format!("/tmp/note-{}", fastrand::u32(..));
    let results = World::new().results(
        &[],
        [
            bash(&format!("echo a > {name}")),
            read(&name),
            write(&name, "echo b"),
            bash(&format!("sh {name}")),
        ],
    );
    assert_eq!([&results[1], &results[3]], ["1\ta\n", "b"]);
    assert!(!std::path::Path::new(&name).exists());
}
