//! How ordinary work fits in the default sandbox, and what it is asked.

mod folders;
mod git;
mod hosts;
mod jobs;
mod ports;

use crate::sandbox::script;
use crate::world::*;

/// The results of the calls, and the questions that they raised.
struct Work {
    results: Vec<String>,
    questions: Vec<String>,
    run: Run,
}

fn work(world: &World, flags: &[&str], calls: impl IntoIterator<Item = Response>) -> Work {
    let run = world.run(&[flags, &["--json", "go"]].concat(), calls).succeeded();
    let asked = run.events().into_iter().filter(|event| event["type"] == "approval_asked");
    let questions = asked.map(|event| event["reason"].as_str().unwrap().into()).collect();
    Work { results: run.results(), questions, run }
}

fn with_access(command: &str, access: &str) -> Response {
    call("bash", json!({"command": command, "access": access}))
}

fn in_background(command: &str) -> Response {
    call("bash", json!({"command": command, "background": true}))
}

fn site() -> Server {
    Server::with(|_| Response::new(200, "text/plain", "page"))
}

fn port_of(server: &Server) -> u16 {
    server.url().rsplit_once(':').unwrap().1.parse().unwrap()
}

/// A port below those that the kernel hands out, so that no other test is given it meanwhile.
pub fn free_port() -> u16 {
    let mut ports = std::iter::repeat_with(|| fastrand::u16(10_000..32_000));
    ports.find(|port| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}
