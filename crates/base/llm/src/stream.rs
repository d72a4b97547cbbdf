//! From the bytes of a successful response to a reply. No I/O happens here.

use std::borrow::Cow;
use std::num::NonZeroUsize;
use std::ops::ControlFlow;

use reqwest::Url;
use serde_json::Value;
use sse_core::{SseDecoder, SseEvent};

use crate::draft::ReplyDraft;
use crate::failure::{Explainer, Failure, ServerError};
use crate::wire::{Completeness, Decoder};
use crate::{ProviderError, Reply, Service, Sink};

const MAX_EVENT_BYTES: NonZeroUsize = NonZeroUsize::new(8 << 20).expect("not zero");
const MAX_STREAM_BYTES: usize = 256 << 20;
const TAIL_BYTES: usize = 16 << 10;

fn oversized_event() -> Failure {
    Failure::Oversized("8 MiB for one event")
}

impl Service {
    /// Decodes a response that arrived in these chunks. The fuzzer enters here.
    #[doc(hidden)]
    pub fn decode(&'static self, chunks: &[&[u8]], sink: Sink) -> Result<Reply, ProviderError> {
        let read = || {
            let mut reader = Reader::new(self.wire.decoder(), sink);
            for chunk in chunks {
                if reader.feed(chunk)?.is_break() {
                    break;
                }
            }
            reader.finish()
        };
        read().map_err(|failure| {
            let base = Url::parse("http://model.invalid").expect("a valid URL");
            Explainer::new(self, &base, None).explain(&failure)
        })
    }
}

/// Splits a response into events, and gives each to a wire format's decoder.
pub(crate) struct Reader<'a> {
    framing: SseDecoder,
    decoder: Box<dyn Decoder>,
    draft: ReplyDraft<'a>,
    completeness: Completeness,
    has_events: bool,
    /// The whole body until an event is seen, and its end after that.
    tail: Vec<u8>,
    bytes: usize,
    bytes_since_event: usize,
}

impl<'a> Reader<'a> {
    pub fn new(decoder: Box<dyn Decoder>, sink: Sink<'a>) -> Self {
        Self {
            framing: SseDecoder::with_limit(MAX_EVENT_BYTES),
            decoder,
            draft: ReplyDraft::new(sink),
            completeness: Completeness::Partial,
            has_events: false,
            tail: Vec::new(),
            bytes: 0,
            bytes_since_event: 0,
        }
    }

    /// Takes the next bytes of the response. It breaks once the last event has come.
    pub fn feed(&mut self, mut chunk: &[u8]) -> Result<ControlFlow<()>, Failure> {
        self.bytes += chunk.len();
        self.bytes_since_event += chunk.len();
        if self.bytes > MAX_STREAM_BYTES {
            return Err(Failure::Oversized("256 MiB for one stream"));
        }
        if self.decoder.reads_lines() {
            return self.feed_lines(chunk);
        }
        if self.has_events && self.tail.len() > 2 * TAIL_BYTES {
            self.tail.drain(..self.tail.len() - TAIL_BYTES);
        }
        loop {
            // The tail never runs ahead of the events, so where a chunk ends changes nothing.
            let unread = chunk;
            let event = self.framing.next(&mut chunk);
            self.tail.extend_from_slice(&unread[..unread.len() - chunk.len()]);
            let Some(event) = event else { break };
            let SseEvent::Message(event) = event.map_err(|_| oversized_event())? else { continue };
            self.has_events = true;
            self.bytes_since_event = chunk.len();
            self.event(event.data.trim())?;
            if self.completeness == Completeness::Ended {
                return Ok(ControlFlow::Break(()));
            }
        }
        if self.bytes_since_event > MAX_EVENT_BYTES.get() {
            return Err(oversized_event());
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Takes the next bytes where each line is an event. The tail then holds the unfinished line.
    fn feed_lines(&mut self, chunk: &[u8]) -> Result<ControlFlow<()>, Failure> {
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            self.tail.extend_from_slice(piece);
            if self.tail.len() > MAX_EVENT_BYTES.get() {
                return Err(oversized_event());
            }
            if piece.ends_with(b"\n") {
                let line = std::mem::take(&mut self.tail);
                self.has_events = true;
                self.event(String::from_utf8_lossy(&line).trim())?;
            }
            if self.completeness == Completeness::Ended {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// The bytes of the reply itself so far, which a server's keep-alives do not add to.
    pub fn reply_bytes(&self) -> usize {
        self.draft.bytes()
    }

    /// Returns the reply. Call it after the last event, or when the HTTP body has ended cleanly.
    pub fn finish(mut self) -> Result<Reply, Failure> {
        if self.completeness != Completeness::Ended {
            // Some servers leave out the blank line after their last event.
            let _ = self.feed(b"\n\n")?;
        }
        if !self.has_events {
            self.document()?;
        }
        match self.completeness {
            Completeness::Partial => {
                Err(self.unframed_error().map_or_else(Failure::cut, Into::into))
            }
            Completeness::Whole | Completeness::Ended => Ok(self.draft.finish()),
        }
    }

    fn event(&mut self, data: &str) -> Result<(), Failure> {
        match data {
            "" => {}
            "[DONE]" => {
                if self.completeness == Completeness::Partial
                    && let Some(report) = self.unframed_error()
                {
                    return Err(report.into());
                }
                if self.completeness == Completeness::Partial
                    && !self.decoder.accepts_done(&self.draft)
                {
                    return Err(Failure::cut());
                }
                self.completeness = Completeness::Ended;
            }
            _ => {
                let event = serde_json::from_str(data).map_err(|error| {
                    if error.is_eof() {
                        Failure::cut()
                    } else {
                        Failure::Broken(format!("an event is not valid JSON: {data}"))
                    }
                })?;
                self.decode(&event)?;
            }
        }
        Ok(())
    }

    fn decode(&mut self, event: &Value) -> Result<(), Failure> {
        if let Some(report) = ServerError::found_in(event) {
            return Err(report.into());
        }
        self.completeness = self.decoder.event(event, &mut self.draft)?;
        self.draft.check_size()
    }

    /// Reads a body with no event in it: an error, a reply from a server that does not stream, the
    /// start of a stream that was cut, or a web page. Content types are too often wrong to tell.
    fn document(&mut self) -> Result<(), Failure> {
        let body = self.tail_text().trim().to_owned();
        let begins_stream = ["data:", "event:", "error:", "id:", "retry:", ":"]
            .iter()
            .any(|field| body.starts_with(field) || field.starts_with(&body));
        match serde_json::from_str::<Value>(&body) {
            Ok(json) => {
                self.decode(&json)?;
                let is_reply = self.completeness != Completeness::Partial;
                if is_reply { Ok(()) } else { Err(Failure::Foreign(json.to_string())) }
            }
            Err(error) if begins_stream || error.is_eof() => Ok(()),
            Err(_) => Err(Failure::Foreign(body)),
        }
    }

    fn tail_text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(self.tail.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.tail))
    }

    /// Finds an error that the rules of SSE would ignore. Gemini breaks off with bare JSON, and
    /// older llama-servers with an `error:` field.
    fn unframed_error(&self) -> Option<ServerError> {
        let tail = self.tail_text().replace('\r', "");
        tail.rsplit("\n\n").map(str::trim).find_map(|block| match block.strip_prefix("error:") {
            Some(error) => Some(ServerError::from_error(&serde_json::from_str(error).ok()?)),
            None => ServerError::found_in(&serde_json::from_str(block).ok()?),
        })
    }
}
