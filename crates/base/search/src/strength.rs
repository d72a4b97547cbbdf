//! How sure a match is.
//!
//! The weights are two logistic regressions, fitted to the tuning half of the requests in
//! `bench/routing` at catalogs of 3 to 900 skills. Each gives the log-odds that a match is right.

use crate::fusion::BODY;

/// A request that is longer than this is mostly pasted matter.
const LONGEST_REQUEST: f32 = 40.0;
/// Beyond this, one word in common may be chance.
const SHORT_REQUEST: f32 = 8.0;
/// What a body usually adds to its name and description. One that is unread, or next to empty, is
/// credited with this much, so that a cold cache changes few verdicts.
const USUAL_BODY: f32 = 0.6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    Weak,
    /// Worth a hint.
    Strong,
    /// Safe to load unasked.
    Confident,
}

/// What an item has in common with a request.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Evidence {
    /// BM25 over the name and description. One rare word adds at most 1.
    pub head: f32,
    /// The same over the body.
    pub body: f32,
    /// The share of the name that the request says.
    pub name: f32,
    /// How many of the request's words the name and description have, everyday ones aside.
    pub covered: f32,
    /// How many words the request has, where everyday ones count for a quarter.
    pub request: f32,
    /// The cosine between the two, if the item has a vector.
    pub similarity: Option<f32>,
}

/// What a match is up against.
#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub items: usize,
    pub best: f32,
    /// A runner-up's score, or 0 if there are too few.
    pub rival: f32,
}

impl Evidence {
    pub(crate) fn words(&self) -> f32 {
        self.head + BODY * self.body
    }

    /// Whether it rests on more than everyday words.
    fn is_specific(&self) -> bool {
        self.covered >= 1.0 || self.name >= 0.99 || self.body >= 1.0
    }

    fn length(&self) -> f32 {
        self.request.min(LONGEST_REQUEST).ln_1p()
    }
}

impl Field {
    /// How far `score` is below the best, as a share of it.
    fn behind(&self, score: f32) -> f32 {
        (1.0 - score / self.best.max(f32::EPSILON)).max(0.0)
    }

    fn size(&self) -> f32 {
        (self.items.max(7) as f32).ln()
    }
}

/// `field` is that of lexical scores.
pub(crate) fn by_words(it: &Evidence, field: Field) -> Strength {
    /// What one word scores by chance, and so what a match with no rival is measured against.
    const CHANCE: f32 = 0.15;
    let words = it.head + BODY * it.body.max(USUAL_BODY * it.head);
    let lead = (1.0 - field.rival.max(CHANCE) / it.words()).max(0.0);
    let odds = 1.0 + 2.5 * (words + 0.1).ln() + 1.4 * it.name + 1.8 * lead
        - 6.2 * field.behind(it.words())
        - 0.76 * it.length()
        - 0.23 * field.size();
    let is_named = it.covered >= 1.0 && it.name > 0.0 && it.request <= SHORT_REQUEST;
    match odds {
        1.5.. if is_named || it.covered >= 2.0 => Strength::Confident,
        0.3.. if it.is_specific() => Strength::Strong,
        _ => Strength::Weak,
    }
}

/// `score` and `field` are fused ones.
pub(crate) fn by_meaning(it: &Evidence, similarity: f32, score: f32, field: Field) -> Strength {
    /// The cosine that unrelated texts reach.
    const CHANCE: f32 = 0.2;
    let odds =
        1.1 * similarity + 0.8 * (it.words() + 0.1).ln() + 7.5 * (score - field.rival.max(CHANCE))
            - 7.6 * field.behind(score)
            - 0.04 * it.length()
            - 0.21 * field.size()
            - 0.1;
    match odds {
        // Small talk has a meaning too, but no words that count.
        _ if it.request == 0.0 || (similarity < 2.0 * CHANCE && !it.is_specific()) => {
            Strength::Weak
        }
        2.0.. => Strength::Confident,
        0.0.. => Strength::Strong,
        _ => Strength::Weak,
    }
}
