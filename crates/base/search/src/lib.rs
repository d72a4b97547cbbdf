//! Ranks skills, docs and tools against a request, and says how sure it is of each.
//!
//! An [`Index`] matches words. It knows names and descriptions at once, and bodies as far as
//! [`IndexCache`] has read them. [`VectorCache`] adds meaning, given an [`Embedder`]. Both caches
//! are optional, may be shared between processes, and cost only time when lost or damaged.

mod fusion;
mod item;
mod lexical;
mod semantic;
mod strength;
mod text;

pub use fusion::Match;
pub use item::Item;
pub use lexical::{Index, IndexCache};
pub use semantic::{EmbedError, Embedder, ItemVectors, VectorCache, VectorError};
pub use strength::{Evidence, Strength};
pub use text::{Analyzer, Shape, Term, folded, is_english, words};

/// The places of the `(name, description)` pairs that match `query` nearly as well as the best
/// does, best first.
pub fn rank(items: &[(&str, &str)], query: &str) -> Vec<usize> {
    const CUTOFF: f32 = 0.4;
    let found = Index::new(IndexCache::default(), items).search(items, query, None, usize::MAX);
    let least = found.first().map_or(0.0, |best| CUTOFF * best.score);
    found
        .iter()
        .take_while(|candidate| candidate.score >= least)
        .map(|candidate| candidate.item)
        .collect()
}
