//! Jobs, and commands that the person stops or sends to the background.

use super::*;

#[test]
fn a_running_command_goes_to_the_background_and_is_listed_counted_and_killed() {
    let sleep = unique_sleep();
    let world = World::new();
    let server = Server::script([bash(&format!("echo first-$((1+1)); {sleep}")), say("Done.")]);
    let mut terminal = world.terminal(&server, &[]);
    terminal.press("go").press(ENTER).wait("first-2").wait("ctrl+b backgrounds");
    terminal.press("\x02").wait("Done.").wait(IDLE).wait("· 1 job");
    has(&requests(&server).results()[0], &["first-2", "sent it to the background, as job %1"]);
    terminal.send("/jobs", "%1 [still running");
    assert!(is_running(&sleep));
    terminal.send("/jobs kill 1", "Job %1 is stopped.").wait_gone("· 1 job");
    wait_for(|| !is_running(&sleep));
}

#[test]
fn a_new_thread_ends_every_kind_of_job_and_says_so() {
    let sleep = unique_sleep();
    let world = World::new();
    let server = Server::script([bash(&format!("{sleep} & sleep 0.3")), say("Started.")]);
    let mut terminal = world.terminal(&server, &[]);
    terminal.send("go", "Started.").send("/new", "was stopped.");
    wait_for(|| !is_running(&sleep));
}

#[test]
fn the_person_hears_at_once_of_a_job_that_fails_between_turns() {
    let world = World::new();
    let job = bash("(until [ -e go ]; do sleep 0.05; done; exit 3) &");
    let server = Server::script([job, say("Started."), say("Seen.")]);
    let mut terminal = world.terminal(&server, &[]);
    terminal.send("go", "Started.");
    world.write("go", "");
    terminal.wait("exit code 3").wait_gone("· 1 job");
    terminal.send("and?", "Seen.");
    has(&requests(&server).last(), &["has ended: [exit code 3]"]);
}

#[test]
fn esc_keeps_the_output_so_far() {
    let world = World::new();
    let command = format!("echo first-$((1+1)); {}", unique_sleep());
    let server = Server::script([bash(&command), say("Seen.")]);
    let mut terminal = world.terminal(&server, &[]);
    terminal.press("go").press(ENTER).wait("first-2");
    terminal.press(ESC).wait("· interrupted").wait(IDLE).wait("first-2");
    terminal.send("and?", "Seen.");
    has(&requests(&server).results()[0], &["first-2", "Interrupted"]);
}
