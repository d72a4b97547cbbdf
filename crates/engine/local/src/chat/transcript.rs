//! Sorts the bytes that a model writes into text to stream and tool calls.

use gremio_llm::{Part, Request, RuledOut, ToolCall};
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::template::spaced_json;
use super::{CALL_CLOSE, CALL_OPEN};

/// What a model has written so far in one reply.
pub(crate) struct Transcript {
    calls: Calls,
    text: String,
    /// The start of a character whose other bytes are in the next token.
    partial: Vec<u8>,
    /// How many bytes of `text` have been shown.
    streamed: usize,
    /// Each call that is ruled out, with how its JSON begins.
    ruled_out: Vec<(RuledOut, String)>,
}

/// Why a call was removed from a reply.
pub(crate) enum RemovedCall {
    /// The model had made the same call already.
    Repeat,
    /// The request rules out this call to the named tool.
    CallTo(String),
}

/// Where the opening tag starts a call. Elsewhere it is text, as the grammar has it.
#[derive(Clone, Copy)]
enum Calls {
    Nowhere,
    AtTheStart,
    Anywhere,
}

impl Transcript {
    pub fn new(request: &Request) -> Self {
        let calls = match request.answer_format {
            _ if request.text_only || request.tools.is_empty() => Calls::Nowhere,
            Some(_) => Calls::AtTheStart,
            None => Calls::Anywhere,
        };
        let ruled_out = request.ruled_out.iter().map(|call| (call.clone(), beginning(call)));
        let ruled_out = ruled_out.collect();
        Self { calls, text: String::new(), partial: Vec::new(), streamed: 0, ruled_out }
    }

    /// Adds a token's bytes, and returns the text that can now be shown, which may be none.
    pub fn push(&mut self, bytes: &[u8]) -> &str {
        self.partial.extend(bytes);
        let whole = self.partial.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        self.text.push_str(whole);
        self.partial.drain(..whole.len());
        let end = match (self.first_call(), self.calls) {
            (_, Calls::Nowhere) => self.text.len(),
            (Some(start), _) => self.text[..start].trim_end().len(),
            (None, _) => {
                let begun =
                    (1..CALL_OPEN.len()).find(|&length| self.text.ends_with(&CALL_OPEN[..length]));
                self.text[..self.text.len() - begun.unwrap_or(0)].trim_end().len()
            }
        };
        self.stream_to(end)
    }

    /// Returns the text that was held back in case a call followed it.
    pub fn flush(&mut self) -> &str {
        self.stream_to(if self.has_calls() { 0 } else { self.text.len() })
    }

    pub fn has_calls(&self) -> bool {
        self.first_call().is_some()
    }

    pub fn streamed(&self) -> &str {
        &self.text[..self.streamed]
    }

    /// Removes the last call if it is ruled out, or repeats one of this reply.
    pub fn remove_useless_call(&mut self) -> Option<RemovedCall> {
        let mut rest = &self.text[self.first_call()?..];
        let mut earlier = Vec::new();
        let taken = loop {
            let json = rest.trim_start().strip_prefix(CALL_OPEN)?.trim_start();
            match self.ruled_out.iter().find(|(_, beginning)| json.starts_with(beginning)) {
                Some((call, _)) if call.is_repeat => break RemovedCall::Repeat,
                Some((call, _)) => break RemovedCall::CallTo(call.tool.clone()),
                None => {}
            }
            let (call, after) = next_call(rest)?;
            let call = (call.name, call.arguments.get());
            if earlier.contains(&call) {
                break RemovedCall::Repeat;
            }
            earlier.push(call);
            rest = after;
        };
        self.text.truncate(self.text.len() - rest.len());
        Some(taken)
    }

    /// The streamed text and the finished calls. A call that was cut short is left out: closing it
    /// by force would run half a command or write half a file.
    pub fn into_parts(self, id_prefix: &str) -> Vec<Part> {
        let mut parts = Vec::new();
        if self.streamed > 0 {
            parts.push(Part::Text { text: self.text[..self.streamed].into(), replay: None });
        }
        let mut rest = self.first_call().map_or("", |start| &self.text[start..]);
        while let Some((call, after)) = next_call(rest) {
            parts.push(Part::ToolCall(ToolCall {
                id: format!("{id_prefix}_{}", parts.len()),
                name: call.name,
                arguments: call.arguments.get().into(),
                replay: None,
            }));
            rest = after;
        }
        parts
    }

    fn first_call(&self) -> Option<usize> {
        match self.calls {
            Calls::Nowhere => None,
            Calls::AtTheStart => self.text.starts_with(CALL_OPEN).then_some(0),
            Calls::Anywhere => self.text.find(CALL_OPEN),
        }
    }

    fn stream_to(&mut self, end: usize) -> &str {
        let start = self.streamed;
        self.streamed = start.max(end);
        &self.text[start..self.streamed]
    }
}

/// How the JSON of a ruled-out call begins. The grammar fixes the spacing and the order of keys, so
/// a call has only one spelling.
fn beginning(call: &RuledOut) -> String {
    let mut text = spaced_json(&json!({"name": call.tool, "arguments": call.arguments}));
    let open_objects = if call.with_any_others { 2 } else { 1 };
    text.truncate(text.len() - open_objects);
    text
}

#[derive(Deserialize)]
struct WrittenCall<'a> {
    name: String,
    #[serde(borrow)]
    arguments: &'a RawValue,
}

/// Reads the call that starts `text`, and returns it with what follows. The JSON decides where a
/// call ends, as its strings may hold the closing tag.
fn next_call(text: &str) -> Option<(WrittenCall<'_>, &str)> {
    let json = text.trim_start().strip_prefix(CALL_OPEN)?;
    let mut values = serde_json::Deserializer::from_str(json).into_iter();
    let call = values.next()?.ok()?;
    let rest = json[values.byte_offset()..].trim_start();
    Some((call, rest.strip_prefix(CALL_CLOSE).unwrap_or_default()))
}
