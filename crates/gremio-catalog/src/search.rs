//! Ranks skills and tools against a request by their words, in Spanish and English.

use std::collections::HashSet;

use bm25::{Document, SearchEngineBuilder, Tokenizer};
use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::Skill;

/// A match must score this share of the best one's score.
const CUTOFF: f32 = 0.4;
const STOP_WORDS: &str = "a al an and are as at be by como con cuando de del el en es esta este \
    for from how i in is it la las lo los me mi my o of on or para por que se si su that the this \
    to un una usa usar use what when with y you";

/// Lower case, without accents.
pub fn fold(text: &str) -> String {
    text.nfd().filter(|c| !is_combining_mark(*c)).flat_map(char::to_lowercase).collect()
}

/// Folded. `camelCase` and `snake_case` are two words each.
pub(crate) fn words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    for c in text.chars() {
        spaced.extend((c.is_uppercase() && spaced.ends_with(char::is_lowercase)).then_some(' '));
        spaced.push(c);
    }
    fold(&spaced)
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(String::from)
        .collect()
}

struct Stems {
    stemmers: [Stemmer; 2],
    stop_words: HashSet<&'static str>,
}

impl Tokenizer for Stems {
    /// A word's language is unknown, so it stands for its stem in each.
    fn tokenize(&self, text: &str) -> Vec<String> {
        let words = words(text);
        let words = words.iter().filter(|word| !self.stop_words.contains(word.as_str()));
        words.flat_map(|word| self.stemmers.iter().map(|it| it.stem(word).into_owned())).collect()
    }
}

/// The indexes of the `(name, description)` pairs that match `query`, best first.
pub fn rank(all: &[(&str, &str)], query: &str) -> Vec<usize> {
    let stemmers = [Algorithm::Spanish, Algorithm::English].map(Stemmer::create);
    let stems = Stems { stemmers, stop_words: STOP_WORDS.split(' ').collect() };
    let documents = all
        .iter()
        .enumerate()
        .map(|(index, (name, text))| Document::new(index, format!("{name} {name} {text}")));
    let engine =
        SearchEngineBuilder::<usize, u32, _>::with_tokenizer_and_documents(stems, documents);
    let mut found = engine.build().search(query, None);
    found.sort_by(|a, b| b.score.total_cmp(&a.score).then(a.document.id.cmp(&b.document.id)));
    let least = found.first().map_or(0.0, |best| CUTOFF * best.score);
    found.iter().filter(|result| result.score >= least).map(|result| result.document.id).collect()
}

pub fn rank_skills<'a>(skills: &[&'a Skill], query: &str, limit: usize) -> Vec<&'a Skill> {
    let text = |skill: &&Skill| {
        format!("{} {}", skill.description, skill.when_to_use.as_deref().unwrap_or_default())
    };
    let texts: Vec<String> = skills.iter().map(text).collect();
    let all: Vec<(&str, &str)> =
        skills.iter().zip(&texts).map(|(skill, text)| (&*skill.name, &**text)).collect();
    rank(&all, query).into_iter().take(limit).map(|index| skills[index]).collect()
}
