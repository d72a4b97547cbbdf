//! A server under load: starting it, sending it messages, and printing how it did.

use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::future::try_join_all;
use gremio_sys::lock;
use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};

use crate::client::{self, Tally};
use crate::{CLIENTS_PER_ROOM, ROOMS, ROOMS_WITH_AGENT, Result, START};

/// A message that has not arrived this long after the last one was sent is lost.
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Room {
    pub id: String,
    /// The token of each of its clients.
    pub tokens: Vec<String>,
}

/// A server's process, which is killed when this is dropped.
pub struct Target {
    child: Child,
    url: String,
    /// The link that signs in the owner. The echo has none.
    owners_link: String,
    http: reqwest::Client,
}

impl Drop for Target {
    fn drop(&mut self) {
        if self.child.kill().is_ok() {
            let _ = self.child.wait();
        }
    }
}

impl Target {
    /// Starts a server whose first line of output is JSON with its `url`.
    pub fn start(command: &mut Command) -> Result<Self> {
        let mut child = command.stdout(Stdio::piped()).spawn()?;
        let output = BufReader::new(child.stdout.as_mut().ok_or("no output")?);
        let first_line = output.lines().next().ok_or("it did not start")??;
        let started: Value = serde_json::from_str(&first_line)?;
        let url = text(&started["url"]);
        let http = gremio_sys::http::client(&url)?.build()?;
        Ok(Self { child, url, owners_link: text(&started["link"]), http })
    }

    /// Makes gremio's rooms, in which each client is a person of their own.
    pub async fn make_rooms(&self) -> Result<Vec<Room>> {
        let owners_token = self.owners_link.rsplit('=').next().unwrap_or_default();
        let owner = self.join(owners_token, "owner").await?;
        let mut rooms = Vec::new();
        for index in 0..ROOMS {
            let agents = if index < ROOMS_WITH_AGENT { json!(["build"]) } else { json!([]) };
            let room =
                self.post(&owner, "rooms", json!({"title": "Load", "agents": agents})).await?;
            let id = text(&room["id"]);
            let mut tokens = Vec::new();
            for client in 0..CLIENTS_PER_ROOM {
                let link = self.post(&owner, "invitations", json!({"room": id})).await?;
                let name = format!("client-{index}-{client}");
                tokens.push(self.join(&text(&link["token"]), &name).await?);
            }
            rooms.push(Room { id, tokens });
        }
        Ok(rooms)
    }

    /// Connects the clients, and prints a row of the table for each phase, of so many seconds.
    pub async fn measure(&self, name: &str, rooms: &[Room], phases: &[u64]) -> Result {
        let tally = Arc::new(Tally::default());
        let _clients = self.connect_clients(rooms, &tally).await?;
        let mut sent_per_room = 0;
        for seconds in phases {
            let begun = Instant::now();
            let numbers = sent_per_room..sent_per_room + seconds;
            let senders = rooms.iter().enumerate().map(|(index, room)| {
                // Rooms with agents and without alternate through the second.
                let offset = Duration::from_secs(1) * (index * 37 % ROOMS) as u32 / ROOMS as u32;
                self.send_each_second(room, numbers.clone(), begun + offset)
            });
            try_join_all(senders).await?;
            sent_per_room += seconds;
            let deliveries_each_second = ((ROOMS + ROOMS_WITH_AGENT) * CLIENTS_PER_ROOM) as u64;
            wait_for_deliveries(&tally, sent_per_room * deliveries_each_second).await?;
            let delays = std::mem::take(&mut *lock(&tally.delays));
            self.print_row(name, seconds * ROOMS as u64, delays)?;
        }
        Ok(())
    }

    async fn connect_clients(&self, rooms: &[Room], tally: &Arc<Tally>) -> Result<JoinSet<()>> {
        let mut clients = JoinSet::new();
        for room in rooms {
            let url = format!("{}api/rooms/{}/events", self.url, room.id);
            for token in &room.tokens {
                let response = self.http.get(&url).bearer_auth(token).send().await?;
                let response = response.error_for_status()?;
                let tally = tally.clone();
                clients.spawn(async move { client::follow(response, &tally).await });
            }
        }
        Ok(clients)
    }

    async fn send_each_second(&self, room: &Room, numbers: Range<u64>, first: Instant) -> Result {
        let path = format!("rooms/{}/messages", room.id);
        for number in numbers.clone() {
            sleep_until(first + Duration::from_secs(number - numbers.start)).await;
            let text = format!("{number} {}", START.elapsed().as_micros());
            let sender = &room.tokens[number as usize % CLIENTS_PER_ROOM];
            self.post(sender, &path, json!({"id": number.to_string(), "text": text})).await?;
        }
        Ok(())
    }

    fn print_row(&self, name: &str, messages: u64, mut delays: Vec<u64>) -> Result {
        delays.sort_unstable();
        let deliveries = delays.len();
        let percentile_ms = |percent: usize| delays[(deliveries - 1) * percent / 100] as f64 / 1e3;
        let median = percentile_ms(50);
        let p99 = percentile_ms(99);
        let worst = percentile_ms(100);
        let memory = self.megabytes("VmRSS:")?;
        let peak = self.megabytes("VmHWM:")?;
        println!(
            "| {name} | {messages} | {deliveries} | {median:.1} ms | {p99:.1} ms | {worst:.0} ms | \
             {memory} MB | {peak} MB |"
        );
        Ok(())
    }

    /// Reads a field of the kernel's status of the server's process.
    fn megabytes(&self, field: &str) -> Result<u64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id()))?;
        let kibibytes =
            status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next());
        Ok(kibibytes.ok_or("no such field")?.parse::<u64>()? * 1024 / 1_000_000)
    }

    /// Signs in with a link's token. Returns the session's token.
    async fn join(&self, link_token: &str, name: &str) -> Result<String> {
        let joined = self.post("", "join", json!({"token": link_token, "name": name})).await?;
        Ok(text(&joined["token"]))
    }

    async fn post(&self, token: &str, path: &str, body: Value) -> Result<Value> {
        let request = self
            .http
            .post(format!("{}api/{path}", self.url))
            .bearer_auth(token)
            .header("content-type", "application/json")
            .body(body.to_string());
        let response = request.send().await?.error_for_status()?;
        Ok(serde_json::from_slice(&response.bytes().await?)?)
    }
}

/// Waits until the clients have had `count` messages between them.
async fn wait_for_deliveries(tally: &Tally, count: u64) -> Result {
    let deadline = Instant::now() + DELIVERY_TIMEOUT;
    while tally.messages.load(Ordering::Relaxed) != count {
        if let Some(fault) = lock(&tally.fault).clone() {
            return Err(fault.into());
        }
        if Instant::now() > deadline {
            return Err("messages were lost".into());
        }
        sleep(Duration::from_millis(50)).await;
    }
    Ok(())
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}
