//! What a device has sent, for any number of readers.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use gremio_llm::Content;
use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, oneshot, watch};

use crate::buffer::Buffer;
use crate::{Disconnection, PatternError, WriteError};

/// The rate of lines is measured over this long.
const RATE_OVER: Duration = Duration::from_secs(10);
const WRITE_TIMEOUT: Duration = Duration::from_secs(10);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// How far a thread has got. It is stored, so add fields with defaults.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Mark {
    /// The id of the numbering of lines that the other fields refer to.
    pub stream: String,
    /// The last line that the agent was told of.
    pub seen: u64,
    /// How many lines had come.
    pub lines: u64,
    /// Which file was followed, and its offset after that many lines.
    pub file: Option<(u64, u64)>,
}

/// A text for a device, and where to say how sending it went.
pub(crate) struct Write {
    pub text: String,
    pub done: oneshot::Sender<Result<(), WriteError>>,
}

/// The latest lines or the latest frame of one device.
pub struct Stream {
    pub name: String,
    pub kind: &'static str,
    /// The latest frame of a camera or a screen.
    pub frame: Option<Content>,
    pub(crate) writer: Option<mpsc::Sender<Write>>,
    /// The id of its numbering of lines, which is empty for a stream of frames.
    id: String,
    inner: Mutex<Inner>,
    changed: watch::Sender<()>,
}

/// The part of a [`Stream`] that changes.
#[derive(Default)]
pub(crate) struct Inner {
    pub buffer: Buffer,
    /// This is `None` until the first attempt to connect has succeeded or failed.
    pub state: Option<State>,
    /// Which file is followed, and how much of it has been read.
    pub file: Option<(u64, u64)>,
    /// The count of lines, about once a second.
    samples: VecDeque<Sample>,
}

pub(crate) enum State {
    Connected,
    Disconnected(Arc<Disconnection>),
}

struct Sample {
    at: Instant,
    lines: u64,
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

/// Compiles a regular expression. A text that is not a valid one matches itself.
pub fn pattern(written: &str) -> Result<Regex, PatternError> {
    if !(1..=500).contains(&written.len()) {
        return Err(PatternError::Length);
    }
    let build = |text: &str| RegexBuilder::new(text).size_limit(1 << 20).build();
    Ok(build(written).or_else(|_| build(&regex::escape(written)))?)
}

impl Inner {
    /// How many lines have come each second, lately.
    pub fn rate(&self) -> f64 {
        let oldest = self.samples.iter().find(|sample| sample.at.elapsed() <= RATE_OVER);
        let Some(oldest) = oldest else { return 0.0 };
        (self.buffer.total - oldest.lines) as f64 / oldest.at.elapsed().as_secs_f64().max(1.0)
    }

    fn is_connected(&self) -> bool {
        matches!(self.state, Some(State::Connected))
    }

    /// Notes the count of lines, unless that was done in the last second.
    fn sample(&mut self) {
        if self.samples.back().is_none_or(|last| last.at.elapsed().as_secs() >= 1) {
            self.samples.retain(|sample| sample.at.elapsed() <= RATE_OVER);
            self.samples.push_back(Sample { at: Instant::now(), lines: self.buffer.total });
        }
    }
}

impl Stream {
    /// An empty stream that goes on with the numbering of `mark`.
    pub(crate) fn new(name: &str, kind: &'static str, mark: Option<&Mark>) -> Self {
        let id = match mark {
            Some(mark) => mark.stream.clone(),
            None => format!("{:08x}", fastrand::u32(..)),
        };
        let mut inner = Inner::default();
        inner.buffer.renumber(mark.map_or(0, |mark| mark.lines));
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

    /// A camera or a screen as it is now, with its latest frame if a browser has sent one.
    pub fn with_frame(name: &str, kind: &'static str, frame: Option<Content>) -> Self {
        let stream = Self { frame, id: String::new(), ..Self::new(name, kind, None) };
        stream.inner().state = Some(match stream.frame {
            Some(_) => State::Connected,
            None => State::Disconnected(Arc::new(Disconnection::NoFrames)),
        });
        stream
    }

    /// Whether it is a camera or a screen, rather than a source of lines.
    pub fn has_frames(&self) -> bool {
        self.id.is_empty()
    }

    pub(crate) fn inner(&self) -> MutexGuard<'_, Inner> {
        gremio_sys::lock(&self.inner)
    }

    /// Makes a change, and wakes those who wait for one.
    pub(crate) fn change(&self, change: impl FnOnce(&mut Inner)) {
        let mut inner = self.inner();
        // The lines that were there before it connected do not count towards the rate.
        if inner.is_connected() {
            inner.sample();
        }
        change(&mut inner);
        drop(inner);
        self.changed.send_replace(());
    }

