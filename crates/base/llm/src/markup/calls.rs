//! Tells the calls in a reply's text from examples of calls.
//!
//! When in doubt, the text is not a call. A call counts only if it starts or ends the reply, is not
//! set as code or as a quotation, is not presented as an example, and was not copied from the
//! prompt.

use std::ops::Range;

use super::forms::{self, Call};
use crate::{AnswerFormat, Content, Message, Request, ToolSpec};

const FENCE: &str = "```";
/// The languages under which a reply that is one fenced block may be a call.
const CALL_LANGUAGES: [&str; 5] = ["", "json", "xml", "python", "text"];
const EXAMPLE_PHRASES: [&str; 14] = [
    "example",
    "e.g",
    "for instance",
    "look like",
    "looks like",
    "like this",
    "like so",
    "format is",
    "syntax is",
    "would",
    "ejemplo",
    "así",
    "formato es",
    "sintaxis es",
];
/// This much of a text is enough to hold a call's first key or its tool's name.
const HEAD_BYTES: usize = 120;
const MAX_SHOWN_LINES: usize = 200;

/// Calls, and the bytes of the text that they take up.
pub(super) struct Found {
    pub calls: Vec<Call>,
    pub span: Range<usize>,
}

/// The calls that a model meant to make, in answer to `request`.
pub(super) fn find(text: &str, request: &Request) -> Option<Found> {
    if request.tools.is_empty() {
        return None;
    }
    let found = whole(text, request).or_else(|| amid_prose(text, &request.tools))?;
    (!is_copied(&text[found.span.clone()], request)).then_some(found)
}

/// The tool of a call that stands on lines of its own in `text`, though it was not taken for one.
pub fn shown_call(text: &str, tools: &[ToolSpec]) -> Option<String> {
    let mut offset = 0;
    for line in text.split_inclusive('\n').take(MAX_SHOWN_LINES) {
        let rest = text[offset..].trim_start_matches([' ', '\t']);
        offset += line.len();
        let calls = if starts_with_marker(rest) {
            let (calls, _after) = forms::marked(rest);
            calls
        } else {
            let before_fence = rest.split_once("\n```").map_or(rest, |(before, _)| before);
            forms::unmarked(before_fence).unwrap_or_default()
        };
        if let Some(call) = calls.into_iter().find(|call| is_offered(call, tools)) {
            return Some(call.name);
        }
    }
    None
}

/// Whether a reply that starts like this may yet turn out to be a call with no marker.
pub(super) fn may_be_unmarked(start: &str, tools: &[ToolSpec]) -> bool {
    let start = start.trim_start();
    let agrees = |token: &str| start.starts_with(token) || token.starts_with(start);
    if tools.is_empty() {
        return false;
    }
    if tools.iter().any(|tool| ["(", "{"].iter().any(|sign| agrees(&(tool.name.clone() + sign)))) {
        return true;
    }
    if !["{", "[", FENCE, "functools[", "to=functions.", "call:"].into_iter().any(agrees) {
        return false;
    }
    let head = &start[..start.floor_char_boundary(HEAD_BYTES)];
    let mut signs = tools.iter().map(|tool| tool.name.as_str()).chain(["arguments", "parameters"]);
    start.len() < HEAD_BYTES || signs.any(|sign| head.contains(sign))
}

/// Reads a reply that is nothing but calls to offered tools, bare or in fenced blocks.
fn whole(text: &str, request: &Request) -> Option<Found> {
    let calls = forms::unmarked(text)
        .or_else(|| fenced(text))
        .or_else(|| Some(vec![forms::malformed_json(text)?]))?;
    // An answer under such a schema has the shape of a call.
    let is_expected = matches!(&request.answer_format, Some(AnswerFormat::JsonSchema(schema))
        if schema["properties"].get("name").is_some());
    let is_call = !is_expected && calls.iter().all(|call| is_offered(call, &request.tools));
    is_call.then_some(Found { calls, span: 0..text.len() })
}

/// Reads a reply that is nothing but fenced blocks of calls.
fn fenced(text: &str) -> Option<Vec<Call>> {
    let mut rest = text.trim();
    let mut calls = Vec::new();
    while !rest.is_empty() {
        let (language, body) = rest.strip_prefix(FENCE)?.split_once('\n')?;
        if !CALL_LANGUAGES.contains(&language.trim()) {
            return None;
        }
        let (code, after) = body.split_once("\n```")?;
        if starts_with_marker(code.trim_start()) {
            let (more, left) = forms::marked(code.trim());
            if !left.is_empty() {
                return None;
            }
            calls.extend(more);
        } else {
            calls.extend(forms::unmarked(code)?);
        }
        rest = after.trim_start();
    }
    Some(calls).filter(|calls| !calls.is_empty())
}

