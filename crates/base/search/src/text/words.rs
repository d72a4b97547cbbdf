//! Splits text into words, in lower case and without accents.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// A word that is longer than this is a hash or encoded data.
const LONGEST_BYTES: usize = 48;

/// How a word was written. `GitHub` is one word and `ClienteController` is two, so such words are
/// given both whole and in parts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// The word has no capital after a small letter.
    Plain,
    /// The word is the whole of one such as `GitHub`.
    Compound,
    /// The word is a part of a compound, such as `Git`.
    Part,
}

pub(super) fn split(text: &str, mut each: impl FnMut(&str, Shape)) {
    let mut folded = String::new();
    let mut emit = |word: &str, shape| {
        fold(word, &mut folded);
        if folded.len() > 1 {
            each(&folded, shape);
        }
    };
    let is_inside = |c: char| c.is_alphanumeric() || (!c.is_ascii() && is_combining_mark(c));
    let mut rest = text;
    while let Some(start) = rest.find(is_inside) {
        let from = &rest[start..];
        let (word, after) = from.split_at(from.find(|c| !is_inside(c)).unwrap_or(from.len()));
        rest = after;
        match word {
            "c" | "C" if rest.starts_with("++") => emit("cpp", Shape::Plain),
            "c" | "C" if rest.starts_with('#') => emit("csharp", Shape::Plain),
            "f" | "F" if rest.starts_with('#') => emit("fsharp", Shape::Plain),
            _ if word.len() > LONGEST_BYTES => {}
            _ if case_boundary(word).is_none() => emit(word, Shape::Plain),
            _ => {
                emit(word, Shape::Compound);
                parts(word).for_each(|part| emit(part, Shape::Part));
            }
        }
    }
}

/// All the words of `text` that have more than one letter.
pub fn words(text: &str) -> Vec<(String, Shape)> {
    let mut words = Vec::new();
    split(text, |word, shape| words.push((word.into(), shape)));
    words
}

/// `text` in lower case and without accents.
pub fn folded(text: &str) -> String {
    let mut folded = String::new();
    fold(text, &mut folded);
    folded
}

/// A name such as `docs/front/unitTests`, as words that a language model can read.
pub(crate) fn spaced(name: &str) -> String {
    name.split(['-', '_', '/', ':']).flat_map(parts).collect::<Vec<_>>().join(" ")
}

/// Where the first capital follows a small letter.
fn case_boundary(word: &str) -> Option<usize> {
    let mut pairs = word.chars().zip(word.char_indices().skip(1));
    pairs.find(|(before, (_, c))| c.is_uppercase() && before.is_lowercase()).map(|(_, (at, _))| at)
}

fn parts(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (part, after) = rest.split_at(case_boundary(rest).unwrap_or(rest.len()));
        rest = after;
        Some(part).filter(|part| !part.is_empty())
    })
}

fn fold(word: &str, into: &mut String) {
    into.clear();
    if word.is_ascii() {
        into.push_str(word);
        into.make_ascii_lowercase();
    } else {
        into.extend(word.nfd().filter(|c| !is_combining_mark(*c)).flat_map(char::to_lowercase));
    }
}
