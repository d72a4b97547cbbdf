//! One ranking out of words and meaning.

use crate::strength::{self, Setting};
use crate::{Evidence, Item, Strength};

const BODY: f32 = 0.6;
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
    let words = |it: &Evidence| it.head + BODY * it.body;
    // The floor keeps a stray word from counting as a perfect score for want of a better one.
    let top = all.iter().map(words).fold(1.0, f32::max);
    let known = similarities.into_iter().flatten().flatten();
    let nearest = known.copied().fold(0.0, f32::max);
    all.iter_mut().zip(similarities.into_iter().flatten()).for_each(|(it, s)| it.similarity = *s);
    let score = |it: &Evidence| match (similarities, it.similarity) {
        (None, _) => words(it),
        (_, Some(similarity)) => similarity.max(0.0) + WORDS * words(it) / top,
        // An item with no vector yet is taken to be as near as its words suggest.
        (_, None) => (nearest + WORDS) * words(it) / top,
    };
    let matches = |it: &Evidence| words(it) > 0.0 || it.similarity > Some(LEAST_SIMILARITY);
    let found = all.iter().enumerate().filter(|(_, it)| matches(it));
    let mut ranked: Vec<(usize, f32)> = found.map(|(item, it)| (item, score(it))).collect();
    let order = |a: &(usize, f32), b: &(usize, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
    ranked.sort_unstable_by(order);
    let rivals = || ranked.iter().filter(|(item, _)| items[*item].competes());
    let at = |place: usize| rivals().nth(place).map_or(0.0, |it| it.1);
    let setting = Setting { weight, items: all.len(), best: at(0), rival: at(RIVAL) };
    let judge = |&(item, score): &(usize, f32)| {
        let evidence = Evidence { request: weight, ..all[item] };
        Match { item, score, strength: strength::judge(&evidence, score, &setting), evidence }
    };
    ranked.iter().take(limit).map(judge).collect()
}
