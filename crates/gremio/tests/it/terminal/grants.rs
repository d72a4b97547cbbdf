//! How long an answer lasts, and taking it back.

use super::*;

/// A call that reaches one of the user's servers, and the question that it raises.
fn visit() -> (impl Fn() -> Response, String) {
    let url = Server::with(|_| Response::new(200, "text/plain", "page")).url();
    let port = url.rsplit_once(':').unwrap().1;
    let question = format!("May the agent connect to port {port} of this machine?");
    (move || bash(&format!("curl -s -m 2 {url}")), question)
}

fn is_allowed(world: &World, flags: &[&str], call: Response) -> bool {
    world.results(flags, [call]).pop().unwrap() == "page"
}

#[test]
fn a_command_waits_for_a_slow_answer_which_stays_on_the_screen() {
    let (visit, question) = visit();
    let world = World::new();
    let server = Server::script([visit(), visit(), say("Done.")]);
    let mut terminal = world.terminal(&server, &[]);
    terminal.press("go").press(ENTER).wait(&question).wait("Yes, until I leave");
    terminal.press("1").wait("Done.").wait(&format!("{question} Yes, for now."));
    terminal.wait(IDLE);
    terminal.quit();
    assert_eq!(requests(&server).results(), ["page", "page"]);
    assert!(!is_allowed(&world, &["--continue"], visit()));
}

#[test]
fn always_in_this_project_holds_in_new_threads_until_it_is_revoked() {
    let (visit, question) = visit();
    let world = World::new();
    let server = Server::script([visit(), say("Done.")]);
    let mut terminal = world.terminal(&server, &[]);
    terminal.press("go").press(ENTER).wait(&question);
    terminal.press("3").wait("Done.").wait(IDLE);
    assert!(is_allowed(&world, &[], visit()));

    let mut other = World::new();
    other.set("HOME", &world.text_path("~/"));
    assert!(!is_allowed(&other, &[], visit()));

    terminal.press("/permissions").press(ENTER).wait("choose one to take it back");
    terminal.wait("connections to localhost:").wait("in this project");
    terminal.press(ENTER).wait("Gremio will ask again");
    assert!(!is_allowed(&world, &[], visit()));
}

#[test]
fn an_always_that_a_subagent_asked_for_survives_reopening_and_so_does_its_end() {
    let (visit, question) = visit();
    let world = World::new();
    let server = Server::script([task("general", "look"), visit(), say("Seen."), say("Done.")]);
    let mut terminal = world.terminal(&server, &[]);
    terminal.press("go").press(ENTER).wait(&question).wait("the subagent general");
    terminal.press("2").wait("Done.").wait("? Yes, always in this").wait(IDLE);
    terminal.quit();
    assert!(is_allowed(&world, &["--continue"], visit()));

    let mut terminal = world.terminal(&server, &["--continue"]);
    terminal.send("/permissions revoke all", "Gremio will ask again").quit();
    assert!(!is_allowed(&world, &["--continue"], visit()));
}

#[test]
fn a_folder_that_is_granted_stays_open_to_later_commands() {
    let world = World::with(&[("s", "echo x >> ~/notes/f"), ("~/notes/f", "")]);
    let asks = call("bash", json!({"command": "sh s", "access": "~/notes"}));
    let later = [bash("sh s"), write("~/notes/deep/g", ""), bash("cat ~/notes/f"), say("Done.")];
    let server = Server::script([asks].into_iter().chain(later));
    let mut terminal = world.terminal(&server, &[]);
    terminal.press("go").press(ENTER).wait("May the agent write in `~/notes`?");
    terminal.press("3").wait("Done.");
    assert_eq!(world.read("~/notes/f"), "x\nx\n");
    let stored = std::fs::read_dir(world.path("~/.local/share/gremio/grants")).unwrap();
    let stored = stored.flatten().next().unwrap().path();

    // `formats/1` was written by the first release with this file. It never changes.
    let first = std::fs::read_to_string(fixture("formats/1/grants.json")).unwrap();
    std::fs::write(stored, first.replace("/TOP", &world.top.display().to_string())).unwrap();
    world.results(&[], [bash("sh s")]);
    assert_eq!(world.read("~/notes/f"), "x\nx\nx\n");
}
