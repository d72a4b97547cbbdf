//! Recovers the reasoning and the tool calls that a server has left in a reply's text.
//!
//! A server parses a model's output by the model's chat template. When it does not know the
//! template, or the model strays from it, the markup arrives as if it were the answer.

mod calls;
mod cursor;
mod forms;
mod reasoning;

use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use gremio_sys::lock;

pub use self::calls::shown_call;
pub use self::cursor::parse_literal;
use self::reasoning::{Splitter, THINK_END};
use crate::repair::{fresh_id, is_blank};
use crate::{Delta, Part, Reply, Request, Sink, Stop, ToolCall};

/// Stands between one attempt's decoder and the caller, so that no markup is shown as the answer.
pub(crate) struct MarkupFilter<'a> {
    request: &'a Request,
    sink: Sink<'a>,
    /// Whether this model's replies start inside a `<think>` that its template opened. The first
    /// reply that closes such a tag shows it.
    starts_in_reasoning: &'a AtomicBool,
    display: Mutex<Streamed>,
}

/// What has streamed through a [`MarkupFilter`] so far.
#[derive(Default)]
struct Streamed {
    splitter: Splitter,
    /// The text so far, without reasoning.
    text: String,
    /// How many of its bytes were passed on.
    shown: usize,
}

impl<'a> MarkupFilter<'a> {
    pub fn new(request: &'a Request, starts_in_reasoning: &'a AtomicBool, sink: Sink<'a>) -> Self {
        let mut display = Streamed::default();
        if starts_in_reasoning.load(Ordering::Relaxed) {
            display.splitter = Splitter::inside_reasoning();
        }
        Self { request, sink, starts_in_reasoning, display: Mutex::new(display) }
    }

    /// Passes a delta on, but holds back the text from where a call may start.
    pub fn take(&self, delta: Delta) {
        let Delta::Text(fragment) = delta else { return (self.sink)(delta) };
        let mut display = lock(&self.display);
        for piece in display.splitter.feed(&fragment) {
            match piece {
                Delta::Text(text) => display.text += &text,
                reasoning => (self.sink)(reasoning),
            }
        }
        if display.shown == 0 && calls::may_be_unmarked(&display.text, &self.request.tools) {
            return;
        }
        let unshown = &display.text[display.shown..];
        let plain = plain_length(unshown);
        if plain > 0 {
            (self.sink)(Delta::Text(unshown[..plain].into()));
            display.shown += plain;
        }
    }

    /// Rewrites the reply, and shows what was held back and turned out to be text.
    pub fn finish(&self, mut reply: Reply) -> Reply {
        // A signature holds only for the text as it was sent.
        if !reply.parts.iter().any(|part| matches!(part, Part::Text { replay: Some(_), .. })) {
            self.recover(&mut reply);
        }
        let display = lock(&self.display);
        let shown = &display.text[..display.shown];
        let text = reply.text();
        match text.strip_prefix(shown) {
            Some("") => {}
            Some(rest) => (self.sink)(Delta::Text(rest.into())),
            None if shown.starts_with(&text) => {}
            None => (self.sink)(Delta::Text(format!("\n\n{text}"))),
        }
        reply
    }

    /// Moves the reasoning and the calls out of the reply's text, into parts of their own.
    fn recover(&self, reply: &mut Reply) {
        let written = reply.text();
        let (mut reasoning, mut text) = Splitter::split(&written);
        let has_reasoning = reply.parts.iter().any(|part| matches!(part, Part::Reasoning { .. }));
        if reasoning.is_empty() && !has_reasoning {
            (reasoning, text) = self.split_unopened(text, reply.stop);
        }
        let mut found = Vec::new();
        if reply.calls().next().is_none()
            && let Some(calls::Found { calls, span }) = calls::find(&text, self.request)
        {
            text.replace_range(span, "");
            text = text.trim_end().into();
            found = calls;
        }
        let text = without_end_token(&text);
        if text == written {
            return;
        }
        let (mut parts, others): (Vec<Part>, Vec<Part>) = std::mem::take(&mut reply.parts)
            .into_iter()
            .filter(|part| !matches!(part, Part::Text { .. }))
            .partition(|part| matches!(part, Part::Reasoning { .. }));
        if !is_blank(&reasoning) {
            parts.push(Part::Reasoning { text: reasoning, replay: None });
        }
        if !is_blank(text) {
            parts.push(Part::Text { text: text.into(), replay: None });
        }
        parts.extend(others);
        if !found.is_empty() {
            tracing::debug!(calls = found.len(), "recovered calls from the reply's text");
        }
        let mut ids = HashSet::new();
        for forms::Call { name, arguments } in found {
            let id = fresh_id(&ids);
            ids.insert(id.clone());
            parts.push(Part::ToolCall(ToolCall { id, name, arguments, replay: None }));
        }
        reply.parts = parts;
    }

    /// Splits a text at a `</think>` whose opening tag was the end of the prompt.
    fn split_unopened(&self, text: String, stop: Stop) -> (String, String) {
        let is_tag = |at: &usize| {
            text[*at..].starts_with(THINK_END) && !text[..*at].ends_with([' ', '"', '\''])
        };
        let is_in_data = |at: &usize| {
            parse_literal(&text).is_some()
                || calls::find(&text, self.request).is_some_and(|found| found.span.contains(at))
        };
        let end = calls::prose_positions(&text).find(is_tag);
        match end.filter(|at| !text[..*at].contains("<think>") && !is_in_data(at)) {
            Some(at) => {
                self.starts_in_reasoning.store(true, Ordering::Relaxed);
                (text[..at].into(), text[at + THINK_END.len()..].trim_start().into())
            }
            None if stop == Stop::Length && self.starts_in_reasoning.load(Ordering::Relaxed) => {
                (text, String::new())
            }
            None => {
                self.starts_in_reasoning.store(false, Ordering::Relaxed);
                (String::new(), text)
            }
        }
    }
}

/// How much of `text` comes before the first token of a template, whole or still arriving.
fn plain_length(text: &str) -> usize {
    let starts_token = |rest: &str| {
        let mut tokens =
            forms::markers().chain(forms::END_TOKENS.iter().copied()).chain([THINK_END]);
        tokens.any(|token| rest.starts_with(token) || token.starts_with(rest))
    };
    let mut starts = text.match_indices(['<', '[', '`']).map(|(at, _)| at);
    starts.find(|&at| starts_token(&text[at..])).unwrap_or(text.len())
}

/// Strips a template's end token. One that follows a space stays, since the answer is then about
/// that token.
fn without_end_token(text: &str) -> &str {
    let stripped = forms::END_TOKENS.iter().find_map(|token| text.trim_end().strip_suffix(token));
    stripped.filter(|rest| !rest.is_empty() && !rest.ends_with(' ')).unwrap_or(text)
}
