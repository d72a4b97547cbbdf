//! A scratch home and project, and ways to run gremio in them.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

pub use gremio_testkit::{Response, Server};
pub use serde_json::{Value, json};

pub const BINARY: &str = env!("CARGO_BIN_EXE_gremio");

/// A scratch home and git project. The paths that its methods take are relative to the project, or
/// start with `~/`.
pub struct World {
    _folder: tempfile::TempDir,
    pub top: PathBuf,
    pub cwd: PathBuf,
    pub variables: Vec<(String, String)>,
}

impl World {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        let mut world =
            Self { _folder: folder, cwd: top.join("project"), top, variables: Vec::new() };
        fs::create_dir(world.path("")).unwrap();
        fs::create_dir(world.path("~/")).unwrap();
        world.set("PATH", &std::env::var("PATH").unwrap());
        world.set("HOME", &world.text_path("~/"));
        world.set("GREMIO_ORG_DIR", &world.text_path("../org"));
        // Which language servers and formatters are on PATH differs from machine to machine.
        world.set("GREMIO_EDIT_CHECKS", "false");
        world.git(&["init", "-q", "-b", "main"]);
        world
    }

    pub fn with(files: &[(&str, &str)]) -> Self {
        let world = Self::new();
        for (path, text) in files {
            world.write(path, text);
        }
        world
    }

    pub fn path(&self, path: &str) -> PathBuf {
        let whole = match (path.strip_prefix("~/"), path.strip_prefix("../")) {
            (Some(rest), _) => self.top.join("home").join(rest),
            (_, Some(rest)) => self.top.join(rest),
            _ => self.top.join("project").join(path),
        };
        whole.components().collect()
    }

    pub fn text_path(&self, path: &str) -> String {
        self.path(path).display().to_string()
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.variables.push((name.into(), value.into()));
    }

    /// Lets gremio download models, into the standard cache so that each downloads only once.
    pub fn allow_downloads(&mut self) {
        let cache = std::env::var("HF_HOME")
            .unwrap_or(format!("{}/.cache/huggingface", std::env::var("HOME").unwrap()));
        self.set("HF_HOME", &cache);
        let for_downloads = |name: &str| {
            name.starts_with("HF_HUB_")
                || name.starts_with("SSL_CERT_")
                || name.to_lowercase().ends_with("_proxy")
        };
        self.variables.extend(std::env::vars().filter(|(name, _)| for_downloads(name)));
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    pub fn append(&self, path: &str, text: &str) {
        let mut file = fs::File::options().append(true).create(true).open(self.path(path)).unwrap();
        std::io::Write::write_all(&mut file, text.as_bytes()).unwrap();
    }

    /// Adds a device to the user's own settings, where it needs no trust.
    pub fn device(&self, name: &str, keys: &str) {
        fs::create_dir_all(self.path("~/.config/gremio")).unwrap();
        self.append("~/.config/gremio/gremio.toml", &format!("[devices.{name}]\n{keys}\n"));
    }

    pub fn link(&self, path: &str, target: impl AsRef<Path>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, self.path(path)).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn has(&self, path: &str) -> bool {
        self.path(path).exists()
    }

    /// A command with only this world's variables, in its current folder.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.variables.clone()).current_dir(&self.cwd);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"];
        Run::of(self.program("git").args(identity).args(arguments).output().unwrap())
            .succeeded()
            .out
    }

    pub fn commit(&self) {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-qm", "Work", "--allow-empty"]);
    }

    /// Runs a gremio command that needs no model.
    pub fn gremio(&self, arguments: &[&str]) -> Run {
        Run::of(self.program(BINARY).args(arguments).output().unwrap())
    }

    pub fn list(&self) -> Value {
        self.gremio(&["list", "--json"]).succeeded().json()
    }

    /// Runs `gremio context` for the model that `run` is given.
    pub fn context(&self, arguments: &[&str]) -> Run {
        self.gremio(&[&["context", "--model", "openai-compatible/mock"], arguments].concat())
    }

    /// The ledger of the latest thread.
    pub fn ledger(&self) -> Value {
        self.gremio(&["context", "--continue", "--json"]).succeeded().json()
    }

    /// Writes a skill in the project, or in the home folder if `name` starts with `~/`.
    pub fn skill(&self, name: &str, description: &str, body: &str) {
        let (folder, name) = name.strip_prefix("~/").map_or(("", name), |name| ("~/", name));
        let text = format!("---\ndescription: {description}\n---\n{body}\n");
        self.write(&format!("{folder}.agents/skills/{name}/SKILL.md"), text);
    }

    /// A `gremio run` command whose model is `server`.
    pub fn command(&self, server: &Server, arguments: &[&str]) -> Command {
        let mut command = self.program(BINARY);
        command.arg("run").args(arguments);
        command
            .env("GREMIO_MODEL", "openai-compatible/mock")
            .env("GREMIO_BASE_URL", server.url() + "/v1");
        command
    }

    pub fn start(&self, server: &Server, arguments: &[&str]) -> Child {
        self.command(server, arguments).spawn().unwrap()
    }

    pub fn run_with(&self, server: &Server, arguments: &[&str]) -> Run {
        Run::of(self.command(server, arguments).output().unwrap()).seen_by(server)
    }

    /// Runs `gremio run` with a model that plays `script` and then says "done".
    pub fn run(&self, arguments: &[&str], script: impl IntoIterator<Item = Response>) -> Run {
        self.run_with(&Server::script(script.into_iter().chain([say("done")])), arguments)
    }

    /// Has the model make `calls` one after another, and returns their results.
    pub fn results(
        &self,
        flags: &[&str],
        calls: impl IntoIterator<Item = Response>,
    ) -> Vec<String> {
        self.run(&[flags, &["go"]].concat(), calls).succeeded().results()
    }

    pub fn result(&self, flags: &[&str], call: Response) -> String {
        self.results(flags, [call]).remove(0)
    }
}

