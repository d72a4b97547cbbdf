//! One ranking out of words and meaning.

use crate::strength::{self, Field};
use crate::{Evidence, Item, Strength};

pub(crate) const BODY: f32 = 0.8;
/// What a perfect lexical score adds to a cosine.
const WORDS: f32 = 0.3;
/// Below this, an item that shares no word with the request is no match at all.
const LEAST_SIMILARITY: f32 = 0.1;
/// A match is measured against this runner-up, since the first few may be its siblings.
const RIVAL: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Match {
    /// A place in the list of items.
    pub item: usize,
    /// Comparable only within one search.
    pub score: f32,
    pub strength: Strength,
    pub evidence: Evidence,
}

/// `weight` is the specificity of the request's terms together.
pub(crate) fn best(
    items: &[impl Item],
    mut all: Vec<Evidence>,
    weight: f32,
    similarities: Option<&[Option<f32>]>,
    limit: usize,
) -> Vec<Match> {
    // The floor keeps a stray word from counting as a perfect score for want of a better one.
    let top = all.iter().map(Evidence::words).fold(2.0, f32::max);
    let nearest = similarities.into_iter().flatten().flatten().copied().fold(0.0, f32::max);
    all.iter_mut().zip(similarities.into_iter().flatten()).for_each(|(it, s)| it.similarity = *s);
    let fuse = |it: &Evidence| match it.similarity {
        Some(similarity) if similarity < LEAST_SIMILARITY && it.words() == 0.0 => 0.0,
        Some(similarity) => similarity.max(0.0) + WORDS * it.words() / top,
        // An item with no vector yet is taken to be as near as its words suggest.
        None => (nearest + WORDS) * it.words() / top,
    };
    let lexical = ranking(items, &all, Evidence::words);
    let fused = similarities.map(|_| ranking(items, &all, fuse));
    let (ranked, field) = fused.as_ref().unwrap_or(&lexical);
    let judge = |&(item, score): &(usize, f32)| {
        let evidence = Evidence { request: weight, ..all[item] };
        let by_words = strength::by_words(&evidence, lexical.1);
        let by_meaning =
            evidence.similarity.map(|it| strength::by_meaning(&evidence, it, score, *field));
        let strength = match by_meaning {
            // Meaning can overrule words, but need only agree for them to stay confident.
            Some(Strength::Strong) => by_words.max(Strength::Strong),
            other => other.unwrap_or(by_words),
        };
        Match { item, score, strength, evidence }
    };
    ranked.iter().take(limit).map(judge).collect()
}

/// The items that score at all, best first.
fn ranking(
    items: &[impl Item],
    all: &[Evidence],
    score: impl Fn(&Evidence) -> f32,
) -> (Vec<(usize, f32)>, Field) {
    let mut ranked: Vec<_> = all.iter().map(score).enumerate().filter(|it| it.1 > 0.0).collect();
    ranked.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    let rivals = || ranked.iter().filter(|(item, _)| items[*item].competes());
    let at = |place: usize| rivals().nth(place).map_or(0.0, |it| it.1);
    let field = Field { items: all.len(), best: at(0), rival: at(RIVAL) };
    (ranked, field)
}
