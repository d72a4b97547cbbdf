//! Ranks skills against a request by their words, in Spanish and English.

use std::collections::HashSet;

use bm25::{Document, SearchEngineBuilder, Tokenizer};
use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::Skill;

const STOP_WORDS: &str = "a al an and are as at be by como con cuando de del el en es esta este \
    for from how i in is it la las lo los me mi my o of on or para por que se si su that the this \
    to un una usa usar use what when with y you";

/// Lower case, without accents.
pub fn fold(text: &str) -> String {
    text.nfd().filter(|c| !is_combining_mark(*c)).flat_map(char::to_lowercase).collect()
}

struct Stems {
    stemmers: [Stemmer; 2],
    stop_words: HashSet<&'static str>,
}

impl Tokenizer for Stems {
    /// A word's language is unknown, so it stands for its stem in each.
    fn tokenize(&self, text: &str) -> Vec<String> {
        let text = fold(text);
        let words = text.split(|c: char| !c.is_alphanumeric());
        let words = words.filter(|word| !word.is_empty() && !self.stop_words.contains(word));
        words.flat_map(|word| self.stemmers.iter().map(|it| it.stem(word).into_owned())).collect()
    }
}

/// Up to `limit` of `skills` that share a word with `query`, best first.
pub fn rank<'a>(skills: &[&'a Skill], query: &str, limit: usize) -> Vec<&'a Skill> {
    let stemmers = [Algorithm::Spanish, Algorithm::English].map(Stemmer::create);
    let stems = Stems { stemmers, stop_words: STOP_WORDS.split(' ').collect() };
    let documents = skills.iter().enumerate().map(|(index, skill)| {
        let (name, when) = (&skill.name, skill.when_to_use.as_deref().unwrap_or(""));
        Document::new(index, format!("{name} {name} {} {when}", skill.description))
    });
    let engine =
        SearchEngineBuilder::<usize, u32, _>::with_tokenizer_and_documents(stems, documents);
    let mut found = engine.build().search(query, None);
    found.sort_by(|a, b| b.score.total_cmp(&a.score).then(a.document.id.cmp(&b.document.id)));
    found.iter().take(limit).map(|result| skills[result.document.id]).collect()
}