/// The calls at the first marker outside code, if it stands where a template would put it.
fn amid_prose(text: &str, tools: &[ToolSpec]) -> Option<Found> {
    let start = prose_positions(text).find(|&at| starts_with_marker(&text[at..]))?;
    if !begins_statement(&text[..start]) {
        return None;
    }
    let (calls, after) = forms::marked(&text[start..]);
    let span = start..text.len() - after.len();
    let before = text[..start].trim();
    let after = after.trim();
    let is_meant = match (before.lines().next_back(), after.lines().next()) {
        (None, None) => true,
        (Some(line), None) | (None, Some(line)) => {
            !presents_example(line) && calls.iter().all(|call| is_offered(call, tools))
        }
        (Some(_), Some(_)) => false,
    };
    (is_meant && !calls.is_empty()).then_some(Found { calls, span })
}

fn starts_with_marker(text: &str) -> bool {
    text.starts_with(['<', '[', '`']) && forms::markers().any(|marker| text.starts_with(marker))
}

fn is_offered(call: &Call, tools: &[ToolSpec]) -> bool {
    tools.iter().any(|tool| tool.name == call.name)
}

/// Whether what follows `before` is no part of a sentence or of a quoted string.
fn begins_statement(before: &str) -> bool {
    let trimmed = before.trim_end_matches([' ', '\t']);
    match trimmed.chars().next_back() {
        None | Some('\n' | '.' | '!' | '?' | '。') => true,
        Some('"' | '\'' | '“' | '«' | '(' | '*') => false,
        // Models emit a special token straight after the last word.
        Some(_) => trimmed.len() == before.len(),
    }
}

fn presents_example(line: &str) -> bool {
    let words =
        line.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    let spaced = format!(" {} ", words.collect::<Vec<_>>().join(" ").to_lowercase());
    EXAMPLE_PHRASES.iter().any(|phrase| spaced.contains(&format!(" {phrase} ")))
}

/// Whether one text of the prompt holds every line of `written`. Lines are compared one by one and
/// without white space, since `read` numbers them.
fn is_copied(written: &str, request: &Request) -> bool {
    let squeeze = |text: &str| text.split_whitespace().collect::<String>();
    let lines = written.lines().filter(|line| !line.trim_start().starts_with(FENCE));
    let lines: Vec<String> = lines.take(MAX_SHOWN_LINES).map(squeeze).collect();
    let contents = request.messages.iter().flat_map(Message::content);
    let texts = contents.filter_map(Content::as_text).chain([request.system.as_str()]);
    texts.map(squeeze).any(|text| lines.iter().all(|line| text.contains(line)))
}

/// The offsets of the characters that Markdown sets neither as code nor as a quotation.
pub(super) fn prose_positions(text: &str) -> impl Iterator<Item = usize> {
    let mut offset = 0;
    let mut open_fence: Option<&str> = None;
    let prose_lines = text.split_inclusive('\n').filter_map(move |line| {
        let start = offset;
        offset += line.len();
        let content = line.trim();
        let fence = fence_of(content);
        if let Some(open) = open_fence {
            if fence == Some(content) && content.starts_with(open) {
                open_fence = None;
            }
            return None;
        }
        if fence.is_some() && !starts_with_marker(content) {
            open_fence = fence;
            return None;
        }
        let is_indented = start > 0 && (line.starts_with("    ") || line.starts_with('\t'));
        (!is_indented && !content.starts_with('>')).then_some((start, line))
    });
    prose_lines.flat_map(|(start, line)| outside_spans(line).map(move |at| start + at))
}

/// The run of backticks or tildes that starts `line`, if it is long enough to be a fence.
fn fence_of(line: &str) -> Option<&str> {
    let sign = line.chars().next().filter(|c| matches!(c, '`' | '~'))?;
    let length = line.len() - line.trim_start_matches(sign).len();
    (length >= FENCE.len()).then(|| &line[..length])
}

/// The offsets in a line that are not inside backticks. The opening backtick counts as outside.
fn outside_spans(line: &str) -> impl Iterator<Item = usize> {
    let mut open_run = 0;
    let mut run_end = 0;
    line.char_indices().filter_map(move |(at, c)| {
        if at < run_end {
            return None;
        }
        let was_outside = open_run == 0;
        if c == '`' {
            let run = line[at..].len() - line[at..].trim_start_matches('`').len();
            run_end = at + run;
            if was_outside {
                open_run = run;
            } else if run == open_run {
                open_run = 0;
            }
        }
        was_outside.then_some(at)
    })
}
