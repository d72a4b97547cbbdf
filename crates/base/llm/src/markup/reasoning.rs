//! Separates the reasoning that a reply's text starts with from the rest, as the text arrives.

use crate::Delta;

pub(super) const THINK_END: &str = "</think>";
/// The tags that open and close reasoning.
const TAGS: [(&str, &str); 8] = [
    ("<think>", THINK_END),
    ("<thinking>", "</thinking>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|channel|>analysis<|message|>", "<|end|>"),
    ("<|channel>thought", "<channel|>"),
];
/// Tokens that only say that the answer starts.
const HEADERS: [&str; 6] = [
    THINK_END,
    "<|start|>assistant",
    "<|channel|>final<|message|>",
    "<|channel|>commentary<|message|>",
    "<|START_RESPONSE|>",
    "<|START_TEXT|>",
];

#[derive(Clone, Copy, Default)]
enum State {
    /// None of the answer has come yet.
    #[default]
    Undecided,
    /// The text is reasoning until this tag.
    Reasoning(&'static str),
    Answer,
}

#[derive(Default)]
pub(super) struct Splitter {
    state: State,
    /// The end of the text so far, which is held back since it may be the start of a tag.
    pending: String,
    has_seen_tag: bool,
}

impl Splitter {
    /// A splitter for a model whose template ends the prompt with `<think>`.
    pub fn inside_reasoning() -> Self {
        Self { state: State::Reasoning(THINK_END), ..Self::default() }
    }

    /// The reasoning and the answer of a whole text.
    pub fn split(text: &str) -> (String, String) {
        let mut splitter = Self::default();
        let mut deltas = splitter.feed(text);
        deltas.push(match splitter.state {
            State::Reasoning(_) => Delta::Reasoning(splitter.pending),
            State::Undecided | State::Answer => Delta::Text(splitter.pending),
        });
        let mut reasoning = String::new();
        let mut answer = String::new();
        for delta in deltas {
            match delta {
                Delta::Reasoning(piece) => reasoning += &piece,
                Delta::Text(piece) => answer += &piece,
                _ => {}
            }
        }
        (reasoning, answer)
    }

    /// Takes the next fragment, and returns what is now certain to be reasoning or answer.
    pub fn feed(&mut self, fragment: &str) -> Vec<Delta> {
        let text = std::mem::take(&mut self.pending) + fragment;
        let mut rest = text.as_str();
        let mut deltas = Vec::new();
        while !rest.is_empty() {
            match self.state {
                State::Undecided => {
                    let Some(after) = self.decide(rest) else { break };
                    rest = after;
                }
                State::Reasoning(closer) => {
                    let end = rest.find(closer);
                    let certain = end.unwrap_or_else(|| start_of_partial(rest, closer));
                    if certain > 0 {
                        deltas.push(Delta::Reasoning(rest[..certain].into()));
                    }
                    rest = &rest[certain..];
                    if end.is_none() {
                        break;
                    }
                    rest = &rest[closer.len()..];
                    self.state = State::Undecided;
                    self.has_seen_tag = true;
                }
                State::Answer => deltas.push(Delta::Text(std::mem::take(&mut rest).into())),
            }
        }
        self.pending = rest.into();
        deltas
    }

    /// Takes one step at the start of a reply and returns what is left, or `None` to wait for more.
    fn decide<'a>(&mut self, text: &'a str) -> Option<&'a str> {
        let start = text.trim_start();
        if let Some((opener, closer)) = TAGS.iter().find(|(opener, _)| start.starts_with(opener)) {
            self.state = State::Reasoning(closer);
            return Some(&start[opener.len()..]);
        }
        if let Some(after) = HEADERS.iter().find_map(|header| start.strip_prefix(header)) {
            self.has_seen_tag = true;
            return Some(after);
        }
        let mut tokens = TAGS.iter().map(|(opener, _)| opener).chain(&HEADERS);
        if tokens.any(|token| token.starts_with(start)) {
            return None;
        }
        self.state = State::Answer;
        Some(if self.has_seen_tag { start } else { text })
    }
}

/// Where `text` ends with the first part of `token`, or else its length.
fn start_of_partial(text: &str, token: &str) -> usize {
    let earliest = text.floor_char_boundary(text.len().saturating_sub(token.len()));
    let mut starts = text[earliest..].char_indices().map(|(at, _)| earliest + at);
    starts.find(|&at| token.starts_with(&text[at..])).unwrap_or(text.len())
}
