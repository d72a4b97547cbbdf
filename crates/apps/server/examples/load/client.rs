//! One client that follows a room. It checks that events have no gap, that people's messages count
//! up, and that each reply is what was streamed.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use gremio_sys::lock;
use serde::Deserialize;

use crate::{Result, START};

/// What all the clients have seen.
#[derive(Default)]
pub struct Tally {
    /// The microseconds from just before a person's message was sent until one client had it.
    pub delays: Mutex<Vec<u64>>,
    pub messages: AtomicU64,
    /// Why the first client that stopped did so.
    pub fault: Mutex<Option<String>>,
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

#[derive(Default)]
struct Client {
    last_seq: Option<u64>,
    /// The number that the next message of a person should start with.
    next_number: u64,
    /// What has been streamed of the agent's reply.
    streamed: String,
}

/// Follows a stream. It should never end, so its end is a fault too.
pub async fn follow(response: reqwest::Response, tally: &Tally) {
    let fault = match Client::default().read(response, tally).await {
        Ok(()) => "a stream ended".into(),
        Err(error) => error.to_string(),
    };
    lock(&tally.fault).get_or_insert(fault);
}

impl Client {
    async fn read(&mut self, mut response: reqwest::Response, tally: &Tally) -> Result {
        let mut unread = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            unread.extend_from_slice(&chunk);
            let Some(last_line_end) = unread.iter().rposition(|byte| *byte == b'\n') else {
                continue;
            };
            for line in unread[..last_line_end].split(|byte| *byte == b'\n') {
                if let Some(data) = line.strip_prefix(b"data: ") {
                    self.check(serde_json::from_slice(data)?, tally)?;
                }
            }
            unread.drain(..=last_line_end);
        }
        Ok(())
    }

    fn check(&mut self, item: Item, tally: &Tally) -> Result {
        if let Some(seq) = item.seq {
            if self.last_seq.is_some_and(|last| seq != last + 1) {
                return Err("an event was lost or reordered".into());
            }
            self.last_seq = Some(seq);
        }
        match item.r#type.as_str() {
            "delta" if item.reset => self.streamed = item.text,
            "delta" => self.streamed += &item.text,
            "message" => self.check_message(&item.text, tally)?,
            _ => {}
        }
        Ok(())
    }

    /// A person's message is its number and the time that it was sent. Any other is a reply.
    fn check_message(&mut self, text: &str, tally: &Tally) -> Result {
        let Some((number, sent_at)) = text.split_once(' ') else { return Ok(()) };
        if number == self.next_number.to_string() {
            let delay = START.elapsed().as_micros() as u64 - sent_at.parse::<u64>()?;
            lock(&tally.delays).push(delay);
            self.next_number += 1;
        } else if std::mem::take(&mut self.streamed).trim() != text {
            return Err(format!("`{text}` is out of order, or is not what was streamed").into());
        }
        tally.messages.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }
}
