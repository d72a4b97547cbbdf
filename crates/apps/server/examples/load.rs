//! Loads `gremio serve` on loopback, beside a bare echo of server-sent events under the same load (Linux).
//!
//!     cargo build --release --workspace --bins --example load
//!     target/release/examples/load target/release/gremio [SECONDS]
//!
//! Each of 100 rooms has 10 clients and gets a message a second. Half the rooms have an agent, which
//! streams an answer to each for most of that second. The echo and gremio get SECONDS of that, and then
//! gremio gets ten times as much. `GREMIO_DATABASE_URL` is passed on. It fails if anything is lost or reordered.

use std::convert::Infallible;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use axum::extract::{Path, State};
use axum::response::sse::{Event, Sse};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use futures_util::{StreamExt, future, stream};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::broadcast;
use tokio::time::sleep;

const ROOMS: usize = 100;
const CLIENTS_PER_ROOM: usize = 10;
const AGENTS: usize = 50;
const WORDS: usize = 18;
const WORD_TAKES: Duration = Duration::from_millis(50);

static START: LazyLock<Instant> = LazyLock::new(Instant::now);

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

#[tokio::main]
async fn main() -> Result {
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile);
    rustix::process::setrlimit(
        rustix::process::Resource::Nofile,
        rustix::process::Rlimit { current: limit.maximum, ..limit },
    )?;
    let arguments: Vec<String> = std::env::args().collect();
    let binary = arguments.get(1).ok_or("name the gremio binary")?;
    if binary == "echo" {
        println!("{}", json!({"url": listen(echo()).await?}));
        return future::pending().await;
    }
    let seconds = arguments.get(2).map_or(Ok(20), |it| it.parse())?;
    println!(
        "| Server | Messages | Deliveries | Median | p99 | Worst | Memory at the end | Peak |\n|---|---|---|---|---|---|---|---|"
    );
    let bare = Target::start(Command::new(std::env::current_exe()?).arg("echo"))?;
    let rooms: Vec<Room> = (0..ROOMS)
        .map(|at| Room { id: at.to_string(), tokens: vec![String::new(); CLIENTS_PER_ROOM] })
        .collect();
    bare.measure("bare echo", &rooms, &[seconds]).await?;
    drop(bare);

    let home = tempfile::tempdir()?;
    let model = listen(Router::new().fallback(model)).await?;
    let project = home.path().join("project");
    std::fs::create_dir(&project)?;
    let mut command = Command::new(std::fs::canonicalize(binary)?);
    command
        .args(["serve", "--listen", "127.0.0.1:0", "--json", "--rate", "100000"])
        .current_dir(project)
        .env_clear();
    command
        .envs(std::env::vars().filter(|it| it.0 == "GREMIO_DATABASE_URL"))
        .env("HOME", home.path())
        .env("GREMIO_ORG_DIR", home.path());
    let gremio = Target::start(
        command.env("GREMIO_MODEL", "openai-compatible/scripted").env("GREMIO_BASE_URL", model),
    )?;
    gremio.measure("gremio", &gremio.fill().await?, &[seconds, 10 * seconds]).await
}

async fn listen(router: Router) -> Result<String> {
    let socket = tokio::net::TcpSocket::new_v4()?;
    socket.bind(([127, 0, 0, 1], 0).into())?;
    let url = format!("http://{}/", socket.local_addr()?);
    tokio::spawn(
        axum::serve(socket.listen(4096)?.tap_io(|it| drop(it.set_nodelay(true))), router)
            .into_future(),
    );
    Ok(url)
}

fn words() -> impl futures_util::Stream<Item = String> {
    stream::iter(0..WORDS).then(async |at| {
        sleep(WORD_TAKES).await;
        format!(" word{at}")
    })
}

async fn model(_: axum::body::Bytes) -> impl axum::response::IntoResponse {
    let chunk = |delta: Value, end: Value| {
        json!({"choices": [{"index": 0, "delta": delta, "finish_reason": end}]}).to_string()
    };
    let end = stream::iter([chunk(json!({}), json!("stop")), "[DONE]".into()]);
    Sse::new(
        words()
            .map(move |word| chunk(json!({"content": word}), Value::Null))
            .chain(end)
            .map(|it| Ok::<_, Infallible>(Event::default().data(it))),
    )
}