/// How a command ended, what it printed, and the requests that it sent to the model.
#[derive(Debug, Default)]
pub struct Run {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
    pub requests: Vec<Value>,
}

impl Run {
    pub fn of(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            out: text(output.stdout),
            err: text(output.stderr),
            requests: Vec::new(),
        }
    }

    pub fn seen_by(self, server: &Server) -> Self {
        Self { requests: server.received().iter().map(|request| request.json()).collect(), ..self }
    }

    #[track_caller]
    pub fn exited(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout: {}\nstderr: {}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn succeeded(self) -> Self {
        self.exited(0)
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }

    pub fn events(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The last line of `run --json`.
    pub fn done(&self) -> Value {
        self.events().pop().unwrap()
    }

    /// All that the model was shown in one request, tools aside.
    pub fn shown(&self, index: usize) -> String {
        texts(&self.requests[index], None).join("\n")
    }

    /// All that the model was shown in the last request, tools aside.
    pub fn last(&self) -> String {
        self.shown(self.requests.len() - 1)
    }

    /// The results of tool calls in the last request.
    pub fn results(&self) -> Vec<String> {
        texts(self.requests.last().unwrap(), Some("tool"))
    }

    /// The names of the tools in one request.
    pub fn tools(&self, index: usize) -> Vec<&str> {
        let tools = self.requests[index]["tools"].as_array().into_iter().flatten();
        tools.map(|tool| tool["function"]["name"].as_str().unwrap()).collect()
    }

    /// Asserts that nothing already sent changes, which is what keeps a provider's cache warm.
    #[track_caller]
    pub fn assert_each_request_extends_the_last(&self) {
        for pair in self.requests.windows(2) {
            let earlier = pair[0]["messages"].as_array().unwrap();
            let later = pair[1]["messages"].as_array().unwrap();
            assert_eq!(earlier[..], later[..earlier.len()]);
            assert_eq!(pair[0]["tools"], pair[1]["tools"]);
        }
    }
}

/// The content of each message of a request, or only of the messages with one role.
pub fn texts(request: &Value, role: Option<&str>) -> Vec<String> {
    let messages = request["messages"].as_array().unwrap().iter();
    let wanted = messages.filter(|message| role.is_none_or(|role| message["role"] == role));
    wanted
        .map(|message| {
            message["content"].as_str().map_or_else(|| message["content"].to_string(), String::from)
        })
        .collect()
}

pub fn say(text: &str) -> Response {
    Response::say(text)
}

pub fn call(tool: &str, arguments: Value) -> Response {
    Response::call(tool, arguments)
}

pub fn bash(command: &str) -> Response {
    call("bash", json!({"command": command}))
}

pub fn read(path: &str) -> Response {
    call("read", json!({"path": path}))
}

pub fn write(path: &str, content: &str) -> Response {
    call("write", json!({"path": path, "content": content}))
}

pub fn edit(path: &str, old: &str, new: &str) -> Response {
    call("edit", json!({"path": path, "old": old, "new": new}))
}

pub fn load(skill: &str) -> Response {
    call("skill", json!({"name": skill}))
}

/// The results of `task`, without the ids that end them.
pub fn answers(results: Vec<String>) -> Vec<String> {
    let answer = |result: &String| result.split("\n\n[agent id: ").next().unwrap().into();
    results.iter().map(answer).collect()
}

pub fn task(agent: &str, prompt: &str) -> Response {
    call("task", json!({"agent": agent, "prompt": prompt}))
}

/// A definition whose description is "About NAME" and whose body is "Body of NAME.".
pub fn definition(name: &str, more_keys: &str) -> String {
    format!("---\nname: {name}\ndescription: About {name}\n{more_keys}\n---\n\nBody of {name}.\n")
}

/// Text of about `tokens` tokens, in lines that each start with `mark`.
pub fn prose(mark: &str, tokens: usize) -> String {
    (0..tokens / 12)
        .map(|line| format!("{mark} has more to say on this line, number {line}\n"))
        .collect()
}

/// The tokens that the segments of one kind have in a ledger.
pub fn tokens_of(ledger: &Value, kind: &str) -> u64 {
    let rows = ledger["segments"].as_array().unwrap().iter().filter(|row| row["kind"] == kind);
    rows.map(|row| row["tokens"].as_u64().unwrap()).sum()
}

/// The names of one kind in the output of `gremio list --json`, but for the built-in ones.
pub fn names(list: &Value, kind: &str) -> Vec<String> {
    let all = list[kind].as_array().unwrap().iter().filter(|item| item["scope"] != "builtin");
    all.map(|item| item["name"].as_str().unwrap().to_string()).collect()
}

/// The item with this name in `list[kind]`.
#[track_caller]
pub fn named<'a>(list: &'a Value, kind: &str, name: &str) -> &'a Value {
    let found = list[kind].as_array().unwrap().iter().find(|item| item["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {kind}: {list:#}"))
}