    /// Takes bytes from the device. One that was disconnected is then connected again.
    pub(crate) fn receive(&self, bytes: &[u8]) {
        self.change(|inner| {
            inner.buffer.push(bytes);
            if inner.state.is_some() {
                inner.state = Some(State::Connected);
            }
        });
    }

    pub(crate) fn set_connected(&self) {
        tracing::debug!("the device is connected");
        self.change(|inner| inner.state = Some(State::Connected));
    }

    pub(crate) fn set_disconnected(&self, reason: Disconnection) {
        self.change(|inner| {
            // A missing device is looked for twice a second, so only a change is traced.
            if !matches!(inner.state, Some(State::Disconnected(_))) {
                tracing::debug!(lines = inner.buffer.total, "the device is disconnected");
            }
            inner.buffer.flush();
            inner.state = Some(State::Disconnected(Arc::new(reason)));
        });
    }

    fn disconnection(&self) -> Option<Arc<Disconnection>> {
        match &self.inner().state {
            None => Some(Arc::new(Disconnection::Connecting)),
            Some(State::Connected) => None,
            Some(State::Disconnected(reason)) => Some(reason.clone()),
        }
    }

    /// Why it is not connected, in words for a person or a model.
    pub fn problem(&self) -> Option<String> {
        self.disconnection().map(|reason| reason.to_string())
    }

    /// Gives a capture that has just begun a moment to connect, and to send what it sends at once.
    pub async fn settle(&self) {
        let mut changed = self.changed.subscribe();
        if self.inner().state.is_none() {
            let settled = changed.wait_for(|()| self.inner().state.is_some());
            let _ = tokio::time::timeout(CONNECT_TIMEOUT, settled).await;
        }
    }

    pub(crate) fn mark_in(&self, inner: &Inner, seen: u64) -> Mark {
        let file = inner
            .file
            .map(|(id, read)| (id, read.saturating_sub(inner.buffer.partial.len() as u64)));
        Mark { stream: self.id.clone(), seen, lines: inner.buffer.total, file }
    }

    /// The mark of an agent that has been told of the lines up to `seen`.
    pub fn mark(&self, seen: u64) -> Mark {
        self.mark_in(&self.inner(), seen)
    }

    /// The last line that `mark` has seen, which is 0 if the mark is of another numbering.
    pub fn seen(&self, mark: Option<&Mark>) -> u64 {
        mark.filter(|mark| mark.stream == self.id).map_or(0, |mark| mark.seen)
    }

    /// The number of the latest line.
    pub fn total(&self) -> u64 {
        self.inner().buffer.total
    }

    /// Up to `limit` lines that start at line `from`, or else the last lines.
    pub fn window(&self, from: Option<u64>, limit: u64) -> Excerpt {
        let buffer = &self.inner().buffer;
        let after = match from {
            Some(from) => from.saturating_sub(1),
            None => buffer.total.saturating_sub(limit).max(buffer.dropped()),
        };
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
        let found: Vec<_> =
            buffer.after(after).filter(|(_, line)| pattern.is_match(line)).collect();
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

    /// Waits for the first match after line `after`. If none comes in time, the excerpt has no
    /// lines.
    pub async fn wait(&self, pattern: &Regex, after: u64, timeout: Duration) -> Excerpt {
        let mut changed = self.changed.subscribe();
        let mut excerpt = Excerpt { end: after, ..Excerpt::default() };
        let look = changed.wait_for(|()| {
            let buffer = &self.inner().buffer;
            excerpt.missed += buffer.dropped().saturating_sub(excerpt.end);
            let found = buffer.after(excerpt.end).find(|(_, line)| pattern.is_match(line));
            excerpt.end = found.map_or(buffer.total, |(number, _)| number);
            excerpt.lines.extend(found.map(|(number, line)| (number, line.into())));
            found.is_some()
        });
        drop(tokio::time::timeout(timeout, look).await);
        excerpt
    }

    /// Sends `text` to the device.
    pub async fn write(&self, text: &str) -> Result<(), WriteError> {
        let writer = self.writer.as_ref().ok_or(WriteError::ReadOnly)?;
        if let Some(reason) = self.disconnection() {
            return Err(WriteError::Disconnected(reason));
        }
        let (done, outcome) = oneshot::channel();
        let write = async {
            let queued = writer.send(Write { text: text.into(), done }).await;
            queued.map_err(|_| WriteError::NotTaken)?;
            outcome.await.map_err(|_| WriteError::NotTaken)?
        };
        tokio::time::timeout(WRITE_TIMEOUT, write).await.map_err(|_| WriteError::NotTaken)?
    }
}
