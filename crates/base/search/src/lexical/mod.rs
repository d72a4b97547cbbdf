//! Matching by words: BM25 over an inverted index, kept in segments that never change.
//!
//! The `bm25` crate cannot store its index, so each process would build it again. For 10,000 skills
//! that takes 0.4 s for descriptions alone and 11 s with bodies, where this index opens in 2 ms.

mod builder;
mod cache;
mod index;
mod query;
mod segment;

pub use cache::IndexCache;
pub use index::Index;
