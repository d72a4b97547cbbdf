//! From text to terms. Cached indexes hold the result, so a change here needs a new `FORMAT`.

mod stem;
mod vocabulary;
mod words;

use std::collections::HashMap;

pub use vocabulary::is_english;
pub(crate) use words::spaced;
pub use words::{Shape, folded, words};
use xxhash_rust::xxh3::xxh3_64;

/// How much an everyday word says about a subject, where any other word says 1.
pub(crate) const EVERYDAY: f32 = 0.25;

/// A word, reduced to what matching needs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Term {
    /// The hash of the stem.
    pub id: u64,
    /// How much the word says about a subject. This needs no catalog, so it holds where there are
    /// too few items to count words in.
    pub specificity: f32,
}

/// Turns text into terms. It remembers each word, since stemming is most of the cost of indexing.
#[derive(Default)]
pub struct Analyzer {
    known: HashMap<Box<str>, Option<Term>>,
}

impl Analyzer {
    /// Calls `each` for every word of `text` that is not a stop word.
    pub fn terms(&mut self, text: &str, mut each: impl FnMut(Term, Shape)) {
        words::split(text, |word, shape| {
            let term = self.known.get(word).copied().unwrap_or_else(|| {
                let term = term(word);
                self.known.insert(word.into(), term);
                term
            });
            if let Some(term) = term {
                each(term, shape);
            }
        });
    }
}

fn term(word: &str) -> Option<Term> {
    if vocabulary::is_stop_word(word) {
        return None;
    }
    let stem = stem::stem(word);
    let is_number = word.bytes().all(|byte| byte.is_ascii_digit());
    let specificity = if is_number || vocabulary::is_everyday(&stem) { EVERYDAY } else { 1.0 };
    Some(Term { id: xxh3_64(stem.as_bytes()), specificity })
}
