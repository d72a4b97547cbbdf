//! The user's ports as commands see them, and commands' ports as the user does.

use super::*;

fn serve(port: u16) -> String {
    format!("python3 -m http.server {port} --bind 127.0.0.1")
}

fn users_curl(world: &World, port: u16) -> String {
    let url = format!("http://localhost:{port}/page.txt");
    Run::of(world.program("curl").args(["-s", &url]).output().unwrap()).out
}

#[test]
fn a_port_of_the_users_is_asked_about_once_whether_or_not_a_job_runs() {
    let (site, other) = (site(), site());
    let port = port_of(&site);
    let connect = format!("exec 3<>/dev/tcp/127.0.0.1/{port}; printf 'GET / HTTP/1.1\r\n\r\n' >&3");
    let world = World::with(&[("s", &format!("{connect}; head -1 <&3"))]);
    let calls = || [bash("bash s"), in_background(&unique_sleep()), bash("bash s")];

    let refused = work(&world, &[], calls());
    for at in [0, 2] {
        has(&refused.results[at], &[&format!("connect to port {port} of this machine")]);
    }
    assert!(site.received().is_empty());

    let done = work(&world, &["--yes"], calls());
    for at in [0, 2] {
        has(&done.results[at], &["HTTP/1.1 200"]);
    }
    assert_eq!(done.questions.len(), 1, "{:?}", done.questions);

    world.write(
        "~/.config/gremio/gremio.toml",
        format!("permission.network = {{ 'localhost:{port}' = 'allow' }}"),
    );
    let results = world.results(&[], [bash("bash s"), bash(&format!("curl -s {}", other.url()))]);
    has(&results[0], &["HTTP/1.1 200"]);
    has(&results[1], &["Permission refused"]);
}

#[test]
fn a_jobs_port_is_shown_and_open_to_the_user_until_it_ends() {
    let port = free_port();
    let world = World::with(&[("page.txt", "served")]);
    let calls = [
        in_background(&serve(port)),
        bash("until [ -e seen ]; do sleep 0.05; done"),
        bash(&format!("curl -s localhost:{port}/page.txt")),
        bash("kill %1"),
        bash("touch killed; until [ -e closed ]; do sleep 0.05; done"),
        say("done"),
    ];
    let model = Server::script(calls);
    let child = world.start(&model, &["go"]);
    wait_for(|| users_curl(&world, port) == "served");
    world.write("seen", "");
    wait_for(|| world.has("killed"));
    assert_eq!(users_curl(&world, port), "");
    world.write("closed", "");
    let run = Run::of(child.wait_with_output().unwrap()).seen_by(&model).succeeded();
    let address = format!("listens on http://localhost:{port}");
    has(&run.last(), &[&address]);
    has(&run.err, &[&address]);
    assert_eq!(run.results()[2], "served");
}

#[test]
fn a_port_that_a_job_has_is_named_with_that_job() {
    let port = free_port();
    let until_shared =
        format!("until curl -s localhost:{port} >/dev/null; do sleep 0.1; done; sleep 1");
    let calls = [in_background(&serve(port)), bash(&until_shared), bash(&serve(port))];
    has(&World::new().results(&[], calls)[2], &[&format!("port {port} is taken by job %1")]);
}

#[test]
fn a_port_that_is_taken_is_named_with_the_program_that_has_it() {
    let port = free_port();
    let _taken = std::net::TcpListener::bind(("127.0.0.1", port)).unwrap();
    let run = World::new().run(&["go"], [in_background(&serve(port)), bash("wait %1")]);
    has(&run.last(), &["Address already in use", &format!("port {port} is taken by it-")]);
}
