//! Loads `gremio serve` on loopback, beside a bare echo of server-sent events under the same load.
//! It runs only on Linux.
//!
//!     cargo build --release --workspace --bins --example load
//!     target/release/examples/load target/release/gremio [SECONDS]
//!
//! Each of 100 rooms has 10 clients and gets a message a second. Half the rooms have an agent,
//! which streams an answer to each for most of that second. The echo and gremio get SECONDS of
//! that, and then gremio gets ten times as much. `GREMIO_DATABASE_URL` is passed on. The run fails
//! if anything is lost or reordered.

mod client;
mod fakes;
mod target;

use std::process::Command;
use std::sync::LazyLock;
use std::time::Instant;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;
use target::{Room, Target};

const ROOMS: usize = 100;
const CLIENTS_PER_ROOM: usize = 10;
const ROOMS_WITH_AGENT: usize = 50;
const DEFAULT_SECONDS: u64 = 20;

/// Each message says how long after this moment it was sent.
static START: LazyLock<Instant> = LazyLock::new(Instant::now);

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

#[tokio::main]
async fn main() -> Result {
    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit })?;
    let arguments: Vec<String> = std::env::args().collect();
    let binary = arguments.get(1).ok_or("name the gremio binary")?;
    // The echo runs in a process of its own, so that its memory can be measured.
    if binary == "echo" {
        println!("{}", json!({"url": fakes::serve_echo()?}));
        return std::future::pending().await;
    }
    let seconds = match arguments.get(2) {
        Some(seconds) => seconds.parse()?,
        None => DEFAULT_SECONDS,
    };
    println!(
        "| Server | Messages | Deliveries | Median | p99 | Worst | Memory at the end | Peak |\n\
         |---|---|---|---|---|---|---|---|"
    );
    measure_echo(seconds).await?;
    measure_gremio(binary, seconds).await
}

async fn measure_echo(seconds: u64) -> Result {
    let echo = Target::start(Command::new(std::env::current_exe()?).arg("echo"))?;
    let rooms: Vec<Room> = (0..ROOMS)
        .map(|index| Room { id: index.to_string(), tokens: vec![String::new(); CLIENTS_PER_ROOM] })
        .collect();
    echo.measure("bare echo", &rooms, &[seconds]).await
}

async fn measure_gremio(binary: &str, seconds: u64) -> Result {
    let home = tempfile::tempdir()?;
    let project = home.path().join("project");
    std::fs::create_dir(&project)?;
    let mut command = Command::new(std::fs::canonicalize(binary)?);
    command
        .args(["serve", "--listen", "127.0.0.1:0", "--json", "--rate", "100000"])
        .current_dir(project)
        .env_clear()
        .envs(std::env::vars().filter(|(name, _)| name == "GREMIO_DATABASE_URL"))
        .env("HOME", home.path())
        .env("GREMIO_ORG_DIR", home.path())
        .env("GREMIO_MODEL", "openai-compatible/scripted")
        .env("GREMIO_BASE_URL", fakes::serve_model()?);
    let gremio = Target::start(&mut command)?;
    let rooms = gremio.make_rooms().await?;
    gremio.measure("gremio", &rooms, &[seconds, 10 * seconds]).await
}
