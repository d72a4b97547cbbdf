//! Words that say little or nothing about a subject, and what they say about a text's language.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::{stem, words};

type Words = LazyLock<HashSet<&'static str>>;

static ENGLISH: Words =
    LazyLock::new(|| include_str!("stop-words.en.txt").split_whitespace().collect());
static SPANISH: Words =
    LazyLock::new(|| include_str!("stop-words.es.txt").split_whitespace().collect());
/// Words that turn up in programmers' requests whatever the subject.
static EVERYDAY: LazyLock<HashSet<String>> =
    LazyLock::new(|| include_str!("everyday.txt").split_whitespace().map(stem::stem).collect());

pub(super) fn is_stop_word(word: &str) -> bool {
    ENGLISH.contains(word) || SPANISH.contains(word)
}

pub(super) fn is_everyday(stem: &str) -> bool {
    EVERYDAY.contains(stem)
}

/// Whether English function words outnumber the signs of other languages, or `None` if nothing
/// tells, as with bare keywords.
pub fn is_english(text: &str) -> Option<bool> {
    let text = &text[..text.floor_char_boundary(4096)];
    let is_foreign = |word: &&str| word.chars().any(|c| c.is_alphabetic() && !c.is_ascii());
    let mut balance = -(text.split_whitespace().filter(is_foreign).count() as i64);
    words::split(text, |word, _| {
        balance += i64::from(ENGLISH.contains(word)) - i64::from(SPANISH.contains(word));
    });
    (balance != 0).then_some(balance > 0)
}
