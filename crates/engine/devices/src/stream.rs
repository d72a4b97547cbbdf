//! What a device has sent, for any number of readers.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use gremio_llm::Content;
use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, oneshot, watch};

use crate::buffer::Buffer;

const RATE_OVER: Duration = Duration::from_secs(10);
const WRITE_TAKES: Duration = Duration::from_secs(10);

/// How far a thread has got. It is stored, so add fields with defaults.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Mark {
    /// Names one numbering of lines.
    pub stream: String,
    /// The last line that the agent was told of.
    pub seen: u64,
    pub lines: u64,
    /// Which file was followed, and its offset after that many lines.
    pub file: Option<(u64, u64)>,
}

pub(crate) type Write = (String, oneshot::Sender<Result<(), String>>);

pub struct Stream {
    pub name: String,
    pub kind: &'static str,
    /// The latest, of a camera or a screen.
    pub frame: Option<Content>,
    pub(crate) writer: Option<mpsc::Sender<Write>>,
    id: String,
    inner: Mutex<Inner>,
    changed: watch::Sender<()>,
}

#[derive(Default)]
pub(crate) struct Inner {
    pub buffer: Buffer,
    /// `None` until it is first known, and then why it is not connected, if it is not.
    pub state: Option<Result<(), String>>,
    /// Which file is followed, and how much of it has been read.
    pub file: Option<(u64, u64)>,
    /// The count of lines, about once a second.
    samples: VecDeque<(Instant, u64)>,
}

/// Some lines, with their numbers.
#[derive(Default)]
pub struct Excerpt {
    pub lines: Vec<(u64, String)>,
    /// How many there were to choose from.
    pub count: u64,
    /// How many were dropped before they could be looked at.
    pub missed: u64,
    /// The last line that was looked at.
    pub end: u64,
}

/// A regular expression, or else the text itself.
pub fn pattern(written: &str) -> Result<Regex, String> {
    let build = |text: &str| RegexBuilder::new(text).size_limit(1 << 20).build();
    match written.len() {
        1..=500 => build(written)
            .or_else(|_| build(&regex::escape(written)))
            .map_err(|error| error.to_string()),
        _ => Err("a pattern has 1 to 500 bytes".into()),
    }
}

impl Inner {
    /// Lines a second, lately.
    pub fn rate(&self) -> f64 {
        let sample = self.samples.iter().find(|sample| sample.0.elapsed() <= RATE_OVER);
        sample.map_or(0.0, |(at, total)| {
            (self.buffer.total - total) as f64 / at.elapsed().as_secs_f64().max(1.0)
        })
    }
}

impl Stream {
    /// It goes on with the numbering of `mark`.
    pub(crate) fn new(name: &str, kind: &'static str, mark: Option<&Mark>) -> Self {
        let id = mark.map_or_else(|| format!("{:08x}", fastrand::u32(..)), |it| it.stream.clone());
        let mut inner = Inner::default();
        inner.buffer.renumber(mark.map_or(0, |it| it.lines));
        Self {
            name: name.into(),
            kind,
            frame: None,
            writer: None,
            id,
            inner: inner.into(),
            changed: watch::Sender::new(()),
        }
    }

    /// A camera or a screen, as it is now. It fails with why there is no frame.
    pub fn still(name: &str, kind: &'static str, frame: Result<Content, String>) -> Self {
        let stream =
            Self { frame: frame.clone().ok(), id: String::new(), ..Self::new(name, kind, None) };
        stream.set_state(frame.map(drop));
        stream
    }

    pub fn has_frames(&self) -> bool {
        self.id.is_empty()
    }

    pub(crate) fn inner(&self) -> MutexGuard<'_, Inner> {
        self.inner.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn change(&self, change: impl FnOnce(&mut Inner)) {
        let mut inner = self.inner();
        // What was there when it connected did not come at any rate.
        if inner.state == Some(Ok(()))
            && inner.samples.back().is_none_or(|it| it.0.elapsed().as_secs() >= 1)
        {
            let sample = (Instant::now(), inner.buffer.total);
            inner.samples.retain(|sample| sample.0.elapsed() <= RATE_OVER);
            inner.samples.push_back(sample);
        }
        change(&mut inner);
        drop(inner);
        self.changed.send_replace(());
    }