/// Stores nothing, checks nothing, and makes up its own replies.
fn echo() -> Router {
    type Rooms = State<Arc<Vec<broadcast::Sender<Arc<str>>>>>;
    let events = async |State(rooms): Rooms, Path(room): Path<usize>| {
        Sse::new(stream::unfold(rooms[room].subscribe(), async |mut it| {
            Some((Ok::<_, Infallible>(Event::default().data(&*it.recv().await.ok()?)), it))
        }))
    };
    let message = async |State(rooms): Rooms, Path(room): Path<usize>, Json(body): Json<Value>| {
        let send = move |item: Value| drop(rooms[room].send(item.to_string().into()));
        send(json!({"type": "message", "text": body["text"]}));
        if room < AGENTS {
            tokio::spawn(async move {
                let whole: String = words()
                    .inspect(|word| send(json!({"type": "delta", "text": word})))
                    .collect()
                    .await;
                send(json!({"type": "message", "text": whole.trim()}));
            });
        }
        Json(json!({}))
    };
    let rooms = Arc::new((0..ROOMS).map(|_| broadcast::Sender::new(256)).collect());
    Router::new()
        .route("/api/rooms/{room}/events", get(events))
        .route("/api/rooms/{room}/messages", post(message))
        .with_state(rooms)
}

struct Room {
    id: String,
    tokens: Vec<String>,
}

struct Target {
    child: Child,
    started: Value,
    url: String,
    http: reqwest::Client,
}

impl Drop for Target {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[derive(Default)]
struct Tally {
    /// In microseconds, from just before a person's message is sent until one client has it.
    delays: Mutex<Vec<u64>>,
    messages: AtomicU64,
    fault: Mutex<Option<String>>,
}

impl Target {
    fn start(command: &mut Command) -> Result<Self> {
        let mut child = command.stdout(Stdio::piped()).spawn()?;
        let line = BufReader::new(child.stdout.as_mut().ok_or("no output")?)
            .lines()
            .next()
            .ok_or("it did not start")??;
        let started: Value = serde_json::from_str(&line)?;
        let url = text(&started["url"]);
        Ok(Self { http: gremio_sys::http::client(&url)?.build()?, child, started, url })
    }

    async fn post(&self, token: &str, path: &str, body: Value) -> Result<Value> {
        let request = self
            .http
            .post(format!("{}api/{path}", self.url))
            .bearer_auth(token)
            .header("content-type", "application/json");
        Ok(serde_json::from_slice(
            &request.body(body.to_string()).send().await?.error_for_status()?.bytes().await?,
        )?)
    }

    /// Each client is a person of their own.
    async fn fill(&self) -> Result<Vec<Room>> {
        let join = async |link: &str, name: String| {
            Result::Ok(text(
                &self.post("", "join", json!({"token": link, "name": name})).await?["token"],
            ))
        };
        let owner = join(
            text(&self.started["link"]).rsplit('=').next().unwrap_or_default(),
            "owner".into(),
        )
        .await?;
        let mut rooms = Vec::new();
        for at in 0..ROOMS {
            let agents = if at < AGENTS { json!(["build"]) } else { json!([]) };
            let id = text(
                &self.post(&owner, "rooms", json!({"title": "Load", "agents": agents})).await?["id"],
            );
            let mut tokens = Vec::new();
            for client in 0..CLIENTS_PER_ROOM {
                let link = self.post(&owner, "invitations", json!({"room": id})).await?;
                tokens.push(join(&text(&link["token"]), format!("client-{at}-{client}")).await?);
            }
            rooms.push(Room { id, tokens });
        }
        Ok(rooms)
    }

