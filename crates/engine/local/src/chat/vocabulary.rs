//! Text to tokens and back, keeping control tokens for the template alone.

use std::path::Path;

use llguidance::toktrie::{TokRxInfo, TokTrie};
use serde_json::{Value, json};
use tokenizers::Tokenizer;

use super::{CALL_CLOSE, CALL_OPEN};
use crate::LocalError;

/// Where [`Vocabulary::encode`] must end a token. Unicode reserves this code point for such use.
const BREAK: char = '\u{FDD0}';

pub(crate) struct Vocabulary {
    tokenizer: Tokenizer,
    /// The spelling of each control token.
    markers: Vec<String>,
    /// The characters with which control tokens start.
    marker_initials: Vec<char>,
    trie: TokTrie,
}

impl Vocabulary {
    /// Makes the vocabulary of the model at `path`. `size` is the number of logits, which is often
    /// padded past the last token.
    pub fn new(
        path: &Path,
        tokenizer: Tokenizer,
        ends: &[u32],
        size: usize,
    ) -> Result<Self, LocalError> {
        let mut markers = Vec::new();
        let mut added = Vec::new();
        for (id, token) in tokenizer.get_added_tokens_decoder() {
            // Qwen3 does not flag `<think>` or `<tool_response>` as special, so flags are no guide.
            let is_marker = token.content.trim().chars().count() > 1;
            // To a grammar the call tags are plain text, whether or not they are single tokens.
            let is_tag = [CALL_OPEN, CALL_CLOSE].contains(&token.content.as_str());
            added
                .push(json!({"id": id, "content": token.content, "special": is_marker && !is_tag}));
            if is_marker {
                markers.push(token.content);
            }
        }
        let description = json!({
            "decoder": tokenizer.get_decoder(),
            "added_tokens": added,
            "model": {"vocab": tokenizer.get_vocab(false)},
        });
        let mut spellings =
            llguidance::token_bytes_from_tokenizer_json(&description).map_err(|error| {
                let cause = format!("its tokenizer is of an unknown kind ({error})");
                LocalError::unsupported(path, cause)
            })?;
        spellings.resize(size, Vec::new());
        let ends: Vec<u32> = ends.iter().copied().filter(|&id| (id as usize) < size).collect();
        let Some(&end) = ends.first() else {
            return Err(LocalError::unsupported(path, "it names no token that ends a reply"));
        };
        let trie = TokTrie::from(&TokRxInfo::new(size as u32, end), &spellings);
        let mut marker_initials: Vec<char> =
            markers.iter().flat_map(|marker| marker.chars().next()).collect();
        marker_initials.sort_unstable();
        marker_initials.dedup();
        Ok(Self { tokenizer, markers, marker_initials, trie: trie.with_eos_tokens(&ends) })
    }

    pub fn trie(&self) -> &TokTrie {
        &self.trie
    }

    pub fn is_end(&self, token: u32) -> bool {
        self.trie.eos_tokens().contains(&token)
    }

    pub fn may_open_call(&self, token: u32) -> bool {
        CALL_OPEN.as_bytes().starts_with(self.bytes(token))
    }

    pub fn bytes(&self, token: u32) -> &[u8] {
        self.trie.token(token)
    }

    /// Marks text so that it encodes as written, but never to a control token.
    pub fn escape(&self, text: &str) -> String {
        let mut escaped = String::with_capacity(text.len());
        for (at, character) in text.char_indices() {
            escaped.push(character);
            if self.marker_initials.contains(&character)
                && self.markers.iter().any(|marker| text[at..].starts_with(marker))
            {
                escaped.push(BREAK);
            }
        }
        escaped
    }

    /// Does what [`Self::escape`] does to every string and key in `value`.
    pub fn escape_json(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.escape(text).into(),
            Value::Array(items) => items.iter().map(|item| self.escape_json(item)).collect(),
            Value::Object(fields) => fields
                .iter()
                .map(|(key, field)| (self.escape(key), self.escape_json(field)))
                .collect(),
            other => other.clone(),
        }
    }

    /// The first token of `text`, if more text could not make it a different one.
    pub fn first_token(&self, text: &[u8]) -> Option<u32> {
        let tokens = self.encode(str::from_utf8(text).ok()?).ok()?;
        let [first, _, ..] = tokens[..] else { return None };
        // Control tokens, and the space that some tokenizers put first, are not spelt as the text
        // is.
        let spelling = self.bytes(first);
        (!spelling.is_empty() && text.starts_with(spelling)).then_some(first)
    }

    pub fn encode(&self, prompt: &str) -> Result<Vec<u32>, LocalError> {
        let mut tokens = Vec::new();
        for piece in prompt.split(BREAK) {
            let encoding = self.tokenizer.encode_fast(piece, false);
            tokens.extend(encoding.map_err(LocalError::inference)?.get_ids());
        }
        Ok(tokens)
    }
}
