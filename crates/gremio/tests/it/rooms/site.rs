//! A project with a store and a scripted model that tells agents apart, and the servers that run in
//! it.

use std::collections::{HashMap, VecDeque};
use std::io::{BufRead, BufReader};
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};

use super::*;

pub const KEY: &str = "sk-the-servers-own-key";

#[derive(Clone, Copy, PartialEq)]
pub enum Store {
    Sqlite,
    Postgres,
}

pub struct Site {
    pub world: World,
    model: Server,
    scripts: Arc<Mutex<HashMap<String, VecDeque<Response>>>>,
}

/// The name of the room's agent that sent a request, which its system prompt gives.
fn agent_of(request: &Value) -> String {
    let system = texts(request, Some("system")).concat();
    let Some((_, rest)) = system.split_once("You are `") else { return String::new() };
    rest.split_once("`, in a room").map_or("", |(name, _)| name).into()
}

pub fn new_database() -> String {
    let server = std::env::var("GREMIO_TEST_POSTGRES")
        .expect("run the tests with `scripts/with-postgres cargo test …`");
    let name = format!("rooms_{}_{}", std::process::id(), fastrand::u32(..));
    psql(&format!("{server}/postgres"), &format!("CREATE DATABASE {name}"));
    format!("{server}/{name}")
}

pub fn psql(url: &str, sql: &str) -> String {
    Run::of(Command::new("psql").args(["-XAtc", sql, url]).output().unwrap()).succeeded().out
}

impl Site {
    /// Makes a project with the agents `writer` and `critic`, and the skill `playbook`.
    pub fn new(store: Store) -> Self {
        let mut world = World::with(&[
            (".agents/agents/writer/AGENT.md", &definition("writer", "mode: primary")),
            (".agents/agents/critic/AGENT.md", &definition("critic", "mode: subagent")),
            (".agents/skills/playbook/SKILL.md", &definition("playbook", "")),
        ]);
        let scripts = Arc::<Mutex<HashMap<String, VecDeque<Response>>>>::default();
        let played = scripts.clone();
        let model = Server::with(move |request| {
            let agent = agent_of(&request.json());
            let next = played.lock().unwrap().get_mut(&agent).and_then(VecDeque::pop_front);
            next.unwrap_or_else(|| say(&format!("Noted by {agent}.")))
        });
        world.set("GREMIO_MODEL", "openai-compatible/mock");
        world.set("GREMIO_BASE_URL", &(model.url() + "/v1"));
        world.set("GREMIO_API_KEY", KEY);
        if store == Store::Postgres {
            world.set("GREMIO_DATABASE_URL", &new_database());
        }
        Self { world, model, scripts }
    }

    pub fn database(&self) -> &str {
        let mut variables = self.world.variables.iter();
        let (_, url) = variables.find(|(name, _)| name == "GREMIO_DATABASE_URL").unwrap();
        url
    }

    /// Queues an agent's next answers. Subagents and summaries count as the agent with no name.
    pub fn script(&self, agent: &str, script: impl IntoIterator<Item = Response>) {
        self.scripts.lock().unwrap().entry(agent.into()).or_default().extend(script);
    }

    /// The requests that an agent has sent to the model so far.
    pub fn asked(&self, agent: &str) -> Run {
        let requests = self
            .model
            .received()
            .iter()
            .map(|request| request.json())
            .filter(|request| agent_of(request) == agent)
            .collect();
        Run { requests, ..Run::default() }
    }

    pub fn serve(&self, flags: &[&str]) -> Node {
        self.serve_from(&mut self.world.program(BINARY), flags)
    }

    /// Starts a server as if on another machine, which shares only the project and the database.
    pub fn serve_elsewhere(&self, flags: &[&str]) -> Node {
        let home = self.world.top.join(format!("home-{}", fastrand::u32(..)));
        self.serve_from(self.world.program(BINARY).env("HOME", home), flags)
    }

    fn serve_from(&self, command: &mut Command, flags: &[&str]) -> Node {
        let rate: &[&str] = if flags.contains(&"--rate") { &[] } else { &["--rate", "100000"] };
        command.args(["serve", "--listen", "127.0.0.1:0", "--json"]).args(rate).args(flags);
        let mut child = command.stderr(std::process::Stdio::inherit()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let started: Value = serde_json::from_str(&line).expect("the server starts");
        let (_, token) = started["link"].as_str().unwrap().split_once("#join=").unwrap();
        let url = format!("http://{}", started["address"].as_str().unwrap());
        Node { child, url, token: token.into() }
    }

    /// Starts a server, and returns it with its owner and a new room that has these agents.
    pub fn open(&self, flags: &[&str], agents: &[&str]) -> (Node, Client, Room) {
        let node = self.serve(flags);
        let owner = node.owner();
        let room = owner.new_room(agents);
        (node, owner, room)
    }
}

/// A running `gremio serve`. Dropping it kills the process with SIGKILL.
pub struct Node {
    pub child: Child,
    pub url: String,
    /// The token in the link with which the owner joins.
    pub token: String,
}

impl Node {
    pub fn stranger(&self) -> Client {
        Client::new(&self.url, "")
    }

    pub fn owner(&self) -> Client {
        self.stranger().join(&self.token, "owner")
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