    /// One that sends is connected again.
    pub(crate) fn receive(&self, bytes: &[u8]) {
        self.change(|inner| {
            inner.buffer.push(bytes);
            inner.state.iter_mut().for_each(|state| *state = Ok(()));
        });
    }

    pub(crate) fn set_state(&self, state: Result<(), String>) {
        self.change(|inner| {
            if state.is_err() {
                inner.buffer.flush();
            }
            inner.state = Some(state);
        });
    }

    /// Why it is not connected.
    pub fn problem(&self) -> Option<String> {
        self.inner().state.clone().unwrap_or(Err("it is connecting".into())).err()
    }

    /// Gives a capture that has just begun a moment to connect, and to send what it sends at once.
    pub async fn settle(&self) {
        let mut changed = self.changed.subscribe();
        if self.inner().state.is_none() {
            let _ = tokio::time::timeout(
                Duration::from_secs(5),
                changed.wait_for(|()| self.inner().state.is_some()),
            )
            .await;
        }
    }

    pub(crate) fn mark_in(&self, inner: &Inner, seen: u64) -> Mark {
        let file = inner
            .file
            .map(|(id, read)| (id, read.saturating_sub(inner.buffer.partial.len() as u64)));
        Mark { stream: self.id.clone(), seen, lines: inner.buffer.total, file }
    }

    pub fn mark(&self, seen: u64) -> Mark {
        self.mark_in(&self.inner(), seen)
    }

    /// Nothing has been seen of a numbering that is not the mark's.
    pub fn seen(&self, mark: Option<&Mark>) -> u64 {
        mark.filter(|it| it.stream == self.id).map_or(0, |it| it.seen)
    }

    pub fn total(&self) -> u64 {
        self.inner().buffer.total
    }

    /// With no `from`, the last lines.
    pub fn window(&self, from: Option<u64>, limit: u64) -> Excerpt {
        let buffer = &self.inner().buffer;
        let after = from.map_or(buffer.total.saturating_sub(limit).max(buffer.dropped()), |it| {
            it.saturating_sub(1)
        });
        let lines: Vec<_> = buffer
            .after(after)
            .take(limit as usize)
            .map(|(number, line)| (number, line.into()))
            .collect();
        Excerpt {
            count: lines.len() as u64,
            missed: buffer.dropped().saturating_sub(after),
            end: buffer.total,
            lines,
        }
    }

    /// The last `limit` matches after line `after`.
    pub fn search(&self, pattern: &Regex, after: u64, limit: usize) -> Excerpt {
        let buffer = &self.inner().buffer;
        let found: Vec<_> = buffer.after(after).filter(|it| pattern.is_match(it.1)).collect();
        let lines = found[found.len().saturating_sub(limit)..]
            .iter()
            .map(|(number, line)| (*number, line.to_string()))
            .collect();
        Excerpt {
            lines,
            count: found.len() as u64,
            missed: buffer.dropped().saturating_sub(after),
            end: buffer.total,
        }
    }

    /// The first match after line `after`, whenever it comes. With none in time, it has no lines.
    pub async fn wait(&self, pattern: &Regex, after: u64, timeout: Duration) -> Excerpt {
        let mut changed = self.changed.subscribe();
        let mut excerpt = Excerpt { end: after, ..Excerpt::default() };
        let look = changed.wait_for(|()| {
            let buffer = &self.inner().buffer;
            excerpt.missed += buffer.dropped().saturating_sub(excerpt.end);
            let found = buffer.after(excerpt.end).find(|it| pattern.is_match(it.1));
            excerpt.end = found.map_or(buffer.total, |it| it.0);
            excerpt.lines.extend(found.map(|(number, line)| (number, line.into())));
            found.is_some()
        });
        drop(tokio::time::timeout(timeout, look).await);
        excerpt
    }

    pub async fn write(&self, text: &str) -> Result<(), String> {
        let writer = self.writer.as_ref().ok_or("it takes no input")?;
        self.problem().map_or(Ok(()), Err)?;
        let (done, outcome) = oneshot::channel();
        let write = async { writer.send((text.into(), done)).await.ok().and(outcome.await.ok()) };
        tokio::time::timeout(WRITE_TAKES, write)
            .await
            .ok()
            .flatten()
            .ok_or("it did not take the text")?
    }
}
