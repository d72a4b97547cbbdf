//! How sure a match is.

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
    /// The share of the name that the request says. A name of everyday words never reaches 1.
    pub name: f32,
    /// How many of the request's words the name and description have. Everyday ones count for less.
    pub covered: f32,
    /// How many words the request has, counted in the same way.
    pub request: f32,
    /// The cosine between the two, if the item has a vector.
    pub similarity: Option<f32>,
}

/// What all the matches of one search share.
pub(crate) struct Setting {
    pub weight: f32,
    pub items: usize,
    pub best: f32,
    pub rival: f32,
}

pub(crate) fn judge(evidence: &Evidence, score: f32, setting: &Setting) -> Strength {
    let chance = 0.2 * setting.weight.max(1.0).sqrt() + 0.05 * (setting.items as f32).ln();
    let lead = 1.0 - setting.rival / score;
    let odds = evidence.head + 0.6 * evidence.name + 0.3 * lead - chance;
    match odds {
        _ if score < 0.7 * setting.best || evidence.covered < 1.0 => Strength::Weak,
        0.85.. if score >= 0.9 * setting.best && evidence.name >= 0.4 => Strength::Confident,
        0.6.. => Strength::Strong,
        _ => Strength::Weak,
    }
}
