//! How sure a match is.
//!
//! The weights are two logistic regressions, fitted to the tuning half of the requests in
//! `bench/routing` at catalogs of 3 to 900 skills. Each gives the log-odds that a match is right.

use crate::fusion::BODY_WEIGHT;

/// A request that is longer than this is mostly pasted matter.
const LONGEST_REQUEST: f32 = 40.0;
/// In a request that is longer than this, one word in common may be chance.
const SHORT_REQUEST: f32 = 8.0;
/// What a body usually adds to its name and description. One that is unread, or next to empty, is
/// credited with this much, so that a cold cache changes few verdicts.
const USUAL_BODY: f32 = 0.6;

/// How sure it is that a match is what the request needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    Weak,
    /// The match is worth a hint.
    Strong,
    /// The match is safe to load unasked.
    Confident,
}

/// What an item has in common with a request.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Evidence {
    /// The BM25 score of the name and description. One rare word adds at most 1.
    pub head: f32,
    /// The BM25 score of the body.
    pub body: f32,
    /// The share of the name that the request says.
    pub name: f32,
    /// How many of the request's words the name and description have, everyday ones aside.
    pub covered: f32,
    /// How many words the request has, where everyday ones count for a quarter.
    pub request: f32,
    /// The cosine between the item and the request, if the item has a vector.
    pub similarity: Option<f32>,
}

/// What a match is up against.
#[derive(Clone, Copy)]
pub(crate) struct Competition {
    pub items: usize,
    pub best: f32,
    /// A runner-up's score, or 0 if there are too few.
    pub rival: f32,
}

impl Evidence {
    /// The whole lexical score.
    pub(crate) fn words(&self) -> f32 {
        self.head + BODY_WEIGHT * self.body
    }

    /// Whether it rests on more than everyday words.
    fn is_specific(&self) -> bool {
        self.covered >= 1.0 || self.name >= 0.99 || self.body >= 1.0
    }

    fn length(&self) -> f32 {
        self.request.min(LONGEST_REQUEST).ln_1p()
    }
}

impl Competition {
    /// How far `score` is below the best, as a share of it.
    fn behind(&self, score: f32) -> f32 {
        (1.0 - score / self.best.max(f32::EPSILON)).max(0.0)
    }

    fn size(&self) -> f32 {
        (self.items.max(7) as f32).ln()
    }
}

/// Judges a match by its words alone. `competition` holds lexical scores.
pub(crate) fn by_words(evidence: &Evidence, competition: Competition) -> Strength {
    /// What one word scores by chance, and so what a match with no rival is measured against.
    const CHANCE: f32 = 0.15;
    let words = evidence.head + BODY_WEIGHT * evidence.body.max(USUAL_BODY * evidence.head);
    let lead = (1.0 - competition.rival.max(CHANCE) / evidence.words()).max(0.0);
    let odds = 1.0 + 2.5 * (words + 0.1).ln() + 1.4 * evidence.name + 1.8 * lead
        - 6.2 * competition.behind(evidence.words())
        - 0.76 * evidence.length()
        - 0.23 * competition.size();
    let is_named =
        evidence.covered >= 1.0 && evidence.name > 0.0 && evidence.request <= SHORT_REQUEST;
    match odds {
        1.5.. if is_named || evidence.covered >= 2.0 => Strength::Confident,
        0.3.. if evidence.is_specific() => Strength::Strong,
        _ => Strength::Weak,
    }
}

/// Judges a match that has a vector. `score` and `competition` hold fused scores.
pub(crate) fn by_meaning(
    evidence: &Evidence,
    similarity: f32,
    score: f32,
    competition: Competition,
) -> Strength {
    /// The cosine that unrelated texts reach.
    const CHANCE: f32 = 0.2;
    let odds = 1.1 * similarity
        + 0.8 * (evidence.words() + 0.1).ln()
        + 7.5 * (score - competition.rival.max(CHANCE))
        - 7.6 * competition.behind(score)
        - 0.04 * evidence.length()
        - 0.21 * competition.size()
        - 0.1;
    match odds {
        // Small talk has a meaning too, but no words that count.
        _ if evidence.request == 0.0 || (similarity < 2.0 * CHANCE && !evidence.is_specific()) => {
            Strength::Weak
        }
        2.0.. => Strength::Confident,
        0.0.. => Strength::Strong,
        _ => Strength::Weak,
    }
}