    async fn measure(&self, name: &str, rooms: &[Room], phases: &[u64]) -> Result {
        let tally = Arc::new(Tally::default());
        let mut clients = tokio::task::JoinSet::new();
        let mut sent = 0;
        for (room, token) in
            rooms.iter().flat_map(|room| room.tokens.iter().map(move |it| (room, it)))
        {
            let response = self
                .http
                .get(format!("{}api/rooms/{}/events", self.url, room.id))
                .bearer_auth(token)
                .send()
                .await?;
            let response = response.error_for_status()?;
            let tally = tally.clone();
            clients.spawn(async move {
                let fault = follow(response, &tally)
                    .await
                    .err()
                    .map_or("a stream ended".into(), |it| it.to_string());
                tally.fault.lock().map(|mut it| _ = it.get_or_insert(fault)).ok();
            });
        }
        for count in phases {
            let begun = tokio::time::Instant::now();
            let numbers = sent..sent + count;
            let talk = async |(at, room): (usize, &Room)| {
                // Rooms with agents and without alternate through the second.
                let offset = Duration::from_secs(1) * (at * 37 % ROOMS) as u32 / ROOMS as u32;
                for number in numbers.clone() {
                    tokio::time::sleep_until(
                        begun + offset + Duration::from_secs(number - numbers.start),
                    )
                    .await;
                    let body = json!({"id": number.to_string(), "text": format!("{number} {}", START.elapsed().as_micros())});
                    self.post(
                        &room.tokens[number as usize % CLIENTS_PER_ROOM],
                        &format!("rooms/{}/messages", room.id),
                        body,
                    )
                    .await?;
                }
                Result::Ok(())
            };
            future::try_join_all(rooms.iter().enumerate().map(talk)).await?;
            sent += count;
            let wanted = sent * ((ROOMS + AGENTS) * CLIENTS_PER_ROOM) as u64;
            let ended = Instant::now();
            while tally.messages.load(Relaxed) != wanted {
                let fault = tally.fault.lock().map_err(|_| "a client panicked")?.clone();
                fault
                    .or((ended.elapsed().as_secs() > 60).then(|| "messages were lost".into()))
                    .map_or(Ok(()), Err)?;
                sleep(WORD_TAKES).await;
            }
            let mut delays =
                std::mem::take(&mut *tally.delays.lock().map_err(|_| "a client panicked")?);
            delays.sort_unstable();
            let [median, p99, worst] =
                [50, 99, 100].map(|share| delays[(delays.len() - 1) * share / 100] as f64 / 1e3);
            let now = self.megabytes("VmRSS:")?;
            let peak = self.megabytes("VmHWM:")?;
            let messages = count * ROOMS as u64;
            println!(
                "| {name} | {messages} | {} | {median:.1} ms | {p99:.1} ms | {worst:.0} ms | {now} MB | {peak} MB |",
                delays.len()
            );
        }
        Ok(())
    }

    fn megabytes(&self, field: &str) -> Result<u64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id()))?;
        let kilobytes =
            status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next());
        Ok(kilobytes.ok_or("no such field")?.parse::<u64>()? * 1024 / 1_000_000)
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

#[derive(Deserialize)]
struct Item {
    r#type: String,
    seq: Option<u64>,
    #[serde(default)]
    text: String,
    #[serde(default)]
    reset: bool,
}

/// One client. Events must have no gap, people's messages must count up, and a reply must be what was streamed.
async fn follow(mut response: reqwest::Response, tally: &Tally) -> Result {
    let mut pending = Vec::new();
    let mut last = None;
    let mut next = 0;
    let mut draft = String::new();
    while let Some(chunk) = response.chunk().await? {
        pending.extend_from_slice(&chunk);
        let whole = pending.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
        for data in pending[..whole]
            .split(|byte| *byte == b'\n')
            .filter_map(|line| line.strip_prefix(b"data: "))
        {
            let item: Item = serde_json::from_slice(data)?;
            if item.seq.zip(last).is_some_and(|(seq, last)| seq != last + 1) {
                return Err("an event was lost or reordered".into());
            }
            last = item.seq.or(last);
            match (&*item.r#type, item.text.split_once(' ')) {
                ("delta", _) if item.reset => draft = item.text,
                ("delta", _) => draft += &item.text,
                ("message", Some((number, at))) => {
                    if number == next.to_string() {
                        let delay = START.elapsed().as_micros() as u64 - at.parse::<u64>()?;
                        tally.delays.lock().map_err(|_| "a client panicked")?.push(delay);
                        next += 1;
                    } else if std::mem::take(&mut draft).trim() != item.text {
                        return Err(format!(
                            "`{}` is out of order, or is not what was streamed",
                            item.text
                        )
                        .into());
                    }
                    tally.messages.fetch_add(1, Relaxed);
                }
                _ => {}
            }
        }
        pending.drain(..whole);
    }
    Ok(())
}
