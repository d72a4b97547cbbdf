//! Apps, against the reference servers and small ones on the official SDK.
//! They need `npm ci --prefix tests/apps`.

mod access;
mod disabled;
mod lifecycle;
mod oauth;
mod reference;
mod search;
mod settings;

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Stdio};

use crate::world::*;

const EVERYTHING: &str = "node_modules/@modelcontextprotocol/server-everything/dist/index.js";
const FILESYSTEM: &str = "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js";

fn script(path: &str) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/apps");
    assert!(folder.join("node_modules").exists(), "run `npm ci --prefix tests/apps`");
    folder.join(path).canonicalize().unwrap().display().to_string()
}

fn node(path: &str, arguments: &[&str]) -> Value {
    json!({"command": "node", "args": ([&[script(path).as_str()], arguments].concat())})
}

fn awkward(world: &World) -> Value {
    let mut entry = node("servers/awkward.js", &[]);
    entry["env"] = json!({"LOG_FOLDER": world.top});
    entry
}

/// What the awkward servers have logged.
fn log(world: &World) -> String {
    std::fs::read_to_string(world.path("../log")).unwrap_or_default()
}

/// Puts these apps in the user's own settings, where they need no trust.
fn install(world: &World, apps: Value) {
    world.write("~/.claude.json", json!({"mcpServers": apps}).to_string());
}

fn with_awkward() -> World {
    let world = World::new();
    install(&world, json!({"odd": awkward(&world)}));
    world
}

fn use_tool(name: &str) -> Response {
    call(name, json!({}))
}

fn offered(run: &Run, request: usize, prefix: &str) -> Vec<String> {
    run.tools(request)
        .into_iter()
        .filter(|tool| tool.starts_with(prefix))
        .map(String::from)
        .collect()
}

/// An HTTP server on loopback, which ends when it is dropped.
struct Listening {
    child: Child,
    url: String,
}

impl Listening {
    fn start(world: &World, path: &str, arguments: &[&str]) -> Self {
        let mut command = world.program("node");
        command.args(["--import", &script("servers/loopback.js"), &script(path)]).args(arguments);

        let mut child = command.stderr(Stdio::null()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map_while(Result::ok);
        let port = lines.find_map(|line| line.strip_prefix("port ").map(String::from));
        std::thread::spawn(|| lines.count());
        Self { child, url: format!("http://127.0.0.1:{}/mcp", port.unwrap()) }
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