/// The code of each problem in the output of `gremio list --json`.
pub fn codes(list: &Value) -> Vec<&str> {
    list["problems"]
        .as_array()
        .unwrap()
        .iter()
        .map(|problem| problem["code"].as_str().unwrap())
        .collect()
}

/// Asserts that `text` contains each of `parts`.
#[track_caller]
pub fn has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

/// Asserts that `text` contains none of `parts`.
#[track_caller]
pub fn lacks(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(!text.contains(part), "{part:?} is in:\n{text}");
    }
}

/// Waits until `condition` holds. The deadline only keeps a broken test from hanging.
#[track_caller]
pub fn wait_for(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "the condition never came true");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A `sleep` command that no other test runs, to look for among the processes.
pub fn unique_sleep() -> String {
    format!("sleep 600.{}", fastrand::u32(..))
}

pub fn is_running(command: &str) -> bool {
    let wanted = command.replace(' ', "\0") + "\0";
    let mut processes = fs::read_dir("/proc").unwrap().flatten();
    processes.any(|entry| {
        fs::read(entry.path().join("cmdline")).is_ok_and(|line| line == wanted.as_bytes())
    })
}

/// Takes a child's standard output, and delivers each of its lines as JSON.
pub fn json_lines(child: &mut Child) -> Receiver<Value> {
    let output = BufReader::new(child.stdout.take().unwrap());
    let (sender, receiver) = channel();
    std::thread::spawn(move || {
        for line in output.lines().map_while(Result::ok) {
            if sender.send(serde_json::from_str(&line).unwrap()).is_err() {
                break;
            }
        }
    });
    receiver
}

pub fn signal(child: &Child, signal: rustix::process::Signal) {
    rustix::process::kill_process(rustix::process::Pid::from_child(child), signal).unwrap();
}

pub fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(path)
}

/// A file of one of the npm packages under `tests`.
pub fn node_script(package: &str, path: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests").join(package);
    assert!(folder.join("node_modules").exists(), "run `npm ci --prefix tests/{package}`");
    folder.join(path).canonicalize().unwrap()
}
