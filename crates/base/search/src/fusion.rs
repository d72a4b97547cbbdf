//! Joins the scores for words and for meaning into one ranking.

use crate::strength::{self, Competition};
use crate::{Evidence, Item, Strength};

/// What a word in a body counts for, where one in a name or description counts for 1.
pub(crate) const BODY_WEIGHT: f32 = 0.8;
/// What a perfect lexical score adds to a cosine.
const WORDS_WEIGHT: f32 = 0.3;
/// Lexical scores are measured against at least this, so that a stray word does not count as a
/// perfect score for want of a better one.
const LEAST_TOP_SCORE: f32 = 2.0;
/// Below this cosine, an item that shares no word with the request is no match at all.
const LEAST_SIMILARITY: f32 = 0.1;
/// A match is measured against the runner-up in this place, since the first few may be its
/// siblings.
const RIVAL_PLACE: usize = 4;

/// An item that a search found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Match {
    /// The item's place in the list of items.
    pub item: usize,
    /// The score can be compared only with others of the same search.
    pub score: f32,
    pub strength: Strength,
    pub evidence: Evidence,
}

struct Scored {
    item: usize,
    score: f32,
}

/// The items that score at all, best first.
struct Ranking {
    scored: Vec<Scored>,
    competition: Competition,
}

/// The best `limit` items. `request_weight` is the specificity of the request's terms together.
pub(crate) fn best(
    items: &[impl Item],
    mut all: Vec<Evidence>,
    request_weight: f32,
    similarities: Option<&[Option<f32>]>,
    limit: usize,
) -> Vec<Match> {
    let top = all.iter().map(Evidence::words).fold(LEAST_TOP_SCORE, f32::max);
    let cosines = similarities.unwrap_or_default();
    let nearest = cosines.iter().flatten().copied().fold(0.0, f32::max);
    for (evidence, cosine) in all.iter_mut().zip(cosines) {
        evidence.similarity = *cosine;
    }
    let fuse = |evidence: &Evidence| match evidence.similarity {
        Some(similarity) if similarity < LEAST_SIMILARITY && evidence.words() == 0.0 => 0.0,
        Some(similarity) => similarity.max(0.0) + WORDS_WEIGHT * evidence.words() / top,
        // An item with no vector yet is taken to be as near as its words suggest.
        None => (nearest + WORDS_WEIGHT) * evidence.words() / top,
    };
    let lexical = Ranking::new(items, &all, Evidence::words);
    let fused = similarities.map(|_| Ranking::new(items, &all, fuse));
    let ranking = fused.as_ref().unwrap_or(&lexical);

    let mut matches = Vec::new();
    for &Scored { item, score } in ranking.scored.iter().take(limit) {
        let evidence = Evidence { request: request_weight, ..all[item] };
        let by_words = strength::by_words(&evidence, lexical.competition);
        let by_meaning = evidence.similarity.map(|similarity| {
            strength::by_meaning(&evidence, similarity, score, ranking.competition)
        });
        let strength = match by_meaning {
            None => by_words,
            // Meaning can overrule words, but need only agree for them to stay confident.
            Some(Strength::Strong) => by_words.max(Strength::Strong),
            Some(by_meaning) => by_meaning,
        };
        matches.push(Match { item, score, strength, evidence });
    }
    matches
}

impl Ranking {
    fn new(items: &[impl Item], all: &[Evidence], score: impl Fn(&Evidence) -> f32) -> Self {
        let mut scored = Vec::new();
        for (item, evidence) in all.iter().enumerate() {
            let score = score(evidence);
            if score > 0.0 {
                scored.push(Scored { item, score });
            }
        }
        scored.sort_unstable_by(|a, b| b.score.total_cmp(&a.score).then(a.item.cmp(&b.item)));
        let score_at = |place: usize| {
            let mut rivals = scored.iter().filter(|rival| items[rival.item].competes());
            rivals.nth(place).map_or(0.0, |rival| rival.score)
        };
        let competition =
            Competition { items: all.len(), best: score_at(0), rival: score_at(RIVAL_PLACE) };
        Self { scored, competition }
    }
}
