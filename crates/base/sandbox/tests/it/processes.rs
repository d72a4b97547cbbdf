//! Every stray holds the output pipe, so reaching its end proves that they are all gone.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use gremio_sandbox::{Backend, SandboxError};

use crate::fixture::Fixture;

const ALL: [Backend; 3] = [Backend::Bubblewrap, Backend::Landlock, Backend::None];
const STRAYS: &str = "sleep 900 & (setsid sh -c 'sleep 900 & echo > left; wait' &); \
                      until test -e left; do sleep 0.01; done; echo ready";

#[test]
fn strays_end_with_the_main_process() {
    for fixture in ALL.map(Fixture::new) {
        assert_eq!(fixture.run(&format!("{STRAYS}; exit 7")).status.code(), Some(7));
    }
}

#[test]
fn kill_and_drop_end_the_tree() {
    for fixture in ALL.map(Fixture::new) {
        let script = format!("rm -f left; {STRAYS}; sleep 900");
        let (mut process, mut output, _) = fixture.start(&script);
        process.kill();
        assert_eq!(fixture.wait(&mut process).signal(), Some(9));
        output.read_to_end(&mut Vec::new()).unwrap();

        let (process, mut output, _) = fixture.start(&script);
        drop(process);
        output.read_to_end(&mut Vec::new()).unwrap();
    }
}

/// The test runs a copy of itself as the parent that is killed.
#[test]
fn the_tree_ends_when_its_parent_is_killed() {
    const PROJECT: &str = "KILLED_PARENT_PROJECT";
    if let Some(project) = std::env::var_os(PROJECT) {
        let mut running = Vec::new();
        for (number, mut fixture) in ALL.map(Fixture::new).into_iter().enumerate() {
            fixture.policy.project = project.clone().into();
            let (mut launch, _) =
                fixture.launch(&format!("mkdir {number}; cd $_; {STRAYS}; sleep 900"));
            launch.stdout = Stdio::inherit();
            let process = fixture.spawn(launch).unwrap();
            println!("\nfixture {}", fixture.root.display());
            running.push((fixture, process));
        }
        let _ = std::io::stdin().read(&mut [0]);
        return;
    }
    let project = tempfile::tempdir().unwrap();
    let mut parent = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "processes::the_tree_ends_when_its_parent_is_killed", "--nocapture"])
        .env(PROJECT, project.path())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(parent.stdout.take().unwrap()).lines().map(Result::unwrap);
    let awaited = |line: &String| line.ends_with("ready") || line.starts_with("fixture ");
    let seen: Vec<_> = lines.by_ref().filter(awaited).take(2 * ALL.len()).collect();
    assert_eq!(seen.len(), 2 * ALL.len());
    parent.kill().unwrap();
    parent.wait().unwrap();
    lines.for_each(drop);
    for root in seen.iter().filter_map(|line| line.strip_prefix("fixture ")) {
        std::fs::remove_dir_all(root).unwrap();
    }
}

#[test]
fn a_command_outlives_the_thread_that_started_it() {
    for fixture in ALL.map(Fixture::new) {
        let start = || fixture.start("echo ready; until test -e go; do sleep 0.01; done");
        let (mut process, ..) = std::thread::scope(|scope| scope.spawn(start).join().unwrap());
        fixture.write("go", "");
        assert!(fixture.wait(&mut process).success());
    }
}

#[test]
fn a_command_has_no_terminal_and_only_what_it_is_given() {
    for fixture in ALL.map(Fixture::new) {
        fixture.refuses(": < /dev/tty");
        fixture.refuses("printenv CARGO_MANIFEST_DIR");
        assert_eq!(fixture.allows("ls /proc/self/fd"), "0\n1\n2\n3\n");
        assert_eq!(fixture.allows("yes | head -1"), "y\n");
    }
}

#[test]
fn failures_to_start_name_the_path() {
    let fixture = Fixture::new(Backend::None);
    let (mut launch, _) = fixture.launch("");
    launch.program = fixture.path("missing");
    assert!(matches!(fixture.spawn(launch), Err(SandboxError::Start { .. })));
    let (mut launch, _) = fixture.launch("");
    launch.directory = fixture.path("missing");
    assert!(matches!(fixture.spawn(launch), Err(SandboxError::Prepare { .. })));
}
